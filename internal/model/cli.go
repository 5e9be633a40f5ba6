package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

const (
	urfave = "github.com/urfave/cli"
	kong   = "github.com/alecthomas/kong"
)

var kongLoader = &known.Loader{NameTag: "env"}

func init() {
	register(urfave+"/v2", models{"App.Run": urfaveRun, "App.RunContext": urfaveRun})
	register(urfave+"/v3", models{"Command.Run": urfaveRun})
	register(urfave+"/v2", models{"NewApp": func(*call) interp.Value {
		return &interp.Cell{Value: &interp.Struct{Type: interp.StructType(urfave + ".App")}}
	}})
	byPackage[urfave] = func(c *call, _ string) (interp.Value, bool) {
		f := interp.StateOf[flagSet](c.singleton(urfave)).lookup(c.arg(0))
		if f == nil || c.recv == nil || !c.resultType(0).IsScalar() || c.name() == "IsSet" {
			return nil, false
		}
		return f.value.Value, true
	}
	for _, ff := range []string{"github.com/peterbourgon/ff/v3/ffcli", "github.com/peterbourgon/ff/v4"} {
		register(ff, models{"Command.Run": ffRun, "Command.ParseAndRun": ffRun})
	}
	register(kong, models{
		"Parse": kongParse, "New": kongParse, "Must": kongParse,
		"Kong.Parse":     func(c *call) interp.Value { return interp.Tuple{c.recv, nil} },
		"Bind":           registration,
		"BindTo":         registration,
		"Context.Bind":   kongBind,
		"Context.BindTo": kongBind,
		"Context.Run":    kongRun,
	})
}

// literalTree reads commands that are written as nested structs.
func literalTree(v interp.Value, parent *command) *command {
	s := interp.StructOf(v)
	aliases, _ := interp.Elements(s.Get("Aliases"))
	cmd := &command{names: texts(append(aliases, s.Get("Name"))), value: v, action: firstField(s, "Action", "Exec"), parent: parent}
	children, _ := interp.Elements(firstField(s, "Commands", "Subcommands"))
	for _, child := range children {
		if len(cmd.lineage()) < maxCommandDepth && interp.StructOf(child) != s {
			cmd.children = append(cmd.children, literalTree(child, cmd))
		}
	}
	return cmd
}

// urfaveRun runs Before, Action and After of the chosen command and of those above it.
func urfaveRun(c *call) interp.Value {
	cmd := c.pickCommand(literalTree(c.recv, nil))
	if cmd == nil {
		return c.results()
	}
	ctx, _ := c.contextArg()
	if ctx == nil {
		ctx = c.newContext(nil, c.Site)
	}
	parsed := interp.NewUnknown(interp.PointerTo(interp.StructType(urfave + ".Context")))
	parsed.Struct().Set("Context", ctx)
	args := []interp.Value{parsed}
	if strings.HasSuffix(c.Callee, "Command.Run") {
		args = []interp.Value{ctx, cmd.value}
	}
	var before, after []interp.Value
	for _, outer := range cmd.lineage() {
		s := interp.StructOf(outer.value)
		defined, _ := interp.Elements(s.Get("Flags"))
		for _, f := range defined {
			c.defineUrfaveFlag(interp.StructOf(f))
		}
		before, after = append(before, s.Get("Before")), append([]interp.Value{s.Get("After")}, after...)
	}
	owed := c.owed
	c.owed |= c.Potential(interp.SliceOf(after...))
	err := c.inTurn(append(before, cmd.action), args...)
	c.owed = owed
	c.inTurn(after, args...)
	return c.withError(err)
}

func ffRun(c *call) interp.Value {
	cmd := c.pickCommand(literalTree(c.recv, nil))
	if cmd == nil {
		return c.results()
	}
	return c.withError(c.Apply(cmd.action, c.arg(0), commandLine()))
}

var urfaveFlagTypes = map[string]*ir.Type{
	"DurationFlag": durationType, "IntFlag": interp.IntType, "Int64Flag": interp.IntType, "UintFlag": interp.IntType, "Uint64Flag": interp.IntType,
	"StringFlag": interp.StringType, "BoolFlag": interp.BoolType, "Float64Flag": interp.FloatType,
}

func (m *Process) defineUrfaveFlag(s *interp.Struct) {
	if s == nil {
		return
	}
	aliases, _ := interp.Elements(s.Get("Aliases"))
	names := texts(append([]interp.Value{s.Get("Name")}, aliases...))
	t := urfaveFlagTypes[ir.BareName(s.Type.Name)]
	fallback := s.Get("Value")
	if t == nil {
		// In v3 the flag types are aliases of one generic type, so only the default tells them apart.
		usual, _ := interp.DefaultOf(fallback)
		switch n, _ := usual.(interp.Scalar); {
		case n.Kind == ir.Int && n.Int >= int64(interp.RealTime):
			t = durationType
		case n.Kind != ir.Invalid:
			t = &ir.Type{Kind: n.Kind}
		default:
			t = interp.NoType
		}
	}
	variables, _ := interp.Elements(s.Get("EnvVars"))
	if sources, ok := s.Get("Sources").(*interp.Unknown); ok {
		variables = sources.Args
	}
	text, isGiven := m.givenFlag(t.Kind == ir.Bool, names...)
	if !isGiven {
		text, isGiven = m.setVariable(texts(append(variables, s.Get("EnvVar")))...)
	}
	if fallback == nil {
		fallback = interp.Zero(t)
	}
	v := setting(t, text, isGiven, fallback)
	if destination, ok := s.Get("Destination").(*interp.Cell); ok {
		destination.Value = v
	}
	set := interp.StateOf[flagSet](m.singleton(urfave))
	for _, name := range names {
		set.flags = append([]*flag{{name: name, value: &interp.Cell{Value: v}}}, set.flags...)
	}
}

// A kongParser holds the struct that describes the command line, and the values that Run methods may ask for.
type kongParser struct {
	grammar  interp.Value
	bindings []interp.Value
}

func kongParse(c *call) interp.Value {
	results := c.results()
	parser := interp.StateOf[kongParser](interp.First(results))
	parser.grammar = c.arg(0)
	for _, option := range c.from(1) {
		if bind, ok := interp.Unwrap(option).(*interp.Unknown); ok && strings.Contains(bind.Callee, ".Bind") {
			parser.bindings = append(parser.bindings, bind.Args...)
		}
	}
	if s := interp.StructOf(c.arg(0)); s != nil {
		filler{Process: c.Process, leaf: c.tagged(kongLoader, "", true), allocates: true}.fill(s, nil)
	}
	return results
}

func kongBind(c *call) interp.Value {
	parser := interp.StateOf[kongParser](c.recv)
	parser.bindings = append(parser.bindings, c.args...)
	return nil
}

func (g *Goroutine) kongTree(target *interp.Cell, names []string, parent *command) *command {
	cmd := &command{names: names, value: target, parent: parent}
	s := interp.StructOf(target)
	if s == nil {
		return cmd
	}
	if run, ok := g.Program.Type(s.Type.Name).Method("Run"); ok {
		cmd.action = g.BindMethod(&ir.Ref{}, &interp.Cell{Value: &interp.Cell{Value: s}}, interp.PointerTo(s.Type), run)
	}
	for _, f := range g.Program.Fields(s.Type) {
		if strings.Contains(f.Tag, "cmd") && len(cmd.lineage()) < maxCommandDepth {
			names := []string{strings.ToLower(splitWords(f.Name, "-")), parseTag(f, kongLoader).flags[2]}
			cmd.children = append(cmd.children, g.kongTree(s.Field(f.Name, f.Type), names, cmd))
		}
	}
	return cmd
}

// kongRun calls the chosen command's Run with the bound values that its parameters ask for.
func kongRun(c *call) interp.Value {
	parser := interp.StateOf[kongParser](c.recv)
	cmd := c.pickCommand(c.kongTree(interp.Deref(parser.grammar, interp.NoType), nil, nil))
	if cmd == nil {
		return c.opaque()
	}
	run, ok := cmd.action.(*interp.Closure)
	if !ok {
		return c.opaque()
	}
	bound := slices.Concat(c.args, parser.bindings, []interp.Value{parser.grammar})
	var args []interp.Value
	for _, t := range run.Func.Sig.Params {
		i := slices.IndexFunc(bound, func(v interp.Value) bool {
			_, isContext := interp.Unwrap(v).(*contextValue)
			matches, _ := interp.TruthOf(c.HasType(v, t))
			return matches || isContext && t.IsContext()
		})
		if i < 0 {
			args = append(args, interp.NewUnknown(t))
		} else {
			args = append(args, bound[i])
		}
	}
	return c.withError(interp.Last(c.Apply(run, args...)))
}
