package dockerfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A manner is what a launcher does about the stop signal.
type manner int

const (
	execs    manner = iota
	forwards        // stays, passes the signal on and waits
	ignores         // stays, and passes nothing on
	unknownManner
)

// A launcher is a program that starts the rest of its arguments.
type launcher struct {
	manner manner
	// valueFlags take the next argument.
	valueFlags string
	// operands come before the command, such as gosu's user.
	operands int
	// verb is the subcommand without which it launches nothing.
	verb string
}

var launchers = map[string]launcher{
	"env":          {valueFlags: "-u -C --unset --chdir"},
	"nice":         {valueFlags: "-n --adjustment"},
	"ionice":       {valueFlags: "-c -n"},
	"nohup":        {},
	"stdbuf":       {valueFlags: "-i -o -e"},
	"busybox":      {},
	"with-contenv": {},
	"chroot":       {operands: 1, valueFlags: "--userspec --groups"},
	"taskset":      {operands: 1},
	"gosu":         {operands: 1},
	"su-exec":      {operands: 1},
	"setuidgid":    {operands: 1},
	"s6-setuidgid": {operands: 1},
	"chpst":        {valueFlags: "-u -U -e -b -n"},
	"setpriv":      {valueFlags: "--reuid --regid --ruid --rgid --euid --egid --groups --inh-caps --ambient-caps --bounding-set"},
	"bundle":       {verb: "exec"},
	"poetry":       {verb: "run"},
	"pipenv":       {verb: "run"},

	"tini":        {manner: forwards, valueFlags: "-p -e"},
	"tini-static": {manner: forwards, valueFlags: "-p -e"},
	"docker-init": {manner: forwards, valueFlags: "-p -e"},
	"catatonit":   {manner: forwards},
	"dumb-init":   {manner: forwards, valueFlags: "-r --rewrite"},
	"sudo":        {manner: forwards, valueFlags: "-u -g -C -D -h -p -R -T -U --user --group"},
	"timeout":     {manner: forwards, operands: 1, valueFlags: "-s -k --signal --kill-after"},

	"xargs": {manner: ignores, valueFlags: "-a -d -E -I -L -n -P -s"},
	"flock": {manner: ignores, operands: 1, valueFlags: "-w -E --timeout --wait --conflict-exit-code"},
	"time":  {manner: ignores, valueFlags: "-f -o"},

	"uv":        {manner: unknownManner, verb: "run", valueFlags: "--with --python -p --extra --group --package --directory --project --env-file"},
	"setsid":    {manner: unknownManner},
	"xvfb-run":  {manner: unknownManner, valueFlags: "-s -n -e -f -w"},
	"cross-env": {manner: unknownManner},
	"dockerize": {manner: unknownManner, valueFlags: "-wait -timeout -template -stdout -stderr -delims -wait-retry-interval -wait-http-header"},
}

// options are a launcher's flags, each with its value if it takes one.
type options map[string][]shell.Word

func (o options) has(flags ...string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool { return o[flag] != nil })
}

func (o options) values(flags ...string) []shell.Word {
	var values []shell.Word
	for _, flag := range flags {
		values = append(values, o[flag]...)
	}
	return values
}

// parse reads the flags at the start of args into o, and returns the rest.
func (o options) parse(args []shell.Word, valueFlags string) []shell.Word {
	for len(args) > 0 && strings.HasPrefix(args[0].Text, "-") {
		value := args[0]
		if args = args[1:]; value.Text == "--" {
			break
		}
		flag, text, joined := strings.Cut(value.Text, "=")
		if value.Text = text; !joined && slices.Contains(strings.Fields(valueFlags), flag) && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		o[flag] = append(o[flag], value)
	}
	return args
}

// runLauncher follows a command through its first word, if that is a launcher.
func (f *follower) runLauncher(p process) (outcome, bool) {
	name := p.argv[0].Base()
	switch name {
	case "go":
		return f.goRun(p)
	case "su", "runuser":
		return f.switchUser(p), true
	case "npm", "npx", "yarn", "pnpm":
		return f.runPackageManager(p), true
	case "nodemon":
		end := outcome{process: p, purpose: shell.Server, notGo: true}
		return f.drops(p, end, CutShort, "exits on %s without waiting for the service", "start node itself in the image that ships"), true
	}
	l, ok := launchers[name]
	args := p.argv[1:]
	if !ok || l.verb != "" && (len(args) == 0 || args[0].Text != l.verb) {
		return outcome{}, false
	}
	if l.verb != "" {
		args = args[1:]
	}
	flags := options{}
	args = flags.parse(args, l.valueFlags)
	child := p.with(args[min(l.operands, len(args)):])
	switch name {
	case "env", "sudo", "cross-env":
		child = f.setVariables(child)
	case "flock":
		if child.argv = flags.parse(child.argv, "-c --command"); flags.has("-c", "--command") {
			child = impliedShell(p, flags.values("-c", "--command")[0], nil)
		}
		if flags.has("-F", "--no-fork") {
			l.manner = execs
		}
	case "tini", "tini-static", "docker-init", "catatonit":
		child.stop.Group = flags.has("-g", "-sg", "-gs", "-vg") || p.env["TINI_KILL_PROCESS_GROUP"].Text != ""
	case "dumb-init":
		child.stop.Group = !flags.has("-c", "--single-child") && p.env["DUMB_INIT_SETSID"].Text != "0"
	}
	if len(child.argv) == 0 && (name == "env" || name == "xargs" || name == "flock") {
		return outcome{process: p, purpose: shell.Chore}, true
	}
	child.stop.Child = child.stop.Child || l.manner != execs
	rewrittenAt := f.rewriteSignal(&child, flags.values("--rewrite", "-r"))
	end := f.follow(child)
	if !end.signalAt.IsValid() {
		end.signalAt = rewrittenAt
	}
	switch l.manner {
	case ignores:
		return f.drops(p, end, Dropped, "does not pass %s on to the service", "start the service itself, with exec if a shell is needed"), true
	case unknownManner:
		end.delivery = DeliveryUnknown
	}
	end.through(name, f.placeOf(p.argv[0]))
	return end, true
}

// setVariables takes the NAME=value words before a command.
func (f *follower) setVariables(p process) process {
	if f.budget.Spend(len(p.env)) {
		p.env = maps.Clone(p.env)
	}
	for len(p.argv) > 0 {
		w := p.argv[0]
		name, value, assigns := strings.Cut(w.Text, "=")
		switch {
		case assigns && f.budget.Spend(1):
			w.Text, w.SetAt = value, f.setting(w).Pos
			p.env[name] = w
		case w.Unknown && len(p.argv) > 1: // env $(cat .env) app
			p.envIncomplete = true
		default:
			return p
		}
		p.argv = p.argv[1:]
	}
	return p
}

// rewriteSignal applies dumb-init's --rewrite 15:3, and returns where it stands.
func (f *follower) rewriteSignal(p *process, rewrites []shell.Word) finding.Position {
	for _, w := range rewrites {
		from, to, _ := strings.Cut(w.Text, ":")
		if signal, ok := shell.ParseSignal(from); ok && signal == p.stop.Signal {
			p.stop.Signal, _ = shell.ParseSignal(to)
			return f.placeOf(w)
		}
	}
	return finding.Position{}
}

// impliedShell returns the sh -c with which a launcher runs code.
func impliedShell(p process, code shell.Word, args []shell.Word) process {
	pos := p.argv[0].Pos
	p = p.with(append([]shell.Word{{Text: "sh", Pos: pos}, {Text: "-c", Pos: pos}, code}, args...))
	p.implied = true
	return p
}

// drops is the rule launcher-drops-signal. What the launcher does has a %s for the signal.
func (f *follower) drops(p process, end outcome, delivery Delivery, does, help string) outcome {
	return f.dropsAs(p.argv[0].Base(), p, end, delivery, does, help)
}

func (f *follower) dropsAs(name string, p process, end outcome, delivery Delivery, does, help string) outcome {
	loss := "which is killed before it can finish"
	if delivery == Dropped {
		loss = "which is killed when the grace period ends"
	}
	own := finding.Finding{
		Rule: finding.LauncherDropsSignal, Severity: finding.SeverityWarning, Pos: f.placeOf(p.argv[0]), Subject: name,
		Message: name + " " + fmt.Sprintf(does, signalName(p.stop.Signal)) + ", " + loss, Help: help,
	}
	if slices.ContainsFunc(slices.Concat(f.override.Entrypoint, f.override.Cmd), func(w Word) bool { return w.Pos == own.Pos }) {
		own.Subject = strings.TrimSpace(f.override.Owner + " " + name)
	}
	if f.runsOnce(end) {
		end.delivery = delivery
		end.through(name, own.Pos)
		return end
	}
	others := slices.DeleteFunc(slices.Clone(end.findings), func(inner finding.Finding) bool { return inner.Rule == own.Rule })
	end.findings, end.delivery = append([]finding.Finding{own}, others...), delivery
	end.through(name, own.Pos)
	return end
}

func (f *follower) goRun(p process) (outcome, bool) {
	run := parseGo(texts(p.argv[1:]), p.dir, func(name string) string { return p.env[name].Text }, f.placeOf(p.argv[0]))
	if run == nil || run.Verb != "run" || run.Operand+1 >= len(p.argv) {
		return outcome{}, false
	}
	argv := p.argv[run.Operand+1:]
	rest := argv[1:]
	for len(rest) > 0 && strings.HasSuffix(rest[0].Text, ".go") {
		rest = rest[1:]
	}
	end := outcome{process: p.with(append(argv[:1:1], rest...)), goRun: run}
	named := argv[0]
	named.Text, _, _ = strings.Cut(strings.TrimSuffix(named.Text, "/main.go"), "@")
	end.purpose = purposeOf(append([]shell.Word{named}, rest...), !isImportPath(argv[0].Text))
	if end.purpose == shell.Program && strings.Contains(argv[0].Text, "@") && !f.staysUp() {
		end.purpose = shell.Task // somebody else's tool
	}
	const help = "build the program with go build, and start the binary"
	switch {
	case p.stop.Signal != shutdown.SIGINT && p.stop.Signal != shutdown.SIGQUIT:
		return f.dropsAs("go run", p, end, CutShort, "exits on %s without signalling the program", help), true
	case !p.stop.Group: // it ignores these two, which a terminal sends to both: signalsToIgnore in cmd/go
		return f.dropsAs("go run", p, end, Dropped, "does not pass %s on to the program", help), true
	}
	end.delivery = Delivered
	end.through("go run", f.placeOf(p.argv[0]))
	return end, true
}

// switchUser follows su and runuser. BusyBox's su execs; util-linux's stays.
func (f *follower) switchUser(p process) outcome {
	const valueFlags = "-c -lc -mc -pc --command --session-command -s --shell -u --user -g --group -G --supp-group -w"
	flags := options{}
	args := flags.parse(p.argv[1:], valueFlags)
	if !flags.has("-u", "--user") && len(args) > 0 {
		args = flags.parse(args[1:], valueFlags)
	}
	child := p.with(args)
	if code := flags.values("-c", "-lc", "-mc", "-pc", "--command", "--session-command"); len(code) > 0 {
		child = impliedShell(p, code[0], flags.parse(args, ""))
		if named := flags.values("-s", "--shell"); len(named) > 0 {
			child.argv[0].Text = named[0].Text
		}
	}
	if len(child.argv) == 0 {
		return outcome{process: p, purpose: shell.Idle}
	}
	const help = "switch user with USER, gosu, su-exec or setpriv, which do not stay in between"
	end := f.follow(child)
	switch {
	case p.argv[0].Base() == "runuser" || f.base.sh == shell.Dash || f.base.sh == shell.Bash:
		return f.drops(p, end, CutShort, "waits only 2s after %s for the service", help)
	case end.blocked && child.implied:
		return f.drops(p, end, Dropped, "runs a shell that does not pass %s on to the service", help)
	case f.base.sh == shell.AnyShell:
		end.delivery = DeliveryUnknown
	}
	end.through("su", f.placeOf(p.argv[0]))
	return end
}
