package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestDriversAgree(t *testing.T) {
	t.Parallel()
	p := newProject(t, "drivers")
	p.expect("the command", p.command(), p.wanted...)
	for _, state := range []string{"cold", "cached"} {
		p.expect("vet, "+state, p.vet(), p.wanted...)
		p.expect("the plugin, "+state, p.plugin(), p.wanted...)
	}

	tagged := append(slices.Clone(p.wanted), "internal/edition/pro.go:12 missing-sigterm")
	p.expect("vet, with a tag", p.vet("-tags=pro"), tagged...)
	p.expect("the plugin, with a tag", p.plugin("--build-tags=pro"), tagged...)

	// Now main is analysed anew, with the facts of its imports from the cache.
	p.replace("cmd/api/main.go", "app.Run(stop)", "app.Run(stop) // edited")
	p.expect("vet, after an edit of main", p.vet(), p.wanted...)
	p.expect("the plugin, after an edit of main", p.plugin(), p.wanted...)

	// The findings are cached with main, but the comment is three imports away. The drain is a related place of the second.
	p.replace("internal/drain/drain.go", "// want shutdown-no-deadline", "//nolint:gracelint // requests are short")
	rest := slices.DeleteFunc(p.wanted, func(f string) bool {
		return strings.HasSuffix(f, "shutdown-no-deadline") || strings.HasSuffix(f, "fatal-on-server-closed")
	})
	p.expect("the command, after //nolint", p.command(), rest...)
	p.expect("vet, after //nolint", p.vet(), rest...)
	p.expect("the plugin, after //nolint", p.plugin(), rest...)
}

func TestFix(t *testing.T) {
	t.Parallel()
	p := newProject(t, "service")
	p.expect("before", p.plugin(), p.wanted...)
	// staticcheck offers two fixes for os.Kill, which conflict with each other.
	p.expect("while fixing", p.plugin("--fix", "--disable=staticcheck"))
	p.expect("after", p.plugin())
	p.expect("the command, after", p.command())
}

func TestFixThreeImportsFromMain(t *testing.T) {
	t.Parallel()
	p := newProject(t, "drivers")
	p.must(os.RemoveAll(filepath.Join(p.dir, "cmd", "kit")))
	left := slices.DeleteFunc(p.wanted, func(f string) bool { return !strings.HasSuffix(f, " skipped") })
	p.golangci("--fix", "--enable-only=gracelint")
	p.expect("after", p.plugin(), left...)
	p.expect("the command, after", p.command(), left...)
}

// Each run follows one with other settings, whose results must not be reused.
func TestSettings(t *testing.T) {
	t.Parallel()
	p := newProject(t, "service")
	const sigterm, sigkill = "main.go:21 missing-sigterm", "main.go:21 uncatchable-signal"

	p.replace(".golangci.yml", "notes: false", "notes: true")
	p.expect("with notes", p.plugin(), sigterm, sigkill)
	p.replace(".golangci.yml", "disable: []", "disable: [missing-sigterm]")
	p.expect("with a rule disabled", p.plugin(), sigkill)

	p.replace("main.go", "os.Kill", "syscall.SIGTERM")
	p.replace("main.go", `"time"`, `"syscall"; "time"`)
	p.replace(".golangci.yml", "pre-stop: 0s", "pre-stop: 8s")
	p.expect("with little to spare", p.plugin(), "main.go:25 grace-margin")
	p.replace(".golangci.yml", "pre-stop: 8s", "pre-stop: 15")
	p.expect("with an overrun", p.plugin(), "main.go:25 grace-too-short")
	p.replace(".golangci.yml", "rules: []", "rules: [abrupt-stop]")
	p.expect("with one rule", p.plugin())

	p.replace(".golangci.yml", "abrupt-stop", "abrupt-stopp")
	if _, stderr, status := p.golangci(); status < 2 || !strings.Contains(string(stderr), "no rule is named") {
		t.Errorf("with a misspelt rule: status %d\n%s", status, stderr)
	}
}

func TestLibraries(t *testing.T) {
	t.Parallel()
	p := newProject(t, "library")
	p.expect("without an entry", p.plugin())
	p.replace(".golangci.yml", "libraries: []", "libraries: [{packages: [example.com/platform/log], exits: [Die]}]")
	p.expect("with the entry", p.plugin(), p.wanted...)
}

// What is tested here must be what "golangci-lint custom" builds.
func TestVersionOfCustomBuild(t *testing.T) {
	p := &project{T: t}
	version, _, _ := p.run("go", "list", "-m", "-f", "{{.Version}}", "github.com/golangci/golangci-lint/v2")
	config, err := os.ReadFile("../../.custom-gcl.yml")
	p.must(err)
	if len(version) == 0 || !strings.Contains(string(config), "\nversion: "+string(version)) {
		t.Errorf(".custom-gcl.yml does not name %s", version)
	}
}
