package rehearse

import "slices"

// A listener is a net.Listener.
type listener struct {
	// closed is closed by its Close, and released by the drain or the stop of a server that uses it.
	closed, released channel
	servers          []*Server
}

var errNetClosed = &errorValue{name: "net.ErrClosed"}

func init() {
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
	register("github.com/soheilhy/cmux", models{"New": registration, "CMux.Serve": serveShared})
}

// listenerOf returns the listener that v is or wraps.
func listenerOf(v value) *listener {
	if l := stateBehind[listener](v); l != nil {
		return l
	}
	return stateOf[listener](v)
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

// serveShared is cmux's Serve. Its listeners all close the one that they share, so it returns as soon as any of their servers starts to drain.
func serveShared(c *call) value {
	l := listenerOf(c.recv)
	c.serves, c.inServe = true, true
	c.await(&wait{pos: c.Pos, ops: receiving(&l.closed, &l.released), name: c.Text})
	c.inServe = false
	err := &errorValue{wraps: []value{errNetClosed}}
	if i := slices.IndexFunc(l.servers, func(s *Server) bool { return s.Closed.IsValid() }); i >= 0 {
		err.server, c.servedOut = l.servers[i], l.servers[i]
	}
	return err
}
