// Package chartfix makes the edits that change a setting in a Helm chart. They set
// the value that the template reads, or add one, and write no number into a template.
package chartfix

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A Chart holds the files of one chart or subchart, as they are written.
type Chart struct {
	// valuesFile is nil if there is none to edit.
	valuesFile *yamltree.File
	values     *yamltree.Node
	schema     *yamltree.Node
	// closedSchema is true if some part of the schema refuses keys that it does not list.
	closedSchema bool
	templates    map[string]*template
	helpers      []*template
	// readers holds the actions by the first key of each value that they read, and by each other name in them.
	readers map[string][]reader
}

// A reader is an action's use of a value. Its path is nil if only the last name is known.
type reader struct {
	*action
	path []string
}

var refusesKeys = regexp.MustCompile(`"(?:additional|unevaluated)Properties"\s*:\s*false`)

// Load reads the chart in dir. A file that cannot be read is one that no edit is made to.
func Load(fsys fs.FS, dir string) *Chart {
	c := &Chart{templates: map[string]*template{}, readers: map[string][]reader{}}
	if dir == "" {
		return c
	}
	c.valuesFile, c.values = readTree(fsys, path.Join(dir, "values.yaml"))
	if file, schema := readTree(fsys, path.Join(dir, "values.schema.json")); file != nil {
		c.schema, c.closedSchema = schema, refusesKeys.MatchString(file.Text)
	}
	_ = fs.WalkDir(fsys, path.Join(dir, "templates"), func(name string, _ fs.DirEntry, _ error) error {
		if file, err := yamltree.ReadFile(fsys, name); err == nil {
			c.add(newTemplate(file))
		}
		return nil
	})
	return c
}

func readTree(fsys fs.FS, name string) (*yamltree.File, *yamltree.Node) {
	file, err := yamltree.ReadFile(fsys, name)
	if err != nil {
		return nil, nil
	}
	docs, err := file.Parse(yamltree.Kubectl)
	switch {
	case err != nil || len(docs) > 1:
		return nil, nil
	case len(docs) == 0:
		return file, nil
	}
	return file, docs[0]
}

func (c *Chart) add(t *template) {
	c.templates[t.Name] = t
	if strings.HasPrefix(path.Base(t.Name), "_") {
		c.helpers = append(c.helpers, t)
	}
	for _, a := range t.actions {
		values, others := a.operands()
		for _, path := range values {
			if len(path) > 0 {
				c.readers[path[0]] = append(c.readers[path[0]], reader{a, path})
			}
		}
		for _, name := range others {
			c.readers[name] = append(c.readers[name], reader{action: a})
		}
	}
}

// IsTemplate reports whether a file is one of the chart's templates. A nil chart has none.
func (c *Chart) IsTemplate(name string) bool { return c != nil && c.templates[name] != nil }

var printsWhole = regexp.MustCompile(`\bto(?:Yaml|Json|PrettyJson|Toml)\b`)

// isRead reports whether any action but the given ones can read the value at path.
func (c *Chart) isRead(path []string, but []*action) bool {
	last := path[len(path)-1]
	return slices.ContainsFunc(slices.Concat(c.readers[path[0]], c.readers[last]), func(r reader) bool {
		switch {
		case slices.Contains(but, r.action):
			return false
		case r.path == nil:
			return slices.ContainsFunc(c.readers[last], func(other reader) bool { return other.action == r.action && other.path == nil })
		}
		return hasPrefix(r.path, path) || hasPrefix(path, r.path) && (r.keyword == "range" || printsWhole.MatchString(r.pipeline))
	})
}

// admits reports whether the chart's schema is sure to let a value be added at path.
func (c *Chart) admits(path []string) bool {
	schema := c.schema
	for _, key := range path {
		if !c.closedSchema || schema == nil {
			return true
		}
		if schema.Get("$ref") != nil || schema.Get("allOf") != nil {
			return false
		}
		listed := schema.Get("properties", key)
		if listed == nil && (schema.Str("additionalProperties") == "false" || schema.Str("unevaluatedProperties") == "false") {
			return false
		}
		schema = listed
	}
	return true
}

// put returns the edits that set a value, or nil.
func (c *Chart) put(e yamltree.Assignment) []finding.Edit {
	if c.valuesFile == nil || !c.admits(e.Path) {
		return nil
	}
	return c.valuesFile.Put(c.values, e)
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// newValue returns a path for a value that nothing reads yet, or nil. In a chart
// with a section for each workload, it lies in the section that a line's neighbours read.
func (c *Chart) newValue(t *template, line int, name, owner string) []string {
	words := strings.Fields(notInName.ReplaceAllString(owner+" "+name, " "))
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	candidates := [][]string{{name}, {strings.TrimLeft(strings.Join(words, ""), "0123456789")}}
	if section := c.section(t, line); section != nil {
		candidates[0] = append(slices.Clone(section), name)
	}
	for _, path := range candidates {
		// A value that is set and that nothing reads would suddenly take effect, unless it is replaced whole.
		if len(c.values.Get(path...).Entries()) == 0 && !c.isRead(path, nil) && c.admits(path) {
			return path
		}
	}
	return nil
}

// section returns the mapping of values that holds the image of the first container from a line on, or nil for the root.
func (c *Chart) section(t *template, line int) []string {
	for ; line <= t.LineCount() && !strings.HasPrefix(t.Line(line), "---"); line++ {
		if name, _ := t.key(line); name != "image" {
			continue
		}
		for _, a := range t.actionsIn(line, line) {
			path := a.value()
			if i := slices.Index(path, "image"); i > 0 && path[0] != "global" && c.values.Get(path[:i]...).Is(yamltree.Map) {
				return path[:i]
			}
		}
		break
	}
	return nil
}

// reference returns the operand that reads a value from a line.
func (t *template) reference(line int, path []string) string {
	root := ".Values."
	if dot(t.blocks[line]) != nil {
		root = "$.Values."
	}
	return root + strings.Join(path, ".")
}
