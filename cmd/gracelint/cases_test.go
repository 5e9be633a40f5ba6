package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
)

var cases = os.DirFS(filepath.Join(projectRoot, "testdata", "cases"))

// TestCases judges each case of testdata/cases, whose README gives the format, and then fixes it.
func TestCases(t *testing.T) {
	t.Parallel()
	names, err := fs.Glob(cases, "*/*.txtar")
	must(t, err)

	var ran, faults, left atomic.Int64
	t.Cleanup(func() {
		mended := faults.Load() - left.Load()
		t.Logf("--fix mended %d of %d errors and warnings", mended, faults.Load())
		if int(ran.Load()) == len(names) && 3*mended < faults.Load() {
			t.Error("that is less than a third")
		}
	})
	for _, name := range names {
		t.Run(strings.TrimSuffix(name, ".txtar"), func(t *testing.T) {
			t.Parallel()
			want, files := readCase(t, name)
			dir := newRepository(t, files)
			report, run := check(t, dir, "./...")
			for _, wrong := range want.judge(report, run.status) {
				t.Error(wrong)
			}
			faults.Add(countFaults(report))
			if slices.ContainsFunc(report.Findings, func(f jsonFinding) bool { return f.Fixable }) {
				report = fixAndVerify(t, dir, report)
			}
			left.Add(countFaults(report))
			ran.Add(1)
		})
	}
}

func countFaults(report jsonReport) int64 {
	return int64(len(slices.DeleteFunc(slices.Clone(report.Findings), jsonFinding.isNote)))
}

// expectations are the lines of a case's header, each as its words.
type expectations [][]string

var expectation = regexp.MustCompile(`^((want|note) [a-z|-]+( \S+)?|(may|never) [a-z-]+|budget [\d.]+|exit \d+)\s*$`)

func readCase(t *testing.T, name string) (expectations, map[string]string) {
	t.Helper()
	read := func(name string) []byte {
		data, err := fs.ReadFile(cases, name)
		must(t, err)
		return data
	}
	archive := txtar.Parse(read(name))
	var want expectations
	for line := range strings.Lines(string(archive.Comment)) {
		if expectation.MatchString(line) {
			want = append(want, strings.Fields(line))
		}
	}
	files := map[string]string{}
	var hasGo, hasModule bool
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
		hasGo = hasGo || path.Ext(file.Name) == ".go"
		hasModule = hasModule || path.Base(file.Name) == "go.mod"
	}
	if hasGo && !hasModule {
		files["go.mod"], files["go.sum"] = string(read("go.mod")), string(read("go.sum"))
	}
	return want, files
}

func (e expectations) has(words ...string) bool {
	return slices.ContainsFunc(e, func(line []string) bool { return slices.Equal(line, words) })
}

// judge returns what is wrong with a report.
func (e expectations) judge(report jsonReport, status int) (wrong []string) {
	left := slices.Clone(report.Findings)
	wantStatus := int(min(countFaults(report), 1))
	// The lines that name a file choose first.
	for _, line := range slices.SortedStableFunc(slices.Values(e), func(a, b []string) int { return cmp.Compare(len(b), len(a)) }) {
		switch kind, value := line[0], line[1]; kind {
		case "want", "note":
			i := slices.IndexFunc(left, func(f jsonFinding) bool {
				return slices.Contains(strings.Split(value, "|"), f.Rule) && (len(line) == 2 || line[2] == f.File)
			})
			if i < 0 {
				wrong = append(wrong, "missed "+strings.Join(line[1:], " "))
				continue
			}
			if left[i].isNote() != (kind == "note") {
				wrong = append(wrong, fmt.Sprintf("%s has severity %s", left[i].Rule, left[i].Severity))
			}
			left = slices.Delete(left, i, i+1)
		case "budget":
			want, _ := strconv.ParseFloat(value, 64)
			var budgets []float64
			for _, service := range report.Services {
				if service.BudgetSeconds != nil {
					budgets = append(budgets, *service.BudgetSeconds)
				}
			}
			if !slices.ContainsFunc(budgets, func(got float64) bool { return math.Abs(got-want) < 1e-3 }) {
				wrong = append(wrong, fmt.Sprintf("budget %s is not among %v", value, budgets))
			}
		case "exit":
			wantStatus, _ = strconv.Atoi(value)
		}
	}
	for _, f := range left {
		if e.has("never", f.Rule) || !f.isNote() && !e.has("may", f.Rule) {
			wrong = append(wrong, fmt.Sprintf("false alarm %s at %s:%d: %s", f.Rule, f.File, f.Line, f.Message))
		}
	}
	if status != wantStatus {
		wrong = append(wrong, fmt.Sprintf("exit status %d, want %d; errors: %v", status, wantStatus, report.Errors))
	}
	return wrong
}

// fixAndVerify holds --fix to its promises, and returns the report on what is left.
func fixAndVerify(t *testing.T, dir string, before jsonReport) jsonReport {
	t.Helper()
	original := snapshot(t, dir)
	told, _ := check(t, dir, "--fix")
	fixed := snapshot(t, dir)
	after, _ := check(t, dir, "--fix")

	if diff := gocmp.Diff(fixed, snapshot(t, dir)); diff != "" {
		t.Errorf("a second --fix changed files:\n%s", diff)
	}
	if diff := gocmp.Diff(after, told); diff != "" {
		t.Errorf("--fix did not report what is left (-want +got):\n%s", diff)
	}
	if len(after.Errors) > len(before.Errors) {
		t.Errorf("--fix broke the repository: %v", after.Errors)
	}
	unfixable := map[[2]string]int{}
	for _, f := range before.Findings {
		if !f.Fixable {
			unfixable[[2]string{f.Rule, f.File}]++
		}
	}
	for _, f := range after.Findings {
		kind := [2]string{f.Rule, f.File}
		if unfixable[kind]--; unfixable[kind] < 0 {
			t.Errorf("after --fix there is a %s at %s:%d that is new, or was called fixable", f.Rule, f.File, f.Line)
		}
	}
	if !slices.Equal(slices.Sorted(maps.Keys(original)), slices.Sorted(maps.Keys(fixed))) {
		t.Error("--fix added or removed a file")
	}
	for name, old := range original {
		if now := fixed[name]; now.Mode != old.Mode || lineEnds(now.Text) != lineEnds(old.Text) {
			t.Errorf("--fix changed the mode or the line ends of %s", name)
		}
	}
	return after
}

// lineEnds reports whether a text has lines that end in CRLF, and lines that do not.
func lineEnds(text string) [2]bool {
	crlf := strings.Count(text, "\r\n")
	return [2]bool{crlf > 0, strings.Count(text, "\n") > crlf}
}

type fileState struct {
	Mode fs.FileMode
	Text string
}

func snapshot(t *testing.T, dir string) map[string]fileState {
	t.Helper()
	files := map[string]fileState{}
	must(t, filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := os.ReadFile(name)
		files[strings.TrimPrefix(name, dir)] = fileState{info.Mode(), string(data)}
		return err
	}))
	return files
}
