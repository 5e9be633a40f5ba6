// Package sources finds a repository's charts, kustomizations, Compose files and
// plain manifests, and reads the workloads of them all.
package sources

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/gracelint/gracelint/internal/crash"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/compose"
	"github.com/gracelint/gracelint/internal/manifests/helm"
	"github.com/gracelint/gracelint/internal/manifests/kustomize"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// Input is what to read. All paths are slash paths in FS.
type Input struct {
	FS fs.FS
	// Files lists the repository's files, of every kind.
	Files []string
	// Charts are the configuration's helm entries.
	Charts []ChartValues
	// Stdin, if not nil, holds rendered manifests, which are read in place of the repository's.
	Stdin io.Reader
}

// ChartValues names values files that are given to a chart together, the last one winning.
type ChartValues struct {
	Chart  string   `json:"chart"`
	Values []string `json:"values"`
}

// Result is what was read.
type Result struct {
	// Report holds the findings of misplaced-field and no-readiness-probe, and all
	// that was skipped or is broken.
	finding.Report
	// Workloads has each workload once for each variant, in a fixed order.
	Workloads []*manifests.Workload
	// Files lists, sorted, the files that took part, and whose ignore comments count.
	Files []string
}

// Read reads every source. Its error is the context's; all else is in the report.
func Read(ctx context.Context, in Input) (Result, error) {
	var all manifests.Reading
	if in.Stdin != nil {
		all = readStream(in.Stdin)
	} else {
		all = readRepository(ctx, in)
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	manifests.LockOverridden(all.Workloads)
	slices.Sort(all.Files)
	return Result{
		Report:    finding.Report{Findings: manifests.Check(all.Workloads), Skipped: distinct(all.Skipped), Errors: distinct(all.Errors)},
		Workloads: all.Workloads,
		Files:     slices.Compact(all.Files),
	}, nil
}

func readStream(stream io.Reader) manifests.Reading {
	data, err := io.ReadAll(io.LimitReader(stream, yamltree.MaxFileSize+1))
	var file *yamltree.File
	if err == nil {
		file, err = yamltree.NewFile(manifests.StandardInput, data)
	}
	if err != nil {
		// Nothing else is checked, so this is an error even if it is about a limit.
		e := yamltree.AsError(manifests.StandardInput, err)
		e.Limit = false
		return manifests.Reading{Report: e.Report()}
	}
	file.Lock()
	objects, report := manifests.ParseStream(file)
	workloads, more := manifests.Workloads(objects, manifests.Variant{})
	report.Add(more)
	return manifests.Reading{Report: report, Workloads: workloads}
}

// A job reads one source. A crash in it is an error in its file, and hides no other source.
type job struct {
	file string
	read func() manifests.Reading
}

func runJobs(ctx context.Context, jobs []job) manifests.Reading {
	readings := make([]manifests.Reading, len(jobs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, j := range jobs {
		group.Go(func() error {
			err := crash.Catch("reading it", func() error {
				if ctx.Err() == nil {
					readings[i] = j.read()
				}
				return nil
			})
			if err != nil {
				readings[i].Errors = []finding.Error{{Pos: finding.Position{File: j.file}, Message: err.Error()}}
			}
			return nil
		})
	}
	_ = group.Wait() // No job returns an error.
	var all manifests.Reading
	for _, reading := range readings {
		all.Add(reading)
	}
	return all
}

func readRepository(ctx context.Context, in Input) manifests.Reading {
	defer silenceLibraries()()
	files := slices.Sorted(slices.Values(in.Files))
	charts := helm.Find(in.FS, files)
	files = slices.DeleteFunc(slices.Clone(files), charts.Owns)
	overlays := kustomize.Find(ctx, in.FS, files)

	configured, isValues := map[string][]helm.Install{}, map[string]bool{}
	for _, dir := range charts.Charts() {
		configured[dir] = nil
	}
	for _, entry := range in.Charts {
		dir := path.Clean(entry.Chart)
		configured[dir] = append(configured[dir], helm.InstallWith(entry.Values...))
		for _, name := range entry.Values {
			isValues[name] = true
		}
	}
	var jobs []job
	for _, dir := range slices.Sorted(maps.Keys(configured)) {
		jobs = append(jobs, job{path.Join(dir, "Chart.yaml"), func() manifests.Reading { return charts.Read(ctx, dir, configured[dir]) }})
	}
	for _, dir := range overlays.Overlays() {
		jobs = append(jobs, job{dir, func() manifests.Reading { return overlays.Read(ctx, dir) }})
	}
	var loose []*looseFile
	for _, name := range files {
		if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) && !overlays.Owns(name) && !isValues[name] {
			f := &looseFile{name: name}
			loose = append(loose, f)
			jobs = append(jobs, job{name, func() manifests.Reading { return f.read(in.FS) }})
		}
	}
	all := runJobs(ctx, jobs)

	// Plain manifests refer to one another across files, and so do Compose files.
	var objects []*yamltree.Node
	composeFiles := slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !compose.IsEnvFile(name) })
	for _, f := range loose {
		if overlays.IsNear(f.name) {
			// A patch that its kustomization does not list, for now, is still no workload.
			f.objects = slices.DeleteFunc(f.objects, manifests.LacksSelector)
		}
		objects = append(objects, f.objects...)
		if f.mayBeCompose {
			composeFiles = append(composeFiles, f.name)
		}
	}
	all.Add(runJobs(ctx, []job{
		{".", func() manifests.Reading {
			workloads, report := manifests.Workloads(objects, manifests.Variant{})
			return manifests.Reading{Report: report, Workloads: workloads}
		}},
		{".", func() manifests.Reading { return compose.Read(ctx, in.FS, composeFiles) }},
	}))
	return all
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

// distinct drops what several variants said alike.
func distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
