package explore

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

const (
	// sampleSteps is how often the running functions are charged for the steps since the last time.
	sampleSteps = 512
	// A job is long if a call of it takes longJob steps, and is repeated until its calls have taken jobSteps together.
	longJob  = 2000
	jobSteps = 8000
)

// jobCosts estimates how many steps the calls of each function have taken, with all that they call.
type jobCosts struct {
	steps   map[*ir.Func]int
	samples int
}

// repeatsLongJob reports whether a worker's loop is about to do again what has taken long already.
// Thirty workers of a controller would each reconcile the same unknown object, lap after lap, and show nothing new.
func (g *goroutine) repeatsLongJob(fn *ir.Func) bool {
	if samples := g.Spent / sampleSteps; samples > g.samples {
		if g.samples = samples; g.steps == nil {
			g.steps = map[*ir.Func]int{}
		}
		for _, f := range g.Frames {
			g.steps[f.Func] += sampleSteps
		}
	}
	if g.Goroutine == g.Main || g.steps[fn] < jobSteps || fn.Pos.InDependency() {
		return false
	}
	if g.steps[fn]/(g.calls[fn]-1) < longJob || !slices.ContainsFunc(g.Loops(), func(l *interp.Loop) bool { return !l.Counted }) {
		return false
	}
	if effects := g.Program.Effects(fn); effects.Has(reach.Serves) && g.Program.Distance(fn) < reach.Far ||
		g.Signalled && effects.Has(reach.Drains|reach.Stops|reach.Closes|reach.Waits) {
		return false
	}
	g.calls[fn]-- // it stays the number of those that were run
	return true
}
