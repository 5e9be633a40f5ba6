package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/timeline"
)

// callbackState is what has become of a subscription that delivers to a callback.
type callbackState struct {
	// handle is what the program ends it with.
	handle interp.Value
	// stoppedBy is the first call that ended it. That either drains it or drops what it holds.
	stoppedBy ir.Site
	drained   bool
	// running is the message of a Busy run, and idle is closed when the callback has returned from it.
	running *job
	idle    interp.Chan
	// session is the context of a call that consumes by itself, if this is that call's.
	session *contextValue
}

func (s *callbackState) stop(site ir.Site, drains bool) {
	if !s.stoppedBy.Pos.IsValid() {
		s.stoppedBy, s.drained = site, drains
	}
}

// stopCallbacks follows a call that ends one subscription.
func (c *call) stopCallbacks(drains bool) {
	for _, r := range c.receivers {
		if r.handle == interp.Unwrap(c.recv) {
			r.stop(c.Site, drains)
		}
	}
}

// deliverJobs hands one message to each call that waits for one, each channel of deliveries, and each callback that is idle.
func (m *Process) deliverJobs() {
	for _, g := range m.Goroutines {
		if g.inbox != nil {
			m.Offer(g.inbox, nil, interp.Time{})
		}
	}
	for _, r := range m.receivers {
		if r.deliveries != nil && !r.deliveries.Closed {
			m.Offer(r.deliveries, interp.NewUnknown(interp.NoType), interp.Time{})
		}
		if r.channel != nil {
			state := chanStateOf(r.channel)
			state.jobs = append(state.jobs, &job{origin: timeline.FromMessage, source: r.site.Pos, receiver: r, settled: r.settles})
			m.Offer(r.channel, interp.NewUnknown(interp.NoType), interp.Time{})
		}
		if r.callback != nil && (r.running == nil || r.idle.Closed) {
			r.idle = interp.Chan{}
			r.running = &job{origin: timeline.FromCallback, source: r.site.Pos, receiver: r, settled: r.settles}
			m.start(r.site, interp.Time{}, func(g *Goroutine) {
				g.Consumes, g.inJob = true, true
				g.Apply(r.callback)
				g.Close(&r.idle)
			}).takeJob(r.running, nil)
		}
	}
}

// claim has a session's handler take one message, in a Busy run. The session calls the result as it ends, which waits for the handler.
func (c *call) claim(handler interp.Value, ctx *contextValue) (finish func()) {
	if c.Scenario.Experiment.Kind != timeline.Busy || c.busy || ctx == nil {
		return func() {}
	}
	r := &receiver{site: c.Site, source: c.recv, deliveries: &interp.Chan{Cap: 1}}
	r.session, r.running = c.newContext(ctx, c.Site), &job{origin: timeline.FromMessage, source: c.Pos, receiver: r}
	c.receivers = append(c.receivers, r)
	c.spawn(c.Goroutine.Site, func(g *Goroutine) {
		defer func() { g.Close(&r.idle) }()
		if g.Join(c.Pos, &g.arrivals, r.session.done) != 0 {
			return
		}
		if g.takeJob(r.running, nil); isFunc(handler) {
			g.Apply(handler, r.session)
		} else {
			g.CallMethod(handler, "ConsumeClaim", c.Pos)
		}
	})
	return func() {
		c.cancelFrom(r.session, c.Site)
		c.Close(r.deliveries)
		c.Join(c.Pos, &r.idle)
	}
}

// inSession answers the calls by which a session's handler gets its messages and its context.
func (c *call) inSession(r *receiver) (interp.Value, bool) {
	switch {
	case strings.HasSuffix(c.Callee, "Claim.Messages"):
		return r.deliveries, true
	case strings.HasSuffix(c.Callee, "Session.Context"):
		return r.session, true
	case strings.HasSuffix(c.Callee, "Message.Ack"):
		c.job.settled = true
	}
	return nil, false
}

// awaitCallbacks is the part of a connection's drain, or of a consumer group's close, that waits for the messages in hand.
func (g *Goroutine) awaitCallbacks(of *resource, drains bool) {
	for _, r := range g.receivers {
		if r.running != nil && interp.StateBehind[resource](r.source) == of && (drains || r.session != nil) {
			g.Join(r.site.Pos, &r.idle)
		}
	}
}

// concludeCallbacks finds the subscriptions whose callback stores something, and that were ended with no drain.
// What the client still held is dropped then, which is a loss unless a stream delivers it again.
func (m *Process) concludeCallbacks() {
	for _, r := range m.receivers {
		j := r.running
		if j == nil || len(j.steps) == 0 || !r.stoppedBy.Pos.IsValid() || r.drained || !strings.Contains(r.site.Callee, "Conn.") {
			continue
		}
		if !slices.ContainsFunc(m.LostTasks, func(t timeline.Task) bool { return t.Start == r.site }) {
			task := j.task(j.owner, nil)
			task.Loss = timeline.Dropped
			m.LostTasks = append(m.LostTasks, task)
		}
	}
}
