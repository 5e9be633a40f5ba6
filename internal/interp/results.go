package interp

import "github.com/gracelint/gracelint/internal/ir"

// resultsOf collects a call's results. If a helper such as getenv(name, fallback) or a parser
// got to them by a guess, they are only defaults, and later guesses may overrule them.
func (g *Goroutine) resultsOf(f *Frame, guessed bool) Value {
	results := make(Tuple, len(f.results))
	soft := guessed && g.oracle.OnlyComputes(f.Func)
	for i, c := range f.results {
		results[i] = c.Value
		if soft {
			results[i] = g.asDefault(c.Value, f.Func.Sig.Results[i])
		}
	}
	if guessed && g.Amend != nil {
		g.Amend(f.Func, results)
	}
	return results.Result()
}

// asDefault returns v, of type t, as something that other input would have changed.
func (g *Goroutine) asDefault(v Value, t *ir.Type) Value {
	switch x := Unwrap(v).(type) {
	case Scalar:
		if t.IsScalar() {
			return WithDefault(t, x)
		}
	case *Struct:
		// Its texts say what kind of thing it describes. Its numbers stay, as they may be timeouts.
		for _, field := range x.Fields {
			if text, ok := field.Cell.Value.(Scalar); ok && text.Kind == ir.String && t.Kind == ir.Struct {
				field.Cell.Value = WithDefault(StringType, text)
			}
		}
	case nil, *Slice:
		if values, open := Elements(x); len(values) == 0 && !open && t.Kind == ir.Slice && !g.timing && holdsData(t) {
			return WithDefault(t, nil)
		}
	}
	return v
}

// holdsData reports whether the elements of a slice are plain data, which unknowns can stand for.
func holdsData(t *ir.Type) bool {
	elem := t.Elem
	if elem != nil && elem.Kind == ir.Pointer && elem.Elem != nil {
		elem = elem.Elem
	}
	return elem == nil || elem.Kind == ir.Struct || elem.IsScalar()
}
