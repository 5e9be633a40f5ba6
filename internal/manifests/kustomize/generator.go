package kustomize

import (
	"path"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A generator makes a ConfigMap or a Secret.
type generator struct {
	kind string
	// entry holds its name, namespace, behavior and options.
	entry *yamltree.Node
	// data has the keys and values from all its sources.
	data *yamltree.Node
	// open is true if a source is missing.
	open bool
}

func (l *layer) addGenerator(kind string, entry *yamltree.Node) {
	g := generator{kind: kind, entry: entry, data: &yamltree.Node{Kind: yamltree.Map, At: entry.At}}
	index := map[string]int{}
	set := func(key string, n *yamltree.Node) {
		if kind == "Secret" || len(n.Text) > manifests.MaxValueSize || control.MatchString(n.Text) {
			n.Text, n.Unknown = secretValue, true
		}
		if _, ok := index[key]; !ok {
			index[key] = len(g.data.Fields)
			g.data.Fields = append(g.data.Fields, yamltree.Field{})
		}
		g.data.Fields[index[key]] = yamltree.Entry(key, n)
	}
	for _, source := range append([]*yamltree.Node{entry.Get("env")}, entry.Get("envs").Elements()...) {
		if !source.IsScalar() {
			continue
		}
		file := l.generatorFile(&g, source)
		if file == nil {
			continue
		}
		offset := 0
		for line := range strings.Lines(file.Text) {
			key, value, _ := strings.Cut(strings.TrimRight(strings.TrimLeft(line, " \t"), "\r\n"), "=")
			if key != "" && key[0] != '#' {
				set(key, yamltree.Text(value, file.Place(offset).ReadOnly()))
			}
			if offset += len(line); len(index) > yamltree.MaxValues {
				break
			}
		}
	}
	for _, literal := range entry.Get("literals").Elements() {
		key, value, _ := strings.Cut(literal.Text, "=")
		if n := len(value); n >= 2 && value[0] == value[n-1] && strings.ContainsAny(value[:1], `"'`) {
			value = value[1 : n-1]
		}
		text := yamltree.Text(value, literal.At.ReadOnly())
		text.Lines = literal.Lines
		set(key, text)
	}
	for _, source := range entry.Get("files").Elements() {
		key, name, named := strings.Cut(source.Text, "=")
		if !named {
			key, name = path.Base(source.Text), source.Text
		}
		if file := l.generatorFile(&g, yamltree.Text(name, source.At)); file != nil {
			text := file.Scalar()
			text.Text = strings.ToValidUTF8(text.Text, "?")
			set(key, text)
		}
	}
	l.generators = append(l.generators, g)
}

// generatorFile reads a source of a generator. Those of a Secret are not opened.
func (l *layer) generatorFile(g *generator, source *yamltree.Node) *yamltree.File {
	if g.kind == "ConfigMap" {
		if name, info := l.locate(source); info != nil {
			d := l.repo.read(name)
			if d.file != nil {
				return d.file
			}
			l.skip(source.At.Position, name+" cannot be read: "+yamltree.AsError(name, d.err).Message, buildYourself)
		}
	}
	g.open = true
	return nil
}
