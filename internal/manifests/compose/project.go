package compose

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

const configYourself = "copy it into the repository"

// A project is what one `docker compose up` starts.
type project struct {
	repo  *repository
	files []string
	// parts holds the files that it includes, or extends and that are no project of their own.
	parts map[string]bool
	// including holds the files that are being read, and included those that have been.
	including, included map[string]bool
	opened, spent       int
	envFiles            map[string]*yamltree.File
	configs             map[string]manifests.Mount
	reading             manifests.Reading
}

// A scope is where a file's relative paths start, and the variables that it sees.
type scope struct {
	dir       string
	variables variables
}

func (r *repository) newProject(files []string) *project {
	return &project{
		repo: r, files: files, configs: map[string]manifests.Mount{},
		parts: map[string]bool{}, including: map[string]bool{}, included: map[string]bool{}, envFiles: map[string]*yamltree.File{},
	}
}

// projectOfEnv reads the project that COMPOSE_FILE names in the .env of dir, or returns nil if it names none.
// It follows WithConfigFileEnv in compose-go's cli package.
func (r *repository) projectOfEnv(dir string) *project {
	p, here := r.newProject(nil), scope{dir: dir, variables: variables{}}
	p.readEnvFile(path.Join(dir, ".env"), here.variables)
	list := here.variables["COMPOSE_FILE"]
	if list.Str() == "" {
		return nil
	}
	// The default separator is that of the machine, and a semicolon on Windows.
	separator := ":"
	if strings.Contains(list.Text, ";") {
		separator = ";"
	}
	for entry := range strings.SplitSeq(list.Text, cmp.Or(here.variables["COMPOSE_PATH_SEPARATOR"].Str(), separator)) {
		name := p.locate(here, yamltree.Text(entry, list.At))
		if name == "" {
			p.files = nil
			return p
		}
		p.files = append(p.files, name)
	}
	s := scope{dir: path.Dir(p.files[0]), variables: variables{}}
	p.readEnvFile(path.Join(s.dir, ".env"), s.variables, here.variables)
	maps.Copy(s.variables, here.variables)
	if services, ok := p.load(p.files, s); ok {
		p.addWorkloads(services, s)
	}
	return p
}

func (r *repository) project(files []string) *project {
	p := r.newProject(files)
	s := scope{dir: path.Dir(files[0]), variables: variables{}}
	p.readEnvFile(path.Join(s.dir, ".env"), s.variables)
	if services, ok := p.load(files, s); ok {
		p.addWorkloads(services, s)
	}
	return p
}

func (p *project) skip(at yamltree.Place, reason, remedy string) {
	p.reading.Skipped = append(p.reading.Skipped, finding.Skip{Pos: at.Position, Reason: reason, Remedy: remedy})
}

func (p *project) refuse(at yamltree.Place, why string) {
	p.reading.Errors = append(p.reading.Errors, finding.Error{Pos: at.Position, Message: "Compose refuses this file: " + why})
}

func (p *project) pastLimit(at yamltree.Place, format string, limit int) {
	p.reading.Report.Add((&yamltree.Error{Pos: at.Position, Message: fmt.Sprintf(format, limit), Limit: true}).Report())
}

// afford spends from MaxSize, and says so once when it runs out.
func (p *project) afford(size int, at yamltree.Place) bool {
	if p.spent <= MaxSize && p.spent+size > MaxSize {
		p.pastLimit(at, "the project grows past the limit of %d MiB, so the rest of it is not read", MaxSize>>20)
	}
	p.spent += size
	return p.spent <= MaxSize
}

// open returns a file's content, and reports why if it cannot.
func (p *project) open(name string) (*yamltree.Node, bool) {
	parsed := p.repo.parse(name)
	switch {
	case parsed.template:
		p.skip(yamltree.Place{Position: finding.Position{File: name}}, "this Compose file is another tool's template", "render it into the repository")
	case parsed.err != nil:
		p.reading.Report.Add(yamltree.AsError(name, parsed.err).Report())
	default:
		p.reading.Files = append(p.reading.Files, name)
		return parsed.root, true
	}
	return nil, false
}

// load merges the services of files. It fails if one of them cannot be read, since it could change any service.
func (p *project) load(files []string, s scope) (*yamltree.Node, bool) {
	services := yamltree.Mapping()
	for _, name := range files {
		root, ok := p.open(name)
		if !ok {
			return nil, false
		}
		p.checkKeys(name, root)
		p.including[name] = true
		own := yamltree.Mapping()
		for _, entry := range root.Get("include").Elements() {
			own.Fields = append(own.Fields, p.include(entry, s).Entries()...)
		}
		delete(p.including, name)
		p.addConfigs(root, s)
		services = yamltree.Merge(services, own, mergeRule)

		own = yamltree.Mapping()
		source := newSource(name, root, s)
		for _, f := range root.Get("services").Entries() {
			f.Value = p.service(source, f.Key, nil)
			own.Fields = append(own.Fields, f)
		}
		services = yamltree.Merge(services, own, mergeServices)
	}
	return services, true
}

// checkKeys refuses the keys that a Compose file has no use for at its top, such as a mistyped services.
func (p *project) checkKeys(name string, root *yamltree.Node) {
	if !composeName.MatchString(path.Base(name)) {
		return
	}
	top, _ := schemaKeys()
	for _, f := range unknownKeys(root, top) {
		if isComplete(f.Value) && root.Get("services") == nil {
			p.skip(f.At, "this file has the first format of Compose, which is not read", "put its services under the key services")
			return
		}
		p.refuse(f.At, fmt.Sprintf("a Compose file has no key %q", f.Key))
	}
}

var remote = regexp.MustCompile(`^(?:[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:|github\.com/)`)

// resolve returns the path in the repository for a relative one, or "" if it is not in there.
func resolve(dir string, n *yamltree.Node) string {
	name := path.Join(dir, n.Str())
	if n != nil && (n.Unknown || remote.MatchString(n.Text) || path.IsAbs(n.Text) || strings.HasPrefix(n.Text, "~")) || !fs.ValidPath(name) {
		return ""
	}
	return name
}

// locate is resolve for a Compose file that must exist, and reports one that does not.
func (p *project) locate(s scope, n *yamltree.Node) string {
	name := resolve(s.dir, p.interpolate(n, s.variables))
	if name == "" {
		p.skip(n.At, "this file is remote or outside the repository, and nothing is fetched", configYourself)
		return ""
	}
	if _, err := fs.Stat(p.repo.fsys, name); errors.Is(err, fs.ErrNotExist) {
		if manifests.MayBeSupplied(p.repo.fsys, name) {
			p.skip(n.At, name+" is not in the repository", configYourself)
		} else {
			p.refuse(n.At, name+" is not in the repository")
		}
		return ""
	}
	if _, seen := p.parts[name]; !seen {
		if p.opened++; p.opened > MaxFiles {
			p.pastLimit(n.At, "the project has more files than the limit of %d", MaxFiles)
			return ""
		}
	}
	return name
}

// oneOrMany returns the items of a list, or the one value that stands for it.
func oneOrMany(n *yamltree.Node) []*yamltree.Node {
	if n.IsSet() && !n.Is(yamltree.List) {
		return []*yamltree.Node{n}
	}
	return n.Elements()
}

func (p *project) include(entry *yamltree.Node, outer scope) *yamltree.Node {
	var files []string
	for _, n := range oneOrMany(cmp.Or(entry.Get("path"), entry)) {
		name := p.locate(outer, n)
		if name == "" {
			return nil
		}
		if p.parts[name] = true; p.including[name] {
			p.refuse(n.At, name+" includes itself")
			return nil
		}
		files = append(files, name)
	}
	if len(files) == 0 || p.included[strings.Join(files, " ")] {
		return nil
	}
	p.included[strings.Join(files, " ")] = true

	s := scope{dir: path.Dir(files[0]), variables: variables{}}
	if dir := entry.Get("project_directory"); dir != nil {
		s.dir = cmp.Or(resolve(outer.dir, p.interpolate(dir, outer.variables)), s.dir)
	}
	if entry.Get("env_file") == nil {
		p.readEnvFile(path.Join(s.dir, ".env"), s.variables, outer.variables)
	}
	for _, n := range oneOrMany(entry.Get("env_file")) {
		p.readEnvFile(resolve(outer.dir, p.interpolate(n, outer.variables)), s.variables, outer.variables)
	}
	if !p.afford(valueCost*len(outer.variables), entry.At) {
		return nil
	}
	maps.Copy(s.variables, outer.variables)
	services, _ := p.load(files, s) // It has said why, and the other services stand without these.
	return services
}

// A source is a file that services are looked up in.
type source struct {
	name     string
	services *yamltree.Node
	index    map[string]int
	scope
}

func newSource(name string, root *yamltree.Node, s scope) source {
	services := root.Get("services")
	return source{name: name, services: services, index: services.Index(), scope: s}
}

// unreadable stands for a service of which a part is missing, so that nothing is said of it.
var unreadable = &yamltree.Node{Unknown: true}

// service returns a service with what it extends. The chain holds those that led here.
func (p *project) service(in source, name string, chain [][2]string) *yamltree.Node {
	written := in.services.Fields[in.index[name]].Value
	if !p.afford(valueCost*written.Count(), written.At) {
		return unreadable
	}
	if written.IsSet() && !written.Is(yamltree.Map) {
		p.refuse(written.At, "service "+name+" must be a mapping")
		return unreadable
	}
	if _, known := schemaKeys(); composeName.MatchString(path.Base(in.name)) {
		for _, f := range unknownKeys(written, known) {
			p.refuse(f.At, fmt.Sprintf("a service has no key %q", f.Key))
		}
	}
	own := p.normalise(written, in.scope)
	extends := written.Get("extends")
	if !extends.IsSet() {
		return own
	}
	if slices.Contains(chain, [2]string{in.name, name}) {
		p.refuse(extends.At, "service "+name+" extends itself")
		return unreadable
	}
	if chain = append(chain, [2]string{in.name, name}); len(chain) > MaxExtends {
		p.pastLimit(extends.At, "services extend one another deeper than the limit of %d", MaxExtends)
		return unreadable
	}
	if n := extends.Get("file"); n != nil {
		file := p.locate(in.scope, n)
		if file == "" {
			return unreadable
		}
		root, ok := p.open(file)
		if !ok || !p.afford(len(root.Get("services").Entries()), n.At) {
			return unreadable
		}
		if !slices.Contains(p.files, file) && !slices.Contains(defaultNames, path.Base(file)) {
			p.parts[file] = true
		}
		in = newSource(file, root, scope{dir: path.Dir(file), variables: in.variables})
	}
	base := p.interpolate(cmp.Or(extends.Get("service"), extends), in.variables)
	if _, ok := in.index[base.Text]; !ok {
		if base.Unknown {
			p.skip(base.At, "the service that this one extends is named by a variable that is not set", "set it in .env")
		} else {
			p.refuse(base.At, fmt.Sprintf("%s has no service %q to extend", in.name, base.Text))
		}
		return unreadable
	}
	return mergeServices("", p.service(in, base.Text, chain), own)
}

func mergeServices(key string, base, over *yamltree.Node) *yamltree.Node {
	if base == unreadable || over == unreadable {
		return unreadable
	}
	if merged := mergeRule(key, base, over); merged != nil {
		return merged
	}
	return yamltree.Merge(base, over, mergeRule)
}

// mergeRule follows compose-go's override package, for the keys that normalise keeps.
func mergeRule(key string, base, over *yamltree.Node) *yamltree.Node {
	switch {
	case over.Tag == "!reset":
		return &yamltree.Node{At: over.At}
	case over.Tag == "!override":
		return over
	case over.Is(yamltree.Null) && slices.Contains(keptKeys, key) && key != "command" && key != "entrypoint":
		return base
	case base.Is(yamltree.List) && over.Is(yamltree.List) && slices.Contains([]string{"env_file", "volumes", "configs", "secrets"}, key):
		return &yamltree.Node{Kind: yamltree.List, At: base.At, Items: slices.Concat(base.Items, over.Items)}
	}
	return nil
}
