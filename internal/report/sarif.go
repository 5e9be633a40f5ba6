package report

import (
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/rulebook"
)

const (
	homePage = "https://github.com/gracelint/gracelint"
	// fingerprintKey is not primaryLocationLineHash: GitHub's uploader adds that, and warns about any other value in it.
	fingerprintKey = "gracelint/v1"
)

// sarifText escapes a message's links and placeholders (SARIF 2.1.0, 3.11.5 and 3.11.6).
var sarifText = strings.NewReplacer(`\`, `\\`, `[`, `\[`, `]`, `\]`, `{`, `{{`, `}`, `}}`)

func sarifEscape(text string) string { return sarifText.Replace(escape.Text(text)) }

type sarifWriter struct {
	run   Run
	lines map[string][]string
}

func (r Run) sarif() ([]byte, error) {
	run := sarif.NewRunWithInformationURI("gracelint", homePage).WithColumnKind("utf16CodeUnits")
	run.Tool.Driver.WithVersion(r.Version)
	for _, page := range rulebook.Pages() {
		run.Tool.Driver.AddRule(sarifRule(page))
	}

	w := sarifWriter{run: r, lines: map[string][]string{}}
	prints := r.fingerprints()
	run.Results = convert(r.Findings, func(i int, f finding.Finding) *sarif.Result { return w.result(f, prints[i]) })

	invocation := sarif.NewInvocation().WithExecutionSuccessful(len(r.Errors) == 0)
	for _, e := range r.Errors {
		invocation.AddToolExecutionNotification(w.notification(sarif.LevelError, e.Pos, e.Message))
	}
	for _, s := range r.Skipped {
		invocation.AddToolExecutionNotification(w.notification(sarif.LevelNote, s.Pos, withHelp("skipped: "+s.Reason, s.Remedy)))
	}
	return marshal(sarif.NewReport().AddRun(run.AddInvocation(invocation)))
}

func sarifRule(page rulebook.Page) *sarif.ReportingDescriptor {
	text := func(s string) *sarif.MultiformatMessageString { return sarif.NewMultiformatMessageString().WithText(s) }
	return sarif.NewReportingDescriptor().
		WithID(string(page.Rule)).
		WithName(string(page.Rule)).
		WithShortDescription(text(page.Summary)).
		WithFullDescription(text(page.Description())).
		WithHelp(text(page.Text()).WithMarkdown(page.Markdown())).
		WithHelpURI(page.URL()).
		WithDefaultConfiguration(sarif.NewReportingConfiguration().WithLevel(page.Severity.String()))
}

func (w sarifWriter) result(f finding.Finding, fingerprint string) *sarif.Result {
	result := sarif.NewResult().
		WithRuleID(string(f.Rule)).
		WithRuleIndex(slices.Index(finding.Rules(), f.Rule)).
		WithLevel(f.Severity.String()).
		WithPartialFingerprints(map[string]string{fingerprintKey: fingerprint}).
		AddLocation(w.location(exact(f.Pos)))

	// GitHub shows a related location only if the message links to it.
	lines := []string{sarifEscape(withHelp(f.Message, f.Help))}
	flow := sarif.NewThreadFlow()
	for i, rel := range placed(f.Related) {
		text := sarifEscape(label(rel))
		lines = append(lines, fmt.Sprintf("[%s](%d)", text, i+1))
		step := func() *sarif.Location { return w.location(exact(rel.Pos)).WithMessage(sarif.NewTextMessage(text)) }
		result.AddRelatedLocation(step().WithID(i + 1))
		flow.AddLocation(sarif.NewThreadFlowLocation().WithLocation(step()))
	}
	if len(flow.Locations) > 0 {
		result.AddCodeFlow(sarif.NewCodeFlow().AddThreadFlow(flow))
	}
	return result.WithMessage(sarif.NewTextMessage(strings.Join(lines, "\n")))
}

func (w sarifWriter) notification(level string, pos finding.Position, text string) *sarif.Notification {
	n := sarif.NewNotification().WithLevel(level).WithMessage(sarif.NewTextMessage(sarifEscape(text)))
	if pos.IsValid() {
		n.AddLocation(w.location(pos))
	}
	return n
}

// location spans from pos to the end of its line.
func (w sarifWriter) location(pos finding.Position) *sarif.Location {
	uri := url.URL{Path: w.run.rooted(pos).File}
	physical := sarif.NewPhysicalLocation().WithArtifactLocation(sarif.NewArtifactLocation().WithURI(uri.String()))
	if pos.Line > 0 {
		start, end := exact(pos).Column, 0
		if line := w.line(pos); start <= len(line) {
			start, end = utf16Len(line[:start-1])+1, utf16Len(line)+1
		}
		physical.WithRegion(sarif.NewRegion().
			WithStartLine(pos.Line).WithStartColumn(start).
			WithEndLine(pos.Line).WithEndColumn(max(end, start+1)))
	}
	return sarif.NewLocation().WithPhysicalLocation(physical)
}

// line returns the text of pos's line, or "" if it cannot be read.
func (w sarifWriter) line(pos finding.Position) string {
	lines, ok := w.lines[pos.File]
	if !ok && w.run.inFS(pos) {
		data, _ := fs.ReadFile(w.run.FS, pos.File) // without it, the column stays in bytes
		lines = strings.Split(string(data), "\n")
		w.lines[pos.File] = lines
	}
	if pos.Line > len(lines) {
		return ""
	}
	return strings.TrimRight(lines[pos.Line-1], " \t\r")
}

func utf16Len(s string) int { return len(utf16.Encode([]rune(strings.TrimPrefix(s, "\ufeff")))) }
