package rules

import (
	"cmp"
	"fmt"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var stopIgnored = rule{name: finding.StopIgnored, needs: timeline.Whole, check: func(t *path) []finding.Finding {
	// Such an exit comes at a time that is not known, or when a timeout gives up on the wait.
	heldUp := t.Exit != nil && (t.Exit.AtLeast || t.Exit.Slept && t.Exit.Guessed)
	woken := t.experiment(timeline.Waking, t.ReadsBlindly || t.MayOversleep && heldUp)
	var findings []finding.Finding
	for _, u := range woken.Unaware {
		// A wait with other ways to end might have been ended in good time, unless the exit is the sooner for waking it.
		sooner := woken.Exit.After < t.Exit.After || t.Exit.AtLeast && !woken.Exit.AtLeast
		if sure := u.On == timeline.OnRead || u.On == timeline.OnTimer && u.Alone; !sure && (!sooner || woken.Exit.Guessed) {
			continue
		}
		var until, help string
		switch u.On {
		case timeline.OnTimer:
			until, help = fmt.Sprintf("a wait of %v has ended", u.Length), "select on the timer and on the context's Done together"
		case timeline.OnAccept:
			until, help = u.Wait.Text+" has had another connection", "close the listener at the shutdown, which ends "+u.Wait.Text
		case timeline.OnRead:
			until, help = u.Wait.Text+" has had more data", "close the connection at the shutdown, or give it a read deadline"
		case timeline.OnReceive:
			until, help = cmp.Or(u.Wait.Text, "this receive")+" has had another value", "have it wait on the shutdown's context too, or close the channel"
		}
		f := at(u.Wait, finding.SeverityWarning,
			"the exit waits for this loop, which does not see SIGTERM until "+until+", so the shutdown runs into its deadline or SIGKILL", help)
		relate(&f, u.SetAt, "the length of the wait is set here")
		relate(&f, u.Go, "its goroutine starts here")
		if u.Wait.Callee == "time.Sleep" {
			f.Request = fixRequest(u.Wait, finding.FixWakeOnCancel, 0)
		}
		findings = append(findings, f)
	}
	return findings
}}
