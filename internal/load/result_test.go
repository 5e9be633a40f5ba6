package load

import (
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func loadResult(t *testing.T, dir string) *Result {
	t.Helper()
	files, err := listFiles(os.DirFS(dir))
	must(t, err)
	l := New(Config{Root: dir, FS: os.DirFS(dir)})
	result, err := l.Load(t.Context(), l.Plan(t.Context(), files, nil)[0], func(*Package) {})
	must(t, err)
	return result
}

func TestTaggedMains(t *testing.T) {
	archive := "-- go.mod --\nmodule app\n-- has/main.go --\npackage main\n\nfunc main() {}\n-- part/helper.go --\npackage main\n"
	for name, constraint := range map[string]string{
		"one/main.go": "pro", "part/main.go": "linux && a && !b && c", "either/main.go": "(a && b) || c", "static/main.go": "!cgo",
		"old/main.go": "", "has/other.go": "pro", "ignored/main.go": "ignore", "system/main.go": "darwin && pro", "named/main_windows.go": "pro",
		"future/main.go": "go1.999",
	} {
		line := "//go:build " + constraint
		if constraint == "" {
			line = "// +build legacy"
		}
		archive += fmt.Sprintf("-- %s --\n%s\n\npackage main\n\nfunc main() {}\n", name, line)
	}
	got := map[string]string{}
	for _, main := range loadResult(t, unpack(t, archive)).TaggedMains {
		got[main.Dir] = main.Build.String()
	}
	want := map[string]string{"one": "-tags pro", "part": "-tags a,c", "either": "-tags c", "static": "CGO_ENABLED=0", "old": "-tags legacy"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEffectOfABuild(t *testing.T) {
	dir := unpack(t, `
-- repo/go.mod --
module app

require example.com/lib v0.0.0

replace example.com/lib => ../lib
-- repo/plain/main.go --
package main

import "net"

var _ = net.Dial
-- repo/native/main.go --
package main

import _ "app/native/sub"
-- repo/native/sub/sub.go --
package sub

import "C"
-- repo/kit/main.go --
package main

import "example.com/lib"

const _ = lib.Wait
-- lib/wait.go --
//go:build !slow

package lib

const Wait = 1
-- lib/drain.go --
//go:build !cgo

package lib

func Drain() {}
`+libraryIn("lib", "")) + "/repo"
	result := loadResult(t, dir)
	for _, c := range []struct {
		dir   string
		build Build
		want  Effect
	}{
		{"plain", Build{Tags: []string{"netgo"}, NoCgo: true}, NoEffect},
		{"plain", Build{Tags: []string{"slow"}}, ChangesDependencies},
		{"native", Build{Tags: []string{"netgo"}}, NoEffect},
		{"native", Build{NoCgo: true}, ChangesPackages},
		{"kit", Build{NoCgo: true}, ChangesDependencies},
		{"kit", Build{Tags: []string{"slow"}}, ChangesPackages},
	} {
		if got := result.EffectOf(c.build, c.dir); got != c.want {
			t.Errorf("%s with %s: got %d, want %d", c.dir, c.build, got, c.want)
		}
	}
	for _, noCgo := range []bool{false, true} {
		deps, err := result.loader.Dependencies(t.Context(), Target{File: "go.mod", Build: Build{NoCgo: noCgo}})
		must(t, err)
		if fn, _ := deps.Func("example.com/lib.Drain"); (fn != nil) != noCgo || deps.Mentions("example.com/lib", "Drain") != noCgo {
			t.Errorf("with NoCgo %v, Drain is %v", noCgo, fn)
		}
	}
}

func TestBuildOfADriversFiles(t *testing.T) {
	archive := "-- go.mod --\nmodule app\n"
	for name, constraint := range map[string]string{"pro": "pro && unix", "free": "!pro", "mac": "darwin", "tool": "ignore", "extra": "extra"} {
		archive += fmt.Sprintf("-- %s.go --\n//go:build %s\n\npackage app\n", name, constraint)
	}
	dir := unpack(t, archive)
	got, err := New(Config{Root: dir, FS: os.DirFS(dir)}).BuildOf(t.Context(), []string{"mac.go", "pro.go"}, []string{"extra.go", "free.go", "tool.go"})
	if err != nil || got.String() != "-tags pro" {
		t.Errorf("got %s, %v", got, err)
	}
}
