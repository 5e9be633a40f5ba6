package repo

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/git"
)

// Ignored reports whether git ignores a name in fsys, or would if it existed. That
// tells a file which a build or a pipeline writes from one whose name is mistyped.
// It is false unless fsys is an [FS].
func Ignored(fsys fs.FS, name string) bool {
	f, ok := fsys.(*FS)
	if !ok || !fs.ValidPath(name) {
		return false
	}
	// What is on disk has no say, so that the answer is that of a clean checkout.
	info, err := f.Stat(name)
	if err == nil {
		return f.ignores.Has(name, info.IsDir())
	}
	if dir := f.folder(path.Dir(name)); dir.err == nil {
		name = path.Join(dir.name, path.Base(name))
	}
	return f.ignores.Has(name, false) || f.ignores.Has(name, true)
}

// InMissingSubmodule reports whether a name in fsys is, or lies in, a git submodule that is not checked out.
func InMissingSubmodule(fsys fs.FS, name string) bool {
	for dir := path.Dir(name); fs.ValidPath(dir); dir = path.Dir(dir) {
		data, _ := fs.ReadFile(fsys, path.Join(dir, ".gitmodules")) // most folders have none
		for _, submodule := range git.Submodules(data) {
			if top := path.Join(dir, submodule); isWithin(top, name) {
				entries, _ := fs.ReadDir(fsys, top)
				return len(entries) == 0
			}
		}
		if dir == "." {
			break
		}
	}
	return false
}

// Ignores returns what git ignores in f.
func (f *FS) Ignores() *git.Ignores { return f.ignores }

// WithIgnored returns a view of f that has the files which git ignores too. It is
// for the files that the user names.
func (f *FS) WithIgnored() *FS {
	view := *f
	view.showsIgnored = true
	view.folders = f.allFolders
	return &view
}

// hides reports whether a resolved file or folder is left out for being ignored by git.
func (f *FS) hides(name string, info fs.FileInfo) bool {
	if f.showsIgnored || !f.ignores.Has(name, info.IsDir()) {
		return false
	}
	if !info.IsDir() {
		return !f.isBuildOutput(name)
	}
	entries, _ := fs.ReadDir(f.WithIgnored(), name)
	return !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		info, err := entry.Info()
		return err == nil && !f.hides(path.Join(name, entry.Name()), info)
	})
}

// lists reports whether an entry is in the listing of a resolved folder.
func (f *FS) lists(dir string, entry fs.DirEntry) bool {
	name := path.Join(dir, entry.Name())
	if strings.EqualFold(entry.Name(), git.Name) || !f.leadsToPart(name) || entry.IsDir() && git.IsOwnFolder(f.Path(name)) {
		return false
	}
	if f.showsIgnored || !f.ignores.Has(name, entry.IsDir()) {
		return true
	}
	// Generated packages are found by their import path, so the likes of node_modules need no search.
	info, err := entry.Info()
	return err == nil && (!entry.IsDir() || entry.Name() == "charts") && !f.hides(name, info)
}

// isBuildOutput reports whether a file that git ignores is read all the same, since
// nothing builds without it: a packed subchart, or Go code that a tool has written.
func (f *FS) isBuildOutput(name string) bool {
	dir, base := path.Dir(name), path.Base(name)
	switch {
	case path.Ext(name) == ".tgz":
		return path.Base(dir) == "charts"
	case base == "go.sum", base == "modules.txt" && path.Base(dir) == "vendor":
		return true
	case base == "go.mod":
		return f.ignores.Has(dir, true)
	}
	return path.Ext(name) == ".go" && (f.ignores.Has(dir, true) || f.isGeneratedGo(name))
}

var generatedMark = regexp.MustCompile(`(?i)generated|do not edit`)

// isGeneratedGo tells a generated file from a developer's own. Not all generators
// leave the standard mark, so one that declares what other code can need counts too.
func (f *FS) isGeneratedGo(name string) bool {
	all := f.WithIgnored()
	data, _ := all.ReadFile(name)
	head, err := parser.ParseFile(token.NewFileSet(), name, data, parser.PackageClauseOnly)
	if err == nil && generatedMark.Match(data[:head.Package-1]) {
		return true
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, data, parser.SkipObjectResolution)
	if err != nil {
		return false
	}
	var siblings []byte
	entries, _ := fs.ReadDir(all, path.Dir(name))
	for _, entry := range entries {
		if sibling := path.Join(path.Dir(name), entry.Name()); path.Ext(sibling) == ".go" && !f.ignores.Has(sibling, false) {
			text, _ := all.ReadFile(sibling)
			siblings = append(siblings, text...)
		}
	}
	words := bytes.FieldsFunc(siblings, func(r rune) bool { return !token.IsIdentifier("_" + string(r)) })
	return slices.ContainsFunc(declaredNames(file), func(id *ast.Ident) bool {
		if id.IsExported() && file.Name.Name != "main" {
			return true
		}
		return id.Name != "main" && id.Name != "init" && id.Name != "_" &&
			slices.ContainsFunc(words, func(word []byte) bool { return string(word) == id.Name })
	})
}

func declaredNames(file *ast.File) (names []*ast.Ident) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			names = append(names, node.Name)
		case *ast.TypeSpec:
			names = append(names, node.Name)
		case *ast.ValueSpec:
			names = append(names, node.Names...)
		default:
			return true
		}
		return false
	})
	return names
}
