package check

import (
	"cmp"
	"path"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

// result gathers what the parts found, and keeps what the user asked about.
func (r *run) result() *Result {
	whole := r.gather()
	complete := r.completeRules()
	r.applyIgnores(&whole, complete)
	whole.Findings = r.Config.Apply(whole.Findings)
	sortReport(&whole)

	s := r.newSelection()
	result := &Result{Whole: whole, Services: s.services()}
	result.Covers = func(file string, rule finding.Rule) bool { return s.has(file) && complete(rule) }
	result.Checked = s.count(result.Services)
	for _, f := range whole.Findings {
		if s.hasFinding(f) {
			result.Findings = append(result.Findings, f)
		}
	}
	r.addGoFixes(result.Findings)
	for i, f := range result.Findings {
		if f.Fix != nil && slices.ContainsFunc(f.Fix.Edits, func(e finding.Edit) bool { return !s.mayEdit(e.File) }) {
			result.Findings[i].Fix = nil
		}
	}
	result.Add(s.problems(whole, result.Services))
	result.Errors = append(result.Errors, r.failures...)
	if r.Stdin == nil {
		result.Errors = append(result.Errors, r.Tree.Unmatched...)
	}
	result.Whole.Errors = slices.Concat(whole.Errors, r.failures)
	sortReport(&result.Report)
	return result
}

func (r *run) gather() finding.Report {
	var all finding.Report
	all.Add(r.Tree.Report)
	all.Add(r.manifests.Report)
	all.Add(r.joined.Report)
	all.Add(r.code.libraries)
	for _, p := range r.code.programs {
		all.Add(p.report)
	}
	for _, t := range r.code.targets {
		for _, problem := range t.problems {
			all.Errors = append(all.Errors, problem.Error)
		}
	}
	for i, f := range all.Findings {
		all.Findings[i].Pos.File = r.original(f.Pos.File)
	}
	return all
}

// original returns the file that a symbolic link leads to, which is the one to
// edit. A fault that is reached under both names is then one.
func (r *run) original(name string) string {
	if target, ok := r.Tree.Links[name]; ok && r.Tree.Ships(target) && path.Ext(target) == path.Ext(name) {
		return target
	}
	return name
}

// A fault is what makes two findings the same, whichever programs or variants they came from.
type fault struct {
	rule    finding.Rule
	pos     finding.Position
	subject string
}

func faultOf(f finding.Finding) fault { return fault{f.Rule, f.Pos, f.Subject} }

// sortReport puts a report in a fixed order, and keeps the worst of each set of duplicates.
func sortReport(report *finding.Report) {
	slices.SortStableFunc(report.Findings, func(a, b finding.Finding) int {
		return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Subject, b.Subject),
			cmp.Compare(b.Severity, a.Severity), cmp.Compare(b.Excess, a.Excess), cmp.Compare(a.Message, b.Message))
	})
	report.Findings = slices.CompactFunc(report.Findings, func(a, b finding.Finding) bool { return faultOf(a) == faultOf(b) })

	slices.SortFunc(report.Skipped, func(a, b finding.Skip) int {
		return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Remedy, b.Remedy))
	})
	report.Skipped = slices.Compact(report.Skipped)

	slices.SortFunc(report.Errors, func(a, b finding.Error) int {
		return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Message, b.Message))
	})
	report.Errors = slices.Compact(report.Errors)
}
