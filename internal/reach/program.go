// Package reach gathers the packages of one program, and works out what each piece of its code could do
// without running it. A run asks when it has to guess, and to tell which dependencies are worth reading.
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
	// Generated holds the files that a tool wrote.
	Generated map[string]bool

	own      map[string]bool
	funcs    map[string]*ir.Func
	types    map[string]*ir.TypeDecl
	byMethod map[string][]*ir.TypeDecl
	imports  map[string]bool

	deps ir.Dependencies
	// These hold what has been worked out about dependencies, by path or by full name.
	dependencies, declaring, dotted, described, starting, plugins, builds, calling sync.Map
	// implementing holds the methods behind each call through an interface.
	implementing                  sync.Map
	importedOnce, subscribingOnce sync.Once
	imported, subscribing         []*Dependency

	workIndex

	startsOnce sync.Once
	mayServe   bool

	usesOnce sync.Once
	uses     []Use

	mu      sync.Mutex
	bodies  map[*ir.Func]*body
	effects map[*ir.Func]Effects
	blocks  map[ir.Node]Summary
	endings map[ir.Stmt]Ending
}

// NewProgram gathers root and its imports. Find returns nil for a package that is not the user's.
func NewProgram(root *ir.Package, find func(path string) *ir.Package, deps ir.Dependencies, table *known.Table) *Program {
	p := &Program{
		Root: root, Table: table, deps: deps, own: map[string]bool{},
		funcs: map[string]*ir.Func{}, types: map[string]*ir.TypeDecl{}, byMethod: map[string][]*ir.TypeDecl{},
		imports: map[string]bool{root.Path: true}, Generated: map[string]bool{},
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
	p.Packages, p.own[pkg.Path] = append(p.Packages, pkg), true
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
		p.Generated[file] = true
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

// IsForeign reports whether t, or what it points to, is a named type from outside the user's packages.
func (p *Program) IsForeign(t *ir.Type) bool {
	name := t.Named()
	return strings.Contains(name, ".") && p.types[name] == nil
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
	return p.implementations(ref, iface)
}

func (p *Program) implementations(ref *ir.MethodRef, iface *ir.Type) []*ir.Func {
	if cached, ok := p.implementing.Load(ref); ok {
		found, _ := cached.([]*ir.Func)
		return found
	}
	var found []*ir.Func
	for _, decl := range p.byMethod[ref.Name] {
		method, _ := decl.Method(ref.Name)
		fn := p.funcs[method.Func]
		if fn != nil && sameShape(fn.Sig, ref.Sig) && decl.Implements(iface.Methods) && !slices.Contains(found, fn) {
			found = append(found, fn)
		}
	}
	p.implementing.Store(ref, found)
	return found
}

func sameShape(a, b *ir.Signature) bool {
	same := func(x, y *ir.Type) bool { return x.Kind == ir.Invalid || y.Kind == ir.Invalid || x.Key() == y.Key() }
	return b != nil && slices.EqualFunc(a.Params, b.Params, same) && slices.EqualFunc(a.Results, b.Results, same)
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
		names, _ = fun.Names(fun.On, p.IsForeign)
	}
	for _, name := range names {
		if entry := p.Table.Lookup(name); entry.Role != known.NoRole {
			return entry
		}
	}
	return known.Call{}
}

// Owns reports whether a full name is declared in one of the user's packages.
func (p *Program) Owns(name string) bool { return p.own[p.PackageOf(name)] }
