// Package sources finds a repository's charts, kustomizations, Compose files and
// plain manifests, and reads the workloads of them all.
package sources

import (
	"context"
	"io"
	"io/fs"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gracelint/gracelint/internal/crash"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/helm"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// Input is what to read. All paths are slash paths in FS.
type Input struct {
	FS fs.FS
	// Files lists the repository's files, of every kind.
	Files []string
	// Excluded, if not nil, names the files that deploy nothing: they add no variant to a chart, and hide no overlay.
	Excluded func(name string) bool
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
	helm.LockInAllVariants(all.Workloads)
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
	for _, object := range objects {
		if manifests.MayInstallChart(object) {
			report.Skipped = append(report.Skipped, finding.Skip{
				Pos: object.At.Position, Reason: "what this " + object.Str("kind") + " deploys is not rendered from standard input",
				Remedy: "run `gracelint ./...` in the repository that has it",
			})
		}
	}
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

// distinct drops what several variants said alike.
func distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
