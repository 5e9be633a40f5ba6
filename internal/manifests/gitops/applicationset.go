package gitops

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

const listYourself = argoYourself + " for each Application"

// applicationSet reads the Application of each element of a list generator (Generators-List.md).
func (r *reader) applicationSet(object *yamltree.Node) {
	spec := object.Get("spec")
	for _, generator := range r.list(spec.Field("generators")) {
		list := generator.Get("list")
		template := yamltree.Merge(spec.Get("template"), overrides(list.Get("template")), nil)
		switch {
		case template == nil || len(generator.Fields) == 0:
		case list == nil && r.deploysNoChart(template, object.At.File):
			r.application(template, object.At.File)
		case list == nil:
			r.skip(generator.At, "only the list generator of an ApplicationSet is expanded, and this one is "+generator.Fields[0].Key, listYourself)
		case list.Get("elementsYaml").IsSet() || generator.Get("selector").IsSet() || spec.Get("templatePatch").IsSet():
			r.skip(generator.At, "an ApplicationSet with elementsYaml, a selector or a templatePatch is not expanded", listYourself)
		default:
			r.expand(template, r.list(list.Field("elements")), spec.Get("goTemplate").IsTrue(), object.At.File)
		}
	}
}

// overrides returns a generator's own template without the empty fields that the schema makes it spell out.
func overrides(template *yamltree.Node) *yamltree.Node {
	return template.Rewrite(func(_ string, n *yamltree.Node) {
		n.Fields = slices.DeleteFunc(n.Fields, func(f yamltree.Field) bool { return f.Value.Text == "" && len(f.Value.Fields)+len(f.Value.Items) == 0 })
	})
}

// deploysNoChart reports whether a template's sources are folders of the repository that no parameter changes.
func (r *reader) deploysNoChart(template *yamltree.Node, file string) bool {
	return !slices.ContainsFunc(sources(template.Get("spec")), func(source *yamltree.Node) bool {
		root, exists := r.root(file, source.Str("path"))
		return source.Str("path") == "" || !exists || r.Charts.Has(path.Join(root, source.Str("path")))
	})
}

func (r *reader) expand(template *yamltree.Node, elements []*yamltree.Node, goTemplate bool, file string) {
	for _, element := range elements {
		if r.expanded > yamltree.MaxFileValues {
			r.skip(element.At, fmt.Sprintf("the ApplicationSets grow past the limit of %d values, so the rest are not expanded", yamltree.MaxFileValues), listYourself)
			return
		}
		r.application(template.Rewrite(func(_ string, n *yamltree.Node) {
			if strings.Contains(n.Text, "{{") && r.expanded <= yamltree.MaxFileValues {
				r.fill(n, element, goTemplate)
			}
			if r.expanded++; n.IsScalar() {
				r.expanded += n.Count()
			}
		}), file)
	}
}

var (
	action = regexp.MustCompile(`\{\{.*?\}\}`)
	// plainField matches the actions of a Go template that are traced to their parameter: a field, perhaps in quotes.
	plainField = regexp.MustCompile(`\{\{ *\.([\w.]+)( *\| *quote)? *\}\}`)
	// control matches an action that decides which text is kept.
	control = regexp.MustCompile(`\{\{-?\s*(?:if|range|with)\b`)
)

// fill puts an element's parameters into a string. A line that gets one is set where that is.
func (r *reader) fill(n, element *yamltree.Node, goTemplate bool) {
	if goTemplate && strings.Contains(plainField.ReplaceAllString(n.Text, ""), "{{") {
		if text, ok := r.runTemplate(n.Text, element); ok {
			n.Text, n.Lines, n.At = text, nil, n.At.ReadOnly()
			return
		}
	}
	var text strings.Builder
	lines := slices.Clone(n.Lines)
	n.Unknown = n.Unknown || goTemplate && control.MatchString(n.Text)
	for i, line := range slices.Collect(strings.Lines(n.Text)) {
		size := text.Len()
		text.WriteString(action.ReplaceAllStringFunc(line, func(written string) string {
			value, quoted := parameter(written, element, goTemplate)
			size += len(value.Str())
			switch {
			case value == nil && !goTemplate:
				return written
			case !value.IsScalar() || size > manifests.MaxValueSize:
				n.Unknown = n.Unknown || n.Lines == nil
				return manifests.Placeholder
			case i < len(lines):
				lines[i] = value.At.ReadOnly()
			case written == n.Text:
				// A parameter may have other uses, so no fix edits it.
				n.At = value.At.ReadOnly()
			}
			if quoted {
				return fmt.Sprintf("%q", value.Text)
			}
			return value.Text
		}))
	}
	n.Text, n.Lines = text.String(), lines
}

// parameter returns the value that an action names, or nil.
func parameter(written string, element *yamltree.Node, goTemplate bool) (value *yamltree.Node, quoted bool) {
	name := strings.TrimSpace(written[len("{{") : len(written)-len("}}")])
	if !goTemplate {
		if key, ok := strings.CutPrefix(name, "values."); ok && element.Get(name) == nil {
			return element.Get("values", key), false
		}
		return element.Get(name), false
	}
	m := plainField.FindStringSubmatch(written)
	if m == nil {
		return nil, false
	}
	return element.Get(strings.Split(m[1], ".")...), m[2] != ""
}
