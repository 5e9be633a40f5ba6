package reach

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
)

// CallsByName reports whether the user's code calls a function or a method that has one of the bare names.
func (p *Program) CallsByName(names []string) bool {
	found := false
	var visit func(n ir.Node) bool
	visit = func(n ir.Node) bool {
		switch n := n.(type) {
		case *ir.Call:
			found = found || slices.Contains(names, ir.BareName(n.Text))
		case *ir.Closure:
			ir.Inspect(n.Func.Body, visit)
			return false
		}
		return !found
	}
	for _, pkg := range p.Packages {
		for _, fn := range pkg.Funcs {
			ir.Inspect(fn.Body, visit)
		}
	}
	return found
}
