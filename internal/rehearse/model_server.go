package rehearse

import (
	"cmp"
	"slices"
	"strings"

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
	listener    *listener
	hooks       []value
	base        *contextValue
	// inner is true if it is a field of a framework's server.
	listed, inner bool
	lostTo        *escape
}

const httpServer = "net/http.Server"

func init() {
	register("net/http", models{"Server.RegisterOnShutdown": func(c *call) value {
		if s := structOf(c.recv); s != nil {
			server := c.httpServerOf(s)
			server.hooks = append(server.hooks, c.arg(0))
		}
		return nil
	}})
}

func newServer(kind *known.Server) *Server {
	return &Server{Kind: kind, serverState: serverState{ended: &channel{}, idle: &channel{}}}
}

// serversOf returns the server that outer is, or those in its fields that do its work.
func serversOf(outer *structure, kind *known.Server) []*Server {
	if len(kind.Inner) == 0 {
		return []*Server{serverOf(outer, outer, kind)}
	}
	var servers []*Server
	for _, field := range kind.Inner {
		s := serverOf(cmp.Or(structOf(outer.field(field, pointerTo(structType(httpServer))).v), outer), outer, kind)
		s.inner = true
		servers = append(servers, s)
	}
	return servers
}

func (m *machine) httpServerOf(s *structure) *Server {
	return serverOf(s, s, m.program.Table.ServerType(httpServer))
}

func serverOf(s, outer *structure, kind *known.Server) *Server {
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

// server returns the server that a serve call starts, or nil if its receiver is nil.
func (c *call) server() *Server {
	kind, outer := c.entry.Server, structOf(c.recv)
	for _, arg := range c.args {
		if given := structOf(arg); given != nil && given.typ.Name == httpServer {
			s := c.httpServerOf(given)
			if kind.Router {
				s.handler = outer
			}
			return s
		}
	}
	switch {
	case kind.Type == "":
		s := newServer(kind)
		s.handler = c.arg(len(c.args) - 1)
		return s
	case outer == nil:
		return nil
	}
	servers := serversOf(outer, kind)
	if strings.Contains(c.name(), "TLS") {
		return servers[0]
	}
	return servers[len(servers)-1]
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
		c.escapes = append(c.escapes, escape{v: c.handlerOf(s), as: handlerType, site: c.Site, handler: true})
	}
	w := &wait{pos: c.Pos, ops: receiving(s.ended), name: c.Text}
	if c.paramType(0).Name == "net.Listener" {
		l := listenerOf(c.arg(0))
		l.servers, s.listener = append(l.servers, s), l
		w.ops = append(w.ops, receiving(&l.closed)...)
	}
	if base, ok := s.value.get("BaseContext").(*closure); ok {
		s.base, s.BaseContext = c.contextOf(c.apply(base)), base.fn.Pos
	}
	if stop, ok := findSetting(tuple(c.args), []string{s.Kind.StopContext}); ok {
		c.drainOn(s, c.contextOf(stop))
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

func (m *machine) concludeServer(s *Server) {
	s.Side = s.Kind != nil && m.isSide(s)
	if s.Lost && s.Started() && len(s.Drains) == 0 && s.Stop == nil && !s.Side {
		m.lose(s.lostTo.site.Pos, "the server of "+s.Serve.Text+" is not followed, as "+s.lostTo.reason)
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

// atWork reports whether g is blocked because it serves or consumes, and not because start-up is held up.
func (g *goroutine) atWork() bool { return g.inServe || g.consumes && !g.ahead().Has(reach.Serves) }
