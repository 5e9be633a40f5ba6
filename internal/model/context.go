package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A contextValue is a context.Context.
type contextValue struct {
	interp.HostType
	parent   *contextValue
	children []*contextValue
	made     ir.Site
	// detached is true for WithoutCancel, and late if it was made after the signal.
	detached, late bool
	done           *interp.Chan
	// timer is its own deadline, if it has one.
	timer      *interp.Timer
	end        *timeline.ContextEnd
	key, value interp.Value
	// cause is the error that its CancelCauseFunc was given.
	cause interp.Value
	// repaired stands in for it in a scenario that repairs faults.
	repaired *contextValue
}

var (
	errCanceled = &interp.Error{Name: "context.Canceled"}
	errDeadline = &interp.Error{Name: "context.DeadlineExceeded"}
)

func init() {
	background := func(c *call) interp.Value { return c.newContext(nil, c.Site) }
	withCancel := func(c *call) interp.Value { return c.cancellable(c.newContext(c.contextOf(c.arg(0)), c.Site)) }
	withTimeout := func(c *call) interp.Value {
		return c.cancellable(c.withTimeout(c.contextOf(c.arg(0)), c.spanOf(c.arg(1)), c.Site))
	}
	withDeadline := func(c *call) interp.Value {
		length, early := c.spanOf(c.until(c.arg(1))), sinceStartUp(c.arg(1))
		if early != nil {
			length = c.spanOf(early)
		}
		ctx := c.withTimeout(c.contextOf(c.arg(0)), length, c.Site)
		if early != nil && c.Signalled && !length.Unknown {
			ctx.timer.Early = true
			c.FireTimer(ctx.timer)
		}
		return c.cancellable(ctx)
	}
	register("context", models{
		"Background": background, "TODO": background,
		"WithCancel": withCancel, "WithCancelCause": withCancel,
		"WithTimeout": withTimeout, "WithTimeoutCause": withTimeout,
		"WithDeadline": withDeadline, "WithDeadlineCause": withDeadline,
		"WithValue": func(c *call) interp.Value {
			child := c.newContext(c.contextOf(c.arg(0)), c.Site)
			child.key, child.value = c.arg(1), c.arg(2)
			return child
		},
		"WithoutCancel": func(c *call) interp.Value {
			child := c.newContext(nil, c.Site)
			child.parent, child.detached = c.contextOf(c.arg(0)), true
			return child
		},
		"AfterFunc":        contextAfterFunc,
		"Cause":            contextCause,
		"Context.Err":      func(c *call) interp.Value { return c.contextErr(c.contextOf(c.recv)) },
		"Context.Done":     func(c *call) interp.Value { return c.contextOf(c.recv).done },
		"Context.Value":    contextLookup,
		"Context.Deadline": contextDeadline,
	})
	// Its functions are variables or wrappers of the standard ones.
	for _, name := range []string{"Background", "TODO", "WithCancel", "WithTimeout", "WithDeadline", "WithValue"} {
		byName["golang.org/x/net/context."+name] = byName["context."+name]
	}
}

// contextOf returns the context that v is. An unknown one is foreign: it may end at any time.
func (g *Goroutine) contextOf(v interp.Value) *contextValue {
	switch x := interp.Unwrap(v).(type) {
	case *contextValue:
		return x
	case *interp.Unknown:
		state := unknownStateOf(x)
		if state.context == nil {
			state.context = foreignContext()
		}
		return state.context
	}
	// A type of the user's ends with the channel that its Done returns.
	if g.Dispatches >= interp.MaxRecursion {
		return foreignContext()
	}
	g.Dispatches++
	defer func() { g.Dispatches-- }()
	done, isOwn := g.CallMethod(v, "Done", g.Site.Pos)
	if c, ok := interp.Unwrap(done).(*interp.Chan); ok && c.Source != nil {
		return closingContext(c)
	}
	if isOwn && interp.Unwrap(done) == nil {
		return g.newContext(nil, g.Site)
	}
	return foreignContext()
}

// TypeName, Referents and IsForeign tell the interpreter about a context.
func (*contextValue) TypeName() string { return "context.Context" }

func (ctx *contextValue) Referents(visit func(interp.Value)) {
	if ctx.parent != nil {
		visit(ctx.parent)
	}
	visit(ctx.value)
}

func (ctx *contextValue) IsForeign() bool { return ctx.inherits() && ctx.parent.done.IsForeign() }

// closingContext returns the context whose Done channel c is, or nil.
func closingContext(c *interp.Chan) *contextValue {
	ctx, _ := c.Source.(*contextValue)
	return ctx
}

func foreignContext() *contextValue {
	ctx := &contextValue{}
	ctx.done = &interp.Chan{Source: ctx, Foreign: true}
	return ctx
}

func (ctx *contextValue) inherits() bool { return ctx.parent != nil && !ctx.detached }

func (g *Goroutine) newContext(parent *contextValue, site ir.Site) *contextValue {
	ctx := &contextValue{parent: parent, made: site, late: g.Signalled}
	ctx.done = &interp.Chan{Source: ctx}
	if parent == nil {
		return ctx
	}
	ctx.done.Timers = slices.Clip(parent.done.Timers)
	g.Spend(len(ctx.done.Timers))
	for _, t := range ctx.done.Timers {
		t.Channels = append(t.Channels, ctx.done)
	}
	if parent.end != nil {
		g.cancel(ctx, parent.end, parent.done.ClosedAt)
	} else {
		parent.children = append(parent.children, ctx)
	}
	return ctx
}

// cancellable returns ctx and its cancel function.
func (c *call) cancellable(ctx *contextValue) interp.Value {
	return interp.Tuple{ctx, &interp.Native{Closes: ctx.done, Run: native(func(c *call) interp.Value {
		c.cancelWith(ctx, c.Site, interp.First(interp.Tuple(c.args)))
		return nil
	})}}
}

func (g *Goroutine) cancelFrom(ctx *contextValue, site ir.Site) { g.cancelWith(ctx, site, nil) }

func (g *Goroutine) cancelWith(ctx *contextValue, site ir.Site, err interp.Value) {
	cause := timeline.ByOwner
	if g.Signalled && !ctx.late {
		cause = timeline.ByStop
	}
	if ctx.end == nil {
		ctx.cause = interp.Unwrap(err)
	}
	g.cancel(ctx, &timeline.ContextEnd{Cause: cause, Made: ctx.made, At: site.Pos}, g.Now)
}

func (g *Goroutine) withTimeout(parent *contextValue, length interp.Span, site ir.Site) *contextValue {
	ctx := g.newContext(parent, site)
	// A default of nothing says nothing about what is given, and nor does a zero that a failure that was passed over may have left.
	length.Unknown = length.Unknown || length.Length == 0 && (!length.Certain || g.oracle.SkippedFailure())
	t := g.NewTimer(interp.Timeout, site, length)
	t.Early = !g.Signalled
	ctx.timer, t.Channels = t, []*interp.Chan{ctx.done}
	ctx.done.Timers = append(ctx.done.Timers, t)
	m := g.Process
	t.Fire = func(at interp.Time) {
		end := &timeline.ContextEnd{Cause: timeline.ByDeadline, Made: site, At: site.Pos, Timeout: length.Length, Guessed: at.Guessed || length.Unknown}
		if t.Early {
			end.Cause, end.Guessed = timeline.ByEarlyTimer, false
		}
		m.cancel(ctx, end, at)
	}
	switch {
	case ctx.end != nil:
		t.Stopped = true
	case !length.Unknown && length.Length < interp.RealTime:
		g.cancel(ctx, &timeline.ContextEnd{Cause: timeline.ByTinyTimeout, Made: site, At: length.SetAt, Timeout: length.Length}, g.Now)
	}
	return ctx
}

func (m *Process) cancel(ctx *contextValue, end *timeline.ContextEnd, at interp.Time) {
	if ctx.end != nil {
		return
	}
	ctx.end = end
	if ctx.timer != nil {
		ctx.timer.Stopped = true
	}
	m.CloseAt(ctx.done, at)
	for _, child := range ctx.children {
		m.cancel(child, end, at)
	}
}

func (g *Goroutine) isDone(ctx *contextValue) bool {
	g.Expire(ctx.done)
	return ctx.end != nil
}

func (ctx *contextValue) err() interp.Value {
	if ctx.end.Cause >= timeline.ByEarlyTimer {
		return errDeadline
	}
	return errCanceled
}

// deadline returns the timer that ends ctx first, or nil. One of unknown length may be the first.
func (ctx *contextValue) deadline() *interp.Timer {
	var first *interp.Timer
	for _, t := range ctx.done.Timers {
		if first == nil || t.Unknown || !first.Unknown && t.Due.At < first.Due.At {
			first = t
		}
	}
	return first
}

// expiry says how ctx has ended, if that is sure.
func (g *Goroutine) expiry(ctx *contextValue) *timeline.ContextEnd {
	if ctx == nil || !g.isDone(ctx) {
		return nil
	}
	// In a library, a context that has been waited for is done, whoever ends it.
	if ctx.end.Guessed && (g.Scenario.Entry == nil || ctx.end.Cause != timeline.ByStop) {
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

func (c *call) contextErr(ctx *contextValue) interp.Value {
	c.BlindOps++
	c.watch(interp.Receiving(ctx.done))
	if !c.isDone(ctx) {
		if ctx.done.IsForeign() {
			return interp.Success()
		}
		return nil
	}
	c.Now = c.Now.Merge(ctx.done.ClosedAt)
	c.Observe(ctx.done.ClosedLate)
	if ctx.done.ClosedLate {
		c.noticeStop()
	}
	return ctx.err()
}

func contextCause(c *call) interp.Value {
	ctx := c.contextOf(c.arg(0))
	err := c.contextErr(ctx)
	for ended := ctx; ended != nil && ended.end == ctx.end; ended = ended.parent {
		if ended.cause != nil {
			return ended.cause
		}
	}
	return err
}

func contextLookup(c *call) interp.Value {
	for ctx := c.contextOf(c.recv); ctx != nil; ctx = ctx.parent {
		if same, _ := interp.TruthOf(interp.Equal(ctx.key, c.arg(0))); same && ctx.key != nil {
			return ctx.value
		}
	}
	return interp.NewUnknown(interp.AnyType)
}

func contextDeadline(c *call) interp.Value {
	ctx := c.contextOf(c.recv)
	t := ctx.deadline()
	switch {
	case t != nil && !t.Unknown:
		return interp.Tuple{instant(interp.Int(t.Due.At)), interp.Bool(true)}
	case t != nil || ctx.done.IsForeign():
		return c.results()
	}
	return interp.Tuple{interp.NewUnknown(interp.NoType), interp.Bool(false)}
}

func contextAfterFunc(c *call) interp.Value {
	ctx, fn := c.contextOf(c.arg(0)), c.arg(1)
	stopped := &interp.Chan{}
	c.spawn(c.Site, func(g *Goroutine) {
		w := &interp.Wait{Pos: c.Pos, Cases: interp.Receiving(stopped, ctx.done)}
		if g.Await(w); w.Chosen == 1 {
			g.Apply(fn)
		}
	}, fn).owed = c.Potential(fn)
	return &interp.Native{Run: native(func(c *call) interp.Value {
		pending := !stopped.Closed && !c.isDone(ctx)
		if pending {
			c.Close(stopped)
		}
		return interp.Bool(pending)
	})}
}

// CancelForeign ends the context whose channel c is, as code that is not followed may.
func (m *Process) CancelForeign(c *interp.Chan, pos finding.Position, at interp.Time) {
	m.cancel(closingContext(c), &timeline.ContextEnd{Cause: timeline.ByStop, At: pos, Guessed: true}, at)
}
