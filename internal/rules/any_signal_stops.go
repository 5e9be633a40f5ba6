package rules

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

var anySignalStops = rule{name: finding.AnySignalStops, needs: timeline.Fragment, check: func(t *path) []finding.Finding {
	if !slices.ContainsFunc(t.Subscriptions, func(s *timeline.Subscription) bool { return s.All && !s.Ignores }) {
		return nil
	}
	// The runtime sends itself SIGURG to preempt goroutines.
	stray := t.again(func(s *timeline.Conditions) { s.Signals = []shutdown.Signal{shutdown.SIGURG} })
	if stray.Handler == nil || !stray.Handler.Received {
		return nil
	}
	// A library's function may return on any signal, and leave the test to its caller.
	exits := stray.Outcome == timeline.Exited && !stray.Exit.Guessed && (t.Scope > timeline.Fragment || !stray.Exit.Returned)
	if !exits && !slices.ContainsFunc(stray.Servers, func(s *timeline.Server) bool { return s.Closed.IsValid() }) {
		return nil
	}
	s := stray.Handler
	f := at(s.Site, finding.SeverityWarning,
		s.Text+" names no signals and the first that comes stops the program, even the SIGURG that the Go runtime sends to itself",
		"name the signals: os.Interrupt, syscall.SIGTERM")
	f.Request = fixRequest(s.Site, finding.FixListSignals, s.FirstSignal)
	return []finding.Finding{f}
}}
