package gitops

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/gracelint/gracelint/internal/manifests/helm"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// This follows Argo CD's docs/user-guide/helm.md and multiple_sources.md.

const argoYourself = "pipe `argocd app manifests` to `gracelint -`"

// sources returns an Application's sources. The list, if there is one, takes the place of the single one.
func sources(spec *yamltree.Node) []*yamltree.Node {
	if list := spec.Get("sources").Elements(); len(list) > 0 {
		return list
	}
	if source := spec.Get("source"); source.IsSet() {
		return []*yamltree.Node{source}
	}
	return nil
}

// application reads an Application that is written in file.
func (r *reader) application(object *yamltree.Node, file string) {
	spec := object.Get("spec")
	r.list(spec.Field("sources"))
	for _, source := range sources(spec) {
		if chart := source.Field("chart"); chart.Value.Str() != "" {
			r.skipChart(chart.At)
			continue
		}
		folder := source.Field("path")
		if !folder.Value.IsScalar() {
			// It only lends its files to another source.
			continue
		}
		root, exists := r.root(file, folder.Value.Text)
		dir := path.Join(root, folder.Value.Text)
		source, ok := r.overridden(source, dir, nameOf(object))
		switch {
		case !ok:
		case !r.Charts.Has(dir) && source.Get("helm") != nil:
			r.skipChart(folder.At)
		case !exists:
			r.skip(folder.At, "the folder "+folder.Value.Text+" that this Application deploys is not in the repository", "check the repository that has it")
		case source.Get("plugin") != nil:
			r.skip(source.Field("plugin").At, "the Application's plugin is not run", argoYourself)
		case r.Charts.Has(dir) && source.Get("kustomize") == nil && source.Get("directory") == nil:
			options := source.Get("helm")
			release := Release{Chart: dir, At: folder.At.Position}
			release.Release = cmp.Or(options.Str("releaseName"), nameOf(object))
			release.Namespace = cmp.Or(options.Str("namespace"), spec.Str("destination", "namespace"))
			if r.argoFiles(&release, spec, source, root) && r.argoValues(&release, options) {
				r.add(release, "Application", nameOf(object), file)
			}
		default:
			r.folder(dir, source.Get("kustomize"), argoYourself)
		}
	}
}

// overridden lays the files of parameters in a source's folder over it (mergeSourceParameters). It reports false if one is broken.
func (r *reader) overridden(source *yamltree.Node, dir, name string) (*yamltree.Node, bool) {
	for _, base := range []string{".argocd-source.yaml", ".argocd-source-" + name + ".yaml"} {
		if _, listed := slices.BinarySearch(r.Files, path.Join(dir, base)); !listed {
			continue
		}
		var docs []*yamltree.Node
		file, err := yamltree.ReadFile(r.FS, path.Join(dir, base))
		if err == nil {
			docs, err = file.Parse(yamltree.Kubectl)
		}
		if err != nil {
			r.Add(yamltree.AsError(path.Join(dir, base), err).Report())
			return nil, false
		}
		if len(docs) > 0 && docs[0].Is(yamltree.Map) {
			source = yamltree.Merge(source, docs[0], nil)
		}
	}
	return source, true
}

// argoFiles reads valueFiles, which go on top of values.yaml.
func (r *reader) argoFiles(release *Release, spec, source *yamltree.Node, root string) bool {
	optional := source.Get("helm", "ignoreMissingValueFiles").IsTrue()
	for _, entry := range r.list(source.Get("helm").Field("valueFiles")) {
		name := path.Join(release.Chart, entry.Text)
		first, rest, _ := strings.Cut(entry.Text, "/")
		lender := slices.IndexFunc(sources(spec), func(s *yamltree.Node) bool { return "$"+s.Str("ref") == first })
		elsewhere := strings.Contains(entry.Text, "://")
		if lender >= 0 || first == "" {
			name = path.Join(root, rest)
			elsewhere = lender >= 0 && repositoryOf(sources(spec)[lender]) != repositoryOf(source) && len(r.matching(name)) == 0
		}
		if elsewhere {
			release.Values = append(release.Values, r.unread(entry.At, "this values file is not in the repository")...)
			continue
		}
		if len(release.Values) == 0 && name == path.Join(release.Chart, "values.yaml") && len(r.matching(name)) > 0 {
			// The chart has these anyway.
			continue
		}
		names := r.matching(name)
		if len(names) == 0 {
			names = []string{name}
		}
		for _, name := range names {
			values, ok := r.valuesFile(entry, name, optional)
			if !ok {
				return false
			}
			release.Values = append(release.Values, values...)
		}
	}
	return true
}

func repositoryOf(source *yamltree.Node) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(source.Str("repoURL")), "/"), ".git")
}

// matching returns, in order, the files that a name or a glob stands for.
func (r *reader) matching(pattern string) []string {
	fixed := pattern
	if i := strings.IndexAny(pattern, "*?["); i >= 0 {
		fixed = pattern[:i]
	}
	var names []string
	for i, _ := slices.BinarySearch(r.Files, fixed); i < len(r.Files) && strings.HasPrefix(r.Files[i], fixed); i++ {
		// Braces could make a glob take exponential time.
		if r.Files[i] == pattern || fixed != pattern && !strings.Contains(pattern, "{") && doublestar.MatchUnvalidated(pattern, r.Files[i]) {
			names = append(names, r.Files[i])
		}
	}
	return names
}

// argoValues reads the values that are written out, and the parameters that beat them.
func (r *reader) argoValues(release *Release, options *yamltree.Node) bool {
	read, inline := r.embedded, options.Get("values")
	if object := options.Get("valuesObject"); object.IsSet() {
		// The string is then ignored whole (ValuesYAML).
		read, inline = r.mapping, object
	}
	values, ok := read(inline)
	release.Values = append(release.Values, values...)
	parameters := r.list(options.Field("parameters"))
	// Helm applies each --set before any --set-string.
	for _, asString := range []bool{false, true} {
		for _, parameter := range parameters {
			if name := parameter.Str("name"); name != "" && parameter.Get("forceString").IsTrue() == asString {
				value := cmp.Or(parameter.Get("value"), yamltree.Text("", parameter.At.ReadOnly()))
				release.Values = append(release.Values, helm.Values{Path: name, Tree: value, AsString: asString})
			}
		}
	}
	for _, parameter := range options.Get("fileParameters").Elements() {
		if name := parameter.Str("name"); name != "" {
			value := unknownValue(parameter.At)
			release.Values = append(release.Values, helm.Values{Path: name, Tree: value, AsString: true})
		}
	}
	return ok
}
