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
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

const viperPackage = "github.com/spf13/viper"

// A viper holds settings by lower-case key. In order of strength they come from Set, a flag, a variable, a file and a default.
type viper struct {
	store
	overrides, config, defaults layer
	flags                       map[string]*flag
	variables                   map[string][]string
	aliases                     map[string]string

	// prefix starts each variable's name, and parents follows it in one that Sub made.
	prefix, parents string
	replacer        interp.Value
	automatic       bool
	// bindsStruct is true if Unmarshal asks for the key of each field, and not only for those that it knows.
	bindsStruct bool
	hook        interp.Value

	fileName, fileType string
	file               interp.Value
	folders            []interp.Value
}

func init() { byPackage[viperPackage] = vipers }

func viperOf(v interp.Value) *viper {
	state := interp.StateOf[viper](v)
	if state.flags == nil {
		*state = viper{
			store: store{delimiter: "."}, overrides: layer{}, config: layer{}, defaults: layer{},
			flags: map[string]*flag{}, variables: map[string][]string{}, aliases: map[string]string{}, fileName: "config",
		}
	}
	return state
}

func vipers(c *call, _ string) (interp.Value, bool) {
	owner := c.recv
	if owner == nil {
		owner = c.singleton(viperPackage + ".Viper")
	}
	v := viperOf(owner)
	if u, ok := interp.Unwrap(owner).(*interp.Unknown); ok && !strings.HasPrefix(u.Callee, viperPackage+".") && v.unread == nil {
		v.lose(c, c.unfollowedFile())
	}
	key, known := interp.DefaultText(c.arg(0))
	key = strings.ToLower(key)
	switch name := c.name(); {
	case name == "GetViper":
		return &interp.Cell{Value: owner}, true
	case name == "New" || name == "NewWithOptions":
		made := c.results()
		viperOf(made).applyOptions(c.args)
		return made, true
	case name == "SetOptions":
		v.applyOptions(c.args)
	case name == "Unmarshal" || name == "UnmarshalExact":
		v.unmarshal(c, "", c.arg(0), c.from(1))
	case name == "UnmarshalKey" && known:
		v.unmarshal(c, key, c.arg(1), c.from(2))
	case name == "UnmarshalKey":
		c.forget(c.arg(1), c.unfollowedFile())
	case name == "Sub" && known:
		return v.sub(c, key), true
	case name == "IsSet" && known:
		return v.has(c, v.find(c, key, false) != nil || c.nest(v.config, key, v.delimiter) != nil), true
	case name == "AllSettings" && v.isComplete(c):
		return c.generic(cmp.Or(c.nest(v.all(c, nil), "", v.delimiter), &tree{shape: mapping}), false), true
	case name == "AllKeys" && v.unread == nil && !v.open:
		var keys []interp.Value
		for _, key := range v.keys() {
			keys = append(keys, interp.String(key))
		}
		return interp.SliceOf(keys...), true
	case strings.HasPrefix(name, "Get") && known:
		return v.get(c, key, func() *tree { return v.find(c, key, true) }), true
	case strings.HasPrefix(name, "Read") || strings.HasPrefix(name, "Merge"):
		return c.withError(v.read(c)), true
	case !v.configure(c, key, known):
		return nil, false
	}
	return c.results(), true
}

func (v *viper) applyOptions(options []interp.Value) {
	for _, option := range options {
		u, ok := interp.Unwrap(option).(*interp.Unknown)
		if !ok {
			continue
		}
		switch arg := interp.First(interp.Tuple(u.Args)); ir.BareName(u.Callee) {
		case "KeyDelimiter":
			v.delimiter = strings.ToLower(spelling(arg))
		case "EnvKeyReplacer":
			v.replacer = arg
		case "ExperimentalBindStruct":
			v.bindsStruct = true
		case "WithDecodeHook":
			v.hook = arg
		case "WithFinder":
			v.file = interp.NewUnknown(interp.StringType)
		}
	}
}

// configure follows the call if it tells v where settings come from. Key is its first argument, if that is known.
func (v *viper) configure(c *call, key string, known bool) bool {
	v.answers = nil
	switch name := c.name(); name {
	case "Set", "SetDefault":
		to := v.defaults
		if name == "Set" {
			to = v.overrides
		}
		if v.open = v.open || !known; known {
			v.add(c, to, v.realKey(key), c.treeOf(c.arg(1), 0))
		}
	case "SetEnvPrefix":
		if key != "" {
			v.prefix = key + "_"
		}
		v.guessesNames = v.guessesNames || !known
	case "AutomaticEnv":
		v.automatic = true
	case "SetEnvKeyReplacer":
		v.replacer = c.arg(0)
	case "BindEnv", "MustBindEnv":
		names := texts(c.from(1))
		if len(names) == 0 {
			names = []string{strings.ToUpper(v.prefix + key)}
		}
		if known && !slices.Contains(names, "") {
			v.variables[key] = append(v.variables[key], names...)
		} else {
			// Code that binds by reflection does so for each field.
			v.bindsStruct, v.guessesNames = true, true
		}
	case "BindPFlag":
		if f := interp.StateBehind[flag](c.arg(1)); f != nil && known {
			v.flags[key] = f
		} else {
			v.open = true
		}
	case "BindPFlags":
		flags := interp.StateOf[flagSet](c.arg(0)).flags
		for _, f := range flags {
			v.flags[strings.ToLower(f.name())] = f
		}
		v.open = v.open || len(flags) == 0
	case "RegisterAlias":
		v.aliases[key] = strings.ToLower(spelling(c.arg(1)))
	case "SetConfigName":
		if v.fileName, v.file = cmp.Or(spelling(c.arg(0)), v.fileName), nil; !known {
			v.file = c.arg(0)
		}
	case "SetConfigType":
		v.fileType = key
	case "SetConfigFile":
		if key != "" || !known {
			v.file = c.arg(0)
		}
	case "AddConfigPath":
		v.folders = append(v.folders, c.expand(c.arg(0), c.variable))
	case "SetFs":
		v.folders = []interp.Value{interp.NewUnknown(interp.StringType)}
	case "OnConfigChange", "WatchConfig":
	default:
		return false
	}
	return true
}

func (v *viper) add(c *call, to layer, key string, t *tree) {
	added := layer{}
	c.add(added, key, v.delimiter, t)
	for _, key := range slices.Sorted(maps.Keys(added)) {
		to[strings.ToLower(key)] = added[key]
	}
}

// read follows ReadInConfig and its kin, and returns their error.
func (v *viper) read(c *call) interp.Value {
	v.answers = nil
	f, extension := file{loss: c.unfollowedFile()}, ""
	switch c.name() {
	case "ReadInConfig", "MergeInConfig":
		if f, extension = v.findFile(c); f.presence == shutdown.Absent && v.file == nil {
			return &interp.Error{Type: &ir.Type{Kind: ir.Struct, Name: viperPackage + ".ConfigFileNotFoundError", HasError: true}}
		} else if f.presence == shutdown.Absent {
			return f.err()
		}
	case "ReadConfig", "MergeConfig":
		f, _ = c.fileBehind(c.arg(0))
	}
	t, loss := c.parseFile(f, document.Named(cmp.Or(v.fileType, extension)))
	if given := c.treeOf(c.arg(0), 0); c.name() == "MergeConfigMap" && given.shape == mapping {
		t = given
	}
	if t == nil {
		v.lose(c, loss)
		for key, old := range v.config {
			v.config[key] = c.asDefault(old, v.unread)
		}
		return interp.Success()
	}
	if strings.HasPrefix(c.name(), "Read") {
		clear(v.config)
	}
	v.add(c, v.config, "", t)
	return f.err()
}

// viperExtensions are tried in this order.
var viperExtensions = []string{"json", "toml", "yaml", "yml", "properties", "props", "prop", "hcl", "tfvars", "dotenv", "env", "ini"}

// findFile returns the configuration file and its extension. One that is known goes before any that only may be there.
func (v *viper) findFile(c *call) (file, string) {
	if v.file != nil {
		return c.readFile(v.file), strings.TrimPrefix(path.Ext(spelling(v.file)), ".")
	}
	result := file{presence: shutdown.Absent}
	if !c.Scenario.DefaultsFirst || c.oracle.SkippedFailure() {
		result = file{loss: c.unfollowedFile()}
	}
	var earlier *timeline.Loss
	for _, folder := range v.folders {
		dir, known := interp.DefaultText(folder)
		if known && dir == "" {
			continue
		}
		var doubt *timeline.Loss
		for _, extension := range append(slices.Clip(viperExtensions), "") {
			f := file{loss: c.unfollowedFile()}
			if known {
				f = c.readFile(interp.String(path.Join(dir, strings.TrimSuffix(v.fileName+"."+extension, "."))))
			}
			switch {
			case f.presence == shutdown.Present && (extension != "" || v.fileType != ""):
				if earlier != nil {
					v.lose(c, *earlier)
					v.shadowed = true
				}
				return f, extension
			case f.presence == shutdown.MaybePresent && extension == "yaml":
				// That stands for any of them, as a folder is either seen or not.
				f.loss.Reason = strings.Replace(f.loss.Reason, ".yaml,", ".*,", 1)
				doubt = &f.loss
			}
		}
		earlier = cmp.Or(earlier, doubt)
	}
	if earlier != nil {
		result = file{loss: *earlier}
	}
	return result, ""
}

func (v *viper) realKey(key string) string {
	for i := 0; i < maxNesting && v.aliases[key] != ""; i++ {
		key = v.aliases[key]
	}
	return key
}

// find returns the value of a key, or nil. A flag that is not given only counts with flagDefault.
func (v *viper) find(c *call, key string, flagDefault bool) *tree {
	key = v.realKey(key)
	f := v.flags[key]
	if t := v.overrides[key]; t != nil {
		return t
	}
	if f != nil && f.isGiven {
		return f.asLeaf()
	}
	if text, ok := v.variable(c, key); ok {
		return leafOf(text)
	}
	t := v.config[key]
	switch {
	case t != nil && !v.shadowed && c.Scenario.Inputs != nil:
		return t
	case t != nil && !v.shadowed:
		return c.asDefault(t, nil)
	case t == nil && v.defaults[key] == nil && f != nil && flagDefault:
		t = f.asLeaf()
	}
	if t = cmp.Or(t, v.defaults[key]); t == nil {
		return nil
	}
	return c.asDefault(t, v.unread)
}

func (v *viper) variable(c *call, key string) (interp.Value, bool) {
	names := slices.Clone(v.variables[key])
	if v.automatic {
		names = slices.Insert(names, 0, strings.ToUpper(v.prefix+v.parents+key))
	}
	replacer := replacerOf(v.replacer)
	for i := 0; replacer != nil && i < len(names); i++ {
		names[i] = replacer.Replace(names[i])
	}
	text, ok := c.setVariable(names...)
	if !ok && (v.guessesNames || replacer == nil && v.replacer != nil && len(names) > 0) {
		return c.variableLike(key)
	}
	return text, ok
}

func (v *viper) keys() []string {
	keys := slices.Collect(maps.Keys(v.flags))
	keys = slices.AppendSeq(slices.AppendSeq(keys, maps.Keys(v.variables)), maps.Keys(v.aliases))
	for _, l := range []layer{v.overrides, v.config, v.defaults} {
		keys = slices.AppendSeq(keys, maps.Keys(l))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// all returns the value of each key that viper knows, and of some more.
func (v *viper) all(c *call, more []string) layer {
	all := layer{}
	for _, key := range append(v.keys(), more...) {
		c.Spend(1)
		if t := v.find(c, key, true); t != nil {
			all[key] = t
		}
	}
	return all
}

// below returns the layer that Get takes a whole mapping from: the strongest that has it, with no variable or flag.
func (v *viper) below(c *call, key string) layer {
	for i, l := range []layer{v.overrides, v.config, v.defaults} {
		if c.nest(l, key, v.delimiter) == nil {
			continue
		}
		l = maps.Clone(l)
		for key, t := range l {
			if i == 2 || i == 1 && v.shadowed {
				l[key] = c.asDefault(t, v.unread)
			}
		}
		return l
	}
	return nil
}

func (v *viper) sub(c *call, key string) interp.Value {
	t := c.nest(v.below(c, key), key, v.delimiter)
	if t == nil && v.isComplete(c) {
		return nil
	}
	made := c.results()
	sub := viperOf(made)
	sub.store, sub.prefix, sub.parents, sub.replacer, sub.automatic = v.store, v.prefix, v.parents+key+".", v.replacer, v.automatic
	if sub.answers = nil; t != nil {
		sub.add(c, sub.config, "", t)
	}
	return made
}

func (v *viper) unmarshal(c *call, key string, target interp.Value, options []interp.Value) {
	config := &interp.Struct{Type: interp.StructType("mapstructure.DecoderConfig")}
	config.Set("DecodeHook", v.hook)
	for _, option := range options {
		if isFunc(option) {
			c.Apply(option, &interp.Cell{Value: config})
		} else {
			config.Set("DecodeHook", option)
		}
	}
	d := decoder{c, structDialect("mapstructure", config)}
	if key != "" {
		v.decode(d, target, cmp.Or(v.find(c, key, true), c.nest(v.below(c, key), key, v.delimiter)))
		return
	}
	var fields []string
	if t := interp.TypeOf(target); t != nil && (v.bindsStruct || v.open || v.unread != nil) {
		fields = d.keysOf(t, "", v.delimiter, 0)
	}
	all := v.all(c, fields)
	if known := v.keys(); !v.bindsStruct && v.unread != nil {
		// Whether a variable counts depends on whether the file has its key.
		for key, t := range all {
			if _, isKnown := slices.BinarySearch(known, key); !isKnown {
				all[key] = c.asDefault(t, v.unread)
			}
		}
	}
	v.decode(d, target, c.nest(all, "", v.delimiter))
}

// keysOf returns the lower-case key of each setting in a struct.
func (d decoder) keysOf(t *ir.Type, prefix, delimiter string, depth int) []string {
	if t.Kind == ir.Pointer && t.Elem != nil {
		t = t.Elem
	}
	var keys []string
	for _, f := range d.fieldsOf(t) {
		d.Spend(1)
		switch key, inline := d.keyOf(f); {
		case key == "-" || depth >= maxNesting:
		case inline:
			keys = append(keys, d.keysOf(f.Type, prefix, delimiter, depth+1)...)
		case d.isTextual(f.Type):
			keys = append(keys, prefix+strings.ToLower(key))
		default:
			keys = append(keys, d.keysOf(f.Type, prefix+strings.ToLower(key)+delimiter, delimiter, depth+1)...)
		}
	}
	return keys
}
