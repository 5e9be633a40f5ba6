package yamltree

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// bytesPerValue makes a long string count as several values, since each alias of it is a copy to a renderer.
const bytesPerValue = 32

// A builder turns the parser's nodes into a tree, within the limits.
type builder struct {
	doc     Document
	dialect Dialect
	cursor  cursor
	values  int
	deepest int
	anchors map[*yaml.Node]anchored
}

// anchored is a finished node that aliases can share, with what each use of it costs.
type anchored struct {
	node           *Node
	values, height int
}

func (b *builder) place(y *yaml.Node) Place {
	return b.doc.file.Place(b.doc.Offset + b.cursor.offset(y.Line, y.Column))
}

func (b *builder) spend(values, depth int) error {
	b.values += values
	b.deepest = max(b.deepest, depth)
	if b.values > MaxValues {
		return b.doc.pastLimit("with its aliases expanded, the document has more values than the limit of %d", MaxValues)
	}
	if depth > MaxDepth {
		return b.doc.pastLimit("values nest deeper than the limit of %d", MaxDepth)
	}
	return nil
}

func (b *builder) build(y *yaml.Node, depth int) (*Node, error) {
	if y.Kind == yaml.AliasNode {
		a, done := b.anchors[y.Alias]
		if !done {
			return nil, &Error{Pos: b.place(y).Position, Message: "invalid YAML: an anchor contains itself"}
		}
		return a.node, b.spend(a.values, depth+a.height)
	}
	valuesBefore, deepestBefore := b.values, b.deepest
	b.deepest = 0
	if err := b.spend(1+len(y.Value)/bytesPerValue, depth); err != nil {
		return nil, err
	}
	n := &Node{At: b.place(y)}
	if !strings.HasPrefix(y.Tag, "!!") {
		n.Tag = y.Tag
	}
	switch y.Kind {
	case yaml.MappingNode:
		if err := b.fillMap(n, y, depth); err != nil {
			return nil, err
		}
	case yaml.SequenceNode:
		n.Kind = List
		for _, child := range y.Content {
			item, err := b.build(child, depth+1)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	default:
		n.Kind, n.Text = b.scalarKind(y), y.Value
		if y.Style&yaml.LiteralStyle != 0 {
			n.Lines = b.literalLines(n)
		}
	}
	if y.Anchor != "" {
		if b.anchors == nil {
			b.anchors = map[*yaml.Node]anchored{}
		}
		b.anchors[y] = anchored{node: n, values: b.values - valuesBefore, height: b.deepest - depth}
	}
	b.deepest = max(b.deepest, deepestBefore)
	return n, nil
}

// literalLines returns the places of the lines of a | block, which follow its header one for one.
func (b *builder) literalLines(n *Node) []Place {
	file := b.doc.file
	header := file.lineAt(n.At.Offset)
	var places []Place
	for line := range strings.Lines(n.Text) {
		number := header + len(places) + 1
		if number > len(file.lines) {
			break
		}
		indent := len(file.line(number)) - len(strings.TrimRight(line, "\n"))
		places = append(places, file.Place(file.lines[number-1]+max(indent, 0)))
	}
	return places
}

var oldBooleans = []string{"y", "Y", "yes", "Yes", "YES", "n", "N", "no", "No", "NO", "on", "On", "ON", "off", "Off", "OFF"}

func (b *builder) scalarKind(y *yaml.Node) Kind {
	switch y.ShortTag() {
	case "!!null":
		return Null
	case "!!bool":
		return Bool
	case "!!int", "!!float":
		return Number
	}
	if b.dialect == Kubectl && y.Style == 0 && len(y.Value) <= len("yes") && slices.Contains(oldBooleans, y.Value) {
		return Bool
	}
	return String
}

func (b *builder) fillMap(n *Node, y *yaml.Node, depth int) error {
	n.Kind = Map
	n.Fields = make([]Field, 0, len(y.Content)/2)
	index, written := map[string]int{}, map[string]bool{}
	set := func(f Field) {
		if i, ok := index[f.Key]; ok {
			n.Fields[i] = f
			return
		}
		index[f.Key] = len(n.Fields)
		n.Fields = append(n.Fields, f)
	}
	for pair := range slices.Chunk(y.Content, 2) {
		key, err := b.build(pair[0], depth+1)
		if err != nil {
			return err
		}
		if key.Kind == Map || key.Kind == List {
			return &Error{Pos: key.At.Position, Message: "invalid YAML: a key is not a string"}
		}
		value, err := b.build(pair[1], depth+1)
		if err != nil {
			return err
		}
		if pair[0].ShortTag() == "!!merge" {
			// The first of several mappings wins.
			for _, merged := range slices.Backward(append([]*Node{value}, value.Items...)) {
				for _, f := range merged.Fields {
					if !written[f.Key] {
						set(f)
					}
				}
			}
			continue
		}
		if written[key.Text] {
			return &Error{Pos: key.At.Position, Message: fmt.Sprintf("invalid YAML: key %q is defined twice", key.Text)}
		}
		if b.dialect == Strict {
			written[key.Text] = true
		}
		f := Field{Key: key.Text, At: key.At, Value: value}
		if pair[1].Kind == yaml.MappingNode && pair[1].Style&yaml.FlowStyle == 0 {
			f.Inset = pair[1].Column - pair[0].Column
		}
		set(f)
	}
	return nil
}

// A cursor turns the parser's lines and columns, which count characters, into byte offsets.
type cursor struct {
	text  string
	lines []int
	// The last answer, from which the next on the same line goes on: JSON may be one long line.
	line, column, at int
}

func newCursor(text string) cursor {
	c := cursor{text: text, lines: []int{0}}
	for i, r := range text {
		// The parser knows the line breaks of YAML 1.1.
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' || r == '\r' && !strings.HasPrefix(text[i:], "\r\n") {
			c.lines = append(c.lines, i+utf8.RuneLen(r))
		}
	}
	return c
}

func (c *cursor) offset(line, column int) int {
	if line != c.line || column < c.column {
		c.line, c.column, c.at = line, 1, c.lines[min(max(line, 1), len(c.lines))-1]
	}
	for ; c.column < column && c.at < len(c.text); c.column++ {
		_, size := utf8.DecodeRuneInString(c.text[c.at:])
		c.at += size
	}
	return c.at
}
