package rules

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/timeline"
)

var noSignalHandler = rule{
	name: finding.NoSignalHandler, needs: timeline.Whole, hides: append([]finding.Rule{finding.MissingSigterm}, afterTheSignal...),
	check: func(t *path) []finding.Finding {
		// A library that has been given a server may take the signals too.
		if t.Outcome != timeline.Unhandled || t.Doubtful || t.lostServer() {
			return nil
		}
		const help = "subscribe to SIGTERM with signal.NotifyContext before this call, and "
		for _, s := range t.MainServers() {
			if !s.StoppedEarly {
				f := at(s.Serve, finding.SeverityWarning,
					s.Serve.Text+" runs with no handler for SIGTERM, so a container stop kills the process at once and the requests in flight are lost",
					help+drainAdvice(s)+" when it comes")
				if !s.Accepts {
					f.Request = fixRequest(s.Serve, finding.FixAddShutdown, 0)
				}
				if late, ok := t.unrun(func(entry known.Call) bool { return entry.Role == known.Notify }); ok && late.In == s.Serve.In {
					relate(&f, late.Pos, late.Text+" does not run while it serves")
				}
				return []finding.Finding{t.about(s, f)}
			}
		}
		if len(t.Consumers) == 0 {
			return nil
		}
		return []finding.Finding{at(t.Consumers[0], finding.SeverityWarning,
			t.Consumers[0].Text+" consumes with no handler for SIGTERM, so a container stop kills the process in the middle of a message",
			help+"finish the message in hand and close the consumer when it comes")}
	},
}

func (t *path) lostServer() bool {
	return slices.ContainsFunc(t.Servers, func(s *timeline.Server) bool { return s.Lost })
}

// drainAdvice says how s is drained.
func drainAdvice(s *timeline.Server) string {
	switch {
	case s.Accepts:
		return "close the listener, and wait for the connections that it has accepted,"
	case s.Kind == nil:
		return "have the framework stop, and wait for it,"
	case len(s.Kind.Drain) == 0:
		return "serve through an http.Server of your own so that you can call Shutdown"
	}
	return "call " + s.Kind.Drain[0]
}
