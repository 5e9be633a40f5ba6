package load

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Target is what the go command would build together: a module, a workspace,
// or one program outside any module. Its paths are in the repository.
type Target struct {
	// File is the go.mod or go.work file; it is empty outside any module.
	File string
	// Dirs are the folders of the packages to load.
	Dirs []string
	// Files, if there are any, are the files of the only folder in Dirs. They
	// are loaded as "go run" would load them, whatever their build constraints.
	Files []string
	Build Build
}

// Plan groups Go files into targets, in a fixed order. Of the files that a walk
// found, it drops those that "./..." would not match. Files that the user
// named are kept in any folder. Tests and other kinds of file are passed over.
func (l *Loader) Plan(ctx context.Context, found, named []string) []Target {
	dirs := map[string][]string{}
	for i, file := range slices.Concat(found, named) {
		if dir := path.Dir(file); isGoFile(path.Base(file)) && (i >= len(found) || l.matchesWildcard(dir)) {
			dirs[dir] = append(dirs[dir], file)
		}
	}

	if len(dirs) == 0 {
		return nil
	}
	env, err := l.goCommand.environment(ctx)
	if err != nil {
		env = &goEnv{} // loading reports it
	}
	var targets []Target
	packages := map[string][]string{}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		if mod := l.above(dir, "go.mod"); mod != nil {
			file := mod.path()
			if work := l.workspaceOf(env, mod.dir); work != nil && work.dir.inRepo && slices.Contains(work.uses, mod.dir) {
				file = work.path()
			}
			packages[file] = append(packages[file], dir)
		} else {
			targets = append(targets, l.loosePrograms(env, dir, named)...)
		}
	}
	for file, dirs := range packages {
		targets = append(targets, Target{File: file, Dirs: dirs})
	}
	slices.SortStableFunc(targets, func(a, b Target) int { return cmp.Compare(a.File, b.File) })
	return targets
}

// above returns the nearest file of that name in dir or above it, or nil.
func (l *Loader) above(dir, name string) *modFile {
	return l.nearest.get(repoFolder(dir).join(name), func() *modFile {
		switch {
		case !l.holds(dir):
			return nil
		case l.has(repoFolder(dir), name):
			return l.readModFile(repoFolder(dir), name)
		case dir == ".":
			return nil
		}
		return l.above(path.Dir(dir), name)
	})
}

// workspaceOf returns the workspace file that the go command would read in a folder of the repository, or nil.
func (l *Loader) workspaceOf(env *goEnv, dir folder) *modFile {
	switch env.GOWORK {
	case "off":
		return nil
	case "":
		return l.above(dir.path, "go.work")
	}
	return l.readModFile(l.locate(dir, filepath.Dir(env.GOWORK)), filepath.Base(env.GOWORK))
}

// matchesWildcard reports whether "./..." matches dir in the root of its module.
func (l *Loader) matchesWildcard(dir string) bool {
	below := dir
	if mod := l.above(dir, "go.mod"); mod != nil {
		below, _ = within(mod.dir.path, dir)
		for _, ignore := range mod.ignores {
			// https://go.dev/ref/mod#go-mod-file-ignore
			name, atRoot := strings.CutPrefix(ignore.Path, "./")
			if i := strings.Index("/"+below+"/", "/"+strings.Trim(name, "/")+"/"); i == 0 || i > 0 && !atRoot {
				return false
			}
		}
	}
	names := strings.Split(below, "/")
	// A vendor folder's own files are an ordinary package, as in cmd/vendor.
	return below == "." || !slices.Contains(names[:len(names)-1], "vendor") &&
		!slices.ContainsFunc(names, func(name string) bool { return isHidden(name) || name == "testdata" })
}

// within returns name relative to dir, and whether it is dir or lies below it.
func within(dir, name string) (rel string, ok bool) {
	switch dir {
	case name:
		return ".", true
	case ".":
		return name, true
	}
	return strings.CutPrefix(name, dir+"/")
}

// loosePrograms returns the targets of a folder outside any module. Such a
// folder often holds several programs of a file each. Each then goes with the
// files that have no main function.
func (l *Loader) loosePrograms(env *goEnv, dir string, named []string) []Target {
	platform := env.buildContext(l.config.Tags)
	var mains, others []string
	for _, name := range l.goFiles(repoFolder(dir)) {
		file := path.Join(dir, name)
		text, matches, err := l.readSource(repoFolder(dir), name, platform)
		switch {
		case err == nil && !matches && !slices.Contains(named, file):
		case declaresMain(text):
			mains = append(mains, file)
		default:
			others = append(others, file)
		}
	}
	if len(mains) == 0 && len(others) > 0 {
		return []Target{{Dirs: []string{dir}, Files: others}}
	}
	var targets []Target
	for _, main := range mains {
		targets = append(targets, Target{Dirs: []string{dir}, Files: append([]string{main}, others...)})
	}
	return targets
}

func declaresMain(text []byte) bool {
	_, declarations := split(text)
	return slices.ContainsFunc(declarations, func(d stripped) bool {
		names, isMethod := declared(d.text)
		return strings.HasPrefix(d.text, "func") && !isMethod && slices.Equal(names, []string{"main"})
	})
}
