package explore

import (
	"path"
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
)

// Past these, a call is not followed.
const (
	// maxCalls is for each function that can do nothing about a shutdown, and maxLateCalls the same once a run has grown long.
	maxCalls     = 3000
	maxLateCalls = 32
	longRun      = interp.MaxSteps / 20
)

// enters reports whether a call of fn is followed.
func (g *goroutine) enters(fn *ir.Func) bool {
	g.calls[fn]++
	if g.calls[fn] == 1 {
		g.Entering(fn)
	}
	if g.repeatsLongJob(fn) {
		g.Uncertain = g.Uncertain || g.Program.Effects(fn) != 0
		return false
	}
	if !g.tooDeep(fn) && !g.tooOften(fn) {
		if g.Tracing() && fn.Pos.IsValid() && g.calls[fn] <= maxTracedCalls {
			g.Note(fn.Pos, "enters "+path.Base(known.Unversioned(fn.Name)))
		}
		return true
	}
	effects := g.Program.Effects(fn)
	g.Uncertain = g.Uncertain || effects != 0
	if g.Signalled && effects.Has(reach.Waits) {
		g.TakeUnknownTime(ir.Site{Pos: fn.Pos, Text: "the calls of " + ir.BareName(fn.Name) + " that are not followed"})
	}
	if effects.Has(reach.Starts|reach.Drains) || g.Signalled && effects.Has(reach.Waits|reach.Stops|reach.Closes) {
		g.Lose(fn.Pos, "calls of this function are not followed past the limit of 12 within one another, or 200 deep in all")
	}
	return false
}

// A trace shows this many calls of one function.
const maxTracedCalls = 20

// tooOften reports whether fn can do nothing about a shutdown, and has had its share of the run.
func (g *goroutine) tooOften(fn *ir.Func) bool {
	calls := g.calls[fn]
	if calls > maxCalls {
		return g.Program.Effects(fn) == 0
	}
	late := calls > maxLateCalls && g.Spent > longRun || calls > 1 && g.Spent > 4*longRun && fn.Pos.InDependency()
	return late && g.Program.MayBeSkipped(fn)
}

// tooDeep reports whether a call of fn would pass the limits on recursion.
func (g *goroutine) tooDeep(fn *ir.Func) bool {
	if len(g.Frames) < interp.MaxRecursion {
		return false
	}
	active := 0
	for _, f := range g.Frames {
		if f.Func == fn {
			active++
		}
	}
	return active >= interp.MaxRecursion || len(g.Frames) >= interp.MaxCallDepth
}

// implementation guesses the method behind an interface whose value came through code that could not be followed,
// such as a container of dependencies. If only one type fits, that is the one. Of several, each that serves is a variant.
func (g *goroutine) implementation(e *ir.MethodRef) *ir.Func {
	candidates := g.Program.Implementations(e)
	switch {
	case len(candidates) == 1 && g.Program.Effects(candidates[0]).Has(reach.Starts|reach.Drains):
		return candidates[0]
	case len(candidates) > 0 && g.Signalled:
		g.Now.Guessed, g.Uncertain = true, true
		return nil
	}
	serving := slices.DeleteFunc(slices.Clone(candidates), func(fn *ir.Func) bool { return !g.Program.Effects(fn).Has(reach.Serves) })
	if len(serving) == 0 || g.Serving() || slices.ContainsFunc(g.Frames, func(f *interp.Frame) bool { return slices.Contains(serving, f.Func) }) {
		return nil
	}
	chosen := serving[g.fork(e.Pos, len(serving), false)]
	g.Note(e.Pos, "guesses that this is "+path.Base(chosen.Name)+", since it can serve")
	return chosen
}
