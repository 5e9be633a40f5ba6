package manifests

import (
	"regexp"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// Placeholder stands for a value that the repository does not hold. It is plain text in YAML.
const Placeholder = "__UNKNOWN__"

var (
	// placeholder matches what Go, Jinja and ERB templates, envsubst, CI systems and sed scripts fill in.
	placeholder = regexp.MustCompile(`\$?\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|\$\{[^}\n]*\}|#\{[^}\n]*\}#?|\$[A-Z_][A-Z0-9_]*|` +
		`__[A-Z][A-Z0-9_]*__|%%?[A-Z][A-Z0-9_]*%%?|@@?[A-Za-z][\w.]*@@?|<[A-Za-z][\w -]*>`)
	// directive matches a line that a template engine fills in, or that decides which others it keeps.
	directive = regexp.MustCompile(`^[ \t]*(?:\{%|<%|%\{|\{\{)`)
	// annotation matches a line of ytt, whose templates are valid YAML.
	annotation = regexp.MustCompile(`(?:^|[:-] )[ \t]*#@(?: |overlay/|data/)`)
	// blockScalar matches a line that the text of a | or > string follows.
	blockScalar = regexp.MustCompile(`(?:^|\s)[|>][-+\d]*\s*(?:#.*)?$`)
)

// HasPlaceholder reports whether a value is yet to be filled in by another tool.
func HasPlaceholder(text string) bool {
	return strings.ContainsAny(text, "${<%@_") && placeholder.MatchString(text)
}

// HasDirectives reports whether a file has lines that only a template engine can read.
func HasDirectives(file *yamltree.File) bool {
	_, ok := templateDirective(file)
	return ok
}

// templateDirective finds the first line that makes a whole file a template.
func templateDirective(file *yamltree.File) (yamltree.Place, bool) {
	if !strings.Contains(file.Text, "{{") && !strings.Contains(file.Text, "%") && !strings.Contains(file.Text, "#@") {
		return yamltree.Place{}, false
	}
	if offset := findLine(file.Text, "#", annotation); offset >= 0 {
		return file.Place(offset), true
	}
	for _, doc := range file.Documents() {
		// In a document that parses, the line is part of a long string.
		if offset := findLine(doc.Text, "{%", directive); offset >= 0 {
			if _, err := doc.Parse(yamltree.Kubectl); err != nil {
				return file.Place(doc.Offset + offset), true
			}
		}
	}
	return yamltree.Place{}, false
}

// findLine returns the offset of the first line that has one of the hints and matches,
// or -1. What is inside a block string is the business of the program that reads it.
func findLine(text, hints string, pattern *regexp.Regexp) int {
	offset, blockIndent := 0, -1
	for line := range strings.Lines(text) {
		start := offset
		offset += len(line)
		content := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " "))
		if content == "" || blockIndent >= 0 && indent > blockIndent {
			continue
		}
		if strings.ContainsAny(content, hints) && pattern.MatchString(line) {
			return start + indent
		}
		if blockIndent = -1; strings.ContainsAny(content, "|>") && blockScalar.MatchString(content) {
			blockIndent = indent
		}
	}
	return -1
}

// IsTemplate reports whether text that does not parse is some tool's template, and
// not broken: it parses once its placeholders are filled in.
func IsTemplate(text string) bool {
	if len(text) > yamltree.MaxDocumentSize {
		return false
	}
	var filled strings.Builder
	for line := range strings.Lines(text) {
		if !HasPlaceholder(line) {
			filled.WriteString(line)
		} else if strings.TrimSpace(placeholder.ReplaceAllString(line, "")) != "" {
			filled.WriteString(placeholder.ReplaceAllString(line, "x"))
		}
	}
	if filled.String() == text {
		return false
	}
	file, err := yamltree.NewFile("", []byte(filled.String()))
	if err != nil {
		return false
	}
	_, err = file.Parse(yamltree.Kubectl)
	return err == nil
}
