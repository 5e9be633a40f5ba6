package main

import (
	"bytes"
	stdcmp "cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
)

// bin holds the programs under test: gracelint, and this golangci-lint.
var bin string

func TestMain(m *testing.M) {
	if err := withPrograms(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withPrograms(m *testing.M) (err error) {
	if bin, err = os.MkdirTemp("", "gracelint-test-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(bin) }()
	for dir, pkg := range map[string]string{".": ".", "../..": "./cmd/gracelint"} {
		if out, err := exec.Command("go", "build", "-C", dir, "-o", bin, pkg).CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", pkg, err, out)
		}
	}
	m.Run()
	return nil
}

// A project is a user's repository, with the example configuration in it and a
// lint cache of its own.
type project struct {
	*testing.T
	dir, cache string
	// wanted are the findings that its "// want RULE" comments name, each as "file:line rule".
	wanted []string
	// said has the command's message for each of its findings and skips, which a driver's must start with.
	said map[string]string
}

func newProject(t *testing.T, name string) *project {
	p := &project{T: t, cache: t.TempDir(), said: map[string]string{}}
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	p.must(err)
	for _, file := range archive.Files {
		for i, line := range strings.Split(string(file.Data), "\n") {
			if _, rule, ok := strings.Cut(line, "// want "); ok {
				p.wanted = append(p.wanted, fmt.Sprintf("%s:%d %s", file.Name, i+1, rule))
			}
		}
	}
	example, err := os.ReadFile(filepath.Join("..", "..", ".golangci.example.yml"))
	p.must(err)
	archive.Files = append(archive.Files, txtar.File{Name: ".golangci.yml", Data: example})
	files, err := txtar.FS(archive)
	p.must(err)
	p.dir, err = filepath.EvalSymlinks(t.TempDir())
	p.must(err)
	p.must(os.CopyFS(p.dir, files))
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) replace(file, old, replacement string) {
	p.Helper()
	file = filepath.Join(p.dir, file)
	text, err := os.ReadFile(file)
	p.must(err)
	if !bytes.Contains(text, []byte(old)) {
		p.Fatalf("no %q in:\n%s", old, text)
	}
	p.must(os.WriteFile(file, bytes.Replace(text, []byte(old), []byte(replacement), 1), 0o600))
}

func (p *project) run(program string, args ...string) (stdout, stderr []byte, status int) {
	p.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(p.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, &out, &errs
	cmd.Env = append(cmd.Environ(), "GOLANGCI_LINT_CACHE="+p.cache)
	if err := cmd.Run(); cmd.ProcessState == nil {
		p.Fatal(err)
	}
	return out.Bytes(), errs.Bytes(), cmd.ProcessState.ExitCode()
}

func (p *project) expect(what string, got []string, want ...string) {
	p.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		p.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// gate checks that a driver fails exactly if it has findings.
func (p *project) gate(findings []string, status int, stderr []byte) []string {
	p.Helper()
	if status != min(len(findings), 1) {
		p.Errorf("status %d with findings %q\n%s", status, findings, stderr)
	}
	return findings
}

var ruleInMessage = regexp.MustCompile(`\[([a-z-]+)\]$`)

// finding describes a diagnostic by the rule that its message names.
func (p *project) finding(file, line, message string) string {
	p.Helper()
	name := message
	if rule := ruleInMessage.FindStringSubmatch(message); rule != nil {
		name = rule[1]
	}
	file = strings.TrimPrefix(file, p.dir+string(filepath.Separator))
	finding := filepath.ToSlash(filepath.Clean(file)) + ":" + line + " " + name
	if !strings.HasPrefix(message, p.said[finding]) {
		p.Errorf("%s says\n%s\nbut the command says\n%s", finding, message, p.said[finding])
	}
	return finding
}

func (p *project) command() (findings []string) {
	p.Helper()
	stdout, stderr, status := p.run(filepath.Join(bin, "gracelint"), "--format=json", "./...")
	var report struct {
		Findings, Skipped []struct {
			Rule, File, Message, Reason string
			Line                        json.Number
		}
	}
	if err := json.Unmarshal(stdout, &report); err != nil {
		p.Fatalf("%v\n%s", err, stderr)
	}
	for _, f := range slices.Concat(report.Findings, report.Skipped) {
		finding := fmt.Sprintf("%s:%s %s", f.File, f.Line, stdcmp.Or(f.Rule, "skipped"))
		findings, p.said[finding] = append(findings, finding), f.Message+f.Reason
	}
	p.gate(findings[:len(report.Findings)], status, stderr) // a skip does not fail the command
	return findings
}

var vetLine = regexp.MustCompile(`(?m)^(\S+\.go):(\d+):(?:\d+:)? (.*)$`)

func (p *project) vet(flags ...string) (findings []string) {
	p.Helper()
	_, stderr, status := p.run("go", slices.Concat([]string{"vet", "-vettool=" + filepath.Join(bin, "gracelint")}, flags, []string{"./..."})...)
	for _, match := range vetLine.FindAllStringSubmatch(string(stderr), -1) {
		findings = append(findings, p.finding(match[1], match[2], match[3]))
	}
	return p.gate(findings, status, stderr)
}

func (p *project) golangci(args ...string) (stdout, stderr []byte, status int) {
	p.Helper()
	return p.run(filepath.Join(bin, "golangci"), append([]string{"run", "--allow-parallel-runners"}, args...)...)
}

// plugin returns the issues of gracelint, and of the type checker, which would keep it from running.
func (p *project) plugin(args ...string) (findings []string) {
	p.Helper()
	stdout, stderr, status := p.golangci(append(args, "--output.json.path=stdout", "--show-stats=false")...)
	var report struct {
		Issues []struct {
			FromLinter, Text string
			Pos              struct {
				Filename string
				Line     json.Number
			}
		}
	}
	if err := json.Unmarshal(stdout, &report); err != nil || len(stderr) > 0 {
		p.Fatalf("%v\n%s", err, stderr)
	}
	for _, issue := range report.Issues {
		findings = append(findings, p.finding(issue.Pos.Filename, issue.Pos.Line.String(), issue.Text))
	}
	p.gate(findings, status, stderr)
	for i, issue := range slices.Backward(report.Issues) {
		if issue.FromLinter != "gracelint" && issue.FromLinter != "typecheck" {
			findings = slices.Delete(findings, i, i+1)
		}
	}
	return findings
}
