package rehearse

import (
	"context"
	"net/http"
	"slices"
	"strings"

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
	servedOut *Server
	// passing is set while it makes a call that has that serve call as an argument.
	passing *Server
	// suspects is the server whose error it has found not to be nil.
	suspects *Server
	// excused is true once it has recognised that error.
	excused bool
}

func init() {
	standard := models{
		"New": func(*call) value { return &errorValue{} },
		"Is": func(c *call) value {
			same := errorIs(c.arg(0), c.arg(1), maxCallDepth)
			c.noteErrorTest(c.arg(0), c.arg(1), same)
			return same
		},
		"As": errorsAs,
		"Unwrap": func(c *call) value {
			if err, ok := plain(c.arg(0)).(*errorValue); ok {
				return append(slices.Clip(err.wraps), nil)[0]
			}
			return c.results()
		},
	}
	register("errors", standard)
	register("github.com/pkg/errors", standard)
	register("errors", models{"Join": joinErrors, "AsType": errorsAsType})
	byName["error.Error"] = errorText
	register("go.uber.org/multierr", models{"Combine": joinErrors, "Append": joinErrors})
	register("github.com/pkg/errors", models{"Cause": func(c *call) value {
		err := c.arg(0)
		for e, ok := plain(err).(*errorValue); ok && len(e.wraps) > 0; e, ok = plain(err).(*errorValue) {
			err = e.wraps[0]
		}
		return err
	}})
	register("fmt", models{"Errorf": func(c *call) value {
		format, known := usualText(c.arg(0))
		return wrapErrors(c.args, !known || strings.Contains(format, "%w"))
	}})
}

// isError reports whether v is an error that is known not to be nil.
func isError(v value) bool {
	switch x := plain(v).(type) {
	case *errorValue:
		return true
	case *structure:
		return x.typ.HasError
	case *cell:
		s, ok := x.v.(*structure)
		return ok && s.typ.HasError
	}
	return false
}

// wrapErrors returns a new error that is made from those among args, and that errors.Is sees through if wraps is set.
func wrapErrors(args []value, wraps bool) value {
	err := &errorValue{}
	for _, arg := range args {
		if s := serverBehind(arg); s != nil {
			err.server = s
		}
		if u, ok := plain(arg).(*unknown); wraps && (isError(arg) || ok && u.typ.IsError() && !u.firm) {
			err.wraps = append(err.wraps, arg)
		}
	}
	return err
}

func joinErrors(c *call) value {
	if slices.ContainsFunc(c.args, isError) {
		return wrapErrors(c.args, true)
	}
	return success()
}

// causes returns the errors that err wraps. For a type of the user's, any field may be one.
func causes(err value) []value {
	if e, ok := plain(err).(*errorValue); ok {
		return e.wraps
	}
	var found []value
	if s := structOf(err); s != nil && !isUnknown(err) {
		referents(s, func(v value) {
			if _, ok := plain(v).(*errorValue); ok {
				found = append(found, v)
			}
		})
	}
	return found
}

func errorIs(err, target value, budget int) value {
	is := equal(err, target)
	wrapped := causes(err)
	for _, cause := range wrapped {
		if budget > 1 {
			is = or(is, errorIs(cause, target, (budget-1)/len(wrapped)))
		}
	}
	return is
}

// findError returns the first error in err's chain that has the type of that name, or nil.
func findError(err value, name string) value {
	queue := []value{err}
	for i := 0; i < len(queue) && i < maxCallDepth; i++ {
		if t := typeOf(queue[i]); t != nil && t.Named() == name && !isUnknown(queue[i]) {
			return queue[i]
		}
		queue = append(queue, causes(queue[i])...)
	}
	return nil
}

func errorsAs(c *call) value {
	err, ok := plain(c.arg(0)).(*errorValue)
	target := deref(c.arg(1), noType)
	if len(c.argTypes) == 2 && c.argTypes[1].Elem != nil {
		if found := findError(c.arg(0), c.argTypes[1].Elem.Named()); found != nil {
			c.store(target, c.copyOf(plain(found)))
			return boolean(true)
		}
	}
	if t := typeOf(target.v); ok && err.typ != nil && (t == nil || t.Named() == err.typ.Named()) {
		return boolean(true)
	}
	target.v = newUnknown(noType)
	if ok && err.name != "" || plain(c.arg(0)) == nil {
		return boolean(false)
	}
	return c.hasType(c.arg(0), &ir.Type{})
}

func errorsAsType(c *call) value {
	if found := findError(c.arg(0), c.resultType(0).Named()); found != nil {
		return tuple{c.copyOf(plain(found)), boolean(true)}
	}
	if err, ok := plain(c.arg(0)).(*errorValue); ok && err.name != "" || plain(c.arg(0)) == nil {
		return tuple{zero(c.resultType(0)), boolean(false)}
	}
	return tuple{newUnknown(c.resultType(0)), c.hasType(c.arg(0), &ir.Type{})}
}

// Programs also tell the errors of a clean stop by their text.
var errorTexts = map[string]string{
	errServerClosed: http.ErrServerClosed.Error(), errCanceled.name: context.Canceled.Error(), errDeadline.name: context.DeadlineExceeded.Error(),
}

func errorText(c *call) value {
	err, ok := plain(c.recv).(*errorValue)
	if !ok || errorTexts[err.name] == "" {
		return c.results()
	}
	return text(errorTexts[err.name])
}

// serverBehind returns the server whose serve call's error v is, or was made from.
func serverBehind(v value) *Server {
	var found *Server
	switch x := plain(v).(type) {
	case *errorValue:
		return x.server
	case *unknown:
		// A logger's field or chain.
		search(x, func(v value) bool {
			if err, ok := v.(*errorValue); ok {
				found = err.server
			}
			return found != nil
		})
	}
	return found
}

// noteErrorTest follows what a goroutine has made of a serve call's error. Same is x == y.
func (g *goroutine) noteErrorTest(x, y, same value) {
	for _, pair := range [][2]value{{x, y}, {y, x}} {
		err, ok := plain(pair[0]).(*errorValue)
		if !ok || err.server == nil {
			continue
		}
		if recognised, _ := truthOf(same); recognised {
			g.suspects, g.excused = nil, true
		} else if !g.excused {
			g.suspects = err.server
		}
	}
}

// blamed returns the server whose serve call's result has led g to an exit with those arguments, or nil.
func (g *goroutine) blamed(args []value, returned bool) *Server {
	if returned {
		return nil
	}
	for _, arg := range args {
		if s := serverBehind(arg); s != nil {
			return s
		}
	}
	switch {
	case g.passing != nil && g.passing.Kind != nil && !g.excused:
		return g.passing
	case g.suspects != nil:
		return g.suspects
	case g != g.main && !g.excused:
		return g.servedOut
	}
	return nil
}
