package explore

import (
	"context"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

const (
	maxRetries = 10
	// An exit that ends this many runs is passed over itself, as a helper is that checks every step of start-up.
	sameExit = 3
	// Failures this many steps apart are one error on its way up.
	failureGap = 200
)

// A failure is an exit, a panic or an error return during start-up.
type failure struct {
	pos         finding.Position
	depth, step int
	// starts is true if it kept the program from a server or a subscription.
	starts bool
}

// retry runs a scenario. A service does not end before its signal, so where the run does, it has got
// something wrong, and is repeated: with the failure that cut start-up short passed over, or with the
// last thing that was taken to return made to block.
func retry(ctx context.Context, program *reach.Program, scenario Scenario) (Path, error) {
	path, err := Run(ctx, program, scenario)
	best, cost, exits := path, path.cost, map[finding.Position]int{}
	for tries := 0; tries < maxRetries; tries++ {
		if err != nil || path.Outcome != timeline.EndedEarly || cost > interp.MaxSteps {
			break
		}
		scenario.Read = path.Scenario.Read
		if pos, ok := path.firstFailure(); ok {
			more := []finding.Position{pos}
			if i := slices.Index(scenario.ladder, pos); i >= 0 {
				more = scenario.ladder[i:]
			}
			if exits[path.Exit.Pos]++; exits[path.Exit.Pos] == sameExit {
				more = append(slices.Clip(more), path.Exit.Pos)
			}
			scenario.skipped, tries = slices.Concat(scenario.skipped, more), tries+len(more)-1
		} else if path.endedTooSoon() {
			scenario.held = append(slices.Clip(scenario.held), path.mayBlock[len(path.mayBlock)-1])
		} else {
			break
		}
		path, err = Run(ctx, program, scenario)
		cost += path.cost
		// A run that only got further is kept too, for the guesses that a search can take the other way.
		further := len(best.Servers)+len(best.Consumers) == 0 && len(path.decisions) > len(best.decisions)
		if gain := path.progress() - best.progress(); gain > 0 || gain == 0 && (path.Outcome != timeline.EndedEarly || further) {
			best = path
		}
	}
	best.cost, best.ladder = cost, scenario.skipped
	return best, err
}

func (p Path) progress() int { return len(p.Subscriptions) + len(p.Servers) + len(p.Consumers) }

// firstFailure returns where the error that ended the program was made.
func (p Path) firstFailure() (finding.Position, bool) {
	i := len(p.failures) - 1
	if i < 0 || p.exitStep-p.failures[i].step > failureGap {
		return finding.Position{}, false
	}
	for ; i > 0 && p.failures[i].step-p.failures[i-1].step <= failureGap; i-- {
		if p.failures[i-1].depth <= p.failures[i].depth && p.failures[i].pos != p.Exit.Pos {
			break
		}
	}
	return p.failures[i].pos, p.failures[i].starts
}

func (p Path) endedTooSoon() bool {
	// A program that replaces itself has not ended.
	return p.MayBlock && (len(p.Consumers) > 0 || p.RanChild && !strings.HasSuffix(p.Exit.Callee, ".Exec") ||
		slices.ContainsFunc(p.Subscriptions, (*timeline.Subscription).Stops) ||
		slices.ContainsFunc(p.Servers, func(s *timeline.Server) bool { return s.Started() && !s.StoppedEarly }))
}

// skipsFailure reports whether the failure at pos is passed over in this scenario, together with the rest of its block.
func (g *goroutine) skipsFailure(pos finding.Position) bool {
	if g.Signalled {
		return false
	}
	if pos.InDependency() && g.isPanicking() {
		g.Frame().Skipping = true
		return true
	}
	if slices.Contains(g.scenario.skipped, pos) {
		if !slices.Contains(g.passed, pos) {
			g.passed = append(g.passed, pos)
		}
		g.Frame().Skipping = true
		return true
	}
	if len(g.failures) < interp.MaxSliceLength {
		_, services := g.Progress()
		starts := g.Ahead().Has(reach.Starts) || services == 0 && g.Program.Effects(g.EntryPoint).Has(reach.Serves)
		g.failures = append(g.failures, failure{pos, len(g.Frames), g.Spent, starts})
	}
	return false
}

// isPanicking reports whether g's statement is a panic. One in a library's checks rests on values that are not known.
func (g *goroutine) isPanicking() bool {
	cursors := g.Frame().Cursors
	if len(cursors) == 0 {
		return false
	}
	c := cursors[len(cursors)-1]
	do, ok := c.List[max(c.Next-1, 0)].(*ir.Do)
	if !ok {
		return false
	}
	_, isBuiltin := do.X.(*ir.Builtin)
	return isBuiltin
}

// blocks reports whether what may block at pos does so in this scenario. If not, a retry may make it.
func (g *goroutine) blocks(pos finding.Position) bool {
	if g.Signalled {
		return false
	}
	if slices.Contains(g.scenario.held, pos) {
		return true
	}
	g.mayBlock = append(g.mayBlock, pos)
	return false
}
