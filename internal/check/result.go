package check

import (
	"path"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

// result gathers what the parts found, and keeps what the user asked about.
func (r *run) result() *Result {
	whole := r.gather()
	complete := r.completeRules()
	r.applyIgnores(&whole, complete)
	whole.Findings = r.setSeverities(whole.Findings)

	s := r.newSelection()
	result := &Result{Selects: s.covers, Complete: complete}
	// Each program's own severity counts for its verdict, so that comes before the merging.
	result.Services, result.Programs = s.verdicts(whole.Findings)
	mains := map[string]finding.Position{}
	for _, p := range r.code.programs {
		mains[p.Dir] = p.Pos
	}
	whole.Findings = mergeFindings(whole.Findings, mains)
	sortProblems(&whole)
	result.Whole, result.Checked = whole, s.count(result.Services)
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
	sortProblems(&result.Report)
	return result
}

func (r *run) gather() finding.Report {
	var all finding.Report
	all.Add(r.Tree.Report)
	all.Add(r.manifests.Report)
	all.Add(r.joined.Report)
	all.Add(r.code.libraries)
	all.Skipped = append(all.Skipped, r.unmatchedLibraries()...)
	for _, p := range r.code.programs {
		from := len(all.Findings)
		all.Add(p.report)
		for i := from; i < len(all.Findings); i++ {
			all.Findings[i].Programs = []string{p.Dir}
		}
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
