package rules

import (
	"fmt"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/timeline"
)

var exitWithoutShutdown = rule{name: finding.ExitWithoutShutdown, needs: timeline.Whole, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	seen := map[string]int{}
	for _, s := range t.serversWith(undrained) {
		if s.Lost {
			continue
		}
		if drain, ok := t.unrun(isDrain); ok && t.Exit.Guessed && (s.Kind == nil || len(s.Kind.Drain) > 0) {
			t.skip(drain.Pos, "the shutdown passes through code that is not followed, which may lead to this "+drain.Text)
			continue
		}
		severity, when := finding.SeverityError, "after the signal"
		if t.Exit.Slept {
			severity, when = finding.SeverityWarning, "after a sleep, which is no drain,"
		}
		f := at(t.exitSite(s), severity,
			fmt.Sprintf("%s %s while %s is still serving, so the requests in flight are lost", exitWords(t.Exit), when, s.Serve.Text),
			drainAdvice(s)+" before the process ends")
		// Several servers may share a serve call, and all share the exit.
		f.Subject = subject(s.Serve)
		if seen[f.Subject]++; seen[f.Subject] > 1 {
			f.Subject = fmt.Sprint(f.Subject, " ", seen[f.Subject])
		}
		if f.Request = fixRequest(s.Serve, finding.FixDrainOnSignal, 0); f.Request.Kind != 0 && !t.Exit.Woke.InDependency() {
			f.Request.After = t.Exit.Woke
		}
		if slices.ContainsFunc(t.Children, func(child *timeline.Child) bool { return !child.Told.IsValid() }) {
			// The drain alone would bring out that the child is not told.
			f.Request = finding.FixRequest{}
		}
		relate(&f, s.Made, "the server is made here")
		relate(&f, s.Serve.Pos, "it serves here")
		findings = append(findings, t.about(s, f))
	}
	return append(findings, t.cutConnections()...)
}}

// cutConnections reports the loops around Accept whose connections nothing waits for.
func (t *path) cutConnections() []finding.Finding {
	var findings []finding.Finding
	for _, task := range t.busy().LostTasks {
		if task.Origin != timeline.FromConnection {
			continue
		}
		s := task.Server
		f := at(s.Serve, finding.SeverityError,
			fmt.Sprintf("nothing waits for the connections from %s before %s, so the requests in flight on them are lost", s.Serve.Text, t.cutBy(task)),
			"count each connection in a sync.WaitGroup, and wait for that with a deadline once the listener is closed")
		if t.Exit.Slept {
			f.Severity = finding.SeverityWarning
		}
		relate(&f, task.Start.Pos, "a connection is handled here")
		relate(&f, t.Exit.Pos, "the process ends here")
		findings = append(findings, t.about(s, f))
	}
	return findings
}

func isDrain(entry known.Call) bool {
	return entry.Role == known.Drain || entry.Role == known.OwnerStop
}

// exitSite is the line before or after which the drain is missing.
func (t *path) exitSite(s *timeline.Server) timeline.Site {
	site := t.Exit.Site
	if t.Exit.Returned && t.Exit.Woke.IsValid() {
		site.Pos = t.Exit.Woke
	}
	if t.Generated[site.Pos.File] {
		return s.Serve
	}
	return site
}
