package model

import (
	"go/token"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// settingsState is what a process knows of its settings.
type settingsState struct {
	// env holds the variables that have been read or set, and unset marks those that have only been read.
	env   map[string]interp.Value
	unset map[string]bool
	// overloaded is a file that is not known, and may have replaced any variable.
	overloaded *timeline.Loss
	// words are the unknowns that stand for the command line, or for a word of it.
	words []*interp.Unknown
	// decoding holds the variables whose own Unmarshal method is running.
	decoding map[*interp.Cell]bool
	// allFlags has the latest flag of each name, for a set whose making was not followed.
	allFlags map[string]*flag
	// levels has the command behind each context of urfave/cli.
	levels map[*interp.Struct]*command
}

func newSettingsState() settingsState {
	return settingsState{
		env: map[string]interp.Value{}, unset: map[string]bool{},
		decoding: map[*interp.Cell]bool{}, levels: map[*interp.Struct]*command{}, allFlags: map[string]*flag{},
	}
}

func init() {
	getenv := func(c *call) interp.Value { return c.variable(c.arg(0)) }
	register("os", models{
		"Getenv": getenv, "LookupEnv": lookupEnv, "Environ": environ,
		"Setenv": func(c *call) interp.Value {
			if name, ok := interp.Unwrap(c.arg(0)).(interp.Scalar); ok {
				c.setenv(name.Text, c.arg(1))
			} else {
				c.loseVariables(c.unfollowedFile(), false)
			}
			return c.results()
		},
		"ExpandEnv": func(c *call) interp.Value { return c.expand(c.arg(0), c.variable) },
		"Expand": func(c *call) interp.Value {
			return c.expand(c.arg(0), func(name interp.Value) interp.Value { return c.Apply(c.arg(1), name) })
		},
		"Executable":  executable,
		"UserHomeDir": func(c *call) interp.Value { return interp.Tuple{c.variable(interp.String("HOME")), interp.Success()} },
	})
}

// executable is os.Executable. It follows links, so a name that is no path does not tell it.
func executable(c *call) interp.Value {
	name := c.Scenario.Launch.Name
	if name.Unknown || !path.IsAbs(name.Text) {
		return c.results()
	}
	return interp.Tuple{interp.WithDefault(interp.StringType, given(name)), interp.Success()}
}

func lookupEnv(c *call) interp.Value {
	v := c.variable(c.arg(0))
	if name, known := interp.DefaultText(c.arg(0)); known && !c.unset[name] {
		return interp.Tuple{v, interp.Bool(true)}
	}
	return interp.Tuple{v, interp.Not(interp.Equal(v, interp.String("")))}
}

func environ(c *call) interp.Value {
	all := &interp.Slice{Open: true}
	for _, name := range c.variablesWithPrefix("") {
		value := c.variable(interp.String(name))
		all.Cells = append(all.Cells, &interp.Cell{Value: interp.Binary(token.ADD, interp.String(name+"="), value)})
	}
	return all
}

// variablesWithPrefix returns the names of those that the container or the program has set, sorted.
func (m *Process) variablesWithPrefix(prefix string) []string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(m.env)), func(name string) bool { return m.unset[name] || !strings.HasPrefix(name, prefix) })
	names = append(names, m.Scenario.Inputs.VariablesWithPrefix(prefix)...)
	slices.Sort(names)
	return slices.Compact(names)
}

// notKnown stands in a file's text for a variable whose value is not known.
const notKnown = "\ue000"

// expand is os.Expand. In a file, a variable that is not known spoils only the value that it stands in.
func (c *call) expand(text interp.Value, lookup func(name interp.Value) interp.Value) interp.Value {
	f, isFileOrText := c.fileBehind(text)
	s := f.text
	if f.presence != shutdown.Present {
		if isFileOrText {
			return f.content()
		}
		return interp.NewUnknown(interp.StringType)
	}
	size, origin := 0, s.Origin
	expanded := os.Expand(s.Text, func(name string) string {
		c.Spend(1)
		v := lookup(interp.String(name))
		usual, _ := interp.DefaultOf(v)
		value, known := usual.(interp.Scalar)
		if size += len(value.Text); !known || interp.IsUnknown(v) && !c.Scenario.DefaultsFirst || size > interp.MaxTextLength<<4 {
			return notKnown
		}
		if !isWholeFile(s) && value.At != nil {
			origin = value.Origin
		}
		return value.Text
	})
	if !isWholeFile(s) && strings.Contains(expanded, notKnown) {
		return interp.NewUnknown(interp.StringType)
	}
	return interp.Scalar{Kind: ir.String, Text: expanded, Origin: origin}
}

// given returns the text of an argument or a variable.
func given(s shutdown.Setting) interp.Value {
	if s.Unknown {
		return interp.NewUnknown(interp.StringType)
	}
	return interp.Scalar{Kind: ir.String, Text: s.Text, Origin: interp.Origin{At: &s.Pos, Setting: true}}
}

// named has messages call v, if it is unknown, by the name of its flag or variable.
func named(name string, v interp.Value) interp.Value {
	if u, ok := v.(*interp.Unknown); ok && name != "" {
		u.Setting = name
	}
	return v
}

func (m *Process) setenv(name string, v interp.Value) { m.env[name], m.unset[name] = v, false }

// variable returns an environment variable. One that is not given is unknown, and usually empty.
func (m *Process) variable(name interp.Value) interp.Value {
	key, known := interp.DefaultText(name)
	if !known {
		return interp.NewUnknown(interp.StringType)
	}
	if v, ok := m.givenVariable(key); ok {
		return v
	}
	if m.env[key] == nil {
		usual := ""
		if key == "HOME" {
			// The container's runtime sets it, for a user who is most often root.
			usual = "/root"
		}
		m.env[key], m.unset[key] = named(key, interp.WithDefault(interp.StringType, interp.String(usual))), true
	}
	return m.env[key]
}

// givenVariable returns a variable that the container or the program has set.
func (m *Process) givenVariable(name string) (interp.Value, bool) {
	if v, ok := m.env[name]; ok {
		return v, !m.unset[name]
	}
	setting, ok := m.Scenario.Inputs.Variable(name)
	if !ok {
		return nil, false
	}
	v := given(setting)
	if m.overloaded != nil {
		v = m.overridable(interp.StringType, v, *m.overloaded)
	}
	m.env[name] = named(name, v)
	return m.env[name], true
}

// setVariable returns the first of the variables that is set to something.
func (m *Process) setVariable(names ...string) (interp.Value, bool) {
	for _, name := range names {
		if name == "" {
			continue
		}
		if v, ok := m.givenVariable(name); ok {
			if usual, known := interp.DefaultOf(v); !known || !interp.IsZero(usual) {
				return v, true
			}
		}
	}
	return nil, false
}

// variableName spells a setting's name as a variable's: "http.drainTimeout" is HTTP_DRAIN_TIMEOUT.
func variableName(name string) string {
	words := strings.FieldsFunc(splitWords(name, "_"), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.ToUpper(strings.Join(words, "_"))
}

// variableLike returns the container's variable that code which is not followed may read for a setting
// of that name. Its value is unknown if the likeness could be chance, as with DB_TIMEOUT for "timeout".
func (m *Process) variableLike(name string) (interp.Value, bool) {
	if m.Scenario.Inputs == nil {
		return nil, false
	}
	words := variableName(name)
	alike := slices.DeleteFunc(m.Scenario.Inputs.VariablesWithSuffix(words), func(variable string) bool {
		return words == "" || !strings.HasSuffix("_"+variable, "_"+words)
	})
	if len(alike) == 1 && (alike[0] == words || strings.Contains(words, "_")) {
		return m.setVariable(alike[0])
	}
	return interp.NewUnknown(interp.StringType), len(alike) > 0
}
