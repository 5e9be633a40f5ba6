package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A server is a timeline.Server while it runs.
type server struct {
	timeline.Server
	drains []*drain
	// value is the server's struct, and handler what its requests go to.
	value   *interp.Struct
	handler interp.Value
	// ended is closed when its serve calls return, and idle when its request has ended or been cut off.
	ended, idle *interp.Chan
	request     *interp.Timer
	cut         bool
	listener    *listener
	hooks       []interp.Value
	base        *contextValue
	// inner is true if it is a field of a framework's server.
	listed, inner bool
	lostTo        *escape
	// draining is closed halfway through its drain, in a Busy run.
	draining     interp.Chan
	streamsNoted bool
}

const httpServer = "net/http.Server"

func init() {
	register("net/http", models{"Server.RegisterOnShutdown": func(c *call) interp.Value {
		if s := interp.StructOf(c.recv); s != nil {
			server := c.httpServerOf(s)
			server.hooks = append(server.hooks, c.arg(0))
		}
		return nil
	}})
}

func newServer(kind *known.Server) *server {
	return &server{Server: timeline.Server{Kind: kind}, ended: &interp.Chan{}, idle: &interp.Chan{}}
}

// serversOf returns the server that outer is, or those in its fields that do its work.
func serversOf(outer *interp.Struct, kind *known.Server) []*server {
	if len(kind.Inner) == 0 {
		return []*server{serverOf(outer, outer, kind)}
	}
	var servers []*server
	for _, field := range kind.Inner {
		s := serverOf(cmp.Or(interp.StructOf(outer.Field(field, interp.PointerTo(interp.StructType(httpServer))).Value), outer), outer, kind)
		s.inner = true
		servers = append(servers, s)
	}
	return servers
}

func (m *Process) httpServerOf(s *interp.Struct) *server {
	return serverOf(s, s, m.Program.Table.ServerType(httpServer))
}

func serverOf(s, outer *interp.Struct, kind *known.Server) *server {
	server, ok := s.State.(*server)
	if !ok {
		server = newServer(kind)
		server.value, server.Made, s.State = s, s.Made, server
	}
	if kind.Router {
		server.handler = outer
	}
	return server
}

func (s *server) loseTo(e *escape) {
	if e.handler {
		s.StoppedEarly = true
	} else if !s.Lost {
		s.Lost, s.lostTo, s.ended.Foreign = true, e, true
	}
}

func (m *Process) list(s *server) {
	if !s.listed {
		s.listed = true
		m.servers = append(m.servers, s)
	}
}

// servedBy returns the server that a serve call starts, or nil if its receiver is nil.
func (c *call) servedBy() *server {
	kind, outer := c.entry.Server, interp.StructOf(c.recv)
	for _, arg := range c.args {
		if given := interp.StructOf(arg); given != nil && given.Type.Name == httpServer {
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

func (c *call) serve() interp.Value {
	s := c.servedBy()
	if s == nil || c.Probe != nil {
		// A serve call blocks, even if the run has mislaid its server.
		c.Await(&interp.Wait{Pos: c.Pos, Opaque: true, Name: c.Text})
		return c.results()
	}
	c.list(s)
	c.serves = true
	if !s.Started() {
		s.Serve, s.Setting = c.Site, c.EnabledBy()
		c.escapes = append(c.escapes, escape{v: c.handlerOf(s), as: handlerType, site: c.Site, handler: true})
	}
	w := &interp.Wait{Pos: c.Pos, Cases: interp.Receiving(s.ended), Name: c.Text}
	if c.paramType(0).Name == "net.Listener" {
		l := listenerOf(c.arg(0))
		l.servers, s.listener = append(l.servers, s), l
		w.Cases = append(w.Cases, interp.Receiving(&l.closed)...)
	}
	c.findBaseContext(s)
	if stop, ok := findSetting(interp.Tuple(c.args), []string{s.Kind.StopContext}); ok {
		c.drainOn(s, c.contextOf(stop))
		return c.withError(nil)
	}
	c.inServe = true
	c.Await(w)
	c.inServe = false
	if c.Signalled {
		c.servedOut, c.Returned = s, s
	}
	switch {
	case w.Chosen > 0 && len(s.drains) == 0:
		return c.withError(&interp.Error{Wraps: []interp.Value{errNetClosed}, State: s})
	case s.Kind.ErrServerClosed:
		return c.withError(&interp.Error{Name: errServerClosed, State: s})
	}
	return c.withError(nil)
}

// findBaseContext works out the context that s gives its requests, if the program has a say in it.
func (c *call) findBaseContext(s *server) {
	if fn, ok := s.value.Get("BaseContext").(*interp.Closure); ok {
		s.base, s.BaseContext, s.BaseField = c.contextOf(c.Apply(fn)), fn.Func.Pos, "BaseContext"
	}
	if fn, ok := s.value.Get("ConnContext").(*interp.Closure); ok {
		given := c.newContext(s.base, c.Site)
		if s.base = c.contextOf(c.Apply(fn, given)); s.BaseField == "" || !s.base.descendsFrom(given) {
			s.BaseContext, s.BaseField = fn.Func.Pos, "ConnContext"
		}
	}
}

// drainOn is a serve call that drains by itself once ctx is done.
func (c *call) drainOn(s *server, ctx *contextValue) {
	c.inServe = true
	w := &interp.Wait{Pos: c.Pos, Cases: interp.Receiving(ctx.done, s.ended)}
	c.Await(w)
	c.inServe = false
	if w.Chosen == 0 {
		c.awaitRequests(s, c.limitedBy(s.Kind.Limit, interp.Tuple(c.args), c.Site), -1)
	}
}

func (m *Process) concludeServer(s *server) {
	s.Side = s.Kind != nil && m.isSide(s)
	if s.Kind != nil {
		if table, _ := routesOf(m.handlerOf(s)); table != nil {
			s.Routes = len(table.list)
		}
	}
	if s.Lost && s.Started() && len(s.drains) == 0 && !s.Side {
		m.Lose(s.lostTo.site.Pos, "the server of "+s.Serve.Text+" is not followed, as "+s.lostTo.reason)
	}
	if m.ending == nil {
		return
	}
	for _, d := range s.drains {
		d.Awaited = slices.Contains(m.ending.now.Steps, d.step)
		if d.Ended == 0 && d.noDeadline && m.Scenario.Request != timeline.Brief {
			// Nothing waited for it, and nothing would bound it if something did.
			timed := m.ending.AtLeast || m.ending.After-d.step.Start >= interp.RealTime
			d.Unbounded = !timed && m.FirstTimer(func(t *interp.Timer) bool { return !t.Early && t.Kind >= interp.Sleeping && t.Text != "" && bounds(t) }) == nil
		}
	}
}

// bounds reports whether t could cut a wait short, unlike the deadline of some other drain.
func bounds(t *interp.Timer) bool {
	return t.Starts || slices.ContainsFunc(t.Waiters(), func(w *interp.Wait) bool { return !w.Internal })
}

// atWork reports whether g is blocked because it serves or consumes, and not because start-up is held up.
func (g *Goroutine) atWork() bool { return g.inServe || g.Consumes && !g.Ahead().Has(reach.Serves) }
