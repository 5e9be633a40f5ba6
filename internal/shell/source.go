package shell

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gracelint/gracelint/internal/finding"
)

// A Document is a file of the repository, as it is on disk.
type Document struct {
	Name  string
	Data  []byte
	lines []int // the offset of each line
}

// NewDocument indexes the lines of a file.
func NewDocument(name string, data []byte) *Document {
	d := &Document{Name: name, Data: data, lines: []int{len(data) - len(bytes.TrimPrefix(data, []byte("\uFEFF")))}}
	for i, c := range data {
		if c == '\n' {
			d.lines = append(d.lines, i+1)
		}
	}
	return d
}

// Position returns the place of a byte.
func (d *Document) Position(offset int) finding.Position {
	line, _ := slices.BinarySearch(d.lines, offset+1)
	line = max(line, 1)
	return finding.Position{File: d.Name, Line: line, Column: max(offset-d.lines[line-1], 0) + 1}
}

// Offset returns the byte at a line and column, or the end of the file.
func (d *Document) Offset(line, column int) int {
	if line < 1 || line > len(d.lines) {
		return len(d.Data)
	}
	return min(d.lines[line-1]+max(column-1, 0), len(d.Data))
}

// Source returns the whole document as a script.
func (d *Document) Source() *Source {
	return &Source{Text: string(d.Data[d.lines[0]:]), start: d.Position(0), doc: d, whole: true}
}

// A Source is shell code, and the way back from it to the file that holds it.
type Source struct {
	Text string

	start   finding.Position
	doc     *Document
	whole   bool
	offsets []int // in doc, for as much of Text as could be found there
	// block is the YAML block that holds the code, if offsets ends early.
	block *block

	file     *syntax.File
	err      error
	outlined *outline
}

// Loose returns code whose exact place is not known.
func Loose(text string, pos finding.Position) *Source { return &Source{Text: text, start: pos} }

// embedLines is how far below the start of a string its code may begin.
const embedLines = 5

// Embedded returns code that the document holds as a string starting at pos: in
// YAML, JSON, a Dockerfile instruction or another script, and so perhaps
// quoted, escaped, folded or indented.
func (d *Document) Embedded(text string, pos finding.Position) *Source {
	s := &Source{Text: text, start: pos, doc: d}
	if pos.Line < 1 || len(text) > MaxSize {
		return s
	}
	from := d.Offset(pos.Line, pos.Column)
	starts := []int{from}
	isBlock := from < len(d.Data) && (d.Data[from] == '|' || d.Data[from] == '>')
	if isBlock {
		starts = []int{d.Offset(pos.Line+1, 1)}
	}
	// The code may be one quoted word of a longer string.
	for i := from; i < d.Offset(pos.Line+embedLines, 1) && len(starts) < 32; i++ {
		if d.Data[i] == '"' || d.Data[i] == '\'' {
			starts = append(starts, i+1)
		}
	}
	for _, start := range starts {
		if offsets := align(text, d.Data, start); len(offsets) > len(s.offsets) {
			s.offsets = offsets
		}
	}
	if isBlock && len(s.offsets) < len(text) {
		s.block = d.block(pos.Line + 1)
	}
	return s
}

// align finds each byte of text in data, from j on, passing over what quoting
// adds. It stops early at a template or variable that text has the value of,
// and returns nil if the two differ in any other way.
func align(text string, data []byte, j int) []int {
	var offsets []int
	for len(offsets) < len(text) {
		c := text[len(offsets)]
		escaped, width := unescape(data[j:])
		switch {
		case j < len(data) && data[j] == c && (c != '$' || !isVariableFor(text[len(offsets):], data[j:])):
			offsets = append(offsets, j)
			j++
		case width > 0 && escaped == c:
			offsets = append(offsets, j)
			j += width
		case isSpace(c):
			offsets = append(offsets, j)
		case j == len(data):
			return nil
		case isSpace(data[j]) || strings.IndexByte("\\`\"'", data[j]) >= 0, data[j] == '$' && j > 0 && data[j-1] == '$':
			j++
		case data[j] == '#' && startsLine(data, j): // a comment inside a continued instruction
			for j < len(data) && data[j] != '\n' {
				j++
			}
		case data[j] == '$' || data[j] == '{':
			return offsets[:min(len(offsets), len(strings.TrimRight(text[:len(offsets)], " \t\r\n")))]
		default:
			return nil
		}
	}
	return offsets
}

// isVariableFor reports whether data starts with another variable than text does.
func isVariableFor(text string, data []byte) bool {
	return len(text) > 1 && len(data) > 1 && text[1] != data[1] && data[1] != '$'
}

// unescape reads a backslash escape of JSON or YAML that stands for one byte.
func unescape(data []byte) (c byte, width int) {
	if len(data) < 2 || data[0] != '\\' {
		return 0, 0
	}
	text := string(data[:min(len(data), len(`\u0000`))])
	r, _, rest, err := strconv.UnquoteChar(text, '"')
	if err != nil || r > 0x7f {
		return 0, 0
	}
	return byte(r), len(text) - len(rest)
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func startsLine(data []byte, j int) bool {
	before := bytes.TrimRight(data[:j], " \t")
	return len(before) == 0 || before[len(before)-1] == '\n'
}

// Position returns the place of a byte of the code, or else where the code starts.
func (s *Source) Position(offset int) finding.Position {
	at, ok := s.locate(offset)
	if !ok {
		at, ok = s.lineInBlock(offset)
	}
	if ok {
		return s.doc.Position(at)
	}
	return s.start
}

func (s *Source) locate(offset int) (int, bool) {
	switch {
	case s.whole:
		return s.doc.lines[0] + offset, true
	case offset < len(s.offsets):
		return s.offsets[offset], true
	}
	return 0, false
}

// insert returns the edit that puts text before a byte of the code, if its place is sure.
func (s *Source) insert(offset int, text string) *finding.Edit {
	at, ok := s.locate(offset)
	// A quote that opens the code cannot be told from one that opens the string around it.
	if !ok || !s.whole && offset == 0 && strings.IndexByte(`"'`, s.Text[0]) >= 0 {
		return nil
	}
	return &finding.Edit{File: s.doc.Name, Start: at, End: at, Text: text}
}

// parse reads the code as bash, which takes all that the other shells do.
func (s *Source) parse() (*syntax.File, error) {
	if s.file != nil || s.err != nil {
		return s.file, s.err
	}
	if len(s.Text) > MaxSize {
		s.err = &Error{s.start, fmt.Sprintf("the script is larger than the limit of %d KiB", MaxSize>>10)}
		return nil, s.err
	}
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(s.Text)}, "")
	if parseErr, ok := errors.AsType[syntax.ParseError](err); ok {
		s.err = &Error{s.Position(int(parseErr.Pos.Offset())), "the shell code does not parse: " + parseErr.Text}
	} else if err != nil {
		s.err = &Error{s.start, "the shell code does not parse: " + err.Error()}
	} else {
		s.file = file
	}
	return s.file, s.err
}

// slice returns the text of a node.
func (s *Source) slice(n syntax.Node) string {
	end := min(int(n.End().Offset()), len(s.Text))
	return s.Text[min(int(n.Pos().Offset()), end):end]
}

var errTooDeep = fmt.Errorf("it nests deeper than the limit of %d levels", MaxDepth)

// A shallowReader stops the parser, which recurses and has no limit of its
// own, before deep nesting exhausts the stack.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	const framesPerLevel = 20
	var pc [1]uintptr
	if runtime.Callers(MaxDepth*framesPerLevel, pc[:]) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}

// Fields returns the words of code that is one command and needs no shell: it
// has no variable, pattern, redirection or comment. A leading exec is dropped.
func (s *Source) Fields() ([]string, bool) {
	file, err := s.parse()
	if err != nil || len(file.Stmts) != 1 || strings.ContainsAny(s.Text, "$`*?[{~#&") {
		return nil, false
	}
	stmt := file.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || stmt.Negated || len(stmt.Redirs) > 0 || len(call.Assigns) > 0 {
		return nil, false
	}
	r := newRun(&Script{Source: s, Budget: &Budget{}}, nil)
	var fields []string
	for _, w := range r.fields(place{source: s}, call.Args) {
		if w.Unknown {
			return nil, false
		}
		fields = append(fields, w.Text)
	}
	if len(fields) > 1 && fields[0] == "exec" {
		fields = fields[1:]
	}
	return fields, len(fields) > 0 && !isBuiltin(fields[0]) && !strings.HasPrefix(fields[0], "-")
}
