package rules

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var abruptStop = rule{
	name: finding.AbruptStop, needs: timeline.Variant, hides: []finding.Rule{finding.ExitWithoutShutdown, finding.CloseBeforeDrain},
	check: func(t *path) []finding.Finding {
		var findings []finding.Finding
		for _, s := range t.serversWith(stopped) {
			// Code that was not followed may have drained it first.
			if _, unrun := t.unrun(isDrain); s.Lost || unrun && len(t.Losses) > 0 {
				continue
			}
			f := at(*s.Stop, finding.SeverityWarning,
				s.Stop.Text+" closes every connection at once, so the requests in flight are lost",
				drainAdvice(s)+" first, and keep this call for when that runs out of time")
			relate(&f, s.Serve.Pos, "the server serves here")
			f.Request = t.drainInstead(s)
			findings = append(findings, t.about(s, f))
		}
		return findings
	},
}

// drainInstead asks for a drain in the stop's place, if the process would wait for it.
func (t *path) drainInstead(s *timeline.Server) finding.FixRequest {
	switch {
	case len(s.Kind.Drain) == 0 || len(s.Drains) > 0 || t.Exit == nil || t.Exit.Blames != nil:
	case s.Kind.ServeWaits:
		return fixRequestWith(*s.Stop, finding.FixDrainFirst, s.Kind.Drain[0])
	case s.StoppedInMain:
		return fixRequestWith(*s.Stop, finding.FixCallWithContext, s.Kind.Drain[0])
	}
	return finding.FixRequest{}
}
