package rulebook

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gracelint/gracelint/internal/finding"
)

func TestOnePageForEachRule(t *testing.T) {
	var documented []finding.Rule
	for _, p := range Pages() {
		documented = append(documented, p.Rule)
	}
	if !slices.Equal(documented, finding.Rules()) {
		t.Errorf("pages are for %v, want %v", documented, finding.Rules())
	}
	if files, _ := fs.Glob(pageFiles, "pages/*/*.md"); len(files) != len(documented) {
		t.Errorf("%d files for %d rules", len(files), len(documented))
	}
	if _, ok := Lookup("no-such-rule"); ok {
		t.Error("found a page for a rule that does not exist")
	}
}

func TestPagesAreComplete(t *testing.T) {
	for _, p := range Pages() {
		t.Run(string(p.Rule), func(t *testing.T) {
			if got := slices.Sorted(maps.Keys(p.sections)); !slices.Equal(got, slices.Sorted(slices.Values(headings))) {
				t.Errorf("sections are %q, want %q", got, headings)
			}
			if p.Summary == "" || strings.ContainsAny(p.Summary, "\n`|") || strings.HasSuffix(p.Summary, ".") {
				t.Errorf("summary %q is not one plain line with no full stop", p.Summary)
			}
			if p.Severity == 0 {
				t.Error("the Severity section does not start with a severity")
			}
			if len(p.Bad) == 0 || len(p.Good) == 0 {
				t.Error("an example is missing")
			}
			if !p.Proved && !strings.HasPrefix(p.sections[headingEvidence], "Rests on") {
				t.Error(`the Evidence section starts with neither "Proved by execution" nor "Rests on"`)
			}
			for line := range strings.SplitSeq(p.Text(), "\n") {
				if utf8.RuneCountInString(line) > columns {
					t.Errorf("wider than %d columns: %s", columns, line)
				}
			}
		})
	}
}

func TestRendering(t *testing.T) {
	p, _ := Lookup(finding.MissingSigterm)
	if p.Group != Go || p.Severity != finding.SeverityError || !p.Fixable || !p.Proved {
		t.Errorf("got %+v", p)
	}
	for _, tt := range []struct{ name, got, want, never string }{
		{"text title", p.Text(), p.Summary + "\n\nSeverity:\n  error", "`"},
		{"text example", p.Text(), "\n    signal.Notify(quit, os.Interrupt)\n", "\t"},
		{"text helpers", p.Text(), "  - drain calls Shutdown", "openDB"},
		{"Markdown", p.Markdown(), "**Bad:**\n\n```go\nfunc main() {\n", "## "},
		{"description", p.Description(), "asks for SIGTERM. Ctrl-C sends SIGINT", "\n"},
		{"URL", p.URL(), "/docs/rules.md#missing-sigterm", " "},
	} {
		if !strings.Contains(tt.got, tt.want) || strings.Contains(tt.got, tt.never) {
			t.Errorf("%s should hold %q and not %q:\n%s", tt.name, tt.want, tt.never, tt.got)
		}
	}
}
