package sources

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/compose"
	"github.com/gracelint/gracelint/internal/manifests/gitops"
	"github.com/gracelint/gracelint/internal/manifests/helm"
	"github.com/gracelint/gracelint/internal/manifests/kustomize"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A repository is one that is being read.
type repository struct {
	fsys     fs.FS
	charts   *helm.Repository
	overlays *kustomize.Repository
	// installs holds those of each chart that is yet to be rendered.
	installs map[string][]helm.Install
	// rendered and built hold the folders of the charts and kustomizations that have been.
	rendered, built map[string]bool
}

func readRepository(ctx context.Context, in Input) manifests.Reading {
	defer silenceLibraries()()
	files := slices.Sorted(slices.Values(in.Files))
	r := &repository{
		fsys: in.FS, charts: helm.Find(in.FS, files),
		installs: map[string][]helm.Install{}, rendered: map[string]bool{}, built: map[string]bool{},
	}
	if in.Excluded != nil {
		r.charts.Excluded = in.Excluded
	}
	loose := slices.DeleteFunc(slices.Clone(files), r.charts.Owns)
	r.overlays = kustomize.Find(ctx, in.FS, loose)

	isValues := map[string]bool{}
	for _, dir := range r.charts.Charts() {
		r.installs[dir] = nil
	}
	for _, entry := range in.Charts {
		dir := path.Clean(entry.Chart)
		r.installs[dir] = append(r.installs[dir], helm.InstallWith(entry.Values...))
		for _, name := range entry.Values {
			isValues[name] = true
		}
	}
	loose = slices.DeleteFunc(loose, func(name string) bool { return r.overlays.Owns(name) || isValues[name] })
	others, plain := r.readLoose(ctx, loose, r.overlayJobs(ctx, r.overlays.Overlays(r.charts.Excluded)))

	// Releases add variants to charts, and charts and overlays may print further releases. So those charts go first.
	releases := gitops.Repository{FS: in.FS, Files: files, Charts: r.charts, Plain: plain, Excluded: r.charts.Excluded}
	all := runJobs(ctx, r.follow(ctx, releases, others.Releases, r.charts.PrintsReleases))
	for sets := all.Releases; len(sets)+len(r.installs) > 0; {
		reading := runJobs(ctx, r.follow(ctx, releases, sets, func(string) bool { return true }))
		all.Add(reading)
		sets = reading.Releases
	}
	all.Add(others)
	return all
}

// follow takes in the releases of some objects. It returns the jobs for the kustomizations that they name, and for the charts that are due.
func (r *repository) follow(ctx context.Context, releases gitops.Repository, sets []manifests.ObjectSet, due func(chart string) bool) []job {
	var found gitops.Result
	report := runJobs(ctx, []job{{".", func() manifests.Reading {
		found = releases.Read(sets)
		return manifests.Reading{Report: found.Report}
	}}})
	for _, release := range found.Releases {
		if !r.rendered[release.Chart] {
			r.installs[release.Chart] = append(r.installs[release.Chart], release.Install)
		} else if len(release.Values)+len(release.Defaults) > 0 {
			report.Skipped = append(report.Skipped, finding.Skip{
				Pos: release.At, Reason: "a chart prints this release of a chart that prints releases too, which is not followed",
				Remedy: "name its values files under helm in .gracelint.yml",
			})
		}
	}
	helm.LockShared(r.installs)
	jobs := []job{{".", func() manifests.Reading { return report }}}
	for _, dir := range slices.Sorted(maps.Keys(r.installs)) {
		if installs := r.installs[dir]; due(dir) {
			jobs = append(jobs, job{path.Join(dir, "Chart.yaml"), func() manifests.Reading { return r.charts.Read(ctx, dir, installs) }})
			r.rendered[dir] = true
			delete(r.installs, dir)
		}
	}
	return append(jobs, r.overlayJobs(ctx, found.Folders)...)
}

func (r *repository) overlayJobs(ctx context.Context, dirs []string) []job {
	var jobs []job
	for _, dir := range dirs {
		if r.overlays.Builds(dir) && !r.built[dir] {
			r.built[dir] = true
			jobs = append(jobs, job{dir, func() manifests.Reading { return r.overlays.Read(ctx, dir) }})
		}
	}
	return jobs
}

// readLoose reads the files that nothing owns, along with some other jobs. It also returns the objects of the plain manifests.
func (r *repository) readLoose(ctx context.Context, names []string, jobs []job) (manifests.Reading, []*yamltree.Node) {
	var loose []*looseFile
	var composeFiles []string
	for _, name := range names {
		if compose.IsEnvFile(name) {
			composeFiles = append(composeFiles, name)
		} else if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) {
			f := &looseFile{name: name}
			loose = append(loose, f)
			jobs = append(jobs, job{name, func() manifests.Reading { return f.read(r.fsys) }})
		}
	}
	all := runJobs(ctx, jobs)

	// Plain manifests refer to one another across files, and so do Compose files.
	var objects []*yamltree.Node
	for _, f := range loose {
		if r.overlays.IsNear(f.name) {
			// A patch that its kustomization does not list, for now, is still no workload.
			f.objects = slices.DeleteFunc(f.objects, manifests.LacksSelector)
		}
		objects = append(objects, f.objects...)
		if f.mayBeCompose {
			composeFiles = append(composeFiles, f.name)
		}
	}
	all.Add(runJobs(ctx, []job{
		{".", func() manifests.Reading { return manifests.ReadObjects(objects, manifests.Variant{}) }},
		{".", func() manifests.Reading { return compose.Read(ctx, r.fsys, composeFiles) }},
	}))
	return all, objects
}

// A looseFile is YAML or JSON that no chart or kustomization owns.
type looseFile struct {
	name         string
	objects      []*yamltree.Node
	mayBeCompose bool
}

var errNotText = errors.New("the file is not text in UTF-8, or in UTF-16 with a byte order mark")

func (f *looseFile) read(fsys fs.FS) manifests.Reading {
	var reading manifests.Reading
	file, err := yamltree.ReadFile(fsys, f.name)
	if err == nil && (strings.Contains(file.Text, "\x00") || !utf8.ValidString(file.Text)) && !manifests.MayHoldObjects(file.Text) {
		err = errNotText
	}
	if err != nil {
		// It may well be no manifest, so it is no error.
		reading.Skipped = []finding.Skip{{
			Pos: finding.Position{File: f.name}, Reason: yamltree.AsError(f.name, err).Message,
			Remedy: "if it is no manifest, list it under exclude in .gracelint.yml",
		}}
		return reading
	}
	f.mayBeCompose = compose.MayBe(file)
	if f.objects, reading.Report = manifests.Parse(file); len(f.objects) > 0 {
		reading.Files = []string{f.name}
	}
	return reading
}
