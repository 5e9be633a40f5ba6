package gofix

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// selector returns the x.f of a call x.f() that has no arguments, if the library
// that gives x its f also gives it the other method. Else it returns nil.
func (c *call) selector(other string) *ast.SelectorExpr {
	sel, ok := ast.Unparen(c.Fun).(*ast.SelectorExpr)
	if !ok || len(c.Args) > 0 || !token.IsIdentifier(other) {
		return nil
	}
	// Only this package's types are known. Its interface may lack the method,
	// and its wrapper may have one of its own, which could be the caller.
	if t := c.info.TypeOf(sel.X); t != nil {
		for _, name := range []string{sel.Sel.Name, other} {
			if own, _, _ := types.LookupFieldOrMethod(t, true, c.types, name); own != nil {
				return nil
			}
		}
	}
	return sel
}

// stopOnTimer turns srv.GracefulStop() or srv.Stop() into
//
//	stopTimer := time.AfterFunc(wait, srv.Stop)
//	defer stopTimer.Stop()
//	srv.GracefulStop()
func stopOnTimer(c *call, drain, stop string, wait time.Duration) *finding.Fix {
	other, verb := stop, "Stop"
	if c.name() == stop {
		other, verb = drain, "Drain"
	}
	s, sel := c.site(), c.selector(other)
	// The receiver is written twice, so it must not be the result of a call.
	if s == nil || sel == nil || c.inTurn() || contains(sel.X, func(*ast.CallExpr) bool { return true }) {
		return nil
	}
	ch, pos := c.change(), s.stmt.Pos()
	timer := s.fresh(s.stem(verb) + "Timer")
	s.prepare(ch,
		fmt.Sprintf("%s := %s(%s, %s.%s)", timer, ch.qualify("time", "AfterFunc", pos), ch.duration(wait, pos), c.source(sel.X), stop),
		"defer "+timer+".Stop()")
	if c.name() == stop {
		ch.replace(sel.Sel, drain)
	}
	return ch.fix(fmt.Sprintf("Call %s, and %s after %s", drain, stop, wait))
}

// callWithContext turns srv.Close() into srv.Shutdown(ctx), with a new ctx.
func callWithContext(c *call, method string, wait time.Duration) *finding.Fix {
	s, sel := c.sharedSite(), c.selector(method)
	if s == nil || sel == nil {
		return nil
	}
	verb := "Drain"
	if c.name() != "Close" {
		verb = c.name()
	}
	ch := c.change()
	ch.replace(sel.Sel, method)
	ch.insert(c.Rparen, s.withTimeout(ch, verb, s.freshContext(ch, ""), wait))
	return ch.fix(fmt.Sprintf("Call %s with a deadline of %s", method, wait))
}

// callWithTimeout turns app.Shutdown() into app.ShutdownWithTimeout(wait).
func callWithTimeout(c *call, method string, wait time.Duration) *finding.Fix {
	sel := c.selector(method)
	if sel == nil || c.inTurn() {
		return nil
	}
	ch := c.change()
	ch.replace(sel.Sel, method)
	ch.insert(c.Rparen, strings.Replace(ch.duration(wait, c.Pos()), "*", " * ", 1)) // as gofmt has a lone argument
	return ch.fix(fmt.Sprintf("Call %s with %s", method, wait))
}
