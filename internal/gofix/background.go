package gofix

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// launch returns the call that starts the goroutine which makes c, or nil:
//
//	go c()
//	go func() { c() }()
//	group.Go(func() { c() })
//	context.AfterFunc(ctx, func() { c() })
func (c *call) launch() *call {
	if c.isGoStatement() {
		return c
	}
	i := slices.IndexFunc(c.ancestors, func(n ast.Node) bool { _, ok := n.(*ast.FuncLit); return ok })
	if i < 0 {
		return nil
	}
	expr, ok := c.ancestors[i+1].(*ast.CallExpr)
	if !ok {
		return nil
	}
	_, isGo := c.ancestors[i+2].(*ast.GoStmt)
	_, isStatement := c.ancestors[i+2].(*ast.ExprStmt)
	if isGo && expr.Fun == c.ancestors[i] || isStatement && (bareName(expr.Fun) == "Go" || c.isCallOf(expr, "context", "AfterFunc")) {
		return c.callOf(expr)
	}
	return nil
}

// alwaysRuns reports whether the statement that is the call stands directly in its function's body.
func (c *call) alwaysRuns() bool {
	_, body := c.function()
	return body != nil && c.ancestors[1] == body
}

// prepareBackground readies a server that runs in a goroutine for a drain at pos:
// it declares the server, and keeps a normal shutdown from being taken for a failure.
func (c *call) prepareBackground(ch *change, s *server, launch *call, pos token.Pos) bool {
	if !launch.alwaysRuns() || c.repeats() {
		return false
	}
	stmt := launch.ancestors[0]
	if s.declaration == "" {
		return c.meansTheSameAt(s.value, pos) && !assignsTo(stmt, s.value) && c.acceptShutdownOfTwins(ch, s)
	}
	if !c.meansTheSameAt(c.CallExpr, stmt.Pos()) || assignsTo(stmt, c.CallExpr) || len(c.twins()) > 1 {
		return false
	}
	ch.declareAbove(stmt, s.declaration)
	return c.acceptShutdown(ch, s.serve, s.isGRPC)
}

// acceptShutdownOfTwins is acceptShutdown for each call in the goroutine that may serve the server.
func (c *call) acceptShutdownOfTwins(ch *change, s *server) bool {
	return !slices.ContainsFunc(c.twins(), func(twin *call) bool { return !twin.acceptShutdown(ch, twin.source(twin.CallExpr), s.isGRPC) })
}

// acceptShutdown puts serve in place of the call, and keeps what it returns after a drain from being taken for a failure.
func (c *call) acceptShutdown(ch *change, serve string, stopsWithNil bool) bool {
	h := c.handling()
	if _, isSent := c.ancestors[0].(*ast.SendStmt); isSent || c.isGoStatement() || h != nil && (h.ignored || h.onlySends()) {
		if serve != c.source(c.CallExpr) {
			ch.replace(c.CallExpr, serve)
		}
		return true
	}
	if h == nil {
		return false
	}
	if h.onlyAssigns() {
		check, ok := nextToRun(c.ancestors).(*ast.IfStmt)
		if !ok || check.Init != nil || check.Else != nil || serve != c.source(c.CallExpr) {
			return false
		}
		missing, ok := h.missingTest(ch, check.Cond, stopsWithNil)
		if missing != "" {
			ch.insert(check.Cond.End(), missing)
		}
		return ok
	}
	text, ok := h.guarded(ch, serve, stopsWithNil)
	if signature, body := c.function(); len(h.rest) == 0 && signature.Results != nil {
		text += "\nreturn nil"
		ok = ok && c.result(signature) == "error" && (h.last() == body.List[len(body.List)-1] || isReturn(h.last()))
	}
	if ok && text != h.between(h.first().Pos(), h.end()) {
		h.replace(ch, text)
	}
	return ok && !slices.ContainsFunc(h.rest, c.fails)
}

// assignsTo reports whether root sets something that has a name which user mentions.
func assignsTo(root, user ast.Node) bool {
	return contains(root, func(assign *ast.AssignStmt) bool {
		return slices.ContainsFunc(assign.Lhs, func(target ast.Expr) bool { return mentions(user, bareName(target)) })
	})
}

// drainLaunched drains the server of a function that only go serve(srv) calls, after its caller's wait for the signal.
func drainLaunched(c *call, s newDrain, launch *call, name string) *finding.Fix {
	v := c.variable(s.value)
	if s.declaration != "" || v == nil || v.Kind() != types.ParamVar && v.Kind() != types.PackageVar || assignsTo(c.outermost(), s.value) ||
		!token.IsIdentifier(name) || !launch.alwaysRuns() || launch.hasGoto() || c.repeats() {
		return nil
	}
	ch := launch.change()
	own := ch
	if c.file != launch.file {
		own = c.change()
	}
	s.name = name
	_, body := launch.function()
	if !launch.drainAfterWait(ch, s, after(body.List, launch.Pos()), func(pos token.Pos) bool {
		return launch.lookup(name, pos) == launch.lookup(name, launch.Pos()) && c.acceptShutdownOfTwins(own, s.server)
	}) {
		return nil
	}
	fix := ch.fix(drainTitle(s.wait))
	if fix == nil || own == ch || len(own.edits) == 0 {
		return fix
	}
	other := own.fix(fix.Title)
	if other != nil {
		other.Edits = append(other.Edits, fix.Edits...)
	}
	return other
}

// addShutdownBelow writes the shutdown of a function whose server runs in a goroutine, where that function then blocks.
func addShutdownBelow(c *call, ch *change, s *server, launch *call, wait time.Duration) *finding.Fix {
	signature, body := launch.function()
	last := body.List[len(body.List)-1]
	if !c.prepareBackground(ch, s, launch, last.Pos()) || !launch.endsWell(ch, 0) {
		return nil
	}
	end, tail, ok := endingFor(c.result(signature), true)
	if !ok {
		return nil
	}
	sub := launch.subscribe(ch)
	drain := s.drain(ch, launch, sub.parent(ch, launch), wait, end) + tail
	title := fmt.Sprintf("Wait for SIGTERM, and then drain for up to %s", wait)
	later := after(body.List, launch.Pos())
	// subscribed returns what goes before the wait at stmt. If only log lines lie between, the subscription goes
	// before the server, so that no request can come first. It must not make other start-up work outlast a signal.
	subscribed := func(stmt ast.Stmt) string {
		if slices.ContainsFunc(later[:slices.Index(later, stmt)], func(s ast.Stmt) bool { return !logs(s) }) {
			return ch.apart(stmt) + sub.start + "\n"
		}
		ch.declareAbove(launch.ancestors[0], sub.start)
		return ch.apart(stmt)
	}
	if len(later) > 0 && c.blocksForEver(ch, last) {
		ch.rewrite(last.Pos(), c.endWithComment(last), subscribed(last)+sub.receive+"\n"+sub.release+drain)
		return ch.fix(title)
	}
	for _, stmt := range later {
		if receive, failure := c.failureWait(stmt, launch, c.endWithComment(last)); receive != "" {
			ch.rewrite(stmt.Pos(), c.endWithComment(last),
				fmt.Sprintf("%sselect {\ncase %s:\n%s\ncase %s:\n%s%s\n}", subscribed(stmt), receive, failure, sub.receive, sub.release, drain))
			return ch.fix(title)
		}
	}
	return nil
}

// blocksForEver reports whether stmt is select {}, or a receive from a channel that nothing else has. It removes that channel.
func (f *file) blocksForEver(ch *change, stmt ast.Stmt) bool {
	if choice, ok := stmt.(*ast.SelectStmt); ok {
		return len(choice.Body.List) == 0
	}
	if !isReceive(exprOf(stmt)) {
		return false
	}
	isMade := func(e ast.Expr) bool { expr, ok := e.(*ast.CallExpr); return ok && f.source(expr.Fun) == "make" }
	from := exprOf(stmt).(*ast.UnaryExpr).X
	v := f.variable(from)
	if v == nil || v.Kind() != types.LocalVar || len(f.uses(v)) != 1 {
		return isMade(from)
	}
	_, declared := f.declaration(v)
	assign, ok := declared[1].(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 || !isMade(assign.Rhs[0]) || !f.hasOwnLines(assign) {
		return false
	}
	ch.splice(f.lineStart(assign.Pos()), f.nextLine(assign.End()), "")
	return true
}

// failureWait reads a statement such as log.Fatal(<-errs), where launch sends on errs. It returns
// the receive as a case of a select, and the statements from stmt to end as that case's; or "".
func (c *call) failureWait(stmt ast.Stmt, launch *call, end token.Pos) (receive, failure string) {
	for expr := range nodes[*ast.UnaryExpr](stmt) {
		v := c.variable(expr.X)
		if !isReceive(expr) || v == nil || !contains(launch.CallExpr, func(send *ast.SendStmt) bool { return c.variable(send.Chan) == v }) {
			continue
		}
		isOnly := func(s ast.Stmt) bool {
			assign, ok := s.(*ast.AssignStmt)
			return ok && len(assign.Lhs) == 1 && assign.Rhs[0] == expr || exprOf(s) == expr
		}
		check, isIf := stmt.(*ast.IfStmt)
		switch {
		case isOnly(stmt):
			return c.source(stmt), c.trimmed(stmt.End(), end)
		case isIf && isOnly(check.Init):
			return c.source(check.Init), "if " + c.between(check.Cond.Pos(), end)
		case (isReturn(stmt) || exprOf(stmt) != nil) && !contains(stmt, func(*ast.FuncLit) bool { return true }):
			err := unique("err", func(name string) bool {
				return contains(c.outermost(), func(id *ast.Ident) bool { return id.Name == name && id.Pos() > stmt.Pos() })
			})
			return err + " := " + c.source(expr), c.between(stmt.Pos(), expr.Pos()) + err + c.between(expr.End(), end)
		}
	}
	return "", ""
}
