package rules

import (
	"fmt"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var shutdownContextExpired = rule{name: finding.ShutdownContextExpired, needs: timeline.Fragment, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, s := range t.judgedServers() {
		for _, d := range s.Drains {
			// The deferred cancel of a main that does not wait is shutdown-not-awaited.
			if d.Expired != nil && (!d.Interrupted || d.Awaited) {
				findings = append(findings, t.about(s, expired(d.ContextUse, "it does not wait for the requests in flight")))
			}
			if d.Expired == nil {
				// The server has had its drain, and a second call adds nothing.
				break
			}
		}
	}
	for _, r := range t.Resources {
		if r.Kind.Telemetry && r.Lasts && r.Close.Expired != nil && t.Scope > timeline.Fragment && !t.exitCutsDrain() {
			findings = append(findings, expired(r.Close, "it exports nothing of what is buffered"))
		}
	}
	return findings
}}

func expired(use timeline.ContextUse, loss string) finding.Finding {
	const detach = "use context.WithTimeout(context.WithoutCancel(ctx), …), made after the signal"
	end := use.Expired
	f := at(use.Site, finding.SeverityError, "", detach)
	var how string
	switch end.Cause {
	case timeline.ByStop:
		how = "that the shutdown has already cancelled"
		relate(&f, end.At, "the context is cancelled here")
		f.Request = fixRequest(use.Site, finding.FixDetachWithDeadline, use.Arg)
		if end.Derived != nil {
			relate(&f, end.Derived.Pos, "a timeout on top of it is over at once")
			f.Request = fixRequest(*end.Derived, finding.FixDetach, 0)
		}
	case timeline.ByOwner:
		how, f.Help = "that has already been cancelled", "call cancel only after "+use.Text+" has returned"
		relate(&f, end.Made.Pos, "the context is made here")
		relate(&f, end.At, "and cancelled here")
	case timeline.ByEarlyTimer:
		how, f.Help = "whose timer started before the signal and has long run out", "make the context after the wait for the signal"
		relate(&f, end.Made.Pos, "the timer starts here")
		f.Request = fixRequest(use.Site, finding.FixStartTimerLate, use.Arg)
	case timeline.ByTinyTimeout:
		how, f.Help = fmt.Sprintf("with a timeout of %v", end.Timeout), "set the timeout, with its unit: 20*time.Second"
		relate(&f, end.Made.Pos, "the timeout is set here")
		if end.At.File != end.Made.Pos.File || end.At.Line != end.Made.Pos.Line {
			relate(&f, end.At, "its length is given here")
		}
		if end.Timeout > 0 {
			f.Request = fixRequest(end.Made, finding.FixAddUnit, 1)
		}
	case timeline.ByDeadline:
		how, f.Help = fmt.Sprintf("whose %v the steps before it have used up", end.Timeout), "start the timeout after those steps, or make it longer"
		relate(&f, end.Made.Pos, "the timer starts here")
	}
	given := "a context "
	if use.Arg < 0 {
		given = "a limit "
	}
	f.Message = use.Text + " is given " + given + how + ", so " + loss
	return f
}
