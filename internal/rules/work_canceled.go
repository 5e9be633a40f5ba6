package rules

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var workCanceled = rule{name: finding.WorkCanceled, needs: timeline.Whole, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	// The writes of one worker share a context, and are one fault.
	told := map[finding.Position]bool{}
	for _, job := range t.busy().CanceledJobs {
		if told[job.Worker.Pos] {
			continue
		}
		told[job.Worker.Pos] = true
		f := at(job.Site, finding.SeverityWarning,
			job.Text+" does the job in hand with a context that the shutdown cancels before it waits for the worker, so the job fails halfway",
			"give the job context.WithTimeout(context.WithoutCancel(ctx), …), and keep ctx for the wait between jobs")
		if job.LastFlush {
			f.Message = job.Text + " is given a context that the shutdown has already cancelled, so this last write fails at once"
			f.Help = "give it context.WithTimeout(context.WithoutCancel(ctx), …)"
			f.Request = detachRequest(job.ContextUse)
		}
		if job.Redelivered {
			f.Severity = finding.SeverityNote
			f.Message += " and its message is delivered again"
		}
		relate(&f, job.Worker.Pos, "the worker starts here")
		relate(&f, job.Expired.At, "the context is cancelled here")
		findings = append(findings, f)
	}
	return findings
}}

// detachRequest asks for the call's context to be freed from the cancellation, below its own timeout if it has one.
func detachRequest(use timeline.ContextUse) finding.FixRequest {
	switch {
	case use.Expired.Derived != nil:
		return fixRequest(*use.Expired.Derived, finding.FixDetach, 0)
	case use.Arg >= 0:
		return fixRequest(use.Site, finding.FixDetach, use.Arg)
	}
	return finding.FixRequest{}
}
