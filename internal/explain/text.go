package explain

import (
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/service"
)

const (
	pageWidth      = 80
	indent         = "  "
	maxPlaceColumn = 42

	nothingToExplain = "No container or serving program was found to explain."
)

// A tone is the meaning that a colour carries. The text says as much without it.
type tone string

// The tones, as parameters of the terminal's SGR sequence.
const (
	plain  tone = ""
	strong tone = "1"
	faint  tone = "2"
	bad    tone = "31"
	good   tone = "32"
	tight  tone = "33"
	wait   tone = "36"
)

type painter func(tone, string) string

func noColor(_ tone, text string) string { return text }

func inColor(t tone, text string) string {
	if t == plain || text == "" {
		return text
	}
	return "\x1b[" + string(t) + "m" + text + "\x1b[0m"
}

// Text draws the services in 80 columns.
func Text(w io.Writer, services []*service.Service, o Options) error {
	paint := noColor
	if o.Color {
		paint = inColor
	}
	var pages []string
	for _, st := range stories(services, o) {
		pages = append(pages, strings.Join(st.lines(paint), "\n"))
	}
	if len(pages) == 0 {
		pages = []string{nothingToExplain}
	}
	_, err := io.WriteString(w, strings.Join(pages, "\n\n")+"\n")
	return err
}

func (st story) lines(paint painter) []string {
	var lines []string
	add := func(t tone, lead, text string) {
		for _, line := range wrap(text, pageWidth-widthOf(lead)) {
			lines = append(lines, lead+paint(t, line))
			lead = strings.Repeat(" ", widthOf(lead))
		}
	}
	// The sentences stand in a column beside their places, unless a place is too long for that.
	addRemarks := func(t tone, remarks []remark) {
		var column int
		for _, r := range remarks {
			column = max(column, widthOf(escape.Text(r.place)))
		}
		for _, r := range remarks {
			switch {
			case r.place == "":
				add(t, indent, r.text)
			case column <= maxPlaceColumn:
				add(t, indent+fit(escape.Text(r.place), column+gap), r.text)
			default:
				add(plain, indent, r.place)
				add(t, indent+indent, r.text)
			}
		}
	}
	chain := strings.Join(st.chain, " → ")
	if title, rest := escape.Text(st.title), escape.Text(chain); widthOf(title+"   "+rest) <= pageWidth {
		lines = append(lines, paint(strong, title)+"   "+rest)
	} else {
		add(strong, "", st.title)
		add(plain, indent, chain)
	}
	addRemarks(faint, st.evidence)
	if len(st.chart.rows) > 0 {
		lines = append(lines, "")
		for _, line := range st.chart.draw(pageWidth-len(indent), paint) {
			lines = append(lines, indent+line)
		}
		lines = append(lines, "")
	}
	addRemarks(plain, st.remarks)
	add(st.tone, indent, st.verdict)
	return lines
}

// columns measures text the same way in every locale.
var columns = &runewidth.Condition{StrictEmojiNeutral: true}

func widthOf(text string) int { return columns.StringWidth(text) }

// fit cuts or pads text to a width.
func fit(text string, width int) string {
	return columns.FillRight(columns.Truncate(text, width, "…"), width)
}

// wrap escapes text and breaks it into lines. Any word may come to start a line, so each is escaped as if it did.
func wrap(text string, width int) []string {
	var (
		lines []string
		line  string
	)
	for word := range strings.SplitSeq(text, " ") {
		for word = escape.Text(word); word != ""; {
			piece := columns.Truncate(word, width, "")
			word = escape.Text(word[len(piece):])
			switch {
			case line == "":
				line = piece
			case widthOf(line)+1+widthOf(piece) <= width:
				line += " " + piece
			default:
				lines, line = append(lines, line), piece
			}
		}
	}
	return append(lines, line)
}
