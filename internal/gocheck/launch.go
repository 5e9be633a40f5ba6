package gocheck

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/gracelint/gracelint/internal/explore"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/inputs"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A launched is what the budget and the rules make of one launch. Its positions are stand-ins.
type launched struct {
	summary shutdown.Summary
	judged
	command timeline.Command
	// givesSettings is true if the program took a value from the launch, and incomplete if it may have one that was not seen.
	givesSettings, incomplete bool
}

// A judged is what the rules have said of some runs.
type judged struct {
	findings []finding.Finding
	skipped  []finding.Skip
	// followed is true if the runs got to the service and kept track of it, so that a missing finding means something.
	followed bool
}

func (j judged) find(f finding.Finding) (finding.Finding, bool) {
	i := slices.IndexFunc(j.findings, func(other finding.Finding) bool { return faultOf(other) == faultOf(f) })
	if i < 0 {
		return finding.Finding{}, false
	}
	return j.findings[i], true
}

// A fault is what makes the findings of two runs the same.
type fault struct {
	rule    finding.Rule
	pos     finding.Position
	subject string
}

func faultOf(f finding.Finding) fault { return fault{f.Rule, f.Pos, f.Subject} }

// Shutdown returns the program's slowest shutdown, as a container launches it.
func (p *Program) Shutdown(ctx context.Context, launch shutdown.Launch) (shutdown.Summary, error) {
	run, err := p.run(ctx, launch)
	if err != nil {
		return shutdown.Summary{}, err
	}
	return locateSummary(launch, run.summary), nil
}

// The rules take several more runs, and only give notes for a launch that does not ship. Past this, that is not worth them.
const maxUnshippedSteps = 20_000

// run follows one launch. The budget and the rules read the same path.
func (p *Program) run(ctx context.Context, launch shutdown.Launch) (*launched, error) {
	return p.launches.get(launch, "", func(reader *inputs.Reader) (*launched, error) {
		path, err := p.follow(ctx, reader)
		if err != nil {
			return nil, err
		}
		run := &launched{command: path.Command}
		if run.summary, err = explore.Slowest(ctx, p.code(), path); err != nil {
			return nil, err
		}
		noteUnread(&run.summary, path.Settings)
		if err = p.noteUnseenVariables(ctx, &run.summary, path, reader); err != nil {
			return nil, err
		}
		if !launch.Unshipped || path.Cost() <= maxUnshippedSteps {
			run.judged, err = p.judgePath(ctx, path)
		}
		run.givesSettings = len(reader.Used()) > 0
		run.incomplete = launch.EnvIncomplete || len(path.Unread) > 0 || path.UnreadVariables.Pos.IsValid() || !path.Scenario.DefaultsFirst ||
			slices.ContainsFunc(launch.Args, func(arg shutdown.Setting) bool { return arg.Unknown })
		return run, err
	})
}

func scenarioOf(reader *inputs.Reader) explore.Scenario {
	scenario := explore.Scenario{Scenario: model.Scenario{Launch: reader.Launch(), Inputs: reader}}
	scenario.Signals = []shutdown.Signal{cmp.Or(scenario.Launch.Signal, shutdown.SIGTERM)}
	return scenario
}

// follow runs the program with what the launch gives it, and with defaults for the rest.
func (p *Program) follow(ctx context.Context, reader *inputs.Reader) (explore.Path, error) {
	scenario := scenarioOf(reader)
	scenario.DefaultsFirst = true
	stored, _ := p.precedents.Load(reader.Key())
	like, _ := stored.(*explore.Precedent)
	path, err := explore.FollowLike(ctx, p.code(), scenario, like)
	if err == nil && like == nil {
		p.precedents.Store(reader.Key(), path.Precedent())
	}
	if err != nil || path.Outcome != timeline.EndedEarly {
		return path, err
	}
	// No container is meant to end at once, so something that was not seen overrides a default, or adds arguments.
	scenario.DefaultsFirst = false
	return explore.Follow(ctx, p.code(), scenario)
}

// judgePath puts the rules to the path of a launch.
func (p *Program) judgePath(ctx context.Context, path explore.Path) (judged, error) {
	s := p.newSurvey(ctx, stopSignalsOf(path.Scenario.Launch))
	if path.Handler == nil && len(path.Subscriptions) > 0 {
		// The rules tell a wrong signal from no handler by sending the one that the program does ask for.
		path.Scenario.Signals = s.signals()
		path, s.err = explore.Run(ctx, p.code(), path.Scenario)
	}
	s.spared = p.Check(ctx, Options{}).harmless
	s.add(path, timeline.Whole)
	return s.judged()
}

func stopSignalsOf(launch shutdown.Launch) []shutdown.Signal {
	if launch.Signal == 0 || launch.Signal == shutdown.SIGTERM {
		return nil
	}
	return []shutdown.Signal{launch.Signal}
}

// explore puts the rules to every way that a launch leaves open, as they are put to a program that is given nothing.
func (p *Program) explore(ctx context.Context, launch shutdown.Launch) (judged, error) {
	return p.explored.get(launch, "", func(reader *inputs.Reader) (judged, error) {
		s := p.newSurvey(ctx, stopSignalsOf(launch))
		s.runAll(scenarioOf(reader))
		return s.judged()
	})
}

// cause returns the setting of the launch without which f does not arise. Its position is not valid if there is none.
func (p *Program) cause(ctx context.Context, launch shutdown.Launch, f finding.Finding) (inputs.Setting, error) {
	cause, err := p.causes.get(launch, fmt.Sprint(faultOf(f)), func(reader *inputs.Reader) (inputs.Setting, error) {
		_, err := p.follow(ctx, reader)
		used := reader.Used()
		// A setting that the finding itself points at comes first, and else the one that was taken last.
		goneWithout := func(settings ...inputs.Setting) bool {
			path, runErr := p.follow(ctx, inputs.NewReader(launch, settings...))
			if err = cmp.Or(err, runErr); err != nil {
				return false
			}
			var without judged
			without, err = p.judgePath(ctx, path)
			_, stays := without.find(f)
			return !stays && path.Serves()
		}
		for _, s := range used {
			if slices.ContainsFunc(f.Related, func(r finding.Related) bool { return r.Pos == inputs.Locate(launch, s.Pos) }) && goneWithout(s) {
				return s, err
			}
		}
		if len(used) == 0 || !goneWithout(used...) {
			return inputs.Setting{}, err
		}
		last := sort.Search(len(used), func(n int) bool { return !goneWithout(used[n:]...) }) - 1
		return used[max(last, 0)], err
	})
	cause.Pos = inputs.Locate(launch, cause.Pos)
	return cause, err
}

// locateSummary returns a copy of a shared summary with the positions of one launch.
func locateSummary(launch shutdown.Launch, s shutdown.Summary) shutdown.Summary {
	for _, steps := range []*[]shutdown.Step{&s.Steps, &s.PreStop} {
		*steps = slices.Clone(*steps)
		for i, step := range *steps {
			(*steps)[i].Pos, (*steps)[i].SetAt = inputs.Locate(launch, step.Pos), inputs.Locate(launch, step.SetAt)
		}
	}
	for _, skips := range []*[]finding.Skip{&s.Lost, &s.Unbounded} {
		*skips = slices.Clone(*skips)
		for i, skip := range *skips {
			(*skips)[i].Pos = inputs.Locate(launch, skip.Pos)
		}
	}
	s.Trace = slices.Clone(s.Trace)
	for i, line := range s.Trace {
		s.Trace[i].Pos = inputs.Locate(launch, line.Pos)
	}
	return s
}

func locateFinding(launch shutdown.Launch, f finding.Finding) finding.Finding {
	f.Related = slices.Clone(f.Related)
	for i, related := range f.Related {
		f.Related[i].Pos = inputs.Locate(launch, related.Pos)
	}
	f.Related = slices.DeleteFunc(f.Related, func(r finding.Related) bool { return !r.Pos.IsValid() })
	return f
}
