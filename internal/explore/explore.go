// Package explore runs a program in the ways that matter. Every guess is made here, and recorded as a
// decision that a later run can take the other way. It knows no library.
package explore

import (
	"context"
	"maps"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// Limits of the search through one program.
const (
	maxCommands    = 48
	maxVariants    = 12
	maxSearchSteps = 2 * interp.MaxSteps
)

// A Scenario is how a program is run, with the decisions that earlier runs have led to.
type Scenario struct {
	model.Scenario
	// choices say which way to go at forks.
	choices map[finding.Position]int
	// held are calls, loops and timers that must not end before the signal, and skipped failures that must not end start-up.
	held, skipped []finding.Position
}

// A fork is a place where several ways lead to a server.
type fork struct {
	pos  finding.Position
	ways int
	// command is true if the command line decides, so that each way is a program of its own.
	command bool
}

// A Path is one way through a program, with its run.
type Path struct {
	*timeline.Timeline
	Scenario Scenario
	// Variant is true if it only differs from another path by a setting, such as TLS or a development mode.
	Variant bool
	record
}

// All follows a scenario, and then each other command and variant that it came across.
func All(ctx context.Context, program *reach.Program, scenario Scenario) ([]Path, error) {
	paths := []Path{{Scenario: scenario}}
	commands, variants, cost := 0, 0, 0
	seen := map[fork]bool{}
	for i := 0; i < len(paths); i++ {
		base := paths[i].Scenario
		path, err := Follow(ctx, program, base)
		if err != nil {
			return nil, err
		}
		path.Variant = paths[i].Variant
		paths[i] = path
		if cost += path.cost; cost > maxSearchSteps && i+1 < len(paths) {
			paths[0].Losses = append(paths[0].Losses, timeline.Loss{Pos: paths[0].forks[0].pos, Reason: "the analysis gave up on some ways from here, as they take more than 4,000,000 steps in all"})
			return paths[:i+1], nil
		}
		for _, f := range path.forks {
			if seen[f] {
				continue
			}
			seen[f] = true
			variant, count, limit := path.Variant || !f.command, &commands, maxCommands
			if variant {
				count, limit = &variants, maxVariants
			}
			for way := 1; way < f.ways && *count < limit; way++ {
				*count++
				other := base
				other.Read = path.Scenario.Read
				other.choices = map[finding.Position]int{f.pos: way}
				maps.Copy(other.choices, base.choices)
				paths = append(paths, Path{Scenario: other, Variant: variant})
			}
		}
	}
	return paths, nil
}
