package model

import (
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// An owned service is one that a framework runs and drains.
type owned struct {
	server *server
	// stop is closed when the program asks it to stop, and drained when that is done.
	stop, drained interp.Chan
	// background is true if no call waits for it, so that the one that stops it drains.
	background bool
	// runnables are the program's own parts, which it starts and waits for.
	runnables []interp.Value
}

func init() {
	register("github.com/zeromicro/go-zero/core/proc", models{"SetTimeToForceQuit": func(c *call) interp.Value {
		c.singleton(goZero).Set("WaitTime", c.arg(0))
		return nil
	}})
}

const goZero = "go-zero"

// registration is an option or a constructor whose arguments a model will find again.
func registration(c *call) interp.Value { return c.results() }

func (c *call) owned() *owned {
	o := interp.StateOf[owned](c.recv)
	if o.server == nil {
		o.server = newServer(nil)
		kind := c.entry.Owner
		o.server.Consumes = kind.Consumes || len(kind.Routes) > 0 && !c.Program.CallsByName(kind.Routes)
	}
	return o
}

func (c *call) owner() interp.Value {
	o, kind := c.owned(), c.entry.Owner
	switch c.entry.Role {
	case known.OwnerAdd:
		o.runnables = append(o.runnables, c.arg(0))
	case known.OwnerStart:
		c.startOwned(o)
		o.background = true
	case known.OwnerStop:
		c.Close(&o.stop)
		if o.background {
			c.drainOwned(o)
		} else if o.server.Started() && kind.Consumes {
			c.Join(c.Pos, &o.drained)
		}
	default:
		c.startOwned(o)
		ctx := c.newContext(nil, c.Site)
		parts := &group{}
		for _, r := range o.runnables {
			c.goIn(parts, methodOrFunc(r, "Start"), ctx)
		}
		c.awaitStop(o, c.ownersSignals())
		c.cancelFrom(ctx, c.Site)
		limit := c.drainOwned(o)
		if parts.count > 0 && limit != nil {
			c.Join(c.Pos, parts.empty, limit.done)
		}
	}
	return c.withError(nil)
}

// methodOrFunc returns a function that calls v if it is one, and else v's method of that name.
func methodOrFunc(v interp.Value, name string) interp.Value {
	if isFunc(v) {
		return v
	}
	return &interp.Native{Holds: []interp.Value{v}, Run: native(func(c *call) interp.Value {
		results, _ := c.CallMethod(v, name, c.Pos, c.args...)
		return results
	})}
}

func (c *call) startOwned(o *owned) {
	c.list(o.server)
	c.serves = true
	o.server.Serve, o.server.Setting = c.Site, c.EnabledBy()
	c.exposed = append(c.exposed, c.args...)
}

// ownersSignals subscribes as the owner does, and returns the channel, or nil if it leaves signals to the program.
func (c *call) ownersSignals() *interp.Chan {
	signals := c.entry.Owner.Signals
	interp.Search(c.recv, func(v interp.Value) bool {
		plugin, ok := v.(*interp.External)
		if ok && strings.HasSuffix(plugin.Name, "/plugin.SignalsHandler") {
			signals = []shutdown.Signal{shutdown.SIGINT, shutdown.SIGTERM}
		}
		return false
	})
	if len(signals) == 0 {
		return nil
	}
	return c.subscribeFixed(signals...)
}

// awaitStop blocks until the owner gets a signal, is told to stop, or its context or stop channel ends.
func (c *call) awaitStop(o *owned, signals *interp.Chan) {
	w := &interp.Wait{Pos: c.Pos, Cases: interp.Receiving(signals, &o.stop, o.server.ended)}
	for i, arg := range c.args {
		if stop, ok := interp.Unwrap(arg).(*interp.Chan); ok {
			w.Cases = append(w.Cases, interp.Receiving(stop)...)
		} else if _, at := c.contextArg(); at == i {
			w.Cases = append(w.Cases, interp.Receiving(c.contextOf(arg).done)...)
		}
	}
	c.inServe = true
	c.Await(w)
	c.inServe = false
}

// drainOwned drains within the owner's limit, which it returns.
func (c *call) drainOwned(o *owned) *contextValue {
	kind := c.entry.Owner
	limit := c.limitedBy(kind.Limit, interp.Tuple{c.singleton(goZero), c.recv, interp.Tuple(c.args)}, c.Site)
	if kind.Delay > 0 && c.Signalled {
		delay := c.Site
		delay.Text += " (delay)"
		c.sleep(delay, interp.Span{Length: kind.Delay, Certain: true, LibraryDefault: true})
	}
	c.awaitRequests(o.server, limit, -1)
	c.Close(o.server.idle)
	c.Close(&o.drained)
	// The bound is the framework's business, not a fault of the call.
	for _, d := range o.server.drains {
		d.Expired, d.Unbounded, d.noDeadline = nil, false, false
	}
	return limit
}
