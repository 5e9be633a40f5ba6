package gofix

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// qualify returns source that names a package's member at pos, and imports the
// package if need be: under another name if its own is taken.
func (c *change) qualify(importPath, member string, pos token.Pos) string {
	c.needed = append(c.needed, importPath)
	if prefix, ok := c.qualifier(importPath, member, pos); ok {
		return prefix + member
	}
	name, spec := path.Base(importPath), strconv.Quote(importPath)
	if !c.canImportAs(name, pos) {
		name = unique("std"+name, func(name string) bool { return !c.canImportAs(name, pos) })
		spec = name + " " + spec
	}
	c.addImport(importPath, spec)
	return name + "." + member
}

// qualifier returns what to write before a package's member at pos, if an import allows it.
func (f *file) qualifier(importPath, member string, pos token.Pos) (string, bool) {
	for _, name := range f.importNames(importPath) {
		if name == "." && f.lookup(member, pos) == nil {
			return "", true
		}
		if _, ok := f.lookup(name, pos).(*types.PkgName); ok {
			return name + ".", true
		}
	}
	return "", false
}

func (f *file) importNames(importPath string) []string {
	var names []string
	for _, spec := range f.syntax.Imports {
		if pathOf(spec) == importPath {
			names = append(names, nameOf(spec))
		}
	}
	return names
}

func (f *file) canImportAs(name string, pos token.Pos) bool {
	// A qualifier that stands for nothing is an import whose name is not the end of its path.
	return !f.declared[name] && f.lookup(name, pos) == nil && !contains(f.syntax, func(sel *ast.SelectorExpr) bool {
		id, ok := sel.X.(*ast.Ident)
		return ok && id.Name == name && f.info.Uses[id] == nil
	})
}

// addImport adds spec among the standard library's imports. The new line is an
// edit of its own, which every fix that needs the import makes alike.
func (c *change) addImport(importPath, spec string) {
	var decls []*ast.GenDecl
	for _, decl := range c.syntax.Decls {
		if decl, ok := decl.(*ast.GenDecl); ok && decl.Tok == token.IMPORT {
			decls = append(decls, decl)
		}
	}
	if len(decls) == 0 {
		below := c.nextLine(c.syntax.Name.End())
		c.insert(below, "\n")
		c.insert(below, "import "+spec+"\n")
		return
	}
	for _, decl := range decls {
		if decl.Lparen.IsValid() && len(decl.Specs) > 0 && !slices.ContainsFunc(decl.Specs, func(s ast.Spec) bool { return !c.hasOwnLines(s) }) {
			c.addToBlock(decl, importPath, spec)
			return
		}
	}
	decl := decls[0]
	if len(c.syntax.Imports) > 1 || decl.Lparen.IsValid() || decl.Doc != nil || c.restOfLine(decl.End()) != "" ||
		pathOf(c.syntax.Imports[0]) == "C" {
		c.insert(withDoc(decl, decl.Doc), "import "+spec+"\n")
		return
	}
	// Make a block of import "lone".
	lone := c.syntax.Imports[0]
	c.splice(decl.Pos(), lone.Pos(), "import (\n")
	c.replace(lone, "\t"+c.source(lone)+"\n")
	c.splice(lone.End(), c.nextLine(lone.End()), ")\n")
	c.insertSorted([]ast.Spec{lone}, importPath, "\t"+spec+"\n",
		func(*ast.ImportSpec) (before, after token.Pos) { return lone.Pos(), lone.End() })
}

func (c *change) addToBlock(decl *ast.GenDecl, importPath, spec string) {
	c.insertSorted(decl.Specs, importPath, c.indent(decl.Specs[0].Pos())+spec+"\n",
		func(s *ast.ImportSpec) (before, after token.Pos) {
			return c.lineStart(withDoc(s, s.Doc)), c.nextLine(s.End())
		})
}

// insertSorted puts line at its place among the standard imports of specs, or
// else in a group of its own above them. around gives the places beside a spec.
func (c *change) insertSorted(specs []ast.Spec, importPath, line string, around func(*ast.ImportSpec) (before, after token.Pos)) {
	var at token.Pos
	for _, s := range specs {
		s := s.(*ast.ImportSpec)
		if first, _, _ := strings.Cut(pathOf(s), "/"); strings.Contains(first, ".") || first == "C" {
			continue
		}
		before, after := around(s)
		if pathOf(s) > importPath {
			at = cmp.Or(at, before)
			break
		}
		at = after
	}
	if !at.IsValid() {
		at, _ = around(specs[0].(*ast.ImportSpec))
		c.insert(at, "\n")
	}
	c.insert(at, line)
}

// dropUnusedImports removes the imports whose last use the change takes away,
// and reports whether it could.
func (c *change) dropUnusedImports() bool {
	survives := func(id *ast.Ident) bool {
		offset := c.lines.Offset(id.Pos())
		return !slices.ContainsFunc(c.edits, func(e finding.Edit) bool { return e.Start <= offset && offset < e.End })
	}
	for _, spec := range c.syntax.Imports {
		name := nameOf(spec)
		imported := c.info.Scopes[c.syntax].Lookup(name)
		if imported == nil || slices.Contains(c.needed, pathOf(spec)) ||
			slices.ContainsFunc(c.edits, func(e finding.Edit) bool { return strings.Contains(e.Text, name+".") }) {
			continue
		}
		if uses := c.uses(imported); len(uses) == 0 || slices.ContainsFunc(uses, survives) {
			continue
		}
		var gone ast.Node = spec
		if decl := c.importDecl(spec); !decl.Lparen.IsValid() {
			gone = decl
		}
		if !c.hasOwnLines(gone) {
			return false
		}
		c.splice(c.lineStart(gone.Pos()), c.nextLine(gone.End()), "")
	}
	return true
}

func (f *file) importDecl(spec *ast.ImportSpec) *ast.GenDecl {
	i := slices.IndexFunc(f.syntax.Decls, func(d ast.Decl) bool { return within(spec.Pos(), d) })
	return f.syntax.Decls[i].(*ast.GenDecl)
}

func pathOf(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, "\"`") }

func nameOf(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	return path.Base(pathOf(spec))
}

func withDoc(n ast.Node, doc *ast.CommentGroup) token.Pos {
	if doc != nil {
		return doc.Pos()
	}
	return n.Pos()
}

// unique returns name, with a number after it if that is what it takes not to be taken.
func unique(name string, taken func(string) bool) string {
	candidate := name
	for n := 2; taken(candidate); n++ {
		candidate = name + strconv.Itoa(n)
	}
	return candidate
}
