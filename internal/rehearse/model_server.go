package rehearse

import (
	"cmp"
	"slices"
	"time"

	"github.com/gracelint/gracelint/finding"
	"github.com/gracelint/gracelint/internal/course"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
)

type serverState struct {
	// value is the server's struct, and handler what its requests go to.
	value   *structure
	handler value
	// ended is closed when its serve calls return, and idle when its request has ended or been cut off.
	ended, idle *channel
	request     *timer
	cut         bool
	hooks       []value
	base        *contextValue
	listed      bool
	lostTo      *escape
}

// A listener is a net.Listener.
type listener struct {
	closed  channel
	servers []*Server
}

var errNetClosed = &errorValue{name: "net.ErrClosed"}

func init() {
	register("net/http", models{"Server.RegisterOnShutdown": func(c *call) value {
		if s := structOf(c.recv); s != nil {
			server := serverOf(s, c.program.Table.ServerType("net/http.Server"))
			server.hooks = append(server.hooks, c.arg(0))
		}
		return nil
	}})
	listen := func(c *call) value {
		results := c.results()
		stateOf[listener](first(results))
		return results
	}
	calls := models{"Listen": listen, "ListenTCP": listen, "ListenUnix": listen, "ListenConfig.Listen": listen}
	for _, t := range []string{"Listener", "TCPListener", "UnixListener"} {
		calls[t+".Accept"], calls[t+".Close"] = accept, closeListener
	}
	register("net", calls)
}

// listenerOf returns the listener that v is or wraps.
func listenerOf(v value) *listener {
	if l := stateBehind[listener](v); l != nil {
		return l
	}
	return stateOf[listener](v)
}

// stateBehind returns the nearest state of that kind among what v was built from, or nil.
func stateBehind[T any](v value) *T {
	var found *T
	search(v, func(v value) bool {
		if s, ok := v.(*structure); ok {
			found, _ = s.state.(*T)
		}
		return found != nil
	})
	return found
}

func accept(c *call) value {
	c.serves = true
	c.join(c.Pos, &listenerOf(c.recv).closed)
	return c.withError(&errorValue{wraps: []value{errNetClosed}})
}

func closeListener(c *call) value {
	l := listenerOf(c.recv)
	for _, s := range l.servers {
		c.noteClosed(s)
	}
	c.close(&l.closed)
	return c.results()
}

func newServer(kind *known.Server) *Server {
	return &Server{Kind: kind, serverState: serverState{ended: &channel{}, idle: &channel{}}}
}

func serverOf(s *structure, kind *known.Server) *Server {
	outer := s
	if kind.Inner != "" {
		inner := s.field(kind.Inner, pointerTo(structType("net/http.Server")))
		if s = structOf(inner.v); s == nil {
			s = outer
		}
	}
	server, ok := s.state.(*Server)
	if !ok {
		server = newServer(kind)
		server.value, server.Made, s.state = s, s.made, server
	}
	if kind.Router {
		server.handler = outer
	}
	return server
}

func (s *Server) loseTo(e *escape) {
	if e.handler {
		s.StoppedEarly = true
	} else if !s.Lost {
		s.Lost, s.lostTo, s.ended.foreign = true, e, true
	}
}

func (m *machine) list(s *Server) {
	if !s.listed {
		s.listed = true
		m.Servers = append(m.Servers, s)
	}
}

// server returns the server that the call is on, or nil if its receiver is nil.
func (c *call) server() *Server {
	kind := c.entry.Server
	if kind.Type == "" {
		s := newServer(kind)
		s.handler = c.arg(len(c.args) - 1)
		return s
	}
	s := structOf(c.recv)
	if s == nil {
		return nil
	}
	if given := structOf(c.arg(0)); kind.Inner != "" && given != nil && given.typ.Name == "net/http.Server" {
		server := serverOf(given, c.program.Table.ServerType(given.typ.Name))
		server.handler = s
		return server
	}
	return serverOf(s, kind)
}

func (c *call) serve() value {
	s := c.server()
	if s == nil || c.probe != nil {
		// A serve call blocks, even if the rehearsal has mislaid its server.
		c.await(&wait{pos: c.Pos, opaque: true, name: c.Text})
		return c.results()
	}
	c.list(s)
	c.serves = true
	if !s.Started() {
		s.Serve = c.Site
		c.escapes = append(c.escapes, escape{v: c.handlerOf(s), as: handlerType, pos: c.Pos, handler: true})
	}
	w := &wait{pos: c.Pos, ops: receiving(s.ended), name: c.Text}
	if c.paramType(0).Name == "net.Listener" {
		l := listenerOf(c.arg(0))
		l.servers = append(l.servers, s)
		w.ops = append(w.ops, receiving(&l.closed)...)
	}
	if base, ok := s.value.get("BaseContext").(*closure); ok {
		s.base, s.BaseContext = contextOf(c.apply(base)), base.fn.Pos
	}
	if stop, ok := findSetting(tuple(c.args), []string{s.Kind.StopContext}); ok {
		c.drainOn(s, contextOf(stop))
		return c.withError(nil)
	}
	c.inServe = true
	c.await(w)
	c.inServe = false
	if c.signalled {
		c.servedOut = s
	}
	switch {
	case w.chosen > 0 && len(s.Drains) == 0:
		return c.withError(&errorValue{wraps: []value{errNetClosed}, server: s})
	case s.Kind.ErrServerClosed:
		return c.withError(&errorValue{name: errServerClosed, server: s})
	}
	return c.withError(nil)
}

// drainOn is a serve call that drains by itself once ctx is done.
func (c *call) drainOn(s *Server, ctx *contextValue) {
	c.inServe = true
	w := &wait{pos: c.Pos, ops: receiving(ctx.done, s.ended)}
	c.await(w)
	c.inServe = false
	if w.chosen == 0 {
		c.awaitRequests(s, c.limitedBy(s.Kind.Limit, tuple(c.args), c.Site), -1)
	}
}

// noteClosed records the first thing that closes a server's listener.
func (c *call) noteClosed(s *Server) {
	if !c.signalled {
		s.StoppedEarly = true
	} else if !s.Closed.IsValid() {
		s.Closed, s.Delayed = c.Pos, c.now.slept || c.now.atLeast
	}
}

// running returns the server that the call stops, or nil if that serves nothing.
func (c *call) running() *Server {
	s := c.server()
	switch {
	case s == nil:
		return nil
	case s.Started() || c.scenario.Entry != nil:
		c.list(s)
		return s
	case s.value.rest != nil:
		// A server of unknown origin may be another name for one that runs.
		e := &escape{pos: c.Pos, reason: "it may be the one that " + c.Text + " stops"}
		for _, other := range c.Servers {
			if len(other.Drains) == 0 && other.Kind != nil && len(other.Kind.Drain) > 0 {
				other.loseTo(e)
			}
		}
	}
	// A serve call that comes later returns at once.
	c.close(s.ended)
	return nil
}

func (c *call) drain() value {
	s := c.running()
	if s == nil {
		return c.withError(nil)
	}
	ctx, arg := c.contextArg()
	if ctx == nil && c.paramType(0).IsDuration() {
		ctx = c.withTimeout(nil, c.spanOf(c.arg(0)), c.Site)
	}
	for _, hook := range s.hooks {
		c.spawn(c.Site, func(g *goroutine) { g.apply(hook) }, hook)
	}
	s.hooks = nil
	return c.withError(c.awaitRequests(s, ctx, arg))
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
	d.step = c.begin(c.Site, course.AtMost, true)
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
		d.Unbounded, d.step.Length = d.noDeadline, course.Unknown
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

func (c *call) stopServer() value {
	s := c.running()
	if s == nil {
		return c.withError(nil)
	}
	c.noteClosed(s)
	if c.signalled && !s.idle.closed {
		fallback := slices.ContainsFunc(s.Drains, func(d *Drain) bool {
			return d.Ended != 0 || d.Expired != nil || c.servedOut == s || c.now.slept && c.now.at-d.step.Start >= realTime || c.now.atLeast
		})
		if !fallback && s.Stop == nil {
			s.Stop, s.StoppedInMain = &c.Site, c.goroutine == c.main
			c.end(c.begin(c.Site, course.Instant, true))
		}
		s.cut = true
	}
	c.close(s.idle)
	c.close(s.ended)
	return c.withError(nil)
}

func (m *machine) concludeServer(s *Server) {
	s.Side = s.Kind != nil && m.isSide(s)
	if s.Lost && s.Started() && len(s.Drains) == 0 && s.Stop == nil && !s.Side {
		m.lose(s.lostTo.pos, "the server of "+s.Serve.Text+" is not followed, as "+s.lostTo.reason)
	}
	if m.Exit == nil {
		return
	}
	for _, d := range s.Drains {
		d.Awaited = slices.Contains(m.Exit.stamp.steps, d.step)
		if d.Ended == 0 && d.noDeadline && m.scenario.Request != Brief {
			// Nothing waited for it, and nothing would bound it if something did.
			timed := m.Exit.AtLeast || m.Exit.After-d.step.Start >= realTime
			d.Unbounded = !timed && m.firstTimer(func(t *timer) bool { return !t.early && t.kind >= sleeping && t.Text != "" && t.bounds() }) == nil
		}
	}
}

// bounds reports whether t could cut a wait short, unlike the deadline of some other drain.
func (t *timer) bounds() bool {
	return t.starts || slices.ContainsFunc(t.waiters(), func(w *wait) bool { return !w.internal })
}

// limitedBy returns a context with a library's timeout, as it is set in what v was built from. It is nil for no limit.
func (g *goroutine) limitedBy(limit known.Limit, v value, site Site) *contextValue {
	length := span{length: limit.Default, certain: true, libraryDefault: true}
	if setting, ok := findSetting(v, limit.Settings); ok {
		if n, _ := usualNumber(setting); n.n < 0 {
			return nil
		}
		length = g.spanOf(setting)
	}
	length.length = max(length.length, realTime)
	length.setAt = cmp.Or(length.setAt, site.Pos)
	return g.withTimeout(nil, length, site)
}

// atWork reports whether g is blocked because it serves or consumes, and not because start-up is held up.
func (g *goroutine) atWork() bool { return g.inServe || g.consumes && !g.ahead().Has(reach.Serves) }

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
