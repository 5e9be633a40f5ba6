package explore

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// An oracle answers the interpreter and the models for a run.
type oracle struct{ m *run }

func (o oracle) Branch(g *interp.Goroutine, arms []interp.Arm, open []int, pos finding.Position) int {
	if i, ok := o.m.of(g).guessAtWork(arms, open); ok {
		return i
	}
	return o.m.of(g).guess(arms, open, pos)
}

func (o oracle) Lookup(g *interp.Goroutine, m *interp.Map, key interp.Value) int {
	return o.m.of(g).lookup(m, key)
}

func (o oracle) Implementation(g *interp.Goroutine, ref *ir.MethodRef) *ir.Func {
	return o.m.of(g).implementation(ref)
}

func (o oracle) Repeats(g *interp.Goroutine, l *interp.Loop, cond *interp.Unknown) bool {
	return o.m.of(g).repeats(l, cond)
}

func (o oracle) GoesRound(g *interp.Goroutine, l *interp.Loop) bool { return o.m.of(g).goesRound(l) }

func (o oracle) KeepsDefaults() bool { return o.m.scenario.DefaultsFirst }

func (o oracle) Enters(g *interp.Goroutine, fn *ir.Func) bool { return o.m.of(g).enters(fn) }

func (o oracle) OnlyComputes(fn *ir.Func) bool { return o.m.Program.Effects(fn)&^reach.Exits == 0 }

func (o oracle) SkipsFailure(g *interp.Goroutine, pos finding.Position) bool {
	return o.m.of(g).skipsFailure(pos)
}

func (o oracle) SkippedFailure() bool { return len(o.m.scenario.skipped) > 0 }

func (o oracle) Blocks(g *interp.Goroutine, pos finding.Position) bool { return o.m.of(g).blocks(pos) }

func (o oracle) Choose(pos finding.Position, ways int, command bool) int {
	return o.m.fork(pos, ways, command)
}

func (o oracle) Score(g *interp.Goroutine, effects reach.Effects) int {
	return o.m.of(g).score(effects)
}

func (o oracle) Select(pos finding.Position, ready int) int { return o.m.choose(pos, ready) }
