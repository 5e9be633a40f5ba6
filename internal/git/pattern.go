package git

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A pattern is a line of an ignore file, as gitignore(5) defines it. go-git's
// matcher differs from git: there "!deploy" takes back the line for deploy/.env.
type pattern struct {
	// prefix is the folder of the ignore file, with a slash, or empty for the top.
	prefix, glob string
	// anchored is true if glob is for the whole path after prefix, and not only its last element.
	anchored, negated, dirOnly bool
}

// Git has no alternatives in braces.
var braces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, `{`, `\{`, `}`, `\}`)

func parsePatterns(dir string, text []byte) []pattern {
	var patterns []pattern
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line = strings.TrimRight(line, " \r\n")
		if line == "" || line[0] == '#' {
			continue
		}
		if strings.HasSuffix(line, `\`) {
			line += " "
		}
		p := pattern{prefix: prefixOf(dir)}
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.dirOnly = strings.CutSuffix(line, "/")
		if strings.HasSuffix(line, "/**") {
			line += "/*" // all that is inside, but not the folder itself
		}
		p.anchored, p.glob = strings.Contains(line, "/"), braces.Replace(strings.TrimPrefix(line, "/"))
		if doublestar.ValidatePattern(p.glob) {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

// prefixOf returns what the names in a folder start with.
func prefixOf(dir string) string {
	if dir == "." {
		return ""
	}
	return dir + "/"
}

// excludes reports whether the last pattern that matches name excludes it.
func excludes(patterns []pattern, name string, isDir bool) bool {
	base := path.Base(name)
	for _, p := range slices.Backward(patterns) {
		subject := base
		if p.anchored {
			subject = name[len(p.prefix):]
		}
		if (isDir || !p.dirOnly) && doublestar.MatchUnvalidated(p.glob, subject) {
			return !p.negated
		}
	}
	return false
}
