// Package report writes the result of a run in each of the output formats.
package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"slices"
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
	Programs []explain.ProgramRecord
	// Unknown counts the services and programs with that verdict.
	Unknown int
	Checked Checked
	// Fixed counts the findings that --fix removed, and Accepted those that the baseline holds.
	Fixed, Accepted int
	// AcceptedSkips are those of Skipped that the baseline holds.
	AcceptedSkips map[finding.Skip]bool
	// Stale has the baseline's entries whose fault or skip is gone.
	Stale baseline.Baseline
	// Pruned counts those that were dropped from it.
	Pruned int
	// Notes shows the notes in the formats for people, which otherwise only count them.
	Notes bool

	// Version is gracelint's.
	Version string
	// FS holds the files that the positions are in.
	FS fs.FS
	// Path turns a path in FS into one from the working folder.
	Path func(string) string
	// Rooted, if it is not nil, turns a path in FS into one from the root of the repository that the command is run in.
	Rooted func(string) string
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

// shown returns the findings that people are shown, the worst first.
func (r Run) shown() []finding.Finding {
	shown := slices.DeleteFunc(slices.Clone(r.Findings), func(f finding.Finding) bool { return f.Severity == finding.SeverityNote && !r.Notes })
	slices.SortStableFunc(shown, func(a, b finding.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return shown
}

// NewSkips returns the skips that no baseline holds.
func (r Run) NewSkips() []finding.Skip {
	return slices.DeleteFunc(slices.Clone(r.Skipped), func(s finding.Skip) bool { return r.AcceptedSkips[s] })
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
	if !r.Notes && bySeverity[finding.SeverityNote] > 0 {
		found[len(found)-1] += " (see --notes)"
	}
	if len(found) == 0 {
		found = []string{"no findings"}
	}
	for _, other := range []struct {
		n    int
		what string
	}{
		{r.Fixed, "fixed"}, {r.Accepted, "in the baseline"}, {r.Pruned, "dropped from the baseline"},
		{len(r.NewSkips()), "skipped"}, {len(r.AcceptedSkips), "skipped as in the baseline"},
	} {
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
	if r.Unknown > 0 {
		line += fmt.Sprintf("; %d unknown (see gracelint services)", r.Unknown)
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
func (r Run) fingerprints() []string {
	seen := map[string]int{}
	prints := make([]string, len(r.Findings))
	for i, f := range r.Findings {
		fault := fmt.Sprintf("%q %q %q", f.Rule, r.rooted(f.Pos).File, f.Subject)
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

// inFS reports whether pos is in a file that can be opened, unlike standard input or a dependency.
func (r Run) inFS(pos finding.Position) bool {
	if pos.InDependency() {
		_, err := fs.Stat(r.FS, pos.File) // the repository may have a folder named std
		return err == nil
	}
	return pos.IsValid() && pos.File != manifests.StandardInput
}

// onHost reports whether pos is in a file that the repository's code host can show.
func (r Run) onHost(pos finding.Position) bool {
	return r.inFS(pos) && !strings.HasPrefix(r.rooted(pos).File, "../")
}

// relative returns pos with its path from the working folder.
func (r Run) relative(pos finding.Position) finding.Position {
	if r.inFS(pos) {
		pos.File = r.Path(pos.File)
	}
	return pos
}

// rooted returns pos with its path from the repository's root.
func (r Run) rooted(pos finding.Position) finding.Position {
	if r.Rooted != nil && r.inFS(pos) {
		pos.File = r.Rooted(pos.File)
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

// stale returns a line for each entry of the baseline that is of no use any more.
func (r Run) stale() []finding.Related {
	var lines []finding.Related
	add := func(file, what string) {
		lines = append(lines, finding.Related{Pos: finding.Position{File: file}, Message: "the baseline holds a " + what + " that is gone"})
	}
	for _, e := range r.Stale.Findings {
		add(e.File, strings.TrimSuffix(fmt.Sprintf("%s (%s)", e.Rule, e.Subject), " ()"))
	}
	for _, s := range r.Stale.Skipped {
		add(s.File, "skip ("+s.Reason+")")
	}
	return lines
}

const staleRemedy = "drop it with --prune-baseline, so that it cannot come back unseen"
