package lower

import (
	"go/ast"
	"go/types"

	"github.com/gracelint/gracelint/internal/ir"
)

var invalid = &ir.Type{}

func qualified(obj types.Object) string {
	if obj.Pkg() == nil {
		return obj.Name()
	}
	return obj.Pkg().Path() + "." + obj.Name()
}

func funcName(fn *types.Func) string {
	sig, ok := fn.Type().(*types.Signature)
	if !ok || sig.Recv() == nil {
		return qualified(fn)
	}
	if named, ok := types.Unalias(pointee(sig.Recv().Type())).(*types.Named); ok {
		return qualified(named.Obj()) + "." + fn.Name()
	}
	return "interface." + fn.Name()
}

// pointee returns what t points to, or t if it is no pointer.
func pointee(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// typeOf never returns nil.
func (l *lowerer) typeOf(e ast.Expr) types.Type {
	if t := l.Info.TypeOf(e); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

// valueType is the type of e's first value, also where it has the comma-ok form.
func (l *lowerer) valueType(e ast.Expr) *ir.Type {
	t := l.typeOf(e)
	if tuple, ok := t.(*types.Tuple); ok && tuple.Len() > 0 {
		t = tuple.At(0).Type()
	}
	return l.typ(t)
}

func (l *lowerer) typ(t types.Type) *ir.Type {
	if t == nil {
		return invalid
	}
	t = types.Unalias(t)
	lowered, ok := l.typeCache[t]
	if !ok {
		lowered = l.newType(t)
		l.typeCache[t] = lowered
	}
	return lowered
}

func (l *lowerer) newType(t types.Type) *ir.Type {
	if param, ok := t.(*types.TypeParam); ok {
		return &ir.Type{Parameter: param.Index() + 1}
	}
	lowered := &ir.Type{Kind: kind(t.Underlying())}
	switch under := t.Underlying().(type) {
	case *types.Interface:
		for method := range under.Methods() {
			lowered.Methods = append(lowered.Methods, method.Name())
		}
	case *types.Basic:
		if lowered.Kind != ir.String && lowered.Kind != ir.Bool && under.Info()&types.IsUntyped == 0 && under.Kind() != types.Int && under.Kind() != types.Float64 && lowered.Kind != ir.Invalid {
			lowered.Basic = types.Typ[under.Kind()].Name()
		}
	case *types.Array:
		lowered.Len = under.Len()
	}
	switch t := t.(type) {
	case *types.Named:
		lowered.Name = qualified(t.Obj())
		if lowered.Kind == ir.Struct {
			member, _, _ := types.LookupFieldOrMethod(t, true, nil, "Error")
			method, ok := member.(*types.Func)
			lowered.HasError = ok && method.Signature().Params().Len() == 0
		}
	case *types.Struct:
		lowered.Fields = l.fields(t)
	case interface{ Elem() types.Type }:
		lowered.Elem = l.typ(t.Elem())
	}
	return lowered
}

func kind(t types.Type) ir.Kind {
	switch t := t.(type) {
	case *types.Basic:
		switch info := t.Info(); {
		case info&types.IsBoolean != 0:
			return ir.Bool
		case info&types.IsInteger != 0:
			return ir.Int
		case info&types.IsFloat != 0:
			return ir.Float
		case info&types.IsString != 0:
			return ir.String
		case t.Kind() == types.UntypedNil:
			return ir.Interface
		}
	case *types.Pointer:
		return ir.Pointer
	case *types.Struct:
		return ir.Struct
	case *types.Slice:
		return ir.Slice
	case *types.Array:
		return ir.Array
	case *types.Map:
		return ir.Map
	case *types.Chan:
		return ir.Chan
	case *types.Signature:
		return ir.Function
	case *types.Interface:
		return ir.Interface
	}
	return ir.Invalid
}

func (l *lowerer) fields(t *types.Struct) []ir.Field {
	fields := make([]ir.Field, t.NumFields())
	for i := range fields {
		v := t.Field(i)
		fields[i] = ir.Field{Name: v.Name(), Type: l.typ(v.Type()), Tag: t.Tag(i), Embedded: v.Embedded()}
		if v.Pkg() == l.Types && t.Tag(i) != "" {
			fields[i].Pos = l.pos(v.Pos())
		}
	}
	return fields
}

func (l *lowerer) signature(sig *types.Signature) *ir.Signature {
	lowered, ok := l.sigCache[sig]
	if ok {
		return lowered
	}
	lowered = &ir.Signature{Variadic: sig.Variadic()}
	for v := range sig.Params().Variables() {
		lowered.Params = append(lowered.Params, l.typ(v.Type()))
	}
	for v := range sig.Results().Variables() {
		lowered.Results = append(lowered.Results, l.typ(v.Type()))
	}
	l.sigCache[sig] = lowered
	return lowered
}

func (l *lowerer) typeDecl(spec *ast.TypeSpec) {
	obj, ok := l.Info.Defs[spec.Name].(*types.TypeName)
	if !ok || obj.IsAlias() || obj.Type() == nil {
		return
	}
	t := obj.Type()
	decl := &ir.TypeDecl{Type: l.typ(t)}
	if fields, ok := t.Underlying().(*types.Struct); ok {
		decl.Fields = l.fields(fields)
	}
	ofValue := types.NewMethodSet(t)
	for sel := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		method := l.selection(sel)
		method.OfPointer = ofValue.Lookup(sel.Obj().Pkg(), method.Name) == nil
		decl.Methods = append(decl.Methods, method)
	}
	l.pkg.Types = append(l.pkg.Types, decl)
}

// embedded returns the fields that sel passes through, and the type that they lead to.
func (l *lowerer) embedded(sel *types.Selection) ([]ir.Field, types.Type) {
	var path []ir.Field
	t, indices := sel.Recv(), sel.Index()
	for _, i := range indices[:len(indices)-1] {
		fields, ok := pointee(t).Underlying().(*types.Struct)
		if !ok {
			break
		}
		t = fields.Field(i).Type()
		path = append(path, ir.Field{Name: fields.Field(i).Name(), Type: l.typ(t), Embedded: true})
	}
	return path, t
}

func (l *lowerer) selection(sel *types.Selection) ir.Selection {
	path, end := l.embedded(sel)
	lowered := ir.Selection{Name: sel.Obj().Name(), Path: path, Dynamic: types.IsInterface(end)}
	if fn, ok := sel.Obj().(*types.Func); ok {
		lowered.Func = funcName(fn.Origin())
	}
	return lowered
}

// core returns the underlying type. For a type parameter such as S ~[]E, that is the one which its constraint names.
func core(t types.Type) types.Type {
	under := t.Underlying()
	if _, generic := types.Unalias(t).(*types.TypeParam); !generic {
		return under
	}
	if constraint, ok := under.(*types.Interface); ok && constraint.NumEmbeddeds() == 1 {
		if union, ok := constraint.EmbeddedType(0).(*types.Union); ok && union.Len() == 1 {
			return union.Term(0).Type().Underlying()
		}
	}
	return under
}
