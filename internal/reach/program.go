// Package reach gathers the packages of one program, and works out what each
// piece of its code could do without running it. The rehearsal asks when it has
// to guess, and when code is handed to a library that has no model.
package reach

import (
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// A Program is a package with all of the user's packages that it imports. It is safe for concurrent use.
type Program struct {
	// Root is the package that the others were gathered for. It is the last of Packages.
	Root *ir.Package
	// Packages are in the order of their initialisation.
	Packages []*ir.Package
	Table    *known.Table

	funcs     map[string]*ir.Func
	types     map[string]*ir.TypeDecl
	byMethod  map[string][]*ir.TypeDecl
	imports   map[string]bool
	generated map[string]bool

	usesOnce sync.Once
	uses     []Use

	mu      sync.Mutex
	bodies  map[*ir.Func]*body
	effects map[*ir.Func]Effects
	blocks  map[ir.Node]Summary
	endings map[ir.Stmt]Ending
}

// NewProgram gathers root and its imports. Find returns nil for a package that is not the user's.
func NewProgram(root *ir.Package, find func(path string) *ir.Package, table *known.Table) *Program {
	p := &Program{
		Root: root, Table: table,
		funcs: map[string]*ir.Func{}, types: map[string]*ir.TypeDecl{}, byMethod: map[string][]*ir.TypeDecl{},
		imports: map[string]bool{root.Path: true}, generated: map[string]bool{},
		bodies: map[*ir.Func]*body{}, effects: map[*ir.Func]Effects{}, blocks: map[ir.Node]Summary{}, endings: map[ir.Stmt]Ending{},
	}
	p.add(root, find)
	return p
}

func (p *Program) add(pkg *ir.Package, find func(string) *ir.Package) {
	for _, path := range pkg.Imports {
		if p.imports[path] {
			continue
		}
		p.imports[path] = true
		if imported := find(path); imported != nil {
			p.add(imported, find)
		}
	}
	p.Packages = append(p.Packages, pkg)
	for _, fn := range pkg.Funcs {
		p.funcs[fn.Name] = fn
	}
	for _, decl := range pkg.Types {
		p.types[decl.Type.Name] = decl
		for _, method := range decl.Methods {
			p.byMethod[method.Name] = append(p.byMethod[method.Name], decl)
		}
	}
	for _, file := range pkg.Generated {
		p.generated[file] = true
	}
}

// Func returns the user's function or method of that name, or nil.
func (p *Program) Func(name string) *ir.Func { return p.funcs[name] }

// Main returns the function main, or nil.
func (p *Program) Main() *ir.Func {
	if p.Root.Name != "main" {
		return nil
	}
	return p.funcs[p.Root.Path+".main"]
}

// Type returns the declaration of the user's type of that name, or nil.
func (p *Program) Type(name string) *ir.TypeDecl { return p.types[name] }

// Fields returns the fields of t, if it is an unnamed struct or one of the user's.
func (p *Program) Fields(t *ir.Type) []ir.Field {
	if decl := p.types[t.Name]; decl != nil {
		return decl.Fields
	}
	return t.Fields
}

// Imports reports whether one of the user's packages imports path.
func (p *Program) Imports(path string) bool { return p.imports[path] }

// IsGenerated reports whether a tool wrote the file.
func (p *Program) IsGenerated(file string) bool { return p.generated[file] }

// IsForeign reports whether t, or what it points to, is a named type from outside the user's packages.
func (p *Program) IsForeign(t *ir.Type) bool {
	name := t.Named()
	return strings.Contains(name, ".") && p.types[name] == nil
}

// Method finds a method of the user's named type.
func (p *Program) Method(typeName, name string) (ir.Selection, bool) {
	if decl := p.types[typeName]; decl != nil {
		if i := slices.IndexFunc(decl.Methods, func(m ir.Selection) bool { return m.Name == name }); i >= 0 {
			return decl.Methods[i], true
		}
	}
	return ir.Selection{}, false
}

// Implements reports whether the user's named type has methods of all those names.
func (p *Program) Implements(typeName string, methods []string) bool {
	return !slices.ContainsFunc(methods, func(name string) bool {
		_, ok := p.Method(typeName, name)
		return !ok
	})
}

// Implementations returns the methods of the user's that a call through an
// interface of the user's may run. Names alone are not enough: a tracer's Start
// is no server's.
func (p *Program) Implementations(ref *ir.MethodRef) []*ir.Func {
	iface := ref.On
	if n := len(ref.Path); n > 0 {
		iface = ref.Path[n-1].Type
	}
	if p.IsForeign(iface) || iface.IsError() || iface.Kind != ir.Interface {
		return nil
	}
	var found []*ir.Func
	for _, decl := range p.byMethod[ref.Name] {
		method, _ := p.Method(decl.Type.Name, ref.Name)
		fn := p.funcs[method.Func]
		if fn != nil && sameShape(fn.Sig, ref.Sig) && p.Implements(decl.Type.Name, iface.Methods) && !slices.Contains(found, fn) {
			found = append(found, fn)
		}
	}
	return found
}

func sameShape(a, b *ir.Signature) bool {
	same := func(x, y *ir.Type) bool { return x.Kind == ir.Invalid || y.Kind == ir.Invalid || x.Key() == y.Key() }
	return b != nil && slices.EqualFunc(a.Params, b.Params, same) && slices.EqualFunc(a.Results, b.Results, same)
}

// Names returns the names under which a method may be in the table, and how
// many embedded fields lead to the receiver under each. A library's promoted
// method goes by the outer type first: sqlx.DB.Close, then sql.DB.Close.
func (p *Program) Names(on *ir.Type, sel ir.Selection) (names []string, depths []int) {
	for depth := 0; depth <= len(sel.Path); depth++ {
		if depth > 0 {
			on = sel.Path[depth-1].Type
		}
		if p.IsForeign(on) {
			names, depths = append(names, on.Named()+"."+sel.Name), append(depths, depth)
		}
	}
	if n := len(names); n == 0 || names[n-1] != sel.Func {
		names, depths = append(names, sel.Func), append(depths, len(sel.Path))
	}
	return names, depths
}

// Entry returns the table's entry for the function or method that fun names.
func (p *Program) Entry(fun ir.Expr) known.Call {
	var names []string
	switch fun := fun.(type) {
	case *ir.FuncRef:
		names = []string{fun.Name}
	case *ir.Global:
		names = []string{fun.Name}
	case *ir.MethodRef:
		names, _ = p.Names(fun.On, fun.Selection)
	}
	for _, name := range names {
		if entry := p.Table.Lookup(name); entry.Role != known.NoRole {
			return entry
		}
	}
	return known.Call{}
}

// BareName returns the last part of a full name.
func BareName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
