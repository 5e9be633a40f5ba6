package timeline

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Program is all that is known of one program, or of one package that is no program.
type Program struct {
	// Main is func main. It is not valid for a library.
	Main  finding.Position
	Paths []*Path
	// Calls are all that its code makes of a library's server, resource, signal or exit, and Reachable those that main can lead to.
	Calls, Reachable []Call
	// Generated holds the files that a tool wrote.
	Generated map[string]bool
	// StopSignals are those that its images and containers stop it with, where that is not SIGTERM.
	StopSignals []shutdown.Signal
}

// IsLibrary reports whether it has no main.
func (p *Program) IsLibrary() bool { return !p.Main.IsValid() }

// A Call is a place where the code names a function whose role is known, whether or not a run got there.
type Call struct {
	Site
	Entry known.Call
	// Called is false where the function is only taken as a value.
	Called, Deferred bool
	// InHandler is true if it lies in a request handler.
	InHandler bool
	// Background is true if its first argument is written as a context that never ends.
	Background bool
	// Signals are those that it names, if it subscribes.
	Signals []shutdown.Signal
}

// A Scope says how much of a program's life a run has seen, and so what may be claimed from it.
type Scope int

const (
	// Fragment is a function run by itself. It only answers for what it decides alone.
	Fragment Scope = iota
	// Variant is a program under a guess that was not the best one. What was seen to happen counts; what was not seen does not.
	Variant
	// Whole is a program from its start.
	Whole
)

// A Path is one way through the code.
type Path struct {
	*Timeline
	Scope      Scope
	Conditions Conditions
	// Under returns the timeline of the same way under other conditions.
	Under func(Conditions) *Timeline
}

// Conditions are what a run's surroundings do. The zero value is a brief request, and SIGTERM.
type Conditions struct {
	Request Request
	// Reversed makes drains that overlap end in the opposite order.
	Reversed bool
	// Signals may be sent, the first that is subscribed to. With none, it is SIGTERM, or else SIGINT in its place.
	Signals []shutdown.Signal
	// Repaired gives a drain the time that is written for it, where a fault would cut it short.
	Repaired   bool
	Experiment Experiment
}

// A Request is how long the request in flight takes.
type Request int

// The requests.
const (
	// Brief ends before any real timer. It answers questions about order.
	Brief Request = iota
	// Slow ends just before the drain's deadline.
	Slow
	// Stuck never ends.
	Stuck
)

// Settings say how a run came by its settings.
type Settings struct {
	// Command is the command that it ran.
	Command Command
	// Unjudged says which other commands get no run, if any.
	Unjudged Loss
	// Unread are the configuration files that it asked for and did not get.
	Unread []Loss
	// UnreadVariables is one of variables. Its position is not valid if there is none.
	UnreadVariables Loss
	Overridable     Overridable
}

// Overridable has, by the place of a default, the file that may override it.
type Overridable map[finding.Position]Loss

// A Command is what a program's name and arguments have it do.
type Command struct {
	// Words has the spellings of each word that leads to it. A program's only or default command has none.
	Words [][]string
	// About is its help text.
	About string
}
