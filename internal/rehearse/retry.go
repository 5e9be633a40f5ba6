package rehearse

import (
	"context"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/reach"
)

const (
	maxRetries = 10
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

// Follow rehearses a scenario. A service does not end before its signal, so
// where the rehearsal does, it has got something wrong, and is repeated: with
// the failure that cut start-up short passed over, or with the last thing that
// was taken to return made to block.
func Follow(ctx context.Context, program *reach.Program, scenario Scenario) (Path, error) {
	timeline, err := Run(ctx, program, scenario)
	best := Path{Scenario: scenario, Timeline: timeline}
	cost := timeline.cost
	for range maxRetries {
		if err != nil || timeline.Outcome != EndedEarly || cost > MaxSteps {
			break
		}
		if pos, ok := timeline.firstFailure(); ok {
			scenario.forgiven = append(slices.Clip(scenario.forgiven), pos)
		} else if timeline.endedTooSoon() {
			scenario.held = append(slices.Clip(scenario.held), timeline.holds[len(timeline.holds)-1])
		} else {
			break
		}
		timeline, err = Run(ctx, program, scenario)
		cost += timeline.cost
		if gain := timeline.progress() - best.Timeline.progress(); gain > 0 || gain == 0 && timeline.Outcome != EndedEarly {
			best = Path{Scenario: scenario, Timeline: timeline}
		}
	}
	best.Timeline.cost = cost
	return best, err
}

func (t *Timeline) progress() int { return len(t.Subscriptions) + len(t.Servers) + len(t.Consumers) }

// firstFailure returns where the error that ended the program was made.
func (t *Timeline) firstFailure() (finding.Position, bool) {
	i := len(t.failures) - 1
	if i < 0 || t.Exit.step-t.failures[i].step > failureGap {
		return finding.Position{}, false
	}
	for ; i > 0 && t.failures[i].step-t.failures[i-1].step <= failureGap; i-- {
		if t.failures[i-1].depth <= t.failures[i].depth && t.failures[i].pos != t.Exit.Pos {
			break
		}
	}
	return t.failures[i].pos, t.failures[i].starts
}

func (t *Timeline) endedTooSoon() bool {
	return len(t.holds) > 0 && (len(t.Consumers) > 0 ||
		slices.ContainsFunc(t.Subscriptions, (*Subscription).Stops) ||
		slices.ContainsFunc(t.Servers, func(s *Server) bool { return s.Started() && !s.StoppedEarly }))
}

// forgives reports whether the failure at pos is passed over in this scenario, together with the rest of its block.
func (g *goroutine) forgives(pos finding.Position) bool {
	if g.signalled {
		return false
	}
	if slices.Contains(g.scenario.forgiven, pos) {
		g.frame().passingOver = true
		return true
	}
	if len(g.failures) < maxListLength {
		starts := g.ahead().Has(reach.Starts) || g.progress() == len(g.Subscriptions) && g.program.Effects(g.entryPoint).Has(reach.Serves)
		g.failures = append(g.failures, failure{pos, len(g.frames), g.spent, starts})
	}
	return false
}

// holds reports whether what may block at pos does so in this scenario. If not, a retry may make it.
func (g *goroutine) holds(pos finding.Position) bool {
	if g.signalled {
		return false
	}
	if slices.Contains(g.scenario.held, pos) {
		return true
	}
	g.Timeline.holds = append(g.Timeline.holds, pos)
	return false
}
