package model

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/timeline"
)

const kong = "github.com/alecthomas/kong"

// A kongParser is a Kong, and also the Context of its parse.
type kongParser struct {
	// grammar is the struct that describes the command line.
	grammar interp.Value
	// bindings are the values that methods may ask for.
	bindings []interp.Value
	// vars fill the tags. One that is missing is not known.
	vars map[string]interp.Value
	// envPrefix is set by DefaultEnvars, and resolver by whatever else may give the flags values.
	envPrefix *string
	resolver  *timeline.Loss

	line parsedLine
	// positional has the arguments of each command.
	positional map[*command][]*flag
}

func init() {
	register(kong, models{
		"New": kongNew, "Must": kongNew,
		"Parse": func(c *call) interp.Value {
			context := kongNew(c)
			interp.StateOf[kongParser](context).parse(c, c.programArguments())
			return context
		},
		"Kong.Parse": func(c *call) interp.Value {
			results, p := c.results(), interp.StateOf[kongParser](c.recv)
			p.parse(c, c.arg(0))
			if context := interp.StructOf(interp.First(results)); context != nil {
				context.State = p
			}
			return results
		},
		"Bind": registration, "BindTo": registration, "Context.Bind": kongBind, "Context.BindTo": kongBind,
		"Context.Run": kongRun, "Context.Command": kongCommand,
	})
}

func kongNew(c *call) interp.Value {
	results := c.results()
	p := interp.StateOf[kongParser](interp.First(results))
	p.grammar, p.vars, p.positional = c.arg(0), map[string]interp.Value{}, map[*command][]*flag{}
	for _, option := range c.from(1) {
		switch x := interp.Unwrap(option).(type) {
		case *interp.Map:
			for i, name := range texts(x.Keys) {
				p.vars[name] = x.Cells[i].Value
			}
		case *interp.Unknown:
			switch name := ir.BareName(x.Callee); {
			case strings.HasPrefix(name, "Bind"):
				p.bindings = append(p.bindings, x.Args...)
			case name == "DefaultEnvars":
				p.envPrefix = new(spelling(interp.First(interp.Tuple(x.Args))))
			case name == "Resolvers", name == "Configuration" && (c.namesConfiguration(x) || c.namesConfiguration(interp.SliceOf(c.launchArguments()...))):
				p.resolver = new(c.unfollowedFile())
			}
		}
	}
	return results
}

func kongBind(c *call) interp.Value {
	p := interp.StateOf[kongParser](c.recv)
	p.bindings = append(p.bindings, c.args...)
	return nil
}

var kongOption = regexp.MustCompile(`([\w-]+)(?:=('(?:[^'\\]|\\.)*'|[^,]*))?`)

// kongTags reads both forms: a tag for each option, or all of them in the tag kong.
func kongTags(field ir.Field) tagSet {
	tags := parseTags(field.Tag)
	if tags.get("kong") == "-" {
		return nil
	}
	for _, option := range kongOption.FindAllStringSubmatch(tags.get("kong"), -1) {
		tags[option[1]] = append(tags[option[1]], strings.Trim(option[2], "'"))
	}
	return tags
}

func (p *kongParser) tree(c *call, s *interp.Struct, parent *command) *command {
	cmd := &command{value: &interp.Cell{Value: s}, parent: parent, action: c.methodOf(s, "Run")}
	if len(cmd.lineage()) <= maxCommandDepth {
		p.addFields(c, cmd, s, "", "", 0)
	}
	return cmd
}

// addFields adds the flags, arguments and commands of a struct. The prefixes start the names of flags and of variables.
func (p *kongParser) addFields(c *call, cmd *command, s *interp.Struct, prefix, envPrefix string, depth int) {
	fields := c.fieldsOf(s.Type)
	if len(fields) == 0 {
		c.forgotten(s.Type, s, timeline.Loss{})
	}
	for _, field := range fields {
		c.Spend(1)
		tags := kongTags(field)
		if tags == nil || !isExported(field.Name) && !field.Embedded || depth > maxNesting {
			continue
		}
		for _, set := range tags["set"] {
			name, value, _ := strings.Cut(set, "=")
			p.vars[name] = textsAt(field, value)[0]
		}
		prefix, envPrefix := prefix+tags.get("prefix"), envPrefix+tags.get("envprefix")
		names := append([]string{prefix + cmp.Or(tags.get("name"), strings.ToLower(splitWords(field.Name, "-")))}, splitList(tags["aliases"]...)...)
		if !tags.has("cmd") && !tags.has("embed") && !field.Embedded {
			f := newFlag(field.Type, s.Field(field.Name, field.Type), append(names, tags.get("short"))...)
			if p.define(c, f, field, tags, envPrefix); tags.has("arg") {
				p.positional[cmd] = append(p.positional[cmd], f)
			} else {
				cmd.flags = append(cmd.flags, f)
			}
		} else if inner := structIn(s, field); inner != nil && tags.has("cmd") {
			child := p.tree(c, inner, cmd)
			child.names, child.about, child.isDefault = names, tags.get("help"), tags.has("default")
			cmd.children = append(cmd.children, child)
		} else if inner != nil {
			p.addFields(c, cmd, inner, prefix, envPrefix, depth+1)
		}
	}
}

// define gives a flag the value that it has unless the command line gives another.
func (p *kongParser) define(c *call, f *flag, field ir.Field, tags tagSet, envPrefix string) {
	f.separator, f.isSwitch = strings.TrimSuffix(cmp.Or(tags.get("sep"), ","), "none"), f.isSwitch || tags.get("type") == "counter"
	switch {
	case tags.has("default"):
		c.defaultFlag(f, p.interpolate(textsAt(field, tags.get("default"))[0]))
	case tags.has("required") || tags.has("arg") && !tags.has("optional") || !c.isTextual(field.Type):
		f.value.Value = named(f.label(), interp.NewUnknown(field.Type))
	default:
		c.defaultFlag(f)
	}
	var variables []string
	for _, name := range splitList(tags["env"]...) {
		variables = append(variables, envPrefix+spelling(p.interpolate(interp.String(name))))
	}
	if len(variables) == 0 && p.envPrefix != nil {
		variables = []string{strings.TrimPrefix(strings.ToUpper(*p.envPrefix)+"_", "_") + variableName(f.name())}
	}
	if c.flagFromVariables(f, variables...); p.resolver != nil {
		c.mayOverride(f, *p.resolver)
	}
}

// interpolate replaces ${name} and ${name=default}.
func (p *kongParser) interpolate(text interp.Value) interp.Value {
	known, from := true, text
	result := os.Expand(spelling(text), func(reference string) string {
		name, fallback, hasFallback := strings.Cut(reference, "=")
		if p.vars[name] == nil {
			known = known && hasFallback
			return fallback
		}
		value, ok := interp.DefaultText(p.vars[name])
		known, from = known && ok, p.vars[name]
		return value
	})
	if !known {
		return interp.NewUnknown(interp.StringType)
	}
	return partOf(from, result)
}

func (p *kongParser) parse(c *call, args interp.Value) {
	s := interp.StructOf(p.grammar)
	if s == nil {
		return
	}
	p.line = c.parseLine(p.tree(c, s, nil), args, syntax{clusters: true, negates: true}, c.giveFlag)
	words, _ := interp.Elements(p.line.positional)
	for i, f := range p.positional[p.line.named] {
		if i < len(words) {
			c.giveFlag(f, words[i])
		}
	}
	for _, cmd := range p.line.named.lineage() {
		p.callMethod(c, cmd, "AfterApply", nil)
	}
}

// callMethod calls a command's method with the bound values that its parameters ask for, and returns its error.
func (p *kongParser) callMethod(c *call, cmd *command, name string, more []interp.Value) interp.Value {
	method, ok := c.methodOf(interp.StructOf(cmd.value), name).(*interp.Closure)
	if !ok {
		return nil
	}
	bound := slices.Concat(more, p.bindings)
	for _, outer := range cmd.lineage() {
		bound = append(bound, outer.value)
	}
	var args []interp.Value
	for _, t := range method.Func.Sig.Params {
		var arg interp.Value = interp.NewUnknown(t)
		if i := slices.IndexFunc(bound, func(v interp.Value) bool {
			_, isContext := interp.Unwrap(v).(*contextValue)
			matches, _ := interp.TruthOf(c.HasType(v, t))
			return matches || isContext && t.IsContext()
		}); i >= 0 {
			arg = bound[i]
		} else if t.Named() == kong+".Context" {
			interp.StructOf(arg).State = p
		}
		args = append(args, arg)
	}
	return interp.Last(c.Apply(method, args...))
}

// kongRun calls Run of the chosen command, and then of those above it.
func kongRun(c *call) interp.Value {
	p := interp.StateOf[kongParser](c.recv)
	if p.line.named == nil {
		return c.opaque()
	}
	chosen := c.pickCommand(p.line)
	if chosen == nil {
		return c.opaque()
	}
	for _, cmd := range chosen.lineage()[len(p.line.named.lineage()):] {
		p.callMethod(c, cmd, "AfterApply", nil)
	}
	for _, cmd := range slices.Backward(chosen.lineage()) {
		if err := p.callMethod(c, cmd, "Run", c.args); interp.IsError(err) {
			return c.withError(err)
		}
	}
	return c.results()
}

func kongCommand(c *call) interp.Value {
	p := interp.StateOf[kongParser](c.recv)
	if p.line.named == nil || !p.line.known || len(p.line.named.children) > 0 {
		word := &interp.Unknown{Type: interp.StringType, FromCommandLine: true}
		c.words = append(c.words, word)
		return word
	}
	words := []string{p.line.named.path()}
	for _, f := range p.positional[p.line.named] {
		if f.onLine {
			words = append(words, "<"+f.name()+">")
		}
	}
	return interp.String(strings.TrimSpace(strings.Join(words, " ")))
}
