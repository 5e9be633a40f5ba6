package proof

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gracelint/gracelint/internal/cli"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/rulebook"
)

// TestPages lints each page's examples: the bad one has its rule's fault and no
// other, the good one has none, and --fix works on the bad one if the page says so.
func TestPages(t *testing.T) {
	for _, p := range rulebook.Pages() {
		t.Run(string(p.Rule), func(t *testing.T) {
			t.Parallel()
			bad, good := examplesOf(p)
			lint(t, bad.write(t)).expect(t, "the bad example", p.Rule)
			lint(t, good.write(t)).expect(t, "the good example")
			if _, works := bad.fixed(t); works != p.Fixable {
				t.Errorf("--fix works on the bad example: %t; the page says that there is a fix: %t", works, p.Fixable)
			}
		})
	}
}

// TestExampleServices checks the examples folder as its README does, from the project's root.
func TestExampleServices(t *testing.T) {
	t.Parallel()
	lint(t, projectDir, "./examples/faulty/...").expect(t, "the faulty service", finding.ShellForm, finding.GraceTooShort, finding.RequestsCanceled)
	lint(t, projectDir, "./examples/fixed/...").expect(t, "the fixed service")

	got, _ := read(t, examplesDir+"/faulty").fixed(t)
	for name, text := range got {
		got[name] = strings.ReplaceAll(text, "faulty", "fixed")
	}
	if diff := cmp.Diff(read(t, examplesDir+"/fixed"), got); diff != "" {
		t.Errorf("--fix does not turn the faulty service into the fixed one (-want +got):\n%s", diff)
	}
}

// A verdict is the part of the JSON report that matters here.
type verdict struct {
	Findings []struct {
		Rule    finding.Rule
		Message string
	}
	Skipped []struct{ Reason string }
	Errors  []struct{ Message string }
}

func lint(t *testing.T, dir string, args ...string) verdict {
	t.Helper()
	dir, err := filepath.Abs(dir)
	if err != nil {
		t.Fatal(err)
	}
	var stdout, stderr bytes.Buffer
	cli.Run(t.Context(), cli.Env{Dir: dir, Stdout: &stdout, Stderr: &stderr}, append([]string{"--format=json"}, args...))
	var v verdict
	if err := json.Unmarshal(stdout.Bytes(), &v); err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return v
}

// expect checks that there are these findings, and that nothing was passed over.
func (v verdict) expect(t *testing.T, what string, want ...finding.Rule) {
	t.Helper()
	var got []finding.Rule
	for _, f := range v.Findings {
		got = append(got, f.Rule)
	}
	if !slices.Equal(got, want) || len(v.Skipped)+len(v.Errors) > 0 {
		t.Errorf("%s should get %v, and gets %+v", what, want, v)
	}
}

// fixed returns the example after --fix, and whether that changed it and left no finding.
func (e example) fixed(t *testing.T) (example, bool) {
	t.Helper()
	dir := e.write(t)
	left := lint(t, dir, "--fix")
	after := read(t, dir)
	return after, len(left.Findings) == 0 && !maps.Equal(e, after)
}

func read(t *testing.T, dir string) example {
	t.Helper()
	e, files := example{}, os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, name)
		e[name] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return e
}
