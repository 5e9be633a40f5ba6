package discover

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/repo"
)

// A Tree is the files of a repository that ship, and the user's selection of them.
type Tree struct {
	// Files lists, sorted, the regular files and the links that lead to one.
	Files []string
	// Links maps those of them that are symbolic links to the files that they lead to.
	Links map[string]string
	// Report names what could not be listed.
	finding.Report
	// Unmatched has an error for each pattern that selects nothing to check.
	Unmatched []finding.Error

	patterns []pattern
	// omitted holds the files and folders that git ignores or that do not ship.
	omitted map[string]bool
}

// List walks the repository.
func (p *Place) List(ctx context.Context, fsys *repo.FS) (*Tree, error) {
	tree, err := walk(ctx, fsys, p.patterns, p.shared)
	if err != nil {
		return nil, err
	}
	if len(p.imports) > 0 {
		// Import paths need the modules, and may name a folder that the walk left out.
		if tree, err = walk(ctx, fsys, slices.Concat(p.patterns, importPatterns(fsys, tree.Files, p.imports)), p.shared); err != nil {
			return nil, err
		}
	}

	matched := map[string]bool{}
	for _, pat := range tree.patterns {
		matched[pat.text] = matched[pat.text] || slices.ContainsFunc(tree.Files, func(name string) bool {
			return pat.selects(name) && (isCheckedKind(name) || name == pat.base && isScript(fsys, name))
		})
	}
	for _, pat := range p.patterns {
		switch info, err := fsys.Lstat(pat.base); {
		case matched[pat.text]:
		case err == nil && !info.IsDir():
			tree.unmatched(`%s is no file named like Go code, a Dockerfile or a manifest; pipe manifests to "gracelint -"`, pat.text)
		default:
			tree.unmatched("%s matches no Go code, Dockerfile, script or manifest", pat.text)
		}
	}
	for _, text := range p.imports {
		if !matched[text] {
			tree.unmatched("%s matches no file, folder or package of this repository", text)
		}
	}
	return tree, nil
}

func (t *Tree) unmatched(format, text string) {
	t.Unmatched = append(t.Unmatched, finding.Error{Message: fmt.Sprintf("the pattern "+format, `"`+text+`"`)})
}

// importPatterns returns the folders that import paths stand for.
func importPatterns(fsys fs.FS, files, imports []string) []pattern {
	var patterns []pattern
	for _, file := range files {
		if path.Base(file) != "go.mod" {
			continue
		}
		data, _ := fs.ReadFile(fsys, file) // the loader reports a go.mod that cannot be read
		module, dir := modfile.ModulePath(data), path.Dir(file)
		for _, text := range imports {
			literal, rest := splitWildcard(text)
			if below, ok := within(module, path.Clean(literal)); ok {
				patterns = append(patterns, newPattern(text, path.Join(dir, below), rest))
			} else if text == "all" || text == "work" || wildcardRegexp(text).MatchString(module) {
				patterns = append(patterns, pattern{text: text, base: dir})
			}
		}
	}
	return patterns
}

// Selects reports whether a pattern takes in a file that ships.
//
// excluded says whether the configuration excludes a path. That is overruled by
// a pattern which names an excluded file or folder outright.
func (t *Tree) Selects(name string, excluded func(string) bool) bool {
	return t.Ships(name) && slices.ContainsFunc(t.patterns, func(p pattern) bool {
		return p.selects(name) && (!excluded(name) || p.base != "." && excluded(p.base))
	})
}

// Ships reports whether a file is part of what the repository deploys, or is named by a pattern.
func (t *Tree) Ships(name string) bool {
	for above := range upward(name) {
		if t.omitted[above] {
			return false
		}
	}
	return true
}

// Named returns the files and folders that the patterns name outright.
func (t *Tree) Named() []string {
	names := make([]string, len(t.patterns))
	for i, p := range t.patterns {
		names[i] = p.base
	}
	return names
}

// HasPackages reports whether an import path, or a pattern of them, stands for a folder of the repository.
func (t *Tree) HasPackages(fsys fs.FS, text string) bool {
	return slices.ContainsFunc(importPatterns(fsys, t.Files, []string{text}), func(p pattern) bool {
		return slices.ContainsFunc(t.Files, p.selects)
	})
}

// NamedGoFiles returns the Go files that only a pattern's naming them, or their folder, brings in.
func (t *Tree) NamedGoFiles() []string {
	var named []string
	for _, p := range t.patterns {
		wildcardMisses := slices.ContainsFunc(strings.Split(p.base, "/"), func(dir string) bool {
			return goIgnores(dir) || notShipped[dir]
		})
		if !wildcardMisses && !isGo(p.base) {
			continue
		}
		for _, name := range t.Files {
			if isGo(name) && p.selects(name) {
				named = append(named, name)
			}
		}
	}
	return named
}

func (p pattern) selects(name string) bool {
	below, ok := within(p.base, name)
	return ok && (p.dirs == nil || p.dirs.MatchString(path.Dir(below)))
}

// within returns name relative to dir, and whether it is dir or lies below it.
func within(dir, name string) (string, bool) {
	switch dir {
	case name:
		return ".", true
	case ".":
		return name, true
	}
	return strings.CutPrefix(name, dir+"/")
}

// upward yields a slash path and the folders above it, short of the root.
func upward(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for p := name; p != path.Dir(p) && yield(p); {
			p = path.Dir(p)
		}
	}
}

func isGo(name string) bool { return path.Ext(name) == ".go" }

// isCheckedKind reports whether a file's name suggests that it can hold a finding.
func isCheckedKind(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".go", ".mod", ".work", ".yaml", ".yml", ".json", ".tpl", ".env", ".sh", ".bash",
		".toml", ".hcl", ".nomad", ".service", ".tf":
		return true
	}
	return dockerfile.IsName(name) || path.Base(name) == "Kustomization"
}

func isScript(fsys fs.FS, name string) bool {
	data, _ := fs.ReadFile(fsys, name) // a file that cannot be read is no script
	return strings.HasPrefix(string(data), "#!")
}
