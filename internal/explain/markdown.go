package explain

import (
	"io"
	"strings"

	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/service"
)

// Markdown draws the services for a pull request.
func Markdown(w io.Writer, services []*service.Service, o Options) error {
	var blocks []string
	full, brief := stories(services, o)
	for _, st := range full {
		blocks = append(blocks, "### "+escape.Markdown(st.heading()), escape.Markdown(strings.Join(st.chain, " → ")))
		blocks = appendList(blocks, st.evidence)
		if len(st.chart.rows) > 0 {
			blocks = append(blocks, fenced(strings.Join(st.chart.draw(pageWidth, noColor), "\n")))
		}
		blocks = appendList(blocks, st.remarks)
		if st.tone == bad || st.tone == tight {
			blocks = append(blocks, "**"+st.verdict+"**")
		} else {
			blocks = append(blocks, st.verdict)
		}
	}
	if len(brief) > 0 {
		blocks = appendList(append(blocks, "### "+briefHeading), briefLines(brief))
	}
	if len(blocks) == 0 {
		blocks = []string{nothingToExplain}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n\n")+"\n")
	return err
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
