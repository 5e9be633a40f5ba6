package helm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/ignore"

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
		for _, source := range v.Values {
			source.Tree.Rewrite(func(_ string, n *yamltree.Node) {
				l.mentionsFiles = l.mentionsFiles || strings.Contains(n.Text, "Files")
			})
		}
		for _, name := range v.files() {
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
	if version := b.metadata.Get("apiVersion"); !slices.Contains([]string{"", chart.APIVersionV1, chart.APIVersionV2, "v3"}, version.Str()) {
		return nil, &yamltree.Error{Pos: version.At.Position, Message: "Helm refuses the chart: its apiVersion must be v1 or v2"}
	}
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
