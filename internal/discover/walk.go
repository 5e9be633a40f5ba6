package discover

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/git"
	"github.com/gracelint/gracelint/internal/repo"
)

// Limits on the walk.
const (
	// MaxFiles is the most files that are listed.
	MaxFiles = 500_000
	// MaxDepth is the deepest nesting of folders.
	MaxDepth = 100
)

// notShipped holds the names of folders that take no part in a deployment.
var notShipped = map[string]bool{
	".github": true, ".devcontainer": true, ".terraform": true,
	"node_modules": true, "testdata": true, "vendor": true,
}

// goIgnores reports whether the go command passes over a folder of this name.
// Only its Go files are left out here: people do deploy from .docker and _k8s.
func goIgnores(dir string) bool {
	return dir != "." && (strings.HasPrefix(dir, ".") || strings.HasPrefix(dir, "_"))
}

type walker struct {
	*Tree
	fsys   *repo.FS
	shared bool
	// named holds each pattern's base, and leads the folders on the way to one.
	named, leads map[string]bool
}

// A folder is what holds for all that lies in one folder.
type folder struct {
	name  string
	depth int
	// passing is true if the folder is only entered to reach a pattern's base.
	passing bool
	// selected is true at and below a pattern's base.
	selected bool
	noGo     bool
}

var errTooManyFiles = fmt.Errorf("the repository has more files than the limit of %d; have git ignore those that do not ship", MaxFiles)

func walk(ctx context.Context, fsys *repo.FS, patterns []pattern, shared bool) (*Tree, error) {
	w := walker{
		Tree:   &Tree{Links: map[string]string{}, patterns: patterns, omitted: map[string]bool{}},
		fsys:   fsys,
		shared: shared,
		named:  map[string]bool{},
		leads:  map[string]bool{},
	}
	for _, p := range patterns {
		w.named[p.base] = true
		if info, err := fsys.WithIgnored().Lstat(p.base); err == nil {
			fsys.Ignores().Include(p.base, info.IsDir())
		}
		for dir := range upward(path.Dir(p.base)) {
			w.leads[dir] = true
		}
	}
	top := folder{name: ".", selected: w.named["."]}
	if err := w.visit(ctx, top); errors.Is(err, errTooManyFiles) {
		w.Errors = append(w.Errors, finding.Error{Message: err.Error()})
	} else if err != nil {
		return nil, err
	}
	for _, file := range fsys.Ignores().TooLong() {
		w.skip(file, fmt.Sprintf("it is not applied, since it passes the limit of %d patterns", git.MaxPatterns), "shorten it")
	}
	slices.Sort(w.Files)
	return w.Tree, nil
}

func (w *walker) visit(ctx context.Context, dir folder) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if dir.depth > MaxDepth {
		w.skip(dir.name, fmt.Sprintf("folders are nested deeper than the limit of %d", MaxDepth), "move what ships further up")
		return nil
	}
	entries, err := fs.ReadDir(w.fsys.WithIgnored(), dir.name)
	if err != nil {
		w.Errors = append(w.Errors, finding.Error{
			Pos: finding.Position{File: dir.name}, Message: "cannot list the folder: " + repo.Cause(err).Error(),
		})
	}
	for _, entry := range entries {
		name := path.Join(dir.name, entry.Name())
		omit := dir.passing || w.fsys.Ignores().Has(name, entry.IsDir())
		var err error
		switch {
		case entry.IsDir():
			err = w.enter(ctx, dir, name, omit)
		case (omit || dir.noGo && isGo(name)) && !w.named[name]:
			w.omitted[name] = true
		default:
			err = w.add(name, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// enter visits the folder name in parent, unless it is to be left out.
func (w *walker) enter(ctx context.Context, parent folder, name string, omit bool) error {
	dir := folder{name: name, depth: parent.depth + 1, selected: parent.selected}
	if w.named[name] {
		dir.selected = true
		return w.visit(ctx, dir)
	}
	dir.noGo = parent.noGo || goIgnores(path.Base(name))
	dir.passing = omit || !w.ships(name) || !dir.selected && !w.leads[name] && w.isForeign(name)
	if dir.passing && !w.leads[name] {
		w.omitted[name] = true
		return nil
	}
	return w.visit(ctx, dir)
}

func (w *walker) ships(dir string) bool {
	if path.Base(dir) != "vendor" {
		return !notShipped[path.Base(dir)]
	}
	// A folder of dependencies has no source of its own, unlike a service of that name.
	entries, _ := fs.ReadDir(w.fsys, dir)
	return hasEntry(entries, func(name string) bool { return isGo(name) || name == "go.mod" || dockerfile.IsName(name) })
}

// isForeign reports whether a folder outside the patterns belongs to some other project.
func (w *walker) isForeign(dir string) bool {
	// Each of several repositories is read as a whole.
	return w.fsys.Holds(dir) && !slices.Contains(repo.Roots(w.fsys), dir) && (w.shared || git.IsCheckout(w.fsys.Path(dir)))
}

// add lists a file, or says why it cannot be read.
func (w *walker) add(name string, entry fs.DirEntry) error {
	if len(w.Files) == MaxFiles {
		return errTooManyFiles
	}
	mode := entry.Type()
	if mode&fs.ModeSymlink != 0 {
		info, err := w.fsys.Stat(name)
		if err != nil {
			// A link with no extension may stand for a folder.
			if isCheckedKind(name) || path.Ext(name) == "" && !errors.Is(err, fs.ErrNotExist) {
				w.skip(name, "the symbolic link is not followed: "+repo.Cause(err).Error(),
					"make it a relative link to a file in the repository")
			}
			return nil
		}
		mode = info.Mode()
	}
	switch {
	case mode.IsRegular():
		w.Files = append(w.Files, name)
		if !entry.Type().IsRegular() {
			w.Links[name] = w.fsys.Real(name)
		}
	case mode.IsDir():
		// The folder is listed under its own name.
		if _, loops := within(w.fsys.Real(name), name); loops {
			w.skip(name, "the symbolic link is not followed: it loops back to a folder above it", "remove the link, or exclude it")
		}
	case isCheckedKind(name):
		w.skip(name, "it is a pipe, socket or device, and only regular files are read", `pipe manifests to "gracelint -"`)
	}
	return nil
}

func (w *walker) skip(name, reason, remedy string) {
	w.Skipped = append(w.Skipped, finding.Skip{Pos: finding.Position{File: name}, Reason: reason, Remedy: remedy})
}

func hasEntry(entries []fs.DirEntry, match func(name string) bool) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return match(e.Name()) })
}
