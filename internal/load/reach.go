package load

import (
	"cmp"
	"context"
	"go/ast"
	"path"
	"strconv"
	"strings"
)

// keep keeps a name of a dependency, and all that its declaration refers to.
func (g *graph) keep(ctx context.Context, n *node, name string) {
	if g.read(ctx, n); n.outline == nil || ctx.Err() != nil {
		return
	}
	for _, d := range n.claim(name) {
		d.parse(g.fset)
		for _, ref := range d.refs {
			if local := cmp.Or(ref.qualifier, ref.name); n.outline.declarations[local] != nil {
				g.keep(ctx, n, local)
			} else {
				g.keepImported(ctx, n, d.file.File, ref)
			}
		}
	}
}

// claim marks the declarations of a name as kept, and returns the new ones.
func (n *node) claim(name string) (fresh []*declaration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.wanted[name] {
		return nil
	}
	n.wanted[name] = true
	for _, d := range n.outline.declarations[name] {
		if !n.kept[d] {
			n.kept[d] = true
			fresh = append(fresh, d)
		}
	}
	n.unchecked = append(n.unchecked, fresh...)
	return fresh
}

// keepImported follows a reference from a dependency's file to other packages, and returns them.
func (g *graph) keepImported(ctx context.Context, n *node, file *ast.File, ref reference) (imported []*node) {
	follow := func(spec *ast.ImportSpec, name string) {
		if importPath(spec) == "C" {
			n.link(nil, spec)
			return
		}
		to := g.imported(ctx, n, spec)
		n.link(to, spec)
		g.keep(ctx, to, name)
		imported = append(imported, to)
	}
	if ref.qualifier != "" {
		if spec := g.importNamed(ctx, n, file, ref.qualifier); spec != nil {
			follow(spec, ref.name)
			return imported
		}
	}
	if name := cmp.Or(ref.qualifier, ref.name); ast.IsExported(name) {
		for _, spec := range file.Imports {
			if importName(spec) == "." {
				follow(spec, name)
			}
		}
	}
	return imported
}

// importNamed returns the import that a file knows by a name, or nil. Only a
// package's files give its name, so it opens the likely ones first.
func (g *graph) importNamed(ctx context.Context, n *node, file *ast.File, name string) *ast.ImportSpec {
	for _, spec := range file.Imports {
		if importName(spec) == name || name == "C" && importPath(spec) == "C" {
			return spec
		}
	}
	for _, likely := range []bool{true, false} {
		for _, spec := range file.Imports {
			if spec.Name == nil && importPath(spec) != "C" && (guessName(importPath(spec)) == name) == likely &&
				g.read(ctx, g.imported(ctx, n, spec)) == name {
				return spec
			}
		}
	}
	return nil
}

func importPath(spec *ast.ImportSpec) string {
	name, _ := strconv.Unquote(spec.Path.Value)
	return name
}

func importName(spec *ast.ImportSpec) string {
	if spec.Name == nil {
		return ""
	}
	return spec.Name.Name
}

// guessName returns the name that a package at this path has by convention.
func guessName(importPath string) string {
	name := path.Base(importPath)
	if _, err := strconv.Atoi(strings.TrimPrefix(name, "v")); err == nil && strings.Contains(importPath, "/") {
		name = path.Base(path.Dir(importPath))
	}
	name = strings.TrimPrefix(name, "go-")
	if i := strings.IndexAny(name, ".-"); i > 0 {
		name = name[:i]
	}
	return name
}
