package model

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// streaming is what shows whether a request runs until its client leaves.
type streaming struct {
	// flushed is true if it has sent a part of its response, and subscribed if it has asked a library for events.
	flushed, subscribed bool
	// endless is true while it waits in a call that lasts as long as its client does.
	endless bool
	// handsOn is true if it has left work to another goroutine, whose answer it may be waiting for.
	handsOn bool
	// readsClock is true if it compares times, setsDeadline if it moves its connection's, and unsure if it watches a context that is not followed.
	readsClock, setsDeadline, unsure bool
	hijack                           ir.Site
	connection                       *connection
}

var (
	subscribes  = regexp.MustCompile(`^(P?Subscribe|Watch|Listen)`)
	comparesNow = regexp.MustCompile(`^time\.(Since|Until|Time\.(Before|After|Sub))$`)
)

// note follows a call that the request's code makes.
func (r *request) note(c *call, activity known.Activity) {
	if c.Goroutine == r.goroutine {
		r.flushed = r.flushed || activity == known.Flushes || slices.ContainsFunc(c.args, isEventStream)
		r.subscribed = r.subscribed || subscribes.MatchString(c.name())
		r.readsClock = r.readsClock || comparesNow.MatchString(c.Callee)
		r.setsDeadline = r.setsDeadline || c.name() == "SetWriteDeadline"
	}
}

func isEventStream(v interp.Value) bool {
	text, _ := interp.DefaultText(v)
	return strings.HasPrefix(text, "text/event-stream")
}

// A step function of gin's Stream is called this often before it is taken to go on for ever.
const maxStreamSteps = 3

// streamCall answers the calls on a request's own values that last until its client leaves.
func (c *call) streamCall(r *request) (interp.Value, bool) {
	switch {
	case c.name() == "Stream" && len(c.args) == 1 && isFunc(c.args[0]):
		for range maxStreamSteps {
			r.endless = true
			more, known := interp.TruthOf(c.Apply(c.args[0]))
			if r.endless = false; !known || !more || c.isDone(r.ctx) {
				return c.results(), true
			}
		}
	case c.name() == "Recv" && r.method != nil && len(c.endlessLoops()) > 0 && slices.Contains(streamOf(r.method.Sig).Methods, "Send"):
		// An upload ends by itself, but a stream in both directions is the client's to end.
	default:
		return nil, false
	}
	r.endless = r.endless || c.Goroutine == r.goroutine
	c.Join(c.Pos, r.base.done)
	r.endless = false
	return c.withError(errCanceled), true
}

// openStreams puts a request through each endpoint that may wait, in the instant before the signal, and keeps those that are streams.
func (m *Process) openStreams() {
	limit := m.Spent + maxRequestSteps
	ordinary := map[*server]bool{}
	for _, e := range m.endpoints() {
		if e.side {
			continue
		}
		if !e.work.Has(reach.Blocks) || m.Spent > limit || len(m.streams) >= maxEndpoints {
			ordinary[e.server] = true
			continue
		}
		r := m.put(e, false)
		if m.Settle(); r.isStream() || r.connection != nil {
			m.streams = append(m.streams, r)
			m.StreamHandlers = append(m.StreamHandlers, r.at)
		} else {
			ordinary[e.server] = true
		}
	}
	for _, r := range m.streams {
		table, _ := routesOf(m.handlerOf(r.server))
		r.server.OnlyStreams = !ordinary[r.server] && (table == nil || !table.hidden || r.method != nil)
	}
}

// isStream reports whether r is waiting for what only its client's leaving, or a timer, is sure to end.
func (r *request) isStream() bool {
	g := r.goroutine
	w := g.Waiting
	if w == nil || w.Parked != nil || r.connection != nil || g.joining {
		return false
	}
	if w.Internal {
		return r.endless
	}
	// A stream may not have sent anything yet.
	r.flushed = r.flushed || len(g.endlessLoops()) > 0 && g.loopWork().Has(reach.Flushes)
	var watchesClient, ticks, brief, events, foreign bool
	for _, op := range w.Cases {
		switch c := op.Chan; {
		case c == nil:
		case op.Sends:
			return false
		case c.Source != nil:
			watchesClient = watchesClient || closingContext(c).descendsFrom(r.base) || closingContext(c) == r.ctx
		case len(c.Timers) > 0:
			ticks, brief = true, brief || c.Timers[0].Unknown || c.Timers[0].Length < longSleep
		default:
			events, foreign = true, foreign || c.Foreign && !chanStateOf(c).byRequest
		}
	}
	if foreign && !r.subscribed && (!ticks || !r.flushed) {
		// What a library sends may be one answer, or the parts of one.
		return false
	}
	if r.endless || len(g.endlessLoops()) > 0 {
		return r.flushed && (watchesClient || ticks || !r.handsOn) || watchesClient && !r.handsOn && !foreign
	}
	// With no loop it is a long poll, unless it waits for work that it has started, or only for a short time to pass.
	return watchesClient && !r.handsOn && (events || !brief) && len(g.Loops()) == 0
}

func (ctx *contextValue) descendsFrom(ancestor *contextValue) bool {
	for ; ctx != ancestor && ctx.inherits(); ctx = ctx.parent {
		continue
	}
	return ctx == ancestor
}

// awaitStreams has the drain of s last until its streams have ended.
func (m *Process) awaitStreams(s *server, at interp.Time) {
	m.start(ir.Site{}, at, func(g *Goroutine) {
		for _, r := range m.streams {
			if r.server == s && r.connection == nil {
				g.Join(r.at, &r.done)
			}
		}
		g.Close(s.idle)
	})
}

// noteOpenStreams records the streams that the first drain of s has waited for in vain.
func (m *Process) noteOpenStreams(s *server) {
	if s.streamsNoted || len(s.drains) == 0 || s.drains[0].Expired != nil {
		return
	}
	s.streamsNoted = true
	for _, r := range m.streams {
		if r.server == s && r.isStream() && !m.mayEndUnseen(r) {
			m.OpenStreams = append(m.OpenStreams, timeline.Stream{Wait: r.goroutine.waitSite(), Handler: r.at, Server: &s.Server})
		}
	}
}

// mayEndUnseen reports whether something that is not followed may end r in time.
func (m *Process) mayEndUnseen(r *request) bool {
	g := r.goroutine
	if r.unsure || r.readsClock && g.Now.AtLeast {
		return true
	}
	writeTimeout := r.server.value.Get("WriteTimeout")
	return slices.ContainsFunc(g.Waiting.Cases, func(op interp.Case) bool {
		if t := ownTimer(op); t != nil && r.flushed && !r.setsDeadline && !interp.IsZero(writeTimeout) {
			// The first write after the server's WriteTimeout fails.
			limit, drain := m.spanOf(writeTimeout), r.server.drains[0]
			return limit.Unknown || drain.Ended == 0 || limit.Length < drain.step.Duration
		}
		return op.Chan.IsForeign() && !chanStateOf(op.Chan).byRequest && m.stoppedOthers
	})
}

// waitSite returns where g is waiting.
func (g *Goroutine) waitSite() ir.Site {
	site := ir.Site{Pos: g.Waiting.Pos, Text: g.Waiting.Name, In: g.Frame().Func.Name}
	if site.Pos.InDependency() {
		site.Via = g.Caller()
	}
	return site
}

// noteStopCall follows a call of the shutdown that ends a subscription, or may end what a library feeds a stream with.
func (c *call) noteStopCall(activity known.Activity) {
	switch {
	case !c.Signalled || c.AtJob():
	case activity == known.Unsubscribes || activity == known.Settles:
		c.stopCallbacks(activity == known.Settles)
	case c.entry.Role != known.Drain && c.entry.Role != known.Stop && modelFor(c.Callee) == nil:
		c.stoppedOthers = c.stoppedOthers || stops(c.name())
	}
}

// concludeStreams records the streams that were still open at the end, and the hijacked connections that nothing closed or wrote to.
func (m *Process) concludeStreams() {
	for _, s := range m.servers {
		m.noteOpenStreams(s)
	}
	for _, r := range m.streams {
		if c := r.connection; c != nil && !c.closed.Closed && !c.told && len(r.server.drains) > 0 && m.Outcome == timeline.Exited {
			m.OpenStreams = append(m.OpenStreams, timeline.Stream{Hijack: r.hijack, Handler: r.at, Server: &r.server.Server})
		}
	}
}

// WaitsInStream reports whether a stream is waiting for t.
func WaitsInStream(t *interp.Timer) bool {
	return slices.ContainsFunc(t.Waiters(), func(w *interp.Wait) bool { return Of(w.Goroutine).HoldsStream() })
}

// HoldsStream reports whether g answers a stream, whose client stays.
func (g *Goroutine) HoldsStream() bool {
	return g.isRequest() && slices.Contains(g.streams, g.job.request)
}
