package gofix

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// cancelSince is the release that gave exec.Cmd its Cancel and WaitDelay.
const cancelSince = "go1.20"

// A command is the statement cmd := exec.Command(…), whose variable is never set again.
type command struct {
	*call
	stmt  *ast.AssignStmt
	ident string
}

func (c *call) command() *command {
	stmt, ok := c.ancestors[0].(*ast.AssignStmt)
	if !ok || stmt.Tok != token.DEFINE || len(stmt.Lhs) != 1 || c.statement() != 0 || !c.hasOwnLines(stmt) || !c.hasGo(cancelSince) {
		return nil
	}
	cmd := &command{call: c, stmt: stmt, ident: bareName(stmt.Lhs[0])}
	if cmd.use(".Cancel") != nil || contains(c.outermost(), func(other *ast.AssignStmt) bool {
		return other != stmt && slices.ContainsFunc(other.Lhs, func(target ast.Expr) bool { return c.variable(target) == c.variable(stmt.Lhs[0]) })
	}) {
		return nil
	}
	return cmd
}

// use returns the first mention of a member of the command, such as ".Process.Signal", or nil.
func (c *command) use(member string) *ast.SelectorExpr {
	for sel := range nodes[*ast.SelectorExpr](c.ancestors[1]) {
		if c.source(sel) == c.ident+member {
			return sel
		}
	}
	return nil
}

// set adds a line below the statement that sets one of the command's fields.
func (c *command) set(ch *change, field, value string) {
	ch.insert(c.endWithComment(c.stmt), fmt.Sprintf("\n%s%s.%s = %s", c.indent(c.stmt.Pos()), c.ident, field, value))
}

func (c *command) setCancel(ch *change) {
	c.set(ch, "Cancel", fmt.Sprintf("func() error { return %s.Process.Signal(%s) }", c.ident, ch.qualify("syscall", "SIGTERM", c.stmt.End())))
}

// cancelWithSigterm has the context of exec.CommandContext send SIGTERM, and SIGKILL only after wait.
func cancelWithSigterm(c *call, wait time.Duration) *finding.Fix {
	cmd := c.command()
	if cmd == nil {
		return nil
	}
	// The program sends a signal itself, and many a child takes a second one for an order to exit at once.
	if cmd.use(".Process.Signal") != nil {
		return detach(c, 0)
	}
	ch := c.change()
	cmd.setCancel(ch)
	if cmd.use(".WaitDelay") == nil {
		cmd.set(ch, "WaitDelay", ch.loneDuration(wait, cmd.stmt.End()))
	}
	return ch.fix("Send the child SIGTERM, and give it time to end")
}

// forwardSigterm passes SIGTERM on to a child that its function runs to the end. It sets no WaitDelay, as
// the child has its own deadline, and leaves SIGINT alone, which a terminal sends to the child as well.
func forwardSigterm(c *call) *finding.Fix {
	cmd := c.command()
	if cmd == nil || c.name() != "Command" || len(c.Args) == 0 || c.repeats() || c.hasGoto() {
		return nil
	}
	wait := cmd.wait()
	if wait == nil {
		return nil
	}
	ch, pos := c.change(), cmd.stmt.Pos()
	ctx, stop := c.fresh("ctx", "signalCtx"), c.fresh("stop", "stopSignals")
	ch.declareAbove(cmd.stmt, fmt.Sprintf("%s, %s := %s(%s, %s)\ndefer %[2]s()\n",
		ctx, stop, ch.qualify("os/signal", "NotifyContext", pos), c.unendingContext(ch, pos, ""), ch.qualify("syscall", "SIGTERM", pos)))
	ch.splice(c.Fun.End(), c.Lparen+1, "Context("+ctx+", ")
	cmd.setCancel(ch)
	// After Cancel, a child that ends well makes Wait return the context's error.
	if check := wait.check(); check != nil {
		if _, ok := wait.excludes(check.Cond); ok {
			at := check.Cond.End()
			ch.insert(at, fmt.Sprintf(" && !%s(%s, %s)", ch.qualify("errors", "Is", at), wait.err, ch.qualify("context", "Canceled", at)))
		}
	}
	return ch.fix("Pass SIGTERM on to the child")
}

// wait returns the handling of the Run or Wait that follows in the command's own list of statements, or nil.
func (c *command) wait() *handling {
	for expr := range nodes[*ast.CallExpr](c.ancestors[1]) {
		if callee := c.source(expr.Fun); callee == c.ident+".Run" || callee == c.ident+".Wait" {
			if h := c.callOf(expr).handling(); h != nil && slices.Contains(statements(c.ancestors[1]), h.first()) {
				return h
			}
		}
	}
	return nil
}
