// Package baseline records the findings and skips that a team has accepted, so
// that a run fails only on new ones.
package baseline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

// The formats. The first has no severities, variants or skips.
const (
	firstVersion = 1
	version      = 2
)

// A Baseline is the contents of a baseline file, sorted. The zero value accepts nothing, and knows of no skips.
type Baseline struct {
	Version  int     `json:"version"`
	Findings []Entry `json:"findings"`
	Skipped  []Skip  `json:"skipped"`
}

// An Entry accepts one finding. It holds no line, so it survives edits around the fault.
type Entry struct {
	// File is a path from the repository's root.
	File    string       `json:"file"`
	Rule    finding.Rule `json:"rule"`
	Subject string       `json:"subject"`
	Limit
	// Variants is empty if the fault does not depend on an overlay or a values file.
	Variants []Variant `json:"variants,omitempty"`
	// Code is a hash of the line's text, by which the fault is known after a rename or a move.
	Code string `json:"code,omitempty"`
}

// A Limit is how bad an accepted fault may be.
type Limit struct {
	Severity finding.Severity `json:"severity,omitempty"`
	// ExcessSeconds is the overrun of a budget.
	ExcessSeconds float64 `json:"excessSeconds,omitempty"`
}

// A Variant is one of the ways to deploy for which an entry was written.
type Variant struct {
	// Source is the folder of an overlay or a chart, or a Compose file. It is a plain
	// manifest if that is what brings out a fault in the code.
	Source string `json:"source"`
	// With names the values files or the override on top of it.
	With string `json:"with,omitempty"`
	Limit
}

// A Skip accepts one thing that could not be checked.
type Skip struct {
	File string `json:"file"`
	// Reason has no line numbers in it.
	Reason string `json:"reason"`
	Code   string `json:"code,omitempty"`
}

// HoldsSkips reports whether b lists every skip that is accepted, so that any other is new.
func (b Baseline) HoldsSkips() bool { return b.Version > firstVersion }

// New returns the baseline that accepts exactly the findings and skips of a report.
func New(report finding.Report, repo *Repository) Baseline {
	b := Baseline{Version: version}
	for _, f := range report.Findings {
		b.Findings = append(b.Findings, repo.entryOf(f))
	}
	for _, s := range report.Skipped {
		b.Skipped = append(b.Skipped, repo.skipOf(s))
	}
	b.sort()
	return b
}

func (b Baseline) sort() {
	slices.SortStableFunc(b.Findings, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Subject, b.Subject),
			cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.ExcessSeconds, b.ExcessSeconds), cmp.Compare(len(a.Variants), len(b.Variants)))
	})
	slices.SortFunc(b.Skipped, func(a, b Skip) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Code, b.Code))
	})
}

// Resembles reports whether nothing is lost if a baseline replaces data: it is
// empty or a baseline, if only one that a merge conflict has broken.
func Resembles(data []byte) bool {
	return len(bytes.Trim(data, "{} \t\r\n")) == 0 || bytes.Contains(data, []byte(`"findings":`))
}

// Bytes returns the file: JSON with one entry on each line, which reads well in a diff.
func (b Baseline) Bytes() ([]byte, error) {
	var out bytes.Buffer
	fmt.Fprintf(&out, "{\n  \"version\": %d", b.Version)
	err := writeList(&out, "findings", b.Findings)
	if err == nil && b.HoldsSkips() {
		err = writeList(&out, "skipped", b.Skipped)
	}
	out.WriteString("\n}\n")
	return out.Bytes(), err
}

func writeList[T Entry | Skip](out *bytes.Buffer, key string, list []T) error {
	fmt.Fprintf(out, ",\n  %q: [", key)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for i, entry := range list {
		if i > 0 {
			out.WriteString(",")
		}
		out.WriteString("\n    ")
		if err := encoder.Encode(entry); err != nil {
			return err
		}
		out.Truncate(out.Len() - len("\n"))
	}
	out.WriteString("\n  ]")
	return nil
}
