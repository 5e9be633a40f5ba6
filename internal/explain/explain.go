// Package explain shows each service's shutdown: as a timeline for a terminal
// or a pull request, and as steps for a program.
package explain

import (
	"fmt"
	"strings"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/service"
	"github.com/gracelint/gracelint/internal/shutdown"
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
	verdict string
	tone    tone
	// onlyGrace is the grace period of a container of which nothing else is known.
	onlyGrace string
}

// A remark is a sentence, perhaps about a place.
type remark struct{ place, text string }

// stories tells each service once for all the variants in which it is the same.
// The brief ones are of containers with only a grace period, and take a line each.
func stories(services []*service.Service, o Options) (full, brief []story) {
	var (
		all      []story
		variants [][]manifests.Variant
	)
	index := map[string]int{}
	for _, s := range services {
		st := tell(s, o)
		key := fmt.Sprintf("%#v", st)
		i, seen := index[key]
		if !seen {
			i, index[key] = len(all), len(all)
			all, variants = append(all, st), append(variants, nil)
		}
		variants[i] = append(variants[i], s.Variant())
	}
	for i, st := range all {
		if st.variants = strings.TrimSpace(manifests.HoldsFor(variants[i]...)); st.onlyGrace != "" {
			brief = append(brief, st)
		} else {
			full = append(full, st)
		}
	}
	return full, brief
}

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

func tell(s *service.Service, o Options) story {
	st := story{title: s.Name, chain: chain(s, o), remarks: remarks(s, o)}
	if w := s.Workload; w != nil && w.DeclaredName != s.Name {
		st.title = w.DeclaredName + "/" + s.Name
	}
	for _, why := range s.Evidence {
		st.evidence = append(st.evidence, remark{o.place(why.Pos), why.Message})
	}
	if len(s.Budget.Steps) > 0 || s.Shutdown.Handled {
		st.chart = chartOf(s, o)
	}
	st.verdict, st.tone = verdict(s)
	if grace, known := s.Grace(); known && grace.Period > 0 && len(st.chain) == 1 && len(st.evidence)+len(st.remarks)+len(st.chart.rows) == 0 {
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
	dir := o.path(s.Program.Dir)
	if !strings.HasPrefix(dir, ".") && !strings.HasPrefix(dir, "/") {
		dir = "./" + dir
	}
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
	if c := s.Container; c != nil && s.HookFails() {
		say(c.PreStop.Pos, "the preStop hook cannot run, so the signal comes at once")
	}
	if grace, known := s.Grace(); known && grace.Period > 0 && s.Before.Total >= grace.Period {
		say(nowhere, "The grace period ends before the signal is sent. The kubelet then sends it, and kills 2s later.")
	}
	if blocker, blocked := blocker(s); blocked && s.Launch.Delivery == dockerfile.Dropped {
		say(blocker.Pos, "%s does not pass the signal on, so nothing after it happens until that is mended", blocker.Message)
	} else if blocked {
		say(blocker.Pos, "%s ends without waiting, so all after the signal is cut short until that is mended", blocker.Message)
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
	case !s.Shutdown.Handled && len(s.Shutdown.Lost) == 0:
		say(s.Program.Pos, "the program has no shutdown that %s leads to", s.SignalName())
	}
	for _, lost := range s.Shutdown.Lost {
		say(lost.Pos, "lost track: %s", lost.Reason)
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

// verdict says how much time is left, or how much is needed.
func verdict(s *service.Service) (string, tone) {
	total := s.Budget.Total
	grace, known := s.Grace()
	takes := "Takes up to " + budget.Format(total)
	if s.Budget.AtLeast {
		takes = "Can take " + budget.Format(total) + " or more"
	}
	needs := "a grace period of " + budget.Format(s.Margin.Needed(total))
	if s.Budget.AtLeast {
		needs += " or more"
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
