package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// inert are the builtins that change nothing that is followed here.
var inert = strings.Fields(": true alias unalias hash shopt ulimit umask jobs disown times popd")

func isBuiltin(name string) bool {
	return slices.Contains(inert, name) || slices.Contains(strings.Fields(
		". [ break builtin cd command continue eval exec exit false getopts pushd read return set shift source test trap unset wait"), name)
}

// An invocation is a simple command, after expansion.
type invocation struct {
	at   place
	stmt *syntax.Stmt
	call *syntax.CallExpr
	args []Word
}

func (r *run) call(at place, stmt *syntax.Stmt, call *syntax.CallExpr) {
	if len(call.Args) == 0 {
		for _, a := range call.Assigns {
			r.assign(at, a)
		}
		r.status, r.statusAssumed = 0, true
		return
	}
	in := invocation{at, stmt, call, program(r.fields(at, call.Args))}
	if len(in.args) == 0 { // "$@" with no arguments: the command is left to whoever starts the container
		r.record(in)
		return
	}
	if at.looped && at.tested && isLoneSubstitution(call) {
		// In until `migrate up`; do … the work is done by now, and it is only retried.
		r.status, r.statusAssumed = 0, true
		return
	}
	if f, ok := r.functions[in.args[0].Text]; ok {
		r.callFunction(in, f)
	} else if !r.builtin(in) {
		r.external(in)
	}
}

func isLoneSubstitution(call *syntax.CallExpr) bool {
	_, substitutes := call.Args[0].Parts[0].(*syntax.CmdSubst)
	return substitutes && len(call.Args) == 1 && len(call.Args[0].Parts) == 1
}

// program drops the unset variables before a command's name, as in $SUDO app.
// If no name is left, one of them must be meant to hold it.
func program(args []Word) []Word {
	n := slices.IndexFunc(args, func(w Word) bool { return !isVanished(w) })
	switch {
	case len(args) == 0 || n == 0 && (args[0].Text != "" || !args[0].assumed):
		return args
	case n > 0 && !strings.HasPrefix(args[n].Text, "-"):
		return args[n:]
	}
	return append([]Word{{Text: unknownText, Unknown: true, Pos: args[0].Pos}}, args[1:]...)
}

func (r *run) callFunction(in invocation, f function) {
	at := in.at
	at.source, at.bashExecs, at.ashExecs, at.evalIn = f.source, false, false, nil
	at.functions = append(slices.Clip(at.functions), in.args[0].Text)
	args, shadowed := r.args, r.shadowed
	r.args, r.shadowed = present(in.args[1:]), map[string][]Word{}
	r.statement(at, f.body)
	for name, values := range r.shadowed {
		r.set(name, values...)
	}
	r.args, r.shadowed = args, shadowed
	if r.flow == returning {
		r.flow = running
	}
}

// builtin runs a command if the shell has it built in.
func (r *run) builtin(in invocation) bool {
	name, args := in.args[0].Text, present(in.args[1:])
	switch name {
	case "[", "test":
		args = slices.Clone(in.args[1:])
		for i := range args {
			args[i].Text = strings.TrimPrefix(args[i].Text, vanished)
		}
		if name == "[" && len(args) > 0 {
			args = args[:len(args)-1]
		}
		r.succeed(r.decide(in.at.source.slice(in.call), r.test(in.at, args)))
	case "false":
		r.succeed(false)
	case "exec":
		r.exec(in)
	case "command", "builtin":
		if len(args) == 0 || strings.HasPrefix(args[0].Text, "-") {
			r.succeed(r.decide(in.at.source.slice(in.call), answer{true, guessed}))
		} else if in.args, in.at.last = args, false; r.spend(in.at, len(args)) && !r.builtin(in) {
			r.external(in)
		}
	case "eval":
		r.eval(in, args)
	case ".", "source":
		r.sourceFile(in.at, args)
	case "exit", "return":
		r.quit(name, args)
	case "break":
		r.flow = breaking
	case "continue":
		r.flow = continuing
	case "wait":
		r.wait(in, args)
	case "kill", "/bin/kill", "/usr/bin/kill":
		r.kill(in, args)
	case "read", "getopts", "mapfile", "readarray":
		for _, w := range args {
			if syntax.ValidName(w.Text) {
				r.set(w.Text, unknown())
			}
		}
		hasOptions := len(r.args) > 0 && strings.HasPrefix(r.args[0].Text, "-")
		if name == "getopts" && !hasOptions {
			r.set("OPTIND", number(1))
			r.succeed(false)
		} else {
			r.succeed(r.decide(in.at.source.slice(in.call), answer{doubt: guessed}))
		}
	default:
		if !r.changeState(in.at, name, args) {
			return false
		}
		r.succeed(true)
	}
	return true
}

// changeState runs the builtins that always succeed.
func (r *run) changeState(at place, name string, args []Word) bool {
	switch name {
	case "cd", "pushd":
		if len(args) > 0 {
			r.dir = Resolve(r.dir, args[len(args)-1].Text)
			r.spend(at, len(r.dir)/64)
		}
	case "set":
		r.setOptions(args)
	case "shift":
		n, ok := 1, true
		if len(args) > 0 {
			n, ok = integer(args[0])
		}
		if !ok || n < 0 {
			r.args = []Word{unknown()}
		} else if n <= len(r.args) {
			r.args = r.args[n:]
			r.changes++
		}
	case "unset":
		for _, w := range args {
			if syntax.ValidName(w.Text) {
				r.set(w.Text)
			}
		}
	case "trap":
		r.setTrap(at, args)
	default:
		return slices.Contains(inert, name)
	}
	return true
}

func (r *run) setOptions(args []Word) {
	for i := 0; i < len(args); i++ {
		option := args[i].Text
		if option == "--" || option == "-" {
			r.args = args[i+1:]
			return
		}
		if !strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "+") {
			r.args = args[i:]
			return
		}
		long := ""
		if strings.HasSuffix(option, "o") && i+1 < len(args) {
			i++
			long = args[i].Text
		}
		if strings.Contains(option, "e") || long == "errexit" {
			r.errExit = option[0] == '-'
		}
		if strings.Contains(option, "a") || long == "allexport" {
			r.exportAll = option[0] == '-'
		}
	}
}

func (r *run) quit(name string, args []Word) {
	if len(args) > 0 {
		r.status, _ = integer(args[0]) // an unknown status counts as success
	}
	if name == "return" {
		r.flow = returning
		return
	}
	r.flow, r.quits, r.failed = exiting, true, r.status != 0
}

func (r *run) exec(in invocation) {
	args := in.args[1:]
	for len(args) > 0 && strings.HasPrefix(args[0].Text, "-") {
		if args[0].Text == "-a" && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	if len(in.call.Args) == 1 && len(args) == 0 { // it only redirects
		return
	}
	in.args = program(args)
	cmd := r.record(in)
	if cmd.replaces = len(in.args) > 0; cmd.replaces {
		r.flow = exiting
		r.unsure = r.unsure || r.signalled
	}
}

func (r *run) eval(in invocation, args []Word) {
	texts := make([]string, len(args))
	for i, w := range args {
		texts[i] = w.Text
	}
	source := Loose(strings.Join(texts, " "), in.at.source.Position(int(in.call.Pos().Offset())))
	if !r.spend(in.at, len(source.Text)) {
		return
	}
	file, err := source.parse()
	if err != nil || len(file.Stmts) == 0 || args[0].Unknown && strings.HasPrefix(source.Text, "$") {
		r.envIncomplete = true
		in.args = nil
		r.record(in)
		return
	}
	at := in.at.followed()
	at.source, at.evalIn = source, nil
	if len(file.Stmts) == 1 && len(in.call.Args) > 1 && in.call.Args[0].Lit() == "eval" {
		at.last, at.evalIn, at.evalOffset = in.at.last, in.at.source, int(in.call.Args[1].Pos().Offset())
	}
	r.statements(at, file.Stmts)
}

func (r *run) sourceFile(at place, args []Word) {
	if len(args) == 0 {
		return
	}
	var file *syntax.File
	var source *Source
	if !strings.Contains(args[0].Text, "/") {
		source = r.System.Read(args[0].Text)
	}
	if source == nil {
		source = r.System.Read(Resolve(r.dir, args[0].Text))
	}
	if source != nil {
		file, _ = source.parse() // one that does not parse is as good as unknown
	}
	r.succeed(true)
	if file == nil {
		settings := isSettingsFile(args[0].Text)
		r.blind = r.blind || !settings
		r.envIncomplete = true
		if at.last && !settings {
			r.trace = append(r.trace, &Command{at: at, Pos: args[0].Pos})
		}
		return
	}
	if r.sourced = append(r.sourced, source); !isSettingsFile(args[0].Text) {
		r.sourcedCode++
	}
	outerFile, outerArgs := r.file, r.args
	if r.file = args[0]; len(args) > 1 {
		r.args = args[1:]
	}
	at.source, at.bashExecs, at.ashExecs, at.evalIn = source, false, false, nil
	r.statements(at, file.Stmts)
	if r.file = outerFile; len(args) > 1 {
		r.args = outerArgs
	}
	if r.flow == returning {
		r.flow = running
	}
}

// external runs a program, which succeeds unless the script asks whether it did.
func (r *run) external(in invocation) {
	cmd := r.record(in)
	r.status, r.statusAssumed = 0, true
	if in.at.branching && in.args[0].Base() != "sleep" {
		r.succeed(r.decide(in.at.source.slice(in.call), answer{true, guessed}))
	}
	r.afterCommand(cmd)
}

// record adds a command to the trace.
func (r *run) record(in invocation) *Command {
	at := in.at
	offset := int(in.call.Args[0].Pos().Offset())
	cmd := &Command{
		Dir: r.dir, Exports: r.withAssignments(at, in.call.Assigns), EnvIncomplete: r.envIncomplete,
		Pos: at.source.Position(offset), Background: at.job != nil, Repeated: at.looped,
		at: at, offset: offset, indirect: in.call.Args[0].Lit() == "", traps: r.traps,
	}
	for i, w := range in.args {
		if i == 0 {
			cmd.Args = append(cmd.Args, w)
		} else if !isVanished(w) || r.envIncomplete {
			cmd.Args = append(cmd.Args, r.settled(w))
		}
	}
	for _, redirect := range in.stmt.Redirs {
		switch {
		case redirect.Op == syntax.RdrOut && (redirect.N == nil || redirect.N.Value == "1"):
			cmd.Output = Resolve(r.dir, r.value(at, redirect.Word, joining).Text)
			cmd.outputs = append(cmd.outputs, cmd.Output)
		case redirect.Op == syntax.AppOut:
			cmd.outputs = append(cmd.outputs, Resolve(r.dir, r.value(at, redirect.Word, joining).Text))
		case redirect.Hdoc != nil:
			cmd.Input = r.heredoc(at, redirect)
		}
	}
	r.spend(at, 10+len(in.args))
	r.trace = append(r.trace, cmd)
	return cmd
}

func (r *run) heredoc(at place, redirect *syntax.Redirect) *Word {
	if len(redirect.Hdoc.Parts) == 0 {
		return &Word{}
	}
	w := Word{Text: redirect.Hdoc.Lit()}
	if !strings.ContainsAny(at.source.slice(redirect.Word), `'"\`) {
		w = r.value(at, redirect.Hdoc, joining)
	}
	w.Pos = at.source.Position(int(redirect.Hdoc.Pos().Offset()))
	return &w
}
