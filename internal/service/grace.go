package service

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// addUp works out the budgets of a pod's containers. They stop in parallel, but
// a native sidecar's signal waits until the main containers and all later
// sidecars have exited (kuberuntime_termination_order.go).
func addUp(pod []*Service, margin budget.Margin) {
	var slowest *Service
	for _, sidecars := range []bool{false, true} {
		for _, s := range slices.Backward(pod) {
			if s.isSidecar() != sidecars {
				continue
			}
			s.Margin = margin
			if sidecars {
				s.waitsFor = slowest
			}
			s.addUp()
			if slowest == nil || s.Budget.Total >= slowest.Budget.Total {
				slowest = s
			}
		}
	}
}

func (s *Service) isSidecar() bool { return s.Container != nil && s.Container.Sidecar }

func (s *Service) addUp() {
	s.sure = s.hook.waits.Total
	if s.awaitHandler(); s.Basis == link.Stated {
		s.sure = s.hook.waits.Total
	}
	s.Before = s.hook.waits
	if other := s.waitsFor; other != nil {
		s.Before, s.sure = s.Before.Beside(other.asPredecessor()), max(s.sure, other.sure)
	}
	switch step, found := timeoutVariable(s.Launch.Env); {
	case s.Program == nil && found:
		s.TimeoutVariable, s.Budget = step.Name, s.Before.Then(step)
	case s.Shutdown.Handled:
		s.Budget = s.Before.ThenProgram(s.Shutdown)
		s.Budget.AtLeast = s.Budget.AtLeast || len(s.Shutdown.Lost) > 0
		if s.Basis == link.Stated {
			s.sure += s.Budget.Total - s.Before.Total
		}
	default:
		s.Budget = s.Before
		s.Budget.AtLeast = true
	}
}

// asPredecessor returns the container's budget as a sidecar sees it: one wait for the exit.
func (s *Service) asPredecessor() budget.Budget {
	step := shutdown.Step{Name: "the exit of " + s.Name, Pos: s.Pos, Duration: s.Budget.Total, Length: shutdown.AtMost}
	if s.Budget.Total == 0 && s.Budget.AtLeast {
		step.Length = shutdown.Unknown
	}
	step.LibraryDefault = slices.ContainsFunc(s.Budget.Steps, func(step shutdown.Step) bool { return step.LibraryDefault && step.Duration > 0 })
	return budget.Budget{Steps: []shutdown.Step{step}, Total: s.Budget.Total, AtLeast: s.Budget.AtLeast}
}

// graceFinding reports grace-too-short or grace-margin.
func (s *Service) graceFinding() *finding.Finding {
	grace, known := s.Grace()
	// A sidecar that adds nothing to the wait for another container leaves the finding to that one.
	if !known || s.Workload.Grace.Misplaced || s.waitsFor != nil && s.Budget.Total == s.waitsFor.Budget.Total {
		return nil
	}
	f, found := budget.Judge(s.Budget, grace)
	if !found {
		return nil
	}
	f.Pos, f.Subject = s.Workload.Grace.Pos, s.Workload.Kind+" "+s.Workload.DeclaredName
	f.Severity = min(f.Severity, s.graceSeverity(f.Rule, grace))
	if overlooked := s.Workload.Grace.Overlooked; overlooked.Pos.IsValid() {
		f.Related = slices.Insert(f.Related, 0, overlooked)
	}
	if s.TimeoutVariable != "" && grace.Period > 0 {
		f.Message = "going by " + s.TimeoutVariable + ", " + f.Message
	}
	for _, part := range []*Service{s.waitsFor, s} {
		if part != nil && part.Program != nil && part.Shutdown.Total > 0 {
			f.Related = append(f.Related, part.programRelated())
		}
	}
	return &f
}

// graceSeverity is the most that a finding on the grace period can be sure of.
func (s *Service) graceSeverity(rule finding.Rule, grace budget.Grace) finding.Severity {
	w := s.Workload
	// Nobody chose Compose's default, and beside another platform Compose is for development.
	composeDefault := w.Platform == manifests.Compose && grace.Default
	if composeDefault && (rule == finding.GraceMargin || s.deployedElsewhere) {
		return finding.SeverityNote
	}
	// Nomad's clients may be configured outside the repository.
	if composeDefault || s.sure < grace.Period || w.Platform == manifests.Nomad && w.Grace.Capped {
		return finding.SeverityWarning
	}
	return finding.SeverityError
}

// markLocalCompose finds the Compose services whose program, Dockerfile or image another platform runs too.
func markLocalCompose(services []*Service) {
	type identity struct {
		program           *link.Program
		dockerfile, image string
	}
	identities := func(s *Service) []identity {
		// An image may hold several programs, so it stands for one only where none is known.
		if s.Program != nil {
			return []identity{{program: s.Program}}
		}
		return []identity{{dockerfile: s.Dockerfile}, {image: s.imageName()}}
	}
	deployed := map[identity]bool{}
	for _, s := range services {
		for _, id := range identities(s) {
			deployed[id] = deployed[id] || s.Workload.Platform != manifests.Compose && !s.Workload.Unshipped && id != identity{}
		}
	}
	for _, s := range services {
		s.deployedElsewhere = s.Workload.Platform == manifests.Compose && (deployed[identity{image: s.imageName()}] ||
			slices.ContainsFunc(identities(s), func(id identity) bool { return deployed[id] }))
	}
}

// meantTotal is the budget once every hook that fails is fixed.
func (s *Service) meantTotal() time.Duration {
	before := max(s.hook.waits.Total, s.hook.meant)
	if s.waitsFor != nil {
		before = max(before, s.waitsFor.meantTotal())
	}
	return before + s.Budget.Total - s.Before.Total
}

// room returns how much longer each program may take in the tightest of its pods.
func room(pods [][]*Service) map[*link.Program]time.Duration {
	rooms := map[*link.Program]time.Duration{}
	for _, pod := range pods {
		// What the sidecars need comes on top of whichever container ends last.
		var last time.Duration
		for _, s := range pod {
			if s.isSidecar() {
				last = max(last, s.meantTotal())
			}
		}
		for _, s := range pod {
			grace, known := s.Grace()
			if s.Program == nil || !known {
				continue
			}
			left := max(s.Margin.Room(max(s.meantTotal(), last), grace.Period), 0)
			if old, seen := rooms[s.Program]; !seen || left < old {
				rooms[s.Program] = left
			}
		}
	}
	return rooms
}
