package interp

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
)

const (
	// RealTime is the shortest wait that counts. A timeout below it lacks its unit.
	RealTime = time.Millisecond
	// LongestWait stands for any longer one, so that sums cannot overflow.
	LongestWait = 365 * 24 * time.Hour
)

// A Time is a goroutine's time since the clock started. There is no global clock: a
// goroutine that is woken takes on the time of what woke it, so the exit's
// time holds only the waits that lead to the exit, and no background ticker's.
type Time struct {
	At time.Duration
	// AtLeast is true after a wait of unknown length, and Slept after any real timer.
	AtLeast, Slept bool
	// Guessed is true after something that could not be followed.
	Guessed bool
	Steps   []*Step
}

// Merge returns the later time, with the steps and doubts of both.
func (s Time) Merge(other Time) Time {
	s.At = max(s.At, other.At)
	s.AtLeast, s.Slept, s.Guessed = s.AtLeast || other.AtLeast, s.Slept || other.Slept, s.Guessed || other.Guessed
	for _, st := range other.Steps {
		s = s.With(st)
	}
	return s
}

// MaxTimeSteps is how many steps a Time remembers; more come from a loop that polls.
const MaxTimeSteps = 256

// With returns s with one more step.
func (s Time) With(st *Step) Time {
	if len(s.Steps) < MaxTimeSteps && !slices.Contains(s.Steps, st) {
		s.Steps = append(slices.Clip(s.Steps), st)
	}
	return s
}

// A Step is a shutdown.Step in the making.
type Step struct {
	shutdown.Step
	// Always is true if it is shown even where the exit does not wait for it.
	Always bool
	Open   bool
}

// Begin starts a step at g's time.
func (g *Goroutine) Begin(site ir.Site, length shutdown.Length, always bool) *Step {
	s := &Step{Step: shutdown.Step{Name: site.Text, Pos: site.Pos, Start: g.Now.At, Length: length}, Always: always, Open: true}
	if g.timing && g.Probe == nil {
		g.StepLog = append(g.StepLog, s)
	}
	return s
}

// End ends a step at g's time.
func (g *Goroutine) End(s *Step) {
	s.Duration, s.Open = g.Now.At-s.Start, false
	if g.timing {
		g.Now = g.Now.With(s)
	}
}

// A Span is a length of time as the program gives it.
type Span struct {
	Length time.Duration
	// Unknown is true if there is no length, and Certain if it is more than a default.
	Unknown, Certain bool
	SetAt            finding.Position
	LibraryDefault   bool
}

// Describe tells a step where its length comes from.
func (s Span) Describe(st *Step) {
	st.SetAt, st.LibraryDefault = s.SetAt, s.LibraryDefault
	if s.Unknown {
		st.Length = shutdown.Unknown
	}
}

// A TimerKind says when a timer may fire, relative to the others.
type TimerKind int

// The kinds. Sleeping, Timeout and Ticking are the program's own timers.
const (
	// Work is a close, a message or a request that is being worked on.
	Work TimerKind = iota
	// Endless only ends when nothing else can happen.
	Endless
	Sleeping
	Timeout
	Ticking
)

// A Timer is anything that happens after a time.
type Timer struct {
	ir.Site
	Span
	Kind TimerKind
	Due  Time
	// Early is true if it was started before the clock started, or repeats one that was.
	Early bool
	// Channels are those that it sends on or closes. If nobody waits on one, it need not fire.
	Channels []*Chan
	// Starts is true if it starts a goroutine, and so always fires.
	Starts  bool
	Fire    func(at Time)
	Stopped bool
}

// NewTimer starts a timer. The caller sets what it fires.
func (g *Goroutine) NewTimer(kind TimerKind, site ir.Site, length Span) *Timer {
	t := &Timer{Site: site, Kind: kind}
	g.Arm(t, length)
	return t
}

// Arm starts t from g's time.
func (g *Goroutine) Arm(t *Timer, length Span) {
	t.Span, t.Due, t.Stopped = length, g.Now, false
	t.Early = !g.timing || g.Early && t.Kind >= Sleeping && g.firedEarly[t.Pos]
	t.Due.At = min(t.Due.At+length.Length, 100*LongestWait)
	t.Due.AtLeast = t.Due.AtLeast || length.Unknown
	t.Due.Slept = t.Due.Slept || t.Kind >= Sleeping && (length.Unknown || length.Length >= RealTime)
	if !g.timing {
		if g.firedEarly == nil {
			g.firedEarly = map[finding.Position]bool{}
		}
		g.firedEarly[t.Pos] = true
	}
	if !slices.Contains(g.Timers, t) {
		g.Timers = append(g.Timers, t)
	}
	g.Spend(len(g.Timers) / 64)
}

// ChannelTimer returns a timer that sends on a channel of its own.
func (g *Goroutine) ChannelTimer(kind TimerKind, site ir.Site, length Span) (*Timer, *Chan) {
	t := g.NewTimer(kind, site, length)
	c := &Chan{Cap: 1, Timers: []*Timer{t}}
	t.Channels = []*Chan{c}
	m := g.Machine
	t.Fire = func(at Time) { m.Offer(c, NewUnknown(NoType), at) }
	return t, c
}

// Busy lets work of a fixed length pass.
func (g *Goroutine) Busy(length time.Duration, pos finding.Position) {
	if g.timing {
		_, c := g.ChannelTimer(Work, ir.Site{Pos: pos}, Span{Length: length})
		g.Join(pos, c)
	}
}

// Waiters returns the waits that t would end.
func (t *Timer) Waiters() []*Wait {
	var waits []*Wait
	for _, c := range t.Channels {
		waits = append(waits, c.waiters...)
	}
	return waits
}

// Live reports whether firing t would do anything.
func (t *Timer) Live() bool {
	return !t.Stopped && (t.Starts || slices.ContainsFunc(t.Channels, func(c *Chan) bool { return len(c.waiters) > 0 }))
}

// A Waker is what ended a goroutine's last wait.
type Waker int

// The wakers, from the surest.
const (
	byGoroutine Waker = iota
	ByKnownTimer
	ByUnknownTimer
	ByGuess
)

// Waker says how sure it is that t is what ends a wait.
func (t *Timer) Waker() Waker {
	switch {
	case t.Kind < Sleeping:
		return byGoroutine
	case t.Early:
		return ByGuess
	case t.Unknown:
		return ByUnknownTimer
	}
	return ByKnownTimer
}

// FireTimer fires t now, whichever is due first. Those that it wakes take on its time.
func (m *Machine) FireTimer(t *Timer) {
	at := t.Due
	switch {
	case !m.timing:
		at = Time{}
	case t.Early:
		// How much of it was left when the clock started is not known.
		at = Time{AtLeast: true}
	}
	m.TimerLaps[t.Pos]++
	t.Stopped = t.Kind != Ticking
	t.Due.At = min(t.Due.At+t.Length, 100*LongestWait)
	outer := m.firing
	m.firing = t
	t.Fire(at)
	m.firing = outer
}

// Expire fires the timers of c that nobody was waiting for, and whose time has come for g.
func (g *Goroutine) Expire(c *Chan) {
	for _, t := range c.Timers {
		if g.timing && !t.Stopped && !t.Early && !t.Unknown && t.Kind >= Sleeping && t.Due.At <= g.Now.At {
			g.FireTimer(t)
		}
	}
}

// noteTimer makes a step of a wait that a timer ended.
func (g *Goroutine) noteTimer(w *Wait, began Time) {
	t := w.by
	if !g.timing || t.Kind < Sleeping || t.Early || g.forgetPolls(t) || !t.Unknown && g.Now.At-began.At < RealTime {
		return
	}
	length := shutdown.Exact
	if len(w.Cases) > 1 {
		length = shutdown.AtMost
		// What the select was waiting for may have come in time, by a way that could not be followed.
		g.Now.Guessed = g.Now.Guessed || !g.SeeksLongest
	}
	s := g.Begin(t.Site, length, false)
	s.Start = began.At
	t.Describe(s)
	g.End(s)
}

// TakeUnknownTime is a step that nothing is known of.
func (g *Goroutine) TakeUnknownTime(site ir.Site) {
	if g.timing {
		g.End(g.Begin(site, shutdown.Unknown, false))
		g.Now.AtLeast = true
	}
}

// MaxPolls is how often the timers of one place wake a goroutine before it is taken to poll.
const MaxPolls = 64

// FirstTimer returns the live timer that is due first, of those that match.
func (m *Machine) FirstTimer(match func(*Timer) bool) *Timer {
	m.Timers = slices.DeleteFunc(m.Timers, func(t *Timer) bool { return t.Stopped })
	m.Charge(1 + len(m.Timers)/16)
	var found *Timer
	for _, t := range m.Timers {
		if t.Live() && (found == nil || t.Due.At < found.Due.At) && match(t) {
			found = t
		}
	}
	return found
}
