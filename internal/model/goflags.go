package model

import (
	"reflect"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

const goFlags = "github.com/jessevdk/go-flags"

// A goFlagsParser holds the struct of options, and the commands that were added by name.
type goFlagsParser struct {
	options interp.Value
	added   []*command
}

func init() {
	parseInto := func(c *call) interp.Value { return c.goFlagsParse(&goFlagsParser{options: c.arg(0)}, nil) }
	parse := func(c *call) interp.Value {
		return c.goFlagsParse(interp.StateOf[goFlagsParser](c.recv), interp.StructOf(c.recv).Get("CommandHandler"))
	}
	register(goFlags, models{
		"Parse": parseInto, "ParseArgs": parseInto, "Parser.Parse": parse, "Parser.ParseArgs": parse,
		"NewParser": func(c *call) interp.Value {
			parser := &interp.Cell{Value: &interp.Struct{Type: interp.StructType(goFlags + ".Parser"), State: &goFlagsParser{options: c.arg(0)}}}
			interp.StructOf(parser).Set("Command", parser)
			return parser
		},
		"Command.AddCommand": func(c *call) interp.Value {
			parser := interp.StateBehind[goFlagsParser](c.recv)
			if parser == nil {
				return c.opaque()
			}
			c.overwrite(c.arg(3), interp.AnyType)
			parser.added = append(parser.added, &command{names: texts(c.args[:1]), value: c.arg(3)})
			return c.results()
		},
	})
}

func (g *Goroutine) goFlagsTree(data interp.Value, names []string, parent *command) *command {
	cmd := &command{names: names, value: data, parent: parent}
	s := interp.StructOf(data)
	if s == nil || len(cmd.lineage()) > maxCommandDepth {
		return cmd
	}
	cmd.value = &interp.Cell{Value: s}
	if execute, ok := g.Program.Type(s.Type.Name).Method("Execute"); ok && parent != nil {
		cmd.action = g.BindMethod(&ir.Ref{}, &interp.Cell{Value: cmd.value}, interp.PointerTo(s.Type), execute)
	}
	for _, f := range g.Program.Fields(s.Type) {
		tags := reflect.StructTag(f.Tag)
		if name, ok := tags.Lookup("command"); ok {
			cmd.children = append(cmd.children, g.goFlagsTree(s.Field(f.Name, f.Type).Value, []string{name, tags.Get("alias")}, cmd))
		}
	}
	return cmd
}

// goFlagsParse fills in the options, and runs the chosen command: through the handler, if there is one.
func (c *call) goFlagsParse(parser *goFlagsParser, handler interp.Value) interp.Value {
	c.overwrite(parser.options, interp.AnyType)
	root := c.goFlagsTree(parser.options, nil, nil)
	for _, added := range parser.added {
		root.children = append(root.children, c.goFlagsTree(added.value, added.names, root))
	}
	switch cmd := c.pickCommand(root); {
	case cmd == nil:
		return c.results()
	case isFunc(handler):
		return c.withError(c.Apply(handler, cmd.value, commandLine()))
	default:
		return c.withError(c.Apply(cmd.action, commandLine()))
	}
}
