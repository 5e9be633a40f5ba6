package gofix

import (
	"fmt"
	"go/ast"
	"slices"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// addShutdown writes the whole shutdown of a program that handles no signal.
func addShutdown(c *call, library string, wait time.Duration) *finding.Fix {
	ch := c.change()
	s := c.server(ch, library)
	if _, body := c.function(); s == nil || body == nil || c.hasGoto() {
		return nil
	}
	if launch := c.launch(); launch != nil {
		return addShutdownBelow(c, ch, s, launch, wait)
	}
	h := c.wholeHandling(ch, library)
	if h == nil {
		return nil
	}
	if slices.ContainsFunc(h.rest, c.subscribes) {
		return serveInBackground(h, ch, s)
	}
	return serveUntil(h, ch, s, c.subscribe(ch), wait)
}

// blockingHandling returns the handling of a serve call that its function always makes, or nil.
func (c *call) blockingHandling() *handling {
	h := c.handling()
	if _, body := c.function(); h == nil || !slices.Contains(body.List, h.first()) {
		return nil
	}
	return h
}

// wholeHandling returns the handling of a serve call that may stand in a branch, or nil.
// It takes in the server's other serve call, which would else be left with no shutdown.
func (c *call) wholeHandling(ch *change, library string) *handling {
	if twins := c.twins(); len(twins) > 1 {
		return forkHandling(ch, twins, library)
	}
	h := c.handling()
	if h == nil || h.onlyAssigns() || c.repeats() {
		return nil
	}
	return h
}

// isFollowed reports whether anything runs after the branch that the handling stands in.
func (h *handling) isFollowed() bool {
	_, body := h.function()
	around := h.ancestors[h.statement()+1:]
	for i := 0; h.fork == nil && around[i] != body; i++ {
		switch around[i].(type) {
		case *ast.CaseClause, *ast.CommClause:
		default:
			if following(around[i], around[i+1]) != nil {
				return true
			}
		}
	}
	return false
}

func (f *file) subscribes(stmt ast.Stmt) bool {
	return contains(stmt, func(expr *ast.CallExpr) bool { return f.isCallOf(expr, "os/signal", "Notify", "NotifyContext") })
}

// A subscription is source that asks for the stop signals and waits for one.
type subscription struct {
	// start is empty if the program already subscribes.
	start   string
	receive string
	// release gives the signals their default action back. It may be empty.
	release string
	// ctx is the context that the signal cancels, or empty.
	ctx string
}

func (c *call) subscribe(ch *change) subscription {
	pos := c.Pos()
	signals := ch.qualify("os", "Interrupt", pos) + ", " + ch.qualify("syscall", "SIGTERM", pos)
	const why = " // A second signal now ends the process at once.\n"
	if !c.hasGo("go1.16") {
		quit := c.fresh("quit")
		return subscription{
			start:   fmt.Sprintf("%s := make(chan %s, 1)\n%s(%[1]s, %[4]s)\n", quit, ch.qualify("os", "Signal", pos), ch.qualify("os/signal", "Notify", pos), signals),
			receive: "<-" + quit, release: ch.qualify("os/signal", "Stop", pos) + "(" + quit + ")" + why,
		}
	}
	// A context at hand is no parent: its end would now stop the server, which it never did.
	ctx, stop := c.fresh("ctx", "signalCtx"), c.fresh("stop", "stopSignals")
	return subscription{
		start:   fmt.Sprintf("%s, %s := %s(%s, %s)\ndefer %[2]s()\n", ctx, stop, ch.qualify("os/signal", "NotifyContext", pos), c.unendingContext(ch, pos, ""), signals),
		receive: "<-" + ctx + ".Done()", release: stop + "()" + why, ctx: ctx,
	}
}

// parent returns what makes the source of the context from which a drain's is made.
func (sub subscription) parent(ch *change, c *call) func() string {
	return func() string {
		if sub.ctx != "" && c.hasGo(withoutCancelSince) {
			return ch.qualify("context", "WithoutCancel", c.Pos()) + "(" + sub.ctx + ")"
		}
		return c.unendingContext(ch, c.Pos(), "")
	}
}

// serveUntil turns a serve call that blocks into
//
//	serveErr := make(chan error, 1)
//	go func() { serveErr <- srv.ListenAndServe() }()
//	select {
//	case err := <-serveErr:
//		// what the program did with the error
//	case <-ctx.Done():
//		// the drain
//	}
func serveUntil(h *handling, ch *change, s *server, sub subscription, wait time.Duration) *finding.Fix {
	// What follows the call has only ever run after a failure, and may say so.
	h.extend(h.fails)
	signature, _ := h.function()
	result := h.result(signature)
	end, tail, ok := endingFor(result, len(h.rest) == 0)
	if h.isFollowed() {
		// What follows the branch has never run after the server.
		if ok = ok && len(h.rest) == 0 && h.leavesOnFailure(); result == "" {
			tail = "\nreturn"
		}
	}
	// In a select, a break would leave something else.
	breaks := slices.ContainsFunc(h.stmts, func(stmt ast.Stmt) bool { return contains(stmt, func(*ast.BranchStmt) bool { return true }) })
	if !ok || breaks || h.declaresForRest() || !h.endsWell(ch, 0) {
		return nil
	}
	serveErr := h.fresh("serveErr")
	var text strings.Builder
	if sub.start != "" {
		text.WriteString(sub.start + "\n")
	}
	send := serveErr + " <- " + s.serve
	if h.fork != nil {
		send = h.fork.send(serveErr)
	}
	fmt.Fprintf(&text, "%s%s := make(chan error, 1)\ngo func() { %s }()\n\n", s.declaration, serveErr, send)
	bind, failure := h.onFailure(ch, s, result)
	fmt.Fprintf(&text, "select {\ncase %s<-%s:\n%s\ncase %s:\n%s%s%s\n}",
		bind, serveErr, failure, sub.receive, sub.release, s.drain(ch, h.call, sub.parent(ch, h.call), wait, end), tail)
	ch.rewrite(h.first().Pos(), h.end(), ch.apart(h.first())+text.String())
	return ch.fix(fmt.Sprintf("Serve until SIGTERM, and then drain for up to %s", wait))
}

// onFailure returns the assignment and the statements for the case that the server ends by itself.
func (h *handling) onFailure(ch *change, s *server, result string) (bind, statements string) {
	if h.fork != nil {
		bind, statements = h.fork.arms[0].onFailure(ch, s, result)
		return bind, strings.TrimSpace(statements + "\n" + h.trimmed(h.fork.last.End(), h.end()))
	}
	if h.ignored {
		rest := h.between(h.first().End(), h.end())
		if result == "error" && len(h.stmts) == 1 {
			return "err := ", "return err" + rest
		}
		// A port that is taken must not look like a clean shutdown.
		if len(h.stmts) == 1 {
			return "err := ", ch.logFatal(h.Pos()) + rest
		}
		return "", strings.TrimSpace(rest)
	}
	// Only gRPC ever serves nil.
	if check := h.check(); check != nil && !s.isGRPC && h.hasOwnLines(check) && !h.hasComment(h.first().Pos(), check.Body.Pos()) {
		if test, ok := h.excludes(check.Cond); ok && !test.isClosed && mentions(check.Body, h.err) {
			return h.bind(), h.trimmed(check.Body.Lbrace+1, check.Body.Rbrace) + h.between(check.End(), h.end())
		}
	}
	return h.bind(), h.afterBind()
}

// declaresForRest reports whether a later statement uses something that the handling declares.
func (h *handling) declaresForRest() bool {
	return slices.ContainsFunc(h.rest, func(stmt ast.Stmt) bool {
		return contains(stmt, func(id *ast.Ident) bool {
			obj := h.info.Uses[id]
			return obj != nil && h.first().Pos() <= obj.Pos() && obj.Pos() < h.last().End()
		})
	})
}

// serveInBackground moves a serve call to a goroutine, so that the shutdown which is written below it runs.
func serveInBackground(h *handling, ch *change, s *server) *finding.Fix {
	// The error of a variable that is shared with the function would be a race.
	if len(h.twins()) > 1 || h.returns() || h.declaresForRest() || h.assign != nil && h.info.Defs[h.assign.Lhs[0].(*ast.Ident)] == nil || slices.ContainsFunc(h.stmts, h.subscribes) {
		return nil
	}
	text, ok := h.guarded(ch, s.serve, s.isGRPC)
	if !ok || !h.leavesOnFailure() {
		return nil
	}
	h.replace(ch, s.declaration+"go func() {\n"+text+"\n}()")
	return ch.fix("Serve in a goroutine, so that the shutdown below it runs")
}
