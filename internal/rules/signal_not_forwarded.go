package rules

import (
	"cmp"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var signalNotForwarded = rule{name: finding.SignalNotForwarded, needs: timeline.Whole, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, child := range t.Children {
		if f, ok := t.unforwarded(child); ok && !child.Lost {
			relate(&f, child.Start.Pos, "the child starts here")
			findings = append(findings, f)
		}
	}
	return findings
}}

// unforwarded says how a child comes to end with no time for its own shutdown, if it does.
func (t *path) unforwarded(child *timeline.Child) (finding.Finding, bool) {
	const loss = ", so it is killed with its work in flight"
	name := cmp.Or(child.Name, "its child")
	f := at(child.Command, finding.SeverityError, "", "pass the signal on with cmd.Process.Signal, and wait for the child before the process ends")
	switch {
	case t.Outcome == timeline.Unhandled && !t.Doubtful:
		f.Message = "the program runs " + name + " and has no handler for SIGTERM, which ends it at once and never reaches the child" + loss
		f.Help = "replace the process with syscall.Exec, or catch SIGTERM, " + f.Help
		f.Request = fixRequest(child.Command, finding.FixForwardSigterm, 0)
	case child.ByContext && child.Killed.Pos.IsValid():
		f.Message = child.Command.Text + " sends SIGKILL to " + name + " as soon as the shutdown cancels its context" + loss
		f.Help = "set cmd.Cancel to send SIGTERM, set cmd.WaitDelay to a time that fits the grace period, and wait for the child"
		if child.Watched {
			f.Request = fixRequest(child.Command, finding.FixCancelWithSigterm, 0)
		}
	case child.Killed.Pos.IsValid():
		f = at(child.Killed, finding.SeverityError,
			child.Killed.Text+" sends SIGKILL to "+name+" before it has had time to shut down"+loss,
			"send SIGTERM and wait for the child, and keep this call for when that runs out of time")
	case !t.drainsSoundly() || t.Exit.Guessed || child.Awaited || child.Ended && child.Watched:
		return f, false
	case !child.Told.IsValid():
		f.Message = exitWords(t.Exit) + " without passing SIGTERM on to " + name + loss
		relate(&f, t.Exit.Pos, "the process ends here")
	default:
		f.Message, f.Help = exitWords(t.Exit)+" without waiting for "+name+" to shut down"+loss, "call cmd.Wait, with a deadline, before the process ends"
		if child.Ended {
			// A sleep has given it some time.
			f.Severity = finding.SeverityWarning
		}
		relate(&f, child.Told, "the signal is passed on here")
		relate(&f, t.Exit.Pos, "the process ends here")
	}
	return f, true
}
