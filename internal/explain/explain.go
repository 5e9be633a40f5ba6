// Package explain shows each service's shutdown: as a timeline for a terminal
// or a pull request, and as steps for a program.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/service"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/verdict"
)

// Options say how to show a shutdown.
type Options struct {
	// Path turns a path from the repository's root into the one to print. It may be nil.
	Path func(string) string
	// Color is for text on a terminal.
	Color bool
}

func (o Options) path(file string) string {
	if o.Path == nil || file == "" {
		return file
	}
	return o.Path(file)
}

func (o Options) place(pos finding.Position) string {
	pos.File = o.path(pos.File)
	return pos.String()
}

// program returns a program's folder as the go command takes it.
func (o Options) program(p *link.Program) string {
	dir := o.path(p.Dir)
	if dir == "." || strings.HasPrefix(dir, "../") || dir == ".." || strings.HasPrefix(dir, "/") {
		return dir
	}
	return "./" + dir
}

func (o Options) remarkOf(s finding.Skip) remark {
	if s.Remedy == "" {
		return remark{o.place(s.Pos), s.Reason}
	}
	return remark{o.place(s.Pos), s.Reason + ". Help: " + s.Remedy}
}

// A Subject is what there is to show.
type Subject struct {
	Services []verdict.Service
	Programs []verdict.Program
	// Tools are programs that do not serve, and have only a trace to show.
	Tools []verdict.Program
	// Skipped is all that the run could not check.
	Skipped []finding.Skip
}

// withoutService returns the programs that none of the services runs.
func (s Subject) withoutService() []verdict.Program {
	listed := map[*link.Program]bool{}
	for _, svc := range s.Services {
		listed[svc.Program] = true
	}
	return slices.DeleteFunc(slices.Clone(s.Programs), func(p verdict.Program) bool { return listed[p.Program] })
}

// titleOf names a container, with its workload if that has another name.
func titleOf(s *service.Service) string {
	if w := s.Workload; w != nil && w.DeclaredName != s.Name && w.DeclaredName != "" {
		return w.DeclaredName + "/" + s.Name
	}
	return s.Name
}

func hasNoLimit(s *service.Service) bool {
	return s.Workload != nil && s.Workload.Grace.State == manifests.GraceUnlimited
}

// A story is all that is told of one service, in no format yet. Its text is not escaped.
type story struct {
	title string
	// variants names the overlays or values files that it holds for, in brackets.
	variants string
	// chain has the container, the Dockerfile and the program, as far as they are known.
	chain    []string
	evidence []remark
	// chart has no rows if there is nothing to draw.
	chart   chart
	remarks []remark
	// timing holds the budget against the grace period, in its tone.
	timing  string
	tone    tone
	grounds verdict.Grounds
	// isTool is true for a program that does not serve, and so has no verdict.
	isTool bool
	// alsoAt has the other places that declare the same service.
	alsoAt []string
	trace  []string
	// onlyGrace is the grace period of a container of which nothing else is known.
	onlyGrace string
}

// A remark is a sentence, perhaps about a place.
type remark struct{ place, text string }

// stories tells each service once for all the variants in which it is the same.
// The brief ones are of containers with only a grace period, and take a line each.
func stories(subject Subject, o Options) (full, brief []story) {
	var (
		all      []story
		variants [][]manifests.Variant
	)
	index := map[string]int{}
	for _, s := range subject.Services {
		st := tell(s, o)
		key := st.key(s)
		i, seen := index[key]
		if !seen {
			i, index[key] = len(all), len(all)
			all, variants = append(all, st), append(variants, nil)
		}
		variants[i] = append(variants[i], s.Variant())
		if at := st.chain[0]; at != all[i].chain[0] && !slices.Contains(all[i].alsoAt, at) {
			all[i].alsoAt = append(all[i].alsoAt, at)
		}
	}
	for i, st := range all {
		if st.variants = strings.TrimSpace(manifests.HoldsFor(variants[i]...)); st.onlyGrace != "" {
			brief = append(brief, st)
		} else {
			full = append(full, st)
		}
	}
	for _, p := range subject.withoutService() {
		full = append(full, tellProgram(p, "Its shutdown was not followed.", o))
	}
	for _, p := range subject.Tools {
		st := tellProgram(p, "No server or consumer was found in it.", o)
		st.isTool = true
		full = append(full, st)
	}
	return full, brief
}

// tellProgram returns the story of a program with no shutdown to draw.
func tellProgram(p verdict.Program, why string, o Options) story {
	return story{title: p.Name(), chain: []string{o.place(p.Pos)}, timing: why, grounds: p.Grounds, trace: traceLines(p.Trace, o)}
}

// key is equal for the stories that differ only in the lines which set the same things.
func (st story) key(s verdict.Service) string {
	if st.onlyGrace != "" {
		return fmt.Sprintf("%q", []string{st.title, st.chain[0], st.onlyGrace})
	}
	parts := []string{st.title, st.timing, fmt.Sprint(st.chart.kill, st.grounds.Faults)}
	if s.Program != nil {
		parts = append(parts, s.Program.Dir)
	}
	for _, r := range st.chart.rows {
		parts = append(parts, r.label, r.length, r.Start.String())
	}
	for _, r := range st.remarks {
		parts = append(parts, r.text)
	}
	for _, unknown := range st.grounds.Unknowns {
		parts = append(parts, unknown.Reason)
	}
	return fmt.Sprintf("%q", append(parts, st.trace...))
}

// verdictLine gives the verdict, and the rules behind a fault.
func (st story) verdictLine() string {
	line := "Verdict: " + st.grounds.Verdict().String()
	if len(st.grounds.Faults) > 0 {
		line += " (" + strings.ReplaceAll(strings.Trim(fmt.Sprint(st.grounds.Faults), "[]"), " ", ", ") + ")"
	}
	return line
}

const skippedHeading = "Skipped"

const briefHeading = "These have no Go source linked, and no wait set"

func (st story) heading() string { return strings.TrimSpace(st.title + " " + st.variants) }

// briefLines has a line for each brief story, which names its variants only where they differ.
func briefLines(brief []story) []remark {
	atPlace := map[string]int{}
	for _, st := range brief {
		atPlace[st.chain[0]]++
	}
	lines := make([]remark, len(brief))
	for i, st := range brief {
		lines[i] = remark{st.chain[0], st.title + ": SIGKILL after " + st.onlyGrace}
		if atPlace[st.chain[0]] > 1 {
			lines[i].text = strings.TrimSpace(lines[i].text + " " + st.variants)
		}
	}
	return lines
}

func tell(judged verdict.Service, o Options) story {
	s := judged.Service
	st := story{title: titleOf(s), chain: chain(s, o), remarks: remarks(s, o), grounds: judged.Grounds, trace: traceLines(s.Shutdown.Trace, o)}
	for _, why := range s.Evidence {
		st.evidence = append(st.evidence, remark{o.place(why.Pos), why.Message})
	}
	if len(s.Budget.Steps) > 0 || s.Shutdown.Handled {
		st.chart = chartOf(s, o)
	}
	if st.timing, st.tone = timing(s); judged.DiesAtOnce() && st.tone == plain {
		st.timing = "The program has no shutdown, so " + s.SignalName() + " ends it at once."
	}
	if grace, known := s.Grace(); known && grace.Period > 0 && len(st.chain) == 1 && len(st.evidence)+len(st.remarks)+len(st.chart.rows) == 0 &&
		len(judged.Faults)+len(judged.Skipped()) == 0 {
		st.onlyGrace = budget.Format(grace.Period)
	}
	return st
}

func chain(s *service.Service, o Options) []string {
	var parts []string
	if s.Container != nil {
		parts = append(parts, o.place(s.Pos))
	}
	if s.Dockerfile != "" {
		at := s.Image.Pos
		if start := s.Launch.At; start.File == s.Dockerfile {
			at = start
		}
		parts = append(parts, o.place(at))
	}
	if s.Program == nil {
		return parts
	}
	dir := o.program(s.Program)
	if dir == "." {
		dir = o.path(s.Program.Pos.File)
	}
	how := map[link.Basis]string{link.ByName: " (by name)", link.ByElimination: " (by elimination)"}
	return append(parts, dir+how[s.Basis])
}

// remarks says what the chart leaves out or takes for granted.
func remarks(s *service.Service, o Options) []remark {
	var all []remark
	say := func(pos finding.Position, format string, args ...any) {
		all = append(all, remark{o.place(pos), fmt.Sprintf(format, args...)})
	}
	var nowhere finding.Position
	if c := s.Container; c != nil {
		for _, prelude := range c.Preludes {
			length := ""
			if prelude.Duration > 0 {
				length = " (" + budget.Format(prelude.Duration) + ")"
			}
			say(prelude.Pos, "%s%s comes before the grace period starts, and is not in the budget", prelude.Name, length)
		}
		if grace := s.Workload.Grace; grace.Capped {
			say(grace.Pos, "the grace period is %s's maximum, %s, whatever is set", s.Workload.Platform, budget.Format(grace.Period))
		}
	}
	if c := s.Container; c != nil && s.HookFails() {
		say(c.PreStop.Pos, "the preStop hook cannot run, so the signal comes at once")
	}
	if grace, known := s.Grace(); known && grace.Period > 0 && s.Before.Total >= grace.Period {
		say(nowhere, "The grace period ends before the signal is sent. The kubelet then sends it, and kills 2s later.")
	}
	if blocker, blocked := blocker(s); blocked && s.Launch.Delivery == dockerfile.Dropped {
		say(blocker.Pos, "%s does not pass the signal on, so nothing after it happens until that is fixed", blocker.Message)
	} else if blocked {
		say(blocker.Pos, "%s ends without waiting, so all after the signal is cut short until that is fixed", blocker.Message)
	}
	switch {
	case s.TimeoutVariable != "":
		say(nowhere, "No Go source is linked, so %s stands for the program's part.", s.TimeoutVariable)
	case s.Program == nil && len(s.Budget.Steps) > 0:
		say(nowhere, "No Go source is linked, so the program's own part is not known.")
	case s.Program == nil:
	case s.Signal() == shutdown.SIGKILL:
		say(s.Launch.StopSignalAt, "the stop signal is SIGKILL, which no program can handle")
	case s.LacksSigterm:
		say(s.Shutdown.SubscribedAt, "the program does not ask for SIGTERM; this is what it would do if it did")
	}
	return all
}

// blocker returns the process that keeps the signal from the service, or does not wait for it.
func blocker(s *service.Service) (finding.Related, bool) {
	if d := s.Launch.Delivery; d != dockerfile.Dropped && d != dockerfile.CutShort || len(s.Launch.Via) == 0 {
		return finding.Related{}, false
	}
	return s.Launch.Via[len(s.Launch.Via)-1], true
}

// timing says how much time is left, or how much is needed.
func timing(s *service.Service) (string, tone) {
	total := s.Budget.Total
	grace, known := s.Grace()
	if s.Program != nil && !s.Shutdown.Handled && len(s.Shutdown.Lost) > 0 && total == 0 {
		return "Its length is not known.", plain
	}
	takes := "Takes up to " + budget.Format(total)
	if s.Budget.AtLeast {
		takes = "Can take " + budget.Format(total) + " or more"
	}
	needs := "a grace period of " + budget.Format(s.Margin.Needed(total))
	if s.Budget.AtLeast {
		needs += " or more"
	}
	if most := grace.Limit.Max; most > 0 && s.Margin.Needed(total) > most {
		needs = "shorter waits, since " + grace.Limit.SetBy + " allows no more than " + budget.Format(most)
	}
	switch {
	case known && grace.Period == 0:
		return "The grace period is 0, so there is no time to shut down.", bad
	case len(s.Budget.Steps) == 0 && s.Program == nil && known:
		return fmt.Sprintf("No Go source is linked, and no wait is set. SIGKILL comes after %s.", budget.Format(grace.Period)), plain
	case total == 0 && s.Budget.AtLeast && known:
		return fmt.Sprintf("Its length is not known. SIGKILL comes after %s.", budget.Format(grace.Period)), plain
	case total == 0 && s.Budget.AtLeast:
		return "Its length is not known.", plain
	case total == 0:
		return "Waits for nothing.", plain
	case hasNoLimit(s):
		return takes + ", and the grace period has no limit.", plain
	case !known:
		return fmt.Sprintf("%s, and needs %s.", takes, needs), plain
	}
	period, spare := budget.Format(grace.Period), budget.Format(grace.Period-total)
	switch grace.Rule(total) {
	case finding.GraceTooShort:
		return fmt.Sprintf("%s, but is killed after %s. It needs %s.", takes, period, needs), bad
	case finding.GraceMargin:
		return fmt.Sprintf("%s, which leaves only %s of %s to spare. It needs %s.", takes, spare, period, needs), tight
	}
	if s.Budget.AtLeast {
		return fmt.Sprintf("%s, which leaves at most %s of %s to spare.", takes, spare, period), plain
	}
	return fmt.Sprintf("%s, which leaves %s of %s to spare.", takes, spare, period), good
}
