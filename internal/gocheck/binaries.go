package gocheck

import (
	"path"
	"slices"

	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
)

// isServerBinary reports whether go build gives that name to a main package that can serve.
func (c *Codebase) isServerBinary(name string) bool {
	return slices.ContainsFunc(c.packages, func(pkg *Package) bool {
		if pkg.Name != "main" || path.Base(known.Unversioned(pkg.Path)) != name {
			return false
		}
		code := c.gather(pkg)
		return code.Main() != nil && code.Effects(code.Main()).Has(reach.Serves)
	})
}
