package manifests

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// Limits on variables, in bytes.
const (
	// MaxValueSize is the longest that expansion may make a value. Linux passes no longer one to a program.
	MaxValueSize = 128 << 10
	// MaxEnvironmentSize is what expansion and envFrom may add to all the containers that are deployed together.
	MaxEnvironmentSize = 256 << 20
)

// variableCost is about what a variable takes in memory beyond its text.
const variableCost = 128

type storeKey struct{ kind, name string }

// A store is a ConfigMap or a Secret. Of a Secret only the keys are read.
type store struct {
	namespace, file string
	values          map[string]Word
	// files holds what each key of a ConfigMap puts in a volume.
	files map[string]Mount
	// open is true if it has keys that could not be read.
	open bool
}

func indexStores(objects []*yamltree.Node) map[storeKey][]*store {
	stores := map[storeKey][]*store{}
	for _, object := range objects {
		secret := isCore(object, "Secret")
		if !secret && !isCore(object, "ConfigMap") {
			continue
		}
		s := &store{
			namespace: object.Str("metadata", "namespace"), file: object.At.File,
			values: map[string]Word{}, files: map[string]Mount{}, open: object.Unknown || object.Get("data").Is(yamltree.String),
		}
		for _, f := range slices.Concat(object.Get("data").Entries(), object.Get("stringData").Entries()) {
			if secret {
				s.values[f.Key] = Word{Unknown: true, Pos: f.At.Position}
			} else {
				s.values[f.Key], s.files[f.Key] = setting(f.Value), FileMount(f.Key, f.Value)
			}
		}
		for _, f := range object.Get("binaryData").Entries() {
			s.files[f.Key] = Mount{}
		}
		key := storeKey{object.Str("kind"), object.Str("metadata", "name")}
		stores[key] = append(stores[key], s)
	}
	return stores
}

// store finds the ConfigMap or Secret that a reference names. It returns nil and
// false if there is none, and nil and true if several could be meant.
func (r *reader) store(w *Workload, kind string, ref *yamltree.Node) (s *store, exists bool) {
	var found []*store
	for _, s := range r.stores[storeKey{kind, ref.Str("name")}] {
		if sameNamespace(s.namespace, w.Namespace) {
			found = append(found, s)
		}
	}
	found = nearest(found, func(s *store) int {
		score := 4 * r.nearness(s.file, w.Pos.File)
		if s.namespace == w.Namespace {
			score += 2
		}
		if s.file == w.Pos.File {
			score++
		}
		return score
	})
	if len(found) != 1 {
		return nil, len(found) > 0
	}
	return found[0], true
}

// environment follows makeEnvironmentVariables in the kubelet: envFrom in order, then env in order.
func (r *reader) environment(w *Workload, c *Container, node *yamltree.Node) {
	c.Env = map[string]Word{}
	c.EnvIncomplete = node.Get("env").Is(yamltree.String) || node.Get("envFrom").Is(yamltree.String)
	for _, from := range node.Get("envFrom").Elements() {
		kind, ref := "ConfigMap", from.Get("configMapRef")
		if ref == nil {
			kind, ref = "Secret", from.Get("secretRef")
		}
		s, exists := r.store(w, kind, ref)
		if s == nil {
			// Secrets are seldom committed, so an optional one may well exist.
			c.EnvIncomplete = c.EnvIncomplete || exists || kind == "Secret" || !ref.Get("optional").IsTrue()
			continue
		}
		prefix := from.Str("prefix")
		if !r.afford(len(s.values)*(variableCost+len(prefix)), from.At.Position) {
			c.EnvIncomplete = true
			continue
		}
		c.EnvIncomplete = c.EnvIncomplete || s.open
		for key, value := range s.values {
			c.Env[prefix+key] = value
		}
	}
	for _, entry := range node.Get("env").Elements() {
		if name := entry.Str("name"); name != "" {
			if value, ok := r.variable(w, c, entry); ok {
				c.Env[name] = value
			}
		}
	}
}

// variable reads an entry of env. It reports false if the entry leaves the weaker value.
func (r *reader) variable(w *Workload, c *Container, entry *yamltree.Node) (Word, bool) {
	value, from := entry.Get("value"), entry.Get("valueFrom")
	r.requireString(value, "the value of a variable")
	if value.Str() != "" || !from.IsSet() {
		word := setting(value)
		if !word.Pos.IsValid() {
			word.Pos = entry.At.Position
		}
		return r.expand(word, c), true
	}
	unknown := Word{Unknown: true, Pos: entry.At.Position}
	ref := from.Get("configMapKeyRef")
	if ref == nil {
		return unknown, true
	}
	s, exists := r.store(w, "ConfigMap", ref)
	if s != nil {
		if word, ok := s.values[ref.Str("key")]; ok {
			return word, true
		}
	}
	surelyMissing := !exists || s != nil && !s.open
	return unknown, !surelyMissing || !ref.Get("optional").IsTrue()
}

var (
	reference    = regexp.MustCompile(`\$\$|\$\([^)]*\)`)
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
)

// expand replaces $(NAME) as the kubelet does (third_party/forked/golang/expansion).
func (r *reader) expand(word Word, c *Container) Word {
	if !strings.Contains(word.Text, "$") {
		return word
	}
	size, fits := len(word.Text), true
	expanded := reference.ReplaceAllStringFunc(word.Text, func(ref string) string {
		if ref == "$$" {
			return "$"
		}
		name := ref[len("$(") : len(ref)-len(")")]
		value, ok := c.Env[name]
		if !ok || value.Unknown {
			// A name in lower case that nothing sets is a shell's command substitution.
			word.Unknown = word.Unknown || ok || c.EnvIncomplete && variableName.MatchString(name)
			return ref
		}
		size += len(value.Text)
		if fits = fits && size <= MaxValueSize; !fits {
			return ""
		}
		return value.Text
	})
	if !fits {
		r.skip(word.Pos, fmt.Sprintf("this value expands past the limit of %d KiB", MaxValueSize>>10), "make it shorter")
	}
	if !fits || !r.afford(size, word.Pos) {
		word.Unknown = true
		return word
	}
	word.Text = expanded
	return word
}

// afford spends from MaxEnvironmentSize, and says so once when it runs out.
func (r *reader) afford(size int, pos finding.Position) bool {
	if r.spent > MaxEnvironmentSize {
		return false
	}
	if r.spent += size; r.spent > MaxEnvironmentSize {
		r.skip(pos, fmt.Sprintf("the containers' variables pass the limit of %d MiB in all, so the rest are unknown", MaxEnvironmentSize>>20),
			"check fewer files at a time")
		return false
	}
	return true
}
