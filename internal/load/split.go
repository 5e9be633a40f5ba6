package load

import (
	"bytes"
	"go/token"
	"slices"
	"strings"
	"sync"
)

// split cuts a Go file into its header, which is the package clause and the
// imports, and its other declarations. It drops what no type depends on:
// comments, function bodies, and the elements of composite literals.
//
// This is where most of a dependency's bytes end, so it does not use go/scanner,
// which takes several times as long. It accepts any input.
func split(text []byte) (header string, declarations []stripped) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	s := splitter{text: text, out: (*buffer)[:0]}
	s.run()
	out := string(s.out)
	*buffer = s.out
	end := offsets{len(text), len(out)}
	declarations = make([]stripped, len(s.starts))
	for i, start := range slices.Backward(s.starts) {
		declarations[i], end = stripped{out[start.out:end.out], span{int32(start.text), int32(end.text)}}, start
	}
	return out[:end.out], declarations
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// A stripped declaration is what [split] leaves of one.
type stripped struct {
	text string
	span
}

// A span is where a declaration is in its file, in bytes.
type span struct{ start, end int32 }

// offsets give one place in the splitter's input and in its output.
type offsets struct{ text, out int }

type splitter struct {
	text   []byte
	out    []byte
	starts []offsets // of the declarations
	depth  int
	// last is the last token: a word, a literal, or one byte.
	last    []byte
	newLine bool
	// counted says that the next literal is of type [...]T, so that its
	// elements give its length.
	counted bool
}

func (s *splitter) run() {
	for i := 0; i < len(s.text); {
		start, c := i, s.text[i]
		i = skipToken(s.text, i)
		piece := s.text[start:i]
		switch {
		case c == '\n' || c == '/' && len(piece) > 1 && bytes.IndexByte(piece, '\n') >= 0:
			s.space('\n')
			s.newLine = true
			continue
		case c == ' ' || c == '\t' || c == '\r' || c == '/' && len(piece) > 1:
			s.space(' ')
			continue
		case c == '{' && string(s.last) != "struct" && string(s.last) != "interface" && !s.counted:
			i = skipBlock(s.text, i)
			piece = emptyBlock
		case c == '(' || c == '[' || c == '{':
			s.depth++
			if c == '{' && string(s.last) != "struct" && string(s.last) != "interface" {
				s.counted = false
			}
			s.counted = s.counted || bytes.HasPrefix(s.text[start:], []byte("[...]"))
		case c == ')' || c == ']' || c == '}':
			s.depth--
		case s.depth == 0 && s.startsDeclaration(piece):
			s.starts = append(s.starts, offsets{start, len(s.out)})
		}
		s.out = append(s.out, piece...)
		s.last, s.newLine = piece, false
	}
}

var emptyBlock = []byte("{}")

func (s *splitter) space(c byte) {
	if n := len(s.out); n > 0 && s.out[n-1] != '\n' && s.out[n-1] != c {
		s.out = append(s.out, c)
	}
}

func (s *splitter) startsDeclaration(word []byte) bool {
	switch string(word) {
	case "type", "var", "const":
		return true
	case "func":
		// Otherwise it is a function's type or a literal.
		if len(s.last) == 0 {
			return false
		}
		c := s.last[len(s.last)-1]
		return c == ';' || s.newLine && (isWordByte(c) || strings.IndexByte(")]}\"'`.", c) >= 0)
	}
	return false
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c >= 0x80
}

// skipToken returns the end of the word, literal, comment or byte at i.
func skipToken(text []byte, i int) int {
	c := text[i]
	i++
	switch {
	case isWordByte(c):
		for i < len(text) && isWordByte(text[i]) {
			i++
		}
	case c == '"' || c == '\'':
		for ; i < len(text) && text[i] != c && text[i] != '\n'; i++ {
			if text[i] == '\\' {
				i++
			}
		}
		i++
	case c == '`':
		i = indexFrom(text, i, "`") + 1
	case c == '/' && i < len(text) && text[i] == '/':
		i = indexFrom(text, i, "\n")
	case c == '/' && i < len(text) && text[i] == '*':
		i = indexFrom(text, i+1, "*/") + 2
	}
	return min(i, len(text))
}

func indexFrom(text []byte, i int, end string) int {
	if n := bytes.Index(text[i:], []byte(end)); n >= 0 {
		return i + n
	}
	return len(text)
}

var mattersInBlock = [256]bool{'{': true, '}': true, '"': true, '\'': true, '`': true, '/': true}

// skipBlock returns the end of the block whose opening brace is before i.
func skipBlock(text []byte, i int) int {
	for depth := 1; depth > 0 && i < len(text); {
		c := text[i]
		if !mattersInBlock[c] {
			i++
			continue
		}
		switch c {
		case '{':
			depth++
		case '}':
			depth--
		}
		i = skipToken(text, i)
	}
	return i
}

// declared returns the names that a declaration from [split] declares. For a
// method it returns the name of the receiver's type. It returns none for a
// declaration in parentheses, which [groupLines] takes apart.
func declared(declaration string) (names []string, isMethod bool) {
	words := tokenizer{text: declaration}
	keyword, word := words.next(), words.next()
	if word != "(" {
		names = append(names, word)
		for words.next() == "," {
			names = append(names, words.next())
		}
		return names, false
	}
	if keyword != "func" {
		return nil, false
	}
	// The type is the last name in (r *T) or, before the bracket, in (r *T[K]).
	receiver := ""
	for word = words.next(); word != "" && word != ")" && word != "["; word = words.next() {
		if isWordByte(word[0]) {
			receiver = word
		}
	}
	return []string{receiver}, true
}

// groupLines returns each line of a declaration in parentheses from [split], as a declaration of its own.
func groupLines(group string) (lines []string) {
	keyword, rest, _ := strings.Cut(group, "(")
	keyword = strings.TrimSpace(keyword) + " "
	text := []byte(rest)
	var last, beforeLast []byte
	for i, start, depth := 0, 0, 0; i < len(text) && depth >= 0; {
		piece := text[i:skipToken(text, i)]
		switch piece[0] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
		switch c := piece[0]; {
		case depth < 0 || depth == 0 && (c == ';' || c == '\n' && endsLine(beforeLast, last)):
			if last != nil {
				lines = append(lines, keyword+rest[start:i])
			}
			start, last = i+1, nil
		case c != ' ' && c != '\n':
			beforeLast, last = last, piece
		}
		i += len(piece)
	}
	return lines
}

// endsLine reports whether a new line after two tokens is a semicolon: https://go.dev/ref/spec#Semicolons
func endsLine(beforeLast, last []byte) bool {
	switch {
	case last == nil:
		return false
	case last[0] == '.': // as in 1.
		return beforeLast != nil && '0' <= beforeLast[0] && beforeLast[0] <= '9'
	}
	return isWordByte(last[0]) && !token.IsKeyword(string(last)) || strings.IndexByte(")]}\"'`", last[0]) >= 0
}

// methodName returns the name of a method from [split], and nothing for another declaration.
func methodName(declaration string) string {
	words := tokenizer{text: declaration}
	if words.next() != "func" || words.next() != "(" {
		return ""
	}
	for depth := 1; depth > 0 && words.text != ""; {
		switch words.next() {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	return words.next()
}

// A tokenizer yields the words and the other bytes of text without comments.
type tokenizer struct{ text string }

func (t *tokenizer) next() string {
	t.text = strings.TrimLeft(t.text, " \n")
	n := min(1, len(t.text))
	for n < len(t.text) && isWordByte(t.text[0]) && isWordByte(t.text[n]) {
		n++
	}
	word := t.text[:n]
	t.text = t.text[n:]
	return word
}
