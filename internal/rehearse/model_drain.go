package rehearse

import (
	"cmp"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// noteClosed records the first thing that closes a server's listener.
func (c *call) noteClosed(s *Server) {
	if !c.signalled {
		s.StoppedEarly = true
	} else if !s.Closed.IsValid() {
		s.Closed, s.Delayed = c.Pos, c.now.slept || c.now.atLeast
	}
	if s.listener != nil {
		c.close(&s.listener.released)
	}
}

// running returns the servers that the call stops, without those that serve nothing.
func (c *call) running() []*Server {
	outer := structOf(c.recv)
	if outer == nil {
		return nil
	}
	servers := serversOf(outer, c.entry.Server)
	if c.scenario.Entry != nil && !slices.ContainsFunc(servers, (*Server).Started) {
		// The library's caller has started it.
		c.list(servers[0])
		return servers[:1]
	}
	return slices.DeleteFunc(servers, func(s *Server) bool { return !c.isRunning(s) })
}

func (c *call) isRunning(s *Server) bool {
	if !s.Started() && s.Lost && c.signalled {
		// It was handed to code with no model, which must have started it.
		s.Serve = s.lostTo.site
	}
	if s.Started() {
		c.list(s)
		return true
	}
	if s.value.rest != nil && !s.inner && !c.isFieldOfServer(s.value.rest) {
		// A server of unknown origin may be another name for one that runs.
		e := &escape{site: c.Site, reason: "it may be the one that " + c.Text + " stops"}
		for _, other := range c.Servers {
			if len(other.Drains) == 0 && other.Kind != nil && len(other.Kind.Drain) > 0 {
				other.loseTo(e)
			}
		}
	}
	// A serve call that comes later returns at once.
	c.close(s.ended)
	return false
}

// isFieldOfServer reports whether u is one of a framework's own servers, such as echo's Server.
func (m *machine) isFieldOfServer(u *unknown) bool {
	outer := structOf(u.parent)
	return outer != nil && u.from == "" && m.program.Table.ServerType(outer.typ.Name) != nil
}

func (c *call) drain() value {
	ctx, arg := c.contextArg()
	for _, s := range c.running() {
		if ctx == nil && c.paramType(0).IsDuration() {
			ctx = c.withTimeout(nil, c.spanOf(c.arg(0)), c.Site)
		}
		for _, hook := range s.hooks {
			c.spawn(c.Site, func(g *goroutine) { g.apply(hook) }, hook)
		}
		s.hooks = nil
		if err := c.awaitRequests(s, ctx, arg); err != nil {
			return c.withError(err)
		}
	}
	return c.withError(nil)
}

// awaitRequests drains s under ctx, which may be nil, and returns the drain's error.
func (c *call) awaitRequests(s *Server, ctx *contextValue, arg int) value {
	c.noteClosed(s)
	c.serves = true
	if s.Kind == nil || !s.Kind.ServeWaits {
		c.close(s.ended)
	}
	defer func() { c.close(s.ended) }()
	if !c.signalled {
		return nil
	}
	d := &Drain{ContextUse: ContextUse{Site: c.Site, Arg: arg, Expired: c.expiry(ctx)}, Started: c.moment(), InMain: c.goroutine == c.main}
	d.step = c.begin(c.Site, shutdown.AtMost, true)
	s.Drains = append(s.Drains, d)
	if c.scenario.Mended {
		ctx = c.mended(ctx, d.Expired)
	}
	var deadline *timer
	var done *channel
	if ctx != nil {
		deadline, done = ctx.deadline(), ctx.done
	}
	d.noDeadline = deadline == nil && !done.isForeign() && d.Expired == nil
	if deadline != nil {
		deadline.describe(d.step)
	}
	if ctx != nil && c.isDone(ctx) && c.scenario.Request == Brief {
		// The rest is judged as if the context were mended, so that mending it brings no new finding.
		done = nil
	}
	if s.request == nil {
		c.startRequest(s, deadline)
	}
	chosen := c.joinRequest(s, done)
	d.Ended, d.Finished = c.moment(), chosen == 0 && !s.cut
	if d.Finished && s.request.kind == endless {
		d.Unbounded, d.step.Length = d.noDeadline, shutdown.Unknown
	}
	c.end(d.step)
	c.close(&d.over)
	if s.base != nil && s.Canceled == nil && d.Finished {
		s.Canceled = c.expiry(s.base)
	}
	if chosen == 0 {
		return nil
	}
	if d.Expired == nil && ctx.end.Cause < ByEarlyTimer {
		d.Expired = c.expiry(ctx)
		d.Interrupted = true
	}
	return ctx.err()
}

func (c *call) joinRequest(s *Server, done *channel) int {
	s.request.channels = []*channel{s.idle}
	return c.join(c.Pos, s.idle, done)
}

// startRequest decides when the request in flight ends.
func (c *call) startRequest(s *Server, deadline *timer) {
	// Drains that overlap end one after another, main's first, so that any that is not awaited is cut off.
	order := time.Duration(slices.Index(c.Servers, s) + 1)
	if c.scenario.Reversed {
		order = time.Duration(len(c.Servers)) + 1 - order
	}
	if c.goroutine == c.main || s.Kind == nil {
		order = 0
	}
	kind, length := work, span{length: requestTime + order*tick*100}
	switch {
	case c.scenario.Request == Brief:
	case c.scenario.Request == Slow && deadline != nil && !deadline.unknown && !deadline.stopped:
		left := deadline.due.at - c.now.at
		length.length = max(left-requestTime, left/2)
	default:
		kind, length = endless, span{unknown: true}
	}
	m := c.machine
	s.request = c.newTimer(kind, Site{}, length)
	s.request.fire = func(at stamp) { m.closeAt(s.idle, at) }
}

func (c *call) stopServers() value {
	for _, s := range c.running() {
		c.cutOff(s)
	}
	return c.withError(nil)
}

func (c *call) cutOff(s *Server) {
	c.noteClosed(s)
	if c.signalled && !s.idle.closed {
		fallback := slices.ContainsFunc(s.Drains, func(d *Drain) bool {
			return d.Ended != 0 || d.Expired != nil || c.servedOut == s || c.now.slept && c.now.at-d.step.Start >= realTime || c.now.atLeast
		})
		if !fallback && s.Stop == nil {
			s.Stop, s.StoppedInMain = &c.Site, c.goroutine == c.main
			c.end(c.begin(c.Site, shutdown.Instant, true))
		}
		s.cut = true
	}
	c.close(s.idle)
	c.close(s.ended)
}

// limitedBy returns a context with a library's timeout, as it is set in what v was built from. It is nil for no limit.
func (g *goroutine) limitedBy(limit known.Limit, v value, site Site) *contextValue {
	length := span{length: limit.Default, certain: true, libraryDefault: true}
	if setting, ok := findSetting(v, limit.Settings); ok {
		if n, _ := usualNumber(setting); n.n < 0 {
			return nil
		}
		length = g.spanOf(setting)
		length.length = max(length.length, realTime)
	}
	length.setAt = cmp.Or(length.setAt, site.Pos)
	return g.withTimeout(nil, length, site)
}

// mended returns the context that the author meant, where ctx has a timeout that never got to count.
func (g *goroutine) mended(ctx *contextValue, end *ContextEnd) *contextValue {
	if end == nil || end.Cause != ByEarlyTimer && (end.Cause != ByStop || end.Derived == nil) {
		return ctx
	}
	for ; ctx.timer == nil; ctx = ctx.parent {
		continue
	}
	if ctx.mended == nil {
		ctx.mended = g.withTimeout(nil, ctx.timer.span, ctx.made)
	}
	return ctx.mended
}

// letDrainsEnd puts an exit off that would cut drains short in their first instant.
func (g *goroutine) letDrainsEnd(pos finding.Position) {
	for _, s := range g.Servers {
		for _, d := range s.Drains {
			switch {
			case d.Ended != 0 || g.now.atLeast || g.now.at-d.step.Start >= realTime:
			case g == g.main:
				g.join(pos, &d.over)
			default:
				g.wokenBy = byGuess
			}
		}
	}
}
