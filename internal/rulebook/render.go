package rulebook

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	manualURL = "https://github.com/gracelint/gracelint/blob/main/docs/rules.md"
	columns   = 80
	indent    = "  "
)

// URL returns the address of the page in the manual.
func (p Page) URL() string { return manualURL + "#" + string(p.Rule) }

// Description says, in one paragraph of plain text, what the rule reports and what is lost.
func (p Page) Description() string {
	return strings.Join(plainWords(p.sections[headingReports]+" "+p.sections[headingLost]), " ")
}

// Markdown returns the whole page, without a title.
func (p Page) Markdown() string { return p.markdown(p.helperNotes()) }

func (p Page) markdown(helperNotes string) string {
	var b strings.Builder
	b.WriteString(p.Summary + ".\n")
	for _, heading := range headings {
		body, separator := p.sections[heading], " "
		if strings.HasPrefix(body, "```") || strings.HasPrefix(body, "- ") {
			separator = "\n\n"
		}
		fmt.Fprintf(&b, "\n**%s:**%s%s\n", heading, separator, body)
		if heading == headingGood && helperNotes != "" {
			b.WriteString("\n" + helperNotes)
		}
	}
	return b.String()
}

// Text returns the whole page as plain text that fits 80 columns. Its first line is the summary.
func (p Page) Text() string {
	var b strings.Builder
	b.WriteString(p.Summary + "\n")
	for _, heading := range headings {
		b.WriteString("\n" + heading + ":\n")
		switch heading {
		case headingBad:
			writeSnippets(&b, p.Bad)
		case headingGood:
			writeSnippets(&b, p.Good)
			if notes := p.helperNotes(); notes != "" {
				b.WriteString("\n")
				writeProse(&b, notes)
			}
		default:
			writeProse(&b, p.sections[heading])
		}
	}
	return b.String()
}

var helperComment = regexp.MustCompile(`(?m)^// (\w+) ([^\r\n]*)`)

// helperNotes lists what the helpers in the page's examples do, for a page that is read alone.
func (p Page) helperNotes() string {
	var notes strings.Builder
	for _, helper := range helperComment.FindAllStringSubmatch(Helpers, -1) {
		used := regexp.MustCompile(`\b` + helper[1] + `[()]`)
		if slices.ContainsFunc(slices.Concat(p.Bad, p.Good), func(s Snippet) bool { return s.Language == "go" && used.MatchString(s.Text) }) {
			fmt.Fprintf(&notes, "- `%s` %s\n", helper[1], helper[2])
		}
	}
	return notes.String()
}

func writeSnippets(b *strings.Builder, snippets []Snippet) {
	for i, s := range snippets {
		if i > 0 {
			b.WriteString("\n")
		}
		for line := range strings.Lines(s.Text) {
			if line != "\n" {
				b.WriteString(indent)
			}
			b.WriteString(strings.ReplaceAll(line, "\t", indent))
		}
	}
}

// writeProse wraps a paragraph or a list.
func writeProse(b *strings.Builder, markdown string) {
	list, isList := strings.CutPrefix(markdown, "- ")
	first, rest := indent, indent
	if isList {
		first, rest = indent+"- ", indent+"  "
	}
	for item := range strings.SplitSeq(list, "\n- ") {
		line := first
		for i, word := range plainWords(item) {
			switch {
			case i == 0:
				line += word
			case utf8.RuneCountInString(line+" "+word) > columns:
				b.WriteString(line + "\n")
				line = rest + word
			default:
				line += " " + word
			}
		}
		b.WriteString(line + "\n")
	}
}

func plainWords(markdown string) []string {
	return strings.Fields(strings.ReplaceAll(markdown, "`", ""))
}
