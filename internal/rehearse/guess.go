package rehearse

import (
	"cmp"
	"go/token"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// An arm is one way through an if or a switch. The last one has no condition.
type arm struct {
	cond value
	body *ir.Block
}

// A prospect is what lies down one arm.
type prospect struct {
	index int
	// own are the effects of its body, and after those of what follows it in the function.
	own, after reach.Effects
	ending     reach.Ending
	fails      bool
}

// decide returns the arm to take. Where conditions are unknown it guesses, and settles them to match.
func (g *goroutine) decide(arms []arm, pos finding.Position) int {
	var open []int
	for i, a := range arms {
		truth, known := truthOf(a.cond)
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
	chosen := g.guess(arms, open, pos)
	for i, a := range arms[:chosen+1] {
		assume(a.cond, i == chosen)
	}
	return chosen
}

func condition(a arm) *unknown {
	if u, ok := plain(a.cond).(*unknown); ok {
		return u
	}
	return newUnknown(boolType)
}

// guess takes the first of these that decides: a call succeeds; a loop does not
// spin; the program does not fail; it serves, subscribes and shuts down as
// much as it can; settings have their defaults.
func (g *goroutine) guess(arms []arm, open []int, pos finding.Position) int {
	g.blind++
	if exit, ok := g.wayOut(arms, open); ok {
		return exit
	}
	if likely := presumed(arms, open); !g.expectsFailure(arms, open, likely) {
		open = likely
	}
	if len(open) == 1 {
		return open[0]
	}
	g.guesses++
	all := make([]prospect, len(open))
	for i, index := range open {
		all[i] = g.prospect(index, arms[index].body)
	}
	choices := slices.DeleteFunc(slices.Clone(all), func(p prospect) bool { return p.fails })
	if len(choices) == 0 {
		choices = slices.Clone(all)
	}
	usual, sure := usualArm(arms, open)
	allRejoin := !slices.ContainsFunc(choices, func(p prospect) bool { return p.ending != reach.FallsThrough })
	rank := func(p prospect) int {
		switch {
		case g.scenario.DefaultsFirst && sure && p.index == usual:
			return maxScore
		case g.restarts(p.own):
			return -1
		case allRejoin:
			return g.score(p.own)
		}
		return g.score(p.own | p.after)
	}
	slices.SortStableFunc(choices, func(a, b prospect) int {
		return cmp.Or(rank(b)-rank(a), preferring(a.index == usual, b.index == usual), b.index-a.index)
	})
	chosen := g.forkArms(arms, choices, allRejoin, pos)
	g.noteDoubt(chosen, all)
	g.loosenSettings(arms, chosen, all)
	return chosen.index
}

func preferring(a, b bool) int {
	if a == b {
		return 0
	}
	if a {
		return -1
	}
	return 1
}

// presumed drops the arms that need a call to have failed.
func presumed(arms []arm, open []int) []int {
	var left []int
	for _, i := range open {
		u := condition(arms[i])
		usual, _ := truthOf(u.usual)
		if !u.firm || usual {
			left = append(left, i)
		}
		if u.firm && usual {
			break
		}
	}
	return left
}

// expectsFailure reports whether start-up only goes on if a call fails, as when it checks that a file or a socket is not there.
func (g *goroutine) expectsFailure(arms []arm, open, likely []int) bool {
	if g.signalled || len(likely) != 1 || len(open) == 1 || arms[likely[0]].cond == nil || g.program.Ending(arms[likely[0]].body.List) != reach.Fails {
		return false
	}
	return g.prospect(likely[0], arms[likely[0]].body).fails &&
		slices.ContainsFunc(open, func(i int) bool { return !g.prospect(i, arms[i].body).fails })
}

// usualArm returns the arm that the defaults lead to. It is sure if they decide every condition on the way.
func usualArm(arms []arm, open []int) (index int, sure bool) {
	sure = true
	for _, i := range open[:len(open)-1] {
		u := condition(arms[i])
		usual, known := truthOf(u.usual)
		sure = sure && known && !u.assumed
		if usual {
			return i, sure
		}
	}
	return open[len(open)-1], sure
}

// restarts reports whether code with those effects would stop a running server from a loop that watches for
// something, such as a changed file. A service is taken to be left alone until its signal.
func (g *goroutine) restarts(effects reach.Effects) bool {
	if g.signalled || !effects.Has(reach.Drains|reach.Stops) {
		return false
	}
	watching := slices.ContainsFunc(g.loops(), func(l *loop) bool { return !l.counted && (l.laps > 0 || g.waits > l.waits || g.waiting != nil) })
	return watching && slices.ContainsFunc(g.Servers, func(s *Server) bool { return !s.ended.closed })
}

const maxScore = 1 << 10

// score weighs what an arm leads to. Before the signal, waits count for nothing: they are retries.
func (g *goroutine) score(e reach.Effects) int {
	score := 0
	add := func(weight int, effects reach.Effects) {
		if e.Has(effects) {
			score += weight
		}
	}
	if !g.signalled {
		add(64, reach.Serves)
		add(32, reach.Subscribes)
		add(2, reach.Opens)
	} else {
		add(2, reach.Waits)
		add(2, reach.Cancels|reach.Wakes)
	}
	add(16, reach.Drains)
	add(4, reach.Closes)
	if g.consumes {
		add(8, reach.Acks)
		add(1, reach.Writes)
	}
	return score
}

func (g *goroutine) prospect(index int, body *ir.Block) prospect {
	p := prospect{index: index, own: g.effectsOf(body), ending: g.program.Ending(body.List)}
	ending := p.ending
	skipping := ending == reach.Breaks || ending == reach.Continues
	for _, c := range slices.Backward(g.frame().cursors) {
		if ending >= reach.Returns {
			break
		}
		if !skipping {
			rest := c.list[c.next:]
			p.after |= g.effectsOfAll(g.frame(), rest)
			ending = g.program.Ending(rest)
			skipping = ending == reach.Breaks || ending == reach.Continues
		}
		if c.loop != nil && ending < reach.Returns {
			skipping = false
			if ending != reach.Breaks {
				// Another lap may come first, so what follows the loop need not happen.
				p.after |= g.afterLoop(c)
				return p
			}
		}
	}
	p.fails = ending == reach.Fails && !(p.own | p.after).Has(reach.Starts|reach.Drains)
	if p.ending == reach.Fails && g.signalled {
		p.fails = !p.own.Has(reach.Drains)
	}
	return p
}

// afterLoop returns the effects of what follows the loop whose body is c, in this function.
func (g *goroutine) afterLoop(c *cursor) reach.Effects {
	var effects reach.Effects
	f := g.frame()
	for _, outer := range f.cursors[:slices.Index(f.cursors, c)] {
		effects |= g.effectsOfAll(f, outer.list[outer.next:])
	}
	return effects
}

// wayOut finds an arm that ends a loop that would otherwise go round for ever.
func (g *goroutine) wayOut(arms []arm, open []int) (int, bool) {
	var l *loop
	for _, c := range g.frame().cursors {
		if c.loop != nil {
			l = c.loop
		}
	}
	if l == nil || l.laps == 0 || l.counted && l.spinning {
		return 0, false
	}
	if !g.signalled && !l.spinning && !g.ahead().Has(reach.Starts) {
		return 0, false
	}
	for _, i := range open {
		body, u := arms[i].body, condition(arms[i])
		if g.program.Ending(body.List) == reach.Fails && !breaks(body) || !reach.CanLeave(body) {
			continue
		}
		failing, _ := truthOf(not(u.usual))
		endsInput := l.spinning && (u.isSentinelTest || breaks(body) || returnsResult(body))
		if u.firm && failing && !endsInput {
			continue
		}
		if g.restarts(g.effectsOf(body)) {
			continue
		}
		if g.signalled {
			g.now.guessed = true
			g.now.atLeast = g.now.atLeast || !l.spinning
			return i, true
		}
		return i, !g.holds(l.pos)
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

// forkArms returns the best arm, unless several serve and the scenario asks for another of them.
func (g *goroutine) forkArms(arms []arm, ranked []prospect, allRejoin bool, pos finding.Position) prospect {
	serving := slices.DeleteFunc(slices.Clone(ranked), func(p prospect) bool {
		return g.restarts(p.own) || !p.own.Has(reach.Serves) && (allRejoin || !p.after.Has(reach.Serves) || p.ending != reach.FallsThrough || len(arms[p.index].body.List) > 0)
	})
	if g.signalled || len(serving) < 2 || serving[0].index != ranked[0].index {
		return ranked[0]
	}
	command := slices.ContainsFunc(arms, func(a arm) bool { return condition(a).fromCommandLine })
	return serving[g.fork(pos, len(serving), command)]
}

// noteDoubt records that a guess after the signal passed by something that would have mattered.
func (g *goroutine) noteDoubt(chosen prospect, all []prospect) {
	if !g.signalled {
		return
	}
	for _, other := range all {
		if missed := (other.own | other.after) &^ (chosen.own | chosen.after); missed.Has(reach.Drains | reach.Closes) {
			g.now.guessed = true
		}
		if other.index != chosen.index && (other.ending != chosen.ending || other.own.Has(reach.Exits|reach.Wakes|reach.Cancels)) {
			g.hedged = true
		}
	}
}

// guessEntry picks from a table of commands, looked up by an unknown key, an entry that can serve. It returns -1 if none can.
func (g *goroutine) guessEntry(t *table, key value) int {
	if len(g.frames) == 0 || g.signalled {
		return -1
	}
	var serving []int
	for i, c := range t.cells {
		if g.potential(c.v).Has(reach.Starts) {
			serving = append(serving, i)
		}
	}
	if len(serving) == 0 {
		if usual, ok := usualOf(key); ok && isUnknown(key) {
			i, _ := g.find(t, usual)
			return i
		}
		return -1
	}
	u, _ := plain(key).(*unknown)
	i := serving[g.fork(g.frame().fn.Pos, len(serving), u != nil && u.fromCommandLine)]
	assume(equal(t.keys[i], key), true)
	return i
}
