package gofix

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// withoutCancelSince is the release that brought context.WithoutCancel.
const withoutCancelSince = "go1.21"

func addDeadline(c *call, i int, wait time.Duration) *finding.Fix {
	s, arg := c.sharedSite(), c.arg(i)
	if s == nil || arg == nil || !c.meansTheSameAt(arg, s.stmt.Pos()) {
		return nil
	}
	ch := c.change()
	parent := c.source(arg)
	if c.isBackground(arg) {
		parent = s.unendingContext(ch, s.stmt.Pos(), parent)
	}
	ch.replace(arg, s.withTimeout(ch, c.name(), parent, wait))
	return ch.fix(fmt.Sprintf("Give %s a deadline of %s", c.name(), wait))
}

func detachWithDeadline(c *call, i int, wait time.Duration) *finding.Fix {
	s, arg := c.sharedSite(), c.arg(i)
	if s == nil || arg == nil || !c.meansTheSameAt(arg, s.stmt.Pos()) {
		return nil
	}
	ch := c.change()
	parent, ok := ch.detached(arg, s.stmt.Pos())
	if !ok {
		return nil
	}
	ch.replace(arg, s.withTimeout(ch, c.name(), parent, wait))
	return ch.fix(fmt.Sprintf("Give %s %s of its own", c.name(), wait))
}

const detachTitle = "Detach the context from the signal"

func detach(c *call, i int) *finding.Fix {
	arg := c.arg(i)
	if arg == nil {
		return nil
	}
	ch := c.change()
	text, ok := ch.detached(arg, arg.Pos())
	if !ok {
		return nil
	}
	ch.replace(arg, text)
	return ch.fix(detachTitle)
}

// detachResult detaches the context of the return statement at pos, or of the only one in the function there.
func detachResult(f *file, pos finding.Position) *finding.Fix {
	var returns []*ast.ReturnStmt
	for n := range ast.Preorder(f.syntax) {
		if ret, ok := n.(*ast.ReturnStmt); ok && f.startsAt(ret, pos) {
			returns = append(returns, ret)
		} else if _, body := funcParts(n); body != nil && f.startsAt(n, pos) {
			returns = slices.Collect(nodes[*ast.ReturnStmt](body))
		}
	}
	if len(returns) != 1 || len(returns[0].Results) != 1 {
		return nil
	}
	ch, result := f.change(), returns[0].Results[0]
	text, ok := ch.detached(result, result.Pos())
	if !ok {
		return nil
	}
	ch.replace(result, text)
	return ch.fix(detachTitle)
}

// detached returns source, to be used at pos, for a context like ctx that nothing cancels.
func (c *change) detached(ctx ast.Expr, pos token.Pos) (string, bool) {
	if c.isBackground(ctx) || c.isCallOf(ctx, "context", "WithoutCancel") {
		return "", false
	}
	if c.hasGo(withoutCancelSince) {
		return c.qualify("context", "WithoutCancel", pos) + "(" + c.source(ctx) + ")", true
	}
	// An older module gets a new context, if that leaves no variable unused.
	v := c.variable(ctx)
	if v == nil || v.Kind() == types.LocalVar && !contains(c.syntax, func(sel *ast.SelectorExpr) bool { return c.variable(sel.X) == v }) {
		return "", false
	}
	return c.qualify("context", "Background", pos) + "()", true
}

func (f *file) isBackground(e ast.Expr) bool { return f.isCallOf(e, "context", "Background", "TODO") }

// unendingContext returns source, to be used at pos, for a context that nothing cancels: one at hand,
// detached, as other linters want; else background, or a new one if that is empty.
func (c *call) unendingContext(ch *change, pos token.Pos, background string) string {
	if name := c.contextAtHand(pos); name != "" && c.hasGo(withoutCancelSince) {
		return ch.qualify("context", "WithoutCancel", pos) + "(" + name + ")"
	}
	if background == "" {
		return ch.qualify("context", "Background", pos) + "()"
	}
	return background
}

// contextAtHand returns the name of the nearest context that is a parameter or comes from signal.NotifyContext.
func (c *call) contextAtHand(pos token.Pos) string {
	nearest := ""
	consider := func(id *ast.Ident) {
		if obj := c.info.ObjectOf(id); obj != nil && c.lookup(id.Name, pos) == obj {
			nearest = id.Name
		}
	}
	for n := range ast.Preorder(c.outermost()) {
		switch n := n.(type) {
		case *ast.FuncType:
			for _, param := range n.Params.List {
				if _, name := c.member(param.Type, "context"); name == "Context" && len(param.Names) > 0 {
					consider(param.Names[0])
				}
			}
		case *ast.AssignStmt:
			if id, ok := n.Lhs[0].(*ast.Ident); ok && c.info.Defs[id] != nil && c.isCallOf(n.Rhs[0], "os/signal", "NotifyContext") {
				consider(id)
			}
		}
	}
	return nearest
}

// withTimeout makes a context that lasts for wait right before the call, and returns its name.
func (s *site) withTimeout(ch *change, verb, parent string, wait time.Duration) string {
	stem, pos := s.stem(verb), s.stmt.Pos()
	ctx, cancel := s.fresh(stem+"Ctx"), s.fresh(stem+"Cancel")
	if stem == "shutdown" && s.fresh("cancel") == "cancel" {
		cancel = "cancel"
	}
	s.prepare(ch,
		fmt.Sprintf("%s, %s := %s(%s, %s)", ctx, cancel, ch.qualify("context", "WithTimeout", pos), parent, ch.duration(wait, pos)),
		"defer "+cancel+"()")
	return ctx
}

// startTimerLate moves these two statements, with their comments, down to the only use of ctx:
//
//	ctx, cancel := context.WithTimeout(context.Background(), d)
//	defer cancel()
func startTimerLate(c *call, i int, room time.Duration) *finding.Fix {
	s := c.sharedSite()
	if s == nil || c.arg(i) == nil {
		return nil
	}
	ctx := c.variable(c.arg(i))
	if ctx == nil || ctx.Kind() != types.LocalVar || len(c.uses(ctx)) != 1 {
		return nil
	}
	_, declared := c.declaration(ctx)
	assign, ok := declared[1].(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 2 || !c.isCallOf(assign.Rhs[0], "context", "WithTimeout") {
		return nil
	}
	args := ast.Unparen(assign.Rhs[0]).(*ast.CallExpr).Args
	if len(args) != 2 || !c.isBackground(args[0]) || !c.fits(args[1], room) || !c.meansTheSameAt(assign, s.stmt.Pos()) {
		return nil
	}
	cancel := c.variable(assign.Lhs[1])
	deferred, ok := following(assign, declared[2]).(*ast.DeferStmt)
	if !ok || cancel == nil || !within(cancel.Pos(), assign) || c.variable(deferred.Call.Fun) != cancel || len(c.uses(cancel)) != 1 ||
		!c.hasOwnLines(assign) || !c.hasOwnLines(deferred) {
		return nil
	}
	for _, v := range []*types.Var{ctx, cancel} {
		clash := c.types.Scope().Innermost(s.stmt.Pos()).Lookup(v.Name())
		if c.lookup(v.Name(), s.stmt.Pos()) != v || clash != nil && clash != v {
			return nil
		}
	}
	from, to := c.lineStart(withDoc(assign, c.commentAbove(assign))), c.nextLine(deferred.End())
	var lines []string
	for line := range strings.Lines(c.between(from, to)) {
		lines = append(lines, strings.TrimPrefix(strings.TrimRight(line, "\r\n"), c.indent(assign.Pos())))
	}
	ch := c.change()
	ch.splice(from, to, "")
	s.prepare(ch, lines...)
	return ch.fix("Start the timeout when the drain starts")
}

// fits reports whether the duration e is known to be no longer than room.
func (f *file) fits(e ast.Expr, room time.Duration) bool {
	if room == Unlinked {
		return true
	}
	d, ok := f.evaluate(e)
	return ok && d <= float64(room)
}

// evaluate works out a product of numbers, package time's units and the package's own constants.
func (f *file) evaluate(e ast.Expr) (float64, bool) {
	units := map[string]time.Duration{"Millisecond": time.Millisecond, "Second": time.Second, "Minute": time.Minute}
	if _, name := f.member(e, "time"); units[name] != 0 {
		return float64(units[name]), true
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.BasicLit:
		if e.Kind == token.INT || e.Kind == token.FLOAT {
			x, _ := constant.Float64Val(constant.MakeFromLiteral(e.Value, e.Kind, 0))
			return x, true
		}
	case *ast.BinaryExpr:
		x, okX := f.evaluate(e.X)
		y, okY := f.evaluate(e.Y)
		return x * y, okX && okY && e.Op == token.MUL
	case *ast.Ident:
		if obj, ok := f.info.Uses[e].(*types.Const); ok && obj.Pkg() != nil {
			// Constants that name others are left alone: they could go round in a circle.
			g, declared := f.declaration(obj)
			value := initialValue(declared[0], declared[1])
			if value != nil && !contains(value, func(id *ast.Ident) bool { _, ok := f.info.Uses[id].(*types.Const); return ok }) {
				return g.evaluate(value)
			}
		}
	}
	return 0, false
}

// addUnit turns context.WithTimeout(ctx, 30) into context.WithTimeout(ctx, 30*time.Second).
func addUnit(c *call, i int, room time.Duration) *finding.Fix {
	const mostSeconds = 300 // a greater number may well mean milliseconds
	arg := c.arg(i)
	if arg == nil {
		return nil
	}
	n, ok := c.evaluate(arg)
	if !ok || n < 1 || n > mostSeconds || n > room.Seconds() {
		return nil
	}
	ch := c.change()
	ch.insert(arg.End(), "*"+ch.qualify("time", "Second", arg.Pos()))
	return ch.fix("Make the timeout seconds")
}
