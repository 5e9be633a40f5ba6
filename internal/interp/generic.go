package interp

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
)

// typeArgument returns what the type parameter t stands for in this call, where the signature shows it. Else it returns t.
func (f *Frame) typeArgument(t *ir.Type) *ir.Type {
	if t.Parameter == 0 || f.Site == nil || f.Func.Sig == nil {
		return t
	}
	declared, actual := slices.Concat(f.Func.Sig.Params, f.Func.Sig.Results), slices.Concat(f.Site.Sig.Params, f.Site.Sig.Results)
	if len(declared) != len(actual) {
		return t
	}
	for i := range declared {
		for d, a := declared[i], actual[i]; d != nil && a != nil; d, a = d.Elem, a.Elem {
			if d.Parameter == t.Parameter && a.Kind != ir.Invalid {
				return a
			}
		}
	}
	return t
}

// zero returns the zero value of a type of f's. A nil that stands for a type parameter keeps its type, for reflection.
func (f *Frame) zero(t *ir.Type) Value {
	actual := f.typeArgument(t)
	if v := Zero(actual); v != nil || actual == t {
		return v
	}
	return &Unknown{Type: actual, IsZero: true}
}
