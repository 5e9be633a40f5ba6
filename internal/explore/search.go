package explore

import (
	"context"
	"maps"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// Limits of the search for a server, a subscription or a drain that a run has missed.
const (
	// maxFlips is how many guesses it takes the other way, and maxFlipSteps how many steps those runs may take together.
	maxFlips     = 24
	maxFlipSteps = interp.MaxSteps / 2
	// It ends sooner if maxVainSteps bring no gain, or maxServiceSteps once the program is seen
	// to be a service. What is missing then is most often not there.
	maxVainSteps    = 300_000
	maxServiceSteps = 100_000
)

// A decision is a guess at a branch during start-up, with one way that it did not take.
type decision struct {
	pos   finding.Position
	other int
	// ahead is what the calls around it could still do.
	ahead reach.Effects
	// passed are the failures that the run had passed over by then.
	passed []finding.Position
}

// A flip is a decision taken the other way.
type flip struct {
	pos   finding.Position
	other int
}

// sought are the effects that the search looks for.
const sought = reach.Starts | reach.Drains

// recordDecision keeps the ways that a guess has left, where they could change what the program goes on with.
func (g *goroutine) recordDecision(pos finding.Position, arms []interp.Arm, chosen branch, choices []branch) {
	if g.Signalled || len(g.decisions) >= interp.MaxSliceLength {
		return
	}
	var ahead reach.Effects
	for _, other := range choices {
		if other.index == chosen.index || other.fails || other.ending == chosen.ending && !computes(arms[other.index].Body) && !computes(arms[chosen.index].Body) {
			continue
		}
		if ahead == 0 {
			if ahead = g.soughtAhead(); ahead == 0 {
				return
			}
		}
		g.decisions = append(g.decisions, decision{pos, other.index, ahead, slices.Clip(g.passed)})
	}
}

// computes reports whether a block assigns, returns, sends or starts something.
func computes(body *ir.Block) bool {
	return contains(body, func(n ir.Node) bool {
		switch n.(type) {
		case *ir.Assign, *ir.Return, *ir.Send, *ir.Go:
			return true
		}
		return false
	})
}

func (g *goroutine) soughtAhead() reach.Effects {
	var ahead reach.Effects
	for _, f := range g.Frames {
		if f.Func.Body != nil && g.Program.Effects(f.Func).Has(sought&^ahead) {
			ahead |= g.restOf(f) & sought
		}
	}
	return ahead
}

// missing returns the first of a server, a subscription and a drain that the path lacks.
func (p Path) missing() reach.Effects {
	switch {
	case !p.Serves():
		return reach.Serves
	case !slices.ContainsFunc(p.Subscriptions, (*timeline.Subscription).Stops):
		return reach.Subscribes
	case p.Outcome == timeline.Exited && !slices.ContainsFunc(p.MainServers(), func(s *timeline.Server) bool { return len(s.Drains) > 0 || s.Stop != nil }) && len(p.MainServers()) > 0:
		return reach.Drains
	}
	return 0
}

// rank orders paths by how far they got.
func (p Path) rank() int {
	const stage = 1 << 20
	if p.Outcome == timeline.GaveUp {
		return -1
	}
	return stage*slices.Index([]reach.Effects{reach.Serves, reach.Subscribes, reach.Drains, 0}, p.missing()) + p.entered
}

// onlyBlurs reports whether p has the same servers and routes as before, and only no longer sees that they are side servers.
func (p Path) onlyBlurs(before Path) bool {
	same := func(a, b *timeline.Server) bool { return a.Serve.Pos == b.Serve.Pos && a.Routes <= b.Routes }
	return p.Serves() && !before.Serves() && len(p.Consumers) == 0 && slices.EqualFunc(p.Servers, before.Servers, same)
}

// isStuckInLibrary reports whether the run has lost its way, and has read a library that only calls back. What such a
// library waits for, as a cache waits for its first list, often comes from the network.
func (p Path) isStuckInLibrary() bool {
	lost := p.Outcome == timeline.GaveUp || p.Doubtful && p.Outcome != timeline.Exited
	return lost && !p.Scenario.Sparing && slices.ContainsFunc(p.Scenario.Read, func(d *reach.Dependency) bool { return !d.Plain && !d.Capable() })
}

// Follow runs a scenario as far as it can be made to go. Where the run misses a server, a subscription or a drain that
// lay ahead of one of its guesses, the nearest such guesses are taken the other way, and each that gets further is kept.
func Follow(ctx context.Context, program *reach.Program, scenario Scenario) (Path, error) {
	best, err := retry(ctx, program, scenario)
	if err == nil && best.isStuckInLibrary() {
		sparing := scenario
		sparing.Sparing, sparing.Read = true, nil
		var path Path
		path, err = retry(ctx, program, sparing)
		path.cost += best.cost
		if best.cost = path.cost; path.rank() > best.rank() || path.rank() == best.rank() && len(path.Skips()) < len(best.Skips()) {
			best, scenario = path, sparing
		}
	}
	cost, limit, gained := best.cost, best.cost+maxFlipSteps, best.cost
	tried := map[flip]bool{}
	futile := map[flip]reach.Effects{}
	for err == nil && len(tried) < maxFlips && cost < min(limit, gained+best.patience()) && scenario.Entry == nil {
		next, ok := best.nearest(tried)
		if !ok {
			break
		}
		f := flip{next.pos, next.other}
		tried[f], futile[f] = true, best.missing()
		if scenario.futile[f] == best.missing() {
			continue
		}
		other := scenario
		// It starts as the best one did, so the failures up to there need not be found again.
		other.skipped = slices.Concat(scenario.skipped, next.passed)
		other.Read, other.flips = best.Scenario.Read, map[finding.Position]int{next.pos: next.other}
		maps.Copy(other.flips, best.Scenario.flips)
		var path Path
		path, err = retry(ctx, program, other)
		if cost += path.cost; path.rank() > best.rank() && !path.onlyBlurs(best) {
			best, gained = path, cost
			delete(futile, f)
		}
	}
	best.cost, best.Scenario.futile = cost, futile
	return best, err
}

// patience returns how many steps the search for what p lacks may take in vain.
func (p Path) patience() int {
	if p.Serves() || p.Outcome == timeline.Exited && len(p.Servers) > 0 {
		return maxServiceSteps
	}
	return maxVainSteps
}

// nearest returns the latest decision that had what the path lacks ahead of it, and has not been tried.
func (p Path) nearest(tried map[flip]bool) (decision, bool) {
	missing := p.missing()
	for _, d := range slices.Backward(p.decisions) {
		if _, flipped := p.Scenario.flips[d.pos]; d.ahead.Has(missing) && !flipped && !tried[flip{d.pos, d.other}] {
			return d, true
		}
	}
	return decision{}, false
}
