package gofix

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"go/version"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
	"golang.org/x/tools/go/ast/astutil"

	"github.com/gracelint/gracelint/internal/finding"
)

// A pkg is a package checked against empty imports. That leaves most types
// unknown, but tells exactly which declaration each name stands for.
type pkg struct {
	fset  *token.FileSet
	files []*file
	types *types.Package
	info  *types.Info
	// declared holds the top-level names of every file, tests and other systems' included.
	declared map[string]bool
	// goVersion is the module's, such as "go1.21", or empty outside a module.
	goVersion string
	// required are the modules that go.mod lists.
	required []*modfile.Require
}

// A file is one of a package's files as built for Linux.
type file struct {
	*pkg
	name   string
	text   string
	syntax *ast.File
	lines  *token.File
	// isBuilt is false for a file that is in its package only because a request names it.
	isBuilt bool
}

// load reads the named file with its package. It returns nil if the file cannot be parsed.
func load(fsys fs.FS, name string) *file {
	dir := path.Dir(name)
	p := &pkg{fset: token.NewFileSet(), declared: map[string]bool{}}
	p.readModule(fsys, dir)
	target := p.parse(fsys, name)
	entries, err := fs.ReadDir(fsys, dir)
	if target == nil || err != nil {
		return nil
	}
	p.files = []*file{target}
	p.declare(target)
	linux := build.Context{
		GOOS: "linux", GOARCH: "amd64", Compiler: "gc", CgoEnabled: true, ReleaseTags: build.Default.ReleaseTags,
		JoinPath: path.Join,
		OpenFile: func(name string) (io.ReadCloser, error) { return fsys.Open(name) },
	}
	isBuilt := func(f *file) bool {
		built, err := linux.MatchFile(dir, path.Base(f.name))
		return err == nil && built && !strings.HasSuffix(f.name, "_test.go")
	}
	target.isBuilt = isBuilt(target)
	for _, entry := range entries {
		if path.Ext(entry.Name()) != ".go" || entry.Name() == path.Base(name) {
			continue
		}
		f := p.parse(fsys, path.Join(dir, entry.Name()))
		if f == nil || f.syntax.Name.Name != target.syntax.Name.Name {
			continue
		}
		p.declare(f)
		if f.isBuilt = isBuilt(f); f.isBuilt {
			p.files = append(p.files, f)
		}
	}
	p.resolve()
	return target
}

func (p *pkg) parse(fsys fs.FS, name string) *file {
	text, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil
	}
	syntax, err := parser.ParseFile(p.fset, name, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	return &file{pkg: p, name: name, text: string(text), syntax: syntax, lines: p.fset.File(syntax.FileStart)}
}

func (p *pkg) declare(f *file) {
	for _, decl := range f.syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				p.declared[decl.Name.Name] = true
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					p.declared[spec.Name.Name] = true
				case *ast.ValueSpec:
					for _, name := range spec.Names {
						p.declared[name.Name] = true
					}
				}
			}
		}
	}
}

func (p *pkg) resolve() {
	p.info = &types.Info{
		Types:  map[ast.Expr]types.TypeAndValue{},
		Defs:   map[*ast.Ident]types.Object{},
		Uses:   map[*ast.Ident]types.Object{},
		Scopes: map[ast.Node]*types.Scope{},
	}
	var files []*ast.File
	for _, f := range p.files {
		files = append(files, f.syntax)
	}
	// Every use of an import is an error, and the checker goes on past each.
	config := types.Config{Importer: emptyImporter{}, FakeImportC: true, Error: func(error) {}}
	p.types, _ = config.Check("p", p.fset, files, p.info)
}

type emptyImporter struct{}

func (emptyImporter) Import(importPath string) (*types.Package, error) {
	p := types.NewPackage(importPath, path.Base(importPath))
	p.MarkComplete()
	return p, nil
}

func (p *pkg) readModule(fsys fs.FS, dir string) {
	for ; ; dir = path.Dir(dir) {
		if text, err := fs.ReadFile(fsys, path.Join(dir, "go.mod")); err == nil {
			p.goVersion = "go1.16" // what the go command assumes
			if mod, err := modfile.ParseLax("go.mod", text, nil); err == nil {
				if p.required = mod.Require; mod.Go != nil {
					p.goVersion = "go" + mod.Go.Version
				}
			}
			return
		}
		if dir == path.Dir(dir) {
			return
		}
	}
}

// requires reports whether go.mod asks for at least that version of a module.
func (p *pkg) requires(module, least string) bool {
	return slices.ContainsFunc(p.required, func(r *modfile.Require) bool {
		return r.Mod.Path == module && semver.Compare(r.Mod.Version, least) >= 0
	})
}

// hasGo reports whether the module may use what came with a release, such as "go1.21".
func (p *pkg) hasGo(release string) bool {
	return p.goVersion == "" || version.Compare(p.goVersion, release) >= 0
}

// lookup returns what name stands for at pos, or nil.
func (p *pkg) lookup(name string, pos token.Pos) types.Object {
	_, obj := p.types.Scope().Innermost(pos).LookupParent(name, pos)
	return obj
}

// uses returns the mentions of obj other than its declaration.
func (p *pkg) uses(obj types.Object) []*ast.Ident {
	var ids []*ast.Ident
	for id, used := range p.info.Uses {
		if used == obj {
			ids = append(ids, id)
		}
	}
	return ids
}

// variable returns the variable that e names, or nil.
func (p *pkg) variable(e ast.Expr) *types.Var {
	id, ok := ast.Unparen(e).(*ast.Ident)
	if !ok {
		return nil
	}
	v, _ := p.info.ObjectOf(id).(*types.Var)
	return v
}

// meansTheSameAt reports whether the names in n would stand for the same things at pos.
func (p *pkg) meansTheSameAt(n ast.Node, pos token.Pos) bool {
	for id := range nodes[*ast.Ident](n) {
		// Fields and methods have no scope, and n's own variables move with it.
		if obj := p.info.Uses[id]; obj != nil && obj.Parent() != nil && !within(obj.Pos(), n) && p.lookup(id.Name, pos) != obj {
			return false
		}
	}
	return true
}

// fileOf returns the file that holds pos.
func (p *pkg) fileOf(pos token.Pos) *file {
	i := slices.IndexFunc(p.files, func(f *file) bool { return f.lines == p.fset.File(pos) })
	return p.files[i]
}

// pathTo returns the innermost node that spans from pos to end, and then its ancestors.
func (f *file) pathTo(pos, end token.Pos) []ast.Node {
	nodes, _ := astutil.PathEnclosingInterval(f.syntax, pos, end)
	return nodes
}

// declaration returns the file and the path of the name that declares obj.
func (p *pkg) declaration(obj types.Object) (*file, []ast.Node) {
	f := p.fileOf(obj.Pos())
	return f, f.pathTo(obj.Pos(), obj.Pos()+token.Pos(len(obj.Name())))
}

func (f *file) startsAt(n ast.Node, pos finding.Position) bool {
	start := f.lines.PositionFor(n.Pos(), false)
	return start.Line == pos.Line && start.Column == pos.Column
}

// source returns the text of n.
func (f *file) source(n ast.Node) string { return f.between(n.Pos(), n.End()) }

func (f *file) between(from, to token.Pos) string {
	return f.text[f.lines.Offset(from):f.lines.Offset(to)]
}

// trimmed returns the statements between two places, without the space around them.
func (f *file) trimmed(from, to token.Pos) string {
	return strings.Trim(f.between(from, to), "; \t\r\n")
}

func (f *file) line(pos token.Pos) int { return f.lines.PositionFor(pos, false).Line }

func (f *file) lineStart(pos token.Pos) token.Pos { return f.lines.LineStart(f.line(pos)) }

// restOfLine returns the text from pos up to the line's end.
func (f *file) restOfLine(pos token.Pos) string {
	rest, _, _ := strings.Cut(f.text[f.lines.Offset(pos):], "\n")
	return strings.TrimSuffix(rest, "\r")
}

// nextLine returns the start of the line after that of pos, or the file's end.
func (f *file) nextLine(pos token.Pos) token.Pos {
	if line := f.line(pos); line < f.lines.LineCount() {
		return f.lines.LineStart(line + 1)
	}
	return f.syntax.FileEnd
}

// indent returns the white space that starts the line of pos.
func (f *file) indent(pos token.Pos) string {
	line := f.restOfLine(f.lineStart(pos))
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (f *file) startsLine(pos token.Pos) bool {
	return f.between(f.lineStart(pos), pos) == f.indent(pos)
}

// endsLine reports whether no more than a comma and a comment follow pos on its line.
func (f *file) endsLine(pos token.Pos) bool {
	rest := strings.TrimLeft(f.restOfLine(pos), ", \t")
	return rest == "" || strings.HasPrefix(rest, "//")
}

// endWithComment returns the end of n, or of the comment that follows it on its line.
func (f *file) endWithComment(n ast.Node) token.Pos {
	if rest := f.restOfLine(n.End()); strings.HasPrefix(strings.TrimSpace(rest), "//") {
		return n.End() + token.Pos(len(rest))
	}
	return n.End()
}

// hasOwnLines reports whether n shares its lines with no other code.
func (f *file) hasOwnLines(n ast.Node) bool { return f.startsLine(n.Pos()) && f.endsLine(n.End()) }

// commentAbove returns the comment on the lines right above n, or nil.
func (f *file) commentAbove(n ast.Node) *ast.CommentGroup {
	for _, group := range f.syntax.Comments {
		// A comment's End is short by the carriage returns in it, so go by its last start.
		last := group.List[len(group.List)-1]
		if f.line(last.Pos())+strings.Count(last.Text, "\n") == f.line(n.Pos())-1 && f.startsLine(group.Pos()) && f.startsLine(n.Pos()) {
			return group
		}
	}
	return nil
}

func (f *file) hasComment(from, to token.Pos) bool {
	return slices.ContainsFunc(f.syntax.Comments, func(g *ast.CommentGroup) bool { return from <= g.Pos() && g.Pos() < to })
}
