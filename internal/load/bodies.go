package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"go/version"
	"maps"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/lower"
)

// A checker type-checks the declarations of dependencies one at a time, bodies and all.
//
// It first adds all that a declaration mentions to the packages, without
// bodies. Then it checks the declaration again, whole, under the name "_".
type checker struct {
	*graph
	ctx     context.Context
	refused map[string]error
	sources map[*outlineFile]*sourceFile
	// spoiled says that go/types crashed or is still running, so the types are of no further use.
	spoiled bool
}

func newChecker(d *Dependencies) *checker {
	return &checker{graph: d.packages.empty(), ctx: d.ctx, refused: d.refused, sources: map[*outlineFile]*sourceFile{}}
}

// empty returns a graph of the same modules, in which nothing is kept yet.
func (g *graph) empty() *graph {
	return &graph{setting: g.setting, onDemand: true}
}

// code lowers a function, or the variables of one line. It returns nil if there is nothing to run.
func (c *checker) code(n *node, d *declaration) (*ir.Func, error) {
	file, decl, err := c.parseWhole(n, d)
	if err != nil {
		return nil, err
	}
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Body == nil {
			return nil, nil
		}
		src, err := c.checkWhole(n, file, decl)
		if err != nil {
			return nil, err
		}
		return lower.Function(src), nil
	case *ast.GenDecl:
		spec := decl.Specs[0].(*ast.ValueSpec)
		if len(spec.Values) == 0 {
			return nil, nil
		}
		src, err := c.checkWhole(n, file, decl)
		if err != nil {
			return nil, err
		}
		return lower.Variables(src, spec), nil
	}
	return nil, nil
}

func (c *checker) namedType(n *node, d *declaration, name string) (*ir.TypeDecl, error) {
	file, decl, err := c.parseWhole(n, d)
	if err != nil {
		return nil, err
	}
	c.keep(c.ctx, n, name, allMethods)
	if err := c.settle(n); err != nil {
		return nil, err
	}
	obj := n.types.Scope().Lookup(name)
	if obj == nil {
		return nil, nil
	}
	info := &types.Info{Defs: map[*ast.Ident]types.Object{decl.(*ast.GenDecl).Specs[0].(*ast.TypeSpec).Name: obj}}
	return lower.NamedType(lower.Source{Fset: c.fset, Files: []*ast.File{file.holding(n, decl)}, Types: n.types, Info: info}, obj), nil
}

// localType finds a type that a function declares.
func (c *checker) localType(n *node, name string) (*ir.TypeDecl, error) {
	c.read(c.ctx, n)
	all := slices.Concat(append(slices.Collect(maps.Values(n.outline.declarations)), n.outline.inits)...)
	slices.SortFunc(all, func(a, b *declaration) int { return cmp.Compare(a.order, b.order) })
	for _, d := range all {
		if !d.is(token.FUNC) && !d.is(token.VAR) {
			continue
		}
		file, err := c.source(n, d.file)
		if err != nil {
			return nil, err
		}
		if text := file.cut(d.span); !strings.Contains(text, "type") || !strings.Contains(text, name) {
			continue
		}
		_, decl, err := c.parseWhole(n, d)
		if err != nil {
			return nil, err
		}
		for node := range ast.Preorder(decl) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == name {
				src, err := c.checkWhole(n, file, decl)
				if err != nil || src.Info.Defs[spec.Name] == nil {
					return nil, err
				}
				return lower.NamedType(src, src.Info.Defs[spec.Name]), nil
			}
		}
	}
	return nil, nil
}

const bytesPerToken = 5

// checkWhole type-checks a function, or the variables of one line. The syntax is the caller's own.
func (c *checker) checkWhole(n *node, file *sourceFile, decl ast.Decl) (lower.Source, error) {
	refs := mentions(decl)
	imported := c.keepMentioned(c.ctx, n, file.header, refs)
	for _, to := range imported {
		if len(to.files) == 0 {
			return lower.Source{}, to.unavailable()
		}
	}
	if err := c.settle(n); err != nil {
		return lower.Source{}, err
	}

	var idents []*ast.Ident
	if fn, ok := decl.(*ast.FuncDecl); ok {
		idents = []*ast.Ident{fn.Name}
	} else {
		idents = decl.(*ast.GenDecl).Specs[0].(*ast.ValueSpec).Names
	}
	names := make([]string, len(idents))
	for i, id := range idents {
		names[i], id.Name = id.Name, "_"
	}
	src := lower.Source{Fset: c.fset, Files: []*ast.File{file.holding(n, decl)}, Types: n.types, Info: newInfo(int(decl.End()-decl.Pos()) / bytesPerToken)}
	config := &types.Config{GoVersion: slices.MinFunc([]string{c.language(n), knownGo}, version.Compare), Error: func(error) {}}
	if err := c.add(n, config, src.Files, src.Info); err != nil {
		return lower.Source{}, err
	}
	for i, id := range idents {
		if fn, ok := src.Info.Defs[id].(*types.Func); ok {
			// The syntax keeps its blank name, so that an init function is lowered as any other.
			src.Info.Defs[id] = types.NewFunc(fn.Pos(), n.types, names[i], fn.Signature())
		} else if obj := n.types.Scope().Lookup(names[i]); obj != nil {
			id.Name, src.Info.Defs[id] = names[i], obj
		}
	}
	if n.dir.foreign {
		hideStrings(src.Info, func(text string) bool { return text != "" })
	}
	if lacksTypes(src.Info) {
		return src, c.missingBehind(n, file.header, refs)
	}
	return src, nil
}

func lacksTypes(info *types.Info) bool {
	invalid := func(t types.Type) bool {
		for {
			container, ok := t.Underlying().(interface{ Elem() types.Type })
			if _, named := types.Unalias(t).(*types.Named); named || !ok {
				return t.Underlying() == types.Typ[types.Invalid]
			}
			t = container.Elem()
		}
	}
	for _, obj := range info.Uses {
		switch obj := obj.(type) {
		case *types.Var, *types.TypeName:
			if invalid(obj.Type()) {
				return true
			}
		case *types.Func:
			for result := range obj.Signature().Results().Variables() {
				if invalid(result.Type()) {
					return true
				}
			}
		}
	}
	return false
}

// missingBehind returns the first package that cannot be had, of all that some references lead to.
func (c *checker) missingBehind(n *node, file *outlineFile, refs []mention) error {
	probe := c.empty()
	root := probe.node(c.ctx, n.path)
	probe.keepMentioned(c.ctx, root, file, refs)
	seen := map[*node]bool{root: true}
	for queue := []*node{root}; len(queue) > 0; queue = queue[1:] {
		for _, name := range slices.Sorted(maps.Keys(queue[0].imports)) {
			if to := queue[0].imports[name].to; len(to.files) == 0 {
				return to.unavailable()
			} else if !seen[to] {
				seen[to], queue = true, append(queue, to)
			}
		}
	}
	return nil
}

// settle type-checks what has been kept of a package since the last time, and before that of its imports.
func (c *checker) settle(n *node) error {
	if n.types == nil {
		if n.types = types.Unsafe; n.path != "unsafe" {
			n.types = types.NewPackage(n.path, n.name)
			n.types.MarkComplete()
		}
	}
	count := len(n.unchecked)
	var err error
	files := n.takeUnchecked(func(d *declaration) ast.Decl {
		decl, failure := c.outlineSyntax(n, d)
		d.parsed.Store(nil)
		err = errors.Join(err, failure)
		return decl
	})
	for _, e := range n.imports {
		if to := e.to; to.outline != nil && (to.types == nil || len(to.unchecked) > 0) && err == nil {
			err = c.settle(to)
		}
	}
	switch {
	case err != nil:
	case count > MaxDeclarations:
		err = fmt.Errorf("cannot type-check package %s: %w", n.path, errTooManyDeclarations)
	case count > 0 && n.path != "unsafe":
		err = c.add(n, outlineConfig(), files, nil)
	}
	c.spoiled = c.spoiled || err != nil
	return err
}

// outlineSyntax returns a declaration to add to a package, or nil.
func (c *checker) outlineSyntax(n *node, d *declaration) (ast.Decl, error) {
	group, ok := d.parse().syntax.(*ast.GenDecl)
	if !ok {
		return d.parse().syntax, nil
	}
	// Findings cite constants and the tags of fields, so those need their true places.
	if group.Tok == token.CONST || group.Tok == token.TYPE && hasTag(group) {
		_, decl, err := c.parseWhole(n, d)
		if err != nil {
			return nil, err
		}
		group = decl.(*ast.GenDecl)
	}
	// To find cycles, go/types follows "type A B" to B's syntax, which it lacks if B
	// came earlier. Parentheses stop it, and mean the same.
	if spec, ok := group.Specs[0].(*ast.TypeSpec); ok {
		if id, ok := spec.Type.(*ast.Ident); ok && n.types.Scope().Lookup(id.Name) != nil {
			wrapped := *spec
			wrapped.Type = &ast.ParenExpr{Lparen: id.Pos(), X: id, Rparen: id.End()}
			return &ast.GenDecl{TokPos: group.TokPos, Tok: token.TYPE, Specs: []ast.Spec{&wrapped}}, nil
		}
	}
	return group, nil
}

func hasTag(decl ast.Decl) bool {
	for node := range ast.Preorder(decl) {
		if field, ok := node.(*ast.Field); ok && field.Tag != nil {
			return true
		}
	}
	return false
}

// add type-checks more files of a package.
func (c *checker) add(n *node, config *types.Config, files []*ast.File, info *types.Info) error {
	err := c.refused[n.path]
	if err == nil {
		err = c.typeCheck(c.ctx, n, n.types, config, files, info)
	}
	if err == nil {
		return nil
	}
	if errors.Is(err, errTooSlow) {
		c.refused[n.path] = err // or each question would wait as long again
	}
	c.spoiled = true
	return fmt.Errorf("cannot type-check package %s: %w", n.path, err)
}

// language returns the language version of a dependency's module.
func (g *graph) language(n *node) string {
	m := n.module
	if m == nil {
		return g.env.language()
	}
	if m.local != nil && !m.local.faulty() {
		return m.local.language()
	}
	if vendored, ok := g.modules.vendored[m.path]; ok {
		return vendored.language
	}
	root, _ := g.env.cached(m.release)
	return g.readModFile(root, "go.mod").language()
}

// A sourceFile is the whole text of a dependency's file.
type sourceFile struct {
	header *outlineFile
	text   string
	// tokens has the name that findings use.
	tokens *token.File
	// goVersion is the one that its build constraint asks for.
	goVersion string
	// groups are its parsed groups, of which each line may be needed in turn.
	groups map[span]ast.Decl
}

func (c *checker) source(n *node, header *outlineFile) (*sourceFile, error) {
	if f := c.sources[header]; f != nil {
		return f, nil
	}
	text, err := c.readFile(n.dir, header.name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", header.name, err)
	}
	f := &sourceFile{header: header, text: string(text), groups: map[span]ast.Decl{}}
	f.tokens = c.fset.AddFile(n.fileName(header.name), -1, len(text))
	f.tokens.SetLinesForContent(text)
	clause, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.PackageClauseOnly|parser.SkipObjectResolution)
	f.goVersion = clause.GoVersion
	c.sources[header] = f
	return f, nil
}

// parseWhole parses a declaration as its file has it.
func (c *checker) parseWhole(n *node, d *declaration) (*sourceFile, ast.Decl, error) {
	c.read(c.ctx, n)
	f, err := c.source(n, d.file)
	if err != nil {
		return nil, nil, err
	}
	decl := f.groups[d.span]
	if decl == nil {
		decl = f.parse(d.span)
	}
	group, isGroup := decl.(*ast.GenDecl)
	if decl == nil || isGroup && int(d.spec) >= len(group.Specs) {
		line := f.tokens.PositionFor(f.tokens.Pos(int(d.start)), false).Line
		if d.end-d.start > MaxDeclarationSize {
			return nil, nil, fmt.Errorf("the declaration at %s:%d is larger than the limit of %d MiB", f.header.name, line, MaxDeclarationSize>>20)
		}
		return nil, nil, fmt.Errorf("the declaration at %s:%d is not valid Go, or nests deeper than the limit of %d", f.header.name, line, MaxSyntaxDepth)
	}
	if isGroup && group.Lparen.IsValid() {
		f.groups[d.span] = group
	}
	if isGroup && d.spec != wholeGroup {
		decl = &ast.GenDecl{TokPos: group.TokPos, Tok: group.Tok, Specs: group.Specs[d.spec : d.spec+1]}
	}
	return f, decl, nil
}

func (f *sourceFile) cut(s span) string {
	return f.text[min(int(s.start), len(f.text)):min(int(s.end), len(f.text))]
}

// parse parses one declaration, with the positions that it has in the whole file.
func (f *sourceFile) parse(s span) ast.Decl {
	// The parser's file starts where the last one of its set ends.
	scratch := token.NewFileSet()
	scratch.AddFile("", f.tokens.Base()+int(s.start)-len(declarationPrefix)-1, 0)
	return parseDeclaration(scratch, f.cut(s))
}

// holding returns the file with one declaration.
func (f *sourceFile) holding(n *node, decl ast.Decl) *ast.File {
	file := n.emptyFile(f.header)
	file.FileStart, file.FileEnd = f.tokens.Pos(0), f.tokens.Pos(len(f.text))
	file.Package, file.GoVersion, file.Decls = file.FileStart, f.goVersion, append(file.Decls, decl)
	return file
}
