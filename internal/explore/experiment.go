package explore

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// signal sends the signal, after whatever the scenario has happen first.
func (m *run) signal() {
	switch kind := m.scenario.Experiment.Kind; {
	case kind == timeline.PreStop:
		m.RequestPreStop()
	case kind != timeline.Busy || m.MakeBusy():
		m.SendSignal()
	}
}

// experimentOrder returns what the scenario's experiment has happen before anything else that the shutdown waits for.
// What it keeps waiting outlasts the requests and every pause, and ends before any timeout.
func (m *run) experimentOrder(working func() bool) []func() bool {
	pausing := m.firingOf(m.isPause)
	switch m.scenario.Experiment.Kind {
	case timeline.Busy:
		return []func() bool{working, pausing, m.FinishWrite}
	case timeline.Waking:
		return []func() bool{working, pausing, m.releasePrompt, m.WakeSleeper}
	case timeline.Streaming:
		// A stream's own timeout may be as short as can be.
		return []func() bool{working, m.firingOf(func(t *interp.Timer) bool { return t.Unknown && model.WaitsInStream(t) && m.wakes(t) < promptWakes })}
	}
	return nil
}

// isPause reports whether t is a delay of the shutdown's own, which waits for nothing but time or a second signal.
func (m *run) isPause(t *interp.Timer) bool {
	if t.Early || t.Starts || t.Kind != interp.Sleeping && t.Kind != interp.Timeout {
		return false
	}
	return !slices.ContainsFunc(t.Waiters(), func(w *interp.Wait) bool {
		return w.Internal || len(w.Goroutine.Loops()) > 0 || model.Of(w.Goroutine).AtJob() || slices.ContainsFunc(w.Cases, func(op interp.Case) bool {
			return op.Chan != nil && !slices.Contains(t.Channels, op.Chan) && !m.IsSubscribed(op.Chan)
		})
	})
}

// guessAtWork decides a branch of a goroutine that handles a request or a job, and reports false for any other.
// The request is valid, and takes the way that does the most.
func (g *goroutine) guessAtWork(arms []interp.Arm, open []int) (int, bool) {
	if !g.AtJob() {
		return 0, false
	}
	g.BlindOps++
	exit, leaves := g.wayOut(arms, open)
	if g.CountJobStep(); leaves {
		return exit, true
	}
	open = presumed(arms, open)
	usual, sure := usualArm(arms, open)
	if len(open) == 1 || sure && g.scenario.DefaultsFirst {
		return usual, true
	}
	g.Guesses++
	var after reach.Work
	for _, c := range g.Frame().Cursors {
		for _, s := range c.List[c.Next:] {
			after |= g.Program.WorkIn(s)
		}
	}
	rank := func(i int) int {
		body := arms[i].Body
		own, ending := g.Program.WorkIn(body), g.Program.Ending(body.List)
		switch {
		case ending == reach.Fails || g.EffectsOf(body).Has(reach.Drains|reach.Stops):
			return -1
		case ending == reach.FallsThrough:
			return 4*bits.OnesCount16(uint16(own|after)) + 2 + min(int(own), 1)
		}
		return 4 * bits.OnesCount16(uint16(own))
	}
	return slices.MinFunc(open, func(a, b int) int { return cmp.Or(rank(b)-rank(a), interp.Preferring(a == usual, b == usual), a-b) }), true
}

// timePreStop adds the waits of the handler that the preStop hook calls.
func timePreStop(ctx context.Context, program *reach.Program, path Path, summary *shutdown.Summary) error {
	scenario := path.Scenario
	if scenario.Launch.PreStopPath.Text == "" || len(path.Servers) == 0 {
		return nil
	}
	scenario.Launch.Trace, scenario.Request, scenario.Experiment = false, timeline.Stuck, timeline.Experiment{Kind: timeline.PreStop}
	timed, err := Run(ctx, program, scenario)
	summary.PreStop, summary.PreStopServed = timed.PreStop, timed.PreStopServed
	return err
}
