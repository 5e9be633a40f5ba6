package link

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/link/recipe"
)

// A programIndex finds programs by all that a build or an image may call them.
// Its names are folded.
type programIndex struct {
	byDir, byImportPath map[string]*Program
	// byName has the names that go build gives, and byAlias those of the folders around a cmd.
	byName, byAlias map[string][]*Program
	// byModuleName has every program of the modules with a name.
	byModuleName map[string][]*Program
	// servingBelow has the serving programs in or under each folder.
	servingBelow map[string][]*Program
	// owners are the parts of the modules' paths before their names.
	owners map[string]bool
}

func indexPrograms(programs []*Program) *programIndex {
	index := &programIndex{
		byDir: map[string]*Program{}, byImportPath: map[string]*Program{},
		byName: map[string][]*Program{}, byAlias: map[string][]*Program{},
		byModuleName: map[string][]*Program{}, servingBelow: map[string][]*Program{}, owners: map[string]bool{},
	}
	add := func(to map[string][]*Program, names []string, p *Program) {
		for _, name := range names {
			if list := to[fold(name)]; len(list) == 0 || list[len(list)-1] != p {
				to[fold(name)] = append(list, p)
			}
		}
	}
	for _, p := range sortedByFolder(programs) {
		// Files outside any module may make several programs of one folder.
		if other := index.byDir[p.Dir]; other == nil || p.Serves && !other.Serves {
			index.byDir[p.Dir], index.byImportPath[p.ImportPath] = p, p
		}
		add(index.byName, p.names(), p)
		add(index.byAlias, p.aliases(), p)
		add(index.byModuleName, p.moduleNames(), p)
		for owner := range strings.SplitSeq(path.Dir(majorVersion.ReplaceAllString(p.Module, "")), "/") {
			index.owners[fold(owner)] = owner != "."
		}
		for dir := p.Dir; p.Serves; dir = path.Dir(dir) {
			index.servingBelow[dir] = append(index.servingBelow[dir], p)
			if dir == path.Dir(dir) {
				break
			}
		}
	}
	return index
}

// publishes reports whether the image has the name of a module, and is not
// famous under that name: a vendor's name in a registry often differs from its modules'.
func (x *programIndex) publishes(ref reference) bool {
	return len(x.byModuleName[fold(ref.name)]) > 0 && (!wellKnownImages[ref.name] || x.owners[fold(ref.name)])
}

// built returns the program that a build names, or nil.
func (x *programIndex) built(pkg recipe.Package) *Program {
	if p := x.byImportPath[pkg.Spec]; p != nil {
		return p
	}
	return x.byDir[pkg.Folder()]
}

var majorVersion = regexp.MustCompile(`[/.]v\d+$`)

// Name returns what people call the program.
func (p *Program) Name() string {
	if aliases := p.aliases(); len(aliases) > 0 && plainFolders[path.Base(p.Dir)] {
		return aliases[len(aliases)-1]
	}
	if names := p.names(); len(names) > 0 {
		return names[0]
	}
	return "main"
}

func (p *Program) names() []string {
	switch p.Dir {
	case p.ModuleDir:
		return p.moduleNames()
	case ".":
		return nil
	}
	return []string{path.Base(p.Dir)}
}

// aliases returns orders-api and orders for orders/cmd/api, and orders for orders/cmd or orders/server.
func (p *Program) aliases() []string {
	base, parent := path.Base(p.Dir), path.Dir(p.Dir)
	if path.Base(parent) == "cmd" {
		parent = path.Dir(parent)
	} else if !plainFolders[base] {
		return nil
	}
	if parent == "." || plainFolders[path.Base(parent)] {
		return nil
	}
	return []string{path.Base(parent) + "-" + base, path.Base(parent)}
}

// plainFolders say nothing about the service that they hold.
var plainFolders = set("cmd main app server src build docker deploy deployments package packaging")

// isProjectFolder reports whether a folder's path names no part of the project, so that what is in it belongs to the whole.
func isProjectFolder(dir string) bool {
	return dir == "." || plainFolders[path.Base(dir)] && isProjectFolder(path.Dir(dir))
}

func (p *Program) moduleNames() []string {
	if p.Module == "" {
		return nil
	}
	name := path.Base(majorVersion.ReplaceAllString(p.Module, ""))
	names := []string{name}
	// A module may be a bare domain.
	if site, _, isDomain := strings.Cut(name, "."); isDomain && strings.HasPrefix(p.Module, name) {
		names = []string{site, name}
	}
	if p.ModuleDir != "." {
		names = append(names, path.Base(p.ModuleDir))
	}
	return names
}

// only returns the one program of a list, or else its one serving program, or else nil.
func only(programs []*Program) *Program {
	if len(programs) == 1 {
		return programs[0]
	}
	return onlyServing(programs)
}

func onlyServing(programs []*Program) *Program {
	serves := func(p *Program) bool { return p.Serves }
	first := slices.IndexFunc(programs, serves)
	if first < 0 || slices.ContainsFunc(programs[first+1:], serves) {
		return nil
	}
	return programs[first]
}

func (p *Program) folder() string { return p.Dir }

type located interface{ folder() string }

// sortedByFolder puts all that is under one folder side by side.
func sortedByFolder[T located](list []T) []T {
	return slices.SortedStableFunc(slices.Values(list), func(a, b T) int { return strings.Compare(a.folder()+"/", b.folder()+"/") })
}

// under returns the part of a list, sorted by folder, that is in or under a folder.
func under[T located](sorted []T, folder string) []T {
	if folder == "." {
		return sorted
	}
	from := func(path string) int {
		i, _ := slices.BinarySearchFunc(sorted, path, func(item T, path string) int { return strings.Compare(item.folder()+"/", path) })
		return i
	}
	return sorted[from(folder+"/"):from(folder+string('/'+1))]
}
