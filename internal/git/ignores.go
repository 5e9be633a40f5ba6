package git

import (
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"
)

// MaxPatterns is the most lines of ignore files that apply to one folder.
const MaxPatterns = 10_000

// maxIgnoreFileSize is ample for MaxPatterns.
const maxIgnoreFileSize = 1 << 20

// Ignores knows what git ignores below one folder, in however many checkouts.
// It is safe for concurrent use.
type Ignores struct {
	dir  string
	fsys fs.FS

	mu      sync.Mutex
	folders map[string]*folder
	// included has what is not to count as ignored, and onTheWay the folders above that.
	included, onTheWay map[string]bool
	tooLong            map[string]bool
}

// A folder is what holds for all the names in one folder.
type folder struct {
	patterns []pattern
	// excluded is true if a pattern matches it or a folder above, which no later pattern can take back.
	excluded bool
	// tracked returns the files of its checkout's index, and the folders that they are in.
	tracked func() map[string]bool
}

// NewIgnores returns what git ignores in fsys, which holds the files below the absolute path dir.
func NewIgnores(dir string, fsys fs.FS) *Ignores {
	return &Ignores{
		dir: dir, fsys: fsys, folders: map[string]*folder{},
		included: map[string]bool{}, onTheWay: map[string]bool{}, tooLong: map[string]bool{},
	}
}

// Has reports whether git ignores a file or folder, which need not exist.
//
// Git ignores nothing that it tracks, and a line meant for a binary, such as
// "api", often matches the folder of its source too.
func (g *Ignores) Has(name string, isDir bool) bool {
	if name == "." {
		return false
	}
	g.mu.Lock()
	parent, kept := g.folder(path.Dir(name)), g.included[name] || g.onTheWay[name]
	g.mu.Unlock()
	return !kept && (parent.excluded || excludes(parent.patterns, name, isDir)) && !parent.tracked()[name]
}

// Include makes a file or folder that git ignores count as one that it does not.
func (g *Ignores) Include(name string, isDir bool) {
	if !g.Has(name, isDir) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.included[name] = true
	addFolders(g.onTheWay, name)
	if isDir {
		clear(g.folders)
	}
}

// TooLong lists the ignore files met so far that pass MaxPatterns, and so are not applied.
func (g *Ignores) TooLong() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Sorted(maps.Keys(g.tooLong))
}

func (g *Ignores) folder(name string) *folder {
	if f, ok := g.folders[name]; ok {
		return f
	}
	f := &folder{tracked: func() map[string]bool { return nil }}
	ignored := false
	if name != "." && !g.included[name] {
		parent := g.folder(path.Dir(name))
		*f = folder{patterns: parent.patterns, tracked: parent.tracked}
		f.excluded = parent.excluded || excludes(parent.patterns, name, true)
		ignored = f.excluded && !parent.tracked()[name] && !g.onTheWay[name]
	}
	if abs := filepath.Join(g.dir, filepath.FromSlash(name)); !ignored && IsCheckout(abs) {
		c := openCheckout(abs)
		f = &folder{tracked: sync.OnceValue(func() map[string]bool { return withFolders(name, c.trackedFiles()) })}
		for _, text := range c.excludeFiles() {
			g.addPatterns(f, path.Join(name, Name, "info/exclude"), parsePatterns(name, text))
		}
	}
	if !f.excluded {
		g.readIgnoreFile(f, name)
	}
	g.folders[name] = f
	return f
}

// readIgnoreFile passes over a link or a file that cannot be read, as git does: more is checked, not less.
func (g *Ignores) readIgnoreFile(f *folder, dir string) {
	file := path.Join(dir, ".gitignore")
	switch info, err := fs.Lstat(g.fsys, file); {
	case err != nil || !info.Mode().IsRegular():
	case info.Size() > maxIgnoreFileSize:
		g.tooLong[file] = true
	default:
		text, _ := fs.ReadFile(g.fsys, file)
		g.addPatterns(f, file, parsePatterns(dir, text))
	}
}

func (g *Ignores) addPatterns(f *folder, file string, patterns []pattern) {
	if len(f.patterns)+len(patterns) > MaxPatterns {
		g.tooLong[file] = true
		return
	}
	f.patterns = slices.Concat(f.patterns, patterns)
}

// withFolders returns the files of the checkout at top, and the folders that they are in.
func withFolders(top string, files []string) map[string]bool {
	set := make(map[string]bool, len(files))
	for _, file := range files {
		name := path.Join(top, file)
		set[name] = true
		addFolders(set, name)
	}
	return set
}

func addFolders(set map[string]bool, name string) {
	for dir := path.Dir(name); !set[dir]; dir = path.Dir(dir) {
		set[dir] = true
	}
}
