package model

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

// anyInteger stands for a type that is only known to be an integer or a duration.
var anyInteger = &ir.Type{Kind: ir.Int, Name: "integer"}

// parseAs converts the text of a setting to type t. Text that does not parse gives an unknown.
func parseAs(t *ir.Type, v interp.Value) interp.Value {
	var f parse
	switch {
	case t == anyInteger:
		f = func(text string) interp.Value {
			if n := parseInt(text); n != nil {
				return n
			}
			return parseDuration(text)
		}
	case t.Kind == ir.Int && t.Name != "":
		// A library's type that parses itself is most often a duration. A bare number may have any unit.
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

// formatAs returns the text of a scalar of type t.
func formatAs(t *ir.Type, v interp.Value) interp.Value {
	return interp.Lift(interp.StringType, func(s ...interp.Scalar) interp.Value {
		switch value := s[0]; {
		case value.Kind == ir.String:
			return value
		case value.Kind == ir.Bool:
			return interp.String(strconv.FormatBool(value.Int != 0))
		case value.Kind == ir.Float:
			return interp.String(strconv.FormatFloat(value.Float, 'f', -1, 64))
		case t != nil && t.IsDuration():
			return interp.String(time.Duration(value.Int).String())
		}
		return interp.String(strconv.FormatInt(s[0].Int, 10))
	}, v)
}

// usually returns a value of type t that is fallback unless a setting is given.
func usually(t *ir.Type, fallback interp.Value) interp.Value {
	u := interp.WithDefault(t, fallback)
	if s, ok := u.Default.(interp.Scalar); ok {
		s.Setting = true
		u.Default = s
	}
	return u
}

// cast converts as spf13/cast does, for which a duration with no unit is in nanoseconds.
func cast(v interp.Value, t *ir.Type) interp.Value {
	usual, known := interp.DefaultOf(v)
	s, isScalar := usual.(interp.Scalar)
	switch {
	case !known && interp.IsUnknown(v), isScalar && s.Kind == t.Kind && s.Kind != ir.Int:
		return interp.Unwrap(v)
	case !isScalar:
		return interp.NewUnknown(t)
	case t.Kind == ir.String:
		return formatAs(interp.TypeOf(v), v)
	case s.Kind != ir.String:
		return interp.Convert(v, t)
	case t.Kind == ir.Int && parseInt(s.Text) != nil:
		return parseAs(interp.IntType, v)
	}
	return parseAs(t, v)
}

// textMethods are those by which the libraries of settings let a type parse itself.
var textMethods = []string{"UnmarshalFlag", "Decode", "EnvDecode", "SetValue", "Set", "UnmarshalText"}

// ownMethod returns the first of the methods that the user's type t has with one parameter, or nil.
func (m *Process) ownMethod(t *ir.Type, names ...string) *ir.Func {
	if t.Name == "" || m.Program.IsForeign(t) {
		return nil
	}
	for _, name := range names {
		if method, ok := m.Program.Type(t.Name).Method(name); ok {
			if fn := m.Program.Func(method.Func); fn != nil && len(fn.Sig.Params) == 1 {
				return fn
			}
		}
	}
	return nil
}

// callOn calls a method of the variable c, whose type is t.
func (c *call) callOn(cell *interp.Cell, t *ir.Type, method *ir.Func, arg interp.Value) {
	c.CallMethod(interp.Iface{Type: interp.PointerTo(t), Value: cell}, ir.BareName(method.Name), c.Pos, arg)
}

// isTextual reports whether one piece of text can set a value of type t.
func (m *Process) isTextual(t *ir.Type) bool {
	if (t.Kind == ir.Pointer || t.Kind == ir.Slice) && t.Elem != nil {
		t = t.Elem
	}
	return t.IsScalar() || m.ownMethod(t, textMethods...) != nil
}

// fromText returns what a variable of type t holds once text has been parsed into old. A list takes items between commas.
func (c *call) fromText(t *ir.Type, old, text interp.Value) interp.Value {
	switch method := c.ownMethod(t, textMethods...); {
	case method != nil:
		if kind := method.Sig.Params[0].Kind; kind != ir.String && kind != ir.Slice {
			return interp.NewUnknown(t)
		}
		cell := &interp.Cell{Value: old}
		c.callOn(cell, t, method, text)
		return cell.Value
	case t.Kind == ir.Pointer && t.Elem != nil:
		return &interp.Cell{Value: c.fromText(t.Elem, interp.Zero(t.Elem), text)}
	case t.Kind == ir.Slice:
		return c.appendText(t, nil, text, ",")
	case t.Kind == ir.Int && t.Name != "" && !c.Program.IsForeign(t):
		return parseAs(interp.IntType, text)
	}
	return parseAs(t, text)
}

// appendText adds the items of text to a list of type t. With no separator it is one item.
func (c *call) appendText(t *ir.Type, list, text interp.Value, separator string) interp.Value {
	usual, _ := interp.DefaultOf(text)
	items := []interp.Value{text}
	if separator != "" {
		items, _ = split(usual, interp.String(separator), -1)
	}
	// A list that is only a default may be any other, unless defaults are what is asked about.
	if t.Elem == nil || items == nil || interp.IsUnknown(list) || interp.IsUnknown(text) && !c.Scenario.DefaultsFirst {
		return interp.NewUnknown(t)
	}
	c.Spend(len(items))
	values, _ := interp.Elements(list)
	for _, item := range items {
		values = append(slices.Clip(values), c.fromText(t.Elem, interp.Zero(t.Elem), item))
	}
	return interp.SliceOf(values...)
}

func texts(values []interp.Value) []string {
	all := make([]string, len(values))
	for i, v := range values {
		all[i], _ = interp.DefaultText(v)
	}
	return all
}

// splitList returns the items of a list with commas, without spaces and empty ones.
func splitList(list ...string) []string {
	return strings.FieldsFunc(strings.Join(list, ","), func(r rune) bool { return r == ',' || r == ' ' })
}
