package rules

import (
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// at starts a finding on a call. One in a dependency is reported on the user's line that leads to it.
func at(site timeline.Site, severity finding.Severity, message, help string) finding.Finding {
	f := finding.Finding{Severity: severity, Pos: site.Pos, Message: message, Help: help, Subject: subject(site)}
	if site.Via.Pos.IsValid() {
		f.Pos = site.Via.Pos
		relate(&f, site.Pos, libraryLine)
	}
	return f
}

// subject names a call by what survives a moved line.
func subject(site timeline.Site) string {
	if site.Via.Pos.IsValid() {
		site.In, site.Text = site.Via.In, site.Via.Text
	}
	return site.In[strings.LastIndexByte(site.In, '/')+1:] + " " + site.Text
}

// relate adds a place that explains f, unless it is unknown or f's own line.
func relate(f *finding.Finding, pos finding.Position, message string) {
	if pos.IsValid() && (pos.File != f.Pos.File || pos.Line != f.Pos.Line) {
		f.Related = append(f.Related, finding.Related{Pos: pos, Message: message})
	}
}

// fixRequest asks for a change to the call, if it is written where it is reported.
func fixRequest(site timeline.Site, kind finding.FixKind, arg int) finding.FixRequest {
	if !site.Direct {
		return finding.FixRequest{}
	}
	return finding.FixRequest{Kind: kind, Pos: site.Pos, Callee: ir.BareName(site.Callee), Arg: arg, Library: site.Callee}
}

// fixRequestWith asks for a change that calls another method of the same receiver.
func fixRequestWith(site timeline.Site, kind finding.FixKind, method string) finding.FixRequest {
	m := fixRequest(site, kind, 0)
	if m.Kind != 0 {
		m.Method = method
	}
	return m
}

var signalNames = map[shutdown.Signal]string{
	shutdown.SIGHUP: "SIGHUP", shutdown.SIGINT: "SIGINT", shutdown.SIGQUIT: "SIGQUIT", shutdown.SIGKILL: "SIGKILL",
	shutdown.SIGTERM: "SIGTERM", shutdown.SIGSTOP: "SIGSTOP",
}

// nameSignals lists those of the signals that match and have a name here.
func nameSignals(signals []shutdown.Signal, match func(shutdown.Signal) bool) string {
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
func exitWords(exit *timeline.Exit) string {
	if exit.Returned {
		return exit.Text + " returns"
	}
	return exit.Text + " ends the process"
}
