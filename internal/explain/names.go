package explain

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/verdict"
)

// namesOf returns the words that pick a service: the names of its container and its workload.
func namesOf(s verdict.Service) []string {
	names := []string{s.Name, titleOf(s.Service)}
	if w := s.Workload; w != nil {
		names = append(names, w.Name, w.DeclaredName, w.Kind+"/"+w.Name)
	}
	return names
}

// Names returns, sorted, the words that [Subject.Named] knows.
func (s Subject) Names() []string {
	var names []string
	for _, svc := range s.Services {
		if names = append(names, namesOf(svc)...); svc.Program != nil {
			names = append(names, svc.Program.Name())
		}
	}
	for _, p := range slices.Concat(s.Programs, s.Tools) {
		names = append(names, p.Name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Named returns the part of s that the names stand for. A name is a program's only if no service has it.
func (s Subject) Named(names ...string) Subject {
	ofProgram := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(s.Services, func(svc verdict.Service) bool { return slices.Contains(namesOf(svc), name) })
	})
	isNamed := func(p *link.Program) bool { return p != nil && slices.Contains(ofProgram, p.Name()) }

	var named Subject
	run := map[*link.Program]bool{}
	for _, svc := range s.Services {
		if isNamed(svc.Program) || slices.ContainsFunc(namesOf(svc), func(name string) bool { return slices.Contains(names, name) }) {
			named.Services, run[svc.Program] = append(named.Services, svc), true
		}
	}
	isOther := func(p verdict.Program) bool { return !run[p.Program] && !isNamed(p.Program) }
	named.Programs, named.Tools = slices.DeleteFunc(slices.Clone(s.Programs), isOther), slices.DeleteFunc(slices.Clone(s.Tools), isOther)

	// Any skip may be why a container has no program.
	own := named.unknowns()
	named.Skipped = slices.DeleteFunc(slices.Clone(s.Skipped), func(skip finding.Skip) bool { return !run[nil] && !own[withoutRemedy(skip)] })
	return named
}

// unknowns returns the reasons that the verdicts give.
func (s Subject) unknowns() map[finding.Skip]bool {
	given := map[finding.Skip]bool{}
	add := func(g verdict.Grounds) {
		for _, unknown := range g.Unknowns {
			given[withoutRemedy(unknown)] = true
		}
	}
	for _, svc := range s.Services {
		add(svc.Grounds)
	}
	for _, p := range s.withoutService() {
		add(p.Grounds)
	}
	return given
}

// otherSkips returns what was skipped that no verdict tells of. It may have hidden a whole service.
func (s Subject) otherSkips() []finding.Skip {
	told := s.unknowns()
	return slices.DeleteFunc(slices.Clone(s.Skipped), func(skip finding.Skip) bool { return told[withoutRemedy(skip)] })
}

func withoutRemedy(s finding.Skip) finding.Skip { return finding.Skip{Pos: s.Pos, Reason: s.Reason} }
