package model

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

var (
	sqlComment = regexp.MustCompile(`(?m)--.*$|(?s)/\*.*?\*/`)
	sqlWrites  = regexp.MustCompile(`(?is)^\s*(insert|update|delete|merge|upsert|replace|call|with\b.*\b(insert\s+into|update\s+\S+\s+set|delete\s+from))\b`)
	// sqlChangesNothing is what Exec may be given without storing anything that could be lost.
	sqlChangesNothing = regexp.MustCompile(`(?i)^\s*(select|set|pragma|listen|unlisten|vacuum|analyze|refresh|show|create|alter|drop|begin|rollback|savepoint)\b`)
	sqlRepeatable     = regexp.MustCompile(`(?is)^\s*(delete|replace|upsert|insert\s+or)\b|\bon\s+(conflict|duplicate)\b`)
	// bookkeeping is a statement or a function that only notes when something was last used.
	bookkeeping = regexp.MustCompile(`(?i)^\s*update\s+\S+\s+set\s+\W?last_?(seen|used|login|access|activ|visit)\w*\W?\s*=[^,]*$|^(set|update|touch|record|mark)\w*last(seen|used|login|access|activ|visit)`)
	// A gRPC method is taken to store something by its verb.
	storingMethod = regexp.MustCompile(`/(Create|Update|Upsert|Delete|Remove|Put|Set|Send|Publish|Add|Insert|Save|Store|Write|Record|Submit|Post|Charge|Notify)([A-Z]\w*)?$`)
	// wrapsStream is the name of a function that returns its first argument with a buffer, an encoding or a limit.
	wrapsStream = regexp.MustCompile(`^(New\w*|Client|Server|Limit\w*|Tee\w*|Multi\w*)$`)
)

// stores reports whether the call changes something outside the process.
func (c *call) stores(activity known.Activity) bool {
	switch activity {
	case known.Stores:
		return true
	case known.Queries:
		if c.entry.Role == known.Write {
			return !sqlChangesNothing.MatchString(c.statement())
		}
		return sqlWrites.MatchString(c.statement())
	case known.Fetches:
		method := outgoingMethod(c.arg(0))
		return slices.Contains([]string{"POST", "PUT", "PATCH", "DELETE"}, method)
	case known.Invokes:
		return storingMethod.MatchString(c.statement())
	case known.Prints:
		for u := range c.streams() {
			if known.ActivityOf(u.Callee) == known.OpensFile {
				return true
			}
		}
	}
	return c.entry.Role == known.Write || c.entry.Role == known.Buffer
}

// onlyCounts reports whether the call keeps a time of last use up to date, which nobody misses.
func (c *call) onlyCounts() bool {
	return bookkeeping.MatchString(c.statement()) || slices.ContainsFunc(c.Frames, func(f *interp.Frame) bool { return bookkeeping.MatchString(ir.BareName(f.Func.Name)) })
}

// statement returns the call's first text, without SQL's comments.
func (c *call) statement() string {
	for _, arg := range c.args {
		if text, ok := interp.DefaultText(arg); ok {
			return sqlComment.ReplaceAllString(text, "")
		}
	}
	return ""
}

// isRepeatable reports whether the call removes rows or overwrites them, which does no harm if it is left for the next time.
func (c *call) isRepeatable() bool {
	return strings.HasPrefix(c.name(), "Delete") || sqlRepeatable.MatchString(c.statement())
}

// inTransaction reports whether the call is a part of one.
func (c *call) inTransaction() bool {
	for u := range receiversOf(c.recv) {
		if strings.HasPrefix(ir.BareName(u.Callee), "Begin") {
			return true
		}
	}
	return false
}

// outgoingMethod returns the method of an HTTP request that the program has made, or "".
func outgoingMethod(request interp.Value) string {
	for u := range receiversOf(request) {
		if strings.HasPrefix(u.Callee, "net/http.NewRequest") {
			for _, arg := range u.Args[:min(len(u.Args), 2)] {
				if _, isContext := interp.Unwrap(arg).(*contextValue); !isContext {
					method, _ := interp.DefaultText(arg)
					return strings.ToUpper(method)
				}
			}
		}
	}
	return ""
}

// storeContext returns the context that a write runs under and its index. That is -1 for one that was given to an earlier call.
func (c *call) storeContext() (*contextValue, int) {
	if ctx, arg := c.contextArg(); ctx != nil {
		return ctx, arg
	}
	for _, v := range []interp.Value{c.arg(0), c.recv} {
		for u := range receiversOf(v) {
			if name := ir.BareName(u.Callee); len(u.Args) > 0 && (strings.HasSuffix(name, "WithContext") || name == "SetContext" || strings.HasPrefix(name, "BeginTx")) {
				ctx, _ := interp.Unwrap(u.Args[0]).(*contextValue)
				return ctx, -1
			}
		}
	}
	return nil, -1
}

// streams gives the reader or writer that the call uses, and each that this wraps.
func (c *call) streams() iter.Seq[*interp.Unknown] {
	return func(yield func(*interp.Unknown) bool) {
		v := c.recv
		if v == nil {
			i := slices.IndexFunc(c.args, interp.IsUnknown)
			v = c.arg(i)
		}
		for range maxChain {
			u, ok := interp.Unwrap(v).(*interp.Unknown)
			switch {
			case !ok || !yield(u):
				return
			case u.Callee == "":
				v = u.Receiver
			case len(u.Args) > 0 && wrapsStream.MatchString(ir.BareName(u.Callee)):
				v = u.Args[0]
			default:
				return
			}
		}
	}
}
