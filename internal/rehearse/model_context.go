package rehearse

import (
	"slices"
)

// A contextValue is a context.Context.
type contextValue struct {
	parent   *contextValue
	children []*contextValue
	made     Site
	// detached is true for WithoutCancel, and late if it was made after the signal.
	detached, late bool
	done           *channel
	// timer is its own deadline, if it has one.
	timer      *timer
	end        *ContextEnd
	key, value value
	// mended stands in for it in a scenario that mends faults.
	mended *contextValue
}

var (
	errCanceled = &errorValue{name: "context.Canceled"}
	errDeadline = &errorValue{name: "context.DeadlineExceeded"}
)

func init() {
	background := func(c *call) value { return c.newContext(nil, c.Site) }
	withCancel := func(c *call) value { return c.cancellable(c.newContext(c.contextOf(c.arg(0)), c.Site)) }
	withTimeout := func(c *call) value {
		return c.cancellable(c.withTimeout(c.contextOf(c.arg(0)), c.spanOf(c.arg(1)), c.Site))
	}
	withDeadline := func(c *call) value {
		length, early := c.spanOf(c.until(c.arg(1))), sinceStartUp(c.arg(1))
		if early != nil {
			length = c.spanOf(early)
		}
		ctx := c.withTimeout(c.contextOf(c.arg(0)), length, c.Site)
		if early != nil && c.signalled && !length.unknown {
			ctx.timer.early = true
			c.fireTimer(ctx.timer)
		}
		return c.cancellable(ctx)
	}
	register("context", models{
		"Background": background, "TODO": background,
		"WithCancel": withCancel, "WithCancelCause": withCancel,
		"WithTimeout": withTimeout, "WithTimeoutCause": withTimeout,
		"WithDeadline": withDeadline, "WithDeadlineCause": withDeadline,
		"WithValue": func(c *call) value {
			child := c.newContext(c.contextOf(c.arg(0)), c.Site)
			child.key, child.value = c.arg(1), c.arg(2)
			return child
		},
		"WithoutCancel": func(c *call) value {
			child := c.newContext(nil, c.Site)
			child.parent, child.detached = c.contextOf(c.arg(0)), true
			return child
		},
		"AfterFunc":        contextAfterFunc,
		"Cause":            contextCause,
		"Context.Err":      func(c *call) value { return c.contextErr(c.contextOf(c.recv)) },
		"Context.Done":     func(c *call) value { return c.contextOf(c.recv).done },
		"Context.Value":    contextLookup,
		"Context.Deadline": contextDeadline,
	})
	// Its functions are variables or wrappers of the standard ones.
	for _, name := range []string{"Background", "TODO", "WithCancel", "WithTimeout", "WithDeadline", "WithValue"} {
		byName["golang.org/x/net/context."+name] = byName["context."+name]
	}
}

// contextOf returns the context that v is. An unknown one is foreign: it may end at any time.
func (g *goroutine) contextOf(v value) *contextValue {
	switch x := plain(v).(type) {
	case *contextValue:
		return x
	case *unknown:
		if x.context == nil {
			x.context = foreignContext()
		}
		return x.context
	}
	// A type of the user's ends with the channel that its Done returns.
	if g.dispatches >= maxRecursion {
		return foreignContext()
	}
	g.dispatches++
	defer func() { g.dispatches-- }()
	done, isOwn := g.callMethod(v, "Done", g.site.Pos)
	if c, ok := plain(done).(*channel); ok && c.context != nil {
		return c.context
	}
	if isOwn && plain(done) == nil {
		return g.newContext(nil, g.site)
	}
	return foreignContext()
}

func foreignContext() *contextValue {
	ctx := &contextValue{}
	ctx.done = &channel{context: ctx, foreign: true}
	return ctx
}

func (ctx *contextValue) inherits() bool { return ctx.parent != nil && !ctx.detached }

func (g *goroutine) newContext(parent *contextValue, site Site) *contextValue {
	ctx := &contextValue{parent: parent, made: site, late: g.signalled}
	ctx.done = &channel{context: ctx}
	if parent == nil {
		return ctx
	}
	ctx.done.timers = slices.Clip(parent.done.timers)
	g.spend(len(ctx.done.timers))
	for _, t := range ctx.done.timers {
		t.channels = append(t.channels, ctx.done)
	}
	if parent.end != nil {
		g.cancel(ctx, parent.end, parent.done.closedAt)
	} else {
		parent.children = append(parent.children, ctx)
	}
	return ctx
}

// cancellable returns ctx and its cancel function.
func (c *call) cancellable(ctx *contextValue) value {
	return tuple{ctx, &native{cancels: ctx, run: func(c *call) value {
		c.cancelWith(ctx, c.Site, first(tuple(c.args)))
		return nil
	}}}
}

func (g *goroutine) cancelFrom(ctx *contextValue, site Site) { g.cancelWith(ctx, site, nil) }

func (g *goroutine) cancelWith(ctx *contextValue, site Site, err value) {
	cause := ByOwner
	if g.signalled && !ctx.late {
		cause = ByStop
	}
	g.cancel(ctx, &ContextEnd{Cause: cause, Made: ctx.made, At: site.Pos, given: plain(err)}, g.now)
}

func (g *goroutine) withTimeout(parent *contextValue, length span, site Site) *contextValue {
	ctx := g.newContext(parent, site)
	// A default of nothing says nothing about what is given, and nor does a zero that a forgiven failure may have left.
	length.unknown = length.unknown || length.length == 0 && (!length.certain || len(g.scenario.forgiven) > 0)
	t := g.newTimer(timeout, site, length)
	t.early = !g.signalled
	ctx.timer, t.channels = t, []*channel{ctx.done}
	ctx.done.timers = append(ctx.done.timers, t)
	m := g.machine
	t.fire = func(at stamp) {
		end := &ContextEnd{Cause: ByDeadline, Made: site, At: site.Pos, Timeout: length.length, guessed: at.guessed || length.unknown}
		if t.early {
			end.Cause, end.guessed = ByEarlyTimer, false
		}
		m.cancel(ctx, end, at)
	}
	switch {
	case ctx.end != nil:
		t.stopped = true
	case !length.unknown && length.length < realTime:
		g.cancel(ctx, &ContextEnd{Cause: ByTinyTimeout, Made: site, At: length.setAt, Timeout: length.length}, g.now)
	}
	return ctx
}

func (m *machine) cancel(ctx *contextValue, end *ContextEnd, at stamp) {
	if ctx.end != nil {
		return
	}
	ctx.end = end
	if ctx.timer != nil {
		ctx.timer.stopped = true
	}
	m.closeAt(ctx.done, at)
	for _, child := range ctx.children {
		m.cancel(child, end, at)
	}
}

func (g *goroutine) isDone(ctx *contextValue) bool {
	g.expire(ctx.done)
	return ctx.end != nil
}

func (ctx *contextValue) err() value {
	if ctx.end.Cause >= ByEarlyTimer {
		return errDeadline
	}
	return errCanceled
}

// deadline returns the timer that ends ctx first, or nil. One of unknown length may be the first.
func (ctx *contextValue) deadline() *timer {
	var first *timer
	for _, t := range ctx.done.timers {
		if first == nil || t.unknown || !first.unknown && t.due.at < first.due.at {
			first = t
		}
	}
	return first
}

// expiry says how ctx has ended, if that is sure.
func (g *goroutine) expiry(ctx *contextValue) *ContextEnd {
	if ctx == nil || !g.isDone(ctx) {
		return nil
	}
	// In a library, a context that has been waited for is done, whoever ends it.
	if ctx.end.guessed && (g.scenario.Entry == nil || ctx.end.Cause != ByStop) {
		return nil
	}
	end := *ctx.end
	for c := ctx; c != nil && c.parent != nil && c.parent.end == ctx.end; c = c.parent {
		if c.timer != nil && c.late {
			end.Derived = &c.made
		}
	}
	return &end
}

func (c *call) contextErr(ctx *contextValue) value {
	c.blind++
	c.watch(receiving(ctx.done))
	if !c.isDone(ctx) {
		if ctx.done.isForeign() {
			return success()
		}
		return nil
	}
	c.now = c.now.merge(ctx.done.closedAt)
	c.observe(ctx.done.closedLate)
	if ctx.done.closedLate {
		c.noticeStop()
	}
	return ctx.err()
}

func contextCause(c *call) value {
	ctx := c.contextOf(c.arg(0))
	err := c.contextErr(ctx)
	if ctx.end != nil && ctx.end.given != nil {
		return ctx.end.given
	}
	return err
}

func contextLookup(c *call) value {
	for ctx := c.contextOf(c.recv); ctx != nil; ctx = ctx.parent {
		if same, _ := truthOf(equal(ctx.key, c.arg(0))); same && ctx.key != nil {
			return ctx.value
		}
	}
	return newUnknown(anyType)
}

func contextDeadline(c *call) value {
	ctx := c.contextOf(c.recv)
	t := ctx.deadline()
	switch {
	case t != nil && !t.unknown:
		return tuple{instant(integer(t.due.at)), boolean(true)}
	case t != nil || ctx.done.isForeign():
		return c.results()
	}
	return tuple{newUnknown(noType), boolean(false)}
}

func contextAfterFunc(c *call) value {
	ctx, fn := c.contextOf(c.arg(0)), c.arg(1)
	stopped := &channel{}
	c.spawn(c.Site, func(g *goroutine) {
		w := &wait{pos: c.Pos, ops: receiving(stopped, ctx.done)}
		if g.await(w); w.chosen == 1 {
			g.apply(fn)
		}
	}, fn).owed = c.potential(fn)
	return &native{run: func(c *call) value {
		pending := !stopped.closed && !c.isDone(ctx)
		if pending {
			c.close(stopped)
		}
		return boolean(pending)
	}}
}
