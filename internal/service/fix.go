package service

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// knativeMaxTimeout is the greatest timeoutSeconds that Knative accepts unless its cluster says otherwise.
const knativeMaxTimeout = 600 * time.Second

// A fixer makes fixes that hold in every variant that shares the line they edit.
type fixer struct {
	byGrace, byHook map[finding.Position][]*Service
	raises          map[finding.Position]*finding.Fix
	sleeps          map[finding.Position]*finding.Fix
}

func newFixer(services []*Service) *fixer {
	m := &fixer{
		byGrace: map[finding.Position][]*Service{}, byHook: map[finding.Position][]*Service{},
		raises: map[finding.Position]*finding.Fix{}, sleeps: map[finding.Position]*finding.Fix{},
	}
	for _, s := range services {
		m.byGrace[s.Workload.Grace.Pos] = append(m.byGrace[s.Workload.Grace.Pos], s)
		if hook := s.Container.PreStop; hook != nil {
			m.byHook[hook.Pos] = append(m.byHook[hook.Pos], s)
		}
	}
	return m
}

// raiseGrace returns the fix that gives room to every container under the same line, or nil.
func (m *fixer) raiseGrace(at finding.Position) *finding.Fix {
	fix, done := m.raises[at]
	if !done {
		fix = raise(m.byGrace[at])
		m.raises[at] = fix
	}
	return fix
}

func raise(sharing []*Service) *finding.Fix {
	w := sharing[0].Workload
	var needed time.Duration
	for _, s := range sharing {
		// A wait that is set on the same line would grow with the grace period.
		setHere := func(step shutdown.Step) bool {
			return step.Duration > 0 && (sameLine(step.Pos, w.Grace.Pos) || sameLine(step.SetAt, w.Grace.Pos))
		}
		if s.Workload.Grace.State == manifests.GraceUnknown || s.Workload.Grace.Misplaced ||
			w.Variant.Source == manifests.SourceHelm && slices.ContainsFunc(s.Budget.Steps, setHere) {
			return nil
		}
		needed = max(needed, s.Workload.Grace.Period, s.Margin.Needed(s.meantTotal()))
		// With no time at all so far, the shutdown's unknown part gets the platform's default.
		if s.Workload.Grace.Period == 0 {
			needed = max(needed, w.Platform.DefaultGrace())
		}
	}
	if needed > manifests.MaxPeriod || w.Platform == manifests.Knative && needed > knativeMaxTimeout {
		return nil
	}
	return w.SetGrace(needed)
}

func sameLine(a, b finding.Position) bool { return a.File == b.File && a.Line == b.Line }

// useSleepAction returns the fix that lets the kubelet do a failing hook's sleep, or nil.
// The sleep then counts, so the fix also raises each grace period that it would not fit in.
func (m *fixer) useSleepAction(s *Service) *finding.Fix {
	at := s.Container.PreStop.Pos
	fix, done := m.sleeps[at]
	if !done {
		fix = m.sleepFix(s)
		m.sleeps[at] = fix
	}
	return fix
}

func (m *fixer) sleepFix(s *Service) *finding.Fix {
	if s.hook.meant == 0 {
		return nil
	}
	fix := s.Container.PreStop.UseSleepAction(s.hook.meant)
	if fix == nil {
		return nil
	}
	checked := map[finding.Position]bool{}
	for _, user := range m.byHook[s.Container.PreStop.Pos] {
		// An overlay may have changed the length alone.
		if plainSleep(user.Container.PreStop.Command) != s.hook.meant {
			return nil
		}
		at := user.Workload.Grace.Pos
		if checked[at] {
			continue
		}
		checked[at] = true
		if !slices.ContainsFunc(m.byGrace[at], (*Service).overrunsOnceMended) {
			continue
		}
		raised := m.raiseGrace(at)
		if raised == nil {
			return nil
		}
		fix.Edits = append(fix.Edits, raised.Edits...)
		fix.Title = "Wait with preStop.sleep, and raise the grace period to make room for it"
	}
	return fix
}

func (s *Service) overrunsOnceMended() bool {
	grace, known := s.Grace()
	return known && grace.Rule(s.meantTotal()) != ""
}
