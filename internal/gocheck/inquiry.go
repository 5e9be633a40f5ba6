package gocheck

import (
	"cmp"
	"context"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/rehearse"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// An inquiry is the judging of one program, or of one package that is no program.
type inquiry struct {
	ctx  context.Context
	code *reach.Program
	opts Options
	// err is the context's, once that is done.
	err error

	trials []*trial
	// reachable are the uses of libraries that main can lead to.
	reachable []reach.Use
	found     finding.Report
}

// A scope says how much of a program's life a trial has seen, and so what may be claimed from it.
type scope int

const (
	// fragment is a function run by itself. It only answers for what it decides alone.
	fragment scope = iota
	// variant is a program under a guess that was not the best one. What was seen to happen counts; what was not seen does not.
	variant
	whole
)

// A trial is one path through the code. Its Timeline is that of a brief request.
type trial struct {
	*inquiry
	*rehearse.Timeline
	scenario rehearse.Scenario
	scope    scope
}

// A rule is a question to a trial that has seen at least the given scope.
type rule struct {
	name  finding.Rule
	needs scope
	check func(*trial) []finding.Finding
	// hides lists the rules that only tell the same fault again.
	hides []finding.Rule
}

// afterTheSignal are the rules about what follows a signal that is caught.
var afterTheSignal = []finding.Rule{
	finding.ExitWithoutShutdown, finding.AbruptStop, finding.ShutdownNoDeadline, finding.ShutdownContextExpired,
	finding.ShutdownNotAwaited, finding.FatalOnServerClosed, finding.RequestsCanceled, finding.WorkerNotAwaited,
	finding.AckContextCanceled, finding.CloseBeforeDrain, finding.ResourceNotClosed,
}

var rules = []rule{
	missingSigterm, uncatchableSignal, unbufferedSignal, anySignalStops, noSignalHandler, signalSwallowed,
	exitWithoutShutdown, abruptStop, shutdownNoDeadline, shutdownContextExpired, shutdownNotAwaited, fatalOnServerClosed,
	requestsCanceled, workerNotAwaited, ackContextCanceled, closeBeforeDrain, resourceNotClosed,
}

func (in *inquiry) judgeProgram() {
	roots := []*ir.Func{in.code.Main()}
	for _, pkg := range in.code.Packages {
		roots = append(roots, pkg.Init)
	}
	for _, fn := range in.code.Reachable(roots...) {
		in.reachable = append(in.reachable, in.code.UsesIn(fn)...)
	}
	signals := slices.Concat([]shutdown.Signal{shutdown.SIGTERM}, in.opts.StopSignals, []shutdown.Signal{shutdown.SIGINT, shutdown.SIGKILL})
	paths, err := rehearse.Explore(in.ctx, in.code, rehearse.Scenario{Signals: signals})
	in.err = err
	for _, path := range paths {
		t := &trial{in, path.Timeline, path.Scenario, whole}
		if path.Variant {
			t.scope = variant
		}
		in.trials = append(in.trials, t)
	}
	in.noteUnreached()
	// A subscription that no path got to can still be wrong by itself.
	for _, use := range in.reachable {
		if use.Entry.Role == known.Notify && !in.ran(use) && use.In.Pos.IsValid() {
			in.tryFunction(use.In, false)
		}
	}
	in.judge()
	in.readNotes(in.code.AllUses())
}

// judgeLibrary judges a package from its exported functions, if it can be imported from anywhere.
func (in *inquiry) judgeLibrary(importable bool) {
	var uses []reach.Use
	for _, fn := range in.code.Root.Funcs {
		uses = append(uses, in.code.UsesIn(fn)...)
		if importable && fn.Exported && in.code.Effects(fn).Has(reach.Subscribes|reach.Drains) {
			in.tryFunction(fn, true)
		}
	}
	in.judge()
	in.readNotes(uses)
}

// tryFunction rehearses fn with unknown arguments. If it is a library's, and
// both subscribes to a stop signal and serves, it is as good as a program.
func (in *inquiry) tryFunction(fn *ir.Func, isLibrary bool) {
	if in.err != nil || slices.ContainsFunc(in.trials, func(t *trial) bool { return t.scenario.Entry == fn }) {
		return
	}
	path, err := rehearse.Follow(in.ctx, in.code, rehearse.Scenario{Entry: fn})
	in.err = err
	t := &trial{in, path.Timeline, path.Scenario, fragment}
	if isLibrary && t.Handler != nil && t.Serves() {
		t.scope = whole
	}
	in.trials = append(in.trials, t)
}

func (in *inquiry) isLibrary() bool { return in.code.Main() == nil }

// again repeats the trial with a change to its scenario.
func (t *trial) again(change func(*rehearse.Scenario)) *trial {
	scenario := t.scenario
	change(&scenario)
	timeline, err := rehearse.Run(t.ctx, t.code, scenario)
	t.err = cmp.Or(t.err, err)
	return &trial{t.inquiry, timeline, scenario, t.scope}
}

func (in *inquiry) judge() {
	for _, t := range in.trials {
		if in.err != nil {
			return
		}
		findings := t.ask()
		if t.drainsOverlap() {
			findings = append(findings, t.again(func(s *rehearse.Scenario) { s.Reversed = true }).ask()...)
		}
		if t.exitCutsDrain() {
			findings = append(findings, t.askPastTheExit()...)
		}
		in.found.Findings = append(in.found.Findings, findings...)
		if t.scope == whole && (!in.isLibrary() || t.Outcome != rehearse.Hung) {
			in.found.Skipped = append(in.found.Skipped, t.Skips()...)
		}
	}
}

// ask puts every rule to t, and keeps one finding for each fault.
func (t *trial) ask() []finding.Finding {
	var findings []finding.Finding
	var hidden []finding.Rule
	for _, r := range rules {
		if t.scope < r.needs {
			continue
		}
		for _, f := range r.check(t) {
			f.Rule = r.name
			findings, hidden = append(findings, f), append(hidden, r.hides...)
		}
	}
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return slices.Contains(hidden, f.Rule) })
}

// askPastTheExit finds the faults in the part of the shutdown that an early exit cut off, so that mending one does not bring out the next.
func (t *trial) askPastTheExit() []finding.Finding {
	mended := t.again(func(s *rehearse.Scenario) { s.Mended = true })
	if t.Exit.InMain {
		// How long a mended main would wait is not known, so nothing is claimed to be left undone.
		mended.scope = min(mended.scope, variant)
	}
	return slices.DeleteFunc(mended.ask(), func(f finding.Finding) bool {
		return slices.Contains([]finding.Rule{
			finding.ExitWithoutShutdown, finding.FatalOnServerClosed, finding.ShutdownNotAwaited, finding.SignalSwallowed,
		}, f.Rule)
	})
}

func (t *trial) drainsOverlap() bool {
	background := 0
	for _, s := range t.MainServers() {
		if slices.ContainsFunc(s.Drains, func(d *rehearse.Drain) bool { return !d.InMain }) {
			background++
		}
	}
	return background > 1
}

// ran reports whether some trial made the call.
func (in *inquiry) ran(use reach.Use) bool {
	return slices.ContainsFunc(in.trials, func(t *trial) bool { return t.Ran[use.Ref.Pos] })
}

// unrun returns a call that main can lead to, that matches, and that the trial did not make.
func (t *trial) unrun(match func(known.Call) bool) (reach.Use, bool) {
	uses := t.reachable
	if t.isLibrary() {
		uses = t.code.AllUses()
	}
	i := slices.IndexFunc(uses, func(use reach.Use) bool { return match(use.Entry) && !t.Ran[use.Ref.Pos] })
	if i < 0 {
		return reach.Use{}, false
	}
	return uses[i], true
}

// noteUnreached lists a program as skipped if it has a server and no rehearsal got to a main one: its silence would mean nothing.
func (in *inquiry) noteUnreached() {
	serves := func(use reach.Use) bool {
		return (use.Entry.Role == known.Serve || use.Entry.Role == known.OwnerRun) && !in.ran(use)
	}
	reached := func(t *trial) bool { return len(t.MainServers())+len(t.Consumers)+len(t.Losses) > 0 }
	if i := slices.IndexFunc(in.reachable, serves); i >= 0 && !slices.ContainsFunc(in.trials, reached) {
		ref := in.reachable[i].Ref
		in.skip(ref.Pos, "the analysis found no way from "+in.code.Main().Pos.String()+" to "+ref.Text+", so that program's shutdown is not checked")
	}
}

func (in *inquiry) skip(pos finding.Position, reason string) {
	in.found.Skipped = append(in.found.Skipped, rehearse.Skip(rehearse.Loss{Pos: pos, Reason: reason}))
}

func (in *inquiry) report() finding.Report {
	report := in.found
	report.Findings = distinct(slices.DeleteFunc(report.Findings, func(f finding.Finding) bool { return in.code.IsGenerated(f.Pos.File) }))
	report.Skipped = slices.DeleteFunc(report.Skipped, func(s finding.Skip) bool {
		return in.code.IsGenerated(s.Pos.File) && in.code.IsGenerated(in.code.Root.Funcs[0].Pos.File)
	})
	slices.SortStableFunc(report.Skipped, func(a, b finding.Skip) int { return a.Pos.Compare(b.Pos) })
	report.Skipped = slices.Compact(report.Skipped)
	return report
}

// distinct sorts findings, and keeps the worst of those that tell one fault.
func distinct(findings []finding.Finding) []finding.Finding {
	fault := func(a, b finding.Finding) int {
		return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Subject, b.Subject))
	}
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return cmp.Or(fault(a, b), cmp.Compare(b.Severity, a.Severity)) })
	return slices.CompactFunc(findings, func(a, b finding.Finding) bool { return fault(a, b) == 0 })
}
