package gofix

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// A change collects the edits of one fix to one file.
type change struct {
	*file
	edits []finding.Edit
	// needed holds the paths of the imports that the new text uses.
	needed []string
}

func (f *file) change() *change { return &change{file: f} }

// splice puts text in place of the source between from and to, with the file's own line ends.
func (c *change) splice(from, to token.Pos, text string) {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", lineEnd(c.text))
	edit := finding.Edit{File: c.name, Start: c.lines.Offset(from), End: c.lines.Offset(to), Text: text}
	if !slices.Contains(c.edits, edit) {
		c.edits = append(c.edits, edit)
	}
}

func (c *change) insert(at token.Pos, text string) { c.splice(at, at, text) }

func (c *change) replace(n ast.Node, text string) { c.splice(n.Pos(), n.End(), text) }

// spread gives each statement of a one-line block a line of its own, and
// returns the indentation that stmt, one of parent's, has after that.
func (c *change) spread(stmt, parent ast.Node) string {
	indent := c.indent(stmt.Pos())
	block, ok := parent.(*ast.BlockStmt)
	if !ok || c.line(block.Lbrace) != c.line(block.Rbrace) || c.hasComment(block.Lbrace, block.Rbrace) {
		return indent
	}
	from := block.Lbrace + 1
	if from == block.List[0].Pos() || block.List[len(block.List)-1].End() == block.Rbrace {
		return indent // with no space to replace, the order of two insertions would matter
	}
	for _, s := range block.List {
		c.splice(from, s.Pos(), "\n"+indent+"\t")
		from = s.End()
	}
	c.splice(from, block.Rbrace, "\n"+indent)
	return indent + "\t"
}

var linterDirective = regexp.MustCompile(`^//\s*(nolint|lint:|gracelint:|#nosec)`)

// insertAbove adds lines before stmt, one of parent's. A linter's directive stays next to its statement.
func (c *change) insertAbove(stmt, parent ast.Node, lines ...string) {
	at := stmt.Pos()
	if group := c.commentAbove(stmt); group != nil {
		if i := slices.IndexFunc(group.List, func(c *ast.Comment) bool { return linterDirective.MatchString(c.Text) }); i >= 0 {
			at = group.List[i].Pos()
		}
	}
	newline := "\n" + c.spread(stmt, parent)
	c.insert(at, strings.Join(lines, newline)+newline)
}

// format lays statements out as gofmt would at that indentation, which their first line is left without.
func (c *change) format(statements, indent string) string {
	statements = strings.ReplaceAll(statements, "\r\n", "\n")
	out, err := format.Source([]byte(indent + statements))
	if err != nil {
		return statements // The fix is dropped when the file does not parse.
	}
	return strings.TrimLeft(string(out), " \t")
}

// rewrite puts statements in place of the source between from, where one starts, and to. A newline before them asks for a blank line.
func (c *change) rewrite(from, to token.Pos, statements string) {
	indent := c.indent(from)
	text := c.format(strings.TrimPrefix(statements, "\n"), indent)
	if statements != "" && statements[0] == '\n' {
		from, text = c.lineStart(from), "\n"+indent+text
	}
	c.splice(from, to, text)
}

// apart returns a newline if stmt directly follows another statement, and else "".
func (c *change) apart(stmt ast.Stmt) string {
	above := strings.TrimSpace(c.restOfLine(c.lines.LineStart(c.line(stmt.Pos()) - 1)))
	if !c.startsLine(stmt.Pos()) || above == "" || strings.HasSuffix(above, "{") || c.commentAbove(stmt) != nil {
		return ""
	}
	return "\n"
}

// declareAbove adds statements, which end in a newline, above stmt and its comment.
func (c *change) declareAbove(stmt ast.Node, statements string) {
	indent := c.indent(stmt.Pos())
	c.insert(withDoc(stmt, c.commentAbove(stmt)), c.format(statements, indent)+indent)
}

// insertAtStart makes a line the first statement of a block that has others.
func (c *change) insertAtStart(block *ast.BlockStmt, line string) {
	first := block.List[0]
	newline := "\n" + c.spread(first, block)
	c.insert(withDoc(first, c.commentAbove(first)), line+newline)
}

// appendTo adds an element after the last of a list of arguments or values, in that list's layout.
func (c *change) appendTo(last ast.Expr, text string) {
	if c.hasOwnLines(last) && strings.HasPrefix(c.restOfLine(last.End()), ",") {
		c.insert(c.nextLine(last.End()), c.indent(last.Pos())+text+",\n")
		return
	}
	c.insert(last.End(), ", "+text)
}

// duration returns source for d, which is whole seconds, to be used at pos.
func (c *change) duration(d time.Duration, pos token.Pos) string {
	return fmt.Sprintf("%d*%s", d/time.Second, c.qualify("time", "Second", pos))
}

// loneDuration is duration as gofmt has it where it is no part of a list.
func (c *change) loneDuration(d time.Duration, pos token.Pos) string {
	return strings.Replace(c.duration(d, pos), "*", " * ", 1)
}

// fix ends the change. It returns nil if the file is not one to edit, or would no longer parse.
func (c *change) fix(title string) *finding.Fix {
	if ast.IsGenerated(c.syntax) || !c.dropUnusedImports() {
		return nil
	}
	text, ok := apply(c.text, c.edits)
	if !ok {
		return nil
	}
	if _, err := parser.ParseFile(token.NewFileSet(), c.name, text, parser.SkipObjectResolution); err != nil {
		return nil
	}
	return &finding.Fix{Title: title, Edits: c.edits}
}

// apply sorts edits and makes them. It fails if two overlap.
func apply(text string, edits []finding.Edit) (string, bool) {
	slices.SortFunc(edits, func(a, b finding.Edit) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Text, b.Text))
	})
	var out strings.Builder
	done := 0
	for _, e := range edits {
		if e.Start < done {
			return "", false
		}
		out.WriteString(text[done:e.Start] + e.Text)
		done = e.End
	}
	return out.String() + text[done:], true
}
