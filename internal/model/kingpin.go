package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// A kingpinCommand is an Application or a CmdClause.
type kingpinCommand struct {
	command
	options []*kingpinOption
	actions []interp.Value
	// app is the name that starts the variables, if DefaultEnvars is on.
	app       string
	readsEnvs bool
}

// A kingpinOption is a FlagClause or an ArgClause.
type kingpinOption struct {
	flag
	defaults   []interp.Value
	variable   string
	noVariable bool
	positional bool
	required   bool
	setByUser  interp.Value
	actions    []interp.Value
}

func init() {
	for _, pkg := range []string{"github.com/alecthomas/kingpin", "gopkg.in/alecthomas/kingpin.v2"} {
		byPackage[pkg] = kingpins
	}
	for _, pkg := range []string{"github.com/alecthomas/kingpin/v2", "gopkg.in/alecthomas/kingpin.v2"} {
		libraryVariables[pkg+".CommandLine"] = func(m *Process) interp.Value { return &interp.Cell{Value: m.singleton("kingpin.Application")} }
	}
}

func kingpins(c *call, _ string) (interp.Value, bool) {
	owner := c.recv
	if owner == nil {
		owner = c.singleton("kingpin.Application")
	}
	switch s := interp.StructOf(owner); {
	case c.entry.Role != known.NoRole || s == nil:
		return c.byTable(), true
	case c.name() == "MustParse":
		return c.arg(0), true
	case c.name() == "New":
		app := c.results()
		interp.StateOf[kingpinCommand](app).app = spelling(c.arg(0))
		return app, true
	default:
		if option, ok := s.State.(*kingpinOption); ok {
			return option.follow(c)
		}
	}
	return interp.StateOf[kingpinCommand](owner).follow(c, owner)
}

// chained returns the receiver if the method does so, for calls that change nothing that matters.
func (c *call) chained(owner interp.Value) (interp.Value, bool) {
	t := interp.TypeOf(owner)
	if t == nil || len(c.sig.Results) != 1 || ir.BareName(c.resultType(0).Named()) != ir.BareName(t.Named()) {
		return nil, false
	}
	if _, isValue := owner.(*interp.Struct); isValue {
		owner = &interp.Cell{Value: owner}
	}
	return owner, true
}

func (k *kingpinCommand) follow(c *call, owner interp.Value) (interp.Value, bool) {
	switch c.name() {
	case "Flag", "Arg":
		clause := c.results()
		option := interp.StateOf[kingpinOption](clause)
		option.flag, option.positional = *newFlag(interp.NoType, &interp.Cell{}, spelling(c.arg(0))), c.name() == "Arg"
		if k.options = append(k.options, option); !option.positional {
			k.flags = append(k.flags, &option.flag)
		}
		return clause, true
	case "Command":
		clause := c.results()
		child := interp.StateOf[kingpinCommand](clause)
		child.command = command{names: []string{spelling(c.arg(0))}, about: spelling(c.arg(1)), value: clause, parent: &k.command}
		k.children = append(k.children, &child.command)
		return clause, true
	case "FullCommand":
		return interp.String(k.path()), true
	case "Parse":
		k.value = owner
		return k.parse(c), true
	case "Alias":
		k.names = append(k.names, spelling(c.arg(0)))
	case "Default":
		k.isDefault = true
	case "DefaultEnvars":
		k.readsEnvs = true
	case "PreAction":
		k.actions = slices.Insert(k.actions, 0, c.arg(0))
	case "Action":
		k.actions, k.action = append(k.actions, c.arg(0)), c.arg(0)
	}
	return c.chained(owner)
}

func (o *kingpinOption) follow(c *call) (interp.Value, bool) {
	switch c.name() {
	case "Default":
		if o.defaults = c.args; c.open {
			o.defaults = []interp.Value{interp.NewUnknown(interp.StringType)}
		}
	case "Envar", "OverrideDefaultFromEnvar":
		o.variable = spelling(c.arg(0))
	case "NoEnvar":
		o.noVariable = true
	case "Required":
		o.required = true
	case "IsSetByUser":
		o.setByUser = c.arg(0)
	case "Action", "PreAction":
		o.actions = append(o.actions, c.arg(0))
	case "Short":
		letter, _ := interp.DefaultInt(c.arg(0))
		o.names = append(o.names, string(rune(letter.Int)))
	case "SetValue":
		target := c.arg(0)
		o.target = target
		o.setter, o.isSwitch = func(c *call, text interp.Value) { c.setThrough(target, "Set", text) }, c.isSwitchValue(target)
		return nil, true
	}
	if clause, ok := c.chained(c.recv); ok {
		return clause, true
	}
	// What is left gives the type, as Duration and DurationVar do.
	pointer := c.resultType(0)
	if len(c.sig.Results) == 0 {
		pointer = c.paramType(0)
	}
	if pointer.Kind != ir.Pointer || pointer.Elem == nil || !c.isTextual(pointer.Elem) || strings.HasPrefix(c.name(), "Counter") {
		return nil, false
	}
	if o.value.Value = interp.Zero(pointer.Elem); len(c.sig.Results) == 0 {
		o.value = interp.Deref(c.arg(0), pointer.Elem)
	}
	o.typ, o.isSwitch = pointer.Elem, pointer.Elem.Kind == ir.Bool
	// The application may be parsed by code that is not followed.
	o.setDefault(c)
	if text, ok := c.givenFlag(o.isSwitch, o.names...); ok && o.typ.IsScalar() {
		o.fallback = o.value.Value
		c.setFlag(&o.flag, text)
		o.early = o.value.Value
	}
	return o.value, true
}

func (o *kingpinOption) setDefault(c *call) {
	c.defaultFlag(&o.flag, o.defaults...)
	if o.required && o.setter == nil {
		o.value.Value = named(o.label(), interp.NewUnknown(o.typ))
	}
	c.flagFromVariables(&o.flag, o.variable)
}

func (k *kingpinCommand) parse(c *call) interp.Value {
	args := c.arg(0)
	if c.recv == nil {
		args = c.programArguments()
	}
	stateOf := func(cmd *command) *kingpinCommand { return interp.StateOf[kingpinCommand](cmd.value) }
	for _, cmd := range k.all() {
		unsetEarly(cmd.flags)
		for _, o := range stateOf(cmd).options {
			if o.variable == "" && k.readsEnvs && !o.noVariable {
				o.variable = variableName(strings.ToLower(k.app + "_" + o.name()))
			}
			o.setDefault(c)
		}
	}
	line := c.parseLine(&k.command, args, syntax{clusters: true, negates: true}, c.giveFlag)
	chosen := line.named
	if len(chosen.children) > 0 {
		// With no actions, the program's own switch decides.
		chosen = c.pickCommand(line)
	} else {
		c.noteCommand(chosen)
	}
	var selected interp.Value = interp.String("")
	if chosen != nil {
		selected = interp.String(chosen.path())
	}
	if chosen == nil || chosen.parent == nil && len(k.children) > 0 {
		word := &interp.Unknown{Type: interp.StringType, FromCommandLine: true}
		c.words, selected, chosen = append(c.words, word), word, &k.command
	}
	positional, _ := interp.Elements(line.positional)
	var actions []interp.Value
	for _, cmd := range chosen.lineage() {
		for _, o := range stateOf(cmd).options {
			if o.positional && len(positional) > 0 {
				c.giveFlag(&o.flag, positional[0])
				positional = positional[1:]
			}
			if o.setByUser != nil {
				interp.Deref(o.setByUser, interp.BoolType).Value = usually(interp.BoolType, interp.Bool(o.onLine))
			}
			if o.onLine {
				actions = append(actions, o.actions...)
			}
		}
		actions = append(actions, stateOf(cmd).actions...)
	}
	err := c.inTurn(c.hooksOf(actions))
	if len(c.sig.Results) == 1 {
		return selected
	}
	return interp.Tuple{selected, err}
}
