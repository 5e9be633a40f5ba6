package check

import (
	"bytes"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
)

// unmatchedLibraries lists the configured libraries that describe no package in use, as when a path is mistyped.
func (r *run) unmatchedLibraries() (skipped []finding.Skip) {
	if len(r.Config.Libraries) == 0 || len(r.code.targets) == 0 ||
		slices.ContainsFunc(r.code.targets, func(t *target) bool { return t.codebase == nil || len(t.problems) > 0 }) {
		return nil
	}
	used := r.packagesInUse()
	text := r.text(r.ConfigFile)
	for _, library := range r.Config.Libraries {
		for _, pattern := range library.Packages {
			if slices.ContainsFunc(used, func(path string) bool { return known.Covers(pattern, path) }) {
				continue
			}
			pos := finding.Position{File: r.ConfigFile}
			if before, _, found := bytes.Cut(text, []byte(pattern)); found {
				pos.Line = 1 + bytes.Count(before, []byte("\n"))
			}
			skipped = append(skipped, finding.Skip{
				Pos: pos, Reason: "the libraries entry for " + pattern + " matches no package that is imported",
				Remedy: "correct the import path, or remove the entry",
			})
		}
	}
	return skipped
}

// packagesInUse returns the repository's packages, and all that they import at any remove.
func (r *run) packagesInUse() (paths []string) {
	for _, t := range r.code.targets {
		seen := map[string]bool{}
		var queue []string
		for _, p := range t.packages {
			seen[p.importPath] = true
			paths, queue = append(paths, p.importPath), append(queue, p.lowered.Imports...)
		}
		for ; len(queue) > 0; queue = queue[1:] {
			if path := queue[0]; !seen[path] {
				seen[path] = true
				paths, queue = append(paths, path), append(queue, t.deps.Imports(path)...)
			}
		}
	}
	return paths
}
