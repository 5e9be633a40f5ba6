package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/gracelint/gracelint/internal/finding"
)

// ParseRule returns the rule of that name. Its error names the nearest one.
func ParseRule(name string) (finding.Rule, error) {
	if rule := finding.Rule(name); slices.Contains(finding.Rules(), rule) {
		return rule, nil
	}
	if _, near := Nearest(name, finding.Rules()); !near {
		return "", fmt.Errorf(`unknown rule %q; "gracelint rules" lists them`, shorten(name))
	}
	return "", Unknown("rule", name, finding.Rules())
}

// Unknown returns the error for a name that is none of the right ones. It suggests the nearest, or else lists them.
func Unknown[S ~string](what, name string, right []S) error {
	if nearest, near := Nearest(name, right); near {
		return fmt.Errorf("unknown %s %q; did you mean %q?", what, shorten(name), nearest)
	}
	names := make([]string, len(right))
	for i, s := range right {
		names[i] = string(s)
	}
	return fmt.Errorf("unknown %s %q; write one of: %s", what, shorten(name), strings.Join(names, ", "))
}

// Nearest returns the right name that is most like a typed one, and whether it is likely to be what was meant.
func Nearest[S ~string](name string, right []S) (nearest S, near bool) {
	typed := strings.ToLower(strings.TrimLeft(shorten(name), "-"))
	distance := func(s S) int {
		candidate := strings.ToLower(strings.TrimLeft(string(s), "-"))
		switch {
		case candidate == typed:
			return 0
		case len(typed) > 2 && (strings.Contains(candidate, typed) || strings.Contains(typed, candidate)):
			return 1
		}
		return levenshtein.ComputeDistance(typed, candidate)
	}
	nearest = slices.MinFunc(right, func(a, b S) int { return cmp.Compare(distance(a), distance(b)) })
	return nearest, distance(nearest) <= len(typed)/2
}

func shorten(name string) string {
	const longest = 64
	if len(name) > longest {
		return name[:longest] + "..."
	}
	return name
}
