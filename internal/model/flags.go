package model

import (
	"regexp"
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
type flagSet struct{ flags []*flag }

type flag struct {
	name    string
	typ     *ir.Type
	value   *interp.Cell
	isGiven bool
}

func (s *flagSet) lookup(name interp.Value) *flag {
	key, _ := interp.DefaultText(name)
	for _, f := range s.flags {
		if f.name == key {
			return f
		}
	}
	return nil
}

// allFlags has every flag that was defined, the latest first, for a look-up through a parent command.
func (m *Process) allFlags() *flagSet { return interp.StateOf[flagSet](m.singleton("flags")) }

var (
	definesFlag = regexp.MustCompile(`^(Bool|Duration|Float\d+|U?[iI]nt\d*|String)(Var)?(P)?$`)
	getsFlag    = regexp.MustCompile(`^Get(Bool|Duration|Float\d+|U?[iI]nt\d*|String)$`)
)

// flags models flag and pflag. A flag has its value as soon as it is defined, so Parse has nothing to do.
func flags(c *call, _ string) (interp.Value, bool) {
	owner := c.recv
	if owner == nil {
		owner = c.singleton("flag.FlagSet")
	}
	if t := interp.TypeOf(owner); t != nil && !strings.HasSuffix(t.Named(), ".FlagSet") {
		return c.flagValue()
	}
	if strings.Contains(c.Callee, ".Value.") {
		return c.flagValue()
	}
	set, name := interp.StateOf[flagSet](owner), c.name()
	if parts := definesFlag.FindStringSubmatch(name); parts != nil {
		return c.defineFlag(set, parts[2] != "", parts[3] != ""), true
	}
	f := set.lookup(c.arg(0))
	if f == nil {
		f = c.allFlags().lookup(c.arg(0))
	}
	switch {
	case getsFlag.MatchString(name) && f != nil:
		return interp.Tuple{f.value.Value, nil}, true
	case name == "Lookup" && f != nil:
		return f.asValue(), true
	case name == "Set" && f != nil:
		f.set(c.arg(1))
		return interp.Success(), true
	case name == "VisitAll":
		for _, f := range slices.Clone(set.flags) {
			c.Apply(c.arg(0), f.asValue())
		}
		return nil, true
	case name == "Func" || name == "BoolFunc":
		key, _ := interp.DefaultText(c.arg(0))
		if text, isGiven := c.givenFlag(name == "BoolFunc", key); isGiven {
			c.Apply(c.arg(2), text)
			return nil, true
		}
	case name == "Var" || name == "VarP":
		key, _ := interp.DefaultText(c.arg(1))
		if text, isGiven := c.givenFlag(false, key); isGiven {
			_, followed := c.CallMethod(c.arg(0), "Set", c.Pos, text)
			return nil, followed
		}
	case name == "Changed" && f != nil:
		return setting(interp.BoolType, interp.String("true"), f.isGiven, interp.Bool(false)), true
	case name == "AddFlagSet" || name == "AddGoFlagSet":
		set.flags = append(set.flags, interp.StateOf[flagSet](c.arg(0)).flags...)
		return nil, true
	case name == "Args":
		return c.positional(), true
	case name == "Arg":
		if args, open := interp.Elements(c.positional()); !open {
			i, _ := interp.DefaultInt(c.arg(0))
			return append(args[min(max(int(i.Int), 0), len(args)):], interp.String(""))[0], true
		}
		return commandLine().Part("[]", interp.StringType), true
	}
	return nil, false
}

// asValue returns the flag.Flag that stands for f.
func (f *flag) asValue() interp.Value {
	found, inner := interp.NewUnknown(interp.PointerTo(interp.StructType("flag.Flag"))), interp.NewUnknown(interp.AnyType)
	found.Struct().State, inner.Struct().State = f, f
	found.Struct().Set("Name", interp.String(f.name))
	found.Struct().Set("Value", inner)
	found.Struct().Set("Changed", setting(interp.BoolType, interp.String("true"), f.isGiven, interp.Bool(false)))
	return found
}

// flagValue follows Set on a flag's Value.
func (c *call) flagValue() (interp.Value, bool) {
	f := interp.StateBehind[flag](c.recv)
	if f == nil || c.name() != "Set" {
		return nil, false
	}
	f.set(c.arg(0))
	return interp.Success(), true
}

// set gives the flag a value, unless that is only a variable that nobody has set.
func (f *flag) set(text interp.Value) {
	if usual, known := interp.DefaultText(text); !known || usual != "" || !interp.IsUnknown(text) {
		f.value.Value, f.isGiven = parseAs(f.typ, text), true
	}
}

// fillFlags is for a set of flags that is handed to a library, which may fill each from a variable named after it.
func (m *Process) fillFlags(v interp.Value) {
	t := interp.TypeOf(v)
	if t == nil || !strings.HasSuffix(t.Named(), "flag.FlagSet") {
		return
	}
	for _, f := range interp.StateOf[flagSet](v).flags {
		if text, ok := m.variableLike(f.name); ok && !f.isGiven {
			f.set(text)
		}
	}
}

func (c *call) defineFlag(set *flagSet, isVar, hasShort bool) interp.Value {
	f := &flag{value: &interp.Cell{}}
	i, t := 0, c.resultType(0)
	if isVar {
		i, t = 1, c.paramType(0)
		f.value = interp.Deref(c.arg(0), interp.NoType)
	}
	f.name, _ = interp.DefaultText(c.arg(i))
	short := ""
	if hasShort {
		i++
		short, _ = interp.DefaultText(c.arg(i))
	}
	if t.Elem != nil {
		t = t.Elem
	}
	f.typ = t
	var text interp.Value
	text, f.isGiven = c.givenFlag(t.Kind == ir.Bool, f.name, short)
	f.value.Value = setting(t, text, f.isGiven, c.arg(i+1))
	set.flags = append(set.flags, f)
	all := c.allFlags()
	all.flags = append([]*flag{f}, all.flags...)
	return f.value
}

// positional returns the arguments that are neither flags nor their values.
func (m *Process) positional() interp.Value {
	args := m.Scenario.Launch.Args
	if len(args) == 0 {
		return commandLine()
	}
	var words []interp.Value
	for i := 0; i < len(args); i++ {
		word := args[i].Text
		if !strings.HasPrefix(word, "-") {
			words = append(words, given(args[i]))
			continue
		}
		f := m.allFlags().lookup(interp.String(strings.TrimLeft(word, "-")))
		if f == nil {
			continue
		}
		if usual, _ := interp.DefaultOf(f.value.Value); !isBoolean(usual) {
			i++
		}
	}
	return interp.SliceOf(words...)
}

func isBoolean(v interp.Value) bool {
	s, ok := v.(interp.Scalar)
	return ok && s.Kind == ir.Bool
}
