package recipe

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gracelint/gracelint/internal/finding"
)

const (
	// maxCommand is the length past which a Makefile's command, once expanded, is passed over.
	maxCommand = 8 << 10
	// MaxExpansions is how many references to variables are followed in one Makefile.
	MaxExpansions = 100_000
)

var assignment = regexp.MustCompile(`^(?:(?:export|override)\s+)*([\w.-]+)\s*(\?=|\+=|!=|:{0,3}=)\s*([^#]*)`)

// A makefile is read for its go build and docker build commands alone. Its
// variables are followed; functions, conditions and includes are not.
type makefile struct {
	variables map[string]string
	// expanding holds the variables whose values are being worked out.
	expanding  map[string]bool
	expansions int
}

type makeCommand struct {
	target, text string
	line         int
}

func (b *Book) readMakefile(file string, data []byte) error {
	m := makefile{variables: map[string]string{"CURDIR": ".", "PWD": "."}, expanding: map[string]bool{}}
	for _, command := range m.scan(strings.TrimPrefix(string(data), "\uFEFF")) {
		m.variables["@"] = command.target
		text := m.expand(command.text)
		if m.expansions > MaxExpansions {
			return fmt.Errorf("its variables are over the limit of %d expansions", MaxExpansions)
		}
		if strings.Contains(text, "build") {
			b.addCommands(finding.Position{File: file, Line: command.line, Column: 1}, strings.TrimLeft(text, "@-+ \t"))
		}
	}
	return nil
}

// scan takes in the variables and returns the commands.
func (m *makefile) scan(text string) []makeCommand {
	var (
		commands []makeCommand
		target   string
	)
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		first := i
		for i+1 < len(lines) && strings.HasSuffix(lines[i], `\`) {
			i++
		}
		line := strings.ReplaceAll(strings.Join(lines[first:i+1], "\n"), "\\\n", " ")
		if strings.HasPrefix(line, "\t") {
			commands = append(commands, makeCommand{target, line, first + 1})
		} else if match := assignment.FindStringSubmatch(strings.TrimSpace(line)); match != nil {
			m.assign(match[1], match[2], strings.TrimSpace(match[3]))
		} else if name, _, ok := strings.Cut(line, ":"); ok && !strings.HasPrefix(line, "#") {
			if target = strings.TrimSpace(name); strings.ContainsAny(target, "% ") {
				target = Placeholder
			}
		}
	}
	return commands
}

func (m *makefile) assign(name, operator, value string) {
	old, isSet := m.variables[name]
	switch {
	case operator == "?=" && isSet:
	case operator == "+=" && len(old) < maxCommand:
		m.variables[name] = old + " " + value
	case operator == "!=" || isSet && old != value:
		// A command's output, or a value that depends on a condition or a target.
		m.variables[name] = Placeholder
	default:
		m.variables[name] = value
	}
}

func (m *makefile) expand(text string) string {
	var out strings.Builder
	for out.Len() <= maxCommand && m.expansions <= MaxExpansions {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found || after == "" {
			if out.Len() > maxCommand {
				break
			}
			return out.String()
		}
		var name string
		name, text = cutReference(after)
		m.expansions++
		switch value, isSet := m.variables[name]; {
		case name == "$":
			out.WriteString("$")
		case isSet && !m.expanding[name]:
			m.expanding[name] = true
			out.WriteString(m.expand(value))
			delete(m.expanding, name)
		default:
			out.WriteString(Placeholder)
		}
	}
	return Placeholder
}

// cutReference splits what follows a $ into the name and the rest.
func cutReference(text string) (name, rest string) {
	if text[0] != '(' && text[0] != '{' {
		return text[:1], text[1:]
	}
	depth := 0
	for i, c := range text {
		switch c {
		case '(', '{':
			depth++
		case ')', '}':
			if depth--; depth == 0 {
				return text[1:i], text[i+1:]
			}
		}
	}
	return "", ""
}

// addCommands takes the builds from one line of shell. A line that does not
// parse is passed over: its placeholders may well be the cause.
func (b *Book) addCommands(pos finding.Position, line string) {
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return
	}
	dir := path.Dir(pos.File)
	for node := range syntax.Preorder(script) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) < 2 {
			continue
		}
		var words []string
		for _, word := range call.Args {
			words = append(words, literal(word.Parts))
		}
		at := slices.Index(words, "build")
		switch {
		case words[0] == "cd":
			dir = path.Join(dir, words[1])
		case at < 1:
		case path.Base(words[at-1]) == "go":
			b.addGoBuild(pos, dir, words[at+1:])
		case slices.Contains([]string{"docker", "podman", "nerdctl", "buildx"}, path.Base(words[at-1])):
			image := Image{Tool: Make, Pos: pos}
			for _, image.Name = range image.takeDockerFlags(dir, words[at+1:]) {
				b.Images = append(b.Images, image)
			}
		}
	}
}

func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		default:
			text.WriteString(Placeholder)
		}
	}
	return text.String()
}

var goFlagTakesValue = map[string]bool{
	"-o": true, "-C": true, "-p": true, "-asmflags": true, "-buildmode": true, "-compiler": true, "-gcflags": true,
	"-installsuffix": true, "-ldflags": true, "-mod": true, "-modfile": true, "-pgo": true, "-tags": true,
}

// addGoBuild keeps a build that names its output. Any other is called after its folder.
func (b *Book) addGoBuild(pos finding.Position, dir string, args []string) {
	output, spec := "", "."
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		if !strings.HasPrefix(flag, "-") {
			// An unknown word before the end may be flags, and at the end may be the package.
			if flag != Placeholder || i == len(args)-1 {
				spec = args[i]
			}
			continue
		}
		if !joined && goFlagTakesValue[flag] && i+1 < len(args) {
			i++
			value = args[i]
		}
		switch flag {
		case "-o":
			output = value
		case "-C":
			dir = path.Join(dir, value)
		}
	}
	if output != "" && !strings.HasSuffix(output, "/") {
		b.Binaries = append(b.Binaries, Binary{Name: path.Base(output), Package: Package{Dir: dir, Spec: spec}, Tool: Make, Pos: pos})
	}
}
