package analyzers_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/analysistest"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/gracelint/gracelint/analyzers"
)

// The comments in testdata/passes give each diagnostic's line and text, and golden files its fix.
func TestDiagnostics(t *testing.T) {
	settings := analyzers.Settings{Notes: true, Grace: 30 * time.Second, PreStop: 5 * time.Second}
	var loaded []*packages.Package
	var combined []string
	for _, result := range analysistest.RunWithSuggestedFixes(t, filepath.Join(analysistest.TestData(), "passes"), analyzers.Combined(settings), "./...") {
		loaded, combined = append(loaded, result.Action.Package), append(combined, describe(result.Action)...)
	}
	run := func(settings analyzers.Settings) (lines []string) {
		graph, err := checker.Analyze(analyzers.New(settings), loaded, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, action := range graph.Roots {
			lines = append(lines, describe(action)...)
		}
		return slices.Sorted(slices.Values(lines))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(combined)), run(settings)); diff != "" {
		t.Errorf("(-Combined +New):\n%s", diff)
	}
	if got := run(analyzers.Settings{Rules: []string{"missing-sigterm", "unbuffered-signal"}, Disable: []string{"unbuffered-signal"}, HideSkips: true}); len(got) != 1 {
		t.Errorf("with one rule and no skips: %q", got)
	}
}

func describe(action *checker.Action) (lines []string) {
	for _, d := range action.Diagnostics {
		lines = append(lines, fmt.Sprint(action.Package.Fset.Position(d.Pos), d.Category, d.Message, len(d.SuggestedFixes)))
	}
	return lines
}

func TestAnalyzersAreValid(t *testing.T) {
	if err := analysis.Validate(analyzers.Analyzers()); err != nil {
		t.Error(err)
	}
}
