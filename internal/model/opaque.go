package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A value keeps this many of the arguments of the methods that were called on it.
const maxHeld = 64

// opaque is a call that is not followed. It succeeds, unless its context is done, and its other results are unknown.
func (c *call) opaque() interp.Value {
	c.BlindOps++
	chain, _ := interp.Unwrap(c.recv).(*interp.Unknown)
	operands := c.args
	if chain != nil {
		operands = append(slices.Clip(operands), chain)
	}
	switch sent := chain != nil && len(c.sig.Results) == 0; {
	case sent && unknownStateOf(chain).ends == known.Panic:
		c.Panic(c.Site, operands)
	case sent && unknownStateOf(chain).ends == known.Exit, c.entry.Role == known.NoRole && reach.IsFatalName(ir.BareName(c.Text), c.sig):
		c.exit(c.Site, operands, false)
	}
	if results, ok := c.useAsContainer(chain); ok {
		return results
	}
	if results, ok := c.registerRoute(); ok {
		return results
	}
	c.registerService()
	if c.entry.Role == known.NoRole {
		c.handOver()
		if c.takesHandler() && !slices.ContainsFunc(c.sig.Results, isHandlerType) && !c.Program.IsStandard(c.Callee) {
			c.noteUnseen("a handler is handed to " + c.Text + ", and no server is seen behind that")
		}
		c.touch()
		c.mayPassSignalOn()
	}
	if chain != nil && len(chain.Args) < maxHeld {
		chain.Args = append(slices.Clip(chain.Args), c.args...)
	}
	ctx, _ := c.contextArg()
	if c.entry.Role == known.NoRole {
		ctx = cmp.Or(ctx, c.builtInContext())
		c.blockIfHeld(ctx)
		c.joinOtherCode(ctx)
	}
	if c.entry.Role != known.Harmless && slices.ContainsFunc(c.sig.Results, (*ir.Type).IsError) {
		c.waitOut(c.Site, ctx)
	}
	switch err := c.errorMade(); {
	case err != nil:
		return err
	case chain != nil && chain.Failure != nil:
		return c.withError(chain.Failure)
	case ctx != nil && c.entry.Role != known.Harmless && c.isDone(ctx):
		return c.withError(ctx.err())
	}
	return c.results()
}

// mayPassSignalOn notes a command that the goroutine with the signal gives to code that is not followed, which may stop something.
func (c *call) mayPassSignalOn() {
	command := !slices.ContainsFunc(c.sig.Results, func(t *ir.Type) bool { return !t.IsError() }) || c.sig.Unresolved
	fills := c.recv == nil && slices.ContainsFunc(c.sig.Params, func(t *ir.Type) bool { return t.Kind == ir.Interface && len(t.Methods) == 0 })
	if c.heard != nil && command && !fills && (!c.Program.IsStandard(c.Callee) || c.isNamed(stopWords) || c.name() == "Kill" || c.name() == "Signal") {
		c.heard.idle = false
	}
}

// touch notes that the call may change its receiver, or read what the shutdown changed.
func (c *call) touch() {
	if c.recv == nil {
		return
	}
	s := interp.StructOf(c.recv)
	if s == nil {
		return
	}
	if r, ok := s.State.(*resource); ok && c.sig.Unresolved && c.isNamed(stopWords) {
		r.Lost = true
	}
	if s.Rest == nil && c.IsForeignType(s.Type) {
		s.Rest = interp.NewUnknown(s.Type)
	}
	if c.Probe != nil {
		c.Observe(c.touched[s])
	} else if c.Signalled {
		c.touched[s] = true
	}
}

// mayLast reports whether the call could go on until the signal. A function that works out a value does not.
func (c *call) mayLast() bool {
	if fn, ok := interp.Unwrap(c.recv).(*interp.Unknown); ok && c.Callee == "" && fn.Type.Kind == ir.Function {
		// A group of actors calls them all by one name.
		return len(c.sig.Results) == 1 && c.sig.Results[0].IsError() && c.Goroutine != c.Main
	}
	computes := c.recv == nil && !c.sig.Unresolved && slices.ContainsFunc(c.sig.Results, (*ir.Type).IsScalar) && !slices.ContainsFunc(c.sig.Results, (*ir.Type).IsError)
	return !computes && (c.isNamed(lastingWords) || c.name() == "Listen" && c.recv != nil) && !c.precedesServer()
}

// precedesServer reports whether the call only prepares the first server, which main starts after it.
func (c *call) precedesServer() bool {
	_, services := c.Progress()
	return services == 0 && c.Goroutine == c.Main && len(c.Loops()) == 0 && c.Ahead().Has(reach.Serves)
}

// blockIfHeld makes the call last until the signal, if the scenario says that it does.
func (c *call) blockIfHeld(ctx *contextValue) {
	if c.Signalled || !c.mayLast() || !c.oracle.Blocks(c.Goroutine.Goroutine, c.Pos) {
		return
	}
	w := &interp.Wait{Pos: c.Pos, Opaque: true, Name: c.Text}
	if ctx != nil {
		w.Cases = interp.Receiving(ctx.done)
	}
	for _, arg := range c.args {
		if stop, ok := interp.Unwrap(arg).(*interp.Chan); ok {
			w.Cases = append(w.Cases, interp.Receiving(stop)...)
		}
	}
	c.Await(w)
	if w.Chosen >= 0 {
		c.TakeUnknownTime(c.Site)
	}
}

// builtInContext returns the context that the call's request or stream was made with, or nil.
func (c *call) builtInContext() *contextValue {
	for _, v := range append([]interp.Value{c.recv}, c.args...) {
		u, ok := interp.Unwrap(v).(*interp.Unknown)
		if !ok || !strings.HasSuffix(u.Callee, "WithContext") && !strings.HasPrefix(c.name(), "Recv") {
			continue
		}
		for _, held := range u.Args {
			if ctx, ok := interp.Unwrap(held).(*contextValue); ok {
				return ctx
			}
		}
	}
	return nil
}

// joinOtherCode blocks a call of the shutdown whose name says that it waits, until all that can end by itself has.
func (c *call) joinOtherCode(ctx *contextValue) {
	// A slow call with a deadline takes just that long.
	cutShort := ctx != nil && (c.isDone(ctx) || c.Scenario.Request != timeline.Brief && ctx.deadline() != nil)
	if c.Signalled && c.recv != nil && isJoin(ir.BareName(c.Text)) && !cutShort {
		c.Await(&interp.Wait{Pos: c.Pos, Opaque: true, Name: c.Text})
	}
}

// waitOut lets a slow call take all the time that the shutdown has given its context.
func (g *Goroutine) waitOut(site ir.Site, ctx *contextValue) {
	if !g.Signalled || g.Scenario.Request == timeline.Brief || ctx == nil || g.isDone(ctx) {
		return
	}
	deadline := ctx.deadline()
	if deadline == nil || deadline.Early {
		return
	}
	s := g.Begin(site, shutdown.AtMost, false)
	deadline.Describe(s)
	g.Join(site.Pos, g.justBefore(deadline), ctx.done)
	g.End(s)
}

// justBefore returns a channel that is ready just before the deadline, or nil if that is unknown.
func (g *Goroutine) justBefore(deadline *interp.Timer) *interp.Chan {
	if deadline.Unknown {
		return nil
	}
	left := deadline.Due.At - g.Now.At
	_, c := g.ChannelTimer(interp.Work, ir.Site{}, interp.Span{Length: max(left-requestTime, left/2)})
	return c
}

// errorMade returns the result of a library's own errors.New or Wrap, else nil.
func (c *call) errorMade() interp.Value {
	if len(c.sig.Results) != 1 || !c.sig.Results[0].IsError() {
		return nil
	}
	if slices.Contains(errorMakers, c.name()) && len(c.args) > 0 {
		return wrapErrors(c.args, true)
	}
	if startsWithAny(c.name(), errorWrappers) && slices.ContainsFunc(c.args, interp.IsError) {
		return wrapErrors(c.args, true)
	}
	return nil
}

// results returns an unknown for each of the call's results.
func (c *call) results() interp.Value {
	results := make(interp.Tuple, len(c.sig.Results))
	for i, t := range c.sig.Results {
		switch {
		case t.IsError(), t.Kind == ir.Invalid && i > 0 && i == len(results)-1:
			results[i] = interp.Success()
		case t.IsContext():
			results[i] = c.derivedContext()
		default:
			results[i] = &interp.Unknown{Type: t, Callee: c.Callee, Receiver: c.recv, Args: c.args, State: &unknownState{ends: c.chainEnd()}}
		}
	}
	return results.Result()
}

// chainEnd returns what the last call does of a logger's chain that this call starts or continues.
func (c *call) chainEnd() known.Role {
	switch chain, _ := interp.Unwrap(c.recv).(*interp.Unknown); {
	case c.entry.Role == known.ExitChain && c.name() == "Panic":
		return known.Panic
	case c.entry.Role == known.ExitChain:
		return known.Exit
	case chain != nil:
		return unknownStateOf(chain).ends
	}
	return known.NoRole
}

// derivedContext is the context that a call that is not followed returns. It ends with the one that the call was given.
func (c *call) derivedContext() interp.Value {
	parent, _ := c.contextArg()
	if parent == nil {
		return &interp.Unknown{Type: &ir.Type{Kind: ir.Interface, Name: "context.Context"}, Callee: c.Callee, Receiver: c.recv}
	}
	child := c.newContext(parent, c.Site)
	child.done.Foreign = c.entry.Role != known.Harmless && !c.Program.IsStandard(c.Callee)
	return child
}
