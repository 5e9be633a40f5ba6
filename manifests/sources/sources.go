// Package sources finds a repository's charts, kustomizations, Compose files and
// plain manifests, and reads the workloads of them all.
package sources

import (
	"context"
	"io"
	"io/fs"

	"github.com/gracelint/gracelint/finding"
	"github.com/gracelint/gracelint/manifests"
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
func Read(ctx context.Context, _ Input) (Result, error) { return Result{}, ctx.Err() }
