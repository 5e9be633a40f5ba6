package load

import (
	"cmp"
	"context"
	"go/ast"
	"go/build"
	"go/types"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/finding"
)

// A graph holds the packages that one target reaches.
type graph struct {
	setting
	// onDemand says that every package is read as a dependency, and checked by [graph.settle].
	onDemand bool

	byPath   memo[string, *node]
	methods  methodQueue
	explorer sync.WaitGroup
	mu       sync.Mutex
	// own are the user's packages. After discover, nodes are those and all
	// that they import, each after its imports.
	own, nodes []*node
}

// A setting is all that decides which files a target has.
type setting struct {
	*Loader
	env     *goEnv
	modules *buildList
	build   Build
	// platform chooses the files of the build, and defaults those of none.
	platform, defaults *build.Context
	// defaultsKey is equal for defaults that choose alike.
	defaultsKey string
}

// A node is a package: the user's own, a dependency, or one that is missing.
type node struct {
	path string
	location
	// own says that the package is checked in full.
	own bool

	opened sync.Once
	// name is a guess until the package is opened, and if it has no files.
	name    string
	sources []*ownFile // of the user's own package
	tokens  int        // in its sources
	outline *outline   // of a dependency
	// conditional are the files that a build's tags may take or leave.
	conditional []string

	mu      sync.Mutex
	imports map[string]edge // by the path as it is written
	// What is kept of a dependency.
	wanted map[string]extent
	kept   map[*declaration]bool
	specs  map[*ast.ImportSpec]bool
	// unchecked is what has been kept since the package was last checked.
	unchecked []*declaration

	checked chan struct{}
	types   *types.Package
	// causes are its own faults and those of all that it imports.
	causes map[*cause]bool
	// foreign are the packages that it imports, at any remove, from local modules outside the repository.
	foreign map[*node]bool
}

// An edge is an import, at the first line that has it.
type edge struct {
	to   *node
	spec *ast.ImportSpec
}

func newNode(importPath string, at location) *node {
	return &node{
		path: importPath, location: at, own: at.users, name: guessName(importPath),
		imports: map[string]edge{}, wanted: map[string]extent{}, kept: map[*declaration]bool{}, specs: map[*ast.ImportSpec]bool{},
		checked: make(chan struct{}),
	}
}

// discover finds the target's packages, and the declarations that they reach.
func (g *graph) discover(ctx context.Context, target Target) {
	for _, dir := range target.Dirs {
		at := location{dir: repoFolder(dir), users: true}
		importPath := "command-line-arguments"
		if len(target.Files) == 0 {
			at.files = g.goFiles(at.dir)
			at.module, importPath = g.modules.owner(dir)
		}
		for _, file := range target.Files {
			at.files = append(at.files, path.Base(file))
		}
		n := newNode(importPath, at)
		if !looksStandard(importPath) || len(g.goFiles(g.standard(importPath))) == 0 {
			// A module named "log" still imports the standard library's log.
			g.byPath.get(importPath, func() *node { return n })
		}
		g.own = append(g.own, n)
	}
	for _, n := range slices.Clone(g.own) {
		g.explorer.Go(func() { g.explore(ctx, n) })
	}
	g.explorer.Wait()

	slices.SortFunc(g.own, func(a, b *node) int { return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.dir.path, b.dir.path)) })
	g.sort()
}

func (g *graph) standard(importPath string) folder {
	return diskFolder(g.env.GOROOT).join("src").join(importPath)
}

// owner returns the member that holds a folder, and the folder's import path.
func (b *buildList) owner(dir string) (m *provider, importPath string) {
	importPath, nearest := dir, ""
	for _, member := range b.members {
		if rel, ok := within(member.dir.path, dir); ok && member.dir.inRepo && (m == nil || rel == "." || nearest != "." && len(rel) < len(nearest)) {
			m, importPath, nearest = &provider{path: member.module, local: member}, path.Join(member.module, rel), rel
		}
	}
	return m, importPath
}

// imported returns the package that a line of from imports.
func (g *graph) imported(ctx context.Context, from *node, spec *ast.ImportSpec) *node {
	to := g.node(ctx, from.resolve(importPath(spec)))
	if from.dir.foreign && len(to.files) == 0 {
		return g.unnamed(from)
	}
	return to
}

// resolve returns the path of the package that n means by an import path.
func (n *node) resolve(name string) string {
	if !n.own && n.module == nil && !looksStandard(name) {
		return "vendor/" + name // the standard library has its own copies
	}
	return name
}

func looksStandard(importPath string) bool {
	first, _, _ := strings.Cut(importPath, "/")
	return !strings.Contains(first, ".")
}

func (g *graph) node(ctx context.Context, name string) *node {
	return g.byPath.get(name, func() *node {
		n := newNode(name, g.find(ctx, name))
		if n.own = n.own && !g.onDemand; n.own {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.own = append(g.own, n)
			g.explorer.Go(func() { g.explore(ctx, n) })
		}
		return n
	})
}

// read reads a package's files, and returns its name.
func (g *graph) read(ctx context.Context, n *node) string {
	n.opened.Do(func() {
		switch {
		case n.own:
			g.readOwn(ctx, n)
		case len(n.files) > 0:
			n.outline = g.readOutline(ctx, n.location)
			n.name, n.conditional = cmp.Or(n.outline.name, n.name), n.outline.conditional
			for _, failure := range n.outline.unreadable {
				if !n.dir.inRepo {
					failure = finding.Error{Message: n.fileName(failure.Pos.File) + ": " + failure.Message}
				}
				n.faults = append(n.faults, &cause{Error: failure})
			}
		}
	})
	return n.name
}

func (g *graph) readOwn(ctx context.Context, n *node) {
	g.cores.acquire()
	defer g.cores.release()
	platform := g.platform
	if n.module == nil {
		platform = nil
	}
	var names []string
	rest := g.readSources(ctx, n.dir, n.files, platform, func(src source) {
		f, fault := g.survey(src, MaxPackageTokens-n.tokens)
		switch {
		case fault != nil:
			n.faults = append(n.faults, fault)
		case f.header.Name.Name != "documentation": // the go command ignores these
			n.tokens += f.tokens
			n.sources, names = append(n.sources, f), append(names, f.header.Name.Name)
		}
	})
	n.conditional = rest.conditional
	for _, failure := range rest.unreadable {
		n.faults = append(n.faults, &cause{Error: failure})
	}
	n.name = cmp.Or(commonest(names), n.name)
	n.sources = slices.DeleteFunc(n.sources, func(f *ownFile) bool {
		other := f.header.Name.Name != n.name && f.header.Name.Name != ""
		if other {
			n.faults = append(n.faults, newCause(g.position(f.header.Name.Pos()),
				"the file is in package %s, but its folder holds package %s, so it was left out", f.header.Name.Name, n.name))
		}
		return other
	})
}

// explore follows the imports of one of the user's packages.
func (g *graph) explore(ctx context.Context, n *node) {
	g.read(ctx, n)
	type use struct {
		file *ownFile
		spec *ast.ImportSpec
	}
	uses := map[string][]use{}
	for _, f := range n.sources {
		for name := range f.exported {
			g.keepMethods(ctx, name)
		}
		for _, spec := range f.header.Imports {
			uses[importPath(spec)] = append(uses[importPath(spec)], use{f, spec})
		}
	}
	delete(uses, "C")
	delete(uses, "") // a syntax error
	for _, uses := range uses {
		g.explorer.Go(func() {
			to := g.imported(ctx, n, uses[0].spec)
			n.link(to, uses[0].spec)
			for _, use := range uses {
				if importName(use.spec) == "_" || to.own {
					continue
				}
				qualifier := strings.TrimPrefix(cmp.Or(importName(use.spec), g.read(ctx, to)), ".")
				for ref := range use.file.refs {
					if ref.qualifier == qualifier {
						g.keep(ctx, to, ref.name, allMethods)
					}
				}
			}
		})
	}
}

func (n *node) link(to *node, spec *ast.ImportSpec) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.specs[spec] = true
	if to != nil {
		n.imports[importPath(spec)] = edge{to, spec}
	}
}
