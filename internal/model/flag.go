package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

// A flag is one option of a command line, whichever library defines it.
type flag struct {
	// names has the long name first.
	names []string
	typ   *ir.Type
	value *interp.Cell
	// isSwitch is true if it takes no argument.
	isSwitch bool
	// separator parts the items of a list within one argument.
	separator string
	// setter, if it is set, takes the text in the variable's place.
	setter func(c *call, text interp.Value)
	// target is what the setter changes, and view the flag.Flag that the program has been given for it. Both may be nil.
	target interp.Value
	view   *interp.Unknown

	// isGiven is true once something has set it, and onLine if that was the command line.
	isGiven, onLine bool
	// text is what it was last given.
	text interp.Value
	// early is the value that it got before any parser ran, in place of fallback.
	early, fallback interp.Value
}

func newFlag(t *ir.Type, value *interp.Cell, names ...string) *flag {
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	isSwitch := t.Kind == ir.Bool || t.Elem != nil && t.Elem.Kind == ir.Bool
	return &flag{names: names, typ: t, value: value, isSwitch: isSwitch}
}

func (f *flag) name() string {
	if len(f.names) == 0 {
		return ""
	}
	return f.names[0]
}

// label is what a message calls it.
func (f *flag) label() string {
	if f.name() == "" {
		return ""
	}
	return "--" + f.name()
}

// implied returns the value that the flag has when it stands alone, if it takes no argument.
func (f *flag) implied() (string, bool) {
	if f.view != nil {
		if text := textField(f.view.Struct(), "NoOptDefVal"); text != "" {
			return text, true
		}
	}
	return "true", f.isSwitch
}

// spellings returns the names that a flag may have been given. A library may take an underscore for a dash.
func spellings(name string) []string {
	return slices.Compact([]string{name, strings.ReplaceAll(name, "_", "-")})
}

// findFlag returns the first flag of that name.
func findFlag(flags []*flag, name string) *flag {
	for _, spelling := range spellings(name) {
		if i := slices.IndexFunc(flags, func(f *flag) bool { return slices.Contains(f.names, spelling) }); i >= 0 {
			return flags[i]
		}
	}
	return nil
}

// parseInto gives the flag's variable the value of text. With more, a list keeps its items.
func (c *call) parseInto(f *flag, text interp.Value, more bool) {
	switch {
	case f.setter != nil:
		f.setter(c, text)
	case f.typ.Kind == ir.Slice && c.ownMethod(f.typ, textMethods...) == nil:
		var list interp.Value
		if more {
			list = f.value.Value
		}
		f.value.Value = c.appendText(f.typ, list, text, f.separator)
	default:
		f.value.Value = c.fromText(f.typ, f.value.Value, text)
	}
}

// setFlag gives the flag a value, unless that is only a variable that nobody has set.
func (c *call) setFlag(f *flag, text interp.Value) {
	if usual, known := interp.DefaultText(text); !known || usual != "" || !interp.IsUnknown(text) {
		c.parseInto(f, text, f.onLine)
		f.isGiven, f.text, f.early = true, text, nil
		if f.view != nil {
			f.asValue()
		}
	}
}

// giveFlag sets a flag from the command line.
func (c *call) giveFlag(f *flag, text interp.Value) {
	if f.setter != nil && f.early != nil && spelling(f.text) == spelling(text) {
		// Its setter has had this value as it was defined.
		f.early, f.onLine = nil, true
	} else if c.takes(f.label(), text) {
		c.setFlag(f, text)
		f.onLine = true
	}
}

// defaultFlag gives a flag its defaults, which are text. With none, it usually keeps the value that it has.
func (c *call) defaultFlag(f *flag, defaults ...interp.Value) {
	for i, text := range defaults {
		c.parseInto(f, named(f.label(), usually(interp.StringType, text)), i > 0)
	}
	if len(defaults) == 0 && f.setter == nil {
		f.value.Value = c.soften(f, f.value.Value)
	}
}

// soften returns v as the value that f has unless it is given.
func (c *call) soften(f *flag, v interp.Value) interp.Value {
	switch {
	case f.typ.IsScalar():
		return named(f.label(), usually(f.typ, v))
	case f.typ.Kind == ir.Struct, c.Scenario.DefaultsFirst && c.isTextual(f.typ):
		return v
	}
	return named(f.label(), interp.NewUnknown(f.typ))
}

// flagFromVariables sets a flag from the first of the variables that is set.
func (c *call) flagFromVariables(f *flag, names ...string) {
	if text, ok := c.setVariable(names...); ok {
		c.setFlag(f, text)
	}
}

// wasGiven returns whether the flag is set, which a flag that is not given only usually is not.
func (f *flag) wasGiven() interp.Value {
	if f.isGiven {
		return interp.Bool(true)
	}
	return named(f.label(), usually(interp.BoolType, interp.Bool(false)))
}
