package shell

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Fault is the reason why a shell is in the way of the stop signal.
type Fault int

// What a path of a script does about the signal.
const (
	// NoFault is an exec, or a trap that forwards and waits.
	NoFault Fault = iota
	// Unsure is a path that may or may not stop the service well.
	Unsure
	// NoExec is a service in the foreground.
	NoExec
	// InPipeline and InSubshell are places where even exec leaves the shell behind.
	InPipeline
	InSubshell
	// TrapDelayed is a trap that has to wait for a command in the foreground.
	TrapDelayed
	// NoTrap is a service in the background with no trap for the signal.
	NoTrap
	// TrapRejected is a trap whose name for the signal this shell does not know.
	TrapRejected
	// NotForwarded is a trap that does not signal the service.
	NotForwarded
	// NotAwaited is a trap that signals the service, after which the shell ends at once.
	NotAwaited
	// ErrExited is the same where -e ends the shell as the wait is interrupted.
	ErrExited
	// Killed is a trap that sends SIGKILL.
	Killed
)

// An Ending is the command that a path of a script exists to run, and how it is run.
type Ending struct {
	// Command is nil if the path runs nothing but chores.
	Command *Command
	Purpose Purpose
	Fault   Fault
	// Cut is true if the shell ends with the service still running; else a fault makes it hang.
	Cut bool
	// Habit is true if the shell, or some shell where it is not known which, execs the command by itself.
	Habit bool
	// Stop is how the signal comes to the command, if there is no fault.
	Stop Stop
	// Trap is the trap that has a part in the fault.
	Trap finding.Position
	// Followed is true if other commands come after this one.
	Followed bool
	// Quits is true if the path ends in the builtin exit.
	Quits bool
	// NeedsEnv is true for a path that is taken only if somebody sets a variable.
	NeedsEnv bool
	// Before are the commands that run before this one.
	Before []*Command
	// Edit fixes the fault, if one is sure to and changes nothing else.
	Edit *finding.Edit
}

// Commands returns what the likeliest path of the script runs, in order, and then
// each kill of a process that it did not start. The error is an *Error.
func (s *Script) Commands() ([]*Command, error) {
	r := s.likeliest()
	return append(slices.DeleteFunc(r.trace, func(c *Command) bool { return c.waits }), r.kills...), r.err
}

// likeliest returns the path of the likelier answers, but past the checks
// with which a script refuses to start.
func (s *Script) likeliest() *run {
	first := newRun(s, nil).start()
	reversed := map[question]bool{}
	for r := first; len(reversed) < MaxPaths; r = newRun(s, maps.Clone(reversed)).start() {
		if !r.failed || r.err != nil {
			return r
		}
		i := len(r.asked) - 1
		for i >= 0 && reversed[r.asked[i]] {
			i--
		}
		if i < 0 {
			break
		}
		reversed[r.asked[i]] = true
	}
	return first
}

// paths runs the script in the different ways in which it can go, the likeliest first.
// Each condition in doubt is taken both ways, unless whole is false.
func (s *Script) paths() (runs []*run, whole bool) {
	runs, whole = []*run{s.likeliest()}, true
	tried := map[question]bool{}
	for i := 0; i < len(runs) && runs[0].err == nil; i++ {
		// The last questions are the likeliest to choose the service.
		for _, q := range slices.Backward(runs[i].asked) {
			if tried[q] {
				continue
			}
			if len(runs) == MaxPaths || s.Budget.spent > MaxSteps/2 {
				return runs, false
			}
			tried[q] = true
			reversed := map[question]bool{}
			maps.Copy(reversed, runs[i].reversed)
			reversed[q] = !reversed[q]
			if r := newRun(s, reversed).start(); r.err == nil {
				runs = append(runs, r)
			} else {
				whole = false
			}
		}
	}
	return runs, whole
}

// AllCommands returns what any path of the script runs, each command once. The error is an *Error.
func (s *Script) AllCommands() ([]*Command, error) {
	type key struct {
		offset int
		text   string
	}
	runs, _ := s.paths()
	var commands []*Command
	seen := map[key]bool{}
	for _, r := range runs {
		for _, c := range r.trace {
			words := []string{c.Dir}
			for _, w := range c.Args {
				words = append(words, w.Text)
			}
			if k := (key{c.offset, strings.Join(words, "\x00")}); !seen[k] && !c.waits && len(c.Args) > 0 {
				commands, seen[k] = append(commands, c), true
			}
		}
	}
	return commands, runs[0].err
}

// Endings returns the different ways in which the script can go, the likeliest first. The error
// is an *Error. It comes along with the endings if there are more paths than were followed.
func (s *Script) Endings() ([]Ending, error) {
	runs, whole := s.paths()
	first := runs[0]
	if first.err != nil {
		return nil, first.err
	}
	var endings []Ending
	for _, r := range runs {
		if r.failed && r != first {
			continue
		}
		e := r.ending()
		e.Quits = r.quits
		for _, c := range r.trace {
			if c == e.Command {
				break
			}
			if !c.waits && len(c.Args) > 0 {
				e.Before = append(e.Before, c)
			}
		}
		for q, on := range r.reversed {
			e.NeedsEnv = e.NeedsEnv || q.doubt == unlessSet && on != first.reversed[q]
		}
		if !slices.ContainsFunc(endings, e.repeats) {
			endings = append(endings, e)
		}
	}
	if !whole {
		return endings, &Error{s.Source.start, fmt.Sprintf("the script has more paths than the limit of %d that are followed", MaxPaths)}
	}
	return endings, nil
}

func (e Ending) repeats(other Ending) bool {
	if e.Command == nil || other.Command == nil {
		return e.Command == other.Command
	}
	return e.Command.Pos == other.Command.Pos && e.Command.offset == other.Command.offset && e.Fault == other.Fault &&
		slices.EqualFunc(e.Command.Args, other.Command.Args, func(a, b Word) bool { return a.Text == b.Text })
}

func (r *run) purpose(c *Command) Purpose {
	switch {
	case c.waits:
		return Chore
	case len(c.Args) == 0:
		return Unreadable
	}
	return r.System.Purpose(c)
}

// ending picks the service from the trace: the last command of any weight,
// or the one in the background that the shell then stays for.
func (r *run) ending() Ending {
	staying := -1 // the command with which the shell stays: a wait, an idle command, or a sleep in an endless loop
	idle := -1    // an idle command in the background
	for i, c := range slices.Backward(r.trace) {
		p := r.purpose(c)
		switch {
		case c.Background && c.at.job.dismissed:
		case c.Background:
			if p.Serves() && staying >= 0 {
				return r.inBackground(i, staying)
			}
			if p == Idle && staying >= 0 && r.trace[staying].waits {
				idle = i
			}
		case staying >= 0:
			if p.Serves() && r.endless && c.Repeated {
				return r.inLoop(i, staying)
			}
		case c.waits || p == Idle || r.endless && c.Repeated && p == Chore:
			staying = i
		case p != Chore:
			if p != Server && !c.replaces && r.stayedForJob(i) {
				continue
			}
			return r.inForeground(r.serviceUpTo(i))
		}
	}
	switch {
	case idle >= 0:
		return Ending{Command: r.trace[idle], Purpose: Idle}
	case staying >= 0 && !r.trace[staying].waits:
		return Ending{Command: r.trace[staying], Purpose: Idle}
	case len(r.trace) > 0 && r.trace[len(r.trace)-1].replaces:
		return Ending{Command: r.trace[len(r.trace)-1], Purpose: Chore, Stop: r.Stop}
	}
	return Ending{}
}

// stayedForJob reports whether the script has waited for its service before command i, which then only cleans up.
// A job is taken for the service if its name says so, or if a trap for the stop signal covers the wait.
func (r *run) stayedForJob(i int) bool {
	for n, w := range slices.Backward(r.trace[:i]) {
		if !w.waits || w.Background {
			continue
		}
		_, isCaught := w.traps.catching(r.stopSignal())
		return r.Budget.Spend(i) && slices.ContainsFunc(r.trace[:n], func(c *Command) bool {
			return c.Background && !c.at.job.dismissed && slices.Contains(w.awaited, c.at.job) &&
				(r.purpose(c) == Server || isCaught && r.purpose(c) > Task)
		})
	}
	return false
}

// inLoop judges a program that an endless loop runs between its sleeps: a
// service that is restarted, or a job that is repeated.
func (r *run) inLoop(i, staying int) Ending {
	const restartDelay = 3 // seconds
	restarts := false
	if pause := r.trace[staying].Args; len(pause) == 2 && pause[0].Base() == "sleep" {
		seconds, ok := integer(pause[1])
		restarts = ok && seconds <= restartDelay
	}
	if r.purpose(r.trace[i]) != Server && !restarts {
		return Ending{Command: r.trace[staying], Purpose: Idle}
	}
	return r.inForeground(i)
}

// serviceUpTo returns the service, given the last command of any weight.
func (r *run) serviceUpTo(last int) int {
	final := r.trace[last]
	for i, c := range slices.Backward(r.trace[:last]) {
		if c.Background || len(c.Args) == 0 || len(final.Args) == 0 {
			continue
		}
		// In app | logger the first command counts; in "app serve; app cleanup" too.
		feeds := final.at.piped && c.at.piped && i == last-1
		cleansUp := c.Args[0].Text == final.Args[0].Text && !final.replaces && r.purpose(final) == Task
		if (feeds || cleansUp) && r.purpose(c) == Server || feeds && r.purpose(c) == Program && r.purpose(final) == Program {
			return i
		}
	}
	return last
}

func (r *run) inForeground(i int) Ending {
	c := r.trace[i]
	e := Ending{Command: c, Purpose: r.purpose(c), Stop: r.Stop, Followed: i+1 < len(r.trace) && !c.at.piped}
	caught, isCaught := c.traps.catching(r.stopSignal())
	_, cleansUp := c.traps.catching(onExit)
	switch {
	case c.replaces && !c.at.piped && !c.at.subshell:
		return e
	case isCaught && r.Stop.Group:
		e.Stop.Child = true
		return e
	case r.blind && !c.replaces && len(c.Args) > 0 && isFunctionName(c.Args[0].Text):
		e.Fault = Unsure // likely a function of the file that could not be read
		return e
	case c.at.piped:
		e.Fault = InPipeline
	case isCaught:
		e.Fault, e.Trap = TrapDelayed, caught.pos
	case c.replaces:
		e.Fault = InSubshell
	default:
		e.Fault = NoExec
	}
	e.Cut = !isCaught && (r.Stop.Child || cleansUp && r.Dialect == Bash)
	if len(c.traps) > 0 {
		return e
	}
	e.Habit = c.at.bashExecs && (r.Dialect == Bash || r.Dialect == AnyShell) || c.at.ashExecs && (r.Dialect == Ash || r.Dialect == AnyShell)
	if e.Fault == NoExec && c.at.last && !r.mayFollowService(i) && r.execIsSafe(c) {
		e.Edit = c.execEdit()
	}
	return e
}

// isFunctionName reports whether a command is named as functions are: run_as, log.info, lib::start.
func isFunctionName(name string) bool {
	return !strings.Contains(name, "/") && strings.ContainsAny(strings.TrimSuffix(name, ".sh"), "_.:")
}

// mayFollowService reports whether an earlier command looks more like the service than this one.
func (r *run) mayFollowService(i int) bool {
	return r.purpose(r.trace[i]) != Server && slices.ContainsFunc(r.trace[:i], func(c *Command) bool { return r.purpose(c) == Server })
}

// inBackground judges the jobs of a shell that stays until command staying.
// With several, it is enough that one is stopped well: the others may be helpers.
func (r *run) inBackground(last, staying int) Ending {
	const maxJobs = 8
	var worst Ending
	for i, tried := last, 0; i >= 0 && tried < maxJobs; i-- {
		c := r.trace[i]
		if !c.Background || c.at.job.dismissed || !r.purpose(c).Serves() {
			continue
		}
		tried++
		e := r.signalJob(i, staying)
		if e.Fault <= Unsure {
			return e
		}
		if e.Purpose > worst.Purpose {
			worst = e
		}
	}
	return worst
}

func (r *run) signalJob(i, staying int) Ending {
	c := r.trace[i]
	e := Ending{Command: c, Purpose: r.purpose(c), Stop: Stop{Signal: r.Stop.Signal, Child: true}}
	if n := slices.IndexFunc(r.trace[i:], func(w *Command) bool { return !w.Background && slices.Contains(w.awaited, c.at.job) }); n >= 0 {
		staying = i + n
	}
	stay := r.trace[staying]
	t, isCaught := stay.traps.catching(r.stopSignal())
	exit, cleansUp := stay.traps.catching(onExit)
	if !isCaught && cleansUp && (r.Dialect == Bash || r.Dialect == AnyShell) {
		t, isCaught = exit, true
	}
	e.Trap = t.pos
	switch {
	case stay.replaces:
		e.Fault, e.Cut, e.Trap = NoTrap, r.Stop.Child, finding.Position{}
	case !isCaught && r.blind:
		e.Fault = Unsure
	case !isCaught && t.rejected != nil:
		e.Fault, e.Cut = TrapRejected, r.Stop.Child
		e.Edit = r.renameSignal(i, stay, t)
	case !isCaught:
		e.Fault, e.Cut, e.Edit = NoTrap, r.Stop.Child, r.foregroundEdit(c)
	case r.purpose(stay) == Idle && !r.Stop.Group:
		e.Fault = TrapDelayed
	default:
		r.replay(&e, staying)
	}
	return e
}

// replay runs the path again, with the signal coming during command at.
func (r *run) replay(e *Ending, at int) {
	again := newRun(r.Script, r.reversed)
	again.signalAt, again.service = at, slices.Index(r.jobs, e.Command.at.job)
	if again.start(); !again.signalled || again.err != nil {
		e.Fault = Unsure
		return
	}
	service := again.jobs[again.service]
	e.Cut = !again.hung && !again.endless
	switch {
	case again.unsure:
		e.Fault = Unsure
	case service.signal == 0:
		e.Fault = NotForwarded
	case service.signal == shutdown.SIGKILL:
		e.Fault = Killed
	case !service.ended && again.endless:
		e.Fault = Unsure
	case !service.ended && again.errExited:
		e.Fault, e.Edit = ErrExited, service.awaitEdit
	case !service.ended:
		e.Fault, e.Edit = NotAwaited, service.awaitEdit
	default:
		e.Cut, e.Stop.Signal = false, service.signal
	}
}
