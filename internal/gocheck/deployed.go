package gocheck

import (
	"cmp"
	"context"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/inputs"
	"github.com/gracelint/gracelint/internal/rules"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Start is one way in which a program is really started: by a container, or by an image that no container runs.
type Start struct {
	Launch shutdown.Launch
	// Code is the program as that image builds it.
	Code *Program
	// Ships is false for examples, tests and local development, which excuse no fault.
	Ships bool
	// Image is true for an image, to which a container may add any setting. Spare is true if a shipped container runs its program.
	Image, Spare bool
	// Wraps is true if the program stands in front of the service, which its arguments name.
	Wraps bool
}

// A Deployed finding knows which starts have it.
type Deployed struct {
	finding.Finding
	// In are the indexes of those starts.
	In []int
	// Usual is true if the program has it when it is given nothing, and Elsewhere if a command that no shipped start runs has it.
	Usual, Elsewhere bool
}

// A start is a Start with its run.
type start struct {
	Start
	*launched
	// runs is the command that it runs, or nil if that is none of those that serve.
	runs *command
}

// A deployment is a program with all its starts.
type deployment struct {
	*Program
	ctx      context.Context
	defaults Result
	starts   []start
}

// AsDeployed judges the program under each of its starts. Defaults is the result of [Program.Check], which
// knows of none: its findings are kept, apart from those that only the settings which no start uses have.
func (p *Program) AsDeployed(ctx context.Context, defaults Result, starts []Start) ([]Deployed, error) {
	d := deployment{Program: p, ctx: ctx, defaults: defaults}
	all := slices.Clone(defaults.Findings)
	for _, s := range starts {
		run, err := s.Code.run(ctx, s.Launch)
		if err != nil {
			return nil, err
		}
		d.starts = append(d.starts, start{s, run, commandOf(defaults.commands, s.Launch, run.command)})
		all = append(all, run.findings...)
	}
	var found []Deployed
	for _, f := range rules.Distinct(all) {
		weigh := d.weighNew
		if usual, ok := (judged{findings: defaults.Findings}).find(f); ok {
			f, weigh = usual, d.weighUsual
		}
		deployed, err := weigh(f)
		if err != nil {
			return nil, err
		}
		if deployed.Pos.IsValid() {
			found = append(found, deployed)
		}
	}
	return found, nil
}

// UnrelatedSkips returns those of the default run's skips that only concern other commands than the one that a start runs.
func UnrelatedSkips(ctx context.Context, defaults Result, s Start) ([]finding.Skip, error) {
	run, err := s.Code.run(ctx, s.Launch)
	if err != nil || len(defaults.commands) < 2 || !run.summary.Handled {
		return nil, err
	}
	related := run.skipped
	if c := commandOf(defaults.commands, s.Launch, run.command); c != nil {
		related = slices.Concat(related, c.skipped)
	}
	return slices.DeleteFunc(slices.Clone(defaults.Skipped), func(skip finding.Skip) bool { return slices.Contains(related, skip) }), nil
}

// weighNew judges a finding that the program only has under some launch. It returns the zero value if none counts.
func (d deployment) weighNew(f finding.Finding) (Deployed, error) {
	var result Deployed
	for i, s := range d.starts {
		own, ok := s.find(f)
		if !ok {
			continue
		}
		own = locateFinding(s.Launch, own)
		cause, err := d.blame(s, &own)
		if err != nil {
			return result, err
		}
		// With no setting to blame, a default or the build does it. A default only counts if nothing unseen may replace it.
		if !cause.Pos.IsValid() && !s.Wraps && d.defaults.Serves && s.runs != nil && !d.hasByBuild(s, own) {
			if s.Spare {
				continue
			}
			if s.Image || s.incomplete || !s.followed {
				own.Severity = finding.SeverityNote
			}
		}
		result.add(i, own)
	}
	return result, nil
}

func (d deployment) hasByBuild(s start, f finding.Finding) bool {
	if s.Code == d.Program || f.Severity == finding.SeverityNote {
		return false
	}
	_, has := judged{findings: s.Code.Check(d.ctx, Options{StopSignals: stopSignalsOf(s.Launch)}).Findings}.find(f)
	return has
}

// blame has f point at the setting that brings it about, and returns that.
func (d deployment) blame(s start, f *finding.Finding) (inputs.Setting, error) {
	if !s.givesSettings || !s.Ships || s.Wraps || f.Severity == finding.SeverityNote {
		return inputs.Setting{}, nil
	}
	cause, err := s.Code.cause(d.ctx, s.Launch, *f)
	if cause.Pos.IsValid() {
		f.Related = slices.DeleteFunc(f.Related, func(r finding.Related) bool { return r.Pos == cause.Pos })
		f.Related = slices.Insert(f.Related, 0, finding.Related{Pos: cause.Pos, Message: cmp.Or(cause.Name, "the value") + " is set here"})
		f.Help = "change " + cmp.Or(cause.Name, "the value") + " at " + cause.Pos.String() + ", or " + f.Help
		// The code is sound with its default, so an edit to it is no sure fix.
		f.Request = finding.FixRequest{}
	}
	return cause, err
}

// add notes that start i has the finding, and keeps the worst form of it with the settings of all.
func (d *Deployed) add(i int, f finding.Finding) {
	d.In = append(d.In, i)
	switch {
	case !d.Pos.IsValid() || f.Severity > d.Severity:
		d.Finding = f
	case f.Message == d.Message && len(f.Related) > 0 && len(d.Related) < maxRelated && !slices.Contains(d.Related, f.Related[0]):
		d.Related = slices.Insert(slices.Clone(d.Related), min(1, len(d.Related)), f.Related[0])
	}
}

// A finding points at no more places than this for the settings of further starts.
const maxRelated = 8

// weighUsual judges a finding that the program has when it is given nothing.
func (d deployment) weighUsual(f finding.Finding) (Deployed, error) {
	result := Deployed{Finding: f, Usual: true}
	having := slices.DeleteFunc(slices.Clone(d.defaults.commands), func(c *command) bool { return !c.faults[faultOf(f)] })
	var cleared []int
	for i, s := range d.starts {
		own, ok := s.find(f)
		switch mayHave := len(having) == 0 || slices.Contains(having, s.runs); {
		case ok && s.Spare && s.Code == d.Program && !s.givesSettings && d.containerRuns(s.runs):
			// The image only repeats the defaults, and its containers have the last word.
		case ok:
			result.In, result.Severity = append(result.In, i), max(result.Severity, own.Severity)
		case mayHave && (!s.followed || len(having) == 0):
			result.In = append(result.In, i)
		case mayHave:
			cleared = append(cleared, i)
		}
	}
	if f.Severity == finding.SeverityNote && result.Severity == finding.SeverityNote {
		result.Elsewhere = true
		return result, nil
	}
	if !slices.ContainsFunc(result.In, func(i int) bool { return d.starts[i].Ships }) {
		if err := d.addOptional(&result, cleared); err != nil {
			return result, err
		}
	} else if len(cleared) > 0 {
		first := d.starts[result.In[0]]
		if _, ok := first.find(f); ok {
			result.Related = slices.Clone(result.Related)
			if _, err := d.blame(first, &result.Finding); err != nil {
				return result, err
			}
			result.Request, result.Help = f.Request, f.Help
		}
	}
	d.weighCommands(&result, having)
	return result, nil
}

func (d deployment) containerRuns(c *command) bool {
	return slices.ContainsFunc(d.starts, func(s start) bool { return s.Ships && !s.Spare && s.runs == c })
}

// addOptional adds the starts that do not have a finding as they are, but leave the setting open that turns it on.
func (d deployment) addOptional(f *Deployed, cleared []int) error {
	// The search is costly, so once it has found the fault for one command line, that stands for the others like it.
	found := map[string]bool{}
	for _, i := range cleared {
		s := d.starts[i]
		has := found[inputs.Key(s.Launch)] || !s.givesSettings && len(s.Launch.Args) == 0 && s.Code == d.Program && len(stopSignalsOf(s.Launch)) == 0
		if !has && s.Ships {
			open, err := s.Code.explore(d.ctx, s.Launch)
			if err != nil {
				return err
			}
			_, has = open.find(f.Finding)
			has = has || !open.followed
		}
		if has {
			f.In, found[inputs.Key(s.Launch)] = append(f.In, i), true
		}
	}
	slices.Sort(f.In)
	return nil
}

// weighCommands lowers a finding that nothing shipped has, unless a command has it that may be deployed from elsewhere.
func (d deployment) weighCommands(f *Deployed, having []*command) {
	ships := func(c *command) bool {
		return slices.ContainsFunc(d.starts, func(s start) bool { return s.Ships && s.runs == c })
	}
	deployed := slices.ContainsFunc(d.starts, func(s start) bool { return s.Ships && (s.runs != nil || len(s.Launch.Args) > 0) })
	f.Elsewhere = len(having) == 0 || slices.ContainsFunc(having, func(c *command) bool { return !ships(c) && (!deployed || !c.isForDevelopment()) })
	if f.Elsewhere || slices.ContainsFunc(f.In, func(i int) bool { return d.starts[i].Ships }) {
		return
	}
	f.Severity = finding.SeverityNote
	if slices.ContainsFunc(having, ships) {
		f.Message += " (only with settings that no deployment uses)"
	} else {
		f.Message += " (in a command for development)"
	}
}
