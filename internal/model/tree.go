package model

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/document"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A tree holds settings on their way into a program's variables, from a file or from other values.
type tree struct {
	shape shape
	// value is a leaf's, and typ its type if it is a value of the program's.
	value interp.Value
	typ   *ir.Type
	// keys are a mapping's, in the order of items.
	keys  []string
	items []*tree
}

type shape int

const (
	null shape = iota
	leaf
	mapping
	sequence
)

func leafOf(v interp.Value) *tree { return &tree{shape: leaf, value: v, typ: interp.TypeOf(v)} }

// with returns a leaf of the same type with another value.
func (t *tree) with(v interp.Value) *tree { return &tree{shape: leaf, value: v, typ: t.typ} }

// scalar returns what a leaf is or usually is. Its kind is Invalid if that is not known.
func (t *tree) scalar() interp.Scalar {
	usual, _ := interp.DefaultOf(t.value)
	s, _ := usual.(interp.Scalar)
	return s
}

// find returns the index of a key, or -1. With fold, letter case only decides between several.
func (t *tree) find(key string, fold bool) int {
	i := slices.Index(t.keys, key)
	if i < 0 && fold {
		i = slices.IndexFunc(t.keys, func(other string) bool { return strings.EqualFold(key, other) })
	}
	return i
}

func (t *tree) set(key string, item *tree) {
	if i := t.find(key, false); i >= 0 {
		t.items[i] = item
	} else {
		t.keys, t.items = append(t.keys, key), append(t.items, item)
	}
}

// parseFile returns the settings of a file. If they are not known it returns nil, and what is missed.
func (c *call) parseFile(f file, format document.Format) (*tree, timeline.Loss) {
	switch f.presence {
	case shutdown.Absent:
		return &tree{}, timeline.Loss{}
	case shutdown.Present:
		c.Spend(len(f.text.Text) / 64)
		root, err := document.Parse(format, f.text.Text)
		if err == nil {
			return c.treeOfNode(root, f.text, map[*document.Node]*tree{}), timeline.Loss{}
		}
		f.loss = timeline.Loss{Pos: c.UsersLine(c.Pos), Reason: "what " + c.Text + " reads, which is too large, or is no valid YAML, JSON, TOML or .env file"}
	default:
	}
	return nil, f.loss
}

// notKnownText matches a value that a variable, or a chart with no value for it, has left open.
var notKnownText = regexp.MustCompile(notKnown + `|__UNKNOWN__|\$\{`)

func (m *Process) treeOfNode(n *document.Node, text interp.Scalar, done map[*document.Node]*tree) *tree {
	if done[n] != nil {
		return done[n]
	}
	t := &tree{}
	done[n] = t
	switch n.Kind {
	case document.Null:
	case document.Map, document.List:
		if t.shape = sequence; n.Kind == document.Map {
			t.shape = mapping
		}
		for i, node := range n.Items {
			item := m.treeOfNode(node, text, done)
			if t.shape == sequence {
				t.items = append(t.items, item)
			} else if !isWholeFile(text) || m.takes("", item.value) {
				t.keys, t.items = append(t.keys, n.Keys[i]), append(t.items, item)
			}
		}
	default:
		kind := map[document.Kind]ir.Kind{document.Bool: ir.Bool, document.Int: ir.Int, document.Float: ir.Float, document.String: ir.String}[n.Kind]
		t.shape, t.value = leaf, interp.Scalar{Kind: kind, Int: n.Int, Float: n.Float, Text: n.Text, Origin: onLine(text, n.Line)}
		if kind == ir.Invalid || notKnownText.MatchString(n.Text) {
			t.value = interp.NewUnknown(interp.NoType)
		}
	}
	return t
}

// treeOf returns the settings in a value of the program's. A map with keys that are not known is one unknown leaf.
func (m *Process) treeOf(v interp.Value, depth int) *tree {
	m.Charge(1)
	switch x := interp.Unwrap(v).(type) {
	case nil:
		return &tree{}
	case *interp.Map:
		if x.Open || depth > maxNesting || m.Exhausted != "" || slices.ContainsFunc(x.Keys, interp.IsUnknown) {
			return leafOf(interp.NewUnknown(interp.NoType))
		}
		t := &tree{shape: mapping, keys: texts(x.Keys)}
		for _, cell := range x.Cells {
			t.items = append(t.items, m.treeOf(cell.Value, depth+1))
		}
		return t
	}
	return leafOf(v)
}

// generic returns a tree as a decoder puts it into an empty interface. JSON has only floats for numbers.
func (g *Goroutine) generic(t *tree, floats bool) interp.Value {
	g.Spend(1)
	var items []interp.Value
	for _, item := range t.items {
		items = append(items, g.generic(item, floats))
	}
	switch t.shape {
	case mapping:
		m := &interp.Map{Cells: interp.SliceOf(items...).Cells}
		for _, key := range t.keys {
			m.Keys = append(m.Keys, interp.String(key))
		}
		return m
	case sequence:
		return interp.SliceOf(items...)
	default:
	}
	switch {
	case floats && t.scalar().Kind == ir.Int:
		return interp.Convert(t.value, interp.FloatType)
	case t.typ != nil && t.typ.Name != "" && t.typ.IsScalar():
		return interp.Iface{Type: t.typ, Value: interp.Unwrap(t.value)}
	}
	return t.value
}

// A layer holds the values of nested mappings by their whole key, such as "http.timeout".
type layer map[string]*tree

// add puts the values of t under key, over those that are there.
func (m *Process) add(l layer, key, delimiter string, t *tree) {
	m.Charge(1)
	switch {
	case m.Exhausted != "", t.shape == null:
	case t.shape != mapping:
		l[key] = t
	default:
		delete(l, key)
		if key != "" {
			key += delimiter
		}
		for i, item := range t.items {
			m.add(l, key+t.keys[i], delimiter, item)
		}
	}
}

// nest returns the value of key, or the mapping of those below it, or nil.
func (m *Process) nest(l layer, key, delimiter string) *tree {
	if t := l[key]; t != nil {
		return t
	}
	m.Charge(len(l) / 4)
	if key != "" {
		key += delimiter
	}
	var root *tree
	for _, whole := range slices.Sorted(maps.Keys(l)) {
		rest, ok := strings.CutPrefix(whole, key)
		if !ok {
			continue
		}
		if root == nil {
			root = &tree{shape: mapping}
		}
		parts, t := []string{rest}, root
		if delimiter != "" {
			parts = strings.SplitN(rest, delimiter, maxNesting)
		}
		for _, part := range parts[:len(parts)-1] {
			if i := t.find(part, false); i < 0 || t.items[i].shape != mapping {
				t.set(part, &tree{shape: mapping})
			}
			t = t.items[t.find(part, false)]
		}
		m.Charge(len(t.keys) / 64)
		t.set(parts[len(parts)-1], l[whole])
	}
	return root
}

// asDefault returns a leaf as a value that something else may replace: what loss names, or any setting of a run that is given none.
func (m *Process) asDefault(t *tree, loss *timeline.Loss) *tree {
	s := t.scalar()
	kind := t.typ
	if kind == nil {
		kind = &ir.Type{Kind: s.Kind}
	}
	switch {
	case loss != nil:
		return t.with(m.forgotten(kind, t.value, *loss))
	case s.Kind != ir.Invalid:
		return t.with(usually(kind, t.value))
	}
	return t
}
