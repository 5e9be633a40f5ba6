package service

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gracelint/gracelint/finding"
	"github.com/gracelint/gracelint/internal/course"
	"github.com/gracelint/gracelint/internal/link"
)

// A rehearsal is one program under one launch, which many services may share.
type rehearsal struct {
	program  *link.Program
	launch   course.Launch
	services []*Service
	err      error
}

// rehearse gives each service with a program its course, and returns the analyses that failed.
func rehearse(ctx context.Context, services []*Service) ([]finding.Error, error) {
	type key struct {
		program *link.Program
		launch  string
	}
	var rehearsals []*rehearsal
	byKey := map[key]*rehearsal{}
	for _, s := range services {
		if s.Program == nil {
			continue
		}
		launch := s.launch()
		k := key{s.Program, fmt.Sprintf("%#v", launch)}
		if byKey[k] == nil {
			byKey[k] = &rehearsal{program: s.Program, launch: launch}
			rehearsals = append(rehearsals, byKey[k])
		}
		byKey[k].services = append(byKey[k].services, s)
	}

	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, r := range rehearsals {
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
	for _, r := range rehearsals {
		if r.err != nil {
			failures = append(failures, finding.Error{Pos: r.program.Pos, Message: "its budget could not be worked out: " + r.err.Error()})
		}
	}
	return failures, nil
}

func (s *Service) launch() course.Launch {
	launch := course.Launch{Env: s.Launch.Env, EnvIncomplete: s.Launch.EnvIncomplete, Signal: s.Signal()}
	if len(s.Launch.Argv) > 1 {
		launch.Args = s.Launch.Argv[1:]
	}
	if s.Container != nil && s.Container.Readiness != nil {
		launch.ReadinessPath = s.Container.Readiness.Path
	}
	return launch
}

func (r *rehearsal) run(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	sent := r.launch.Signal
	c, err := r.program.Code.Course(ctx, r.launch)
	if err != nil {
		return err
	}
	instead, handlesAnother, err := r.underAnotherSignal(ctx, c)
	if err != nil {
		return err
	}
	// A program that lacks only SIGTERM is told so once, and judged further as if it had it.
	lacksSigterm := handlesAnother && sent == course.SIGTERM
	if lacksSigterm {
		c = instead
	}
	for _, s := range r.services {
		s.Course, s.LacksSigterm = c, lacksSigterm
		s.WrongSignal = handlesAnother && s.hasOwnSignal() && len(c.Lost) == 0
	}
	return nil
}

// underAnotherSignal returns the course under SIGTERM or SIGINT, if the program
// stops on one of those and not on the signal that it is sent.
func (r *rehearsal) underAnotherSignal(ctx context.Context, c course.Course) (course.Course, bool, error) {
	launch := r.launch
	swallowsSigterm := launch.Signal == course.SIGTERM && slices.Contains(c.Signals, course.SIGTERM)
	if c.Handled || c.AllSignals || swallowsSigterm {
		return c, false, nil
	}
	for _, signal := range []course.Signal{course.SIGTERM, course.SIGINT} {
		if signal != launch.Signal && slices.Contains(c.Signals, signal) {
			launch.Signal = signal
			other, err := r.program.Code.Course(ctx, launch)
			return other, other.Handled, err
		}
	}
	return c, false, nil
}
