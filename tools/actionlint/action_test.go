// Package actionlint pins actionlint, and tests the project's GitHub Action.
package actionlint

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rhysd/actionlint"
	"go.yaml.in/yaml/v4"
)

type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct{ Steps []yaml.Node }
}

type step struct {
	Name, Run string
	Env       map[string]string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readAction(t *testing.T) (a action, steps []step) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "action.yml"))
	must(t, err)
	must(t, yaml.Unmarshal(text, &a))
	steps = make([]step, len(a.Runs.Steps))
	for i, node := range a.Runs.Steps {
		must(t, node.Decode(&steps[i]))
	}
	return a, steps
}

func lint(t *testing.T, workflow []byte) {
	t.Helper()
	linter, err := actionlint.NewLinter(io.Discard, &actionlint.LinterOptions{Shellcheck: "shellcheck"})
	must(t, err)
	faults, err := linter.Lint("<stdin>", workflow, nil)
	must(t, err)
	for _, fault := range faults {
		t.Error(fault)
	}
}

// actionlint reads only an action's metadata, so its steps are linted as a
// reusable workflow with the same inputs.
func TestSteps(t *testing.T) {
	a, steps := readAction(t)
	type object = map[string]any
	inputs := object{}
	for name := range a.Inputs {
		inputs[name] = object{"type": "string"}
	}
	workflow, err := yaml.Marshal(object{
		"on":   object{"workflow_call": object{"inputs": inputs}},
		"jobs": object{"action": object{"runs-on": "ubuntu-latest", "steps": a.Runs.Steps}},
	})
	must(t, err)
	lint(t, workflow)

	for _, s := range steps {
		if strings.Contains(s.Run, "${{") {
			t.Errorf("step %q pastes an expression into its script", s.Name)
		}
	}
}

func TestDocumentedWorkflows(t *testing.T) {
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", "ci.md"))
	must(t, err)
	workflows := regexp.MustCompile("(?s)```yaml\n(# \\.github/.*?)```").FindAllSubmatch(page, -1)
	if len(workflows) == 0 {
		t.Fatal("the page shows no workflow")
	}
	for _, workflow := range workflows {
		lint(t, workflow[1])
	}
}

func TestInputsStayArguments(t *testing.T) {
	a, steps := readAction(t)
	last := steps[len(steps)-1]
	temp := t.TempDir()
	must(t, os.Mkdir(filepath.Join(temp, "gracelint"), 0o700))
	must(t, os.WriteFile(filepath.Join(temp, "gracelint", "gracelint"), []byte("#!/bin/sh\nprintf '%s\\n' \"$@\"\nexit 1\n"), 0o700))

	given := map[string]string{"patterns": "./my service/...\n\n  --fix\n*\n", "baseline": `$(echo a); "b"`, "sarif": "out.sarif", "notes": "true"}
	cmd := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", last.Run)
	cmd.Env = append(os.Environ(), "RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY=summary.md")
	for variable, expression := range last.Env {
		name := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")
		value, ok := given[name]
		if !ok {
			value = a.Inputs[name].Default
		}
		cmd.Env = append(cmd.Env, variable+"="+value)
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		t.Errorf("got %v, want gracelint's own status", err)
	}
	want := []string{
		"--format=github", "--format=markdown=summary.md", "--fail-on=warning", "--strict=false", "--notes=true",
		`--baseline=$(echo a); "b"`, "--format=sarif=out.sarif", "--", "./my service/...", "--fix", "*", "",
	}
	if got := strings.Split(string(out), "\n"); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
