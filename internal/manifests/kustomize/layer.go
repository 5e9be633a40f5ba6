package kustomize

import (
	"encoding/base64"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A layer is one kustomization, with all the files that it names read in.
type layer struct {
	repo *Repository
	dir  string
	// at is its resources key, or else its first.
	at     yamltree.Place
	config types.Kustomization
	tree   *yamltree.Node

	resources  []resource
	components []*layer
	generators []generator
	patches    []patch
	// latePatches run after names and labels have changed, and before images and replacements.
	latePatches    []patch
	replacements   []*yamltree.Node
	transformers   []transformer
	configurations []*yamltree.Node
	// uses lists the layers that it builds on in any way.
	uses []*layer

	reading manifests.Reading
	// partial is true if some of its objects are missing, and blocked if something
	// is missing that could change the others.
	partial, blocked bool
}

// A resource is a base, or the objects of a file.
type resource struct {
	base    *layer
	objects []*yamltree.Node
}

// documents is a file that has been read, and is parsed on demand.
type documents struct {
	file   *yamltree.File
	nodes  []*yamltree.Node
	err    error
	parsed bool
}

func (r *Repository) read(name string) *documents {
	if r.documents[name] == nil {
		d := &documents{}
		d.file, d.err = yamltree.ReadFile(r.fsys, name)
		r.documents[name] = d
	}
	return r.documents[name]
}

func (d *documents) parse() ([]*yamltree.Node, error) {
	if d.err == nil && !d.parsed {
		d.parsed = true
		for _, doc := range d.file.Documents() {
			node, err := parseDocument(doc)
			if d.err = err; err != nil {
				break
			}
			if node.IsSet() {
				d.nodes = append(d.nodes, node)
			}
		}
	}
	return d.nodes, d.err
}

var definitionName = regexp.MustCompile(`(?m)^  name: *["']?([\w.-]+)`)

// parseDocument keeps only the name of a custom resource definition, which is all that replacements use.
func parseDocument(doc yamltree.Document) (*yamltree.Node, error) {
	if !manifests.MayMatter(doc.Text) {
		if m := definitionName.FindStringSubmatch(doc.Text); m != nil {
			at := doc.Start()
			return yamltree.Mapping(
				yamltree.Entry("apiVersion", yamltree.Text("apiextensions.k8s.io/v1", at)),
				yamltree.Entry("kind", yamltree.Text(definitionKind, at)),
				yamltree.Entry("metadata", yamltree.Mapping(yamltree.Entry("name", yamltree.Text(m[1], at)))),
			), nil
		}
	}
	return doc.Parse(yamltree.Strict)
}

// layer returns the kustomization in dir, or nil if it has none.
func (r *Repository) layer(dir string) *layer {
	if l, tried := r.layers[dir]; tried {
		return l
	}
	r.layers[dir] = nil
	for i, base := range konfig.RecognizedKustomizationFileNames() {
		name := path.Join(dir, base)
		if _, err := fs.Stat(r.fsys, name); err != nil {
			continue
		}
		l := &layer{repo: r, dir: dir, at: yamltree.Place{Position: finding.Position{File: name}}}
		docs, ok := l.parse(name)
		if len(docs) > 0 && isOtherObject(docs[0]) {
			// Flux has a kind of the same name, and its files are often named for it.
			delete(r.documents, name)
			return nil
		}
		r.layers[dir] = l
		if l.blocked = !ok; len(docs) > 0 {
			l.load(docs[0])
		}
		for _, other := range konfig.RecognizedKustomizationFileNames()[i+1:] {
			if _, err := fs.Stat(r.fsys, path.Join(dir, other)); err == nil {
				l.fail(l.at, "Kustomize refuses a folder with two kustomizations, and this one also has "+other)
			}
		}
		return l
	}
	return nil
}

// isOtherObject tells an object in a file that is named like a kustomization from one with a mistyped apiVersion.
func isOtherObject(doc *yamltree.Node) bool {
	version := doc.Str("apiVersion")
	if version == "" || strings.HasPrefix(version, "kustomize.config.k8s.io/") {
		return false
	}
	return doc.Get("spec") != nil || !slices.Contains([]string{"", types.KustomizationKind, types.ComponentKind}, doc.Str("kind"))
}

func (l *layer) isComponent() bool { return l.tree.Str("kind") == types.ComponentKind }

// isEmpty follows CheckEmpty. Flux lets such a kustomization pass, unless another builds on it.
func (l *layer) isEmpty() bool {
	return !l.blocked && !slices.ContainsFunc(l.tree.Entries(), func(f yamltree.Field) bool {
		return f.Value.IsSet() && f.Key != "apiVersion" && f.Key != "kind"
	})
}

// parse reads a file of YAML, and reports why if it cannot.
func (l *layer) parse(name string) ([]*yamltree.Node, bool) {
	d := l.repo.read(name)
	nodes, err := d.parse()
	switch {
	case d.file != nil && (manifests.HasDirectives(d.file) || err != nil && manifests.IsTemplate(d.file.Text)):
		l.skip(finding.Position{File: name}, "this file is another tool's template", "render it, and "+buildYourself)
	case err != nil:
		l.reading.Report.Add(yamltree.AsError(name, err).Report())
	default:
		l.reading.Files = append(l.reading.Files, name)
		return nodes, true
	}
	return nil, false
}

func (l *layer) skip(at finding.Position, reason, remedy string) {
	l.reading.Skipped = append(l.reading.Skipped, finding.Skip{Pos: at, Reason: reason, Remedy: remedy})
}

// refuse reports a fault that keeps Kustomize from building, though the rest can still be checked.
func (l *layer) refuse(at yamltree.Place, why string) {
	l.reading.Errors = append(l.reading.Errors, finding.Error{Pos: at.Position, Message: "Kustomize cannot build the overlay: " + why})
}

func (l *layer) fail(at yamltree.Place, message string) {
	l.reading.Errors = append(l.reading.Errors, finding.Error{Pos: at.Position, Message: message})
	l.blocked = true
}

func (l *layer) load(tree *yamltree.Node) {
	l.tree, l.at = tree, tree.At
	if f := tree.Field("resources"); f.Value != nil {
		l.at = f.At
	}
	// Patches are read from the tree, which also takes the bare paths of Kustomize 4.
	data, err := tree.Without("patches").Encode()
	if err == nil {
		err = l.config.Unmarshal(data)
	}
	if err != nil {
		// Its entries are still followed, so that its patches and bases are not judged alone.
		l.fail(l.at, strings.Replace(err.Error(), "Kustomization: json:", "kustomization:", 1))
	}
	l.config.FixKustomization()
	if faults := l.config.EnforceFields(); len(faults) > 0 {
		l.fail(tree.At, "invalid kustomization: "+faults[0])
	}

	for _, entry := range l.entries("resources", "bases") {
		l.addResource(entry)
	}
	for _, entry := range l.entries("components") {
		component := l.folder(entry)
		l.components, l.blocked = append(l.components, component), l.blocked || component == nil
	}
	for _, entry := range l.entries("configMapGenerator") {
		l.addGenerator("ConfigMap", entry)
	}
	for _, entry := range l.entries("secretGenerator") {
		l.addGenerator("Secret", entry)
	}
	for _, entry := range l.entries("patchesStrategicMerge", "patches") {
		l.patches = append(l.patches, l.patchEntry(entry)...)
	}
	for _, entry := range l.entries("patchesJson6902") {
		l.latePatches = append(l.latePatches, l.patchEntry(entry)...)
	}
	for _, entry := range l.entries("replicas") {
		l.latePatches = append(l.latePatches, replicaPatch(entry)...)
	}
	for _, entry := range l.entries("vars") {
		l.repo.noteCopied(entry.Get("objref"), fieldOfVar(entry))
	}
	l.replacements = l.readReplacements(l.entries("replacements"))
	for _, entry := range l.entries("configurations") {
		docs, ok := l.file(entry)
		l.configurations, l.partial = append(l.configurations, docs...), l.partial || !ok
	}
	l.loadPlugins()
}

// entries returns the items of the lists under keys, in any letter case as Kustomize does.
func (l *layer) entries(keys ...string) []*yamltree.Node {
	var items []*yamltree.Node
	for _, key := range keys {
		for _, f := range l.tree.Entries() {
			if strings.EqualFold(f.Key, key) {
				items = append(items, f.Value.Elements()...)
			}
		}
	}
	return items
}

func (l *layer) addResource(entry *yamltree.Node) {
	name, info := l.locate(entry)
	switch {
	case info == nil:
		l.partial = true
	case info.IsDir():
		base := l.folder(entry)
		l.resources, l.partial = append(l.resources, resource{base: base}), l.partial || base == nil
	default:
		docs, ok := l.parse(name)
		objects := flatten(docs)
		l.resources, l.partial = append(l.resources, resource{objects: objects}), l.partial || !ok
		for _, object := range objects {
			if object.Str("kind") == "" && len(object.Fields) > 0 {
				l.refuse(object.At, "this object has no kind")
			} else if !matters(object.Str("kind")) {
				// The others are checked once they are built, since a patch may change them.
				l.reading.Report.Add(manifests.Refusals(object))
			}
		}
	}
}

// flatten unwraps lists, and blanks Secrets so that no error or replacement can show their values.
func flatten(docs []*yamltree.Node) []*yamltree.Node {
	var objects []*yamltree.Node
	for _, doc := range docs {
		switch kind := doc.Str("kind"); {
		case strings.HasSuffix(kind, "List") && doc.Get("items") != nil:
			objects = append(objects, flatten(doc.Get("items").Elements())...)
		case kind == "Secret":
			objects = append(objects, blank(doc))
		case doc.Is(yamltree.Map):
			objects = append(objects, doc)
		}
	}
	return objects
}

// secretValue is a placeholder, so whatever it is copied to is unknown.
const secretValue = "${SECRET}"

var encodedSecretValue = base64.StdEncoding.EncodeToString([]byte(secretValue))

func blank(secret *yamltree.Node) *yamltree.Node {
	for _, key := range []string{"data", "stringData"} {
		if f := secret.Field(key); f.Value != nil {
			f.Value = f.Value.Rewrite(func(key string, n *yamltree.Node) {
				if n.IsScalar() && key != directiveKey {
					n.Kind, n.Text = yamltree.String, secretValue
				}
			})
			secret = secret.With(f)
		}
	}
	return secret
}
