// Package rehearse runs a Go program on paper, sends it a stop signal, and
// writes down what happens: one path, one schedule and a virtual clock, with
// real values where they are known and guesses elsewhere. It names no rule.
package rehearse

import (
	"context"
	"maps"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// Limits of one rehearsal.
const (
	MaxSteps      = 2_000_000
	MaxGoroutines = 5000
)

// Limits of the search around it.
const (
	maxCommands    = 48
	maxVariants    = 12
	maxSearchSteps = 2 * MaxSteps
)

// A Request is how long the request in flight takes.
type Request int

// The requests.
const (
	// Brief ends before any real timer. It answers questions about order.
	Brief Request = iota
	// Slow ends just before the drain's deadline.
	Slow
	// Stuck never ends.
	Stuck
)

// A Scenario is one question to put to a program. The zero value runs main with nothing given.
type Scenario struct {
	// Entry is the function to run in main's place, with unknown arguments.
	Entry   *ir.Func
	Request Request
	// Reversed makes drains that overlap end in the opposite order.
	Reversed bool
	// Signals may be sent, the first that is subscribed to. With none, it is SIGTERM, or else SIGINT in its place.
	Signals []shutdown.Signal
	// Launch gives arguments and variables.
	Launch shutdown.Launch
	// DefaultsFirst keeps settings at their defaults, where otherwise guesses turn every server on.
	DefaultsFirst bool

	// Mended gives a drain the time that is written for it, where a fault would cut it short.
	Mended bool

	// choices say which way to go at forks.
	choices map[finding.Position]int
	// held are calls, loops and timers that must not end before the signal, and forgiven failures that must not end start-up.
	held, forgiven []finding.Position
}

// A fork is a place where several ways lead to a server.
type fork struct {
	pos  finding.Position
	ways int
	// command is true if the command line decides, so that each way is a program of its own.
	command bool
}

// A Path is one way through a program, with its rehearsal.
type Path struct {
	Scenario Scenario
	Timeline *Timeline
	// Variant is true if it only differs from another path by a setting, such as TLS or a development mode.
	Variant bool
}

// Run rehearses one scenario. It only fails if ctx is done.
func Run(ctx context.Context, program *reach.Program, scenario Scenario) (*Timeline, error) {
	m := newMachine(ctx, program, scenario)
	defer m.halt()
	m.run()
	return m.Timeline, ctx.Err()
}

// Explore follows a scenario, and then each other command and variant that it came across.
func Explore(ctx context.Context, program *reach.Program, scenario Scenario) ([]Path, error) {
	paths := []Path{{Scenario: scenario}}
	commands, variants, cost := 0, 0, 0
	seen := map[fork]bool{}
	for i := 0; i < len(paths); i++ {
		path, err := Follow(ctx, program, paths[i].Scenario)
		if err != nil {
			return nil, err
		}
		base := paths[i].Scenario
		paths[i].Scenario, paths[i].Timeline = path.Scenario, path.Timeline
		if cost += path.Timeline.cost; cost > maxSearchSteps && i+1 < len(paths) {
			paths[0].Timeline.Losses = append(paths[0].Timeline.Losses, Loss{paths[0].Timeline.forks[0].pos, "the analysis gave up on some ways from here, as they take more than 4,000,000 steps in all"})
			return paths[:i+1], nil
		}
		for _, f := range path.Timeline.forks {
			if seen[f] {
				continue
			}
			seen[f] = true
			variant, count, limit := paths[i].Variant || !f.command, &commands, maxCommands
			if variant {
				count, limit = &variants, maxVariants
			}
			for way := 1; way < f.ways && *count < limit; way++ {
				*count++
				other := base
				other.choices = map[finding.Position]int{f.pos: way}
				maps.Copy(other.choices, base.choices)
				paths = append(paths, Path{Scenario: other, Variant: variant})
			}
		}
	}
	return paths, nil
}

// fork returns which of several ways to take; the first is the best guess.
func (m *machine) fork(pos finding.Position, ways int, command bool) int {
	if ways > 1 {
		m.forks = append(m.forks, fork{pos, ways, command})
	}
	return min(m.scenario.choices[pos], ways-1)
}
