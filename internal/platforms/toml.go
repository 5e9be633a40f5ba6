package platforms

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// MaxTOMLKeys is the most keys in a TOML file. The decoder's search for duplicates takes their square in time.
const MaxTOMLKeys = 10_000

// parseTOML returns nil for a file that is broken or a template, and says which.
func (s *source) parseTOML() *yamltree.Node {
	if strings.Count(s.Text, "=")+strings.Count(s.Text, ".")+strings.Count(s.Text, "[") > MaxTOMLKeys {
		s.pastLimit(finding.Position{File: s.Name}, fmt.Sprintf("the file has more keys than the limit of %d", MaxTOMLKeys))
		return nil
	}
	// The decoder checks what the parser, which has the places, does not.
	decode := func(text string) error { return toml.Unmarshal([]byte(text), new(map[string]any)) }
	if err := decode(s.Text); err != nil {
		pos := finding.Position{File: s.Name}
		if e, ok := errors.AsType[*toml.DecodeError](err); ok {
			pos.Line, pos.Column = e.Position()
		}
		if isTemplate(s.Text, func(filled string) bool { return decode(filled) == nil }) {
			s.skipTemplate(pos)
		} else {
			s.fail(pos, "invalid TOML: "+strings.TrimPrefix(err.Error(), "toml: "))
		}
		return nil
	}
	root := &yamltree.Node{Kind: yamltree.Map, At: s.Place(0)}
	var parser unstable.Parser
	parser.Reset([]byte(s.Text))
	for table := root; parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			s.assign(table, expression)
		} else {
			table = s.header(root, expression)
		}
	}
	return root
}

// descend returns the value at a dotted key, and makes the tables that it lacks. Of a list it takes the last item on the way.
func (s *source) descend(n *yamltree.Node, key unstable.Iterator) *yamltree.Node {
	for key.Next() {
		if len(n.Items) > 0 {
			n = n.Items[len(n.Items)-1]
		}
		name, at := string(key.Node().Data), s.Place(int(key.Node().Raw.Offset))
		if n.Get(name) == nil {
			n.Fields = append(n.Fields, yamltree.Field{Key: name, At: at, Value: &yamltree.Node{Kind: yamltree.Map, At: at}})
		}
		n = n.Get(name)
	}
	return n
}

// header returns the table that [name] or [[name]] opens.
func (s *source) header(root *yamltree.Node, expression *unstable.Node) *yamltree.Node {
	n := s.descend(root, expression.Key())
	if expression.Kind == unstable.Table {
		return n
	}
	table := &yamltree.Node{Kind: yamltree.Map, At: n.At}
	n.Kind, n.Items = yamltree.List, append(n.Items, table)
	return table
}

func (s *source) assign(table *yamltree.Node, pair *unstable.Node) {
	n := s.descend(table, pair.Key())
	*n = *s.tomlValue(pair.Value(), n.At)
}

// tomlValue gives a list or a table, which have no place of their own, that of their key.
func (s *source) tomlValue(value *unstable.Node, key yamltree.Place) *yamltree.Node {
	n := &yamltree.Node{Kind: yamltree.String, Text: string(value.Data), At: key}
	if value.Raw.Length > 0 {
		n.At = s.Place(int(value.Raw.Offset))
	}
	switch children := value.Children(); {
	case value.Kind == unstable.Array:
		for n.Kind = yamltree.List; children.Next(); {
			n.Items = append(n.Items, s.tomlValue(children.Node(), key))
		}
	case value.Kind == unstable.InlineTable:
		for n.Kind = yamltree.Map; children.Next(); {
			s.assign(n, children.Node())
		}
	case value.Kind == unstable.Bool:
		n.Kind = yamltree.Bool
	case slices.Contains([]unstable.Kind{unstable.Integer, unstable.Float}, value.Kind):
		n.Kind = yamltree.Number
	}
	return n
}
