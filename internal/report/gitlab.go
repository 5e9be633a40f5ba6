package report

import (
	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/finding"
)

// A gitlabIssue is an entry of a Code Quality report.
type gitlabIssue struct {
	Description string       `json:"description"`
	CheckName   finding.Rule `json:"check_name"`
	Fingerprint string       `json:"fingerprint"`
	Severity    string       `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

var gitlabSeverities = map[finding.Severity]string{
	finding.SeverityError:   "critical",
	finding.SeverityWarning: "major",
	finding.SeverityNote:    "info",
}

func (r Run) gitlab() ([]byte, error) {
	prints := r.fingerprints()
	return marshal(convert(r.Findings, func(i int, f finding.Finding) gitlabIssue {
		issue := gitlabIssue{
			Description: escape.Text(withHelp(f.Message, f.Help)),
			CheckName:   f.Rule,
			Fingerprint: prints[i],
			Severity:    gitlabSeverities[f.Severity],
		}
		issue.Location.Path, issue.Location.Lines.Begin = r.rooted(f.Pos).File, exact(f.Pos).Line
		return issue
	}))
}

// withHelp joins a message and its remedy, for formats that have one field for both.
func withHelp(message, help string) string {
	if help == "" {
		return message
	}
	return message + ". Help: " + help
}
