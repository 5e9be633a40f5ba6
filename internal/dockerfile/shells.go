package dockerfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
)

// dialects has the names of shells. What sh is depends on the image.
var dialects = map[string]shell.Dialect{
	"sh": shell.AnyShell, "bash": shell.Bash, "dash": shell.Dash, "ash": shell.Ash, "zsh": shell.AnyShell, "ksh": shell.AnyShell,
}

// A shellRun is a shell with its code.
type shellRun struct {
	system
	script shell.Script
	// code is the argument of -c, or the script's name.
	code shell.Word
}

// parseShell reads a shell's arguments. It returns nil if they name no code, as for a person.
func (f *follower) parseShell(p process) *shellRun {
	r := &shellRun{system: system{f, p}}
	s := shell.Script{
		Dialect: dialects[p.argv[0].Base()], Name: p.argv[0], Env: p.env, EnvIncomplete: p.envIncomplete,
		Dir: p.dir, Stop: p.stop, System: r.system, Budget: f.budget,
	}
	if p.argv[0].Base() == "sh" {
		s.Dialect = f.sh
	}
	args := p.argv[1:]
	for len(args) > 0 && (strings.HasPrefix(args[0].Text, "-") || strings.HasPrefix(args[0].Text, "+")) {
		option := args[0].Text
		if args = args[1:]; option == "--" {
			break
		}
		if strings.HasPrefix(option, "--") {
			if (option == "--rcfile" || option == "--init-file") && len(args) > 0 {
				args = args[1:]
			}
			continue
		}
		s.Inline = s.Inline || strings.Contains(option, "c")
		s.ErrExit = s.ErrExit || option[0] == '-' && strings.Contains(option, "e")
		if strings.ContainsAny(option, "oO") && len(args) > 0 {
			s.ErrExit = s.ErrExit || args[0].Text == "errexit"
			args = args[1:]
		}
	}
	if len(args) == 0 {
		return nil
	}
	r.code, s.Args = args[0], args[1:]
	switch {
	case !s.Inline:
		s.Name = r.code
		if s.Source = r.Read(shell.Resolve(p.dir, r.code.Text)); s.Source == nil {
			s.Source = f.read(f.lookUp(r.code.Text, p))
		}
	case !r.code.Unknown || len(strings.Fields(r.code.Text)) > 1:
		s.Source = f.embedded(r.code)
		if len(s.Args) > 0 {
			s.Name, s.Args = s.Args[0], s.Args[1:]
		}
	}
	r.script = s
	return r
}

// A branch is one way through a script, followed to its service.
type branch struct {
	shell.Ending
	end outcome
}

func (f *follower) runShell(p process) outcome {
	r := f.parseShell(p)
	switch {
	case r == nil && slices.Contains(texts(p.argv), "-c"): // the code is left to whoever starts the container
		return unreadable(p)
	case r == nil:
		return outcome{process: p, purpose: shell.Idle, notGo: true}
	case r.script.Source == nil && r.script.Inline:
		return unreadable(p)
	case r.script.Source == nil:
		end := f.arrive(p.with(append([]shell.Word{r.code}, r.script.Args...)), file{})
		end.delivery = DeliveryUnknown
		return end
	}
	if end, ok := r.malformedArray(); ok {
		return end
	}
	branches, ok := r.branches()
	if !ok {
		end := unreadable(p)
		end.circular = true
		return end
	}
	if len(branches) == 0 {
		return unreadable(p)
	}
	return r.judge(branches)
}

// branches follows each way through the script, the main one first. It
// returns false if the script is already running.
func (r *shellRun) branches() ([]branch, bool) {
	const maxBranches, maxReentries = 64, 2
	self, entries := runningScript{r.script.Source, texts(r.script.Args), !r.script.Inline}, 0
	for _, other := range r.running {
		if other.source != self.source {
			continue
		}
		if entries++; entries == maxReentries || slices.Equal(other.args, self.args) {
			return nil, false
		}
	}
	r.running = append(r.running, self)
	defer func() { r.running = r.running[:len(r.running)-1] }()

	endings, err := r.script.Endings()
	if err != nil {
		r.skipError(err)
	}
	if len(endings) == 0 {
		return nil, true
	}
	if len(endings) > maxBranches {
		r.skip(r.script.Source.Position(0), fmt.Sprintf("the script can end in more commands than the limit of %d that are judged", maxBranches))
	}
	var branches []branch
	for _, e := range endings[:min(len(endings), maxBranches)] {
		b := branch{e, outcome{process: r.shell.with(nil), purpose: e.Purpose}}
		if e.Command != nil {
			child := r.child(e.Command)
			child.stop = e.Stop
			b.end = r.follow(child)
			for _, c := range e.Before {
				b.end.written = append(slices.Clip(b.end.written), c.Writes()...)
			}
			if e.Purpose == shell.Idle {
				b.end.purpose = shell.Idle
			}
		}
		if !b.end.circular {
			branches = append(branches, b)
		}
	}
	if len(branches) == 0 {
		r.skip(r.script.Source.Position(0), "the script starts itself again and again")
		return nil, true
	}
	// A script that does nothing unless it is told what to run is judged by what it can be told.
	if branches[0].end.purpose == shell.Chore {
		if i := slices.IndexFunc(branches, branch.isService); i > 0 {
			branches[0], branches[i] = branches[i], branches[0]
		}
	}
	return branches, true
}

func (b branch) isService() bool {
	return b.end.purpose == shell.Server || b.end.purpose == shell.Program && b.Fault == shell.NoFault
}

// credible returns the branches that start the service. The others may be
// one-off tasks, which need no exec, so each has to show that it is not.
func credible(branches []branch) []branch {
	var list []branch
	for i, b := range branches {
		if !b.end.purpose.Serves() {
			continue
		}
		args := texts(b.end.argv)
		// A server's name is not enough before an early exit, or with another subcommand than elsewhere.
		named := b.end.purpose == shell.Server && !b.Quits
		twin, rival := false, false
		for j, other := range branches {
			if j == i || !other.end.purpose.Serves() {
				continue
			}
			twin = twin || slices.Equal(args, texts(other.end.argv))
			rival = rival || other.Fault == shell.NoFault && !other.NeedsEnv
			named = named && !isOtherSubcommand(args, texts(other.end.argv))
		}
		shown := twin || named || len(args) > 0 && purposeOfVerb(args[1:]) == shell.Server
		if i == 0 && (shown || !rival || b.Fault == shell.NoFault) || shown && !b.Followed {
			list = append(list, b)
		}
	}
	return list
}

// isOtherSubcommand reports whether a runs the same program as b, with a subcommand that b has not.
func isOtherSubcommand(a, b []string) bool {
	return len(a) > 1 && len(b) > 0 && a[0] == b[0] && !strings.HasPrefix(a[1], "-") && !slices.Contains(b, a[1])
}

// judge returns the outcome of the main branch, with the findings of every credible one.
func (r *shellRun) judge(branches []branch) outcome {
	main := branches[0]
	if r.isJob(main) {
		main.end.purpose = shell.Task
		return main.end
	}
	judged := credible(branches)
	if main.end.purpose.Serves() && len(judged) > 0 {
		main = judged[0]
	}
	end := main.end
	end.findings = nil
	var faulty []branch
	for _, b := range judged {
		if r.isFault(b) && (r.missing() || !r.isOneOff(b)) {
			faulty = append(faulty, b)
		}
	}
	own, reports := r.finding(faulty)
	if reports {
		end.findings = append(end.findings, own)
	}
	for _, b := range judged {
		for _, inner := range b.end.findings {
			switch {
			case reports && inner.Rule == finding.LauncherDropsSignal && r.isFault(b) && own.Severity >= inner.Severity:
				end.findings[0].Fix = nil // the launcher would still be in the way
			case reports && inner.Rule == finding.ShellWrapper && inner.Pos.File == own.Pos.File && inner.Pos.Line == own.Pos.Line:
				end.findings[0] = merge(end.findings[0], inner, b.Edit)
			case !slices.ContainsFunc(end.findings, func(f finding.Finding) bool { return f.Rule == inner.Rule && f.Pos == inner.Pos }):
				end.findings = append(end.findings, inner)
			}
		}
	}
	r.deliver(main, &end)
	end.through(r.name(), r.placeOf(r.code))
	return end
}

// isJob reports whether a script does a job and ends, although its command could be a service:
// it is named for tests, or goes on after a program that is not the image's own, and nothing shows it to stay up.
func (r *shellRun) isJob(main branch) bool {
	if r.script.Inline || main.end.purpose != shell.Program {
		return false
	}
	if isNamedForTests(r.code.Base()) {
		return !r.staysUp()
	}
	if !main.Followed || r.listens || r.override.Owner != "" || len(main.end.argv) == 0 {
		return false
	}
	return main.end.notGo || !r.originOf(main.end).Added
}

// isOneOff reports whether a branch ends in a Go program that does a job and returns, with no service before it.
func (r *shellRun) isOneOff(b branch) bool {
	if b.Command == nil || b.Command.Repeated || !r.runsOnce(b.end) {
		return false
	}
	return !slices.ContainsFunc(b.Before, func(c *shell.Command) bool {
		purpose := r.Purpose(c)
		return purpose == shell.Server || purpose == shell.Program && r.kindOf(r.follow(r.child(c))) == GoService
	})
}

// merge makes one finding of those for a shell and for the sh -c on the same line that it starts.
func merge(outer, inner finding.Finding, execInner *finding.Edit) finding.Finding {
	if inner.Severity >= outer.Severity {
		outer.Severity, outer.Message, outer.Help = inner.Severity, inner.Message, "drop the extra shell, and "+inner.Help
	}
	outer.Fix = nil
	if inner.Fix != nil && execInner != nil {
		outer.Fix = &finding.Fix{Title: inner.Fix.Title, Edits: append([]finding.Edit{*execInner}, inner.Fix.Edits...)}
	}
	return outer
}

// deliver says what this shell does to the signal on its main branch.
func (r *shellRun) deliver(main branch, end *outcome) {
	end.blocked = false
	switch {
	case main.Fault == shell.NoFault:
		if main.Stop.Signal != r.shell.stop.Signal && main.Command != nil && !end.signalAt.IsValid() {
			end.signalAt = main.Trap
		}
	case main.Fault == shell.Unsure, main.Habit && r.script.Dialect == shell.AnyShell:
		end.delivery = DeliveryUnknown
	case main.Habit:
	case main.Cut:
		end.delivery, end.blocked = CutShort, true
	case r.bypassOf(main) == bypassed:
		end.delivery, end.blocked = DeliveryUnknown, true
	default:
		end.delivery, end.blocked = Dropped, true
	}
	if main.Command == nil {
		end.stop = r.shell.stop
	}
}

func (r *shellRun) name() string {
	if r.script.Inline {
		return r.shell.argv[0].Text + " -c"
	}
	return r.code.Base()
}
