package explore

import (
	"cmp"
	"go/token"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/reach"
)

// An examine is what lies down one arm.
type branch struct {
	index int
	// own are the effects of its body, and after those of what follows it in the function.
	own, after reach.Effects
	ending     reach.Ending
	fails      bool
}

func condition(a interp.Arm) *interp.Unknown {
	if u, ok := interp.Unwrap(a.Cond).(*interp.Unknown); ok {
		return u
	}
	return interp.NewUnknown(interp.BoolType)
}

// guess takes the first of these that decides: a call succeeds; a loop does not
// spin; the program does not fail; it serves, subscribes and shuts down as
// much as it can; settings have their defaults.
func (g *goroutine) guess(arms []interp.Arm, open []int, pos finding.Position) int {
	g.BlindOps++
	if exit, ok := g.wayOut(arms, open); ok {
		return exit
	}
	if likely := presumed(arms, open); !g.expectsFailure(arms, open, likely) {
		open = likely
	}
	if len(open) == 1 {
		return open[0]
	}
	g.Guesses++
	all := make([]branch, len(open))
	for i, index := range open {
		all[i] = g.examine(index, arms[index].Body)
	}
	choices := slices.DeleteFunc(slices.Clone(all), func(p branch) bool { return p.fails })
	if len(choices) == 0 {
		choices = slices.Clone(all)
	}
	usual, sure := usualArm(arms, open)
	allRejoin := !slices.ContainsFunc(choices, func(p branch) bool { return p.ending != reach.FallsThrough })
	rank := func(p branch) int {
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
	slices.SortStableFunc(choices, func(a, b branch) int {
		return cmp.Or(rank(b)-rank(a), interp.Preferring(a.index == usual, b.index == usual), b.index-a.index)
	})
	chosen := g.forkArms(arms, choices, allRejoin, pos)
	g.noteDoubt(chosen, all)
	if sure && chosen.index != usual {
		g.noteSwitch(arms, chosen, all, usual)
	}
	g.keepSettingsOpen(arms, chosen, all)
	return chosen.index
}

// presumed drops the arms that need a call to have failed.
func presumed(arms []interp.Arm, open []int) []int {
	var left []int
	for _, i := range open {
		u := condition(arms[i])
		usual, _ := interp.TruthOf(u.Default)
		if !u.Firm || usual {
			left = append(left, i)
		}
		if u.Firm && usual {
			break
		}
	}
	return left
}

// expectsFailure reports whether start-up only goes on if a call fails, as when it checks that a file or a socket is not there.
func (g *goroutine) expectsFailure(arms []interp.Arm, open, likely []int) bool {
	if g.Signalled || len(likely) != 1 || len(open) == 1 || arms[likely[0]].Cond == nil || g.Program.Ending(arms[likely[0]].Body.List) != reach.Fails {
		return false
	}
	return g.examine(likely[0], arms[likely[0]].Body).fails &&
		slices.ContainsFunc(open, func(i int) bool { return !g.examine(i, arms[i].Body).fails })
}

// usualArm returns the arm that the defaults lead to. It is sure if they decide every condition on the way.
func usualArm(arms []interp.Arm, open []int) (index int, sure bool) {
	sure = true
	for _, i := range open[:len(open)-1] {
		u := condition(arms[i])
		usual, known := interp.TruthOf(u.Default)
		sure = sure && known && !u.Assumed
		if usual {
			return i, sure
		}
	}
	return open[len(open)-1], sure
}

// restarts reports whether code with those effects would stop a running server from a loop that watches for
// something, such as a changed file. A service is taken to be left alone until its signal.
func (g *goroutine) restarts(effects reach.Effects) bool {
	if g.Signalled || !effects.Has(reach.Drains|reach.Stops) {
		return false
	}
	watching := slices.ContainsFunc(g.Loops(), func(l *interp.Loop) bool { return !l.Counted && (l.Laps > 0 || g.Waits > l.Waits || g.Waiting != nil) })
	return watching && g.HasOpenServer()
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
	if !g.Signalled {
		add(64, reach.Serves)
		add(32, reach.Subscribes)
		add(2, reach.Opens)
	} else {
		add(2, reach.Waits)
		add(2, reach.Cancels|reach.Wakes)
	}
	add(16, reach.Drains)
	add(4, reach.Closes)
	if g.Consumes {
		add(8, reach.Acks)
		add(1, reach.Writes)
	}
	return score
}

func (g *goroutine) examine(index int, body *ir.Block) branch {
	p := branch{index: index, own: g.EffectsOf(body), ending: g.Program.Ending(body.List)}
	ending := p.ending
	skipping := ending == reach.Breaks || ending == reach.Continues
	for _, c := range slices.Backward(g.Frame().Cursors) {
		if ending >= reach.Returns {
			break
		}
		if !skipping {
			rest := c.List[c.Next:]
			p.after |= g.EffectsOfAll(g.Frame(), rest)
			ending = g.Program.Ending(rest)
			skipping = ending == reach.Breaks || ending == reach.Continues
		}
		if c.Loop != nil && ending < reach.Returns {
			skipping = false
			if ending != reach.Breaks {
				// Another lap may come first, so what follows the loop need not happen.
				p.after |= g.afterLoop(c)
				return p
			}
		}
	}
	p.fails = ending == reach.Fails && !(p.own | p.after).Has(reach.Starts|reach.Drains)
	if p.ending == reach.Fails && g.Signalled {
		p.fails = !p.own.Has(reach.Drains)
	}
	return p
}

// afterLoop returns the effects of what follows the loop whose body is c, in this function.
func (g *goroutine) afterLoop(c *interp.Cursor) reach.Effects {
	var effects reach.Effects
	f := g.Frame()
	for _, outer := range f.Cursors[:slices.Index(f.Cursors, c)] {
		effects |= g.EffectsOfAll(f, outer.List[outer.Next:])
	}
	return effects
}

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

// forkArms returns the best arm, unless several serve and the scenario asks for another of them.
func (g *goroutine) forkArms(arms []interp.Arm, ranked []branch, allRejoin bool, pos finding.Position) branch {
	serving := slices.DeleteFunc(slices.Clone(ranked), func(p branch) bool {
		return g.restarts(p.own) || !p.own.Has(reach.Serves) && (allRejoin || !p.after.Has(reach.Serves) || p.ending != reach.FallsThrough || len(arms[p.index].Body.List) > 0)
	})
	if g.Signalled || len(serving) < 2 || serving[0].index != ranked[0].index {
		return ranked[0]
	}
	command := slices.ContainsFunc(arms, func(a interp.Arm) bool { return condition(a).FromCommandLine })
	return serving[g.fork(pos, len(serving), command)]
}

// noteDoubt records that a guess after the signal passed by something that would have mattered.
func (g *goroutine) noteDoubt(chosen branch, all []branch) {
	if !g.Signalled {
		return
	}
	for _, other := range all {
		if missed := (other.own | other.after) &^ (chosen.own | chosen.after); missed.Has(reach.Drains | reach.Closes) {
			g.Now.Guessed = true
		}
		if other.index != chosen.index && (other.ending != chosen.ending || other.own.Has(reach.Exits|reach.Wakes|reach.Cancels)) {
			g.Uncertain = true
		}
	}
}

// guessEntry picks from a table of commands, looked up by an unknown key, an entry that can serve. It returns -1 if none can.
func (g *goroutine) guessEntry(t *interp.Map, key interp.Value) int {
	if len(g.Frames) == 0 || g.Signalled {
		return -1
	}
	var serving []int
	for i, c := range t.Cells {
		if g.Potential(c.Value).Has(reach.Starts) {
			serving = append(serving, i)
		}
	}
	if len(serving) == 0 {
		if usual, ok := interp.DefaultOf(key); ok && interp.IsUnknown(key) {
			i, _ := g.Find(t, usual)
			return i
		}
		return -1
	}
	u, _ := interp.Unwrap(key).(*interp.Unknown)
	i := serving[g.fork(g.Frame().Func.Pos, len(serving), u != nil && u.FromCommandLine)]
	interp.Assume(interp.Equal(t.Keys[i], key), true)
	return i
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

// enters reports whether a call of fn is followed.
func (g *goroutine) enters(fn *ir.Func) bool {
	g.calls[fn]++
	if g.calls[fn] == 1 {
		g.Entering(fn)
	}
	often := g.calls[fn] > maxCalls || g.calls[fn] > maxLateCalls && g.Spent > longRun
	if !g.tooDeep(fn) && (!often || g.Program.Effects(fn) != 0) {
		return true
	}
	g.Uncertain = g.Uncertain || g.Program.Effects(fn) != 0
	if g.Program.Effects(fn).Has(reach.Starts | reach.Drains) {
		g.Lose(fn.Pos, "calls of this function are not followed past the limit of 12 within one another, or 200 deep in all")
	}
	return false
}

// implementation guesses the method behind an interface whose value came through code that could
// not be followed, such as a container of dependencies. If only one type fits, that is the one.
func (g *goroutine) implementation(e *ir.MethodRef) *ir.Func {
	switch candidates := g.Program.Implementations(e); {
	case len(candidates) == 1 && g.Program.Effects(candidates[0]).Has(reach.Starts|reach.Drains):
		return candidates[0]
	case len(candidates) > 0 && g.Signalled:
		g.Now.Guessed, g.Uncertain = true, true
	}
	return nil
}

// lookup guesses which entry a key that is not known finds, and returns -1 for none.
func (g *goroutine) lookup(t *interp.Map, key interp.Value) int {
	i := g.guessEntry(t, key)
	if i >= 0 {
		return i
	}
	// The entry that was meant may have been a step of the shutdown.
	g.Spend(len(t.Keys))
	if g.Signalled && (g.Potential(t).Has(model.Acting) || holdsChannel(t)) {
		g.Now.Guessed, g.Uncertain = true, true
	}
	return -1
}

func holdsChannel(v interp.Value) (holds bool) {
	interp.Search(v, func(v interp.Value) bool {
		_, holds = v.(*interp.Chan)
		return holds
	})
	return holds
}

// Past these, a call is not followed.
const (
	// maxCalls is for each function that can do nothing about a shutdown, and maxLateCalls the same once a run has grown long.
	maxCalls     = 3000
	maxLateCalls = 32
	longRun      = interp.MaxSteps / 20
)
