package lower

import (
	"go/ast"
	"go/types"
	"regexp"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
)

// ref describes the function that e names. Its Sig is nil if that did not resolve.
func (l *lowerer) ref(e ast.Expr) ir.Ref {
	ref := ir.Ref{Pos: l.pos(e.Pos()), Text: shortText(e, 3)}
	t := l.typeOf(e)
	if sig, ok := core(t).(*types.Signature); ok {
		ref.Sig = l.signature(sig)
	}
	return ref
}

// shortText returns the last few names of e: "a.b(x).c" gives "a.b().c".
func shortText(e ast.Expr, names int) string {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		if names == 1 {
			return e.Sel.Name
		}
		return strings.TrimPrefix(shortText(e.X, names-1)+"."+e.Sel.Name, ".")
	case *ast.CallExpr:
		return shortText(e.Fun, names) + "()"
	case *ast.IndexExpr:
		return shortText(e.X, names)
	case *ast.IndexListExpr:
		return shortText(e.X, names)
	case *ast.StarExpr:
		return shortText(e.X, names)
	case *ast.TypeAssertExpr:
		return shortText(e.X, names)
	case *ast.FuncLit:
		return "func"
	}
	return ""
}

// call lowers e. Where its callee did not resolve, wanted stands in for the number of its results.
func (l *lowerer) call(e *ast.CallExpr, wanted int) ir.Expr {
	_, isTypeName := l.named(e.Fun).(*types.TypeName)
	if (isTypeName || l.Info.Types[e.Fun].IsType()) && len(e.Args) == 1 {
		if to := l.typeOf(e.Fun); types.IsInterface(to) {
			return l.assigned(e.Args[0], to)
		}
		return &ir.Convert{X: l.expr(e.Args[0]), Type: l.valueType(e.Fun)}
	}
	if builtin, ok := l.named(e.Fun).(*types.Builtin); ok {
		return l.builtin(e, builtin.Name())
	}
	call := &ir.Call{Ref: l.ref(e.Fun), Fun: l.expr(e.Fun), Spread: e.Ellipsis.IsValid()}
	sig, _ := l.typeOf(e.Fun).Underlying().(*types.Signature)
	if fn, ok := l.named(e.Fun).(*types.Func); ok && fn.Origin().Signature().TypeParams() != nil {
		// A value of a type parameter is boxed as in an interface, so that its methods can be found.
		sig = fn.Origin().Signature()
	}
	for i, arg := range e.Args {
		call.Args = append(call.Args, l.assigned(arg, paramType(sig, i, call.Spread)))
	}
	if callee := l.named(e.Fun); callee != nil && goesByType.MatchString(callee.Name()) {
		for _, arg := range e.Args {
			call.ArgTypes = append(call.ArgTypes, l.valueType(arg))
		}
	}
	if call.Sig == nil {
		unresolved(call, wanted)
	}
	return call
}

// goesByType matches the functions that look at an argument's type by reflection, which its value may not tell.
var goesByType = regexp.MustCompile(`^(Supply|Replace|Populate|As|Unmarshal.*|Decode|DecodeFile)$`)

// unresolved makes the best of a call that has no type. Its name may still be
// in the table of libraries, and its receiver's value may know the method.
func unresolved(call *ir.Call, wanted int) {
	call.Sig = &ir.Signature{Unresolved: true}
	for range wanted {
		call.Sig.Results = append(call.Sig.Results, invalid)
	}
	switch fun := call.Fun.(type) {
	case *ir.Global:
		if fun.Type == invalid {
			call.Fun = &ir.FuncRef{Ref: call.Ref, Name: fun.Name}
		}
	case *ir.FieldRef:
		if fun.Type == invalid {
			call.Fun = &ir.MethodRef{Ref: call.Ref, Selection: ir.Selection{Name: fun.Name, Dynamic: true}, X: fun.X, On: invalid}
		}
	case *ir.FuncRef:
		fun.Sig = call.Sig
	case *ir.MethodRef:
		fun.Sig = call.Sig
	}
}

func paramType(sig *types.Signature, i int, spread bool) types.Type {
	if sig == nil {
		return nil
	}
	params := sig.Params()
	if last := params.Len() - 1; sig.Variadic() && i >= last && !spread {
		if list, ok := params.At(last).Type().Underlying().(*types.Slice); ok {
			return list.Elem()
		}
	}
	if i < params.Len() {
		return params.At(i).Type()
	}
	return nil
}

func (l *lowerer) builtin(e *ast.CallExpr, name string) ir.Expr {
	call := &ir.Builtin{Name: name, Spread: e.Ellipsis.IsValid(), Type: l.valueType(e), Pos: l.pos(e.Pos())}
	if len(e.Args) == 0 {
		return call
	}
	first := e.Args[0]
	var elem types.Type
	switch name {
	case "new":
		if l.Info.Types[first].IsValue() {
			return &ir.Addr{X: &ir.Convert{X: l.expr(first), Type: l.valueType(first)}}
		}
		if t := l.valueType(first); t.Kind == ir.Struct {
			return &ir.Addr{X: &ir.StructLit{Type: t, Pos: call.Pos}}
		}
		return &ir.Addr{X: &ir.Zero{Type: l.valueType(first)}}
	case "make":
		call.Type, call.Args = l.typ(core(l.typeOf(first))), l.exprs(e.Args[1:])
		return call
	case "delete":
		if m, ok := core(l.typeOf(first)).(*types.Map); ok {
			elem = m.Key()
		}
	case "append":
		if list, ok := core(l.typeOf(first)).(*types.Slice); ok && !call.Spread {
			elem = list.Elem()
		}
	}
	call.Args = append(call.Args, l.expr(first))
	for _, arg := range e.Args[1:] {
		call.Args = append(call.Args, l.assigned(arg, elem))
	}
	return call
}

// values lowers the right side of an assignment to places of the given types.
func (l *lowerer) values(right []ast.Expr, to []types.Type) []ir.Expr {
	if len(right) == 1 && len(to) > 1 {
		if call, ok := ast.Unparen(right[0]).(*ast.CallExpr); ok {
			return []ir.Expr{l.call(call, len(to))}
		}
		x := l.expr(right[0])
		switch x := x.(type) {
		case *ir.Index:
			x.CommaOk = true
		case *ir.Recv:
			x.CommaOk = true
		case *ir.Assert:
			x.CommaOk = true
		}
		return []ir.Expr{x}
	}
	lowered := make([]ir.Expr, len(right))
	for i, e := range right {
		var t types.Type
		if i < len(to) {
			t = to[i]
		}
		lowered[i] = l.assigned(e, t)
	}
	return lowered
}
