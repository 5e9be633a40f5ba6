package rules

import (
	"cmp"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var signalSwallowed = rule{name: finding.SignalSwallowed, needs: timeline.Whole, hides: afterTheSignal, check: func(t *path) []finding.Finding {
	if race := t.signalRace(); race != nil {
		return race
	}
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
		f = at(s.Site, finding.SeverityError, s.Text+" catches the signal but nothing receives it"+until,
			"receive from the channel, drain, and return from main")
	default:
		f = at(s.Site, finding.SeverityError, s.Text+" catches the signal but nothing then ends the process"+until,
			"make the signal end whatever main is waiting for: stop each server, and leave the loop")
	}
	if servers := t.MainServers(); !s.Ignores && len(servers) == 1 && len(servers[0].Drains) == 0 && !servers[0].Accepts {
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

// This many of the places that receive from the signal's channel are each given the signal.
const maxReceivers = 4

// signalRace reports a signal's channel with several receivers, only some of which shut the program down.
func (t *path) signalRace() []finding.Finding {
	if len(t.Receivers) < 2 || t.experiments == nil || t.lostServer() {
		return nil
	}
	var heeds, swallows finding.Position
	for i, pos := range t.Receivers[:min(len(t.Receivers), maxReceivers)] {
		other := t
		if i > 0 {
			other = t.again(func(c *timeline.Conditions) { c.Experiment = timeline.Experiment{Kind: timeline.Racing, Receiver: i} })
		}
		switch skipsDrain := len(other.serversWith(undrained)) > 0; {
		case other.Outcome == timeline.Exited && !skipsDrain:
			heeds = cmp.Or(heeds, pos)
		case other.Outcome == timeline.Hung && !other.Doubtful, skipsDrain && !other.Exit.Guessed:
			swallows = cmp.Or(swallows, pos)
		}
	}
	if !heeds.IsValid() || !swallows.IsValid() {
		return nil
	}
	f := at(t.Handler.Site, finding.SeverityError,
		"several goroutines receive from the channel of "+t.Handler.Text+", and only one gets the signal, so the one that shuts the program down may never hear it",
		"receive the signal in one place, and tell the others by closing a channel or cancelling a context")
	relate(&f, swallows, "this can take the signal")
	relate(&f, heeds, "and this then waits on")
	return []finding.Finding{f}
}
