package gofix

import (
	"go/ast"
	"go/token"
	"slices"
)

// A handling is the statements that deal with the error of a call, in one of these forms:
//
//	serve()
//	log.Fatal(serve())
//	if err := serve(); err != nil { … }
//	err := serve(); …
type handling struct {
	*call
	// stmts start with the call's own, and rest are those that follow them in their list.
	stmts, rest []ast.Stmt
	// assign is nil in the first two forms. The first is ignored.
	assign  *ast.AssignStmt
	ignored bool
	// err is the name that the error has, or gets.
	err string
	// fork is set if stmts start with a choice between two serve calls.
	fork *fork
}

// handling returns nil if the call's result is used in another way.
func (c *call) handling() *handling {
	i := c.statement()
	if i < 0 {
		return nil
	}
	list := statements(c.ancestors[i+1])
	list = list[slices.Index(list, c.ancestors[i].(ast.Stmt)):]
	h := &handling{call: c, stmts: list[:1], rest: list[1:]}
	if assign, ok := c.ancestors[0].(*ast.AssignStmt); ok {
		check, _ := list[0].(*ast.IfStmt)
		id, isName := assign.Lhs[0].(*ast.Ident)
		if !isName || len(assign.Lhs) != 1 || i > 0 && (check == nil || check.Init != assign) {
			return nil
		}
		if h.ignored = id.Name == "_"; !h.ignored {
			h.assign, h.err = assign, id.Name
		}
		if i == 0 && !h.ignored {
			h.extend(func(stmt ast.Stmt) bool {
				return contains(stmt, func(use *ast.Ident) bool { return c.info.Uses[use] == c.info.ObjectOf(id) })
			})
		}
		return h
	}
	for _, n := range c.ancestors[:i+1] {
		switch n.(type) {
		case *ast.ExprStmt, *ast.ReturnStmt, *ast.CallExpr, *ast.SelectorExpr, *ast.ParenExpr:
		default:
			return nil
		}
	}
	_, h.ignored = c.ancestors[0].(*ast.ExprStmt)
	h.err = unique("err", func(name string) bool { return mentions(list[0], name) })
	return h
}

// extend takes in the statements of rest up to the last that matches.
func (h *handling) extend(match func(ast.Stmt) bool) {
	for i, stmt := range slices.Backward(h.rest) {
		if match(stmt) {
			h.stmts, h.rest = slices.Concat(h.stmts, h.rest[:i+1]), h.rest[i+1:]
			return
		}
	}
}

func (h *handling) first() ast.Stmt { return h.stmts[0] }

func (h *handling) last() ast.Stmt { return h.stmts[len(h.stmts)-1] }

// end is where the handling ends, with a comment on its last line.
func (h *handling) end() token.Pos { return h.endWithComment(h.last()) }

// replace puts other statements in place of the handling.
func (h *handling) replace(ch *change, text string) {
	if len(h.stmts) > 1 {
		ch.rewrite(h.first().Pos(), h.end(), text)
		return
	}
	indent := ch.spread(h.first(), h.ancestors[h.statement()+1])
	ch.splice(h.first().Pos(), h.end(), ch.format(text, indent))
}

// with returns the handling's source up to end, with text in place of the call.
func (h *handling) with(text string, end token.Pos) string {
	return h.between(h.first().Pos(), h.Pos()) + text + h.between(h.End(), end)
}

// check returns the if statement with no else that is all of the handling, or nil.
func (h *handling) check() *ast.IfStmt {
	check, ok := h.last().(*ast.IfStmt)
	if !ok || h.assign == nil || check.Else != nil || check.Init != h.assign && (len(h.stmts) != 2 || check.Init != nil || h.first() != h.assign) {
		return nil
	}
	return check
}

// bind returns the start of an assignment to the error's variable.
func (h *handling) bind() string {
	if h.assign != nil {
		return h.err + " " + h.assign.Tok.String() + " "
	}
	return h.err + " := "
}

// afterBind returns the statements that are left to run once the variable holds the error.
func (h *handling) afterBind() string {
	if h.assign == nil {
		return h.with(h.err, h.end())
	}
	if check, ok := h.first().(*ast.IfStmt); ok {
		return "if " + h.between(check.Cond.Pos(), h.end())
	}
	return h.trimmed(h.assign.End(), h.end())
}

// An errorTest says what a condition rules out.
type errorTest struct{ isNil, isClosed bool }

// excludes reads a condition that joins err != nil and tests against ErrServerClosed with &&. It fails on any other.
func (h *handling) excludes(cond ast.Expr) (errorTest, bool) {
	switch cond := ast.Unparen(cond).(type) {
	case *ast.BinaryExpr:
		if cond.Op == token.LAND {
			x, okX := h.excludes(cond.X)
			y, okY := h.excludes(cond.Y)
			return errorTest{x.isNil || y.isNil, x.isClosed || y.isClosed}, okX && okY
		}
		test := errorTest{mentions(cond, "nil"), mentions(cond, "ErrServerClosed")}
		return test, cond.Op == token.NEQ && (bareName(cond.X) == h.err || bareName(cond.Y) == h.err) && test.isNil != test.isClosed
	case *ast.UnaryExpr:
		return errorTest{isClosed: true}, cond.Op == token.NOT && h.isClosedTest(cond.X)
	}
	return errorTest{}, false
}

// isClosedTest reports whether cond is errors.Is(err, http.ErrServerClosed), or the same with ==.
func (h *handling) isClosedTest(cond ast.Expr) bool {
	switch cond := ast.Unparen(cond).(type) {
	case *ast.BinaryExpr:
		return cond.Op == token.EQL && bareName(cond.X) == h.err && bareName(cond.Y) == "ErrServerClosed"
	case *ast.CallExpr:
		return bareName(cond.Fun) == "Is" && len(cond.Args) == 2 && bareName(cond.Args[0]) == h.err && bareName(cond.Args[1]) == "ErrServerClosed"
	}
	return false
}

// failed returns the test that only a real failure passes. What a normal
// shutdown makes the call return is nil if stopsWithNil, and else ErrServerClosed.
func (h *handling) failed(ch *change, stopsWithNil bool) string {
	if stopsWithNil {
		return h.err + " != nil"
	}
	return ch.notServerClosed(h.err, h.Pos())
}

// missingTest returns what has to follow cond so that only a real failure passes it.
func (h *handling) missingTest(ch *change, cond ast.Expr, stopsWithNil bool) (string, bool) {
	test, ok := h.excludes(cond)
	if ok && (stopsWithNil && !test.isNil || !stopsWithNil && !test.isClosed) {
		return " && " + h.failed(ch, stopsWithNil), true
	}
	return "", ok
}

// onlyAssigns reports whether the error is looked at only outside the branch that the call ends.
func (h *handling) onlyAssigns() bool { return h.assign != nil && h.last() == h.assign }

// onlySends reports whether the error is left to whoever receives it.
func (h *handling) onlySends() bool {
	_, sends := h.last().(*ast.SendStmt)
	return sends && len(h.stmts) == 2
}

// guarded returns the handling, with serve as its call, as source that ends in an if statement which only a real failure enters.
func (h *handling) guarded(ch *change, serve string, stopsWithNil bool) (string, bool) {
	if check := h.check(); check != nil {
		missing, ok := h.missingTest(ch, check.Cond, stopsWithNil)
		return h.with(serve, check.Cond.End()) + missing + h.between(check.Cond.End(), h.end()), ok
	}
	if h.ignored || h.onlyAssigns() || slices.ContainsFunc(h.stmts, func(s ast.Stmt) bool { _, isIf := s.(*ast.IfStmt); return isIf || mentions(s, "ErrServerClosed") }) {
		return "", false
	}
	// Further statements may be a clean-up, which has to run after a normal shutdown too.
	if len(h.stmts) > 2 {
		return "", false
	}
	return "if " + h.bind() + serve + "; " + h.failed(ch, stopsWithNil) + " {\n" + h.afterBind() + "\n}", true
}

// leavesOnFailure reports whether the handling of a real failure ends the function or the process.
func (h *handling) leavesOnFailure() bool {
	last := h.last()
	if check := h.check(); check != nil && len(check.Body.List) > 0 {
		last = check.Body.List[len(check.Body.List)-1]
	}
	return isReturn(last) || h.exits(last)
}

// returns reports whether the handling has a return statement.
func (h *handling) returns() bool {
	return slices.ContainsFunc(h.stmts, func(s ast.Stmt) bool { return contains(s, func(*ast.ReturnStmt) bool { return true }) })
}
