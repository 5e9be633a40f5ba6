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
	"syscall"
	"testing/fstest"
)

// MaxFileSize is the size of the largest file that is read.
const MaxFileSize = 16 << 20

// The reasons for which a file is refused. They come wrapped in an [fs.PathError].
var (
	ErrTooLarge   = fmt.Errorf("larger than the limit of %d MiB for one file", MaxFileSize>>20)
	ErrNotRegular = errors.New("not a regular file")
)

// An FS holds the folders and regular files below one folder. It follows a
// symbolic link only if that is relative and stays inside, never waits on a
// pipe, and refuses a file over [MaxFileSize]. It is safe for concurrent use.
type FS struct {
	dir     string
	root    *os.Root
	overlay map[string][]byte
}

var (
	_ fs.ReadFileFS = (*FS)(nil)
	_ fs.ReadLinkFS = (*FS)(nil)
	_ fs.StatFS     = (*FS)(nil)
)

// Open returns the files below dir. The caller closes it.
func Open(dir string) (*FS, error) {
	dir, err := RealPath(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &FS{dir: dir, root: root}, nil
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
	if err != nil || !filepath.IsLocal(rel) {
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
	return &FS{dir: f.dir, root: f.root, overlay: overlay}
}

// Real returns the name of the file that name leads to through symbolic links,
// or name itself if there is no such file in f.
func (f *FS) Real(name string) string {
	if abs, err := filepath.EvalSymlinks(f.Path(name)); err == nil {
		if target, ok := f.Name(abs); ok {
			return target
		}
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
	info, err := f.Stat(name)
	if err != nil {
		return nil, err
	}
	switch {
	case info.IsDir():
	case !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "open", Path: name, Err: ErrNotRegular}
	case info.Size() > MaxFileSize:
		return nil, &fs.PathError{Op: "open", Path: name, Err: ErrTooLarge}
	}
	file, err := f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return file, nil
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
	info, err := fs.Stat(f.root.FS(), name)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return info, nil
}

// Lstat describes a file or a symbolic link as it is on disk.
func (f *FS) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(f.root.FS(), name) }

// ReadLink returns the target of a symbolic link.
func (f *FS) ReadLink(name string) (string, error) { return fs.ReadLink(f.root.FS(), name) }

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
