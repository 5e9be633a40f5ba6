package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gracelint/gracelint/internal/finding"
)

func (c *Command) execEdit() *finding.Edit {
	switch {
	case c.at.evalIn == nil:
		return c.at.source.insert(c.offset, "exec ")
	case c.offset == 0:
		return c.at.evalIn.insert(c.at.evalOffset, "exec ")
	}
	return nil
}

// foregroundEdit returns the edit that makes exec app of a script's closing app & wait, where that is its only job.
func (r *run) foregroundEdit(c *Command) *finding.Edit {
	stmts := r.Source.file.Stmts
	if len(stmts) < 2 || !r.Source.whole || c.at.source != r.Source || r.Source.outline().jobs != 1 || !r.execIsSafe(c) {
		return nil
	}
	job, wait := stmts[len(stmts)-2], stmts[len(stmts)-1]
	call, isCall := job.Cmd.(*syntax.CallExpr)
	waits := slices.Contains([]string{"wait", "wait $!", `wait "$!"`}, r.Source.slice(wait))
	if !isCall || !job.Background || !waits || len(call.Args) == 0 || int(call.Args[0].Pos().Offset()) != c.offset || c.replaces {
		return nil
	}
	between := r.Source.Text[job.End().Offset():wait.Pos().Offset()]
	edit := r.Source.insert(c.offset, "exec "+strings.TrimRight(r.Source.Text[c.offset:job.Semicolon.Offset()], " \t"))
	if edit == nil || strings.TrimSpace(between) != "" {
		return nil
	}
	edit.End += int(wait.End().Offset()) - c.offset
	return edit
}

// waitEdit returns the edit that waits for a job right after the kill with which a trap stops it.
func (r *run) waitEdit(in invocation) *finding.Edit {
	stmt, words := in.at.statement, in.call.Args
	if len(r.jobs) != 1 || stmt == nil || stmt.Background || in.at.subshell || in.at.piped || in.at.looped || len(words) < 2 {
		return nil
	}
	// With the signal in a variable, the same line may also pass on one that stops nothing.
	if slices.ContainsFunc(words[:len(words)-1], func(w *syntax.Word) bool { return w.Lit() == "" }) {
		return nil
	}
	// The statement is the kill, or that with || true.
	if either, ok := stmt.Cmd.(*syntax.BinaryCmd); stmt != in.stmt && (!ok || either.Op != syntax.OrStmt || either.X != in.stmt) || in.at.inCondition {
		return nil
	}
	source, pid := in.at.source, in.at.source.slice(words[len(words)-1])
	text := "; wait " + pid
	if r.errExit {
		text += " || true"
	}
	end := len(strings.TrimRight(source.Text[:stmt.End().Offset()], "; \t"))
	if doc := r.Source.doc; source != r.Source && r.Source.whole && source.start.File == doc.Name {
		// The code of a trap can be edited where it stands in single quotes, as it is.
		start := doc.Offset(source.start.Line, source.start.Column)
		if strings.HasPrefix(string(doc.Data[start:]), "'"+source.Text+"'") {
			return &finding.Edit{File: doc.Name, Start: start + 1 + end, End: start + 1 + end, Text: text}
		}
	}
	if source != r.Source || !source.whole {
		return nil
	}
	return source.insert(end, text)
}

// renameSignal returns the edit that drops SIG from the names in a trap, if
// a shell that knew them would stop job i well.
func (r *run) renameSignal(i int, stay *Command, t trap) *finding.Edit {
	tolerant := *r.Script
	tolerant.Dialect = Ash
	again := newRun(&tolerant, r.reversed).start()
	doc := r.Source.doc
	if again.err != nil || len(again.trace) != len(r.trace) || !r.Source.whole || t.pos.File != doc.Name ||
		again.signalJob(i, slices.Index(r.trace, stay)).Fault != NoFault {
		return nil
	}
	edit := finding.Edit{File: doc.Name, Start: len(doc.Data)}
	for _, other := range stay.traps {
		if other.rejected == nil {
			continue
		}
		if other.pos.File != t.pos.File || other.pos.Line != t.pos.Line {
			return nil
		}
		start := doc.Offset(other.pos.Line, other.pos.Column)
		edit.Start, edit.End = min(edit.Start, start), max(edit.End, min(start+len(other.rejected.Text), len(doc.Data)))
	}
	names := string(doc.Data[edit.Start:edit.End])
	if edit.Text = strings.ReplaceAll(names, "SIG", ""); edit.Text == names {
		return nil
	}
	return &edit
}
