package rehearse

import (
	"context"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// Course rehearses a program as a container launches it, and returns its slowest shutdown.
func Course(ctx context.Context, program *reach.Program, launch shutdown.Launch) (shutdown.Summary, error) {
	scenario := Scenario{Launch: launch, DefaultsFirst: true, Signals: []shutdown.Signal{shutdown.SIGTERM}}
	if launch.Signal != 0 {
		scenario.Signals[0] = launch.Signal
	}
	path, err := Follow(ctx, program, scenario)
	if err == nil && path.Timeline.Outcome == EndedEarly {
		// No container is meant to end at once, so something that was not seen overrides a default.
		scenario.DefaultsFirst = false
		path, err = Follow(ctx, program, scenario)
	}
	if err != nil {
		return shutdown.Summary{}, err
	}
	result := outline(path.Timeline)
	if !result.Handled {
		return result, nil
	}
	for _, request := range []Request{Slow, Stuck} {
		path.Scenario.Request, path.Scenario.Mended = request, true
		t, err := Run(ctx, program, path.Scenario)
		if err != nil {
			return shutdown.Summary{}, err
		}
		if t.Outcome != Exited {
			result.AtLeast = true
		} else if result.Steps == nil || t.Exit.After > result.Total {
			result.Steps, result.Total, result.AtLeast = stepsToExit(t), t.Exit.After, t.Exit.AtLeast
		}
	}
	return result, nil
}

func stepsToExit(t *Timeline) []shutdown.Step {
	steps := append([]shutdown.Step{}, t.Steps...)
	if !t.Exit.Returned {
		steps = append(steps, shutdown.Step{Name: t.Exit.Text, Pos: t.Exit.Pos, Start: t.Exit.After, Length: shutdown.Instant})
	}
	return steps
}

// outline is all of a course that does not depend on how long the request takes.
func outline(t *Timeline) shutdown.Summary {
	c := shutdown.Summary{Serves: t.Serves(), Handled: t.Outcome == Exited, StaleReadiness: t.StaleReadiness}
	for _, s := range t.Subscriptions {
		if s.Ignores {
			continue
		}
		c.Signals, c.AllSignals = append(c.Signals, s.Signals...), c.AllSignals || s.All || s.Open
		if s == t.Handler || s.Stops() && !c.SubscribedAt.IsValid() {
			c.SubscribedAt = s.Pos
		}
	}
	slices.Sort(c.Signals)
	c.Signals = slices.Compact(c.Signals)
	for _, s := range t.MainServers() {
		if s.Consumes {
			continue
		}
		c.Listens = true
		// With several servers, traffic is taken to go to the one that stays open longest.
		if s.Closed.IsValid() && (!c.ListenerClosedAt.IsValid() || s.Delayed && !c.Delays) {
			c.ListenerClosedAt, c.Delays = s.Closed, s.Delayed
		}
	}
	if c.Handled && !c.ListenerClosedAt.IsValid() {
		c.Delays = t.Exit.Slept || t.Exit.AtLeast
	}
	c.Lost = t.Skips()
	return c
}

// Skips lists where the rehearsal lost track of a server or of the signal.
func (t *Timeline) Skips() []finding.Skip {
	losses := slices.Clone(t.Losses)
	running := slices.ContainsFunc(t.MainServers(), func(s *Server) bool { return !s.StoppedEarly }) || len(t.Consumers) > 0
	switch {
	case len(losses) > 0 || !running:
	case t.Outcome == Unhandled && t.Doubtful:
		losses = append(losses, Loss{t.MainWaitsAt, "no subscription to a stop signal was seen, but code that is not followed may make one"})
	case t.Outcome == Hung && t.Doubtful:
		losses = append(losses, Loss{t.MainWaitsAt, "the shutdown is not followed past this wait, which code with no model may end"})
	case t.Outcome == EndedEarly && !t.Exit.Returned || t.Outcome == EndedEarly && len(t.holds) > 0:
		losses = append(losses, Loss{t.Exit.Pos, "the program seems to end here before any signal, so its shutdown is not followed"})
	}
	skips := make([]finding.Skip, len(losses))
	for i, loss := range losses {
		skips[i] = Skip(loss)
	}
	return skips
}

// Skip describes a loss to the user.
func Skip(loss Loss) finding.Skip {
	return finding.Skip{
		Pos: loss.Pos, Reason: loss.Reason,
		Remedy: "check this part of the shutdown by reading; if a library is involved, describe it under libraries: in .gracelint.yml",
	}
}
