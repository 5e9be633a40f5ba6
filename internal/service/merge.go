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
	owner string
	// shipped is false if worst is about a workload for examples or tests, and so yields to any other.
	shipped     bool
	occurrences []finding.Occurrence
	subjects    []string
	variants    []manifests.Variant
	// always is true if it needs no variant to arise.
	always bool
}

// Occurrence returns a finding as s has it.
func (s *Service) Occurrence(f finding.Finding) finding.Occurrence {
	o := finding.Occurrence{Severity: f.Severity, Excess: f.Excess}
	if s.Workload != nil {
		o = s.Workload.Occurrence(f)
		o.Container = s.Container.Name
	}
	if o.Dockerfile = s.Dockerfile; s.Program != nil {
		o.Program = s.Program.Dir
	}
	return o
}

// isFaultOfImage reports whether a finding would arise in any container of s's image.
func (s *Service) isFaultOfImage(f *finding.Finding) bool {
	if s.Container == nil || s.Dockerfile == "" {
		return false
	}
	asBuilt := s.Container.Entrypoint == nil && s.Container.Args == nil && len(s.Container.Mounts) == 0
	same := func(g finding.Finding) bool { return g.Rule == f.Rule && g.Pos == f.Pos }
	return f.Pos.File == s.Dockerfile || asBuilt && f.Rule != finding.StopSignalMismatch && slices.ContainsFunc(s.Launch.Findings, same)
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
	ofImage := s.isFaultOfImage(f)
	shipped := ofImage || s.Workload == nil || !s.Workload.Unshipped
	known := v.faults[key]
	if known == nil {
		known = &fault{worst: *f, owner: owner, shipped: shipped}
		v.faults[key] = known
	}
	// A fix is kept only if it is right for every user of the line.
	fix := known.worst.Fix
	if fix != nil && (f.Fix == nil || !slices.Equal(fix.Edits, f.Fix.Edits)) {
		fix = nil
	}
	if shipped && !known.shipped || shipped == known.shipped && cmp.Or(
		cmp.Compare(f.Severity, known.worst.Severity), cmp.Compare(f.Excess, known.worst.Excess),
		cmp.Compare(known.worst.Message, f.Message), cmp.Compare(known.owner, owner),
	) > 0 {
		known.worst, known.owner, known.shipped = *f, owner, shipped
	}
	known.worst.Fix = fix
	known.subjects = append(known.subjects, f.Subject)
	o := s.Occurrence(*f)
	known.occurrences = append(known.occurrences, o)
	if ofImage {
		known.occurrences = append(known.occurrences, finding.Occurrence{Dockerfile: o.Dockerfile, Program: o.Program, Severity: o.Severity})
	}
	known.variants = append(known.variants, s.Variant())
	known.always = known.always || s.Container == nil || f.Pos.File == s.Dockerfile || f.Rule == finding.ReadinessNotFlipped
}

// merged returns each fault, skip and error once, in order of position.
func (v *merger) merged() finding.Report {
	report := v.Report
	for key, fault := range v.faults {
		// Several containers may share a grace period, and the one that overruns it says all.
		if over := v.faults[faultKey{finding.GraceTooShort, key.pos}]; key.rule == finding.GraceMargin && over != nil && over.covers(fault) {
			for _, o := range fault.occurrences {
				o.Excess = 0 // it was counted from the margin
				over.occurrences = append(over.occurrences, o)
			}
			delete(v.faults, key)
		}
	}
	for _, fault := range v.faults {
		f := fault.worst
		subjects := slices.Compact(slices.Sorted(slices.Values(fault.subjects)))
		f.Subject, f.OtherSubjects = subjects[0], subjects[1:]
		f.Occurrences = slices.Compact(slices.SortedFunc(slices.Values(fault.occurrences), compareOccurrences))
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

func compareOccurrences(a, b finding.Occurrence) int {
	return cmp.Or(a.Workload.Compare(b.Workload), cmp.Compare(a.Root, b.Root), cmp.Compare(a.Variant, b.Variant),
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.Container, b.Container), cmp.Compare(a.Dockerfile, b.Dockerfile),
		cmp.Compare(a.Program, b.Program), cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Excess, b.Excess))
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
