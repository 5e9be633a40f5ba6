package analyzers

import (
	"context"
	"crypto/sha256"
	"go/ast"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/gracelint/gracelint/internal/load"
	"github.com/gracelint/gracelint/internal/repo"
)

// A sourcesFact is what a program needs to know of one of the user's packages, and of all below it.
type sourcesFact struct {
	// Build has the tags that the driver was given, as far as its choice of files shows them.
	Build load.Build
	// Digest makes go vet check a program again when only a comment changes in a package that it imports.
	Digest []byte
}

func (*sourcesFact) AFact() {}

func (*sourcesFact) String() string { return "sources" }

// A unit is one of the user's packages, as the driver found it.
type unit struct {
	*repository
	// dir is its folder in the repository, and driverDir as the driver names it.
	dir, driverDir string
	// files holds its files apart from tests, by their paths in the repository.
	files map[string]*ast.File
	build load.Build
	// err says why it cannot be checked.
	err error
}

func (c *checker) sourcesAnalyzer() *analysis.Analyzer {
	return &analysis.Analyzer{
		Name: "gracelintsources", Doc: "find each package's files, for gracelint's rules",
		FactTypes: []analysis.Fact{new(sourcesFact)}, ResultType: reflect.TypeFor[*unit](), RunDespiteErrors: true,
		Run: func(pass *analysis.Pass) (any, error) {
			u := c.findUnit(pass)
			if u != nil && u.err == nil {
				u.exportFact(pass)
			}
			return u, nil
		},
	}
}

// isOwn reports whether the package is the user's. Module.Main is false under vet, but only a dependency has a version.
func isOwn(pass *analysis.Pass) bool {
	if pass.Module == nil || pass.Module.Path == "" {
		return pass.Pkg.Path() == commandLineArguments
	}
	return pass.Module.Version == "" && pass.Module.Path != "std" && pass.Module.Path != "cmd" && !strings.HasSuffix(pass.Pkg.Path(), ".test")
}

// commandLineArguments is the path of a package that is given as a list of files.
const commandLineArguments = "command-line-arguments"

// findUnit returns nil for a dependency, and for a package that has only tests.
func (c *checker) findUnit(pass *analysis.Pass) *unit {
	if !isOwn(pass) {
		return nil
	}
	u, byName := &unit{files: map[string]*ast.File{}}, map[string]*ast.File{}
	for _, file := range pass.Files {
		name := pass.Fset.File(file.FileStart).Name()
		// What cgo writes has a //line comment that names the source.
		if strings.HasSuffix(name, ".cgo1.go") || filepath.Ext(name) != ".go" {
			name = pass.Fset.Position(file.Package).Filename
		}
		if base := filepath.Base(name); filepath.Ext(base) == ".go" && !strings.HasSuffix(base, "_test.go") && !strings.HasPrefix(base, "_") {
			u.driverDir, byName[base] = filepath.Dir(name), file
		}
	}
	if len(byName) == 0 {
		return nil
	}
	dir, err := repo.RealPath(u.driverDir)
	if err == nil {
		u.repository, err = c.open(repo.Root(dir))
	}
	if err != nil {
		return &unit{err: err}
	}
	u.dir, _ = u.fsys.Name(dir)
	for base, file := range byName {
		u.files[path.Join(u.dir, base)] = file
	}
	var left []string
	for _, name := range pass.IgnoredFiles {
		left = append(left, path.Join(u.dir, filepath.Base(name)))
	}
	u.build, u.err = u.loader.BuildOf(context.Background(), u.names(), left)
	return u
}

func (u *unit) names() []string { return slices.Sorted(maps.Keys(u.files)) }

// exportFact adds what the package's imports show to u, and hands it on.
func (u *unit) exportFact(pass *analysis.Pass) {
	digest := sha256.New()
	for _, imported := range pass.Pkg.Imports() {
		var fact sourcesFact
		if pass.ImportPackageFact(imported, &fact) {
			u.build = u.build.Join(fact.Build)
			digest.Write(fact.Digest)
		}
	}
	for _, name := range u.names() {
		text, _ := u.fsys.ReadFile(name) // loading reports what cannot be read
		digest.Write(text)
	}
	if pass.Pkg.Name() != "main" {
		pass.ExportPackageFact(&sourcesFact{Build: u.build, Digest: digest.Sum(nil)})
	}
}
