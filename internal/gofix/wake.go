package gofix

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

// awaitsSignal reports whether n itself, and no function in it, receives from a context or a channel of signals.
func (f *file) awaitsSignal(n ast.Node) bool {
	found := false
	ast.Inspect(n, func(n ast.Node) bool {
		if isReceive(n) {
			from := ast.Unparen(n.(*ast.UnaryExpr).X)
			expr, isCall := from.(*ast.CallExpr)
			found = found || isCall && bareName(expr.Fun) == "Done" || f.isSignalChannel(from)
		}
		_, isFunc := n.(*ast.FuncLit)
		return !isFunc
	})
	return found
}

func (f *file) isSignalChannel(e ast.Expr) bool {
	v := f.variable(e)
	return v != nil && contains(f.syntax, func(expr *ast.CallExpr) bool {
		return f.isCallOf(expr, "os/signal", "Notify") && len(expr.Args) > 0 && f.variable(expr.Args[0]) == v
	})
}

// signalWait finds the last wait for the signal among some statements. It returns the node
// that ends with the wait, and the statements that run after it, or nil if the wait is in other code.
func (f *file) signalWait(list []ast.Stmt) (wait ast.Node, then []ast.Stmt) {
	for i, stmt := range slices.Backward(list) {
		if !f.awaitsSignal(stmt) {
			continue
		}
		switch stmt := stmt.(type) {
		case *ast.ExprStmt, *ast.AssignStmt:
			if !f.exits(stmt) {
				return stmt, list[i+1:]
			}
		case *ast.SelectStmt:
			return f.signalCase(stmt, false)
		case *ast.ForStmt:
			if choice, ok := stmt.Body.List[0].(*ast.SelectStmt); ok && len(stmt.Body.List) == 1 {
				return f.signalCase(choice, true)
			}
		}
		break
	}
	return nil, nil
}

// signalCase is signalWait for a select. In a loop, the case must be one that always leaves it.
func (f *file) signalCase(choice *ast.SelectStmt, inLoop bool) (wait ast.Node, then []ast.Stmt) {
	for _, stmt := range choice.Body.List {
		clause := stmt.(*ast.CommClause)
		if clause.Comm == nil || !f.awaitsSignal(clause.Comm) {
			continue
		}
		leaves := len(clause.Body) > 0 && (isReturn(clause.Body[len(clause.Body)-1]) || f.exits(clause.Body[len(clause.Body)-1]))
		if wait != nil || inLoop && (!leaves || contains(clause, func(*ast.BranchStmt) bool { return true })) {
			return nil, nil
		}
		wait, then = &ast.CommClause{Case: clause.Case, Colon: clause.Colon}, clause.Body
	}
	return wait, then
}

// wakeAt is signalWait for the wait that the analysis has seen end at woke: one in a helper, on a channel that
// relays the signal, or in a loop. It may instead return the statement that leaves that loop, as before.
func (f *file) wakeAt(list []ast.Stmt, woke finding.Position) (wait ast.Node, then []ast.Stmt, before ast.Stmt) {
	holds := func(g *file, n ast.Node) bool {
		return g.name == woke.File && g.line(n.Pos()) <= woke.Line && woke.Line <= g.line(n.End())
	}
	for i, stmt := range list {
		if expr, ok := exprOf(stmt).(*ast.CallExpr); ok {
			if g, body := f.bodyOf(expr); body != nil && holds(g, body) && !contains(body, g.exits) {
				return stmt, list[i+1:], nil
			}
		}
		if !holds(f, stmt) || contains(stmt, func(*ast.FuncLit) bool { return true }) {
			continue
		}
		leaves := slices.DeleteFunc(slices.Collect(nodes[ast.Stmt](stmt)), func(s ast.Stmt) bool { return !isReturn(s) && !f.exits(s) })
		breaks := contains(stmt, func(b *ast.BranchStmt) bool { return b.Tok == token.BREAK })
		if len(leaves) == 0 {
			return stmt, list[i+1:], nil
		}
		if isLoop(stmt) && len(leaves) == 1 && !breaks && !f.fails(leaves[0]) && f.startsLine(leaves[0].Pos()) {
			return nil, nil, leaves[0]
		}
	}
	return nil, nil, nil
}

// bodyOf returns the body of the package's function that expr calls, and its file, or nils.
func (f *file) bodyOf(expr *ast.CallExpr) (*file, *ast.BlockStmt) {
	name, _ := expr.Fun.(*ast.Ident)
	if sel, ok := expr.Fun.(*ast.SelectorExpr); ok {
		name = sel.Sel
	}
	fn, ok := f.info.Uses[name].(*types.Func)
	if !ok || fn.Pkg() != f.types {
		return nil, nil
	}
	g, declared := f.declaration(fn)
	_, body := funcParts(declared[1])
	return g, body
}

// releasesSignals reports whether stmt calls signal.Stop, or the function that signal.NotifyContext has returned.
func (f *file) releasesSignals(stmt ast.Stmt) bool {
	expr, ok := exprOf(stmt).(*ast.CallExpr)
	if !ok || f.variable(expr.Fun) == nil {
		return ok && f.isCallOf(expr, "os/signal", "Stop")
	}
	return contains(f.syntax, func(assign *ast.AssignStmt) bool {
		return len(assign.Lhs) == 2 && f.variable(assign.Lhs[1]) == f.variable(expr.Fun) && f.isCallOf(assign.Rhs[0], "os/signal", "NotifyContext")
	})
}
