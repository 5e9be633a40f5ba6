// Package model is the world that a program runs in: what a call does whose code cannot be read, such as
// those of the runtime, the operating system, the network and reflection. It writes down what happens as a
// timeline. It names no rule, and leaves every guess to an [Oracle].
package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/inputs"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A Scenario is how a program is run. The zero value runs main with nothing given.
type Scenario struct {
	timeline.Conditions
	// Entry is the function to run in main's place, with unknown arguments.
	Entry *ir.Func
	// Launch gives arguments and variables.
	Launch shutdown.Launch
	// Inputs gives the launch's variables and files. It is nil where nothing launches the program.
	Inputs *inputs.Reader
	// DefaultsFirst keeps settings at their defaults, where otherwise guesses turn every server on.
	DefaultsFirst bool
	// Read are the dependencies whose code is run from the start. An earlier run has found that they matter.
	Read []*reach.Dependency
	// Sparing reads a dependency only for a server or a signal, and not for the functions that close, write or wake.
	Sparing bool
}

// An Oracle makes the guesses of the interpreter and of the models.
type Oracle interface {
	interp.Oracle
	// Blocks reports whether what may block at pos lasts until the signal.
	Blocks(g *interp.Goroutine, pos finding.Position) bool
	// Choose returns which of several ways to a server to take; the first is the likeliest.
	Choose(pos finding.Position, ways int, command bool) int
	// Score says how much code with those effects is worth running.
	Score(g *interp.Goroutine, effects reach.Effects) int
	// SkippedFailure reports whether the run passes over a failure of start-up, which may leave zeros behind.
	SkippedFailure() bool
}

// A Process is one run of a program.
type Process struct {
	*interp.Machine
	*timeline.Timeline
	Program    *reach.Program
	Scenario   Scenario
	EntryPoint *ir.Func
	oracle     Oracle

	Main       *Goroutine
	Goroutines []*Goroutine
	// Signalled is true from the signal on.
	Signalled bool
	clock     timeline.Moment

	// library holds the models' package-level values, such as the default mux.
	library map[string]*interp.Struct

	servers       []*server
	resources     []*resource
	subscriptions []*subscription
	// handler is the subscription that took the signal.
	handler *subscription
	// exits are all that came in one instant, and ending is the one that counts.
	exits  []*exit
	ending *exit

	// maySubscribe is true if code that subscribes was handed to code that is not followed.
	maySubscribe bool
	// looks counts the values that were searched for functions, several of which make a step.
	looks       int
	escapes     []escape
	escapesSeen int
	// handedOver are the servers that code which is not followed was given to run.
	handedOver []*server
	// exposed are the values that libraries were given, and so may use for requests.
	exposed []interp.Value
	// touched are the libraries' values that were used after the signal.
	touched map[*interp.Struct]bool

	sources
	workState
	settingsState
}

// A Goroutine is the interpreter's, with what the models know of it.
type Goroutine struct {
	*interp.Goroutine
	*interp.Machine
	*Process

	// joining is true while it waits for a group.
	joining bool
	// heard is the subscription that it has taken the signal from.
	heard *subscription
	// owed is what a model will have it do later, such as stop hooks.
	owed reach.Effects
	// switches are the guesses that have turned on the code that it is in.
	switches []turnedOn

	serving
	working
}

// Of returns the models' view of g, or nil for nil.
func Of(g *interp.Goroutine) *Goroutine {
	if g == nil {
		return nil
	}
	own, _ := g.State.(*Goroutine)
	return own
}

// Start returns a process whose main is ready to run. The caller halts it.
func Start(ctx context.Context, program *reach.Program, scenario Scenario, oracle Oracle) *Process {
	entry := cmp.Or(scenario.Entry, program.Main())
	m := &Process{
		Timeline: &timeline.Timeline{Ran: map[finding.Position]bool{}},
		Program:  program, Scenario: scenario, EntryPoint: entry, oracle: oracle,
		sources: newSources(), library: map[string]*interp.Struct{},
		touched:   map[*interp.Struct]bool{},
		workState: newWorkState(), settingsState: newSettingsState(),
	}
	m.Machine = interp.New(ctx, host{m}, oracle)
	m.SeeksLongest = scenario.Request != timeline.Brief
	m.Main = m.start(ir.Site{Pos: entry.Pos, Text: "main", In: entry.Name}, interp.Time{}, (*Goroutine).runMain)
	return m
}

func (g *Goroutine) runMain() {
	entry := g.EntryPoint
	g.initDependencies()
	g.autoloadEnvFile()
	for _, pkg := range g.Program.Packages {
		g.initPackage(pkg)
	}
	if g.Scenario.Entry != nil && !g.Program.Effects(entry).Has(reach.Subscribes) {
		// A library's function that waits for no signal may itself be the stop.
		g.startShutdown()
	}
	g.Apply(&interp.Closure{Func: entry})
	if g.Scenario.Entry != nil && !g.Signalled {
		// Its caller goes on, and what it has started may still get the signal.
		g.Await(&interp.Wait{Pos: entry.End, Opaque: true, Internal: true})
	}
	g.exit(ir.Site{Pos: entry.End, Text: ir.BareName(entry.Name), In: entry.Name}, nil, true)
}

func (m *Process) startShutdown() {
	m.Signalled = true
	m.note(shutdown.TraceLine{Goroutine: 1, Text: "the stop signal comes"})
	m.StartClock()
}

// Running reports whether the process is still there.
func (m *Process) Running() bool { return len(m.exits) == 0 && m.Exhausted == "" }

// Advance runs goroutines until all are blocked, and reports whether the process is still there.
// An exit thus waits for whatever can run in its instant, and go drain() is seen to start.
func (m *Process) Advance() bool {
	m.Settle()
	return m.Running()
}

// Progress counts what the process has started: its subscriptions, and its servers and consumers.
func (m *Process) Progress() (subscriptions, services int) {
	return len(m.subscriptions), len(m.servers) + len(m.Consumers)
}

// HasOpenServer reports whether a server is serving.
func (m *Process) HasOpenServer() bool {
	return slices.ContainsFunc(m.servers, func(s *server) bool { return !s.ended.Closed })
}

// ExitStep returns how many steps the run had taken at its exit.
func (m *Process) ExitStep() int {
	if m.ending == nil {
		return 0
	}
	return m.ending.step
}

func (m *Process) moment() timeline.Moment {
	m.clock++
	return m.clock
}

func (m *Process) start(site ir.Site, now interp.Time, body func(*Goroutine)) *Goroutine {
	return Of(m.Start(site, now, func(g *interp.Goroutine) { body(Of(g)) }))
}

func (g *Goroutine) spawn(site ir.Site, body func(*Goroutine), roots ...interp.Value) *Goroutine {
	return Of(g.Spawn(site, func(g *interp.Goroutine) { body(Of(g)) }, roots...))
}

// Lose records where the run lost track.
func (m *Process) Lose(pos finding.Position, reason string) {
	pos = m.UsersLine(pos)
	if loss := (timeline.Loss{Pos: pos, Reason: reason}); !slices.Contains(m.Losses, loss) {
		m.Losses = append(m.Losses, loss)
		m.note(shutdown.TraceLine{Pos: pos, Goroutine: 1, Text: "loses track: " + reason})
	}
}

// singleton returns a model's package-level value.
func (m *Process) singleton(name string) *interp.Struct {
	if m.library[name] == nil {
		m.library[name] = &interp.Struct{Type: interp.StructType(name)}
	}
	return m.library[name]
}

// Serving reports whether the process has a main server or a consumer.
func (m *Process) Serving() bool {
	return len(m.Consumers) > 0 || slices.ContainsFunc(m.servers, func(s *server) bool { return s.Started() && (s.Kind == nil || !m.isSide(s)) })
}
