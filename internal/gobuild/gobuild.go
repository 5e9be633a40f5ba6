// Package gobuild reads the command line of go build and its kin, wherever it is written.
package gobuild

import (
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// Placeholder stands in a text for a part that only the build knows.
const Placeholder = "\uFFFD"

// IsOpen reports whether a text has a placeholder, or a reference that nothing gave a value.
func IsOpen(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "$(") || strings.Contains(text, Placeholder)
}

// A Command is a go build, go install, go get or go run.
type Command struct {
	Verb string
	// Dir and Output are the values of -C and -o, as written.
	Dir, Output string
	// Targets are the packages, or the first of the files. There is at least one.
	Targets []string
	// Operand is the index of the first target among the arguments.
	Operand int
	Build   shutdown.Build
}

// valueFlags take the next argument.
var valueFlags = strings.Fields(`C o p asmflags buildmode compiler covermode coverpkg exec gccgoflags gcflags installsuffix
	ldflags mod modfile overlay pgo pkgdir tags toolexec`)

// Parse reads the arguments of the go command that is written at pos. It returns false unless they build a program.
func Parse(args []string, env func(name string) string, pos finding.Position) (Command, bool) {
	c := Command{Build: shutdown.Build{NoCgo: env("CGO_ENABLED") == "0"}}
	for _, arg := range splitQuoted(env("GOFLAGS")) {
		flag, value, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		c.setFlag(flag, value, pos)
	}
	i := 0
	for ; i < len(args); i++ {
		arg := args[i]
		if !strings.HasPrefix(arg, "-") {
			if c.Verb == "" {
				c.Verb = arg
				continue
			}
			// A variable of flags that nobody has set stands before the package.
			isVariable := strings.HasPrefix(arg, "$") || strings.HasPrefix(arg, Placeholder)
			if isVariable && !strings.Contains(arg, "/") && i+1 < len(args) && c.Verb != "run" {
				continue
			}
			break
		}
		flag, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !joined && slices.Contains(valueFlags, flag) && i+1 < len(args) {
			i++
			value = args[i]
		}
		c.setFlag(flag, value, pos)
	}
	c.Operand, c.Targets = i, args[i:]
	if len(c.Targets) == 0 {
		c.Targets = []string{"."}
	}
	if strings.HasSuffix(c.Targets[0], ".go") || c.Verb == "run" {
		c.Targets = c.Targets[:1]
	}
	return c, slices.Contains([]string{"build", "install", "get", "run"}, c.Verb)
}

// setFlag takes one flag. As in the go command, a later one replaces an earlier one.
func (c *Command) setFlag(flag, value string, pos finding.Position) {
	switch flag {
	case "C":
		c.Dir = value
	case "o":
		c.Output = value
	case "tags":
		tags := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(`, '"`, r) })
		tags = slices.DeleteFunc(tags, IsOpen)
		c.Build.Tags = slices.Compact(slices.Sorted(slices.Values(tags)))
	case "ldflags":
		c.Build.Variables = linkerVariables(value, pos)
	}
}

func linkerVariables(ldflags string, pos finding.Position) map[string]shutdown.Setting {
	if pattern, rest, ok := strings.Cut(ldflags, "="); ok && !strings.ContainsAny(pattern, " $") && !strings.HasPrefix(pattern, "-") {
		ldflags = rest // all=-s -w
	}
	var variables map[string]shutdown.Setting
	words := splitQuoted(ldflags)
	for i, word := range words {
		flag, definition, joined := strings.Cut(word, "=")
		if flag != "-X" && flag != "--X" {
			continue
		}
		if !joined && i+1 < len(words) {
			definition = words[i+1]
		}
		if name, value, ok := strings.Cut(definition, "="); ok && !IsOpen(name) {
			if variables == nil {
				variables = map[string]shutdown.Setting{}
			}
			variables[name] = shutdown.Setting{Text: value, Unknown: IsOpen(value), Pos: pos}
		}
	}
	return variables
}

// splitQuoted splits as cmd/internal/quoted does: a quote counts only at the start of a word.
func splitQuoted(text string) []string {
	const spaces = " \t\r\n"
	var words []string
	for text = strings.TrimLeft(text, spaces); text != ""; text = strings.TrimLeft(text, spaces) {
		var word string
		if quote := text[:1]; quote == `"` || quote == "'" {
			word, text, _ = strings.Cut(text[1:], quote)
		} else if end := strings.IndexAny(text, spaces); end >= 0 {
			word, text = text[:end], text[end:]
		} else {
			word, text = text, ""
		}
		words = append(words, word)
	}
	return words
}

// BinaryName returns what the go command calls the program of an import path.
func BinaryName(importPath string) string {
	if prefix, _, ok := module.SplitPathVersion(importPath); ok {
		importPath = prefix
	}
	return path.Base(importPath)
}

// Common returns what holds for a program, whichever of several builds made it.
func Common(builds ...shutdown.Build) shutdown.Build {
	if len(builds) == 0 {
		return shutdown.Build{}
	}
	common := shutdown.Build{Tags: slices.Clone(builds[0].Tags), NoCgo: builds[0].NoCgo, Variables: maps.Clone(builds[0].Variables)}
	for _, other := range builds[1:] {
		common.NoCgo = common.NoCgo && other.NoCgo
		common.Tags = slices.DeleteFunc(common.Tags, func(tag string) bool { return !slices.Contains(other.Tags, tag) })
		for _, variables := range []map[string]shutdown.Setting{common.Variables, other.Variables} {
			for name, value := range variables {
				a, inCommon := common.Variables[name]
				b, inOther := other.Variables[name]
				if inCommon && inOther && a.Text == b.Text {
					continue
				}
				if common.Variables == nil {
					common.Variables = map[string]shutdown.Setting{}
				}
				common.Variables[name] = shutdown.Setting{Unknown: true, Pos: value.Pos}
			}
		}
	}
	if len(common.Tags) == 0 {
		common.Tags = nil
	}
	return common
}
