package explore

import (
	"cmp"
	"context"
	"maps"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// This many other outcomes of selects are tried for the longest.
const maxSelects = 6

// Slowest returns the slowest shutdown of a path, whose own request is brief. It only fails if ctx is done.
func Slowest(ctx context.Context, program *reach.Program, path Path) (shutdown.Summary, error) {
	result := path.Summary()
	if err := timePreStop(ctx, program, path, &result); err != nil {
		return shutdown.Summary{}, err
	}
	if !result.Handled {
		return result, nil
	}
	var slowest Path
	keep := func(other Path) {
		if other.Outcome == timeline.Exited && (slowest.Timeline == nil || other.Exit.After > slowest.Exit.After) {
			slowest = other
		}
	}
	scenario := path.Scenario
	scenario.Launch.Trace = false
	for _, request := range []timeline.Request{timeline.Slow, timeline.Stuck} {
		scenario.Request, scenario.Repaired = request, true
		other, err := Run(ctx, program, scenario)
		if err != nil {
			return shutdown.Summary{}, err
		}
		if other.Outcome != timeline.Exited && !result.AtLeast {
			result.AtLeast = true
			result.Unbounded = []finding.Skip{{
				Pos: cmp.Or(other.MainWaitsAt, result.SubscribedAt), Reason: "this wait has no end while a request is stuck",
				Remedy: "give the wait a timeout whose length is in the repository",
			}}
		}
		keep(other)
	}
	if slowest.Timeline == nil {
		return result, nil
	}
	// Go takes any case of a select that is ready.
	base, tried := slowest.Scenario, 0
	for _, f := range slowest.selects {
		for way := 1; way < f.ways && tried < maxSelects; way++ {
			tried++
			scenario := base
			scenario.choices = map[finding.Position]int{f.pos: way}
			maps.Copy(scenario.choices, base.choices)
			other, err := Run(ctx, program, scenario)
			if err != nil {
				return shutdown.Summary{}, err
			}
			keep(other)
		}
	}
	result.Steps, result.Total = slowest.StepsToExit(), slowest.Exit.After
	result.AtLeast = slowest.Exit.AtLeast || result.AtLeast && slowest.Scenario.Request == timeline.Slow
	if !result.AtLeast {
		result.Unbounded = nil
	}
	return result, nil
}
