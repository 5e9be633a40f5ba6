package gitops

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/helm"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// This follows helm-controller's docs/spec/v2/helmreleases.md, and chartutil/values.go in fluxcd/pkg.

func (r *reader) helmRelease(object *yamltree.Node) {
	spec, name, namespace := object.Get("spec"), nameOf(object), object.Str("metadata", "namespace")
	chart := spec.Get("chart", "spec")
	if strings.HasPrefix(object.Str("apiVersion"), manifests.FirstFluxGroup) {
		r.skip(object.At, "a HelmRelease of Flux 1 is not read", renderYourself)
		return
	}
	if ref := spec.Field("chartRef"); ref.Value.IsSet() {
		found := r.find(object, ref.Value.Str("kind"), ref.Value.Str("name"), cmp.Or(ref.Value.Str("namespace"), namespace))
		if chart = found.Get("spec"); chart == nil {
			r.skipChart(ref.At)
		}
	}
	named := chart.Field("chart")
	if named.Value == nil {
		// It is a patch.
		return
	}
	root, _ := r.root(object.At.File, named.Value.Str())
	release := Release{Chart: path.Join(root, named.Value.Str()), At: named.At.Position}
	if kind := chart.Str("sourceRef", "kind"); kind != "GitRepository" && kind != "Bucket" || !r.Charts.Has(release.Chart) {
		r.skipChart(named.At)
		return
	}
	if renderers := spec.Field("postRenderers"); mentions(renderers.Value, shutdownField) {
		r.skip(renderers.At, "the release's postRenderers are not applied, and may change how its pods stop", "pipe `helm get manifest` to `gracelint -`")
		return
	}
	target := spec.Str("targetNamespace")
	release.Release, release.Namespace = cmp.Or(spec.Str("releaseName"), strings.TrimPrefix(target+"-"+name, "-")), cmp.Or(target, namespace)
	if r.fluxDefaults(&release, chart, root) && r.fluxValues(&release, object) {
		r.add(release, "HelmRelease", name, object.At.File)
	}
}

// fluxDefaults reads the files that take the place of values.yaml.
func (r *reader) fluxDefaults(release *Release, chart *yamltree.Node, root string) bool {
	entries := r.list(chart.Field("valuesFiles"))
	if old := chart.Get("valuesFile"); old.Str() != "" {
		// This older field goes on top of values.yaml, and below the others (GetValuesFiles).
		entries = slices.Concat([]*yamltree.Node{yamltree.Text(path.Join(chart.Str("chart"), "values.yaml"), old.At), old}, entries)
	}
	for _, entry := range entries {
		values, ok := r.valuesFile(entry, path.Join(root, entry.Str()), chart.Get("ignoreMissingValuesFiles").IsTrue())
		if !ok {
			return false
		}
		if slices.Contains(values, helm.Values{}) {
			release.Values = values
		} else {
			release.Defaults = append(release.Defaults, values...)
		}
	}
	return true
}

// fluxValues reads valuesFrom and values. An entry with a targetPath beats all else.
func (r *reader) fluxValues(release *Release, object *yamltree.Node) bool {
	var targeted []helm.Values
	for _, from := range r.list(object.Get("spec").Field("valuesFrom")) {
		kind, name := from.Str("kind"), from.Str("name")
		var store, text *yamltree.Node
		if kind == "ConfigMap" {
			store = r.find(object, kind, name, object.Str("metadata", "namespace"))
			text = store.Get("data", cmp.Or(from.Str("valuesKey"), "values.yaml"))
		}
		switch target := from.Str("targetPath"); {
		case kind == "ConfigMap" && text == nil && from.Get("optional").IsTrue():
		case store != nil && !store.Unknown && text == nil:
			r.refuse(from.At, "the release cannot be installed: the ConfigMap has no key "+cmp.Or(from.Str("valuesKey"), "values.yaml"))
			return false
		case target != "":
			targeted = append(targeted, targetedValue(target, cmp.Or(withVariables(text), unknownValue(from.At))))
		case kind == "Secret":
			release.Values = append(release.Values, r.unread(from.At, "the values of a Secret are not read")...)
		case text == nil:
			release.Values = append(release.Values, r.unread(from.At, "the ConfigMap with these values is not in the repository")...)
		default:
			values, ok := r.embedded(text)
			if !ok {
				return false
			}
			release.Values = append(release.Values, values...)
		}
	}
	inline, ok := r.mapping(object.Get("spec", "values"))
	release.Values = slices.Concat(release.Values, inline, targeted)
	return ok
}

// targetedValue takes a value in quotes for a string, as ReplacePathValue does.
func targetedValue(target string, value *yamltree.Node) helm.Values {
	text := value.Text
	if n := len(text); n >= 2 && text[0] == text[n-1] && strings.ContainsAny(text[:1], `"'`) {
		return helm.Values{Path: target, Tree: yamltree.Text(text[1:n-1], value.At.ReadOnly()), AsString: true}
	}
	return helm.Values{Path: target, Tree: value}
}

func (r *reader) fluxKustomization(object *yamltree.Node) {
	spec := object.Get("spec")
	if root, ok := r.root(object.At.File, spec.Str("path")); ok {
		r.folder(path.Join(root, spec.Str("path")), spec, "pipe `flux build kustomization` to `gracelint -`")
	}
}
