package finding

// A Mend asks for a change to Go source. The analysis knows what to change, but
// it holds no source text and knows no grace period, so each driver has the
// request turned into a Fix. The zero value asks for nothing.
type Mend struct {
	Kind MendKind
	// Pos is where the call expression starts.
	Pos Position
	// Callee is the bare name of the function or method, such as "Shutdown".
	// It tells apart the calls of a.b().c(), which start at the same place.
	Callee string
	// Arg is the index of the argument to change, not counting the receiver.
	Arg int
	// Method is the receiver's other method, for the kinds that call one.
	Method string
}

// A MendKind is a change that can be made to Go source.
type MendKind int

const (
	// MendAddSigterm adds SIGTERM to the signals that start at Arg, in place of SIGKILL if that is among them.
	MendAddSigterm MendKind = iota + 1
	// MendDropUncatchable drops SIGKILL and SIGSTOP from the signals that start at Arg.
	MendDropUncatchable
	// MendListSignals gives SIGINT and SIGTERM to a subscription that names no signal.
	MendListSignals
	// MendBufferChannel gives room for one signal to the channel of a call to make.
	MendBufferChannel
	// MendSkipServerClosed keeps a serve call's http.ErrServerClosed from being taken for a failure.
	MendSkipServerClosed
	// MendAddDeadline gives a deadline to the context at Arg.
	MendAddDeadline
	// MendDetach wraps the context at Arg in context.WithoutCancel.
	MendDetach
	// MendDetachWithDeadline does both.
	MendDetachWithDeadline
	// MendDetachResult wraps what a function returns in context.WithoutCancel.
	// Pos is the function's start or its return statement.
	MendDetachResult
	// MendStartTimerLate moves the WithTimeout that makes the context at Arg down to the call.
	MendStartTimerLate
	// MendAddUnit makes seconds of the bare number at Arg.
	MendAddUnit
	// MendStopOnTimer bounds a drain that takes no context with a timer that calls Method: GracefulStop with Stop.
	MendStopOnTimer
	// MendCallWithContext calls Method in the callee's place, with a context that has a deadline: Shutdown for Close.
	MendCallWithContext
	// MendCallWithTimeout calls Method in the callee's place, with a duration: ShutdownWithTimeout for Shutdown.
	MendCallWithTimeout
	// MendDrainFirst calls Method in the callee's place, and the callee on a timer: GracefulStop for Stop.
	MendDrainFirst
)

// AddsWait reports whether the change sets how long the shutdown may wait, so
// that it takes a share of the grace period.
func (k MendKind) AddsWait() bool {
	switch k {
	case MendAddDeadline, MendDetachWithDeadline, MendStartTimerLate, MendAddUnit,
		MendStopOnTimer, MendCallWithContext, MendCallWithTimeout, MendDrainFirst:
		return true
	}
	return false
}
