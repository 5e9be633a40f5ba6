package rehearse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// conclude fills in what can only be said once the rehearsal is over.
func (m *machine) conclude() {
	m.applyEscapes(true)
	m.loseToForeignWaits()
	m.cost = m.spent
	if m.exhausted != "" {
		m.Outcome = GaveUp
		m.lose(m.main.site.Pos, "the analysis gave up on this program, as "+m.exhausted)
		return
	}
	if len(m.Exits) > 0 {
		m.Exit = m.Exits[max(slices.IndexFunc(m.Exits, func(e *Exit) bool { return e.Blames != nil }), 0)]
	}
	switch {
	case m.Exit != nil && m.signalled:
		m.Outcome = Exited
	case m.Exit != nil:
		m.Outcome = EndedEarly
	case m.signalled:
		m.Outcome = Hung
	default:
		m.Outcome = Unhandled
	}
	if w := m.main.waiting; m.Exit == nil && w != nil {
		m.MainWaitsAt = w.pos
		m.Doubtful = m.isDoubtful(w)
	}
	shared := reachable(slices.Concat(m.exposed, m.globalValues(), m.handlers()))
	for _, s := range m.Servers {
		m.concludeServer(s)
	}
	for _, s := range m.handedOver {
		if !s.Started() && s.Lost && !m.isSide(s) {
			m.lose(s.lostTo.site.Pos, "a server is not followed, as "+s.lostTo.reason)
		}
	}
	for _, r := range m.Resources {
		m.concludeResource(r, shared)
	}
	m.assignResources()
	m.concludeWorkers()
	m.concludeAcks()
	m.concludeSteps()
}

// isDoubtful reports whether main may get past w after all.
func (m *machine) isDoubtful(w *wait) bool {
	foreign := func(w *wait) bool {
		return w != nil && (w.opaque || !w.internal && slices.ContainsFunc(w.ops, func(op operation) bool { return op.channel.isForeign() }))
	}
	if m.Outcome == Unhandled {
		heldUp := func(g *goroutine) bool { return !g.done && !g.atWork() && g.ahead().Has(reach.Subscribes) }
		if m.maySubscribe || slices.ContainsFunc(m.goroutines, heldUp) {
			return true
		}
		if w.parked != nil {
			return m.main.ahead().Has(reach.Drains | reach.Stops)
		}
		// A handler that can get at the channel of the servers' errors is not what main is waiting for.
		return foreign(w) && (!w.awaitsRequest() || !w.ops[0].typ.IsError())
	}
	if foreign(w) || m.hedged || m.startUpIsHeld() || m.Handler.channel != nil && m.Handler.channel.lost {
		return true
	}
	// A loop that could not be followed to its end may be the one that main waits for.
	return m.Handler.Received && slices.ContainsFunc(m.goroutines, func(g *goroutine) bool {
		if w := g.waiting; w == nil || w.parked != nil {
			return w != nil && w.opaque
		}
		loops := g.loops()
		polling := slices.ContainsFunc(g.waiting.ops, func(op operation) bool {
			return op.channel != nil && slices.ContainsFunc(op.channel.timers, func(t *timer) bool { return !t.early && !t.stopped })
		})
		return polling && (len(loops) == 0 || loops[0].counted || loops[0].tested || reach.CanLeave(loops[0].body))
	})
}

// loseToForeignWaits gives up on the servers that a goroutine would stop once foreign code wakes it.
func (m *machine) loseToForeignWaits() {
	for _, g := range m.goroutines {
		w := g.waiting
		if w == nil || w.internal || w.parked != nil || g.done {
			continue
		}
		if _, foreign := m.foreignCase(w); !foreign || !m.signalled && w.awaitsEvents() {
			continue
		}
		effects := g.ahead()
		for _, op := range w.ops {
			if op.body != nil && op.channel.isForeign() {
				effects |= g.effectsOf(op.body)
			}
		}
		e := escape{site: Site{Pos: w.pos}, reason: "what the program waits for here comes from code that has no model", handler: w.awaitsRequest()}
		m.newLoser().deep(tuple(slices.Concat(g.variables(), m.globalValues())), effects&(reach.Drains|reach.Stops|reach.Closes), &e)
	}
}

// variables returns what g can get at without the globals.
func (g *goroutine) variables() []value {
	values := slices.Clone(g.roots)
	for _, f := range g.frames {
		for _, c := range f.slots {
			if c != nil {
				values = append(values, c)
			}
		}
		for _, d := range f.deferred {
			values = append(append(values, d.fn), d.args...)
		}
	}
	return values
}

func (m *machine) globalValues() []value {
	values := make([]value, len(m.globalOrder))
	for i, c := range m.globalOrder {
		values[i] = c
	}
	return values
}

// reachable returns the models' states that can be got at from roots.
func reachable(roots []value) map[modelState]bool {
	states := map[modelState]bool{}
	seen := map[value]bool{}
	for len(roots) > 0 {
		v := plain(roots[len(roots)-1])
		roots = roots[:len(roots)-1]
		switch x := v.(type) {
		case nil, scalar:
			continue
		case tuple:
			roots = append(roots, x...)
			continue
		case *structure:
			states[x.state] = true
		}
		if !seen[v] {
			seen[v] = true
			referents(v, func(next value) { roots = append(roots, next) })
		}
	}
	return states
}

// concludeSteps keeps the waits that the exit came after, and every drain and close.
func (m *machine) concludeSteps() {
	for _, s := range m.steps {
		awaited := m.Exit != nil && slices.Contains(m.Exit.stamp.steps, s)
		if !awaited && !s.always {
			continue
		}
		if s.open && m.Exit != nil && s.Length != shutdown.Instant {
			s.Duration = max(m.Exit.After-s.Start, 0)
			if m.Exit.Slept && !m.Exit.AtLeast {
				s.Length = shutdown.AtMost
			}
		}
		s.Start, s.Duration = s.Start.Round(realTime), s.Duration.Round(realTime)
		if m.Exit != nil && s.Start > m.Exit.After.Round(realTime) {
			continue
		}
		// The laps of a loop that polls make one step.
		if i := slices.IndexFunc(m.Steps, func(other shutdown.Step) bool { return continues(other, s) }); i >= 0 {
			m.Steps[i].Duration += s.Duration
		} else {
			m.Steps = append(m.Steps, s.Step)
		}
	}
	slices.SortStableFunc(m.Steps, func(a, b shutdown.Step) int { return cmp.Compare(a.Start, b.Start) })
	if m.Exit != nil {
		m.Exit.After = m.Exit.After.Round(realTime)
	}
}

func continues(before shutdown.Step, s *step) bool {
	return before.Pos == s.Pos && before.Length == s.Length && before.Start+before.Duration == s.Start && (!s.always || s.Duration == 0)
}

// awaitsRequest reports whether requests are the only foreign code that may end w.
func (w *wait) awaitsRequest() bool {
	return len(w.ops) > 0 && !w.opaque && !slices.ContainsFunc(w.ops, func(op operation) bool { return op.channel.isForeign() && !op.channel.byRequest })
}

// awaitsEvents reports whether all that foreign code can send to w is a library's events or errors, as a watcher of files does. Those are no stop signal.
func (w *wait) awaitsEvents() bool {
	isEvent := func(op operation) bool {
		return op.typ != nil && op.typ.Kind == ir.Struct && strings.HasSuffix(op.typ.Name, "Event")
	}
	return slices.ContainsFunc(w.ops, isEvent) && !slices.ContainsFunc(w.ops, func(op operation) bool {
		return op.channel.isForeign() && !isEvent(op) && (op.typ == nil || !op.typ.IsError())
	})
}
