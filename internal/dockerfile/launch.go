package dockerfile

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gobuild"
	"github.com/gracelint/gracelint/internal/shell"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// An Override is what a workload or a Compose service changes about an image's command.
type Override struct {
	// Entrypoint is Kubernetes' command or Compose's entrypoint. If it is not nil, it
	// replaces the image's ENTRYPOINT, and if it is not empty it drops its CMD too.
	Entrypoint []Word
	// Cmd is Kubernetes' args or Compose's command. If it is not empty, it replaces CMD.
	Cmd []Word
	Env map[string]Word
	// EnvIncomplete is true if variables beyond Env may be set.
	EnvIncomplete bool
	WorkDir       string
	// Mounts cover the image's files. Of two at one path, the later counts.
	Mounts []Mount
	// Init is Compose's init: true.
	Init bool
	// Restarts is true if the container is started again whenever it ends, so that it can hardly be a task.
	Restarts bool
	// StopSignal is stop_signal or lifecycle.stopSignal, if its Text is not empty.
	StopSignal Word
	// PreStop is nil if there is no hook, or one that only sleeps or cannot run.
	PreStop *PreStop
	// Owner names the workload and its container, for a finding's Subject.
	Owner string
	// ArgumentsElsewhere is true if some other container or image may give arguments to the image's ENTRYPOINT.
	ArgumentsElsewhere bool
	// KindOf, if it is not nil, says which binaries are the repository's Go programs.
	KindOf func(*Image, Origin) Kind
	// RunsChild says whether the code of one of those can start another program. It is set along with KindOf.
	RunsChild func(*Image, Origin) bool
}

// A Role is what a container is for.
type Role int

// The roles of a container.
const (
	// RoleUnknown is a command that cannot be read, or none.
	RoleUnknown Role = iota
	// RoleService is a program that may run until it is stopped.
	RoleService
	// RoleTask runs tests, a build or some other job, and ends.
	RoleTask
	// RoleIdle only keeps the container alive, is a shell for a person, or reloads code as it is edited.
	RoleIdle
)

// A Delivery is what becomes of the stop signal.
type Delivery int

// The fates of the stop signal.
const (
	// DeliveryUnknown means that the way to the service cannot be followed.
	DeliveryUnknown Delivery = iota
	// Delivered means that the service gets the signal, and is waited for.
	Delivered
	// Dropped means that the service never gets it, and runs until SIGKILL.
	Dropped
	// CutShort means that PID 1 ends first, and the service is killed with it.
	CutShort
)

// A Launch is what a container really starts.
type Launch struct {
	// Report holds the image rules' findings, and what was skipped.
	finding.Report
	Role Role
	// KeepsRunning is true if the container or the image shows that the program is meant to stay up.
	KeepsRunning bool
	// At is the ENTRYPOINT, CMD or override that starts the container.
	At finding.Position
	// Argv is the service's own command, after inits, launchers, shells and
	// scripts. For go run it is the package and the program's arguments.
	Argv []Word
	// Env is the service's environment: ENV, the override, and what scripts export.
	Env           map[string]Word
	EnvIncomplete bool
	// Dir is the service's working folder, or empty if it is not known.
	Dir string
	// Written are the paths that scripts write before the service starts.
	Written []string
	// StopSignal is the signal that the service is sent; 0 if it cannot be read.
	StopSignal shutdown.Signal
	// StopSignalAt is where it is chosen, and not valid for the default.
	StopSignalAt finding.Position
	// UseSigterm is the fix that changes it there to SIGTERM, or nil.
	UseSigterm *finding.Fix
	Delivery   Delivery
	// Via lists the inits, launchers, shells and scripts before the service,
	// PID 1 first. Each message is a short name, such as "tini" or "/bin/sh -c".
	Via []finding.Related
	// Origin says where the program in Argv comes from.
	Origin Origin
	// Wrapper is the repository's Go program that has Argv among its arguments, or nil. It has no Report.
	Wrapper *Launch
	// Scripts are the files of the repository that are run on the way.
	Scripts []string
}

// Launch follows the command that starts the container, and judges it.
func (im *Image) Launch(override Override) *Launch {
	f := im.newFollower(override)
	first := f.first()
	end := f.follow(first)
	if len(end.findings) > 0 {
		f = im.newFollower(override)
		f.exact = true
		end = f.follow(first)
	}
	if !f.budget.Spend(0) { // files were left unread, so nothing that was found can be trusted
		end = unreadable(first)
		f.skip(f.placeOf(first.argv[0]), shell.ErrSteps.Error())
	}
	l := f.launchOf(end)
	if override.Owner == "" { // a container's image is chosen already
		l.Origin.BuildArgs = im.choosingArgs(override, end, im.originOf(end))
	}
	l.Skipped, l.Scripts = f.skipped, f.scripts
	if i := slices.IndexFunc(first.argv, func(w shell.Word) bool { return w.Pos.IsValid() }); i >= 0 {
		l.At = im.placeOf(first.argv[i])
	}
	if first.stop.Signal != shutdown.SIGTERM && !end.signalAt.IsValid() && f.base.server == "" {
		l.UseSigterm = f.useSigterm()
	}
	inner := l
	for _, wrapper := range slices.Backward(end.wrappers) {
		inner.Wrapper = f.launchOf(wrapper)
		inner = inner.Wrapper
		inner.At, inner.Role, inner.KeepsRunning = l.At, RoleService, l.Role == RoleService
	}
	if l.Role == RoleService {
		l.Findings = end.findings
	}
	if l.Role == RoleService || l.Role == RoleUnknown {
		l.Findings = append(l.Findings, f.killSignal(first.stop.Signal)...)
	}
	return l
}

// launchOf describes the program at the end of a chain.
func (f *follower) launchOf(end outcome) *Launch {
	l := &Launch{
		Role: f.role(end), KeepsRunning: f.staysUp(), Env: map[string]Word{}, EnvIncomplete: end.envIncomplete, Written: end.written,
		StopSignal: end.stop.Signal, StopSignalAt: cmp.Or(end.signalAt, f.stopSignal().Pos),
		Delivery: end.delivery, Via: end.via, Origin: f.originOf(end).withoutOpen(),
	}
	if chosen := end.dir != "/" || f.override.WorkDir != ""; !gobuild.IsOpen(end.dir) && (chosen || f.base.known) {
		l.Dir = end.dir
	}
	for _, w := range end.argv {
		l.Argv = append(l.Argv, f.setting(w))
	}
	for name, w := range end.env {
		l.Env[name] = f.setting(w)
	}
	return l
}

// OverBase returns an override with what the image itself changes about its base.
func (im *Image) OverBase(o Override) Override {
	words := func(in *instruction) []Word {
		list := []Word{}
		for _, w := range in.words {
			list = append(list, Word{Text: w.Text, Pos: w.Pos})
		}
		return list
	}
	if o.Entrypoint == nil && len(o.Cmd) == 0 && im.cmd != nil {
		o.Cmd = words(im.cmd)
	}
	if o.Entrypoint == nil && im.entrypoint != nil {
		o.Entrypoint = words(im.entrypoint)
	}
	env := map[string]Word{}
	for name, w := range im.env {
		if w.Pos.IsValid() {
			env[name] = im.setting(w)
		}
	}
	maps.Copy(env, o.Env)
	if o.Env, o.StopSignal = env, cmp.Or(o.StopSignal, im.setting(im.stopSignal)); o.WorkDir == "" && im.workDir != "/" {
		o.WorkDir = im.workDir
	}
	return o
}

func (im *Image) setting(w shell.Word) Word {
	return Word{Text: w.Text, Unknown: w.Unknown, Pos: cmp.Or(w.SetAt, im.placeOf(w))}
}

func toShell(w Word) shell.Word { return shell.Word{Text: w.Text, Unknown: w.Unknown, Pos: w.Pos} }

func allToShell(words []Word) []shell.Word {
	list := make([]shell.Word, len(words))
	for i, w := range words {
		list[i] = toShell(w)
	}
	return list
}

func (f *follower) stopSignal() shell.Word {
	if f.override.StopSignal.Text != "" || f.override.StopSignal.Unknown {
		return toShell(f.override.StopSignal)
	}
	return f.Image.stopSignal
}

// first returns PID 1, or the child of Compose's init.
func (f *follower) first() process {
	o := f.override
	p := process{
		argv: f.command(), env: maps.Clone(f.env), envIncomplete: o.EnvIncomplete, dir: shell.Resolve("/", cmp.Or(o.WorkDir, f.workDir)),
		stop: shell.Stop{Signal: shutdown.SIGTERM, Child: o.Init},
	}
	for name, w := range o.Env {
		p.env[name] = toShell(w)
	}
	if w := f.stopSignal(); w.Text != "" || w.Unknown {
		p.stop.Signal, _ = shell.ParseSignal(w.Text)
	}
	return p
}

// command joins the entrypoint and its arguments, as merge in Moby's daemon/commit.go does.
func (f *follower) command() []shell.Word {
	o := f.override
	if len(o.Entrypoint) > 0 {
		return allToShell(slices.Concat(o.Entrypoint, o.Cmd))
	}
	var args []shell.Word
	if len(o.Cmd) > 0 {
		args = allToShell(o.Cmd)
	} else if f.cmd != nil {
		args = f.cmd.words
	}
	var program shell.Word
	switch {
	case o.Entrypoint != nil:
		return args
	case f.entrypoint != nil:
		return slices.Concat(f.entrypoint.words, args)
	case f.base.entrypoint != "":
		program.Text = f.base.entrypoint
	case len(args) > 0 && !strings.HasPrefix(args[0].Text, "-") && (f.base.known || len(o.Cmd) == 0 || isWholeCommand(args[0])):
		return args
	case f.base.server != "":
		program.Text = f.base.server
	case len(args) == 0 && f.base.known && !f.base.bare:
		program.Text = "sh" // or the language's own prompt
	case len(args) == 0:
		return nil
	default:
		program.Unknown = true
	}
	return append([]shell.Word{program}, args...)
}

// isWholeCommand reports whether arguments that start with w can hardly be meant for an unknown entrypoint.
func isWholeCommand(w shell.Word) bool {
	_, isShell := dialects[w.Base()]
	isPath := strings.HasPrefix(w.Text, "/") || strings.HasPrefix(w.Text, "./")
	return isShell || isPath && (path.Ext(w.Text) == "" || path.Ext(w.Text) == ".sh") ||
		slices.Contains(strings.Fields("go npm npx yarn pnpm nodemon node python python3 java sleep tail tini dumb-init"), w.Text)
}

func (f *follower) role(end outcome) Role {
	switch {
	case end.purpose == shell.Idle:
		return RoleIdle
	case end.purpose == shell.Unreadable:
		return RoleUnknown
	case !end.purpose.Serves(), end.purpose == shell.Program && !f.listens && !f.override.Restarts && f.isTooling():
		return RoleTask
	}
	return RoleService
}

// staysUp reports whether this very command is meant to keep running.
func (f *follower) staysUp() bool {
	return f.override.Restarts || f.listens && len(f.override.Entrypoint) == 0 && len(f.override.Cmd) == 0
}
