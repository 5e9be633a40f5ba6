package rehearse

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// loosenSettings follows a guess at start-up. A switch or an empty setting that another arm
// would have set is then only a default, so that a later guess can still turn on what it guards.
func (g *goroutine) loosenSettings(arms []arm, chosen prospect, all []prospect) {
	if g.signalled || g.scenario.DefaultsFirst {
		return
	}
	for _, other := range all {
		if other.index != chosen.index && !other.fails && other.own&^reach.Exits == 0 {
			g.loosenAssigned(arms[other.index].body.List)
		}
	}
	if f := g.frame(); chosen.ending == reach.Returns && f.fn.Body != nil && g.program.Effects(f.fn)&^(reach.Exits|reach.Cancels) == 0 {
		// A helper has returned early, as it does when its variable is not set.
		for _, c := range f.cursors {
			g.loosenAssigned(c.list[c.next:])
		}
	}
}

func (g *goroutine) loosenAssigned(list []ir.Stmt) {
	ir.Inspect(&ir.Block{List: list}, func(n ir.Node) bool {
		g.spend(1)
		if assign, ok := n.(*ir.Assign); ok && !slices.ContainsFunc(assign.Right, isSum) {
			for _, left := range assign.Left {
				loosen(g.peekPlace(left))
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

func loosen(c *cell) {
	if c == nil {
		return
	}
	if s, ok := c.v.(scalar); ok && (s.kind == ir.Bool || isZero(s)) {
		c.v = usually(&ir.Type{Kind: s.kind}, s)
	}
}

// peekPlace returns the variable that e names, or nil if that takes running something.
func (g *goroutine) peekPlace(e ir.Expr) *cell {
	var outer *cell
	switch e := e.(type) {
	case *ir.Local:
		if !e.Fresh {
			return g.frame().slots[e.Slot]
		}
	case *ir.Global:
		return g.global(e.Name, e.Type)
	case *ir.FieldRef:
		if outer = g.peekPlace(e.X); outer != nil && structOf(outer.v) != nil {
			return structOf(outer.v).field(e.Name, e.Type)
		}
	case *ir.Deref:
		if outer = g.peekPlace(e.X); outer != nil {
			target, _ := plain(outer.v).(*cell)
			return target
		}
	}
	return nil
}
