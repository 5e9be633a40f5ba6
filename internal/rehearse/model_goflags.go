package rehearse

import (
	"reflect"

	"github.com/gracelint/gracelint/internal/ir"
)

const goFlags = "github.com/jessevdk/go-flags"

// A goFlagsParser holds the struct of options, and the commands that were added by name.
type goFlagsParser struct {
	options value
	added   []*command
}

func init() {
	parseInto := func(c *call) value { return c.goFlagsParse(&goFlagsParser{options: c.arg(0)}, nil) }
	parse := func(c *call) value {
		return c.goFlagsParse(stateOf[goFlagsParser](c.recv), structOf(c.recv).get("CommandHandler"))
	}
	register(goFlags, models{
		"Parse": parseInto, "ParseArgs": parseInto, "Parser.Parse": parse, "Parser.ParseArgs": parse,
		"NewParser": func(c *call) value {
			parser := &cell{v: &structure{typ: structType(goFlags + ".Parser"), state: &goFlagsParser{options: c.arg(0)}}}
			structOf(parser).set("Command", parser)
			return parser
		},
		"Command.AddCommand": func(c *call) value {
			parser := stateBehind[goFlagsParser](c.recv)
			if parser == nil {
				return c.opaque()
			}
			c.overwrite(c.arg(3), anyType)
			parser.added = append(parser.added, &command{names: texts(c.args[:1]), value: c.arg(3)})
			return c.results()
		},
	})
}

func (g *goroutine) goFlagsTree(data value, names []string, parent *command) *command {
	cmd := &command{names: names, value: data, parent: parent}
	s := structOf(data)
	if s == nil || len(cmd.lineage()) > maxCommandDepth {
		return cmd
	}
	cmd.value = &cell{v: s}
	if execute, ok := g.program.Method(s.typ.Name, "Execute"); ok && parent != nil {
		cmd.action = g.bindMethod(&ir.Ref{}, &cell{v: cmd.value}, pointerTo(s.typ), execute)
	}
	for _, f := range g.program.Fields(s.typ) {
		tags := reflect.StructTag(f.Tag)
		if name, ok := tags.Lookup("command"); ok {
			cmd.children = append(cmd.children, g.goFlagsTree(s.field(f.Name, f.Type).v, []string{name, tags.Get("alias")}, cmd))
		}
	}
	return cmd
}

// goFlagsParse fills in the options, and runs the chosen command: through the handler, if there is one.
func (c *call) goFlagsParse(parser *goFlagsParser, handler value) value {
	c.overwrite(parser.options, anyType)
	root := c.goFlagsTree(parser.options, nil, nil)
	for _, added := range parser.added {
		root.children = append(root.children, c.goFlagsTree(added.value, added.names, root))
	}
	switch cmd := c.pickCommand(root); {
	case cmd == nil:
		return c.results()
	case isFunc(handler):
		return c.withError(c.apply(handler, cmd.value, commandLine()))
	default:
		return c.withError(c.apply(cmd.action, commandLine()))
	}
}
