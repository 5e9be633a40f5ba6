package gofix

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

// moveAfter moves the statement that closes a resource below the one that drains the server, in the same list.
func moveAfter(c *call, drainAt finding.Position) *finding.Fix {
	h := c.handling()
	if h == nil || len(h.stmts) != 1 || drainAt.File != c.file.name || !c.hasOwnLines(h.first()) || h.assign != nil && h.assign.Tok != token.DEFINE {
		return nil
	}
	i := slices.IndexFunc(h.rest, func(stmt ast.Stmt) bool {
		return contains(stmt, func(expr *ast.CallExpr) bool { return c.startsAt(expr, drainAt) })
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
