package gocheck

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/rehearse"
)

var signalSwallowed = rule{name: finding.SignalSwallowed, needs: whole, hides: afterTheSignal, check: func(t *trial) []finding.Finding {
	if t.Outcome != rehearse.Hung || t.Doubtful || t.lostServer() || !t.Handler.Asks(t.Signal) {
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
	relate(&f, t.MainWaitsAt, "main still waits here")
	return []finding.Finding{f}
}}
