package rehearse

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// An owned service is one that a framework runs and drains.
type owned struct {
	server *Server
	// stop is closed when the program asks it to stop, and drained when that is done.
	stop, drained channel
	// background is true if no call waits for it, so that the one that stops it drains.
	background bool
	// runnables are the program's own parts, which it starts and waits for.
	runnables []value
}

func init() {
	register("github.com/go-kratos/kratos/v2", models{"App.Run": kratosRun, "New": registration, "Server": registration})
	for _, hook := range []string{"BeforeStart", "AfterStart", "BeforeStop", "AfterStop"} {
		register("github.com/go-kratos/kratos/v2", models{hook: registration})
	}
	register("github.com/zeromicro/go-zero/core/proc", models{"SetTimeToForceQuit": func(c *call) value {
		c.singleton(goZero).set("WaitTime", c.arg(0))
		return nil
	}})
}

const goZero = "go-zero"

// registration is an option or a constructor whose arguments a model will find again.
func registration(c *call) value { return c.results() }

func (c *call) owned() *owned {
	o := stateOf[owned](c.recv)
	if o.server == nil {
		o.server = newServer(nil)
		o.server.Consumes = c.entry.Owner.Consumes
	}
	return o
}

func (c *call) owner() value {
	o, kind := c.owned(), c.entry.Owner
	switch c.entry.Role {
	case known.OwnerAdd:
		o.runnables = append(o.runnables, c.arg(0))
	case known.OwnerStart:
		c.startOwned(o)
		o.background = true
	case known.OwnerStop:
		c.close(&o.stop)
		if o.background {
			c.drainOwned(o)
		} else if o.server.Started() && kind.Consumes {
			c.join(c.Pos, &o.drained)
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
			c.join(c.Pos, parts.empty, limit.done)
		}
	}
	return c.withError(nil)
}

// methodOrFunc returns a function that calls v if it is one, and else v's method of that name.
func methodOrFunc(v value, name string) value {
	if isFunc(v) {
		return v
	}
	return &native{holds: []value{v}, run: func(c *call) value {
		results, _ := c.callMethod(v, name, c.Pos, c.args...)
		return results
	}}
}

func (c *call) startOwned(o *owned) {
	c.list(o.server)
	c.serves = true
	o.server.Serve = c.Site
	c.exposed = append(c.exposed, c.args...)
}

// ownersSignals subscribes as the owner does, and returns the channel, or nil if it leaves signals to the program.
func (c *call) ownersSignals() *channel {
	signals := c.entry.Owner.Signals
	search(c.recv, func(v value) bool {
		plugin, ok := v.(*libraryFunc)
		if ok && strings.HasSuffix(plugin.name, "/plugin.SignalsHandler") {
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
func (c *call) awaitStop(o *owned, signals *channel) {
	w := &wait{pos: c.Pos, ops: receiving(signals, &o.stop, o.server.ended)}
	for i, arg := range c.args {
		if stop, ok := plain(arg).(*channel); ok {
			w.ops = append(w.ops, receiving(stop)...)
		} else if _, at := c.contextArg(); at == i {
			w.ops = append(w.ops, receiving(c.contextOf(arg).done)...)
		}
	}
	c.inServe = true
	c.await(w)
	c.inServe = false
}

// drainOwned drains within the owner's limit, which it returns.
func (c *call) drainOwned(o *owned) *contextValue {
	kind := c.entry.Owner
	limit := c.limitedBy(kind.Limit, tuple{c.singleton(goZero), c.recv, tuple(c.args)}, c.Site)
	if kind.Delay > 0 && c.signalled {
		delay := c.Site
		delay.Text += " (delay)"
		c.sleep(delay, span{length: kind.Delay, certain: true, libraryDefault: true})
	}
	c.awaitRequests(o.server, limit, -1)
	c.close(o.server.idle)
	c.close(&o.drained)
	// The bound is the framework's business, not a fault of the call.
	for _, d := range o.server.Drains {
		d.Expired, d.Unbounded, d.noDeadline = nil, false, false
	}
	return limit
}

// optionArgs returns the arguments of every option of that name that v was built with.
func optionArgs(v value, name string) (args []value, given bool) {
	app, ok := plain(v).(*unknown)
	if !ok {
		return nil, false
	}
	for _, held := range app.holds {
		if option, ok := plain(held).(*unknown); ok && strings.HasSuffix(option.from, "."+name) {
			args, given = append(args, option.holds...), true
		}
	}
	return args, given
}

// kratosRun follows App.Run: hooks, then all servers in parallel, under one deadline.
func kratosRun(c *call) value {
	o := c.owned()
	ctx := c.newContext(nil, c.Site)
	hooks := func(name string) {
		fns, _ := optionArgs(c.recv, name)
		for _, fn := range fns {
			c.apply(fn, ctx)
		}
	}
	servers, _ := optionArgs(c.recv, "Server")
	own := slices.DeleteFunc(servers, isUnknown)
	c.roots = append(c.roots, own...)
	hooks("BeforeStart")
	c.startOwned(o)
	all := &group{}
	for _, s := range own {
		c.goIn(all, methodOrFunc(s, "Start"), ctx)
	}
	hooks("AfterStart")
	var signals *channel
	if list, given := optionArgs(c.recv, "Signal"); given {
		signals = &channel{room: 1}
		s := c.subscribeTo(list, false)
		s.Direct = false
		c.relay(s, signals)
	} else {
		signals = c.ownersSignals()
	}
	c.awaitStop(o, signals)
	hooks("BeforeStop")
	c.cancelFrom(ctx, c.Site)
	for _, s := range own {
		if limit := c.limitedBy(c.entry.Owner.Limit, c.recv, c.Site); limit != nil {
			c.goIn(all, methodOrFunc(s, "Stop"), limit)
		}
	}
	c.drainOwned(o)
	if all.count > 0 {
		all.loseCount()
		c.wait(all)
	}
	ctx = c.newContext(nil, c.Site)
	hooks("AfterStop")
	return c.withError(nil)
}
