package gofix

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

const unixPath = "golang.org/x/sys/unix"

// A signalList is the signals of a subscription, written out in one place.
type signalList struct {
	*file
	signals []ast.Expr
}

// signalsFrom finds the list that a call passes from argument first on:
//
//	signal.Notify(c, a, b)
//	signal.Notify(c, []os.Signal{a, b}...)
//	list := []os.Signal{a, b}; signal.Notify(c, list...)
func signalsFrom(c *call, first int) (signalList, bool) {
	if first >= len(c.Args) {
		return signalList{}, false
	}
	if !c.Ellipsis.IsValid() {
		return signalList{c.file, c.Args[first:]}, true
	}
	f, value := c.file, c.Args[len(c.Args)-1]
	if v := c.variable(value); v != nil {
		// Any other use, or another package's, may set the list or give it another meaning.
		if len(c.uses(v)) > 1 || v.Exported() && c.types.Name() != "main" {
			return signalList{}, false
		}
		var declared []ast.Node
		f, declared = c.declaration(v)
		value = initialValue(declared[0], declared[1])
	}
	literal, ok := value.(*ast.CompositeLit)
	if !ok || len(literal.Elts) == 0 {
		return signalList{}, false
	}
	return signalList{f, literal.Elts}, true
}

// initialValue returns the value that a declaration gives to one of its names, or nil.
func initialValue(name, declaration ast.Node) ast.Expr {
	switch d := declaration.(type) {
	case *ast.AssignStmt:
		if len(d.Lhs) == len(d.Rhs) {
			return d.Rhs[slices.IndexFunc(d.Lhs, func(e ast.Expr) bool { return e == name })]
		}
	case *ast.ValueSpec:
		if len(d.Names) == len(d.Values) {
			return d.Values[slices.IndexFunc(d.Names, func(id *ast.Ident) bool { return id == name })]
		}
	}
	return nil
}

func (f *file) signalName(e ast.Expr) string {
	_, name := f.member(e, "os", "syscall", unixPath)
	return name
}

func (f *file) isKill(e ast.Expr) bool {
	return f.signalName(e) == "Kill" || f.signalName(e) == "SIGKILL"
}

func (f *file) isUncatchable(e ast.Expr) bool { return f.isKill(e) || f.signalName(e) == "SIGSTOP" }

// canRemove reports whether it is sure what taking signal away does to its
// import. It is not after a dot import, nor if only other fixes' signals would be left.
func (l signalList) canRemove(signal ast.Expr) bool {
	sel, ok := ast.Unparen(signal).(*ast.SelectorExpr)
	if !ok {
		return false
	}
	shared := false
	for other := range nodes[*ast.SelectorExpr](l.syntax) {
		if id, ok := other.X.(*ast.Ident); !ok || l.info.Uses[id] != l.info.Uses[sel.X.(*ast.Ident)] {
			continue
		}
		if !l.isUncatchable(other) {
			return true
		}
		shared = shared || !slices.Contains(l.signals, ast.Expr(other))
	}
	return !shared
}

// remove takes the signals that match out of the list, of which one must be left.
func (l signalList) remove(c *change, match func(ast.Expr) bool) bool {
	kept := slices.IndexFunc(l.signals, func(e ast.Expr) bool { return !match(e) })
	if kept < 0 {
		return false // an empty list asks for every signal
	}
	for i, signal := range l.signals {
		if !match(signal) {
			continue
		}
		var from, to token.Pos
		switch {
		case l.hasOwnLines(signal):
			from, to = l.lineStart(signal.Pos()), l.nextLine(signal.End())
		case i < kept:
			from, to = signal.Pos(), l.signals[i+1].Pos()
		default:
			from, to = l.signals[i-1].End(), signal.End()
		}
		if !l.canRemove(signal) || !l.hasOwnLines(signal) && l.hasComment(from, to) {
			return false
		}
		c.splice(from, to, "")
	}
	return true
}

// signalsAt finds the list whose first signal is at pos: the last arguments of a call, or the elements of a literal.
func signalsAt(f *file, pos finding.Position) (signalList, bool) {
	for n := range ast.Preorder(f.syntax) {
		var list []ast.Expr
		switch n := n.(type) {
		case *ast.CallExpr:
			list = n.Args
		case *ast.CompositeLit:
			list = n.Elts
		}
		i := slices.IndexFunc(list, func(e ast.Expr) bool { return f.signalName(e) != "" && f.startsAt(e, pos) })
		if i >= 0 {
			return signalList{f, list[i:]}, !slices.ContainsFunc(list[i:], func(e ast.Expr) bool { return f.signalName(e) == "" })
		}
	}
	return signalList{}, false
}

// addSigterm adds to a list, if one has been found.
func addSigterm(list signalList, found bool) *finding.Fix {
	if !found || slices.ContainsFunc(list.signals, func(e ast.Expr) bool { return list.signalName(e) == "SIGTERM" }) {
		return nil
	}
	last := list.signals[len(list.signals)-1]
	from := "syscall"
	if importPath, _ := list.member(last, unixPath); importPath != "" {
		from = unixPath
	}
	ch := list.change()
	sigterm := ch.qualify(from, "SIGTERM", last.Pos())
	i := slices.IndexFunc(list.signals, list.isKill)
	if i < 0 || !list.canRemove(list.signals[i]) {
		ch.appendTo(last, sigterm)
		return ch.fix("Add SIGTERM")
	}
	kill := list.signals[i]
	ch.replace(kill, sigterm)
	if !list.remove(ch, func(e ast.Expr) bool { return e != kill && list.isUncatchable(e) }) {
		return nil
	}
	return ch.fix("Replace SIGKILL with SIGTERM")
}

func dropUncatchable(c *call, first int) *finding.Fix {
	list, ok := signalsFrom(c, first)
	if !ok || !slices.ContainsFunc(list.signals, list.isUncatchable) {
		return nil
	}
	ch := list.change()
	if !list.remove(ch, list.isUncatchable) {
		return nil
	}
	return ch.fix("Drop the signal that cannot be caught")
}

func listSignals(c *call) *finding.Fix {
	if len(c.Args) != 1 || c.Ellipsis.IsValid() {
		return nil
	}
	ch := c.change()
	ch.appendTo(c.Args[0], ch.qualify("syscall", "SIGINT", c.Pos())+", "+ch.qualify("syscall", "SIGTERM", c.Pos()))
	return ch.fix("Ask for SIGINT and SIGTERM only")
}

func bufferChannel(c *call) *finding.Fix {
	ch := c.change()
	switch {
	case c.name() != "make":
		return nil
	case len(c.Args) == 1:
		ch.insert(c.Args[0].End(), ", 1")
	case len(c.Args) == 2 && c.source(c.Args[1]) == "0":
		ch.replace(c.Args[1], "1")
	default:
		return nil
	}
	return ch.fix("Give the channel room for one signal")
}
