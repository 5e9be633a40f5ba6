package yamltree

import (
	"slices"
	"strings"
)

// A MergeRule merges two values under one key in a tool's own way, or returns nil to leave them to Merge.
type MergeRule func(key string, base, over *Node) *Node

// Merge lays over on top of base. Mappings merge key by key and keep the place of
// base; any other value, null too, replaces what was there. The rule may be nil.
func Merge(base, over *Node, rule MergeRule) *Node {
	if over == nil {
		return base
	}
	if !base.Is(Map) || !over.Is(Map) {
		return over
	}
	out := *base
	out.Layered = true
	out.Fields = slices.Clone(base.Fields)
	index := base.Index()
	for _, f := range over.Fields {
		i, ok := index[f.Key]
		if !ok {
			out.Fields = append(out.Fields, f)
			continue
		}
		var merged *Node
		if rule != nil {
			merged = rule(f.Key, out.Fields[i].Value, f.Value)
		}
		if merged == nil {
			merged = Merge(out.Fields[i].Value, f.Value, rule)
		}
		if merged == f.Value {
			out.Fields[i] = f
		} else {
			out.Fields[i].Value = merged
		}
	}
	return &out
}

// Graft returns a copy of a rendered tree with the places of the source that it
// was made from. What the source lacks gets the place of its nearest parent, at
// the last fallback. What differs from the source keeps its place but is read-only.
func Graft(rendered, source *Node, fallback Place) *Node {
	if source == nil {
		return rendered.Move(func(Place) Place { return fallback.ReadOnly() })
	}
	out := *rendered
	out.At, out.Layered, out.Unknown = source.At, source.Layered, source.Unknown
	if rendered.IsScalar() != source.IsScalar() || rendered.Text != source.Text {
		out.At = source.At.ReadOnly()
	}
	out.Lines = nil
	if strings.Count(rendered.Text, "\n") == strings.Count(source.Text, "\n") {
		out.Lines = source.Lines
	}
	out.Fields = graftFields(rendered, source)
	out.Items = graftItems(rendered, source)
	return &out
}

func graftFields(rendered, source *Node) []Field {
	if !rendered.Is(Map) {
		return nil
	}
	fields := make([]Field, 0, len(rendered.Fields))
	index := source.Index()
	for _, f := range rendered.Fields {
		from := Field{At: source.At.ReadOnly()}
		if i, ok := index[f.Key]; ok {
			from = source.Fields[i]
			delete(index, f.Key)
		}
		fields = append(fields, Field{Key: f.Key, At: from.At, Inset: from.Inset, Value: Graft(f.Value, from.Value, from.At)})
	}
	// A null that removed a field is kept, so that no fix adds the field below it.
	for _, f := range source.Fields {
		if _, dropped := index[f.Key]; dropped && f.Value.Is(Null) {
			fields = append(fields, f)
		}
	}
	return fields
}

// graftItems pairs items by their name if they have one, and else by their index.
func graftItems(rendered, source *Node) []*Node {
	if !rendered.Is(List) {
		return nil
	}
	named := map[string][]*Node{}
	for _, item := range source.Items {
		if name := item.Str("name"); name != "" {
			named[name] = append(named[name], item)
		}
	}
	items := make([]*Node, len(rendered.Items))
	for i, item := range rendered.Items {
		var from *Node
		if name := item.Str("name"); len(named[name]) > 0 {
			from, named[name] = named[name][0], named[name][1:]
		} else if i < len(source.Items) {
			from = source.Items[i]
		}
		items[i] = Graft(item, from, source.At)
	}
	return items
}
