package timeline

import (
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// Work is what became of the work that a drain does not cover.
type Work struct {
	// These come from a Busy run.
	LostTasks        []Task
	CanceledJobs     []CanceledJob
	CanceledRequests []CanceledRequest
	ClosedQueues     []ClosedQueue
	LateAcks         []LateAck
	// These come from a Streaming run. StreamHandlers are the handlers that it found to be streams, ended or not.
	OpenStreams    []Stream
	StreamHandlers []finding.Position
	// Unaware come from a Waking run: the exit waited for them.
	Unaware []Unaware
	// Children come from any run.
	Children []*Child
	// PreStop are the waits of the handler that the preStop hook calls, and PreStopServed is true if it was found.
	PreStop       []shutdown.Step
	PreStopServed bool
}

// An Origin is where work comes from.
type Origin int

// The origins.
const (
	// FromRequest is work that a handler left behind when it answered.
	FromRequest Origin = iota
	// FromMessage is a message that a consumer has taken, and FromCallback one that a subscription's callback was given.
	FromMessage
	FromCallback
	// FromSchedule is a scheduler's job, and FromTick a lap of the program's own loop.
	FromSchedule
	FromTick
	// FromConnection is a connection that a loop around Accept took.
	FromConnection
	// FromQueue is an item of a channel whose sender is not known.
	FromQueue
)

// A TaskLoss says how a task is lost.
type TaskLoss int

// The ways to lose a task.
const (
	// CutOff means that the process ended, or closed what it uses, while it ran.
	CutOff TaskLoss = iota
	// LeftQueued means that its worker stopped with items in the queue, and LeftBatched with items that it had taken.
	LeftQueued
	LeftBatched
	// Dropped means that its subscription was ended with no drain.
	Dropped
)

// A Task is a piece of work that stores something, and that the shutdown did not let finish.
type Task struct {
	Origin Origin
	Loss   TaskLoss
	// Start is the statement that starts its goroutine, or the call that registers its function.
	Start Site
	// Source is the handler, the consumer's call, the tick or the Accept that it comes from, and Server the one that accepted it.
	Source finding.Position
	Server *Server
	// HandedOn is true if another goroutine took it first, and Settled if its message will not come again.
	HandedOn, Settled bool
	// Queue is where the channel that it went through is made, if there is one.
	Queue finding.Position
	// Write is what it was about to do. It may not be known for LeftBatched.
	Write Site
	// ClosedUnder is a resource of its that was closed before the exit.
	ClosedUnder *Resource
	// Stop is the call that ended its scheduler or subscription, if there was one.
	Stop Site
}

// A CanceledJob is a write of an awaited worker's whose context the shutdown cancels.
type CanceledJob struct {
	ContextUse
	// Worker is the statement that starts the worker.
	Worker Site
	// LastFlush is true if the worker makes it on its way out.
	LastFlush bool
	// Redelivered is true if its message will come again.
	Redelivered bool
}

// A CanceledRequest is a request in flight whose context ended during the drain.
type CanceledRequest struct {
	// ContextUse is the call that gives it that context, or with ByWrite, a write that takes one from elsewhere.
	ContextUse
	ByWrite bool
	Handler finding.Position
	Server  *Server
}

// A ClosedQueue is a channel that a request in flight sent on after the shutdown had closed it.
type ClosedQueue struct {
	Close Site
	// Sender is the function that sends, and Handler the one that leads there.
	Sender, Handler finding.Position
	Server          *Server
}

// A LateAck is an acknowledgement on a channel that the shutdown had closed.
type LateAck struct{ Ack, Close Site }

// A Stream is a request that was still open when its server's drain was over, or had no end.
type Stream struct {
	// Wait is where it waits, unless it is hijacked.
	Wait    Site
	Handler finding.Position
	Server  *Server
	// Hijack is the call that took its connection from the server, if one did.
	Hijack Site
}

// A Blocker is what keeps a goroutine from seeing the signal.
type Blocker int

// The blockers.
const (
	OnTimer Blocker = iota + 1
	OnAccept
	OnRead
	OnReceive
)

// An Unaware goroutine was in a wait that the signal did not end.
type Unaware struct {
	// Wait is where it waits. Text names the call, if it is one.
	Wait Site
	On   Blocker
	// Go is the statement that started it.
	Go finding.Position
	// Length is the timer's, and SetAt where that is given.
	Length time.Duration
	SetAt  finding.Position
	// Alone is true if the wait has no other case.
	Alone bool
}

// A Child is a long-lived process that was running as the signal came.
type Child struct {
	// Start is the call that starts it, and Command the one that describes it.
	Start, Command Site
	// Name is its binary's, or empty if that is not known.
	Name string
	// Told is the call that passed a stop signal on to it.
	Told finding.Position
	// Killed is the call that killed it before it had time to stop. ByContext is true if that is CommandContext's doing.
	Killed    Site
	ByContext bool
	// Ended is true if it ended before its parent. Watched is true if some goroutine waited for that, and Awaited if the exit did.
	Ended, Watched, Awaited bool
	// Lost is true if code that is not followed may stop it.
	Lost bool
}
