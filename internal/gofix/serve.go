package gofix

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/gracelint/gracelint/internal/finding"
)

const skipServerClosedTitle = "Test for http.ErrServerClosed"

func skipServerClosed(c *call) *finding.Fix {
	assign, ok := c.ancestors[0].(*ast.AssignStmt)
	if !ok {
		return checkArgument(c)
	}
	err := c.variable(assign.Lhs[0])
	if err == nil || len(assign.Lhs) != 1 {
		return nil
	}
	if next, ok := following(assign, c.ancestors[1]).(*ast.ExprStmt); ok {
		return checkLastStatement(c, err, next)
	}
	return narrowCheck(c, err)
}

// narrowCheck adds to the condition of
//
//	if err := srv.ListenAndServe(); err != nil {
//
// or of the if statement that is the next to run after err = srv.ListenAndServe().
func narrowCheck(c *call, err *types.Var) *finding.Fix {
	check, ok := c.ancestors[1].(*ast.IfStmt)
	if !ok {
		check, ok = nextToRun(c.ancestors).(*ast.IfStmt)
		ok = ok && check.Init == nil
	}
	if !ok || check.Else != nil || !c.testsForFailure(check.Cond, err) || mentions(check, "ErrServerClosed") || handsOn(check.Body) {
		return nil
	}
	ch := c.change()
	ch.insert(check.Cond.End(), " && "+ch.notServerClosed(err.Name(), check.Cond.Pos()))
	return ch.fix(skipServerClosedTitle)
}

// nextToRun returns the statement that runs after ancestors[0], out of any if or switch that it ends.
func nextToRun(ancestors []ast.Node) ast.Stmt {
	for i, n := range ancestors[:len(ancestors)-1] {
		switch n.(type) {
		case *ast.CaseClause:
			continue // what follows a case is no statement
		case *ast.AssignStmt, *ast.BlockStmt, *ast.IfStmt, *ast.SwitchStmt:
			if next := following(n, ancestors[i+1]); next != nil {
				return next
			}
		default:
			return nil
		}
	}
	return nil
}

// testsForFailure reports whether cond is err != x or !errors.Is(err, x), or starts with one and &&.
func (f *file) testsForFailure(cond ast.Expr, err *types.Var) bool {
	switch cond := ast.Unparen(cond).(type) {
	case *ast.BinaryExpr:
		return cond.Op == token.LAND && f.testsForFailure(cond.X, err) ||
			cond.Op == token.NEQ && (f.variable(cond.X) == err || f.variable(cond.Y) == err)
	case *ast.UnaryExpr:
		is, ok := cond.X.(*ast.CallExpr)
		return ok && bareName(is.Fun) == "Is" && len(is.Args) == 2 && f.variable(is.Args[0]) == err
	}
	return false
}

// handsOn reports whether body returns or sends a value. Other code then decides
// what the failure means, and may be waiting for it or exit on nil as well.
func handsOn(body *ast.BlockStmt) bool {
	return contains(body, func(ret *ast.ReturnStmt) bool { return len(ret.Results) > 0 }) ||
		contains(body, func(*ast.SendStmt) bool { return true })
}

// checkArgument turns log.Fatal(srv.ListenAndServe()) into
//
//	if err := srv.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
//		log.Fatal(err)
//	}
func checkArgument(c *call) *finding.Fix {
	i := c.statement()
	if i < 1 {
		return nil
	}
	stmt, ok := c.ancestors[i].(*ast.ExprStmt)
	if !ok {
		return nil
	}
	for _, n := range c.ancestors[:i] {
		switch n.(type) {
		case *ast.CallExpr, *ast.SelectorExpr, *ast.ParenExpr:
		default:
			return nil
		}
	}
	ch := c.change()
	err := unique("err", func(name string) bool { return mentions(stmt, name) })
	ch.replace(c.CallExpr, err)
	header := fmt.Sprintf("%s := %s; %s", err, c.source(c.CallExpr), ch.notServerClosed(err, stmt.Pos()))
	return c.putUnderIf(ch, stmt, c.ancestors[i+1], header)
}

// checkLastStatement guards the second statement of a function that ends in
//
//	err := srv.ListenAndServe()
//	log.Fatal(err)
func checkLastStatement(c *call, err *types.Var, stmt *ast.ExprStmt) *finding.Fix {
	_, body := c.function()
	if body.List[len(body.List)-1] != stmt || !mentions(stmt, err.Name()) {
		return nil
	}
	ch := c.change()
	return c.putUnderIf(ch, stmt, body, ch.notServerClosed(err.Name(), stmt.Pos()))
}

// putUnderIf makes stmt, one of parent's, the body of an if statement, and ends the change.
func (c *call) putUnderIf(ch *change, stmt, parent ast.Node, header string) *finding.Fix {
	if signature, _ := c.function(); signature.Results != nil && mentions(stmt, "panic") {
		return nil // the function would lose its terminating statement
	}
	indent := ch.spread(stmt, parent)
	ch.insert(stmt.Pos(), "if "+header+" {\n"+indent+"\t")
	end := stmt.End()
	if c.endsLine(end) {
		end += token.Pos(len(c.restOfLine(end)))
	}
	ch.insert(end, "\n"+indent+"}")
	return ch.fix(skipServerClosedTitle)
}

// notServerClosed returns the test of the variable err, to be used at pos.
func (c *change) notServerClosed(err string, pos token.Pos) string {
	closed := c.qualify("net/http", "ErrServerClosed", pos)
	if !c.hasGo("go1.13") {
		return err + " != " + closed
	}
	return fmt.Sprintf("!%s(%s, %s)", c.qualify("errors", "Is", pos), err, closed)
}
