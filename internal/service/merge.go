package service

import (
	"cmp"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// merger gathers findings, and makes one of all that a rule has to say about a place.
type merger struct {
	finding.Report
	faults map[faultKey]*fault
}

type faultKey struct {
	rule finding.Rule
	pos  finding.Position
}

// A fault is the worst of the findings at one place, with the variants that have any.
type fault struct {
	worst finding.Finding
	// owner is the container that worst is about. It settles a tie, whatever the order of the documents.
	owner    string
	subject  string
	variants []manifests.Variant
	// always is true if it needs no variant to arise.
	always bool
}

func (v *merger) add(s *Service, f *finding.Finding) {
	if f == nil {
		return
	}
	if v.faults == nil {
		v.faults = map[faultKey]*fault{}
	}
	key := faultKey{f.Rule, f.Pos}
	var owner string
	if s.Container != nil {
		owner = s.subject()
	}
	known := v.faults[key]
	if known == nil {
		known = &fault{worst: *f, owner: owner, subject: f.Subject}
		v.faults[key] = known
	}
	// A fix is kept only if it is right for every user of the line.
	fix := known.worst.Fix
	if fix != nil && (f.Fix == nil || !slices.Equal(fix.Edits, f.Fix.Edits)) {
		fix = nil
	}
	if cmp.Or(
		cmp.Compare(f.Severity, known.worst.Severity), cmp.Compare(f.Excess, known.worst.Excess),
		cmp.Compare(known.worst.Message, f.Message), cmp.Compare(known.owner, owner),
	) > 0 {
		known.worst, known.owner = *f, owner
	}
	known.worst.Fix, known.subject = fix, min(known.subject, f.Subject)
	known.variants = append(known.variants, s.Variant())
	known.always = known.always || s.Container == nil || f.Pos.File == s.Dockerfile || f.Rule == finding.ReadinessNotFlipped
}

// merged returns each fault, skip and error once, in order of position.
func (v *merger) merged() finding.Report {
	report := v.Report
	for key, fault := range v.faults {
		// Several containers may share a grace period, and the one that overruns it says all.
		if over := v.faults[faultKey{finding.GraceTooShort, key.pos}]; key.rule == finding.GraceMargin && over != nil && over.covers(fault) {
			continue
		}
		f := fault.worst
		f.Subject = fault.subject
		if !fault.always {
			f.Message += manifests.HoldsFor(fault.variants...)
		}
		report.Findings = append(report.Findings, f)
	}
	slices.SortFunc(report.Findings, func(a, b finding.Finding) int { return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Rule, b.Rule)) })
	slices.SortFunc(report.Skipped, func(a, b finding.Skip) int {
		return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Remedy, b.Remedy))
	})
	slices.SortFunc(report.Errors, func(a, b finding.Error) int { return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Message, b.Message)) })
	report.Skipped, report.Errors = slices.Compact(report.Skipped), slices.Compact(report.Errors)
	return report
}

// covers reports whether f is at least as severe as other, and holds wherever other does.
func (f *fault) covers(other *fault) bool {
	holds := map[manifests.Variant]bool{}
	for _, variant := range f.variants {
		holds[variant] = true
	}
	return f.worst.Severity >= other.worst.Severity &&
		!slices.ContainsFunc(other.variants, func(variant manifests.Variant) bool { return !holds[variant] })
}
