// Package escape keeps text from the repository from being taken for anything
// but text by a terminal, a CI runner or a Markdown renderer.
package escape

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Text returns s on one line, with control characters, invisible formatting and
// invalid UTF-8 spelt as Go escapes, and with nothing that a CI runner would obey.
func Text(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(s[:size])
		} else {
			quoted := strconv.Quote(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return runnerCommand.ReplaceAllStringFunc(b.String(), func(command string) string {
		if lead, ok := strings.CutSuffix(command, "::"); ok {
			return lead + `\x3a:`
		}
		return `#\x23` + command[len("##"):]
	})
}

// runnerCommand matches the start of a command to GitHub's runner (:: first on a
// line, or the older ##[ anywhere), to Azure Pipelines and to TeamCity.
var runnerCommand = regexp.MustCompile(`^[\s\p{Z}]*::|##(?:vso|teamcity)?\[`)

// Lines is [Text] for a file's contents: it keeps tabs and line ends.
func Lines(s string) string {
	return betweenLayout.ReplaceAllStringFunc(strings.ReplaceAll(s, "\r\n", "\n"), Text)
}

var betweenLayout = regexp.MustCompile(`[^\t\n]+`)

// JSON returns encoded JSON with the same meaning, in which all that [Text] would
// escape is spelt with \u. The encoder has done so only for ASCII's controls.
func JSON(data []byte) []byte {
	var out []byte
	for _, r := range strings.ReplaceAll(string(data), "##", `#\u0023`) {
		if unicode.IsGraphic(r) || r < ' ' {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// Markdown returns s as inline Markdown that shows s itself, also in a table's cell.
func Markdown(s string) string { return markup.Replace(Text(s)) }

var markup = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", `*`, `\*`, `_`, `\_`, `~`, `\~`, `$`, `\$`, `|`, `\|`, `#`, `\#`,
	`[`, `\[`, `]`, `\]`, `<`, `&lt;`, `>`, `&gt;`, `&`, `&amp;`,
	// GitHub makes links and mentions after it has undone escapes, so those need a break in the text.
	`://`, `:<!---->//`, `www.`, `www<!---->.`, `@`, `@<!---->`,
)
