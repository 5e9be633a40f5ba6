package kustomize

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

const directiveKey = "$patch"

// A patch is a strategic merge, whose body is a mapping, or a JSON patch, whose body is a list.
type patch struct {
	body            *yamltree.Node
	target, options *yamltree.Node
}

func isInline(entry *yamltree.Node) bool {
	return strings.Contains(entry.Text, "\n") || strings.HasPrefix(entry.Text, "{")
}

func (l *layer) inline(text *yamltree.Node) ([]*yamltree.Node, bool) {
	docs, err := text.Embedded(yamltree.Strict)
	if err != nil {
		l.reading.Report.Add(yamltree.AsError(text.At.File, err).Report())
	}
	return docs, err == nil
}

// patchEntry reads a path, the text of a patch, or a mapping that holds either.
func (l *layer) patchEntry(entry *yamltree.Node) []patch {
	if isInline(entry) {
		entry = yamltree.Mapping(yamltree.Entry("patch", entry))
	} else if entry.IsScalar() {
		entry = yamltree.Mapping(yamltree.Entry("path", entry))
	}
	var docs []*yamltree.Node
	ok := true
	if entry.Str("path") != "" {
		docs, ok = l.file(entry.Get("path"))
	}
	for _, key := range []string{"patch", "patches", "jsonOp"} {
		if entry.Str(key) != "" {
			docs, ok = l.inline(entry.Get(key))
		}
	}
	l.blocked = l.blocked || !ok
	var patches []patch
	for _, doc := range docs {
		p := patch{body: doc, target: entry.Get("target"), options: entry.Get("options")}
		if doc.Is(yamltree.List) && p.target.Str("kind") != "Secret" {
			patches = append(patches, p)
		}
		for _, p.body = range flatten([]*yamltree.Node{doc}) {
			patches = append(patches, p)
		}
	}
	return patches
}

// replicaPatch returns the patch that does what an entry of replicas does.
func replicaPatch(entry *yamltree.Node) []patch {
	count := entry.Field("count")
	if count.Value == nil {
		return nil
	}
	text := func(key, value string) yamltree.Field { return yamltree.Entry(key, yamltree.Text(value, entry.At)) }
	count.Key = "value"
	return []patch{{
		target: yamltree.Mapping(text("kind", "Deployment|ReplicaSet|ReplicationController|StatefulSet"), text("name", entry.Str("name"))),
		body:   &yamltree.Node{Kind: yamltree.List, At: entry.At, Items: []*yamltree.Node{yamltree.Mapping(text("op", "add"), text("path", "/spec/replicas"), count)}},
	}}
}

// kind returns the kind that a patch applies to, or "" for any.
func (p patch) kind() string {
	if p.target.IsSet() {
		return p.target.Str("kind")
	}
	return p.body.Str("kind")
}

// name returns the name that a patch applies to, or "" for any.
func (p patch) name() string {
	if p.target.IsSet() {
		return p.target.Str("name")
	}
	return p.body.Str("metadata", "name")
}

// apply does to a tree with places what Kustomize does to the object. The values
// come from Kustomize, so this only has to be right about where each was set.
func (p patch) apply(object *yamltree.Node) *yamltree.Node {
	if p.body.Is(yamltree.List) {
		for _, op := range p.body.Items {
			object = applyOperation(object, op)
		}
		return object
	}
	// These only pick the target.
	body := p.body.Without("apiVersion", "kind")
	if f := body.Field("metadata"); f.Value != nil {
		f.Value = f.Value.Without("name", "namespace")
		body = body.With(f)
	}
	return yamltree.Merge(object, body, strategicRule)
}

func strategicRule(_ string, base, over *yamltree.Node) *yamltree.Node {
	switch over.Str(directiveKey) {
	case "delete":
		return &yamltree.Node{At: over.At}
	case "replace":
		return over
	}
	if !base.Is(yamltree.List) || len(over.Items) == 0 || slices.ContainsFunc(over.Items, func(item *yamltree.Node) bool { return item.Str("name") == "" }) {
		return nil
	}
	rest := map[string]*yamltree.Node{}
	for _, item := range base.Items {
		rest[item.Str("name")] = item
	}
	// The patch's items come first.
	merged := &yamltree.Node{Kind: yamltree.List, At: base.At}
	for _, item := range over.Items {
		if name := item.Str("name"); item.Str(directiveKey) != "delete" {
			merged.Items = append(merged.Items, yamltree.Merge(rest[name], item, strategicRule))
		}
		delete(rest, item.Str("name"))
	}
	for _, item := range base.Items {
		if rest[item.Str("name")] != nil {
			merged.Items = append(merged.Items, item)
		}
	}
	return merged
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

func pointer(text string) []string {
	steps := strings.Split(text, "/")[1:]
	for i, step := range steps {
		steps[i] = unescapePointer.Replace(step)
	}
	return steps
}

func applyOperation(object, op *yamltree.Node) *yamltree.Node {
	verb, value := op.Str("op"), op.Field("value")
	switch verb {
	case "copy", "move":
		from := pointer(op.Str("from"))
		value = yamltree.Field{At: op.At, Value: follow(object, from).Move(yamltree.Place.ReadOnly)}
		if verb == "move" {
			object = put(object, from, "remove", yamltree.Field{Value: &yamltree.Node{At: op.At}})
		}
		verb = "add"
	case "remove":
		value.Value = &yamltree.Node{At: op.At}
	case "test":
		return object
	}
	if value.Value == nil {
		return object
	}
	// The key is not written out, so it cannot be edited as one.
	value.At, value.Inset = value.At.ReadOnly(), 0
	return put(object, pointer(op.Str("path")), verb, value)
}

func follow(n *yamltree.Node, steps []string) *yamltree.Node {
	for _, step := range steps {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.Elements()) {
			n = n.Items[i]
		} else {
			n = n.Get(step)
		}
	}
	return n
}

// put returns n with the value at a path changed. A removed entry stays, as a null.
func put(n *yamltree.Node, steps []string, verb string, value yamltree.Field) *yamltree.Node {
	if len(steps) == 0 {
		return value.Value
	}
	if !n.Is(yamltree.List) {
		if !n.Is(yamltree.Map) {
			n = &yamltree.Node{Kind: yamltree.Map, At: value.Value.At.ReadOnly()}
		}
		f := n.Field(steps[0])
		if len(steps) == 1 || f.Value == nil {
			f.Key, f.At, f.Inset = steps[0], value.At, 0
		}
		f.Value = put(f.Value, steps[1:], verb, value)
		out := n.With(f)
		out.Layered = true
		return out
	}
	out := *n
	out.Items = slices.Clone(n.Items)
	i, err := strconv.Atoi(steps[0])
	if err != nil || i < 0 || i > len(n.Items) {
		i = len(n.Items)
	}
	switch {
	case len(steps) == 1 && verb == "add":
		out.Items = slices.Insert(out.Items, i, value.Value)
	case i == len(n.Items):
	case len(steps) == 1 && verb == "remove":
		out.Items = slices.Delete(out.Items, i, i+1)
	default:
		out.Items[i] = put(out.Items[i], steps[1:], verb, value)
	}
	return &out
}
