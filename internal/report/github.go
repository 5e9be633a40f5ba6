package report

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/finding"
)

// An annotation is one workflow command of GitHub Actions.
type annotation struct {
	severity finding.Severity
	pos      finding.Position
	title    string
	lines    []string
}

var (
	githubLevels = map[finding.Severity]string{
		finding.SeverityError:   "error",
		finding.SeverityWarning: "warning",
		finding.SeverityNote:    "notice",
	}
	// The escapes of actions/toolkit, packages/core/src/command.ts.
	githubData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

func (r Run) github() []byte {
	var all []annotation
	for _, e := range r.Errors {
		all = append(all, annotation{finding.SeverityError, e.Pos, "cannot check", []string{e.Message}})
	}
	type mark struct {
		severity finding.Severity
		line     string
	}
	marked := map[mark]bool{}
	for _, f := range r.shown() {
		lines := []string{f.Message}
		for _, rel := range f.Related {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("- %s, %s", label(rel), r.rooted(rel.Pos)), ", "))
		}
		all = append(all, annotation{f.Severity, exact(f.Pos), string(f.Rule), append(lines, helpLine(f.Help)...)})
		// A pull request shows only annotations on changed lines, and what broke a budget may be in Go alone.
		// GitHub keeps ten of a level, so such a line comes at once, and not again for each container.
		for _, pos := range goTerms(f) {
			if m := (mark{f.Severity, pos.String()}); !marked[m] && r.onHost(pos) {
				marked[m] = true
				lines := append([]string{fmt.Sprintf("%s (%s)", f.Message, r.rooted(f.Pos))}, helpLine(f.Help)...)
				all = append(all, annotation{f.Severity, exact(pos), string(f.Rule), lines})
			}
		}
	}
	for _, s := range r.NewSkips() {
		all = append(all, annotation{finding.SeverityNote, s.Pos, "skipped", append([]string{s.Reason}, helpLine(s.Remedy)...)})
	}
	for _, e := range r.stale() {
		all = append(all, annotation{finding.SeverityNote, e.Pos, "stale", []string{e.Message, "help: " + staleRemedy}})
	}
	// GitHub shows only the first few.
	slices.SortStableFunc(all, func(a, b annotation) int { return cmp.Compare(b.severity, a.severity) })

	var out bytes.Buffer
	for _, a := range all {
		out.WriteString(r.command(a))
	}
	out.WriteString(r.summary() + "\n")
	return out.Bytes()
}

func helpLine(help string) []string {
	if help == "" {
		return nil
	}
	return []string{"help: " + help}
}

// goTerms returns the lines of Go that a budget finding rests on.
func goTerms(f finding.Finding) []finding.Position {
	if f.Rule != finding.GraceTooShort && f.Rule != finding.GraceMargin {
		return nil
	}
	var terms []finding.Position
	for _, rel := range f.Related {
		if path.Ext(rel.Pos.File) == ".go" && rel.Pos.String() != f.Pos.String() {
			terms = append(terms, rel.Pos)
		}
	}
	return terms
}

func (r Run) command(a annotation) string {
	var properties string
	onHost := r.onHost(a.pos)
	if a.pos = r.rooted(a.pos); onHost {
		properties = "file=" + githubProperty.Replace(escape.Text(a.pos.File)) + ","
		if a.pos.Line > 0 {
			properties += fmt.Sprintf("line=%d,col=%d,", a.pos.Line, exact(a.pos).Column)
		}
	} else if a.pos.IsValid() {
		a.lines = append([]string{a.pos.String() + ": " + a.lines[0]}, a.lines[1:]...)
	}
	message := strings.Join(convert(a.lines, func(_ int, line string) string { return escape.Text(line) }), "\n")
	return fmt.Sprintf("::%s %stitle=%s::%s\n", githubLevels[a.severity], properties,
		githubProperty.Replace(a.title+" (gracelint)"), githubData.Replace(message))
}
