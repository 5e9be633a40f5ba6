package model

import (
	"path"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
)

var stringsType = &ir.Type{Kind: ir.Slice, Elem: interp.StringType}

func init() {
	libraryVariables["os.Args"] = osArgs
	for _, pkg := range []string{"path", "path/filepath"} {
		register(pkg, models{"Base": baseName, "Dir": textFunc(path.Dir), "Ext": textFunc(path.Ext), "Clean": textFunc(path.Clean), "Join": joinPath})
	}
	register("path/filepath", models{"Abs": func(c *call) interp.Value {
		dir := c.Scenario.Launch.WorkingDir
		return interp.Tuple{interp.Lift(interp.StringType, func(s ...interp.Scalar) interp.Value {
			switch {
			case path.IsAbs(s[0].Text):
				return interp.String(path.Clean(s[0].Text))
			case dir == "":
				return nil
			}
			return limited(path.Join(dir, s[0].Text))
		}, c.arg(0)), interp.Success()}
	}})
	register("os", models{"Getwd": func(c *call) interp.Value {
		if dir := c.Scenario.Launch.WorkingDir; dir != "" {
			return interp.Tuple{interp.String(dir), interp.Success()}
		}
		return c.results()
	}})
}

func osArgs(m *Process) interp.Value {
	launch := m.Scenario.Launch
	var name interp.Value = interp.NewUnknown(interp.StringType)
	if launch.Name.Text != "" {
		name = given(launch.Name)
	}
	if len(launch.Args) > 0 || launch.Name.Text != "" && m.Scenario.DefaultsFirst {
		return interp.SliceOf(append([]interp.Value{name}, m.launchArguments()...)...)
	}
	line := m.commandLine()
	if launch.Name.Text != "" {
		line.Struct().Set("[0]", name)
	}
	return line
}

// baseName is path.Base. A program may choose what to do by its own name.
func baseName(c *call) interp.Value {
	base := textFunc(path.Base)(c)
	if u, ok := base.(*interp.Unknown); ok && u.FromCommandLine {
		c.words = append(c.words, u)
	}
	return base
}

// commandLine returns arguments that are not known.
func (m *Process) commandLine() *interp.Unknown {
	line := &interp.Unknown{Type: stringsType, FromCommandLine: true}
	m.words = append(m.words, line)
	return line
}

// concludeSettings adds to the command's name the words that guesses have found on the command line.
func (m *Process) concludeSettings() {
	add := func(v interp.Value) {
		if s, ok := interp.Unwrap(v).(interp.Scalar); ok && s.Text != "" && !strings.HasPrefix(s.Text, "-") {
			m.Command.Words = append(m.Command.Words, []string{s.Text})
		}
	}
	for _, line := range m.words {
		add(line)
		for range maxCommandDepth {
			for _, word := range line.Struct().Fields {
				add(word.Cell.Value)
			}
			line = line.Part("[:]", stringsType)
		}
	}
}

// partlyKnown is the callee of an argument with a placeholder in it, such as --timeout=$(SECRET). It holds the text.
const partlyKnown = "argument"

func (m *Process) launchArguments() []interp.Value {
	var args []interp.Value
	for _, arg := range m.Scenario.Launch.Args {
		v := given(arg)
		if u, ok := v.(*interp.Unknown); ok {
			u.Callee, u.Args = partlyKnown, []interp.Value{interp.String(arg.Text)}
		}
		args = append(args, v)
	}
	return args
}

// programArguments returns os.Args[1:].
func (c *call) programArguments() interp.Value {
	return afterName(c.Global("os.Args", stringsType).Value)
}

func afterName(args interp.Value) interp.Value {
	if values, open := interp.Elements(args); !open && len(values) > 0 {
		return interp.SliceOf(values[1:]...)
	}
	return args
}

// wordsOf returns the arguments that a parser is given. Where track of them was lost, they are taken to be the launch's.
func (m *Process) wordsOf(args interp.Value) (words []interp.Value, known bool) {
	words, open := interp.Elements(args)
	if open {
		return m.launchArguments(), len(m.Scenario.Launch.Args) > 0
	}
	return words, true
}

// spelling returns as much of an argument's text as is known.
func spelling(word interp.Value) string {
	if u, ok := interp.Unwrap(word).(*interp.Unknown); ok && u.Callee == partlyKnown {
		word = u.Args[0]
	}
	text, _ := interp.DefaultText(word)
	return text
}

// partOf returns the value that stands within an argument, as after "--name=".
func partOf(word interp.Value, text string) interp.Value {
	return interp.Lift(interp.StringType, func(...interp.Scalar) interp.Value { return interp.String(text) }, word)
}

// A syntax is how a library reads a command line.
type syntax struct {
	// clusters is true if one dash starts letters, as in -vt40s. Else one dash is as good as two.
	clusters bool
	// stops is true if the first argument that is no flag ends the flags.
	stops bool
	// negates is true if --no-name turns a switch off.
	negates bool
}

// A lineReader reads the arguments of one command line.
type lineReader struct {
	syntax
	rest []interp.Value
	// find returns the flag of that name, or nil. Give is told of each flag's value.
	find func(name string) *flag
	give func(f *flag, text interp.Value)
	// child reports whether a word names a command below the current one, and with enter goes there. It may be nil.
	child func(word string, enter bool) bool
}

// read returns the arguments that are neither flags, their values nor commands.
func (r *lineReader) read() []interp.Value {
	var positional []interp.Value
	for len(r.rest) > 0 {
		word := r.next()
		switch text := spelling(word); {
		case text == "--":
			return append(positional, r.rest...)
		case strings.HasPrefix(text, "--"), len(text) > 1 && text[0] == '-' && !r.clusters:
			r.long(word, strings.TrimLeft(text, "-"))
		case len(text) > 1 && text[0] == '-':
			r.letters(word, text[1:])
		case len(positional) == 0 && r.child != nil && r.child(text, true):
		case r.stops && !interp.IsUnknown(word):
			return append(append(positional, word), r.rest...)
		default:
			positional = append(positional, word)
		}
	}
	return positional
}

func (r *lineReader) next() interp.Value {
	word := r.rest[0]
	r.rest = r.rest[1:]
	return word
}

func (r *lineReader) long(word interp.Value, text string) {
	name, value, hasValue := strings.Cut(text, "=")
	f := r.find(name)
	if positive, negated := strings.CutPrefix(name, "no-"); f == nil && negated && r.negates {
		f, value, hasValue = r.find(positive), "false", true
	}
	switch {
	case f == nil && !hasValue:
		r.skipValue()
	case f == nil:
	case hasValue:
		r.give(f, partOf(word, value))
	default:
		r.giveNext(f, word)
	}
}

// giveNext gives a flag with no value of its own the next argument, unless it takes none.
func (r *lineReader) giveNext(f *flag, word interp.Value) {
	if value, alone := f.implied(); alone {
		r.give(f, partOf(word, value))
	} else if len(r.rest) > 0 {
		r.give(f, r.next())
	}
}

func (r *lineReader) letters(word interp.Value, text string) {
	for i := range text {
		f, value := r.find(text[i:i+1]), text[i+1:]
		if f == nil {
			if value == "" {
				r.skipValue()
			}
			return
		}
		if _, alone := f.implied(); value != "" && (!alone || value[0] == '=') {
			r.give(f, partOf(word, strings.TrimPrefix(value, "=")))
			return
		}
		r.giveNext(f, word)
	}
}

// skipValue passes over what may be the value of a flag whose definition was not seen.
func (r *lineReader) skipValue() {
	if len(r.rest) == 0 {
		return
	}
	if text := spelling(r.rest[0]); !strings.HasPrefix(text, "-") && (r.child == nil || !r.child(text, false)) {
		r.next()
	}
}

// takes notes that the run takes text for a setting, and reports false if it is to do without.
func (m *Process) takes(name string, text interp.Value) bool {
	s, ok := interp.Unwrap(text).(interp.Scalar)
	return !ok || s.At == nil || m.Scenario.Inputs.Use(name, *s.At)
}

// givenFlag returns the last value that the arguments give a flag of one of those names, whichever command it is for.
func (m *Process) givenFlag(isSwitch bool, names ...string) (v interp.Value, found bool) {
	args := m.Scenario.Launch.Args
	for i, arg := range args {
		word, rest, hasValue := strings.Cut(arg.Text, "=")
		for _, name := range names {
			if name == "" || word != "-"+name && word != "--"+name {
				continue
			}
			value := shutdown.Setting{Text: rest, Unknown: arg.Unknown, Pos: arg.Pos}
			if !hasValue && isSwitch {
				value.Text = "true"
			} else if !hasValue && i+1 < len(args) {
				value = args[i+1]
			}
			if m.takes(word, given(value)) {
				v, found = given(value), true
			}
		}
	}
	return v, found
}
