package yamltree

import (
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// Editable returns the file that p is in, or nil if no edit may be made at p.
func (p Place) Editable() *File { return p.file }

// Spells reports whether the file has text at p, and may be edited there.
func (p Place) Spells(text string) bool {
	_, _, _, ok := p.spelling(text)
	return ok
}

// Line returns the text of a line, from 1, without its ending. It is "" past the last.
func (f *File) Line(number int) string { return f.line(number) }

// LineCount returns the number of lines, of which the last may be empty.
func (f *File) LineCount() int { return len(f.lines) }

func (f *File) newline() string {
	if strings.HasPrefix(f.Text[len(f.line(1)):], "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// InsertAbove returns the edit that adds lines above a line.
func (f *File) InsertAbove(number int, lines ...string) finding.Edit {
	at := f.lines[number-1]
	return f.edit(at, at, strings.Join(lines, f.newline())+f.newline())
}

// InsertBelow returns the edit that adds lines below a line.
func (f *File) InsertBelow(number int, lines ...string) finding.Edit {
	at := f.lines[number-1] + len(f.line(number))
	return f.edit(at, at, f.newline()+strings.Join(lines, f.newline()))
}

// ReplaceLines returns the edit that puts lines, which may be none, in place of
// those from first to last. There must be a line above first.
func (f *File) ReplaceLines(first, last int, lines ...string) finding.Edit {
	text := strings.Join(append([]string{""}, lines...), f.newline())
	return f.edit(f.lines[first-2]+len(f.line(first-1)), f.lines[last-1]+len(f.line(last)), text)
}

// Indent returns the number of spaces that start a line.
func Indent(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// IsBlank reports whether a line holds no more than a comment.
func IsBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// BlockEnd returns the last line of the block that starts on a line, and goes on
// while lines have at least that indent. A comment counts only if it is indented further.
func (f *File) BlockEnd(first, indent int) int {
	last := first
	for n := first + 1; n <= len(f.lines); n++ {
		switch line := f.line(n); {
		case strings.TrimSpace(line) == "" || IsBlank(line) && Indent(line) <= indent:
		case Indent(line) < indent || strings.HasPrefix(line, "---") || strings.HasPrefix(line, "..."):
			return last
		default:
			last = n
		}
	}
	return last
}
