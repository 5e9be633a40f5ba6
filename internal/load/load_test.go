package load

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gracelint/gracelint/internal/lower"
)

// summary lists the packages and problems of a folder, a line each.
func summary(t *testing.T, dir string) string {
	t.Helper()
	all, problems := loadAll(t, dir)
	var b strings.Builder
	for _, p := range all {
		b.WriteString(p.ImportPath + "\n")
	}
	for _, p := range problems {
		fmt.Fprintf(&b, "%s:%d: %s %v\n", p.Pos, p.Pos.Column, p.Message, p.Dirs)
	}
	return b.String()
}

// expect compares a folder's summary with want, in which "..." is any text.
func expect(t *testing.T, dir, want string) {
	t.Helper()
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*") + "$"
	if got := summary(t, dir); !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestBrokenCode(t *testing.T) {
	eachArchive(t, "broken", func(t *testing.T, dir string) {
		before := contents(t, dir)
		expect(t, dir, before["want"])
		if diff := cmp.Diff(before, contents(t, dir)); diff != "" {
			t.Errorf("loading changed the repository:\n%s", diff)
		}
	})
}

func TestTypesSurviveAMissingPackage(t *testing.T) {
	all, _ := loadAll(t, unpack(t, `
-- go.mod --
module app
-- main.go --
package main

import (
	"app/gen/go-orders/v2"
	"time"
)

func main() { orders.Serve(time.Second) }
`))
	uses := map[string]string{}
	for id, object := range all[0].Info.Uses {
		uses[id.Name] = types.ObjectString(object, nil)
	}
	want := map[string]string{
		"orders": `package orders ("app/gen/go-orders/v2")`,
		"time":   "package time",
		"Second": "const time.Second time.Duration",
	}
	if diff := cmp.Diff(want, uses); diff != "" {
		t.Error(diff)
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	isolate(t)
	text, err := os.ReadFile(filepath.Join("testdata", "same", "vendor.txtar"))
	must(t, err)
	dir := unpack(t, string(text))
	goIn(t, dir, "mod", "tidy")
	goIn(t, dir, "mod", "vendor")
	clean, _ := loadAll(t, dir)

	for name, text := range contents(t, dir) {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
	}
	saved, problems := loadAll(t, dir)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	// The mark's bytes count as columns of the first line.
	firstLine := cmpopts.IgnoreSliceElements(func(line string) bool { return strings.HasPrefix(line, "main.go:1:") })
	if diff := cmp.Diff(describe(clean[0]), describe(saved[0]), firstLine); diff != "" {
		t.Error(diff)
	}
}

func TestModuleBesideTheRepositoryIsADependency(t *testing.T) {
	dir := unpack(t, `
-- repo/go.mod --
module app

require example.com/common v0.0.0

replace example.com/common => ../common
-- repo/main.go --
package main

import "example.com/common"

func main() { println(common.Port) }
-- common/go.mod --
module example.com/common
-- common/common.go --
package common

const Port = 80
`)
	expect(t, filepath.Join(dir, "repo"), "app\n")
}

func TestLimits(t *testing.T) {
	for name, test := range map[string]struct{ body, want string }{
		"brackets": {"var _ = " + strings.Repeat("(", 1e6), "bad.go:2:1009: brackets nest deeper than the limit of 1000, ..."},
		"chain":    {"var _ = 1" + strings.Repeat("+1", 2e4), "bad.go:2:9: the code nests deeper than the limit of 10000, ..."},
		"pointers": {"type T " + strings.Repeat("*", 2e5), "bad.go:2:...: syntax error: exceeded max nesting depth [.]"},
		"tokens":   {"var _ = []int{" + strings.Repeat("1,", MaxPackageTokens/2) + "}", "bad.go:0: the package has more than the limit of 3000000 tokens, ..."},
		"size":     {strings.Repeat(" ", MaxFileSize), "bad.go:0: cannot read the Go file: larger than the limit of 32 MiB [.]"},
		"junk":     {strings.Repeat("\x00\xff@", 1e5), "bad.go:2:1: syntax error: illegal character NUL [.]"},
		"errors":   {"func f() {" + strings.Repeat("@\n", 1e6), "bad.go:2:11: syntax error: ..."},
	} {
		t.Run(name, func(t *testing.T) {
			dir := unpack(t, "-- go.mod --\nmodule app\n-- good.go --\npackage app\n-- bad.go --\npackage app\n"+test.body)
			expect(t, dir, "app\n"+test.want+"\n")
		})
	}
}

func TestConstantsThatDouble(t *testing.T) {
	doubling := func(times int) (text string) {
		for i := range times {
			text += fmt.Sprintf("const S%d = string(S%d) + (S%[2]d)\n", i+1, i)
		}
		return text
	}
	const refused = "app/lib\na.go:0: cannot type-check package app: its constant strings add up to more than the limit of 64 MiB [.]\n"
	for name, test := range map[string]struct{ body, want string }{
		"package":  {"const S0 = `ab`\n" + doubling(70) + "var _ = len(S70)", refused},
		"imported": {"import `app/lib`\nconst S0 = lib.S15\n" + doubling(15) + "var _ = len(S15)", refused},
		"shadowed": {"func f() { const s = `ab`\n" + strings.Repeat("{ const s = s + s\n", 70) + "_ = len(s)" + strings.Repeat("}", 71), refused},
		"numbers":  {"const S0 = 1\n" + strings.ReplaceAll(doubling(70), "string", ""), "app\napp/lib\n"},
		"long":     {"const S = ``" + strings.Repeat("+\n`"+strings.Repeat("x", 80)+"`", 5000), "app\napp/lib\n"},
	} {
		t.Run(name, func(t *testing.T) {
			lib := "-- lib/lib.go --\npackage lib\nconst S0 = `ab`\n" + doubling(15)
			expect(t, unpack(t, "-- go.mod --\nmodule app\n"+lib+"-- a.go --\npackage app\n"+test.body), test.want)
		})
	}
}

func TestSlowTypesAreGivenUp(t *testing.T) {
	// go/types visits each path through these types, which doubles with each.
	text := "package app\ntype T0 int\n"
	for i := range 21 {
		text += fmt.Sprintf("type T%d struct{ a, b T%d }\n", i+1, i)
	}
	l := New(Config{Root: t.TempDir(), FS: fstest.MapFS{"slow.go": {Data: []byte(text)}}})
	l.checkTime = time.Millisecond
	result, err := l.Load(t.Context(), l.Plan(t.Context(), []string{"slow.go"}, nil)[0], func(*Package) { t.Error("the package was visited") })
	must(t, err)
	problems := result.Problems
	if len(problems) != 1 || problems[0].Pos.File != "slow.go" || !strings.Contains(problems[0].Message, "longer than the limit of 1ms") {
		t.Errorf("problems: %v", problems)
	}
}

func TestPanicInVisitIsAProblem(t *testing.T) {
	problems, err := loadFolder(t.Context(), unpack(t, "-- a.go --\npackage a\n"), func(*Package) { panic("oh") })
	must(t, err)
	if len(problems) != 1 || !strings.Contains(problems[0].Message, "internal error: oh (load.TestPanicInVisitIsAProblem.func1, load_test.go:") {
		t.Errorf("problems: %v", problems)
	}
}

func TestNoGo(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := loadFolder(t.Context(), unpack(t, "-- a.go --\npackage a\n"), nil); !errors.Is(err, ErrNoGo) {
		t.Errorf("with Go files: %v", err)
	}
	if _, err := loadFolder(t.Context(), unpack(t, "-- go.mod --\nmodule a\n"), nil); err != nil {
		t.Errorf("with no Go files: %v", err)
	}
}

func TestOlderGoOnPath(t *testing.T) {
	dir := unpack(t, `
-- repo/go.mod --
module app

go 1.24
-- repo/main.go --
package main

import "clock"

func main() { clock.Since() }
-- old/src/clock/clock.go --
package clock
-- cache/golang.org/toolchain@v0.0.1-go1.24.3.linux-amd64/src/clock/clock.go --
package clock

func Since() {}
`)
	load := func(cache string) []Problem {
		repo := filepath.Join(dir, "repo")
		l := New(Config{Root: repo, FS: os.DirFS(repo)})
		l.goCommand.once.Do(func() {
			l.goCommand.env = &goEnv{GOROOT: filepath.Join(dir, "old"), GOMODCACHE: filepath.Join(dir, cache), GOVERSION: "go1.22.5"}
		})
		result, err := l.Load(t.Context(), Target{File: "go.mod", Dirs: []string{"."}}, func(*Package) {})
		must(t, err)
		problems := result.Problems
		return problems
	}
	if problems := load("cache"); len(problems) > 0 {
		t.Errorf("with a newer toolchain in the module cache: %v", problems)
	}
	want := "undefined: clock.Since; the module needs go1.24, but the go on PATH is go1.22, so install a newer Go"
	if problems := load("empty"); len(problems) != 1 || problems[0].Message != want {
		t.Errorf("with no other toolchain: %v", problems)
	}
}

func TestPlan(t *testing.T) {
	t.Setenv("GOWORK", "")
	files := fstest.MapFS{
		"svc/go.work":            {Data: []byte("use ./a\nuse ./b\n")},
		"svc/a/go.mod":           {Data: []byte("module a\n")},
		"svc/b/go.mod":           {Data: []byte("module b\nignore ./web\n")},
		"svc/_example/go.mod":    {Data: []byte("module example\n")},
		"scripts/generate.go":    {Data: []byte("//go:build ignore\n\npackage main\nfunc main() {}\n")},
		"scripts/unmentioned.go": {Data: []byte("//go:build ignore\n\npackage main\nfunc main() {}\n")},
	}
	found := []string{
		"svc/a/a.go", "svc/a/testdata/x/x.go", "svc/a/vendor/v/v.go", "svc/a/.git/g.go", "svc/a/only/x_test.go", "svc/a/doc/README.md",
		"svc/b/web/w.go", "svc/b/cmd/web/w.go", "svc/_example/main.go", "scripts/unmentioned.go",
	}
	got := New(Config{Root: t.TempDir(), FS: files}).Plan(t.Context(), found, []string{"svc/a/testdata/y/y.go", "scripts/generate.go"})
	want := []Target{
		{Dirs: []string{"scripts"}, Files: []string{"scripts/generate.go"}},
		{File: "svc/_example/go.mod", Dirs: []string{"svc/_example"}},
		{File: "svc/go.work", Dirs: []string{"svc/a", "svc/a/testdata/y", "svc/b/cmd/web"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// FuzzSplit holds that cutting any text up loses nothing that go/parser would
// see as a declaration's name.
func FuzzSplit(f *testing.F) {
	f.Add("package p; import \"a\"; func (t *T[K]) m() { _ = '}' }\nvar a, b = [...]int{1}, `{`; type (T int)")
	f.Add("package p\nvar f =\nfunc() {}\nconst c = 1.\nfunc g() /*\n*/ func h()")
	f.Add("package p\nconst (a = 1.\n b, c = x.\ny +\n2, `\n`; d)\ntype (\nT func\n()\nU[K, V any] struct{a\nb int})")
	f.Fuzz(func(t *testing.T, text string) {
		_, declarations := split([]byte(text))
		var got []string
		for _, declaration := range declarations {
			names, isMethod := declared(declaration.text)
			if names == nil {
				for _, line := range groupLines(declaration.text) {
					more, _ := declared(line)
					names = append(names, more...)
				}
			}
			if !isMethod {
				got = append(got, names...)
			}
		}
		file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
		if err != nil {
			return
		}
		var want []string
		for _, decl := range file.Decls {
			if group, ok := decl.(*ast.GenDecl); ok {
				want = append(want, specNames(group.Specs)...)
			} else if function := decl.(*ast.FuncDecl); function.Recv == nil {
				want = append(want, function.Name.Name)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestDependencyWithAssetsAndCgoIsNoError(t *testing.T) {
	dir := unpack(t, `-- app/go.mod --
module app
require dep v1.0.0
replace dep => ../dep
-- app/a.go --
package app
import "dep"
var _ int32 = dep.Any
-- dep/go.mod --
module dep
-- dep/dep.go --
package dep
// #define ANY -1
import "C"
const Any = int32(C.ANY)
-- dep/assets.go --
package dep
`)
	must(t, os.Truncate(filepath.Join(dir, "dep", "assets.go"), MaxFileSize+1))
	expect(t, filepath.Join(dir, "app"), "app\n")
}

func specNames(specs []ast.Spec) (names []string) {
	for _, spec := range specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			names = append(names, spec.Name.Name)
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				names = append(names, name.Name)
			}
		}
	}
	return names
}

func TestWireMethodsHaveNoBodies(t *testing.T) {
	const code = `package %s

import "io"

type M struct{}

func (M) Unmarshal([]byte) error {
	return io.EOF
}

func (M) Serve() {}
`
	all, problems := loadAll(t, unpack(t, "-- go.mod --\nmodule app\n-- hand/m.go --\n"+fmt.Sprintf(code, "hand")+
		"-- pb/m.pb.go --\n// Code generated by protoc-gen-gogo. DO NOT EDIT.\n\n"+fmt.Sprintf(code, "pb")))
	var got []string
	for _, p := range all {
		for _, fn := range lower.Package(p.Source()).Funcs {
			got = append(got, fmt.Sprint(fn.Name, " ", fn.Pos))
		}
	}
	if diff := cmp.Diff([]string{"app/hand.M.Unmarshal hand/m.go:7", "app/hand.M.Serve hand/m.go:11", "app/pb.M.Serve pb/m.pb.go:13"}, got); diff != "" || len(problems) > 0 {
		t.Error(diff, problems)
	}
}
