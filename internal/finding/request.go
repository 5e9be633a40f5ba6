package finding

// A FixRequest asks for a change to Go source. The analysis knows what to change, but
// it holds no source text and knows no grace period, so each driver has the
// request turned into a Fix. The zero value asks for nothing.
type FixRequest struct {
	Kind FixKind
	// Pos is where the call expression starts.
	Pos Position
	// Callee is the bare name of the function or method, such as "Shutdown".
	// It tells apart the calls of a.b().c(), which start at the same place.
	Callee string
	// Arg is the index of the argument to change, not counting the receiver.
	Arg int
	// Method is the receiver's other method, for the kinds that call one.
	Method string
	// Library is the full name of the callee, such as "net/http.Server.Shutdown".
	Library string
	// After is the call that this one has to follow, for FixMoveAfter, or the wait that the drain has to, for FixDrainOnSignal.
	After Position
	// Shared is true if the function that makes the call has, or may have, callers that are not at fault.
	Shared bool
}

// A FixKind is a change that can be made to Go source.
type FixKind int

const (
	// FixAddSigterm adds SIGTERM to the signals that start at Arg, in place of SIGKILL if that is among them.
	// With no Callee, Pos is the first of the signals.
	FixAddSigterm FixKind = iota + 1
	// FixDropUncatchable drops SIGKILL and SIGSTOP from the signals that start at Arg.
	FixDropUncatchable
	// FixListSignals gives SIGINT and SIGTERM to a subscription that names no signal.
	FixListSignals
	// FixBufferChannel gives room for one signal to the channel of a call to make.
	FixBufferChannel
	// FixSkipServerClosed keeps a serve call's http.ErrServerClosed from being taken for a failure.
	FixSkipServerClosed
	// FixAddDeadline gives a deadline to the context at Arg.
	FixAddDeadline
	// FixDetach wraps the context at Arg in context.WithoutCancel.
	FixDetach
	// FixDetachWithDeadline does both.
	FixDetachWithDeadline
	// FixDetachResult wraps what a function returns in context.WithoutCancel.
	// Pos is the function's start or its return statement.
	FixDetachResult
	// FixStartTimerLate moves the WithTimeout that makes the context at Arg down to the call.
	FixStartTimerLate
	// FixAddUnit makes seconds of the bare number at Arg.
	FixAddUnit
	// FixStopOnTimer bounds a drain that takes no context with a timer that calls Method: GracefulStop with Stop.
	// The drain may also be a method value, as in context.AfterFunc(ctx, srv.GracefulStop).
	FixStopOnTimer
	// FixCallWithContext calls Method in the callee's place, with a context that has a deadline: Shutdown for Close.
	FixCallWithContext
	// FixCallWithTimeout calls Method in the callee's place, with a duration: ShutdownWithTimeout for Shutdown.
	FixCallWithTimeout
	// FixDrainFirst calls Method in the callee's place, and the callee on a timer: GracefulStop for Stop.
	FixDrainFirst
	// FixAddShutdown writes the subscription, the drain and the wait around the serve call of a program that handles no signal.
	FixAddShutdown
	// FixDrainOnSignal drains the server of the serve call, in a program that catches the signal and never drains.
	FixDrainOnSignal
	// FixAwaitDrain has main wait for the goroutine that makes the drain call.
	FixAwaitDrain
	// FixMoveAfter moves a call that closes a resource below the drain at After.
	FixMoveAfter
	// FixDeferClose defers Method on the resource that the call opens.
	FixDeferClose
	// FixDeferShutdown does the same for a Method that takes a context, which gets a deadline.
	FixDeferShutdown
	// FixCancelWithSigterm sets Cancel and WaitDelay on the command that exec.CommandContext makes.
	FixCancelWithSigterm
	// FixForwardSigterm passes SIGTERM on to the command that exec.Command makes, in a program that handles no signal.
	FixForwardSigterm
	// FixWakeOnCancel ends a time.Sleep with the context that its loop looks at next.
	FixWakeOnCancel
	// FixLeaveLoop has the break in the case for SIGTERM leave the loop that waits at Pos.
	FixLeaveLoop
)

// AddsWait reports whether the change sets how long the shutdown may wait, so
// that it takes a share of the grace period.
func (k FixKind) AddsWait() bool {
	switch k {
	case FixAddDeadline, FixDetachWithDeadline, FixStartTimerLate, FixAddUnit,
		FixStopOnTimer, FixCallWithContext, FixCallWithTimeout, FixDrainFirst, FixAddShutdown, FixDrainOnSignal,
		FixDeferShutdown, FixCancelWithSigterm:
		return true
	}
	return false
}
