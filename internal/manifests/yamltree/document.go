package yamltree

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Dialect is a tool's way of reading YAML.
type Dialect int

const (
	// Kubectl is YAML 1.1, as Helm too reads it. The last of two equal keys wins, and a
	// merge key overrides the keys written before it.
	Kubectl Dialect = iota
	// Strict is how Kustomize and Compose read: equal keys are an error, and a
	// key beats a merge key wherever it stands.
	Strict
)

// A Document is one part of a file, not yet parsed.
type Document struct {
	Text string
	// Offset is where Text starts in the file.
	Offset int
	file   *File
	// spent counts the values of all the file's documents.
	spent *int
}

// Documents splits a file as kubectl does, before any parsing: at lines that start
// with "---", or between JSON objects. So anchors do not cross documents, and a
// broken document hides no other.
func (f *File) Documents() []Document {
	starts := jsonStarts(f.Text)
	if starts == nil {
		starts = []int{0}
		for _, start := range f.lines[1:] {
			if rest, ok := strings.CutPrefix(f.Text[start:], "---"); ok && (rest == "" || strings.ContainsAny(rest[:1], " \t\r\n")) {
				starts = append(starts, start)
			}
		}
	}
	var docs []Document
	spent := new(int)
	for i, start := range starts {
		end := len(f.Text)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		if text := f.Text[start:end]; !isBlank(text) {
			docs = append(docs, Document{Text: text, file: f, Offset: start, spent: spent})
		}
	}
	return docs
}

// jsonStarts returns where each value starts if text is a stream of JSON objects, and else nil.
func jsonStarts(text string) []int {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return nil
	}
	var starts []int
	for dec := json.NewDecoder(strings.NewReader(text)); ; {
		var value json.RawMessage
		if err := dec.Decode(&value); errors.Is(err, io.EOF) {
			return starts
		} else if err != nil {
			return nil
		}
		starts = append(starts, int(dec.InputOffset())-len(value))
	}
}

// isBlank reports whether a document has only a separator, comments and directives.
func isBlank(text string) bool {
	for line := range strings.Lines(strings.TrimPrefix(text, "---")) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' && !strings.HasPrefix(line, "%YAML") && line != "..." {
			return false
		}
	}
	return true
}

// Start returns the place of the document's first line with content.
func (d Document) Start() Place {
	offset := d.Offset
	for line := range strings.Lines(d.Text) {
		if !isBlank(line) {
			break
		}
		offset += len(line)
	}
	return d.file.Place(offset)
}

// Parse parses all of a file's documents, and stops at the first that is broken.
func (f *File) Parse(dialect Dialect) ([]*Node, error) {
	var nodes []*Node
	for _, doc := range f.Documents() {
		n, err := doc.Parse(dialect)
		if err != nil {
			return nil, err
		}
		if n.IsSet() {
			nodes = append(nodes, n)
		}
	}
	return nodes, nil
}

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	jsonEscape = regexp.MustCompile(`\\u[dD][89a-fA-F][0-9a-fA-F]{2}|\\.`)
)

// jsonAsYAML rewrites the escapes that JSON has and the YAML parser refuses: a
// slash, and half of a surrogate pair. Every value stays in its column.
func jsonAsYAML(text string) string {
	if !strings.HasPrefix(text, "{") || !strings.Contains(text, `\/`) && !strings.Contains(strings.ToLower(text), `\ud`) {
		return text
	}
	return jsonString.ReplaceAllStringFunc(text, func(literal string) string {
		plain := jsonEscape.ReplaceAllStringFunc(literal, func(escape string) string {
			switch {
			case escape == `\/`:
				return "/"
			case len(escape) == len(`\ufffd`):
				return `\ufffd`
			}
			return escape
		})
		return plain + strings.Repeat(" ", len(literal)-len(plain))
	})
}

// Parse parses the document. Its error is an *Error.
func (d Document) Parse(dialect Dialect) (*Node, error) {
	if len(d.Text) > MaxDocumentSize {
		return nil, d.pastLimit("the document is larger than the limit of %d MiB", MaxDocumentSize>>20)
	}
	if *d.spent > MaxFileValues {
		return nil, &Error{Pos: d.file.Place(0).Position, Limit: true,
			Message: fmt.Sprintf("the file has more values than the limit of %d, so its last documents are not read", MaxFileValues)}
	}
	// The parser builds all its nodes before they can be counted, so first count what separates them.
	if strings.Count(d.Text, ",")+strings.Count(d.Text, "\n")+strings.Count(d.Text, "- ")+strings.Count(d.Text, "[") > MaxValues {
		return nil, d.pastLimit("the document has more values than the limit of %d", MaxValues)
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(jsonAsYAML(d.Text)), &root); err != nil {
		return nil, d.syntaxError(err)
	}
	if len(root.Content) == 0 {
		return &Node{At: d.Start()}, nil
	}
	b := builder{doc: d, dialect: dialect, cursor: newCursor(d.Text)}
	n, err := b.build(root.Content[0], 0)
	*d.spent += b.values
	return n, err
}

func (d Document) pastLimit(format string, limit int) *Error {
	return &Error{Pos: d.Start().Position, Message: fmt.Sprintf(format, limit), Limit: true}
}

var (
	errorLine = regexp.MustCompile(`^line (\d+): `)
	// parserError matches the errors whose lines the library counts from 0, unlike its scanner's.
	parserError = regexp.MustCompile(`^did not find expected (?:key|node content|<document start>|'-' indicator|',' or)`)
)

func (d Document) syntaxError(err error) *Error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(message, "exceeded max depth") {
		return d.pastLimit("values nest deeper than the limit of %d", MaxDepth)
	}
	at := d.Start()
	if m := errorLine.FindStringSubmatch(message); m != nil {
		line, _ := strconv.Atoi(m[1]) // Only digits match.
		message = message[len(m[0]):]
		if parserError.MatchString(message) {
			line++
		}
		cursor := newCursor(strings.TrimRight(d.Text, "\r\n"))
		at = d.file.Place(d.Offset + cursor.offset(line, 1))
		if rest := d.file.Text[at.Offset:]; strings.HasPrefix(strings.TrimLeft(rest, " "), "\t") {
			message = "a tab is used for indentation"
		}
	}
	if strings.HasPrefix(message, "unknown anchor") {
		// The name may be a password that starts with a star.
		message = "an alias names no anchor of its document"
	}
	return &Error{Pos: at.Position, Message: "invalid YAML: " + message}
}
