package rehearse

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
)

// typeArgument returns what the type parameter t stands for in this call, where the signature shows it. Else it returns t.
func (f *frame) typeArgument(t *ir.Type) *ir.Type {
	if t.Parameter == 0 || f.site == nil || f.fn.Sig == nil {
		return t
	}
	declared, actual := slices.Concat(f.fn.Sig.Params, f.fn.Sig.Results), slices.Concat(f.site.Sig.Params, f.site.Sig.Results)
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
func (f *frame) zero(t *ir.Type) value {
	actual := f.typeArgument(t)
	if v := zero(actual); v != nil || actual == t {
		return v
	}
	return &unknown{typ: actual, isZero: true}
}
