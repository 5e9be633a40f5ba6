package gofix

import (
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// A newDrain is a drain that is to follow the program's own wait for the signal.
type newDrain struct {
	*server
	wait time.Duration
	// woke is where that wait is, if the analysis knows.
	woke finding.Position
}

// drainOnSignal adds the drain to a program that catches the signal and has none.
func drainOnSignal(c *call, library string, woke finding.Position, wait time.Duration) *finding.Fix {
	ch := c.change()
	s := c.server(ch, library)
	if _, body := c.function(); s == nil || body == nil || c.hasGoto() {
		return nil
	}
	d := newDrain{server: s, wait: wait, woke: woke}
	if launch := c.launch(); launch != nil {
		_, body := launch.function()
		if !c.drainAfterWait(ch, d, after(body.List, launch.Pos()), func(at token.Pos) bool { return c.prepareBackground(ch, s, launch, at) }) {
			return nil
		}
		return ch.fix(drainTitle(wait))
	}
	if launch, name := c.onlyCaller(c.source(c.receiver())); launch != nil && launch.isGoStatement() {
		return drainLaunched(c, d, launch, name)
	}
	if h := c.blockingHandling(); h != nil {
		if slices.ContainsFunc(h.rest, func(stmt ast.Stmt) bool { return c.awaitsSignal(stmt) }) {
			return serveInBackground(h, ch, s)
		}
		if handler := h.exitingHandler(); handler != nil {
			if len(c.twins()) > 1 || !drainInHandler(h, ch, d, handler) {
				return nil
			}
			return ch.fix(drainTitle(wait))
		}
	}
	if h, ctx := c.wholeHandling(ch, library), c.contextAtHand(c.Pos()); h != nil && ctx != "" {
		return serveUntil(h, ch, s, subscription{receive: "<-" + ctx + ".Done()", ctx: ctx}, wait)
	}
	return nil
}

func drainTitle(wait time.Duration) string {
	return fmt.Sprintf("Drain the server for up to %s after the signal", wait)
}

// after returns the statements of a list that start after pos.
func after(list []ast.Stmt, pos token.Pos) []ast.Stmt {
	if i := slices.IndexFunc(list, func(stmt ast.Stmt) bool { return stmt.Pos() > pos }); i >= 0 {
		return list[i:]
	}
	return nil
}

var saysItIsOver = regexp.MustCompile(`(?i)stopped|exited|exiting|done|bye|complete|finished`)

// drainAfterWait puts the drain after the wait for the signal among some statements, if ready agrees to the place.
// A line that announces the shutdown stays before it, and so does a sleep, which lets traffic move elsewhere.
func (c *call) drainAfterWait(ch *change, d newDrain, list []ast.Stmt, ready func(token.Pos) bool) bool {
	drainAt := func(pos token.Pos) string {
		return d.drain(ch, c, func() string { return c.unendingContext(ch, pos, "") }, d.wait, logsError)
	}
	above, then := c.signalWait(list)
	var before ast.Stmt
	if above == nil {
		above, then, before = c.wakeAt(list, d.woke)
	}
	if before != nil {
		ch.declareAbove(before, drainAt(before.Pos())+"\n")
		return ready(before.Pos())
	}
	if above == nil {
		return false
	}
	_, isCase := above.(*ast.CommClause)
	indent := c.indent(above.Pos())
	if isCase {
		indent += "\t"
	}
	announcing := true
	for _, stmt := range then {
		announcing = announcing && (c.releasesSignals(stmt) || logs(stmt) && !c.exits(stmt) && !saysItIsOver.MatchString(c.source(stmt)))
		if announcing || c.isCallOf(exprOf(stmt), "time", "Sleep") {
			above = stmt
		}
	}
	at := c.endWithComment(above)
	if !c.endsLine(above.End()) || !ready(above.End()-1) {
		return false
	}
	gap := "\n\n"
	if isCase {
		gap = "\n"
	}
	ch.insert(at, gap+indent+ch.format(drainAt(above.End()-1), indent))
	return true
}

// exitingHandler returns the goroutine above the call that waits for the signal and ends the process, or nil.
func (h *handling) exitingHandler() *ast.GoStmt {
	_, body := h.function()
	for _, stmt := range body.List[:slices.Index(body.List, h.first())] {
		if launch, ok := stmt.(*ast.GoStmt); ok {
			if _, own := funcParts(launch.Call.Fun); own != nil && h.awaitsSignal(own) && h.exits(own.List[len(own.List)-1]) {
				return launch
			}
		}
	}
	return nil
}

// drainInHandler drains a server that blocks its function from the goroutine that ends the process, and has the function wait for that.
func drainInHandler(h *handling, ch *change, s newDrain, handler *ast.GoStmt) bool {
	_, own := funcParts(handler.Call.Fun)
	needed := ast.Node(h.CallExpr)
	if s.declaration == "" {
		needed = s.value
	}
	text, ok := h.guarded(ch, s.serve, s.isGRPC)
	if !ok || !h.leavesOnFailure() || len(h.rest) > 1 || len(h.rest) == 1 && !isReturn(h.rest[0]) || !h.hasOwnLines(handler) {
		return false
	}
	// The goroutine needs the server, so the server is declared above it.
	_, body := h.function()
	between := after(body.List[:slices.Index(body.List, h.first())], handler.Pos())
	declaration := s.declaration
	if !h.meansTheSameAt(needed, handler.Pos()) {
		if s.declaration != "" || len(between) == 0 || !h.canRiseAbove(between[0], handler) || !within(h.declaredAt(needed), between[0]) {
			return false
		}
		from, to := withDoc(between[0], h.commentAbove(between[0])), h.endWithComment(between[0])
		declaration = h.between(from, to) + "\n"
		ch.splice(h.lineStart(from), h.nextLine(to), "")
		between = between[1:]
	}
	if slices.ContainsFunc(between, func(stmt ast.Stmt) bool { return assignsTo(stmt, needed) }) {
		return false
	}
	if declaration != "" {
		ch.declareAbove(handler, declaration)
	}
	end := h.end()
	if len(h.rest) == 1 {
		end = h.endWithComment(h.rest[0])
	}
	ch.rewrite(h.first().Pos(), end, text+"\nselect {} // The goroutine above ends the process once the drain is over.")
	return h.drainAfterWait(ch, s, own.List, func(pos token.Pos) bool {
		return !contains(own, func(id *ast.Ident) bool { return h.info.Defs[id] != nil && id.Pos() < pos && mentions(needed, id.Name) })
	})
}

// canRiseAbove reports whether stmt is a declaration that can be moved above the go statement before it.
func (f *file) canRiseAbove(stmt ast.Stmt, launch *ast.GoStmt) bool {
	assign, ok := stmt.(*ast.AssignStmt)
	return ok && assign.Tok == token.DEFINE && len(assign.Lhs) == 1 && f.hasOwnLines(stmt) && !mentions(launch, bareName(assign.Lhs[0]))
}

// declaredAt returns where the variable that n names is declared, or no position.
func (f *file) declaredAt(n ast.Node) token.Pos {
	if e, ok := n.(ast.Expr); ok && f.variable(e) != nil {
		return f.variable(e).Pos()
	}
	return token.NoPos
}
