package report

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/gracelint/gracelint/internal/baseline"
	"github.com/gracelint/gracelint/internal/finding"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func at(file string, line, column int) finding.Position {
	return finding.Position{File: file, Line: line, Column: column}
}

// sampleRun is a run in the folder shop of its repository.
func sampleRun() Run {
	return Run{
		Report: finding.Report{
			Findings: []finding.Finding{{
				Rule: finding.UncatchableSignal, Severity: finding.SeverityNote, Pos: at("shop/café 1/main.go", 2, 12),
				Message: "os.Kill cannot be caught", Help: "drop it", Subject: "main",
			}, {
				Rule: finding.GraceTooShort, Severity: finding.SeverityError, Pos: at("shop/deploy/api.yaml", 17, 7),
				Message: "shutdown can take 33s, but the pod is killed after 30s",
				Help:    "raise terminationGracePeriodSeconds to 38, or lower the timeout to 17s",
				Related: []finding.Related{
					{Pos: at("shop/deploy/api.yaml", 31, 0), Takes: "5s", Message: "preStop sleep"},
					{Pos: at("shop/cmd/api/main.go", 61, 2), Takes: "3s", Message: "time.Sleep"},
					{Pos: at("shop/internal/web/server.go", 88, 9), Takes: "25s", Message: "srv.Shutdown, at most"},
				},
				Fix: &finding.Fix{Title: "Raise the grace period"}, Subject: "api",
			}},
			Skipped: []finding.Skip{{Pos: at("shop/chart/Chart.yaml", 0, 0), Reason: "the chart needs a value", Remedy: "give it one"}},
			Errors:  []finding.Error{{Message: "the pattern matches nothing"}, {Pos: at("shop/Dockerfile", 3, 0), Message: "unknown instruction"}},
		},
		Checked:  Checked{Packages: 5, Programs: 2, Images: 2, Workloads: 3, Linked: 2},
		Accepted: 4,
		Stale:    baseline.Baseline{Findings: []baseline.Entry{{File: "shop/old.yaml", Rule: finding.NoDrainDelay, Subject: "web"}}},
		Notes:    true,
		Version:  "v1.2.3",
		FS:       fstest.MapFS{"shop/café 1/main.go": {Data: []byte("package main\r\n/*é𝄞*/ notify(os.Kill)\r\n")}},
		Path:     func(name string) string { return strings.TrimPrefix(name, "shop/") },
	}
}

// hostileRun has text that a terminal, a runner or a renderer would obey, in every field.
func hostileRun() Run {
	const text = "::error::a\x1b[2J\r\n::stop-commands::b ##[error]c\u009b\u202e <script>|[d](http://e.test) {0} %0A\xff"
	pos := at(text+",.go", 1, 1)
	r := sampleRun()
	r.Report = finding.Report{
		Findings: []finding.Finding{{
			Rule: finding.GraceMargin, Severity: finding.SeverityWarning, Pos: pos, Message: text, Help: text,
			Related: []finding.Related{{Pos: at(pos.File, 2, 1), Message: text}},
		}},
		Skipped: []finding.Skip{{Pos: pos, Reason: text, Remedy: text}},
		Errors:  []finding.Error{{Pos: pos, Message: text}},
	}
	r.Stale = baseline.Baseline{Findings: []baseline.Entry{{File: text, Rule: text, Subject: text}}, Skipped: []baseline.Skip{{File: text, Reason: text}}}
	return r
}

func render(t *testing.T, r Run, format Format) string {
	t.Helper()
	data, err := r.Render(format)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	file := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func TestGolden(t *testing.T) {
	for _, format := range Formats() {
		if format != SARIF {
			golden(t, string(format), render(t, sampleRun(), format))
		}
	}
	colored := sampleRun()
	colored.Color = true
	golden(t, "color", strings.ReplaceAll(render(t, colored, Text), "\x1b", "␛"))

	// The rules' pages have their own tests.
	var document struct {
		Runs []struct{ Results json.RawMessage }
	}
	if err := json.Unmarshal([]byte(render(t, sampleRun(), SARIF)), &document); err != nil {
		t.Fatal(err)
	}
	golden(t, "sarif-results", string(document.Runs[0].Results)+"\n")
}

func TestSARIFIsValid(t *testing.T) {
	for name, r := range map[string]Run{"sample": sampleRun(), "hostile": hostileRun(), "empty": {Version: "v1"}} {
		document, err := sarif.FromString(render(t, r, SARIF))
		if err != nil {
			t.Fatal(err)
		}
		if err := document.Validate(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		run := document.Runs[0]
		for _, rule := range run.Tool.Driver.Rules {
			// GitHub's demands go beyond the schema.
			for _, text := range []string{*rule.ShortDescription.Text, *rule.FullDescription.Text} {
				if text == "" || len(text) > 1024 || *rule.Help.Text == "" {
					t.Errorf("rule %s lacks help, or has a description of %d bytes", *rule.ID, len(text))
				}
			}
		}
		for _, result := range run.Results {
			if indexed := *run.Tool.Driver.Rules[result.RuleIndex].ID; indexed != *result.RuleID {
				t.Errorf("a result of %s has the index of %s", *result.RuleID, indexed)
			}
		}
	}
}

func TestTextStaysText(t *testing.T) {
	ownCommand := regexp.MustCompile(`^::(error|warning|notice) file=[^:,]*,(line=\d+,col=\d+,)?title=[^:,]*::`)
	for _, format := range Formats() {
		output := render(t, hostileRun(), format)
		if strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("%s holds a control character", format)
		}
		for line := range strings.Lines(output) {
			isCommand := strings.HasPrefix(strings.TrimSpace(line), "::") && (format != GitHub || !ownCommand.MatchString(line))
			if isCommand || strings.Contains(line, "##[") {
				t.Errorf("%s holds a workflow command: %s", format, line)
			}
		}
	}
	golden(t, "hostile-github", render(t, hostileRun(), GitHub))
	golden(t, "hostile-markdown", render(t, hostileRun(), Markdown))
}

func TestEmptyListsAreNotNull(t *testing.T) {
	for _, format := range []Format{JSON, GitLab} {
		if output := render(t, Run{}, format); strings.Contains(output, "null") {
			t.Errorf("%s:\n%s", format, output)
		}
	}
}

func TestFingerprints(t *testing.T) {
	f := sampleRun().Findings[1]
	moved := f
	moved.Pos.Line, moved.Message = 99, "other numbers"
	if !slices.Equal(fingerprintsOf([]finding.Finding{f}), fingerprintsOf([]finding.Finding{moved})) {
		t.Error("a fingerprint depends on the line or the message")
	}
	if both := fingerprintsOf([]finding.Finding{f, moved}); both[0] == both[1] {
		t.Error("two findings of one report share a fingerprint")
	}
}

func TestGoLineIsAmongTheAnnotationsThatGitHubShows(t *testing.T) {
	const shown = 10
	r := sampleRun()
	overrun := r.Findings[1]
	r.Findings = nil
	for line := range 3 * shown {
		overrun.Pos.Line = line + 1
		r.Findings = append(r.Findings, overrun)
	}
	out := render(t, r, GitHub)
	const mark = "file=shop/internal/web/server.go,"
	if before, _, _ := strings.Cut(out, mark); strings.Count(before, "::error") > shown || strings.Count(out, mark) != 1 {
		t.Errorf("want the Go line once, and early:\n%s", out)
	}
}

func TestDependencyIsPrintedAsWritten(t *testing.T) {
	r := sampleRun()
	r.Path = func(name string) string { return "../" + name }
	r.Rooted = r.Path
	files := []string{"example.com/kit@v1.2.0/run.go", "std/net/http/server.go"}
	r.Findings[1].Related = []finding.Related{{Pos: at(files[0], 7, 2), Message: "a"}, {Pos: at(files[1], 9, 2), Message: "b"}}
	for _, format := range []Format{Text, JSON, SARIF, GitHub} {
		for _, file := range files {
			if out := render(t, r, format); !strings.Contains(out, file) || strings.Contains(out, "/"+file) || strings.Contains(out, "file="+file) {
				t.Errorf("%s changes or annotates %s:\n%s", format, file, out)
			}
		}
	}
}

func TestNotesAreOnlyCountedForPeople(t *testing.T) {
	r := sampleRun()
	r.Notes = false
	for format, want := range map[Format]bool{Text: false, GitHub: false, Markdown: false, JSON: true, SARIF: true, GitLab: true} {
		out := render(t, r, format)
		if strings.Contains(out, "os.Kill cannot be caught") != want || !want && !strings.Contains(out, "1 note") {
			t.Errorf("%s:\n%s", format, out)
		}
	}
}

func fingerprintsOf(findings []finding.Finding) []string {
	return Run{Report: finding.Report{Findings: findings}}.fingerprints()
}
