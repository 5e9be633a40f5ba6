package kustomize

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/refvar"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// Kustomize prints a warning for vars that cannot be turned off, so they are filled in here, once all else is built.

// varField matches the kind and path of the fields that bear on shutdown among those that take vars (builtinpluginconsts/varreference.go).
var varField = regexp.MustCompile(`^(?:Pod|Deployment|DaemonSet|StatefulSet|ReplicaSet|Job|CronJob)/.*spec/(?:containers|initContainers)/(?:args|command|env/value|volumeMounts/mountPath)$` +
	`|^\w+/metadata/(?:labels|annotations)/|^Deployment/spec/template/metadata/annotations/|^Service/spec/ports/(?:port|targetPort)$`)

func fieldOfVar(v *yamltree.Node) string {
	for _, ref := range v.Entries() {
		for _, f := range ref.Value.Entries() {
			if strings.EqualFold(ref.Key, "fieldref") && strings.EqualFold(f.Key, "fieldpath") {
				return f.Value.Str()
			}
		}
	}
	return "metadata.name"
}

// isNamed reports whether a selector may mean an object that was first given this name, before any prefix or suffix.
func isNamed(selector *yamltree.Node, kind, name string) bool {
	return cmp.Or(selector.Str("kind"), kind) == kind && (selector.Str("name") == "" || strings.Contains(selector.Str("name"), name))
}

// varValue returns the scalar that a var stands for, or nil if that is not known.
func varValue(v *yamltree.Node, objects []object) *yamltree.Node {
	ref := v.Get("objref")
	found := slices.DeleteFunc(slices.Clone(objects), func(o object) bool {
		return !isNamed(ref, o.located.Str("kind"), o.name) || !strings.Contains(o.located.Str("metadata", "name"), ref.Str("name"))
	})
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(o object) bool { return o.name != ref.Str("name") })
	}
	if len(found) != 1 {
		return nil
	}
	var value *yamltree.Node
	changeAt(found[0].located, fieldSteps(fieldOfVar(v)), func(n *yamltree.Node) *yamltree.Node {
		value = n
		return n
	})
	if !value.IsScalar() || value.Unknown || ref.Str("kind") == "Secret" && !strings.HasPrefix(fieldOfVar(v), "metadata.") {
		return nil
	}
	return value
}

func (s *stage) fillVars(objects []object) {
	if len(s.vars) == 0 {
		return
	}
	values := map[string]*yamltree.Node{}
	for _, v := range s.vars {
		values[v.Str("name")] = varValue(v, objects)
	}
	for i, o := range objects {
		objects[i].located = s.fillVarsAt(o.located, o.located.Str("kind"), values)
	}
}

// fillVarsAt fills in a value whose path, which starts with its object's kind, is given.
func (s *stage) fillVarsAt(n *yamltree.Node, at string, values map[string]*yamltree.Node) *yamltree.Node {
	out := *n
	out.Fields, out.Items = slices.Clone(n.Fields), slices.Clone(n.Items)
	for i, f := range out.Fields {
		out.Fields[i].Value = s.fillVarsAt(f.Value, at+"/"+f.Key, values)
	}
	for i, item := range out.Items {
		out.Items[i] = s.fillVarsAt(item, at, values)
	}
	if !strings.Contains(n.Text, "$") || !s.takesVars(at) {
		return &out
	}
	size := len(n.Text)
	out.Text, _ = refvar.DoReplacements(n.Text, func(name string) any { // The mapping gives only strings.
		value, isVar := values[name]
		if size += len(value.Str()); value == nil || size > manifests.MaxValueSize {
			out.Unknown = out.Unknown || isVar
			return "$(" + name + ")"
		}
		if n.Text == "$("+name+")" {
			out.Kind, out.At = value.Kind, value.At
		}
		return value.Text
	}).(string)
	if out.Text != n.Text {
		out.At = out.At.ReadOnly()
	}
	return &out
}

func (s *stage) takesVars(at string) bool {
	kind, field, _ := strings.Cut(at, "/")
	return varField.MatchString(at) || slices.ContainsFunc(s.varFields, func(spec *yamltree.Node) bool {
		named := strings.NewReplacer(`\/`, "/", "[]", "").Replace(strings.TrimPrefix(spec.Str("path"), "/"))
		return cmp.Or(spec.Str("kind"), kind) == kind && strings.HasPrefix(field+"/", named+"/")
	})
}

// A copiedField is the source of a replacement or a var. An edit to it would change its targets too.
type copiedField struct {
	selector *yamltree.Node
	steps    []string
}

func (r *Repository) noteCopied(selector *yamltree.Node, fieldPath string) {
	if selector.IsSet() && !strings.HasPrefix(cmp.Or(fieldPath, "metadata."), "metadata.") {
		r.copied[selector.Str("kind")] = append(r.copied[selector.Str("kind")], copiedField{selector, fieldSteps(fieldPath)})
	}
}

// lockCopied rules out edits to what any overlay copies from an object, since overlays share their bases' lines.
func (r *Repository) lockCopied(object *yamltree.Node, name string) *yamltree.Node {
	kind := object.Str("kind")
	for _, field := range slices.Concat(r.copied[kind], r.copied[""]) {
		if isNamed(field.selector, kind, name) {
			object = changeAt(object, field.steps, func(n *yamltree.Node) *yamltree.Node { return n.Move(yamltree.Place.ReadOnly) })
		}
	}
	return object
}

var fieldStep = regexp.MustCompile(`\[[^\]]*\]|(?:\\\.|[^.\[])+`)

// fieldSteps splits a path such as spec.containers.[name=app].ports[0].
func fieldSteps(fieldPath string) []string {
	steps := fieldStep.FindAllString(fieldPath, -1)
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.Trim(step, "[]"), `\.`, ".")
	}
	return steps
}

// changeAt returns n with each value at the end of a path passed through change.
func changeAt(n *yamltree.Node, steps []string, change func(*yamltree.Node) *yamltree.Node) *yamltree.Node {
	if len(steps) == 0 {
		return change(n)
	}
	out := *n
	out.Fields, out.Items = slices.Clone(n.Fields), slices.Clone(n.Items)
	for i, f := range out.Fields {
		if f.Key == steps[0] {
			out.Fields[i].Value = changeAt(f.Value, steps[1:], change)
		}
	}
	key, value, selects := strings.Cut(steps[0], "=")
	for i, item := range out.Items {
		if steps[0] == strconv.Itoa(i) || steps[0] == "*" || selects && item.Str(key) == value {
			out.Items[i] = changeAt(item, steps[1:], change)
		}
	}
	return &out
}
