package shell

import (
	"regexp"
	"strings"
)

// A block has the offsets of the lines of a YAML block in a template. Of equal
// lines the last wins, since the service comes last.
type block struct {
	// heads has each line by its text before the first action, and tails by that after the last.
	heads, tails map[string]int
	// printed has the lines that are nothing but what an action prints.
	printed []int
}

// maxLineKey is how many bytes of a line tell it from the others.
const maxLineKey = 80

// silentAction matches the start of an action that prints nothing.
var silentAction = regexp.MustCompile(`^\{\{-?\s*(?:(?:if|else|end|range|with|break|continue)\b|/\*|\$\w*\s*:?=)`)

// block indexes the block that starts on a line.
func (d *Document) block(first int) *block {
	b, indent := &block{heads: map[string]int{}, tails: map[string]int{}}, -1
	for n := first; n <= len(d.lines); n++ {
		line := string(d.Data[d.Offset(n, 1):d.Offset(n+1, 1)])
		own := len(line) - len(strings.TrimLeft(line, " "))
		at, text := d.Offset(n, own+1), strings.TrimSpace(line)
		head, _, templated := strings.Cut(text, "{{")
		// An action's own indentation says nothing about the block.
		if head = strings.TrimSpace(head); head != "" {
			if indent < 0 {
				indent = own
			}
			if own < indent {
				break
			}
			b.heads[head[:min(len(head), maxLineKey)]] = at
		}
		if end := strings.LastIndex(text, "}}"); templated && end >= 0 {
			if tail := strings.TrimSpace(text[end+len("}}"):]); tail != "" {
				b.tails[tail[max(len(tail)-maxLineKey, 0):]] = at
			} else if head == "" && !silentAction.MatchString(text) {
				b.printed = append(b.printed, at)
			}
		}
	}
	return b
}

// find returns the line that a line of the output was printed from: the one that has the most of it written out.
func (b *block) find(line string) (at int, found bool) {
	for n := min(len(line), maxLineKey); n > 0; n-- {
		if at, found = b.heads[line[:n]]; found {
			return at, true
		}
		if at, found = b.tails[line[len(line)-n:]]; found {
			return at, true
		}
	}
	if len(b.printed) == 1 {
		return b.printed[0], true
	}
	return 0, false
}

// lineInBlock finds a byte that comes after a template's action in a YAML block, by the text of its line.
// It gives the start of that line, which is enough to point at and not to edit.
func (s *Source) lineInBlock(offset int) (at int, found bool) {
	if offset >= len(s.Text) || s.block == nil {
		return 0, false
	}
	line, _, _ := strings.Cut(s.Text[strings.LastIndexByte(s.Text[:offset], '\n')+1:], "\n")
	return s.block.find(strings.TrimSpace(line))
}
