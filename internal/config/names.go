package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/gracelint/gracelint/finding"
)

// ParseRule returns the rule of that name. Its error names the nearest one.
func ParseRule(name string) (finding.Rule, error) {
	if rule := finding.Rule(name); slices.Contains(finding.Rules(), rule) {
		return rule, nil
	}
	return "", Unknown("rule", name, finding.Rules())
}

// Unknown returns the error for a name that is none of the right ones, and suggests the nearest of them.
func Unknown[S ~string](what, name string, right []S) error {
	const longest = 64
	if len(name) > longest {
		name = name[:longest] + "..."
	}
	distance := func(s S) int {
		typed, candidate := strings.ToLower(name), strings.ToLower(string(s))
		if strings.Contains(candidate, typed) || strings.Contains(typed, candidate) {
			return 0
		}
		return levenshtein.ComputeDistance(typed, candidate)
	}
	nearest := slices.MinFunc(right, func(a, b S) int { return cmp.Compare(distance(a), distance(b)) })
	if len(right) > 8 {
		return fmt.Errorf("unknown %s %q; did you mean %q?", what, name, nearest)
	}
	names := make([]string, len(right))
	for i, s := range right {
		names[i] = string(s)
	}
	return fmt.Errorf("unknown %s %q; did you mean %q? (one of: %s)", what, name, nearest, strings.Join(names, ", "))
}
