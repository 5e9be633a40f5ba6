package load

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestLimitsHoldForDependencies(t *testing.T) {
	lines := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format+"\n", i, i+1)
		}
		return text.String()
	}
	for name, test := range map[string]struct{ code, want string }{
		"brackets":     {"func Run() { _ = " + strings.Repeat("(", 2e4) + "1" + strings.Repeat(")", 2e4) + " }", "nests deeper than the limit of 10000"},
		"chain":        {"func Run() { _ = 1" + strings.Repeat("+1", 2e4) + " }", "nests deeper than the limit of 10000"},
		"declaration":  {"func Run() {" + strings.Repeat(";", MaxDeclarationSize) + "}", "larger than the limit of 3 MiB"},
		"file":         {"func Run() {}" + strings.Repeat(" ", MaxFileSize), "larger than the limit of 32 MiB"},
		"declarations": {"func Run() { _ = v0 }\n" + lines(MaxDeclarations+9, "var v%d = v%d"), "more than the limit of 100000 of its declarations"},
		"constants":    {"func Run() { _ = s0 }\nconst s70 = `ab`\n" + lines(70, "const s%d = s%d + s%[2]d"), "more than the limit of 64 MiB"},
		"junk":         {"func Run() { \x00\xff@ }", "is not valid Go"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := dependenciesOf(t, withLibrary(t, test.code)).Func("example.com/lib.Run")
			if err == nil || !strings.Contains(err.Error(), test.want) || !strings.Contains(err.Error(), "example.com/lib@v1.0.0") {
				t.Errorf("got the error %v, want one that names the module and says %q", err, test.want)
			}
		})
	}
}

// withLibrary returns a module whose vendor folder has a package with some code.
func withLibrary(t *testing.T, code string) string {
	return unpack(t, `
-- go.mod --
module app

go 1.24

require example.com/lib v1.0.0
-- vendor/modules.txt --
# example.com/lib v1.0.0
## explicit; go 1.24
-- vendor/example.com/lib/lib.go --
package lib; `+strings.ReplaceAll(code, "\n--", "\n --"))
}

// Whatever a dependency holds, no question about it ends in a crash.
func FuzzDependency(f *testing.F) {
	f.Add("type T[K any] struct{ U }\ntype U = *V\ntype V struct{ A int `a:\"b\"` }\nfunc (t T[K]) M() { type L int }\nfunc Run() { T[int]{}.M() }")
	f.Add("const (A = iota; B)\nvar (X, Y = f(); _ = f())\nfunc f() (int, [B]string)\nfunc init() { for X := range 3 { defer func() { _ = X }() } }")
	f.Add("")
	f.Add("var(_=f())\nfunc f")
	env, err := New(Config{}).goCommand.environment(f.Context())
	must(f, err)
	f.Fuzz(func(t *testing.T, code string) {
		dir := withLibrary(t, code)
		l := New(Config{Root: dir, FS: os.DirFS(dir)})
		l.goCommand.once.Do(func() { l.goCommand.env = env })
		deps, err := l.Dependencies(t.Context(), Target{File: "go.mod"})
		must(t, err)
		_, initsErr := deps.Inits("example.com/lib")
		for _, name := range []string{"Run", "T", "T.M", "V", "L", "X"} {
			_, funcErr := deps.Func("example.com/lib." + name)
			_, typeErr := deps.Type("example.com/lib." + name)
			_, varErr := deps.Var("example.com/lib." + name)
			if err := errors.Join(initsErr, funcErr, typeErr, varErr); err != nil && strings.Contains(err.Error(), "internal error") {
				t.Fatal(err)
			}
		}
	})
}
