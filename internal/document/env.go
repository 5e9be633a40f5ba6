package document

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"
)

var assignment = regexp.MustCompile(`^\s*(?:export\s+)?([\w.]+)\s*[=:]\s*(.*)`)

// parseEnv leaves a value with a reference unknown: whether that sees the real environment depends on the library's version.
func parseEnv(text string) (*Node, error) {
	// Without its dollars the text cannot expand to a huge one.
	const dollar = "\ue001"
	values, err := godotenv.Unmarshal(strings.ReplaceAll(text, "$", dollar))
	if err != nil {
		return nil, err
	}
	lineOf := map[string]int{}
	for i, line := range strings.Split(text, "\n") {
		if match := assignment.FindStringSubmatch(line); match != nil {
			lineOf[match[1]] = i + 1
		}
	}
	root := &Node{Kind: Map, Line: 1}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		n := &Node{Kind: String, Text: values[key], Line: max(lineOf[key], 1)}
		if strings.Contains(n.Text, dollar) {
			n.Kind, n.Text = Unknown, ""
		}
		root.set(key, n)
	}
	return root, nil
}
