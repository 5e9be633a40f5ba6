package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// markPrefix starts the key that each step adds to the objects that it makes or changes.
const markPrefix = "gracelint-step-"

// A step makes an object, or changes one. Steps are numbered in the order they apply.
type step struct {
	object    *yamltree.Node
	patch     *patch
	generator *generator
}

// A stage is an overlay, or one shard of it, written out in memory for Kustomize.
type stage struct {
	*plan
	shard
	fsys  filesys.FileSystem
	steps []step
	files int
	// stores holds the kind and name of each ConfigMap and Secret so far.
	stores map[[2]string]bool
	err    error
}

func newStage(p *plan, part shard) *stage {
	return &stage{plan: p, shard: part, fsys: filesys.MakeFsInMemory(), stores: map[[2]string]bool{}}
}

func (s *stage) build(ctx context.Context, root *layer) ([]object, error) {
	dir := s.layer(root)
	if s.err != nil {
		return nil, s.err
	}
	built, err := run(ctx, s.fsys, "/"+dir)
	if err != nil {
		return nil, err
	}
	var objects []object
	for _, data := range built {
		file, err := yamltree.NewFile(root.at.File, escapeControls(data))
		if err != nil {
			return nil, err
		}
		docs, err := file.Parse(yamltree.Kubectl)
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			objects = append(objects, s.locate(doc, root))
		}
	}
	s.fillVars(objects)
	return objects, nil
}

// control matches the characters that JSON may hold as they are, and YAML may not.
var control = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

func escapeControls(data []byte) []byte {
	return control.ReplaceAllFunc(data, func(c []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(c)[0]) })
}

func (s *stage) check(err error) { s.err = errors.Join(s.err, err) }

func (s *stage) encode(n *yamltree.Node) []byte {
	data, err := n.Encode()
	s.check(err)
	return data
}

// decode fills one of Kustomize's own types, which leaves out whatever else n holds.
func (s *stage) decode(n *yamltree.Node, into any) {
	if n.IsSet() {
		s.check(yaml.Unmarshal(s.encode(n), into))
	}
}

// write stores a file in dir, and returns its name there.
func (s *stage) write(dir string, data []byte) string {
	s.files++
	name := fmt.Sprintf("file%d.yaml", s.files)
	s.check(s.fsys.WriteFile("/"+dir+"/"+name, data))
	return name
}

// mark adds a step, and returns its key.
func (s *stage) mark(st step) string {
	s.steps = append(s.steps, st)
	return markPrefix + strconv.Itoa(len(s.steps)-1)
}

func markField(key string) yamltree.Field {
	return yamltree.Entry(key, yamltree.Text("x", yamltree.Place{}))
}

// layer stages a kustomization, and returns its folder. Only the fields named
// here reach Kustomize: none that holds a path, none that it warns about.
func (s *stage) layer(l *layer) string {
	s.files++
	dir := fmt.Sprintf("layer%d", s.files)
	k := types.Kustomization{
		TypeMeta:   types.TypeMeta{Kind: types.KustomizationKind, APIVersion: types.KustomizationVersion},
		MetaData:   &types.ObjectMeta{Name: dir},
		NamePrefix: l.config.NamePrefix, NameSuffix: l.config.NameSuffix, Namespace: l.config.Namespace,
		Labels: l.config.Labels, CommonAnnotations: l.config.CommonAnnotations,
		GeneratorOptions: l.config.GeneratorOptions,
	}
	if l.isComponent() {
		k.TypeMeta = types.TypeMeta{Kind: types.ComponentKind, APIVersion: types.ComponentVersion}
	}
	if common := l.tree.Get("commonLabels").Entries(); len(common) > 0 {
		label := types.Label{Pairs: map[string]string{}, IncludeSelectors: true}
		for _, f := range common {
			label.Pairs[f.Key] = f.Value.Text
		}
		k.Labels = append(slices.Clip(k.Labels), label)
	}
	k.Resources = s.resources(l, dir)
	for _, config := range l.configurations {
		k.Configurations = append(k.Configurations, s.write(dir, s.encode(config)))
	}
	for _, g := range l.generators {
		if !s.holds(g.kind, g.entry.Str("name")) {
			continue
		}
		if args := s.generator(g); g.kind == "Secret" {
			k.SecretGenerator = append(k.SecretGenerator, types.SecretArgs{GeneratorArgs: args})
		} else {
			k.ConfigMapGenerator = append(k.ConfigMapGenerator, types.ConfigMapArgs{GeneratorArgs: args})
		}
	}
	for _, component := range l.components {
		k.Components = append(k.Components, "../"+s.layer(component))
	}
	for _, p := range l.patches {
		if staged, ok := s.patch(p); ok {
			k.Patches = append(k.Patches, staged)
		}
	}
	if len(l.latePatches) > 0 {
		// Kustomize warns about patchesJson6902. They run as transformers, and what follows them in a layer on top.
		for _, p := range l.latePatches {
			s.addTransformer(&k, dir, transformer{patch: &p})
		}
		below := []string{"../" + s.finish(dir, k)}
		dir += "-rest"
		k = types.Kustomization{TypeMeta: k.TypeMeta, Resources: below}
		if l.isComponent() {
			k.Resources, k.Components = nil, below
		}
	}
	k.Images, k.Replacements = l.config.Images, s.replacementFields(l.replacements)
	for _, t := range l.transformers {
		s.addTransformer(&k, dir, t)
	}
	return s.finish(dir, k)
}

func (s *stage) addTransformer(k *types.Kustomization, dir string, t transformer) {
	if config := s.transformer(t); config != nil {
		k.Transformers = append(k.Transformers, s.write(dir, config))
	}
}

// finish writes the kustomization of dir, and returns dir.
func (s *stage) finish(dir string, k types.Kustomization) string {
	data, err := json.Marshal(k)
	s.check(err)
	s.check(s.fsys.WriteFile("/"+dir+"/kustomization.yaml", escapeControls(data)))
	return dir
}

func (s *stage) resources(l *layer, dir string) []string {
	var entries []string
	for _, r := range l.resources {
		if r.base != nil {
			entries = append(entries, "../"+s.layer(r.base))
		}
		var docs []string
		for _, object := range r.objects {
			kind, name := object.Str("kind"), object.Str("metadata", "name")
			if kind == "" || !s.holds(kind, name) {
				continue
			}
			mark := markField(s.mark(step{object: object}))
			if isStore(kind) {
				// A generator that merges into it keeps only its data and metadata.
				s.stores[[2]string{kind, name}] = true
				annotations := yamltree.Entry("annotations", yamltree.Mapping(mark))
				object = yamltree.Merge(object, yamltree.Mapping(yamltree.Entry("metadata", yamltree.Mapping(annotations))), nil)
			} else {
				object = object.With(mark)
			}
			docs = append(docs, string(s.encode(object)))
		}
		if len(docs) > 0 {
			entries = append(entries, s.write(dir, []byte(strings.Join(docs, "---\n"))))
		}
	}
	return entries
}

func (s *stage) generator(g generator) types.GeneratorArgs {
	args := types.GeneratorArgs{
		Name: g.entry.Str("name"), Namespace: g.entry.Str("namespace"), Behavior: g.entry.Str("behavior"),
		Options: &types.GeneratorOptions{},
	}
	s.decode(g.entry.Get("options"), args.Options)
	id := [2]string{g.kind, args.Name}
	if s.partial && !s.stores[id] && args.Behavior != "" {
		// What it merges into is among the missing parts.
		g.open, args.Behavior = g.open || args.Behavior == "merge", ""
	}
	s.stores[id] = true
	if args.Options.Annotations == nil {
		args.Options.Annotations = map[string]string{}
	}
	args.Options.Annotations[s.mark(step{generator: &g})] = "x"
	for _, f := range g.data.Fields {
		args.LiteralSources = append(args.LiteralSources, f.Key+`="`+f.Value.Text+`"`)
	}
	return args
}

// patch stages a patch, unless its target is not in this stage.
func (s *stage) patch(p patch) (types.Patch, bool) {
	var staged types.Patch
	kind, name := p.kind(), p.name()
	if p.target.IsSet() {
		s.decode(p.target, &staged.Target)
	} else if s.partial {
		// With a target, a patch that matches nothing is no error.
		staged.Target = &types.Selector{}
		staged.Target.Kind, staged.Target.Name = kind, regexp.QuoteMeta(name)
	}
	if kind == definitionKind || !s.holds(kind, name) {
		return staged, false
	}
	s.decode(p.options, &staged.Options)
	key, body := s.mark(step{patch: &p}), *p.body
	if body.Kind == yamltree.List {
		text := func(key, value string) yamltree.Field { return yamltree.Entry(key, yamltree.Text(value, body.At)) }
		body.Items = append(slices.Clip(body.Items), yamltree.Mapping(text("op", "add"), text("path", "/"+key), text("value", "x")))
	} else {
		body = *body.With(markField(key))
	}
	staged.Patch = string(s.encode(&body))
	return staged, true
}

func (s *stage) replacementFields(replacements []*yamltree.Node) []types.ReplacementField {
	fields := make([]types.ReplacementField, len(replacements))
	for i, r := range replacements {
		targets := r.Field("targets")
		kept := &yamltree.Node{Kind: yamltree.List}
		for _, target := range targets.Value.Items {
			if matters(target.Str("select", "kind")) {
				kept.Items = append(kept.Items, target)
			}
		}
		targets.Value = kept
		s.decode(r.With(targets), &fields[i].Replacement)
	}
	return fields
}

// transformer returns the configuration of a built-in, or nil if it has nothing to do.
func (s *stage) transformer(t transformer) []byte {
	config := struct {
		types.TypeMeta
		Metadata types.ObjectMeta `json:"metadata"`
		types.Patch
		Replacements []types.ReplacementField `json:"replacements,omitempty"`
	}{TypeMeta: types.TypeMeta{APIVersion: "builtin"}, Metadata: types.ObjectMeta{Name: fmt.Sprintf("transformer%d", s.files)}}
	switch {
	case t.config != nil:
		// Annotations would make it a function, which Kustomize runs.
		metadata := pick(cmp.Or(t.config.Get("metadata"), t.config), "name", "namespace")
		return s.encode(t.config.With(yamltree.Entry("metadata", metadata)))
	case t.patch != nil:
		var ok bool
		if config.Patch, ok = s.patch(*t.patch); !ok {
			return nil
		}
		config.Kind = "PatchTransformer"
	default:
		config.Kind, config.Replacements = "ReplacementTransformer", s.replacementFields(t.replacements)
	}
	data, err := yaml.Marshal(config)
	s.check(err)
	return data
}
