package gocheck

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// RunsChild reports whether any of the program's own code starts another process, or replaces this one.
func (p *Program) RunsChild() bool {
	code := p.code()
	runs := func(fn *ir.Func) bool { return fn != nil && fn.Body != nil && code.WorkOf(fn).Has(reach.RunsChild) }
	return slices.ContainsFunc(code.Packages, func(pkg *ir.Package) bool { return runs(pkg.Init) || slices.ContainsFunc(pkg.Funcs, runs) })
}
