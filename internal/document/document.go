// Package document reads a program's configuration file into a tree that knows the line of each value.
package document

import (
	"errors"
	"path"
	"strings"
)

// Limits of one file.
const (
	MaxSize   = 1 << 20
	maxValues = 100_000
	maxDepth  = 100
)

var errTooLarge = errors.New("the file is too large")

// A Format is the syntax of a file.
type Format int

// The formats. Env is that of a .env file.
const (
	Other Format = iota
	JSON
	YAML
	TOML
	Env
)

var formats = map[string]Format{"json": JSON, "yaml": YAML, "yml": YAML, "toml": TOML, "env": Env, "dotenv": Env}

// Named returns the format with a name such as "yaml".
func Named(name string) Format { return formats[strings.ToLower(name)] }

// FormatOf returns the format that a file's extension names.
func FormatOf(file string) Format { return Named(strings.TrimPrefix(path.Ext(file), ".")) }

// A Kind is what a node holds.
type Kind int

// The kinds. Unknown is a value that is there, but depends on more than the file.
const (
	Null Kind = iota
	Unknown
	Bool
	Int
	Float
	String
	Map
	List
)

// A Node is a value. YAML's aliases share nodes, but there is no cycle.
type Node struct {
	Kind Kind
	// Line counts from 1.
	Line int
	// Int is 1 for true.
	Int   int64
	Float float64
	Text  string
	// Keys are a map's, in the order of Items.
	Keys  []string
	Items []*Node

	index map[string]int
}

// Get returns a map's value, or nil.
func (n *Node) Get(key string) *Node {
	if i, ok := n.index[key]; ok {
		return n.Items[i]
	}
	return nil
}

func (n *Node) set(key string, value *Node) {
	if i, ok := n.index[key]; ok {
		n.Items[i] = value
		return
	}
	if n.index == nil {
		n.index = map[string]int{}
	}
	n.index[key] = len(n.Keys)
	n.Keys, n.Items = append(n.Keys, key), append(n.Items, value)
}

// Parse reads the first document of text. Its errors may quote the text, and are not for reports.
func Parse(format Format, text string) (*Node, error) {
	if len(text) > MaxSize {
		return nil, errTooLarge
	}
	switch format {
	case JSON:
		return parseJSON(text)
	case YAML:
		return parseYAML(text)
	case TOML:
		return parseTOML(text)
	case Env:
		return parseEnv(text)
	default:
		return nil, errors.ErrUnsupported
	}
}

func boolean(truth bool, line int) *Node {
	n := &Node{Kind: Bool, Line: line}
	if truth {
		n.Int = 1
	}
	return n
}

// lines finds the lines of offsets that only grow.
type lines struct {
	text         string
	offset, line int
}

func (l *lines) at(offset int) int {
	if offset = min(offset, len(l.text)); offset > l.offset {
		l.line += strings.Count(l.text[l.offset:offset], "\n")
		l.offset = offset
	}
	return l.line + 1
}
