package load

import (
	"fmt"
	"go/ast"
	"go/constant"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// chosen returns the value of the constant Chosen in the package app, and the problems of the folder.
func chosen(t *testing.T, dir string) string {
	t.Helper()
	var got collector
	problems, err := loadFolder(t.Context(), dir, got.add)
	if err != nil {
		return err.Error()
	}
	var words []string
	for _, p := range got.sorted() {
		for id, obj := range p.Info.Defs {
			if c, ok := obj.(interface{ Val() constant.Value }); ok && p.ImportPath == "app" && id.Name == "Chosen" {
				words = append(words, c.Val().String())
			}
		}
	}
	for _, p := range problems {
		words = append(words, p.Pos.File+": "+p.Message)
	}
	return strings.Join(words, "; ")
}

func TestGoSettings(t *testing.T) {
	archive := "-- repo/go.mod --\nmodule app\n"
	for i, constraint := range []string{"a && b", "race", "goexperiment.jsonv2", "!(a && b) && !race && !goexperiment.jsonv2"} {
		archive += fmt.Sprintf("-- repo/%d.go --\n//go:build %s\n\npackage app\n\nconst Chosen = %[1]d\n", i, constraint)
	}
	dir := unpack(t, archive)
	for setting, want := range map[string]string{
		"GOFLAGS=-tags=a,b":                       "0",
		"GOFLAGS=-trimpath '--tags=b a'":          "0",
		"GOFLAGS=-tags=a,b -tags=a":               "3",
		"GOFLAGS=-race":                           "1",
		"GOFLAGS=-race=false '-ldflags=-s -w'":    "3",
		"GOFLAGS=-modfile=go.mod":                 "3",
		"GOEXPERIMENT=jsonv2":                     "2",
		"GOEXPERIMENT=jsonv2,nojsonv2":            "3",
		"GOFLAGS=-modfile=other.mod":              "GOFLAGS has a -modfile flag",
		"GOFLAGS=-overlay=o.json":                 "GOFLAGS has a -overlay flag",
		"GOFLAGS='-ldflags=-s -X main.wait=1s'":   "GOFLAGS has a -ldflags flag",
		"GOFLAGS=-gcflags=all=-lang=go1.21":       "GOFLAGS has a -gcflags flag",
		"GOWORK=" + filepath.Join(dir, "no.work"): "go.mod: cannot read the workspace",
	} {
		t.Run(setting, func(t *testing.T) {
			// The go command's own file counts only where the environment is silent.
			name, _, _ := strings.Cut(setting, "=")
			file := filepath.Join(t.TempDir(), "env")
			must(t, os.WriteFile(file, []byte(setting+"\n"), 0o600))
			t.Setenv("GOENV", file)
			t.Setenv(name, "")
			if got := chosen(t, filepath.Join(dir, "repo")); !strings.Contains(got, want) || len(want) == 1 && got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestGOWORK(t *testing.T) {
	dir := unpack(t, `
-- outside.work --
go 1.24
use ./repo/app
use ./repo/three
-- repo/go.work --
go 1.24
use ./app
use ./one
-- repo/ci/ci.work --
go 1.24
use ../app
use ../two
-- repo/app/go.mod --
module app
-- repo/app/app.go --
package app

import "example.com/lib"

const Chosen = lib.N
`+libraryIn("repo/one", "const N = 1")+libraryIn("repo/two", "const N = 2")+libraryIn("repo/three", "const N = 3"))
	for work, want := range map[string]string{
		"": "1", filepath.Join(dir, "repo", "ci", "ci.work"): "2", filepath.Join(dir, "outside.work"): "3",
		"off": "unknown; app/app.go: no module in go.mod provides package example.com/lib; run go mod tidy",
	} {
		t.Setenv("GOWORK", work)
		if got := chosen(t, filepath.Join(dir, "repo")); got != want {
			t.Errorf("GOWORK=%s: got %s, want %s", work, got, want)
		}
	}
}

func libraryIn(dir, code string) string {
	return fmt.Sprintf("-- %s/go.mod --\nmodule example.com/lib\n-- %[1]s/lib.go --\npackage lib\n\n%s\n", dir, code)
}

func TestStaleChecksumSelectsNothing(t *testing.T) {
	isolate(t)
	const app = "-- app.go --\npackage app\n\nimport \"example.com/base\"\n\nconst Chosen = base.Version\n"
	tidied := func(release string) string {
		dir := unpack(t, app+"-- go.mod --\nmodule app\n\ngo 1.24\n\nrequire example.com/base "+release+"\n")
		goIn(t, dir, "mod", "tidy")
		return dir
	}
	dir, newer := tidied("v1.0.0"), tidied("v1.1.0")
	want := chosen(t, dir)
	must(t, os.WriteFile(filepath.Join(dir, "go.work"), []byte("go 1.24\nuse .\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "go.work.sum"), []byte(contents(t, newer)["go.sum"]), 0o600))
	if got := chosen(t, dir); got != want || got == chosen(t, newer) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestForeignTextIsNotQuoted(t *testing.T) {
	dir := unpack(t, `
-- repo/go.mod --
module app

require example.com/lib v0.0.0

replace example.com/lib => ../lib
-- repo/app.go --
package app

import "example.com/lib"

const prefixed = "token: " + lib.Token

var _, _ = prefixed, "own"

var _ int = lib.Token

var _ int = lib.Tagged
`+libraryIn("lib", "const Token = \"SECRET\"\n\nvar Tagged struct{ A int `SECRET` }\n\nfunc Get() string { return \"SECRET\" }"))
	all, problems := loadAll(t, filepath.Join(dir, "repo"))
	if len(problems) != 1 || problems[0].Pos.Line != 9 || strings.Contains(problems[0].Message, "SECRET") {
		t.Errorf("problems: %v", problems)
	}
	var texts []string
	for expr, typed := range all[0].Info.Types {
		if _, isLiteral := expr.(*ast.BasicLit); typed.Value != nil && typed.Value.Kind() == constant.String && !isLiteral {
			texts = append(texts, constant.StringVal(typed.Value))
		}
	}
	fn, err := dependenciesOf(t, filepath.Join(dir, "repo")).Func("example.com/lib.Get")
	must(t, err)
	ir.Inspect(fn.Body, func(n ir.Node) bool {
		if c, ok := n.(*ir.Const); ok {
			texts = append(texts, c.Text)
		}
		return true
	})
	if len(texts) > 0 {
		t.Errorf("known strings: %q", texts)
	}
}

func TestForeignImportIsNotQuoted(t *testing.T) {
	dir := unpack(t, `
-- repo/go.mod --
module app

require example.com/lib v0.0.0

replace example.com/lib => ../lib
-- repo/app.go --
package app

import "example.com/lib"

var _ = lib.Value
`+libraryIn("lib", "import x \"example.com/SECRET\"\n\nvar Value x.T\n\nfunc Get() { x.Do() }"))
	const want = "package example.com/lib, outside the repository, imports one that cannot be had; go build says which"
	expect(t, filepath.Join(dir, "repo"), "app\ngo.mod:5:1: "+want+" [.]\n")
	if _, err := dependenciesOf(t, filepath.Join(dir, "repo")).Func("example.com/lib.Get"); err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got the error %v", err)
	}
}

func TestTypeErrorQuotesOnlyTheUsersStrings(t *testing.T) {
	expect(t, unpack(t, `
-- go.mod --
module app
-- a/a.go --
package a

import "time"

var _ int = time.Kitchen
-- b/b.go --
package b

var _ int = "own"
`), `app/a
app/b
a/a.go:5:13: cannot use time.Kitchen (untyped string constant …; go build says the rest [a]
b/b.go:3:13: cannot use "own" (untyped string constant) as int value in variable declaration [b]
`)
}

func TestSlowDownloadIsATimeout(t *testing.T) {
	isolate(t)
	dir := unpack(t, usesKit)
	goIn(t, dir, "mod", "tidy")
	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer stalled.Close()
	t.Setenv("GOPROXY", stalled.URL)
	t.Setenv("GOMODCACHE", t.TempDir())
	deps := dependenciesOf(t, dir)
	deps.packages.goCommand.downloadTime = time.Millisecond
	deps.Imports("example.com/base")
	want := []finding.Error{{
		Pos:     finding.Position{File: "go.mod"},
		Message: "cannot download example.com/base@v1.0.0: it takes longer than the limit of 1ms; see that go mod download works here",
	}}
	if diff := cmp.Diff(want, deps.Failures(&Result{})); diff != "" {
		t.Error(diff)
	}
}
