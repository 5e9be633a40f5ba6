package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var closeBeforeDrain = rule{name: finding.CloseBeforeDrain, needs: timeline.Variant, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, r := range t.Resources {
		d := t.drainAfter(r)
		if d == nil {
			continue
		}
		loss := "the requests in flight that still need it fail"
		if r.Kind.Telemetry {
			loss = "what the requests in flight record is lost"
		}
		f := at(r.Close.Site, finding.SeverityError,
			fmt.Sprintf("%s closes the %s before %s has finished, so %s", r.Close.Text, noun(r), d.Text, loss),
			"close it after the drain has returned; deferred calls run last to first, and RegisterOnShutdown hooks run as the drain starts")
		relate(&f, r.Open.Pos, "it is opened here")
		relate(&f, d.Pos, "the server is drained here")
		if f.Request = fixRequest(r.Close.Site, finding.FixMoveAfter, 0); f.Request.Kind != 0 {
			f.Request.After = d.Pos
		}
		if !slices.ContainsFunc(t.MainServers(), func(s *timeline.Server) bool { return !s.Side }) {
			f = t.about(t.MainServers()[0], f)
		}
		findings = append(findings, f)
	}
	return slices.Concat(findings, t.closedQueues(), t.lateAcks())
}}

// closedQueues reports the Go channels that are closed while a handler can still send on them.
func (t *path) closedQueues() []finding.Finding {
	var findings []finding.Finding
	for _, q := range t.busy().ClosedQueues {
		drain := q.Server.Drains[0]
		f := at(q.Close, finding.SeverityError,
			fmt.Sprintf("this channel is closed before %s has finished, so a request in flight that sends on it panics", drain.Text),
			"close it after the drain has returned; a select with a default does not guard a send on a closed channel")
		relate(&f, q.Handler, "this handler is still running")
		if q.Sender != q.Handler {
			relate(&f, q.Sender, "this function sends for it")
		}
		relate(&f, drain.Pos, "the server is drained here")
		findings = append(findings, f)
	}
	return findings
}

// lateAcks reports the broker's channels that are closed under a consumer that is then waited for.
func (t *path) lateAcks() []finding.Finding {
	busy := t.busy()
	if len(t.abandonedWorkers()) > 0 || slices.ContainsFunc(busy.LostTasks, func(task timeline.Task) bool { return task.Origin == timeline.FromMessage }) {
		return nil
	}
	var findings []finding.Finding
	for _, late := range busy.LateAcks {
		f := at(late.Close, finding.SeverityError,
			fmt.Sprintf("%s closes the channel before the deliveries in hand are acknowledged, so %s fails and they are delivered and done again", late.Close.Text, late.Ack.Text),
			"end the deliveries with Cancel or the context of ConsumeWithContext, wait for the consumer, and close only then")
		relate(&f, late.Ack.Pos, "a delivery is acknowledged here")
		findings = append(findings, f)
	}
	return findings
}

// drainAfter returns a drain that was not over when r, which requests can use, was closed.
func (t *path) drainAfter(r *timeline.Resource) *timeline.Drain {
	if !r.Lasts || !r.Shared || r.Closed == 0 {
		return nil
	}
	for _, s := range t.MainServers() {
		i := slices.IndexFunc(s.Drains, func(d *timeline.Drain) bool { return d.Finished })
		if i >= 0 && s.Drains[i].Ended > r.Closed && (!s.Side || !r.Kind.Telemetry) && !slices.Contains(r.NotFor, s) {
			return s.Drains[i]
		}
	}
	return nil
}

func noun(r *timeline.Resource) string { return cmp.Or(r.Kind.Noun, "client") }
