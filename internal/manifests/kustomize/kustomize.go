// Package kustomize builds overlays with Kustomize's own library, offline and
// within limits, and traces each field back to the resource or patch that sets it.
//
// Kustomize fetches any path that looks like a URL, and runs git for it, whatever
// file system it is given. So no path from the repository reaches it: each overlay
// is read here, and staged in memory under made-up names.
package kustomize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/gracelint/gracelint/internal/crash"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// Limits on one overlay, with each base counted as often as it is included.
const (
	// MaxKustomizations is how many kustomizations it may be built from.
	MaxKustomizations = 1000
	// MaxDepth is how deep they may build on one another.
	MaxDepth = 30
	// MaxObjects is how many workloads, Services, ConfigMaps and Secrets it may have.
	MaxObjects = 5000
	// MaxLinkedObjects is the same if it has replacements, which rule out building it in shards.
	MaxLinkedObjects = 1000
	// MaxValues is how many YAML values it may have, once patches have copied theirs.
	MaxValues = 1_000_000
	// MaxBuildTime ends the wait for a build, which cannot be interrupted.
	MaxBuildTime = 30 * time.Second
)

const buildYourself = "pipe `kustomize build` to `gracelint -`"

// A Repository holds the kustomizations among a list of files. Once Find has
// returned it does not change, so overlays can be read concurrently.
type Repository struct {
	fsys fs.FS
	// layers holds each folder that was tried; the value is nil if it has no kustomization.
	layers map[string]*layer
	// documents holds each file that a kustomization names.
	documents map[string]*documents
	// copied holds, by their kind, the fields that replacements and vars read.
	copied map[string][]copiedField
}

// Find reads the kustomizations among files, which are slash paths in fsys.
func Find(ctx context.Context, fsys fs.FS, files []string) *Repository {
	r := &Repository{fsys: fsys, layers: map[string]*layer{}, documents: map[string]*documents{}, copied: map[string][]copiedField{}}
	for _, name := range files {
		if slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) && ctx.Err() == nil {
			r.layer(path.Dir(name))
		}
	}
	return r
}

// Owns reports whether a file is a kustomization, or is named by one.
func (r *Repository) Owns(name string) bool { return r.documents[name] != nil }

// IsNear reports whether a file is beside a kustomization, or one folder below it.
func (r *Repository) IsNear(name string) bool {
	return r.layers[path.Dir(name)] != nil || r.layers[path.Dir(path.Dir(name))] != nil
}

// Builds reports whether a folder has a kustomization that can be built by itself.
func (r *Repository) Builds(dir string) bool {
	return r.layers[dir] != nil && !r.layers[dir].isComponent()
}

// Read builds the kustomization in dir.
func (r *Repository) Read(ctx context.Context, dir string) manifests.Reading {
	root := r.layers[dir]
	p := survey(root)
	reading := p.reading
	if p.blocked {
		return reading
	}
	objects, err := p.build(ctx, root)
	if err != nil {
		reading.Report.Add(p.explain(root, err))
		return reading
	}
	variant := manifests.Variant{Source: manifests.SourceKustomize, Root: dir}
	if len(root.uses) > 0 {
		variant.Name = dir
		if dir == "." {
			variant.Name = root.at.File
		}
	}
	located := make([]*yamltree.Node, len(objects))
	for i, o := range objects {
		located[i] = o.located
	}
	for _, object := range located {
		reading.Report.Add(manifests.Refusals(object))
	}
	reading.Add(manifests.ReadObjects(located, variant))
	restoreDeclared(reading.Workloads, objects)
	return reading
}

// run calls Kustomize, and returns each object as JSON.
func run(ctx context.Context, fsys filesys.FileSystem, dir string) ([][]byte, error) {
	type result struct {
		objects [][]byte
		err     error
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	done := make(chan result, 1)
	go func() {
		var r result
		defer func() {
			if p := recover(); p != nil {
				r.err = fmt.Errorf("it crashes: %w", crash.Recovered(p))
			}
			done <- r
		}()
		built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(fsys, dir)
		if r.err = err; err != nil {
			return
		}
		for _, resource := range built.Resources() {
			data, err := resource.MarshalJSON()
			if r.err = err; err != nil {
				return
			}
			r.objects = append(r.objects, data)
		}
	}()
	select {
	case r := <-done:
		return r.objects, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

var (
	// wrapping is what Kustomize puts before the cause, once for each level.
	wrapping = regexp.MustCompile(`(?s)^.*(?:accumulation of path '[^']*'|accumulation err=.*': |accumulating \w+|accumulateDirectory):? ?"?`)
	// dump is a configuration or an object in an error, whose values are nobody's business.
	dump = regexp.MustCompile("(?s) with config: `.*`|\\[patch: \".*\"\\]|(?:\\{|\n).*")
)

// explain reports a build that failed. It is no fault of the overlay's if a part of it is missing.
func (p *plan) explain(root *layer, err error) finding.Report {
	if errors.Is(err, context.DeadlineExceeded) {
		// A skip would let a slow machine pass what a fast one fails.
		message := fmt.Sprintf("building the overlay %s of %d seconds; run again, or %s", finding.OutOfTime, int(MaxBuildTime.Seconds()), buildYourself)
		return finding.Report{Errors: []finding.Error{{Pos: root.at.Position, Message: message}}}
	}
	if e, ok := errors.AsType[*yamltree.Error](err); ok {
		return (&yamltree.Error{Pos: root.at.Position, Message: "in the overlay's output, " + e.Message, Limit: e.Limit}).Report()
	}
	cause := strings.Trim(dump.ReplaceAllString(wrapping.ReplaceAllString(err.Error(), ""), ""), ` :"\`)
	if p.partial {
		return finding.Report{Skipped: []finding.Skip{{
			Pos: root.at.Position, Reason: "the overlay does not build without its missing parts: " + cause, Remedy: buildYourself,
		}}}
	}
	return finding.Report{Errors: []finding.Error{{Pos: root.at.Position, Message: "Kustomize cannot build the overlay: " + cause}}}
}

func pastLimit(l *layer, format string, limit int) finding.Report {
	return (&yamltree.Error{Pos: l.at.Position, Message: fmt.Sprintf(format, limit), Limit: true}).Report()
}
