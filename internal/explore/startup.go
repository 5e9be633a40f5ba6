package explore

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/reach"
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
	if !m.StartUpIsHeld() && !m.of(m.Main.Goroutine).servesNext() || w.Internal || len(w.Cases) != 1 || m.Main.Released[w.Pos] > 0 {
		return false
	}
	if op := w.Cases[0]; op.Sends || op.Chan == nil || op.Chan.Source != nil || m.IsSubscribed(op.Chan) {
		return false
	}
	m.release(w, 0)
	return true
}

// servesNext reports whether g is waiting, outside any loop, to start another server before it stops any.
func (g *goroutine) servesNext() bool {
	if g.Waiting == nil || len(g.Loops()) > 0 || g.IsServing() {
		return false
	}
	for _, f := range slices.Backward(g.Frames) {
		for _, c := range slices.Backward(f.Cursors) {
			for i := c.Next; i < len(c.List); i++ {
				if effects := g.EffectsOfAll(f, c.List[i:i+1]); effects.Has(reach.Serves | reach.Drains | reach.Stops) {
					return effects.Has(reach.Serves) && !g.isWokenBySignal()
				}
			}
		}
	}
	return false
}

// isWokenBySignal reports whether a goroutine that waits for the signal would go on to close or send on the channel that g waits for.
func (g *goroutine) isWokenBySignal() bool {
	return slices.ContainsFunc(g.Goroutines, func(other *model.Goroutine) bool {
		w := other.Waiting
		return w != nil && slices.ContainsFunc(w.Cases, func(op interp.Case) bool { return op.Chan != nil && g.IsSubscribed(op.Chan) }) &&
			slices.ContainsFunc(g.Waiting.Cases, func(op interp.Case) bool { return other.Holds(op.Chan) })
	})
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
