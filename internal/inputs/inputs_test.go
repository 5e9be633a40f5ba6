package inputs_test

import (
	"testing"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/inputs"
	"github.com/gracelint/gracelint/internal/shutdown"
)

type files map[string]string

func (f files) Read(name string) (shutdown.File, shutdown.Presence) {
	if text, ok := f[name]; ok {
		return shutdown.File{Text: text, Lines: []finding.Position{{File: "map.yaml", Line: 7}, {File: "map.yaml", Line: 8}}}, shutdown.Present
	}
	return shutdown.File{}, shutdown.Absent
}

func launch(manifest string) shutdown.Launch {
	at := func(text string, line int) shutdown.Setting {
		return shutdown.Setting{Text: text, Pos: finding.Position{File: manifest, Line: line}}
	}
	return shutdown.Launch{
		Args: []shutdown.Setting{at("serve", 1)}, Env: map[string]shutdown.Setting{"DRAIN": at("5s", 2), "REGION": at("eu", 3)},
		WorkingDir: "/app", Files: files{"/app/a.yaml": "a: 1\nb: 2\n"},
	}
}

func TestLaunchesShareWhatTheRunsDidNotTellApart(t *testing.T) {
	r := inputs.NewReader(launch("a.yaml"))
	r.Variable("DRAIN")
	r.Variable("WAIT")
	r.VariablesWithPrefix("APP_")
	r.File("a.yaml")
	for name, c := range map[string]struct {
		change func(*shutdown.Launch)
		shares bool
	}{
		"only its positions":        {func(*shutdown.Launch) {}, true},
		"a variable never read":     {func(l *shutdown.Launch) { delete(l.Env, "REGION") }, true},
		"a file never read":         {func(l *shutdown.Launch) { l.Files = files{"/app/a.yaml": "a: 1\nb: 2\n", "/b": ""} }, true},
		"a variable that was read":  {func(l *shutdown.Launch) { l.Env["DRAIN"] = shutdown.Setting{Text: "6s"} }, false},
		"an unset variable, empty":  {func(l *shutdown.Launch) { l.Env["WAIT"] = shutdown.Setting{} }, false},
		"a variable with a prefix":  {func(l *shutdown.Launch) { l.Env["APP_A"] = shutdown.Setting{} }, false},
		"a file that was read":      {func(l *shutdown.Launch) { l.Files = files{"/app/a.yaml": "a: 2\n"} }, false},
		"an argument":               {func(l *shutdown.Launch) { l.Args[0].Text = "work" }, false},
		"variables that are hidden": {func(l *shutdown.Launch) { l.EnvIncomplete = true }, false},
	} {
		other := launch("b.yaml")
		c.change(&other)
		if got := inputs.Key(other) == inputs.Key(launch("a.yaml")) && r.Matches(other); got != c.shares {
			t.Errorf("a launch that differs in %s: shares = %v", name, got)
		}
	}
}

func TestStandInsLeadToEachLaunchsOwnLines(t *testing.T) {
	r := inputs.NewReader(launch("a.yaml"))
	variable, _ := r.Variable("DRAIN")
	_, inFile, _ := r.File("a.yaml")
	inFile.Line = 2
	for pos, want := range map[finding.Position]finding.Position{
		r.Launch().Args[0].Pos: {File: "b.yaml", Line: 1}, variable.Pos: {File: "b.yaml", Line: 2}, inFile: {File: "map.yaml", Line: 8},
		{File: "main.go", Line: 4}: {File: "main.go", Line: 4},
	} {
		if got := inputs.Locate(launch("b.yaml"), pos); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if _, isSet := inputs.NewReader(launch("a.yaml"), r.Used()...).Variable("DRAIN"); isSet {
		t.Error("a variable that is withheld is set")
	}
}
