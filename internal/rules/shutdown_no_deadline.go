package rules

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var shutdownNoDeadline = rule{name: finding.ShutdownNoDeadline, needs: timeline.Fragment, check: func(t *path) []finding.Finding {
	if !slices.ContainsFunc(t.judgedServers(), func(s *timeline.Server) bool { return len(s.Drains) > 0 }) {
		return nil
	}
	var findings []finding.Finding
	// A stuck request shows the first drain; a slow one gets past it, where an error would skip the next.
	for _, request := range []timeline.Request{timeline.Stuck, timeline.Slow} {
		servers := t.again(func(s *timeline.Conditions) { s.Request = request }).judgedServers()
		for _, s := range servers {
			for _, d := range s.Drains {
				// A library's caller can put a timer around a drain that takes no context.
				if d.Unbounded && (t.Scope > timeline.Fragment || d.Arg >= 0) {
					findings = append(findings, t.about(s, unbounded(s, d)))
					break // a later call finds it drained
				}
			}
		}
		if finishedDrains(servers) >= finishedDrains(t.judgedServers()) {
			break
		}
	}
	return findings
}}

func finishedDrains(servers []*timeline.Server) int {
	count := 0
	for _, s := range servers {
		for _, d := range s.Drains {
			if d.Ended != 0 {
				count++
			}
		}
	}
	return count
}

func unbounded(s *timeline.Server, d *timeline.Drain) finding.Finding {
	const loss = ", so one stuck request holds the shutdown until SIGKILL"
	if d.Arg >= 0 {
		f := at(d.Site, finding.SeverityWarning, d.Text+" is given a context with no deadline"+loss,
			"give it context.WithTimeout, with a timeout that fits the grace period")
		f.Request = fixRequest(d.Site, finding.FixAddDeadline, d.Arg)
		return f
	}
	f := at(d.Site, finding.SeverityWarning, d.Text+" waits with no deadline"+loss, "give it a timeout that fits the grace period")
	switch {
	case s.Kind.TimedDrain != "":
		f.Help = "call " + s.Kind.TimedDrain + ", with a timeout that fits the grace period"
		f.Request = fixRequestWith(d.Site, finding.FixCallWithTimeout, s.Kind.TimedDrain)
	case len(s.Kind.Stop) > 0:
		f.Help = "start a timer before it that calls " + s.Kind.Stop[0] + ", with a length that fits the grace period"
		site := d.Site
		site.Direct = site.Direct || site.ByValue
		f.Request = fixRequestWith(site, finding.FixStopOnTimer, s.Kind.Stop[0])
	case len(s.Kind.Drain) > 1:
		f.Help = "call " + s.Kind.Drain[0] + ", with a deadline that fits the grace period"
		f.Request = fixRequestWith(d.Site, finding.FixCallWithContext, s.Kind.Drain[0])
	}
	return f
}
