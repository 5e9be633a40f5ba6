package service

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gracelint/gracelint/internal/crash"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/inputs"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A programRun is a service's program under its launch. The program itself shares the work between launches that are alike.
type programRun struct {
	service *Service
	launch  shutdown.Launch
	err     error
}

// Started returns how the container or the image starts its program.
func (s *Service) Started() shutdown.Launch { return s.launch() }

// runPrograms gives each service with a program its shutdown, and returns the analyses that failed.
func runPrograms(ctx context.Context, services []*Service) ([]finding.Error, error) {
	var runs []*programRun
	for _, s := range services {
		if s.Program != nil {
			runs = append(runs, &programRun{service: s, launch: s.launch()})
		}
	}

	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, alike := range byCommand(runs) {
		group.Go(func() error {
			for _, r := range alike {
				if ctx.Err() == nil {
					r.err = crash.Catch("following "+r.service.Program.String(), func() error { return r.run(ctx) })
				}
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
			failures = append(failures, finding.Error{Pos: r.service.Program.Pos, Message: "its budget could not be worked out: " + r.err.Error()})
		}
	}
	return failures, nil
}

// byCommand groups the runs of one program with one command line. Those learn from one another, so their order must be fixed.
func byCommand(runs []*programRun) [][]*programRun {
	type command struct {
		program *link.Program
		line    string
	}
	var groups [][]*programRun
	index := map[command]int{}
	for _, r := range runs {
		c := command{r.service.Program, inputs.Key(shutdown.Launch{Name: r.launch.Name, Args: r.launch.Args})}
		if _, seen := index[c]; !seen {
			index[c], groups = len(groups), append(groups, nil)
		}
		groups[index[c]] = append(groups[index[c]], r)
	}
	return groups
}

func (r *programRun) run(ctx context.Context) error {
	sent := r.launch.Signal
	c, err := r.service.Program.Code.Shutdown(ctx, r.launch)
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
	s := r.service
	s.Shutdown, s.LacksSigterm = c, lacksSigterm
	s.WrongSignal = handlesAnother && s.hasOwnSignal() && len(c.Lost) == 0
	return nil
}

// underAnotherSignal returns the shutdown under SIGTERM or SIGINT, if the program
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
			other, err := r.service.Program.Code.Shutdown(ctx, launch)
			return other, other.Handled, err
		}
	}
	return c, false, nil
}
