package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

func (l *chartLoader) loadSubcharts(f folder, b *bundle, depth int) error {
	folders := map[string]folder{}
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		rest, ok := strings.CutPrefix(name, "charts/")
		if !ok || strings.IndexAny(rest, "_.") == 0 {
			continue
		}
		if sub, inner, ok := strings.Cut(rest, "/"); ok {
			if folders[sub].files == nil {
				folders[sub] = folder{dir: path.Join(f.dir, "charts", sub), packed: f.packed, files: map[string]func() ([]byte, error){}}
			}
			folders[sub].files[inner] = f.files[name]
		} else if path.Ext(rest) == ".tgz" {
			unpacked, err := l.unpack(f, name, b)
			if err != nil {
				return err
			}
			folders[rest] = unpacked
		}
	}
	add := func(sub folder) error {
		if sub.files[chartFile] == nil {
			return nil
		}
		loaded, err := l.load(sub, depth+1)
		b.subs = append(b.subs, loaded)
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		if err := add(folders[name]); err != nil {
			return err
		}
	}
	for _, dep := range b.dependencies {
		local, isLocal := strings.CutPrefix(dep.Str("repository"), "file://")
		if dir := path.Join(f.dir, local); isLocal && f.packed == nil && fs.ValidPath(dir) && b.sub(dep.Str("name")) == nil {
			if err := add(l.folder(dir)); err != nil {
				return err
			}
		}
		if b.sub(dep.Str("name")) == nil {
			l.missing = append(l.missing, dep)
		}
	}
	return nil
}

// unpack opens a packed subchart. Its findings sit on the entry that depends on it.
func (l *chartLoader) unpack(f folder, name string, parent *bundle) (folder, error) {
	data, err := l.read(f, name)
	if err != nil {
		return folder{}, err
	}
	// Helm bounds the bytes of the members, but not their number.
	if zipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		size, _ := io.CopyN(io.Discard, zipped, MaxChartSize+1) // Helm reports a broken archive, next.
		if l.size += int(size); l.size > MaxChartSize {
			return folder{}, pastLimit("with "+strings.ReplaceAll(name, "%", "%%")+" unpacked, the chart is larger than the limit of %d MiB", MaxChartSize>>20)
		}
	}
	members, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return folder{}, f.wrap(name, fmt.Errorf("invalid packed chart: %w", err))
	}
	out := folder{packed: f.packed, files: map[string]func() ([]byte, error){}}
	if out.packed == nil {
		out.packed = &yamltree.Place{Position: finding.Position{File: path.Join(f.dir, name)}}
		for _, dep := range parent.dependencies {
			if strings.HasPrefix(path.Base(name), dep.Str("name")+"-") {
				out.packed = &dep.At
			}
		}
	}
	for _, member := range members {
		out.files[member.Name] = func() ([]byte, error) { return member.Data, nil }
	}
	return out, nil
}

func (b *bundle) sub(name string) *bundle {
	for _, sub := range b.subs {
		if sub.name == name {
			return sub
		}
	}
	return nil
}

// aliases returns the keys of the values that a subchart is installed under.
func (b *bundle) aliases(sub *bundle) []string {
	var names []string
	for _, dep := range b.dependencies {
		if dep.Str("name") == sub.name {
			names = append(names, cmp.Or(dep.Str("alias"), sub.name))
		}
	}
	if len(names) == 0 {
		return []string{sub.name}
	}
	return names
}

// expanded counts charts, values and bytes as Helm will hold them: once for each alias.
func (b *bundle) expanded() (charts, values, size float64) {
	charts, values = 1, float64(b.values.Count())
	for _, file := range b.files {
		size += float64(len(file.Data))
	}
	for _, sub := range b.subs {
		n := float64(len(b.aliases(sub)))
		c, v, s := sub.expanded()
		charts, values, size = charts+n*c, values+n*(v+c*float64(b.values.Get("global").Count())), size+n*s
	}
	return charts, values, size
}

// chart loads a fresh chart, since Helm changes one as it works out the dependencies.
func (b *bundle) chart() (*chart.Chart, error) {
	c, err := loader.LoadFiles(b.files)
	if err != nil {
		return nil, err
	}
	for _, sub := range b.subs {
		loaded, err := sub.chart()
		if err != nil {
			return nil, fmt.Errorf("subchart %s: %w", sub.name, err)
		}
		c.AddDependency(loaded)
	}
	return c, nil
}

// origins lays values over the chart's own as Helm does, keeping where each is written.
func (b *bundle) origins(over *yamltree.Node) *yamltree.Node {
	tree := yamltree.Merge(b.values, over, nil)
	if !tree.Is(yamltree.Map) {
		tree = &yamltree.Node{Kind: yamltree.Map}
	}
	global := tree.Field("global")
	for _, sub := range b.subs {
		for _, alias := range b.aliases(sub) {
			f := tree.Field(alias)
			if global.Value != nil {
				f.Value = yamltree.Merge(f.Value, &yamltree.Node{Kind: yamltree.Map, Fields: []yamltree.Field{global}}, nil)
			}
			f.Key, f.Value = alias, sub.origins(f.Value)
			tree = tree.With(f)
		}
	}
	return tree
}
