package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/timeline"
)

const goFlags = "github.com/jessevdk/go-flags"

// A goFlagsCommand is a parser, or a command that was added to one.
type goFlagsCommand struct {
	names []string
	about string
	// data are its structs: its own, and then its groups.
	data  []interp.Value
	added []*goFlagsCommand
	// flags are those of the last parse, and ini a file that may set them.
	flags []*flag
	ini   *timeline.Loss
}

func init() {
	parseInto := func(c *call) interp.Value {
		return c.goFlagsParse(&goFlagsCommand{data: []interp.Value{c.arg(0)}}, nil)
	}
	parse := func(c *call) interp.Value {
		return c.goFlagsParse(interp.StateOf[goFlagsCommand](c.recv), interp.StructOf(c.recv).Get("CommandHandler"))
	}
	register(goFlags, models{
		"Parse": parseInto, "ParseArgs": parseInto, "Parser.Parse": parse, "Parser.ParseArgs": parse,
		"NewParser":          func(c *call) interp.Value { return (&goFlagsCommand{data: []interp.Value{c.arg(0)}}).asValue("Parser") },
		"NewNamedParser":     func(*call) interp.Value { return new(goFlagsCommand).asValue("Parser") },
		"Command.AddCommand": goFlagsAdd, "Command.AddGroup": goFlagsAdd,
		"NewIniParser": registration, "IniParser.ParseFile": goFlagsIni, "IniParser.Parse": goFlagsIni,
	})
}

func (p *goFlagsCommand) asValue(typeName string) interp.Value {
	s := &interp.Struct{Type: interp.StructType(goFlags + "." + typeName), State: p}
	s.Set("Command", &interp.Cell{Value: s})
	return &interp.Cell{Value: s}
}

func goFlagsAdd(c *call) interp.Value {
	p := interp.StateBehind[goFlagsCommand](c.recv)
	switch {
	case p == nil:
		return c.opaque()
	case c.name() == "AddGroup":
		p.data = append(slices.Clip(p.data), c.arg(2))
		return c.results()
	}
	child := &goFlagsCommand{names: []string{spelling(c.arg(0))}, about: spelling(c.arg(1)), data: []interp.Value{c.arg(3)}}
	p.added = append(p.added, child)
	return interp.Tuple{child.asValue("Command"), interp.Success()}
}

func goFlagsIni(c *call) interp.Value {
	if p := interp.StateBehind[goFlagsCommand](c.recv); p != nil {
		loss := c.unfollowedFile()
		p.ini = &loss
		for _, f := range p.flags {
			c.mayOverride(f, loss)
		}
	}
	return c.results()
}

func (c *call) goFlagsTree(p *goFlagsCommand, parent *command) *command {
	cmd := &command{names: p.names, about: p.about, parent: parent}
	if len(cmd.lineage()) > maxCommandDepth {
		return cmd
	}
	for i, data := range p.data {
		if s := interp.StructOf(data); s != nil {
			if i == 0 && parent != nil {
				cmd.value, cmd.action = &interp.Cell{Value: s}, c.methodOf(s, "Execute")
			}
			c.goFlagsGroup(cmd, s, "", "", 0)
		}
	}
	for _, added := range p.added {
		cmd.children = append(cmd.children, c.goFlagsTree(added, cmd))
	}
	return cmd
}

// methodOf returns a method of the user's struct, bound to a pointer to it, or nil.
func (g *Goroutine) methodOf(s *interp.Struct, name string) interp.Value {
	method, ok := g.Program.Type(s.Type.Name).Method(name)
	if !ok {
		return nil
	}
	return g.BindMethod(&ir.Ref{}, &interp.Cell{Value: &interp.Cell{Value: s}}, interp.PointerTo(s.Type), method)
}

// structIn returns the struct that a field is or points to, and makes one for a nil pointer. It returns nil for any other field.
func structIn(s *interp.Struct, f ir.Field) *interp.Struct {
	cell := s.Field(f.Name, f.Type)
	if f.Type.Kind == ir.Pointer && f.Type.Elem != nil && f.Type.Elem.Kind == ir.Struct && interp.Unwrap(cell.Value) == nil {
		cell.Value = &interp.Cell{Value: interp.Zero(f.Type.Elem)}
	}
	if interp.IsUnknown(cell.Value) {
		return nil
	}
	return interp.StructOf(cell.Value)
}

// goFlagsGroup adds the options and the commands of a struct. The namespaces start the names of flags and of variables.
func (c *call) goFlagsGroup(cmd *command, s *interp.Struct, namespace, envNamespace string, depth int) {
	fields := c.fieldsOf(s.Type)
	if len(fields) == 0 {
		c.forgotten(s.Type, s, timeline.Loss{})
	}
	for _, field := range fields {
		c.Spend(1)
		tags := parseTags(field.Tag)
		switch cell := s.Field(field.Name, field.Type); {
		case !isExported(field.Name) && !field.Embedded, tags.has("no-flag"), depth > maxNesting:
		case tags.has("command"):
			child := &goFlagsCommand{names: append(tags["command"], tags["alias"]...), about: tags.get("description")}
			if inner := structIn(s, field); inner != nil {
				child.data = []interp.Value{inner}
			}
			cmd.children = append(cmd.children, c.goFlagsTree(child, cmd))
		case tags.has("positional-args"):
			cell.Value = interp.NewUnknown(field.Type)
		case tags.has("long") || tags.has("short"):
			f := newFlag(field.Type, cell, tags.joined(namespace, "long", ""), tags.get("short"))
			if fn := cell.Value; field.Type.Kind == ir.Function {
				f.setter, f.isSwitch = func(c *call, text interp.Value) { c.Apply(fn, text) }, len(signatureOf(fn).Params) == 0
			}
			c.defaultFlag(f, textsAt(field, tags["default"]...)...)
			if required := tags.get("required"); tags.has("required") && required != "false" && required != "no" && !tags.has("default") && f.setter == nil {
				cell.Value = named(f.label(), interp.NewUnknown(field.Type))
			}
			f.separator = tags.get("env-delim")
			c.flagFromVariables(f, tags.joined(envNamespace, "env", ""))
			f.separator, cmd.flags = "", append(cmd.flags, f)
		case field.Type.Kind == ir.Struct || tags.has("group"):
			if inner := structIn(s, field); inner != nil && (tags.has("group") || !c.Program.IsForeign(field.Type)) {
				c.goFlagsGroup(cmd, inner, cmp.Or(tags.joined(namespace, "namespace", "."), namespace),
					cmp.Or(tags.joined(envNamespace, "env-namespace", "_"), envNamespace), depth+1)
			}
		}
	}
}

// goFlagsParse fills in the options, and runs the chosen command: through the handler, if there is one.
func (c *call) goFlagsParse(p *goFlagsCommand, handler interp.Value) interp.Value {
	args := c.programArguments()
	if strings.HasSuffix(c.Callee, "Args") {
		args = c.arg(len(c.args) - 1)
	}
	root := c.goFlagsTree(p, nil)
	p.flags = nil
	for _, cmd := range root.all() {
		p.flags = append(p.flags, cmd.flags...)
	}
	for _, f := range p.flags {
		if p.ini != nil {
			c.mayOverride(f, *p.ini)
		}
	}
	line := c.parseLine(root, args, syntax{clusters: true}, c.giveFlag)
	switch cmd := c.pickCommand(line); {
	case cmd == nil:
		return interp.Tuple{line.positional, interp.Success()}
	case isFunc(handler):
		return c.withError(c.Apply(handler, cmd.value, line.positional))
	default:
		return c.withError(c.Apply(cmd.action, line.positional))
	}
}
