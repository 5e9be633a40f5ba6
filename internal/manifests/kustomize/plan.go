package kustomize

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

const definitionKind = "CustomResourceDefinition"

// pattern matches a selector that is a regular expression, and not one name.
var pattern = regexp.MustCompile(`[^\w.:-]|^$`)

// matters reports whether a kind, which may be a pattern, bears on shutdown.
func matters(kind string) bool { return pattern.MatchString(kind) || manifests.Matters(kind) }

// A plan is what is known of a whole overlay before it is built.
type plan struct {
	reading          manifests.Reading
	partial, blocked bool
	// sourceKinds are kept, though they do not matter, since a replacement reads them.
	sourceKinds  map[string]bool
	replacements []*yamltree.Node
	vars         []*yamltree.Node
	// varFields lists the fields that configurations add to those in which vars are filled in.
	varFields []*yamltree.Node
	// kinds holds those of all its objects, and untargeted the patches that must match one.
	kinds      map[string]bool
	untargeted []patch
	// names holds the kind and name of each object as it is written.
	names map[[2]string]bool
	// mentions lists the names that may be of a ConfigMap or a Secret that a workload reads.
	mentions []mention

	seen, open map[*layer]bool
	// Sizes, with each base counted as often as it is included.
	layers, objects, values, largest int
	// broadcast is the size of what is added to many objects, and copies counts what can double one.
	broadcast, copies int
	customSchema      *layer
	patchesCustomKind bool
}

// survey walks an overlay, and says what stands in the way of building it.
func survey(root *layer) *plan {
	p := &plan{kinds: map[string]bool{}, sourceKinds: map[string]bool{}, names: map[[2]string]bool{}, seen: map[*layer]bool{}, open: map[*layer]bool{}}
	p.walk(root, 0)
	p.countFeedback()
	p.checkPatchKinds()
	size := float64(p.values) + float64(p.broadcast)*float64(p.objects) + float64(p.largest)*(math.Pow(2, float64(p.copies))-1)
	switch {
	case p.blocked:
		return p
	case p.layers > MaxKustomizations:
		p.reading.Report.Add(pastLimit(root, "the overlay includes more kustomizations than the limit of %d, or goes too deep", MaxKustomizations))
	case p.objects > MaxObjects:
		p.reading.Report.Add(pastLimit(root, "the overlay has more objects than the limit of %d", MaxObjects))
	case p.objects > MaxLinkedObjects && len(p.replacements) > 0:
		p.reading.Report.Add(pastLimit(root, "the overlay has replacements, and more objects than the limit of %d", MaxLinkedObjects))
	case size > MaxValues:
		p.reading.Report.Add(pastLimit(root, "the overlay could grow past the limit of %d values", MaxValues))
	case p.customSchema != nil && p.patchesCustomKind:
		// The library keeps one schema for the whole process.
		p.reading.Skipped = append(p.reading.Skipped, finding.Skip{
			Pos:    p.customSchema.tree.Field("openapi").At.Position,
			Reason: "the overlay merges patches into a custom workload by a schema of its own", Remedy: buildYourself,
		})
	default:
		return p
	}
	p.blocked = true
	return p
}

// checkPatchKinds reports the patches of a pod template whose kind is mistyped. They are not staged, so Kustomize cannot.
func (p *plan) checkPatchKinds() {
	for _, patch := range p.untargeted {
		if !p.partial && !p.blocked && !p.kinds[patch.kind()] {
			p.reading.Errors = append(p.reading.Errors, finding.Error{
				Pos: patch.body.Field("kind").At.Position, Message: "Kustomize cannot build the overlay: no object has the kind of this patch",
			})
		}
	}
}

func (p *plan) walk(l *layer, depth int) {
	if l == nil || p.layers > MaxKustomizations {
		return
	}
	if p.open[l] {
		p.reading.Errors = append(p.reading.Errors, finding.Error{Pos: l.at.Position, Message: "the kustomization includes itself"})
		p.blocked = true
		return
	}
	if p.layers++; depth > MaxDepth {
		p.reading.Report.Add(pastLimit(l, "kustomizations build on one another deeper than the limit of %d", MaxDepth))
		p.blocked = true
		return
	}
	if !p.seen[l] {
		p.seen[l] = true
		p.reading.Add(l.reading)
		p.partial, p.blocked = p.partial || l.partial, p.blocked || l.blocked
	}
	p.open[l] = true
	defer delete(p.open, l)
	for _, r := range l.resources {
		p.walk(r.base, depth+1)
		for _, object := range r.objects {
			p.addObject(object)
		}
	}
	for _, component := range l.components {
		p.walk(component, depth+1)
	}
	p.addChanges(l)
}

func (p *plan) addObject(object *yamltree.Node) {
	if p.values > MaxValues {
		return
	}
	size := object.Count()
	p.values, p.kinds[object.Str("kind")] = p.values+size, true
	if kind := object.Str("kind"); matters(kind) {
		p.objects, p.largest = p.objects+1, max(p.largest, size)
		id := [2]string{kind, object.Str("metadata", "name")}
		p.names[id] = true
		p.addMentions(id, object, "")
	}
}

func (p *plan) addChanges(l *layer) {
	patches, replacements := slices.Concat(l.patches, l.latePatches), slices.Clone(l.replacements)
	for _, t := range l.transformers {
		if t.patch != nil {
			patches = append(patches, *t.patch)
		}
		replacements = append(replacements, t.replacements...)
		p.broadcast += t.config.Count()
	}
	for _, g := range l.generators {
		p.objects, p.values = p.objects+1, p.values+g.data.Count()
		p.names[[2]string{g.kind, g.entry.Str("name")}] = true
	}
	for _, patch := range patches {
		if p.values > MaxValues {
			return
		}
		size := patch.body.Count()
		p.values, p.largest = p.values+size, max(p.largest, size)
		if patch.target.IsSet() && pattern.MatchString(patch.target.Str("name")) && matters(patch.kind()) {
			p.broadcast += size
		}
		if !patch.target.IsSet() && !matters(patch.kind()) && patch.body.Get("spec", "template") != nil {
			p.untargeted = append(p.untargeted, patch)
		}
		p.addMentions([2]string{patch.kind(), patch.name()}, patch.body, "")
		for _, op := range patch.body.Items {
			if op.Str("op") == "copy" && patch.copiesInto(op.Str("from")) {
				p.copies++
			}
		}
		custom := patch.kind() == "Rollout" || patch.kind() == "DeploymentConfig" || strings.Contains(patch.body.Str("apiVersion"), "knative")
		p.patchesCustomKind = p.patchesCustomKind || custom && patch.body.Is(yamltree.Map)
	}
	for _, r := range replacements {
		p.sourceKinds[r.Str("source", "kind")] = p.sourceKinds[r.Str("source", "kind")] || r.Get("source") != nil
	}
	p.replacements = append(p.replacements, replacements...)
	for _, v := range l.entries("vars") {
		p.vars, p.sourceKinds[v.Str("objref", "kind")] = append(p.vars, v), true
	}
	for _, config := range l.configurations {
		p.varFields = append(p.varFields, config.Get("varReference").Elements()...)
	}
	for _, key := range []string{"commonLabels", "labels", "commonAnnotations"} {
		p.broadcast += l.tree.Get(key).Count()
	}
	if l.tree.Get("openapi") != nil {
		p.customSchema = l
	}
}

// copiesInto reports whether the patch copies something to a place at or below from.
func (p patch) copiesInto(from string) bool {
	return len(p.body.Items) > maxCompared || slices.ContainsFunc(p.body.Items, func(op *yamltree.Node) bool {
		return op.Str("op") != "test" && op.Str("from") != "" && strings.HasPrefix(op.Str("path"), from)
	})
}

// maxCompared is the longest patch whose operations are compared with one another.
const maxCompared = 1000

// countFeedback counts the replacements that read what one of them writes, and so can double it.
func (p *plan) countFeedback() {
	area := func(kind, fieldPath string) [2]string {
		steps := strings.SplitN(strings.TrimPrefix(fieldPath, "."), ".", 3)
		return [2]string{kind, strings.Join(steps[:min(len(steps), 2)], ".")}
	}
	written := map[[2]string]bool{}
	for _, r := range p.replacements {
		for _, target := range r.Get("targets").Elements() {
			for _, fieldPath := range target.Get("fieldPaths").Elements() {
				for _, kind := range []string{"", target.Str("select", "kind")} {
					top, _, _ := strings.Cut(strings.TrimPrefix(fieldPath.Text, "."), ".")
					written[area(kind, fieldPath.Text)], written[area(kind, top)] = true, true
					if target.Str("select", "kind") == "" {
						written[area("*", fieldPath.Text)], written[area("*", top)] = true, true
					}
				}
			}
		}
	}
	for _, r := range p.replacements {
		if from := r.Str("source", "fieldPath"); written[area(r.Str("source", "kind"), from)] || written[area("*", from)] {
			p.copies++
		}
	}
}
