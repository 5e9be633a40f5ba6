package interp

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// An Arm is one way through an if or a switch. The last one has no condition.
type Arm struct {
	Cond Value
	Body *ir.Block
}

// decide returns the arm to take. Where conditions are unknown the oracle chooses, and they are settled to match.
func (g *Goroutine) decide(arms []Arm, pos finding.Position) int {
	var open []int
	for i, a := range arms {
		truth, known := TruthOf(a.Cond)
		if i == len(arms)-1 || known && truth {
			open = append(open, i)
			break
		}
		if !known {
			open = append(open, i)
		}
	}
	if len(open) == 1 {
		return open[0]
	}
	chosen := g.oracle.Branch(g, arms, open, pos)
	if fn := g.Frame().Func; givesScalars(fn) && g.oracle.OnlyComputes(fn) {
		// Its answer is only a default, so the guess need not hold for the code that asks later.
		return chosen
	}
	for i, a := range arms[:chosen+1] {
		Assume(a.Cond, i == chosen)
	}
	return chosen
}

// givesScalars reports whether fn returns a boolean, a number or a string, and at most an error beside such values.
func givesScalars(fn *ir.Func) bool {
	return fn.Sig != nil && len(fn.Sig.Results) > 0 && fn.Sig.Results[0].IsScalar() &&
		!slices.ContainsFunc(fn.Sig.Results, func(t *ir.Type) bool { return !t.IsScalar() && !t.IsError() })
}

// A Probe is a goroutine's run beside the program's own. It makes no steps, and notes whether it read anything that changed since the clock started.
type Probe struct{ SawChange bool }

// Observe notes that g has read something, which may have changed since the clock started.
func (g *Goroutine) Observe(changed bool) {
	if changed && g.Probe != nil {
		g.Probe.SawChange = true
	}
}
