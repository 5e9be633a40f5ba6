package rules

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var signalSwallowed = rule{name: finding.SignalSwallowed, needs: timeline.Whole, hides: afterTheSignal, check: func(t *path) []finding.Finding {
	if t.Outcome != timeline.Hung || t.Doubtful || t.lostServer() || !t.Handler.Asks(t.Signal) {
		return nil
	}
	s := t.Handler
	const until = ", so the process stays until SIGKILL"
	var f finding.Finding
	switch {
	case s.Ignores:
		f = at(s.Site, finding.SeverityError, s.Text+" ignores SIGTERM"+until, "subscribe to SIGTERM, drain, and return from main")
	case !s.Received:
		f = at(s.Site, finding.SeverityError, s.Text+" catches the stop signal but nothing receives it"+until,
			"receive from the channel, drain, and return from main")
	default:
		f = at(s.Site, finding.SeverityError, s.Text+" catches the stop signal but nothing then ends the process"+until,
			"make the signal end whatever main is waiting for: stop each server, and leave the loop")
	}
	if servers := t.MainServers(); !s.Ignores && len(servers) == 1 && len(servers[0].Drains) == 0 {
		f.Request = fixRequest(servers[0].Serve, finding.FixDrainOnSignal, 0)
	}
	// A drain that is written, in a program that no serve call holds up, only lacks the way out of a loop.
	_, written := t.unrun(isDrain)
	if servers := t.MainServers(); s.Received && len(servers) > 0 && (written || len(servers[0].Drains) > 0) && t.MainWaitsAt != servers[0].Serve.Pos {
		f.Request = finding.FixRequest{Kind: finding.FixLeaveLoop, Pos: t.MainWaitsAt}
	}
	relate(&f, t.MainWaitsAt, "main still waits here")
	return []finding.Finding{f}
}}
