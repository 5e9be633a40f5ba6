package explore

import (
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// A loop that has not ended after this many laps is parked. How many depends on what a lap does.
const (
	// lapsBlind is for a lap that only polls, or calls what cannot be followed.
	lapsBlind = 3
	// lapsTested is for the same with a condition, which may be counting something down.
	lapsTested = 32
	// lapsWaiting is for a lap that blocks.
	lapsWaiting = 100
	// lapsKnown is for a lap that only computes, and for all laps of a loop with a counter.
	lapsKnown = 2048
	// lapsInLibrary is for a loop with a counter in which a dependency only fills its tables.
	lapsInLibrary = 256
)

// goesRound reports, at the end of a lap, whether there may be another.
func (g *goroutine) goesRound(l *interp.Loop) bool {
	limit := lapsKnown
	switch {
	case l.Counted:
		g.lapsRun[l.Body]++
		if l.Laps >= lapsInLibrary && l.Pos.InDependency() && g.EffectsOf(l.Body) == 0 {
			g.CutShort(l)
		} else if g.lapsRun[l.Body] > lapsKnown && l.Laps > interp.LapsUsual {
			g.Uncertain = g.Uncertain || g.EffectsOf(l.Body) != 0
			g.CutShort(l)
		}
		return true
	case !l.Spinning:
		limit = lapsWaiting
	case g.BlindOps != l.BlindOps && l.Tested:
		limit = lapsTested
	case g.BlindOps != l.BlindOps:
		limit = lapsBlind
	}
	computes := func() bool { return l.Tested || reach.CanLeave(l.Body) && g.EffectsOf(l.Body)&^reach.Exits == 0 }
	if l.Idle >= limit && l.Spinning && !g.Signalled && computes() && g.Ahead().Has(reach.Serves) {
		// It works through data that is not known, and must end for the server to start.
		return false
	}
	if l.Idle >= limit && l.Spinning && g.Signalled && l.Parked >= lastWakes && !l.Tested && computes() {
		// It does not watch for the signal, so it is taken to end with its data.
		g.Now.Guessed, g.Uncertain = true, true
		g.TakeUnknownTime(ir.Site{Pos: l.Pos, Text: "a loop"})
		return false
	}
	if l.Idle >= limit {
		g.park(l)
		l.Idle = max(limit-lapsBlind, 0)
	}
	l.Waits, l.BlindOps = g.Waits, g.BlindOps
	return true
}

// park sets a loop aside until the signal may have changed its mind.
func (g *goroutine) park(l *interp.Loop) {
	l.Parked++
	g.Await(&interp.Wait{Pos: l.Pos, Parked: l, Opaque: l.Tested || reach.CanLeave(l.Body)})
}

// repeats guesses a loop's condition. With no default, the loop goes once round.
func (g *goroutine) repeats(l *interp.Loop, u *interp.Unknown) bool {
	usual, hasUsual := interp.TruthOf(u.Default)
	hasUsual = hasUsual && !u.Assumed
	switch {
	case u.Firm && !usual:
		return false
	case l.Laps == 0:
		return usual || !hasUsual || !g.scenario.DefaultsFirst
	case l.Counted && hasUsual:
		return usual && l.Laps < interp.LapsUsual
	case g.Signalled:
		g.Now.AtLeast = g.Now.AtLeast || !l.Spinning
	case !l.Counted && g.blocks(l.Pos):
		g.park(l)
	}
	return false
}
