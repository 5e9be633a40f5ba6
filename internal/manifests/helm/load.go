package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// maxSubchartDepth ends charts that depend on themselves.
const maxSubchartDepth = 10

// A folder holds a chart's files: in the repository, or in an archive.
type folder struct {
	// dir is its path in the repository. A packed one has none.
	dir string
	// packed stands for every place in an archive.
	packed *yamltree.Place
	files  map[string]func() ([]byte, error)
}

// A bundle is a chart that has been read and instrumented, ready to be loaded for each variant.
type bundle struct {
	folder    folder
	name      string
	metadata  *yamltree.Node
	values    *yamltree.Node
	files     []*archive.BufferedFile
	templates []*yamltree.File
	subs      []*bundle
	// dependencies are the entries of Chart.yaml or requirements.yaml.
	dependencies []*yamltree.Node
}

// A chartLoader reads one chart with its subcharts.
type chartLoader struct {
	repo    *Repository
	program *program
	reading manifests.Reading
	size    int
	loaded  int
	// mentionsFiles is true once a template or a value may use .Files.
	mentionsFiles bool
	// missing lists the dependencies that are not in the repository.
	missing []*yamltree.Node
	// graceTemplates holds the templates that mention the grace period; "" stands for any helper.
	graceTemplates map[string]bool
}

// folder returns the files below dir that its .helmignore leaves in.
func (l *chartLoader) folder(dir string) folder {
	f := folder{dir: dir, files: map[string]func() ([]byte, error){}}
	rules := ignore.Empty()
	if data, err := fs.ReadFile(l.repo.fsys, path.Join(dir, ignore.HelmIgnore)); err == nil {
		if parsed, err := ignore.Parse(bytes.NewReader(data)); err == nil {
			rules = parsed
		}
	}
	rules.AddDefaults()
	dirs := map[string]bool{".": false}
	var ignored func(name string) bool
	ignored = func(name string) bool {
		parent := path.Dir(name)
		if _, ok := dirs[parent]; !ok {
			dirs[parent] = ignored(parent)
		}
		info, err := fs.Stat(l.repo.fsys, path.Join(dir, name))
		return dirs[parent] || err == nil && rules.Ignore(name, info)
	}
	for _, name := range l.repo.below(dir) {
		if !ignored(name) {
			f.files[name] = func() ([]byte, error) { return fs.ReadFile(l.repo.fsys, path.Join(dir, name)) }
		}
	}
	return f
}

// read reads a file of the chart, within MaxChartSize.
func (l *chartLoader) read(f folder, name string) ([]byte, error) {
	data, err := f.files[name]()
	if l.size += len(data); l.size > MaxChartSize {
		return nil, pastLimit("the chart is larger than the limit of %d MiB", MaxChartSize>>20)
	}
	if err != nil {
		return nil, f.wrap(name, err)
	}
	return data, nil
}

func (f folder) wrap(name string, err error) *yamltree.Error {
	e := yamltree.AsError(path.Join(f.dir, name), err)
	if f.packed != nil {
		return &yamltree.Error{Pos: f.packed.Position, Message: name + " of the packed chart: " + e.Message, Limit: e.Limit}
	}
	return e
}

func (l *chartLoader) text(f folder, name string) (*yamltree.File, error) {
	data, err := l.read(f, name)
	if err != nil {
		return nil, err
	}
	file, err := yamltree.NewFile(path.Join(f.dir, name), data)
	if err != nil {
		return nil, f.wrap(name, err)
	}
	l.mentionsFiles = l.mentionsFiles || strings.Contains(file.Text, "Files")
	if f.packed != nil {
		file.Enclose(*f.packed)
	} else {
		l.reading.Files = append(l.reading.Files, file.Name)
	}
	return file, nil
}

// parseValues merges the documents of a file, as Helm does. It also keeps Helm's own parser from a YAML bomb.
func parseValues(file *yamltree.File) (*yamltree.Node, error) {
	docs, err := file.Parse(yamltree.Kubectl)
	var merged *yamltree.Node
	count := 0
	for _, doc := range docs {
		if count += doc.Count(); count > yamltree.MaxValues || len(docs) > maxTraced {
			return nil, &yamltree.Error{Pos: doc.At.Position, Limit: true,
				Message: fmt.Sprintf("the file has more than the limit of %d values or %d documents", yamltree.MaxValues, maxTraced)}
		}
		merged = yamltree.Merge(merged, doc, nil)
	}
	if err != nil && (manifests.HasDirectives(file) || manifests.IsTemplate(file.Text)) {
		return nil, templateError{file.Name}
	}
	return merged, err
}

// A templateError says that a chart's own file is the template of another tool.
type templateError struct{ file string }

func (e templateError) Error() string { return e.file + " is another tool's template" }

// loadAll loads a chart with its subcharts, for variants that have the given values files.
func (l *chartLoader) loadAll(root folder, variants []variant) (*bundle, error) {
	b, err := l.load(root, 0)
	if err != nil {
		return nil, err
	}
	for _, v := range variants {
		for _, name := range v.files {
			data, _ := fs.ReadFile(l.repo.fsys, name) // Its variant reports one that cannot be read.
			l.mentionsFiles = l.mentionsFiles || bytes.Contains(data, []byte("Files"))
		}
	}
	for _, part := range b.all() {
		if l.mentionsFiles && err == nil {
			err = l.loadFiles(part.folder, part)
		}
	}
	return b, cmp.Or(err, b.withinLimits())
}

// all returns the chart and every chart below it.
func (b *bundle) all() []*bundle {
	all := []*bundle{b}
	for _, sub := range b.subs {
		all = append(all, sub.all()...)
	}
	return all
}

func (l *chartLoader) load(f folder, depth int) (*bundle, error) {
	if l.loaded++; depth > maxSubchartDepth || l.loaded > MaxSubcharts {
		return nil, pastLimit("the chart depends on itself, or has more subcharts than the limit of %d", MaxSubcharts)
	}
	b := &bundle{folder: f}
	for _, name := range []string{chartFile, "requirements.yaml", valuesFile} {
		if f.files[name] == nil {
			continue
		}
		file, err := l.text(f, name)
		if err != nil {
			return nil, err
		}
		tree, err := parseValues(file)
		if err != nil {
			return nil, err
		}
		b.files = append(b.files, &archive.BufferedFile{Name: name, Data: []byte(file.Text)})
		if name == valuesFile {
			b.values = tree
			continue
		}
		b.metadata = cmp.Or(b.metadata, tree)
		b.dependencies = append(b.dependencies, tree.Get("dependencies").Elements()...)
	}
	b.name = b.metadata.Str("name")
	if err := l.loadTemplates(f, b); err != nil {
		return nil, err
	}
	return b, l.loadSubcharts(f, b, depth)
}

func (l *chartLoader) loadTemplates(f folder, b *bundle) error {
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		if !strings.HasPrefix(name, "templates/") {
			continue
		}
		file, err := l.text(f, name)
		if errors.As(err, new(limitError)) {
			return err
		} else if err != nil {
			l.reading.Report.Add(yamltree.AsError(name, err).Report())
			continue
		}
		code, err := l.program.instrument(file, file.Text)
		if err != nil {
			l.reading.Report.Add(syntaxError(file, err).Report())
			continue
		}
		if strings.Contains(file.Text, manifests.Kubernetes.GraceField()) {
			l.graceTemplates[file.Name] = true
			l.graceTemplates[""] = l.graceTemplates[""] || strings.HasPrefix(path.Base(name), "_")
		}
		b.templates = append(b.templates, file)
		b.files = append(b.files, &archive.BufferedFile{Name: name, Data: []byte(code)})
	}
	return nil
}

// loadFiles adds what .Files gives. Any chart's helper, or a value that tpl renders, may ask for it.
func (l *chartLoader) loadFiles(f folder, b *bundle) error {
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		top, _, _ := strings.Cut(name, "/")
		if slices.Contains([]string{"templates", "charts", chartFile, "Chart.lock", valuesFile, "requirements.yaml", "requirements.lock"}, top) {
			continue
		}
		// A file that cannot be read is one that .Files lacks.
		data, err := l.read(f, name)
		if errors.As(err, new(limitError)) {
			return err
		} else if err != nil {
			continue
		}
		b.files = append(b.files, &archive.BufferedFile{Name: name, Data: data})
		if f.packed != nil || len(data) > manifests.MaxValueSize {
			continue
		}
		if file, err := yamltree.NewFile(path.Join(f.dir, name), data); err == nil && ink(file.Text) != "" {
			// Other templates may read it too, so no fix edits it.
			file.Lock()
			l.program.files[ink(file.Text)] = file
		}
	}
	return nil
}

// syntaxError places the error of instrument, which may start with a line number.
func syntaxError(file *yamltree.File, err error) *yamltree.Error {
	pos, message := file.Place(0).Position, err.Error()
	if number, rest, ok := strings.Cut(message, ": "); ok && pos.File == file.Name {
		if line, err := strconv.Atoi(number); err == nil {
			pos.Line, message = line, strings.ReplaceAll(rest, "gracelint body:", "line ")
		}
	}
	if errors.As(err, new(limitError)) {
		return &yamltree.Error{Pos: pos, Message: "the template is not rendered: " + message, Limit: true}
	}
	return &yamltree.Error{Pos: pos, Message: "invalid template: " + message}
}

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
