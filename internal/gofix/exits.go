package gofix

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
)

// callNames returns the names along the call that a statement is, such as log, Fatal and Msg for log.Fatal().Msg("").
func callNames(stmt ast.Stmt) []string {
	s, ok := stmt.(*ast.ExprStmt)
	if !ok {
		return nil
	}
	var names []string
	for e := s.X; ; {
		switch x := ast.Unparen(e).(type) {
		case *ast.CallExpr:
			e = x.Fun
		case *ast.SelectorExpr:
			names, e = append(names, x.Sel.Name), x.X
		case *ast.Ident:
			return append(names, x.Name)
		default:
			return names
		}
	}
}

// A package's imports are not read, so loggers are known by the names that they all use.
var (
	exitName = regexp.MustCompile(`^(?:(?i:fatal|panic)(?:f|ln|w)?|Exit(?:f|ln)?)$`)
	logName  = regexp.MustCompile(`^(?:F?[Pp]rint|Debug|Info|Warn|Warning|Error|Log)(?:f|ln|w|S|Context)?$`)
)

func (f *file) exits(stmt ast.Stmt) bool {
	return slices.ContainsFunc(callNames(stmt), exitName.MatchString)
}

func logs(stmt ast.Stmt) bool { return slices.ContainsFunc(callNames(stmt), logName.MatchString) }

func isReturn(stmt ast.Stmt) bool {
	_, ok := stmt.(*ast.ReturnStmt)
	return ok
}

// fails reports whether a statement ends the process or its function with something other than a success.
func (f *file) fails(stmt ast.Stmt) bool {
	if ret, ok := stmt.(*ast.ReturnStmt); ok {
		return len(ret.Results) > 0 && !slices.Contains([]string{"nil", "0"}, f.source(ret.Results[len(ret.Results)-1]))
	}
	return f.exits(stmt) && !strings.HasSuffix(f.source(stmt), "Exit(0)")
}

// result returns the type of a function's only result, "" if it has none, and "?" if it has several.
func (f *file) result(signature *ast.FuncType) string {
	switch signature.Results.NumFields() {
	case 0:
		return ""
	case 1:
		return f.source(signature.Results.List[0].Type)
	}
	return "?"
}

// maxCallers is how far a server's function may be from main.
const maxCallers = 3

// endsWell reports whether the process ends with a success once the call's function returns
// with none of its errors, which it never did before. It adds the edit that log.Fatal(run()) needs for that.
func (c *call) endsWell(ch *change, depth int) bool {
	i := slices.IndexFunc(c.ancestors, func(n ast.Node) bool { _, body := funcParts(n); return body != nil })
	if i < 0 || depth > maxCallers {
		return false
	}
	decl, ok := c.ancestors[i].(*ast.FuncDecl)
	if !ok {
		return isCommandAction(c.ancestors[i+1])
	}
	if c.types.Name() == "main" && decl.Name.Name == "main" && decl.Recv == nil {
		return true
	}
	uses := c.uses(c.info.Defs[decl.Name])
	if len(uses) != 1 || decl.Name.IsExported() && c.types.Name() != "main" {
		return false
	}
	f := c.fileOf(uses[0].Pos())
	around := f.pathTo(uses[0].Pos(), uses[0].End())[1:]
	if _, isMethod := around[0].(*ast.SelectorExpr); isMethod {
		around = around[1:]
	}
	expr, ok := around[0].(*ast.CallExpr)
	if !ok || !within(uses[0].Pos(), expr.Fun) {
		return isCommandAction(around[0])
	}
	h := f.callOf(expr).handling()
	return h != nil && !slices.ContainsFunc(h.rest, f.fails) && !h.repeats() && h.takesSuccess(ch) && h.endsWell(ch, depth+1)
}

// isCommandAction reports whether n sets the function that a command of cobra or urfave/cli runs.
func isCommandAction(n ast.Node) bool {
	field, ok := n.(*ast.KeyValueExpr)
	return ok && slices.Contains([]string{"Run", "RunE", "Action"}, bareName(field.Key))
}

func (c *call) repeats() bool { return c.loop() >= 0 }

// takesSuccess reports whether the handling does no harm when there is no error, if need be after an edit.
func (h *handling) takesSuccess(ch *change) bool {
	if check := h.check(); check != nil {
		cond := check.Cond
		for and, ok := cond.(*ast.BinaryExpr); ok && and.Op.String() == "&&"; and, ok = cond.(*ast.BinaryExpr) {
			cond = and.X
		}
		test, ok := h.excludes(cond)
		return ok && test.isNil
	}
	_, isBareReturn := h.ancestors[0].(*ast.ReturnStmt)
	if h.ignored || isBareReturn || h.isCallOf(exprOf(h.last()), "os", "Exit") {
		return true
	}
	if !h.exits(h.last()) && !logs(h.last()) {
		return h.assign == nil && !isReturn(h.last()) // must(run())
	}
	if signature, _ := h.function(); h.file != ch.file || signature.Results != nil {
		return false
	}
	text, ok := h.guarded(ch, h.source(h.CallExpr), true)
	h.replace(ch, text)
	return ok
}

// exprOf returns the expression that a statement is, or nil.
func exprOf(stmt ast.Stmt) ast.Expr {
	if s, ok := stmt.(*ast.ExprStmt); ok {
		return s.X
	}
	return nil
}
