package check

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/discover"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/repo"
)

const faultyProgram = `package main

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

// openRepository returns a repository of files, and its tree under some patterns.
func openRepository(t *testing.T, files fstest.MapFS, patterns ...string) (*repo.FS, *discover.Tree) {
	t.Helper()
	fsys, err := repo.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fsys.Close() })
	if err := os.CopyFS(fsys.Dir(), files); err != nil {
		t.Fatal(err)
	}
	place, err := discover.Locate(fsys.Dir(), patterns)
	if err != nil {
		t.Fatal(err)
	}
	tree, err := place.List(t.Context(), fsys)
	if err != nil {
		t.Fatal(err)
	}
	return fsys, tree
}

func TestClockFailsTheRunFromOutsideThePatterns(t *testing.T) {
	fsys, tree := openRepository(t, fstest.MapFS{"api/Dockerfile": {}, "chart/Chart.yaml": {}}, "api")
	at := finding.Position{File: "chart/Chart.yaml"}
	slow, broken := finding.Error{Pos: at, Message: "rendering " + finding.OutOfTime}, finding.Error{Pos: at, Message: "Helm refuses the chart"}
	r := &run{Options: Options{Tree: tree, Config: &config.Config{}}, fsys: fsys}
	got := r.newSelection().problems(finding.Report{Errors: []finding.Error{broken, slow}}, nil)
	if !slices.Equal(got.Errors, []finding.Error{slow}) {
		t.Errorf("errors: %v", got.Errors)
	}
}

// A baseline's entry is stale only where the run would have found it.
func TestOnlyAWholeRunCoversTheDependencies(t *testing.T) {
	for pattern, want := range map[string]bool{"./...": true, "api": false} {
		fsys, tree := openRepository(t, fstest.MapFS{"api/Dockerfile": {}, "web/Dockerfile": {}}, pattern)
		s := (&run{Options: Options{Tree: tree, Config: &config.Config{}}, fsys: fsys}).newSelection()
		for _, name := range []string{"", "example.com/kit@v1.0.0/run.go"} {
			if s.covers(name) != want {
				t.Errorf("%s covers %q: %v", pattern, name, !want)
			}
		}
	}
}

func TestPanicOfAWorkerKeepsItsPlace(t *testing.T) {
	err := new(run).attempt("testing", func() error {
		inParallel(t.Context(), 2, func(int) { panic("planted") })
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "planted (check.TestPanicOfAWorker") {
		t.Errorf("got %v", err)
	}
}

func TestPanicLosesOnlyItsTask(t *testing.T) {
	fsys, tree := openRepository(t, fstest.MapFS{
		"a/go.mod": {Data: []byte("module a\n\ngo 1.24\n")}, "a/main.go": {Data: []byte(faultyProgram)},
		"b/go.mod": {Data: []byte("module b\n\ngo 1.24\n")}, "b/main.go": {Data: []byte(faultyProgram)},
		"Dockerfile": {Data: []byte("FROM debian:13-slim\nCMD api serve\n")},
	})
	for task, want := range map[string][]string{
		"loading a/go.mod":      {"Dockerfile", "b/main.go"},
		"reading a":             {"Dockerfile", "b/main.go"},
		"checking ./a":          {"Dockerfile", "b/main.go"},
		"checking Go":           {"Dockerfile"},
		"reading the manifests": {"Dockerfile", "a/main.go", "b/main.go"},
		"linking containers, images and programs": {"a/main.go", "b/main.go"},
	} {
		t.Run(task, func(t *testing.T) {
			begin := func(begun string) func() {
				if begun == task {
					panic("planted")
				}
				return func() {}
			}
			result, err := Run(t.Context(), fsys, Options{Tree: tree, Config: &config.Config{}, Begin: begin})
			if err != nil {
				t.Fatal(err)
			}
			if len(result.Errors) != 1 || !strings.Contains(result.Errors[0].Message, "internal error while "+task+": planted (check.Test") {
				t.Errorf("errors: %v", result.Errors)
			}
			var got []string
			for _, f := range result.Findings {
				got = append(got, f.Pos.File)
			}
			if !slices.Equal(got, want) {
				t.Errorf("findings in %v, want %v", got, want)
			}
		})
	}
}

func TestSharedFaultIsReportedOnce(t *testing.T) {
	fault := func(program, subject string, severity finding.Severity) finding.Finding {
		return finding.Finding{
			Rule: finding.MissingSigterm, Pos: finding.Position{File: "a.go", Line: 3}, Subject: subject, Severity: severity, Programs: []string{program},
		}
	}
	got := mergeFindings([]finding.Finding{
		fault(".", "b", finding.SeverityWarning), fault(".", "a", finding.SeverityWarning), fault(".", "b", finding.SeverityError),
	}, nil)
	if len(got) != 2 || got[0].Subject != "a" || got[1].Severity != finding.SeverityError {
		t.Errorf("in one program, got %v", got)
	}

	shared := []finding.Finding{fault("examples/x", "0", finding.SeverityNote)}
	for name := range strings.FieldsSeq("g f e d c b a") {
		shared = append(shared, fault("cmd/"+name, name, finding.SeverityError))
	}
	got = mergeFindings(shared, nil)
	if len(got) != 1 || got[0].Severity != finding.SeverityError || got[0].Subject != "a" || len(got[0].OtherSubjects) != 7 ||
		got[0].Message != " (in the programs ./cmd/a, ./cmd/b, ./cmd/c, ./cmd/d, ./cmd/e and 2 more)" ||
		len(got[0].Related) != 2 || got[0].Related[1].Message != "./cmd/g has it too" {
		t.Errorf("in several programs, got %v", got)
	}
}
