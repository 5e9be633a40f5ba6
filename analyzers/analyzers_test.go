package analyzers_test

import (
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/gracelint/gracelint/analyzers"
	"github.com/gracelint/gracelint/internal/finding"
)

// pass returns the pass of one rule.
func pass(t *testing.T, settings analyzers.Settings, rule finding.Rule) *analysis.Analyzer {
	t.Helper()
	settings.Rules = []string{string(rule)}
	passes := analyzers.New(settings)
	if err := analysis.Validate(passes); err != nil || len(passes) != 3 {
		t.Fatalf("%d passes for %s: %v", len(passes), rule, err)
	}
	return passes[0]
}

// Each rule has a folder of its name in testdata/passes, with a golden file if it offers a fix.
func TestPasses(t *testing.T) {
	for rule, settings := range map[finding.Rule]analyzers.Settings{
		finding.MissingSigterm:      {},
		finding.ExitWithoutShutdown: {},
		finding.ShutdownNoDeadline:  {},
		finding.UncatchableSignal:   {Notes: true},
		finding.GraceTooShort:       {Grace: 30 * time.Second, PreStop: 5 * time.Second},
	} {
		t.Run(string(rule), func(t *testing.T) {
			dir := filepath.Join(analysistest.TestData(), "passes")
			analysistest.RunWithSuggestedFixes(t, dir, pass(t, settings, rule), "./"+string(rule)+"/...")
		})
	}
}
