// Package helm renders charts with Helm's own engine, offline and within limits,
// and traces each field back to the template or values file that sets it.
package helm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

const (
	chartFile  = "Chart.yaml"
	valuesFile = "values.yaml"

	renderYourself = "or pipe `helm template` to `gracelint -`"
)

// A Repository holds the charts among a list of files.
type Repository struct {
	// Excluded reports whether a values file is no variant unless an install names it.
	Excluded func(name string) bool

	fsys fs.FS
	// files is sorted.
	files       []string
	charts      map[string]bool
	definitions func() map[string]bool
}

// Find finds the charts among files, which are sorted slash paths in fsys.
func Find(fsys fs.FS, files []string) *Repository {
	r := &Repository{fsys: fsys, files: files, charts: map[string]bool{}, Excluded: func(string) bool { return false }}
	r.definitions = sync.OnceValue(r.findDefinitions)
	for _, name := range files {
		if path.Base(name) == chartFile {
			r.charts[path.Dir(name)] = true
		}
	}
	return r
}

// Charts returns the folders of the charts that are no part of another, in order.
func (r *Repository) Charts() []string {
	var dirs []string
	for dir := range r.charts {
		if !r.Owns(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

// Any reports whether there is a chart.
func (r *Repository) Any() bool { return len(r.charts) > 0 }

// Has reports whether a folder is a chart.
func (r *Repository) Has(dir string) bool { return r.charts[dir] }

// PrintsReleases reports whether a chart has a template for a release of Flux or Argo CD, and so may install other charts.
func (r *Repository) PrintsReleases(dir string) bool {
	return slices.ContainsFunc(r.below(path.Join(dir, "templates")), func(name string) bool {
		data, _ := fs.ReadFile(r.fsys, path.Join(dir, "templates", name)) // Read reports one that cannot be read.
		return manifests.MentionsInstaller(string(data))
	})
}

// Owns reports whether a file or folder means something only as part of a chart.
func (r *Repository) Owns(name string) bool {
	for ; name != path.Dir(name); name = path.Dir(name) {
		if r.charts[path.Dir(name)] && slices.Contains([]string{"templates", "charts", "crds", "files", "ci"}, path.Base(name)) {
			return true
		}
		if r.charts[path.Dir(name)] && strings.HasPrefix(strings.ToLower(path.Base(name)), "values") {
			return true
		}
	}
	return false
}

// below returns the files below dir, by their paths from there. It adds the packed
// subcharts that `helm dependency build` leaves, which git is mostly told to ignore.
func (r *Repository) below(dir string) []string {
	prefix := strings.TrimPrefix(dir+"/", "./")
	var names []string
	for i, _ := slices.BinarySearch(r.files, prefix); i < len(r.files) && strings.HasPrefix(r.files[i], prefix); i++ {
		names = append(names, r.files[i][len(prefix):])
	}
	for _, name := range slices.Clone(names) {
		if sub := strings.TrimSuffix(name, chartFile); path.Base(name) == chartFile && (sub == "" || strings.HasPrefix(sub, "charts/")) {
			entries, _ := fs.ReadDir(r.fsys, prefix+sub+"charts") // Most charts have no such folder.
			for _, entry := range entries {
				if path.Ext(entry.Name()) == ".tgz" {
					names = append(names, sub+"charts/"+entry.Name())
				}
			}
		}
	}
	return names
}

// Read renders the chart in dir for each of its variants. Each of installs is a further one.
func (r *Repository) Read(ctx context.Context, dir string, installs []Install) manifests.Reading {
	l := &chartLoader{repo: r, program: newProgram(), graceTemplates: map[string]bool{}}
	at := finding.Position{File: path.Join(dir, chartFile)}
	root := l.folder(dir)
	if root.files[chartFile] == nil {
		l.reading.Errors = append(l.reading.Errors, finding.Error{Pos: at, Message: "there is no chart in " + dir})
		return l.reading
	}
	variants := r.variants(dir, installs)
	b, err := l.loadAll(root, variants)
	if err != nil {
		l.reading.Report.Add(explain(at, err))
		return l.reading
	}
	if b.metadata.Str("type") == "library" {
		return l.reading
	}
	renderer := renderer{loader: l, bundle: b, at: at, endless: map[*site]bool{}, charts: map[*yamltree.File]*manifests.Chart{}}
	renderer.uses = sync.OnceValue(l.program.uses)
	b.describe(manifests.Chart{}, renderer.charts)
	for _, dep := range l.missing {
		l.reading.Skipped = append(l.reading.Skipped, finding.Skip{
			Pos: dep.At.Position, Reason: fmt.Sprintf("the chart's dependency %s is not in the repository", dep.Str("name")),
			Remedy: renderer.buildDependencies(),
		})
	}
	l.reading.Add(renderer.renderAll(ctx, variants))
	return l.reading
}

// renderAll renders each variant. What several of them skip is said once.
func (r *renderer) renderAll(ctx context.Context, variants []variant) manifests.Reading {
	var all manifests.Reading
	skipped, holds := []finding.Skip{}, map[finding.Skip][]manifests.Variant{}
	for i, v := range variants {
		if ctx.Err() != nil {
			break
		}
		var reading manifests.Reading
		demands := false
		switch {
		case r.overruns >= maxOverruns:
			reading.Skipped = []finding.Skip{{
				Pos: r.at, Reason: "the chart is not rendered again, since its templates run into a limit", Remedy: "make them simpler, " + renderYourself,
			}}
		case i >= MaxVariants:
			reading.Skipped = []finding.Skip{{
				Pos: r.at, Reason: fmt.Sprintf("the chart has more variants than the limit of %d, and the rest are not rendered", MaxVariants),
				Remedy: "pipe `helm template` to `gracelint -` for each of them",
			}}
		default:
			reading, demands = r.render(ctx, v)
		}
		// Once it is stated which values the chart gets, it is no news that it needs some.
		if !v.stated && variants[len(variants)-1].stated {
			reading.Skipped = slices.DeleteFunc(reading.Skipped, func(skip finding.Skip) bool { return skip.Remedy == giveValues })
			if demands {
				reading.Workloads = nil
			}
		}
		for _, skip := range reading.Skipped {
			if holds[skip] = append(holds[skip], v.Variant); len(holds[skip]) == 1 {
				skipped = append(skipped, skip)
			}
		}
		reading.Skipped = nil
		all.Add(reading)
	}
	for _, skip := range skipped {
		skip.Reason += manifests.HoldsFor(holds[skip]...)
		all.Skipped = append(all.Skipped, skip)
	}
	return all
}

func (b *bundle) withinLimits() error {
	charts, values, size := b.expanded()
	switch {
	case charts > MaxSubcharts:
		return pastLimit("with their aliases, the chart has more subcharts than the limit of %d", MaxSubcharts)
	case values > yamltree.MaxValues:
		return pastLimit("with its subcharts, the chart has more values than the limit of %d", yamltree.MaxValues)
	case size > MaxChartSize:
		return pastLimit("with its subcharts' aliases, the chart is larger than the limit of %d MiB", MaxChartSize>>20)
	}
	return nil
}

// explain reports why a chart, or a variant of it, could not be loaded.
func explain(at finding.Position, err error) finding.Report {
	if e, ok := errors.AsType[*yamltree.Error](err); ok {
		return e.Report()
	}
	if errors.As(err, new(limitError)) {
		return (&yamltree.Error{Pos: at, Message: err.Error(), Limit: true}).Report()
	}
	remedy := "generate it first, " + renderYourself
	if e, ok := errors.AsType[templateError](err); ok {
		at, remedy = finding.Position{File: e.file}, "render it first, "+renderYourself
	}
	return finding.Report{Skipped: []finding.Skip{{Pos: at, Reason: "Helm does not load the chart: " + err.Error(), Remedy: remedy}}}
}
