package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var shutdownNotAwaited = rule{
	name: finding.ShutdownNotAwaited, needs: timeline.Variant, hides: []finding.Rule{finding.ExitWithoutShutdown},
	check: func(t *path) []finding.Finding {
		var findings []finding.Finding
		if t.pausesBesideDrain() {
			// The brief request was over in that time, but a real one need not be.
			if slow := t.again(func(s *timeline.Conditions) { s.Request = timeline.Slow }); slow.onlyPauses() {
				t = slow
			}
		}
		for _, s := range t.serversWith(unawaited) {
			d := s.Drains[0]
			f := at(d.Site, finding.SeverityError,
				fmt.Sprintf("%s while %s is still draining in another goroutine, so the requests in flight are lost", exitWords(t.Exit), d.Text),
				"wait for that goroutine before the process ends, through a channel or a group")
			f.Request = fixRequest(d.Site, finding.FixAwaitDrain, 0)
			if s.Kind != nil && !s.Kind.ServeWaits {
				relate(&f, s.Serve.Pos, s.Serve.Text+" returns as soon as the drain starts")
			}
			relate(&f, t.Exit.Pos, "the process ends here")
			findings = append(findings, t.about(s, f))
		}
		return findings
	},
}

// A shorter wait is for something else, such as logs, and is not meant to outlast a drain.
const longestPause = time.Second

// onlyPauses reports whether all that main is known to wait for after the signal is a short timer.
func (t *path) onlyPauses() bool {
	return t.Outcome == timeline.Exited && t.Exit.InMain && t.Exit.Slept && t.Exit.After < longestPause && !t.Exit.AtLeast && !t.Exit.Guessed
}

func (t *path) pausesBesideDrain() bool {
	return t.onlyPauses() && slices.ContainsFunc(t.MainServers(), func(s *timeline.Server) bool {
		return len(s.Drains) > 0 && s.Drains[0].Finished && !s.Drains[0].InMain && !s.Drains[0].Awaited
	})
}
