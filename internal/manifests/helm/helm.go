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
	fsys fs.FS
	// files is sorted.
	files  []string
	charts map[string]bool
}

// Find finds the charts among files, which are sorted slash paths in fsys.
func Find(fsys fs.FS, files []string) *Repository {
	r := &Repository{fsys: fsys, files: files, charts: map[string]bool{}}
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

// Owns reports whether a file or folder means something only as part of a chart.
func (r *Repository) Owns(name string) bool {
	for ; name != path.Dir(name); name = path.Dir(name) {
		if r.charts[path.Dir(name)] && slices.Contains([]string{"templates", "charts", "crds", "files", "ci"}, path.Base(name)) {
			return true
		}
		if r.charts[path.Dir(name)] && strings.HasPrefix(path.Base(name), "values") {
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
	entries, _ := fs.ReadDir(r.fsys, prefix+"charts") // Most charts have no such folder.
	for _, entry := range entries {
		if path.Ext(entry.Name()) == ".tgz" {
			names = append(names, "charts/"+entry.Name())
		}
	}
	return names
}

// A variant is a list of values files, the last one winning.
type variant struct {
	manifests.Variant
	files []string
	// configured is false for the variants that every chart gets.
	configured bool
}

// variants lists values.yaml alone, each values-*.yaml beside it, and the configured sets.
func (r *Repository) variants(dir string, configured [][]string) []variant {
	named := func(name string) manifests.Variant {
		return manifests.Variant{Source: manifests.SourceHelm, Root: dir, Name: name}
	}
	list := []variant{{Variant: named(valuesFile)}}
	for _, name := range r.below(dir) {
		file, ext := path.Join(dir, name), path.Ext(name)
		if strings.HasPrefix(name, "values-") && path.Base(name) == name && (ext == ".yaml" || ext == ".yml") &&
			!slices.ContainsFunc(configured, func(set []string) bool { return slices.Contains(set, file) }) {
			list = append(list, variant{Variant: named(name), files: []string{file}})
		}
	}
	for _, files := range configured {
		if len(files) > 0 {
			list = append(list, variant{Variant: named(strings.Join(files, " + ")), files: files, configured: true})
		}
	}
	if len(list) == 1 {
		list[0].Name = ""
	}
	return list
}

// Read renders the chart in dir for each of its variants. Each of configured is a
// further one: values files, by their paths in the repository, that are given together.
func (r *Repository) Read(ctx context.Context, dir string, configured [][]string) manifests.Reading {
	l := &chartLoader{repo: r, program: newProgram(), graceTemplates: map[string]bool{}}
	at := finding.Position{File: path.Join(dir, chartFile)}
	root := l.folder(dir)
	if root.files[chartFile] == nil {
		l.reading.Errors = append(l.reading.Errors, finding.Error{Pos: at, Message: "there is no chart in " + dir})
		return l.reading
	}
	variants := r.variants(dir, configured)
	b, err := l.loadAll(root, variants)
	if err != nil {
		l.reading.Report.Add(explain(at, err))
		return l.reading
	}
	if b.metadata.Str("type") == "library" {
		return l.reading
	}
	renderer := renderer{loader: l, bundle: b, at: at, endless: map[*site]bool{}, charts: map[*yamltree.File]*manifests.Chart{}}
	b.describe(manifests.Chart{}, renderer.charts)
	for _, dep := range l.missing {
		l.reading.Skipped = append(l.reading.Skipped, finding.Skip{
			Pos: dep.At.Position, Reason: fmt.Sprintf("the chart's dependency %s is not in the repository", dep.Str("name")),
			Remedy: renderer.buildDependencies(),
		})
	}
	skipped, holds := []finding.Skip{}, map[finding.Skip][]manifests.Variant{}
	for _, v := range variants {
		if ctx.Err() != nil || renderer.overruns >= maxOverruns {
			break
		}
		reading := renderer.render(ctx, v)
		for _, skip := range reading.Skipped {
			// Once values are configured, it is no news that the chart needs some.
			if skip.Remedy == giveValues && !v.configured && variants[len(variants)-1].configured {
				continue
			}
			if holds[skip] = append(holds[skip], v.Variant); len(holds[skip]) == 1 {
				skipped = append(skipped, skip)
			}
		}
		reading.Skipped = nil
		l.reading.Add(reading)
	}
	for _, skip := range skipped {
		skip.Reason += manifests.HoldsFor(holds[skip]...)
		l.reading.Skipped = append(l.reading.Skipped, skip)
	}
	return l.reading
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
	if e, ok := errors.AsType[templateError](err); ok {
		at = finding.Position{File: e.file}
	}
	return finding.Report{Skipped: []finding.Skip{{
		Pos: at, Reason: "Helm does not load the chart: " + err.Error(), Remedy: "mend it, " + renderYourself,
	}}}
}
