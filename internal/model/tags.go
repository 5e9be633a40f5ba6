package model

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

func init() {
	register("github.com/caarlos0/env/v11", models{"Must": func(c *call) interp.Value { return c.arg(0) }})
}

// A filler sets the fields of a struct of settings, as a library does by reflection.
type filler struct {
	*Process
	// leaf gives a field its value. Path leads to it, and ends with it.
	leaf func(path []ir.Field, old interp.Value) interp.Value
	// allocates is true if a nil pointer to a struct is filled too.
	allocates bool
}

// Settings are not nested deeper than this.
const maxNesting = 8

func (f filler) fill(s *interp.Struct, path []ir.Field) {
	fields := f.Program.Fields(s.Type)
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
	old := interp.Unwrap(c.Value)
	nested := t.Kind == ir.Pointer && t.Elem != nil && len(f.Program.Fields(t.Elem)) > 0
	if nested && old == nil && f.allocates && !slices.ContainsFunc(path[:len(path)-1], func(p ir.Field) bool { return p.Type.Key() == t.Key() }) {
		c.Value = &interp.Cell{Value: interp.Zero(t.Elem)}
		old = c.Value
	}
	switch {
	case t.IsScalar():
		c.Value = f.leaf(path, c.Value)
	case t.Kind == ir.Struct || nested && old != nil:
		if s := interp.StructOf(old); s != nil && !interp.IsUnknown(old) {
			f.fill(s, path)
		}
	case old == nil && t.Kind != ir.Function && t.Kind != ir.Chan:
		c.Value = interp.NewUnknown(t)
	}
}

// overwritten is a value after something may have been decoded into it. What was there stays as its default.
func overwritten(t *ir.Type, old interp.Value) interp.Value {
	if usual, _ := interp.DefaultOf(old); interp.IsZero(usual) {
		return interp.NewUnknown(t)
	}
	if s, ok := interp.Unwrap(old).(interp.Scalar); ok && s.Setting {
		return old
	}
	return interp.WithDefault(t, old)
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
		target.Value = overwritten(&ir.Type{Kind: v.Kind}, v)
	case *interp.Struct:
		if as.Kind == ir.Pointer && c.Program.IsForeign(as) {
			return
		}
		leaf := c.tagged(anyLoader, "", false)
		if decodes.MatchString(c.Callee) {
			leaf = func(path []ir.Field, old interp.Value) interp.Value { return overwritten(path[len(path)-1].Type, old) }
		}
		filler{Process: c.Process, leaf: leaf}.fill(v, nil)
	}
}

// loadSettings is a call of a library that fills a struct from the environment.
func (c *call) loadSettings() interp.Value {
	prefix := ""
	if given, ok := findSetting(interp.Tuple(c.args), []string{"Prefix"}); ok && c.entry.Loader.PrefixTag != "" {
		prefix, _ = interp.DefaultText(given)
	}
	if first, ok := interp.DefaultText(c.arg(0)); ok && c.entry.Loader.FieldNames && first != "" {
		prefix = first + "_"
	}
	fromFile := c.name() == "ReadConfig"
	f := filler{Process: c.Process, leaf: c.tagged(c.entry.Loader, prefix, !fromFile), allocates: true}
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

// tagged returns a leaf that reads a field's flag, variable or default by its tags.
// If nothing else can set the field, one with no default is usually zero.
func (m *Process) tagged(loader *known.Loader, prefix string, onlySource bool) func([]ir.Field, interp.Value) interp.Value {
	return func(path []ir.Field, old interp.Value) interp.Value {
		field := path[len(path)-1]
		tag := parseTag(field, loader)
		if text, ok := m.givenFlag(field.Type.Kind == ir.Bool, tag.flags...); ok {
			return parseAs(field.Type, text)
		}
		if text, ok := m.setVariable(variableNames(path, tag, loader, prefix)...); ok {
			return parseAs(field.Type, text)
		}
		if loader == anyLoader {
			if text, ok := m.variableFor(field); ok {
				return parseAs(field.Type, text)
			}
		}
		usual, _ := interp.DefaultOf(old)
		if tag.hasDefault && (interp.IsZero(usual) || loader.DefaultTag != "env-default") {
			text := interp.Scalar{Kind: ir.String, Text: tag.fallback, Origin: interp.Origin{At: &field.Pos, Setting: true}}
			return interp.WithDefault(field.Type, parseAs(field.Type, text))
		}
		if onlySource && !interp.IsUnknown(old) && !tag.required && !m.Scenario.Launch.EnvIncomplete {
			return interp.WithDefault(field.Type, old)
		}
		return overwritten(field.Type, old)
	}
}

var tagValue = regexp.MustCompile(`:"([A-Za-z][\w.-]*)`)

// variableFor returns a variable that is named like the field, or like what one of its tags says.
func (m *Process) variableFor(field ir.Field) (interp.Value, bool) {
	if len(m.Scenario.Launch.Env) == 0 {
		return nil, false
	}
	for _, tag := range tagValue.FindAllStringSubmatch(field.Tag, -1) {
		if text, ok := m.variableLike(tag[1]); ok {
			return text, true
		}
	}
	return m.variableLike(field.Name)
}

// A fieldTag is what a field's tags say about its setting.
type fieldTag struct {
	names, flags         []string
	fallback             string
	hasDefault, required bool
}

var (
	defaultTags  = []string{"default", "envDefault", "env-default", "env_default", "def"}
	inlineOption = regexp.MustCompile(`(?:^|,)\s*(default|env|prefix)[=:]([^,]*)`)
)

func parseTag(field ir.Field, loader *known.Loader) fieldTag {
	tags := reflect.StructTag(field.Tag)
	t := fieldTag{required: strings.Contains(field.Tag, "required") || strings.Contains(field.Tag, "notEmpty")}
	for _, name := range defaultTags {
		if fallback, ok := tags.Lookup(name); ok && (loader.DefaultTag == "" || name == loader.DefaultTag) {
			t.fallback, t.hasDefault = fallback, true
		}
	}
	named := tags.Get(loader.NameTag)
	for _, option := range inlineOption.FindAllStringSubmatch(named, -1) {
		switch option[1] {
		case "default":
			t.fallback, t.hasDefault = option[2], true
		case "env":
			t.names = append(t.names, option[2])
		}
	}
	for i, name := range strings.Split(named, ",") {
		// Only cleanenv takes a list of names; after the others' first come options.
		name = strings.TrimSpace(name)
		if name != "" && !strings.ContainsAny(name, ":=") && loader.NameTag != "conf" && (i == 0 || loader.DefaultTag == "env-default") {
			t.names = append(t.names, name)
		}
	}
	if loader.DefaultTag == "" {
		t.flags = []string{tags.Get("long"), tags.Get("flag"), tags.Get("name"), tags.Get("short")}
	}
	if loader == kongLoader {
		t.flags = append(t.flags, strings.ToLower(splitWords(field.Name, "-")))
	}
	return t
}

var wordBoundary = regexp.MustCompile(`([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])`)

func splitWords(name, separator string) string {
	return wordBoundary.ReplaceAllString(name, "${1}${3}"+separator+"${2}${4}")
}

// variableNames returns the variables that may set the last field of path, in the order in which they are tried.
func variableNames(path []ir.Field, tag fieldTag, loader *known.Loader, prefix string) []string {
	ownName := func(f ir.Field) string {
		if loader.SplitWords || reflect.StructTag(f.Tag).Get("split_words") == "true" {
			return splitWords(f.Name, "_")
		}
		return f.Name
	}
	for _, outer := range path[:len(path)-1] {
		tags := reflect.StructTag(outer.Tag)
		prefix += tags.Get(cmp.Or(loader.PrefixTag, "envprefix"))
		if option := inlineOption.FindStringSubmatch(tags.Get(loader.NameTag)); option != nil && option[1] == "prefix" {
			prefix += option[2]
		}
		if loader.FieldNames && !outer.Embedded {
			prefix += append(parseTag(outer, loader).names, ownName(outer))[0] + "_"
		}
	}
	var names []string
	for _, name := range tag.names {
		names = append(names, prefix+name)
	}
	if !loader.FieldNames {
		return names
	}
	if len(names) == 0 {
		names = []string{prefix + ownName(path[len(path)-1])}
	}
	names = append(names, tag.names...)
	for i, name := range names {
		names[i] = strings.ToUpper(name)
	}
	return names
}

// findSetting returns the value of a field or option of one of those names
// among what v was built from: Config{Name: x}, or WithName(x).
func findSetting(v interp.Value, names []string) (setting interp.Value, found bool) {
	interp.Search(v, func(v interp.Value) bool {
		for _, name := range names {
			switch x := v.(type) {
			case *interp.Struct:
				if c := x.Lookup(name); c != nil && !interp.IsZero(interp.Unwrap(c.Value)) {
					setting, found = c.Value, true
				}
			case *interp.Unknown:
				if len(x.Callee) > len(name) && x.Callee[len(x.Callee)-len(name)-1:] == "."+name {
					setting, found = x, true
					if len(x.Args) > 0 {
						setting = x.Args[0]
					}
				}
			}
		}
		return found
	})
	if c, ok := interp.Unwrap(setting).(*interp.Cell); ok {
		setting = c.Value
	}
	return setting, found
}
