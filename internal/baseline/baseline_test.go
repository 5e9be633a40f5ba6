package baseline

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gracelint/gracelint/internal/finding"
)

type findings = []finding.Finding

var shell = finding.Finding{
	Rule: finding.ShellForm, Severity: finding.SeverityWarning, Pos: finding.Position{File: "Dockerfile", Line: 4}, Subject: "CMD",
}

func budget(rule finding.Rule, excess time.Duration) finding.Finding {
	return finding.Finding{
		Rule: rule, Severity: finding.SeverityError, Pos: finding.Position{File: "deploy/api.yaml", Line: 9},
		Subject: "Deployment api, container api", Excess: excess,
	}
}

var overrun = budget(finding.GraceTooShort, 3500*time.Millisecond)

// files returns a repository of files, each given as "name" or "name=contents".
func files(all ...string) *Repository {
	fsys := fstest.MapFS{}
	for _, file := range all {
		name, text, _ := strings.Cut(file, "=")
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return NewRepository(fsys, ".")
}

func everywhere(string, finding.Rule) bool { return true }

// written returns the baseline of a report, as it is read back.
func written(t *testing.T, report finding.Report, repo *Repository) Baseline {
	t.Helper()
	data, err := New(report, repo).Bytes()
	if err != nil {
		t.Fatal(err)
	}
	b, err := Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestWrite(t *testing.T) {
	report := finding.Report{
		Findings: findings{in(overrun, "overlays/prod=3", "chart:values-eu.yaml=1"), shell},
		Skipped:  []finding.Skip{{Pos: finding.Position{File: "main.go", Line: 7}, Reason: "no way from main.go:3 to Serve"}},
	}
	got, err := New(report, files("Dockerfile=\n\n\nCMD api")).Bytes()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(readFile(t, "testdata/version2.json"), string(got)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBothFormatsCompare(t *testing.T) {
	first, err := Parse([]byte(strings.ReplaceAll(readFile(t, "testdata/version1.json"), "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	repo := files("Dockerfile", "deploy/api.yaml")
	moved, other := shell, shell
	moved.Pos.Line, moved.Message = 40, "reworded"
	other.Subject = "ENTRYPOINT"
	grown := budget(finding.GraceTooShort, 4*time.Second)

	tests := []struct {
		name       string
		found      findings
		fresh      findings
		staleRules []finding.Rule
	}{
		{name: "lines moved", found: findings{moved, overrun}},
		{name: "a second of the same", found: findings{shell, moved, overrun}, fresh: findings{moved}},
		{name: "another subject", found: findings{other, overrun}, fresh: findings{other}, staleRules: []finding.Rule{finding.ShellForm}},
		{name: "overrun grown", found: findings{shell, grown}, fresh: findings{grown}},
		{name: "overrun shrunk", found: findings{shell, budget(finding.GraceTooShort, time.Second)}},
		{name: "overrun shrunk into the margin", found: findings{shell, budget(finding.GraceMargin, 4*time.Second)}},
		{name: "fixed", found: findings{shell}, staleRules: []finding.Rule{finding.GraceTooShort}},
	}
	for _, b := range []Baseline{first, written(t, finding.Report{Findings: findings{shell, overrun}}, repo)} {
		for _, tt := range tests {
			got := b.Compare(finding.Report{Findings: tt.found}, repo, everywhere)
			if diff := cmp.Diff(tt.fresh, got.Fresh.Findings); diff != "" {
				t.Errorf("format %d, %s: fresh (-want +got):\n%s", b.Version, tt.name, diff)
			}
			var rules []finding.Rule
			for _, e := range got.Stale.Findings {
				rules = append(rules, e.Rule)
			}
			if diff := cmp.Diff(tt.staleRules, rules); diff != "" || len(got.Pruned.Findings) != 2-len(rules) || got.Pruned.Version != b.Version {
				t.Errorf("format %d, %s: pruned to %v; stale (-want +got):\n%s", b.Version, tt.name, got.Pruned, diff)
			}
		}
	}
	if data, err := first.Bytes(); err != nil || string(data) != readFile(t, "testdata/version1.json") {
		t.Errorf("format 1 is written back as\n%s", data)
	}
}

func TestFirstFormatHasAnEntryForEachProgram(t *testing.T) {
	b := Baseline{Version: 1, Findings: []Entry{
		{File: "a.go", Rule: finding.AbruptStop, Subject: "a.main Close"}, {File: "a.go", Rule: finding.AbruptStop, Subject: "b.main Close"},
	}}
	f := finding.Finding{Rule: finding.AbruptStop, Pos: finding.Position{File: "a.go"}, Subject: "b.main Close", OtherSubjects: []string{"a.main Close"}}
	if got := b.Compare(finding.Report{Findings: findings{f}}, files(), everywhere); len(got.Fresh.Findings)+len(got.Stale.Findings) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestAcceptsWhatItWrote(t *testing.T) {
	odd := shell
	odd.Subject = "\xff \"<a>\"\n"
	skip := finding.Skip{Reason: odd.Subject}
	for _, report := range []finding.Report{
		{}, {Findings: findings{odd, odd, budget(finding.GraceTooShort, time.Second/3), overrun}, Skipped: []finding.Skip{skip, skip}},
	} {
		got := written(t, report, files()).Compare(report, files(), everywhere)
		if len(got.Fresh.Findings)+len(got.Fresh.Skipped)+len(got.Stale.Findings)+len(got.Stale.Skipped) > 0 {
			t.Errorf("fresh %v, stale %v", got.Fresh, got.Stale)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 3, "findings": {}}`:                           "upgrade",
		`{"findings": []}`:                                         "no version",
		`{"version": 1, "findings": [{}]}`:                         "no file or no rule",
		`{"version": 2, "findings": [{"file": "a", "rule": "b"}]}`: "no severity",
		`{"version": 2, "findings": [{"severity": "grave"}]}`:      "note, warning or error",
		"{\n<<<<<<< HEAD":                                          "not a baseline: line 2 starts a merge conflict",
		"{\n\"version\": 2,\n}":                                    "line 3: invalid character",
		"{\"findings\": [\n{\"excessSeconds\": \"3\"}]}":           "line 2: unexpected string for excessSeconds",
		"[]": "unexpected array for the whole file",
		"\n": "it is empty",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in the error", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"testdata/version1.json", "testdata/version2.json"} {
		data, _ := os.ReadFile(name)
		f.Add(data)
	}
	report := finding.Report{Findings: findings{shell, in(overrun, "overlays/prod=3")}, Skipped: []finding.Skip{{Reason: "a"}}}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, _ := Parse(data)
		got := b.Compare(report, files("main.go"), everywhere)
		if len(got.Stale.Findings)+len(got.Pruned.Findings) != len(b.Findings) {
			t.Errorf("%v is cut into %v and %v", b, got.Stale, got.Pruned)
		}
	})
}
