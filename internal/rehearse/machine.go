package rehearse

import (
	"cmp"
	"context"
	"iter"
	"regexp"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// A machine is the state of one rehearsal.
type machine struct {
	*Timeline
	ctx        context.Context
	program    *reach.Program
	scenario   Scenario
	entryPoint *ir.Func

	own         map[string]bool
	globals     map[string]*cell
	globalOrder []*cell
	// library holds the models' package-level values, such as the default mux.
	library map[string]*structure
	env     map[string]value

	main       *goroutine
	goroutines []*goroutine
	runnable   []*goroutine
	timers     []*timer
	firing     *timer
	steps      []*step
	clock      Moment

	// signalled is true from the signal on.
	signalled bool
	// hedged is true if a guess or a limit may be why the program does not end.
	hedged bool
	// maySubscribe is true if code that subscribes was handed to a library with no model.
	maySubscribe bool
	// exhausted says which limit was reached.
	exhausted string
	spent     int
	// looks counts the values that were searched for functions, several of which make a step.
	looks     int
	calls     map[*ir.Func]int
	lapsRun   map[*ir.Block]int
	timerLaps map[finding.Position]int

	escapes     []escape
	escapesSeen int
	// handedOver are the servers that code with no model was given to run.
	handedOver []*Server
	// exposed are the values that libraries were given, and so may use for requests.
	exposed []value
	// touched are the libraries' values that were used after the signal.
	touched   map[*structure]bool
	receivers []*receiver
	crews     []*crew
	// badges are the steps of those that have used each atomic variable.
	badges map[*cell][]*step
	acks   []earlyAck
	probed bool
}

// A goroutine is a coroutine, so that a model can block in straight-line code.
type goroutine struct {
	*machine
	site   Site
	parent *goroutine
	roots  []value
	frames []*frame
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	done   bool
	// early is true if it was started before the signal.
	early bool

	now     stamp
	waiting *wait
	// woke is the first place where it stopped waiting after the signal, and wokenBy what ended its last wait.
	woke    finding.Position
	wokenBy waker
	// fired counts how often the timers of each place have woken it, and released the same for other waits.
	fired    map[finding.Position]int
	released map[finding.Position]int
	// firedEarly holds the places where it started timers before the signal.
	firedEarly map[finding.Position]bool
	// waits counts its blocking operations, guesses its guesses, and blind all that it did without knowing.
	waits, guesses, blind int
	// testing is the loop whose condition or channel it is at.
	testing *loop
	// joining is true while it waits for a group.
	joining    bool
	unwinding  *unwinding
	dispatches int
	// owed is what a model will have it do later, such as stop hooks.
	owed  reach.Effects
	probe *probe

	serving
	working
}

// halted unwinds a goroutine when its rehearsal is over.
type halted struct{}

func newMachine(ctx context.Context, program *reach.Program, scenario Scenario) *machine {
	m := &machine{
		Timeline: &Timeline{Ran: map[finding.Position]bool{}},
		ctx:      ctx, program: program, scenario: scenario, entryPoint: cmp.Or(scenario.Entry, program.Main()),
		own: map[string]bool{}, globals: map[string]*cell{}, library: map[string]*structure{}, env: map[string]value{},
		calls: map[*ir.Func]int{}, lapsRun: map[*ir.Block]int{}, touched: map[*structure]bool{}, badges: map[*cell][]*step{}, timerLaps: map[finding.Position]int{},
	}
	for _, pkg := range program.Packages {
		m.own[pkg.Path] = true
	}
	return m
}

func (m *machine) run() {
	entry := m.entryPoint
	m.main = m.start(Site{Pos: entry.Pos, Text: "main", In: entry.Name}, stamp{}, func(g *goroutine) {
		for _, pkg := range m.program.Packages {
			g.apply(&closure{fn: pkg.Init})
		}
		// A library's function that waits for no signal may itself be the stop.
		m.signalled = m.scenario.Entry != nil && !m.program.Effects(entry).Has(reach.Subscribes)
		g.apply(&closure{fn: entry})
		if m.scenario.Entry != nil && !m.signalled {
			// Its caller goes on, and what it has started may still get the signal.
			g.await(&wait{pos: entry.End, opaque: true, internal: true})
		}
		g.exit(Site{Pos: entry.End, Text: reach.BareName(entry.Name), In: entry.Name}, nil, true)
	})
	for m.settle() && !m.signalled && m.advanceStartUp() {
		continue
	}
	if m.running() && !m.signalled {
		m.sendSignal()
	}
	for m.signalled && m.settle() && m.advanceShutdown() {
		continue
	}
	m.conclude()
}

func (m *machine) running() bool { return len(m.Exits) == 0 && m.exhausted == "" }

// settle runs goroutines until all are blocked, and reports whether the process is still there.
// An exit thus waits for whatever can run in its instant, and go drain() is seen to start.
func (m *machine) settle() bool {
	for len(m.runnable) > 0 && m.exhausted == "" {
		g := m.runnable[0]
		m.runnable = m.runnable[1:]
		g.resume()
	}
	return m.running()
}

func (m *machine) halt() {
	m.exhausted = "it is over"
	for _, g := range m.goroutines {
		g.stop()
	}
}

func (m *machine) moment() Moment {
	m.clock++
	return m.clock
}

// spend counts steps against the limit. A goroutine notices at its next statement.
func (m *machine) spend(steps int) {
	const checkEvery = 1 << 12
	before := m.spent
	m.spent += steps
	if m.spent > MaxSteps || before/checkEvery != m.spent/checkEvery && m.ctx.Err() != nil {
		m.exhausted = "it takes more than 2,000,000 steps"
	}
}

func (g *goroutine) spend(steps int) {
	if g.machine.spend(steps); g.exhausted != "" {
		panic(halted{})
	}
}

func (g *goroutine) copyOf(v value) value {
	g.spend(0)
	return g.machine.copyOf(v)
}

func (g *goroutine) spawn(site Site, body func(*goroutine), roots ...value) *goroutine {
	child := g.start(site, g.now, body)
	child.parent, child.roots, child.probe = g, roots, g.probe
	child.consumes = g.consumes && g.inJob
	return child
}

func (m *machine) start(site Site, now stamp, body func(*goroutine)) *goroutine {
	g := &goroutine{machine: m, site: site, now: now, early: !m.signalled}
	if len(m.goroutines) >= MaxGoroutines {
		m.exhausted = "it starts more than 5,000 goroutines"
		return g
	}
	// Models may guess and look ahead before any of the user's code runs.
	g.frames = []*frame{{fn: &ir.Func{Name: site.In, Pos: site.Pos}}}
	g.resume, g.stop = iter.Pull(func(yield func(struct{}) bool) {
		g.yield = yield
		defer func() {
			if r := recover(); r != nil && r != (halted{}) {
				panic(r)
			}
		}()
		if unwound := g.protect(func() { body(g) }); unwound != nil && unwound.site != nil {
			g.exit(*unwound.site, unwound.args, false)
		}
		g.done = true
	})
	m.goroutines = append(m.goroutines, g)
	m.runnable = append(m.runnable, g)
	return g
}

// suspend hands control back until g is made runnable again.
func (g *goroutine) suspend() {
	if !g.yield(struct{}{}) {
		panic(halted{})
	}
}

// exit ends the process, unless the scenario forgives that.
func (g *goroutine) exit(site Site, args []value, returned bool) {
	site = g.outsideWrappers(site)
	if succeeds := returned || len(args) == 1 && isZero(plain(args[0])); !succeeds && g.forgives(site.Pos) {
		return
	}
	if g.scenario.Mended {
		g.letDrainsEnd(site.Pos)
	}
	if g.probe != nil {
		g.await(&wait{pos: site.Pos})
	}
	if g.signalled && g != g.main && g.wokenBy.mayBePremature(g.scenario.Request) {
		// A watchdog, or a goroutine that was woken on a guess, only gets its way if nothing else does.
		g.await(&wait{pos: site.Pos, exiting: true})
	}
	g.Exits = append(g.Exits, &Exit{
		Site: site, InMain: g == g.main, Returned: returned, Woke: g.woke, Blames: g.blamed(args, returned), stamp: g.now, step: g.spent,
		After: g.now.at, AtLeast: g.now.atLeast, Slept: g.now.slept, Guessed: g.now.guessed,
	})
	g.done = true
	for {
		g.suspend()
	}
}

var wrapsExit = regexp.MustCompile(`(?i)^(fatal|panic|die$)`)

// outsideWrappers returns the call of the user's own Fatal that has led to site, or else site.
func (g *goroutine) outsideWrappers(site Site) Site {
	for i := len(g.frames) - 1; i > 0 && g.frames[i].site != nil && wrapsExit.MatchString(reach.BareName(g.frames[i].fn.Name)); i-- {
		call := g.frames[i].site
		site = Site{Pos: call.Pos, Text: call.Text, Callee: g.frames[i].fn.Name, In: g.frames[i-1].fn.Name}
	}
	return site
}

// lose records where the rehearsal lost track.
func (m *machine) lose(pos finding.Position, reason string) {
	if loss := (Loss{pos, reason}); !slices.Contains(m.Losses, loss) {
		m.Losses = append(m.Losses, loss)
	}
}

// singleton returns a model's package-level value.
func (m *machine) singleton(name string) *structure {
	if m.library[name] == nil {
		m.library[name] = &structure{typ: structType(name)}
	}
	return m.library[name]
}
