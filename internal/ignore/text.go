package ignore

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

var (
	hashComments = commentsAfter(`#`)
	// otherComments are those of the files that have a second marker.
	otherComments = map[string]*regexp.Regexp{
		".hcl": commentsAfter(`#|//`), ".nomad": commentsAfter(`#|//`), ".tf": commentsAfter(`#|//`),
		".service": commentsAfter(`#|;`), ".conf": commentsAfter(`#|;`),
	}
	commentMarkers = regexp.MustCompile(`^(?:\{\{-?\s*/\*)?[\s#/;]*|\s*\*/.*$`)
	blockScalar    = regexp.MustCompile(`[:-]\s+[|>][-+0-9]*\s*$`)
	hereDocument   = regexp.MustCompile(`(?:^|[^<])<<-?\s*["']?([A-Za-z_]\w*)`)
)

// commentsAfter matches, from the left, a quoted string or a comment. A quote inside
// a word is an apostrophe, and a marker inside a word starts no comment.
func commentsAfter(markers string) *regexp.Regexp {
	return regexp.MustCompile(`\B"(?:[^"\\]|\\.)*"|\B'[^']*'|(?:^|\s)((?:` + markers + `).*)|(\{\{-?\s*/\*.*)`)
}

// A line is one line of a Dockerfile, script, YAML file or template.
type line struct {
	code, comment string
	embedded      bool
}

func (l line) onlyComment() bool { return l.comment != "" && strings.TrimSpace(l.code) == "" }

func (l line) continues() bool { return strings.HasSuffix(strings.TrimSpace(l.code), `\`) }

func parseText(name, text string) []Directive {
	lines := splitLines(strings.TrimPrefix(text, "\ufeff"), cmp.Or(otherComments[path.Ext(name)], hashComments))
	// ends[i] is the index of the last line of the statement that starts at or after line i.
	ends := make([]int, len(lines)+1)
	ends[len(lines)] = len(lines)
	for i := len(lines) - 1; i >= 0; i-- {
		ends[i] = i
		if lines[i].onlyComment() || lines[i].continues() {
			ends[i] = ends[i+1]
		}
	}

	var all []Directive
	start := 0
	for i, l := range lines {
		// A shell allows a comment only on the last line of a continued command, so one covers the lines before it.
		if i > 0 && !lines[i-1].continues() {
			start = i
		}
		if !strings.Contains(l.comment, keyword) {
			continue
		}
		place := Directive{
			Pos:      finding.Position{File: name, Line: i + 1, Column: len(l.code) + 1},
			From:     start + 1,
			To:       ends[i+1] + 1,
			Embedded: l.embedded,
		}
		all = append(all, directives(commentMarkers.ReplaceAllString(l.comment, ""), place)...)
	}
	return all
}

func splitLines(text string, quoteOrComment *regexp.Regexp) []line {
	var (
		lines       []line
		delimiter   string // of the open here-document
		blockIndent = -1   // of the line that opened a YAML block
	)
	for raw := range strings.Lines(text) {
		raw = strings.TrimRight(raw, "\r\n")
		trimmed := strings.TrimSpace(raw)
		indent := len(raw) - len(strings.TrimLeft(raw, " \t"))
		if trimmed != "" && indent <= blockIndent {
			blockIndent = -1
		}
		if trimmed == delimiter {
			delimiter = ""
		}
		l := splitComment(raw, quoteOrComment)
		l.embedded = blockIndent >= 0 || delimiter != ""
		lines = append(lines, l)

		if l.embedded {
			continue
		}
		if blockScalar.MatchString(l.code) {
			blockIndent = indent
		} else if m := hereDocument.FindStringSubmatch(l.code); m != nil {
			delimiter = m[1]
		}
	}
	return lines
}

func splitComment(raw string, quoteOrComment *regexp.Regexp) line {
	for _, m := range quoteOrComment.FindAllStringSubmatchIndex(raw, -1) {
		if start := max(m[2], m[4]); start >= 0 {
			return line{code: raw[:start], comment: raw[start:]}
		}
	}
	return line{code: raw}
}
