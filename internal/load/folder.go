package load

import (
	"context"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// A folder is in the repository, or else on disk: in the module cache, in
// GOROOT, or in a local module beside the repository.
type folder struct {
	inRepo bool
	// foreign says that it is of a local module outside the repository.
	foreign bool
	// path has forward slashes. Outside the repository it is absolute.
	path string
}

func repoFolder(name string) folder { return folder{inRepo: true, path: name} }
func diskFolder(name string) folder { return folder{path: filepath.ToSlash(name)} }

// isFixed reports whether f is in GOROOT or the module cache.
func (f folder) isFixed() bool { return !f.inRepo && !f.foreign }

func (f folder) join(name string) folder { return folder{f.inRepo, f.foreign, path.Join(f.path, name)} }

// locate returns the folder that a go.mod or go.work file in base means by name.
func (l *Loader) locate(base folder, name string) folder {
	name = filepath.FromSlash(name)
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.FromSlash(base.path), name)
		if base.inRepo {
			name = filepath.Join(l.config.Root, name)
		}
	}
	if dir, ok := l.inRepository(name); ok {
		return dir
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		if dir, ok := l.inRepository(target); ok {
			return dir
		}
	}
	return folder{foreign: true, path: filepath.ToSlash(name)}
}

func (l *Loader) inRepository(name string) (folder, bool) {
	rel, err := filepath.Rel(l.config.Root, name)
	return repoFolder(filepath.ToSlash(rel)), err == nil && filepath.IsLocal(rel) && l.holds(filepath.ToSlash(rel))
}

// holds reports whether a name below the root is in the repository, which may be several checkouts side by side.
func (l *Loader) holds(name string) bool {
	parts, ok := l.config.FS.(interface{ Holds(string) bool })
	return !ok || parts.Holds(name)
}

// leadsIntoGit reports whether a file on disk is in a .git folder, once links are followed.
func leadsIntoGit(name string) bool {
	target, _ := filepath.EvalSymlinks(filepath.FromSlash(name)) // what cannot be followed cannot be read
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(target), "/"), func(part string) bool { return strings.EqualFold(part, ".git") })
}

func (l *Loader) open(dir folder) (fsys fs.FS, name string) {
	if dir.inRepo {
		return l.config.FS, dir.path
	}
	return os.DirFS(filepath.FromSlash(dir.path)), "."
}

// has reports whether dir holds something of that name, readable or not.
func (l *Loader) has(dir folder, name string) bool {
	fsys, base := l.open(dir)
	_, err := fs.Lstat(fsys, path.Join(base, name))
	return !errors.Is(err, fs.ErrNotExist)
}

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxFileSize>>20)

// readFile reads a regular file of bounded size. Opening a pipe would block.
func (l *Loader) readFile(dir folder, name string) ([]byte, error) {
	if dir.foreign && leadsIntoGit(path.Join(dir.path, name)) {
		return nil, errors.New("it leads into .git")
	}
	fsys, base := l.open(dir)
	name = path.Join(base, name)
	info, err := fs.Stat(fsys, name)
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > MaxFileSize:
		return nil, errTooLarge
	}
	data, err := fs.ReadFile(fsys, name)
	return data, withoutPath(err)
}

// withoutPath drops the file's name from err, since its position gives it.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// goFiles lists the Go files in dir, apart from tests, in order.
func (l *Loader) goFiles(dir folder) []string {
	fsys, base := l.open(dir)
	if info, err := fs.Stat(fsys, base); err != nil || !info.IsDir() {
		return nil
	}
	// To the importer, a folder that cannot be listed is a missing package.
	entries, _ := fs.ReadDir(fsys, base)
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && isGoFile(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func isGoFile(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !isHidden(name)
}

// isHidden reports whether the go command passes over a file or folder.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
}

// A source is the text of a Go file.
type source struct {
	path string
	text []byte
}

// leftOut is what there is to say of the files that were not read, or that another build may not read.
type leftOut struct {
	unreadable []finding.Error
	// oversized names a file outside the repository that was passed over for its size.
	oversized string
	// conditional are the files that a build's tags may take or leave.
	conditional []string
}

// readSources calls use with each named file that meets its build constraints.
// With no build context, each one does.
func (l *Loader) readSources(ctx context.Context, dir folder, names []string, platform *build.Context, use func(source)) (rest leftOut) {
	for _, name := range names {
		if ctx.Err() != nil {
			break
		}
		text, ok, err := l.readSource(dir, name, platform)
		if isConditional(text) {
			rest.conditional = append(rest.conditional, name)
		}
		switch at := (finding.Position{File: path.Join(dir.path, name)}); {
		case errors.Is(err, errTooLarge) && !dir.inRepo:
			rest.oversized = name // a dependency's embedded assets, which the user cannot change
		case err != nil && !dir.inRepo && text != nil: // the error quotes it
			rest.unreadable = append(rest.unreadable, finding.Error{Pos: at, Message: "cannot read the Go file: its first lines are not valid"})
		case err != nil:
			rest.unreadable = append(rest.unreadable, finding.Error{Pos: at, Message: "cannot read the Go file: " + err.Error()})
		case ok:
			use(source{at.File, text})
		}
	}
	return rest
}

func (l *Loader) readSource(dir folder, name string, platform *build.Context) (text []byte, selected bool, err error) {
	if platform == nil {
		text, err = l.readFile(dir, name)
		return text, true, err
	}
	return selects(platform, name, func() ([]byte, error) { return l.readFile(dir, name) })
}

// commonest returns the name that occurs most often, or the first of several.
func commonest(names []string) string {
	count := map[string]int{}
	best := ""
	for _, name := range names {
		if name == "" {
			continue
		}
		if count[name]++; count[name] > count[best] {
			best = name
		}
	}
	return best
}
