package rehearse

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

func init() {
	register("github.com/caarlos0/env/v11", models{"Must": func(c *call) value { return c.arg(0) }})
}

// A filler sets the fields of a struct of settings, as a library does by reflection.
type filler struct {
	*machine
	// leaf gives a field its value. Path leads to it, and ends with it.
	leaf func(path []ir.Field, old value) value
	// allocates is true if a nil pointer to a struct is filled too.
	allocates bool
}

// Settings are not nested deeper than this.
const maxNesting = 8

func (f filler) fill(s *structure, path []ir.Field) {
	fields := f.program.Fields(s.typ)
	if len(fields) == 0 && s.rest == nil && s.state == nil {
		s.rest = newUnknown(s.typ)
	}
	if len(path) >= maxNesting || f.exhausted != "" {
		return
	}
	f.spend(len(fields))
	for _, field := range fields {
		if isExported(field.Name) || field.Embedded {
			f.fillField(s.field(field.Name, field.Type), append(slices.Clip(path), field))
		}
	}
}

func isExported(name string) bool { return name[0] >= 'A' && name[0] <= 'Z' }

func (f filler) fillField(c *cell, path []ir.Field) {
	t := path[len(path)-1].Type
	old := plain(c.v)
	nested := t.Kind == ir.Pointer && t.Elem != nil && len(f.program.Fields(t.Elem)) > 0
	if nested && old == nil && f.allocates && !slices.ContainsFunc(path[:len(path)-1], func(p ir.Field) bool { return p.Type.Key() == t.Key() }) {
		c.v = &cell{v: zero(t.Elem)}
		old = c.v
	}
	switch {
	case t.IsScalar():
		c.v = f.leaf(path, c.v)
	case t.Kind == ir.Struct || nested && old != nil:
		if s := structOf(old); s != nil && !isUnknown(old) {
			f.fill(s, path)
		}
	case old == nil && t.Kind != ir.Function && t.Kind != ir.Chan:
		c.v = newUnknown(t)
	}
}

// overwritten is a value after something may have been decoded into it. What was there stays as its default.
func overwritten(t *ir.Type, old value) value {
	if usual, _ := usualOf(old); isZero(usual) {
		return newUnknown(t)
	}
	if s, ok := plain(old).(scalar); ok && s.setting {
		return old
	}
	return usually(t, old)
}

// anyLoader stands for code that fills a struct in a way that is not known.
var anyLoader = &known.Loader{NameTag: "env"}

var decodes = regexp.MustCompile(`(?i)json|yaml|toml|xml|proto|sql|gorm|bson|hcl`)

// overwrite makes unknown what a call with no model may set through a pointer. Tags that give a default are believed.
func (c *call) overwrite(arg value, as *ir.Type) {
	target, ok := plain(arg).(*cell)
	if !ok || len(as.Methods) > 0 && !strings.HasSuffix(as.Name, "Value") && !strings.HasSuffix(as.Name, "Message") {
		return
	}
	if inner, ok := plain(target.v).(*cell); ok {
		target = inner
	}
	switch v := plain(target.v).(type) {
	case nil:
		target.v = newUnknown(noType)
	case *unknown:
		v.isZero = false
	case scalar:
		target.v = overwritten(&ir.Type{Kind: v.kind}, v)
	case *structure:
		if as.Kind == ir.Pointer && c.program.IsForeign(as) {
			return
		}
		leaf := c.tagged(anyLoader, "", false)
		if decodes.MatchString(c.Callee) {
			leaf = func(path []ir.Field, old value) value { return overwritten(path[len(path)-1].Type, old) }
		}
		filler{machine: c.machine, leaf: leaf}.fill(v, nil)
	}
}

// loadSettings is a call of a library that fills a struct from the environment.
func (c *call) loadSettings() value {
	prefix := ""
	if given, ok := findSetting(tuple(c.args), []string{"Prefix"}); ok && c.entry.Loader.PrefixTag != "" {
		prefix, _ = usualText(given)
	}
	if first, ok := usualText(c.arg(0)); ok && c.entry.Loader.FieldNames && first != "" {
		prefix = first + "_"
	}
	fromFile := c.name() == "ReadConfig"
	f := filler{machine: c.machine, leaf: c.tagged(c.entry.Loader, prefix, !fromFile), allocates: true}
	if t := c.resultType(0); t.Kind == ir.Struct {
		s := &structure{typ: t}
		f.fill(s, nil)
		return c.shaped(tuple{s, success()})
	}
	for _, arg := range c.args {
		target := structOf(arg)
		if inner := structOf(target.get("Target")); inner != nil {
			target = inner
		}
		if _, isPointer := plain(arg).(*cell); isPointer && target != nil && !c.program.IsForeign(target.typ) {
			f.fill(target, nil)
		}
	}
	return c.results()
}

// tagged returns a leaf that reads a field's flag, variable or default by its tags.
// If nothing else can set the field, one with no default is usually zero.
func (m *machine) tagged(loader *known.Loader, prefix string, onlySource bool) func([]ir.Field, value) value {
	return func(path []ir.Field, old value) value {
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
		usual, _ := usualOf(old)
		if tag.hasDefault && (isZero(usual) || loader.DefaultTag != "env-default") {
			text := scalar{kind: ir.String, s: tag.fallback, origin: origin{at: &field.Pos, setting: true}}
			return usually(field.Type, parseAs(field.Type, text))
		}
		if onlySource && !isUnknown(old) && !tag.required && !m.scenario.Launch.EnvIncomplete {
			return usually(field.Type, old)
		}
		return overwritten(field.Type, old)
	}
}

var tagValue = regexp.MustCompile(`:"([A-Za-z][\w.-]*)`)

// variableFor returns a variable that is named like the field, or like what one of its tags says.
func (m *machine) variableFor(field ir.Field) (value, bool) {
	if len(m.scenario.Launch.Env) == 0 {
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
