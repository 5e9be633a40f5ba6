// Package explore runs a program in the ways that matter. Every guess is made here, and recorded as a
// decision that a later run can take the other way. It knows no library.
package explore

import (
	"context"
	"maps"
	"slices"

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
	// flips say which arm to take where the likeliest led nowhere.
	flips map[finding.Position]int
	// futile are the flips that did not find what they were tried for, on a path that this one is a variant of.
	futile map[flip]reach.Effects
	// ladder are the failures that another command had to pass over, in order. Who meets one will meet those after it.
	ladder []finding.Position
	// held are calls, loops and timers that must not end before the signal, and skipped failures that must not end start-up.
	held, skipped []finding.Position
	// steps is what the same way took with no experiment.
	steps int
}

// A fork is a place where several ways lead to a server.
type fork struct {
	pos finding.Position
	// at is the user's line that leads to pos.
	at   finding.Position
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
	// from is the fork at which it leaves the path before it.
	from finding.Position
	record
}

// All follows a scenario, and then each other command and variant that it came across. Where guesses have turned
// settings on, the same way is followed with their defaults too.
func All(ctx context.Context, program *reach.Program, scenario Scenario) ([]Path, error) {
	s := &search{queue: []Path{{Scenario: scenario}}, seen: map[fork]bool{}}
	var paths []Path
	for cost := 0; len(s.queue) > 0; s.queue = s.queue[1:] {
		next := s.queue[0]
		if cost > maxSearchSteps {
			s.lose(next.from, "some ways from here are not judged, as they take more than 4,000,000 steps in all")
			continue
		}
		path, err := Follow(ctx, program, next.Scenario)
		if err != nil {
			return nil, err
		}
		cost += path.cost
		if next.Scenario.DefaultsFirst && !scenario.DefaultsFirst {
			// With its defaults the program may have nothing to do, or lack a setting that it demands.
			if path.Serves() && len(path.Scenario.skipped) == 0 && len(path.Skips()) == 0 {
				path.Variant = next.Variant
				paths = append(paths, path)
			}
			continue
		}
		path.Variant = next.Variant
		paths = append(paths, path)
		s.branchOut(next.Scenario, path)
	}
	s.lose(paths[0].Unjudged.Pos, paths[0].Unjudged.Reason)
	paths[0].Losses = append(paths[0].Losses, s.losses...)
	return paths, nil
}

// A search holds the ways through a program that are still to be followed.
type search struct {
	queue              []Path
	seen               map[fork]bool
	commands, variants int
	losses             []timeline.Loss
}

// branchOut queues the other ways of each fork that path, which was run from base, is the first to pass.
func (s *search) branchOut(base Scenario, path Path) {
	base.Sparing = path.Scenario.Sparing
	base.Read = path.Scenario.Read
	if path.overruled && !path.Variant && !base.DefaultsFirst && path.Serves() {
		defaults := base
		defaults.DefaultsFirst, defaults.futile = true, path.Scenario.futile
		s.queue = append(s.queue, Path{Scenario: defaults})
	}
	for _, f := range path.forks {
		if s.seen[f] {
			continue
		}
		s.seen[f] = true
		variant, count, limit, what := path.Variant || !f.command, &s.commands, maxCommands, "48 commands"
		if variant {
			count, limit, what = &s.variants, maxVariants, "12 variants"
		}
		for way := 1; way < f.ways; way++ {
			if *count++; *count > limit {
				s.lose(f.at, "some ways from here are not judged, as the program has more than "+what)
				break
			}
			other := base
			other.choices = map[finding.Position]int{f.pos: way}
			maps.Copy(other.choices, base.choices)
			if other.ladder = path.ladder; variant {
				// It has the same start-up, whose failures each took a run to find.
				other.skipped, other.futile = path.Scenario.skipped, path.Scenario.futile
			}
			s.queue = append(s.queue, Path{Scenario: other, Variant: variant, from: f.at})
		}
	}
}

func (s *search) lose(pos finding.Position, reason string) {
	if loss := (timeline.Loss{Pos: pos, Reason: reason}); pos.IsValid() && !slices.Contains(s.losses, loss) {
		s.losses = append(s.losses, loss)
	}
}
