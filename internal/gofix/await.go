package gofix

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

const awaitTitle = "Wait for the drain to end"

// An await has a function wait for its goroutine that drains a server, on a channel that the goroutine closes.
// The wait goes only where the drain is sure to have started, so that a server that fails still ends the program.
type await struct {
	*change
	// stop is the library's drain, and drain the call in the goroutine's own function that leads to it.
	stop, drain, launch *call
	// server is how the launching function writes the server.
	server  string
	channel string
	// stopsWithNil is true if the serve call returns nil after a drain, and not http.ErrServerClosed.
	stopsWithNil bool
}

func awaitDrain(c *call, library string) *finding.Fix {
	sel, ok := ast.Unparen(c.Fun).(*ast.SelectorExpr)
	if !ok {
		return nil
	}
	if stmt, ok := c.ancestors[0].(*ast.GoStmt); ok {
		ch := c.change()
		ch.splice(stmt.Pos(), c.Pos(), "")
		return ch.fix(awaitTitle)
	}
	owner := ownerOf(library)
	a := &await{stop: c, drain: c, launch: c.launch(), server: c.source(sel.X)}
	a.stopsWithNil = owner != httpServer && owner != echoServer && !strings.HasSuffix(owner, "/http3.Server")
	for i := 0; a.launch == nil && a.drain != nil && i < maxCallers; i++ {
		var caller *call
		if caller, a.server = a.drain.onlyCaller(a.server); caller != nil && caller.isGoStatement() {
			a.launch = caller
		} else if a.drain = caller; caller != nil {
			a.launch = caller.launch()
		}
	}
	if a.launch == nil || !a.launch.alwaysRuns() || a.launch.hasGoto() || a.stoppedElsewhere() {
		return nil
	}
	a.change = a.launch.change()
	a.channel = a.launch.fresh(a.channelName())
	if !a.signalEnd() || !a.wait() {
		return nil
	}
	a.declareAbove(a.launch.ancestors[0], a.channel+" := make(chan struct{})\n")
	return a.fix(awaitTitle)
}

// onlyCaller returns the call that is the only use of the call's function, and how that writes what is name here.
func (c *call) onlyCaller(name string) (*call, string) {
	decl, ok := c.outermost().(*ast.FuncDecl)
	if _, body := c.function(); !ok || body != decl.Body {
		return nil, ""
	}
	uses := c.uses(c.info.Defs[decl.Name])
	if len(uses) != 1 {
		return nil, ""
	}
	f := c.fileOf(uses[0].Pos())
	around := f.pathTo(uses[0].Pos(), uses[0].End())
	i := slices.IndexFunc(around, func(n ast.Node) bool { expr, ok := n.(*ast.CallExpr); return ok && expr.Fun.End() == uses[0].End() })
	if i < 0 {
		return nil, ""
	}
	caller := f.callOf(around[i].(*ast.CallExpr))
	var params []string
	for _, field := range decl.Type.Params.List {
		for _, param := range field.Names {
			params = append(params, param.Name)
		}
	}
	if i := slices.Index(params, name); i >= 0 && i < len(caller.Args) {
		name = strings.TrimPrefix(f.source(caller.Args[i]), "&")
	}
	return caller, name
}

// serverName returns the last name in the server's expression.
func (a *await) serverName() string { return a.server[strings.LastIndex(a.server, ".")+1:] }

// channelName is apart from those of the fixes for the function's other drains.
func (a *await) channelName() string {
	_, body := a.launch.function()
	if contains(body, func(other *ast.CallExpr) bool {
		return other != a.drain.CallExpr && bareName(other.Fun) == a.drain.name()
	}) {
		return lowerFirst(a.serverName()) + "Drained"
	}
	return "drained"
}

// stoppedElsewhere reports whether other code can stop the server, after which the wait would never end.
func (a *await) stoppedElsewhere() bool {
	_, own := a.stop.function()
	name := a.serverName()
	return slices.ContainsFunc(a.drain.files, func(f *file) bool {
		return contains(f.syntax, func(expr *ast.CallExpr) bool {
			sel, ok := ast.Unparen(expr.Fun).(*ast.SelectorExpr)
			if !ok || within(expr.Pos(), own) || bareName(sel.X) != name || sel.Sel.Name != a.stop.name() && sel.Sel.Name != "Close" {
				return false
			}
			_, deferred := f.callOf(expr).ancestors[0].(*ast.DeferStmt)
			v := f.variable(sel.X)
			return !deferred && (v == nil || v.Parent() == f.types.Scope() || within(expr.Pos(), a.launch.outermost()))
		})
	})
}

// signalEnd has the goroutine close the channel as it ends.
func (a *await) signalEnd() bool {
	closing := "defer close(" + a.channel + ")"
	if _, body := a.drain.function(); within(body.Pos(), a.launch) {
		a.insertAtStart(body, closing)
		return true
	}
	// The arguments are now evaluated in the goroutine.
	if _, body := a.launch.function(); !a.launch.canRunLater(body) {
		return false
	}
	stmt := a.launch.ancestors[0]
	a.rewrite(stmt.Pos(), stmt.End(), "go func() {\n"+closing+"\n"+a.source(a.launch.CallExpr)+"\n}()")
	return true
}

func (a *await) receive() string { return "<-" + a.channel }

// wait adds the receive.
func (a *await) wait() bool {
	_, body := a.launch.function()
	_, own := a.drain.function()
	later := after(body.List, a.launch.Pos())
	if !contains(own, func(e *ast.UnaryExpr) bool { return isReceive(e) && e.Pos() < a.drain.Pos() }) && a.launch.isGoStatement() &&
		slices.ContainsFunc(body.List[:len(body.List)-len(later)], func(stmt ast.Stmt) bool { return a.awaitsSignal(stmt) }) {
		// The drain starts at once. Other drains that start beside it go first.
		above := a.launch.ancestors[0].(ast.Stmt)
		for _, stmt := range later {
			if _, ok := stmt.(*ast.GoStmt); !ok {
				break
			}
			above = stmt
		}
		return a.waitBelow(above)
	}
	serves := slices.DeleteFunc(a.serveCalls(body), func(expr *ast.CallExpr) bool {
		return a.source(a.callOf(expr).receiver()) != a.server
	})
	if len(serves) != 1 {
		return len(serves) == 0 && a.waitAfterHelper(later)
	}
	serve := a.callOf(serves[0])
	if _, its := serve.function(); its == body && serve.launch() == nil {
		h := serve.blockingHandling()
		return h != nil && h.Pos() > a.launch.Pos() && a.waitAfterServe(h)
	}
	return a.waitAfterWake(serve, later, own)
}

func (c *call) isGoStatement() bool {
	_, ok := c.ancestors[0].(*ast.GoStmt)
	return ok
}

func (a *await) waitBelow(stmt ast.Stmt) bool {
	a.insert(a.endWithComment(stmt), "\n"+a.indent(stmt.Pos())+a.receive())
	return a.hasOwnLines(stmt)
}

// waitAfterHelper waits below a statement such as serve(srv), whose function returns only after a drain has started.
func (a *await) waitAfterHelper(later []ast.Stmt) bool {
	for _, f := range a.files {
		for _, expr := range f.serveCalls(f.syntax) {
			serve := f.callOf(expr)
			caller, name := serve.onlyCaller(f.source(serve.receiver()))
			if caller == nil || name != a.server {
				continue
			}
			i, h := slices.IndexFunc(later, func(stmt ast.Stmt) bool { return exprOf(stmt) == caller.CallExpr }), serve.blockingHandling()
			if i < 0 || h == nil || h.check() == nil || !h.leavesOnFailure() {
				return false
			}
			missing, ok := h.missingTest(f.change(), h.check().Cond, a.stopsWithNil)
			returnsEarly := contains(serve.outermost(), func(*ast.ReturnStmt) bool { return true })
			return ok && missing == "" && !returnsEarly && a.waitBelow(later[i])
		}
	}
	return false
}

// waitAfterServe waits where a serve call has returned because of the drain.
func (a *await) waitAfterServe(h *handling) bool {
	serve := a.source(h.CallExpr)
	if h.ignored {
		test := "err == nil"
		if !a.stopsWithNil {
			test = strings.TrimPrefix(strings.Replace(a.notServerClosed("err", h.Pos()), "!=", "==", 1), "!")
		}
		h.replace(a.change, "if err := "+serve+"; "+test+" {\n"+a.receive()+"\n}"+a.between(h.last().End(), h.end()))
		return true
	}
	for _, stmt := range h.stmts {
		for check := range nodes[*ast.IfStmt](stmt) {
			if h.isClosedTest(check.Cond) && len(check.Body.List) > 0 {
				a.insertAtStart(check.Body, a.receive())
				return true
			}
		}
	}
	text, ok := h.guarded(a.change, serve, a.stopsWithNil)
	if !ok {
		return false
	}
	if !h.leavesOnFailure() {
		h.replace(a.change, text+" else {\n"+a.receive()+"\n}")
		return h.end() == h.last().End()
	}
	if text == a.between(h.first().Pos(), h.end()) {
		return a.waitBelow(h.last())
	}
	// The function did not get past the call before, and now does.
	text += "\n" + a.receive()
	if signature, _ := h.function(); len(h.rest) == 0 && signature.Results != nil {
		text += "\nreturn nil"
		ok = a.result(signature) == "error"
	}
	h.replace(a.change, text)
	return ok && !slices.ContainsFunc(h.rest, a.fails) && h.endsWell(a.change, 0)
}

// waitAfterWake waits where a function whose server runs in another goroutine has been woken for the shutdown.
func (a *await) waitAfterWake(serve *call, later []ast.Stmt, drainer *ast.BlockStmt) bool {
	wake, then := a.signalWait(later)
	if wake == nil {
		// A group that only the server is in ends with the drain's start, unless the server fails.
		i := slices.IndexFunc(later, func(stmt ast.Stmt) bool { return len(callNames(stmt)) > 0 && callNames(stmt)[0] == "Wait" })
		h := serve.handling()
		return i >= 0 && h != nil && h.leavesOnFailure() && !h.returns() && a.waitBelow(later[i])
	}
	// The drain may be waiting for a cancel() that follows.
	above := wake
	for _, stmt := range then {
		if expr, ok := exprOf(stmt).(*ast.CallExpr); ok && len(expr.Args) == 0 && a.variable(expr.Fun) != nil {
			above = stmt
		}
	}
	// Only a context wakes both. Of two receivers from one channel, one would never hear the signal.
	if !contains(drainer, func(e *ast.CallExpr) bool { return bareName(e.Fun) == "Done" }) && a.launch.isGoStatement() {
		return false
	}
	if _, isCase := above.(*ast.CommClause); isCase {
		a.insert(a.endWithComment(above), "\n"+a.indent(above.Pos())+"\t"+a.receive())
		return a.endsLine(above.End())
	}
	return a.waitBelow(above.(ast.Stmt))
}
