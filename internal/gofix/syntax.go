package gofix

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

// A call is the call expression that a request is about.
type call struct {
	*file
	*ast.CallExpr
	// ancestors are the nodes around the call, innermost first.
	ancestors []ast.Node
}

// callAt returns the call of callee that starts at pos, or nil if there is not exactly one.
func (f *file) callAt(pos finding.Position, callee string) *call {
	var found *call
	for expr := range nodes[*ast.CallExpr](f.syntax) {
		if !f.startsAt(expr, pos) || callee != "" && bareName(expr.Fun) != callee {
			continue
		}
		if found != nil {
			return nil
		}
		found = f.callOf(expr)
	}
	return found
}

func (f *file) callOf(expr *ast.CallExpr) *call {
	around := f.pathTo(expr.Pos(), expr.End())
	return &call{file: f, CallExpr: expr, ancestors: around[slices.Index(around, ast.Node(expr))+1:]}
}

// outermost returns the declaration of the file that the call is in.
func (c *call) outermost() ast.Node { return c.ancestors[len(c.ancestors)-2] }

// fresh returns the first of some names that neither hides nor clashes with any in the function, or else the last with a number.
func (c *call) fresh(names ...string) string {
	taken := func(name string) bool { return mentions(c.outermost(), name) }
	if i := slices.IndexFunc(names, func(name string) bool { return !taken(name) }); i >= 0 {
		return names[i]
	}
	return unique(names[len(names)-1], taken)
}

// hasGoto reports whether the call's declaration has a goto, which may not jump over a new variable.
func (c *call) hasGoto() bool {
	return contains(c.outermost(), func(b *ast.BranchStmt) bool { return b.Tok == token.GOTO })
}

func (c *call) name() string { return bareName(c.Fun) }

// receiver returns the x of a call that is known to be x.f().
func (c *call) receiver() ast.Expr { return ast.Unparen(c.Fun).(*ast.SelectorExpr).X }

// arg returns the argument at index i, or nil.
func (c *call) arg(i int) ast.Expr {
	if i >= len(c.Args) || c.Ellipsis.IsValid() && i == len(c.Args)-1 {
		return nil
	}
	return c.Args[i]
}

// function returns the type and body of the function that the call is in, or nils.
func (c *call) function() (*ast.FuncType, *ast.BlockStmt) {
	for _, n := range c.ancestors {
		if signature, body := funcParts(n); body != nil {
			return signature, body
		}
	}
	return nil, nil
}

// statement returns the index in ancestors of the innermost statement that stands in a list, or -1.
func (c *call) statement() int {
	for i, n := range c.ancestors[:len(c.ancestors)-1] {
		if stmt, ok := n.(ast.Stmt); ok && slices.Contains(statements(c.ancestors[i+1]), stmt) {
			return i
		}
	}
	return -1
}

// runsFirstIn reports whether the call runs once, and before any wait or other
// call, whenever ancestors[i] does. What it needs can then be prepared above that.
func (c *call) runsFirstIn(i int) bool {
	var child ast.Node = c.CallExpr
	for _, n := range c.ancestors[:i+1] {
		switch n := n.(type) {
		case *ast.ExprStmt, *ast.AssignStmt, *ast.ReturnStmt, *ast.SendStmt, *ast.DeclStmt, *ast.GenDecl, *ast.ValueSpec,
			*ast.CallExpr, *ast.ParenExpr, *ast.SelectorExpr, *ast.UnaryExpr, *ast.CompositeLit, *ast.KeyValueExpr:
		case *ast.BinaryExpr:
			if child == n.Y && (n.Op == token.LAND || n.Op == token.LOR) {
				return false
			}
		case *ast.IfStmt:
			if child != n.Init && (child != n.Cond || n.Init != nil) {
				return false
			}
		case *ast.SwitchStmt:
			if child != n.Init && (child != n.Tag || n.Init != nil) {
				return false
			}
		default:
			return false
		}
		child = n
	}
	for n := range ast.Preorder(child) {
		if _, calls := n.(*ast.CallExpr); (calls || isReceive(n)) && n.End() <= c.Pos() {
			return false
		}
	}
	return true
}

// member returns the import path and name of the other package's member that e names.
// After a dot import the path is that of the first candidate that is imported so.
func (f *file) member(e ast.Expr, candidates ...string) (importPath, name string) {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		if id, ok := e.X.(*ast.Ident); ok {
			if imported, ok := f.info.Uses[id].(*types.PkgName); ok && slices.Contains(candidates, imported.Imported().Path()) {
				return imported.Imported().Path(), e.Sel.Name
			}
		}
	case *ast.Ident:
		for _, candidate := range candidates {
			if f.info.Uses[e] == nil && slices.Contains(f.importNames(candidate), ".") {
				return candidate, e.Name
			}
		}
	}
	return "", ""
}

// isCallOf reports whether e calls one of the named functions of a package.
func (f *file) isCallOf(e ast.Expr, importPath string, names ...string) bool {
	expr, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok {
		return false
	}
	_, name := f.member(expr.Fun, importPath)
	return slices.Contains(names, name)
}

// nodes yields the nodes of type N in root, in the order of the source.
func nodes[N ast.Node](root ast.Node) iter.Seq[N] {
	return func(yield func(N) bool) {
		for n := range ast.Preorder(root) {
			if n, ok := n.(N); ok && !yield(n) {
				return
			}
		}
	}
}

func contains[N ast.Node](root ast.Node, match func(N) bool) bool {
	for n := range nodes[N](root) {
		if match(n) {
			return true
		}
	}
	return false
}

func mentions(root ast.Node, name string) bool {
	return contains(root, func(id *ast.Ident) bool { return id.Name == name })
}

func within(pos token.Pos, n ast.Node) bool { return n.Pos() <= pos && pos < n.End() }

func isReceive(n ast.Node) bool {
	unary, ok := n.(*ast.UnaryExpr)
	return ok && unary.Op == token.ARROW
}

// bareName returns the last name in a, a.b or a.b[i], or "".
func bareName(e ast.Expr) string {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.IndexExpr:
		return bareName(e.X)
	}
	return ""
}

func funcParts(n ast.Node) (*ast.FuncType, *ast.BlockStmt) {
	switch n := n.(type) {
	case *ast.FuncDecl:
		return n.Type, n.Body
	case *ast.FuncLit:
		return n.Type, n.Body
	}
	return nil, nil
}

// statements returns the list of a block or a case.
func statements(n ast.Node) []ast.Stmt {
	switch n := n.(type) {
	case *ast.BlockStmt:
		return n.List
	case *ast.CaseClause:
		return n.Body
	case *ast.CommClause:
		return n.Body
	}
	return nil
}

// following returns the statement after stmt in the list of parent, or nil.
func following(stmt, parent ast.Node) ast.Stmt {
	list := statements(parent)
	if i := slices.IndexFunc(list, func(s ast.Stmt) bool { return s == stmt }); i >= 0 && i+1 < len(list) {
		return list[i+1]
	}
	return nil
}
