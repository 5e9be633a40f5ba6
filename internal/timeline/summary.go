package timeline

import (
	"slices"

	"github.com/gracelint/gracelint/internal/shutdown"
)

// Summary returns all of a summary that does not depend on how long the request takes.
func (t *Timeline) Summary() shutdown.Summary {
	c := shutdown.Summary{Serves: t.Serves(), Handled: t.Outcome == Exited, StaleReadiness: t.StaleReadiness, Trace: t.Trace}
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
	c.HasSideServer = slices.ContainsFunc(t.Servers, func(s *Server) bool { return s.Side && s.Started() })
	var delay Delay
	for _, s := range t.MainServers() {
		if s.Consumes {
			continue
		}
		c.Listens = c.Listens || !s.Side
		// With several servers, traffic is taken to go to the one that stays open longest.
		if s.Closed.IsValid() && (!c.ListenerClosedAt.IsValid() || s.Delay.Exceeds(delay)) {
			c.ListenerClosedAt, delay = s.Closed, s.Delay
		}
	}
	if c.Handled && !c.ListenerClosedAt.IsValid() {
		delay = Delay{t.Exit.After, t.Exit.AtLeast}
	}
	c.Delays, c.Delay, c.DelayUnknown = delay != Delay{}, delay.Length, delay.AtLeast
	c.Lost = t.Skips()
	return c
}

// StepsToExit returns the steps, and last the call that ends the process, if one does.
func (t *Timeline) StepsToExit() []shutdown.Step {
	steps := append([]shutdown.Step{}, t.Steps...)
	if !t.Exit.Returned {
		steps = append(steps, shutdown.Step{Name: t.Exit.Text, Pos: t.Exit.Pos, Start: t.Exit.After, Length: shutdown.Instant})
	}
	return steps
}
