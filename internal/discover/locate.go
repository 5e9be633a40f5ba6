// Package discover turns the command's patterns into a repository, the list of
// its files that ship, and the part of them in which findings are reported.
package discover

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/git"
	"github.com/gracelint/gracelint/internal/repo"
)

const wildcard = "..."

// A Place is a repository and the patterns that the user gave for it.
type Place struct {
	// Root is the absolute path of the repository.
	Root string
	// Parts is empty unless the patterns lie in several repositories. Root is then the
	// folder above them, and these are the only folders in it that may be read.
	Parts []string
	// Home is the absolute path of the repository that the command is run in, if that is one of Parts; else it is Root.
	Home string
	// Start is where the search for a configuration file begins.
	Start string

	patterns []pattern
	// imports are the patterns that name nothing on disk, so may be import paths.
	imports []string
	// shared is true if Root is a folder like the home folder, which holds
	// much that has nothing to do with the patterns.
	shared bool
}

// A pattern selects a file, or files in and below a folder.
type pattern struct {
	text string
	// base is the file or folder that the pattern names outright.
	base string
	// dirs, if it is not nil, narrows the folders below base.
	dirs *regexp.Regexp
}

// Locate finds the repository that the patterns are in. wd is the working
// folder, with symbolic links resolved. No pattern means "./...".
func Locate(wd string, args []string) (*Place, error) {
	if len(args) == 0 {
		args = []string{"./" + wildcard}
	}
	own := repo.Root(wd)
	var (
		place  Place
		onDisk []diskPattern
		dirs   []string
	)
	for _, arg := range args {
		p, ok := findOnDisk(wd, arg)
		switch {
		case !ok:
			place.imports, dirs = append(place.imports, arg), append(dirs, wd)
		case !isShared(own) && holds(own, p.typed) && !holds(own, p.dir):
			return nil, fmt.Errorf("%s is a symbolic link out of the repository; name its target to check that", arg)
		default:
			onDisk, dirs = append(onDisk, p), append(dirs, p.dir)
		}
	}

	common := dirs[0]
	for common = range repo.Upward(common) {
		if !slices.ContainsFunc(dirs, func(dir string) bool { return !holds(common, dir) }) {
			break
		}
	}
	place.Root = repo.Root(common)
	// Only git is sure about a root. Without it, what lies beside the patterns belongs to them.
	if !git.IsCheckout(place.Root) && holds(wd, place.Root) && !isShared(wd) {
		place.Root = own
	}
	place.Home = place.Root
	if !holds(own, place.Root) {
		place.split(own, dirs)
	}
	place.shared = isShared(place.Root) && len(place.Parts) == 0
	place.Start = common
	if holds(place.Root, wd) {
		place.Start = wd
	}

	for _, p := range onDisk {
		base, err := filepath.Rel(place.Root, filepath.Join(p.dir, p.file))
		if err != nil {
			return nil, fmt.Errorf("%s is not in the same repository as the other patterns; run once for each", p.text)
		}
		place.patterns = append(place.patterns, newPattern(p.text, filepath.ToSlash(base), p.rest))
	}
	return &place, nil
}

// split narrows a root that is only the common folder of several repositories to those.
func (p *Place) split(own string, dirs []string) {
	var parts []string
	home := p.Root
	for _, dir := range dirs {
		top := repo.Root(dir)
		switch {
		case holds(own, dir):
			top, home = own, own
		case holds(top, own) && git.IsCheckout(own):
			top = dir
		}
		name, err := filepath.Rel(p.Root, top)
		if err != nil || name == "." || !filepath.IsLocal(name) {
			return
		}
		parts = append(parts, filepath.ToSlash(name))
	}
	slices.Sort(parts)
	p.Parts, p.Home = slices.Compact(parts), home
}

// A diskPattern is a pattern whose start names a file or folder.
type diskPattern struct {
	text string
	// typed is the folder as the user spelt it, and dir the same with links resolved.
	typed, dir string
	// file is a name in dir, and rest the elements from the first wildcard on. Either may be empty.
	file, rest string
}

func findOnDisk(wd, arg string) (diskPattern, bool) {
	literal, rest := splitWildcard(filepath.ToSlash(arg))
	p := diskPattern{text: arg, typed: filepath.Clean(filepath.FromSlash(literal)), rest: rest}
	if !filepath.IsAbs(p.typed) {
		p.typed = filepath.Join(wd, p.typed)
	}
	if _, err := os.Lstat(p.typed); err != nil || arg == "" {
		return p, false
	}
	if info, err := os.Stat(p.typed); err != nil || !info.IsDir() {
		p.typed, p.file = filepath.Dir(p.typed), filepath.Base(p.typed)
	}
	var err error
	p.dir, err = repo.RealPath(p.typed)
	return p, err == nil && (p.file == "" || rest == "")
}

// splitWildcard cuts a pattern before the first element that holds a wildcard.
func splitWildcard(text string) (literal, rest string) {
	before, _, ok := strings.Cut(text, wildcard)
	if !ok {
		return text, ""
	}
	cut := strings.LastIndex(before, "/") + 1
	return text[:cut], text[cut:]
}

func newPattern(text, base, rest string) pattern {
	p := pattern{text: text, base: base}
	if rest = strings.TrimSuffix(rest, "/"); rest != "" && rest != wildcard {
		p.dirs = wildcardRegexp(rest)
	}
	return p
}

// wildcardRegexp matches as the go command does: "..." stands for any text, and "a/..." also for "a".
func wildcardRegexp(text string) *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(text, "\ufffd"))
	anything := regexp.QuoteMeta(wildcard)
	if stem, ok := strings.CutSuffix(quoted, "/"+anything); ok {
		quoted = stem + "(/.*)?"
	}
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(quoted, anything, ".*") + "$")
}

// holds reports whether an absolute path is dir or lies below it.
func holds(dir, name string) bool {
	rel, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(rel)
}

// isShared reports whether dir is the top of a disk, or the home or temporary folder, and no repository.
func isShared(dir string) bool {
	home, _ := os.UserHomeDir()
	is := func(other string) bool {
		resolved, err := filepath.EvalSymlinks(other)
		return err == nil && resolved == dir
	}
	return (filepath.Dir(dir) == dir || is(home) || is(os.TempDir())) && !git.IsCheckout(dir)
}
