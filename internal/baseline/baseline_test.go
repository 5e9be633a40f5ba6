package baseline

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gracelint/gracelint/internal/finding"
)

var shell = finding.Finding{Rule: finding.ShellForm, Pos: finding.Position{File: "Dockerfile", Line: 4}, Subject: "CMD"}

func budget(rule finding.Rule, excess time.Duration) finding.Finding {
	return finding.Finding{
		Rule: rule, Pos: finding.Position{File: "deploy/api.yaml", Line: 9}, Subject: "Deployment api, container api", Excess: excess,
	}
}

var overrun = budget(finding.GraceTooShort, 3500*time.Millisecond)

func version1(t *testing.T) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestWrite(t *testing.T) {
	got, err := New([]finding.Finding{overrun, shell}).Bytes()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(version1(t)), string(got)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFilter(t *testing.T) {
	b, err := Parse([]byte("\ufeff" + strings.ReplaceAll(string(version1(t)), "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	moved, other := shell, shell
	moved.Pos.Line, moved.Message = 40, "reworded"
	other.Subject = "ENTRYPOINT"
	grown := budget(finding.GraceTooShort, 4*time.Second)

	type findings = []finding.Finding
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
		{name: "mended", found: findings{shell}, staleRules: []finding.Rule{finding.GraceTooShort}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			fresh, stale := b.Filter(tt.found)
			if diff := cmp.Diff(tt.fresh, append(findings(nil), fresh...)); diff != "" {
				t.Errorf("fresh (-want +got):\n%s", diff)
			}
			var rules []finding.Rule
			for _, e := range stale {
				rules = append(rules, e.Rule)
			}
			if diff := cmp.Diff(tt.staleRules, rules); diff != "" {
				t.Errorf("stale (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAcceptsWhatItWrote(t *testing.T) {
	odd := shell
	odd.Subject = "\xff \"<a>\"\n"
	for _, found := range [][]finding.Finding{nil, {odd, odd, budget(finding.GraceTooShort, time.Second/3), overrun}} {
		data, err := New(found).Bytes()
		if err != nil {
			t.Fatal(err)
		}
		b, err := Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		if fresh, stale := b.Filter(found); len(fresh)+len(stale) > 0 {
			t.Errorf("fresh %v, stale %v", fresh, stale)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 2, "findings": {}}`:   "upgrade",
		`{"findings": []}`:                 "no version",
		`{"version": 1, "findings": [{}]}`: "no file or no rule",
		"<<<<<<< HEAD":                     "not a baseline",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in the error", text, err, want)
		}
	}
}
