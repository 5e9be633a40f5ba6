package lower

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
)

// Function lowers a source that declares one function, or returns nil if that has no type.
func Function(src Source) *ir.Func {
	if funcs := Package(src).Funcs; len(funcs) > 0 {
		return funcs[0]
	}
	return nil
}

// Variables returns a function that gives the variables of a source their first values.
func Variables(src Source, spec *ast.ValueSpec) *ir.Func {
	fn := Package(src).Init
	l := &lowerer{Source: src, fileNames: map[string]string{}}
	fn.Pos, fn.End = l.pos(spec.Pos()), l.pos(spec.End()-1)
	return fn
}

// NamedType lowers a type that a source declares, or returns nil if it is an alias.
func NamedType(src Source, obj types.Object) *ir.TypeDecl {
	decls, name := Package(src).Types, qualified(obj)
	if i := slices.IndexFunc(decls, func(decl *ir.TypeDecl) bool { return decl.Type.Name == name }); i >= 0 {
		return decls[i]
	}
	return nil
}
