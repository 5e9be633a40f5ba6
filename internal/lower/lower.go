// Package lower turns type-checked syntax into the tree of package ir.
//
// It works from syntax, not from go/ssa, because real repositories often do not
// build in full. Whatever has no type becomes an ir.Opaque, and the rest of the
// function stays.
package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strconv"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// A Source is one type-checked package, which may have type errors.
type Source struct {
	Fset *token.FileSet
	// Files are parsed with comments.
	Files []*ast.File
	Types *types.Package
	// Info needs Types, Defs, Uses, Selections and Implicits.
	Info *types.Info
	// FileName gives a file the name that findings use. Nil keeps the name.
	FileName func(string) string
	// Embed becomes the package's.
	Embed func(variable string) ir.Embed
}

type lowerer struct {
	Source
	pkg       *ir.Package
	fileNames map[string]string
	typeCache map[types.Type]*ir.Type
	sigCache  map[*types.Signature]*ir.Signature
	fn        *scope
}

// A scope is the function being lowered.
type scope struct {
	outer    *scope
	code     *ir.Func
	results  *types.Tuple
	slots    map[types.Object]int
	captures []int
}

// Package lowers src. The result refers to nothing in it.
func Package(src Source) *ir.Package {
	l := &lowerer{
		Source:    src,
		pkg:       &ir.Package{Path: src.Types.Path(), Name: src.Types.Name(), Embed: src.Embed},
		fileNames: map[string]string{},
		typeCache: map[types.Type]*ir.Type{},
		sigCache:  map[*types.Signature]*ir.Signature{},
	}
	var inits []*ir.Func
	for _, file := range src.Files {
		l.file(file)
		for _, decl := range file.Decls {
			decl, ok := decl.(*ast.FuncDecl)
			if !ok || decl.Body == nil {
				continue
			}
			switch fn := l.funcDecl(decl); {
			case fn == nil:
			case decl.Recv == nil && decl.Name.Name == "init":
				inits = append(inits, fn)
			default:
				l.pkg.Funcs = append(l.pkg.Funcs, fn)
			}
		}
	}
	l.pkg.Init = l.initializer(inits)
	slices.Sort(l.pkg.Imports)
	l.pkg.Imports = slices.Compact(l.pkg.Imports)
	return l.pkg
}

func (l *lowerer) file(file *ast.File) {
	name := l.pos(file.Package).File
	l.pkg.Dir = path.Dir(name)
	if ast.IsGenerated(file) {
		l.pkg.Generated = append(l.pkg.Generated, name)
	}
	for _, spec := range file.Imports {
		if imported, err := strconv.Unquote(spec.Path.Value); err == nil {
			l.pkg.Imports = append(l.pkg.Imports, imported)
		}
	}
	ast.Inspect(file, func(n ast.Node) bool {
		if spec, ok := n.(*ast.TypeSpec); ok {
			l.typeDecl(spec)
		}
		return true
	})
}

// pos ignores //line directives: a finding belongs in the file that was read.
func (l *lowerer) pos(p token.Pos) finding.Position {
	at := l.Fset.PositionFor(p, false)
	name, ok := l.fileNames[at.Filename]
	if !ok {
		name = at.Filename
		if l.FileName != nil {
			name = l.FileName(name)
		}
		l.fileNames[at.Filename] = name
	}
	return finding.Position{File: name, Line: at.Line, Column: at.Column}
}

func (l *lowerer) funcDecl(decl *ast.FuncDecl) *ir.Func {
	obj, ok := l.Info.Defs[decl.Name].(*types.Func)
	if !ok || obj.Name() == "_" {
		return nil
	}
	sig, ok := obj.Type().(*types.Signature)
	if !ok {
		return nil
	}
	fn := &ir.Func{Name: funcName(obj), Pos: l.pos(decl.Name.Pos()), Exported: obj.Exported()}
	l.function(fn, sig, decl.Body)
	return fn
}

// function fills in fn, and returns the outer function's slots that it captures.
func (l *lowerer) function(fn *ir.Func, sig *types.Signature, body *ast.BlockStmt) []int {
	fn.Sig, fn.End = l.signature(sig), l.pos(body.Rbrace)
	s := &scope{outer: l.fn, code: fn, results: sig.Results(), slots: map[types.Object]int{}}
	l.fn = s
	defer func() { l.fn = s.outer }()
	if recv := sig.Recv(); recv != nil {
		fn.Receiver = l.typ(recv.Type())
		s.declare(recv)
	}
	for v := range sig.Params().Variables() {
		s.declare(v)
	}
	for v := range sig.Results().Variables() {
		s.declare(v)
	}
	fn.Body = l.block(body.List)
	return s.captures
}

// declare gives obj a slot. A nil obj is a temporary.
func (s *scope) declare(obj types.Object) int {
	slot := s.code.Slots
	s.code.Slots++
	if obj != nil {
		s.slots[obj] = slot
	}
	return slot
}

// slot finds obj in s, capturing it from the functions around s if need be.
func (s *scope) slot(obj types.Object) (int, bool) {
	if slot, ok := s.slots[obj]; ok {
		return slot, true
	}
	if s.outer == nil {
		return 0, false
	}
	outer, ok := s.outer.slot(obj)
	if !ok {
		return 0, false
	}
	slot := s.declare(obj)
	s.code.Free = append(s.code.Free, slot)
	s.captures = append(s.captures, outer)
	return slot, true
}

// initializer builds the function that sets the package's variables, each
// after those that it mentions, and then calls the init functions.
func (l *lowerer) initializer(inits []*ir.Func) *ir.Func {
	fn := &ir.Func{Name: l.pkg.Path + ".init", Sig: &ir.Signature{}, Body: &ir.Block{}}
	l.fn = &scope{code: fn, slots: map[types.Object]int{}}
	defer func() { l.fn = nil }()
	for _, spec := range l.initOrder() {
		fn.Body.List = append(fn.Body.List, l.valueSpec(spec))
	}
	for _, init := range inits {
		call := &ir.Call{Ref: ir.Ref{Pos: init.Pos, Text: "init", Sig: init.Sig}, Fun: &ir.Closure{Func: init}}
		fn.Body.List = append(fn.Body.List, &ir.Do{X: call})
	}
	return fn
}

// initOrder stands in for types.Info.InitOrder, which leaves out what has type errors.
func (l *lowerer) initOrder() []*ast.ValueSpec {
	var specs, order []*ast.ValueSpec
	declared := map[types.Object]ast.Node{}
	for _, file := range l.Files {
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				declared[l.Info.Defs[decl.Name]] = decl
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					if spec, ok := spec.(*ast.ValueSpec); ok && decl.Tok == token.VAR && len(spec.Values) > 0 {
						specs = append(specs, spec)
						for _, name := range spec.Names {
							declared[l.Info.Defs[name]] = spec
						}
					}
				}
			}
		}
	}
	delete(declared, nil)
	seen := map[ast.Node]bool{nil: true}
	var visit func(ast.Node)
	visit = func(decl ast.Node) {
		if seen[decl] {
			return
		}
		seen[decl] = true
		ast.Inspect(decl, func(n ast.Node) bool {
			if id, ok := n.(*ast.Ident); ok {
				visit(declared[l.Info.Uses[id]])
			}
			return true
		})
		if spec, ok := decl.(*ast.ValueSpec); ok {
			order = append(order, spec)
		}
	}
	for _, spec := range specs {
		visit(spec)
	}
	return order
}
