// Package verdict answers, for each service and each serving program, whether
// its shutdown is safe, is at fault, or was not understood.
package verdict

import (
	"cmp"
	"slices"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/service"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Verdict is what is known of a chain from the manifest to the program's exit. A greater one is worse.
type Verdict int

const (
	// OK means that the chain was followed to the exit, with no fault and no wait of unknown length.
	OK Verdict = iota + 1
	// Unknown means that no fault was found, and a part was not understood.
	Unknown
	// Fault means that an error or a warning touches the chain.
	Fault
)

func (v Verdict) String() string {
	return map[Verdict]string{OK: "ok", Unknown: "unknown", Fault: "fault"}[v]
}

// Grounds are what a verdict rests on.
type Grounds struct {
	// Faults are the rules of the errors and warnings, sorted.
	Faults []finding.Rule
	// Unknowns give the place, the reason and the remedy for each part that was not understood.
	Unknowns []finding.Skip
	// diesAtOnce is true if the only unknown is a shutdown that the program does not have.
	diesAtOnce bool
}

// Verdict returns the verdict that follows from g.
func (g Grounds) Verdict() Verdict {
	switch {
	case len(g.Faults) > 0:
		return Fault
	case len(g.Unknowns) > 0 && !g.diesAtOnce:
		return Unknown
	}
	return OK
}

// DiesAtOnce reports whether the program is known to have no shutdown, and so no budget either.
func (g Grounds) DiesAtOnce() bool { return g.diesAtOnce && len(g.Unknowns) > 0 }

func (g *Grounds) add(other Grounds) {
	isSure := func(g Grounds) bool { return len(g.Unknowns) == 0 || g.diesAtOnce }
	g.diesAtOnce = isSure(*g) && isSure(other)
	g.Faults = slices.Compact(slices.Sorted(slices.Values(slices.Concat(g.Faults, other.Faults))))
	seen := map[finding.Skip]bool{}
	g.Unknowns = slices.DeleteFunc(slices.Concat(g.Unknowns, other.Unknowns), func(s finding.Skip) bool {
		s.Remedy = ""
		again := seen[s]
		seen[s] = true
		return again
	})
}

// A Service is a container in one variant, or a program that none runs, with its verdict.
type Service struct {
	*service.Service
	Grounds
}

// Skipped returns the parts of s that could not be read or followed, as opposed to waits with no bound.
func (s Service) Skipped() []finding.Skip { return slices.Concat(s.Launch.Skipped, s.Shutdown.Lost) }

// A Program is a serving program. Its verdict is the worst of the ways in which it is run.
type Program struct {
	*link.Program
	Grounds
	// Deployed is true if a container runs it.
	Deployed bool
	// Trace is its run, if that was asked for and no service shows it.
	Trace []shutdown.TraceLine
}

// A Judge holds the findings of a whole repository, by what they touch.
type Judge struct {
	// Failures are those of the run as a whole, any of which may have hidden a fault.
	Failures []finding.Skip

	// gaps has, for each program, what its own check could not follow or read.
	gaps   map[*link.Program][]finding.Skip
	faults map[target][]finding.Rule
	// unhandled has what was found to handle no signal, even if that finding is ignored or a note.
	unhandled map[target]bool
}

// A target is a container, a whole workload, a program, or a program as its image starts it.
type target struct {
	workload                       finding.Position
	name, container, variant, root string
	program                        string
	inImage                        bool
}

func targetOf(o finding.Occurrence) target {
	if !o.Workload.IsValid() {
		return target{program: o.Program, inImage: true}
	}
	return target{workload: o.Workload, name: o.Name, container: o.Container, variant: o.Variant, root: o.Root}
}

// NewJudge takes the findings that are not ignored, whether or not a baseline holds them.
func NewJudge(findings []finding.Finding) *Judge {
	j := &Judge{gaps: map[*link.Program][]finding.Skip{}, unhandled: map[target]bool{}, faults: map[target][]finding.Rule{}}
	add := func(t target, rule finding.Rule) {
		if !slices.Contains(j.faults[t], rule) {
			j.faults[t] = append(j.faults[t], rule)
		}
	}
	for _, f := range findings {
		if f.Severity == finding.SeverityNote {
			continue
		}
		for _, o := range f.Occurrences {
			if o.Severity > finding.SeverityNote {
				add(targetOf(o), f.Rule)
			}
		}
		if len(f.Occurrences) == 0 {
			for _, dir := range f.Programs {
				add(target{program: dir}, f.Rule)
			}
		}
	}
	return j
}

// AddProgram takes a program's own report, before anything in it is ignored.
func (j *Judge) AddProgram(p *link.Program, report finding.Report) {
	j.gaps[p] = Gaps(report)
	for _, f := range report.Findings {
		if f.Rule != finding.NoSignalHandler {
			continue
		}
		if len(f.Occurrences) == 0 {
			j.unhandled[target{program: p.Dir}] = true
		}
		for _, o := range f.Occurrences {
			j.unhandled[targetOf(o)] = true
		}
	}
}

// Services judges each of the services.
func (j *Judge) Services(services []*service.Service) []Service {
	judged := make([]Service, len(services))
	for i, s := range services {
		judged[i].Service = s
		judged[i].add(j.unknownsOf(s))
		gaps := slices.DeleteFunc(slices.Clone(j.gaps[s.Program]), func(skip finding.Skip) bool { return slices.Contains(s.Unrelated, skip) })
		judged[i].add(Grounds{Faults: j.faultsOf(s), Unknowns: slices.Concat(gaps, j.Failures)})
	}
	return judged
}

func (j *Judge) faultsOf(s *service.Service) []finding.Rule {
	own := targetOf(s.Occurrence(finding.Finding{}))
	faults := j.faults[own]
	if own.container != "" {
		own.container = ""
		faults = slices.Concat(faults, j.faults[own])
	}
	if s.Program != nil {
		faults = slices.Concat(faults, j.faults[target{program: s.Program.Dir}])
	}
	return faults
}

func (j *Judge) unknownsOf(s *service.Service) Grounds {
	if s.Program == nil {
		return Grounds{Unknowns: append(launchGaps(s), finding.Skip{
			Reason: "no Go source is linked to the container",
			Remedy: "if its program is in this repository, add it to links in .gracelint.yml; if it is in another, name that folder as a pattern",
		})}
	}
	launch, parts := launchGaps(s), s.UnknownParts()
	if len(launch) == 0 && s.Launch.Delivery == dockerfile.DeliveryUnknown {
		launch = []finding.Skip{{
			Pos:    cmp.Or(s.Launch.At, s.Pos),
			Reason: "the way from the container's first process to " + s.Program.Name() + " could not be followed",
			Remedy: "start the program directly, or from a script that is in the repository",
		}}
	}
	// A program that never asks for the signal was followed to its exit, which comes at once.
	summary := s.Shutdown
	unhandled := j.unhandled[target{program: s.Program.Dir}] || j.unhandled[targetOf(s.Occurrence(finding.Finding{}))]
	dies := !summary.Handled && unhandled && !summary.AllSignals && !slices.Contains(summary.Signals, s.Signal()) &&
		len(summary.Lost)+len(summary.Unbounded) == 0
	return Grounds{Unknowns: slices.Concat(launch, parts), diesAtOnce: dies && len(launch) == 0 && len(parts) == 1}
}

func launchGaps(s *service.Service) []finding.Skip {
	return slices.Concat(s.Launch.Skipped, Gaps(finding.Report{Errors: s.Launch.Errors}))
}

// Gaps returns what a report could not check, its errors included.
func Gaps(report finding.Report) []finding.Skip {
	gaps := slices.Clone(report.Skipped)
	for _, e := range report.Errors {
		gaps = append(gaps, finding.Skip{Pos: e.Pos, Reason: e.Message, Remedy: "fix that, and run again"})
	}
	return gaps
}

// Programs judges those of the programs that serve, or may do so in code that was not followed.
func (j *Judge) Programs(programs []*link.Program, services []Service) []Program {
	runs := map[*link.Program][]Service{}
	for _, s := range services {
		runs[s.Program] = append(runs[s.Program], s)
	}
	isAuxiliary := func(s Service) bool { return s.Workload != nil && s.Workload.Unshipped }
	var judged []Program
	for _, p := range programs {
		if !p.Serves && len(j.gaps[p]) == 0 && !slices.ContainsFunc(runs[p], func(s Service) bool { return s.Shutdown.Serves }) {
			continue
		}
		program := Program{Program: p, Deployed: slices.ContainsFunc(runs[p], func(s Service) bool { return s.Container != nil })}
		program.add(Grounds{
			Faults:   slices.Concat(j.faults[target{program: p.Dir}], j.faults[target{program: p.Dir, inImage: true}]),
			Unknowns: slices.Concat(j.gaps[p], j.Failures),
		})
		counted := slices.DeleteFunc(slices.Clone(runs[p]), isAuxiliary)
		if len(counted) == 0 {
			counted = runs[p]
		}
		for _, s := range counted {
			program.add(s.Grounds)
		}
		if len(counted) == 0 && len(program.Unknowns) == 0 {
			program.add(Grounds{Unknowns: []finding.Skip{{Pos: p.Pos, Reason: "its shutdown was not followed", Remedy: "see the errors of the run"}}})
		}
		judged = append(judged, program)
	}
	return judged
}
