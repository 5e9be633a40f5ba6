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

// deliverJobs hands one message to each channel of deliveries, and to each callback.
func (m *Process) deliverJobs() {
	for _, r := range m.receivers {
		if r.deliveries != nil && !r.deliveries.Closed {
			m.Offer(r.deliveries, interp.NewUnknown(interp.NoType), interp.Time{})
		}
		if r.callback != nil {
			r.running = &job{origin: timeline.FromCallback, source: r.site.Pos, receiver: r, settled: r.settles}
			m.start(r.site, interp.Time{}, func(g *Goroutine) {
				g.Consumes, g.inJob = true, true
				g.Apply(r.callback)
				g.Close(&r.idle)
			}).takeJob(r.running, nil)
		}
	}
}

// awaitCallbacks is the part of a connection's drain that waits for the messages in hand.
func (g *Goroutine) awaitCallbacks(of *resource) {
	for _, r := range g.receivers {
		if r.running != nil && interp.StateBehind[resource](r.source) == of {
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
