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
	return explore.Slowest(ctx, p.code(), path)
}
