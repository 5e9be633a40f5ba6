package service

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A programRun is one program under one launch, which many services may share.
type programRun struct {
	program  *link.Program
	launch   shutdown.Launch
	services []*Service
	err      error
}

// runPrograms gives each service with a program its course, and returns the analyses that failed.
func runPrograms(ctx context.Context, services []*Service) ([]finding.Error, error) {
	type key struct {
		program *link.Program
		launch  string
	}
	var runs []*programRun
	byKey := map[key]*programRun{}
	for _, s := range services {
		if s.Program == nil {
			continue
		}
		launch := s.launch()
		k := key{s.Program, fmt.Sprintf("%#v", launch)}
		if byKey[k] == nil {
			byKey[k] = &programRun{program: s.Program, launch: launch}
			runs = append(runs, byKey[k])
		}
		byKey[k].services = append(byKey[k].services, s)
	}

	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, r := range runs {
		group.Go(func() error {
			if ctx.Err() == nil {
				r.err = r.run(ctx)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var failures []finding.Error
	for _, r := range runs {
		if r.err != nil {
			failures = append(failures, finding.Error{Pos: r.program.Pos, Message: "its budget could not be worked out: " + r.err.Error()})
		}
	}
	return failures, nil
}

func (r *programRun) run(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	sent := r.launch.Signal
	c, err := r.program.Code.Shutdown(ctx, r.launch)
	if err != nil {
		return err
	}
	instead, handlesAnother, err := r.underAnotherSignal(ctx, c)
	if err != nil {
		return err
	}
	// A program that lacks only SIGTERM is told so once, and judged further as if it had it.
	lacksSigterm := handlesAnother && sent == shutdown.SIGTERM
	if lacksSigterm {
		c = instead
	}
	for _, s := range r.services {
		s.Shutdown, s.LacksSigterm = c, lacksSigterm
		s.WrongSignal = handlesAnother && s.hasOwnSignal() && len(c.Lost) == 0
	}
	return nil
}

// underAnotherSignal returns the course under SIGTERM or SIGINT, if the program
// stops on one of those and not on the signal that it is sent.
func (r *programRun) underAnotherSignal(ctx context.Context, c shutdown.Summary) (shutdown.Summary, bool, error) {
	launch := r.launch
	swallowsSigterm := launch.Signal == shutdown.SIGTERM && slices.Contains(c.Signals, shutdown.SIGTERM)
	if c.Handled || c.AllSignals || swallowsSigterm {
		return c, false, nil
	}
	for _, signal := range []shutdown.Signal{shutdown.SIGTERM, shutdown.SIGINT} {
		if signal != launch.Signal && slices.Contains(c.Signals, signal) {
			launch.Signal = signal
			other, err := r.program.Code.Shutdown(ctx, launch)
			return other, other.Handled, err
		}
	}
	return c, false, nil
}
