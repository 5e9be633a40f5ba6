package gofix

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// selector returns the x.f of a call x.f() that has no arguments, if the library
// that gives x its f also gives it the other method. Else it returns nil.
func (c *call) selector(other string) *ast.SelectorExpr {
	sel, ok := ast.Unparen(c.Fun).(*ast.SelectorExpr)
	if !ok || len(c.Args) > 0 || !token.IsIdentifier(other) || c.hasOwnMethod(sel, other) {
		return nil
	}
	return sel
}

// hasOwnMethod reports whether the x of x.f has f, or the other method, from a type of this package.
// Such an interface may lack the other, and such a wrapper's own could be the caller.
func (f *file) hasOwnMethod(sel *ast.SelectorExpr, other string) bool {
	t := f.info.TypeOf(sel.X)
	return t != nil && slices.ContainsFunc([]string{sel.Sel.Name, other}, func(name string) bool {
		own, _, _ := types.LookupFieldOrMethod(t, true, f.types, name)
		return own != nil
	})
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

// stopValueOnTimer turns the method value srv.GracefulStop, which starts at pos, into a function that also has the timer.
func stopValueOnTimer(f *file, m finding.FixRequest, wait time.Duration) *finding.Fix {
	for sel := range nodes[*ast.SelectorExpr](f.syntax) {
		if !f.startsAt(sel, m.Pos) || sel.Sel.Name != m.Callee {
			continue
		}
		// The receiver is now read twice, and later.
		around := f.pathTo(sel.Pos(), sel.End())
		if f.hasOwnMethod(sel, m.Method) || contains(sel.X, func(*ast.CallExpr) bool { return true }) || slices.ContainsFunc(around, isLoop) ||
			f.changesAfter(sel, around[len(around)-2]) {
			return nil
		}
		ch, timer := f.change(), unique("stopTimer", func(name string) bool { return mentions(sel, name) })
		newline := "\n" + f.indent(sel.Pos())
		ch.replace(sel, "func() {"+newline+"\t"+strings.Join([]string{
			fmt.Sprintf("%s := %s(%s, %s.%s)", timer, ch.qualify("time", "AfterFunc", sel.Pos()), ch.duration(wait, sel.Pos()), f.source(sel.X), m.Method),
			"defer " + timer + ".Stop()",
			f.source(sel) + "()",
		}, newline+"\t")+newline+"}")
		return ch.fix(fmt.Sprintf("Call %s, and %s after %s", m.Callee, m.Method, wait))
	}
	return nil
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
	ch.insert(c.Rparen, s.withTimeout(ch, verb, s.unendingContext(ch, s.stmt.Pos(), ""), wait))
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
	ch.insert(c.Rparen, ch.loneDuration(wait, c.Pos()))
	return ch.fix(fmt.Sprintf("Call %s with %s", method, wait))
}
