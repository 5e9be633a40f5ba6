package manifests

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

// Check runs the rules that need only a manifest. A fault that several variants
// or workloads share is reported once, and names the variants that it holds for.
func Check(workloads []*Workload) []finding.Finding {
	type key struct {
		rule finding.Rule
		pos  finding.Position
	}
	var findings []finding.Finding
	first, variants := map[key]int{}, map[key][]Variant{}
	for _, w := range workloads {
		for _, f := range misplacedFields(w) {
			k := key{f.Rule, f.Pos}
			variants[k] = append(variants[k], w.Variant)
			if i, seen := first[k]; !seen {
				first[k] = len(findings)
				findings = append(findings, f)
			} else if !reflect.DeepEqual(findings[i].Fix, f.Fix) {
				findings[i].Fix = nil
			}
			findings[first[k]].Occurrences = append(findings[first[k]].Occurrences, w.Occurrence(f))
		}
	}
	for k, i := range first {
		findings[i].Message += HoldsFor(variants[k]...)
	}
	slices.SortFunc(findings, func(a, b finding.Finding) int {
		return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Rule, b.Rule))
	})
	return findings
}
