//go:build unix

package main

import (
	"encoding/json"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A generated input that gracelint passed over would be quick, and prove nothing.
func TestGeneratedInputsAreChecked(t *testing.T) {
	b := &bench{ctx: t.Context(), bin: t.TempDir()}
	path, err := b.build(gracelint)
	if err != nil {
		t.Fatal(err)
	}
	type counts struct{ services, linked, complaints, fixable int }
	want := map[string]counts{
		"programs": {3, 3, 0, 0}, "packages": {1, 1, 0, 0}, "workloads": {3, 0, 0, 0},
		"containers": {3, 3, 0, 0}, "variants": {3, 3, 0, 0}, "findings to fix": {3, 3, 6, 6},
	}
	for _, g := range generators {
		t.Run(g.name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), path, "--format", "json")
			if cmd.Dir, err = g.write(t.TempDir(), 3); err != nil {
				t.Fatal(err)
			}
			out, err := cmd.Output()
			var report struct {
				Findings        []struct{ Fixable bool }
				Skipped, Errors []json.RawMessage
				Services        []struct{ Program string }
			}
			if json.Unmarshal(out, &report) != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			got := counts{services: len(report.Services), complaints: len(report.Findings) + len(report.Skipped) + len(report.Errors)}
			for _, service := range report.Services {
				if service.Program != "" {
					got.linked++
				}
			}
			for _, f := range report.Findings {
				if f.Fixable {
					got.fixable++
				}
			}
			if got != want[g.name] {
				t.Errorf("got %+v, want %+v\n%s", got, want[g.name], out)
			}
		})
	}
}

func TestVerdict(t *testing.T) {
	base := result{wall: time.Second, peak: 10e6}
	for want, ours := range map[string]result{
		"| 9; memory 2 | 12: met |":              {wall: 9 * time.Second, peak: 20e6, status: 1},
		"| 13; memory 2 | 12: missed |":          {wall: 13 * time.Second, peak: 20e6},
		"| 9; memory 20 | 12: missed |":          {wall: 9 * time.Second, peak: 200e6},
		"| 1; memory 1 | 12: a command failed |": {wall: time.Second, peak: 10e6, status: 2},
	} {
		if got := (comparison{results: []result{ours, base}, target: 12, ofMemoryToo: true}).String(); !strings.Contains(got, want) {
			t.Errorf("got\n%swant %s", got, want)
		}
	}
}

func TestRatioOfCPUTime(t *testing.T) {
	c := comparison{results: []result{{wall: 9 * time.Second, cpu: time.Second}, {wall: time.Second, cpu: 2 * time.Second}}, target: 1, byCPU: true}
	if got, want := c.String(), "| 0.5 | 1: met |"; !strings.Contains(got, want) {
		t.Errorf("got\n%swant %s", got, want)
	}
}

func TestBadUsage(t *testing.T) {
	for want, args := range map[string][]string{
		`no row is named "hot"`: {"-rows", "hot"},
		"at least 1":            {"-runs", "0"},
		"the commit no-such":    {"-rows", "base", "-base", "no-such", t.TempDir()},
		"absolute path":         {"."},
	} {
		if err := run(t.Context(), args, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %s", args, err, want)
		}
	}
}
