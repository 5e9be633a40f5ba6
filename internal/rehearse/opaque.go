package rehearse

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// What a call with no model does can only be told from its name.
var (
	// mayBlock is only believed if the program would otherwise end before any signal.
	mayBlock    = regexp.MustCompile(`^(Run|Serve|ListenAnd|Listen$|Start|Wait|Await|Block|Loop|Spin|Consume|Receive|Recv|Subscribe|Watch|Poll|Hold|Execute|Main|Process|Work|Accept|Read|Next|Join|Until|Forever)`)
	joins       = regexp.MustCompile(`^(Wait|Await|Join|Acquire)$|AndWait$`)
	wrapsError  = regexp.MustCompile(`^(Wrap|With|Annotate|Trace|Mask|Append|Combine|Join|Prefix)`)
	makesError  = regexp.MustCompile(`^(New|Newf|Errorf|Error)$`)
	detaches    = regexp.MustCompile(`(?i)detach|without|uncancel|nocancel|background|valueonly`)
	carriesOnly = regexp.MustCompile(`(?i)log|span|trace|value|field|tag|label|metadata|outgoing|incoming|baggage|user|tenant|namespace|id$`)
)

// A value keeps this many of the arguments of the methods that were called on it.
const maxHeld = 64

// opaque is a call with no model. It succeeds, unless its context is done, and its other results are unknown.
func (c *call) opaque() value {
	c.blind++
	chain, _ := plain(c.recv).(*unknown)
	switch sent := chain != nil && len(c.sig.Results) == 0; {
	case sent && chain.ends == known.Panic:
		c.panic(c.Site, append(c.args, chain))
	case sent && chain.ends == known.Exit, c.entry.Role == known.NoRole && reach.IsFatalName(reach.BareName(c.Text), c.sig):
		c.exit(c.Site, append(c.args, chain), false)
	}
	if results, ok := c.registerRoute(); ok {
		return results
	}
	c.registerService()
	if c.entry.Role == known.NoRole {
		c.handOver()
		c.touch()
	}
	if chain != nil && len(chain.holds) < maxHeld {
		chain.holds = append(slices.Clip(chain.holds), c.args...)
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
	case chain != nil && chain.failure != nil:
		return c.withError(chain.failure)
	case ctx != nil && c.entry.Role != known.Harmless && c.isDone(ctx):
		return c.withError(ctx.err())
	}
	return c.results()
}

// touch notes that the call may change its receiver, or read what the shutdown changed.
func (c *call) touch() {
	if c.recv == nil {
		return
	}
	s := structOf(c.recv)
	if s == nil {
		return
	}
	if r, ok := s.state.(*Resource); ok && c.sig.Unresolved && stopMethods.MatchString(reach.BareName(c.Text)) {
		r.Lost = true
	}
	if s.rest == nil && c.program.IsForeign(s.typ) {
		s.rest = newUnknown(s.typ)
	}
	if c.probe != nil {
		c.observe(c.touched[s])
	} else if c.signalled {
		c.touched[s] = true
	}
}

// blockIfHeld makes the call last until the signal, if the scenario says that it does.
func (c *call) blockIfHeld(ctx *contextValue) {
	if !mayBlock.MatchString(reach.BareName(c.Text)) || !c.holds(c.Pos) {
		return
	}
	w := &wait{pos: c.Pos, opaque: true, name: c.Text}
	if ctx != nil {
		w.ops = receiving(ctx.done)
	}
	for _, arg := range c.args {
		if stop, ok := plain(arg).(*channel); ok {
			w.ops = append(w.ops, receiving(stop)...)
		}
	}
	c.await(w)
	if w.chosen >= 0 {
		c.takeUnknownTime(c.Site)
	}
}

// builtInContext returns the context that the call's request or stream was made with, or nil.
func (c *call) builtInContext() *contextValue {
	for _, v := range append([]value{c.recv}, c.args...) {
		u, ok := plain(v).(*unknown)
		if !ok || !strings.HasSuffix(u.from, "WithContext") && !strings.HasPrefix(c.name(), "Recv") {
			continue
		}
		for _, held := range u.holds {
			if ctx, ok := plain(held).(*contextValue); ok {
				return ctx
			}
		}
	}
	return nil
}

// joinOtherCode blocks a call of the shutdown whose name says that it waits, until all that can end by itself has.
func (c *call) joinOtherCode(ctx *contextValue) {
	// A slow call with a deadline takes just that long.
	cutShort := ctx != nil && (c.isDone(ctx) || c.scenario.Request != Brief && ctx.deadline() != nil)
	if c.signalled && c.recv != nil && joins.MatchString(reach.BareName(c.Text)) && !cutShort {
		c.await(&wait{pos: c.Pos, opaque: true, name: c.Text})
	}
}

// takeUnknownTime is a step that nothing is known of.
func (g *goroutine) takeUnknownTime(site Site) {
	if g.signalled {
		g.end(g.begin(site, shutdown.Unknown, false))
		g.now.atLeast = true
	}
}

// waitOut lets a slow call take all the time that the shutdown has given its context.
func (g *goroutine) waitOut(site Site, ctx *contextValue) {
	if !g.signalled || g.scenario.Request == Brief || ctx == nil || g.isDone(ctx) {
		return
	}
	deadline := ctx.deadline()
	if deadline == nil || deadline.early {
		return
	}
	s := g.begin(site, shutdown.AtMost, false)
	deadline.describe(s)
	g.join(site.Pos, g.justBefore(deadline), ctx.done)
	g.end(s)
}

// justBefore returns a channel that is ready just before the deadline, or nil if that is unknown.
func (g *goroutine) justBefore(deadline *timer) *channel {
	if deadline.unknown {
		return nil
	}
	left := deadline.due.at - g.now.at
	_, c := g.channelTimer(work, Site{}, span{length: max(left-requestTime, left/2)})
	return c
}

// errorMade returns the result of a library's own errors.New or Wrap, else nil.
func (c *call) errorMade() value {
	if len(c.sig.Results) != 1 || !c.sig.Results[0].IsError() {
		return nil
	}
	if makesError.MatchString(c.name()) && len(c.args) > 0 {
		return wrapErrors(c.args, true)
	}
	if wrapsError.MatchString(c.name()) && slices.ContainsFunc(c.args, isError) {
		return wrapErrors(c.args, true)
	}
	return nil
}

// results returns an unknown for each of the call's results.
func (c *call) results() value {
	results := make(tuple, len(c.sig.Results))
	for i, t := range c.sig.Results {
		switch {
		case t.IsError(), t.Kind == ir.Invalid && i > 0 && i == len(results)-1:
			results[i] = success()
		case t.IsContext():
			results[i] = c.derivedContext()
		default:
			results[i] = &unknown{typ: t, from: c.Callee, parent: c.recv, holds: c.args, ends: c.chainEnd()}
		}
	}
	return results.value()
}

// chainEnd returns what the last call does of a logger's chain that this call starts or continues.
func (c *call) chainEnd() known.Role {
	switch chain, _ := plain(c.recv).(*unknown); {
	case c.entry.Role == known.ExitChain && c.name() == "Panic":
		return known.Panic
	case c.entry.Role == known.ExitChain:
		return known.Exit
	case chain != nil:
		return chain.ends
	}
	return known.NoRole
}

// derivedContext is the context that a call with no model returns. It ends with the one that the call was given.
func (c *call) derivedContext() value {
	parent, _ := c.contextArg()
	if parent == nil || detaches.MatchString(c.name()) {
		return &unknown{typ: &ir.Type{Kind: ir.Interface, Name: "context.Context"}, from: c.Callee, parent: c.recv}
	}
	child := c.newContext(parent, c.Site)
	child.done.foreign = c.entry.Role != known.Harmless && !carriesOnly.MatchString(c.Callee)
	return child
}
