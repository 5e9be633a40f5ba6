package explore

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// keepSettingsOpen follows a guess at start-up. A switch or an empty setting that another arm
// would have set is then only a default, so that a later guess can still turn on what it guards.
func (g *goroutine) keepSettingsOpen(arms []interp.Arm, chosen branch, all []branch) {
	if g.Signalled || g.scenario.DefaultsFirst {
		return
	}
	for _, other := range all {
		if other.index != chosen.index && !other.fails && other.own&^reach.Exits == 0 {
			g.openAssigned(arms[other.index].Body.List)
		}
	}
	if f := g.Frame(); chosen.ending == reach.Returns && f.Func.Body != nil && g.Program.Effects(f.Func)&^(reach.Exits|reach.Cancels) == 0 {
		// A helper has returned early, as it does when its variable is not set.
		for _, c := range f.Cursors {
			g.openAssigned(c.List[c.Next:])
		}
	}
}

func (g *goroutine) openAssigned(list []ir.Stmt) {
	ir.Inspect(&ir.Block{List: list}, func(n ir.Node) bool {
		g.Spend(1)
		if assign, ok := n.(*ir.Assign); ok && !slices.ContainsFunc(assign.Right, isSum) {
			for _, left := range assign.Left {
				makeDefault(g.PeekPlace(left))
			}
		}
		_, isExpr := n.(ir.Expr)
		return !isExpr
	})
}

// isSum tells a counter from a setting.
func isSum(e ir.Expr) bool {
	_, ok := e.(*ir.Binary)
	return ok
}

func makeDefault(c *interp.Cell) {
	if c == nil {
		return
	}
	if s, ok := c.Value.(interp.Scalar); ok && (s.Kind == ir.Bool || interp.IsZero(s)) {
		c.Value = interp.WithDefault(&ir.Type{Kind: s.Kind}, s)
	}
}

// noteSwitch records that a guess has overruled the default of a setting.
func (g *goroutine) noteSwitch(arms []interp.Arm, chosen branch, all []branch, usual int) {
	setting := condition(arms[min(chosen.index, usual)]).Setting
	if setting == "" || g.Signalled {
		return
	}
	block := arms[chosen.index].Body
	if slices.ContainsFunc(all, func(b branch) bool { return b.index == usual && b.ending >= reach.Returns }) {
		block = nil
	}
	g.TurnOn(setting, block)
}
