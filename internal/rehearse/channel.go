package rehearse

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// A channel is a Go channel. Contexts, timers, groups and servers block on channels too.
type channel struct {
	room   int64
	made   finding.Position
	buffer []item
	closed bool
	// closedAt is the closer's time, and closedLate is true if that was after the signal.
	closedAt   stamp
	closedLate bool
	waiters    []*wait

	// foreign is true if code that cannot be followed may send on it or close it; lost, if also receive.
	foreign, lost bool
	// byRequest is true if the only such code is a request's handler.
	byRequest bool
	releases  int
	// isDeliveries is true for a broker's channel of messages.
	isDeliveries bool
	// carriesMessages is true if a consumer passes its messages on through it.
	carriesMessages bool
	// context is set if this is that context's Done channel.
	context *contextValue
	// timers will send on it or close it.
	timers []*timer
	// onReceive runs on the goroutine that takes a value from it.
	onReceive func(*goroutine)
}

type item struct {
	v  value
	at stamp
}

// An operation is one case of a wait.
type operation struct {
	channel *channel
	sends   bool
	value   value
	typ     *ir.Type
	// body is what a select runs for it.
	body *ir.Block
}

// A wait is a select, and the one way in which a goroutine blocks.
type wait struct {
	g   *goroutine
	pos finding.Position
	ops []operation
	// polls is true for a select with a default.
	polls bool
	// internal is true for a model's own wait, which is never released on a guess and makes no step.
	internal bool
	// opaque is true if code that cannot be followed decides when it ends.
	opaque bool
	// name is what a step calls an opaque wait.
	name    string
	parked  *loop
	exiting bool
	// late is true if it began after the signal.
	late bool

	chosen   int
	received value
	ok       bool
	// by is the timer that ended it.
	by *timer
}

// channelOf returns the channel that v is. An unknown one is foreign.
func channelOf(v value) *channel {
	switch x := plain(v).(type) {
	case *channel:
		return x
	case *unknown:
		if x.channel == nil {
			x.channel = &channel{foreign: true, room: maxListLength}
		}
		return x.channel
	}
	return nil
}

func (c *channel) isForeign() bool {
	if c == nil || c.foreign {
		return c != nil
	}
	return c.context != nil && c.context.inherits() && c.context.parent.done.isForeign()
}

func receiving(channels ...*channel) []operation {
	ops := make([]operation, len(channels))
	for i, c := range channels {
		ops[i] = operation{channel: c, typ: noType}
	}
	return ops
}

func (g *goroutine) receive(from value, t *ir.Type, pos finding.Position) (value, bool) {
	w := &wait{pos: pos, ops: []operation{{channel: channelOf(from), typ: t}}}
	g.await(w)
	return w.received, w.ok
}

func (g *goroutine) send(to *channel, v value, pos finding.Position) {
	g.await(&wait{pos: pos, ops: []operation{{channel: to, sends: true, value: v}}})
}

// join blocks a model until one of the channels is ready, and returns which.
func (g *goroutine) join(pos finding.Position, channels ...*channel) int {
	w := &wait{pos: pos, ops: receiving(channels...), internal: true}
	g.await(w)
	return w.chosen
}

// await takes the first operation that is ready, and else blocks until one is.
func (g *goroutine) await(w *wait) {
	g.spend(1)
	w.g, w.chosen, w.late = g, -1, g.signalled
	began := g.now
	if !w.internal {
		g.watch(w.ops)
	}
	for i, op := range w.ops {
		if g.try(w, i, op) {
			break
		}
	}
	switch {
	case w.chosen < 0 && w.polls:
		g.blind++
		return
	case w.chosen < 0:
		g.blockOn(w)
	case !w.ok && !w.ops[w.chosen].sends:
		// A closed channel is no wait: a loop around it spins.
		g.blind++
	default:
		g.waits++
	}
	if !w.internal {
		g.wokeUp(w, began)
	}
}

func (g *goroutine) blockOn(w *wait) {
	for _, op := range w.ops {
		if op.channel != nil {
			op.channel.waiters = append(op.channel.waiters, w)
		}
	}
	g.waiting = w
	g.suspend()
	g.waits++
}

func (g *goroutine) wokeUp(w *wait, began stamp) {
	if g.signalled && !w.late && !g.woke.IsValid() {
		g.woke = w.pos
	}
	if w.by != nil {
		g.noteTimer(w, began)
	}
	if w.chosen < 0 || w.ops[w.chosen].sends {
		return
	}
	c := w.ops[w.chosen].channel
	if c.carriesMessages && w.ok {
		g.consumes, g.inJob = true, true
	}
	if c.onReceive != nil && w.ok {
		c.onReceive(g)
	}
	if !w.ok && c.closedLate {
		g.noticeStop()
	}
}

func (g *goroutine) try(w *wait, i int, op operation) bool {
	c := op.channel
	if c == nil {
		return false
	}
	if op.sends {
		c.carriesMessages = c.carriesMessages || g.inJob && g.holdsMessage(op.value)
		// A send on a closed channel would panic, but the close is more likely to be a guess's doing.
		if c.closed || g.offer(c, op.value, g.now) {
			w.chosen = i
		}
		return w.chosen == i
	}
	g.expire(c)
	sender, at := c.waiter(true)
	if sender != nil {
		c.buffer = append(c.buffer, item{sender.ops[at].value, sender.g.now})
		g.complete(sender, at, nil, true, g.now)
	}
	switch {
	case len(c.buffer) > 0:
		w.received, w.ok = c.buffer[0].v, true
		g.now = g.now.merge(c.buffer[0].at)
		c.buffer = c.buffer[1:]
	case c.closed:
		w.received = zero(op.typ)
		g.now = g.now.merge(c.closedAt)
		g.observe(c.closedLate)
	default:
		return false
	}
	w.chosen = i
	return true
}

// waiter returns the first blocked sender or receiver, and its case.
func (c *channel) waiter(sends bool) (*wait, int) {
	for _, w := range c.waiters {
		if i := slices.IndexFunc(w.ops, func(op operation) bool { return op.channel == c && op.sends == sends }); i >= 0 {
			return w, i
		}
	}
	return nil, 0
}

// offer sends without blocking, and reports whether it could.
func (m *machine) offer(c *channel, v value, at stamp) bool {
	if w, i := c.waiter(false); w != nil {
		m.complete(w, i, v, true, at)
		return true
	}
	if int64(len(c.buffer)) < c.room {
		c.buffer = append(c.buffer, item{v, at})
		return true
	}
	return false
}

func (g *goroutine) close(c *channel) { g.closeAt(c, g.now) }

func (m *machine) closeAt(c *channel, at stamp) {
	if c == nil || c.closed {
		return
	}
	c.closed, c.closedAt, c.closedLate = true, at, m.signalled
	for len(c.waiters) > 0 {
		w := c.waiters[0]
		i := slices.IndexFunc(w.ops, func(op operation) bool { return op.channel == c })
		var v value
		if !w.ops[i].sends {
			v = zero(w.ops[i].typ)
		}
		m.complete(w, i, v, false, at)
	}
}

// complete ends a blocked wait with its case i, or with none if i is -1.
func (m *machine) complete(w *wait, i int, v value, ok bool, at stamp) {
	for _, op := range w.ops {
		if c := op.channel; c != nil {
			m.spend(len(c.waiters) / 64)
			c.waiters = slices.DeleteFunc(c.waiters, func(other *wait) bool { return other == w })
		}
	}
	w.chosen, w.received, w.ok, w.by = i, v, ok, m.firing
	g := w.g
	g.waiting, g.now = nil, g.now.merge(at)
	g.wokenBy = byGoroutine
	if m.firing != nil {
		g.wokenBy = m.firing.waker()
		if !g.counting() {
			g.count(&g.fired, m.firing.Pos)
		}
	}
	m.runnable = append(m.runnable, g)
}

func (g *goroutine) count(counts *map[finding.Position]int, pos finding.Position) {
	if *counts == nil {
		*counts = map[finding.Position]int{}
	}
	(*counts)[pos]++
}
