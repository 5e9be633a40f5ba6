package gofix

import (
	"fmt"
	"go/ast"

	"github.com/gracelint/gracelint/internal/finding"
)

// wakeOnCancel turns time.Sleep(d) into
//
//	select {
//	case <-ctx.Done():
//	case <-time.After(d):
//	}
//
// where the next thing to run is a test of ctx that leaves, so that no work starts early.
func wakeOnCancel(c *call) *finding.Fix {
	stmt, ok := c.ancestors[0].(*ast.ExprStmt)
	if !ok || !c.isCallOf(c.CallExpr, "time", "Sleep") || len(c.Args) != 1 || !c.hasOwnLines(stmt) {
		return nil
	}
	var ctx ast.Expr
	if next := following(stmt, c.ancestors[1]); next != nil {
		ctx = testedContext(next)
	} else if loop, ok := c.ancestors[2].(*ast.ForStmt); ok && loop.Body == c.ancestors[1] {
		if ctx = contextInTest(loop.Cond, "=="); loop.Cond == nil {
			ctx = testedContext(loop.Body.List[0])
		}
	}
	if ctx == nil || !c.meansTheSameAt(ctx, stmt.Pos()) {
		return nil
	}
	ch := c.change()
	ch.rewrite(stmt.Pos(), c.endWithComment(stmt), fmt.Sprintf("select {\ncase <-%s.Done():\ncase <-%s(%s):%s\n}",
		c.source(ctx), ch.qualify("time", "After", stmt.Pos()), c.source(c.Args[0]), c.between(stmt.End(), c.endWithComment(stmt))))
	return ch.fix("End the sleep when the context is cancelled")
}

// testedContext returns the context in one of these statements, or nil:
//
//	if ctx.Err() != nil { return }
//	select { case <-ctx.Done(): return; default: }
func testedContext(stmt ast.Stmt) ast.Expr {
	returns := func(list []ast.Stmt) bool { return len(list) > 0 && isReturn(list[len(list)-1]) }
	switch stmt := stmt.(type) {
	case *ast.IfStmt:
		if stmt.Init == nil && returns(stmt.Body.List) {
			return contextInTest(stmt.Cond, "!=")
		}
	case *ast.SelectStmt:
		var ctx ast.Expr
		for _, clause := range stmt.Body.List {
			if clause := clause.(*ast.CommClause); clause.Comm != nil {
				receive := exprOf(clause.Comm)
				if ctx != nil || !isReceive(receive) || !returns(clause.Body) {
					return nil
				}
				ctx = receiverOf(receive.(*ast.UnaryExpr).X, "Done")
			}
		}
		return ctx
	}
	return nil
}

// contextInTest returns the ctx of ctx.Err() == nil, with that operator, or nil.
func contextInTest(cond ast.Expr, operator string) ast.Expr {
	test, ok := cond.(*ast.BinaryExpr)
	if !ok || test.Op.String() != operator || bareName(test.Y) != "nil" {
		return nil
	}
	return receiverOf(test.X, "Err")
}

// receiverOf returns the x of x.method(), or nil.
func receiverOf(e ast.Expr, method string) ast.Expr {
	if expr, ok := e.(*ast.CallExpr); ok {
		if sel, ok := expr.Fun.(*ast.SelectorExpr); ok && sel.Sel.Name == method {
			return sel.X
		}
	}
	return nil
}
