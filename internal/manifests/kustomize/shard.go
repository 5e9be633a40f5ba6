package kustomize

import (
	"context"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// shardSize is how many objects are built together. Kustomize's time grows with the
// square of their number, and without replacements no workload depends on another.
const shardSize = 40

// A shard is a part of an overlay: the workloads and Services whose names hash to
// its index, and the ConfigMaps and Secrets that those may read.
type shard struct {
	index, count int
	mentioned    []string
}

// A mention is a name in the object, or in a patch of the object, with the given kind and name.
type mention struct {
	by   [2]string
	name string
}

func isStore(kind string) bool { return kind == "ConfigMap" || kind == "Secret" }

// addMentions notes the names that n, which is under key, may refer to.
func (p *plan) addMentions(by [2]string, n *yamltree.Node, key string) {
	if name := n.Str("name"); name != "" && (strings.HasSuffix(key, "Ref") || key == "configMap" || key == "valuesFrom") {
		p.mentions = append(p.mentions, mention{by, name})
	}
	if strings.Contains(n.Str("path"), "Ref") {
		p.mentions = append(p.mentions, mention{by, n.Str("value") + n.Str("value", "name")})
	}
	for _, f := range n.Fields {
		p.addMentions(by, f.Value, f.Key)
	}
	for _, item := range n.Items {
		p.addMentions(by, item, key)
	}
}

// owns reports whether the shard has an object. Every shard has a patch whose target is not written under that name.
func (s shard) owns(p *plan, id [2]string) bool {
	return !p.names[id] || int(crc32.ChecksumIEEE([]byte(id[1]))>>1)%s.count == s.index
}

// holds reports whether this stage has the objects of a kind and name.
func (s *stage) holds(kind, name string) bool {
	id := [2]string{kind, name}
	switch {
	case !matters(kind):
		return s.sourceKinds[kind] || s.sourceKinds[""]
	case slices.ContainsFunc(s.vars, func(v *yamltree.Node) bool { return isNamed(v.Get("objref"), kind, name) }):
		return true
	case isStore(kind) && s.count > 1 && s.names[id]:
		// Either name may have got a prefix or a suffix on the way.
		return slices.ContainsFunc(s.mentioned, func(m string) bool { return strings.Contains(m, name) || strings.Contains(name, m) })
	}
	return s.owns(s.plan, id)
}

// build builds the overlay, in shards if it is large.
func (p *plan) build(ctx context.Context, root *layer) ([]object, error) {
	ctx, cancel := context.WithTimeout(ctx, MaxBuildTime)
	defer cancel()
	if count := p.objects / shardSize; count > 1 && len(p.replacements) == 0 {
		// An error may come of the split: a patch can name an object by a name that it got on the way.
		if objects, err := p.buildShards(ctx, root, count); err == nil || ctx.Err() != nil || p.objects > MaxLinkedObjects {
			return objects, err
		}
	}
	return p.buildShards(ctx, root, 1)
}

func (p *plan) buildShards(ctx context.Context, root *layer, count int) ([]object, error) {
	var objects []object
	seen := map[[4]string]bool{}
	for index := range count {
		part := shard{index: index, count: count}
		for _, m := range p.mentions {
			if part.owns(p, m.by) {
				part.mentioned = append(part.mentioned, m.name)
			}
		}
		slices.Sort(part.mentioned)
		part.mentioned = slices.Compact(part.mentioned)
		built, err := newStage(p, part).build(ctx, root)
		if err != nil {
			return nil, err
		}
		for _, o := range built {
			// Several shards may have one ConfigMap.
			n := o.located
			if id := [4]string{n.Str("apiVersion"), n.Str("kind"), n.Str("metadata", "namespace"), n.Str("metadata", "name")}; !seen[id] {
				seen[id] = true
				objects = append(objects, o)
			}
		}
	}
	return objects, nil
}
