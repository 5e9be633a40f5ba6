package gocheck

import (
	"cmp"
	"context"
	"fmt"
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
	// spared are the experiments that it need not run, and harmless those of its own that showed nothing.
	spared, harmless harmless
}

func newSurvey(ctx context.Context, code *reach.Program) *survey {
	return &survey{Program: timeline.Program{Generated: code.Generated}, ctx: ctx, code: code, entries: map[*ir.Func]bool{}}
}

func (p *Program) newSurvey(ctx context.Context, stopSignals []shutdown.Signal) *survey {
	s := newSurvey(ctx, p.code())
	s.Main, s.Calls, s.Reachable, s.StopSignals = p.Pos, p.calls().all, p.calls().reachable, stopSignals
	return s
}

func (s *survey) add(path explore.Path, scope timeline.Scope) {
	others := map[string]*timeline.Timeline{}
	s.Paths = append(s.Paths, &timeline.Path{
		Timeline: path.Timeline, Scope: scope, Conditions: path.Scenario.Conditions,
		Under: func(conditions timeline.Conditions) *timeline.Timeline {
			if path.Outcome == timeline.GaveUp {
				// Another run would only reach the same limit.
				return path.Timeline
			}
			if s.spared.covers(conditions.Experiment.Kind, path.Timeline) {
				return &timeline.Timeline{}
			}
			key := fmt.Sprint(conditions)
			if others[key] == nil {
				scenario := path.Scenario
				scenario.Conditions = conditions
				other, err := explore.Run(s.ctx, s.code, scenario)
				others[key], s.err = other.Timeline, cmp.Or(s.err, err)
				s.harmless.add(conditions.Experiment.Kind, path.Timeline, other.Timeline)
			}
			return others[key]
		},
	})
}

// signals returns those to try, of which a run sends the first that the program asks for.
func (s *survey) signals() []shutdown.Signal {
	return slices.Concat([]shutdown.Signal{shutdown.SIGTERM}, s.StopSignals, []shutdown.Signal{shutdown.SIGINT, shutdown.SIGKILL})
}

// runAll runs main in each way that serves.
func (s *survey) runAll(scenario explore.Scenario) {
	scenario.Signals = s.signals()
	paths, err := explore.All(s.ctx, s.code, scenario)
	s.err = err
	for _, path := range paths {
		scope := timeline.Whole
		if path.Variant {
			scope = timeline.Variant
		}
		s.add(path, scope)
	}
}

// runUnreached runs the functions with a subscription that no path got to, which can still be wrong by itself.
func (s *survey) runUnreached(reachable []reach.Use) {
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

// judged returns what the rules find.
func (s *survey) judged() (judged, error) {
	report := s.judge(s.Main)
	serves := slices.ContainsFunc(s.Paths, func(p *timeline.Path) bool { return p.Serves() })
	return judged{findings: report.Findings, skipped: report.Skipped, followed: serves && len(report.Skipped) == 0}, s.err
}
