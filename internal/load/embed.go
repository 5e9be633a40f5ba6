package load

import (
	"fmt"
	"go/ast"
	"go/token"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/lower"
)

// Limits on what //go:embed names.
const (
	// MaxEmbeddedSize is the size of the largest embedded file that is read, in bytes.
	MaxEmbeddedSize = 1 << 20
	// MaxEmbeddedFiles is how many files and folders one variable may embed.
	MaxEmbeddedFiles = 10_000
)

// An Embed is what the //go:embed lines above one variable name. It keeps no
// syntax, and reads the repository only when first asked.
type Embed struct {
	// Dir is the package's folder. An embed.FS names its files from there.
	Dir      string
	Patterns []string

	fsys  fs.FS
	lists memo[struct{}, answer[[]string]]
	texts memo[string, answer[string]]
}

var embedPattern = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|\\S+")

// Source returns what is needed to lower the package.
func (p *Package) Source() lower.Source {
	embeds := p.embeds()
	return lower.Source{Fset: p.Fset, Files: p.Files, Types: p.Types, Info: p.Info, Embed: func(variable string) ir.Embed {
		if embed := embeds[variable]; embed != nil {
			return embed
		}
		return nil
	}}
}

// embeds returns the package's variables that embed files, by their names.
func (p *Package) embeds() map[string]*Embed {
	embeds := map[string]*Embed{}
	for _, file := range p.Files {
		if !slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return importPath(spec) == "embed" }) {
			continue
		}
		// Blank lines may part the directive from its variable, so it need not be in a doc comment.
		comments := file.Comments
		for _, decl := range file.Decls {
			group, ok := decl.(*ast.GenDecl)
			if !ok || group.Tok != token.VAR {
				continue
			}
			for _, spec := range group.Specs {
				var patterns []string
				for ; len(comments) > 0 && comments[0].Pos() < spec.Pos(); comments = comments[1:] {
					patterns = append(patterns, embedPatterns(comments[0])...)
				}
				if len(patterns) > 0 {
					embeds[spec.(*ast.ValueSpec).Names[0].Name] = &Embed{Dir: p.Dir, Patterns: patterns, fsys: p.fsys}
				}
			}
		}
	}
	return embeds
}

func embedPatterns(comments *ast.CommentGroup) (patterns []string) {
	for _, comment := range comments.List {
		if words := embedPattern.FindAllString(comment.Text, -1); words[0] == "//go:embed" {
			for _, word := range words[1:] {
				if unquoted, err := strconv.Unquote(word); err == nil {
					word = unquoted
				}
				patterns = append(patterns, word)
			}
		}
	}
	return patterns
}

// Files returns the repository's paths of the embedded files, sorted. The rules are those of https://pkg.go.dev/embed.
func (e *Embed) Files() ([]string, error) { return remember(&e.lists, struct{}{}, e.list) }

func (e *Embed) list() ([]string, error) {
	dir, err := fs.Sub(e.fsys, e.Dir)
	if err != nil {
		return nil, err
	}
	var files []string
	seen := 0
	for _, pattern := range e.Patterns {
		glob, all := strings.CutPrefix(pattern, "all:")
		matches, _ := fs.Glob(dir, glob) // a malformed pattern matches nothing
		if len(matches) == 0 || !fs.ValidPath(glob) {
			return nil, fmt.Errorf("//go:embed %s matches no file in %s", pattern, e.Dir)
		}
		for _, match := range matches {
			err := fs.WalkDir(dir, match, func(name string, entry fs.DirEntry, err error) error {
				switch seen++; {
				case err != nil:
					return err
				case seen > MaxEmbeddedFiles:
					return fmt.Errorf("//go:embed %s names more than the limit of %d files", pattern, MaxEmbeddedFiles)
				case name != match && !all && isHidden(entry.Name()):
					if entry.IsDir() {
						return fs.SkipDir
					}
				case entry.Type().IsRegular():
					files = append(files, path.Join(e.Dir, name))
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// ReadFile returns the text of one of [Embed.Files].
func (e *Embed) ReadFile(name string) (string, error) {
	return remember(&e.texts, name, func() (string, error) {
		info, err := fs.Stat(e.fsys, name)
		if err != nil {
			return "", err
		}
		if info.Size() > MaxEmbeddedSize {
			return "", fmt.Errorf("%s is larger than the limit of %d MiB for an embedded file", name, MaxEmbeddedSize>>20)
		}
		text, err := fs.ReadFile(e.fsys, name)
		return string(text), err
	})
}
