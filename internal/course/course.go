// Package course describes a Go program's shutdown as it looks from outside:
// how the program is started, and which waits follow the stop signal. The Go
// analysis fills it in, and the deployment rules read it.
package course

import (
	"time"

	"github.com/gracelint/gracelint/finding"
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

// A Setting is an argument or a variable's value, with the place that gives it.
type Setting struct {
	Text string
	// Unknown marks a value that is set but cannot be read: a Secret, a placeholder.
	Unknown bool
	Pos     finding.Position
}

// A Launch is how a container starts a program. The zero value gives it nothing.
type Launch struct {
	// Args are the arguments after the program's name.
	Args []Setting
	Env  map[string]Setting
	// EnvIncomplete is true if variables beyond Env may be set, as by envFrom of a Secret.
	EnvIncomplete bool
	// Signal is the stop signal; 0 means SIGTERM.
	Signal Signal
	// ReadinessPath is the path of the HTTP readiness probe, if there is one.
	ReadinessPath string
}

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

// A Course is the slowest shutdown of one program under one Launch.
type Course struct {
	// Serves is true if the program runs a server that is no side server, or consumes messages.
	Serves bool
	// Listens is true if it runs a server that is no side server.
	Listens bool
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
	// Delays is true if the program waits, for a known or unknown time, before its listener closes.
	Delays bool
	// ListenerClosedAt is the call that closes the first listener.
	ListenerClosedAt finding.Position
	// StaleReadiness is the handler behind Launch.ReadinessPath, if it is known
	// to read nothing that the shutdown path sets.
	StaleReadiness finding.Position
	// Lost lists where the analysis lost track. If it is not empty, Handled,
	// Signals and Delays prove nothing by being false or empty.
	Lost []finding.Skip
}
