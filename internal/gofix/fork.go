package gofix

import (
	"fmt"
	"go/ast"
	"slices"
	"strings"
)

// A fork picks one of two ways to serve the same server, as a rule with and without TLS:
//
//	if secure { err = srv.ListenAndServeTLS(…) } else { err = srv.ListenAndServe() }
//	if secure { log.Fatal(srv.ListenAndServeTLS(…)) } else { log.Fatal(srv.ListenAndServe()) }
//	if secure { return srv.ListenAndServeTLS(…) }; return srv.ListenAndServe()
type fork struct {
	choice *ast.IfStmt
	arms   [2]*handling
	// serves are the calls to make in place of the arms' own.
	serves [2]string
	// last is the fork's last statement.
	last ast.Stmt
}

// twins returns the serve calls of the function, c among them, that are other ways to serve one server.
func (c *call) twins() []*call {
	var twins []*call
	for _, expr := range c.serveCalls(c.outermost()) {
		if other := c.callOf(expr); c.isTwin(other) {
			twins = append(twins, other)
		}
	}
	return twins
}

// isTwin reports whether two calls have one receiver, and would block one function.
func (c *call) isTwin(other *call) bool {
	_, body := c.function()
	_, its := other.function()
	return c.CallExpr == other.CallExpr ||
		its == body && !c.isGoStatement() && !other.isGoStatement() && c.source(other.receiver()) == c.source(c.receiver())
}

// forkHandling returns the handling of a whole fork that stands directly in its function's body, or nil.
func forkHandling(ch *change, twins []*call, library string) *handling {
	first, second := twins[0].handling(), twins[1].handling()
	if len(twins) > 2 || first == nil || second == nil || len(first.rest) > 0 {
		return nil
	}
	_, body := first.function()
	rest := after(body.List, first.Pos())
	choice, ok := body.List[len(body.List)-len(rest)-1].(*ast.IfStmt)
	if !ok {
		return nil
	}
	f := &fork{choice: choice, arms: [2]*handling{first, second}, last: choice}
	h := &handling{call: first.call, stmts: []ast.Stmt{choice}, rest: rest, fork: f}
	if choice.Else == nil {
		if len(rest) == 0 || rest[0] != second.first() || !first.leavesOnFailure() {
			return nil
		}
		h.stmts, h.rest, f.last = append(h.stmts, second.stmts...), second.rest, second.last()
	} else if len(second.rest) > 0 || !second.followsLogsIn(choice.Else) {
		return nil
	}
	shape := func(arm *handling) []string { return strings.Fields(arm.with("", arm.last().End())) }
	a, b := first.server(ch, library), second.server(ch, library)
	if !first.followsLogsIn(choice.Body) || !slices.Equal(shape(first), shape(second)) || a == nil || b == nil || a.declaration != b.declaration {
		return nil
	}
	f.serves = [2]string{a.serve, b.serve}
	if first.onlyAssigns() {
		h.extend(func(stmt ast.Stmt) bool { return mentions(stmt, first.err) })
	}
	return h
}

// followsLogsIn reports whether the handling stands in block, after nothing but log lines.
func (h *handling) followsLogsIn(block ast.Stmt) bool {
	i := slices.Index(statements(block), h.first())
	return i >= 0 && !slices.ContainsFunc(statements(block)[:i], func(stmt ast.Stmt) bool { return !logs(stmt) })
}

// send returns the fork as statements that send the serve call's result on a channel.
func (f *fork) send(channel string) string {
	first, second := f.arms[0], f.arms[1]
	middle := "\n} else {\n"
	if f.choice.Else != nil {
		middle = first.between(first.end(), second.first().Pos())
	}
	return fmt.Sprintf("\n%s%s <- %s%s%[2]s <- %[5]s\n}\n", first.between(f.choice.Pos(), first.first().Pos()), channel, f.serves[0], middle, f.serves[1])
}
