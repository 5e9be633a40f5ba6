package repo

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gracelint/gracelint/internal/git"
)

// maxLinks is the most symbolic links that one path may pass through, as on Linux.
const maxLinks = 40

// A resolved is a file under its name with no symbolic link in it.
type resolved struct {
	name string
	info fs.FileInfo
	err  error
}

// resolve follows a name one element at a time, so that no step of it is in a
// place that must not be read. If follow is false, a link at its end is kept.
func (f *FS) resolve(op, name string, follow bool) (resolved, error) {
	r := resolved{err: fs.ErrInvalid}
	if fs.ValidPath(name) {
		r = f.folder(path.Dir(name))
	}
	if r.err == nil {
		r = f.step(r.name, path.Base(name), follow, new(int))
	}
	if r.err == nil && f.hides(r.name, r.info) {
		r.err = syscall.ENOENT
	}
	if r.err != nil {
		return r, pathError(op, name, r.err)
	}
	return r, nil
}

// folder resolves the folder that a name lies in, and remembers it.
func (f *FS) folder(name string) resolved {
	if name == "." {
		return resolved{name: name}
	}
	if known, ok := f.folders.Load(name); ok {
		return known.(resolved)
	}
	r := f.folder(path.Dir(name))
	if r.err == nil {
		r = f.step(r.name, path.Base(name), true, new(int))
	}
	if r.err == nil {
		f.folders.Store(name, r)
	}
	return r
}

// step goes from a resolved folder to one of its entries. links counts those that were followed.
func (f *FS) step(dir, element string, follow bool, links *int) resolved {
	r := resolved{name: path.Join(dir, element)}
	switch {
	case strings.EqualFold(element, git.Name):
		return resolved{err: ErrGitFolder}
	case !fs.ValidPath(r.name) || !f.leadsToPart(r.name) || filepath.Base(element) != element:
		return resolved{err: ErrOutside}
	}
	switch r.info, r.err = f.root.Lstat(r.name); {
	case r.err != nil:
	case r.info.IsDir() && git.IsOwnFolder(f.Path(r.name)):
		r.err = ErrGitFolder
	case r.info.Mode()&fs.ModeSymlink != 0 && follow:
		return f.followLink(r, links)
	}
	return r
}

func (f *FS) followLink(link resolved, links *int) resolved {
	target, err := f.root.Readlink(link.name)
	switch *links++; {
	case err != nil:
		return resolved{err: err}
	case f.hides(link.name, link.info):
		return resolved{err: syscall.ENOENT}
	case *links > maxLinks:
		return resolved{err: syscall.ELOOP}
	case filepath.IsAbs(target) || path.IsAbs(filepath.ToSlash(target)):
		return resolved{err: ErrOutside}
	}
	r := resolved{name: path.Dir(link.name)}
	for element := range strings.SplitSeq(filepath.ToSlash(target), "/") {
		if element != "" && r.err == nil {
			r = f.step(r.name, element, true, links)
		}
	}
	return r
}

// Holds reports whether a name is in the repository, as opposed to beside its parts.
func (f *FS) Holds(name string) bool {
	return len(f.parts) == 0 || slices.ContainsFunc(f.parts, func(part string) bool { return isWithin(part, name) })
}

func (f *FS) leadsToPart(name string) bool {
	return f.Holds(name) || slices.ContainsFunc(f.parts, func(part string) bool { return isWithin(name, part) })
}

func isWithin(dir, name string) bool {
	return dir == "." || dir == name || strings.HasPrefix(name, dir+"/")
}

// Roots returns the folders of fsys that are the top of a repository: "." unless
// the patterns name several, as in "gracelint ./... ../charts".
func Roots(fsys fs.FS) []string {
	if f, ok := fsys.(*FS); ok && len(f.parts) > 0 {
		return f.parts
	}
	return []string{"."}
}
