package recipe

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/gobuild"
	"github.com/gracelint/gracelint/internal/shell"
)

const (
	// maxCommand is the length past which a Makefile's command, once expanded, is passed over.
	maxCommand = 8 << 10
	// MaxExpansions is how many references to variables are followed in one Makefile.
	MaxExpansions = 100_000
)

// A likelihood says whether make reads a line.
type likelihood int

const (
	never    likelihood = iota
	unlikely            // only if somebody sets a variable
	maybe
	likely // unless somebody sets a variable
	always
)

func (l likelihood) not() likelihood { return always - l }

// A condition is an ifeq or one of its kin whose endif has not come yet.
type condition struct {
	// outer is the likelihood of the lines around it, and rest that of none of its arms so far being taken.
	outer, arm, rest likelihood
}

func (m *makefile) likelihood() likelihood {
	if len(m.conditions) == 0 {
		return always
	}
	last := m.conditions[len(m.conditions)-1]
	return min(last.outer, last.arm)
}

var conditional = regexp.MustCompile(`^(?:(else)\b\s*)?(?:(ifn?)(def|eq)\b\s*(.*))?$`)

// branch follows a line if it is a conditional directive.
func (m *makefile) branch(line string) bool {
	if line == "endif" {
		m.conditions = m.conditions[:max(len(m.conditions)-1, 0)]
		return true
	}
	match := conditional.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	holds := always
	if match[2] != "" {
		if holds = m.test(match[3], match[4]); match[2] == "ifn" {
			holds = holds.not()
		}
	}
	if match[1] == "" || len(m.conditions) == 0 {
		m.conditions = append(m.conditions, condition{outer: m.likelihood(), rest: always})
	}
	c := &m.conditions[len(m.conditions)-1]
	c.arm, c.rest = min(c.rest, holds), min(c.rest, holds.not())
	return true
}

var unsetVariable = regexp.MustCompile(`\$\{\w+\}`)

// test evaluates the argument of ifdef or ifeq.
func (m *makefile) test(kind, argument string) likelihood {
	if kind == "def" {
		return m.test("eq", "($("+argument+"),)").not()
	}
	a, b, ok := cutOutside(strings.TrimSuffix(strings.TrimPrefix(argument, "("), ")"), ',')
	if !ok {
		a, b, _ = cutOutside(argument, ' ')
		a, b = strings.Trim(a, `"'`), strings.Trim(b, `"' `)
	}
	a, b = strings.TrimSpace(m.expand(a)), strings.TrimSpace(m.expand(b))
	equal := always
	if unsetVariable.MatchString(a + b) {
		equal, a, b = likely, unsetVariable.ReplaceAllString(a, ""), unsetVariable.ReplaceAllString(b, "")
	}
	switch {
	case gobuild.IsOpen(a + b):
		return maybe
	case a == b:
		return equal
	}
	return equal.not()
}

// expand returns a text with its references replaced. A variable that nothing sets stays as ${NAME}.
func (m *makefile) expand(text string) string {
	var out strings.Builder
	for out.Len() <= maxCommand && m.expansions <= MaxExpansions && m.budget.Spend(1+len(text)/256) {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found || after == "" {
			if out.Len() > maxCommand {
				break
			}
			return out.String()
		}
		var reference string
		reference, text = cutReference(after)
		m.expansions++
		out.WriteString(m.reference(reference))
	}
	return Placeholder
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (m *makefile) reference(text string) string {
	if text == "$" {
		return text
	}
	if function, arguments, ok := cutOutside(text, ' '); ok {
		return m.function(function, strings.TrimSpace(arguments))
	}
	name := m.expand(text)
	if variable, rule, ok := strings.Cut(name, ":"); ok {
		from, to, _ := strings.Cut(rule, "=")
		if !isMakePattern(from) {
			from, to = "%"+from, "%"+to
		}
		return substitutePattern(from, to, m.reference(variable))
	}
	switch value, isSet := m.variables[name]; {
	case isSet && !m.expanding[name]:
		m.expanding[name] = true
		defer delete(m.expanding, name)
		return m.expand(value)
	case !isSet && m.closed:
		return ""
	case plainName.MatchString(name):
		return "${" + name + "}"
	}
	return Placeholder
}

// function evaluates the functions of make that only work on text.
func (m *makefile) function(name, text string) string {
	var args []string
	for more := true; more; {
		var arg string
		arg, text, more = cutOutside(text, ',')
		args = append(args, arg)
	}
	arg := func(i int) string {
		if i >= len(args) {
			return ""
		}
		return m.expand(args[i])
	}
	switch name {
	case "shell":
		if directory, ok := map[string]string{"pwd": m.dir, "git rev-parse --show-toplevel": m.checkout()}[args[0]]; ok {
			return directory
		}
	case "strip":
		return strings.Join(strings.Fields(arg(0)), " ")
	case "subst":
		if from, to, in := arg(0), arg(1), arg(2); from != "" && strings.Count(in, from)*len(to) <= maxCommand {
			return strings.ReplaceAll(in, from, to)
		}
	case "patsubst":
		return substitutePattern(arg(0), arg(1), arg(2))
	case "addprefix":
		return substitutePattern("%", arg(0)+"%", arg(1))
	case "addsuffix":
		return substitutePattern("%", "%"+arg(0), arg(1))
	case "notdir":
		return mapWords(arg(0), path.Base)
	case "dir":
		return mapWords(arg(0), func(word string) string { return path.Dir(word) + "/" })
	case "abspath", "realpath":
		return mapWords(arg(0), func(word string) string { return shell.Resolve(m.dir, word) })
	case "firstword", "lastword":
		words := append(strings.Fields(arg(0)), "")
		if name == "lastword" {
			return words[max(len(words)-2, 0)]
		}
		return words[0]
	case "if", "or":
		switch holds := m.test("eq", "("+args[0]+",)").not(); {
		case holds == maybe:
		case holds > maybe && name == "or":
			return arg(0)
		case holds > maybe || name == "or":
			return arg(1)
		default:
			return arg(2)
		}
	case "foreach":
		variable := strings.TrimSpace(arg(0))
		return mapWords(arg(1), func(word string) string {
			return m.with(map[string]string{variable: word}, func() string { return arg(2) })
		})
	case "call":
		parameters := map[string]string{}
		for i := 1; i < len(args); i++ {
			parameters[strconv.Itoa(i)] = strings.ReplaceAll(arg(i), "$", "$$")
		}
		return m.with(parameters, func() string { return m.reference(strings.TrimSpace(args[0])) })
	}
	return Placeholder
}

// with returns what body gives while some variables have other values.
func (m *makefile) with(variables map[string]string, body func() string) string {
	for name, value := range variables {
		old, isSet := m.variables[name]
		m.variables[name] = value
		defer func() {
			if m.variables[name] = old; !isSet {
				delete(m.variables, name)
			}
		}()
	}
	return body()
}

func mapWords(text string, change func(string) string) string {
	words, size := strings.Fields(text), 0
	for i, word := range words {
		words[i] = change(word)
		if size += len(words[i]); size > maxCommand {
			return Placeholder
		}
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func substitutePattern(from, to, text string) string {
	return mapWords(text, func(word string) string {
		if stem, ok := matchStem(from, word); ok {
			return strings.Replace(to, "%", stem, 1)
		}
		return word
	})
}

// matchStem returns the part of a word that the % of a pattern stands for.
func matchStem(pattern, word string) (string, bool) {
	prefix, suffix, isPattern := strings.Cut(pattern, "%")
	rest, starts := strings.CutPrefix(word, prefix)
	stem, ends := strings.CutSuffix(rest, suffix)
	return stem, starts && ends && (isPattern || stem == "")
}

// cutReference splits what follows a $ into the reference and the rest.
func cutReference(text string) (reference, rest string) {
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

// cutOutside is strings.Cut at the first separator that is not inside a reference.
func cutOutside(text string, separator byte) (before, after string, found bool) {
	depth := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '(' || c == '{':
			depth++
		case c == ')' || c == '}':
			depth--
		case c == separator && depth <= 0:
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}
