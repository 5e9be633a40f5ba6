package load

import (
	"context"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/finding"
)

// An outline indexes the declarations of a dependency. It does not depend on
// who imports the package, so all targets share it.
type outline struct {
	name string
	// declarations holds what must be kept with each name: its declaration,
	// and for a type its methods.
	declarations map[string][]*declaration
	count        int
	unreadable   []finding.Error
}

// A declaration is parsed when it is first reached; most never are.
type declaration struct {
	// file holds the package clause and the imports.
	file  *ast.File
	order int
	text  string

	once   sync.Once
	syntax ast.Decl // nil if the text does not parse
	refs   []reference
}

// A reference is a name, or a qualified name, that code mentions.
type reference struct{ qualifier, name string }

// An outlineKey holds all that decides which files an outline has.
type outlineKey struct {
	dir      folder
	releases int
}

func (l *Loader) readOutline(ctx context.Context, at location, platform *build.Context) *outline {
	return l.outlines.get(outlineKey{at.dir, len(platform.ReleaseTags)}, func() *outline {
		l.cores.acquire()
		defer l.cores.release()

		var headers []*ast.File
		var texts [][]string
		var names []string
		unreadable := l.readSources(ctx, at.dir, at.files, platform, func(src source) {
			header, declarations := split(src.text)
			// A dependency's faults show in the code that uses it, if anywhere.
			file, _ := parser.ParseFile(l.fset, src.path, header, parser.SkipObjectResolution)
			headers, texts, names = append(headers, file), append(texts, declarations), append(names, file.Name.Name)
		})
		o := &outline{name: commonest(names), declarations: map[string][]*declaration{}, unreadable: unreadable}
		for i, file := range headers {
			if file.Name.Name == o.name {
				for _, text := range texts[i] {
					o.add(l.fset, file, text)
				}
			}
		}
		o.joinAliases(l.fset)
		return o
	})
}

func (o *outline) add(fset *token.FileSet, file *ast.File, text string) {
	if names, _ := declared(text); names != nil {
		o.index(&declaration{file: file, text: text}, names)
		return
	}
	group, ok := parseDeclaration(fset, text).(*ast.GenDecl)
	if !ok {
		return
	}
	// A constant that repeats the line above, or counts lines, needs its group.
	whole := group.Tok == token.CONST && (strings.Contains(text, "iota") ||
		slices.ContainsFunc(group.Specs, func(spec ast.Spec) bool { return len(spec.(*ast.ValueSpec).Values) == 0 }))
	if whole {
		o.index(&declaration{file: file, syntax: group}, specNames(group.Specs))
		return
	}
	for i := range group.Specs {
		one := &ast.GenDecl{TokPos: group.TokPos, Tok: group.Tok, Specs: group.Specs[i : i+1]}
		o.index(&declaration{file: file, syntax: one}, specNames(one.Specs))
	}
}

func (o *outline) index(d *declaration, names []string) {
	d.order = o.count
	o.count++
	for _, name := range names {
		if name != "_" && name != "init" {
			o.declarations[name] = append(o.declarations[name], d)
		}
	}
}

// joinAliases gives a type the methods that are declared on its alias.
func (o *outline) joinAliases(fset *token.FileSet) {
	for _, declarations := range maps.Clone(o.declarations) {
		for _, d := range declarations {
			mayBeAlias := d.syntax != nil || strings.HasPrefix(d.text, "type") && strings.Contains(d.text, "=")
			if len(declarations) == 1 || !mayBeAlias {
				continue
			}
			d.parse(fset)
			if target := aliased(d.syntax); o.declarations[target] != nil {
				o.declarations[target] = append(o.declarations[target], d)
			}
		}
	}
}

// aliased returns T for "type A = T", and else nothing.
func aliased(decl ast.Decl) string {
	if group, ok := decl.(*ast.GenDecl); ok && len(group.Specs) == 1 {
		if spec, ok := group.Specs[0].(*ast.TypeSpec); ok && spec.Assign.IsValid() {
			if target, ok := spec.Type.(*ast.Ident); ok {
				return target.Name
			}
		}
	}
	return ""
}

func specNames(specs []ast.Spec) []string {
	var names []string
	for _, spec := range specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			names = append(names, spec.Name.Name)
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				names = append(names, name.Name)
			}
		}
	}
	return names
}

func parseDeclaration(fset *token.FileSet, text string) ast.Decl {
	file, err := parser.ParseFile(fset, "", "package p;"+text, parser.SkipObjectResolution)
	if err != nil || len(file.Decls) != 1 {
		return nil
	}
	return file.Decls[0]
}

// parse fills in the declaration's syntax and references.
func (d *declaration) parse(fset *token.FileSet) {
	d.once.Do(func() {
		if d.syntax == nil {
			d.syntax = parseDeclaration(fset, d.text)
		}
		if d.syntax != nil {
			ast.Inspect(d.syntax, d.collect)
		}
	})
}

// collect notes the names that a node refers to. A name that it declares is
// not one, lest each field named Server bring in the type Server.
func (d *declaration) collect(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.Field:
		ast.Inspect(node.Type, d.collect)
		return false
	case *ast.FuncDecl:
		if node.Recv != nil {
			ast.Inspect(node.Recv, d.collect)
		}
		ast.Inspect(node.Type, d.collect)
		return false
	case *ast.GenDecl:
		for _, spec := range node.Specs {
			if spec, ok := spec.(*ast.ValueSpec); ok && node.Tok == token.VAR && spec.Type != nil {
				spec.Values = nil // its type is known without them
			}
		}
	case *ast.SelectorExpr:
		if qualifier, ok := node.X.(*ast.Ident); ok {
			d.refs = append(d.refs, reference{qualifier.Name, node.Sel.Name})
		} else {
			ast.Inspect(node.X, d.collect)
		}
		return false
	case *ast.Ident:
		d.refs = append(d.refs, reference{name: node.Name})
	}
	return true
}
