package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

const pflag = "github.com/spf13/pflag"

func init() {
	byPackage["flag"] = flags
	byPackage[pflag] = flags
	libraryVariables["flag.CommandLine"] = func(m *Process) interp.Value { return &interp.Cell{Value: m.singleton("flag.FlagSet")} }
	libraryVariables[pflag+".CommandLine"] = libraryVariables["flag.CommandLine"]
}

// A flagSet holds the flags of a flag.FlagSet or a pflag.FlagSet.
type flagSet struct {
	flags []*flag
	// positional are the other arguments, once it has been parsed.
	positional interp.Value
}

func (s *flagSet) add(flags ...*flag) {
	for _, f := range flags {
		if findFlag(s.flags, f.name()) == nil {
			s.flags = append(s.flags, f)
		}
	}
}

func (m *Process) globalFlags() *flagSet { return interp.StateOf[flagSet](m.singleton("flag.FlagSet")) }

func (m *Process) lookupFlag(set *flagSet, name interp.Value) *flag {
	key, _ := interp.DefaultText(name)
	if f := findFlag(set.flags, key); f != nil {
		return f
	}
	return m.allFlags[key]
}

// flags follows flag and pflag.
func flags(c *call, _ string) (interp.Value, bool) {
	set := c.globalFlags()
	if c.recv != nil {
		if t := interp.TypeOf(c.recv); t != nil && !strings.HasSuffix(t.Named(), ".FlagSet") || strings.Contains(c.Callee, ".Value.") {
			return c.flagValue()
		}
		set = interp.StateOf[flagSet](c.recv)
	}
	switch name := c.name(); name {
	case "Parse":
		args := c.arg(0)
		if c.recv == nil {
			args = c.programArguments()
		}
		c.parseFlagSet(set, args, syntax{clusters: strings.HasPrefix(c.Callee, pflag), stops: !strings.HasPrefix(c.Callee, pflag)})
		return c.results(), true
	case "Visit", "VisitAll":
		for _, f := range slices.Clone(set.flags) {
			if f.isGiven || name == "VisitAll" {
				c.Apply(c.arg(0), f.asValue())
			}
		}
		return nil, true
	case "AddFlagSet", "AddGoFlagSet":
		set.add(interp.StateOf[flagSet](c.arg(0)).flags...)
		return nil, true
	case "AddFlag", "AddGoFlag":
		if f := interp.StateBehind[flag](c.arg(0)); f != nil {
			set.add(f)
		}
		return nil, true
	case "Args", "Arg", "NArg":
		return c.positionalArgument(c.positionalOf(set), name), true
	case "Func", "BoolFunc", "Var", "VarP", "TextVar":
		return nil, c.defineCustomFlag(set)
	case "Lookup", "Set", "Changed":
		return c.useFlag(c.lookupFlag(set, c.arg(0)))
	}
	if strings.HasPrefix(c.name(), "Get") && len(c.sig.Results) == 2 {
		if f := c.lookupFlag(set, c.arg(0)); f != nil {
			return interp.Tuple{f.value.Value, nil}, true
		}
	}
	return c.defineFlag(set)
}

func (c *call) useFlag(f *flag) (interp.Value, bool) {
	switch {
	case f == nil:
		return nil, false
	case c.name() == "Lookup":
		return f.asValue(), true
	case c.name() == "Changed":
		return f.wasGiven(), true
	}
	c.setFlag(f, c.arg(1))
	return interp.Success(), true
}

// asValue returns the flag.Flag that stands for f.
func (f *flag) asValue() interp.Value {
	if f.view == nil {
		f.view = interp.NewUnknown(interp.PointerTo(interp.StructType("flag.Flag")))
		inner := interp.NewUnknown(interp.AnyType)
		f.view.Struct().State, inner.Struct().State = f, f
		f.view.Struct().Set("Name", interp.String(f.name()))
		f.view.Struct().Set("Value", inner)
	}
	f.view.Struct().Set("Changed", f.wasGiven())
	return f.view
}

// flagValue follows the methods of a flag's Value.
func (c *call) flagValue() (interp.Value, bool) {
	switch f := interp.StateBehind[flag](c.recv); {
	case f == nil:
	case c.name() == "Set":
		c.setFlag(f, c.arg(0))
		return interp.Success(), true
	case c.name() == "String":
		return formatAs(f.typ, f.value.Value), true
	}
	return nil, false
}

// fillFlags is for a set of flags that is handed to a library, which may fill each from a variable named after it, or from a file.
func (c *call) fillFlags(v interp.Value) {
	c.loseStore(v)
	t := interp.TypeOf(v)
	if t == nil || !strings.HasSuffix(t.Named(), "flag.FlagSet") {
		return
	}
	flags := interp.StateOf[flagSet](v).flags
	fromFile := slices.ContainsFunc(flags, func(f *flag) bool { return c.namesConfiguration(f.value.Value) }) || c.namesConfiguration(interp.Tuple(c.args))
	for _, f := range flags {
		if text, ok := c.variableLike(f.name()); ok && !f.isGiven {
			c.setFlag(f, text)
		}
		if fromFile && !f.isGiven {
			c.mayOverride(f, c.unfollowedFile())
		}
	}
}

// defineFlag follows a call such as Duration or DurationVarP. The signature tells it: a pointer, a name, a default and the usage.
func (c *call) defineFlag(set *flagSet) (interp.Value, bool) {
	pointer, cell, args := c.resultType(0), &interp.Cell{}, c.args
	if len(c.sig.Results) == 0 && len(args) > 0 {
		pointer, cell, args = c.paramType(0), interp.Deref(args[0], interp.NoType), args[1:]
	}
	if pointer.Kind != ir.Pointer || pointer.Elem == nil || len(args) < 3 || len(args) > 4 || c.paramType(len(c.args)-2).Key() != pointer.Elem.Key() ||
		!c.isTextual(pointer.Elem) || strings.HasPrefix(c.name(), "Count") {
		return nil, false
	}
	f := newFlag(pointer.Elem, cell, texts(args[:len(args)-2])...)
	if strings.Contains(c.name(), "Slice") {
		f.separator = ","
	}
	f.fallback = c.soften(f, args[len(args)-2])
	f.value.Value = f.fallback
	c.addFlag(set, f)
	return f.value, true
}

// defineCustomFlag follows a flag that the user's own code sets, and reports whether it is known what that gets.
func (c *call) defineCustomFlag(set *flagSet) bool {
	target, names, method := c.arg(0), c.from(1), "Set"
	switch c.name() {
	case "Func", "BoolFunc":
		target, names = c.arg(2), c.args
	case "TextVar":
		method = "UnmarshalText"
		fallback := interp.Unwrap(c.arg(2))
		if pointer, ok := fallback.(*interp.Cell); ok {
			fallback = pointer.Value
		}
		interp.Deref(target, interp.NoType).Value = c.CopyOf(fallback)
	}
	names = names[:min(len(names), 1+strings.Count(c.name(), "VarP"))]
	f := newFlag(interp.NoType, &interp.Cell{Value: interp.NewUnknown(interp.NoType)}, texts(names)...)
	f.setter = func(c *call, text interp.Value) { c.setThrough(target, method, text) }
	f.target, f.isSwitch = target, c.name() == "BoolFunc" || c.isSwitchValue(target)
	c.addFlag(set, f)
	return f.isGiven || c.Scenario.DefaultsFirst
}

func (c *call) isSwitchValue(v interp.Value) bool {
	answer, _ := c.CallMethod(v, "IsBoolFlag", c.Pos)
	truth, _ := interp.TruthOf(answer)
	return truth
}

// setThrough hands text to a function, or to a method of target.
func (c *call) setThrough(target interp.Value, method string, text interp.Value) {
	if isFunc(target) {
		c.Apply(target, text)
	} else if _, followed := c.CallMethod(target, method, c.Pos, text); !followed {
		cell, t := interp.Deref(target, interp.NoType), interp.TypeOf(target)
		if cell.Value = interp.NewUnknown(interp.NoType); t != nil && t.Elem != nil {
			cell.Value = parseAs(t.Elem, text)
		}
	}
}

// addFlag gives a new flag the launch's value at once, as the call that parses it may never be seen.
func (c *call) addFlag(set *flagSet, f *flag) {
	if text, ok := c.givenFlag(f.isSwitch, f.names...); ok {
		c.setFlag(f, text)
		f.early = f.value.Value
	}
	set.flags = append(set.flags, f)
	for _, name := range f.names {
		c.allFlags[name] = f
	}
}

// unsetEarly takes back what addFlag gave, now that a parser has the say.
func unsetEarly(flags []*flag) {
	for _, f := range flags {
		if f.early != nil && f.setter == nil {
			if f.value.Value == f.early {
				f.value.Value = f.fallback
			}
			f.early, f.isGiven = nil, false
		}
	}
}

func (c *call) parseFlagSet(set *flagSet, args interp.Value, s syntax) {
	words, known := c.wordsOf(args)
	if !known {
		return
	}
	if _, open := interp.Elements(args); open {
		// These may be the arguments that follow a command's name.
		s.stops = false
	}
	if len(words) > 0 {
		unsetEarly(set.flags)
	}
	r := lineReader{syntax: s, rest: words, give: c.giveFlag, find: func(name string) *flag { return findFlag(set.flags, name) }}
	set.positional = interp.SliceOf(r.read()...)
}

// positionalOf returns the arguments that are neither flags nor their values.
func (c *call) positionalOf(set *flagSet) interp.Value {
	if set.positional != nil {
		return set.positional
	}
	if len(c.Scenario.Launch.Args) == 0 {
		set.positional = c.commandLine()
		return set.positional
	}
	r := lineReader{rest: c.launchArguments(), give: func(*flag, interp.Value) {}, find: func(name string) *flag { return c.allFlags[name] }}
	return interp.SliceOf(r.read()...)
}

// positionalArgument answers Args, Arg and NArg.
func (c *call) positionalArgument(all interp.Value, name string) interp.Value {
	args, open := interp.Elements(all)
	i, _ := interp.DefaultInt(c.arg(0))
	switch {
	case name == "Args":
		return all
	case open && name == "NArg":
		return &interp.Unknown{Type: interp.IntType, FromCommandLine: true}
	case open:
		return interp.StructOf(all).Field("["+spelling(formatAs(nil, i))+"]", interp.StringType).Value
	case name == "NArg":
		return interp.Int(len(args))
	}
	return append(args[min(max(int(i.Int), 0), len(args)):], interp.String(""))[0]
}
