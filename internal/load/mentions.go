package load

import (
	"cmp"
	"context"
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// A mention is a reference in a declaration with bodies.
type mention struct {
	reference
	// mayBeLocal says that the declaration gives the qualifier's name to a variable somewhere.
	mayBeLocal bool
}

// mentions returns the names that a declaration refers to, each once, and some that it only declares.
func mentions(decl ast.Decl) []mention {
	var all []mention
	seen, locals := map[reference]bool{}, map[string]bool{}
	add := func(ref reference) {
		if !seen[ref] {
			seen[ref], all = true, append(all, mention{reference: ref})
		}
	}
	declare := func(names ...ast.Expr) {
		for _, name := range names {
			if id, ok := name.(*ast.Ident); ok {
				locals[id.Name] = true
			}
		}
	}
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			for _, id := range node.Names {
				declare(id)
			}
			ast.Inspect(node.Type, visit)
			return false
		case *ast.ValueSpec:
			for _, id := range node.Names {
				declare(id)
			}
		case *ast.AssignStmt:
			if node.Tok == token.DEFINE {
				declare(node.Lhs...)
			}
		case *ast.RangeStmt:
			declare(node.Key, node.Value)
		case *ast.SelectorExpr:
			if qualifier, ok := node.X.(*ast.Ident); ok {
				add(reference{qualifier.Name, node.Sel.Name})
			} else {
				ast.Inspect(node.X, visit)
			}
			return false
		case *ast.Ident:
			add(reference{name: node.Name})
		}
		return true
	}
	ast.Inspect(decl, visit)
	for i, m := range all {
		all[i].mayBeLocal = locals[m.qualifier]
	}
	return all
}

// keepMentioned keeps what a declaration in a file mentions, and returns the packages that it names.
func (g *graph) keepMentioned(ctx context.Context, n *node, file *outlineFile, all []mention) (imported []*node) {
	g.read(ctx, n)
	for _, m := range all {
		header := file.File
		if m.mayBeLocal && n.outline.declarations[m.qualifier] == nil {
			// Most are variables. To rule out each import would mean reading them all.
			header = &ast.File{Imports: slices.DeleteFunc(slices.Clone(header.Imports), func(spec *ast.ImportSpec) bool {
				name := cmp.Or(importName(spec), guessName(importPath(spec)))
				return name != "." && name != m.qualifier && (spec.Name != nil || len(m.qualifier) < 2 || !suggests(importPath(spec), m.qualifier))
			})}
		}
		imported = append(imported, g.follow(ctx, n, header, m.reference, someMethods)...)
	}
	return imported
}

// suggests reports whether a package at a path may well have a name.
func suggests(importPath, name string) bool {
	parts := strings.Split(strings.ToLower(importPath), "/")
	tail := strings.Join(parts[max(len(parts)-2, 0):], "")
	return !looksStandard(importPath) && strings.Contains(withoutPunctuation.Replace(tail), strings.ToLower(name))
}

var withoutPunctuation = strings.NewReplacer("-", "", ".", "")
