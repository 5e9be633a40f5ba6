package rehearse

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Timeline is what happened in one rehearsal. Rules read only this.
type Timeline struct {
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
	// StaleReadiness is the readiness handler, if it read nothing that the shutdown had set.
	StaleReadiness finding.Position
	Losses         []Loss

	// Ran holds the places of the library calls that were made.
	Ran      map[finding.Position]bool
	forks    []fork
	holds    []finding.Position
	failures []failure
	// cost is the steps that it took, with the runs that led up to it.
	cost int
}

// An Outcome is how a rehearsal ended.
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
	// GaveUp means that the rehearsal ran into one of its limits.
	GaveUp
)

// A Moment orders the events of a timeline. Zero means never.
type Moment int

// A Site is a call of a library, as the user wrote it.
type Site struct {
	Pos finding.Position
	// Text is the callee in the user's words, and Callee its full name.
	Text, Callee string
	// In is the function that makes the call.
	In string
	// Direct is true if the call is written at Pos, on a value of the library's own type.
	Direct bool
}

// A Loss is a place where the rehearsal lost track.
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

	stamp stamp
	step  int
}

// A Subscription is a call that asks for signals, or ignores them.
type Subscription struct {
	Site
	Signals []shutdown.Signal
	// FirstSignal is the index of the call's first signal argument.
	FirstSignal int
	// All is true for an empty list, and Open for one that may hold more than Signals.
	All, Open bool
	Ignores   bool
	// Unbuffered is where its channel was made, if that has no room.
	Unbuffered finding.Position
	// Received is true if the program took the signal from it.
	Received bool

	ended   bool
	channel *channel
	deliver func(shutdown.Signal)
}

// A Server is one server's part in a rehearsal.
type Server struct {
	// Kind is nil where a framework owns the server.
	Kind *known.Server
	// Made is where the program built it, if that was seen.
	Made finding.Position
	// Serve is its first serve call; Pos is invalid if it had none.
	Serve Site
	// Side is true if its routes are all for metrics, profiles or health.
	Side bool
	// Consumes is true if it takes its work from a queue, and has no listener.
	Consumes bool
	// StoppedEarly is true if the program stopped it before any signal, or may do so on a request.
	StoppedEarly bool
	// Lost is true if code that could not be followed may stop it.
	Lost   bool
	Drains []*Drain
	// Stop is the call that cut it off after the signal, with no drain before it.
	Stop *Site
	// StoppedInMain is true if the main goroutine made that call.
	StoppedInMain bool
	// Closed is the call that closed its listener, and Delayed whether the program waited before that.
	Closed  finding.Position
	Delayed bool
	// BaseContext is the function that gave requests a context that ended while they ran, and Canceled says how.
	BaseContext finding.Position
	Canceled    *ContextEnd

	serverState
}

// A Drain is a call that waits for a server's requests.
type Drain struct {
	ContextUse
	Started, Ended Moment
	// Finished is true if the request in flight got to its end.
	Finished bool
	// Interrupted is true if its context was cancelled while it waited, and not before.
	Interrupted bool
	// InMain is true if the main goroutine made the call.
	InMain bool
	// Awaited is true if the exit waited for the call to return.
	Awaited bool
	// Unbounded is true if nothing would ever end the wait for a stuck request.
	Unbounded bool

	step       *step
	noDeadline bool
	// over is closed when the call returns.
	over channel
}

// A ContextUse is a call that may take a context.
type ContextUse struct {
	Site
	// Arg is the context's index, or -1 if the call takes none.
	Arg int
	// Expired says how the context had ended, if it had.
	Expired *ContextEnd
}

// A Cause is why a context is done.
type Cause int

// The causes.
const (
	// ByStop means that the signal, or the shutdown, cancelled a context from before the signal.
	ByStop Cause = iota + 1
	// ByOwner means that the code that made it has cancelled it.
	ByOwner
	// ByEarlyTimer means that its timer started before the signal.
	ByEarlyTimer
	// ByTinyTimeout means that its timeout is zero or lacks a unit.
	ByTinyTimeout
	// ByDeadline means that earlier steps of the shutdown used its time up.
	ByDeadline
)

// A ContextEnd says how a context ended.
type ContextEnd struct {
	Cause Cause
	// Made is the call that made the context that ended first, and At what ended it.
	Made Site
	At   finding.Position
	// Timeout is the length of that context's timer.
	Timeout time.Duration
	// Derived is the WithTimeout that put a deadline on top of it, if there is one.
	Derived *Site

	guessed bool
	// given is the error that its CancelCauseFunc was given.
	given value
}

// A Resource is a pool, client, producer, consumer or telemetry provider.
type Resource struct {
	Kind *known.Resource
	Open Site
	// Loses is what it loses as it is set up here.
	Loses known.Loss
	// Close is the first call that closed it; Closed is when that started.
	Close  ContextUse
	Closed Moment
	// Finished is true if that close came to its end.
	Finished bool
	// Unflushed is true if it needs a flush, and got none.
	Unflushed bool
	// Lasts is true if it was open when the signal came.
	Lasts bool
	// Shared is true if requests can get at it.
	Shared bool
	// NotFor are the servers whose requests cannot, although another's can.
	NotFor []*Server
	// Lost is true if code that could not be followed may close it.
	Lost bool

	resourceState
}

// A Worker is a goroutine that watches the stop, and consumes or writes in a loop.
type Worker struct {
	// Go is the statement that started it, or the goroutine that waits for it.
	Go Site
	// Loop is where it works.
	Loop     finding.Position
	Consumes bool
	// Uses are the resources that it can get at.
	Uses []*Resource
	// ClosedUnder is one of them that another goroutine closed while it worked.
	ClosedUnder *Resource
	// CutOff is true if the process ended while it worked.
	CutOff bool
}

// Started reports whether a serve call was made.
func (s *Server) Started() bool { return s.Serve.Pos.IsValid() }

// Asks reports whether the subscription is known to cover sig.
func (s *Subscription) Asks(sig shutdown.Signal) bool {
	return s.All || slices.Contains(s.Signals, sig)
}

// MainServers returns the running servers that the rules about serving and
// draining hold for: those that are no side servers, or else a side server
// that is the program's whole work and that the program drains.
func (t *Timeline) MainServers() []*Server {
	var main, drainedSide []*Server
	for _, s := range t.Servers {
		switch {
		case !s.Started() || s.StoppedEarly && s.ended.closed && len(s.Drains) == 0 && s.Stop == nil:
		case !s.Side:
			main = append(main, s)
		case len(s.Drains) > 0:
			drainedSide = append(drainedSide, s)
		}
	}
	if len(main) == 0 && len(t.Consumers) == 0 {
		return drainedSide
	}
	return main
}

// Serves reports whether the program runs a main server or consumes messages.
func (t *Timeline) Serves() bool { return len(t.MainServers())+len(t.Consumers) > 0 }
