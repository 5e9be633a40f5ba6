package load

import (
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/go/packages"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/lower"
)

func dependenciesOf(t testing.TB, dir string) *Dependencies {
	t.Helper()
	deps, err := New(Config{Root: dir, FS: os.DirFS(dir)}).Dependencies(t.Context(), Target{File: "go.mod"})
	must(t, err)
	return deps
}

// lowerWhole lowers packages as the compiler's own export data types them.
func lowerWhole(t testing.TB, dir string, deps *Dependencies, paths ...string) (all []*ir.Package) {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{
		Context: t.Context(), Dir: dir, Env: append(os.Environ(), "GOOS=linux", "GOARCH=amd64"),
		Mode: packages.LoadSyntax | packages.NeedModule,
	}, paths...)
	must(t, err)
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		n, err := deps.open(p.PkgPath)
		must(t, err)
		all = append(all, lower.Package(lower.Source{
			Fset: p.Fset, Files: p.Syntax, Types: p.Types, Info: p.TypesInfo,
			FileName: func(name string) string { return n.fileName(filepath.Base(name)) },
		}))
	}
	return all
}

const usesKit = `
-- go.mod --
module app

go 1.24

require (
	example.com/base v1.0.0
	example.com/lifecycle v1.0.0
)
-- main.go --
package main

import "example.com/lifecycle"

func main() { lifecycle.Run() }
`

func TestDeclarationsAreThoseOfTheWholePackage(t *testing.T) {
	isolate(t)
	dir := unpack(t, usesKit)
	goIn(t, dir, "mod", "tidy")
	deps := dependenciesOf(t, dir)
	var checks []func()
	for _, p := range lowerWhole(t, dir, deps, "example.com/lifecycle/...", "container/list", "context", "flag", "slices", "go/token", "text/template") {
		for _, want := range p.Funcs {
			checks = append(checks, func() {
				got, err := deps.Func(want.Name)
				if err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("%s: %v\n%s", want.Name, err, cmp.Diff(want, got))
				}
			})
		}
		seen := map[string]bool{}
		for _, want := range p.Types {
			if name := want.Type.Name; !seen[name] {
				seen[name] = true
				checks = append(checks, func() {
					got, err := deps.Type(name)
					if err != nil || !reflect.DeepEqual(got, want) {
						t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
					}
				})
			}
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(checks), func(i, j int) { checks[i], checks[j] = checks[j], checks[i] })
	var all sync.WaitGroup
	for part := range slices.Chunk(checks, len(checks)/4) {
		all.Go(func() {
			for _, check := range part {
				check()
			}
		})
	}
	all.Wait()
}

// sketch says where a function is, and which functions and variables it names.
func sketch(fn *ir.Func) string {
	if fn == nil {
		return "nil"
	}
	words := []string{fn.Pos.String()}
	ir.Inspect(fn.Body, func(n ir.Node) bool {
		switch n := n.(type) {
		case *ir.Global:
			words = append(words, path.Base(n.Name))
		case *ir.FuncRef:
			words = append(words, path.Base(n.Name)+"()")
		}
		return true
	})
	slices.Sort(words[1:])
	return strings.Join(words, " ")
}

func TestDependenciesAnswer(t *testing.T) {
	const lib, file = "example.com/lifecycle", "example.com/lifecycle@v1.0.0/lifecycle.go"
	for _, from := range []string{"cache", "vendor"} {
		t.Run(from, func(t *testing.T) {
			isolate(t)
			dir := unpack(t, usesKit)
			goIn(t, dir, "mod", "tidy")
			if from == "vendor" {
				goIn(t, dir, "mod", "vendor")
				t.Setenv("GOMODCACHE", t.TempDir())
				t.Setenv("GOPROXY", "off")
			}
			deps := dependenciesOf(t, dir)
			text := func(fn *ir.Func, err error) string {
				must(t, err)
				return sketch(fn)
			}
			inits, err := deps.Inits(lib)
			must(t, err)
			var initTexts []string
			for _, fn := range inits {
				initTexts = append(initTexts, sketch(fn))
			}
			module, version := deps.Module(lib + "/hooks.v2")
			std, _ := deps.Module("net/http")
			for _, c := range [][2]any{
				{text(deps.Var(lib + ".second")), file + ":16 lifecycle.first lifecycle.pair() lifecycle.second"},
				{text(deps.Var(lib + ".registry")), file + ":18 lifecycle.registry"},
				{text(deps.Var(lib + ".zero")), "nil"},
				{text(deps.Func(lib + "/hooks.v2.Add")), lib + "@v1.0.0/hooks.v2/hooks.go:5"},
				{text(deps.Func(lib + "/hooks.v2.Hook.Call")), lib + "@v1.0.0/hooks.v2/hooks.go:7"},
				{text(deps.Func(lib + ".App.onAlias")), file + ":39"},
				{text(deps.Func(lib + ".Absent")), "nil"},
				{text(deps.Func(lib + ".Stopper.Stop")), "nil"},
				{text(deps.Func("error.Error")), "nil"},
				{text(deps.Func("app.main")), "nil"},
				{text(deps.Func("app.T.Method")), "nil"},
				{initTexts, []string{file + ":21 lifecycle.register()", file + ":25 lifecycle.register()"}},
				{deps.Imports(lib), []string{"example.com/base", lib + "/hooks.v2", "time"}},
				{slices.Contains(deps.Imports("net/http"), "vendor/golang.org/x/net/idna"), true},
				{[]bool{deps.Mentions(lib, ".Push("), deps.Mentions(lib, "Serve"), deps.Mentions("app", "main")}, []bool{true, false, false}},
				{[]string{module, version, std}, []string{lib, "v1.0.0", "std"}},
			} {
				if diff := cmp.Diff(c[1], c[0]); diff != "" {
					t.Error(diff)
				}
			}
			first, _ := deps.Var(lib + ".first")
			if second, _ := deps.Var(lib + ".second"); first != second {
				t.Error("the variables of one line have two functions, so they would be set twice")
			}
			if n, _ := deps.open(lib); deps.packages.language(n) != "go1.21" {
				t.Errorf("the language is %s, want that of the module's go.mod", deps.packages.language(n))
			}
		})
	}
}

func TestModuleThatCannotBeHadIsNamed(t *testing.T) {
	isolate(t)
	dir := unpack(t, usesKit)
	goIn(t, dir, "mod", "tidy")
	must(t, os.RemoveAll(filepath.Join(os.Getenv("GOMODCACHE"), "example.com", "base@v1.0.0")))
	must(t, os.RemoveAll(filepath.Join(os.Getenv("GOMODCACHE"), "cache", "download", "example.com", "base")))
	t.Setenv("GOPROXY", "off")
	deps := dependenciesOf(t, dir)
	for name, fails := range map[string]bool{
		"example.com/base.Any": true, "example.com/lifecycle.namesBase": true, "example.com/lifecycle.hasBaseBehind": true,
		"example.com/lifecycle.Run": false,
	} {
		if _, err := deps.Func(name); fails != (err != nil) || fails && !strings.Contains(err.Error(), "example.com/base@v1.0.0") {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
	if got := deps.Failures(&Result{}); len(got) != 1 || got[0].Pos.Line == 0 || !strings.Contains(got[0].Message, "example.com/base@v1.0.0") {
		t.Errorf("got the failures %v, want one at the module's line", got)
	}
}

func BenchmarkDependencyFunction(b *testing.B) {
	dir := unpack(b, "-- go.mod --\nmodule app\n")
	funcs := lowerWhole(b, dir, dependenciesOf(b, dir), "net/http")[0].Funcs
	for b.Loop() {
		deps := dependenciesOf(b, dir)
		for _, fn := range funcs {
			_, err := deps.Func(fn.Name)
			must(b, err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(funcs)), "µs/function")
}
