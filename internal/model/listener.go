package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A listener is a net.Listener.
type listener struct {
	// closed is closed by its Close, and released by the drain or the stop of a server that uses it.
	closed, released interp.Chan
	servers          []*server
	// loop is the server that a loop around its Accept is.
	loop *server
	// timed is true if its Accept has a deadline.
	timed bool
	// local is true for a Unix socket. A loop that accepts on one takes the commands of an operator, and no traffic.
	local bool
}

var errNetClosed = &interp.Error{Name: "net.ErrClosed"}

func init() {
	listen := func(c *call) interp.Value {
		results := c.results()
		interp.StateOf[listener](interp.First(results)).local = slices.ContainsFunc(c.args, func(v interp.Value) bool {
			network, _ := interp.DefaultText(v)
			return network == "unix"
		})
		return results
	}
	calls := models{"Listen": listen, "ListenTCP": listen, "ListenUnix": listen, "ListenConfig.Listen": listen}
	for _, t := range []string{"Listener", "TCPListener", "UnixListener"} {
		calls[t+".Accept"], calls[t+".Close"] = accept, closeListener
	}
	calls["TCPListener.AcceptTCP"], calls["UnixListener.AcceptUnix"] = accept, accept
	register("net", calls)
	register("github.com/soheilhy/cmux", models{"New": registration, "CMux.Serve": serveShared})
}

// listenerOf returns the listener that v is or wraps.
func listenerOf(v interp.Value) *listener {
	if l := interp.StateBehind[listener](v); l != nil {
		return l
	}
	return interp.StateOf[listener](v)
}

// accept blocks until the listener is closed. Only a Busy run has a connection for it.
func accept(c *call) interp.Value {
	l := listenerOf(c.recv)
	c.serves = true
	if loops := c.endlessLoops(); l.loop == nil && !l.local && !c.Signalled && c.job == nil && len(loops) > 0 && !c.Pos.InDependency() && (reach.Accepts(loops[0].Body) || c.outsideOwnFrame(loops[0])) {
		l.loop = newServer(nil)
		l.loop.Serve, l.loop.Setting, l.loop.Accepts, l.loop.ended = c.Site, c.EnabledBy(), true, &l.closed
		l.servers = append(l.servers, l.loop)
		c.list(l.loop)
	}
	w := &interp.Wait{Pos: c.Pos, Cases: interp.Receiving(&l.closed, nil, nil), Name: c.Text, Internal: true}
	if l.loop != nil && !c.accepted && !c.isRequest() {
		w.Cases[1].Chan = &c.arrivals
	}
	blocker := timeline.OnAccept
	if l.timed {
		w.Cases[2].Chan, blocker = c.signalSent(), 0
	}
	if c.job != nil && c.job.server != nil && c.job.owner == c.Goroutine {
		c.job = nil
	}
	c.inServe = true
	c.blockIn(blocker, w)
	c.inServe = false
	switch w.Chosen {
	case 1:
		c.accepted = true
		c.takeJob(&job{origin: timeline.FromConnection, source: c.Pos, server: l.loop}, nil)
		return c.connected(&connection{job: c.job})
	case 2:
		c.BlindOps++
		return c.withError(&interp.Unknown{Type: interp.ErrorType, Default: &interp.Error{}, HasDefault: true})
	}
	return c.withError(&interp.Error{Wraps: []interp.Value{errNetClosed}})
}

// outsideOwnFrame reports whether l is a loop of one of the callers of g's function.
func (g *Goroutine) outsideOwnFrame(l *interp.Loop) bool {
	return !slices.ContainsFunc(g.Frame().Cursors, func(c *interp.Cursor) bool { return c.Loop == l })
}

func closeListener(c *call) interp.Value {
	l := listenerOf(c.recv)
	for _, s := range l.servers {
		c.noteClosed(s)
	}
	c.Close(&l.closed)
	return c.results()
}

// serveShared is cmux's Serve. Its listeners all close the one that they share, so it returns as soon as any of their servers starts to drain.
func serveShared(c *call) interp.Value {
	l := listenerOf(c.recv)
	c.serves, c.inServe = true, true
	c.Await(&interp.Wait{Pos: c.Pos, Cases: interp.Receiving(&l.closed, &l.released), Name: c.Text})
	c.inServe = false
	err := &interp.Error{Wraps: []interp.Value{errNetClosed}}
	if i := slices.IndexFunc(l.servers, func(s *server) bool { return s.Closed.IsValid() }); i >= 0 {
		err.State, c.servedOut, c.Returned = l.servers[i], l.servers[i], l.servers[i]
	}
	return err
}
