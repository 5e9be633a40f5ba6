package model

import (
	"reflect"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

// A viper holds settings by lower-case key. In order of strength they come
// from Set, a flag, a variable, a file and a default. The file is never known.
type viper struct {
	overrides, defaults map[string]interp.Value
	flags               map[string]*flag
	variables           map[string][]string
	prefix              string
	replacer            []string
	automatic           bool
	// read keeps each answer, so that a setting read twice is one value.
	read map[string]interp.Value
}

func init() { byPackage["github.com/spf13/viper"] = vipers }

func vipers(c *call, _ string) (interp.Value, bool) {
	owner := c.recv
	if owner == nil {
		owner = c.singleton("github.com/spf13/viper.Viper")
	}
	v := interp.StateOf[viper](owner)
	if v.read == nil {
		*v = viper{overrides: map[string]interp.Value{}, defaults: map[string]interp.Value{}, flags: map[string]*flag{}, variables: map[string][]string{}, read: map[string]interp.Value{}}
	}
	key, known := interp.DefaultText(c.arg(0))
	key = strings.ToLower(key)
	switch name := c.name(); {
	case name == "GetViper":
		return &interp.Cell{Value: owner}, true
	case name == "Unmarshal" || name == "UnmarshalExact":
		c.unmarshalViper(v, "", c.arg(0))
	case name == "UnmarshalKey" && known:
		c.unmarshalViper(v, key+".", c.arg(1))
	case strings.HasPrefix(name, "Get") && known && c.resultType(0).IsScalar():
		return c.viperSetting(v, key, c.resultType(0), nil), true
	default:
		if !v.configure(c, key) {
			return nil, false
		}
		delete(v.read, key)
	}
	return c.results(), true
}

// configure follows the call if it tells v where settings come from.
func (v *viper) configure(c *call, key string) bool {
	switch c.name() {
	case "Set":
		v.overrides[key] = c.arg(1)
	case "SetDefault":
		v.defaults[key] = c.arg(1)
	case "SetEnvPrefix":
		v.prefix = key + "_"
	case "AutomaticEnv":
		v.automatic = true
	case "SetEnvKeyReplacer":
		if replacer, ok := interp.Unwrap(c.arg(0)).(*interp.Unknown); ok && len(replacer.Args)%2 == 0 {
			v.replacer = texts(replacer.Args)
		}
	case "BindEnv", "MustBindEnv":
		names := texts(c.from(1))
		if len(names) == 0 {
			names = []string{strings.ToUpper(v.prefix + key)}
		}
		v.variables[key] = append(v.variables[key], names...)
	case "BindPFlag":
		if f := interp.StateBehind[flag](c.arg(1)); f != nil {
			v.flags[key] = f
		}
	case "BindPFlags":
		for _, f := range interp.StateOf[flagSet](c.arg(0)).flags {
			v.flags[strings.ToLower(f.name)] = f
		}
	default:
		return false
	}
	return true
}

func texts(values []interp.Value) []string {
	all := make([]string, len(values))
	for i, v := range values {
		all[i], _ = interp.DefaultText(v)
	}
	return all
}

func (m *Process) viperSetting(v *viper, key string, t *ir.Type, old interp.Value) interp.Value {
	if earlier, ok := v.read[key]; ok {
		return cast(earlier, t)
	}
	names := v.variables[key]
	if v.automatic {
		names = append([]string{strings.ToUpper(v.prefix + key)}, names...)
	}
	replacer := strings.NewReplacer(v.replacer...)
	for i, name := range names {
		names[i] = replacer.Replace(name)
	}
	variable, isSet := m.setVariable(names...)
	f := v.flags[key]
	result, isOverridden := v.overrides[key]
	switch fallback, hasDefault := v.defaults[key]; {
	case isOverridden:
	case f != nil && f.isGiven:
		result = f.value.Value
	case isSet:
		result = variable
	case hasDefault:
		result = setting(t, nil, false, cast(fallback, t))
	case f != nil:
		result = f.value.Value
	default:
		result = overwritten(t, old)
	}
	v.read[key] = result
	return cast(result, t)
}

// cast converts as spf13/cast does, for which a duration with no unit is in nanoseconds.
func cast(v interp.Value, t *ir.Type) interp.Value {
	usual, known := interp.DefaultOf(v)
	s, isScalar := usual.(interp.Scalar)
	switch {
	case !known && interp.IsUnknown(v), isScalar && s.Kind == t.Kind:
		return interp.Unwrap(v)
	case !isScalar:
		return interp.NewUnknown(t)
	case s.Kind != ir.String && t.Kind != ir.String:
		return interp.Convert(v, t)
	case s.Kind != ir.String:
		return interp.NewUnknown(t)
	case t.IsDuration() && parseInt(s.Text) != nil:
		return parseAs(interp.IntType, v)
	}
	return parseAs(t, v)
}

func (m *Process) unmarshalViper(v *viper, prefix string, target interp.Value) {
	if c, ok := interp.Unwrap(target).(*interp.Cell); ok && interp.Unwrap(c.Value) == nil {
		c.Value = interp.NewUnknown(interp.NoType)
	}
	s := interp.StructOf(target)
	if s == nil || s.Rest != nil {
		return
	}
	filler{Process: m, allocates: true, leaf: func(path []ir.Field, old interp.Value) interp.Value {
		var parts []string
		for _, field := range path {
			name, options, _ := strings.Cut(reflect.StructTag(field.Tag).Get("mapstructure"), ",")
			if name == "" {
				name = field.Name
			}
			if !strings.Contains(options, "squash") {
				parts = append(parts, name)
			}
		}
		return m.viperSetting(v, prefix+strings.ToLower(strings.Join(parts, ".")), path[len(path)-1].Type, old)
	}}.fill(s, nil)
}
