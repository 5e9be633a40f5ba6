package yamltree

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// Text returns a string that was written at a place.
func Text(text string, at Place) *Node { return &Node{Kind: String, Text: text, At: at} }

// Mapping returns a mapping of the given entries, at the place of the first.
func Mapping(fields ...Field) *Node {
	n := &Node{Kind: Map, Fields: fields}
	if len(fields) > 0 {
		n.At = fields[0].At
	}
	return n
}

// Entry returns an entry whose key has the place of its value.
func Entry(key string, value *Node) Field {
	return Field{Key: key, At: value.At.ReadOnly(), Value: value}
}

// Without returns a copy of the mapping n that lacks the given keys.
func (n *Node) Without(keys ...string) *Node {
	out := *n
	out.Fields = slices.DeleteFunc(slices.Clone(n.Fields), func(f Field) bool { return slices.Contains(keys, f.Key) })
	return &out
}

// Encode writes the tree as one YAML document, with its aliases expanded.
func (n *Node) Encode() ([]byte, error) { return yaml.Marshal(n.encoded()) }

func (n *Node) encoded() *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	switch n.Kind {
	case Map:
		y.Kind = yaml.MappingNode
		for _, f := range n.Fields {
			y.Content = append(y.Content, Text(f.Key, f.At).encoded(), f.Value.encoded())
		}
	case List:
		y.Kind = yaml.SequenceNode
		for _, item := range n.Items {
			y.Content = append(y.Content, item.encoded())
		}
	case String:
		y.Tag = "!!str"
		if slices.Contains(oldBooleans, n.Text) {
			y.Style = yaml.DoubleQuotedStyle
		}
	case Null:
		y.Value = "null"
	case Bool, Number:
	}
	return y
}
