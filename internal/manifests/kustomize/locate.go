package kustomize

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// An object is one that Kustomize built.
type object struct {
	// located has Kustomize's values, with the places that set them.
	located *yamltree.Node
	// written has the values as they are in those places.
	written *yamltree.Node
	// name is the one that it was first given.
	name string
}

// locate replays the steps that left their mark on a built object.
func (s *stage) locate(built *yamltree.Node, root *layer) object {
	var numbers []int
	for _, f := range slices.Concat(built.Entries(), built.Get("metadata", "annotations").Entries()) {
		if digits, ok := strings.CutPrefix(f.Key, markPrefix); ok {
			if n, err := strconv.Atoi(digits); err == nil && n >= 0 && n < len(s.steps) {
				numbers = append(numbers, n)
			}
		}
	}
	slices.Sort(numbers)
	var written *yamltree.Node
	name, open := "", false
	for _, n := range numbers {
		switch st := s.steps[n]; {
		case st.object != nil:
			written, name = st.object, st.object.Str("metadata", "name")
		case st.patch != nil:
			written = st.patch.apply(written)
		default:
			written = yamltree.Merge(written, yamltree.Mapping(yamltree.Entry("data", st.generator.data)), nil)
			name, open = cmp.Or(name, st.generator.entry.Str("name")), open || st.generator.open
		}
	}
	located := yamltree.Graft(built, written, root.at).Rewrite(dropRemovedKeys)
	if len(s.replacements) > 0 {
		located = s.markIndirect(located)
	}
	located = root.repo.lockCopied(located, name)
	located.Unknown = open
	return object{located: located, written: written, name: name}
}

// dropRemovedKeys takes the nulls that Graft keeps out of the mappings in which any key counts.
func dropRemovedKeys(key string, n *yamltree.Node) {
	switch key {
	case "selector", "matchLabels", "labels", "annotations", "data":
		n.Fields = slices.DeleteFunc(n.Fields, func(f yamltree.Field) bool { return !f.Value.IsSet() })
	}
}

// markIndirect handles the values that do not come from where they stand. One from
// a Secret is unknown. A grace period that a replacement sets is at that replacement.
func (s *stage) markIndirect(object *yamltree.Node) *yamltree.Node {
	graceKey := manifests.Kubernetes.GraceField()
	var replaced *yamltree.Place
	for _, r := range s.replacements {
		for _, target := range r.Get("targets").Elements() {
			kind, name := target.Str("select", "kind"), target.Str("select", "name")
			selected := (pattern.MatchString(kind) || kind == object.Str("kind")) &&
				(pattern.MatchString(name) || strings.Contains(object.Str("metadata", "name"), name))
			for _, fieldPath := range target.Get("fieldPaths").Elements() {
				if selected && strings.HasSuffix(fieldPath.Text, "spec."+graceKey) {
					replaced = new(r.At.ReadOnly())
				}
			}
		}
	}
	return object.Rewrite(func(key string, n *yamltree.Node) {
		if key == graceKey && replaced != nil {
			n.At = *replaced
		}
		n.Unknown = n.Unknown || strings.Contains(n.Text, encodedSecretValue)
	})
}

// restoreDeclared gives workloads their names and images as they are written.
func restoreDeclared(workloads []*manifests.Workload, objects []object) {
	declared := map[finding.Position]string{}
	for _, o := range objects {
		if name := o.written.Get("metadata").Field("name"); name.Value != nil {
			declared[name.At.Position] = name.Value.Text
		}
		o.written.Rewrite(func(key string, n *yamltree.Node) {
			if key == "image" {
				declared[n.At.Position] = n.Text
			}
		})
	}
	for _, w := range workloads {
		if name, ok := declared[w.Pos]; ok {
			w.DeclaredName = name
		}
		for _, c := range w.Containers {
			if image, ok := declared[c.Image.Pos]; ok {
				c.DeclaredImage = image
			}
		}
	}
}
