package rehearse

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// The schedule is hostile where it counts: a close takes a tick, a message
// outlasts all ticks, a request outlasts a message, and any real timer outlasts them all.
const (
	tick        = time.Nanosecond
	jobTime     = 2 * time.Microsecond
	requestTime = 20 * time.Microsecond
	// A timeout below realTime lacks its unit.
	realTime = time.Millisecond
	// Longer waits are taken for this long, so that sums cannot overflow.
	longestWait = 365 * 24 * time.Hour
)

// A stamp is a goroutine's time since the signal. There is no global clock: a
// goroutine that is woken takes on the stamp of what woke it, so the exit's
// stamp holds only the waits that lead to the exit, and no background ticker's.
type stamp struct {
	at time.Duration
	// atLeast is true after a wait of unknown length, and slept after any real timer.
	atLeast, slept bool
	// guessed is true after something that could not be followed.
	guessed bool
	steps   []*step
}

func (s stamp) merge(other stamp) stamp {
	s.at = max(s.at, other.at)
	s.atLeast, s.slept, s.guessed = s.atLeast || other.atLeast, s.slept || other.slept, s.guessed || other.guessed
	for _, st := range other.steps {
		s = s.with(st)
	}
	return s
}

// A stamp remembers this many steps; a shutdown with more is a loop that is polling.
const maxStampSteps = 256

func (s stamp) with(st *step) stamp {
	if len(s.steps) < maxStampSteps && !slices.Contains(s.steps, st) {
		s.steps = append(slices.Clip(s.steps), st)
	}
	return s
}

// A step is a shutdown.Step in the making.
type step struct {
	shutdown.Step
	// always is true if it is shown even where the exit does not wait for it.
	always bool
	open   bool
}

// begin starts a step at g's time.
func (g *goroutine) begin(site Site, length shutdown.Length, always bool) *step {
	s := &step{Step: shutdown.Step{Name: site.Text, Pos: site.Pos, Start: g.now.at, Length: length}, always: always, open: true}
	if g.signalled && g.probe == nil {
		g.steps = append(g.steps, s)
	}
	return s
}

func (g *goroutine) end(s *step) {
	s.Duration, s.open = g.now.at-s.Start, false
	if g.signalled {
		g.now = g.now.with(s)
	}
}

// A span is a length of time as the program gives it.
type span struct {
	length time.Duration
	// unknown is true if there is no length, and certain if it is more than a default.
	unknown, certain bool
	setAt            finding.Position
	libraryDefault   bool
}

func (m *machine) spanOf(v value) span {
	n, ok := usualNumber(v)
	s := span{length: min(max(time.Duration(n.n), 0), longestWait), unknown: !ok, certain: ok && !isUnknown(v)}
	if n.at != nil {
		s.setAt = *n.at
	}
	// A setting whose default is nothing is there to be given.
	s.unknown = s.unknown || !s.certain && n.n <= 0 && !m.scenario.DefaultsFirst
	return s
}

func (s span) describe(st *step) {
	st.SetAt, st.LibraryDefault = s.setAt, s.libraryDefault
	if s.unknown {
		st.Length = shutdown.Unknown
	}
}

// A timerKind says when a timer may fire, relative to the others.
type timerKind int

const (
	// work is a close, a message or a request that is being worked on.
	work timerKind = iota
	// endless is a request that only ends when nothing else can happen.
	endless
	sleeping
	timeout
	ticking
)

// A timer is anything that happens after a time.
type timer struct {
	Site
	span
	kind timerKind
	due  stamp
	// early is true if it was started before the signal, or repeats one that was.
	early bool
	// channels are those that it sends on or closes. If nobody waits on one, it need not fire.
	channels []*channel
	// starts is true if it starts a goroutine, and so always fires.
	starts  bool
	fire    func(at stamp)
	stopped bool
}

func (g *goroutine) newTimer(kind timerKind, site Site, length span) *timer {
	t := &timer{Site: site, kind: kind}
	g.arm(t, length)
	return t
}

// arm starts t from g's time.
func (g *goroutine) arm(t *timer, length span) {
	t.span, t.due, t.stopped = length, g.now, false
	t.early = !g.signalled || g.early && t.kind >= sleeping && g.firedEarly[t.Pos]
	t.due.at = min(t.due.at+length.length, 100*longestWait)
	t.due.atLeast = t.due.atLeast || length.unknown
	t.due.slept = t.due.slept || t.kind >= sleeping && (length.unknown || length.length >= realTime)
	if !g.signalled {
		if g.firedEarly == nil {
			g.firedEarly = map[finding.Position]bool{}
		}
		g.firedEarly[t.Pos] = true
	}
	if !slices.Contains(g.timers, t) {
		g.timers = append(g.timers, t)
	}
	g.spend(len(g.timers) / 64)
}

// channelTimer returns a timer that sends on a channel of its own.
func (g *goroutine) channelTimer(kind timerKind, site Site, length span) (*timer, *channel) {
	t := g.newTimer(kind, site, length)
	c := &channel{room: 1, timers: []*timer{t}}
	t.channels = []*channel{c}
	m := g.machine
	t.fire = func(at stamp) { m.offer(c, newUnknown(noType), at) }
	return t, c
}

// busy lets work of a fixed length pass.
func (g *goroutine) busy(length time.Duration, pos finding.Position) {
	if g.signalled {
		_, c := g.channelTimer(work, Site{Pos: pos}, span{length: length})
		g.join(pos, c)
	}
}

// waiters returns the waits that t would end.
func (t *timer) waiters() []*wait {
	var waits []*wait
	for _, c := range t.channels {
		waits = append(waits, c.waiters...)
	}
	return waits
}

func (t *timer) live() bool {
	return !t.stopped && (t.starts || slices.ContainsFunc(t.channels, func(c *channel) bool { return len(c.waiters) > 0 }))
}

// A waker is what ended a goroutine's last wait.
type waker int

const (
	byGoroutine waker = iota
	byKnownTimer
	byUnknownTimer
	byGuess
)

func (t *timer) waker() waker {
	switch {
	case t.kind < sleeping:
		return byGoroutine
	case t.early:
		return byGuess
	case t.unknown:
		return byUnknownTimer
	}
	return byKnownTimer
}

func (w waker) mayBePremature(request Request) bool {
	return w > byKnownTimer || w == byKnownTimer && request == Brief
}

func (m *machine) fireTimer(t *timer) {
	at := t.due
	switch {
	case !m.signalled:
		at = stamp{}
	case t.early:
		// How much of it was left when the signal came is not known.
		at = stamp{atLeast: true}
	}
	m.timerLaps[t.Pos]++
	t.stopped = t.kind != ticking
	t.due.at = min(t.due.at+t.length, 100*longestWait)
	outer := m.firing
	m.firing = t
	t.fire(at)
	m.firing = outer
}

// expire fires the timers of c that nobody was waiting for, and whose time has come for g.
func (g *goroutine) expire(c *channel) {
	for _, t := range c.timers {
		if g.signalled && !t.stopped && !t.early && !t.unknown && t.kind >= sleeping && t.due.at <= g.now.at {
			g.fireTimer(t)
		}
	}
}

// noteTimer makes a step of a wait that a timer ended.
func (g *goroutine) noteTimer(w *wait, began stamp) {
	t := w.by
	if !g.signalled || t.kind < sleeping || t.early || g.forgetPolls(t) || !t.unknown && g.now.at-began.at < realTime {
		return
	}
	length := shutdown.Exact
	if len(w.ops) > 1 {
		length = shutdown.AtMost
		// What the select was waiting for may have come in time, by a way that could not be followed.
		g.now.guessed = g.now.guessed || g.scenario.Request == Brief
	}
	s := g.begin(t.Site, length, false)
	s.Start = began.at
	t.describe(s)
	g.end(s)
}
