package dockerfile

import (
	"errors"
	"fmt"
	"regexp"

	lexer "github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gobuild"
	"github.com/gracelint/gracelint/internal/shell"
)

var (
	errValue     = fmt.Errorf("a value grows past the limit of %d KiB", MaxValue>>10)
	errExpansion = fmt.Errorf("the values of ARG and ENV grow past the limit of %d MiB", MaxExpansion>>20)

	// optional matches ${NAME:-default} and ${NAME:+text}, whose author expects NAME to be unset.
	optional    = regexp.MustCompile(`\$\{(\w+):?[-+]`)
	replacement = regexp.MustCompile(`\$\{\w+/`)
)

// unknownArg is the text that stands for a value which the repository does not give.
func unknownArg(name string) string { return "${" + name + "}" }

func expanded(text string, pos finding.Position) shell.Word {
	return shell.Word{Text: text, Unknown: gobuild.IsOpen(text), Pos: pos}
}

// variables gives BuildKit's lexer the values for one word, up to a number of bytes.
type variables struct {
	*stage
	optional map[string]bool
	left     int
	// inherits is true if a variable that the Dockerfile does not set may come from the base image.
	inherits bool
}

func (v *variables) Keys() []string { return nil }

func (v *variables) Get(name string) (string, bool) {
	w, ok := v.env[name]
	if !ok {
		w, ok = v.args[name]
	}
	if !ok || w.Text == unknownArg(name) {
		if v.optional[name] || !ok && !v.inherits {
			return "", false
		}
		w.Text = unknownArg(name)
	}
	if v.left -= len(w.Text); v.left < 0 {
		return "", true
	}
	return w.Text, true
}

func (b *builder) expand(s *stage, word string) (string, error) {
	return b.process(lexer.NewLex(b.syntax.EscapeToken), &variables{stage: s, inherits: true}, word)
}

// expandHeredoc returns the file that an unquoted heredoc makes, in which "$@" has become "".
func (b *builder) expandHeredoc(s *stage, text string) string {
	lex := lexer.NewLex('\\')
	lex.SkipProcessQuotes = true
	text, _ = b.process(lex, &variables{stage: s}, text) // what cannot be expanded is an unknown, empty file
	return text
}

func (b *builder) process(lex *lexer.Lex, v *variables, word string) (string, error) {
	if len(word) > MaxValue {
		return "", errValue
	}
	v.left, v.optional = MaxValue, map[string]bool{}
	for _, match := range optional.FindAllStringSubmatch(word, -1) {
		v.optional[match[1]] = true
	}
	// ${a//x/$b} multiplies lengths, so it is worked out only for short ones.
	const short = 256
	replacements := len(replacement.FindAllString(word, -1))
	if replacements > 0 {
		v.left = short
	}
	if replacements > 2 || replacements > 0 && len(word) > short {
		return unknownArg("_"), nil
	}
	text, _, err := lex.ProcessWord(word, v)
	b.expanded += len(text)
	switch {
	case err != nil:
		for errors.Unwrap(err) != nil { // the outer errors repeat the word
			err = errors.Unwrap(err)
		}
		return "", err
	case v.left < 0 && replacements > 0:
		return unknownArg("_"), nil
	case v.left < 0 || len(text) > MaxValue:
		return "", errValue
	case b.expanded > MaxExpansion:
		return "", errExpansion
	}
	return text, nil
}
