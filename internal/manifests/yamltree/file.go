package yamltree

import (
	"bytes"
	"fmt"
	"io/fs"
	"sort"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gracelint/gracelint/internal/finding"
)

// A File is the text of a file, as UTF-8 with no byte order mark.
type File struct {
	Name string
	Text string
	// mark is the length of the byte order mark that the file has on disk.
	mark int
	// readOnly is true if offsets in Text say nothing about bytes on disk.
	readOnly bool
	// within is the place that stands for all of a file that is inside another.
	within *Place
	lines  []int
}

// NewFile decodes the bytes of a file, which are UTF-8, or UTF-16 with a byte order mark.
func NewFile(name string, data []byte) (*File, error) {
	if len(data) > MaxFileSize {
		return nil, &Error{Pos: finding.Position{File: name}, Limit: true,
			Message: fmt.Sprintf("the file is larger than the limit of %d MiB", MaxFileSize>>20)}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, &Error{Pos: finding.Position{File: name}, Message: err.Error()}
	}
	f := &File{Name: name, Text: string(text), mark: len(data) - len(text), readOnly: !bytes.HasSuffix(data, text)}
	f.lines = make([]int, 1, bytes.Count(text, []byte{'\n'})+1)
	for i, b := range text {
		if b == '\n' {
			f.lines = append(f.lines, i+1)
		}
	}
	return f, nil
}

// ReadFile reads and decodes a file.
func ReadFile(fsys fs.FS, name string) (*File, error) {
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, err
	}
	return NewFile(name, data)
}

// Lock rules out edits to the file, as for standard input.
func (f *File) Lock() { f.readOnly = true }

// Enclose makes one place stand for all of the file, as an archive does for its members.
func (f *File) Enclose(at Place) {
	at = at.ReadOnly()
	f.within, f.readOnly = &at, true
}

// A Place is where a key or a value starts.
type Place struct {
	finding.Position
	// Offset counts bytes in the text of the file that was parsed.
	Offset int
	// file is nil where an edit is not sure to change the value, and nothing else.
	file *File
}

// ReadOnly returns the same position, where no edit will be made.
func (p Place) ReadOnly() Place { return Place{Position: p.Position, Offset: p.Offset} }

// Place returns the place of the byte at an offset in f.Text.
func (f *File) Place(offset int) Place {
	if f.within != nil {
		return Place{Position: f.within.Position, Offset: offset}
	}
	line := f.lineAt(offset)
	p := Place{Position: finding.Position{File: f.Name, Line: line, Column: offset - f.lines[line-1] + 1}, Offset: offset}
	if !f.readOnly {
		p.file = f
	}
	return p
}

// lineAt returns the number of the line that holds an offset.
func (f *File) lineAt(offset int) int { return sort.SearchInts(f.lines, offset+1) }

// Scalar returns the whole file as one string, whose lines keep their places.
func (f *File) Scalar() *Node {
	n := Text(f.Text, f.Place(0).ReadOnly())
	for _, start := range f.lines {
		n.Lines = append(n.Lines, f.Place(start))
	}
	return n
}

// Embedded parses the documents in a string, such as an inline patch. In a literal
// block they keep their own lines; in any other style they have the string's place.
func (n *Node) Embedded(dialect Dialect) ([]*Node, error) {
	inner, err := NewFile(n.At.File, []byte(n.Text))
	if err != nil {
		return nil, err
	}
	docs, err := inner.Parse(dialect)
	if err != nil {
		e := *AsError(n.At.File, err)
		e.Pos = n.Line(max(e.Pos.Line-1, 0)).Position
		return nil, &e
	}
	move := func(p Place) Place {
		start := n.Line(p.Line - 1)
		if start.file == nil || p.Line > len(n.Lines) || !strings.HasPrefix(start.file.Text[start.Offset:], inner.line(p.Line)) {
			return start.ReadOnly()
		}
		return start.file.Place(start.Offset + p.Column - 1)
	}
	for i, doc := range docs {
		docs[i] = doc.Move(move)
	}
	return docs, nil
}

// line returns the text of a line without its ending, or "" if there is no such line.
func (f *File) line(number int) string {
	if number < 1 || number > len(f.lines) {
		return ""
	}
	end := len(f.Text)
	if number < len(f.lines) {
		end = f.lines[number]
	}
	return strings.TrimRight(f.Text[f.lines[number-1]:end], "\r\n")
}
