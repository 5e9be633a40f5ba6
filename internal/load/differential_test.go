package load

import (
	"flag"
	"fmt"
	"go/ast"
	"go/types"
	"go/version"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/go/packages"
)

var moduleFlag = flag.String("module", "", "also hold the loader to go/packages on the module or workspace in this `folder`")

func TestSameAsGoPackages(t *testing.T) {
	eachArchive(t, "same", func(t *testing.T, dir string) {
		name := path.Base(t.Name())
		if _, err := exec.LookPath("gcc"); err != nil && (name == "cgo" || name == "declarations") {
			t.Skip("go/packages needs a C compiler for cgo")
		}
		switch name {
		case "workspace", "workspace-vendor":
			goIn(t, filepath.Join(dir, "api"), "mod", "tidy")
			goIn(t, filepath.Join(dir, "worker"), "mod", "download", "example.com/old")
			goIn(t, dir, "list", "-deps", "work")
			if name == "workspace-vendor" {
				goIn(t, dir, "work", "vendor")
			}
		case "vendor", "unlisted-vendor":
			goIn(t, dir, "mod", "tidy")
			goIn(t, dir, "mod", "vendor")
		case "tags":
			t.Setenv("GOFLAGS", "-tags=pro")
		default:
			goIn(t, dir, "mod", "tidy")
		}
		t.Setenv("GOMODCACHE", t.TempDir()) // so that the loader has to download
		compare(t, dir)
	})
}

func TestSameAsGoPackagesOnModule(t *testing.T) {
	if *moduleFlag == "" {
		t.Skip("no -module given")
	}
	compare(t, *moduleFlag)
}

func compare(t *testing.T, dir string) {
	got, want := loadTop(t, dir), loadWithGoPackages(t, dir)
	if diff := cmp.Diff(importPaths(want), importPaths(got)); diff != "" {
		t.Fatalf("packages (-go/packages +loader):\n%s", diff)
	}
	for i := range want {
		if a, b := describe(want[i]), describe(got[i]); !slices.Equal(a, b) {
			t.Errorf("types of %s (-go/packages +loader):\n%s", want[i].ImportPath, cmp.Diff(a, b))
		}
	}
}

// loadTop loads the module or workspace in dir, and none of those below it.
func loadTop(t *testing.T, dir string) []*Package {
	t.Helper()
	l := New(Config{Root: dir, FS: os.DirFS(dir)})
	files, err := listFiles(os.DirFS(dir))
	must(t, err)
	var got collector
	for _, target := range l.Plan(t.Context(), files, nil) {
		if target.File == "go.mod" || target.File == "go.work" {
			result, err := l.Load(t.Context(), target, got.add)
			if err != nil || len(result.Problems) > 0 {
				t.Fatal(err, result.Problems)
			}
		}
	}
	return got.sorted()
}

func importPaths(all []*Package) []string {
	var paths []string
	for _, p := range all {
		paths = append(paths, p.ImportPath)
	}
	return paths
}

// loadWithGoPackages returns the user's packages, checked against the whole
// source of their dependencies.
func loadWithGoPackages(t *testing.T, dir string) []*Package {
	t.Helper()
	env := append(os.Environ(), "GOOS=linux", "GOARCH=amd64")
	roots, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax | packages.NeedModule, Dir: dir, Env: env}, "work")
	must(t, err)
	var own collector
	for p := range packages.Postorder(roots) {
		if m := p.Module; m == nil || !m.Main && (m.Replace == nil || m.Replace.Version != "") {
			continue
		}
		if len(p.GoFiles) == 0 || !strings.HasPrefix(p.Dir, dir) {
			continue // it has only tests, or lies beside the repository
		}
		if len(p.Errors) > 0 {
			t.Fatalf("go/packages cannot load %s: %v", p.PkgPath, p.Errors[0])
		}
		own.add(&Package{ImportPath: p.PkgPath, Fset: p.Fset, Files: p.Syntax, Types: p.Types, Info: p.TypesInfo})
	}
	return own.sorted()
}

// cType matches the types of C, which the loader does not know.
var cType = regexp.MustCompile(`[\w./-]+\._Ctype_\w+`)

// describe returns all that Info says of each node, and the fields of each named type. It has all
// methods of a type that the package names, and of the others those whose names it mentions. It leaves out files that cgo rewrites or generates.
func describe(p *Package) []string {
	var lines []string
	seen, used, mentioned := map[string]bool{}, map[types.Object]bool{}, map[string]bool{"Error": true}
	for id, object := range p.Info.Uses {
		used[object], mentioned[id.Name] = true, id.IsExported()
	}
	for _, file := range p.Files {
		name := filepath.Base(p.Fset.PositionFor(file.Package, false).Filename)
		if !strings.HasSuffix(name, ".go") || slices.ContainsFunc(file.Imports, func(s *ast.ImportSpec) bool { return importPath(s) == "C" }) {
			continue
		}
		lines = append(lines, name+" "+version.Lang(p.Info.FileVersions[file]))
		for node := range ast.Preorder(file) {
			pos := p.Fset.PositionFor(node.Pos(), false)
			say := func(facts ...any) {
				lines = append(lines, fmt.Sprintf("%s:%d:%d %T %v", name, pos.Line, pos.Column, node, facts))
			}
			if object := p.Info.Implicits[node]; object != nil {
				say("implicit", object)
			}
			switch node := node.(type) {
			case *ast.Ident:
				say(p.Info.Defs[node], p.Info.Uses[node], p.Info.Instances[node].Type)
			case *ast.SelectorExpr:
				if s := p.Info.Selections[node]; s != nil {
					index := s.Index()
					if s.Kind() != types.FieldVal {
						index = index[:len(index)-1] // a method's number depends on which others are kept
					}
					say(s, s.Indirect(), index)
				}
			}
			expr, ok := node.(ast.Expr)
			if !ok {
				continue
			}
			value := p.Info.Types[expr]
			say(value.Type, value.Value)
			if named, ok := types.Unalias(value.Type).(*types.Named); ok && !seen[named.String()] {
				seen[named.String()] = true
				say(named.Underlying())
				for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
					if obj := named.Obj(); obj.Pkg() == p.Types || used[obj] || mentioned[method.Obj().Name()] {
						say(method)
					}
				}
			}
		}
	}
	for i, line := range lines {
		if strings.Contains(line, "_Ctype_") {
			lines[i] = cType.ReplaceAllString(line, "invalid type")
		}
	}
	slices.Sort(lines)
	return lines
}
