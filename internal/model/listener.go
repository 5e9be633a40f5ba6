package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
)

// A listener is a net.Listener.
type listener struct {
	// closed is closed by its Close, and released by the drain or the stop of a server that uses it.
	closed, released interp.Chan
	servers          []*server
}

var errNetClosed = &interp.Error{Name: "net.ErrClosed"}

func init() {
	listen := func(c *call) interp.Value {
		results := c.results()
		interp.StateOf[listener](interp.First(results))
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
func listenerOf(v interp.Value) *listener {
	if l := interp.StateBehind[listener](v); l != nil {
		return l
	}
	return interp.StateOf[listener](v)
}

func accept(c *call) interp.Value {
	c.serves = true
	c.Join(c.Pos, &listenerOf(c.recv).closed)
	return c.withError(&interp.Error{Wraps: []interp.Value{errNetClosed}})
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
