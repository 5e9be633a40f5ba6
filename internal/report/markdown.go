package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/finding"
)

// maxRows keeps each table well inside the 1 MiB of a job summary.
const maxRows = 200

func (r Run) markdown() []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "## gracelint\n\n%s\n", r.summary())
	place := func(pos finding.Position) string { return escape.Markdown(r.relative(pos).String()) }
	table := func(title, head string, rows []string) {
		if len(rows) == 0 {
			return
		}
		fmt.Fprintf(&out, "\n### %s\n\n| Place | %s |\n|---|---|\n", title, head)
		for _, row := range rows[:min(len(rows), maxRows)] {
			fmt.Fprintf(&out, "| %s |\n", row)
		}
		if more := len(rows) - maxRows; more > 0 {
			fmt.Fprintf(&out, "\nAnd %d more, which the other formats list.\n", more)
		}
	}
	help := func(text string) string {
		if text == "" {
			return ""
		}
		return "<br>**Help:** " + escape.Markdown(text)
	}

	table("Could not be checked", "Error", convert(r.Errors, func(_ int, e finding.Error) string {
		return place(e.Pos) + " | " + escape.Markdown(e.Message)
	}))
	table("Findings", "Finding", convert(r.shown(), func(_ int, f finding.Finding) string {
		row := fmt.Sprintf("%s | **%s** `%s`: %s", place(f.Pos), f.Severity, f.Rule, escape.Markdown(f.Message))
		related := convert(f.Related, func(_ int, rel finding.Related) string {
			return strings.TrimSuffix(fmt.Sprintf("<br>• %s (%s)", escape.Markdown(label(rel)), place(rel.Pos)), " ()")
		})
		return row + strings.Join(related, "") + help(f.Help)
	}))
	table("Skipped", "Reason", convert(r.NewSkips(), func(_ int, s finding.Skip) string {
		return place(s.Pos) + " | " + escape.Markdown(s.Reason) + help(s.Remedy)
	}))
	table("Stale baseline entries", "Entry", convert(r.stale(), func(_ int, e finding.Related) string {
		return place(e.Pos) + " | " + escape.Markdown(e.Message)
	}))
	return out.Bytes()
}
