package explore

import (
	"cmp"
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// How often the timers and foreign waits of one place may wake one goroutine.
const (
	// startUpRetries is for main before the signal; other goroutines get one.
	startUpRetries = 8
	// promptWakes happen in the ordinary course of a shutdown, and lastWakes when nothing else can.
	promptWakes = 2
	lastWakes   = 4
)

// advanceStartUp lets one thing happen before the signal, and reports whether there was any.
func (m *run) advanceStartUp() bool {
	m.ApplyEscapes(false)
	for _, g := range m.Goroutines {
		if w := g.Waiting; w != nil && g.Released[w.Pos] < promptWakes {
			if i := m.startUpCase(w); i >= 0 && !m.of(g.Goroutine).blocks(w.Pos) {
				m.release(w, i)
				return true
			}
		}
	}
	t := m.FirstTimer(func(t *interp.Timer) bool { return t.Kind != interp.Endless && m.firesAtStartUp(t) })
	if t != nil {
		m.of(m.Main.Goroutine).blocks(t.Pos)
		m.FireTimer(t)
	}
	return t != nil || m.releaseStartUp()
}

// releaseStartUp gives main the value that it waits for on the way to its first server. A guess has passed the sender by.
func (m *run) releaseStartUp() bool {
	w := m.Main.Waiting
	if !m.StartUpIsHeld() || w.Internal || len(w.Cases) != 1 || m.Main.Released[w.Pos] > 0 {
		return false
	}
	if op := w.Cases[0]; op.Sends || op.Chan == nil || op.Chan.Source != nil || m.IsSubscribed(op.Chan) {
		return false
	}
	m.release(w, 0)
	return true
}

// startUpCase returns the foreign case of w that start-up is waiting for, or -1: one that leads on to a server or a subscription.
func (m *run) startUpCase(w *interp.Wait) int {
	if w.Internal {
		return -1
	}
	return slices.IndexFunc(w.Cases, func(op interp.Case) bool {
		if !op.Chan.IsForeign() || m.IsSubscribed(op.Chan) {
			return false
		}
		var effects reach.Effects
		ending := reach.FallsThrough
		if op.Body != nil {
			effects, ending = m.of(w.Goroutine).EffectsOf(op.Body), m.Program.Ending(op.Body.List)
		}
		if m.of(w.Goroutine).restarts(effects) {
			return false
		}
		if ending != reach.Fails && (ending != reach.Returns || w.Goroutine == m.Main.Goroutine && len(w.Goroutine.Frames) > 2) {
			effects |= m.of(w.Goroutine).Ahead()
		}
		return effects.Has(reach.Starts)
	})
}

func (m *run) firesAtStartUp(t *interp.Timer) bool {
	if slices.Contains(m.scenario.held, t.Pos) {
		return false
	}
	if t.Starts {
		return m.TimerLaps[t.Pos] == 0
	}
	return !slices.ContainsFunc(t.Waiters(), func(w *interp.Wait) bool {
		starting := m.of(w.Goroutine).Ahead().Has(reach.Starts)
		limit := 1
		switch {
		case starting:
			limit = startUpRetries
		case t.Kind == interp.Ticking:
			limit = 0
		}
		return w.Goroutine.Fired[t.Pos] >= limit || m.leadsToFailure(w, t)
	})
}

func (m *run) leadsToFailure(w *interp.Wait, t *interp.Timer) bool {
	return slices.ContainsFunc(w.Cases, func(op interp.Case) bool {
		return op.Body != nil && slices.Contains(t.Channels, op.Chan) && m.Program.Ending(op.Body.List) == reach.Fails
	})
}

// advanceShutdown lets one thing happen after the signal, and reports whether there was any.
func (m *run) advanceShutdown() bool {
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
	order = append(order, m.letExit(interp.ByUnknownTimer), stuck, leftOver, m.releaseLast, m.letExit(interp.ByGuess))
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
		return w.Goroutine.Released[w.Pos] < lastWakes
	})
}

func (m *run) releaseOne(match func(*interp.Wait) bool) bool {
	m.Charge(len(m.Goroutines) / 16)
	// Main comes last: what it waits for is more likely to come from another goroutine that is released.
	for _, g := range slices.Backward(m.Goroutines) {
		w := g.Waiting
		if w == nil || w.Internal || w.Exiting || g.Probe != nil || !match(w) {
			continue
		}
		if i, ok := m.ForeignCase(w); ok {
			m.release(w, i)
			return true
		}
	}
	return false
}

// release ends a wait as foreign code might. A foreign channel gives one value, and is then closed.
func (m *run) release(w *interp.Wait, i int) {
	g := w.Goroutine
	g.Count(&g.Released, w.Pos)
	at := interp.Time{AtLeast: m.Signalled, Guessed: m.Signalled && w.Parked == nil}
	if m.Signalled && w.Parked == nil {
		s := g.Begin(ir.Site{Pos: w.Pos, Text: cmp.Or(w.Name, "a wait for other code")}, shutdown.Unknown, false)
		s.Open = false
		at.Steps = []*interp.Step{s}
	}
	if i < 0 {
		m.Complete(w, i, nil, false, at)
	} else if op := w.Cases[i]; op.Chan.Source != nil {
		m.CancelForeign(op.Chan, w.Pos, at)
	} else if op.Chan.Releases++; op.Sends || op.Chan.Releases == 1 {
		v := interp.NewUnknown(cmp.Or(op.Type, interp.NoType))
		m.Complete(w, i, v, true, at)
	} else {
		m.CloseAt(op.Chan, at)
	}
	if w.Parked == nil {
		g.WokenBy = interp.ByGuess
	}
}
