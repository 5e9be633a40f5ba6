package helm

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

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
		if file := path.Join(dir, name); !named[file] && !r.Excluded(file) {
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
		list[i].Variant = manifests.Variant{Source: manifests.SourceHelm, Root: dir, Name: v.Name, Release: v.File}
	}
	return list
}
