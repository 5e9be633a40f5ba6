package model

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A shorter sleep or tick ends within the usual grace period.
const longSleep = 30 * time.Second

// A sleeper is a goroutine that was in a long wait, between two laps of its loop, as the signal came.
type sleeper struct {
	timeline.Unaware
	g    *Goroutine
	wait *interp.Wait
	loop *interp.Loop
	// wakes is the case that ends the wait in the ordinary course, or -1.
	wakes int
	// mark is set once it has been woken.
	mark *interp.Step
}

// blockIn blocks g in a call that waits for a connection, data or a message.
func (g *Goroutine) blockIn(on timeline.Blocker, w *interp.Wait) {
	g.blocker = on
	g.Await(w)
	g.blocker = 0
}

// noteSleeper records g if it may not see the signal for long.
func (g *Goroutine) noteSleeper() {
	w, loops := g.Waiting, g.endlessLoops()
	if len(loops) == 0 || w.Parked != nil || w.Opaque || g.blocker == 0 && (w.Internal || g.joining || g.inServe) {
		return
	}
	s := &sleeper{Unaware: timeline.Unaware{Wait: g.waitSite(), On: g.blocker, Go: g.Site.Pos, Alone: len(w.Cases) == 1}, g: g, wait: w, loop: loops[len(loops)-1], wakes: -1}
	if g.blocker != 0 || s.findCase() {
		g.sleepers, g.MayOversleep = append(g.sleepers, s), true
	}
}

// findCase picks the case of a receive or a select that would end it, and reports false if it ends soon or by the signal.
func (s *sleeper) findCase() bool {
	for i, op := range s.wait.Cases {
		switch t, c := ownTimer(op), op.Chan; {
		case c == nil:
		case op.Sends, s.g.IsSubscribed(c), c.IsForeign() && !chanStateOf(c).byRequest, t != nil && (t.Unknown || t.Length < longSleep):
			return false
		case t != nil:
			s.On, s.wakes, s.Length, s.SetAt = timeline.OnTimer, i, t.Length, t.SetAt
			if t.Kind == interp.Sleeping {
				s.Wait = t.Site
			}
		case s.On != timeline.OnTimer && (s.wakes < 0 || op.Body != nil && reach.CanLeave(op.Body)):
			s.On, s.wakes = timeline.OnReceive, i
		}
	}
	return s.wakes >= 0
}

// WakeSleeper ends the wait of one goroutine that has still not seen the signal, and reports whether there was any.
// Receives come last, since what they wait for may come from another of them.
func (m *Process) WakeSleeper() bool {
	for _, receives := range []bool{false, true} {
		for _, s := range m.sleepers {
			if s.g.Waiting != s.wait || (s.On == timeline.OnReceive) != receives {
				continue
			}
			var v interp.Value
			if s.wakes >= 0 {
				v = interp.NewUnknown(s.wait.Cases[s.wakes].Type)
			}
			s.mark = &interp.Step{}
			m.Complete(s.wait, s.wakes, v, !receives, interp.Time{}.With(s.mark))
			return true
		}
	}
	return false
}

// concludeSleepers keeps those that left their loop once they were woken, and that the exit came after.
func (m *Process) concludeSleepers() {
	for _, s := range m.sleepers {
		if m.ending != nil && s.mark != nil && slices.Contains(m.ending.now.Steps, s.mark) && (s.g.Done || !slices.Contains(s.g.Loops(), s.loop)) {
			m.Unaware = append(m.Unaware, s.Unaware)
		}
	}
}
