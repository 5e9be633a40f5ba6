package kustomize

import (
	"fmt"
	"slices"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A transformer is an entry of transformers: a patch, replacements, or else the
// configuration of a built-in that reads no file.
type transformer struct {
	patch        *patch
	replacements []*yamltree.Node
	config       *yamltree.Node
}

var (
	plainTransformers = []string{
		"AnnotationsTransformer", "ImageTagTransformer", "LabelTransformer", "NamespaceTransformer",
		"PrefixSuffixTransformer", "PrefixTransformer", "SuffixTransformer",
	}
	// idleTransformers change nothing that bears on shutdown.
	idleTransformers = []string{"HashTransformer", "SortOrderTransformer"}
)

func (l *layer) loadPlugins() {
	for _, entry := range l.entries("helmCharts", "helmChartInflationGenerator") {
		l.skip(entry.At.Position, "Kustomize renders this chart by running helm, and nothing is run", "pipe `kustomize build --enable-helm` to `gracelint -`")
		l.partial = true
	}
	for _, entry := range l.entries("generators") {
		configs, ok := l.pluginConfigs(entry)
		l.partial = l.partial || !ok
		for _, config := range configs {
			if kind := builtin(config); kind == "ConfigMapGenerator" || kind == "SecretGenerator" {
				l.addGenerator(kind[:len(kind)-len("Generator")], yamltree.Merge(config.Get("metadata"), config, nil))
			} else {
				l.skipPlugin(entry, config)
				l.partial = true
			}
		}
	}
	for _, entry := range l.entries("transformers") {
		configs, ok := l.pluginConfigs(entry)
		l.blocked = l.blocked || !ok
		for _, config := range configs {
			l.addTransformer(entry, config)
		}
	}
}

// builtin returns the kind of a built-in plugin, and "" for any other.
func builtin(config *yamltree.Node) string {
	if config.Str("apiVersion") != "builtin" {
		return ""
	}
	return config.Str("kind")
}

func (l *layer) skipPlugin(entry, config *yamltree.Node) {
	l.skip(entry.At.Position, fmt.Sprintf("the plugin %s is not run", config.Str("kind")), buildYourself)
}

// pluginConfigs reads an entry that is a configuration, a file of them, or a kustomization that lists such files.
func (l *layer) pluginConfigs(entry *yamltree.Node) ([]*yamltree.Node, bool) {
	if isInline(entry) {
		return l.inline(entry)
	}
	name, info := l.locate(entry)
	if info == nil {
		return nil, false
	}
	if !info.IsDir() {
		return l.parse(name)
	}
	folder := l.folder(entry)
	if folder == nil {
		return nil, false
	}
	var configs []*yamltree.Node
	simple := !folder.blocked && !folder.partial && len(folder.uses)+len(folder.patches)+len(folder.transformers) == 0
	for _, r := range folder.resources {
		configs = append(configs, r.objects...)
	}
	if !simple {
		l.skip(entry.At.Position, "plugins that a kustomization builds are not run", buildYourself)
		return nil, false
	}
	return configs, true
}

func (l *layer) addTransformer(entry, config *yamltree.Node) {
	switch kind := builtin(config); {
	case kind == "PatchTransformer", kind == "PatchJson6902Transformer", kind == "PatchStrategicMergeTransformer":
		for _, file := range config.Get("paths").Elements() {
			l.addPatchTransformers(l.patchEntry(file))
		}
		l.addPatchTransformers(l.patchEntry(config))
	case kind == "ReplicaCountTransformer":
		l.addPatchTransformers(replicaPatch(config.Get("replica")))
	case kind == "ReplacementTransformer":
		l.transformers = append(l.transformers, transformer{replacements: l.readReplacements(config.Get("replacements").Elements())})
	case slices.Contains(plainTransformers, kind):
		l.transformers = append(l.transformers, transformer{config: config})
	case !slices.Contains(idleTransformers, kind):
		l.skipPlugin(entry, config)
		l.blocked = true
	}
}

func (l *layer) addPatchTransformers(patches []patch) {
	for _, p := range patches {
		l.transformers = append(l.transformers, transformer{patch: &p})
	}
}

// readReplacements reads in the entries that name a file, and leaves each only its source and targets.
func (l *layer) readReplacements(entries []*yamltree.Node) []*yamltree.Node {
	var replacements []*yamltree.Node
	for _, entry := range entries {
		docs := []*yamltree.Node{entry}
		if entry.Str("path") != "" {
			var ok bool
			docs, ok = l.file(entry.Get("path"))
			l.blocked = l.blocked || !ok
		}
		for _, doc := range docs {
			for _, r := range append([]*yamltree.Node{doc}, doc.Items...) {
				l.repo.noteCopied(r.Get("source"), r.Str("source", "fieldPath"))
				if kept := pick(r, "source", "sourceValue", "targets"); mayReachPods(r) {
					replacements = append(replacements, kept)
				}
			}
		}
	}
	return replacements
}

// mayReachPods reports whether a replacement has a target that bears on shutdown, or could feed one.
func mayReachPods(replacement *yamltree.Node) bool {
	return slices.ContainsFunc(replacement.Get("targets").Elements(), func(target *yamltree.Node) bool {
		return matters(target.Str("select", "kind"))
	})
}

// pick returns a mapping of those of n's entries that have one of the keys.
func pick(n *yamltree.Node, keys ...string) *yamltree.Node {
	out := &yamltree.Node{Kind: yamltree.Map, At: n.At}
	for _, key := range keys {
		if f := n.Field(key); f.Value.IsSet() {
			out.Fields = append(out.Fields, f)
		}
	}
	return out
}
