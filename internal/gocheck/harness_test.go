package gocheck_test

import (
	"context"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
	"github.com/gracelint/gracelint/internal/load"
)

func TestMain(m *testing.M) {
	// The heap is small and the garbage plenty.
	debug.SetGCPercent(400)
	m.Run()
}

const modulePath = "example.com/svc"

// standardLibrary is the source that the programs' calls of packages such as slices run.
var standardLibrary = sync.OnceValues(func() (*load.Dependencies, error) {
	root, err := filepath.Abs(".")
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{"go.mod": {Data: []byte("module " + modulePath + "\n\ngo 1.26\n")}}
	return load.New(load.Config{Root: root, FS: files}).Dependencies(context.Background(), load.Target{File: "go.mod", Dirs: []string{"."}})
})

func dependencies(t testing.TB) *load.Dependencies {
	t.Helper()
	deps, err := standardLibrary()
	if err != nil {
		t.Fatal(err)
	}
	return deps
}

// A tree is the Go source of one module, by file name.
type tree map[string]string

// A typed tree has been parsed and type-checked, with only the standard library to import.
type typed struct {
	fset *token.FileSet
	// files and packages go by import path.
	files    map[string][]*ast.File
	packages map[string]*types.Package
	info     *types.Info
	errors   []error
}

// The tests share one copy of the standard library's types.
var (
	standardMutex sync.Mutex
	standard      = importer.Default()
)

func (src tree) typeCheck() *typed {
	m := &typed{fset: token.NewFileSet(), files: map[string][]*ast.File{}, packages: map[string]*types.Package{}, info: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, Implicits: map[ast.Node]types.Object{},
	}}
	for _, name := range slices.Sorted(maps.Keys(src)) {
		file, err := parser.ParseFile(m.fset, name, src[name], parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			m.errors = append(m.errors, err)
		}
		importPath := path.Join(modulePath, path.Dir(name))
		m.files[importPath] = append(m.files[importPath], file)
	}
	for importPath := range m.files {
		_, _ = m.Import(importPath)
	}
	return m
}

func (m *typed) Import(importPath string) (*types.Package, error) {
	switch {
	case m.packages[importPath] != nil:
	case m.files[importPath] != nil:
		config := types.Config{Importer: m, FakeImportC: true, Error: func(err error) { m.errors = append(m.errors, err) }}
		m.packages[importPath], _ = config.Check(importPath, m.fset, m.files[importPath], m.info)
	case strings.Contains(importPath, "."):
		return nil, fmt.Errorf("no module holds %s", importPath)
	default:
		standardMutex.Lock()
		defer standardMutex.Unlock()
		return standard.Import(importPath)
	}
	return m.packages[importPath], nil
}

// compile is typeCheck for source that must have no error.
func (src tree) compile(t testing.TB) *typed {
	t.Helper()
	m := src.typeCheck()
	if len(m.errors) > 0 {
		t.Fatalf("%v\n%.4000s", m.errors, src)
	}
	return m
}

func (src tree) String() string {
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(src)) {
		fmt.Fprintf(&all, "-- %s --\n%s\n", name, src[name])
	}
	return all.String()
}

func (m *typed) lower() []*gocheck.Package {
	var lowered []*gocheck.Package
	for importPath, files := range m.files {
		lowered = append(lowered, gocheck.Lower(gocheck.Source{Fset: m.fset, Files: files, Types: m.packages[importPath], Info: m.info}))
	}
	return lowered
}

// program returns the tree's only main package.
func (m *typed) program(t testing.TB) *gocheck.Program {
	t.Helper()
	programs := gocheck.NewCodebase(m.lower(), dependencies(t), nil).Programs()
	if len(programs) != 1 {
		t.Fatalf("%d programs, want one", len(programs))
	}
	return programs[0]
}

// check judges every program and library, as the command does.
func check(t testing.TB, packages []*gocheck.Package) finding.Report {
	t.Helper()
	codebase := gocheck.NewCodebase(packages, dependencies(t), nil)
	report := gocheck.CheckLibraries(t.Context(), []*gocheck.Codebase{codebase})
	for _, p := range codebase.Programs() {
		report.Add(p.Check(t.Context(), gocheck.Options{}).Report)
	}
	if len(report.Errors) > 0 {
		t.Fatal(report.Errors)
	}
	return report
}

// verdict is a report without its places and words.
func verdict(report finding.Report) []string {
	var lines []string
	for _, f := range report.Findings {
		lines = append(lines, fmt.Sprint(f.Rule, " ", f.Severity))
	}
	for range report.Skipped {
		lines = append(lines, "skipped")
	}
	slices.Sort(lines)
	return lines
}

func reports(report finding.Report, rule finding.Rule) bool {
	return slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Rule == rule })
}
