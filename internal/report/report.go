// Package report writes the result of a run in each of the output formats.
package report

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gracelint/gracelint/internal/baseline"
	"github.com/gracelint/gracelint/internal/explain"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// A Run is all that a report shows. Its lists are sorted.
type Run struct {
	finding.Report
	Services []explain.Record
	Checked  Checked
	// Fixed counts the findings that --fix mended, and Accepted those that the baseline holds.
	Fixed, Accepted int
	Stale           []baseline.Entry

	// Version is gracelint's.
	Version string
	// FS holds the files that the positions are in.
	FS fs.FS
	// Path turns a path from the repository's root into one from the working folder.
	Path func(string) string
	// Color is for text on a terminal.
	Color bool
}

// Checked counts what a run looked at.
type Checked struct {
	Packages  int `json:"packages"`
	Programs  int `json:"programs"`
	Images    int `json:"images"`
	Workloads int `json:"workloads"`
	// Linked counts the workloads with a container that is linked to its Go source.
	Linked int `json:"linked"`
}

// A Format is the name of a way to write a report.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	SARIF    Format = "sarif"
	GitHub   Format = "github"
	GitLab   Format = "gitlab"
	Markdown Format = "markdown"
)

// Formats lists every format.
func Formats() []Format { return []Format{Text, JSON, SARIF, GitHub, GitLab, Markdown} }

// Render returns the report in one format.
func (r Run) Render(format Format) ([]byte, error) {
	switch format {
	case Text:
		return r.text(), nil
	case JSON:
		return r.json()
	case SARIF:
		return r.sarif()
	case GitHub:
		return r.github(), nil
	case GitLab:
		return r.gitlab()
	case Markdown:
		return r.markdown(), nil
	}
	return nil, fmt.Errorf("unknown format %q", format)
}

// summary counts what was found and what was checked, so that silence is never in doubt.
func (r Run) summary() string {
	bySeverity := map[finding.Severity]int{}
	for _, f := range r.Findings {
		bySeverity[f.Severity]++
	}
	var found []string
	for severity := finding.SeverityError; severity >= finding.SeverityNote; severity-- {
		if n := bySeverity[severity]; n > 0 {
			found = append(found, count(n, severity.String()))
		}
	}
	if len(found) == 0 {
		found = []string{"no findings"}
	}
	for _, other := range []struct {
		n    int
		what string
	}{{r.Fixed, "fixed"}, {r.Accepted, "in the baseline"}, {len(r.Skipped), "skipped"}} {
		if other.n > 0 {
			found = append(found, fmt.Sprintf("%d %s", other.n, other.what))
		}
	}

	code := count(r.Checked.Programs, "program")
	if r.Checked.Programs == 0 && r.Checked.Packages > 0 {
		code = count(r.Checked.Packages, "Go package")
	}
	line := fmt.Sprintf("%s; checked %s, %s, %s", strings.Join(found, ", "),
		code, count(r.Checked.Images, "image"), count(r.Checked.Workloads, "workload"))
	switch {
	case r.Checked.Workloads == 1 && r.Checked.Linked == 1:
		line += " (linked to its source)"
	case r.Checked.Linked == 1:
		line += " (1 linked to its source)"
	case r.Checked.Workloads > 0 && r.Checked.Programs+r.Checked.Linked > 0:
		line += fmt.Sprintf(" (%d linked to their source)", r.Checked.Linked)
	}
	if len(r.Errors) > 0 {
		line = fmt.Sprintf("incomplete: %s could not be checked; %s", count(len(r.Errors), "input"), line)
	}
	return line
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// fingerprints returns a name for each finding that is unique in the report and survives moved lines.
func fingerprints(findings []finding.Finding) []string {
	seen := map[string]int{}
	prints := make([]string, len(findings))
	for i, f := range findings {
		fault := fmt.Sprintf("%q %q %q", f.Rule, f.Pos.File, f.Subject)
		seen[fault]++
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %d", fault, seen[fault]))
		prints[i] = hex.EncodeToString(sum[:16])
	}
	return prints
}

// exact returns pos with a line and a column, for consumers that need both.
func exact(pos finding.Position) finding.Position {
	pos.Line, pos.Column = max(pos.Line, 1), max(pos.Column, 1)
	return pos
}

// onDisk reports whether pos is in a file that a code host can show.
func onDisk(pos finding.Position) bool { return pos.IsValid() && pos.File != manifests.StandardInput }

// relative returns pos with its path from the working folder.
func (r Run) relative(pos finding.Position) finding.Position {
	if onDisk(pos) {
		pos.File = r.Path(pos.File)
	}
	return pos
}

// label returns what a related place says, with its share of a budget.
func label(rel finding.Related) string {
	if rel.Takes == "" {
		return rel.Message
	}
	return rel.Takes + " " + rel.Message
}

func staleMessage(e baseline.Entry) string {
	if e.Subject == "" {
		return fmt.Sprintf("the baseline holds a %s that is gone", e.Rule)
	}
	return fmt.Sprintf("the baseline holds a %s (%s) that is gone", e.Rule, e.Subject)
}

const staleRemedy = "write the baseline again, so that the fault cannot come back unseen"
