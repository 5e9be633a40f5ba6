package model

import (
	"cmp"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A drain is a timeline.Drain while it waits.
type drain struct {
	timeline.Drain
	step       *interp.Step
	noDeadline bool
	// over is closed when the call returns.
	over interp.Chan
}

// noteClosed records the first thing that closes a server's listener.
func (c *call) noteClosed(s *server) {
	if !c.Signalled {
		s.StoppedEarly = true
	} else if !s.Closed.IsValid() {
		s.Closed, s.Delay = c.Pos, timeline.Delay{Length: c.Now.At.Round(interp.RealTime), AtLeast: c.Now.AtLeast}
	}
	if s.listener != nil {
		c.Close(&s.listener.released)
	}
}

// running returns the servers that the call stops, without those that serve nothing.
func (c *call) running() []*server {
	outer := interp.StructOf(c.recv)
	if outer == nil {
		return nil
	}
	servers := serversOf(outer, c.entry.Server)
	if c.Scenario.Entry != nil && !slices.ContainsFunc(servers, (*server).Started) {
		// The library's caller has started it.
		c.list(servers[0])
		return servers[:1]
	}
	return slices.DeleteFunc(servers, func(s *server) bool { return !c.isRunning(s) })
}

func (c *call) isRunning(s *server) bool {
	if !s.Started() && s.Lost && c.Signalled {
		// It was handed to code with no model, which must have started it.
		s.Serve = s.lostTo.site
	}
	if s.Started() {
		c.list(s)
		return true
	}
	if s.value.Rest != nil && !s.inner && !c.isFieldOfServer(s.value.Rest) {
		// A server of unknown origin may be another name for one that runs.
		e := &escape{site: c.Site, reason: "it may be the one that " + c.Text + " stops"}
		for _, other := range c.servers {
			if len(other.drains) == 0 && other.Kind != nil && len(other.Kind.Drain) > 0 {
				other.loseTo(e)
			}
		}
	}
	// A serve call that comes later returns at once.
	c.Close(s.ended)
	return false
}

// isFieldOfServer reports whether u is one of a framework's own servers, such as echo's Server.
func (m *Process) isFieldOfServer(u *interp.Unknown) bool {
	outer := interp.StructOf(u.Receiver)
	return outer != nil && u.Callee == "" && m.Program.Table.ServerType(outer.Type.Name) != nil
}

func (c *call) drainServers() interp.Value {
	ctx, arg := c.contextArg()
	for _, s := range c.running() {
		if ctx == nil && c.paramType(0).IsDuration() {
			ctx = c.withTimeout(nil, c.spanOf(c.arg(0)), c.Site)
		}
		for _, hook := range s.hooks {
			c.spawn(c.Site, func(g *Goroutine) { g.Apply(hook) }, hook)
		}
		s.hooks = nil
		if err := c.awaitRequests(s, ctx, arg); err != nil {
			return c.withError(err)
		}
	}
	return c.withError(nil)
}

// awaitRequests drains s under ctx, which may be nil, and returns the drain's error.
func (c *call) awaitRequests(s *server, ctx *contextValue, arg int) interp.Value {
	c.noteClosed(s)
	c.serves = true
	if s.Kind == nil || !s.Kind.ServeWaits {
		c.Close(s.ended)
	}
	defer func() { c.Close(s.ended) }()
	if !c.Signalled {
		return nil
	}
	d := &drain{Drain: timeline.Drain{ContextUse: timeline.ContextUse{Site: c.Site, Arg: arg, Expired: c.expiry(ctx)}, Started: c.moment(), InMain: c.Goroutine == c.Main}}
	d.step = c.Begin(c.Site, shutdown.AtMost, true)
	s.drains = append(s.drains, d)
	if c.Scenario.Repaired {
		ctx = c.repaired(ctx, d.Expired)
	}
	var deadline *interp.Timer
	var done *interp.Chan
	if ctx != nil {
		deadline, done = ctx.deadline(), ctx.done
	}
	d.noDeadline = deadline == nil && !done.IsForeign() && d.Expired == nil
	if deadline != nil {
		deadline.Describe(d.step)
	}
	if ctx != nil && c.isDone(ctx) && c.Scenario.Request == timeline.Brief {
		// The rest is judged as if the context were fixed, so that fixing it brings no new finding.
		done = nil
	}
	if s.request == nil {
		c.startRequest(s, deadline)
	}
	chosen := c.joinRequest(s, done)
	d.Ended, d.Finished = c.moment(), chosen == 0 && !s.cut
	if d.Finished && s.request.Kind == interp.Endless {
		d.Unbounded, d.step.Length = d.noDeadline, shutdown.Unknown
	}
	c.End(d.step)
	c.noteOpenStreams(s)
	c.Close(&d.over)
	if s.base != nil && s.Canceled == nil && d.Finished {
		s.Canceled = c.expiry(s.base)
	}
	if chosen == 0 {
		return nil
	}
	if d.Expired == nil && ctx.end.Cause < timeline.ByEarlyTimer {
		d.Expired = c.expiry(ctx)
		d.Interrupted = true
	}
	return ctx.err()
}

func (c *call) joinRequest(s *server, done *interp.Chan) int {
	s.request.Channels = []*interp.Chan{s.idle}
	return c.Join(c.Pos, s.idle, done)
}

// startRequest decides when the request in flight ends.
func (c *call) startRequest(s *server, deadline *interp.Timer) {
	// Drains that overlap end one after another, main's first, so that any that is not awaited is cut off.
	order := time.Duration(slices.Index(c.servers, s) + 1)
	if c.Scenario.Reversed {
		order = time.Duration(len(c.servers)) + 1 - order
	}
	if c.Goroutine == c.Main || s.Kind == nil {
		order = 0
	}
	kind, length := interp.Work, interp.Span{Length: requestTime + order*tick*100}
	switch {
	case c.Scenario.Request == timeline.Brief:
	case c.Scenario.Request == timeline.Slow && deadline != nil && !deadline.Unknown && !deadline.Stopped:
		left := deadline.Due.At - c.Now.At
		length.Length = max(left-requestTime, left/2)
	default:
		kind, length = interp.Endless, interp.Span{Unknown: true}
	}
	m := c.Process
	s.request = c.NewTimer(kind, ir.Site{}, length)
	s.request.Fire = func(at interp.Time) { m.CloseAt(s.idle, at) }
	if m.busy {
		c.resumeRequests(s)
	} else if len(m.streams) > 0 {
		s.request.Fire = func(at interp.Time) { m.awaitStreams(s, at) }
	}
}

func (c *call) stopServers() interp.Value {
	for _, s := range c.running() {
		c.cutOff(s)
	}
	return c.withError(nil)
}

func (c *call) cutOff(s *server) {
	c.noteOpenStreams(s)
	c.noteClosed(s)
	if c.Signalled && !s.idle.Closed {
		fallback := slices.ContainsFunc(s.drains, func(d *drain) bool {
			return d.Ended != 0 || d.Expired != nil || c.servedOut == s || c.Now.Slept && c.Now.At-d.step.Start >= interp.RealTime || c.Now.AtLeast
		})
		if !fallback && s.Stop == nil {
			s.Stop, s.StoppedInMain = &c.Site, c.Goroutine == c.Main
			c.End(c.Begin(c.Site, shutdown.Instant, true))
		}
		s.cut = true
	}
	c.Close(s.idle)
	c.Close(s.ended)
}

// limitedBy returns a context with a library's timeout, as it is set in what v was built from. It is nil for no limit.
func (g *Goroutine) limitedBy(limit known.Limit, v interp.Value, site ir.Site) *contextValue {
	length := interp.Span{Length: limit.Default, Certain: true, LibraryDefault: true}
	if setting, ok := findSetting(v, limit.Settings); ok {
		if n, _ := interp.DefaultInt(setting); n.Int < 0 {
			return nil
		}
		length = g.spanOf(setting)
		length.Length = max(length.Length, interp.RealTime)
	}
	length.SetAt = cmp.Or(length.SetAt, site.Pos)
	return g.withTimeout(nil, length, site)
}

// repaired returns the context that the author meant, where ctx has a timeout that never got to count.
func (g *Goroutine) repaired(ctx *contextValue, end *timeline.ContextEnd) *contextValue {
	if end == nil || end.Cause != timeline.ByEarlyTimer && (end.Cause != timeline.ByStop || end.Derived == nil) {
		return ctx
	}
	for ; ctx.timer == nil; ctx = ctx.parent {
		continue
	}
	if ctx.repaired == nil {
		ctx.repaired = g.withTimeout(nil, ctx.timer.Span, ctx.made)
	}
	return ctx.repaired
}

// letDrainsEnd puts an exit off that would cut drains short in their first instant.
func (g *Goroutine) letDrainsEnd(pos finding.Position) {
	for _, s := range g.servers {
		for _, d := range s.drains {
			switch {
			case d.Ended != 0 || g.Now.AtLeast || g.Now.At-d.step.Start >= interp.RealTime:
			case g == g.Main:
				g.Join(pos, &d.over)
			default:
				g.WokenBy = interp.ByGuess
			}
		}
	}
}

// mayBePremature reports whether a goroutine that w woke may have been woken before its time.
func mayBePremature(w interp.Waker, request timeline.Request) bool {
	return w > interp.ByKnownTimer || w == interp.ByKnownTimer && request == timeline.Brief
}

// The schedule is hostile where it counts: a close is over before a message in hand is,
// a message before a request, and a request before any timer of the program's.
const (
	tick        = time.Nanosecond
	jobTime     = 2 * time.Microsecond
	requestTime = 20 * time.Microsecond
)
