package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/finding"
)

// A style is the parameter of a terminal's "select graphic rendition".
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "32"
	yellow style = "1;33"
	cyan   style = "1;36"
)

var severityStyles = map[finding.Severity]style{
	finding.SeverityError:   red,
	finding.SeverityWarning: yellow,
	finding.SeverityNote:    cyan,
}

// widestLabel keeps one long label from pushing every place of its finding off the screen.
const widestLabel = 60

// columns measures text the same way in every locale.
var columns = runewidth.Condition{StrictEmojiNeutral: true}

type textWriter struct {
	Run
	bytes.Buffer
}

func (r Run) text() []byte {
	w := textWriter{Run: r}
	if len(r.Errors) > 0 {
		w.Write(r.ErrorLines())
		w.WriteString("\n")
	}
	for _, f := range r.shown() {
		w.heading(exact(f.Pos), f.Severity.String(), severityStyles[f.Severity], f.Message, w.paint(faint, " ["+string(f.Rule)+"]"))
		w.related(f.Related)
		w.help(f.Help)
		w.WriteString("\n")
	}
	for _, s := range r.NewSkips() {
		w.heading(s.Pos, "skipped", cyan, s.Reason, "")
		w.help(s.Remedy)
		w.WriteString("\n")
	}
	stale := r.stale()
	for i, e := range stale {
		w.heading(e.Pos, "stale", cyan, e.Message, "")
		if i == len(stale)-1 {
			w.help(staleRemedy)
			w.WriteString("\n")
		}
	}
	if n := len(slices.DeleteFunc(slices.Clone(r.Findings), func(f finding.Finding) bool { return f.Fix == nil })); n > 0 {
		fmt.Fprintf(&w.Buffer, "%s can be fixed with --fix; --diff shows how\n", count(n, "finding"))
	}
	w.WriteString(w.paint(bold, r.summary()) + "\n")
	return w.Bytes()
}

// ErrorLines returns the errors alone, as the text format shows them.
func (r Run) ErrorLines() []byte {
	w := textWriter{Run: r}
	for _, e := range r.Errors {
		w.heading(e.Pos, "cannot check", red, e.Message, "")
	}
	return w.Bytes()
}

// SkipLines returns the skips that no baseline holds, as the text format shows them.
func (r Run) SkipLines() []byte {
	w := textWriter{Run: r}
	for _, s := range r.NewSkips() {
		w.heading(s.Pos, "skipped", cyan, s.Reason, "")
	}
	return w.Bytes()
}

func (w *textWriter) paint(s style, text string) string {
	if !w.Color {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (w *textWriter) heading(pos finding.Position, kind string, s style, message, suffix string) {
	place := "gracelint"
	if pos.IsValid() {
		place = w.relative(pos).String()
	}
	if pos.Line > 0 {
		place += fmt.Sprintf(":%d", exact(pos).Column)
	}
	fmt.Fprintf(&w.Buffer, "%s %s %s%s\n", w.paint(bold, escape.Text(place+":")), w.paint(s, kind+":"), escape.Text(message), suffix)
}

// related writes a table of lengths, labels and places.
func (w *textWriter) related(all []finding.Related) {
	var takesWidth, labelWidth int
	for _, rel := range all {
		takesWidth = max(takesWidth, columns.StringWidth(escape.Text(rel.Takes)))
		labelWidth = max(labelWidth, min(columns.StringWidth(escape.Text(rel.Message)), widestLabel))
	}
	for _, rel := range all {
		line := "    "
		if takesWidth > 0 {
			line += columns.FillLeft(escape.Text(rel.Takes), takesWidth) + "  "
		}
		line += columns.FillRight(escape.Text(rel.Message), labelWidth)
		if rel.Pos.IsValid() {
			line += "  " + w.paint(faint, escape.Text(w.relative(rel.Pos).String()))
		}
		w.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

func (w *textWriter) help(text string) {
	if text != "" {
		fmt.Fprintf(&w.Buffer, "    %s %s\n", w.paint(green, "help:"), escape.Text(text))
	}
}
