package load

import (
	"cmp"
	"context"
	"path"
	"slices"

	"golang.org/x/mod/module"

	"github.com/gracelint/gracelint/internal/finding"
)

// A location is where a package's files are.
type location struct {
	dir   folder
	files []string
	// module is nil for the standard library and outside any module.
	module *provider
	// users says that the package is the user's, and not a dependency.
	users bool
	// faults say why there are no files, or what the go command would refuse.
	faults []*cause
}

// find looks for a package as the go command does: in the standard library,
// then in the module with the longest path that has it.
func (g *graph) find(ctx context.Context, importPath string) location {
	if err := module.CheckImportPath(importPath); err != nil {
		return location{faults: []*cause{newCause(finding.Position{}, "cannot import %q: not a valid import path in a module", importPath)}}
	}
	if looksStandard(importPath) {
		dir := g.standard(importPath)
		if files := g.goFiles(dir); len(files) > 0 {
			return location{dir: dir, files: files}
		}
	}

	var nearest *provider
	var faults []*cause
	for prefix := importPath; prefix != "."; prefix = path.Dir(prefix) {
		m := g.modules.modules[prefix]
		if m == nil {
			continue
		}
		at := g.findIn(ctx, m, importPath)
		if len(at.files) > 0 {
			return at
		}
		// A package is likelier to be missing from the user's own module than
		// to be in a broken one with a shorter path.
		if nearest == nil || faults == nil && nearest.local == nil {
			nearest, faults = cmp.Or(nearest, m), at.faults
		}
	}
	if faults == nil {
		faults = []*cause{g.modules.missing(importPath, nearest)}
	}
	return location{faults: faults}
}

func (b *buildList) missing(importPath string, nearest *provider) *cause {
	var c *cause
	switch none := (finding.Position{}); {
	case nearest != nil && nearest.local != nil:
		c = newCause(none, "package %s has no Go files; if it is generated, generate it first", importPath)
		c.kind = notGenerated
		return c
	case nearest != nil:
		c = newCause(none, "package %s is not in %s; run go mod tidy", importPath, nearest.release)
	case looksStandard(importPath):
		c = newCause(none, "package %s is not in the standard library, nor in a required module", importPath)
	case b.top == nil:
		c = newCause(none, "no go.mod says where package %s is; run go mod init and go mod tidy", importPath)
	default:
		c = newCause(none, "no module in go.mod provides package %s; run go mod tidy", importPath)
	}
	c.kind = unprovided
	return c
}

// findIn looks for a package in one module.
func (g *graph) findIn(ctx context.Context, m *provider, importPath string) location {
	at := location{module: m}
	rel, _ := within(m.path, importPath)
	if m.local != nil {
		at.dir, at.users = m.local.dir.join(rel), m.local.dir.inRepo
		at.files = g.goFiles(at.dir)
		if m.local.faulty() && !slices.Contains(g.modules.members, m.local) {
			at.faults = []*cause{m.local.fault(m.pos)}
		}
		if len(at.files) > 0 || g.modules.vendored == nil || slices.Contains(g.modules.members, m.local) {
			return at
		}
	}

	if g.modules.vendored != nil {
		at = location{module: m, dir: g.modules.top.dir.join("vendor").join(importPath)}
		at.files = g.goFiles(at.dir)
		if len(at.files) == 0 || m.version != "" && g.modules.vendored[m.path].version != m.version {
			stale := newCause(m.pos, "the vendor folder does not match what go.mod and the code need of %s; run go mod vendor", m.path)
			stale.kind = staleVendor
			at.faults = []*cause{stale}
		}
		// Who vendors expects no download, but the cache may fill the gap.
		if root, ok := g.env.cached(m.release); ok && len(at.files) == 0 {
			at.dir = root.join(rel)
			at.files = g.goFiles(at.dir)
		}
		return at
	}

	if m.doubt != nil {
		at.faults = []*cause{m.doubt}
		return at
	}
	root, ok := g.env.cached(m.release)
	if sum, vouched := g.modules.sums[m.release]; !vouched && g.env.flag("mod") != "mod" {
		c := newCause(m.pos, "go.sum has no entry for %s; run go mod tidy", m.release)
		c.kind = missingSum
		at.faults = []*cause{c}
	} else if !ok {
		err := g.goCommand.download(ctx, m.release, sum)
		if root, ok = g.env.cached(m.release); !ok {
			c := newCause(m.pos, "cannot download %s: %v; see that go mod download works here", m.release, err)
			c.kind, c.err = failedDownload, err
			at.faults = []*cause{c}
		}
	}
	if ok {
		at.dir = root.join(rel)
		at.files = g.goFiles(at.dir)
	}
	return at
}

// nearest returns the module with the longest path that may hold a package, or nil.
func (b *buildList) nearest(importPath string) *provider {
	for prefix := importPath; prefix != "." && prefix != "/"; prefix = path.Dir(prefix) {
		if m := b.modules[prefix]; m != nil {
			return m
		}
	}
	return nil
}

// selected returns the version whose code is read. A folder has the one that go.mod requires, if any.
func (m *provider) selected() string { return cmp.Or(m.release.Version, m.version) }

// fileName returns the name that findings give to a file of a dependency, or with no file to its folder.
func (n *node) fileName(file string) string {
	file = path.Base(file)
	m := n.module
	if m == nil {
		return path.Join("std", n.path, file)
	}
	rel, _ := within(m.path, n.path)
	switch {
	case m.local == nil:
		return path.Join(m.release.String(), rel, file)
	case m.local.dir.inRepo:
		return path.Join(n.dir.path, file)
	}
	return path.Join(m.path+"@"+cmp.Or(m.version, "v0.0.0"), rel, file)
}

// unavailable says why a package has no files.
func (n *node) unavailable() error { return unavailableError{n.faults[0]} }

type unavailableError struct{ cause *cause }

func (e unavailableError) Error() string { return e.cause.Message }
func (e unavailableError) Unwrap() error { return e.cause.err }
