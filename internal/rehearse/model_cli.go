package rehearse

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
)

const (
	urfave = "github.com/urfave/cli"
	kong   = "github.com/alecthomas/kong"
)

var kongLoader = &known.Loader{NameTag: "env"}

func init() {
	register(urfave+"/v2", models{"App.Run": urfaveRun, "App.RunContext": urfaveRun})
	register(urfave+"/v3", models{"Command.Run": urfaveRun})
	register(urfave+"/v2", models{"NewApp": func(*call) value { return &cell{v: &structure{typ: structType(urfave + ".App")}} }})
	byPackage[urfave] = func(c *call, _ string) (value, bool) {
		f := stateOf[flagSet](c.singleton(urfave)).lookup(c.arg(0))
		if f == nil || c.recv == nil || !c.resultType(0).IsScalar() || c.name() == "IsSet" {
			return nil, false
		}
		return f.value.v, true
	}
	for _, ff := range []string{"github.com/peterbourgon/ff/v3/ffcli", "github.com/peterbourgon/ff/v4"} {
		register(ff, models{"Command.Run": ffRun, "Command.ParseAndRun": ffRun})
	}
	register(kong, models{
		"Parse": kongParse, "New": kongParse, "Must": kongParse,
		"Kong.Parse":     func(c *call) value { return tuple{c.recv, nil} },
		"Bind":           registration,
		"BindTo":         registration,
		"Context.Bind":   kongBind,
		"Context.BindTo": kongBind,
		"Context.Run":    kongRun,
	})
}

// literalTree reads commands that are written as nested structs.
func literalTree(v value, parent *command) *command {
	s := structOf(v)
	aliases, _ := elements(s.get("Aliases"))
	cmd := &command{names: texts(append(aliases, s.get("Name"))), value: v, action: firstField(s, "Action", "Exec"), parent: parent}
	children, _ := elements(firstField(s, "Commands", "Subcommands"))
	for _, child := range children {
		if len(cmd.lineage()) < maxCommandDepth && structOf(child) != s {
			cmd.children = append(cmd.children, literalTree(child, cmd))
		}
	}
	return cmd
}

// urfaveRun runs Before, Action and After of the chosen command and of those above it.
func urfaveRun(c *call) value {
	cmd := c.pickCommand(literalTree(c.recv, nil))
	if cmd == nil {
		return c.results()
	}
	ctx, _ := c.contextArg()
	if ctx == nil {
		ctx = c.newContext(nil, c.Site)
	}
	parsed := newUnknown(pointerTo(structType(urfave + ".Context")))
	parsed.structure().set("Context", ctx)
	args := []value{parsed}
	if strings.HasSuffix(c.Callee, "Command.Run") {
		args = []value{ctx, cmd.value}
	}
	var before, after []value
	for _, outer := range cmd.lineage() {
		s := structOf(outer.value)
		defined, _ := elements(s.get("Flags"))
		for _, f := range defined {
			c.defineUrfaveFlag(structOf(f))
		}
		before, after = append(before, s.get("Before")), append([]value{s.get("After")}, after...)
	}
	owed := c.owed
	c.owed |= c.potential(listOf(after...))
	err := c.inTurn(append(before, cmd.action), args...)
	c.owed = owed
	c.inTurn(after, args...)
	return c.withError(err)
}

func ffRun(c *call) value {
	cmd := c.pickCommand(literalTree(c.recv, nil))
	if cmd == nil {
		return c.results()
	}
	return c.withError(c.apply(cmd.action, c.arg(0), commandLine()))
}

var urfaveFlagTypes = map[string]*ir.Type{
	"DurationFlag": durationType, "IntFlag": intType, "Int64Flag": intType, "UintFlag": intType, "Uint64Flag": intType,
	"StringFlag": stringType, "BoolFlag": boolType, "Float64Flag": floatType,
}

func (m *machine) defineUrfaveFlag(s *structure) {
	if s == nil {
		return
	}
	aliases, _ := elements(s.get("Aliases"))
	names := texts(append([]value{s.get("Name")}, aliases...))
	t := urfaveFlagTypes[reach.BareName(s.typ.Name)]
	fallback := s.get("Value")
	if t == nil {
		// In v3 the flag types are aliases of one generic type, so only the default tells them apart.
		usual, _ := usualOf(fallback)
		switch n, _ := usual.(scalar); {
		case n.kind == ir.Int && n.n >= int64(realTime):
			t = durationType
		case n.kind != ir.Invalid:
			t = &ir.Type{Kind: n.kind}
		default:
			t = noType
		}
	}
	variables, _ := elements(s.get("EnvVars"))
	if sources, ok := s.get("Sources").(*unknown); ok {
		variables = sources.holds
	}
	text, isGiven := m.givenFlag(t.Kind == ir.Bool, names...)
	if !isGiven {
		text, isGiven = m.setVariable(texts(append(variables, s.get("EnvVar")))...)
	}
	if fallback == nil {
		fallback = zero(t)
	}
	v := setting(t, text, isGiven, fallback)
	if destination, ok := s.get("Destination").(*cell); ok {
		destination.v = v
	}
	set := stateOf[flagSet](m.singleton(urfave))
	for _, name := range names {
		set.flags = append([]*flag{{name: name, value: &cell{v: v}}}, set.flags...)
	}
}

// A kongParser holds the struct that describes the command line, and the values that Run methods may ask for.
type kongParser struct {
	grammar  value
	bindings []value
}

func kongParse(c *call) value {
	results := c.results()
	parser := stateOf[kongParser](first(results))
	parser.grammar = c.arg(0)
	for _, option := range c.from(1) {
		if bind, ok := plain(option).(*unknown); ok && strings.Contains(bind.from, ".Bind") {
			parser.bindings = append(parser.bindings, bind.holds...)
		}
	}
	if s := structOf(c.arg(0)); s != nil {
		filler{machine: c.machine, leaf: c.tagged(kongLoader, "", true), allocates: true}.fill(s, nil)
	}
	return results
}

func kongBind(c *call) value {
	parser := stateOf[kongParser](c.recv)
	parser.bindings = append(parser.bindings, c.args...)
	return nil
}

func (g *goroutine) kongTree(target *cell, names []string, parent *command) *command {
	cmd := &command{names: names, value: target, parent: parent}
	s := structOf(target)
	if s == nil {
		return cmd
	}
	if run, ok := g.program.Method(s.typ.Name, "Run"); ok {
		cmd.action = g.bindMethod(&ir.Ref{}, &cell{v: &cell{v: s}}, pointerTo(s.typ), run)
	}
	for _, f := range g.program.Fields(s.typ) {
		if strings.Contains(f.Tag, "cmd") && len(cmd.lineage()) < maxCommandDepth {
			names := []string{strings.ToLower(splitWords(f.Name, "-")), parseTag(f, kongLoader).flags[2]}
			cmd.children = append(cmd.children, g.kongTree(s.field(f.Name, f.Type), names, cmd))
		}
	}
	return cmd
}

// kongRun calls the chosen command's Run with the bound values that its parameters ask for.
func kongRun(c *call) value {
	parser := stateOf[kongParser](c.recv)
	cmd := c.pickCommand(c.kongTree(deref(parser.grammar, noType), nil, nil))
	if cmd == nil {
		return c.opaque()
	}
	run, ok := cmd.action.(*closure)
	if !ok {
		return c.opaque()
	}
	bound := slices.Concat(c.args, parser.bindings, []value{parser.grammar})
	var args []value
	for _, t := range run.fn.Sig.Params {
		i := slices.IndexFunc(bound, func(v value) bool {
			_, isContext := plain(v).(*contextValue)
			matches, _ := truthOf(c.hasType(v, t))
			return matches || isContext && t.IsContext()
		})
		if i < 0 {
			args = append(args, newUnknown(t))
		} else {
			args = append(args, bound[i])
		}
	}
	return c.withError(last(c.apply(run, args...)))
}
