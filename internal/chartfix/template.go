package chartfix

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A template is a file of a chart, as lines with actions on them. Package
// text/template/parse does not tell where an action or a block ends, which an edit needs.
type template struct {
	*yamltree.File
	actions []*action
	// blocks holds, for each line, the innermost block that is open at its start.
	blocks []*action
}

// An action is what stands between {{ and }}.
type action struct {
	// keyword is "if", "with", "range", "define", "block" or "else" if it opens a block, and "end" if it closes one.
	keyword  string
	pipeline string
	line     int
	// parent is the block that it is in, or nil.
	parent *action
}

var (
	actionPattern  = regexp.MustCompile(`(?s)\{\{-?\s*(?:/\*.*?\*/|(.*?))\s*-?\}\}`)
	keywordPattern = regexp.MustCompile(`^(if|with|range|define|block|else|end)\b`)
	keyPattern     = regexp.MustCompile(`^ *(?:- +)?(\w+):(?: |$)`)
	// operand matches a string, or a chain of fields such as ".", ".a.b", "$.a" or "$v.a".
	operand = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\$\w*(?:\.\w+)*|\B(?:\.\w+)+|\B\.\B`)
)

func newTemplate(file *yamltree.File) *template {
	t := &template{File: file, blocks: []*action{nil}}
	var open *action
	for _, m := range actionPattern.FindAllStringSubmatchIndex(file.Text, -1) {
		if m[2] < 0 {
			continue
		}
		text := file.Text[m[2]:m[3]]
		a := &action{keyword: keywordPattern.FindString(text), line: file.Place(m[0]).Line, parent: open}
		a.pipeline = strings.TrimSpace(text[len(a.keyword):])
		for len(t.blocks) <= a.line {
			t.blocks = append(t.blocks, open)
		}
		if open != nil && (a.keyword == "else" || a.keyword == "end") {
			a.parent = open.parent
		}
		if a.keyword == "end" {
			open = a.parent
		} else if a.keyword != "" {
			open = a
		}
		t.actions = append(t.actions, a)
	}
	for len(t.blocks) <= file.LineCount()+1 {
		t.blocks = append(t.blocks, open)
	}
	return t
}

// actionsIn returns the actions that start on the lines from first to last.
func (t *template) actionsIn(first, last int) []*action {
	from := func(line int) int {
		i, _ := slices.BinarySearchFunc(t.actions, line, func(a *action, line int) int { return a.line - line })
		return i
	}
	return t.actions[from(first):from(last+1)]
}

// printsNoText reports whether a line is blank, a comment, or starts with an action, so that its indent means nothing.
func (t *template) printsNoText(line int) bool {
	return yamltree.IsBlank(t.Line(line)) || strings.HasPrefix(strings.TrimSpace(t.Line(line)), "{{")
}

// key returns the key that starts a line, and its indent.
func (t *template) key(line int) (name string, indent int) {
	m := keyPattern.FindStringSubmatchIndex(t.Line(line))
	if m == nil {
		return "", 0
	}
	return t.Line(line)[m[2]:m[3]], m[2]
}

// end returns the last line before the next whose text has less than that indent.
func (t *template) end(first, indent int) int {
	last := first
	for last < t.LineCount() && (t.printsNoText(last+1) || yamltree.Indent(t.Line(last+1)) >= indent) {
		last++
	}
	return last
}

// keyLines returns the lines of the keys of the mapping that starts on a line, at that indent.
func (t *template) keyLines(first, indent int) []int {
	var lines []int
	for line, last := first, t.end(first, indent); line <= last; line++ {
		if name, at := t.key(line); name != "" && at == indent && (line == first || yamltree.Indent(t.Line(line)) == indent) {
			lines = append(lines, line)
		}
	}
	return lines
}

// keysAbove returns the keys that lead from the one on line first to what is printed on line last.
func (t *template) keysAbove(first, last int) []string {
	var names []string
	var indents []int
	for line := first; line <= last; line++ {
		if name, indent := t.key(line); name != "" {
			depth, _ := slices.BinarySearch(indents, indent)
			names, indents = append(names[:depth], name), append(indents[:depth], indent)
		}
	}
	return names
}

// dot returns the innermost block that gives the dot another meaning, or nil.
func dot(block *action) *action {
	for block != nil && block.keyword != "with" && block.keyword != "range" {
		block = block.parent
	}
	return block
}

// operands returns the paths of the values that an action reads, and the last name of each other operand.
func (a *action) operands() (values [][]string, others []string) {
	for _, text := range operand.FindAllString(a.pipeline, -1) {
		fields := strings.FieldsFunc(strings.Trim(text, `"`), func(r rune) bool { return r == '.' })
		if i := slices.Index(fields, "Values"); i >= 0 && text[0] != '"' {
			values = append(values, fields[i+1:])
		} else if scope := dot(a.parent).subject(); text[0] == '.' && scope != nil {
			values = append(values, slices.Concat(scope, fields))
		} else if len(fields) > 0 {
			others = append(others, fields[len(fields)-1])
		}
	}
	return values, others
}

// subject returns the path of the value that an if or a with tests, if that is all it does.
func (a *action) subject() []string {
	if a == nil || a.keyword != "if" && a.keyword != "with" || strings.ContainsAny(a.pipeline, " (|") {
		return nil
	}
	return a.value()
}

// value returns the path of the only value that an action reads, or nil.
func (a *action) value() []string {
	if values, _ := a.operands(); len(values) == 1 && len(values[0]) > 0 {
		return values[0]
	}
	return nil
}

var copying = regexp.MustCompile(`^(?:[$.][\w.]*|"?\d+"?|default|int|int64|quote|toString|toYaml|[\s|()])+$`)

// copies reports whether an action prints a value as it is, or a default in its place.
func (a *action) copies() bool { return a.keyword == "" && copying.MatchString(a.pipeline) }

func hasPrefix(path, prefix []string) bool {
	return len(prefix) <= len(path) && slices.Equal(path[:len(prefix)], prefix)
}
