package rehearse

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// A receiver is a channel or a callback that a broker delivers to.
type receiver struct {
	site       Site
	source     value
	deliveries *channel
	callback   value
}

// endDeliveries closes the channels of messages that came from r.
func (g *goroutine) endDeliveries(r *Resource) {
	for _, receiver := range g.receivers {
		if stateBehind[Resource](receiver.source) == r {
			g.close(receiver.deliveries)
		}
	}
}

func (c *call) noteConsumer() *Resource {
	if !slices.Contains(c.Consumers, c.Site) && c.probe == nil {
		c.Consumers = append(c.Consumers, c.Site)
	}
	return stateBehind[Resource](c.recv)
}

// receiveMessage gives each goroutine one message during start-up, to show what
// it does with one, and another just as the stop reaches it.
func (c *call) receiveMessage() value {
	closed := &channel{}
	if r := c.noteConsumer(); r != nil {
		closed = &r.closed
	}
	c.consumes, c.inJob = true, false
	ctx, _ := c.contextArg()
	if c.entry.Role == known.Session {
		return c.session(ctx, closed)
	}
	w := &wait{pos: c.Pos, ops: receiving(closed), name: c.Text}
	if ctx != nil {
		w.ops = append(w.ops, receiving(ctx.done)...)
	}
	if !c.signalled && c.messages[0] == 0 {
		c.watch(w.ops[1:])
		return c.message(0)
	}
	if c.entry.Role == known.Poll {
		// It comes back empty every so often, and the loop around it then looks at the stop.
		if c.signalled {
			c.blind++
			return c.emptyHanded(ctx, closed)
		}
		w.ops = append(w.ops, receiving(c.signalSent())...)
	}
	late := c.signalled
	w.internal = ctx == nil || !ctx.done.isForeign()
	c.await(w)
	if !late && c.signalled && c.messages[1] == 0 {
		c.noticed = true
		c.finishJob(c.Pos)
		return c.message(1)
	}
	return c.emptyHanded(ctx, closed)
}

func (c *call) message(phase int) value {
	c.messages[phase]++
	c.inJob = true
	return c.results()
}

// holdsMessage reports whether v is, or was built from, what a receive call returned.
func (m *machine) holdsMessage(v value) (holds bool) {
	search(v, func(v value) bool {
		if u, ok := v.(*unknown); ok && u.from != "" {
			role := m.program.Table.Lookup(u.from).Role
			holds = role == known.Receive || role == known.Poll
		}
		return holds
	})
	return holds
}

func (c *call) emptyHanded(ctx *contextValue, closed *channel) value {
	switch {
	case ctx != nil && c.isDone(ctx):
		return c.withError(ctx.err())
	case closed.closed:
		return c.withError(&errorValue{name: "io.EOF"})
	case len(c.sig.Results) == 1 && c.resultType(0).Kind == ir.Interface:
		return nil
	}
	return c.withError(&unknown{typ: errorType, usual: &errorValue{}, hasUsual: true})
}

// signalSent returns a channel that is closed as the signal is sent.
func (m *machine) signalSent() *channel { return &stateOf[signalLatch](m.singleton("signal")).sent }

type signalLatch struct{ sent channel }

// session is a call that consumes and commits by itself, through a handler, until its context is done.
func (c *call) session(ctx *contextValue, closed *channel) value {
	c.wrote = true
	handler := c.arg(len(c.args) - 1)
	c.exposed = append(c.exposed, handler)
	c.callMethod(handler, "Setup", c.Pos)
	if isFunc(handler) && ctx != nil && !c.signalled {
		// The first message shows whether the handler ends the session itself.
		c.apply(handler, c.newContext(ctx, c.Site))
	}
	w := &wait{pos: c.Pos, ops: receiving(closed), name: c.Text}
	if ctx != nil {
		w.ops = append(w.ops, receiving(ctx.done)...)
	}
	c.await(w)
	c.callMethod(handler, "Cleanup", c.Pos)
	if w.chosen == 0 {
		return c.withError(&unknown{typ: errorType, usual: &errorValue{}, hasUsual: true})
	}
	return c.withError(nil)
}

// subscribeToMessages is a call that has messages delivered to a channel or a callback.
func (c *call) subscribeToMessages() value {
	c.noteConsumer()
	r := &receiver{site: c.Site, source: c.recv}
	results := c.results()
	for _, arg := range c.args {
		if ch, ok := plain(arg).(*channel); ok {
			ch.foreign = true
		} else if isFunc(arg) && r.callback == nil {
			r.callback = arg
			c.escapes = append(c.escapes, escape{v: arg, as: funcType, site: c.Site, handler: true})
		}
	}
	if t, ok := results.(tuple); ok && c.entry.Role == known.Deliver && len(t) > 0 {
		r.deliveries = &channel{room: 2, isDeliveries: true, onReceive: func(g *goroutine) {
			g.consumes, g.inJob = true, true
			if g.signalled && !g.noticed {
				g.noticed = true
				g.finishJob(r.site.Pos)
			}
		}}
		r.deliveries.buffer = []item{{v: newUnknown(noType)}}
		t[0] = r.deliveries
		if ctx, _ := c.contextArg(); ctx != nil {
			c.spawn(c.Site, func(g *goroutine) {
				g.join(c.Pos, ctx.done)
				g.close(r.deliveries)
			})
		}
	}
	c.receivers = append(c.receivers, r)
	return results
}

func (c *call) cancelDeliveries() {
	if r := stateBehind[Resource](c.recv); r != nil && c.signalled && c.name() == "Close" {
		r.settled = true
	}
	for _, r := range c.receivers {
		if structOf(r.source) == structOf(c.recv) {
			c.close(r.deliveries)
		}
	}
}

// deliverMessages hands every consumer one message as the signal comes.
func (m *machine) deliverMessages() {
	m.closeAt(m.signalSent(), stamp{})
	for _, r := range m.receivers {
		if r.deliveries != nil && !r.deliveries.closed {
			m.offer(r.deliveries, newUnknown(noType), stamp{})
		}
		if r.callback != nil {
			m.start(r.site, stamp{}, func(g *goroutine) {
				g.consumes, g.inJob = true, true
				g.busy(tick, r.site.Pos)
				g.wokenBy = byGuess
				g.apply(r.callback)
			})
		}
	}
}

func (c *call) acknowledge() {
	c.wrote = true
	ctx, arg := c.contextArg()
	if end := c.expiry(ctx); end != nil && end.Cause == ByStop && c.signalled && c.inJob {
		c.CanceledAcks = append(c.CanceledAcks, ContextUse{Site: c.Site, Arg: arg, Expired: end})
	}
	if ctx != nil && !c.signalled {
		c.acks = append(c.acks, earlyAck{ContextUse{Site: c.Site, Arg: arg}, ctx, c.goroutine})
	}
}

// An earlyAck is the acknowledgement of the message that came during start-up.
type earlyAck struct {
	use ContextUse
	ctx *contextValue
	by  *goroutine
}

// concludeAcks finds acknowledgements whose context the stop cancelled while their consumer still had a message
// in hand, in case the process ended, or an earlier call failed, before that message got as far.
func (m *machine) concludeAcks() {
	for _, ack := range m.acks {
		for ctx := ack.ctx; ctx != nil && ack.by.messages[1] > 0; ctx = ctx.parent {
			if ctx.end != nil && ctx.end.Cause == ByStop && !ctx.end.guessed && slices.Contains(ack.by.watched, ctx.done) {
				ack.use.Expired = ctx.end
				m.CanceledAcks = append(m.CanceledAcks, ack.use)
			}
			if ctx.detached {
				break
			}
		}
	}
}
