package analyzers

import (
	"path"
	"strings"

	"github.com/gracelint/gracelint/finding"
	"github.com/gracelint/gracelint/internal/course"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/rehearse"
)

// at starts a finding on a call.
func at(site rehearse.Site, severity finding.Severity, message, help string) finding.Finding {
	return finding.Finding{Severity: severity, Pos: site.Pos, Message: message, Help: help, Subject: subject(site)}
}

// subject names a call by what survives a moved line.
func subject(site rehearse.Site) string { return path.Base(site.In) + " " + site.Text }

// relate adds a place that explains f, unless it is unknown or f's own line.
func relate(f *finding.Finding, pos finding.Position, message string) {
	if pos.IsValid() && (pos.File != f.Pos.File || pos.Line != f.Pos.Line) {
		f.Related = append(f.Related, finding.Related{Pos: pos, Message: message})
	}
}

// mend asks for a change to the call, if it is written where it is reported.
func mend(site rehearse.Site, kind finding.MendKind, arg int) finding.Mend {
	if !site.Direct {
		return finding.Mend{}
	}
	return finding.Mend{Kind: kind, Pos: site.Pos, Callee: reach.BareName(site.Callee), Arg: arg}
}

// mendWith asks for a change that calls another method of the same receiver.
func mendWith(site rehearse.Site, kind finding.MendKind, method string) finding.Mend {
	m := mend(site, kind, 0)
	if m.Kind != 0 {
		m.Method = method
	}
	return m
}

var signalNames = map[course.Signal]string{
	course.SIGHUP: "SIGHUP", course.SIGINT: "SIGINT", course.SIGQUIT: "SIGQUIT", course.SIGKILL: "SIGKILL",
	course.SIGTERM: "SIGTERM", course.SIGSTOP: "SIGSTOP",
}

// nameSignals lists those of the signals that match and have a name here.
func nameSignals(signals []course.Signal, match func(course.Signal) bool) string {
	var names []string
	for _, sig := range signals {
		if name := signalNames[sig]; name != "" && match(sig) && !strings.Contains(strings.Join(names, ""), name) {
			names = append(names, name)
		}
	}
	if n := len(names); n > 1 {
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
	return strings.Join(names, "")
}

// exitWords says how the process ends, as the subject and verb of a sentence.
func exitWords(exit *rehearse.Exit) string {
	if exit.Returned {
		return exit.Text + " returns"
	}
	return exit.Text + " ends the process"
}
