package helm

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// An Install is one way in which a chart is installed.
type Install struct {
	// Name is what a message calls it.
	Name string
	// Release and Namespace are empty for the defaults.
	Release, Namespace string
	// Values are laid over one another, the last one winning.
	Values []Values
}

// Values are one source of an install's values.
type Values struct {
	// File is a path in the repository.
	File string
}

// InstallWith returns the install that is given some values files, by their paths in the repository.
func InstallWith(files ...string) Install {
	install := Install{Name: strings.Join(files, " + ")}
	for _, name := range files {
		install.Values = append(install.Values, Values{File: name})
	}
	return install
}

func (i Install) files() []string {
	var names []string
	for _, v := range i.Values {
		if v.File != "" {
			names = append(names, v.File)
		}
	}
	return names
}

// A variant is an install of one chart.
type variant struct {
	Install
	Variant manifests.Variant
	// stated is false for the variants that every chart gets.
	stated bool
}

var (
	valuesName = regexp.MustCompile(`(?i)^(?:values(?:[-_.].+)?|.+[-_.]values)\.ya?ml$`)
	// valuesFolder holds nothing else, and environmentFolder may hold other files too.
	valuesFolder      = regexp.MustCompile(`(?i)^values(?:[-_.][^/]*)?/.+\.ya?ml$`)
	environmentFolder = regexp.MustCompile(`(?i)^(?:envs?|environments?|overrides|stages|clusters)/`)
	// notValues matches a Kubernetes object, a schema, and a file that sops has encrypted.
	notValues = regexp.MustCompile(`(?m)^(?:apiVersion:.*\n(?s:.*?)^metadata|\$schema|sops):`)
)

// valuesFiles returns the files that go on top of the values.yaml of the chart in dir, by their paths from there.
func (r *Repository) valuesFiles(dir string) []string {
	return slices.DeleteFunc(r.below(dir), func(name string) bool {
		named := valuesName.MatchString(path.Base(name)) && (path.Base(name) == name || environmentFolder.MatchString(name))
		if name == valuesFile || !named && !valuesFolder.MatchString(name) || strings.Contains(name, ".schema.") {
			return true
		}
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if r.charts[path.Join(dir, folder)] {
				return true
			}
		}
		file, err := yamltree.ReadFile(r.fsys, path.Join(dir, name)) // Its variant reports one that cannot be read.
		return err == nil && notValues.MatchString(file.Text)
	})
}

// variants lists values.yaml alone, each other values file that no install names, and the installs.
func (r *Repository) variants(dir string, installs []Install) []variant {
	list := []variant{{Install: Install{Name: valuesFile}}}
	named := map[string]bool{}
	for _, install := range installs {
		for _, name := range install.files() {
			named[name] = true
		}
	}
	for _, name := range r.valuesFiles(dir) {
		if file := path.Join(dir, name); !named[file] {
			list = append(list, variant{Install: Install{Name: name, Values: []Values{{File: file}}}})
		}
	}
	for _, install := range installs {
		if install.Name != "" {
			list = append(list, variant{Install: install, stated: true})
		}
	}
	if len(list) == 1 {
		list[0].Name = ""
	}
	for i, v := range list {
		list[i].Variant = manifests.Variant{Source: manifests.SourceHelm, Root: dir, Name: v.Name}
	}
	return list
}

// givenValues are those that go on top of the chart's own, with where each is written.
type givenValues struct {
	values  map[string]any
	origins *yamltree.Node
}

func (l *chartLoader) given(v variant) (givenValues, error) {
	given := givenValues{values: map[string]any{}}
	for _, source := range v.Values {
		file, err := yamltree.ReadFile(l.repo.fsys, source.File)
		if errors.Is(err, fs.ErrNotExist) && manifests.MayBeSupplied(l.repo.fsys, source.File) {
			return given, absentError{source.File}
		} else if err != nil {
			return given, yamltree.AsError(source.File, err)
		}
		tree, err := parseValues(file)
		if err != nil {
			return given, err
		}
		values, err := loader.LoadValues(strings.NewReader(file.Text))
		if err != nil {
			return given, &yamltree.Error{Pos: finding.Position{File: source.File}, Message: "Helm does not read this as a mapping of values"}
		}
		given = givenValues{loader.MergeMaps(given.values, values), yamltree.Merge(given.origins, tree, nil)}
	}
	return given, nil
}

// An absentError says that a values file is written only before a deployment.
type absentError struct{ file string }

func (e absentError) Error() string { return e.file + " is not in the repository" }
