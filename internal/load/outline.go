package load

import (
	"context"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// An outline indexes the declarations of a dependency. It does not depend on
// who imports the package, so all targets share it.
type outline struct {
	name string
	// declarations holds what must be kept with each name: its declaration,
	// and for a type its methods.
	declarations map[string][]*declaration
	// inits are what runs only for its effects: init functions, and "var _ = f()".
	inits []*declaration
	files []*outlineFile
	count int
	leftOut
}

// An outlineFile is a dependency's file, with only its package clause and imports.
type outlineFile struct {
	*ast.File
	name string
}

// A declaration is parsed when it is first reached; most never are.
type declaration struct {
	file  *outlineFile
	order int
	// stripped has no text for a part of a group, which is parsed at once.
	stripped
	// spec is its place in its group, or wholeGroup.
	spec int

	once   sync.Once
	syntax ast.Decl // nil if the text does not parse
	refs   []reference
}

const wholeGroup = -1

// A reference is a name, or a qualified name, that code mentions.
type reference struct{ qualifier, name string }

// An outlineKey holds all that decides which files an outline has.
type outlineKey struct {
	dir      folder
	releases int
	// variant tells a build's choice of files from the default one.
	variant string
}

func (g *graph) readOutline(ctx context.Context, at location) *outline {
	key := outlineKey{dir: at.dir, releases: len(g.platform.ReleaseTags)}
	o := g.outlineFor(ctx, key, at, g.defaults)
	if platform := g.platformAt(at); platform != g.defaults {
		key.variant = strings.Join(g.differing(at.dir, o.conditional, g.defaults, platform), " ")
		o = g.outlineFor(ctx, key, at, platform)
	}
	return o
}

// platformAt returns what chooses a package's files. The standard library does the same under any build.
func (g *graph) platformAt(at location) *build.Context {
	if at.module == nil {
		return g.defaults
	}
	return g.platform
}

func (g *graph) outlineFor(ctx context.Context, key outlineKey, at location, platform *build.Context) *outline {
	return g.outlines.get(key, func() *outline {
		g.cores.acquire()
		defer g.cores.release()

		type splitFile struct {
			*outlineFile
			declarations []stripped
		}
		var files []splitFile
		var names []string
		rest := g.readSources(ctx, at.dir, at.files, platform, func(src source) {
			header, declarations := split(src.text)
			// A dependency's faults show in the code that uses it, if anywhere.
			file, _ := parser.ParseFile(g.fset, src.path, header, parser.SkipObjectResolution)
			f := splitFile{&outlineFile{file, path.Base(src.path)}, declarations}
			files, names = append(files, f), append(names, file.Name.Name)
		})
		o := &outline{name: commonest(names), declarations: map[string][]*declaration{}, leftOut: rest}
		for _, f := range files {
			if f.Name.Name == o.name {
				o.files = append(o.files, f.outlineFile)
				for _, d := range f.declarations {
					o.add(g.fset, f.outlineFile, d)
				}
			}
		}
		o.joinAliases(g.fset)
		return o
	})
}

func (o *outline) add(fset *token.FileSet, file *outlineFile, d stripped) {
	index := func(d *declaration, names []string) {
		d.order = o.count
		o.count++
		for _, name := range names {
			if name != "_" && name != "init" {
				o.declarations[name] = append(o.declarations[name], d)
			}
		}
		if len(names) == 1 && (names[0] == "init" || names[0] == "_" && d.isCall(fset)) {
			o.inits = append(o.inits, d)
		}
	}
	if names, _ := declared(d.text); names != nil {
		index(&declaration{file: file, stripped: d}, names)
		return
	}
	group, ok := parseDeclaration(fset, d.text).(*ast.GenDecl)
	if !ok {
		return
	}
	// A constant that repeats the line above, or counts lines, needs its group.
	whole := group.Tok == token.CONST && (strings.Contains(d.text, "iota") ||
		slices.ContainsFunc(group.Specs, func(spec ast.Spec) bool { return len(spec.(*ast.ValueSpec).Values) == 0 }))
	if d.text = ""; whole {
		index(&declaration{file: file, stripped: d, spec: wholeGroup, syntax: group}, specNames(group.Specs))
		return
	}
	for i := range group.Specs {
		one := oneSpec(group, i)
		index(&declaration{file: file, stripped: d, spec: i, syntax: one}, specNames(one.Specs))
	}
}

func oneSpec(group *ast.GenDecl, i int) *ast.GenDecl {
	return &ast.GenDecl{TokPos: group.TokPos, Tok: group.Tok, Specs: group.Specs[i : i+1]}
}

// isCall reports whether d gives a variable the result of a call, and no type.
func (d *declaration) isCall(fset *token.FileSet) bool {
	d.parse(fset)
	group, ok := d.syntax.(*ast.GenDecl)
	if !ok || group.Tok != token.VAR {
		return false
	}
	values := group.Specs[0].(*ast.ValueSpec).Values
	if len(values) != 1 {
		return false
	}
	_, ok = values[0].(*ast.CallExpr)
	return ok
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

// declarationPrefix makes a file of one declaration.
const declarationPrefix = "package p;"

func parseDeclaration(fset *token.FileSet, text string) ast.Decl {
	file, err := parser.ParseFile(fset, "", declarationPrefix+text, parser.SkipObjectResolution)
	if err != nil || len(file.Decls) != 1 || len(text) > MaxSyntaxDepth && tooDeep(file) != nil {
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

// isSpec reports whether d is a declaration of that kind, other than a function.
func (d *declaration) isSpec(fset *token.FileSet, kind token.Token) bool {
	if d.text != "" && !strings.HasPrefix(d.text, kind.String()) {
		return false
	}
	d.parse(fset)
	group, ok := d.syntax.(*ast.GenDecl)
	return ok && group.Tok == kind
}

func (d *declaration) declares(fset *token.FileSet, kind token.Token, name string) bool {
	return d.isSpec(fset, kind) && slices.Contains(specNames(d.syntax.(*ast.GenDecl).Specs), name)
}

func (d *declaration) isAliasOf(fset *token.FileSet, name string) bool {
	return d.isSpec(fset, token.TYPE) && aliased(d.syntax) == name
}
