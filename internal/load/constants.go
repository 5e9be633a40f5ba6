package load

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"unicode/utf8"
)

// A stringMeter adds up the lengths of a package's joined constant strings,
// before go/types builds them. Sixty constants that each join the one before
// with itself would otherwise take all memory, with no way to interrupt it.
//
// It goes by names and knows no scopes, so it errs towards too much.
type stringMeter struct {
	imports map[string][]*types.Package // by name; "." has the dot imports, and what the package already holds
	// pending holds the package's constants that have not been measured.
	pending map[string]ast.Expr
	lengths map[string]int
	// parts are the joins that were measured as part of a longer one.
	parts map[ast.Expr]bool
}

// oversizedStrings reports whether a package passes MaxConstantBytes.
func oversizedStrings(files []*ast.File, pkg *types.Package, importer types.Importer) bool {
	m := stringMeter{map[string][]*types.Package{".": {pkg}}, map[string]ast.Expr{}, map[string]int{}, map[ast.Expr]bool{}}
	seen := map[[2]string]bool{}
	for _, file := range files {
		for _, spec := range file.Imports {
			pkg, _ := importer.Import(importPath(spec))
			if key := [2]string{cmp.Or(importName(spec), pkg.Name()), pkg.Path()}; !seen[key] {
				seen[key], m.imports[key[0]] = true, append(m.imports[key[0]], pkg)
			}
		}
		for _, decl := range file.Decls {
			eachConstant(decl, func(name string, value ast.Expr) { m.pending[name] = value })
		}
	}

	total := 0
	visit := func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.DeclStmt:
			eachConstant(node.Decl, func(name string, value ast.Expr) { m.lengths[name] = max(m.named(name), m.length(value)) })
		case *ast.BinaryExpr:
			if node.Op == token.ADD && !m.parts[node] {
				total += m.length(node)
			}
		}
		return total <= MaxConstantBytes
	}
	for _, file := range files {
		ast.Inspect(file, visit)
	}
	return total > MaxConstantBytes
}

func eachConstant(decl ast.Decl, use func(name string, value ast.Expr)) {
	group, ok := decl.(*ast.GenDecl)
	if !ok || group.Tok != token.CONST {
		return
	}
	var values []ast.Expr
	for _, spec := range group.Specs {
		spec := spec.(*ast.ValueSpec)
		if len(spec.Values) > 0 {
			values = spec.Values
		}
		for i, name := range spec.Names[:min(len(spec.Names), len(values))] {
			use(name.Name, values[i])
		}
	}
}

// length returns at least the length of expr, if that is a constant string.
func (m stringMeter) length(expr ast.Expr) int {
	switch expr := expr.(type) {
	case *ast.BasicLit:
		if expr.Kind == token.STRING {
			return len(expr.Value)
		}
	case *ast.Ident:
		return max(m.named(expr.Name), m.imported(".", expr.Name))
	case *ast.SelectorExpr:
		if qualifier, ok := expr.X.(*ast.Ident); ok {
			return m.imported(qualifier.Name, expr.Sel.Name)
		}
	case *ast.ParenExpr:
		return m.length(expr.X)
	case *ast.CallExpr: // a conversion, such as string('a'), or min or max
		longest := utf8.UTFMax
		for _, arg := range expr.Args {
			longest = max(longest, m.length(arg))
		}
		return longest
	case *ast.BinaryExpr:
		if expr.Op == token.ADD {
			m.parts[ast.Unparen(expr.X)], m.parts[ast.Unparen(expr.Y)] = true, true
			return min(m.length(expr.X)+m.length(expr.Y), MaxConstantBytes+1)
		}
	}
	return 0
}

func (m stringMeter) named(name string) int {
	if value, ok := m.pending[name]; ok {
		delete(m.pending, name)
		m.lengths[name] = m.length(value)
	}
	return m.lengths[name]
}

func (m stringMeter) imported(qualifier, name string) (longest int) {
	for _, pkg := range m.imports[qualifier] {
		if c, ok := pkg.Scope().Lookup(name).(*types.Const); ok && c.Val().Kind() == constant.String {
			longest = max(longest, len(constant.StringVal(c.Val())))
		}
	}
	return longest
}
