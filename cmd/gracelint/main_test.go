package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gracelint/gracelint/internal/cli"
)

const projectRoot = "../.."

var update = flag.Bool("update", false, "rewrite the expected output of scripts and of the manual's samples")

func TestMain(m *testing.M) {
	// A thousand small runs share this process, and would spend much of their time in the collector.
	debug.SetGCPercent(800)
	testscript.Main(m, map[string]func(){"gracelint": main})
}

// TestScripts runs the binary as a user does.
func TestScripts(t *testing.T) {
	t.Parallel()
	// The scripts have no home folder, from which the go command would derive these.
	settings := []string{"GOCACHE", "GOMODCACHE", "GOPROXY"}
	values, err := exec.CommandContext(t.Context(), "go", append([]string{"env"}, settings...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:           filepath.Join(projectRoot, "testdata", "script"),
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			for i, value := range strings.Split(string(values), "\n")[:len(settings)] {
				env.Setenv(settings[i], value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
	})
}

// status is the script command "status N PROGRAM ARGS...", since exec tells only 0 from the rest.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if want := "exit status " + args[0]; got != want {
		ts.Fatalf("%s, want %s", got, want)
	}
}

// An outcome is what one run of the command gave.
type outcome struct {
	status         int
	stdout, stderr string
}

// gracelint runs the command in this process.
func gracelint(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status := cli.Run(t.Context(), cli.Env{Dir: dir, Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr}, args)
	return outcome{status, stdout.String(), stderr.String()}
}

// jsonReport is the part of the JSON format that the tests read.
type jsonReport struct {
	Findings []jsonFinding
	Services []jsonService
	Skipped  []jsonSkip
	Errors   []struct{ File, Message string }
}

type jsonService struct {
	Reasons                     []jsonSkip
	Name, Program, Verdict      string
	BudgetSeconds, GraceSeconds *float64
	BudgetIsLowerBound          bool
	Steps                       []struct{ Name string }
	Evidence                    []struct{ Message string }
}

type jsonSkip struct {
	File, Reason, Remedy string
	Line                 int
}

type jsonFinding struct {
	Rule, Severity, File, Message, Help string
	Related                             []struct{ Message string }
	Line                                int
	Fixable                             bool
}

func (f jsonFinding) isNote() bool { return f.Severity == "note" }

// check runs the command with --format json.
func check(t *testing.T, dir string, args ...string) (jsonReport, outcome) {
	t.Helper()
	run := gracelint(t, dir, append([]string{"--format", "json"}, args...)...)
	var report jsonReport
	if err := json.Unmarshal([]byte(run.stdout), &report); err != nil {
		t.Fatalf("no JSON report: %v\n%s", err, run.stderr)
	}
	return report, run
}

// newRepository writes files into a new folder. Those that start with #! get the run bit.
func newRepository(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		mode := fs.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), mode))
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
