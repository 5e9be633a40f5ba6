package shell

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// signalNames are Linux's, whatever system this runs on.
var signalNames = strings.Fields(`EXIT HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM
	STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)

const onExit shutdown.Signal = 0

// ParseSignal reads a number, or a name in any letter case with or without SIG.
func ParseSignal(text string) (shutdown.Signal, bool) {
	if n, err := strconv.ParseUint(text, 10, 7); err == nil {
		return shutdown.Signal(n), true
	}
	n := slices.Index(signalNames, strings.TrimPrefix(strings.ToUpper(text), "SIG"))
	return shutdown.Signal(max(n, 0)), n >= 0
}

// SignalName returns a signal's name as trap takes it in every shell.
func SignalName(s shutdown.Signal) string {
	if int(s) < len(signalNames) {
		return signalNames[s]
	}
	return strconv.Itoa(int(s))
}

// traps are replaced, never changed, so that each command keeps those of its time.
type traps map[shutdown.Signal]trap

type trap struct {
	action Word
	pos    finding.Position
	// rejected is the name that the shell did not know, so that there is no trap.
	rejected *Word
}

// catching returns the trap that runs when the signal comes.
func (t traps) catching(signal shutdown.Signal) (trap, bool) {
	caught, ok := t[signal]
	return caught, ok && caught.rejected == nil
}

func (r *run) setTrap(at place, args []Word) {
	if len(args) > 0 && args[0].Text == "--" {
		args = args[1:]
	}
	if len(args) < 2 {
		return
	}
	set := traps{}
	maps.Copy(set, r.traps)
	for _, name := range args[1:] {
		signal, ok := ParseSignal(name.Text)
		if name.Unknown {
			signal, ok = r.stopSignal(), true
		}
		_, caught := set.catching(signal)
		switch {
		case !ok:
		case args[0].Text == "-":
			delete(set, signal)
		case r.Dialect != Dash || !strings.HasPrefix(strings.ToUpper(name.Text), "SIG"):
			set[signal] = trap{action: args[0], pos: args[0].Pos}
		case !caught: // dash says "bad trap"
			set[signal] = trap{action: args[0], pos: name.Pos, rejected: &name}
		}
	}
	r.spend(at, len(set))
	r.traps = set
}

func (r *run) stopSignal() shutdown.Signal {
	if r.Stop.Signal == 0 {
		return shutdown.SIGTERM
	}
	return r.Stop.Signal
}

// A job is what one & starts.
type job struct {
	id string
	// indirect is true if $! is a subshell, which may or may not pass a signal on.
	indirect bool
	// piped is true if $! is only the last command of a pipeline.
	piped  bool
	signal shutdown.Signal // the first that it was sent
	// dismissed is true if the script itself stops the job, as a test does with its server.
	dismissed bool
	// awaitEdit adds a wait after the kill that sent it the signal.
	awaitEdit *finding.Edit
	polls     int
	ended     bool
}

func (r *run) newJob(stmt *syntax.Stmt) *job {
	const firstID = 1000
	j := &job{id: strconv.Itoa(firstID + len(r.jobs)), indirect: true}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		j.indirect = len(cmd.Args) > 0 && r.functions[cmd.Args[0].Lit()].body != nil
	case *syntax.BinaryCmd:
		j.piped = cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll
	}
	r.jobs = append(r.jobs, j)
	return j
}

func (r *run) jobIDs() []Word {
	r.Budget.Spend(len(r.jobs))
	ids := make([]Word, len(r.jobs))
	for i, j := range r.jobs {
		ids[i].Text = j.id
	}
	return ids
}

// jobsNamed returns the jobs that the arguments of kill or wait may mean, and
// whether each is named by its own $!.
func (r *run) jobsNamed(at place, args []Word) (jobs []*job, exact bool) {
	for _, w := range args {
		r.spend(at, len(r.jobs))
		i := slices.IndexFunc(r.jobs, func(j *job) bool { return j.id == w.Text })
		if i < 0 {
			return r.jobs, false
		}
		jobs = append(jobs, r.jobs[i])
	}
	return jobs, true
}

// stopping is the state of a run in which the signal comes.
type stopping struct {
	signalAt  int // the command of the trace that it interrupts
	service   int // the service's job
	signalled bool
	unsure    bool // something ran that may have stopped the service, or waited for it
	hung      bool
	errExited bool
}

// interrupt delivers the stop signal if the latest command is the one that it comes in.
func (r *run) interrupt(at place) bool {
	if r.signalled || len(r.trace)-1 != r.signalAt {
		return false
	}
	r.signalled, r.contrary = true, false
	r.changes++
	if r.Stop.Group {
		for _, j := range r.jobs {
			j.signal = r.stopSignal()
		}
	}
	if !r.runTrap(at, r.stopSignal()) {
		r.flow = exiting // only bash gets here, for its EXIT trap
	}
	return true
}

func (r *run) runTrap(at place, signal shutdown.Signal) bool {
	t, ok := r.traps.catching(signal)
	if !ok {
		return false
	}
	source := Loose(t.action.Text, t.pos)
	file, err := source.parse()
	if err != nil {
		r.unsure = true
		return true
	}
	r.statements(place{source: source, tested: at.tested}, file.Stmts)
	if r.flow == returning {
		r.flow = running
	}
	return true
}

func (r *run) wait(in invocation, args []Word) {
	args = slices.DeleteFunc(args, func(w Word) bool { return w.Text == "-n" || w.Text == "-f" })
	cmd := r.record(in)
	cmd.waits, cmd.awaited = true, r.jobs
	if len(args) > 0 {
		cmd.awaited, _ = r.jobsNamed(in.at, args)
	}
	if r.interrupt(in.at) {
		if r.going() {
			r.status, r.statusAssumed = 128+int(r.stopSignal()), false
		}
		return
	}
	r.status, r.statusAssumed = 0, !r.signalled
	if !r.spend(in.at, len(cmd.awaited)) || in.at.job != nil {
		return
	}
	for _, j := range cmd.awaited {
		if r.signalled && j == r.jobs[r.service] && j.signal == 0 {
			r.flow, r.hung = halted, true
			return
		}
		if !j.ended {
			j.ended = true
			r.changes++
		}
	}
}

func (r *run) kill(in invocation, args []Word) {
	at := in.at
	if len(r.jobs) == 0 {
		r.kills = append(r.kills, &Command{Args: append([]Word{{Text: "kill"}}, args...), Dir: r.dir})
	}
	signal := shutdown.SIGTERM
	if len(args) > 2 && (args[0].Text == "-s" || args[0].Text == "-n") {
		args = append([]Word{{Text: "-" + args[1].Text}}, args[2:]...)
	}
	if len(args) > 0 && args[0].Text != "--" && strings.HasPrefix(args[0].Text, "-") {
		if named, ok := ParseSignal(args[0].Text[1:]); ok {
			signal = named
		}
		args = args[1:]
	}
	jobs, exact := r.jobsNamed(at, args)
	r.succeed(true)
	for _, j := range jobs {
		switch {
		case signal == 0:
			r.poll(at, j)
		case !r.signalled:
			j.dismissed = j.dismissed || !j.ended && !at.looped && at.job == nil && exact
		case j.ended || j.piped && exact:
		case j.signal == 0:
			if j.signal = signal; exact && len(args) == 1 {
				j.awaitEdit = r.waitEdit(in)
			}
			r.unsure = r.unsure || j.indirect && exact
			r.changes++
		}
	}
}

// poll runs kill -0. A loop that asks again and again waits for a job that was told to stop.
func (r *run) poll(at place, j *job) {
	if j.signal != 0 && at.looped && !j.ended {
		j.polls++
		j.ended = j.polls > 1
		r.changes++
	}
	r.succeed(!j.ended)
}

// afterCommand lets the signal come during a short command, and notes what a
// command that runs after the signal may have done.
func (r *run) afterCommand(cmd *Command) {
	if !r.signalled {
		r.interrupt(cmd.at)
		return
	}
	service := r.jobs[r.service]
	switch name := cmd.Args[0].Base(); {
	case service.ended:
	case name == "pkill" || name == "killall":
		if service.signal == 0 {
			service.signal = r.stopSignal()
		}
	case name == "sleep" || name == "tail" || name == "timeout":
		r.unsure = r.unsure || service.signal != 0 && service.polls == 0 && !cmd.Background
	case name == "curl" || name == "wget" || name == "xargs" || r.System.Purpose(cmd) != Chore:
		r.unsure = true
	}
}
