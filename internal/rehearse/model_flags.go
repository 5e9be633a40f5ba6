package rehearse

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
)

const pflag = "github.com/spf13/pflag"

func init() {
	byPackage["flag"] = flags
	byPackage[pflag] = flags
	libraryVariables["flag.CommandLine"] = func(m *machine) value { return &cell{v: m.singleton("flag.FlagSet")} }
	libraryVariables[pflag+".CommandLine"] = libraryVariables["flag.CommandLine"]
}

// A flagSet holds the flags of a flag.FlagSet or a pflag.FlagSet.
type flagSet struct{ flags []*flag }

type flag struct {
	name    string
	typ     *ir.Type
	value   *cell
	isGiven bool
}

func (s *flagSet) lookup(name value) *flag {
	key, _ := usualText(name)
	for _, f := range s.flags {
		if f.name == key {
			return f
		}
	}
	return nil
}

// allFlags has every flag that was defined, the latest first, for a look-up through a parent command.
func (m *machine) allFlags() *flagSet { return stateOf[flagSet](m.singleton("flags")) }

var (
	definesFlag = regexp.MustCompile(`^(Bool|Duration|Float\d+|U?[iI]nt\d*|String)(Var)?(P)?$`)
	getsFlag    = regexp.MustCompile(`^Get(Bool|Duration|Float\d+|U?[iI]nt\d*|String)$`)
)

// flags models flag and pflag. A flag has its value as soon as it is defined, so Parse has nothing to do.
func flags(c *call, _ string) (value, bool) {
	owner := c.recv
	if owner == nil {
		owner = c.singleton("flag.FlagSet")
	}
	if t := typeOf(owner); t != nil && !strings.HasSuffix(t.Named(), ".FlagSet") {
		return c.flagValue()
	}
	if strings.Contains(c.Callee, ".Value.") {
		return c.flagValue()
	}
	set, name := stateOf[flagSet](owner), c.name()
	if parts := definesFlag.FindStringSubmatch(name); parts != nil {
		return c.defineFlag(set, parts[2] != "", parts[3] != ""), true
	}
	f := set.lookup(c.arg(0))
	if f == nil {
		f = c.allFlags().lookup(c.arg(0))
	}
	switch {
	case getsFlag.MatchString(name) && f != nil:
		return tuple{f.value.v, nil}, true
	case name == "Lookup" && f != nil:
		return f.asValue(), true
	case name == "Set" && f != nil:
		f.set(c.arg(1))
		return success(), true
	case name == "VisitAll":
		for _, f := range slices.Clone(set.flags) {
			c.apply(c.arg(0), f.asValue())
		}
		return nil, true
	case name == "Func" || name == "BoolFunc":
		key, _ := usualText(c.arg(0))
		if text, isGiven := c.givenFlag(name == "BoolFunc", key); isGiven {
			c.apply(c.arg(2), text)
			return nil, true
		}
	case name == "Var" || name == "VarP":
		key, _ := usualText(c.arg(1))
		if text, isGiven := c.givenFlag(false, key); isGiven {
			_, followed := c.callMethod(c.arg(0), "Set", c.Pos, text)
			return nil, followed
		}
	case name == "Changed" && f != nil:
		return setting(boolType, text("true"), f.isGiven, boolean(false)), true
	case name == "AddFlagSet" || name == "AddGoFlagSet":
		set.flags = append(set.flags, stateOf[flagSet](c.arg(0)).flags...)
		return nil, true
	case name == "Args":
		return c.positional(), true
	case name == "Arg":
		if args, open := elements(c.positional()); !open {
			i, _ := usualNumber(c.arg(0))
			return append(args[min(max(int(i.n), 0), len(args)):], text(""))[0], true
		}
		return commandLine().part("[]", stringType), true
	}
	return nil, false
}

// asValue returns the flag.Flag that stands for f.
func (f *flag) asValue() value {
	found, inner := newUnknown(pointerTo(structType("flag.Flag"))), newUnknown(anyType)
	found.structure().state, inner.structure().state = f, f
	found.structure().set("Name", text(f.name))
	found.structure().set("Value", inner)
	found.structure().set("Changed", setting(boolType, text("true"), f.isGiven, boolean(false)))
	return found
}

// flagValue follows Set on a flag's Value.
func (c *call) flagValue() (value, bool) {
	f := stateBehind[flag](c.recv)
	if f == nil || c.name() != "Set" {
		return nil, false
	}
	f.set(c.arg(0))
	return success(), true
}

// set gives the flag a value, unless that is only a variable that nobody has set.
func (f *flag) set(text value) {
	if usual, known := usualText(text); !known || usual != "" || !isUnknown(text) {
		f.value.v, f.isGiven = parseAs(f.typ, text), true
	}
}

// fillFlags is for a set of flags that is handed to a library, which may fill each from a variable named after it.
func (m *machine) fillFlags(v value) {
	t := typeOf(v)
	if t == nil || !strings.HasSuffix(t.Named(), "flag.FlagSet") {
		return
	}
	for _, f := range stateOf[flagSet](v).flags {
		if text, ok := m.variableLike(f.name); ok && !f.isGiven {
			f.set(text)
		}
	}
}

func (c *call) defineFlag(set *flagSet, isVar, hasShort bool) value {
	f := &flag{value: &cell{}}
	i, t := 0, c.resultType(0)
	if isVar {
		i, t = 1, c.paramType(0)
		f.value = deref(c.arg(0), noType)
	}
	f.name, _ = usualText(c.arg(i))
	short := ""
	if hasShort {
		i++
		short, _ = usualText(c.arg(i))
	}
	if t.Elem != nil {
		t = t.Elem
	}
	f.typ = t
	var text value
	text, f.isGiven = c.givenFlag(t.Kind == ir.Bool, f.name, short)
	f.value.v = setting(t, text, f.isGiven, c.arg(i+1))
	set.flags = append(set.flags, f)
	all := c.allFlags()
	all.flags = append([]*flag{f}, all.flags...)
	return f.value
}

// positional returns the arguments that are neither flags nor their values.
func (m *machine) positional() value {
	args := m.scenario.Launch.Args
	if len(args) == 0 {
		return commandLine()
	}
	var words []value
	for i := 0; i < len(args); i++ {
		word := args[i].Text
		if !strings.HasPrefix(word, "-") {
			words = append(words, given(args[i]))
			continue
		}
		f := m.allFlags().lookup(text(strings.TrimLeft(word, "-")))
		if f == nil {
			continue
		}
		if usual, _ := usualOf(f.value.v); !isBoolean(usual) {
			i++
		}
	}
	return listOf(words...)
}

func isBoolean(v value) bool {
	s, ok := v.(scalar)
	return ok && s.kind == ir.Bool
}
