package gocheck

import (
	"cmp"
	"context"
	"slices"

	"github.com/gracelint/gracelint/internal/explore"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/rules"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A survey gathers the runs of one program, or of one package that is no program, for the rules.
type survey struct {
	timeline.Program
	ctx  context.Context
	code *reach.Program
	// err is the context's, once that is done.
	err error
	// entries are the functions that have been run by themselves.
	entries map[*ir.Func]bool
}

func newSurvey(ctx context.Context, code *reach.Program) *survey {
	return &survey{Program: timeline.Program{Generated: code.Generated}, ctx: ctx, code: code, entries: map[*ir.Func]bool{}}
}

func (s *survey) add(path explore.Path, scope timeline.Scope) {
	s.Paths = append(s.Paths, &timeline.Path{
		Timeline: path.Timeline, Scope: scope, Conditions: path.Scenario.Conditions,
		Under: func(conditions timeline.Conditions) *timeline.Timeline {
			scenario := path.Scenario
			scenario.Conditions = conditions
			other, err := explore.Run(s.ctx, s.code, scenario)
			s.err = cmp.Or(s.err, err)
			return other.Timeline
		},
	})
}

// runProgram runs main in each way that serves.
func (s *survey) runProgram() {
	s.Main, s.Calls = s.code.Main().Pos, callsOf(s.code.AllUses())
	roots := []*ir.Func{s.code.Main()}
	for _, pkg := range s.code.Packages {
		roots = append(roots, pkg.Init)
	}
	var reachable []reach.Use
	for _, fn := range s.code.Reachable(roots...) {
		reachable = append(reachable, s.code.UsesIn(fn)...)
	}
	s.Reachable = callsOf(reachable)

	var scenario explore.Scenario
	scenario.Signals = slices.Concat([]shutdown.Signal{shutdown.SIGTERM}, s.StopSignals, []shutdown.Signal{shutdown.SIGINT, shutdown.SIGKILL})
	paths, err := explore.All(s.ctx, s.code, scenario)
	s.err = err
	for _, path := range paths {
		scope := timeline.Whole
		if path.Variant {
			scope = timeline.Variant
		}
		s.add(path, scope)
	}
	// A subscription that no path got to can still be wrong by itself.
	for _, use := range reachable {
		ran := slices.ContainsFunc(s.Paths, func(p *timeline.Path) bool { return p.Ran[use.Ref.Pos] })
		if use.Entry.Role == known.Notify && !ran && use.In.Pos.IsValid() {
			s.runFunction(use.In)
		}
	}
}

// runLibrary runs a package's exported functions, if it can be imported from anywhere.
func (s *survey) runLibrary(importable bool) {
	s.Reachable = callsOf(s.code.AllUses())
	for _, fn := range s.code.Root.Funcs {
		s.Calls = append(s.Calls, callsOf(s.code.UsesIn(fn))...)
		if importable && fn.Exported && s.code.Effects(fn).Has(reach.Subscribes|reach.Drains) {
			s.runFunction(fn)
		}
	}
}

// runFunction runs fn with unknown arguments. If it is a library's, and
// both subscribes to a stop signal and serves, it is as good as a program.
func (s *survey) runFunction(fn *ir.Func) {
	if s.err != nil || s.entries[fn] {
		return
	}
	s.entries[fn] = true
	path, err := explore.Follow(s.ctx, s.code, explore.Scenario{Scenario: model.Scenario{Entry: fn}})
	s.err = err
	scope := timeline.Fragment
	if s.IsLibrary() && path.Handler != nil && path.Serves() {
		scope = timeline.Whole
	}
	s.add(path, scope)
}

// judge returns what the rules say, or else an error at pos.
func (s *survey) judge(pos finding.Position) finding.Report {
	var report finding.Report
	if s.err == nil {
		report = rules.Check(&s.Program)
	}
	if s.err != nil {
		return finding.Report{Errors: []finding.Error{{Pos: pos, Message: s.err.Error()}}}
	}
	return report
}
