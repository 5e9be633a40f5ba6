// Package load type-checks the Go packages of a repository without compiling
// anything.
//
// The user's own packages are checked in full. Of a dependency, only the
// declarations that those packages reach are parsed and checked, with no
// function bodies. So a dependency's scope may lack names that its source has,
// and a type that the user does not name may lack the methods that nothing mentions.
// [Dependencies] gives the rest on demand.
//
// The go command never sees the repository, which is read through one [fs.FS].
// It is asked only for its settings, and about modules that have to be downloaded.
// Nothing in
// a repository can thus make it switch toolchains, run cgo, or rewrite a file.
package load

import (
	"context"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"io/fs"
	"runtime"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// Limits on the code that is read. What passes one is left out and reported.
const (
	// MaxFileSize is the size of the largest Go file, in bytes.
	MaxFileSize = 32 << 20
	// MaxPackageTokens is the number of tokens in the largest package.
	MaxPackageTokens = 3_000_000
	// MaxBrackets is the deepest nesting of brackets.
	MaxBrackets = 1000
	// MaxSyntaxDepth is the depth of the deepest syntax tree. Each operator
	// or call of a chain adds a level.
	MaxSyntaxDepth = 10_000
	// MaxConstantBytes is the total length of the constant strings that one
	// package joins with +.
	MaxConstantBytes = 64 << 20
	// MaxDeclarations is the number of a dependency's declarations that the
	// user's code, or one function of a dependency, may need.
	MaxDeclarations = 100_000
	// MaxDeclarationSize is the size of a dependency's largest declaration, in bytes.
	MaxDeclarationSize = 3 << 20
	// MaxCheckTime is how long one package may take to type-check. It gets
	// as long again for each full million tokens.
	MaxCheckTime = 10 * time.Second
	// MaxDownloadTime is how long one module may take to download.
	MaxDownloadTime = 5 * time.Minute
)

// Config says which repository to load.
type Config struct {
	// Root is the repository's absolute path. It places local modules that
	// go.mod and go.work name by an absolute path or outside the repository.
	Root string
	// FS reads the files below Root.
	FS fs.FS
	// Tags are build tags. Files are chosen for linux/amd64, with cgo.
	Tags []string
}

// A Package is one of the user's own packages, type-checked.
type Package struct {
	ImportPath string
	// Dir is the package's folder in the repository.
	Dir string
	// Module is the path of its module; it is empty outside any module.
	Module string
	// Fset names the package's files by their paths in the repository.
	Fset  *token.FileSet
	Files []*ast.File
	Types *types.Package
	// Info may have gaps if a [Problem] touches the package, or if it uses cgo.
	Info *types.Info

	fsys fs.FS
}

// A Problem is one cause of incomplete type information.
type Problem struct {
	finding.Error
	// Dirs are the folders of the user's packages that it touches, sorted.
	Dirs []string
}

// A Loader loads the modules of one repository. It reads and parses what they
// share once, and is safe for concurrent use. Once a call has been cancelled,
// what it keeps is incomplete, and it is of no further use.
type Loader struct {
	config    Config
	fset      *token.FileSet
	cores     semaphore
	checkTime time.Duration

	goCommand         goCommand
	modFiles, nearest memo[folder, *modFile]
	buildLists        memo[string, *buildList]
	outlines          memo[outlineKey, *outline]
	skims             memo[outlineKey, *skim]
	standard          memo[string, *Dependencies] // by GOROOT
}

// New returns a loader for a repository.
func New(config Config) *Loader {
	fset := token.NewFileSet()
	fset.AddFile("", -1, len(declarationPrefix)) // room for [sourceFile.parse]
	return &Loader{
		config:    config,
		fset:      fset,
		cores:     make(semaphore, runtime.GOMAXPROCS(0)),
		checkTime: MaxCheckTime,
		goCommand: goCommand{downloadTime: MaxDownloadTime, connections: make(semaphore, maxDownloads)},
	}
}

// Load type-checks the packages of a target, and the repository's other
// packages that they import. It calls visit with each, after those that it
// imports, from several goroutines. It keeps no syntax of a visited package.
//
// Broken code is visited too. The error is that of ctx, [ErrNoGo], a refusal
// of the go command's settings, or a failure of the go command itself.
func (l *Loader) Load(ctx context.Context, target Target, visit func(*Package)) (*Result, error) {
	g, err := l.newGraph(ctx, target)
	if err != nil {
		return nil, err
	}
	g.discover(ctx, target)
	g.check(ctx, visit)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return g.result(), nil
}

// Trim frees the syntax that is kept for the next target to share. A later call of Load parses it again.
func (l *Loader) Trim() {
	for _, o := range l.outlines.all() {
		for _, declarations := range o.declarations {
			for _, d := range declarations {
				d.parsed.Store(nil)
			}
		}
	}
}

func (l *Loader) newGraph(ctx context.Context, target Target) (*graph, error) {
	env, err := l.goCommand.environment(ctx)
	if err != nil {
		return nil, err
	}
	modules := l.buildLists.get(target.File, func() *buildList { return l.readBuildList(ctx, env, target) })
	if modules.top != nil {
		env = env.suiting(modules.top.language())
	}
	s := setting{Loader: l, env: env, modules: modules, build: target.Build, defaults: l.platformOf(env, Build{})}
	s.defaultsKey = fmt.Sprint(len(s.defaults.ReleaseTags), s.defaults.BuildTags, s.defaults.ToolTags)
	if s.platform = s.defaults; target.Build.String() != "" {
		s.platform = l.platformOf(env, target.Build)
	}
	return &graph{setting: s}, nil
}
