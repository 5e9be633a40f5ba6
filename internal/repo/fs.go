// Package repo finds the repository that is being checked and gives every
// other package its files, through a file system that is safe on a stranger's
// pull request.
package repo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing/fstest"

	"github.com/gracelint/gracelint/internal/git"
)

// MaxFileSize is the size of the largest file that is read.
const MaxFileSize = 16 << 20

// The reasons for which a file is refused. They come wrapped in an [fs.PathError].
var (
	ErrTooLarge   = fmt.Errorf("larger than the limit of %d MiB for one file", MaxFileSize>>20)
	ErrNotRegular = errors.New("not a regular file")
	ErrOutside    = errors.New("it leads out of the repository")
	ErrGitFolder  = errors.New("it leads into git's own folder, which is never read")
)

// An FS holds the folders and regular files below one folder, as a clean checkout
// has them: what git ignores does not exist, except packed subcharts and generated
// Go. It follows a symbolic link only if that is relative and stays inside, never
// enters git's own folders, never waits on a pipe, and refuses a file over
// [MaxFileSize]. It is safe for concurrent use.
type FS struct {
	dir  string
	root *os.Root
	// parts, if there are any, are the only folders below dir that belong to the repository.
	parts   []string
	overlay map[string][]byte

	ignores      *git.Ignores
	showsIgnored bool
	// folders maps names to their [resolved], and allFolders is the same for [FS.WithIgnored].
	folders, allFolders *sync.Map
}

var (
	_ fs.ReadFileFS = (*FS)(nil)
	_ fs.ReadLinkFS = (*FS)(nil)
	_ fs.StatFS     = (*FS)(nil)
)

// Open returns the files below dir or, if parts names folders in it, only those
// below them. The caller closes it.
func Open(dir string, parts ...string) (*FS, error) {
	dir, err := RealPath(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &FS{
		dir: dir, root: root, parts: parts, ignores: git.NewIgnores(dir, root.FS()),
		folders: &sync.Map{}, allFolders: &sync.Map{},
	}, nil
}

// Close releases f and all that [FS.With] made from it.
func (f *FS) Close() error { return f.root.Close() }

// Dir returns the root's absolute path, with symbolic links resolved.
func (f *FS) Dir() string { return f.dir }

// Path returns the absolute path of a name in f.
func (f *FS) Path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

// Name returns the name in f of an absolute path, and whether it lies inside.
func (f *FS) Name(abs string) (string, bool) {
	rel, err := filepath.Rel(f.dir, abs)
	if err != nil || !filepath.IsLocal(rel) || !f.Holds(filepath.ToSlash(rel)) {
		return "", false
	}
	return filepath.ToSlash(rel), true
}

// With returns a view of f in which some files, given by their [FS.Real] names,
// have other contents. Folder listings stay as they are on disk.
func (f *FS) With(files map[string][]byte) *FS {
	overlay := make(map[string][]byte, len(f.overlay)+len(files))
	maps.Copy(overlay, f.overlay)
	maps.Copy(overlay, files)
	view := *f
	view.overlay = overlay
	return &view
}

// Real returns the name of the file that name leads to through symbolic links,
// or name itself if there is no such file in f.
func (f *FS) Real(name string) string {
	if r, err := f.resolve("open", name, true); err == nil {
		return r.name
	}
	return name
}

// replaced returns a file system that holds name's contents from [FS.With] under its base name.
func (f *FS) replaced(name string) (fs.FS, bool) {
	if len(f.overlay) == 0 || !fs.ValidPath(name) {
		return nil, false
	}
	data, ok := f.overlay[f.Real(name)]
	return fstest.MapFS{path.Base(name): {Data: data, Mode: 0o644}}, ok
}

// Open opens a folder or a regular file.
func (f *FS) Open(name string) (fs.File, error) {
	if other, ok := f.replaced(name); ok {
		return other.Open(path.Base(name))
	}
	// Opening a device can have effects of its own, so look first.
	r, err := f.resolve("open", name, true)
	if err != nil {
		return nil, err
	}
	switch info := r.info; {
	case info.IsDir():
	case !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "open", Path: name, Err: ErrNotRegular}
	case info.Size() > MaxFileSize:
		return nil, &fs.PathError{Op: "open", Path: name, Err: ErrTooLarge}
	}
	file, err := f.root.OpenFile(r.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	if r.info.IsDir() {
		return &folder{File: file, fsys: f, name: r.name}, nil
	}
	return file, nil
}

// A folder is an open folder that lists only what its FS holds.
type folder struct {
	*os.File
	fsys *FS
	name string
}

func (d *folder) ReadDir(n int) ([]fs.DirEntry, error) {
	for {
		entries, err := d.File.ReadDir(n)
		entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !d.fsys.lists(d.name, entry) })
		if len(entries) > 0 || n <= 0 || err != nil {
			return entries, err
		}
	}
}

// ReadFile returns a file's contents.
func (f *FS) ReadFile(name string) ([]byte, error) {
	file, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := ReadAll(file)
	if err != nil {
		return nil, pathError("read", name, err)
	}
	return data, nil
}

// ReadAll reads r to its end, or fails with [ErrTooLarge].
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, ErrTooLarge
	}
	return data, err
}

// Stat describes a file, following symbolic links.
func (f *FS) Stat(name string) (fs.FileInfo, error) {
	if other, ok := f.replaced(name); ok {
		return fs.Stat(other, path.Base(name))
	}
	r, err := f.resolve("open", name, true)
	if err != nil {
		return nil, err
	}
	if r.name != name {
		return namedInfo{r.info, path.Base(name)}, nil
	}
	return r.info, nil
}

// A namedInfo describes a link's target under the link's name, as [os.Stat] does.
type namedInfo struct {
	fs.FileInfo
	name string
}

func (i namedInfo) Name() string { return i.name }

// Lstat describes a file or a symbolic link as it is on disk.
func (f *FS) Lstat(name string) (fs.FileInfo, error) {
	r, err := f.resolve("lstat", name, false)
	if err != nil {
		return nil, err
	}
	return r.info, nil
}

// ReadLink returns the target of a symbolic link.
func (f *FS) ReadLink(name string) (string, error) {
	r, err := f.resolve("readlink", name, false)
	if err != nil {
		return "", err
	}
	return f.root.Readlink(r.name)
}

// pathError restates err in terms of name, so that no message holds a path of the machine.
func pathError(op, name string, err error) error {
	return &fs.PathError{Op: op, Path: name, Err: Cause(err)}
}

// Cause returns err without the operation and path that an [fs.PathError] adds.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
