package gofix

import (
	"go/ast"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A site is the statement above which a drain's context or timer is made.
type site struct {
	*call
	stmt, parent ast.Node
	// wrapped marks defer f() and go f(), which get a function literal to hold the new lines.
	wrapped bool
}

// site returns where the call's clock can start, or nil if no place is sure to be right before it.
func (c *call) site() *site {
	i := c.statement()
	signature, body := c.function()
	if i < 0 || c.info.Scopes[signature] == nil || c.hasGoto() {
		return nil
	}
	s := &site{call: c, stmt: c.ancestors[i], parent: c.ancestors[i+1]}
	switch s.stmt.(type) {
	case *ast.DeferStmt, *ast.GoStmt:
		s.wrapped = true
		if i != 0 || !c.canRunLater(body) {
			return nil
		}
	default:
		if !c.runsFirstIn(i) {
			return nil
		}
	}
	return s
}

func isLoop(n ast.Node) bool {
	switch n.(type) {
	case *ast.ForStmt, *ast.RangeStmt:
		return true
	}
	return false
}

// loop returns the index in ancestors of the function's innermost loop around the call, or -1.
func (c *call) loop() int {
	for i, n := range c.ancestors {
		if _, isFunc := n.(*ast.FuncLit); isFunc {
			break
		}
		if isLoop(n) {
			return i
		}
	}
	return -1
}

// canRunLater reports whether the operands of a deferred call would be the same when it runs.
func (c *call) canRunLater(body *ast.BlockStmt) bool {
	return c.loop() < 0 && !c.changesAfter(c.CallExpr, body)
}

// changesAfter reports whether root, further down, sets something that has a name which e mentions.
func (f *file) changesAfter(e ast.Expr, root ast.Node) bool {
	return contains(root, func(assign *ast.AssignStmt) bool {
		return assign.Pos() > e.Pos() && slices.ContainsFunc(assign.Lhs, func(target ast.Expr) bool {
			id, isName := target.(*ast.Ident)
			return mentions(e, bareName(target)) && (!isName || f.info.Defs[id] == nil)
		})
	})
}

// inTurn reports whether the call is made for one server after another, as opposed
// to once from a loop that waits for the signal. Their waits would add up.
func (c *call) inTurn() bool {
	i := c.loop()
	if i < 0 {
		return false
	}
	if loop, ok := c.ancestors[i].(*ast.ForStmt); ok && loop.Init == nil && loop.Post == nil {
		return false
	}
	return contains(c.Fun, func(id *ast.Ident) bool {
		obj := c.info.Uses[id]
		return obj != nil && within(obj.Pos(), c.ancestors[i])
	})
}

// sharedSite is site for a context, which the servers of a loop can share.
func (c *call) sharedSite() *site {
	s := c.site()
	if s == nil || !c.inTurn() {
		return s
	}
	i := c.loop()
	s.stmt, s.parent = c.ancestors[i], c.ancestors[i+1]
	loop, isRange := s.stmt.(*ast.RangeStmt)
	waits := isRange && loop.Value == nil || contains(s.stmt, isReceive) // one variable may range over a channel
	if waits || statements(s.parent) == nil {
		return nil
	}
	return s
}

// prepare puts lines right before the call, and at the time that it runs.
func (s *site) prepare(ch *change, lines ...string) {
	if !s.wrapped {
		ch.insertAbove(s.stmt, s.parent, lines...)
		return
	}
	newline := "\n" + ch.spread(s.stmt, s.parent)
	ch.insert(s.Pos(), "func() {"+newline+"\t"+strings.Join(lines, newline+"\t")+newline+"\t")
	ch.insert(s.End(), newline+"}()")
}

// stem returns the start of the names of the call's new variables. Other calls
// of the function, whose fixes may be applied along with this one, get other stems.
func (s *site) stem(verb string) string {
	_, body := s.function()
	receiver := func(expr *ast.CallExpr) string {
		if sel, ok := ast.Unparen(expr.Fun).(*ast.SelectorExpr); ok {
			return lowerFirst(bareName(sel.X))
		}
		return ""
	}
	alone, ordinal := true, 1
	for other := range nodes[*ast.CallExpr](body) {
		if other != s.CallExpr && bareName(other.Fun) == s.name() {
			alone = false
			if other.Pos() < s.Pos() && receiver(other) == receiver(s.CallExpr) {
				ordinal++
			}
		}
	}
	if !alone {
		verb = receiver(s.CallExpr) + verb
	}
	if ordinal > 1 {
		verb += strconv.Itoa(ordinal)
	}
	return lowerFirst(verb)
}

func lowerFirst(s string) string {
	if s == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToLower(first)) + s[size:]
}
