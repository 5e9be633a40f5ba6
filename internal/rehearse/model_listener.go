package rehearse

// A listener is a net.Listener.
type listener struct {
	closed  channel
	servers []*Server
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
