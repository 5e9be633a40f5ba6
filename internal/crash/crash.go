// Package crash turns a panic into an error that names the place of the panic.
package crash

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
)

// An Error is a recovered panic.
type Error struct {
	Value any
	// Site is the function, file and line that panicked.
	Site string
}

func (e *Error) Error() string { return fmt.Sprintf("%v (%s)", e.Value, e.Site) }

// Recovered makes an error of what recover returned. Call it from the deferred
// function, while the stack that panicked still exists.
//
// To carry a panic to another goroutine or out of a coroutine, panic again with
// the result: Recovered returns an *Error as it is, so the first site is kept.
func Recovered(value any) *Error {
	if carried, ok := value.(*Error); ok {
		return carried
	}
	return &Error{Value: value, Site: site()}
}

// Catch runs work, and returns its error. If work panics, the error says that
// gracelint failed while doing task, such as "reading the manifests", and where.
func Catch(task string, work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("internal error while %s: %w; please report it", task, Recovered(value))
		}
	}()
	return work()
}

// site returns the place of the panic that is under way.
func site() string {
	stack := callers()
	isPanic := func(frame runtime.Frame) bool { return frame.Function == "runtime.gopanic" }
	i := slices.IndexFunc(stack, isPanic)
	// A deferred function that calls panic itself only passes on the panic that ran it.
	for i >= 0 && i+2 < len(stack) && isPanic(stack[i+2]) {
		i += 2
	}
	for _, frame := range stack[i+1:] {
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime/") {
			return fmt.Sprintf("%s, %s:%d", path.Base(frame.Function), path.Base(frame.File), frame.Line)
		}
	}
	return "in the runtime"
}

func callers() []runtime.Frame {
	counters := make([]uintptr, 64)
	n := runtime.Callers(0, counters)
	for ; n == len(counters); n = runtime.Callers(0, counters) {
		counters = make([]uintptr, 4*n)
	}
	var stack []runtime.Frame
	frames := runtime.CallersFrames(counters[:n])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		stack = append(stack, frame)
	}
	return stack
}
