package gofix

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// moveAfter moves the statement that closes a resource below the one that drains the server, in the same list.
func moveAfter(c *call, drainAt finding.Position) *finding.Fix {
	h := c.handling()
	if h == nil || len(h.stmts) != 1 || !c.hasOwnLines(h.first()) || h.assign != nil && h.assign.Tok != token.DEFINE {
		return nil
	}
	i := slices.IndexFunc(h.rest, func(stmt ast.Stmt) bool {
		return contains(stmt, func(expr *ast.CallExpr) bool { return c.isOrCalls(expr, drainAt) })
	})
	if i < 0 || !c.hasOwnLines(h.rest[i]) || contains(h.rest[i], func(*ast.FuncLit) bool { return true }) || !c.meansTheSameAt(h.first(), h.rest[i].End()) {
		return nil
	}
	ch := c.change()
	// A return on the way would skip the close.
	if slices.ContainsFunc(h.rest[:i+1], func(stmt ast.Stmt) bool { return contains(stmt, func(*ast.ReturnStmt) bool { return true }) }) {
		if c.repeats() || exprOf(h.first()) != c.CallExpr {
			return nil
		}
		ch.insert(c.Pos(), "defer ")
		return ch.fix("Defer the close until the drain is over")
	}
	from := withDoc(h.first(), c.commentAbove(h.first()))
	ch.splice(c.lineStart(from), c.nextLine(h.end()), "")
	ch.insert(c.endWithComment(h.rest[i]), "\n"+c.between(c.lineStart(from), h.end()))
	return ch.fix("Close it after the drain")
}

// isOrCalls reports whether expr is the call at pos, or calls a function of the package that makes that call itself.
func (f *file) isOrCalls(expr *ast.CallExpr, pos finding.Position) bool {
	if f.name == pos.File && f.startsAt(expr, pos) {
		return true
	}
	g, body := f.bodyOf(expr)
	if body == nil || g.name != pos.File || f.callOf(expr).isGoStatement() {
		return false
	}
	inner := g.callAt(pos, "")
	if inner == nil || inner.isGoStatement() {
		return false
	}
	_, its := inner.function()
	return its == body
}

// flushWait is the most that a fix lets the last export of telemetry take.
const flushWait = 5 * time.Second

// deferClose defers a method of what the call opens, with a deadline if wait is not zero. The
// call's function must be the one that waits for the signal, or the close would come at start-up.
func deferClose(c *call, method string, wait time.Duration) *finding.Fix {
	assign, ok := c.ancestors[0].(*ast.AssignStmt)
	if !ok || !c.alwaysRuns() || len(assign.Rhs) != 1 || c.variable(assign.Lhs[0]) == nil || !token.IsIdentifier(method) {
		return nil
	}
	_, body := c.function()
	name, opened := bareName(assign.Lhs[0]), ast.Stmt(assign)
	if len(assign.Lhs) > 1 {
		check, ok := following(assign, body).(*ast.IfStmt)
		if !ok || !mentions(check.Cond, bareName(assign.Lhs[1])) || len(check.Body.List) == 0 || !c.fails(check.Body.List[len(check.Body.List)-1]) {
			return nil
		}
		opened = check
	}
	if name == "_" || !c.hasOwnLines(opened) || !slices.ContainsFunc(after(body.List, c.Pos()), func(stmt ast.Stmt) bool { return c.awaitsSignal(stmt) }) ||
		c.outlivesDefer(body, name) {
		return nil
	}
	ch, text := c.change(), fmt.Sprintf("defer %s.%s()", name, method)
	if pos := opened.End(); wait > 0 {
		ctx := c.fresh("flushCtx")
		text = fmt.Sprintf("defer func() {\n%s, cancel := %s(%s, %s)\ndefer cancel()\nif err := %s.%s(%[1]s); err != nil {\n%[7]s\n}\n}()",
			ctx, ch.qualify("context", "WithTimeout", pos), c.unendingContext(ch, pos, ""), ch.duration(min(wait, flushWait), pos), name, method, c.logError(ch, "flush", pos))
	}
	indent := c.indent(assign.Pos())
	ch.insert(c.endWithComment(opened), "\n"+indent+ch.format(text, indent))
	return ch.fix("Defer " + method)
}

// outlivesDefer reports whether a close that is deferred right after the call could come too early or too late:
// a goroutine has the resource, the drain is deferred before it, or what it writes to is closed first.
func (c *call) outlivesDefer(body *ast.BlockStmt, name string) bool {
	return contains(body, func(stmt *ast.GoStmt) bool { return mentions(stmt, name) }) || contains(body, func(stmt *ast.DeferStmt) bool {
		if stmt.Pos() < c.Pos() {
			return mentions(stmt, "Shutdown") || mentions(stmt, "GracefulStop")
		}
		return slices.ContainsFunc(c.Args, func(arg ast.Expr) bool { return c.variable(arg) != nil && mentions(stmt, bareName(arg)) })
	})
}
