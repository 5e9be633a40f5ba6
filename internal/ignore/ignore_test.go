package ignore

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gracelint/gracelint/internal/finding"
)

func TestParse(t *testing.T) {
	const goFile = "package p\n\nfunc f() {\n%s\n}\n"
	tests := []struct {
		name, file, text string
		want             []string // rule and covered lines
	}{
		{"go, above", "a.go", "//gracelint:ignore abrupt-stop why\ng()", []string{"abrupt-stop 4-5"}},
		{"go, spaced and trailing", "a.go", "g() // gracelint:ignore abrupt-stop why", []string{"abrupt-stop 4-5"}},
		{"go, stacked", "a.go", "//gracelint:ignore abrupt-stop why\n// more\ng()", []string{"abrupt-stop 4-6"}},
		{"go, two rules", "a.go", "/* gracelint:ignore abrupt-stop, missing-sigterm why */", []string{"abrupt-stop 4-5", "missing-sigterm 4-5"}},
		{"go, in a string", "a.go", "g(`\n//gracelint:ignore abrupt-stop why\n`, \"//nolint:gracelint\")", nil},
		{"go, in prose", "a.go", "// Write //gracelint:ignore RULE.\n//\t//gracelint:ignore RULE reason", nil},
		{"go, longer word", "a.go", "//gracelint:ignored", nil},
		{"go, line directive", "a.go", "//line x.y:90\n//gracelint:ignore abrupt-stop why", []string{"abrupt-stop 5-6"}},
		{"nolint, trailing", "a.go", "g() //nolint:gosec, gracelint // why\nh()", []string{"nolint 4-4"}},
		{"nolint, above a block", "a.go", "//nolint:gracelint\ngo func() {\ng()\n}()\nh()", []string{"nolint 4-7"}},
		{"nolint, for others", "a.go", "g() //nolint:gosec // not gracelint\nh() //nolint", nil},
		{"dockerfile, continued", "Dockerfile", "# gracelint:ignore shell-form why\nCMD a && \\\n  b\nUSER x", []string{"shell-form 1-3"}},
		{"script, after a continued command", "run.sh", "a\nb \\\n  c # gracelint:ignore script-no-exec why\n", []string{"script-no-exec 2-4"}},
		{"script, quoted", "run.sh", "echo ' # gracelint:ignore a b' \" # gracelint:ignore c d\" x#gracelint:ignore", nil},
		{"script, here-document", "run.sh", "cat <<EOF\n# gracelint:ignore a b\nEOF\n# gracelint:ignore c d", []string{"a 2-3 embedded", "c 4-5"}},
		{"yaml, apostrophe", "a.yaml", "a: don't # gracelint:ignore grace-margin it's fine", []string{"grace-margin 1-2"}},
		{"yaml, BOM and CRLF", "a.yaml", "\ufeff#gracelint:ignore grace-margin why\r\na: 1\r\n", []string{"grace-margin 1-2"}},
		{"yaml, block", "a.yaml", "a: |\n  # gracelint:ignore a b\n  x\n# gracelint:ignore c d", []string{"a 2-3 embedded", "c 4-5"}},
		{"yaml, commented out", "a.yaml", "# a: 1 # gracelint:ignore grace-margin why", nil},
		{"template", "a.yaml", "{{- /* gracelint:ignore grace-margin why */ -}}\na: 1", []string{"grace-margin 1-2"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			text := tt.text
			if tt.file == "a.go" {
				text = fmt.Sprintf(goFile, text)
			}
			var got []string
			for _, d := range Parse(tt.file, []byte(text)) {
				s := fmt.Sprintf("%s %d-%d", d.Rule, d.From, d.To)
				if d.NoLint {
					s = "nolint" + s
				}
				if d.Embedded {
					s += " embedded"
				}
				got = append(got, s)
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("directives (-want +got):\n%s", diff)
			}
		})
	}
}

func TestApply(t *testing.T) {
	fault := finding.Finding{
		Rule:    finding.GraceMargin,
		Pos:     finding.Position{File: "a.yaml", Line: 2},
		Message: "the fault",
		Related: []finding.Related{{Pos: finding.Position{File: "b.yaml", Line: 2}}},
	}
	tests := []struct {
		name, file, comment string
		partial             bool
		want                []string
	}{
		{name: "at the finding", file: "a.yaml", comment: "grace-margin why"},
		{name: "at a related place", file: "b.yaml", comment: "grace-margin: why"},
		{name: "elsewhere", file: "c.yaml", comment: "grace-margin why", want: []string{"the fault", "no grace-margin finding"}},
		{name: "elsewhere, in a partial run", file: "c.yaml", comment: "grace-margin why", partial: true, want: []string{"the fault"}},
		{name: "no reason", file: "a.yaml", comment: "grace-margin --", partial: true, want: []string{"the fault", "no reason"}},
		{name: "no rule", file: "a.yaml", want: []string{"the fault", "names no rule"}},
		{name: "misspelt", file: "a.yaml", comment: "gracemargin why", want: []string{"the fault", "did you mean grace-margin?"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			all := Parse(tt.file, []byte("# gracelint:ignore "+tt.comment+"\na: 1\n"))
			got := Apply([]finding.Finding{fault}, all, func(Directive) bool { return !tt.partial })
			if len(got) != len(tt.want) {
				t.Fatalf("got %v, want %q", got, tt.want)
			}
			for i, f := range got {
				if text := f.Message + " " + f.Help; !strings.Contains(text, tt.want[i]) {
					t.Errorf("got %q, want %q in it", text, tt.want[i])
				}
			}
		})
	}
}

func TestMarkerDependsOnTheFile(t *testing.T) {
	const text = "// gracelint:ignore shell-form why\n; gracelint:ignore grace-margin why\n"
	for name, want := range map[string]finding.Rule{"api.nomad": finding.ShellForm, "api.service": finding.GraceMargin} {
		if got := Parse(name, []byte(text)); len(got) != 1 || got[0].Rule != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if got := Parse("api.yaml", []byte(text)); len(got) != 0 {
		t.Errorf("api.yaml: got %v", got)
	}
}
