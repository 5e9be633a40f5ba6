package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/build"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// A folder is in the repository, or else on disk: in the module cache, in
// GOROOT, or in a local module beside the repository.
type folder struct {
	inRepo bool
	// path has forward slashes. Outside the repository it is absolute.
	path string
}

func repoFolder(name string) folder { return folder{inRepo: true, path: name} }
func diskFolder(name string) folder { return folder{path: filepath.ToSlash(name)} }

func (f folder) join(name string) folder { return folder{f.inRepo, path.Join(f.path, name)} }

// locate returns the folder that a go.mod or go.work file in base means by name.
func (l *Loader) locate(base folder, name string) folder {
	name = filepath.FromSlash(name)
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.FromSlash(base.path), name)
		if base.inRepo {
			name = filepath.Join(l.config.Root, name)
		}
	}
	if rel, err := filepath.Rel(l.config.Root, name); err == nil && filepath.IsLocal(rel) {
		return repoFolder(filepath.ToSlash(rel))
	}
	return diskFolder(name)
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

// readSources calls use with each named file that meets its build constraints.
// With no build context, each one does. It returns the files that it could not read,
// and a file outside the repository that it passed over for its size.
func (l *Loader) readSources(ctx context.Context, dir folder, names []string, platform *build.Context, use func(source)) (failures []finding.Error, oversized string) {
	for _, name := range names {
		if ctx.Err() != nil {
			break
		}
		text, ok, err := l.readSource(dir, name, platform)
		if errors.Is(err, errTooLarge) && !dir.inRepo {
			oversized = name // a dependency's embedded assets, which the user cannot change
			continue
		}
		if file := path.Join(dir.path, name); err != nil {
			failures = append(failures, finding.Error{Pos: finding.Position{File: file}, Message: "cannot read the Go file: " + err.Error()})
		} else if ok {
			use(source{file, text})
		}
	}
	return failures, oversized
}

func (l *Loader) readSource(dir folder, name string, platform *build.Context) (text []byte, matches bool, err error) {
	if platform == nil {
		text, err = l.readFile(dir, name)
		return text, true, err
	}
	// MatchFile opens only the files whose names suit the platform.
	reading := *platform
	reading.OpenFile = func(string) (io.ReadCloser, error) {
		var err error
		text, err = l.readFile(dir, name)
		return io.NopCloser(bytes.NewReader(text)), err
	}
	matches, err = reading.MatchFile("", name)
	return text, matches, err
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
