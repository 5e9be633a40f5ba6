// Package rules holds the rules about Go code, a file each. A rule is a short question to a timeline.
package rules

import (
	"cmp"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A checker judges one program.
type checker struct {
	*timeline.Program
	found finding.Report
}

// A path is one way through that program.
type path struct {
	*checker
	*timeline.Path
	// experiments holds those that have been run on it. It is nil for a path that is itself run again.
	experiments map[timeline.ExperimentKind]*timeline.Timeline
}

// A rule is a question to a path that has seen at least the given scope.
type rule struct {
	name  finding.Rule
	needs timeline.Scope
	check func(*path) []finding.Finding
	// hides lists the rules that only tell the same fault again.
	hides []finding.Rule
}

// Names returns the rules, in the order of the manual.
func Names() []finding.Rule {
	names := make([]finding.Rule, len(all))
	for i, r := range all {
		names[i] = r.name
	}
	return names
}

// Check puts every rule to every path of a program.
func Check(program *timeline.Program) finding.Report {
	in := &checker{Program: program}
	in.noteUnreached()
	for _, p := range program.Paths {
		t := &path{checker: in, Path: p, experiments: map[timeline.ExperimentKind]*timeline.Timeline{}}
		findings := t.ask()
		if t.drainsOverlap() {
			findings = append(findings, t.again(func(c *timeline.Conditions) { c.Reversed = true }).ask()...)
		}
		if t.exitCutsDrain() {
			findings = append(findings, t.askPastTheExit()...)
		}
		in.found.Findings = append(in.found.Findings, findings...)
		if t.Scope == timeline.Whole && (!in.IsLibrary() || t.Outcome != timeline.Hung) {
			in.found.Skipped = append(in.found.Skipped, t.Skips()...)
		}
	}
	in.readNotes()
	return in.report()
}

// again returns the same path under other conditions.
func (t *path) again(change func(*timeline.Conditions)) *path {
	other := *t.Path
	change(&other.Conditions)
	other.Timeline = t.Under(other.Conditions)
	return &path{checker: t.checker, Path: &other}
}

// ask puts every rule to t, and keeps one finding for each fault.
func (t *path) ask() []finding.Finding {
	var findings []finding.Finding
	var hidden []finding.Rule
	for _, r := range all {
		if t.Scope < r.needs {
			continue
		}
		for _, f := range r.check(t) {
			f.Rule = r.name
			findings, hidden = append(findings, t.settleLibraryFault(f)), append(hidden, r.hides...)
		}
	}
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return slices.Contains(hidden, f.Rule) })
}

// askPastTheExit finds the faults in the part of the shutdown that an early exit cut off, so that fixing one does not bring out the next.
func (t *path) askPastTheExit() []finding.Finding {
	repaired := t.again(func(s *timeline.Conditions) { s.Repaired = true })
	if t.Exit.InMain {
		// How long a fixed main would wait is not known, so nothing is claimed to be left undone.
		repaired.Scope = min(repaired.Scope, timeline.Variant)
	}
	return slices.DeleteFunc(repaired.ask(), func(f finding.Finding) bool {
		return slices.Contains([]finding.Rule{
			finding.ExitWithoutShutdown, finding.FatalOnServerClosed, finding.ShutdownNotAwaited, finding.SignalSwallowed,
		}, f.Rule)
	})
}

func (t *path) drainsOverlap() bool {
	background := 0
	for _, s := range t.MainServers() {
		if slices.ContainsFunc(s.Drains, func(d *timeline.Drain) bool { return !d.InMain }) {
			background++
		}
	}
	return background > 1
}

func (in *checker) skip(pos finding.Position, reason string) {
	in.found.Skipped = append(in.found.Skipped, timeline.Skip(timeline.Loss{Pos: pos, Reason: reason}))
}

func (in *checker) report() finding.Report {
	report := in.found
	report.Findings = Distinct(slices.DeleteFunc(report.Findings, func(f finding.Finding) bool { return in.Generated[f.Pos.File] }))
	report.Skipped = slices.DeleteFunc(report.Skipped, func(s finding.Skip) bool {
		return in.Generated[s.Pos.File] && in.Generated[in.Main.File]
	})
	slices.SortStableFunc(report.Skipped, func(a, b finding.Skip) int { return a.Pos.Compare(b.Pos) })
	report.Skipped = slices.Compact(report.Skipped)
	return report
}

// Distinct sorts findings, and keeps the worst of those that tell one fault.
func Distinct(findings []finding.Finding) []finding.Finding {
	fault := func(a, b finding.Finding) int {
		return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Subject, b.Subject))
	}
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return cmp.Or(fault(a, b), cmp.Compare(b.Severity, a.Severity)) })
	return slices.CompactFunc(findings, func(a, b finding.Finding) bool { return fault(a, b) == 0 })
}
