package model

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/document"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

func init() {
	register("github.com/caarlos0/env/v11", models{"Must": func(c *call) interp.Value { return c.arg(0) }})
}

// A filler sets the fields of a struct of settings, as a library does by reflection.
type filler struct {
	*call
	loader *known.Loader
	prefix string
	// unread is a file that may set any field. It is nil if there is none.
	unread *timeline.Loss
	// resets is true if a tag's default replaces the value that a field has, and keepsValues if not even a variable does.
	resets, keepsValues bool
}

// Settings are not nested deeper than this.
const maxNesting = 8

// fill sets the fields of s, which path leads to.
func (f filler) fill(s *interp.Struct, path []ir.Field) {
	fields := f.fieldsOf(s.Type)
	if len(fields) == 0 && s.Rest == nil && s.State == nil {
		s.Rest = interp.NewUnknown(s.Type)
	}
	if len(path) >= maxNesting || f.Exhausted != "" {
		return
	}
	f.Charge(len(fields))
	for _, field := range fields {
		if isExported(field.Name) || field.Embedded {
			f.fillField(s.Field(field.Name, field.Type), append(slices.Clip(path), field))
		}
	}
}

func isExported(name string) bool { return name[0] >= 'A' && name[0] <= 'Z' }

func (f filler) fillField(c *interp.Cell, path []ir.Field) {
	t := path[len(path)-1].Type
	if f.isTextual(t) {
		if v, ok := f.setting(path, c.Value); ok {
			c.Value = v
			return
		}
	}
	old := interp.Unwrap(c.Value)
	nested := t.Kind == ir.Pointer && t.Elem != nil && len(f.Program.Fields(t.Elem)) > 0
	if nested && old == nil && f.loader != anyLoader && f.loader != nil && !slices.ContainsFunc(path[:len(path)-1], func(p ir.Field) bool { return p.Type.Key() == t.Key() }) {
		c.Value = &interp.Cell{Value: interp.Zero(t.Elem)}
		old = c.Value
	}
	switch {
	case t.Kind == ir.Struct || nested && old != nil:
		if s := interp.StructOf(old); s != nil && !interp.IsUnknown(old) {
			f.fill(s, path)
		}
	case old == nil && t.Kind != ir.Function && t.Kind != ir.Chan:
		c.Value = interp.NewUnknown(t)
	}
}

// anyLoader stands for code that fills a struct in a way that is not known.
var anyLoader = &known.Loader{NameTag: "env"}

var decodes = regexp.MustCompile(`(?i)json|yaml|toml|xml|proto|sql|gorm|bson|hcl`)

// overwrite makes unknown what a call with no model may set through a pointer. Tags that give a default are believed.
func (c *call) overwrite(arg interp.Value, as *ir.Type) {
	target, ok := interp.Unwrap(arg).(*interp.Cell)
	if !ok || len(as.Methods) > 0 && !strings.HasSuffix(as.Name, "Value") && !strings.HasSuffix(as.Name, "Message") {
		return
	}
	if inner, ok := interp.Unwrap(target.Value).(*interp.Cell); ok {
		target = inner
	}
	switch v := interp.Unwrap(target.Value).(type) {
	case nil:
		target.Value = interp.NewUnknown(interp.NoType)
	case *interp.Unknown:
		v.IsZero = false
	case interp.Scalar:
		target.Value = c.overwritten(&ir.Type{Kind: v.Kind}, v, nil)
	case *interp.Struct:
		switch {
		case as.Kind == ir.Pointer && c.Program.IsForeign(as):
		case decodes.MatchString(c.Callee) && decodesSettings.MatchString(c.name()):
			c.forget(target, c.unfollowedFile())
		case decodes.MatchString(c.Callee):
			filler{call: c}.fill(v, nil)
		case loadsSettings.MatchString(c.name()) && c.readsFile(), strings.HasPrefix(c.name(), "Merge") && len(c.args) > 1:
			filler{call: c, loader: anyLoader, unread: new(c.unfollowedFile())}.fill(v, nil)
		default:
			filler{call: c, loader: anyLoader}.fill(v, nil)
		}
	}
}

var (
	decodesSettings = regexp.MustCompile(`^(Unmarshal|Decode|Load)`)
	readsNoVariable = regexp.MustCompile(`(?i)/[\w-]*defaults?\.|valid`)
	loadsSettings   = regexp.MustCompile(`Load|Read|Parse|Unmarshal|Decode|Scan|MapTo|Populate|Unpack`)
)

// readsFile reports whether the call gets a file, or the name of one, or its receiver was made from one.
func (c *call) readsFile() (reads bool) {
	operands := slices.DeleteFunc(append([]interp.Value{c.recv}, c.args...), func(v interp.Value) bool {
		_, isTarget := interp.Unwrap(v).(*interp.Cell)
		return isTarget
	})
	interp.Search(interp.Tuple(operands), func(v interp.Value) bool {
		switch x := v.(type) {
		case interp.Scalar:
			reads = isWholeFile(x)
		case *interp.Struct:
			_, reads = x.Extra.(*file)
		}
		return reads
	})
	return reads || c.namesConfiguration(interp.Tuple(operands))
}

// overwritten is a value after something may have been put into it. What was there stays as its default.
func (m *Process) overwritten(t *ir.Type, old interp.Value, unread *timeline.Loss) interp.Value {
	if unread != nil {
		return m.overridable(t, old, *unread)
	}
	if s, ok := interp.Unwrap(old).(interp.Scalar); ok && s.Setting {
		return old
	}
	if usual, _ := interp.DefaultOf(old); interp.IsZero(usual) {
		return interp.NewUnknown(t)
	}
	return interp.WithDefault(t, old)
}

// loadSettings is a call of a library that fills a struct from the environment.
func (c *call) loadSettings() interp.Value {
	f := filler{call: c, loader: c.entry.Loader}
	options := interp.Tuple(slices.DeleteFunc(slices.Clone(c.args), func(v interp.Value) bool {
		t := interp.TypeOf(v)
		return t != nil && c.Program.Type(t.Named()) != nil
	}))
	_, sparesValues := findSetting(options, []string{"SetDefaultsForZeroValuesOnly"})
	_, overwrites := findSetting(options, []string{"DefaultOverwrite"})
	f.resets, f.keepsValues = f.loader.Resets && !sparesValues, f.loader.KeepsValues && !overwrites
	if given, ok := findSetting(options, []string{"Prefix", "PrefixLookuper"}); ok {
		f.prefix, _ = interp.DefaultText(given)
	}
	if first, ok := interp.DefaultText(c.arg(0)); ok && f.loader.FieldNames && first != "" {
		f.prefix = first + "_"
	}
	if c.name() == "ReadConfig" {
		file := c.readFile(c.arg(0))
		if file.presence == shutdown.Absent {
			return c.withError(file.err())
		}
		f.unread = c.readConfig(file)
	}
	if t := c.resultType(0); t.Kind == ir.Struct {
		s := &interp.Struct{Type: t}
		f.fill(s, nil)
		return c.shaped(interp.Tuple{s, interp.Success()})
	}
	for _, arg := range c.args {
		target := interp.StructOf(arg)
		if inner := interp.StructOf(target.Get("Target")); inner != nil {
			target = inner
		}
		if _, isPointer := interp.Unwrap(arg).(*interp.Cell); isPointer && target != nil && !c.Program.IsForeign(target.Type) {
			f.fill(target, nil)
		}
	}
	return c.results()
}

// readConfig is the first half of cleanenv's ReadConfig. It returns what is missed if the file is not known.
func (c *call) readConfig(f file) *timeline.Loss {
	format := document.FormatOf(spelling(c.arg(0)))
	if format == document.Env {
		c.loadEnvFile(f, true)
		return nil
	}
	t, loss := c.parseFile(f, format)
	if t == nil {
		c.noteUnread(loss)
		return &loss
	}
	decoder{c, map[document.Format]dialect{document.JSON: jsonDialect, document.YAML: yamlDialect, document.TOML: tomlDialect}[format]}.into(c.arg(1), t)
	return nil
}

// setting returns the value of the last field of path from its flag, its variable or its default.
// If nothing else can set it, a scalar with no default is usually zero. With no loader, no tag counts.
func (f filler) setting(path []ir.Field, old interp.Value) (interp.Value, bool) {
	field := path[len(path)-1]
	if f.loader == nil {
		return f.overwritten(field.Type, old, nil), field.Type.IsScalar()
	}
	tag := parseTag(field, f.loader)
	variables := variableNames(path, tag, f.loader, f.prefix)
	if f.loader.NameTag == "conf" && len(tag.flags) == 0 {
		tag.flags = []string{confFlag(path)}
	}
	text, ok := f.givenFlag(field.Type.Kind == ir.Bool, tag.flags...)
	if !ok {
		text, ok = f.setVariable(variables...)
	}
	if !ok && f.loader == anyLoader && !readsNoVariable.MatchString(f.Callee) {
		text, ok = f.variableFor(field)
	}
	usual, known := interp.DefaultOf(old)
	isSet := field.Type.IsScalar() && !interp.IsZero(usual) || !field.Type.IsScalar() && holdsSetting(old) || !known && f.unread == nil && f.loader != anyLoader
	var v interp.Value
	switch {
	case ok && (!isSet || !f.keepsValues || strings.Contains(field.Tag, "overwrite")):
		return f.fromText(field.Type, old, text), true
	case tag.hasDefault && (!isSet || f.resets):
		if v = f.fromText(field.Type, old, usually(interp.StringType, textsAt(field, tag.fallback)[0])); f.unread != nil {
			v = f.forgotten(field.Type, v, *f.unread)
		}
	case !field.Type.IsScalar():
		return nil, false
	case f.loader != anyLoader && f.unread == nil && !interp.IsUnknown(old) && (!tag.required || !interp.IsZero(usual)) && !f.Scenario.Launch.EnvIncomplete:
		v = interp.WithDefault(field.Type, old)
	default:
		v = f.overwritten(field.Type, old, f.unread)
	}
	if len(variables) > 0 && field.Type.IsScalar() {
		v = named(variables[0], v)
	}
	return v, true
}

// holdsSetting reports whether a file has put something into v.
func holdsSetting(v interp.Value) (holds bool) {
	interp.Search(v, func(v interp.Value) bool {
		s, ok := v.(interp.Scalar)
		holds = ok && s.Setting
		return holds
	})
	return holds
}

// confFlag returns the flag that ardanlabs/conf gives the last field of path.
func confFlag(path []ir.Field) string {
	var words []string
	for _, f := range path {
		if !f.Embedded {
			words = append(words, strings.ToLower(splitWords(f.Name, "-")))
		}
	}
	return strings.Join(words, "-")
}
