package model

import (
	"cmp"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// A tagSet has the values of a field's tags. A key may be repeated.
type tagSet map[string][]string

var tagPair = regexp.MustCompile(`([^\s:"]+)(?::("(?:[^"\\]|\\.)*"))?`)

func parseTags(tag string) tagSet {
	tags := tagSet{}
	for _, pair := range tagPair.FindAllStringSubmatch(tag, -1) {
		value, _ := strconv.Unquote(pair[2]) // a bare key has no value
		tags[pair[1]] = append(tags[pair[1]], value)
	}
	return tags
}

func (t tagSet) has(key string) bool { return t[key] != nil }

func (t tagSet) get(key string) string { return append([]string{""}, t[key]...)[len(t[key])] }

// joined returns a tag's value between two texts, or "" if it has none.
func (t tagSet) joined(before, key, after string) string {
	if t.get(key) == "" {
		return ""
	}
	return before + t.get(key) + after
}

// textsAt returns texts that a field's tags give.
func textsAt(field ir.Field, texts ...string) []interp.Value {
	values := make([]interp.Value, len(texts))
	for i, text := range texts {
		values[i] = interp.Scalar{Kind: ir.String, Text: text, Origin: interp.Origin{At: &field.Pos, Setting: true}}
	}
	return values
}

var tagValue = regexp.MustCompile(`:"([A-Za-z][\w.-]*)`)

// variableFor returns a variable that is named like the field, or like what one of its tags says.
func (m *Process) variableFor(field ir.Field) (interp.Value, bool) {
	if m.Scenario.Inputs == nil {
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
	inlineOption = regexp.MustCompile(`(?:^|,)\s*(default|env|prefix|flag)[=:]([^,]*)`)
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
		case "flag":
			t.flags = append(t.flags, option[2])
		}
	}
	for i, name := range strings.Split(named, ",") {
		// Only cleanenv takes a list of names; after the others' first come options.
		name = strings.TrimSpace(name)
		if name != "" && !strings.ContainsAny(name, ":=") && loader.NameTag != "conf" && (i == 0 || loader.DefaultTag == "env-default") {
			t.names = append(t.names, name)
		}
	}
	if loader == anyLoader {
		t.flags = []string{tags.Get("long"), tags.Get("flag"), tags.Get("name"), tags.Get("short")}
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
