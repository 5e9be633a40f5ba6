package explore

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/reach"
)

// noteDoubt records that a guess after the signal passed by something that would have mattered.
func (g *goroutine) noteDoubt(chosen branch, all []branch) {
	if !g.Signalled {
		return
	}
	ending := reach.Exits | reach.Wakes
	if slices.ContainsFunc(all, func(b branch) bool { return (b.own | b.after).Has(reach.Cancels) }) && g.HoldsFunction() {
		ending |= reach.Cancels
	}
	for _, other := range all {
		if missed := (other.own | other.after) &^ (chosen.own | chosen.after); missed.Has(reach.Drains | reach.Closes) {
			g.Now.Guessed = true
		}
		switch f := g.Frame(); {
		case other.index == chosen.index:
		case other.own.Has(ending), other.ending != chosen.ending && (len(f.Func.Sig.Results) > 0 || (other.after ^ chosen.after).Has(ending|reach.Drains|reach.Stops)):
			g.Uncertain = true
		case other.ending != chosen.ending && !slices.Contains(g.doubts, f):
			// All that the guess decides is whether this call returns, which is settled once it has.
			g.doubts = append(g.doubts, f)
		}
	}
}

// settleDoubts makes the run uncertain if a call that a guess may have kept from returning is still running.
func (m *run) settleDoubts() {
	for _, g := range m.Goroutines {
		m.Uncertain = m.Uncertain || !g.Done && slices.ContainsFunc(m.doubts, func(f *interp.Frame) bool { return slices.Contains(g.Frames, f) })
	}
}
