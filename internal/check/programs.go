package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/service"
)

func (r *run) checkProgram(ctx context.Context, p *program, options gocheck.Options) {
	err := r.attempt("checking "+p.String(), func() error {
		result := p.code.Check(ctx, options)
		p.report, p.Serves = result.Report, result.Serves
		return nil
	})
	if err != nil {
		p.report = finding.Report{Errors: []finding.Error{{Pos: p.Pos, Message: err.Error()}}}
	}
}

// recheckPrograms judges again the programs that turn out to be stopped with another signal than SIGTERM.
func (r *run) recheckPrograms(ctx context.Context) {
	inParallel(ctx, len(r.code.programs), func(i int) {
		p := r.code.programs[i]
		if signals, ok := r.joined.StopSignals[p.Program]; ok {
			r.checkProgram(ctx, p, gocheck.Options{StopSignals: signals})
		}
	})
}

// judgeAsDeployed replaces each program's findings with those that it has as its containers and images start it.
func (r *run) judgeAsDeployed(ctx context.Context) {
	starters, wrappers := map[*link.Program][]*service.Service{}, map[*service.Service]bool{}
	for _, s := range slices.Concat(r.joined.Services, r.joined.Images) {
		starters[s.Program] = append(starters[s.Program], s)
		for _, w := range s.Wrappers() {
			starters[w.Program], wrappers[w] = append(starters[w.Program], w), true
		}
	}
	inParallel(ctx, len(r.code.programs), func(i int) {
		p := r.code.programs[i]
		services := starters[p.Program]
		if len(services) == 0 || len(p.report.Errors) > 0 {
			return
		}
		err := r.attempt("checking "+p.String()+" as it is deployed", func() error {
			defaults := p.code.Check(ctx, gocheck.Options{StopSignals: r.joined.StopSignals[p.Program]})
			starts := r.startsOf(p, services, wrappers)
			found, err := p.code.AsDeployed(ctx, defaults, starts)
			for j := 0; j < len(starts) && err == nil; j++ {
				services[j].Unrelated, err = gocheck.UnrelatedSkips(ctx, defaults, starts[j])
			}
			if err != nil {
				return err
			}
			p.report.Findings = nil
			for _, f := range found {
				p.report.Findings = append(p.report.Findings, placed(f, p, services))
			}
			return nil
		})
		if err != nil {
			p.report.Errors = append(p.report.Errors, finding.Error{Pos: p.Pos, Message: err.Error()})
		}
	})
}

func (r *run) startsOf(p *program, services []*service.Service, wrappers map[*service.Service]bool) []gocheck.Start {
	contained := slices.ContainsFunc(services, func(s *service.Service) bool { return s.Workload != nil && !s.Workload.Unshipped })
	starts := make([]gocheck.Start, len(services))
	for i, s := range services {
		launch := s.Started()
		launch.Trace = r.Trace
		starts[i] = gocheck.Start{Launch: launch, Code: p.built(launch.Build), Wraps: wrappers[s]}
		if s.Workload != nil {
			starts[i].Ships = !s.Workload.Unshipped
		} else {
			starts[i].Ships, starts[i].Image, starts[i].Spare = !r.layout.IsAuxiliary(s.Dockerfile), true, contained
		}
	}
	return starts
}

// placed returns a finding with the containers and images that have it, unless it holds however the program is started.
func placed(d gocheck.Deployed, p *program, services []*service.Service) finding.Finding {
	f := d.Finding
	if d.Usual && len(d.In) == len(services) {
		return f
	}
	var with, without []*service.Service
	for i, s := range services {
		_, has := slices.BinarySearch(d.In, i)
		if has {
			f.Occurrences = append(f.Occurrences, s.Occurrence(f))
		}
		if s.Workload != nil && has {
			with = append(with, s)
		} else if s.Workload != nil {
			without = append(without, s)
		}
	}
	if d.Elsewhere {
		f.Occurrences = append(f.Occurrences, finding.Occurrence{Program: p.Dir, Severity: f.Severity})
	} else if len(with) > 0 && len(without) > 0 {
		f.Message += whichOf(with, without)
	}
	return f
}

// whichOf says which containers have a finding: by workload and by variant, as far as those tell them from the others.
func whichOf(with, without []*service.Service) string {
	var names []string
	var variants []manifests.Variant
	for _, s := range with {
		names, variants = append(names, s.Workload.Name), append(variants, s.Variant())
	}
	slices.Sort(names)
	names = slices.Compact(names)
	var which string
	if slices.ContainsFunc(without, func(s *service.Service) bool { return !slices.Contains(names, s.Workload.Name) }) || !slices.ContainsFunc(variants, isNamed) {
		const most = 3
		listed := names
		if len(names) > most {
			listed = slices.Concat(names[:most], []string{fmt.Sprintf("%d more", len(names)-most)})
		}
		which = " (as deployed in " + strings.Join(listed, ", ") + ")"
	}
	return which + manifests.HoldsFor(variants...)
}

func isNamed(v manifests.Variant) bool { return v.Name != "" }
