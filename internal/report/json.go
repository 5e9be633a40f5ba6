package report

import (
	"encoding/json"

	"github.com/gracelint/gracelint/internal/baseline"
	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/explain"
	"github.com/gracelint/gracelint/internal/finding"
)

// jsonVersion changes only if a field goes or changes its meaning.
const jsonVersion = 1

type (
	jsonReport struct {
		Version    int                     `json:"version"`
		Findings   []jsonFinding           `json:"findings"`
		Services   []explain.Record        `json:"services"`
		Programs   []explain.ProgramRecord `json:"programs"`
		Skipped    []jsonSkip              `json:"skipped"`
		Errors     []jsonNote              `json:"errors"`
		Checked    Checked                 `json:"checked"`
		Fixed      int                     `json:"fixed"`
		Accepted   int                     `json:"accepted"`
		Stale      []baseline.Entry        `json:"stale"`
		StaleSkips []baseline.Skip         `json:"staleSkips"`
	}
	jsonPlace struct {
		File   string `json:"file"`
		Line   int    `json:"line,omitempty"`
		Column int    `json:"column,omitempty"`
	}
	jsonFinding struct {
		Rule     finding.Rule `json:"rule"`
		Severity string       `json:"severity"`
		jsonNote
		Help        string     `json:"help"`
		Related     []jsonNote `json:"related"`
		Programs    []string   `json:"programs"`
		Fixable     bool       `json:"fixable"`
		Fingerprint string     `json:"fingerprint"`
	}
	jsonNote struct {
		jsonPlace
		Message string `json:"message"`
	}
	jsonSkip struct {
		jsonPlace
		Reason   string `json:"reason"`
		Remedy   string `json:"remedy"`
		Accepted bool   `json:"accepted,omitempty"`
	}
)

func (r Run) json() ([]byte, error) {
	place := func(pos finding.Position) jsonPlace { return jsonPlace(r.relative(pos)) }
	prints := r.fingerprints()
	return marshal(jsonReport{
		Version: jsonVersion,
		Findings: convert(r.Findings, func(i int, f finding.Finding) jsonFinding {
			return jsonFinding{
				Rule:     f.Rule,
				Severity: f.Severity.String(),
				jsonNote: jsonNote{place(exact(f.Pos)), f.Message},
				Help:     f.Help,
				Related: convert(placed(f.Related), func(_ int, rel finding.Related) jsonNote {
					return jsonNote{place(exact(rel.Pos)), label(rel)}
				}),
				Programs:    convert(f.Programs, func(_ int, dir string) string { return r.Path(dir) }),
				Fixable:     f.Fix != nil,
				Fingerprint: prints[i],
			}
		}),
		Services: append([]explain.Record{}, r.Services...),
		Programs: append([]explain.ProgramRecord{}, r.Programs...),
		Skipped: convert(r.Skipped, func(_ int, s finding.Skip) jsonSkip {
			return jsonSkip{place(s.Pos), s.Reason, s.Remedy, r.AcceptedSkips[s]}
		}),
		Errors:   convert(r.Errors, func(_ int, e finding.Error) jsonNote { return jsonNote{place(e.Pos), e.Message} }),
		Checked:  r.Checked,
		Fixed:    r.Fixed,
		Accepted: r.Accepted,
		Stale: convert(r.Stale.Findings, func(_ int, e baseline.Entry) baseline.Entry {
			e.File = place(finding.Position{File: e.File}).File
			return e
		}),
		StaleSkips: convert(r.Stale.Skipped, func(_ int, s baseline.Skip) baseline.Skip {
			s.File = place(finding.Position{File: s.File}).File
			return s
		}),
	})
}

// placed returns the related entries that have a place.
func placed(all []finding.Related) []finding.Related {
	var kept []finding.Related
	for _, rel := range all {
		if rel.Pos.IsValid() {
			kept = append(kept, rel)
		}
	}
	return kept
}

// convert maps a list. Its result is never nil, so never null in JSON.
func convert[From, To any](list []From, f func(int, From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = f(i, element)
	}
	return converted
}

func marshal(document any) ([]byte, error) {
	data, err := json.MarshalIndent(document, "", "  ")
	return append(escape.JSON(data), '\n'), err
}
