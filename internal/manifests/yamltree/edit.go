package yamltree

import (
	"regexp"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// Each edit first checks that the file spells the key or value, at its place, just
// as it was parsed. That rules out anchors, tags, escapes and template actions.

func (f *File) edit(start, end int, text string) finding.Edit {
	return finding.Edit{File: f.Name, Start: f.mark + start, End: f.mark + end, Text: text}
}

// spelling returns the range of text at p, and the length of its quote on either side.
func (p Place) spelling(text string) (start, end, quote int, ok bool) {
	if p.file == nil || text == "" {
		return 0, 0, 0, false
	}
	rest := p.file.Text[p.Offset:]
	for _, q := range []string{"", `"`, "'"} {
		if strings.HasPrefix(rest, q+text+q) {
			start = p.Offset + len(q)
			return start, start + len(text), len(q), true
		}
	}
	return 0, 0, 0, false
}

// Replace returns the edit that changes the key or scalar at p from old to text, within any quotes.
func (p Place) Replace(old, text string) (finding.Edit, bool) {
	start, end, _, ok := p.spelling(old)
	if !ok {
		return finding.Edit{}, false
	}
	return p.file.edit(start, end, text), true
}

var (
	blockOpening = regexp.MustCompile(`^:[ \t]*(?:#[^\r\n]*)?(\r?\n)`)
	flowOpening  = regexp.MustCompile(`^\s*:\s*\{(\s*)[\w"']`)
	lineEnding   = regexp.MustCompile(`^[ \t]*\r?\n`)
	colon        = regexp.MustCompile(`^[ \t]*:`)
	listClosing  = regexp.MustCompile(`^[\s,]*\]`)
)

// afterKey returns the offset that follows the key of f, and whether the key is quoted.
func (f Field) afterKey() (offset int, quoted, ok bool) {
	_, end, quote, ok := f.At.spelling(f.Key)
	return end + quote, quote > 0, ok
}

// indent returns what precedes the key of f on its line, if that is only spaces.
func (f Field) indent() (string, bool) {
	before := f.At.file.Text[f.At.Offset-f.At.Column+1 : f.At.Offset]
	return before, strings.Trim(before, " ") == ""
}

// Add returns the edit that makes key, with a plain value, the first entry of the mapping in f.
func (f Field) Add(key, value string) (finding.Edit, bool) {
	offset, quoted, ok := f.afterKey()
	if !ok || !f.Value.Is(Map) {
		return finding.Edit{}, false
	}
	file := f.At.file
	rest := file.Text[offset:]
	if m := flowOpening.FindStringSubmatchIndex(rest); m != nil {
		if quoted {
			key = `"` + key + `"`
		}
		space := rest[m[2]:m[3]]
		if space == "" {
			space = " "
		}
		return file.edit(offset+m[3], offset+m[3], key+": "+value+","+space), true
	}
	m := blockOpening.FindStringSubmatch(rest)
	indent, alone := f.indent()
	if m == nil || !alone || f.Inset <= 0 {
		return finding.Edit{}, false
	}
	offset += len(m[0])
	return file.edit(offset, offset, indent+strings.Repeat(" ", f.Inset)+key+": "+value+m[1]), true
}

// Remove returns the edit that deletes f, if it has a line to itself.
func (f Field) Remove() (finding.Edit, bool) {
	_, _, ok := f.afterKey()
	_, end, quote, spelt := f.Value.At.spelling(f.Value.Text)
	if !ok || !spelt || f.At.file != f.Value.At.file || f.At.Line != f.Value.At.Line {
		return finding.Edit{}, false
	}
	indent, alone := f.indent()
	ending := lineEnding.FindString(f.At.file.Text[end+quote:])
	if !alone || ending == "" {
		return finding.Edit{}, false
	}
	return f.At.file.edit(f.At.Offset-len(indent), end+quote+len(ending), ""), true
}

// ReplaceList returns the edit that puts a plain value in place of the list of scalars in f.
func (f Field) ReplaceList(value string) (finding.Edit, bool) {
	start, _, ok := f.afterKey()
	if !ok || len(f.Value.Elements()) == 0 {
		return finding.Edit{}, false
	}
	file := f.At.file
	start += len(colon.FindString(file.Text[start:]))
	end, between := start, ""
	for _, item := range f.Value.Items {
		_, itemEnd, quote, ok := item.At.spelling(item.Text)
		if !ok || item.At.file != file || item.At.Offset < end {
			return finding.Edit{}, false
		}
		between += file.Text[end:item.At.Offset]
		end = itemEnd + quote
	}
	// Anything else between the items is a comment, an anchor or a template action.
	if strings.Trim(between, " \t\r\n-[,") != "" {
		return finding.Edit{}, false
	}
	if strings.Contains(between, "[") {
		closing := listClosing.FindString(file.Text[end:])
		if closing == "" {
			return finding.Edit{}, false
		}
		end += len(closing)
	}
	return file.edit(start, end, " "+value), true
}
