package rehearse

import (
	"cmp"
	"slices"

	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// How often the timers and foreign waits of one place may wake one goroutine.
const (
	// startUpRetries is for main before the signal; other goroutines get one.
	startUpRetries = 8
	// shutdownPolls is for timers that start after the signal.
	shutdownPolls = 64
	// promptWakes happen in the ordinary course of a shutdown, and lastWakes when nothing else can.
	promptWakes = 2
	lastWakes   = 4
)

// advanceStartUp lets one thing happen before the signal, and reports whether there was any.
func (m *machine) advanceStartUp() bool {
	m.applyEscapes(false)
	for _, g := range m.goroutines {
		if w := g.waiting; w != nil && g.released[w.pos] < promptWakes {
			if i := m.startUpCase(w); i >= 0 && !g.holds(w.pos) {
				m.release(w, i)
				return true
			}
		}
	}
	t := m.firstTimer(func(t *timer) bool { return t.kind != endless && m.firesAtStartUp(t) })
	if t != nil {
		m.main.holds(t.Pos)
		m.fireTimer(t)
	}
	return t != nil || m.releaseStartUp()
}

// releaseStartUp gives main the value that it waits for on the way to its first server. A guess has passed the sender by.
func (m *machine) releaseStartUp() bool {
	w := m.main.waiting
	if !m.startUpIsHeld() || w.internal || len(w.ops) != 1 || m.main.released[w.pos] > 0 {
		return false
	}
	if op := w.ops[0]; op.sends || op.channel == nil || op.channel.context != nil || m.isSubscribed(op.channel) {
		return false
	}
	m.release(w, 0)
	return true
}

// startUpIsHeld reports whether main has been blocked since before the signal, with nothing serving and a server still ahead.
func (m *machine) startUpIsHeld() bool {
	w := m.main.waiting
	return w != nil && !w.late && !m.main.atWork() && len(m.Consumers) == 0 &&
		!slices.ContainsFunc(m.Servers, func(s *Server) bool { return s.Kind == nil || !m.isSide(s) }) && m.main.ahead().Has(reach.Serves)
}

// startUpCase returns the foreign case of w that start-up is waiting for, or -1: one that leads on to a server or a subscription.
func (m *machine) startUpCase(w *wait) int {
	if w.internal {
		return -1
	}
	return slices.IndexFunc(w.ops, func(op operation) bool {
		if !op.channel.isForeign() || m.isSubscribed(op.channel) {
			return false
		}
		var effects reach.Effects
		ending := reach.FallsThrough
		if op.body != nil {
			effects, ending = w.g.effectsOf(op.body), m.program.Ending(op.body.List)
		}
		if w.g.restarts(effects) {
			return false
		}
		if ending != reach.Fails && (ending != reach.Returns || w.g == m.main && len(w.g.frames) > 2) {
			effects |= w.g.ahead()
		}
		return effects.Has(reach.Starts)
	})
}

func (m *machine) firesAtStartUp(t *timer) bool {
	if slices.Contains(m.scenario.held, t.Pos) {
		return false
	}
	if t.starts {
		return m.timerLaps[t.Pos] == 0
	}
	return !slices.ContainsFunc(t.waiters(), func(w *wait) bool {
		starting := w.g.ahead().Has(reach.Starts)
		limit := 1
		switch {
		case starting:
			limit = startUpRetries
		case t.kind == ticking:
			limit = 0
		}
		return w.g.fired[t.Pos] >= limit || m.leadsToFailure(w, t)
	})
}

func (m *machine) leadsToFailure(w *wait, t *timer) bool {
	return slices.ContainsFunc(w.ops, func(op operation) bool {
		return op.body != nil && slices.Contains(t.channels, op.channel) && m.program.Ending(op.body.List) == reach.Fails
	})
}

// firstTimer returns the live timer that is due first, of those that match.
func (m *machine) firstTimer(match func(*timer) bool) *timer {
	m.timers = slices.DeleteFunc(m.timers, func(t *timer) bool { return t.stopped })
	m.spend(1 + len(m.timers)/16)
	var found *timer
	for _, t := range m.timers {
		if t.live() && (found == nil || t.due.at < found.due.at) && match(t) {
			found = t
		}
	}
	return found
}

// advanceShutdown lets one thing happen after the signal, and reports whether there was any.
func (m *machine) advanceShutdown() bool {
	fresh := func(t *timer) bool { return !t.early && t.kind != endless && m.wakes(t) < shutdownPolls }
	var (
		working     = m.firingOf(func(t *timer) bool { return t.kind == work })
		known       = m.firingOf(func(t *timer) bool { return fresh(t) && !t.unknown })
		unknownWait = m.firingOf(func(t *timer) bool { return fresh(t) && t.unknown && t.kind == sleeping })
		unknownEnd  = m.firingOf(func(t *timer) bool { return fresh(t) && t.unknown && !t.starts })
		unknownAny  = m.firingOf(fresh)
		oldSleep    = m.firingOf(func(t *timer) bool { return t.early && t.kind == sleeping && m.wakes(t) < 1+promptWakes })
		stuck       = m.firingOf(func(t *timer) bool { return t.kind == endless })
		leftOver    = m.firingOf(func(t *timer) bool { return !t.starts && m.wakes(t) < lastWakesOf(t) })
	)
	order := []func() bool{working, m.releasePrompt, oldSleep, unknownWait, m.probeReadiness, known, unknownAny}
	if m.scenario.Request != Brief {
		// A length that is not known counts for nothing, so that the budget stays a lower bound.
		order = []func() bool{unknownEnd, known, m.releasePrompt, oldSleep, unknownAny}
	}
	order = append(order, m.letExit(byUnknownTimer), stuck, leftOver, m.releaseLast, m.letExit(byGuess))
	return slices.ContainsFunc(order, func(happen func() bool) bool { return happen() })
}

func lastWakesOf(t *timer) int {
	if t.early {
		return startUpRetries + lastWakes
	}
	return shutdownPolls + lastWakes
}

// wakes returns how often timers of t's place have woken those that wait for it.
func (m *machine) wakes(t *timer) int {
	most := 0
	if t.starts {
		most = m.timerLaps[t.Pos]
	}
	for _, w := range t.waiters() {
		most = max(most, w.g.fired[t.Pos])
	}
	return most
}

func (m *machine) firingOf(match func(*timer) bool) func() bool {
	return func() bool {
		t := m.firstTimer(match)
		if t == nil {
			return false
		}
		due := t.due.at
		m.fireTimer(t)
		// Work that ends in the same instant does so together.
		for _, other := range slices.Clone(m.timers) {
			if t.kind == work && other.kind == work && other.live() && other.due.at == due {
				m.fireTimer(other)
			}
		}
		return true
	}
}

// letExit lets a goroutine go on to an exit that was put off, if nothing less sure than by woke it.
func (m *machine) letExit(by waker) func() bool {
	return func() bool {
		var first *goroutine
		for _, g := range m.goroutines {
			if g.waiting != nil && g.waiting.exiting && g.wokenBy <= by && (first == nil || g.now.at < first.now.at) {
				first = g
			}
		}
		if first != nil {
			m.complete(first.waiting, -1, nil, false, stamp{})
		}
		return first != nil
	}
}

// releasePrompt ends a wait for foreign code that is an answer to the shutdown.
func (m *machine) releasePrompt() bool {
	m.applyEscapes(false)
	return m.releaseOne(func(w *wait) bool {
		if w.parked != nil {
			return w.parked.parked <= promptWakes
		}
		return w.late && w.g.released[w.pos] < promptWakes
	})
}

// releaseLast ends any wait for foreign code, since nothing else can happen.
func (m *machine) releaseLast() bool {
	m.applyEscapes(true)
	return m.releaseOne(func(w *wait) bool {
		if w.parked != nil {
			return w.parked.parked <= lastWakes
		}
		return w.g.released[w.pos] < lastWakes
	})
}

func (m *machine) releaseOne(match func(*wait) bool) bool {
	m.spend(len(m.goroutines) / 16)
	// Main comes last: what it waits for is more likely to come from another goroutine that is released.
	for _, g := range slices.Backward(m.goroutines) {
		w := g.waiting
		if w == nil || w.internal || w.exiting || g.probe != nil || !match(w) {
			continue
		}
		if i, ok := m.foreignCase(w); ok {
			m.release(w, i)
			return true
		}
	}
	return false
}

// foreignCase returns the case of w that foreign code may make ready, or -1 for a wait that has no cases.
func (m *machine) foreignCase(w *wait) (int, bool) {
	if w.parked != nil || w.opaque {
		return -1, true
	}
	var cases []int
	for i, op := range w.ops {
		if op.channel.isForeign() && (op.body == nil || m.program.Ending(op.body.List) != reach.Fails || op.channel.context != nil) {
			cases = append(cases, i)
		}
	}
	if len(cases) == 0 {
		return 0, false
	}
	leaves := func(i int) bool {
		return w.ops[i].channel.context != nil || w.ops[i].body != nil && reach.CanLeave(w.ops[i].body)
	}
	return slices.MinFunc(cases, func(a, b int) int { return cmp.Or(preferring(leaves(a), leaves(b)), a-b) }), true
}

// release ends a wait as foreign code might. A foreign channel gives one value, and is then closed.
func (m *machine) release(w *wait, i int) {
	g := w.g
	g.count(&g.released, w.pos)
	at := stamp{atLeast: m.signalled, guessed: m.signalled && w.parked == nil}
	if m.signalled && w.parked == nil {
		s := g.begin(Site{Pos: w.pos, Text: cmp.Or(w.name, "a wait for other code")}, shutdown.Unknown, false)
		s.open = false
		at.steps = []*step{s}
	}
	if i < 0 {
		m.complete(w, i, nil, false, at)
	} else if op := w.ops[i]; op.channel.context != nil {
		m.cancel(op.channel.context, &ContextEnd{Cause: ByStop, At: w.pos, guessed: true}, at)
	} else if op.channel.releases++; op.sends || op.channel.releases == 1 {
		v := newUnknown(cmp.Or(op.typ, noType))
		m.complete(w, i, v, true, at)
	} else {
		m.closeAt(op.channel, at)
	}
	if w.parked == nil {
		g.wokenBy = byGuess
	}
}
