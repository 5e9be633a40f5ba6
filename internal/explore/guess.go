package explore

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// A branch is what lies down one arm.
type branch struct {
	index int
	// own are the effects of its body, and after those of what follows it in the function.
	own, after reach.Effects
	ending     reach.Ending
	fails      bool
	// builds is true if it makes a value that can serve, and errs if it makes an error to return later.
	builds, errs bool
	// routes is true if it adds routes, without which a server may seem to have only its health checks.
	routes bool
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
		return g.explain(pos, arms, exit, "since the loop would never end otherwise")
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
		}
		effects := p.own
		if !allRejoin {
			effects |= p.after
		}
		if p.builds && !effects.Has(reach.Serves) {
			return g.score(effects) + buildScore
		}
		return g.score(effects)
	}
	slices.SortStableFunc(choices, func(a, b branch) int {
		return cmp.Or(rank(b)-rank(a), interp.Preferring(!a.errs, !b.errs), interp.Preferring(a.routes && !sure, b.routes && !sure),
			interp.Preferring(a.index == usual, b.index == usual), interp.Preferring(a.index == len(arms)-1, b.index == len(arms)-1), a.index-b.index)
	})
	chosen := g.forkArms(arms, choices, allRejoin, pos)
	why := "since nothing tells the ways apart"
	switch other, flipped := g.scenario.flips[pos]; {
	case flipped && slices.Contains(open, other) && !g.Signalled:
		chosen, why = all[slices.Index(open, other)], "since the likelier way led to no server"
	case len(choices) == 1:
		why = "since the program would fail otherwise"
	case sure && chosen.index == usual:
		why = "since that is the default"
	case rank(chosen) > rank(choices[len(choices)-1]):
		why = "since that serves or shuts down the most"
	}
	g.explain(pos, arms, chosen.index, why)
	if !sure || !g.scenario.DefaultsFirst {
		g.recordDecision(pos, arms, chosen, choices)
	}
	g.noteDoubt(chosen, all)
	if sure && chosen.index != usual {
		g.overruled = g.overruled || !g.Signalled
		g.noteSwitch(arms, chosen, all, usual)
	}
	g.keepSettingsOpen(arms, chosen, all)
	return chosen.index
}

// explain traces the guess of an arm, and returns that arm.
func (g *goroutine) explain(pos finding.Position, arms []interp.Arm, chosen int, why string) int {
	if g.Tracing() {
		what := "that no case holds"
		switch {
		case len(arms) == 2:
			what = "that the condition is " + strconv.FormatBool(chosen == 0)
		case chosen < len(arms)-1:
			what = "case " + strconv.Itoa(chosen+1)
		}
		g.Note(pos, "guesses "+what+", "+why)
	}
	return chosen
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

const (
	maxScore = 1 << 10
	// To make what can serve counts for less than to serve, and more than to subscribe.
	buildScore = 48
)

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
	if !g.Signalled && len(body.List) > 0 {
		p.builds, p.errs = !p.own.Has(reach.Serves) && g.Program.BuildsIn(body), reach.KeepsNewError(body)
		p.routes = g.Program.Summarize(body).AddsRoutes
	}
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

// forkArms returns the best arm, unless several serve and the scenario asks for another of them.
func (g *goroutine) forkArms(arms []interp.Arm, ranked []branch, allRejoin bool, pos finding.Position) branch {
	serving := slices.DeleteFunc(slices.Clone(ranked), func(p branch) bool {
		return g.restarts(p.own) || !p.own.Has(reach.Serves) && !p.builds && (allRejoin || !p.after.Has(reach.Serves) || p.ending != reach.FallsThrough || len(arms[p.index].Body.List) > 0)
	})
	if g.Signalled || len(serving) < 2 || serving[0].index != ranked[0].index {
		return ranked[0]
	}
	command := slices.ContainsFunc(arms, func(a interp.Arm) bool { return condition(a).FromCommandLine })
	return serving[g.fork(pos, len(serving), command)]
}
