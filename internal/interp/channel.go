package interp

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// A Chan is a Go channel. Whatever the host blocks on is one too.
type Chan struct {
	Cap    int64
	Made   finding.Position
	Buffer []Item
	Closed bool
	// ClosedBy is the program's own close, if that was what closed it.
	ClosedBy ir.Site
	// ClosedAt is the closer's time, and ClosedLate is true if that was after the clock started.
	ClosedAt   Time
	ClosedLate bool
	waiters    []*Wait

	// Foreign is true if code that cannot be followed may send on it or close it, and Lost if it may also receive.
	Foreign, Lost bool
	Releases      int
	// Source is set if the program can only receive from it, and the host closes it.
	Source Closer
	State  State
	// Timers will send on it or close it.
	Timers []*Timer
	// OnReceive runs on the goroutine that takes a value from it.
	OnReceive func(*Goroutine)
}

// A Closer is what the host closes a channel for.
type Closer interface {
	// IsForeign reports whether code that is not followed may bring that about.
	IsForeign() bool
}

// An Item is a value in a channel's buffer, with the time of its sender.
type Item struct {
	Value Value
	at    Time
}

// A Case is one case of a wait.
type Case struct {
	Chan  *Chan
	Sends bool
	value Value
	Type  *ir.Type
	// Body is what a select runs for it.
	Body *ir.Block
}

// A Wait is a select, and the one way in which a goroutine blocks.
type Wait struct {
	Goroutine *Goroutine
	Pos       finding.Position
	Cases     []Case
	// polls is true for a select with a default.
	polls bool
	// Internal is true for the host's own wait, which is never released on a guess and makes no step.
	Internal bool
	// Opaque is true if code that cannot be followed decides when it ends.
	Opaque bool
	// Name is what a step calls an opaque wait.
	Name    string
	Parked  *Loop
	Exiting bool
	// Late is true if it began after the clock started.
	Late bool

	Chosen   int
	Received Value
	ok       bool
	// by is the timer that ended it.
	by *Timer
}

// ChannelOf returns the channel that v is. An unknown one is foreign.
func ChannelOf(v Value) *Chan {
	switch x := Unwrap(v).(type) {
	case *Chan:
		return x
	case *Unknown:
		if x.channel == nil {
			x.channel = &Chan{Foreign: true, Cap: MaxSliceLength}
		}
		return x.channel
	}
	return nil
}

// IsForeign reports whether code that is not followed may make c ready.
func (c *Chan) IsForeign() bool {
	if c == nil || c.Foreign {
		return c != nil
	}
	return c.Source != nil && c.Source.IsForeign()
}

// Receiving returns a case that receives from each channel.
func Receiving(channels ...*Chan) []Case {
	ops := make([]Case, len(channels))
	for i, c := range channels {
		ops[i] = Case{Chan: c, Type: NoType}
	}
	return ops
}

// Receive is v, ok := <-from.
func (g *Goroutine) Receive(from Value, t *ir.Type, pos finding.Position) (Value, bool) {
	w := &Wait{Pos: pos, Cases: []Case{{Chan: ChannelOf(from), Type: t}}}
	g.Await(w)
	return w.Received, w.ok
}

// Send is to <- v.
func (g *Goroutine) Send(to *Chan, v Value, pos finding.Position) {
	g.Await(&Wait{Pos: pos, Cases: []Case{{Chan: to, Sends: true, value: v}}})
}

// Join blocks the host until one of the channels is ready, and returns which.
func (g *Goroutine) Join(pos finding.Position, channels ...*Chan) int {
	w := &Wait{Pos: pos, Cases: Receiving(channels...), Internal: true}
	g.Await(w)
	return w.Chosen
}

// Await takes the first operation that is ready, and else blocks until one is.
func (g *Goroutine) Await(w *Wait) {
	g.Spend(1)
	w.Goroutine, w.Chosen, w.Late = g, -1, g.timing
	began := g.Now
	if !w.Internal {
		g.host.Waiting(g, w.Cases)
	}
	if i, several := g.chooseReady(w); several {
		g.try(w, i, w.Cases[i])
	}
	for i, op := range w.Cases {
		if w.Chosen >= 0 || g.try(w, i, op) {
			break
		}
	}
	switch {
	case w.Chosen < 0 && w.polls:
		g.BlindOps++
		return
	case w.Chosen < 0:
		g.blockOn(w)
	case !w.ok && !w.Cases[w.Chosen].Sends:
		// A closed channel is no wait: a loop around it spins.
		g.BlindOps++
	default:
		g.Waits++
	}
	if !w.Internal {
		g.wokeUp(w, began)
	}
}

// chooseReady has the oracle pick a case, if w is the program's own select and several are ready.
func (g *Goroutine) chooseReady(w *Wait) (int, bool) {
	if len(w.Cases) < 2 || w.Cases[0].Body == nil {
		return 0, false
	}
	var ready []int
	for i, op := range w.Cases {
		if c := op.Chan; c != nil {
			other, _ := c.Waiter(!op.Sends)
			if other != nil || !op.Sends && (c.Closed || len(c.Buffer) > 0) || op.Sends && int64(len(c.Buffer)) < c.Cap {
				ready = append(ready, i)
			}
		}
	}
	if len(ready) < 2 {
		return 0, false
	}
	return ready[g.oracle.Select(w.Pos, len(ready))], true
}

func (g *Goroutine) blockOn(w *Wait) {
	for _, op := range w.Cases {
		if op.Chan != nil {
			op.Chan.waiters = append(op.Chan.waiters, w)
		}
	}
	g.Waiting = w
	g.Suspend()
	g.Waits++
}

func (g *Goroutine) wokeUp(w *Wait, began Time) {
	if g.timing && !w.Late && !g.Woke.IsValid() {
		g.Woke = w.Pos
	}
	if w.by != nil {
		g.noteTimer(w, began)
	}
	if w.Chosen < 0 || w.Cases[w.Chosen].Sends {
		return
	}
	c := w.Cases[w.Chosen].Chan
	g.host.Received(g, c, w.ok)
	if c.OnReceive != nil && w.ok {
		c.OnReceive(g)
	}
}

func (g *Goroutine) try(w *Wait, i int, op Case) bool {
	c := op.Chan
	if c == nil {
		return false
	}
	if op.Sends {
		g.host.Sending(g, c, op.value)
		// A send on a closed channel would panic, but the close is more likely to be a guess's doing.
		if c.Closed || g.Offer(c, op.value, g.Now) {
			w.Chosen = i
		}
		return w.Chosen == i
	}
	g.Expire(c)
	sender, at := c.Waiter(true)
	if sender != nil {
		c.Buffer = append(c.Buffer, Item{sender.Cases[at].value, sender.Goroutine.Now})
		g.Complete(sender, at, nil, true, g.Now)
	}
	switch {
	case len(c.Buffer) > 0:
		w.Received, w.ok = c.Buffer[0].Value, true
		g.Now = g.Now.Merge(c.Buffer[0].at)
		c.Buffer = c.Buffer[1:]
	case c.Closed:
		w.Received = Zero(op.Type)
		g.Now = g.Now.Merge(c.ClosedAt)
		g.Observe(c.ClosedLate)
	default:
		return false
	}
	w.Chosen = i
	return true
}

// Waiter returns the first blocked sender or receiver, and its case.
func (c *Chan) Waiter(sends bool) (*Wait, int) {
	for _, w := range c.waiters {
		if i := slices.IndexFunc(w.Cases, func(op Case) bool { return op.Chan == c && op.Sends == sends }); i >= 0 {
			return w, i
		}
	}
	return nil, 0
}

// Offer sends without blocking, and reports whether it could.
func (m *Machine) Offer(c *Chan, v Value, at Time) bool {
	if w, i := c.Waiter(false); w != nil {
		m.Complete(w, i, v, true, at)
		return true
	}
	if int64(len(c.Buffer)) < c.Cap {
		c.Buffer = append(c.Buffer, Item{v, at})
		return true
	}
	return false
}

// Close closes c at g's time.
func (g *Goroutine) Close(c *Chan) { g.CloseAt(c, g.Now) }

// CloseAt closes c, and wakes its waiters with that time. To close it again does nothing.
func (m *Machine) CloseAt(c *Chan, at Time) {
	if c == nil || c.Closed {
		return
	}
	c.Closed, c.ClosedAt, c.ClosedLate = true, at, m.timing
	for len(c.waiters) > 0 {
		w := c.waiters[0]
		i := slices.IndexFunc(w.Cases, func(op Case) bool { return op.Chan == c })
		var v Value
		if !w.Cases[i].Sends {
			v = Zero(w.Cases[i].Type)
		}
		m.Complete(w, i, v, false, at)
	}
}

// Complete ends a blocked wait with its case i, or with none if i is -1.
func (m *Machine) Complete(w *Wait, i int, v Value, ok bool, at Time) {
	for _, op := range w.Cases {
		if c := op.Chan; c != nil {
			m.Charge(len(c.waiters) / 64)
			c.waiters = slices.DeleteFunc(c.waiters, func(other *Wait) bool { return other == w })
		}
	}
	w.Chosen, w.Received, w.ok, w.by = i, v, ok, m.firing
	g := w.Goroutine
	g.Waiting, g.Now = nil, g.Now.Merge(at)
	g.WokenBy = byGoroutine
	if m.firing != nil {
		g.WokenBy = m.firing.Waker()
		if !g.counting() {
			g.Count(&g.Fired, m.firing.Pos)
		}
	}
	m.runnable = append(m.runnable, g)
}

// Count adds one to a count by place, such as Fired.
func (g *Goroutine) Count(counts *map[finding.Position]int, pos finding.Position) {
	if *counts == nil {
		*counts = map[finding.Position]int{}
	}
	(*counts)[pos]++
}
