package explore

import (
	"go/token"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// wayOut finds an arm that ends a loop that would otherwise go round for ever.
func (g *goroutine) wayOut(arms []interp.Arm, open []int) (int, bool) {
	var l *interp.Loop
	for _, c := range g.Frame().Cursors {
		if c.Loop != nil {
			l = c.Loop
		}
	}
	if l == nil || l.Laps == 0 || l.Counted && l.Spinning {
		return 0, false
	}
	if !g.Signalled && !l.Spinning && !g.Ahead().Has(reach.Starts) {
		return 0, false
	}
	for _, i := range open {
		body, u := arms[i].Body, condition(arms[i])
		if g.Program.Ending(body.List) == reach.Fails && !breaks(body) || !reach.CanLeave(body) {
			continue
		}
		failing, _ := interp.TruthOf(interp.Not(u.Default))
		endsInput := l.Spinning && (u.IsSentinelTest || breaks(body) || returnsResult(body))
		if u.Firm && failing && !endsInput {
			continue
		}
		if g.restarts(g.EffectsOf(body)) {
			continue
		}
		if g.Signalled {
			g.Now.Guessed = true
			g.Now.AtLeast = g.Now.AtLeast || !l.Spinning
			return i, true
		}
		return i, !g.blocks(l.Pos)
	}
	return 0, false
}

func contains(body *ir.Block, match func(ir.Node) bool) bool {
	found := false
	ir.Inspect(body, func(n ir.Node) bool {
		found = found || match(n)
		_, isExpr := n.(ir.Expr)
		return !found && !isExpr
	})
	return found
}

func breaks(body *ir.Block) bool {
	return contains(body, func(n ir.Node) bool {
		branch, ok := n.(*ir.Branch)
		return ok && branch.Op != token.CONTINUE
	})
}

func returnsResult(body *ir.Block) bool {
	return contains(body, func(n ir.Node) bool {
		ret, ok := n.(*ir.Return)
		if !ok || len(ret.Values) == 0 {
			return false
		}
		_, succeeds := ret.Values[len(ret.Values)-1].(*ir.Zero)
		return succeeds || !ret.ReturnsError
	})
}
