package model

import (
	"slices"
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
	register("github.com/go-kratos/kratos/v2", models{"App.Run": kratosRun, "New": registration, "Server": registration})
	for _, hook := range []string{"BeforeStart", "AfterStart", "BeforeStop", "AfterStop"} {
		register("github.com/go-kratos/kratos/v2", models{hook: registration})
	}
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
		o.server.Consumes = c.entry.Owner.Consumes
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
	o.server.Serve = c.Site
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

// optionArgs returns the arguments of every option of that name that v was built with.
func optionArgs(v interp.Value, name string) (args []interp.Value, given bool) {
	app, ok := interp.Unwrap(v).(*interp.Unknown)
	if !ok {
		return nil, false
	}
	for _, held := range app.Args {
		if option, ok := interp.Unwrap(held).(*interp.Unknown); ok && strings.HasSuffix(option.Callee, "."+name) {
			args, given = append(args, option.Args...), true
		}
	}
	return args, given
}

// kratosRun follows App.Run: hooks, then all servers in parallel, under one deadline.
func kratosRun(c *call) interp.Value {
	o := c.owned()
	ctx := c.newContext(nil, c.Site)
	hooks := func(name string) {
		fns, _ := optionArgs(c.recv, name)
		for _, fn := range fns {
			c.Apply(fn, ctx)
		}
	}
	servers, _ := optionArgs(c.recv, "Server")
	own := slices.DeleteFunc(servers, interp.IsUnknown)
	c.Roots = append(c.Roots, own...)
	hooks("BeforeStart")
	c.startOwned(o)
	all := &group{}
	for _, s := range own {
		c.goIn(all, methodOrFunc(s, "Start"), ctx)
	}
	hooks("AfterStart")
	var signals *interp.Chan
	if list, given := optionArgs(c.recv, "Signal"); given {
		signals = &interp.Chan{Cap: 1}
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
