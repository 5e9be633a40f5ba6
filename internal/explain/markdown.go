package explain

import (
	"io"
	"strings"

	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/finding"
)

// Markdown draws the services for a pull request.
func Markdown(w io.Writer, subject Subject, o Options) error {
	var blocks []string
	full, brief := stories(subject, o)
	for _, st := range full {
		blocks = append(blocks, "### "+escape.Markdown(st.heading()), escape.Markdown(strings.Join(st.chain, " → ")))
		if len(st.alsoAt) > 0 {
			blocks = append(blocks, escape.Markdown("The same at "+strings.Join(st.alsoAt, ", ")))
		}
		blocks = appendList(blocks, st.evidence)
		if len(st.chart.rows) > 0 {
			blocks = append(blocks, fenced(strings.Join(st.chart.draw(pageWidth, noColor), "\n")))
		}
		blocks = appendList(blocks, st.remarks)
		if st.tone == bad || st.tone == tight {
			blocks = append(blocks, "**"+st.timing+"**")
		} else {
			blocks = append(blocks, st.timing)
		}
		if !st.isTool {
			blocks = appendReasons(append(blocks, st.verdictLine()), st.grounds.Unknowns, o)
		}
		if len(st.trace) > 0 {
			blocks = append(blocks, fenced(strings.Join(st.trace, "\n")))
		}
	}
	if len(brief) > 0 {
		blocks = appendList(append(blocks, "### "+briefHeading), briefLines(brief))
	}
	if len(blocks) == 0 {
		blocks = []string{nothingToExplain}
	}
	return writeBlocks(w, appendSkipped(blocks, subject.otherSkips(), o))
}

func appendSkipped(blocks []string, skipped []finding.Skip, o Options) []string {
	if len(skipped) == 0 {
		return blocks
	}
	return appendReasons(append(blocks, "### "+skippedHeading), skipped, o)
}

func appendReasons(blocks []string, reasons []finding.Skip, o Options) []string {
	remarks := make([]remark, len(reasons))
	for i, reason := range reasons {
		remarks[i] = o.remarkOf(reason)
	}
	return appendList(blocks, remarks)
}

func appendList(blocks []string, remarks []remark) []string {
	if len(remarks) == 0 {
		return blocks
	}
	items := make([]string, len(remarks))
	for i, r := range remarks {
		items[i] = "- " + escape.Markdown(r.String())
	}
	return append(blocks, strings.Join(items, "\n"))
}

// fenced returns text as a code block that nothing in the text can close.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "text\n" + text + "\n" + fence
}

func (r remark) String() string {
	if r.place == "" {
		return r.text
	}
	return r.place + ": " + r.text
}
