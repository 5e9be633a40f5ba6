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
	// all is sorted by folder.
	all                 []*Program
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
	index.all = sortedByFolder(programs)
	for _, p := range index.all {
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

// matching returns the programs that a build names, also by a pattern such as ./cmd/....
func (x *programIndex) matching(pkg recipe.Package) []*Program {
	if prefix, isPattern := strings.CutSuffix(pkg.Spec, "..."); isPattern {
		return under(x.all, path.Join(pkg.Dir, prefix))
	}
	if p := x.built(pkg); p != nil {
		return []*Program{p}
	}
	return nil
}

// onlyService returns the one serving program in or under a folder, apart from mocks and tests, or nil.
func (x *programIndex) onlyService(dir string) *Program {
	var only *Program
	for _, p := range x.servingBelow[dir] {
		if p.isForTests(dir) {
			continue
		}
		if only != nil {
			return nil
		}
		only = p
	}
	return only
}

// testWords name the programs and folders that stand in for a service, or try one out.
var testWords = set(`mock mocks fake fakes stub stubs dummy test tests testing testutil testutils e2e integration fixture fixtures
	example examples sample samples tutorial tutorials hack bench benchmark benchmarks loadtest loadgen simulator emulator`)

// testName matches such a word where it is joined to another, as in mockserver.
var testName = regexp.MustCompile(`^(mock|fake|dummy)|^(test|stub)(server|srv|service|svc|api|app|backend)|(mock|stub)s?$`)

// isForTests reports whether the program's path below a folder says that it is a mock, a test or an example.
// A word of the module's own name does not: such a program is the product.
func (p *Program) isForTests(dir string) bool {
	below := p.Dir
	if dir != "." {
		below = strings.TrimPrefix(p.Dir, dir)
	}
	return slices.ContainsFunc(words(strings.ReplaceAll(below, "/", "-")), func(word string) bool {
		isProduct := p.ModuleDir == "." && slices.Contains(words(path.Base(majorVersion.ReplaceAllString(p.Module, ""))), word)
		return (testWords[word] || testName.MatchString(word)) && !isProduct
	})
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
