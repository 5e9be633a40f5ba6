package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

const urfave = "github.com/urfave/cli"

func init() {
	register(urfave+"/v2", models{"App.Run": urfaveRun, "App.RunContext": urfaveRun})
	register(urfave+"/v3", models{"Command.Run": urfaveRun})
	register(urfave+"/v2", models{"NewApp": func(*call) interp.Value {
		return &interp.Cell{Value: &interp.Struct{Type: interp.StructType(urfave + ".App")}}
	}})
	byPackage[urfave] = urfaveSetting
	for _, ff := range []string{"github.com/peterbourgon/ff/v3/ffcli", "github.com/peterbourgon/ff/v4"} {
		register(ff, models{"Command.Run": ffRun, "Command.ParseAndRun": ffRun})
	}
}

// literalTree reads commands that are written as nested structs.
func literalTree(v interp.Value, parent *command) *command {
	s := interp.StructOf(v)
	aliases, _ := interp.Elements(s.Get("Aliases"))
	cmd := &command{
		names: append([]string{textField(s, "Name")}, texts(aliases)...), value: v, action: firstField(s, "Action", "Exec"), parent: parent,
		about: textField(s, "ShortHelp", "Usage"),
	}
	if parent != nil {
		fallback := textField(interp.StructOf(parent.value), "DefaultCommand")
		cmd.isDefault = fallback != "" && slices.Contains(cmd.names, fallback)
	}
	children, _ := interp.Elements(firstField(s, "Commands", "Subcommands"))
	for _, child := range children {
		if len(cmd.lineage()) < maxCommandDepth && interp.StructOf(child) != s {
			cmd.children = append(cmd.children, literalTree(child, cmd))
		}
	}
	return cmd
}

// ffRun runs a command of peterbourgon/ff. Its flags got their values as they were defined.
func ffRun(c *call) interp.Value {
	root := literalTree(c.recv, nil)
	line := c.parseLine(root, c.programArguments(), syntax{}, c.giveFlag)
	cmd := c.pickCommand(line)
	if cmd == nil {
		return c.results()
	}
	for _, outer := range cmd.lineage() {
		if s := interp.StructOf(outer.value); s.Get("Options") != nil {
			c.fillFlags(s.Get("FlagSet"))
		}
	}
	return c.withError(c.Apply(cmd.action, c.arg(0), line.positional))
}

// urfaveRun runs Before, Action and After of the chosen command and of those above it.
func urfaveRun(c *call) interp.Value {
	root, isV3 := literalTree(c.recv, nil), strings.HasSuffix(c.Callee, "Command.Run")
	for _, cmd := range root.all() {
		cmd.define = func() []*flag { return c.urfaveFlags(interp.StructOf(cmd.value)) }
	}
	cmd := c.pickCommand(c.parseLine(root, afterName(c.arg(len(c.args)-1)), syntax{stops: !isV3}, c.giveFlag))
	if cmd == nil {
		return c.results()
	}
	cmd.visibleFlags()
	var ctx interp.Value = c.newContext(nil, c.Site)
	if own, _ := c.contextArg(); own != nil {
		ctx = own
	}
	c.levels[nil] = cmd
	run := &urfaveCall{ctx: ctx, isV3: isV3}
	var before, after []commandHook
	for _, level := range cmd.lineage() {
		s := interp.StructOf(level.value)
		c.levels[s] = level
		before = append(before, run.hook(c, s.Get("Before"), level))
		after = slices.Insert(after, 0, run.hook(c, s.Get("After"), level))
	}
	return c.withError(c.inTurnThen(append(before, run.hook(c, cmd.action, cmd)), func() []commandHook { return after }))
}

// An urfaveCall passes a context from hook to hook.
type urfaveCall struct {
	ctx  interp.Value
	isV3 bool
}

func (u *urfaveCall) hook(c *call, fn interp.Value, level *command) commandHook {
	return commandHook{fn, func() interp.Value {
		if u.isV3 {
			results := c.Apply(fn, u.ctx, level.value)
			if next, ok := interp.Unwrap(interp.First(results)).(*contextValue); ok {
				u.ctx = next
			}
			return results
		}
		parsed := interp.NewUnknown(interp.PointerTo(interp.StructType(urfave + ".Context")))
		parsed.Struct().Set("Context", u.ctx)
		c.levels[parsed.Struct()] = level
		results := c.Apply(fn, parsed)
		u.ctx = parsed.Struct().Get("Context")
		return results
	}}
}

// urfaveSetting follows the calls that ask a context or a command for a flag.
func urfaveSetting(c *call, _ string) (interp.Value, bool) {
	level := c.levels[interp.StructOf(c.recv)]
	if level == nil {
		level = c.levels[nil]
	}
	if strings.HasPrefix(c.name(), "Global") && level != nil && level.parent != nil {
		level = level.parent
	}
	name, _ := interp.DefaultText(c.arg(0))
	f, t := findFlag(level.visibleFlags(), name), c.resultType(0)
	switch {
	case f == nil || c.recv == nil:
	case strings.HasSuffix(c.name(), "IsSet"):
		return f.wasGiven(), true
	case strings.HasSuffix(c.name(), "Set"):
		c.setFlag(f, c.arg(1))
		return interp.Success(), true
	case t.IsScalar() && f.isGiven:
		return parseAs(t, f.text), true
	case t.IsScalar() && f.typ.Kind == ir.Invalid:
		return named(f.label(), usually(t, interp.Zero(t))), true
	case t.IsScalar() && t.Kind == f.typ.Kind:
		return f.value.Value, true
	}
	return nil, false
}

var urfaveFlagTypes = map[string]*ir.Type{
	"DurationFlag": durationType, "IntFlag": interp.IntType, "Int64Flag": interp.IntType, "UintFlag": interp.IntType, "Uint64Flag": interp.IntType,
	"StringFlag": interp.StringType, "PathFlag": interp.StringType, "BoolFlag": interp.BoolType, "Float64Flag": interp.FloatType,
}

func (c *call) urfaveFlags(cmd *interp.Struct) []*flag {
	var flags []*flag
	defined, _ := interp.Elements(cmd.Get("Flags"))
	for _, v := range defined {
		// Package altsrc wraps a flag that a file may set.
		wrapper, fromFile := interp.Unwrap(v).(*interp.Unknown)
		if fromFile = fromFile && len(wrapper.Args) == 1; fromFile {
			v = wrapper.Args[0]
		}
		if s := interp.StructOf(v); s != nil {
			flags = append(flags, c.urfaveFlag(s, fromFile))
		}
	}
	return flags
}

func (c *call) urfaveFlag(s *interp.Struct, fromFile bool) *flag {
	cell, hasDestination := s.Get("Destination").(*interp.Cell)
	if !hasDestination {
		cell = &interp.Cell{}
	}
	t, fallback := urfaveFlagTypes[ir.BareName(s.Type.Name)], s.Get("Value")
	if t == nil {
		t = kindOf(fallback, cell.Value)
	}
	if fallback == nil {
		fallback = interp.Zero(t)
	}
	aliases, _ := interp.Elements(s.Get("Aliases"))
	f := newFlag(t, cell, splitList(append([]string{textField(s, "Name")}, texts(aliases)...)...)...)
	if t.Kind == ir.Invalid {
		f.isSwitch = c.standsAlone(f)
	}
	if cell.Value = interp.NewUnknown(t); t.IsScalar() && s.Get("Required") == nil {
		cell.Value = c.soften(f, fallback)
	}
	listed, _ := interp.Elements(s.Get("EnvVars"))
	variables := splitList(append(texts(listed), textField(s, "EnvVar"))...)
	interp.Search(s.Get("Sources"), func(v interp.Value) bool {
		switch u, _ := v.(*interp.Unknown); {
		case u == nil, strings.HasSuffix(u.Callee, ".NewValueSourceChain"):
		case strings.HasPrefix(ir.BareName(u.Callee), "EnvVar"):
			variables = append(variables, texts(u.Args)...)
		default:
			fromFile = true
		}
		return false
	})
	if fromFile || s.Get("FilePath") != nil {
		c.mayOverride(f, c.unfollowedFile())
	}
	c.flagFromVariables(f, variables...)
	return f
}

// kindOf returns the type of the first scalar. In urfave/cli v3 all flags have one generic type, so only their values tell them apart.
func kindOf(values ...interp.Value) *ir.Type {
	for _, v := range values {
		usual, _ := interp.DefaultOf(v)
		if s, ok := usual.(interp.Scalar); ok && s.Kind == ir.Int {
			return anyInteger
		} else if ok {
			return &ir.Type{Kind: s.Kind}
		}
	}
	return interp.NoType
}

// standsAlone reports whether the launch gives a flag of unknown type with no value: last, or before another flag or a command.
func (c *call) standsAlone(f *flag) bool {
	args := c.Scenario.Launch.Args
	for i, arg := range args {
		if slices.Contains(f.names, strings.TrimLeft(arg.Text, "-")) && strings.HasPrefix(arg.Text, "-") {
			return i+1 == len(args) || strings.HasPrefix(args[i+1].Text, "-") ||
				slices.ContainsFunc(literalTree(c.recv, nil).all(), func(cmd *command) bool { return cmd.child(args[i+1].Text) != nil })
		}
	}
	return false
}
