package load

import (
	"cmp"
	"context"
	"go/ast"
	"path"
	"strconv"
	"strings"
	"sync"
)

// How much of a type is kept.
type extent uint8

const (
	// someMethods are those whose names the code mentions. A large SDK has thousands more.
	someMethods extent = iota + 1
	// allMethods are for a type that the user names, and so may embed.
	allMethods
)

// keep keeps a name of a dependency, and all that its declaration refers to.
func (g *graph) keep(ctx context.Context, n *node, name string, want extent) {
	if g.read(ctx, n); n.outline == nil || ctx.Err() != nil {
		return
	}
	if g.onDemand {
		want = allMethods // go/types takes a type's methods only along with it
	}
	n.mu.Lock()
	had := n.wanted[name]
	n.wanted[name] = max(had, want)
	n.mu.Unlock()
	if had >= want {
		return
	}
	for _, d := range n.outline.declarations[name] {
		if want == allMethods || !g.methods.putOff(n, d) {
			g.keepDeclaration(ctx, n, d)
		}
		if want == allMethods && !g.onDemand {
			for _, base := range d.parse().bases {
				g.follow(ctx, n, d.file.File, base, allMethods)
			}
		}
	}
}

func (g *graph) keepDeclaration(ctx context.Context, n *node, d *declaration) {
	n.mu.Lock()
	// Past the limit the package is refused.
	had := n.kept[d] || len(n.unchecked) > MaxDeclarations
	if !had {
		n.kept[d], n.unchecked = true, append(n.unchecked, d)
	}
	n.mu.Unlock()
	if had {
		return
	}
	for _, ref := range d.parse().refs {
		g.follow(ctx, n, d.file.File, ref, someMethods)
	}
	for _, name := range d.parse().methods {
		g.keepMethods(ctx, name)
	}
}

// follow keeps what a reference in a dependency's file means, and returns the other packages that it leads to.
func (g *graph) follow(ctx context.Context, n *node, file *ast.File, ref reference, want extent) []*node {
	if local := cmp.Or(ref.qualifier, ref.name); n.outline.declarations[local] != nil {
		g.keep(ctx, n, local, want)
		return nil
	}
	return g.keepImported(ctx, n, file, ref, want)
}

// keepMethods keeps the methods of one name, of all types that are kept now or later.
func (g *graph) keepMethods(ctx context.Context, name string) {
	for _, m := range g.methods.mention(name) {
		g.keepDeclaration(ctx, m.node, m.declaration)
	}
}

// A methodQueue holds the methods of kept types until their names are mentioned.
type methodQueue struct {
	mu        sync.Mutex
	mentioned map[string]bool
	waiting   map[string][]method
}

type method struct {
	node        *node
	declaration *declaration
}

// putOff reports whether d is a method that has to wait.
func (q *methodQueue) putOff(n *node, d *declaration) bool {
	name := methodName(d.text)
	if name == "" || name == "Error" { // the interface error is in no package
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.mentioned[name] {
		return false
	}
	if q.waiting == nil {
		q.waiting = map[string][]method{}
	}
	q.waiting[name] = append(q.waiting[name], method{n, d})
	return true
}

// mention returns the methods that have waited for a name.
func (q *methodQueue) mention(name string) []method {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.mentioned == nil {
		q.mentioned = map[string]bool{}
	}
	methods := q.waiting[name]
	q.mentioned[name] = true
	delete(q.waiting, name)
	return methods
}

// keepImported follows a reference from a dependency's file to other packages, and returns them.
func (g *graph) keepImported(ctx context.Context, n *node, file *ast.File, ref reference, want extent) (imported []*node) {
	follow := func(spec *ast.ImportSpec, name string) {
		if importPath(spec) == "C" {
			n.link(nil, spec)
			return
		}
		to := g.imported(ctx, n, spec)
		n.link(to, spec)
		g.keep(ctx, to, name, want)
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
