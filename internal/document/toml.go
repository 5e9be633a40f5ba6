package document

import (
	"math"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

type tomlReader struct {
	unstable.Parser
	lines
}

// parseTOML leaves a key that is defined twice to the program, which refuses to start with it.
func parseTOML(text string) (*Node, error) {
	// BurntSushi's decoder skips a byte order mark.
	text = strings.TrimPrefix(text, "\ufeff")
	r := &tomlReader{lines: lines{text: text}}
	r.Reset([]byte(text))
	root := &Node{Kind: Map, Line: 1}
	table := root
	for r.NextExpression() {
		switch e := r.Expression(); e.Kind {
		case unstable.KeyValue:
			r.pair(table, e, 0)
		case unstable.Table:
			parent, key, line := r.descend(root, e.Key())
			table = tableIn(parent, key, line)
		case unstable.ArrayTable:
			parent, key, line := r.descend(root, e.Key())
			if list := parent.Get(key); list == nil || list.Kind != List {
				parent.set(key, &Node{Kind: List, Line: line})
			}
			table = &Node{Kind: Map, Line: line}
			parent.Get(key).Items = append(parent.Get(key).Items, table)
		default:
		}
	}
	return root, r.Error()
}

// descend returns the table that holds a dotted key's last part, that part and its line.
func (r *tomlReader) descend(table *Node, parts unstable.Iterator) (parent *Node, key string, line int) {
	for depth := 0; parts.Next(); depth++ {
		if depth > 0 && depth < maxDepth {
			table = tableIn(table, key, line)
		}
		key, line = string(parts.Node().Data), r.at(int(parts.Node().Raw.Offset))
	}
	return table, key, line
}

// tableIn returns the table under key, which for an array of tables is the last.
func tableIn(parent *Node, key string, line int) *Node {
	n := parent.Get(key)
	if n != nil && n.Kind == List && len(n.Items) > 0 {
		n = n.Items[len(n.Items)-1]
	}
	if n == nil || n.Kind != Map {
		n = &Node{Kind: Map, Line: line}
		parent.set(key, n)
	}
	return n
}

func (r *tomlReader) pair(table *Node, e *unstable.Node, depth int) {
	parent, key, line := r.descend(table, e.Key())
	parent.set(key, r.value(e.Value(), line, depth))
}

func (r *tomlReader) value(v *unstable.Node, line, depth int) *Node {
	n := &Node{Kind: Unknown, Line: max(line, r.at(int(v.Raw.Offset)))}
	if depth > maxDepth {
		return n
	}
	switch text := string(v.Data); v.Kind {
	case unstable.String:
		n.Kind, n.Text = String, text
	case unstable.Bool:
		return boolean(text == "true", n.Line)
	case unstable.Integer:
		if i, err := strconv.ParseInt(text, 0, 64); err == nil {
			n.Kind, n.Int = Int, i
		}
	case unstable.Float:
		if f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			n.Kind, n.Float = Float, f
		}
	case unstable.Array:
		n.Kind = List
		for items := v.Children(); items.Next(); {
			n.Items = append(n.Items, r.value(items.Node(), n.Line, depth+1))
		}
	case unstable.InlineTable:
		n.Kind = Map
		for pairs := v.Children(); pairs.Next(); {
			r.pair(n, pairs.Node(), depth+1)
		}
	default:
	}
	return n
}
