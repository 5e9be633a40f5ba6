package timeline

import (
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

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
	// Guessed is true if it only ended on a guess.
	Guessed bool
}
