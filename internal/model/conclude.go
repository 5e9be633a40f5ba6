package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// Conclude returns the timeline of a run that is over.
func (m *Process) Conclude() *timeline.Timeline {
	m.conclude()
	m.concludeSettings()
	for _, s := range m.servers {
		s.Ended = s.ended.Closed
		for _, d := range s.drains {
			s.Drains = append(s.Drains, &d.Drain)
		}
		m.Servers = append(m.Servers, &s.Server)
	}
	for _, r := range m.resources {
		m.Resources = append(m.Resources, &r.Resource)
	}
	for _, s := range m.subscriptions {
		m.Subscriptions = append(m.Subscriptions, &s.Subscription)
	}
	for _, e := range m.exits {
		m.Exits = append(m.Exits, &e.Exit)
	}
	if m.ending != nil {
		m.Exit = &m.ending.Exit
	}
	if m.handler != nil {
		m.Handler = &m.handler.Subscription
	}
	return m.Timeline
}

// conclude fills in what can only be said once the run is over.
func (m *Process) conclude() {
	m.ApplyEscapes(true)
	m.loseToForeignWaits()
	if m.Exhausted != "" {
		m.Outcome = timeline.GaveUp
		if subscriptions, services := m.Progress(); subscriptions+services == 0 && !m.Program.MayStart() && !slices.ContainsFunc(m.reading, (*reach.Dependency).Capable) {
			// It only computes, and has no shutdown to miss.
			return
		}
		m.Lose(m.Main.Site.Pos, "the analysis gave up on this program, as "+m.Exhausted)
		return
	}
	if len(m.exits) > 0 {
		m.ending = m.exits[max(slices.IndexFunc(m.exits, func(e *exit) bool { return e.Blames != nil }), 0)]
	}
	switch {
	case m.ending != nil && m.Signalled:
		m.Outcome = timeline.Exited
	case m.ending != nil:
		m.Outcome = timeline.EndedEarly
	case m.Signalled:
		m.Outcome = timeline.Hung
	default:
		m.Outcome = timeline.Unhandled
	}
	if w := m.Main.Waiting; m.ending == nil && w != nil {
		m.MainWaitsAt = w.Pos
		m.Doubtful = m.isDoubtful(w)
	}
	var shared map[interp.State]bool
	if len(m.resources) > 0 {
		shared = reachable(slices.Concat(m.exposed, m.globalValues(), m.handlers()))
	}
	for _, s := range m.servers {
		m.concludeServer(s)
	}
	for _, s := range m.handedOver {
		if !s.Started() && s.Lost && !m.isSide(s) {
			m.Lose(s.lostTo.site.Pos, "a server is not followed, as "+s.lostTo.reason)
		}
	}
	m.loseHeldServers()
	for _, r := range m.resources {
		m.concludeResource(r, shared)
	}
	m.assignResources()
	m.concludeWorkers()
	m.concludeAcks()
	m.concludeSteps()
	m.concludeWork()
}

// loseHeldServers notes each server that never started, as its goroutine has waited for a group since before the signal.
func (m *Process) loseHeldServers() {
	for _, g := range m.Goroutines {
		w := g.Waiting
		if g != m.Main && !g.Done && g.joining && w != nil && !w.Late && len(g.Loops()) == 0 && g.Ahead().Has(reach.Serves) {
			m.Lose(w.Pos, "start-up is not followed past this wait, so the server that comes after it is not checked")
			for _, s := range m.servers {
				// A shutdown often passes over what has not finished starting.
				s.Lost = s.Lost || len(s.drains) == 0
			}
		}
	}
}

// concludeWork says what became of the work that a drain does not cover.
func (m *Process) concludeWork() {
	m.concludeChildren()
	switch m.Scenario.Experiment.Kind {
	case timeline.Busy:
		m.concludeJobs()
	case timeline.Streaming:
		m.concludeStreams()
	case timeline.Waking:
		m.concludeSleepers()
	case timeline.PreStop:
		m.concludePreStop()
	default:
		m.findLeads()
	}
}

// isDoubtful reports whether main may get past w after all.
func (m *Process) isDoubtful(w *interp.Wait) bool {
	foreign := func(w *interp.Wait) bool {
		return w != nil && (w.Opaque || !w.Internal && slices.ContainsFunc(w.Cases, func(op interp.Case) bool { return op.Chan.IsForeign() }))
	}
	if m.handler == nil {
		heldUp := func(g *Goroutine) bool { return !g.Done && !g.atWork() && g.Ahead().Has(reach.Subscribes) }
		if m.maySubscribe || slices.ContainsFunc(m.Goroutines, heldUp) {
			return true
		}
		if w.Parked != nil {
			return m.Main.Ahead().Has(reach.Drains | reach.Stops)
		}
		if m.Main.joining && m.HasOpenServer() && !slices.ContainsFunc(m.servers, func(s *server) bool { return s.Lost }) {
			// It waits for its servers, and nothing else can stop those.
			return false
		}
		// A handler can only start a shutdown if one lies ahead, and not through the channel of the servers' errors.
		return foreign(w) && (!awaitsRequest(w) || !w.Cases[0].Type.IsError() && m.Main.Ahead().Has(reach.Drains|reach.Stops))
	}
	if m.handler.Ignores {
		return m.SignalMayAct()
	}
	if (foreign(w) || m.Uncertain) && m.SignalMayAct() || m.StartUpIsHeld() || m.handler.channel != nil && m.handler.channel.Lost {
		return true
	}
	// A loop that could not be followed to its end may be the one that main waits for.
	return m.handler.Received && slices.ContainsFunc(m.Goroutines, func(g *Goroutine) bool {
		if w := g.Waiting; w == nil || w.Parked != nil {
			return w != nil && w.Opaque
		}
		loops := g.Loops()
		polling := slices.ContainsFunc(g.Waiting.Cases, func(op interp.Case) bool {
			return op.Chan != nil && slices.ContainsFunc(op.Chan.Timers, func(t *interp.Timer) bool { return !t.Early && !t.Stopped })
		})
		return polling && (len(loops) == 0 || loops[0].Counted || loops[0].Tested || reach.CanLeave(loops[0].Body))
	})
}

// SignalMayAct reports whether the signal has got, or may yet get, to code that could end the process. If not, no guess has kept it from that.
func (m *Process) SignalMayAct() bool {
	s := m.handler
	if s == nil || m.maySubscribe || len(m.subscribers(m.Signal)) > 1 {
		return true
	}
	if s.Received || s.Ignores {
		return !s.idle && !s.Ignores
	}
	return s.channel == nil || s.channel.Lost || slices.ContainsFunc(m.Goroutines, func(g *Goroutine) bool {
		forEver := g.Waiting != nil && len(g.Waiting.Cases) == 0 && !g.Waiting.Opaque && g.Waiting.Parked == nil
		return !g.Done && !forEver && g.Holds(s.channel)
	})
}

// loseToForeignWaits gives up on the servers that a goroutine would stop once foreign code wakes it.
func (m *Process) loseToForeignWaits() {
	for _, g := range m.Goroutines {
		w := g.Waiting
		if w == nil || w.Internal || w.Parked != nil || g.Done {
			continue
		}
		if _, foreign := m.ForeignCase(w); !foreign || !m.Signalled && awaitsEvents(w) {
			continue
		}
		effects := g.Ahead()
		for _, op := range w.Cases {
			if op.Body != nil && op.Chan.IsForeign() {
				effects |= g.EffectsOf(op.Body)
			}
		}
		e := escape{site: ir.Site{Pos: w.Pos}, reason: "what the program waits for here comes from code that was not read", handler: awaitsRequest(w)}
		m.newEscapeWalker().deep(interp.Tuple(slices.Concat(g.variables(), m.globalValues())), effects&(reach.Drains|reach.Stops|reach.Closes), &e)
	}
}

// variables returns what g can get at without the globals.
func (g *Goroutine) variables() []interp.Value {
	values := slices.Clone(g.Roots)
	for _, f := range g.Frames {
		values = append(values, f.Values()...)
		for _, d := range f.Deferred {
			values = append(append(values, d.Func), d.Args...)
		}
	}
	return values
}

func (m *Process) globalValues() []interp.Value {
	values := make([]interp.Value, len(m.GlobalOrder))
	for i, c := range m.GlobalOrder {
		values[i] = c
	}
	return values
}

var valueSets mapPool[interp.Value, bool]

// reachable returns the models' states that can be got at from roots.
func reachable(roots []interp.Value) map[interp.State]bool {
	states := map[interp.State]bool{}
	seen := valueSets.get()
	defer valueSets.put(seen)
	for len(roots) > 0 {
		v := interp.Unwrap(roots[len(roots)-1])
		roots = roots[:len(roots)-1]
		switch x := v.(type) {
		case nil, interp.Scalar:
			continue
		case interp.Tuple:
			roots = append(roots, x...)
			continue
		case *interp.Struct:
			states[x.State] = true
		}
		if !seen[v] {
			seen[v] = true
			interp.Referents(v, func(next interp.Value) { roots = append(roots, next) })
		}
	}
	return states
}

// concludeSteps keeps the waits that the exit came after, and every drain and close.
func (m *Process) concludeSteps() {
	for _, s := range m.StepLog {
		awaited := m.ending != nil && slices.Contains(m.ending.now.Steps, s)
		if !awaited && !s.Always {
			continue
		}
		if s.Open && m.ending != nil && s.Length != shutdown.Instant {
			s.Duration = max(m.ending.After-s.Start, 0)
			if m.ending.Slept && !m.ending.AtLeast {
				s.Length = shutdown.AtMost
			}
		}
		s.Start, s.Duration = s.Start.Round(interp.RealTime), s.Duration.Round(interp.RealTime)
		if m.ending != nil && s.Start > m.ending.After.Round(interp.RealTime) {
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
	if m.ending != nil {
		m.ending.After = m.ending.After.Round(interp.RealTime)
	}
}

func continues(before shutdown.Step, s *interp.Step) bool {
	return before.Pos == s.Pos && before.Length == s.Length && before.Start+before.Duration == s.Start && (!s.Always || s.Duration == 0)
}

// awaitsRequest reports whether requests are the only foreign code that may end w.
func awaitsRequest(w *interp.Wait) bool {
	return len(w.Cases) > 0 && !w.Opaque && !slices.ContainsFunc(w.Cases, func(op interp.Case) bool { return op.Chan.IsForeign() && !chanStateOf(op.Chan).byRequest })
}

// awaitsEvents reports whether all that foreign code can send to w is a library's events or errors, as a watcher of files does. Those are no stop signal.
func awaitsEvents(w *interp.Wait) bool {
	isEvent := func(op interp.Case) bool {
		return op.Type != nil && op.Type.Kind == ir.Struct && strings.HasSuffix(op.Type.Name, "Event")
	}
	return slices.ContainsFunc(w.Cases, isEvent) && !slices.ContainsFunc(w.Cases, func(op interp.Case) bool {
		return op.Chan.IsForeign() && !isEvent(op) && (op.Type == nil || !op.Type.IsError())
	})
}

// ForeignCase returns the case of w that foreign code may make ready, or -1 for a wait that has no cases.
func (m *Process) ForeignCase(w *interp.Wait) (int, bool) {
	if w.Parked != nil || w.Opaque {
		return -1, true
	}
	var cases []int
	for i, op := range w.Cases {
		if op.Chan.IsForeign() && (op.Body == nil || m.Program.Ending(op.Body.List) != reach.Fails || op.Chan.Source != nil) {
			cases = append(cases, i)
		}
	}
	if len(cases) == 0 {
		return 0, false
	}
	leaves := func(i int) bool {
		return w.Cases[i].Chan.Source != nil || w.Cases[i].Body != nil && reach.CanLeave(w.Cases[i].Body)
	}
	return slices.MinFunc(cases, func(a, b int) int { return cmp.Or(interp.Preferring(leaves(a), leaves(b)), a-b) }), true
}

// StartUpIsHeld reports whether main has been blocked since before the signal, with nothing serving and a server still ahead.
func (m *Process) StartUpIsHeld() bool {
	w := m.Main.Waiting
	return w != nil && !w.Late && !m.Main.atWork() && len(m.Consumers) == 0 &&
		!slices.ContainsFunc(m.servers, func(s *server) bool { return s.Kind == nil || !m.isSide(s) }) && m.Main.Ahead().Has(reach.Serves)
}
