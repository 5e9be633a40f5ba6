package lower

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/gracelint/gracelint/internal/ir"
)

// Longer strings and literals are data, such as embedded assets, and decide nothing.
const (
	maxStringLength   = 1024
	maxLiteralScalars = 256
)

// The two signals whose numbers differ between Linux and the other systems that vet may run on.
var linuxSignals = map[string]int64{"SIGCONT": 18, "SIGSTOP": 19}

func (l *lowerer) expr(e ast.Expr) ir.Expr {
	if e == nil {
		return nil
	}
	if value := l.Info.Types[e].Value; value != nil {
		return l.constant(e, value)
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return l.expr(e.X)
	case *ast.Ident:
		return l.object(e, l.Info.ObjectOf(e))
	case *ast.SelectorExpr:
		return l.selector(e)
	case *ast.CallExpr:
		return l.call(e, 1)
	case *ast.FuncLit:
		return l.closure(e)
	case *ast.CompositeLit:
		return l.literal(e)
	case *ast.IndexExpr:
		if l.Info.Types[e.Index].IsType() {
			return l.instance(e, e.X)
		}
		var key types.Type
		if m, ok := core(l.typeOf(e.X)).(*types.Map); ok {
			key = m.Key()
		}
		return &ir.Index{X: l.expr(e.X), Key: l.assigned(e.Index, key), Type: l.valueType(e), OfMap: key != nil}
	case *ast.IndexListExpr:
		return l.instance(e, e.X)
	case *ast.SliceExpr:
		return &ir.SliceOf{X: l.expr(e.X), Low: l.expr(e.Low), High: l.expr(e.High), Max: l.expr(e.Max), Type: l.valueType(e)}
	case *ast.StarExpr:
		return &ir.Deref{X: l.expr(e.X), Type: l.valueType(e)}
	case *ast.TypeAssertExpr:
		if e.Type != nil {
			return &ir.Assert{X: l.expr(e.X), Type: l.valueType(e.Type)}
		}
	case *ast.UnaryExpr:
		return l.unary(e)
	case *ast.BinaryExpr:
		return &ir.Binary{Op: e.Op, X: l.expr(e.X), Y: l.expr(e.Y), Type: l.valueType(e)}
	case *ast.BasicLit:
		// The type checker records nothing below some errors.
		return l.constant(e, constant.MakeFromLiteral(e.Value, e.Kind, 0))
	}
	return &ir.Opaque{Type: l.valueType(e)}
}

func (l *lowerer) exprs(list []ast.Expr) []ir.Expr {
	lowered := make([]ir.Expr, len(list))
	for i, e := range list {
		lowered[i] = l.expr(e)
	}
	return lowered
}

// assigned lowers e as a value for a place of type to, which may be nil.
func (l *lowerer) assigned(e ast.Expr, to types.Type) ir.Expr {
	x := l.expr(e)
	if to == nil || !types.IsInterface(to) {
		return x
	}
	from := l.valueType(e)
	target := from
	if from.Name == "" && from.Kind == ir.Pointer {
		target = from.Elem
	}
	_, generic := to.(*types.TypeParam)
	switch {
	case from.Kind == ir.Interface || from.Kind == ir.Struct || from.Kind == ir.Invalid:
		return x
	case target.Name != "" && target.Kind != ir.Struct, from.Basic != "" && !generic:
		boxed := *from
		boxed.IsArgument = generic
		return &ir.Box{X: x, Type: &boxed}
	case generic || from.IsScalar() || from.Kind == ir.Array || isNeverNil(x):
		return x
	}
	return &ir.Box{X: x, Type: from, IfNil: true}
}

func isNeverNil(x ir.Expr) bool {
	switch x.(type) {
	case *ir.Addr, *ir.Closure, *ir.FuncRef, *ir.MethodRef, *ir.ListLit, *ir.MapLit:
		return true
	}
	return false
}

func (l *lowerer) constant(e ast.Expr, value constant.Value) ir.Expr {
	t := l.valueType(e)
	c := &ir.Const{Pos: l.pos(e.Pos())}
	obj := l.named(e)
	if obj != nil && obj.Pkg() == l.Types {
		c.Pos = l.pos(obj.Pos())
	}
	switch kind := value.Kind(); {
	case kind == constant.Bool:
		c.Kind = ir.Bool
		if constant.BoolVal(value) {
			c.Int = 1
		}
	case kind == constant.String && len(constant.StringVal(value)) <= maxStringLength:
		c.Kind, c.Text = ir.String, constant.StringVal(value)
	case kind == constant.Float && t.Kind != ir.Int, kind == constant.Int && t.Kind == ir.Float:
		c.Kind = ir.Float
		c.Float, _ = constant.Float64Val(value)
	case kind == constant.Int, kind == constant.Float:
		n, exact := constant.Int64Val(constant.ToInt(value))
		if !exact {
			return &ir.Opaque{Type: t}
		}
		if obj != nil && t.Name == "syscall.Signal" && linuxSignals[obj.Name()] != 0 {
			n = linuxSignals[obj.Name()]
		}
		c.Kind, c.Int = ir.Int, n
	default:
		return &ir.Opaque{Type: t}
	}
	return c
}

// named returns the object that e names, if e is a name.
func (l *lowerer) named(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return l.Info.Uses[e]
	case *ast.SelectorExpr:
		return l.Info.Uses[e.Sel]
	}
	return nil
}

func (l *lowerer) object(e ast.Expr, obj types.Object) ir.Expr {
	switch obj := obj.(type) {
	case *types.Nil:
		return &ir.Zero{Type: l.typ(obj.Type())}
	case *types.Const:
		return l.constant(e, obj.Val())
	case *types.Func:
		return &ir.FuncRef{Ref: l.ref(e), Name: funcName(obj.Origin())}
	case *types.Var:
		if obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() {
			return &ir.Global{Name: qualified(obj), Type: l.typ(obj.Type()), Pos: l.pos(e.Pos())}
		}
		if slot, ok := l.fn.slot(obj); ok {
			return &ir.Local{Slot: slot}
		}
	case nil:
		l.pkg.IllTyped = true
	}
	return &ir.Opaque{Type: l.valueType(e)}
}

// instance lowers a generic function with explicit type arguments.
func (l *lowerer) instance(e, generic ast.Expr) ir.Expr {
	x := l.expr(generic)
	if fn, ok := x.(*ir.FuncRef); ok {
		fn.Sig = l.ref(e).Sig
	}
	return x
}

func (l *lowerer) selector(e *ast.SelectorExpr) ir.Expr {
	sel := l.Info.Selections[e]
	if sel == nil {
		return l.unselected(e)
	}
	switch sel.Kind() {
	case types.MethodVal:
		return &ir.MethodRef{Ref: l.ref(e), Selection: l.selection(sel), X: l.expr(e.X), On: l.valueType(e.X)}
	case types.MethodExpr:
		method := l.selection(sel)
		if len(method.Path) > 0 {
			// A promoted method is found from its receiver, as an interface's is.
			method.Func = "interface." + method.Name
		}
		return &ir.FuncRef{Ref: l.ref(e), Name: method.Func, Method: e.Sel.Name}
	}
	x := l.expr(e.X)
	path, _ := l.embedded(sel)
	for _, field := range path {
		x = &ir.FieldRef{X: x, Name: field.Name, Type: field.Type}
	}
	return &ir.FieldRef{X: x, Name: e.Sel.Name, Type: l.typ(sel.Type())}
}

// unselected lowers a name from another package, or a selector that did not resolve.
func (l *lowerer) unselected(e *ast.SelectorExpr) ir.Expr {
	if obj := l.Info.Uses[e.Sel]; obj != nil {
		return l.object(e, obj)
	}
	l.pkg.IllTyped = true
	if pkg, ok := l.named(e.X).(*types.PkgName); ok {
		return &ir.Global{Name: pkg.Imported().Path() + "." + e.Sel.Name, Type: invalid}
	}
	return &ir.FieldRef{X: l.expr(e.X), Name: e.Sel.Name, Type: invalid}
}

func (l *lowerer) unary(e *ast.UnaryExpr) ir.Expr {
	x := l.expr(e.X)
	switch e.Op {
	case token.AND:
		return &ir.Addr{X: x}
	case token.NOT:
		return &ir.Not{X: x}
	case token.ARROW:
		return &ir.Recv{X: x, Type: l.valueType(e), Pos: l.pos(e.Pos())}
	case token.ADD:
		return x
	case token.SUB:
		return &ir.Binary{Op: token.SUB, X: &ir.Zero{Type: l.valueType(e)}, Y: x, Type: l.valueType(e)}
	case token.XOR:
		return &ir.Binary{Op: token.XOR, X: &ir.Const{Kind: ir.Int, Int: -1}, Y: x, Type: l.valueType(e)}
	}
	return &ir.Opaque{Type: l.valueType(e), Parts: []ir.Expr{x}}
}

func (l *lowerer) closure(e *ast.FuncLit) ir.Expr {
	sig, ok := l.typeOf(e).(*types.Signature)
	if !ok {
		return &ir.Opaque{Type: invalid}
	}
	fn := &ir.Func{Name: l.fn.code.Name, Pos: l.pos(e.Pos())}
	return &ir.Closure{Func: fn, Captures: l.function(fn, sig, e.Body)}
}

func (l *lowerer) literal(e *ast.CompositeLit) ir.Expr {
	t := l.typeOf(e)
	if elem := pointee(t); elem != t {
		// An element of []*T, written without its &T.
		return &ir.Addr{X: l.literalOf(e, elem)}
	}
	return l.literalOf(e, t)
}

func (l *lowerer) literalOf(e *ast.CompositeLit, t types.Type) ir.Expr {
	switch under := core(t).(type) {
	case *types.Struct:
		return l.structLiteral(e, t, under)
	case *types.Map:
		lit := &ir.MapLit{}
		for _, elt := range e.Elts {
			if pair, ok := elt.(*ast.KeyValueExpr); ok {
				lit.Keys = append(lit.Keys, l.assigned(pair.Key, under.Key()))
				lit.Values = append(lit.Values, l.assigned(pair.Value, under.Elem()))
			}
		}
		return lit
	case interface{ Elem() types.Type }:
		if l.typ(under.Elem()).IsScalar() && len(e.Elts) > maxLiteralScalars {
			return &ir.Opaque{Type: l.typ(t)}
		}
		if lit := l.listLiteral(e, t, under.Elem()); lit != nil {
			return lit
		}
	}
	opaque := &ir.Opaque{Type: l.typ(t)}
	for _, elt := range e.Elts {
		if pair, ok := elt.(*ast.KeyValueExpr); ok {
			elt = pair.Value
		}
		opaque.Parts = append(opaque.Parts, l.expr(elt))
	}
	return opaque
}

// listLiteral lowers a slice or an array, with zeros in its gaps. It returns nil for one that is mostly gaps.
func (l *lowerer) listLiteral(e *ast.CompositeLit, t, elem types.Type) ir.Expr {
	lit := &ir.ListLit{Pos: l.pos(e.Pos())}
	limit := int64(len(e.Elts) + maxLiteralScalars)
	grow := func(length int64) {
		for int64(len(lit.Values)) < length {
			lit.Values = append(lit.Values, &ir.Zero{Type: l.typ(elem)})
		}
	}
	var next int64
	for _, elt := range e.Elts {
		if pair, ok := elt.(*ast.KeyValueExpr); ok {
			key, ok := l.expr(pair.Key).(*ir.Const)
			if !ok || key.Int < 0 {
				return nil
			}
			next, elt = key.Int, pair.Value
		}
		if next >= limit {
			return nil
		}
		grow(next + 1)
		lit.Values[next] = l.assigned(elt, elem)
		next++
	}
	if array, ok := t.Underlying().(*types.Array); ok {
		if lit.Array = true; array.Len() > limit {
			return nil
		}
		grow(array.Len())
	}
	return lit
}

func (l *lowerer) structLiteral(e *ast.CompositeLit, t types.Type, fields *types.Struct) ir.Expr {
	lit := &ir.StructLit{Type: l.typ(t), Pos: l.pos(e.Pos())}
	for i, elt := range e.Elts {
		var field types.Object
		if pair, ok := elt.(*ast.KeyValueExpr); ok {
			field, elt = l.named(pair.Key), pair.Value
		} else if i < fields.NumFields() {
			field = fields.Field(i)
		}
		if field != nil {
			lit.Names = append(lit.Names, field.Name())
			lit.Values = append(lit.Values, l.assigned(elt, field.Type()))
		}
	}
	return lit
}
