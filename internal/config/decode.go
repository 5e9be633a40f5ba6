package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/repo"
	"github.com/gracelint/gracelint/internal/shell"
)

// Limits on a configuration file.
const (
	// MaxSize is its size in bytes.
	MaxSize = 1 << 20
	// MaxValues is the number of its values, with aliases expanded.
	MaxValues = 100_000
	// MaxAlternatives is the number of {a,b} groups in one glob: each multiplies the time to match.
	MaxAlternatives = 6
)

// Load reads the configuration at an absolute path. Its errors call the file label.
func Load(fsys *repo.FS, file, label string) (*Config, error) {
	data, err := fsys.ReadPath(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", label, err)
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB for a configuration", label, MaxSize>>20)
	}
	var document yaml.Node
	stream := yaml.NewDecoder(bytes.NewReader(data))
	if err := stream.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", label, err)
	}
	var more yaml.Node
	if err := stream.Decode(&more); !errors.Is(err, io.EOF) && (err != nil || !isEmpty(more.Content[0])) {
		return nil, fmt.Errorf("%s: there is more after the first YAML document; remove the ---", label)
	}

	d := decoder{fsys: fsys, dir: filepath.Dir(file), label: label}
	d.name, _ = fsys.Name(file)
	c := &Config{root: filepath.ToSlash(fsys.Dir())}
	for _, top := range slices.DeleteFunc(document.Content, isEmpty) {
		if err := d.decode(top, "the configuration", reflect.ValueOf(c).Elem()); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// A decoder fills in Go values by their json tags. YAML's own decoder would not
// give the place of a bad value, nor the nearest key to an unknown one.
type decoder struct {
	fsys *repo.FS
	// dir is the configuration's folder, and name its name in the repository, if it has one.
	dir, name string
	label     string
	values    int
}

// A placer keeps the place of the value that it returns.
type placer interface {
	place(finding.Position) reflect.Value
}

func (d *decoder) position(node *yaml.Node) finding.Position {
	return finding.Position{File: cmp.Or(d.name, d.label), Line: node.Line, Column: node.Column}
}

func (d *decoder) errorAt(node *yaml.Node, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d:%d: %w", d.label, node.Line, node.Column, err)
}

// decode sets v from node, which is the value of key.
func (d *decoder) decode(node *yaml.Node, key string, v reflect.Value) error {
	if d.values++; d.values > MaxValues {
		return d.errorAt(node, fmt.Errorf("more values than the limit of %d", MaxValues))
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if placed, ok := reflect.TypeAssert[placer](v.Addr()); ok {
		v = placed.place(d.position(node))
	}
	want, shape := yaml.ScalarNode, "a single value"
	switch v.Kind() {
	case reflect.Struct, reflect.Map:
		want, shape = yaml.MappingNode, "keys with values"
	case reflect.Slice:
		want, shape = yaml.SequenceNode, "a list, such as [a, b]"
	}
	if node.Kind != want {
		return d.errorAt(node, fmt.Errorf("%s takes %s", key, shape))
	}

	switch v.Kind() {
	case reflect.Struct:
		return d.decodeStruct(node, v)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		return d.eachPair(node, func(name, value *yaml.Node) error {
			k, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			if err := d.decode(name, key, k); err != nil {
				return err
			}
			err := d.decode(value, name.Value, element)
			v.SetMapIndex(k, element)
			return err
		})
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), len(node.Content), len(node.Content)))
		for i, item := range node.Content {
			if err := d.decode(item, "an entry of "+key, v.Index(i)); err != nil {
				return err
			}
		}
		return nil
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.decode(node, key, v.Elem())
	}
	if text, ok := reflect.TypeAssert[*Text](v.Addr()); ok {
		*text = Text(node.Value)
		return nil
	}
	if isEmpty(node) {
		return d.errorAt(node, fmt.Errorf("%s is empty", key))
	}
	return d.errorAt(node, d.decodeScalar(node, key, v))
}

func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && (node.ShortTag() == "!!null" || strings.TrimSpace(node.Value) == "")
}

func (d *decoder) eachPair(node *yaml.Node, visit func(key, value *yaml.Node) error) error {
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		if seen[pair[0].Value] {
			return d.errorAt(pair[0], fmt.Errorf("the key %q is given twice", pair[0].Value))
		}
		seen[pair[0].Value] = true
		if err := visit(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// A key is a struct's field that can be written in the file.
type key struct {
	reflect.StructField
	required bool
}

func keysOf(t reflect.Type) map[string]key {
	keys := map[string]key{}
	for field := range t.Fields() {
		if name, option, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			keys[name] = key{field, option == ""}
		}
	}
	return keys
}

func (d *decoder) decodeStruct(node *yaml.Node, v reflect.Value) error {
	keys := keysOf(v.Type())
	names := slices.Sorted(maps.Keys(keys))
	err := d.eachPair(node, func(name, value *yaml.Node) error {
		k, ok := keys[name.Value]
		if !ok {
			return d.errorAt(name, Unknown("key", name.Value, names))
		}
		if isEmpty(value) {
			return nil
		}
		return d.decode(value, name.Value, v.FieldByIndex(k.Index))
	})
	if err != nil {
		return err
	}
	if link, ok := reflect.TypeAssert[*Link](v.Addr()); ok && d.name != "" {
		link.pos = d.position(node)
	}
	if deployment, ok := reflect.TypeAssert[*Deployment](v.Addr()); ok {
		deployment.pos = d.position(node)
	}
	if entry, ok := reflect.TypeAssert[interface{ Validate() error }](v); ok {
		if err := entry.Validate(); err != nil {
			return d.errorAt(node, err)
		}
	}
	for _, name := range names {
		if keys[name].required && v.FieldByIndex(keys[name].Index).IsZero() {
			return d.errorAt(node, fmt.Errorf("this entry needs the key %q", name))
		}
	}
	return nil
}

func (d *decoder) decodeScalar(node *yaml.Node, key string, v reflect.Value) error {
	text := node.Value
	switch target := v.Addr().Interface().(type) {
	case *Rule:
		rule, err := ParseRule(text)
		*target = Rule(rule)
		return err
	case *Level:
		level, ok := levels[text]
		if !ok {
			return Unknown("level", text, slices.Sorted(maps.Keys(levels)))
		}
		*target = level
	case *Duration:
		duration, err := time.ParseDuration(text)
		if err != nil || duration < 0 {
			return fmt.Errorf("%s is %q; write a duration with its unit, such as 5s", key, text)
		}
		*target = Duration(duration)
	case *Signal:
		if _, ok := shell.ParseSignal(text); !ok {
			return fmt.Errorf("%s is %q; write a signal's name, such as SIGTERM", key, shorten(text))
		}
		*target = Signal(text)
	case *Glob:
		if !doublestar.ValidatePattern(text) {
			return fmt.Errorf("%q is no valid glob; look for an unclosed [ or {", text)
		}
		if strings.Count(text, "{") > MaxAlternatives {
			return fmt.Errorf("the glob has more {a,b} groups than the limit of %d; write several", MaxAlternatives)
		}
		*target = Glob(path.Join(globSyntax.ReplaceAllString(filepath.ToSlash(d.dir), `\$0`), text))
	case *File:
		return d.resolve(text, false, v)
	case *Folder:
		return d.resolve(text, true, v)
	case *bool:
		if node.Decode(target) != nil {
			return fmt.Errorf("%s is %q; write true or false", key, text)
		}
	default:
		return node.Decode(target)
	}
	return nil
}

var globSyntax = regexp.MustCompile(`[*?\[\]{}\\]`)

// resolve sets v to the repository's name for a path that is relative to the configuration.
func (d *decoder) resolve(text string, wantFolder bool, v reflect.Value) error {
	name, ok := d.fsys.Name(filepath.Join(d.dir, filepath.FromSlash(text)))
	if !ok {
		return fmt.Errorf("%s lies outside the repository; paths are relative to this file", text)
	}
	info, err := d.fsys.Stat(name)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w; paths are relative to this file", text, repo.Cause(err))
	case wantFolder && !info.IsDir():
		return fmt.Errorf("%s is a file; name its folder", text)
	case !wantFolder && info.IsDir():
		return fmt.Errorf("%s is a folder; name a file", text)
	}
	v.SetString(name)
	return nil
}
