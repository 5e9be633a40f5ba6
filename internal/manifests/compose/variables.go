package compose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/template"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// valueCost is about what a value takes in memory beyond its text.
const valueCost = 64

// variables holds values from env files. The caller's environment is never among them.
type variables map[string]*yamltree.Node

// A lookup answers for the variables in one piece of text.
type lookup struct {
	text string
	// sets are searched in order.
	sets []variables
	size int
	// unknown is true once a variable had no value and no default.
	unknown bool
}

func (l *lookup) find(name string) (string, bool) {
	for _, set := range l.sets {
		if value := set[name]; value != nil {
			l.size += len(value.Text)
			l.unknown = l.unknown || value.Unknown
			if l.size > manifests.MaxValueSize {
				return "", true
			}
			return value.Text, true
		}
	}
	for _, operator := range []string{":-", "-", ":+", "+"} {
		if strings.Contains(l.text, "${"+name+operator) {
			return "", false
		}
	}
	l.unknown = true
	return "${" + name + "}", true
}

// within reports whether text is within the limits once l has filled it in, and says so if not.
func (p *project) within(l *lookup, at yamltree.Place) bool {
	switch {
	case strings.Count(l.text, "$")-2*strings.Count(l.text, "$$") > MaxVariables:
		p.pastLimit(at, "this value has more variables than the limit of %d", MaxVariables)
	case len(l.text)+l.size > manifests.MaxValueSize:
		p.pastLimit(at, "this value expands past the limit of %d KiB", manifests.MaxValueSize>>10)
	default:
		return p.afford(l.size+len(l.text)*strings.Count(l.text, "${"), at)
	}
	return false
}

// wholeVariable matches a value that is one variable and nothing else.
var wholeVariable = regexp.MustCompile(`^\$(?:(\w+)|\{(\w+)(?::?[-?][^}]*)?\})$`)

// interpolate fills in the variables of a tree. A value that is just one variable is set where that is.
func (p *project) interpolate(n *yamltree.Node, vars variables) *yamltree.Node {
	return n.Rewrite(func(_ string, n *yamltree.Node) {
		if !strings.Contains(n.Text, "$") {
			return
		}
		l := &lookup{text: n.Text, sets: []variables{vars}}
		if n.Unknown = true; !p.within(l, n.At) {
			return
		}
		text, err := template.SubstituteWithOptions(n.Text, l.find, template.WithoutLogging)
		if err != nil || !p.within(l, n.At) {
			return
		}
		n.At = n.At.ReadOnly()
		if m := wholeVariable.FindStringSubmatch(n.Text); m != nil && vars[m[1]+m[2]].Str() == text && text != "" {
			n.At = vars[m[1]+m[2]].At
		}
		n.Text, n.Unknown = text, l.unknown
	})
}

// maxQuotedLines is how many lines a quoted value in an env file may span.
const maxQuotedLines = 200

// readEnvFile adds the variables of an env file to into, and reports whether it
// read them all. Their values may mention those of outer, and earlier ones.
func (p *project) readEnvFile(name string, into variables, outer ...variables) bool {
	file, tried := p.envFiles[name]
	if !tried && name != "" {
		file, _ = yamltree.ReadFile(p.repo.fsys, name) // Env files are often not committed.
		p.envFiles[name] = file
	}
	if file == nil {
		return false
	}
	// The parser gets a statement at a time, which gives each its line and bounds its growth.
	start, end, lines := 0, 0, 0
	for line := range strings.Lines(file.Text) {
		end, lines = end+len(line), lines+1
		at := file.Place(start).ReadOnly()
		l := &lookup{text: file.Text[start:end], sets: append(slices.Clip(outer), into)}
		if lines > maxQuotedLines || !p.afford(valueCost+len(l.text), at) || !p.within(l, at) {
			return false
		}
		values, err := dotenv.UnmarshalWithLookup(l.text, l.find)
		if err != nil && strings.Contains(err.Error(), "unterminated") {
			continue
		}
		if err != nil || !p.within(l, at) {
			return false
		}
		for key, value := range values {
			into[key] = &yamltree.Node{Kind: yamltree.String, Text: value, Unknown: l.unknown, At: at}
		}
		start, lines = end, 0
	}
	return lines == 0
}
