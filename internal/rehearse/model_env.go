package rehearse

import (
	"go/token"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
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
		"Environ": func(c *call) value {
			all := &list{open: true}
			for _, name := range slices.Sorted(maps.Keys(c.scenario.Launch.Env)) {
				all.cells = append(all.cells, &cell{v: binary(token.ADD, text(name+"="), c.variable(text(name)))})
			}
			return all
		},
		"Setenv": func(c *call) value {
			if name, ok := plain(c.arg(0)).(scalar); ok {
				c.env[name.s] = c.arg(1)
			}
			return c.results()
		},
	})
}

func commandLine() *unknown {
	return &unknown{typ: &ir.Type{Kind: ir.Slice, Elem: stringType}, fromCommandLine: true}
}

// given returns the text of an argument or a variable.
func given(s shutdown.Setting) value {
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

var notInName = regexp.MustCompile(`[^A-Z0-9]+`)

// variableLike returns the container's variable that code with no model may read for a setting
// of that name. Its value is unknown if the likeness could be chance, as with DB_TIMEOUT for "timeout".
func (m *machine) variableLike(name string) (value, bool) {
	words := notInName.ReplaceAllString(strings.ToUpper(splitWords(name, "_")), "_")
	var alike []string
	for variable := range m.scenario.Launch.Env {
		if words != "" && strings.HasSuffix("_"+variable, "_"+words) {
			alike = append(alike, variable)
		}
	}
	if len(alike) == 1 && (alike[0] == words || strings.Contains(words, "_")) {
		return m.setVariable(alike[0])
	}
	return newUnknown(stringType), len(alike) > 0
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
