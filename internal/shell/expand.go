package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/gracelint/gracelint/internal/finding"
)

// unknownText stands for a value that has no name, and is unknown again if it is evaluated.
const unknownText = "$(_)"

func unknown() Word { return Word{Text: unknownText, Unknown: true} }

// A quoting says how the parts of a word are put together.
type quoting int

const (
	splitting quoting = iota // an argument
	joining                  // an assignment
	matching                 // a pattern, in which quoted text stands for itself
)

// An expansion gathers the fields of one word.
type expansion struct {
	*run
	at      place
	mode    quoting
	pos     finding.Position
	done    []Word
	text    strings.Builder
	current Word
	pieces  int
}

// fields expands the words of a command.
func (r *run) fields(at place, words []*syntax.Word) []Word {
	var fields []Word
	for _, w := range words {
		fields = append(fields, r.expand(at, w, splitting)...)
	}
	return fields
}

// value expands a word that stays in one piece.
func (r *run) value(at place, w *syntax.Word, mode quoting) Word {
	if fields := r.expand(at, w, mode); len(fields) > 0 {
		return fields[0]
	}
	return Word{}
}

func (r *run) expand(at place, w *syntax.Word, mode quoting) []Word {
	if w == nil || len(w.Parts) == 0 || !r.enter(at) {
		return nil
	}
	defer r.leave()
	e := expansion{run: r, at: at, mode: mode, pos: at.source.Position(int(w.Pos().Offset()))}
	e.parts(w.Parts, false)
	e.flush()
	return e.done
}

func (e *expansion) parts(parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if e.mode == matching && !quoted {
				e.add(Word{Text: part.Value}, false)
			} else {
				e.add(Word{Text: dropBackslashes(part.Value, quoted)}, quoted)
			}
		case *syntax.SglQuoted:
			e.add(Word{Text: part.Value, Unknown: part.Dollar && strings.Contains(part.Value, `\`)}, true)
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				e.add(Word{}, true)
			}
			e.parts(part.Parts, true)
		case *syntax.ParamExp:
			values, separate := e.parameter(e.at, part)
			e.addAll(values, quoted, separate)
		case *syntax.CmdSubst:
			e.addAll(e.substitute(e.at, part.Stmts), quoted, false)
		case *syntax.ArithmExp:
			e.add(e.arithmetic(e.at, part.X), true)
		default:
			e.add(unknown(), true)
		}
	}
}

// addAll adds the values of a variable, which stay separate in "$@".
func (e *expansion) addAll(values []Word, quoted, separate bool) {
	split := e.mode == splitting && !quoted
	if len(values) == 0 && quoted && !separate {
		e.add(Word{}, true)
	}
	for i, v := range values {
		switch {
		case i == 0:
		case split || separate && e.mode == splitting:
			e.flush()
		default:
			e.add(Word{Text: " "}, true)
		}
		if !split {
			e.add(v, quoted)
			continue
		}
		if v.Text == "" && v.Unknown {
			e.add(v, false)
		}
		e.current.assumed = e.current.assumed || v.assumed
		for n, field := range strings.Fields(v.Text) {
			if n > 0 || isSpace(v.Text[0]) {
				e.flush()
			}
			piece := v
			piece.Text = field
			piece.Unknown = v.Unknown && (strings.Contains(field, "$") || !strings.Contains(v.Text, "$"))
			e.add(piece, false)
		}
	}
}

func (e *expansion) add(w Word, quoted bool) {
	if w.Unknown && w.Text == "" {
		w.Text = unknownText
	}
	if !e.spend(e.at, 1+len(w.Text)/64) || e.text.Len()+len(w.Text) > MaxSize {
		w = unknown()
	}
	if e.mode == matching && quoted {
		w.Text = pattern.QuoteMeta(w.Text, 0)
	}
	e.text.WriteString(w.Text)
	e.current.Unknown = e.current.Unknown || w.Unknown
	e.current.assumed = e.current.assumed || w.assumed
	if w.SetAt.IsValid() {
		e.current.SetAt = w.SetAt
	} else if w.Pos.IsValid() {
		e.current.SetAt = w.Pos
	}
	// A value that is handed on whole keeps its place.
	if e.pieces++; e.pieces == 1 && w.Pos.IsValid() {
		e.current.Pos = w.Pos
	} else {
		e.current.Pos = e.pos
	}
}

func (e *expansion) flush() {
	if e.pieces > 0 {
		e.current.Text = e.text.String()
		e.done = append(e.done, e.current)
	} else if e.current.assumed {
		e.done = append(e.done, Word{Pos: e.pos, Text: vanished, assumed: true})
	}
	e.text.Reset()
	e.current, e.pieces = Word{}, 0
}

// vanished is the text of an unquoted variable that is not set: it is no
// argument, unless somebody sets it. No real argument can hold this byte.
const vanished = "\x00"

func isVanished(w Word) bool { return w.Text == vanished }

func present(words []Word) []Word { return slices.DeleteFunc(slices.Clone(words), isVanished) }

func dropBackslashes(s string, quoted bool) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (!quoted || strings.IndexByte("$`\"\\", s[i+1]) >= 0) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// substitute gives the output of $(...) for the few commands with which
// scripts find their own folder, a program or their jobs, or count.
func (r *run) substitute(at place, stmts []*syntax.Stmt) []Word {
	var calls [][]Word
	for len(stmts) > 0 && len(calls) < 3 {
		switch cmd := stmts[0].Cmd.(type) {
		case *syntax.CallExpr:
			calls = append(calls, present(r.fields(at, cmd.Args)))
			stmts = stmts[1:]
		case *syntax.BinaryCmd:
			if cmd.Op != syntax.AndStmt || !r.spend(at, len(stmts)) {
				return []Word{unknown()}
			}
			stmts = append([]*syntax.Stmt{cmd.X, cmd.Y}, stmts[1:]...)
		default:
			return []Word{unknown()}
		}
	}
	dir := r.dir
	if len(calls) == 2 && len(calls[0]) > 1 && calls[0][0].Text == "cd" {
		dir = Resolve(dir, calls[0][len(calls[0])-1].Text)
		calls = calls[1:]
	}
	if len(calls) != 1 || len(calls[0]) == 0 {
		return []Word{unknown()}
	}
	name, last := calls[0][0].Text, calls[0][len(calls[0])-1]
	switch name {
	case "pwd":
		last = Word{Text: dir, Unknown: strings.Contains(dir, "$")}
	case "dirname":
		last.Text = path.Dir(last.Text)
	case "basename":
		if len(calls[0]) != 2 {
			last = unknown()
		}
		last.Text = last.Base()
	case "realpath", "readlink":
		last.Text = Resolve(dir, last.Text)
	case "which":
		last.assumed = true
	case "jobs":
		return r.jobIDs()
	case "seq":
		return sequence(calls[0][1:])
	default:
		last = unknown()
	}
	return []Word{last}
}

// sequence gives the output of seq LAST or seq FIRST LAST, if a loop can go through all of it.
func sequence(args []Word) []Word {
	if len(args) == 1 {
		args = []Word{number(1), args[0]}
	}
	if len(args) != 2 {
		return []Word{unknown()}
	}
	first, hasFirst := integer(args[0])
	last, hasLast := integer(args[1])
	if !hasFirst || !hasLast || first < 0 || last > maxLaps {
		return []Word{unknown()}
	}
	var numbers []Word
	for n := first; n <= last; n++ {
		numbers = append(numbers, number(n))
	}
	return numbers
}
