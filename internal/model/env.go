package model

import (
	"go/token"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// settingsState is what a process knows of its settings.
type settingsState struct {
	env map[string]interp.Value
}

func newSettingsState() settingsState { return settingsState{env: map[string]interp.Value{}} }

func init() {
	libraryVariables["os.Args"] = func(m *Process) interp.Value {
		if len(m.Scenario.Launch.Args) == 0 {
			return commandLine()
		}
		args := []interp.Value{interp.NewUnknown(interp.StringType)}
		for _, arg := range m.Scenario.Launch.Args {
			args = append(args, given(arg))
		}
		return interp.SliceOf(args...)
	}
	getenv := func(c *call) interp.Value { return c.variable(c.arg(0)) }
	register("os", models{
		"Getenv": getenv,
		"LookupEnv": func(c *call) interp.Value {
			v := getenv(c)
			return interp.Tuple{v, interp.Not(interp.Equal(v, interp.String("")))}
		},
		"Environ": func(c *call) interp.Value {
			all := &interp.Slice{Open: true}
			for _, name := range slices.Sorted(maps.Keys(c.Scenario.Launch.Env)) {
				all.Cells = append(all.Cells, &interp.Cell{Value: interp.Binary(token.ADD, interp.String(name+"="), c.variable(interp.String(name)))})
			}
			return all
		},
		"Setenv": func(c *call) interp.Value {
			if name, ok := interp.Unwrap(c.arg(0)).(interp.Scalar); ok {
				c.env[name.Text] = c.arg(1)
			}
			return c.results()
		},
	})
}

func commandLine() *interp.Unknown {
	return &interp.Unknown{Type: &ir.Type{Kind: ir.Slice, Elem: interp.StringType}, FromCommandLine: true}
}

// given returns the text of an argument or a variable.
func given(s shutdown.Setting) interp.Value {
	if s.Unknown {
		return interp.NewUnknown(interp.StringType)
	}
	return interp.Scalar{Kind: ir.String, Text: s.Text, Origin: interp.Origin{At: &s.Pos, Setting: true}}
}

// variable returns an environment variable. One that is not given is unknown, and usually empty.
func (m *Process) variable(name interp.Value) interp.Value {
	key, known := interp.DefaultText(name)
	if !known {
		return interp.NewUnknown(interp.StringType)
	}
	if v, ok := m.givenVariable(key); ok {
		return v
	}
	m.env[key] = interp.WithDefault(interp.StringType, interp.String(""))
	return m.env[key]
}

// givenVariable returns a variable that the container or the program has set, or that has been read.
func (m *Process) givenVariable(name string) (interp.Value, bool) {
	if v, ok := m.env[name]; ok {
		return v, true
	}
	setting, ok := m.Scenario.Launch.Env[name]
	if !ok {
		return nil, false
	}
	m.env[name] = given(setting)
	return m.env[name], true
}

// setVariable returns the first of the variables that is set to something.
func (m *Process) setVariable(names ...string) (interp.Value, bool) {
	for _, name := range names {
		if v, ok := m.givenVariable(name); ok {
			if usual, known := interp.DefaultOf(v); !known || !interp.IsZero(usual) {
				return v, true
			}
		}
	}
	return nil, false
}

var notInName = regexp.MustCompile(`[^A-Z0-9]+`)

// variableLike returns the container's variable that code with no model may read for a setting
// of that name. Its value is unknown if the likeness could be chance, as with DB_TIMEOUT for "timeout".
func (m *Process) variableLike(name string) (interp.Value, bool) {
	words := notInName.ReplaceAllString(strings.ToUpper(splitWords(name, "_")), "_")
	var alike []string
	for variable := range m.Scenario.Launch.Env {
		if words != "" && strings.HasSuffix("_"+variable, "_"+words) {
			alike = append(alike, variable)
		}
	}
	if len(alike) == 1 && (alike[0] == words || strings.Contains(words, "_")) {
		return m.setVariable(alike[0])
	}
	return interp.NewUnknown(interp.StringType), len(alike) > 0
}

// givenFlag returns the last value that the arguments give a flag of one of those names.
func (m *Process) givenFlag(isBool bool, names ...string) (v interp.Value, found bool) {
	args := m.Scenario.Launch.Args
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
func parseAs(t *ir.Type, v interp.Value) interp.Value {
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
		return interp.NewUnknown(t)
	}
	return interp.Lift(t, func(s ...interp.Scalar) interp.Value { return f(s[0].Text) }, v)
}

// setting returns the value of type t that text gives, if it is given, and else one that usually is fallback.
func setting(t *ir.Type, text interp.Value, isGiven bool, fallback interp.Value) interp.Value {
	if isGiven {
		return parseAs(t, text)
	}
	if s, ok := interp.Unwrap(fallback).(interp.Scalar); ok {
		s.Setting = true
		fallback = s
	}
	return interp.WithDefault(t, fallback)
}
