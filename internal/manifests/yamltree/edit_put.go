package yamltree

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// An Assignment is a value to write below a path of keys.
type Assignment struct {
	Path []string
	// Value is written as it is: a number, or a list in flow style.
	Value string
	// Comment goes above the assignment if its first key is new.
	Comment string
}

// Below returns e without the first n keys of its path.
func (e Assignment) Below(n int) Assignment { return Assignment{Path: e.Path[n:], Value: e.Value} }

// Lines returns the assignment in block style.
func (e Assignment) Lines(indent int) []string {
	var lines []string
	if e.Comment != "" {
		lines = append(lines, strings.Repeat(" ", indent)+"# "+e.Comment)
	}
	for i, key := range e.Path {
		lines = append(lines, strings.Repeat(" ", indent+2*i)+key+":")
	}
	lines[len(lines)-1] += " " + e.Value
	return lines
}

// flow returns the assignment in flow style, as JSON if asked.
func (e Assignment) flow(json bool) string {
	keys := slices.Clone(e.Path)
	if json {
		for i, key := range keys {
			keys[i] = strconv.Quote(key)
		}
	}
	return strings.Join(keys, ": {") + ": " + e.Value + strings.Repeat("}", len(keys)-1)
}

// Put returns the edits that set an assignment in the file, whose root is given. It may be nil or empty.
func (f *File) Put(root *Node, e Assignment) []finding.Edit {
	if f.readOnly {
		return nil
	}
	if root.Get(e.Path[0]) != nil || len(root.Entries()) > 0 && (root.isFlow() || root.At.Column > 1) {
		return root.Put(e)
	}
	var edits []finding.Edit
	if root != nil && len(root.Fields) == 0 {
		if edits = root.clear(); edits == nil {
			return nil
		}
	}
	if strings.Contains(f.Text, "\n...") {
		return nil
	}
	// A blank line sets it apart. Where the file lacks its last line end, that takes the blank line's place.
	text := strings.Join(e.Lines(0), f.newline()) + f.newline()
	if len(root.Entries()) > 0 || f.line(len(f.lines)) != "" {
		text = f.newline() + text
	}
	return append(edits, f.edit(len(f.Text), len(f.Text), text))
}

// Put returns the edits that set an assignment in the mapping n, or nil if none is sure.
// They follow the keys that exist, and replace a scalar or an empty value.
func (n *Node) Put(e Assignment) []finding.Edit {
	if !n.Is(Map) || len(n.Fields) == 0 || n.At.file == nil || strings.ContainsAny(n.At.rest()[:1], "&*!") {
		return nil
	}
	file, f := n.At.file, n.Field(e.Path[0])
	switch {
	case f.Value == nil && n.isFlow():
		inside := n.At.rest()[1:]
		first := strings.TrimLeft(inside, " \t\r\n")
		space := inside[:len(inside)-len(first)]
		if space == "" {
			space = " "
		}
		at := len(file.Text) - len(first)
		return []finding.Edit{file.edit(at, at, e.flow(first[0] == '"')+","+space)}
	case f.Value == nil:
		indent := n.At.Column - 1
		return []finding.Edit{file.InsertBelow(file.BlockEnd(n.At.Line, indent), e.Lines(indent)...)}
	case f.At.file != file || f.At.Offset < n.At.Offset:
		return nil // A patch or a merge key brings it in.
	case len(f.Value.Fields) > 0 && len(e.Path) > 1:
		return f.Value.Put(e.Below(1))
	case f.Value.IsScalar() && f.Value.Text != "" && len(e.Path) == 1:
		if edit, ok := f.Value.At.Replace(f.Value.Text, e.Value); ok {
			return []finding.Edit{edit}
		}
		return nil
	case n.isFlow():
		return nil
	}
	return f.fill(e.Below(1))
}

// fill puts an assignment, or its bare value if it has no path, in place of the empty value of f.
func (f Field) fill(e Assignment) []finding.Edit {
	afterKey, _, ok := f.afterKey()
	edits := f.Value.clear()
	if !ok || edits == nil || f.Value.At.file != f.At.file || f.Value.At.Line != f.At.Line {
		return nil
	}
	file := f.At.file
	afterColon := afterKey + len(colon.FindString(file.Text[afterKey:]))
	edits[0] = file.edit(afterColon, max(edits[0].End-file.mark, afterColon), "")
	if len(e.Path) == 0 {
		edits[0].Text = " " + e.Value
		return edits
	}
	return append(edits, file.InsertBelow(f.At.Line, e.Lines(f.At.Column+1)...))
}

// clear returns the edit that deletes an empty value, or nil if n is anything else.
func (n *Node) clear() []finding.Edit {
	if n.At.file == nil || len(n.Fields)+len(n.Items) > 0 || n.IsScalar() && n.Text != "" {
		return nil
	}
	spellings := []string{"{}", "[]", `""`, "''"}
	if n.Is(Null) && !strings.HasPrefix(n.At.rest(), "&") {
		spellings = []string{n.Text}
	}
	for _, spelling := range spellings {
		if strings.HasPrefix(n.At.rest(), spelling) {
			return []finding.Edit{n.At.file.edit(n.At.Offset, n.At.Offset+len(spelling), "")}
		}
	}
	return nil
}

func (n *Node) isFlow() bool { return n.At.file != nil && strings.HasPrefix(n.At.rest(), "{") }

// rest returns the text from p, which must be editable, to the end of its file.
func (p Place) rest() string { return p.file.Text[p.Offset:] }
