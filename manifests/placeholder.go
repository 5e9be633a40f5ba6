package manifests

import (
	"regexp"
	"strings"

	"github.com/gracelint/gracelint/manifests/yamltree"
)

var (
	// placeholder matches what Go, Jinja and ERB templates, envsubst, CI systems and sed scripts fill in.
	placeholder = regexp.MustCompile(`\$?\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|\$\{[^}\n]*\}|#\{[^}\n]*\}#?|\$[A-Z_][A-Z0-9_]*|` +
		`__[A-Z][A-Z0-9_]*__|%%?[A-Z][A-Z0-9_]*%%?|@@?[A-Za-z][\w.]*@@?|<[A-Za-z][\w -]*>`)
	// directive matches a line that decides which other lines a template keeps.
	directive = regexp.MustCompile(`^[ \t]*(?:\{%|<%[^=]|%\{|\{\{[-~]?\s*(?:[#/]|(?:if|else|end|range|with|define)\b))`)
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

// templateDirective finds the first line that makes a whole file a template. What
// is inside a block string is the business of the program that reads that string.
func templateDirective(file *yamltree.File) (yamltree.Place, bool) {
	if !strings.Contains(file.Text, "{{") && !strings.Contains(file.Text, "%") && !strings.Contains(file.Text, "#@") {
		return yamltree.Place{}, false
	}
	offset, blockIndent := 0, -1
	for line := range strings.Lines(file.Text) {
		start := offset
		offset += len(line)
		content := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " "))
		if content == "" || blockIndent >= 0 && indent > blockIndent {
			continue
		}
		blockIndent = -1
		switch {
		case strings.ContainsAny(content[:1], "{<%") && directive.MatchString(line),
			strings.Contains(content, "#@") && annotation.MatchString(line):
			return file.Place(start + indent), true
		case strings.ContainsAny(content, "|>") && blockScalar.MatchString(content):
			blockIndent = indent
		}
	}
	return yamltree.Place{}, false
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
