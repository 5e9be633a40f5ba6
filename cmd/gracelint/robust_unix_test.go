//go:build unix

package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const (
	faultyDockerfile = "FROM debian:13-slim\nCOPY dist/api /usr/local/bin/api\nCMD api serve\n"
	manifestHead     = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n"
	faultyManifest   = manifestHead + `spec:
  template:
    spec:
      terminationGracePeriodSeconds: 20
      containers:
        - name: web
          image: registry.example.com/shop/web:1.4.0
          lifecycle: {preStop: {sleep: {seconds: 20}}}
`
	faultyProgram = `package main

import (
	"os"
	"os/signal"
)

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt)
	<-stop
}
`
	goMod       = "module example.com/svc\n\ngo 1.24\n"
	chart       = "apiVersion: v2\nname: bad\nversion: 0.1.0\n"
	scriptImage = "FROM debian:13-slim\nCOPY run.sh /run.sh\nENTRYPOINT [\"/run.sh\"]\n"
)

// repeat joins n lines, each formatted with its number and the one before.
func repeat(n int, format string) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&b, format+"\n", i, i-1)
	}
	return b.String()
}

func junk() string {
	data := make([]byte, 1<<16)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	return string(data)
}

// TestBadInput puts each bad input into the folder bad, beside faults of each
// kind. Those must still be reported, and the input named with its cause.
func TestBadInput(t *testing.T) {
	t.Parallel()
	type files = map[string]string
	huge := func(name string) func(string) error {
		return func(dir string) error { return os.Truncate(filepath.Join(dir, name), 100<<20) }
	}
	link := func(target, name string) func(string) error {
		return func(dir string) error { return os.Symlink(target, filepath.Join(dir, name)) }
	}
	pipe := func(name string) func(string) error {
		return func(dir string) error { return syscall.Mkfifo(filepath.Join(dir, name), 0o644) }
	}
	program := func(body, rest string) files {
		return files{"main.go": strings.Replace(faultyProgram, "\t<-stop", body+"\n\t<-stop", 1) + rest}
	}
	outside := filepath.Join(newRepository(t, files{"secret.yaml": faultyManifest}), "secret.yaml")

	tests := map[string]struct {
		files   files
		prepare func(dir string) error
		// says matches the message about the input. It is empty for input that may simply be judged.
		says string
	}{
		"alias bomb": {
			files: files{"a.yaml": manifestHead + "a0: &a0 [x]\n" + repeat(40, "a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]") + "spec: *a40\n"},
			says:  "limit",
		},
		"deep YAML":        {files: files{"a.yaml": manifestHead + "spec: " + strings.Repeat("[", 1e5) + strings.Repeat("]", 1e5)}, says: "limit|depth"},
		"huge manifest":    {files: files{"a.yaml": manifestHead}, prepare: huge("a.yaml"), says: "limit"},
		"huge Dockerfile":  {files: files{"Dockerfile": ""}, prepare: huge("Dockerfile"), says: "limit"},
		"huge Go file":     {files: files{"a.go": "package a\n"}, prepare: huge("a.go"), says: "limit"},
		"huge script":      {files: files{"Dockerfile": scriptImage, "run.sh": "#!/bin/sh\n"}, prepare: huge("run.sh"), says: "limit"},
		"huge chart file":  {files: files{"Chart.yaml": chart, "templates/a.yaml": ""}, prepare: huge("templates/a.yaml"), says: "limit"},
		"junk manifest":    {files: files{"a.yaml": junk()}, says: "."},
		"junk Dockerfile":  {files: files{"Dockerfile": junk()}, says: "."},
		"junk Go file":     {files: files{"a.go": junk()}, says: "."},
		"piped manifest":   {prepare: pipe("a.yaml"), says: "regular file"},
		"piped Dockerfile": {prepare: pipe("Dockerfile"), says: "regular file"},
		"piped Go file":    {files: files{"b.go": "package a\n"}, prepare: pipe("a.go"), says: "regular file"},
		"piped script":     {files: files{"Dockerfile": scriptImage}, prepare: pipe("run.sh"), says: "regular file"},
		"piped .gitignore": {prepare: pipe(".gitignore")},
		"link to itself":   {prepare: link("a.yaml", "a.yaml"), says: "not followed"},
		"link to above":    {prepare: link("..", "up"), says: "loops"},
		"link out":         {prepare: link(outside, "a.yaml"), says: "not followed"},
		"folder link out":  {prepare: link(filepath.Dir(outside), "out"), says: "not followed"},
		"own base":         {files: files{"kustomization.yaml": "resources: [.]\n"}, says: "cycle|itself"},
		"own stage":        {files: files{"Dockerfile": "FROM b AS a\nCOPY --from=b / /\nFROM a AS b\nCOPY --from=b / /\nCMD [\"/a\"]\n"}},
		"own script":       {files: files{"Dockerfile": scriptImage, "run.sh": "#!/bin/sh\n. /run.sh\nexec /run.sh\n"}, says: "limit|itself"},
		"own Compose file": {files: files{"compose.yaml": "include: [compose.yaml]\nservices: {a: {image: a}}\n"}, says: "cycle|itself"},
		"recursive template": {
			files: files{"Chart.yaml": chart, "templates/a.yaml": `{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`},
			says:  "limit|nested",
		},
		"endless template": {
			files: files{"Chart.yaml": chart, "templates/a.yaml": "{{ range 1000000 }}{{ range 1000000 }}{{ end }}{{ end }}"},
			says:  "limit",
		},
		"doubling ENV": {files: files{"Dockerfile": "FROM alpine\nENV V0=x\n" + repeat(60, "ENV V%[1]d=$V%[2]d$V%[2]d") + "CMD [\"a\"]\n"}, says: "limit"},
		"huge numbers": {files: files{"a.yaml": strings.ReplaceAll(faultyManifest, "20", "99999999999999999999")}},
		"recursion":    {files: program("\tf(0)", "func f(n int) { f(n + 1); signal.Notify(make(chan os.Signal, 1)) }\n"), says: "limit"},
		"wide calls":   {files: program("\tf60()", "func f0() {}\n"+repeat(60, "func f%[1]d() { f%[2]d(); f%[2]d() }"))},
		"goroutines":   {files: program("\tfor range 100000 {\n\t\tgo func() { <-make(chan int) }()\n\t}", "")},
		"newer Go":     {files: files{"go.mod": "module example.com/new\n\ngo 1.99\n", "a.go": "package a\n\nvar _ = novelty()\n"}, says: "1.99"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := files{"bad/README": "", "good/Dockerfile": faultyDockerfile, "good/web.yaml": faultyManifest}
			want := []string{"shell-form", "grace-too-short"}
			for name, text := range tt.files {
				all["bad/"+name] = text
			}
			if strings.Contains(strings.Join(slices.Collect(maps.Keys(tt.files)), ""), ".go") {
				all["go.mod"], all["good/main.go"] = goMod, faultyProgram
				want = append(want, "missing-sigterm")
			}
			dir := newRepository(t, all)
			if tt.prepare != nil {
				must(t, tt.prepare(filepath.Join(dir, "bad")))
			}

			report, _ := check(t, dir)
			for _, rule := range want {
				if !slices.ContainsFunc(report.Findings, func(f jsonFinding) bool { return f.Rule == rule && strings.HasPrefix(f.File, "good/") }) {
					t.Errorf("the %s beside it is not reported", rule)
				}
			}
			var said string
			for _, skip := range report.Skipped {
				said += skip.File + ": " + skip.Reason + "\n"
			}
			for _, e := range report.Errors {
				said += e.File + ": " + e.Message + "\n"
			}
			if strings.Contains(said, "internal error") || strings.Contains(said, dir) ||
				tt.says != "" && !regexp.MustCompile(`(?m)^bad\S*: .*(`+tt.says+")").MatchString(said) {
				t.Errorf("want a message about the input that says %q; got:\n%.1000s", tt.says, said)
			}
		})
	}
}

// TestFilesAsPeopleSaveThem checks that how a file is saved, or where, changes no finding.
func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"go.mod": goMod, "main.go": faultyProgram, "Dockerfile": faultyDockerfile, "web.yaml": faultyManifest,
		"ignored.yaml": strings.Replace(faultyManifest, "Seconds: 20", "Seconds: 20 # gracelint:ignore grace-too-short serves until killed", 1),
	}
	findings := func(t *testing.T, dir string, save func(name, text string) string) []jsonFinding {
		t.Helper()
		saved := map[string]string{}
		for name, text := range files {
			saved[filepath.Join(dir, name)] = save(name, text)
		}
		report, _ := check(t, newRepository(t, saved), dir)
		for i, f := range report.Findings {
			report.Findings[i] = jsonFinding{Rule: f.Rule, File: strings.TrimPrefix(f.File, dir+"/"), Line: f.Line}
		}
		return report.Findings
	}
	unchanged := func(_, text string) string { return text }
	want := findings(t, "plain", unchanged)
	if len(want) != 3 {
		t.Fatalf("the clean files give %v", want)
	}
	for name, save := range map[string]func(name, text string) string{
		"café, déjà vu": unchanged,
		"CRLF":          func(_, text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM": func(name, text string) string {
			if name == "go.mod" {
				return text // the go command refuses one there
			}
			return "\ufeff" + text
		},
		"tabs": func(_, text string) string {
			return strings.NewReplacer("CMD ", "CMD\t", ": 20", ":\t20").Replace(text)
		},
		"UTF-16": func(name, text string) string {
			if filepath.Ext(name) == ".yaml" {
				text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			}
			return text
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if diff := cmp.Diff(want, findings(t, name, save)); diff != "" {
				t.Errorf("(-clean +saved):\n%s", diff)
			}
		})
	}
}

func TestLinkInsideTheRepository(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, map[string]string{"build/Dockerfile": faultyDockerfile})
	must(t, os.Symlink("build/Dockerfile", filepath.Join(dir, "Dockerfile")))
	for _, pattern := range []string{"./...", "Dockerfile"} {
		if report, _ := check(t, dir, pattern); len(report.Findings) != 1 || report.Findings[0].File != "build/Dockerfile" {
			t.Errorf("%s gives %v, want one finding in the file to edit", pattern, report.Findings)
		}
	}
	if run := gracelint(t, dir, "--fix"); run.status != 0 {
		t.Errorf("--fix left %v", run)
	}
	if _, err := os.Readlink(filepath.Join(dir, "Dockerfile")); err != nil {
		t.Errorf("--fix replaced the link: %v", err)
	}
}
