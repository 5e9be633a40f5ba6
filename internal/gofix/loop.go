package gofix

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

// leaveLoop gives a label to the loop that waits on the line of pos, and to the
// break that ends its case for SIGTERM, which leaves only the switch or the select.
func leaveLoop(f *file, pos finding.Position) *finding.Fix {
	var loop ast.Node
	for n := range ast.Preorder(f.syntax) {
		if isLoop(n) && f.line(n.Pos()) <= pos.Line && pos.Line <= f.line(n.End()) {
			loop = n
		}
	}
	if loop == nil || !f.startsLine(loop.Pos()) {
		return nil
	}
	around := f.pathTo(loop.Pos(), loop.End())
	// A function that ends in the loop may have no return statement.
	if signature, _ := funcParts(around[2]); signature == nil || signature.Results != nil && following(loop, around[1]) == nil {
		return nil
	}
	breaks := f.stopBreaks(loop)
	if len(breaks) != 1 {
		return nil
	}
	ch, label := f.change(), unique("signals", func(name string) bool {
		return contains(around[2], func(stmt *ast.LabeledStmt) bool { return stmt.Label.Name == name })
	})
	indent := f.indent(loop.Pos())
	ch.insert(f.lineStart(withDoc(loop, f.commentAbove(loop))), indent[:max(len(indent)-1, 0)]+label+":\n")
	ch.insert(breaks[0].End(), " "+label)
	return ch.fix("Have the break leave the loop")
}

// stopBreaks returns each plain break that ends a case which the stop signal takes.
func (f *file) stopBreaks(loop ast.Node) []ast.Stmt {
	var breaks []ast.Stmt
	consider := func(list []ast.Stmt) {
		if len(list) == 0 {
			return
		}
		if last, ok := list[len(list)-1].(*ast.BranchStmt); ok && last.Tok == token.BREAK && last.Label == nil {
			breaks = append(breaks, last)
		}
	}
	for clause := range nodes[*ast.CommClause](loop) {
		if clause.Comm != nil && f.awaitsSignal(clause.Comm) {
			consider(clause.Body)
		}
	}
	for choice := range nodes[*ast.SwitchStmt](loop) {
		var taken *ast.CaseClause
		onSignals := false
		for _, stmt := range choice.Body.List {
			clause := stmt.(*ast.CaseClause)
			onSignals = onSignals || slices.ContainsFunc(clause.List, func(e ast.Expr) bool { return f.signalName(e) != "" })
			if clause.List == nil && taken == nil || slices.ContainsFunc(clause.List, func(e ast.Expr) bool { return f.signalName(e) == "SIGTERM" }) {
				taken = clause
			}
		}
		if onSignals && taken != nil {
			consider(taken.Body)
		}
	}
	return breaks
}
