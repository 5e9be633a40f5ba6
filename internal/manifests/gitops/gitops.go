// Package gitops reads what Flux and Argo CD are told to deploy from the repository:
// the values of each release of a chart, and the kustomizations that they build.
package gitops

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/helm"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

const renderYourself = "pipe `helm template` with its values to `gracelint -`"

// A Release is an install of a chart in the repository.
type Release struct {
	// Chart is the chart's folder.
	Chart string
	helm.Install
	// At is where it names the chart.
	At finding.Position
}

// A Result is what some objects deploy.
type Result struct {
	finding.Report
	Releases []Release
	// Folders are those that are applied as they are, or as their kustomization builds.
	Folders []string
}

// A Repository is what releases are looked up in.
type Repository struct {
	FS fs.FS
	// Files lists its files, sorted.
	Files  []string
	Charts *helm.Repository
	// Plain holds the objects of its plain manifests.
	Plain []*yamltree.Node
	// Excluded reports whether the releases in a file are to be left out.
	Excluded func(name string) bool
}

// A reader reads one set of objects.
type reader struct {
	Repository
	Result
	set manifests.ObjectSet
	// named and plain hold the objects of the set, and those of plain manifests, by kind and name.
	named, plain map[[2]string][]*yamltree.Node
	// names counts the releases that have each name.
	names map[string]int
	// printed holds the releases that each chart has printed, by their place.
	printed map[printedAt][]Release
	// expanded counts the values that ApplicationSets have made.
	expanded int
}

type printedAt struct {
	chart, name string
	at          finding.Position
}

// Read reads the releases in some sets of objects.
func (repository Repository) Read(sets []manifests.ObjectSet) Result {
	r := &reader{Repository: repository, plain: index(repository.Plain), names: map[string]int{}, printed: map[printedAt][]Release{}}
	for _, set := range sets {
		r.set, r.named = set, index(set.Objects)
		for _, object := range set.Objects {
			if !manifests.IsRelease(object) || r.Excluded(r.appliedFrom(object.At.File)) {
				continue
			}
			switch object.Str("kind") {
			case "HelmRelease":
				r.helmRelease(object)
			case "Kustomization":
				r.fluxKustomization(object)
			case "Application":
				r.application(object, object.At.File)
			case "ApplicationSet":
				r.applicationSet(object)
			}
		}
	}
	return r.Result
}

func index(objects []*yamltree.Node) map[[2]string][]*yamltree.Node {
	named := map[[2]string][]*yamltree.Node{}
	for _, object := range objects {
		id := [2]string{object.Str("kind"), object.Str("metadata", "name")}
		named[id] = append(named[id], object)
	}
	return named
}

// find returns the object that another refers to: of several, the one whose file is nearest. It is nil if none is.
func (r *reader) find(from *yamltree.Node, kind, name, namespace string) *yamltree.Node {
	for _, named := range []map[[2]string][]*yamltree.Node{r.named, r.plain} {
		found := slices.DeleteFunc(slices.Clone(named[[2]string{kind, name}]), func(object *yamltree.Node) bool {
			own := object.Str("metadata", "namespace")
			return own != "" && namespace != "" && own != namespace
		})
		for dir := from.At.File; len(found) > 0; dir = path.Dir(dir) {
			near := slices.DeleteFunc(slices.Clone(found), func(object *yamltree.Node) bool {
				return dir != "." && !strings.HasPrefix(object.At.File+"/", dir+"/")
			})
			if len(near) == 1 {
				return near[0]
			}
			if len(near) > 1 || dir == path.Dir(dir) {
				return nil
			}
		}
	}
	return nil
}

// root returns the folder that a release's paths start from, and whether the given one is there.
// That is the top, or a folder above the release's file if the repository is checked as part of another.
func (r *reader) root(file, name string) (string, bool) {
	var roots []string
	for dir := file; dir != path.Dir(dir); dir = path.Dir(dir) {
		roots = append(roots, path.Dir(dir))
	}
	for _, root := range slices.Backward(roots) {
		if info, err := fs.Stat(r.FS, path.Join(root, name)); err == nil && info.IsDir() {
			return root, true
		}
	}
	return ".", false
}

// appliedFrom returns what is applied to bring in an object that is written in file.
func (r *reader) appliedFrom(file string) string {
	switch v := r.set.Variant; v.Source {
	case manifests.SourceKustomize:
		return path.Join(v.Root, "kustomization.yaml")
	case manifests.SourceHelm:
		return path.Join(v.Root, "Chart.yaml")
	default:
		return file
	}
}

// add notes a release, which the object with the given kind and name, in file, asks for.
func (r *reader) add(release Release, kind, name, file string) {
	where := cmp.Or(r.set.Variant.Root, file)
	if v := r.set.Variant; v.Source == manifests.SourceHelm {
		// Most variants of a chart print the same release.
		id := printedAt{v.Root, name, release.At}
		if slices.ContainsFunc(r.printed[id], func(old Release) bool { return old.Chart == release.Chart && old.Same(release.Install) }) {
			return
		}
		if r.printed[id] = append(r.printed[id], release); v.Name != "" && v.Name != "values.yaml" {
			where += " with " + v.Name
		}
	}
	release.File = r.appliedFrom(file)
	release.Name = strings.TrimSpace(kind+" "+name) + " in " + where
	if r.names[release.Name]++; r.names[release.Name] > 1 {
		release.Name += fmt.Sprintf(" #%d", r.names[release.Name])
	}
	r.Releases = append(r.Releases, release)
}

func (r *reader) skip(at yamltree.Place, reason, remedy string) {
	r.Skipped = append(r.Skipped, finding.Skip{Pos: at.Position, Reason: reason, Remedy: remedy})
}

func (r *reader) refuse(at yamltree.Place, message string) {
	r.Errors = append(r.Errors, finding.Error{Pos: at.Position, Message: message})
}

var shutdownField = regexp.MustCompile(`terminationGracePeriodSeconds|lifecycle|\b(?:command|args|env|envFrom)\b`)

// mentions reports whether a key or a value in a tree matches.
func mentions(tree *yamltree.Node, pattern *regexp.Regexp) bool {
	found := false
	tree.Rewrite(func(key string, n *yamltree.Node) {
		found = found || pattern.MatchString(key) || pattern.MatchString(n.Text)
	})
	return found
}

var releaseValues = regexp.MustCompile(`\bvalues(?:From|Files|Object)?\b`)

// folder notes a folder that is deployed with the patches and components in options. Those are not applied.
func (r *reader) folder(dir string, options *yamltree.Node, remedy string) {
	matters := func(tree *yamltree.Node) bool {
		return mentions(tree, shutdownField) || r.Charts.Any() && mentions(tree, releaseValues)
	}
	if patches := options.Field("patches"); matters(patches.Value) {
		r.skip(patches.At, "these patches are not applied, and may change how pods stop", remedy)
		return
	}
	for _, component := range options.Get("components").Elements() {
		for _, name := range r.matching(path.Join(dir, component.Text, "*")) {
			if file, err := yamltree.ReadFile(r.FS, name); err == nil && shutdownField.MatchString(file.Text) {
				r.skip(component.At, "this component is not applied, and may change how pods stop", remedy)
				return
			}
		}
	}
	r.Folders = append(r.Folders, dir)
}

func (r *reader) skipChart(at yamltree.Place) {
	r.skip(at, "the chart of this release is not in the repository", renderYourself)
}

// unread returns the source that stands for values which the repository does not hold.
func (r *reader) unread(at yamltree.Place, why string) []helm.Values {
	r.skip(at, why+", so the grace period is unknown unless stronger values set it", "set the grace period in the release itself, or "+renderYourself)
	return []helm.Values{{}}
}

// valuesFile returns the source for a file that an entry names. It reports false if the release cannot be installed.
func (r *reader) valuesFile(entry *yamltree.Node, name string, optional bool) ([]helm.Values, bool) {
	_, err := fs.Stat(r.FS, name)
	switch {
	case err == nil:
		return []helm.Values{{File: name}}, true
	case entry.Unknown || !fs.ValidPath(name) || manifests.MayBeSupplied(r.FS, name):
		return r.unread(entry.At, "this values file is not in the repository"), true
	case optional:
		return nil, true
	}
	r.refuse(entry.At, "the release cannot be installed: "+name+" cannot be read: "+yamltree.AsError(name, err).Message)
	return nil, false
}

// variable matches what Flux's postBuild, or Argo CD's build environment, fills in.
var variable = regexp.MustCompile(`\$\{[A-Za-z_]|\$ARGOCD_|` + manifests.Placeholder)

// withVariables marks the values that are filled in at the time of the deployment.
func withVariables(tree *yamltree.Node) *yamltree.Node {
	return tree.Rewrite(func(_ string, n *yamltree.Node) {
		n.Unknown = n.Unknown || !strings.Contains(n.Text, "\n") && variable.MatchString(n.Text)
	})
}

// list returns the items of a field, and reports one that is no list.
func (r *reader) list(f yamltree.Field) []*yamltree.Node {
	value := withVariables(f.Value)
	if value.IsSet() && !value.Is(yamltree.List) && !value.Unknown {
		r.refuse(f.At, "Kubernetes refuses this manifest: "+f.Key+" must be a list")
	}
	return value.Elements()
}

// mapping returns the source for values that are written out. It reports false if they are no mapping.
func (r *reader) mapping(tree *yamltree.Node) ([]helm.Values, bool) {
	switch tree = withVariables(tree); {
	case !tree.IsSet():
		return nil, true
	case tree.Is(yamltree.Map):
		return []helm.Values{{Tree: tree}}, true
	case tree.Unknown:
		return r.unread(tree.At, "these values are filled in later"), true
	}
	r.refuse(tree.At, "the release cannot be installed: its values must be a mapping")
	return nil, false
}

// embedded is mapping for values that are written as YAML in a string.
func (r *reader) embedded(text *yamltree.Node) ([]helm.Values, bool) {
	if !text.IsScalar() {
		if text.IsSet() {
			r.refuse(text.At, "the release cannot be installed: these values must be YAML in a string")
		}
		return nil, !text.IsSet()
	}
	docs, err := text.Embedded(yamltree.Kubectl)
	if text.Unknown || err != nil && variable.MatchString(text.Text) {
		return r.unread(text.At, "these values are filled in later"), true
	}
	if err != nil {
		r.Add(yamltree.AsError(text.At.File, err).Report())
		return nil, false
	}
	var all []helm.Values
	for _, doc := range docs {
		values, ok := r.mapping(doc)
		if !ok {
			return nil, false
		}
		all = append(all, values...)
	}
	return all, true
}

// unknownValue returns a value that the repository does not hold.
func unknownValue(at yamltree.Place) *yamltree.Node {
	return &yamltree.Node{Kind: yamltree.String, Text: manifests.Placeholder, Unknown: true, At: at.ReadOnly()}
}

func nameOf(object *yamltree.Node) string {
	return cmp.Or(object.Str("metadata", "name"), object.Str("metadata", "generateName"))
}
