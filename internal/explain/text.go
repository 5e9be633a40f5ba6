package explain

import (
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/finding"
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

func (o Options) painter() painter {
	if o.Color {
		return inColor
	}
	return noColor
}

// Text draws the services in 80 columns.
func Text(w io.Writer, subject Subject, o Options) error {
	paint := o.painter()
	var pages []string
	full, brief := stories(subject, o)
	for _, st := range full {
		pages = append(pages, st.page(o).String())
	}
	if len(brief) > 0 {
		p := &page{paint: paint}
		p.add(strong, "", briefHeading)
		p.addRemarks(plain, briefLines(brief))
		pages = append(pages, p.String())
	}
	if len(pages) == 0 {
		pages = []string{nothingToExplain}
	}
	return writeBlocks(w, append(pages, skippedPage(subject.otherSkips(), o).String()))
}

// writeBlocks writes those that are not empty, with a blank line between them.
func writeBlocks(w io.Writer, blocks []string) error {
	blocks = slices.DeleteFunc(blocks, func(block string) bool { return block == "" })
	_, err := io.WriteString(w, strings.Join(blocks, "\n\n")+"\n")
	return err
}

func skippedPage(skipped []finding.Skip, o Options) *page {
	p := &page{paint: o.painter()}
	if len(skipped) > 0 {
		p.add(strong, "", skippedHeading)
		p.addReasons(indent, skipped, o)
	}
	return p
}

func (p *page) addReasons(lead string, reasons []finding.Skip, o Options) {
	for _, r := range reasons {
		p.add(plain, lead, remark{o.place(r.Pos), r.Reason}.String())
		p.addHelp(lead+indent, r.Remedy)
	}
}

func (p *page) addHelp(lead, remedy string) {
	if remedy != "" {
		p.add(faint, lead, "help: "+remedy)
	}
}

// A page collects lines that fit pageWidth.
type page struct {
	paint painter
	lines []string
}

func (p *page) String() string { return strings.Join(p.lines, "\n") }

// add wraps text, with its first line after lead and the others under it.
func (p *page) add(t tone, lead, text string) {
	for _, line := range wrap(text, pageWidth-widthOf(lead)) {
		p.lines = append(p.lines, lead+p.paint(t, line))
		lead = strings.Repeat(" ", widthOf(lead))
	}
}

// addRemarks sets the sentences in a column beside their places. A place that is too long for that gets a line of its own.
func (p *page) addRemarks(t tone, remarks []remark) {
	var column int
	for _, r := range remarks {
		if width := widthOf(escape.Text(r.place)); width <= maxPlaceColumn {
			column = max(column, width)
		}
	}
	for _, r := range remarks {
		switch place := escape.Text(r.place); {
		case place == "":
			p.add(t, indent, r.text)
		case widthOf(place) <= column:
			p.add(t, indent+fit(place, column+gap), r.text)
		default:
			p.add(plain, indent, r.place)
			p.add(t, indent+fit("", column+gap), r.text)
		}
	}
}

// addChain breaks the line only before an arrow, unless one part is too long by itself.
func (p *page) addChain(chain []string) {
	var line string
	for i, part := range chain {
		switch {
		case i == 0:
			line = part
		case widthOf(indent+escape.Text(line+" → "+part)) <= pageWidth:
			line += " → " + part
		default:
			p.add(plain, indent, line)
			line = "→ " + part
		}
	}
	p.add(plain, indent, line)
}

func (p *page) addHead(st story) {
	heading, chain := escape.Text(st.heading()), escape.Text(strings.Join(st.chain, " → "))
	switch {
	case widthOf(heading+"   "+chain) <= pageWidth:
		p.lines = append(p.lines, p.paint(strong, heading)+"   "+chain)
		return
	case widthOf(heading) <= pageWidth || st.variants == "":
		p.add(strong, "", st.heading())
	default:
		p.add(strong, "", st.title)
		p.add(plain, indent, st.variants)
	}
	p.addChain(st.chain)
}

func (st story) page(o Options) *page {
	paint := o.painter()
	p := &page{paint: paint}
	p.addHead(st)
	if len(st.alsoAt) > 0 {
		p.add(plain, indent, "the same at "+strings.Join(st.alsoAt, ", "))
	}
	p.addRemarks(faint, st.evidence)
	if len(st.chart.rows) > 0 {
		p.lines = append(p.lines, "")
		for _, line := range st.chart.draw(pageWidth-len(indent), paint) {
			p.lines = append(p.lines, indent+line)
		}
	}
	if len(st.chart.rows)+len(st.evidence) > 0 {
		p.lines = append(p.lines, "")
	}
	p.addRemarks(plain, st.remarks)
	p.add(st.tone, indent, st.timing)
	if !st.isTool {
		p.add(verdictTones[st.grounds.Verdict()], indent, st.verdictLine())
	}
	p.addReasons(indent+indent, st.grounds.Unknowns, o)
	if len(st.trace) > 0 {
		p.lines = append(p.lines, "")
		for _, line := range st.trace {
			p.lines = append(p.lines, indent+line)
		}
	}
	return p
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
