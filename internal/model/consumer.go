package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A receiver is a channel or a callback that a broker delivers to.
type receiver struct {
	site       ir.Site
	source     interp.Value
	deliveries *interp.Chan
	// channel is the program's own, if it has given one.
	channel  *interp.Chan
	callback interp.Value
	// settles is true if its messages need no acknowledgement.
	settles bool
	// closedBy is the call after which none can be acknowledged.
	closedBy ir.Site

	callbackState
}

// endDeliveries closes the channels of messages that came from r, which the call closes or drains.
func (c *call) endDeliveries(r *resource, drains bool) {
	for _, receiver := range c.receivers {
		if interp.StateBehind[resource](receiver.source) == r {
			c.closeDeliveries(receiver, !drains)
			receiver.stop(c.Site, drains)
		}
	}
}

// closeDeliveries ends a receiver's messages, and with final, their acknowledgements too.
func (c *call) closeDeliveries(r *receiver, final bool) {
	if c.Close(r.deliveries); final && c.Signalled && r.deliveries != nil && r.session == nil && !r.closedBy.Pos.IsValid() {
		r.closedBy = c.Site
	}
}

func (c *call) noteConsumer() *resource {
	if !slices.Contains(c.Consumers, c.Site) && c.Probe == nil {
		c.Consumers = append(c.Consumers, c.Site)
	}
	return interp.StateBehind[resource](c.recv)
}

// receiveMessage gives each goroutine one message during start-up, to show what
// it does with one, and another just as the stop reaches it.
func (c *call) receiveMessage() interp.Value {
	closed := &interp.Chan{}
	if r := c.noteConsumer(); r != nil {
		closed = &r.closed
	}
	c.Consumes, c.inJob = true, false
	ctx, _ := c.contextArg()
	if c.entry.Role == known.Session {
		return c.session(ctx, closed)
	}
	w := &interp.Wait{Pos: c.Pos, Cases: interp.Receiving(closed), Name: c.Text}
	if ctx != nil {
		w.Cases = append(w.Cases, interp.Receiving(ctx.done)...)
	}
	if !c.Signalled && c.messages[0] == 0 {
		c.watch(w.Cases[1:])
		return c.message(0)
	}
	arrives := -1
	if c.Scenario.Experiment.Kind == timeline.Busy && !c.Signalled {
		c.inbox = &interp.Chan{}
		arrives, w.Cases = len(w.Cases), append(w.Cases, interp.Receiving(c.inbox)...)
	}
	blocker := timeline.OnReceive
	if c.entry.Role == known.Poll {
		blocker = 0
		// It comes back empty every so often, and the loop around it then looks at the stop.
		if c.Signalled {
			c.BlindOps++
			return c.emptyHanded(ctx, closed)
		}
		w.Cases = append(w.Cases, interp.Receiving(c.signalSent())...)
	}
	late := c.Signalled
	w.Internal = ctx == nil || !ctx.done.IsForeign()
	c.blockIn(blocker, w)
	if arrives >= 0 && w.Chosen == arrives {
		c.takeJob(&job{origin: timeline.FromMessage, source: c.Pos, settled: c.settlesMessages()}, nil)
		return c.message(1)
	}
	if !late && c.Signalled && c.messages[1] == 0 {
		c.noticed = true
		c.finishJob(c.Pos)
		return c.message(1)
	}
	return c.emptyHanded(ctx, closed)
}

// settlesMessages reports whether the call acknowledges what it takes, as AMQP's autoAck does, or the program never would.
func (c *call) settlesMessages() bool {
	if c.entry.Role == known.Deliver {
		for i, arg := range c.args {
			if c.paramType(i).Kind == ir.Bool {
				usual, _ := interp.DefaultOf(arg)
				autoAck, _ := interp.TruthOf(usual)
				return autoAck
			}
		}
	}
	return strings.HasSuffix(c.Callee, "Reader.ReadMessage") || !c.Program.Uses(known.Ack, nil)
}

func (c *call) message(phase int) interp.Value {
	c.messages[phase]++
	c.inJob = true
	return c.results()
}

// holdsMessage reports whether v is, or was built from, what a receive call returned.
func (m *Process) holdsMessage(v interp.Value) (holds bool) {
	interp.Search(v, func(v interp.Value) bool {
		if u, ok := v.(*interp.Unknown); ok && u.Callee != "" {
			role := m.Program.Table.Lookup(u.Callee).Role
			holds = role == known.Receive || role == known.Poll
		}
		return holds
	})
	return holds
}

func (c *call) emptyHanded(ctx *contextValue, closed *interp.Chan) interp.Value {
	c.sawShutdown = c.Signalled
	switch {
	case ctx != nil && c.isDone(ctx):
		return c.withError(ctx.err())
	case closed.Closed:
		return c.withError(&interp.Error{Name: "io.EOF"})
	case len(c.sig.Results) == 1 && c.resultType(0).Kind == ir.Interface:
		return nil
	}
	return c.withError(&interp.Unknown{Type: interp.ErrorType, Default: &interp.Error{}, HasDefault: true})
}

// signalSent returns a channel that is closed as the signal is sent.
func (m *Process) signalSent() *interp.Chan {
	return &interp.StateOf[signalLatch](m.singleton("signal")).sent
}

type signalLatch struct{ sent interp.Chan }

// session is a call that consumes and commits by itself, through a handler, until its context is done.
func (c *call) session(ctx *contextValue, closed *interp.Chan) interp.Value {
	c.wrote = true
	handler := c.arg(len(c.args) - 1)
	c.exposed = append(c.exposed, handler)
	c.CallMethod(handler, "Setup", c.Pos)
	if isFunc(handler) && ctx != nil && !c.Signalled {
		// The first message shows whether the handler ends the session itself.
		c.Apply(handler, c.newContext(ctx, c.Site))
	}
	w := &interp.Wait{Pos: c.Pos, Cases: interp.Receiving(closed), Name: c.Text}
	if ctx != nil {
		w.Cases = append(w.Cases, interp.Receiving(ctx.done)...)
	}
	finish := c.claim(handler, ctx)
	c.Await(w)
	finish()
	c.CallMethod(handler, "Cleanup", c.Pos)
	if w.Chosen == 0 {
		return c.withError(&interp.Unknown{Type: interp.ErrorType, Default: &interp.Error{}, HasDefault: true})
	}
	return c.withError(nil)
}

// subscribeToMessages is a call that has messages delivered to a channel or a callback.
func (c *call) subscribeToMessages() interp.Value {
	c.noteConsumer()
	r := &receiver{site: c.Site, source: c.recv, settles: c.settlesMessages()}
	results := c.results()
	r.handle = interp.Unwrap(interp.First(results))
	for _, arg := range c.args {
		if ch, ok := interp.Unwrap(arg).(*interp.Chan); ok {
			ch.Foreign, r.channel = true, ch
		} else if isFunc(arg) && r.callback == nil {
			r.callback = arg
			c.escapes = append(c.escapes, escape{v: arg, as: interp.FuncType, site: c.Site, handler: true})
		}
	}
	if t, ok := results.(interp.Tuple); ok && c.entry.Role == known.Deliver && len(t) > 0 {
		r.deliveries = &interp.Chan{Cap: 2, State: &chanState{isDeliveries: true}, OnReceive: func(receiver *interp.Goroutine) {
			g := Of(receiver)
			g.Consumes, g.inJob = true, true
			if g.busy {
				g.takeJob(&job{origin: timeline.FromMessage, source: r.site.Pos, receiver: r, settled: r.settles}, nil)
			} else if g.Signalled && !g.noticed {
				g.noticed = true
				g.finishJob(r.site.Pos)
			}
		}}
		r.deliveries.Buffer = []interp.Item{{Value: interp.NewUnknown(interp.NoType)}}
		t[0] = r.deliveries
		if ctx, _ := c.contextArg(); ctx != nil {
			c.spawn(c.Site, func(g *Goroutine) {
				g.Join(c.Pos, ctx.done)
				g.Close(r.deliveries)
			})
		}
	}
	c.receivers = append(c.receivers, r)
	return results
}

func (c *call) cancelDeliveries() {
	if r := interp.StateBehind[resource](c.recv); r != nil && c.Signalled && c.name() == "Close" {
		r.settled = true
	}
	for _, r := range c.receivers {
		if interp.StructOf(r.source) == interp.StructOf(c.recv) {
			c.closeDeliveries(r, c.name() == "Close")
		}
	}
}

// deliverMessages hands every consumer one message as the signal comes.
func (m *Process) deliverMessages() {
	m.CloseAt(m.signalSent(), interp.Time{})
	if m.busy {
		return
	}
	for _, r := range m.receivers {
		if r.deliveries != nil && !r.deliveries.Closed {
			m.Offer(r.deliveries, interp.NewUnknown(interp.NoType), interp.Time{})
		}
		if r.callback != nil {
			m.start(r.site, interp.Time{}, func(g *Goroutine) {
				g.Consumes, g.inJob = true, true
				g.Busy(tick, r.site.Pos)
				g.WokenBy = interp.ByGuess
				g.Apply(r.callback)
			})
		}
	}
}

func (c *call) acknowledge() {
	c.wrote = true
	ctx, arg := c.contextArg()
	if c.job != nil && c.job.request == nil {
		c.acknowledgeJob(ctx)
	}
	if end := c.expiry(ctx); end != nil && end.Cause == timeline.ByStop && c.Signalled && c.inJob {
		c.CanceledAcks = append(c.CanceledAcks, timeline.ContextUse{Site: c.Site, Arg: arg, Expired: end})
	}
	if ctx != nil && !c.Signalled {
		c.acks = append(c.acks, earlyAck{timeline.ContextUse{Site: c.Site, Arg: arg}, ctx, c.Goroutine})
	}
}

// An earlyAck is the acknowledgement of the message that came during start-up.
type earlyAck struct {
	use timeline.ContextUse
	ctx *contextValue
	by  *Goroutine
}

// concludeAcks finds acknowledgements whose context the stop cancelled while their consumer still had a message
// in hand, in case the process ended, or an earlier call failed, before that message got as far.
func (m *Process) concludeAcks() {
	for _, ack := range m.acks {
		for ctx := ack.ctx; ctx != nil && ack.by.messages[1] > 0; ctx = ctx.parent {
			if ctx.end != nil && ctx.end.Cause == timeline.ByStop && !ctx.end.Guessed && slices.Contains(ack.by.watched, ctx.done) {
				ack.use.Expired = ctx.end
				m.CanceledAcks = append(m.CanceledAcks, ack.use)
			}
			if ctx.detached {
				break
			}
		}
	}
}
