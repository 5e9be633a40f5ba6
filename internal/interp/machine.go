// Package interp runs Go code without compiling it: values, calls, goroutines, channels and virtual time.
//
// It knows only the language. A [Host] answers the calls that have no code to run, and an [Oracle]
// decides whatever rests on a value that is not known.
package interp

import (
	"context"
	"iter"

	"github.com/gracelint/gracelint/internal/crash"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// Limits of one run.
const (
	MaxSteps      = 2_000_000
	MaxGoroutines = 5000
)

// A Machine is the state of one run.
type Machine struct {
	ctx    context.Context
	host   Host
	oracle Oracle

	Globals map[string]*Cell
	// GlobalOrder has the same variables in the order of their first use.
	GlobalOrder []*Cell

	goroutines, runnable []*Goroutine

	// timing is true once the clock has started. Before that, timers are in no order.
	timing bool
	// SeeksLongest is true if what the program waits for is taken to last as long as it may.
	SeeksLongest bool
	Timers       []*Timer
	firing       *Timer
	// TimerLaps counts how often the timers of each place have fired.
	TimerLaps map[finding.Position]int
	// StepLog holds the steps since the clock started.
	StepLog []*Step

	// Uncertain is true if a guess or a limit may be why the program does not end.
	Uncertain bool
	// Exhausted says which limit was reached.
	Exhausted string
	// Spent counts the steps, up to Limit.
	Spent, Limit int
}

// A Goroutine is a coroutine, so that the host can block in straight-line code.
type Goroutine struct {
	*Machine
	// Site is the statement that started it.
	Site   ir.Site
	Parent *Goroutine
	// Roots are the values that it holds outside its frames.
	Roots  []Value
	Frames []*Frame
	Done   bool
	// Early is true if it was started before the clock.
	Early bool
	State State
	Probe *Probe
	// The host sets Returned to mark the result of a call. Passing is that mark while the goroutine
	// makes a call whose arguments held the marked one, as in f(marked()).
	Returned, Passing State
	// Amend, if it is set, may change the results of a call that rest on a guess.
	Amend func(fn *ir.Func, results Tuple)

	Now     Time
	Waiting *Wait
	// Woke is where a wait from before the clock started has ended, and WokenBy what ended its last wait.
	Woke    finding.Position
	WokenBy Waker
	// Fired counts how often the timers of each place have woken it, and Released the same for other waits.
	Fired, Released map[finding.Position]int
	// firedEarly holds the places where it started timers before the clock.
	firedEarly map[finding.Position]bool
	// Waits counts its blocking operations, Guesses its guesses, and BlindOps all that it did without knowing.
	Waits, Guesses, BlindOps int
	// Testing is the loop whose condition or channel it is at.
	Testing *Loop
	// Dispatches counts the look-ups of methods that are under way.
	Dispatches int
	unwinding  *Unwinding
	// written, if it is set, gathers the variables that are assigned.
	written *[]*Cell

	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

// halted unwinds a goroutine when its run is over.
type halted struct{}

// New returns a machine with nothing running. The caller halts it.
func New(ctx context.Context, host Host, oracle Oracle) *Machine {
	return &Machine{Limit: MaxSteps, ctx: ctx, host: host, oracle: oracle, Globals: map[string]*Cell{}, TimerLaps: map[finding.Position]int{}}
}

// StartClock makes now the origin of virtual time.
func (m *Machine) StartClock() { m.timing = true }

// Settle runs goroutines until all are blocked.
func (m *Machine) Settle() {
	for len(m.runnable) > 0 && m.Exhausted == "" {
		g := m.runnable[0]
		m.runnable = m.runnable[1:]
		g.resume()
	}
}

// Halt ends every goroutine.
func (m *Machine) Halt() {
	m.Exhausted = "it is over"
	for _, g := range m.goroutines {
		g.stop()
	}
}

// Charge counts steps against the limit. A goroutine notices at its next statement.
func (m *Machine) Charge(steps int) {
	const checkEvery = 1 << 12
	before := m.Spent
	m.Spent += steps
	if m.Spent > m.Limit || before/checkEvery != m.Spent/checkEvery && m.ctx.Err() != nil {
		m.Exhausted = "it takes more than 2,000,000 steps"
	}
}

// Spend counts steps, and ends g if the run has reached a limit.
func (g *Goroutine) Spend(steps int) {
	if g.Charge(steps); g.Exhausted != "" {
		panic(halted{})
	}
}

// CopyOf returns v as an assignment copies it.
func (g *Goroutine) CopyOf(v Value) Value {
	g.Spend(0)
	return g.copyValue(v)
}

// Start starts a goroutine that has no parent.
func (m *Machine) Start(site ir.Site, now Time, body func(*Goroutine)) *Goroutine {
	return m.launch(&Goroutine{Machine: m, Site: site, Now: now}, body)
}

// Spawn starts a child of g, which holds roots.
func (g *Goroutine) Spawn(site ir.Site, body func(*Goroutine), roots ...Value) *Goroutine {
	return g.launch(&Goroutine{Machine: g.Machine, Site: site, Now: g.Now, Parent: g, Roots: roots, Probe: g.Probe}, body)
}

func (m *Machine) launch(g *Goroutine, body func(*Goroutine)) *Goroutine {
	g.Early = !m.timing
	// The host may ask about the goroutine before any code runs.
	g.Frames = []*Frame{{Func: &ir.Func{Name: g.Site.In, Pos: g.Site.Pos}}}
	m.host.Started(g)
	if len(m.goroutines) >= MaxGoroutines {
		m.Exhausted = "it starts more than 5,000 goroutines"
		return g
	}
	g.resume, g.stop = iter.Pull(func(yield func(struct{}) bool) {
		g.yield = yield
		defer func() {
			if r := recover(); r != nil && r != (halted{}) {
				panic(crash.Recovered(r))
			}
		}()
		if unwound := g.Protect(func() { body(g) }); unwound != nil && unwound.Site != nil {
			m.host.Panicked(g, *unwound.Site, unwound.Args)
		}
		g.Done = true
	})
	m.goroutines = append(m.goroutines, g)
	m.runnable = append(m.runnable, g)
	return g
}

// Suspend hands control back until g is made runnable again.
func (g *Goroutine) Suspend() {
	if !g.yield(struct{}{}) {
		panic(halted{})
	}
}
