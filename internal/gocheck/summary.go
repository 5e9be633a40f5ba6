package gocheck

import (
	"cmp"
	"context"

	"github.com/gracelint/gracelint/internal/explore"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// Shutdown returns the program's slowest shutdown, as a container launches it.
func (p *Program) Shutdown(ctx context.Context, launch shutdown.Launch) (shutdown.Summary, error) {
	scenario := explore.Scenario{Scenario: model.Scenario{Launch: launch, DefaultsFirst: true}}
	scenario.Signals = []shutdown.Signal{cmp.Or(launch.Signal, shutdown.SIGTERM)}
	path, err := explore.Follow(ctx, p.code(), scenario)
	if err == nil && path.Outcome == timeline.EndedEarly {
		// No container is meant to end at once, so something that was not seen overrides a default.
		scenario.DefaultsFirst = false
		path, err = explore.Follow(ctx, p.code(), scenario)
	}
	if err != nil {
		return shutdown.Summary{}, err
	}
	result := path.Summary()
	if !result.Handled {
		return result, nil
	}
	for _, request := range []timeline.Request{timeline.Slow, timeline.Stuck} {
		path.Scenario.Request, path.Scenario.Repaired = request, true
		t, err := explore.Run(ctx, p.code(), path.Scenario)
		if err != nil {
			return shutdown.Summary{}, err
		}
		if t.Outcome != timeline.Exited {
			result.AtLeast = true
		} else if result.Steps == nil || t.Exit.After > result.Total {
			result.Steps, result.Total, result.AtLeast = t.StepsToExit(), t.Exit.After, t.Exit.AtLeast
		}
	}
	return result, nil
}
