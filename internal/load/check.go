package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gracelint/gracelint/internal/crash"
	"github.com/gracelint/gracelint/internal/finding"
)

// sort fills in g.nodes, and cuts each import that closes a cycle.
func (g *graph) sort() {
	done := map[*node]bool{}
	var stack []*node
	var visit func(*node)
	visit = func(n *node) {
		if done[n] {
			return
		}
		stack = append(stack, n)
		for _, name := range slices.Sorted(maps.Keys(n.imports)) {
			e := n.imports[name]
			if i := slices.Index(stack, e.to); i >= 0 {
				delete(n.imports, name)
				n.faults = append(n.faults, g.cycle(stack[i:], e))
				continue
			}
			visit(e.to)
			if n.own {
				g.placeFaults(e)
			}
		}
		stack = stack[:len(stack)-1]
		done[n] = true
		g.nodes = append(g.nodes, n)
	}
	for _, n := range g.own {
		visit(n)
	}
}

func (g *graph) cycle(ring []*node, closing edge) *cause {
	last := ring[len(ring)-1]
	names := []string{last.path}
	for _, n := range ring {
		names = append(names, n.path)
	}
	c := newCause(finding.Position{}, "import cycle: %s", strings.Join(names, " imports "))
	if last.own {
		c.Pos = g.position(closing.spec.Pos())
	}
	return c
}

// placeFaults puts what is wrong with a package that has no usable files on
// the first line that imports it.
func (g *graph) placeFaults(e edge) {
	to := e.to
	if len(to.faults) == 0 && len(to.sources) == 0 && (to.own || to.outline != nil && to.outline.name == "") {
		to.faults = append(to.faults, newCause(finding.Position{},
			"build constraints exclude all Go files of package %s on linux/amd64; give the tags that it needs with --tags, or set GOEXPERIMENT", to.path))
	}
	for _, fault := range to.faults {
		if !fault.Pos.IsValid() {
			fault.Pos = g.position(e.spec.Pos())
		}
	}
}

// check type-checks each package as soon as its imports are ready.
func (g *graph) check(ctx context.Context, visit func(*Package)) {
	var all sync.WaitGroup
	for _, n := range g.nodes {
		all.Go(func() {
			defer close(n.checked)
			n.causes = map[*cause]bool{}
			for _, e := range n.imports {
				<-e.to.checked
				maps.Copy(n.causes, e.to.causes)
			}
			n.foreign = n.foreignImports()
			g.cores.acquire()
			defer g.cores.release()
			switch {
			case ctx.Err() != nil:
			case n.own:
				g.checkOwn(ctx, n, visit)
			case n.path == "unsafe":
				n.types = types.Unsafe
			case len(n.files) > 0:
				g.checkDependency(ctx, n)
			}
			for _, fault := range n.faults {
				n.causes[fault] = true
			}
		})
	}
	all.Wait()
}

func (g *graph) checkDependency(ctx context.Context, n *node) {
	if n.outline != nil && n.outline.name == "" {
		return // it has no file for this platform
	}
	pkg, err := types.NewPackage(n.path, n.name), errTooManyDeclarations
	if len(n.unchecked) <= MaxDeclarations {
		err = g.typeCheck(ctx, n, pkg, outlineConfig(), n.takeUnchecked(func(d *declaration) ast.Decl { return d.parse().syntax }), nil)
	}
	if err != nil {
		n.faults = append(n.faults, newCause(finding.Position{}, "cannot type-check package %s: %v", n.path, err))
		return
	}
	n.types = pkg
}

// outlineConfig is for what is left of a dependency. That need not be valid Go, so its errors mean nothing.
func outlineConfig() *types.Config {
	return &types.Config{IgnoreFuncBodies: true, Error: func(error) {}}
}

// takeUnchecked returns files that hold the declarations that are still to be checked.
func (n *node) takeUnchecked(syntax func(*declaration) ast.Decl) []*ast.File {
	slices.SortFunc(n.unchecked, func(a, b *declaration) int { return cmp.Compare(a.order, b.order) })
	var files []*ast.File
	for i, d := range n.unchecked {
		if i == 0 || d.file != n.unchecked[i-1].file {
			files = append(files, n.emptyFile(d.file))
		}
		if decl, file := syntax(d), files[len(files)-1]; decl != nil {
			file.Decls = append(file.Decls, decl)
		}
	}
	n.unchecked = nil
	return files
}

// emptyFile returns a file with only those imports of header that are in use.
func (n *node) emptyFile(header *outlineFile) *ast.File {
	imports := &ast.GenDecl{Tok: token.IMPORT, Rparen: header.Package} // without that, an empty group has no end
	file := &ast.File{Package: header.Package, Name: header.Name, Decls: []ast.Decl{imports}}
	for _, spec := range header.Imports {
		if n.specs[spec] {
			imports.Specs, file.Imports = append(imports.Specs, spec), append(file.Imports, spec)
		}
	}
	return file
}

func (g *graph) checkOwn(ctx context.Context, n *node, visit func(*Package)) {
	p := &Package{ImportPath: n.path, Dir: n.dir.path, Fset: g.fset, Info: newInfo(n.tokens), fsys: g.config.FS}
	usesCgo, hollow := false, map[*token.File]bool{}
	for _, f := range n.sources {
		file, fault := g.parse(f)
		if fault != nil {
			n.faults = append(n.faults, fault)
		}
		if file != nil {
			p.Files, hollow[g.fset.File(file.Package)] = append(p.Files, file), f.hollow
			usesCgo = usesCgo || slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return importPath(spec) == "C" })
		}
	}
	sources := n.sources
	n.sources = nil
	if len(p.Files) == 0 {
		return
	}

	language := g.env.language()
	if n.module != nil {
		p.Module, language = n.module.path, n.module.local.language()
	}
	var typeErrors []types.Error
	config := &types.Config{
		GoVersion: slices.MinFunc([]string{language, knownGo}, version.Compare),
		Error: func(err error) {
			// A message that starts with a tab continues the one before it. An invalid type
			// follows from another error, or from a dependency's declaration that needs cgo.
			if e, ok := errors.AsType[types.Error](err); ok && !strings.HasPrefix(e.Msg, "\t") && !strings.Contains(e.Msg, "invalid type") &&
				(!e.Soft || !hollow[g.fset.File(e.Pos)]) {
				typeErrors = append(typeErrors, e)
			}
		},
	}
	whole := finding.Position{File: g.position(p.Files[0].Package).File}
	p.Types = types.NewPackage(n.path, n.name)
	if err := g.typeCheck(ctx, n, p.Types, config, p.Files, p.Info); err != nil {
		n.faults = append(n.faults, newCause(whole, "cannot type-check package %s: %v", n.path, err))
		return
	}
	n.types = p.Types
	n.hideForeignText(p.Info)

	// Type errors that follow from another fault, or from not running cgo, are not news.
	explained := len(n.faults)+len(n.causes)+len(g.modules.faults) > 0
	if len(typeErrors) > 0 && !explained && !usesCgo {
		n.faults = append(n.faults, g.typeFault(n, sources, typeErrors))
	}
	if err := recovering(func() { visit(p) }); err != nil {
		n.faults = append(n.faults, newCause(whole, "cannot analyse package %s: %v", n.path, err))
	}
}

// newInfo returns maps of the size that code of so many tokens needs, since to grow them takes longer than to fill them.
func newInfo(tokens int) *types.Info {
	return &types.Info{
		Types:        make(map[ast.Expr]types.TypeAndValue, tokens/3),
		Defs:         make(map[*ast.Ident]types.Object, tokens/20),
		Uses:         make(map[*ast.Ident]types.Object, tokens/4),
		Selections:   make(map[*ast.SelectorExpr]*types.Selection, tokens/24),
		Implicits:    map[ast.Node]types.Object{},
		Instances:    map[*ast.Ident]types.Instance{},
		FileVersions: map[*ast.File]string{},
	}
}

// typeCheck adds files to pkg, unless go/types panics or takes too long. It cannot
// be interrupted, and takes exponential time on some types, so it may be left running.
func (g *graph) typeCheck(ctx context.Context, n *node, pkg *types.Package, config *types.Config, files []*ast.File, info *types.Info) error {
	if oversizedStrings(files, pkg, n) {
		return fmt.Errorf("its constant strings add up to more than the limit of %d MiB", MaxConstantBytes>>20)
	}
	config.Importer = n
	config.FakeImportC = true
	config.Sizes = types.SizesFor(g.platform.Compiler, g.platform.GOARCH)

	limit := g.checkTime * time.Duration(1+n.tokens/1e6)
	done := make(chan error, 1)
	go func() {
		done <- recovering(func() { _ = types.NewChecker(config, g.fset, pkg, info).Files(files) })
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(limit):
		return fmt.Errorf("%w of %v", errTooSlow, limit)
	case <-ctx.Done():
		return ctx.Err()
	}
}

var errTooSlow = errors.New("it " + finding.OutOfTime)

var errTooManyDeclarations = fmt.Errorf("more than the limit of %d of its declarations are needed", MaxDeclarations)

func recovering(f func()) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("internal error: %w; please report it", crash.Recovered(r))
		}
	}()
	f()
	return nil
}

var errMissing = errors.New("the package did not load")

// Import implements [types.Importer]. Given a package along with the error,
// go/types uses it, and does not complain of each name that it lacks.
func (n *node) Import(path string) (*types.Package, error) {
	to := n.imports[path].to
	switch {
	case to == nil:
		return types.NewPackage(path, guessName(path)), errMissing
	case to.types == nil:
		return types.NewPackage(to.path, to.name), errMissing
	}
	return to.types, nil
}
