// Package timeline holds what happened in a run of a program, as plain data. The rules read only this.
package timeline

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Timeline is what happened in one run.
type Timeline struct {
	Settings
	Outcome Outcome
	// Signal is the stop signal that was sent, and Handler the subscription that took it.
	Signal  shutdown.Signal
	Handler *Subscription
	// Exit is how the process ended, if it did, and Exits are all that came in that instant.
	Exit  *Exit
	Exits []*Exit
	// MainWaitsAt is where main was left waiting, if it did not.
	MainWaitsAt finding.Position
	// Doubtful is true if the outcome rests on code that could not be followed.
	Doubtful bool

	Subscriptions []*Subscription
	// Servers are those that were started or drained.
	Servers   []*Server
	Consumers []Site
	Resources []*Resource
	Workers   []*Worker
	// CanceledAcks are acknowledgements that were given a context that the stop had cancelled.
	CanceledAcks []ContextUse
	Steps        []shutdown.Step
	Work
	Leads
	// StaleReadiness is the readiness handler, if it read nothing that the shutdown had set.
	StaleReadiness finding.Position
	Losses         []Loss

	// Ran holds the places of the library calls that were made.
	Ran map[finding.Position]bool
	// MayBlock is true if start-up went past a call, a loop or a timer that might have lasted.
	MayBlock bool
	// Trace is the run, if its launch asks for it.
	Trace []shutdown.TraceLine
}

// An Outcome is how a run ended.
type Outcome int

// The outcomes.
const (
	// EndedEarly means that the program ended before any signal: it is no service.
	EndedEarly Outcome = iota
	// Unhandled means that it was running, and nothing would have caught the signal.
	Unhandled
	// Exited means that it ended after the signal.
	Exited
	// Hung means that it did not.
	Hung
	// GaveUp means that the run ran into one of its limits.
	GaveUp
)

// A Moment orders the events of a timeline. Zero means never.
type Moment int

// A Site is a call, as it is written.
type Site = ir.Site

// A Loss is a place where the run lost track.
type Loss struct {
	Pos    finding.Position
	Reason string
}

// An Exit is the end of the process.
type Exit struct {
	// Site is the exit call, or main's closing brace.
	Site
	// InMain is true if the main goroutine ended it, and Returned if by returning.
	InMain, Returned bool
	// Woke is where the exiting goroutine learnt of the stop.
	Woke finding.Position
	// After is the time since the signal, and a lower bound if AtLeast is set.
	After   time.Duration
	AtLeast bool
	// Slept is true if a timer ran out between the signal and the exit.
	Slept bool
	// Guessed is true if the way here passed code that could not be followed.
	Guessed bool
	// Blames is the server whose serve call's result led to the exit.
	Blames *Server
}

// A Subscription is a call that asks for signals, or ignores them.
type Subscription struct {
	Site
	Signals []shutdown.Signal
	// FirstSignal is the index of the call's first signal argument.
	FirstSignal int
	// ListedAt is where the first of them is written, if that is known.
	ListedAt finding.Position
	// All is true for an empty list, and Open for one that may hold more than Signals.
	All, Open bool
	Ignores   bool
	// Unbuffered is where its channel was made, if that has no room.
	Unbuffered finding.Position
	// Received is true if the program took the signal from it.
	Received bool
}

// Asks reports whether the subscription is known to cover sig.
func (s *Subscription) Asks(sig shutdown.Signal) bool {
	return s.All || slices.Contains(s.Signals, sig)
}

// Stops reports whether the subscription is, or may be, for a signal that asks a program to stop.
func (s *Subscription) Stops() bool {
	if s.Ignores {
		return s.Asks(shutdown.SIGTERM)
	}
	return s.Open || s.Asks(shutdown.SIGTERM) || s.Asks(shutdown.SIGINT) || s.Asks(shutdown.SIGKILL)
}
