package load

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"sync/atomic"
)

// A declaration is parsed when it is first reached; most never are.
type declaration struct {
	file *outlineFile
	// stripped has the text of one line of a group, and the span of all of it.
	stripped
	order int32
	// spec is its place in its group, or wholeGroup.
	spec int32

	// parsed may be dropped at any time, and is then made again.
	parsed atomic.Pointer[parsed]
}

const wholeGroup = -1

// parsed is the syntax of a stripped declaration, with what it needs.
type parsed struct {
	syntax ast.Decl // nil if the text does not parse
	refs   []reference
	// bases are the types whose methods a declared type has: itself, what it is defined by, and what it embeds.
	bases []reference
	// methods are the names that an interface of it lists, or that a first value selects.
	methods []string
}

// A reference is a name, or a qualified name, that code mentions.
type reference struct{ qualifier, name string }

// is reports whether d starts with a keyword.
func (d *declaration) is(kind token.Token) bool { return strings.HasPrefix(d.text, kind.String()) }

// declares reports whether d gives a name to a type or a variable, as kind says.
func (d *declaration) declares(kind token.Token, name string) bool {
	if !d.is(kind) {
		return false
	}
	names, _ := declared(d.text)
	return slices.Contains(names, name)
}

// aliased returns A and T for "type A = T", and else nothing.
func (d *declaration) aliased() (alias, target string) {
	words := tokenizer{text: d.text}
	if words.next() != "type" {
		return "", ""
	}
	alias, assign, target, end := words.next(), words.next(), words.next(), words.next()
	if assign != "=" || end != "" && end != ";" {
		return "", ""
	}
	return alias, target
}

// isCall reports whether d gives a variable the result of a call, and no type.
func (d *declaration) isCall() bool {
	words := tokenizer{text: d.text}
	if words.next() != "var" || words.next() != "_" || words.next() != "=" {
		return false
	}
	group, ok := d.parse().syntax.(*ast.GenDecl)
	if ok {
		_, ok = group.Specs[0].(*ast.ValueSpec).Values[0].(*ast.CallExpr)
	}
	return ok
}

// declarationPrefix makes a file of one declaration.
const declarationPrefix = "package p;"

func parseDeclaration(fset *token.FileSet, text string) ast.Decl {
	if len(text) > MaxDeclarationSize {
		return nil
	}
	file, err := parser.ParseFile(fset, "", declarationPrefix+text, parser.SkipObjectResolution)
	if err != nil || len(file.Decls) != 1 || len(text) > MaxSyntaxDepth && tooDeep(file) != nil {
		return nil
	}
	return file.Decls[0]
}

// parse returns the declaration's syntax, whose positions mean nothing.
func (d *declaration) parse() *parsed {
	p := d.parsed.Load()
	if p == nil {
		if p = (&parsed{syntax: parseDeclaration(token.NewFileSet(), d.text)}); p.syntax != nil {
			ast.Inspect(p.syntax, p.collect)
		}
		d.parsed.Store(p)
	}
	return p
}

// collect notes the names that a node refers to. A name that it declares is
// not one, lest each field named Server bring in the type Server.
func (p *parsed) collect(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.Field:
		ast.Inspect(node.Type, p.collect)
		return false
	case *ast.FuncDecl:
		if node.Recv != nil {
			ast.Inspect(node.Recv, p.collect)
		}
		ast.Inspect(node.Type, p.collect)
		return false
	case *ast.GenDecl:
		for _, spec := range node.Specs {
			if spec, ok := spec.(*ast.ValueSpec); ok && node.Tok == token.VAR && spec.Type != nil {
				spec.Values = nil // its type is known without them
			}
		}
	case *ast.TypeSpec:
		p.addBase(node.Name)
		p.addBase(node.Type)
	case *ast.InterfaceType:
		for _, method := range node.Methods.List {
			for _, name := range method.Names {
				p.methods = append(p.methods, name.Name)
			}
		}
	case *ast.SelectorExpr:
		if group, ok := p.syntax.(*ast.GenDecl); ok && group.Tok != token.TYPE {
			p.methods = append(p.methods, node.Sel.Name)
		}
		if qualifier, ok := node.X.(*ast.Ident); ok {
			p.addRef(reference{qualifier.Name, node.Sel.Name})
		} else {
			ast.Inspect(node.X, p.collect)
		}
		return false
	case *ast.Ident:
		p.addRef(reference{name: node.Name})
	}
	return true
}

// recentRefs is how far back a repeated reference is looked for. To look at all would take square time.
const recentRefs = 8

func (p *parsed) addRef(ref reference) {
	if !slices.Contains(p.refs[max(len(p.refs)-recentRefs, 0):], ref) {
		p.refs = append(p.refs, ref)
	}
}

func (p *parsed) addBase(expr ast.Expr) {
	switch expr := expr.(type) {
	case *ast.Ident:
		p.bases = append(p.bases, reference{name: expr.Name})
	case *ast.SelectorExpr:
		if qualifier, ok := expr.X.(*ast.Ident); ok {
			p.bases = append(p.bases, reference{qualifier.Name, expr.Sel.Name})
		}
	case *ast.ParenExpr:
		p.addBase(expr.X)
	case *ast.StarExpr:
		p.addBase(expr.X)
	case *ast.IndexExpr:
		p.addBase(expr.X)
	case *ast.IndexListExpr:
		p.addBase(expr.X)
	case *ast.StructType:
		for _, field := range expr.Fields.List {
			if field.Names == nil {
				p.addBase(field.Type)
			}
		}
	}
}
