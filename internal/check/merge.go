package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
)

// maxNamedPrograms keeps a message on one line. Related locations name the rest.
const maxNamedPrograms = 5

// mergeFindings sorts findings, and makes one of those that tell the same fault:
// the same subject on a line, or a line that several programs share.
func mergeFindings(findings []finding.Finding, mains map[string]finding.Position) []finding.Finding {
	line := func(a, b finding.Finding) int { return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Rule, b.Rule)) }
	subject := func(a, b finding.Finding) int { return cmp.Compare(a.Subject, b.Subject) }
	findings = slices.SortedStableFunc(slices.Values(findings), func(a, b finding.Finding) int { return cmp.Or(line(a, b), subject(a, b)) })

	var merged []finding.Finding
	for _, onLine := range runsOf(findings, line) {
		if len(programsOf(onLine)) > 1 {
			merged = append(merged, namingPrograms(merge(onLine), onLine, mains))
			continue
		}
		for _, same := range runsOf(onLine, subject) {
			merged = append(merged, merge(same))
		}
	}
	return merged
}

// runsOf cuts a sorted list where it changes.
func runsOf(sorted []finding.Finding, compare func(a, b finding.Finding) int) (runs [][]finding.Finding) {
	for start, end := 0, 1; start < len(sorted); end++ {
		if end == len(sorted) || compare(sorted[start], sorted[end]) != 0 {
			runs, start = append(runs, sorted[start:end]), end
		}
	}
	return runs
}

func programsOf(findings []finding.Finding) []string {
	var dirs []string
	for _, f := range findings {
		dirs = append(dirs, f.Programs...)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// merge returns the worst of some findings, with what the others add.
func merge(same []finding.Finding) finding.Finding {
	worst := slices.MinFunc(same, func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(b.Excess, a.Excess),
			cmp.Compare(min(len(a.Occurrences), 1), min(len(b.Occurrences), 1)), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Message, b.Message))
	})
	everywhere := len(worst.Occurrences) == 0
	worst.Programs, worst.Occurrences = programsOf(same), nil
	for _, f := range same {
		if !everywhere {
			worst.Occurrences = append(worst.Occurrences, f.Occurrences...)
		}
		if f.Subject != worst.Subject {
			worst.OtherSubjects = append(worst.OtherSubjects, f.Subject)
		}
		// An edit for one program would leave the finding in place for the others.
		if f.Severity == worst.Severity && f.Request != worst.Request {
			worst.Request = finding.FixRequest{}
		}
	}
	worst.OtherSubjects = slices.Compact(worst.OtherSubjects)
	return worst
}

// namingPrograms says in a merged finding which programs have it, and leads to each one's own part in it.
func namingPrograms(merged finding.Finding, parts []finding.Finding, mains map[string]finding.Position) finding.Finding {
	isNote := func(f finding.Finding) bool { return f.Severity == finding.SeverityNote }
	if !isNote(merged) {
		parts = slices.DeleteFunc(slices.Clone(parts), isNote)
	}
	name := func(dir string) string { return (&link.Program{Dir: dir}).String() }
	dirs := programsOf(parts)
	var names []string
	for _, dir := range dirs[:min(len(dirs), maxNamedPrograms)] {
		names = append(names, name(dir))
	}
	if more := len(dirs) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if last := len(names) - 1; last > 0 {
		merged.Message += fmt.Sprintf(" (in the programs %s and %s)", strings.Join(names[:last], ", "), names[last])
	} else if last == 0 {
		merged.Message += " (in the program " + names[0] + ")"
	}

	merged.Related = slices.Clip(merged.Related)
	shown, led := map[finding.Position]bool{}, map[string]bool{}
	for _, rel := range merged.Related {
		shown[rel.Pos] = true
	}
	for _, f := range parts {
		for _, rel := range slices.Backward(f.Related) {
			if !shown[rel.Pos] && len(f.Programs) > 0 && !led[f.Programs[0]] {
				rel.Message = "in " + name(f.Programs[0]) + ", " + rel.Message
				merged.Related, shown[rel.Pos], led[f.Programs[0]] = append(merged.Related, rel), true, true
			}
		}
	}
	for _, dir := range dirs[min(len(dirs), maxNamedPrograms):] {
		if !led[dir] {
			merged.Related = append(merged.Related, finding.Related{Pos: mains[dir], Message: name(dir) + " has it too"})
		}
	}
	return merged
}

// sortProblems puts a report's skips and errors in a fixed order, each once.
func sortProblems(report *finding.Report) {
	slices.SortFunc(report.Skipped, func(a, b finding.Skip) int {
		return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Remedy, b.Remedy))
	})
	report.Skipped = slices.Compact(report.Skipped)

	slices.SortFunc(report.Errors, func(a, b finding.Error) int {
		return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Message, b.Message))
	})
	report.Errors = slices.Compact(report.Errors)
}
