// Package shutdown describes a Go program's shutdown as it looks from outside:
// how the program is started, and which waits follow the stop signal. The Go
// analysis fills it in, and the deployment rules read it.
package shutdown

import (
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// A Signal is a Linux signal number.
type Signal int

// The signals that gracelint reasons about.
const (
	SIGHUP  Signal = 1
	SIGINT  Signal = 2
	SIGQUIT Signal = 3
	SIGKILL Signal = 9
	SIGTERM Signal = 15
	SIGSTOP Signal = 19
	SIGURG  Signal = 23
)

// Length says how well a step's length is known.
type Length int

const (
	// Exact is a sleep.
	Exact Length = iota
	// AtMost is a wait that a deadline bounds.
	AtMost
	// Unknown is a wait with no bound, or with one that cannot be read.
	Unknown
	// Instant is a step that counts for no time, such as a close.
	Instant
)

// A Step is one thing that the program does after the signal.
type Step struct {
	// Name is in the user's own words: "time.Sleep", "srv.Shutdown".
	Name string
	Pos  finding.Position
	// Start counts from the signal. Steps that overlap run in parallel.
	Start, Duration time.Duration
	Length          Length
	// SetAt is where the step's length is set: a constant, a default, or a Setting's place.
	SetAt finding.Position
	// LibraryDefault marks a length that is a library's default, which the program never set.
	LibraryDefault bool
}

// A Summary is the slowest shutdown of one program under one Launch.
type Summary struct {
	// Serves is true if the program runs a server that is no side server, or consumes messages.
	Serves bool
	// Listens is true if it runs a server that is no side server.
	Listens bool
	// HasSideServer is true if it runs a server for metrics, profiles or health alone.
	HasSideServer bool
	// Handled is true if the program subscribes to the stop signal and then ends.
	// If it does not, the Go rules or stop-signal-mismatch say so, and there are no steps.
	Handled bool
	// Signals are those that the program subscribes to; AllSignals stands for a Notify with no list.
	Signals    []Signal
	AllSignals bool
	// SubscribedAt is the subscription to the stop signal, or else to any stop signal.
	SubscribedAt finding.Position
	// Steps are in order of their start.
	Steps []Step
	// Total is the time from the signal to the exit, and a lower bound if AtLeast is set.
	Total   time.Duration
	AtLeast bool
	// Unbounded has the place, the reason and the remedy for each cause of AtLeast that Lost does not give.
	Unbounded []finding.Skip
	// Delays is true if the program waits, for a known or unknown time, before its listener closes.
	Delays bool
	// Delay is that time, and a lower bound if DelayUnknown is set.
	Delay        time.Duration
	DelayUnknown bool
	// ListenerClosedAt is the call that closes the first listener.
	ListenerClosedAt finding.Position
	// StaleReadiness is the handler behind Launch.ReadinessPath, if it is known
	// to read nothing that the shutdown path sets.
	StaleReadiness finding.Position
	// Lost lists where the analysis lost track. If it is not empty, Handled,
	// Signals and Delays prove nothing by being false or empty.
	Lost []finding.Skip
	// PreStop are the waits of the handler behind Launch.PreStopPath, and PreStopServed is true if that handler was found and run.
	PreStop       []Step
	PreStopServed bool
	// Trace is the run, if the Launch asks for it.
	Trace []TraceLine
}

// A TraceLine is one thing that a run did: it entered a function, made a guess, or lost track.
type TraceLine struct {
	Pos finding.Position
	// Goroutine counts from 1, which is main. Depth is the number of calls that it is in.
	Goroutine, Depth int
	Text             string
}
