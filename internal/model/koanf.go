package model

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/document"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/shutdown"
)

const koanfPackage = "github.com/knadh/koanf"

// A koanf holds settings in one layer, which each Load writes over.
type koanf struct {
	store
	values layer
}

func init() {
	byPackage[koanfPackage] = koanfs
	for _, name := range []string{"basicflag", "confmap", "env", "file", "fs", "posflag", "rawbytes", "structs"} {
		byPackage[koanfPackage+"/providers/"+name] = func(c *call, name string) (interp.Value, bool) {
			return c.results(), strings.HasPrefix(name, "Provider")
		}
	}
}

func koanfOf(v interp.Value) *koanf {
	k := interp.StateOf[koanf](v)
	if k.values == nil {
		k.delimiter, k.values = ".", layer{}
	}
	return k
}

func koanfs(c *call, _ string) (interp.Value, bool) {
	if c.recv == nil {
		made := c.results()
		koanfOf(made).delimiter = cmp.Or(spelling(c.arg(0)), textField(interp.StructOf(c.arg(0)), "Delim"))
		return made, strings.HasPrefix(c.name(), "New")
	}
	k := koanfOf(c.recv)
	if u, ok := interp.Unwrap(c.recv).(*interp.Unknown); ok && !strings.HasPrefix(u.Callee, koanfPackage) && k.unread == nil {
		k.loseAll(c, file{loss: c.unfollowedFile()})
	}
	key, isKnown := interp.DefaultText(c.arg(0))
	find := func() *tree { return c.nest(k.current(c), key, k.delimiter) }
	switch name := c.name(); {
	case name == "Load":
		return c.withError(k.load(c)), true
	case name == "Merge":
		other := koanfOf(c.arg(0))
		if other.unread != nil {
			k.loseAll(c, file{loss: *other.unread})
		}
		k.open, k.answers = k.open || other.open, nil
		maps.Copy(k.values, other.values)
	case name == "Set" && isKnown:
		k.answers = nil
		c.add(k.values, key, k.delimiter, c.treeOf(c.arg(1), 0))
	case name == "Set", name == "MergeAt", name == "Delete":
		k.loseAll(c, file{loss: c.unfollowedFile()})
	case name == "Cut" && isKnown, name == "Copy":
		made := c.results()
		part := koanfOf(made)
		part.store, part.answers = k.store, nil
		c.add(part.values, "", k.delimiter, cmp.Or(find(), &tree{}))
		return made, true
	case strings.HasPrefix(name, "Unmarshal") && isKnown:
		conf := interp.StructOf(c.arg(2))
		d, t := decoder{c, structDialect("koanf", interp.StructOf(conf.Get("DecoderConfig")))}, find()
		if tag := textField(conf, "Tag"); tag != "" {
			d.tags = []string{tag}
		}
		if t != nil && isTrue(conf.Get("FlatPaths")) {
			flat := layer{}
			c.add(flat, "", k.delimiter, t)
			t = c.nest(flat, "", "")
		}
		k.decode(d, c.arg(1), t)
	case name == "Exists" && isKnown:
		return k.has(c, find() != nil), true
	case isKnown && len(c.args) == 1 && len(c.sig.Results) == 1 && name != "MapKeys":
		return k.get(c, key, find), true
	default:
		return nil, false
	}
	return c.results(), true
}

// current returns the values. A run that is given nothing has only defaults.
func (k *koanf) current(c *call) layer {
	if c.Scenario.Inputs != nil {
		return k.values
	}
	c.Spend(len(k.values) / 8)
	defaults := layer{}
	for key, t := range k.values {
		defaults[key] = c.asDefault(t, nil)
	}
	return defaults
}

// loseAll is for a source that was not read, and may have replaced any value.
func (k *koanf) loseAll(c *call, f file) {
	k.lose(c, f.loss)
	for key, t := range k.values {
		k.values[key] = c.asDefault(t, k.unread)
	}
}

// load follows Load, and returns its error.
func (k *koanf) load(c *call) interp.Value {
	k.answers = nil
	f := file{loss: c.unfollowedFile()}
	provider, ok := interp.Unwrap(c.arg(0)).(*interp.Unknown)
	if !ok || len(c.args) > 2 {
		k.loseAll(c, f)
		return interp.Success()
	}
	args := append(slices.Clip(provider.Args), nil, nil, nil, nil)
	var t *tree
	switch koanfPart(provider, "providers") {
	case "file":
		f = c.readFile(args[0])
	case "fs":
		f = c.readFrom(args[0], args[1])
	case "rawbytes":
		f, _ = c.fileBehind(args[0])
	case "confmap":
		t = c.unflatten(c.treeOf(args[0], 0), spelling(args[1]))
	case "structs":
		t = c.encode(args[0], dialect{tags: []string{spelling(args[1])}}, 0)
	case "env":
		t = c.koanfVariables(provider, args)
	case "posflag", "basicflag":
		t = k.flags(c, provider, args)
	}
	if f.presence == shutdown.Absent {
		return f.err()
	}
	if parser, ok := interp.Unwrap(c.arg(1)).(*interp.Unknown); ok && t == nil {
		t, f.loss = c.parseFile(f, document.Named(koanfPart(parser, "parsers")))
		if ir.BareName(parser.Callee) == "ParserEnv" && t != nil && len(parser.Args) == 3 {
			t = c.renamed(t, spelling(parser.Args[0]), spelling(parser.Args[1]), parser.Args[2])
		}
	}
	if t == nil || t.shape == leaf {
		k.loseAll(c, file{loss: cmp.Or(f.loss, c.unfollowedFile())})
		return interp.Success()
	}
	c.add(k.values, "", k.delimiter, t)
	return interp.Success()
}

// koanfPart returns the name of the provider or the parser that made v.
func koanfPart(v *interp.Unknown, kind string) string {
	name, ok := strings.CutPrefix(known.Unversioned(v.Callee), koanfPackage+"/"+kind+"/")
	if !ok {
		return ""
	}
	return strings.TrimSuffix(name, path.Ext(name))
}

// unflatten nests the keys of a mapping that hold the delimiter.
func (m *Process) unflatten(t *tree, delimiter string) *tree {
	if t.shape != mapping || delimiter == "" {
		return t
	}
	flat := layer{}
	m.add(flat, "", delimiter, t)
	return cmp.Or(m.nest(flat, "", delimiter), &tree{})
}

// encode returns the fields of a struct by their keys.
func (c *call) encode(v interp.Value, d dialect, depth int) *tree {
	s := interp.StructOf(v)
	if s == nil || interp.IsUnknown(v) || depth > maxNesting || len(c.fieldsOf(s.Type)) == 0 {
		return c.treeOf(v, depth)
	}
	t := &tree{shape: mapping}
	for _, f := range c.fieldsOf(s.Type) {
		c.Spend(1)
		key, _ := d.keyOf(f)
		value := s.Field(f.Name, f.Type).Value
		item := &tree{shape: leaf, value: c.CopyOf(value), typ: f.Type}
		if !c.isTextual(f.Type) {
			item = c.encode(value, d, depth+1)
		}
		if key != "-" {
			t.set(key, item)
		}
	}
	return t
}

// koanfVariables follows both versions of the provider of variables.
func (c *call) koanfVariables(provider *interp.Unknown, args []interp.Value) *tree {
	prefix, delimiter, rename := args[0], args[1], args[2]
	if options := interp.StructOf(args[1]); len(provider.Args) == 2 {
		if options.Get("EnvironFunc") != nil {
			return nil
		}
		prefix, delimiter, rename = options.Get("Prefix"), args[0], options.Get("TransformFunc")
	}
	if _, isKnown := interp.DefaultOf(prefix); !isKnown {
		return nil
	}
	variables := &tree{shape: mapping}
	for _, name := range c.variablesWithPrefix(spelling(prefix)) {
		if text, ok := c.givenVariable(name); ok {
			variables.set(name, leafOf(text))
		}
	}
	return c.renamed(variables, spelling(prefix), spelling(delimiter), rename)
}

// renamed returns the variables with a prefix under the keys that a function of the user's gives them, or nil if that is not followed.
func (c *call) renamed(variables *tree, prefix, delimiter string, rename interp.Value) *tree {
	t := &tree{shape: mapping}
	for i, name := range variables.keys {
		var key interp.Value = interp.String(name)
		item := variables.items[i]
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if interp.Unwrap(rename) != nil {
			args := []interp.Value{key, item.value}
			results := c.Apply(rename, args[:min(len(signatureOf(rename).Params), 2)]...)
			if key = interp.First(results); len(signatureOf(rename).Results) == 2 {
				item = c.treeOf(interp.Last(results), 0)
			}
		}
		if text, isKnown := interp.DefaultText(key); !isKnown {
			return nil
		} else if text != "" {
			t.set(text, item)
		}
	}
	return c.unflatten(t, delimiter)
}

// flags follows the providers of flags. One that is not given only counts for a key that has no value yet.
func (k *koanf) flags(c *call, provider *interp.Unknown, args []interp.Value) *tree {
	if ir.BareName(provider.Callee) != "Provider" {
		return nil
	}
	// Basicflag only asks for that with an option, and posflag with no koanf takes no default at all.
	isBasic, asks := koanfPart(provider, "providers") == "basicflag", interp.Unwrap(args[2]) != nil
	t := &tree{shape: mapping}
	for _, f := range interp.StateOf[flagSet](args[0]).flags {
		switch {
		case f.isGiven, isBasic && !asks:
			t.set(f.name(), f.asLeaf())
		case asks && k.values[f.name()] == nil:
			t.set(f.name(), c.asDefault(f.asLeaf(), k.unread))
		}
	}
	return c.unflatten(t, spelling(args[1]))
}
