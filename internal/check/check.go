// Package check is the pipeline: it has the Go code, Dockerfiles and manifests
// of a repository read, linked and judged, and keeps what the user asked about.
package check

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/crash"
	"github.com/gracelint/gracelint/internal/discover"
	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/sources"
	"github.com/gracelint/gracelint/internal/platforms"
	"github.com/gracelint/gracelint/internal/repo"
	"github.com/gracelint/gracelint/internal/report"
	"github.com/gracelint/gracelint/internal/service"
	"github.com/gracelint/gracelint/internal/shipping"
	"github.com/gracelint/gracelint/internal/verdict"
)

// Options say what to check.
type Options struct {
	Tree   *discover.Tree
	Config *config.Config
	// ConfigFile is the name of the configuration, if it lies in the repository.
	ConfigFile string
	// Tags are Go build tags.
	Tags []string
	// Stdin, if it is not nil, holds rendered manifests, which are checked in place of the patterns.
	Stdin []byte
	// Trace records each service's run.
	Trace bool
	// Begin, if it is not nil, is told of each task as it starts, and returns what to call at its end.
	Begin func(task string) (end func())
}

// A Result is what a check found in the selected files, sorted.
type Result struct {
	finding.Report
	// Services are the containers, and then the serving programs that none runs.
	Services []verdict.Service
	Programs []verdict.Program
	// Tools are the programs that do not serve. They are listed only for a trace, and only if none does.
	Tools   []verdict.Program
	Checked report.Checked
	// Whole is what was found in the whole repository, apart from what is ignored.
	Whole finding.Report
	// Selects reports whether the patterns ask about a file.
	Selects func(file string) bool
	// Complete reports whether a rule was on, and nothing that it reads was broken or skipped.
	Complete func(finding.Rule) bool
}

// A run is one check.
type run struct {
	Options
	fsys *repo.FS

	code      goCode
	manifests sources.Result
	platforms manifests.Reading
	joined    service.Result
	layout    *shipping.Layout

	mu sync.Mutex
	// failures are those of gracelint itself, which can damage any answer.
	failures []finding.Error
}

// Run checks a repository. It fails only if ctx ends; all else is in the result.
func Run(ctx context.Context, fsys *repo.FS, options Options) (*Result, error) {
	r := &run{Options: options, fsys: fsys}
	var reading sync.WaitGroup
	reading.Go(func() { r.do("reading the manifests", func() error { return r.readManifests(ctx) }) })
	if r.Stdin == nil {
		reading.Go(func() { r.do("reading the other platforms' files", func() error { return r.readPlatforms(ctx) }) })
	}
	r.do("checking Go", func() error { r.checkGo(ctx); return nil })
	reading.Wait()
	r.manifests.Add(r.platforms.Report)
	r.manifests.Workloads = append(r.manifests.Workloads, r.platforms.Workloads...)
	r.manifests.Files = append(r.manifests.Files, r.platforms.Files...)
	r.markUnshipped()
	r.do("linking containers, images and programs", func() error { return r.checkServices(ctx) })
	r.recheckPrograms(ctx)
	r.judgeAsDeployed(ctx)
	r.do("finishing the check of Go", func() error { r.finishGo(ctx); return nil })
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	result := r.result()
	if r.Trace {
		r.traceTheRest(ctx, result)
	}
	return result, ctx.Err()
}

func (r *run) readManifests(ctx context.Context) (err error) {
	input := sources.Input{FS: r.fsys, Files: r.Tree.Files, Excluded: func(name string) bool {
		return !r.Tree.Ships(name) || r.Config.Excludes(name) && !r.Tree.Selects(name, r.Config.Excludes)
	}}
	for _, chart := range r.Config.Helm {
		entry := sources.ChartValues{Chart: string(chart.Chart)}
		for _, file := range chart.Values {
			entry.Values = append(entry.Values, string(file))
		}
		input.Charts = append(input.Charts, entry)
	}
	if r.Stdin != nil {
		input.Stdin = bytes.NewReader(r.Stdin)
	}
	r.manifests, err = sources.Read(ctx, input)
	// A renderer's error message, or a Dockerfile, is valid YAML as often as not.
	if r.Stdin != nil && len(r.manifests.Workloads) == 0 && !bytes.Contains(r.text(manifests.StandardInput), []byte("apiVersion")) {
		r.manifests.Errors = append(r.manifests.Errors, finding.Error{
			Pos: finding.Position{File: manifests.StandardInput}, Message: "it holds no Kubernetes manifest; name any other file as a pattern",
		})
	}
	return err
}

func (r *run) readPlatforms(ctx context.Context) (err error) {
	// What is said once for many files is said at the first, which should be one that the user asked about.
	var selected, others []string
	for _, name := range r.Tree.Files {
		if r.Tree.Selects(name, r.Config.Excludes) {
			selected = append(selected, name)
		} else {
			others = append(others, name)
		}
	}
	r.platforms, err = platforms.Read(ctx, platforms.Input{FS: r.fsys, Files: append(selected, others...), Deployments: r.Config.Deployments})
	return err
}

func (r *run) checkServices(ctx context.Context) (err error) {
	input := service.Input{FS: r.fsys, Files: r.Tree.Files, Workloads: r.manifests.Workloads, Undeployed: true}
	for _, name := range r.Tree.Files {
		if dockerfile.IsName(name) {
			input.Dockerfiles = append(input.Dockerfiles, name)
		}
	}
	for _, p := range r.code.programs {
		if r.Trace {
			p.Code = traced{p.Code}
		}
		input.Programs = append(input.Programs, p.Program)
	}
	for _, l := range r.Config.Links {
		input.Links = append(input.Links, link.Declared{
			Image: l.Image, Dockerfile: string(l.Dockerfile), Program: string(l.Program), Pos: l.Pos(),
		})
	}
	input.DrainDelay = time.Duration(r.Config.DrainDelay)
	if margin := r.Config.Margin; margin != nil {
		input.Margin = budget.FixedMargin(time.Duration(*margin))
	}
	r.joined, err = service.Check(ctx, input)
	return err
}

// do runs a task that the whole answer depends on, and records its failure.
func (r *run) do(task string, work func() error) {
	if err := r.attempt(task, work); err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failures = append(r.failures, finding.Error{Message: err.Error()})
	}
}

// attempt runs a task, and turns its panic into an error: a crash must neither
// look like a clean run nor lose what the other tasks found.
func (r *run) attempt(task string, work func() error) error {
	return crash.Catch(task, func() error {
		if r.Begin != nil {
			defer r.Begin(task)()
		}
		return work()
	})
}

// inParallel calls work with each index below n, on every core, until ctx ends.
// A panic of work comes out in the caller, which can catch it.
func inParallel(ctx context.Context, n int, work func(i int)) {
	var workers sync.WaitGroup
	panics := make([]*crash.Error, n)
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i := 0; i < n && ctx.Err() == nil; i++ {
		cores <- struct{}{}
		workers.Go(func() {
			defer func() {
				if value := recover(); value != nil {
					panics[i] = crash.Recovered(value)
				}
				<-cores
			}()
			work(i)
		})
	}
	workers.Wait()
	if first := cmp.Or(panics...); first != nil {
		panic(first)
	}
}
