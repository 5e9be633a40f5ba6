package ignore

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/finding"
)

func parseGo(name string, data []byte) []Directive {
	fset := token.NewFileSet()
	// A syntax error is the loader's to report. The comments that were read still count.
	file, _ := parser.ParseFile(fset, name, data, parser.ParseComments|parser.SkipObjectResolution)
	at := func(pos token.Pos) token.Position { return fset.PositionFor(pos, false) }

	nodeEnds := sync.OnceValue(func() map[int]int { return lastLines(file, at) })

	var all []Directive
	for _, group := range file.Comments {
		for _, comment := range group.List {
			start := at(comment.Pos())
			place := Directive{
				Pos:  finding.Position{File: name, Line: start.Line, Column: start.Column},
				From: start.Line,
				To:   at(group.End()).Line + 1,
			}
			text := comment.Text[len("//"):]
			if strings.HasPrefix(comment.Text, "/*") {
				text = strings.TrimSuffix(text, "*/")
			}
			all = append(all, directives(text, place)...)
			if !namesLinter(comment.Text) {
				continue
			}
			place.NoLint, place.To = true, start.Line
			if before := data[start.Offset-start.Column+1 : start.Offset]; len(bytes.Trim(before, " \t\ufeff")) == 0 {
				// That is how far golangci-lint lets one on a line of its own reach.
				last := at(group.End()).Line
				place.To = max(last, nodeEnds()[last+1])
			}
			all = append(all, place)
		}
	}
	return all
}

// namesLinter reports whether a comment is golangci-lint's //nolint with gracelint in its list.
func namesLinter(comment string) bool {
	list, ok := strings.CutPrefix(strings.TrimLeft(comment, "/ "), "nolint:")
	list, _, _ = strings.Cut(list, "//")
	return ok && slices.ContainsFunc(strings.Split(list, ","), func(name string) bool {
		return strings.EqualFold(strings.TrimSpace(name), linter)
	})
}

// lastLines maps each line to the last line of the longest statement, declaration or file that starts on it.
func lastLines(file *ast.File, at func(token.Pos) token.Position) map[int]int {
	ends := map[int]int{}
	for node := range ast.Preorder(file) {
		line := at(node.Pos()).Line
		ends[line] = max(ends[line], at(node.End()).Line)
	}
	return ends
}

// MayHave reports whether a file that was parsed with its comments is worth reading for directives.
func MayHave(file *ast.File) bool {
	return slices.ContainsFunc(file.Comments, func(group *ast.CommentGroup) bool {
		return slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return strings.Contains(c.Text, linter) })
	})
}
