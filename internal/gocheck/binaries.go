package gocheck

import (
	"path"
	"slices"

	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
)

// gatherAlone gathers a program that knows nothing of the others, any of which may run it in turn.
func (c *Codebase) gatherAlone(root *Package) *reach.Program {
	return reach.NewProgram(root, func(path string) *Package { return c.byPath[path] }, c.deps, c.table)
}

// isServerBinary reports whether a main package that builds a binary of that name serves.
func (c *Codebase) isServerBinary(name string) bool {
	serves, ok := c.serverBinaries.Load(name)
	if !ok {
		serves = slices.ContainsFunc(c.packages, func(pkg *Package) bool {
			if pkg.Name != "main" || path.Base(known.Unversioned(pkg.Path)) != name {
				return false
			}
			program := c.gatherAlone(pkg)
			return program.Main() != nil && program.Effects(program.Main()).Has(reach.Serves)
		})
		c.serverBinaries.Store(name, serves)
	}
	return serves == true
}
