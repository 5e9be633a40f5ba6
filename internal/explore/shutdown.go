package explore

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/timeline"
)

// advanceShutdown lets one thing happen after the signal, and reports whether there was any.
func (m *run) advanceShutdown() bool {
	if m.PreStopAnswered() {
		return false
	}
	fresh := func(t *interp.Timer) bool {
		return !t.Early && t.Kind != interp.Endless && m.wakes(t) < interp.MaxPolls
	}
	var (
		working     = m.firingOf(func(t *interp.Timer) bool { return t.Kind == interp.Work })
		known       = m.firingOf(func(t *interp.Timer) bool { return fresh(t) && !t.Unknown })
		unknownWait = m.firingOf(func(t *interp.Timer) bool { return fresh(t) && t.Unknown && t.Kind == interp.Sleeping })
		unknownEnd  = m.firingOf(func(t *interp.Timer) bool { return fresh(t) && t.Unknown && !t.Starts })
		unknownAny  = m.firingOf(fresh)
		oldSleep    = m.firingOf(func(t *interp.Timer) bool { return t.Early && t.Kind == interp.Sleeping && m.wakes(t) < 1+promptWakes })
		stuck       = m.firingOf(func(t *interp.Timer) bool { return t.Kind == interp.Endless })
		leftOver    = m.firingOf(func(t *interp.Timer) bool { return !t.Starts && m.wakes(t) < lastWakesOf(t) })
	)
	order := []func() bool{working, m.releasePrompt, oldSleep, unknownWait, m.ProbeReadiness, known, unknownAny}
	if m.scenario.Request != timeline.Brief {
		// A length that is not known counts for nothing, so that the budget stays a lower bound.
		order = []func() bool{unknownEnd, known, m.releasePrompt, oldSleep, unknownAny}
	}
	order = slices.Concat(m.experimentOrder(working), order, []func() bool{m.letExit(interp.ByUnknownTimer), stuck, leftOver, m.releaseLast, m.letExit(interp.ByGuess)})
	return slices.ContainsFunc(order, func(happen func() bool) bool { return happen() })
}

func lastWakesOf(t *interp.Timer) int {
	if t.Early {
		return startUpRetries + lastWakes
	}
	return interp.MaxPolls + lastWakes
}

// wakes returns how often timers of t's place have woken those that wait for it.
func (m *run) wakes(t *interp.Timer) int {
	most := 0
	if t.Starts {
		most = m.TimerLaps[t.Pos]
	}
	for _, w := range t.Waiters() {
		most = max(most, w.Goroutine.Fired[t.Pos])
	}
	return most
}

func (m *run) firingOf(match func(*interp.Timer) bool) func() bool {
	return func() bool {
		t := m.FirstTimer(match)
		if t == nil {
			return false
		}
		due := t.Due.At
		m.FireTimer(t)
		// Work that ends in the same instant does so together.
		for _, other := range slices.Clone(m.Timers) {
			if t.Kind == interp.Work && other.Kind == interp.Work && other.Live() && other.Due.At == due {
				m.FireTimer(other)
			}
		}
		return true
	}
}

// letExit lets a goroutine go on to an exit that was put off, if nothing less sure than by woke it.
func (m *run) letExit(by interp.Waker) func() bool {
	return func() bool {
		var first *model.Goroutine
		for _, g := range m.Goroutines {
			if g.Waiting != nil && g.Waiting.Exiting && g.WokenBy <= by && (first == nil || g.Now.At < first.Now.At) {
				first = g
			}
		}
		if first != nil {
			m.Complete(first.Waiting, -1, nil, false, interp.Time{})
		}
		return first != nil
	}
}

// releasePrompt ends a wait for foreign code that is an answer to the shutdown.
func (m *run) releasePrompt() bool {
	m.ApplyEscapes(false)
	return m.releaseOne(func(w *interp.Wait) bool {
		if w.Parked != nil {
			return w.Parked.Parked <= promptWakes
		}
		return w.Late && w.Goroutine.Released[w.Pos] < promptWakes
	})
}

// releaseLast ends any wait for foreign code, since nothing else can happen.
func (m *run) releaseLast() bool {
	m.ApplyEscapes(true)
	return m.releaseOne(func(w *interp.Wait) bool {
		if w.Parked != nil {
			return w.Parked.Parked <= lastWakes
		}
		return w.Goroutine.Released[w.Pos] < lastWakes && m.SignalMayAct()
	})
}

func (m *run) releaseOne(match func(*interp.Wait) bool) bool {
	m.Charge(len(m.Goroutines) / 16)
	// Main comes last: what it waits for is more likely to come from another goroutine that is released.
	for _, g := range slices.Backward(m.Goroutines) {
		w := g.Waiting
		if w == nil || w.Internal || w.Exiting || g.Probe != nil || g.HoldsStream() || !match(w) {
			continue
		}
		if i, ok := m.ForeignCase(w); ok {
			m.release(w, i)
			return true
		}
	}
	return false
}
