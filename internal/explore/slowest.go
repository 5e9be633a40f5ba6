package explore

import (
	"context"

	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// Slowest returns the slowest shutdown of a path, whose own request is brief. It only fails if ctx is done.
func Slowest(ctx context.Context, program *reach.Program, path Path) (shutdown.Summary, error) {
	result := path.Summary()
	if !result.Handled {
		return result, nil
	}
	for _, request := range []timeline.Request{timeline.Slow, timeline.Stuck} {
		path.Scenario.Request, path.Scenario.Repaired = request, true
		t, err := Run(ctx, program, path.Scenario)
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
