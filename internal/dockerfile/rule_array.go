package dockerfile

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
)

var (
	// looseString is an element of what was meant as a JSON array.
	looseString = regexp.MustCompile(`^(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|[“”]([^“”]*)[“”]|[‘’]([^‘’]*)[‘’]|([^\s,\]"'“”‘’]+))[\s,]*`)
	// arrayStart tells an array from the shell's own [ and [[.
	arrayStart = regexp.MustCompile(`^\[(?:[^\s\[]|\s+["'“‘][^"'”’]*["'”’]\s*,)`)
	jsonEscape = regexp.MustCompile(`\\(.)`)
)

// A looseArray is a malformed JSON array, as its author will have meant it.
type looseArray struct {
	words   []string
	comment string
	// plain is true if nothing about it is left to guess.
	plain bool
}

func parseLooseArray(text string) (looseArray, bool) {
	rest, ok := strings.CutPrefix(text, "[")
	if !ok {
		return looseArray{}, false
	}
	a := looseArray{plain: true}
	for rest = strings.TrimSpace(rest); ; {
		match := looseString.FindStringSubmatch(rest)
		if match == nil {
			break
		}
		// Only \" , \\ and the mistaken \$ are sure to mean the character itself.
		for _, escape := range jsonEscape.FindAllStringSubmatch(match[0], -1) {
			a.plain = a.plain && match[1] != "" && strings.ContainsAny(escape[1], `"\$`)
		}
		a.words = append(a.words, jsonEscape.ReplaceAllString(match[1], "$1")+strings.Join(match[2:], ""))
		a.plain = a.plain && match[5] == ""
		rest = rest[len(match[0]):]
	}
	rest, closed := strings.CutPrefix(rest, "]")
	a.comment = strings.TrimSpace(rest)
	whole := closed && len(a.words) > 0 && (a.comment == "" || a.comment[0] == '#')
	a.plain = a.plain && whole
	return a, whole || arrayStart.MatchString(text)
}

// malformedArray judges a shell-form instruction that was meant as a JSON array.
func (r *shellRun) malformedArray() (outcome, bool) {
	in := r.instructionOf(r.code)
	if in == nil || !in.shellForm || !r.script.Inline {
		return outcome{}, false
	}
	array, ok := parseLooseArray(r.code.Text)
	if !ok {
		return outcome{}, false
	}
	var argv []shell.Word
	for _, text := range array.words {
		argv = append(argv, shell.Word{Text: text, Pos: in.pos})
	}
	end := r.follow(r.shell.with(argv))
	f := finding.Finding{
		Rule: finding.ShellForm, Severity: finding.SeverityError, Pos: in.pos, Subject: in.keyword,
		Message: fmt.Sprintf("%s is not a valid JSON array, so Docker hands it to a shell as it is and %s never starts", in.keyword, nameOf(argv)),
		Help:    "use straight double quotes, one comma between them, and nothing after the ]",
	}
	// A script in front of CMD may do more once it gets the program's name.
	wakesEntrypoint := in == r.cmd && r.entrypoint != nil && r.entrypointReadsCmd()
	// With a variable, or as an ENTRYPOINT before a CMD, the array would not yet be what was meant.
	if array.plain && in.isOneLine() && !wakesEntrypoint && array.comment == "" && len(end.findings) == 0 && end.purpose.Serves() &&
		(len(end.via) > 0 || !strings.Contains(r.code.Text, "$")) && (in == r.cmd || r.cmd == nil || !r.cmd.shellForm && len(end.via) == 0) {
		f.Fix = in.replaceArguments("Write the array as JSON", jsonArray(array.words))
	}
	if end.purpose == shell.Unreadable {
		end.purpose = shell.Program
	}
	end.findings, end.delivery = []finding.Finding{f}, DeliveryUnknown
	return end, true
}

func jsonArray(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		var b strings.Builder
		encoder := json.NewEncoder(&b)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(word) // a string always encodes
		quoted[i] = strings.TrimSpace(b.String())
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
