// Package yamltree holds YAML values that know where they were written, and keep
// that knowledge through merges and rendering, so that a finding can point at the
// line to edit and a fix can change just those bytes.
package yamltree

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// Kind is the type of a value.
type Kind uint8

// The kinds, which are those of JSON.
const (
	Null Kind = iota
	Bool
	Number
	String
	Map
	List
)

// A Node is a value. Aliases share nodes, so a tree is not changed once others
// can see it. A nil *Node is an absent value, and its methods may be called.
type Node struct {
	Kind Kind
	// Unknown marks a scalar that stands for a value that the repository does not hold.
	Unknown bool
	// Layered marks a mapping that several files make up together.
	Layered bool
	// Text is a scalar's text, with quotes and escapes resolved.
	Text string
	// Tag is an application's own tag, such as "!reset".
	Tag    string
	Fields []Field
	Items  []*Node
	At     Place
	// Lines holds the place of each line of Text, if they have places of their own.
	Lines []Place
}

// Line returns the place of a line of a scalar's text, counted from 0.
func (n *Node) Line(i int) Place {
	if i < len(n.Lines) {
		return n.Lines[i]
	}
	return n.At
}

// A Field is an entry of a mapping.
type Field struct {
	Key string
	// At is the place of the key.
	At    Place
	Value *Node
	// Inset is how far a block mapping in Value is indented from the key.
	Inset int
	// Via is the template action that brings the entry in from a helper, and so decides its level.
	Via *finding.Position
}

// Field returns the entry with the given key. Its Value is nil if there is none.
func (n *Node) Field(key string) Field {
	for _, f := range n.Entries() {
		if f.Key == key {
			return f
		}
	}
	return Field{}
}

// Get follows a path of keys.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		n = n.Field(key).Value
	}
	return n
}

// Str returns the text of the scalar at the end of a path of keys, or "".
func (n *Node) Str(path ...string) string {
	if n = n.Get(path...); n.IsScalar() {
		return n.Text
	}
	return ""
}

// Entries returns the entries of a mapping, and nil for any other value.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// Elements returns the items of a list, and nil for any other value.
func (n *Node) Elements() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Is reports whether n is present and of the given kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsSet reports whether n is present and not null.
func (n *Node) IsSet() bool { return n != nil && n.Kind != Null }

// IsScalar reports whether n is a string, a number or a boolean.
func (n *Node) IsScalar() bool { return n.Is(String) || n.Is(Number) || n.Is(Bool) }

// IsTrue reports whether n spells true in YAML 1.1.
func (n *Node) IsTrue() bool {
	switch strings.ToLower(n.Str()) {
	case "true", "yes", "y", "on":
		return true
	}
	return false
}

// Equal reports whether two values spell the same, in any order of keys.
func (n *Node) Equal(other *Node) bool {
	if n == nil || other == nil {
		return n == other
	}
	if n.Text != other.Text || len(n.Fields) != len(other.Fields) || !slices.EqualFunc(n.Items, other.Items, (*Node).Equal) {
		return false
	}
	index := other.Index()
	return !slices.ContainsFunc(n.Fields, func(f Field) bool {
		i, ok := index[f.Key]
		return !ok || !f.Value.Equal(other.Fields[i].Value)
	})
}

// Count returns the size of the tree, as MaxValues measures it.
func (n *Node) Count() int {
	if n == nil {
		return 0
	}
	count := 1 + len(n.Text)/bytesPerValue
	for _, f := range n.Fields {
		count += 1 + f.Value.Count()
	}
	for _, item := range n.Items {
		count += item.Count()
	}
	return count
}

// Index returns the position in Fields of each key.
func (n *Node) Index() map[string]int {
	index := make(map[string]int, len(n.Entries()))
	for i, f := range n.Entries() {
		index[f.Key] = i
	}
	return index
}

// With returns a copy of the mapping n in which field is added, or replaces the one with its key.
func (n *Node) With(field Field) *Node {
	out := *n
	out.Fields = append(make([]Field, 0, len(n.Fields)+1), n.Fields...)
	for i, f := range out.Fields {
		if f.Key == field.Key {
			out.Fields[i] = field
			return &out
		}
	}
	out.Fields = append(out.Fields, field)
	return &out
}

// Rewrite returns a copy of the tree. It calls change on the copy of each node,
// children first, with the key that the node or its list is found under.
func (n *Node) Rewrite(change func(key string, copied *Node)) *Node {
	return n.rewrite("", change)
}

func (n *Node) rewrite(key string, change func(string, *Node)) *Node {
	if n == nil {
		return nil
	}
	out := *n
	out.Fields, out.Items = nil, nil
	for _, f := range n.Fields {
		f.Value = f.Value.rewrite(f.Key, change)
		out.Fields = append(out.Fields, f)
	}
	for _, item := range n.Items {
		out.Items = append(out.Items, item.rewrite(key, change))
	}
	change(key, &out)
	return &out
}

// Move returns a copy of the tree in which every place is passed through move.
func (n *Node) Move(move func(Place) Place) *Node {
	return n.Rewrite(func(_ string, c *Node) {
		c.At, c.Lines = move(c.At), slices.Clone(c.Lines)
		for i := range c.Lines {
			c.Lines[i] = move(c.Lines[i])
		}
		for i := range c.Fields {
			c.Fields[i].At = move(c.Fields[i].At)
		}
	})
}
