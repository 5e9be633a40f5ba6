package document

import (
	"math"

	"go.yaml.in/yaml/v3"
)

type yamlReader struct {
	// done holds nil for a node that is being read.
	done   map[*yaml.Node]*Node
	values int
}

func parseYAML(text string) (*Node, error) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil || len(root.Content) == 0 {
		return &Node{Line: 1}, err
	}
	r := &yamlReader{done: map[*yaml.Node]*Node{}}
	return r.value(root.Content[0], 0)
}

func (r *yamlReader) value(y *yaml.Node, depth int) (*Node, error) {
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	n, seen := r.done[y]
	if n != nil {
		return n, nil
	}
	if r.values++; seen || depth > maxDepth || r.values > maxValues {
		return nil, errTooLarge
	}
	r.done[y] = nil
	n = &Node{Kind: List, Line: y.Line}
	for _, child := range y.Content {
		item, err := r.value(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.Items = append(n.Items, item)
	}
	switch y.Kind {
	case yaml.ScalarNode:
		n = yamlScalar(y)
	case yaml.MappingNode:
		n = r.mapping(y, n.Items)
	default:
	}
	r.done[y] = n
	return n, nil
}

// mapping pairs keys with values. What "<<" merges in gives way to the map's own keys, and to earlier merges.
func (r *yamlReader) mapping(y *yaml.Node, items []*Node) *Node {
	n := &Node{Kind: Map, Line: y.Line}
	var merged []*Node
	for i := 0; i+1 < len(items); i += 2 {
		switch value := items[i+1]; {
		case y.Content[i].ShortTag() != "!!merge":
			n.set(y.Content[i].Value, value)
		case value.Kind == List:
			merged = append(merged, value.Items...)
			r.values += len(value.Items)
		default:
			merged = append(merged, value)
		}
	}
	for _, other := range merged {
		if r.values += len(other.Keys); r.values > maxValues {
			return &Node{Kind: Unknown, Line: y.Line}
		}
		for i, key := range other.Keys {
			if n.Get(key) == nil {
				n.set(key, other.Items[i])
			}
		}
	}
	return n
}

func yamlScalar(y *yaml.Node) *Node {
	n := &Node{Kind: Unknown, Line: y.Line}
	var truth bool
	switch tag := y.ShortTag(); {
	case tag == "!!null":
		n.Kind = Null
	case tag == "!!str", tag == "!!timestamp":
		n.Kind, n.Text = String, y.Value
	case tag == "!!bool" && y.Decode(&truth) == nil:
		return boolean(truth, y.Line)
	case tag == "!!int" && y.Decode(&n.Int) == nil:
		n.Kind = Int
	case tag == "!!float" && y.Decode(&n.Float) == nil && !math.IsNaN(n.Float) && !math.IsInf(n.Float, 0):
		n.Kind = Float
	}
	return n
}
