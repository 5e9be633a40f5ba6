package main

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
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
		fixed := faults.Load() - left.Load()
		t.Logf("--fix fixed %d of %d errors and warnings", fixed, faults.Load())
		if int(ran.Load()) == len(names) && 3*fixed < faults.Load() {
			t.Error("that is less than a third")
		}
	})
	for _, name := range names {
		t.Run(strings.TrimSuffix(name, ".txtar"), func(t *testing.T) {
			t.Parallel()
			want, files := readCase(t, name)
			defer ran.Add(1)
			if _, ok := files["check.sh"]; ok {
				runScript(t, files)
				return
			}
			dir := newRepository(t, files)
			report, run := check(t, dir, want.args()...)
			for _, wrong := range slices.Concat(want.judge(report, run.status), judgeWords(report), judgeVerdicts(report)) {
				t.Error(wrong)
			}
			faults.Add(countFaults(report))
			if slices.ContainsFunc(report.Findings, func(f jsonFinding) bool { return f.Fixable }) {
				report = fixAndVerify(t, dir, want.args(), report)
			}
			left.Add(countFaults(report))
		})
	}
}

// TestOutputIsTheSameEachTime runs cases with several programs, containers and variants, which are checked in parallel.
func TestOutputIsTheSameEachTime(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"deployed/verdict-of-each-service", "noise/helper-exits-under-three-servers"} {
		_, files := readCase(t, name+".txtar")
		for _, args := range [][]string{
			{"--notes", "--format=json=out.json", "--format=sarif=out.sarif", "--format=github=out.txt"},
			{"--write-baseline=out.json"},
			{"explain", "--trace"},
		} {
			// Each run has a folder of its own, so no output may name that.
			first, second := newRepository(t, files), newRepository(t, files)
			a, b := gracelint(t, first, args...), gracelint(t, second, args...)
			if diff := cmp.Diff(a.stdout+a.stderr, b.stdout+b.stderr) + cmp.Diff(snapshot(t, first), snapshot(t, second)); diff != "" || a.stdout == "" {
				t.Errorf("%s, %v: two runs differ, or print nothing:\n%s", name, args, diff)
			}
		}
	}
}

func countFaults(report jsonReport) int64 {
	return int64(len(slices.DeleteFunc(slices.Clone(report.Findings), jsonFinding.isNote)))
}

func readCase(t *testing.T, name string) (expectations, map[string]string) {
	t.Helper()
	read := func(name string) []byte {
		data, err := fs.ReadFile(cases, name)
		must(t, err)
		return data
	}
	archive := txtar.Parse(read(name))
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
	return parseExpectations(string(archive.Comment)), files
}

// runScript runs a case's check.sh, which lies beside the repository and may use that folder.
func runScript(t *testing.T, files map[string]string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("check.sh needs a Unix system")
	}
	// TestMain has put this binary on the path under the command's name.
	binary, err := exec.LookPath("gracelint")
	must(t, err)
	placed := map[string]string{}
	for name, text := range files {
		if name != "check.sh" {
			name = "repo/" + name
		}
		placed[name] = text
	}
	script := exec.CommandContext(t.Context(), "bash", "../check.sh")
	script.Dir = filepath.Join(newRepository(t, placed), "repo")
	must(t, os.MkdirAll(script.Dir, 0o755))
	script.Env = append(script.Environ(), "GRACELINT="+binary)
	if output, err := script.CombinedOutput(); err != nil {
		t.Errorf("check.sh: %v\n%s", err, output)
	}
}

// fixAndVerify holds --fix to its promises, and returns the report on what is left.
func fixAndVerify(t *testing.T, dir string, args []string, before jsonReport) jsonReport {
	t.Helper()
	original := snapshot(t, dir)
	args = append([]string{"--fix"}, args...)
	told, _ := check(t, dir, args...)
	fixed := snapshot(t, dir)
	after, _ := check(t, dir, args...)

	if diff := cmp.Diff(fixed, snapshot(t, dir)); diff != "" {
		t.Errorf("a second --fix changed files:\n%s", diff)
	}
	if diff := cmp.Diff(after, told); diff != "" {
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
