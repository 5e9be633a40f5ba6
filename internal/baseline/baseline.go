// Package baseline records the findings that a team has accepted, so that a
// run fails only on new ones.
package baseline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// version is the format that this package reads and writes.
const version = 1

// An Entry accepts one finding. It holds no line, so it survives edits around the fault.
type Entry struct {
	// File is a path from the repository's root.
	File    string       `json:"file"`
	Rule    finding.Rule `json:"rule"`
	Subject string       `json:"subject"`
	// ExcessSeconds is the largest overrun of a budget that is accepted.
	ExcessSeconds float64 `json:"excessSeconds,omitempty"`
}

// A Baseline is a sorted list of entries.
type Baseline []Entry

func entryOf(f finding.Finding) Entry {
	return Entry{
		File:          string([]rune(f.Pos.File)), // as JSON will give it back, if it is not UTF-8
		Rule:          f.Rule,
		Subject:       string([]rune(f.Subject)),
		ExcessSeconds: f.Excess.Round(time.Millisecond).Seconds(),
	}
}

func compare(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Rule, b.Rule),
		cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.ExcessSeconds, b.ExcessSeconds))
}

// New returns the baseline that accepts exactly these findings.
func New(findings []finding.Finding) Baseline {
	b := make(Baseline, len(findings))
	for i, f := range findings {
		b[i] = entryOf(f)
	}
	slices.SortFunc(b, compare)
	return b
}

// Parse reads a baseline file.
func Parse(data []byte) (Baseline, error) {
	var file struct {
		Version  int      `json:"version"`
		Findings Baseline `json:"findings"`
	}
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &file)
	switch {
	case file.Version > version:
		return nil, fmt.Errorf("the baseline has version %d, and this gracelint reads version %d; upgrade it", file.Version, version)
	case err != nil:
		return nil, fmt.Errorf("not a baseline: %w", err)
	case file.Version != version:
		return nil, errors.New("not a baseline: it has no version")
	case slices.ContainsFunc(file.Findings, func(e Entry) bool { return e.File == "" || e.Rule == "" }):
		return nil, errors.New("not a baseline: an entry has no file or no rule")
	}
	slices.SortFunc(file.Findings, compare)
	return file.Findings, nil
}

// Resembles reports whether nothing is lost if a baseline replaces data: it is
// empty or a baseline, if only one that a merge conflict has broken.
func Resembles(data []byte) bool {
	return len(bytes.Trim(data, "{} \t\r\n")) == 0 || bytes.Contains(data, []byte(`"findings":`))
}

// Bytes returns the file: JSON with one entry on each line, which reads well in a diff.
func (b Baseline) Bytes() ([]byte, error) {
	var out bytes.Buffer
	fmt.Fprintf(&out, "{\n  \"version\": %d,\n  \"findings\": [", version)
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for i, entry := range b {
		if i > 0 {
			out.WriteString(",")
		}
		out.WriteString("\n    ")
		if err := encoder.Encode(entry); err != nil {
			return nil, err
		}
		out.Truncate(out.Len() - len("\n"))
	}
	out.WriteString("\n  ]\n}\n")
	return out.Bytes(), nil
}

// Filter returns the findings that b does not accept, and the entries for which
// there is no finding any more. Each entry accepts one finding at most.
func (b Baseline) Filter(findings []finding.Finding) (fresh []finding.Finding, stale []Entry) {
	fault := func(e Entry) Entry { e.ExcessSeconds = 0; return e }
	open := map[Entry][]Entry{}
	for _, e := range b {
		open[fault(e)] = append(open[fault(e)], e)
	}
	// take uses up the tightest entry that covers e, leaving the looser ones for worse overruns.
	take := func(e Entry) bool {
		entries := open[fault(e)]
		i := slices.IndexFunc(entries, func(held Entry) bool { return held.ExcessSeconds >= e.ExcessSeconds })
		if i >= 0 {
			open[fault(e)] = slices.Delete(entries, i, i+1)
		}
		return i >= 0
	}

	fresh = slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return take(entryOf(f)) })
	// An accepted overrun that has shrunk into the margin is an improvement, and must not fail the run.
	fresh = slices.DeleteFunc(fresh, func(f finding.Finding) bool {
		before := fault(entryOf(f))
		before.Rule = finding.GraceTooShort
		return f.Rule == finding.GraceMargin && take(before)
	})
	// The entry of an overrun that has grown is outdated, but its fault is still there.
	for _, f := range fresh {
		take(fault(entryOf(f)))
	}
	for _, entries := range open {
		stale = append(stale, entries...)
	}
	slices.SortFunc(stale, compare)
	return fresh, stale
}
