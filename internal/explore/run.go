package explore

import (
	"cmp"
	"context"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A record is what a run has decided, and could have decided otherwise.
type record struct {
	forks []fork
	// decisions are the guesses of start-up, in order, and selects those of a select with several cases ready.
	decisions []decision
	selects   []fork
	// overruled is true if a guess took a setting away from its default.
	overruled bool
	// entered counts the functions that it ran on the way to a server or a subscription.
	entered int
	// mayBlock are the places that were taken not to last until the signal.
	mayBlock []finding.Position
	failures []failure
	// ladder are those that the runs which led up to it have found.
	ladder []finding.Position
	// passed are the failures that it has passed over.
	passed []finding.Position
	// exitStep is how many steps the run had taken at its exit.
	exitStep int
	// cost is the steps that it took, with the runs that led up to it.
	cost int
}

// A guesser holds the decisions of one run.
type guesser struct {
	record
	scenario Scenario
	calls    map[*ir.Func]int
	lapsRun  map[*ir.Block]int
	jobCosts
	// doubts are the calls whose return a guess after the signal has decided.
	doubts []*interp.Frame
	chosen []choice
	// distances holds how far the entries of registries are from a server.
	distances map[*interp.Cell]int
}

// A run is a process with the guesses that steer it.
type run struct {
	*model.Process
	*guesser
}

// A goroutine is one of a run's.
type goroutine struct {
	*model.Goroutine
	*guesser
}

// A run is repeated this often for the dependencies that it turns out to need from its start.
const maxRereads = 8

// An experiment may take twice the steps of its way, and this many more.
const experimentSteps = 200_000

// Run runs one scenario. It only fails if ctx is done.
func Run(ctx context.Context, program *reach.Program, scenario Scenario) (Path, error) {
	for cost, rereads := 0, 0; ; rereads++ {
		path, stale := runOnce(ctx, program, scenario)
		path.cost += cost
		if !stale || ctx.Err() != nil {
			return path, ctx.Err()
		}
		if rereads == maxRereads || path.cost > interp.MaxSteps {
			path.Losses = append(path.Losses, timeline.Loss{Pos: cmp.Or(scenario.Entry, program.Main()).Pos, Reason: "the shutdown leads through more libraries than are followed"})
			return path, nil
		}
		scenario, cost = path.Scenario, path.cost
	}
}

// runOnce also reports whether the run has passed over code that it later found to matter.
func runOnce(ctx context.Context, program *reach.Program, scenario Scenario) (path Path, stale bool) {
	m := &run{guesser: &guesser{scenario: scenario, calls: map[*ir.Func]int{}, lapsRun: map[*ir.Block]int{}, distances: map[*interp.Cell]int{}}}
	m.Process = model.Start(ctx, program, scenario.Scenario, oracle{m})
	defer m.Free()
	if scenario.Experiment.Kind != 0 && scenario.steps > 0 {
		m.Limit = min(m.Limit, 2*scenario.steps+experimentSteps)
	}
	defer m.Halt()
	for m.Advance() && !m.Signalled && m.advanceStartUp() {
		continue
	}
	if m.Running() && !m.Signalled {
		m.NoteWaits()
		m.signal()
	}
	for m.Signalled && m.Advance() && m.advanceShutdown() {
		continue
	}
	if m.Running() && m.Signalled {
		m.NoteWaits()
	}
	m.settleDoubts()
	m.LoseUnseenServer()
	if !m.Serving() {
		for fn := range m.calls {
			if !fn.Pos.InDependency() && program.Effects(fn).Has(reach.Starts) {
				m.entered++
			}
		}
	}
	t := m.Conclude()
	if t.MainWaitsAt.InDependency() {
		t.MainWaitsAt = m.Main.Caller().Pos
	}
	if t.StaleReadiness.InDependency() {
		t.StaleReadiness = finding.Position{}
	}
	for i, f := range m.forks {
		m.forks[i].at = m.UsersLine(f.pos)
	}
	scenario.Read, stale = m.Reading()
	if scenario.Experiment.Kind == 0 {
		scenario.steps = m.Spent
	}
	t.MayBlock, m.exitStep, m.cost = len(m.mayBlock) > 0, m.ExitStep(), m.Spent
	return Path{Timeline: t, Scenario: scenario, record: m.record}, stale
}

func (m *run) of(g *interp.Goroutine) *goroutine { return &goroutine{model.Of(g), m.guesser} }

// fork returns which of several ways to take; the first is the best guess.
func (d *guesser) fork(pos finding.Position, ways int, command bool) int {
	if ways > 1 {
		d.forks = append(d.forks, fork{pos: pos, ways: ways, command: command})
	}
	return min(d.scenario.choices[pos], ways-1)
}

// choose returns which ready case a select takes. The scenario only decides its first time, so that a loop around it ends.
func (d *guesser) choose(pos finding.Position, ready int) int {
	if slices.ContainsFunc(d.selects, func(f fork) bool { return f.pos == pos }) {
		return 0
	}
	d.selects = append(d.selects, fork{pos: pos, ways: ready})
	return min(d.scenario.choices[pos], ready-1)
}
