package manifests

import (
	"io/fs"
	"regexp"
	"strings"
)

var submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*"?(.*?)"?\s*$`)

// MayBeSupplied reports whether a missing file could well be there at the time of a deployment:
// git ignores it, it lies in a submodule, or its name is yet to be filled in. Any other is mistyped.
func MayBeSupplied(fsys fs.FS, name string) bool {
	if repository, ok := fsys.(interface{ Ignores(name string) bool }); ok && repository.Ignores(name) || HasPlaceholder(name) {
		return true
	}
	modules, _ := fs.ReadFile(fsys, ".gitmodules") // Most repositories have none.
	for _, m := range submodulePath.FindAllSubmatch(modules, -1) {
		if dir := string(m[1]); strings.HasPrefix(name+"/", dir+"/") {
			entries, _ := fs.ReadDir(fsys, dir) // One that is not checked out is empty or missing.
			return len(entries) == 0
		}
	}
	return false
}
