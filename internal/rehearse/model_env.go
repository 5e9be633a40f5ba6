package rehearse

import (
	"regexp"
	"strings"

	"github.com/gracelint/gracelint/internal/course"
	"github.com/gracelint/gracelint/internal/ir"
)

func init() {
	libraryVariables["os.Args"] = func(m *machine) value {
		if len(m.scenario.Launch.Args) == 0 {
			return commandLine()
		}
		args := []value{newUnknown(stringType)}
		for _, arg := range m.scenario.Launch.Args {
			args = append(args, given(arg))
		}
		return listOf(args...)
	}
	getenv := func(c *call) value { return c.variable(c.arg(0)) }
	register("os", models{
		"Getenv": getenv,
		"LookupEnv": func(c *call) value {
			v := getenv(c)
			return tuple{v, not(equal(v, text("")))}
		},
		"Setenv": func(c *call) value {
			if name, ok := plain(c.arg(0)).(scalar); ok {
				c.env[name.s] = c.arg(1)
			}
			return c.results()
		},
	})
	byPackage["flag"] = flags
	byPackage[pflag] = flags
	libraryVariables["flag.CommandLine"] = func(m *machine) value { return &cell{v: m.singleton("flag.FlagSet")} }
	libraryVariables[pflag+".CommandLine"] = libraryVariables["flag.CommandLine"]
}

const pflag = "github.com/spf13/pflag"

func commandLine() *unknown {
	return &unknown{typ: &ir.Type{Kind: ir.Slice, Elem: stringType}, fromCommandLine: true}
}

// given returns the text of an argument or a variable.
func given(s course.Setting) value {
	if s.Unknown {
		return newUnknown(stringType)
	}
	return scalar{kind: ir.String, s: s.Text, origin: origin{at: &s.Pos, setting: true}}
}

// variable returns an environment variable. One that is not given is unknown, and usually empty.
func (m *machine) variable(name value) value {
	key, known := usualText(name)
	if !known {
		return newUnknown(stringType)
	}
	if v, ok := m.givenVariable(key); ok {
		return v
	}
	m.env[key] = usually(stringType, text(""))
	return m.env[key]
}

// givenVariable returns a variable that the container or the program has set, or that has been read.
func (m *machine) givenVariable(name string) (value, bool) {
	if v, ok := m.env[name]; ok {
		return v, true
	}
	setting, ok := m.scenario.Launch.Env[name]
	if !ok {
		return nil, false
	}
	m.env[name] = given(setting)
	return m.env[name], true
}

// setVariable returns the first of the variables that is set to something.
func (m *machine) setVariable(names ...string) (value, bool) {
	for _, name := range names {
		if v, ok := m.givenVariable(name); ok {
			if usual, known := usualOf(v); !known || !isZero(usual) {
				return v, true
			}
		}
	}
	return nil, false
}

// givenFlag returns the last value that the arguments give a flag of one of those names.
func (m *machine) givenFlag(isBool bool, names ...string) (v value, found bool) {
	args := m.scenario.Launch.Args
	for i, arg := range args {
		word, rest, hasValue := strings.Cut(arg.Text, "=")
		for _, name := range names {
			if name == "" || word != "-"+name && word != "--"+name {
				continue
			}
			switch {
			case hasValue:
				arg.Text = rest
			case isBool:
				arg.Text = "true"
			case i+1 < len(args):
				arg = args[i+1]
			}
			v, found = given(arg), true
		}
	}
	return v, found
}

// parseAs converts the text of a setting to type t. Text that does not parse gives an unknown.
func parseAs(t *ir.Type, v value) value {
	var f parse
	switch {
	case t.IsDuration():
		f = parseDuration
	case t.Kind == ir.Int && t.Name != "":
		// A type of the user's may parse itself, as a duration for instance.
		f = parseDuration
	case t.Kind == ir.Int:
		f = parseInt
	case t.Kind == ir.Float:
		f = parseFloat
	case t.Kind == ir.Bool:
		f = parseBool
	case t.Kind == ir.String:
		return v
	default:
		return newUnknown(t)
	}
	return lift(t, func(s ...scalar) value { return f(s[0].s) }, v)
}

// setting returns the value of type t that text gives, if it is given, and else one that usually is fallback.
func setting(t *ir.Type, text value, isGiven bool, fallback value) value {
	if isGiven {
		return parseAs(t, text)
	}
	if s, ok := plain(fallback).(scalar); ok {
		s.setting = true
		fallback = s
	}
	return usually(t, fallback)
}

// A flagSet holds the flags of a flag.FlagSet or a pflag.FlagSet.
type flagSet struct{ flags []*flag }

type flag struct {
	name    string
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
		return nil, false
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
		found := newUnknown(c.resultType(0))
		found.structure().state = f
		return found, true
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
