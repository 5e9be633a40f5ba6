package gocheck

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/rehearse"
	"github.com/gracelint/gracelint/internal/shutdown"
)

var anySignalStops = rule{name: finding.AnySignalStops, needs: fragment, check: func(t *trial) []finding.Finding {
	if !slices.ContainsFunc(t.Subscriptions, func(s *rehearse.Subscription) bool { return s.All && !s.Ignores }) {
		return nil
	}
	// The runtime sends itself SIGURG to preempt goroutines.
	stray := t.again(func(s *rehearse.Scenario) { s.Signals = []shutdown.Signal{shutdown.SIGURG} })
	if stray.Handler == nil || !stray.Handler.Received {
		return nil
	}
	// A library's function may return on any signal, and leave the test to its caller.
	exits := stray.Outcome == rehearse.Exited && !stray.Exit.Guessed && (t.scope > fragment || !stray.Exit.Returned)
	if !exits && !slices.ContainsFunc(stray.Servers, func(s *rehearse.Server) bool { return s.Closed.IsValid() }) {
		return nil
	}
	s := stray.Handler
	f := at(s.Site, finding.SeverityWarning,
		s.Text+" names no signals and the first that comes stops the program, even the SIGURG that the Go runtime sends to itself",
		"name the signals: os.Interrupt, syscall.SIGTERM")
	f.Request = fixRequest(s.Site, finding.FixListSignals, s.FirstSignal)
	return []finding.Finding{f}
}}
