package dockerfile

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// The rules shell-form, shell-wrapper and script-no-exec ask the same
// question, and differ in where the shell's code is written.
func (r *shellRun) rule() finding.Rule {
	in := r.instructionOf(r.code)
	switch {
	case !r.script.Inline:
		return finding.ScriptNoExec
	case in != nil && in.shellForm:
		return finding.ShellForm
	case in == nil && len(r.running) > 0 && r.running[len(r.running)-1].fromFile:
		return finding.ScriptNoExec
	}
	return finding.ShellWrapper
}

// missing reports whether the image lacks the shell that is to run the code.
func (r *shellRun) missing() bool {
	return r.script.Inline && r.lookUp(r.shell.argv[0].Text, r.shell).certainty == absent
}

func (r *shellRun) isFault(b branch) bool {
	if r.shell.implied {
		return false
	}
	return r.missing() || b.Fault > shell.Unsure && (!b.Habit || r.rule() != finding.ScriptNoExec) && r.bypassOf(b) != bypassed
}

// finding returns the one finding for the faulty branches of a shell.
func (r *shellRun) finding(faulty []branch) (finding.Finding, bool) {
	if len(faulty) == 0 {
		return finding.Finding{}, false
	}
	b := faulty[max(slices.IndexFunc(faulty, func(b branch) bool { return !b.Habit }), 0)]
	f := finding.Finding{Rule: r.rule(), Severity: finding.SeverityError, Pos: r.instructionStart(b.Command.Pos), Fix: r.fix(faulty)}
	who := r.name()
	in := r.instructionOf(r.code)
	switch {
	case !r.script.Inline:
		who, f.Subject = "the script "+who, r.code.Base()
		if b.Fault >= shell.TrapRejected && b.Trap.IsValid() {
			f.Pos = b.Trap
		}
		f.Related = append(f.Related, finding.Related{Pos: r.placeOf(r.code), Message: "the script is started here"})
	case in != nil:
		f.Pos, f.Subject = in.pos, in.keyword
		if in.shellForm {
			who = "the shell-form " + in.keyword
		}
	case f.Rule == finding.ShellWrapper:
		f.Subject = r.override.Owner
		if r.file != nil && r.file.inline == nil && f.Pos.File == r.File {
			f.Subject = r.name()
		}
	default:
		f.Subject = r.name()
	}
	if start := r.placeOf(r.shell.argv[0]); r.script.Inline && start.IsValid() && (start.File != f.Pos.File || start.Line != f.Pos.Line) {
		f.Related = append(f.Related, finding.Related{Pos: start, Message: "the shell is started here"})
	}
	for _, other := range faulty {
		if pos := other.Command.Pos; in == nil || !r.script.Inline {
			if pos != f.Pos && !slices.ContainsFunc(f.Related, func(r finding.Related) bool { return r.Pos == pos }) {
				f.Related = append(f.Related, finding.Related{Pos: pos, Message: other.name() + " is started here"})
			}
		}
	}
	f.Message, f.Help = r.describe(who, b)
	if b.Habit && !r.missing() {
		f.Severity = finding.SeverityWarning
	}
	// A shell that is known to exec the command does no harm, and one that is written out is a choice.
	if f.Rule == finding.ShellWrapper && !r.missing() && r.script.Dialect != shell.AnyShell && b.Habit {
		f.Severity = finding.SeverityNote
	}
	if r.bypassOf(b) == maybeBypassed {
		f.Severity = min(f.Severity, finding.SeverityWarning)
		f.Related = append(f.Related, finding.Related{Pos: r.override.PreStop.Pos, Message: "no harm is done if this hook stops " + b.name()})
	}
	return f, true
}

// nameOf returns what a message calls a command.
func nameOf(argv []shell.Word) string {
	if len(argv) == 0 || argv[0].Unknown {
		return "the service"
	}
	return path.Base(argv[0].Text)
}

// name returns what a message calls the branch's command, past a launcher or shell at its start.
func (b branch) name() string {
	first := nameOf(b.Command.Args)
	_, isLauncher := launchers[first]
	if _, isShell := dialects[first]; isShell && len(b.end.via) > 0 && !strings.HasSuffix(b.end.via[0].Message, " -c") {
		return b.end.via[0].Message
	} else if isShell || isLauncher || first == "su" || first == "runuser" {
		return nameOf(b.end.argv)
	}
	return first
}

func signalName(s shutdown.Signal) string {
	return "SIG" + shell.SignalName(cmp.Or(s, shutdown.SIGTERM))
}

func (r *shellRun) describe(who string, b branch) (message, help string) {
	program, signal := b.name(), signalName(r.shell.stop.Signal)
	dialect, short := r.script.Dialect.String(), strings.TrimPrefix(signal, "SIG")
	loss := fmt.Sprintf("%s never gets %s and is killed when the grace period ends", program, signal)
	if b.Cut {
		loss = fmt.Sprintf("the shell exits on %s and %s is killed before it can finish", signal, program)
	}
	useExec := "put exec before the command, so that it takes the shell's place"
	if array, ok := r.execForm(); ok {
		useExec = "use the exec form: " + r.instructionOf(r.code).keyword + " " + array
	}
	forward := fmt.Sprintf(`start it with exec, or keep pid=$! and set trap 'kill -%s "$pid"; wait "$pid"' %[1]s before wait`, short)
	switch {
	case r.missing():
		return fmt.Sprintf("%s needs %s, which the image does not have, so %s never starts", who, r.shell.argv[0].Text, program),
			"name the program and its arguments as a list, with no shell"
	case b.Habit && r.script.Dialect == shell.AnyShell:
		return fmt.Sprintf("%s starts %s without exec: it gets %s only if the image's shell execs its last command by habit, as dash does not",
			who, program, signal), useExec
	case b.Habit:
		return fmt.Sprintf("%s starts %s without exec: it gets %s only because %s execs its last command by habit", who, program, signal, dialect), useExec
	}
	switch b.Fault {
	case shell.InPipeline:
		return fmt.Sprintf("%s runs %s in a pipeline, so %s", who, program, loss),
			"drop the pipe and start it with exec; in bash, exec COMMAND > >(tee FILE) keeps a log"
	case shell.InSubshell:
		return fmt.Sprintf("%s runs exec in a subshell, so %s", who, loss), "remove the parentheses"
	case shell.TrapDelayed:
		return fmt.Sprintf("%s has a trap, but a shell runs it only after the command in the foreground has ended, so %s", who, loss),
			"start it with exec, or run it with & and then wait"
	case shell.NoTrap:
		return fmt.Sprintf("%s runs %s in the background with no trap for %s, so %s", who, program, signal, loss), forward
	case shell.TrapRejected:
		return fmt.Sprintf("%s sets a trap for %s, a name that dash rejects, so %s", who, signal, loss), "write " + short + " for " + signal
	case shell.NotForwarded:
		return fmt.Sprintf("%s has a trap that does not pass %s on, so %s", who, signal, loss), forward
	case shell.NotAwaited:
		return fmt.Sprintf("%s passes %s on but then ends without waiting, so %s is killed before it can finish", who, signal, program),
			"wait for it in the trap, after kill: the signal interrupts the first wait"
	case shell.ErrExited:
		return fmt.Sprintf("%s passes %s on, but set -e ends it when the signal interrupts wait, so %s is killed before it can finish", who, signal, program),
			"wait for it in the trap, after kill"
	case shell.Killed:
		return fmt.Sprintf("%s answers %s with SIGKILL, so %s cannot finish its work", who, signal, program), forward
	}
	if b.Edit == nil && (b.Followed || b.Command.Repeated) {
		useExec = "make it the last command and start it with exec, or run it with &, forward the signal from a trap and wait"
	}
	if !b.Cut {
		loss = fmt.Sprintf("%s stays in front of it and never passes %s on", dialect, signal)
	}
	return fmt.Sprintf("%s starts %s without exec, so %s", who, program, loss), useExec
}

// fix returns the edits that get the shell out of the way on every faulty branch.
func (r *shellRun) fix(faulty []branch) *finding.Fix {
	if in := r.instructionOf(r.code); in != nil && in.file.inline != nil {
		return nil
	}
	if array, ok := r.execForm(); ok {
		return r.instructionOf(r.code).replaceArguments("Use the exec form", array)
	}
	if r.missing() {
		return nil
	}
	fix := &finding.Fix{Title: "Start " + faulty[0].name() + " with exec"}
	switch faulty[0].Fault {
	case shell.TrapRejected:
		fix.Title = "Name the signal without SIG"
	case shell.NotAwaited, shell.ErrExited:
		fix.Title = "Wait for " + faulty[0].name() + " in the trap"
	}
	for _, b := range faulty {
		if b.Edit == nil {
			return nil
		}
		if !slices.Contains(fix.Edits, *b.Edit) {
			fix.Edits = append(fix.Edits, *b.Edit)
		}
	}
	slices.SortFunc(fix.Edits, func(a, b finding.Edit) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Start-b.Start) })
	return fix
}

// execForm returns the JSON array that does the same as a shell-form instruction, if there is one.
func (r *shellRun) execForm() (string, bool) {
	in := r.instructionOf(r.code)
	if in == nil || !in.shellForm || !r.script.Inline {
		return "", false
	}
	fields, ok := r.script.Source.Fields()
	if !ok {
		return "", false
	}
	source := r.read(r.lookUp(fields[0], r.shell))
	switch {
	case r.missing():
	case len(in.words) != len([]string{"sh", "-c", "code"}) || in.words[1].Text != "-c": // SHELL does more than run it
		return "", false
	case !in.isOneLine(): // exec keeps the layout
		return "", false
	case source == nil && path.Ext(fields[0]) == ".sh", source != nil && !strings.HasPrefix(source.Text, "#!"): // only a shell runs a script with no #!
		return "", false
	}
	if in == r.cmd {
		return jsonArray(fields), r.missing() || !r.entrypointReadsCmd()
	}
	// In exec form an ENTRYPOINT would begin to get arguments, which it ignores now.
	given := r.cmd != nil || len(r.override.Cmd) > 0
	return jsonArray(fields), !given && (r.missing() || !in.file.hasCmd() && !r.override.ArgumentsElsewhere)
}

// entrypointReadsCmd reports whether what stands in front of CMD may do something else if its words change.
func (r *shellRun) entrypointReadsCmd() bool {
	if r.entrypoint == nil {
		return !r.base.known || r.base.server != ""
	}
	for i, w := range r.entrypoint.words {
		if _, isLauncher := launchers[w.Base()]; !isLauncher && (i == 0 || !strings.HasPrefix(w.Text, "-")) {
			return true
		}
	}
	return false
}

func (in *instruction) isOneLine() bool {
	return !slices.Contains(in.file.doc.Data[in.span.start:in.span.end], '\n')
}

func (in *instruction) replaceArguments(title, text string) *finding.Fix {
	if in.file.inline != nil {
		return nil
	}
	return &finding.Fix{Title: title, Edits: []finding.Edit{{File: in.file.Name, Start: in.span.args, End: in.span.end, Text: text}}}
}
