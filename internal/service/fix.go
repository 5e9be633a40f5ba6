package service

import (
	"io/fs"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A fixer makes fixes that hold in every variant that shares the line they edit.
type fixer struct {
	editor                       *manifests.Editor
	byGrace, byHook, byContainer map[finding.Position][]*Service
	raises, sleeps, natives      map[finding.Position]*finding.Fix
	delays                       map[finding.Position]*delayFix
}

func newFixer(fsys fs.FS, services []*Service) *fixer {
	m := &fixer{
		editor:  manifests.NewEditor(fsys),
		byGrace: map[finding.Position][]*Service{}, byHook: map[finding.Position][]*Service{}, byContainer: map[finding.Position][]*Service{},
		raises: map[finding.Position]*finding.Fix{}, sleeps: map[finding.Position]*finding.Fix{}, natives: map[finding.Position]*finding.Fix{},
		delays: map[finding.Position]*delayFix{},
	}
	for _, s := range services {
		m.byGrace[s.Workload.Grace.Pos] = append(m.byGrace[s.Workload.Grace.Pos], s)
		m.byContainer[s.Container.Pos] = append(m.byContainer[s.Container.Pos], s)
		if hook := s.Container.PreStop; hook != nil {
			m.byHook[hook.Pos] = append(m.byHook[hook.Pos], s)
		}
	}
	return m
}

// once makes the fix for a line only for the first variant that asks.
func once(made map[finding.Position]*finding.Fix, at finding.Position, build func() *finding.Fix) *finding.Fix {
	fix, done := made[at]
	if !done {
		fix = build()
		made[at] = fix
	}
	return fix
}

// forAll returns the fix that each of the services gets, or nil unless they all get the same.
func forAll(services []*Service, fixOf func(*Service) *finding.Fix) *finding.Fix {
	var fix *finding.Fix
	for _, s := range services {
		own := fixOf(s)
		if own == nil || fix != nil && !slices.Equal(fix.Edits, own.Edits) {
			return nil
		}
		fix = own
	}
	return fix
}

// A growth says how much longer a fix makes each container's shutdown.
type growth map[*Service]time.Duration

// of includes the growth of the containers that a sidecar waits for.
func (g growth) of(s *Service) time.Duration {
	if s.waitsFor == nil {
		return g[s]
	}
	return max(g[s], g.of(s.waitsFor))
}

// raiseGrace returns the fix that gives room to every container under the same line, or nil.
func (m *fixer) raiseGrace(at finding.Position) *finding.Fix {
	return once(m.raises, at, func() *finding.Fix { return m.raise(m.byGrace[at], nil) })
}

func (m *fixer) raise(sharing []*Service, g growth) *finding.Fix {
	w := sharing[0].Workload
	var needed, least time.Duration
	for _, s := range sharing {
		// A wait that is set on the same line would grow with the grace period.
		setHere := func(step shutdown.Step) bool {
			return step.Duration > 0 && (sameLine(step.Pos, w.Grace.Pos) || sameLine(step.SetAt, w.Grace.Pos))
		}
		if s.Workload.Grace.State == manifests.GraceUnknown || s.Workload.Grace.Misplaced ||
			w.Variant.Source == manifests.SourceHelm && slices.ContainsFunc(s.Budget.Steps, setHere) {
			return nil
		}
		least = max(least, s.Margin.Needed(s.meantTotal()+g.of(s)))
		needed = max(needed, s.Workload.Grace.Period)
		// The shutdown's unknown part keeps the time that it has, or gets the platform's default if it has none.
		if s.Workload.Grace.Period == 0 {
			needed = max(needed, w.Platform.DefaultGrace())
		} else if s.Budget.AtLeast {
			needed = max(needed, s.Workload.Grace.Period+g.of(s))
		}
	}
	return m.editor.SetGrace(w, max(least, min(needed, w.MaxGrace())))
}

func sameLine(a, b finding.Position) bool { return a.File == b.File && a.Line == b.Line }

// withRoom adds to a fix the raise of each grace period that its users would no longer fit in. It returns nil if one has no fix.
func (m *fixer) withRoom(fix *finding.Fix, users []*Service, g growth) *finding.Fix {
	if fix == nil {
		return nil
	}
	outgrows := func(s *Service) bool {
		grace, known := s.Grace()
		return known && grace.Rule(s.meantTotal()+g.of(s)) != "" || g.of(s) > 0 && (!known || s.Budget.AtLeast)
	}
	whole := *fix
	checked := map[finding.Position]bool{}
	for _, user := range users {
		at := user.Workload.Grace.Pos
		if checked[at] {
			continue
		}
		checked[at] = true
		if !slices.ContainsFunc(m.byGrace[at], outgrows) {
			continue
		}
		raised := m.raise(m.byGrace[at], g)
		if raised == nil {
			return nil
		}
		whole.Title, whole.Edits = fix.Title+", and raise the grace period to make room for it", slices.Concat(whole.Edits, raised.Edits)
	}
	return &whole
}

// makeNative returns the fix that makes a proxy a native sidecar, or nil.
func (m *fixer) makeNative(proxy *Service) *finding.Fix {
	at := proxy.Container.Pos
	return once(m.natives, at, func() *finding.Fix {
		return forAll(m.byContainer[at], func(s *Service) *finding.Fix { return m.editor.MakeNative(s.Workload, s.Container) })
	})
}
