package check

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/verdict"
)

// verdicts judges the selected services and programs by the findings of the whole repository.
func (s *selection) verdicts(findings []finding.Finding) ([]verdict.Service, []verdict.Program) {
	judge := verdict.NewJudge(slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		// What is excluded is as good as ignored, unless a pattern names it.
		return s.Config.Excludes(f.Pos.File) && !s.has(f.Pos.File)
	}))
	judge.Failures = verdict.Gaps(finding.Report{Errors: s.failures})
	for _, p := range s.code.programs {
		judge.AddProgram(p.Program, p.report)
	}
	all := judge.Services(slices.Concat(s.joined.Services, s.joined.Undeployed))

	services := slices.DeleteFunc(slices.Clone(all), func(svc verdict.Service) bool { return !s.hasService(svc.Service) })
	linked := map[*link.Program]bool{}
	for _, svc := range services {
		linked[svc.Program] = true
	}
	var programs []*link.Program
	for _, p := range s.code.programs {
		if s.has(p.Pos.File) || linked[p.Program] {
			programs = append(programs, p.Program)
		}
	}
	slices.SortStableFunc(programs, func(a, b *link.Program) int { return a.Pos.Compare(b.Pos) })
	// A container that is left out of the report has no say in its program's verdict.
	all = slices.DeleteFunc(all, func(svc verdict.Service) bool { return !s.admits(svc.Pos.File) })
	return services, judge.Programs(programs, all)
}
