package model

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

const errServerClosed = "net/http.ErrServerClosed"

// serving is what a goroutine has had to do with serve calls.
type serving struct {
	// serves is true if it has run or drained a server.
	serves bool
	// inServe is true while it is blocked in a serve call.
	inServe bool
	// servedOut is the server whose serve call has returned to it after the signal.
	servedOut *server
	// suspects is the server whose error it has found not to be nil.
	suspects *server
	// excused is true once it has recognised that error.
	excused bool
}

func init() {
	standard := models{
		"New": func(*call) interp.Value { return &interp.Error{} },
		"Is": func(c *call) interp.Value {
			same := errorIs(c.arg(0), c.arg(1), interp.MaxCallDepth)
			c.noteErrorTest(c.arg(0), c.arg(1), same)
			return same
		},
		"As": errorsAs,
		"Unwrap": func(c *call) interp.Value {
			if err, ok := interp.Unwrap(c.arg(0)).(*interp.Error); ok {
				return append(slices.Clip(err.Wraps), nil)[0]
			}
			return c.results()
		},
	}
	register("errors", standard)
	register("github.com/pkg/errors", standard)
	register("errors", models{"Join": joinErrors, "AsType": errorsAsType})
	byName["error.Error"] = errorText
	register("go.uber.org/multierr", models{"Combine": joinErrors, "Append": joinErrors})
	register("github.com/pkg/errors", models{"Cause": func(c *call) interp.Value {
		err := c.arg(0)
		for e, ok := interp.Unwrap(err).(*interp.Error); ok && len(e.Wraps) > 0; e, ok = interp.Unwrap(err).(*interp.Error) {
			err = e.Wraps[0]
		}
		return err
	}})
	register("fmt", models{"Errorf": func(c *call) interp.Value {
		format, known := interp.DefaultText(c.arg(0))
		return wrapErrors(c.args, !known || strings.Contains(format, "%w"))
	}})
}

// wrapErrors returns a new error that is made from those among args, and that errors.Is sees through if wraps is set.
func wrapErrors(args []interp.Value, wraps bool) interp.Value {
	err := &interp.Error{}
	for _, arg := range args {
		if s := serverBehind(arg); s != nil {
			err.State = s
		}
		if u, ok := interp.Unwrap(arg).(*interp.Unknown); wraps && (interp.IsError(arg) || ok && u.Type.IsError() && !u.Firm) {
			err.Wraps = append(err.Wraps, arg)
		}
	}
	return err
}

func joinErrors(c *call) interp.Value {
	if slices.ContainsFunc(c.args, interp.IsError) {
		return wrapErrors(c.args, true)
	}
	return interp.Success()
}

// causes returns the errors that err wraps. For a type of the user's, any field may be one.
func causes(err interp.Value) []interp.Value {
	if e, ok := interp.Unwrap(err).(*interp.Error); ok {
		return e.Wraps
	}
	var found []interp.Value
	if s := interp.StructOf(err); s != nil && !interp.IsUnknown(err) {
		interp.Referents(s, func(v interp.Value) {
			if _, ok := interp.Unwrap(v).(*interp.Error); ok {
				found = append(found, v)
			}
		})
	}
	return found
}

func errorIs(err, target interp.Value, budget int) interp.Value {
	is := interp.Equal(err, target)
	wrapped := causes(err)
	for _, cause := range wrapped {
		if budget > 1 {
			is = interp.Or(is, errorIs(cause, target, (budget-1)/len(wrapped)))
		}
	}
	return is
}

// findError returns the first error in err's chain that has the type of that name, or nil.
func findError(err interp.Value, name string) interp.Value {
	queue := []interp.Value{err}
	for i := 0; i < len(queue) && i < interp.MaxCallDepth; i++ {
		if t := interp.TypeOf(queue[i]); t != nil && t.Named() == name && !interp.IsUnknown(queue[i]) {
			return queue[i]
		}
		queue = append(queue, causes(queue[i])...)
	}
	return nil
}

func errorsAs(c *call) interp.Value {
	err, ok := interp.Unwrap(c.arg(0)).(*interp.Error)
	target := interp.Deref(c.arg(1), interp.NoType)
	if len(c.argTypes) == 2 && c.argTypes[1].Elem != nil {
		if found := findError(c.arg(0), c.argTypes[1].Elem.Named()); found != nil {
			c.Store(target, c.CopyOf(interp.Unwrap(found)))
			return interp.Bool(true)
		}
	}
	if t := interp.TypeOf(target.Value); ok && err.Type != nil && (t == nil || t.Named() == err.Type.Named()) {
		return interp.Bool(true)
	}
	target.Value = interp.NewUnknown(interp.NoType)
	if ok && err.Name != "" || interp.Unwrap(c.arg(0)) == nil {
		return interp.Bool(false)
	}
	return c.HasType(c.arg(0), &ir.Type{})
}

func errorsAsType(c *call) interp.Value {
	if found := findError(c.arg(0), c.resultType(0).Named()); found != nil {
		return interp.Tuple{c.CopyOf(interp.Unwrap(found)), interp.Bool(true)}
	}
	if err, ok := interp.Unwrap(c.arg(0)).(*interp.Error); ok && err.Name != "" || interp.Unwrap(c.arg(0)) == nil {
		return interp.Tuple{interp.Zero(c.resultType(0)), interp.Bool(false)}
	}
	return interp.Tuple{interp.NewUnknown(c.resultType(0)), c.HasType(c.arg(0), &ir.Type{})}
}

// Programs also tell the errors of a clean stop by their text.
var errorTexts = map[string]string{
	errServerClosed: http.ErrServerClosed.Error(), errCanceled.Name: context.Canceled.Error(), errDeadline.Name: context.DeadlineExceeded.Error(),
}

func errorText(c *call) interp.Value {
	err, ok := interp.Unwrap(c.recv).(*interp.Error)
	if !ok || errorTexts[err.Name] == "" {
		return c.results()
	}
	return interp.String(errorTexts[err.Name])
}

// serverBehind returns the server whose serve call's error v is, or was made from.
func serverBehind(v interp.Value) *server {
	var found *server
	switch x := interp.Unwrap(v).(type) {
	case *interp.Error:
		return serverOfError(x)
	case *interp.Unknown:
		// A logger's field or chain.
		interp.Search(x, func(v interp.Value) bool {
			if err, ok := v.(*interp.Error); ok {
				found = serverOfError(err)
			}
			return found != nil
		})
	}
	return found
}

// noteErrorTest follows what a goroutine has made of a serve call's error. Same is x == y.
func (g *Goroutine) noteErrorTest(x, y, same interp.Value) {
	for _, pair := range [][2]interp.Value{{x, y}, {y, x}} {
		err, ok := interp.Unwrap(pair[0]).(*interp.Error)
		if !ok || serverOfError(err) == nil {
			continue
		}
		if recognised, _ := interp.TruthOf(same); recognised {
			g.suspects, g.excused = nil, true
		} else if !g.excused {
			g.suspects = serverOfError(err)
		}
	}
}

// blamed returns the server whose serve call's result has led g to an exit with those arguments, or nil.
func (g *Goroutine) blamed(args []interp.Value, returned bool) *server {
	if returned {
		return nil
	}
	for _, arg := range args {
		if s := serverBehind(arg); s != nil {
			return s
		}
	}
	switch passing, _ := g.Passing.(*server); {
	case passing != nil && passing.Kind != nil && !g.excused:
		return passing
	case g.suspects != nil:
		return g.suspects
	case g != g.Main && !g.excused:
		return g.servedOut
	}
	return nil
}

// serverOfError returns the server whose serve call returned err, or an error that it was made from.
func serverOfError(err *interp.Error) *server {
	s, _ := err.State.(*server)
	return s
}
