// Package compose reads Compose projects: override files, extends, include, .env and env_file.
//
// Compose's own library interpolates values, parses env files, splits commands and
// decodes durations, and its schema names the keys. Its loader is not used: that
// opens extended and included files on the real disk, and keeps no positions.
package compose

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/compose-spec/compose-go/v2/schema"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// Limits on one project.
const (
	// MaxFiles is how many files it may include or extend.
	MaxFiles = 1000
	// MaxExtends is how long a chain of extends may be.
	MaxExtends = 50
	// MaxVariables is how many variables one value may mention.
	MaxVariables = 200
	// MaxSize is what its services may take in all, in bytes, with their variables and env files.
	MaxSize = 64 << 20
)

var (
	// defaultNames are in the order that Compose tries them.
	defaultNames  = []string{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}
	overrideNames = []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"}
	layerName     = regexp.MustCompile(`^(?:docker-)?compose\..+\.ya?ml$`)
	// composeName matches a file that says it is for Compose, so that a fault in it is no sign of another format.
	composeName = regexp.MustCompile(`(?i)^(?:(?:docker|podman)[-_])?compose(?:[-_.].*)?\.ya?ml$`)
	topLevelKey = regexp.MustCompile(`(?m)^["']?(?:services|include)["']?[ \t]*:`)
)

// schemaKeys returns the keys of a file and of a service.
var schemaKeys = sync.OnceValues(func() (top, service map[string]bool) {
	type definition struct {
		Properties map[string]json.RawMessage `json:"properties"`
		Defs       map[string]definition      `json:"$defs"`
		AllOf      []struct {
			Ref string `json:"$ref"`
		} `json:"allOf"`
	}
	var root definition
	if err := json.Unmarshal([]byte(schema.Schema), &root); err != nil {
		panic(err) // The schema is compiled in.
	}
	keys := func(d definition) map[string]bool {
		set := map[string]bool{}
		for key := range d.Properties {
			set[key] = true
		}
		for _, part := range d.AllOf {
			for key := range root.Defs[path.Base(part.Ref)].Properties {
				set[key] = true
			}
		}
		return set
	}
	return keys(root), keys(root.Defs["service"])
})

func unknownKeys(n *yamltree.Node, known map[string]bool) []yamltree.Field {
	return slices.DeleteFunc(slices.Clone(n.Entries()), func(f yamltree.Field) bool { return known[f.Key] || strings.HasPrefix(f.Key, "x-") })
}

// MayBe is a quick test that rules out most files that are not Compose's.
func MayBe(file *yamltree.File) bool {
	if composeName.MatchString(path.Base(file.Name)) {
		return !strings.Contains("\n"+file.Text, "\napiVersion:")
	}
	return path.Ext(file.Name) != ".json" && strings.Contains(file.Text, "services") && topLevelKey.MatchString(file.Text)
}

// isCompose tells by its content whether a file is Compose's.
func isCompose(name string, root *yamltree.Node) bool {
	services := root.Get("services").Entries()
	if composeName.MatchString(path.Base(name)) {
		return len(services) > 0 || root.Get("include") != nil || root.Get("Services") != nil || slices.Contains(defaultNames, path.Base(name))
	}
	top, service := schemaKeys()
	runnable := false
	for _, f := range services {
		if len(unknownKeys(f.Value, service)) > 0 || f.Value.Get("image").Is(yamltree.Map) {
			return false
		}
		runnable = runnable || isComplete(f.Value)
	}
	return runnable && len(unknownKeys(root, top)) == 0
}

func isComplete(service *yamltree.Node) bool {
	return service.Get("image").IsSet() || service.Get("build").IsSet() || service.Get("extends").IsSet()
}

// A repository caches the files that projects share.
type repository struct {
	fsys  fs.FS
	files map[string]parsed
}

type parsed struct {
	root *yamltree.Node
	// template is true if the file is another tool's.
	template bool
	err      error
}

func (r *repository) parse(name string) parsed {
	if p, ok := r.files[name]; ok {
		return p
	}
	var p parsed
	file, err := yamltree.ReadFile(r.fsys, name)
	if p.err = err; err == nil {
		var docs []*yamltree.Node
		docs, p.err = file.Parse(yamltree.Strict)
		p.template = manifests.HasDirectives(file) || p.err != nil && manifests.IsTemplate(file.Text)
		if len(docs) > MaxFiles {
			docs, p.err = nil, &yamltree.Error{Pos: docs[0].At.Position, Limit: true, Message: fmt.Sprintf("the file has more documents than the limit of %d", MaxFiles)}
		}
		for _, doc := range docs {
			p.root = yamltree.Merge(p.root, doc, nil)
		}
	}
	r.files[name] = p
	return p
}

// IsEnvFile reports whether a file is one that may name a project's files in COMPOSE_FILE.
func IsEnvFile(name string) bool { return path.Base(name) == ".env" }

// Read reads the projects among candidates, which are sorted and pass MayBe or IsEnvFile.
func Read(ctx context.Context, fsys fs.FS, candidates []string) manifests.Reading {
	r := &repository{fsys: fsys, files: map[string]parsed{}}
	var reading manifests.Reading
	var projects []*project
	folders, named := map[string][]string{}, map[string]bool{}
	for _, name := range candidates {
		if IsEnvFile(name) {
			if p := r.projectOfEnv(path.Dir(name)); p != nil && len(p.files) > 0 {
				projects = append(projects, p)
				for _, file := range p.files {
					named[file] = true
				}
			} else if p != nil {
				reading.Add(p.reading)
			}
			continue
		}
		p := r.parse(name)
		if broken := p.err != nil || p.template; broken && composeName.MatchString(path.Base(name)) || !broken && isCompose(name, p.root) {
			folders[path.Dir(name)] = append(folders[path.Dir(name)], name)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		for _, files := range r.combinations(dir, folders[dir]) {
			if ctx.Err() != nil {
				return manifests.Reading{}
			}
			if !named[files[len(files)-1]] {
				projects = append(projects, r.project(files))
			}
		}
	}
	usedBy := map[string][]*project{}
	for _, p := range projects {
		for name := range p.parts {
			usedBy[name] = append(usedBy[name], p)
		}
	}
	// A file that another project includes or extends is judged as part of that one.
	projects = slices.DeleteFunc(projects, func(p *project) bool {
		return slices.ContainsFunc(usedBy[p.files[len(p.files)-1]], func(user *project) bool { return !p.parts[user.files[len(user.files)-1]] })
	})
	variants := map[string]int{}
	for _, p := range projects {
		variants[p.files[0]]++
	}
	for _, p := range projects {
		variant := manifests.Variant{Source: manifests.SourceCompose, Root: p.files[0]}
		if len(p.files) > 1 || variants[p.files[0]] > 1 {
			variant.Name = path.Base(p.files[len(p.files)-1])
		}
		for _, w := range p.reading.Workloads {
			w.Variant = variant
		}
		reading.Add(p.reading)
	}
	return reading
}

// combinations returns the lists of files that a folder's projects are started with.
func (r *repository) combinations(dir string, files []string) [][]string {
	first := func(names []string) string {
		for _, name := range names {
			if slices.Contains(files, path.Join(dir, name)) {
				return path.Join(dir, name)
			}
		}
		return ""
	}
	base, override := first(defaultNames), first(overrideNames)
	var lists [][]string
	for _, name := range files {
		fragment := slices.ContainsFunc(r.parse(name).root.Get("services").Entries(), func(f yamltree.Field) bool { return !isComplete(f.Value) })
		switch {
		case name == base && override != "":
		case base != "" && !slices.Contains(defaultNames, path.Base(name)) && (fragment || layerName.MatchString(path.Base(name))):
			lists = append(lists, []string{base, name})
		default:
			lists = append(lists, []string{name})
		}
	}
	return lists
}
