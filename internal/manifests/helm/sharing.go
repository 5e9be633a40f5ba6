package helm

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A fix may change a value only if nothing but the faulty field uses it. What the actions that
// ran do with a value is traced. Those in a branch that is off are read as they are written.

// anyKey stands in a path for each item of a range.
const anyKey = "*"

// A use is a path that an action may read.
type use struct {
	site *site
	path []string
	// absolute is true if the path starts at .Values.
	absolute bool
}

// uses returns what the chart's actions print or compute with, by the last key of each path.
func (p *program) uses() map[string][]use {
	type variable struct {
		scope *site
		name  string
	}
	uses := map[string][]use{}
	paths, variables := map[*site][][]string{}, map[variable][][]string{}
	for _, s := range p.sites {
		for _, read := range s.reads {
			bases := variables[variable{s.scope, s.roots[read.root]}]
			if s.roots[read.root] == "." {
				bases = paths[s.dot]
			}
			if len(bases) == 0 || slices.Contains(read.path, "Values") {
				bases = [][]string{nil}
			}
			for _, base := range bases[:min(len(bases), maxReads-min(len(paths[s]), maxReads-1))] {
				path := slices.Concat(base, read.path)
				if s.isRange {
					path = append(path, anyKey)
				}
				paths[s] = append(paths[s], path[max(len(path)-yamltree.MaxDepth, 0):])
			}
		}
		for _, name := range s.declares {
			variables[variable{s.scope, name}] = append(variables[variable{s.scope, name}], paths[s]...)
		}
		computed := s.compares || s.effect == computes || s.effect == changes && len(s.declares) > 0
		if !s.prints && !computed || s.hashes || s.scope == nil || s.scope.notes {
			continue
		}
		for _, path := range paths[s] {
			start := slices.Index(path, "Values") + 1
			u := use{site: s, path: path[start:], absolute: start > 0}
			if len(u.path) > 0 {
				uses[u.path[len(u.path)-1]] = append(uses[u.path[len(u.path)-1]], u)
			} else if u.absolute && s.dumps {
				uses[""] = append(uses[""], u)
			}
		}
	}
	return uses
}

// A sharing says which values of one rendering something else uses too.
type sharing struct {
	*renderer
	ran   map[*site]bool
	usage *usage
	// paths holds the paths of the scalars that are written at each place.
	paths map[finding.Position][][]string
	// printed holds the scalars that go into another object, alone or with their mapping.
	printed map[finding.Position]bool
	// templated holds the values and files that tpl may render.
	templated []string
	answers   map[keyedValue]bool
}

// A keyedValue is a value with the key that a workload has it under.
type keyedValue struct {
	at  finding.Position
	key string
}

func (r *renderer) newSharing(t *tracer, u *usage) *sharing {
	s := &sharing{
		renderer: r, ran: t.ran, usage: u,
		paths: map[finding.Position][][]string{}, printed: map[finding.Position]bool{}, answers: map[keyedValue]bool{},
	}
	s.index(t.values, nil, false)
	for _, file := range t.files {
		s.addTemplated(file.Text)
	}
	return s
}

func (s *sharing) addTemplated(text string) {
	if s.loader.program.callers["tpl"] != nil && strings.Contains(text, "{{") {
		s.templated = append(s.templated, text)
	}
}

func (s *sharing) index(n *yamltree.Node, path []string, printed bool) {
	printed = printed || s.usage.elsewhere[n]
	for _, f := range n.Entries() {
		s.index(f.Value, append(path, f.Key), printed)
	}
	for _, item := range n.Elements() {
		s.index(item, append(path, anyKey), printed)
	}
	if n.IsScalar() {
		at := n.At.Position
		s.paths[at], s.printed[at] = append(s.paths[at], slices.Clone(path)), s.printed[at] || printed
		s.addTemplated(n.Text)
	}
}

func isShutdownKey(key string) bool {
	return key == manifests.Kubernetes.GraceField() || key == "lifecycle"
}

// lock rules out edits to the shutdown fields whose values are shared. It reports whether n, which is under key, has any.
func (s *sharing) lock(n *yamltree.Node, key string, inShutdownField bool) bool {
	locked := inShutdownField && n.IsScalar() && s.isShared(keyedValue{n.At.Position, key})
	for i, f := range n.Fields {
		if inner := inShutdownField || isShutdownKey(f.Key); s.lock(f.Value, f.Key, inner) && inner {
			locked = true
			if len(s.paths[f.Value.At.Position]) == 0 && f.At.File == f.Value.At.File {
				n.Fields[i].At = f.At.ReadOnly()
			}
		}
	}
	for _, item := range n.Items {
		locked = s.lock(item, key, inShutdownField) || locked
	}
	if locked && n.IsScalar() {
		n.At = n.At.ReadOnly()
	}
	return locked
}

func (s *sharing) isShared(v keyedValue) bool {
	shared, known := s.answers[v]
	if !known {
		shared = s.printed[v.at] || slices.ContainsFunc(s.paths[v.at], func(path []string) bool { return s.hasIdleUse(path, v.key) })
		s.answers[v] = shared
	}
	return shared
}

// hasIdleUse reports whether an action that did not run could use a value for anything but the given key.
func (s *sharing) hasIdleUse(path []string, key string) bool {
	if slices.ContainsFunc(s.templated, func(text string) bool { return strings.Contains(text, "."+path[len(path)-1]) }) {
		return true
	}
	uses := s.uses()
	for end := range len(path) + 1 {
		candidates := uses[""]
		if end > 0 {
			candidates = slices.Concat(uses[path[end-1]], uses[anyKey])
		}
		for _, u := range candidates {
			same := u.site.key == key
			if end < len(path) {
				same = slices.Contains([]string{"lifecycle", "preStop", "sleep", "exec", "command"}, u.site.key) || !u.site.prints
			}
			if !s.ran[u.site] && s.reaches(u, path[:end]) && (!same || end == len(path) && (u.site.effect != passes || u.site.compares)) {
				return true
			}
		}
	}
	return false
}

// reaches reports whether a use may be of the value at a path. Only in the top chart's own templates is it known where a path starts.
func (s *sharing) reaches(u use, path []string) bool {
	inTop := slices.Contains(s.bundle.templates, u.site.file)
	if len(u.path) > len(path) || len(u.path) < len(path) && u.absolute && inTop {
		return false
	}
	return slices.EqualFunc(u.path, path[len(path)-len(u.path):], func(a, b string) bool { return a == b || a == anyKey && (u.absolute || len(u.path) > 1) })
}

// LockInAllVariants rules out edits to each value of a shutdown field that some variant
// shares. Its other use may be in a parent chart, or in a string of one values file.
func LockInAllVariants(workloads []*manifests.Workload) {
	var values []*yamltree.Node
	var gather func(n *yamltree.Node, inShutdownField bool)
	gather = func(n *yamltree.Node, inShutdownField bool) {
		if inShutdownField && n.IsScalar() {
			values = append(values, n)
		}
		for _, f := range n.Entries() {
			gather(f.Value, inShutdownField || isShutdownKey(f.Key))
		}
		for _, item := range n.Elements() {
			gather(item, inShutdownField)
		}
	}
	for _, w := range workloads {
		if w.Variant.Source == manifests.SourceHelm {
			gather(w.Spec.Value, false)
		}
	}
	locked := map[finding.Position]bool{}
	for _, n := range values {
		locked[n.At.Position] = locked[n.At.Position] || n.At.Editable() == nil
	}
	for _, n := range values {
		if locked[n.At.Position] {
			n.At = n.At.ReadOnly()
		}
	}
}
