package manifests

import (
	"io/fs"

	"github.com/gracelint/gracelint/internal/repo"
)

// MayBeSupplied reports whether a missing file could well be there at the time of a deployment: git ignores
// it, its submodule is not checked out, or its name is yet to be filled in. Any other is mistyped.
func MayBeSupplied(fsys fs.FS, name string) bool {
	return HasPlaceholder(name) || repo.Ignored(fsys, name) || repo.InMissingSubmodule(fsys, name)
}
