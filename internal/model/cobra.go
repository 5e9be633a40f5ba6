package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

const cobra = "github.com/spf13/cobra"

// A cobraCommand is the hidden part of a cobra.Command.
type cobraCommand struct {
	parent   interp.Value
	children []interp.Value
	ctx      interp.Value
	flags    interp.Value
	// args are those of SetArgs.
	args interp.Value
}

func init() {
	flagsOf := func(c *call) interp.Value {
		cmd := interp.StateOf[cobraCommand](c.recv)
		if cmd.flags == nil {
			cmd.flags = newFlagSet()
		}
		return cmd.flags
	}
	register(cobra, models{
		"Command.AddCommand": func(c *call) interp.Value {
			cmd := interp.StateOf[cobraCommand](c.recv)
			cmd.children = append(cmd.children, c.args...)
			for _, child := range c.args {
				interp.StateOf[cobraCommand](child).parent = c.recv
			}
			return nil
		},
		"Command.Execute": cobraExecute, "Command.ExecuteC": cobraExecute,
		"Command.ExecuteContext": cobraExecute, "Command.ExecuteContextC": cobraExecute,
		"Command.Flags": flagsOf, "Command.PersistentFlags": flagsOf, "Command.LocalFlags": flagsOf,
		"Command.SetContext": func(c *call) interp.Value {
			interp.StateOf[cobraCommand](c.recv).ctx = c.arg(0)
			return nil
		},
		"Command.Context": func(c *call) interp.Value {
			if ctx := interp.StateOf[cobraCommand](c.recv).ctx; ctx != nil {
				return ctx
			}
			return c.results()
		},
		"Command.SetArgs": func(c *call) interp.Value {
			interp.StateOf[cobraCommand](c.recv).args = c.arg(0)
			return nil
		},
		"Command.Root": func(c *call) interp.Value {
			root := c.recv
			for i := 0; i < maxCommandDepth && interp.StateOf[cobraCommand](root).parent != nil; i++ {
				root = interp.StateOf[cobraCommand](root).parent
			}
			return root
		},
		"Command.Flag": func(c *call) interp.Value {
			if f := c.lookupFlag(interp.StateOf[flagSet](interp.StateOf[cobraCommand](c.recv).flags), c.arg(0)); f != nil {
				return f.asValue()
			}
			return c.results()
		},
		"OnInitialize": addCobraHooks, "OnFinalize": addCobraHooks,
	})
	libraryVariables[cobra+".EnableTraverseRunHooks"] = func(*Process) interp.Value { return interp.Bool(false) }
	register("k8s.io/component-base/cli", models{
		"RunNoErrOutput": func(c *call) interp.Value {
			c.recv = c.arg(0)
			return cobraExecute(c)
		},
		"Run": func(c *call) interp.Value {
			c.recv, c.sig = c.arg(0), &ir.Signature{Results: []*ir.Type{interp.ErrorType}}
			if interp.IsError(cobraExecute(c)) {
				return interp.Int(1)
			}
			return interp.Int(0)
		},
	})
	byName["github.com/charmbracelet/fang.Execute"] = func(c *call) interp.Value {
		c.recv = c.arg(1)
		return cobraExecute(c)
	}
}

func newFlagSet() interp.Value {
	return interp.NewUnknown(interp.PointerTo(interp.StructType(pflag + ".FlagSet")))
}

func addCobraHooks(c *call) interp.Value {
	hooks := c.singleton(cobra)
	hooks.Set(c.name(), c.Append(hooks.Get(c.name()), c.args, false))
	return nil
}

func cobraTree(v interp.Value, parent *command) *command {
	s, state := interp.StructOf(v), interp.StateOf[cobraCommand](v)
	aliases, _ := interp.Elements(s.Get("Aliases"))
	name, _, _ := strings.Cut(textField(s, "Use"), " ")
	cmd := &command{
		names: append([]string{name}, texts(aliases)...), value: v, action: firstField(s, "RunE", "Run"), parent: parent,
		about: textField(s, "Short", "Long"), flags: interp.StateOf[flagSet](state.flags).flags,
	}
	for _, child := range state.children {
		if !slices.ContainsFunc(cmd.lineage(), func(outer *command) bool { return interp.StructOf(outer.value) == interp.StructOf(child) }) && len(cmd.lineage()) < maxCommandDepth {
			cmd.children = append(cmd.children, cobraTree(child, cmd))
		}
	}
	return cmd
}

// cobraParse finds the command first, and then gives it all the flags, wherever they stand. With TraverseChildren, each command takes those that follow it.
func (c *call) cobraParse(root *command) parsedLine {
	args := interp.StateOf[cobraCommand](root.value).args
	if args == nil {
		args = c.programArguments()
	}
	root.flags = slices.Concat(root.flags, c.globalFlags().flags)
	words, known := c.wordsOf(args)
	if !known {
		return parsedLine{named: root, positional: c.commandLine()}
	}
	line := c.parseLine(root, args, syntax{clusters: true}, func(*flag, interp.Value) {})
	if line.named.action == nil || isTrue(interp.StructOf(line.named.value).Get("DisableFlagParsing")) {
		return line
	}
	for _, cmd := range root.all() {
		unsetEarly(cmd.flags)
	}
	if isTrue(interp.StructOf(root.value).Get("TraverseChildren")) {
		return c.parseLine(root, args, syntax{clusters: true}, c.giveFlag)
	}
	flags := line.named.visibleFlags()
	r := lineReader{syntax: syntax{clusters: true}, rest: words, give: c.giveFlag, find: func(name string) *flag { return findFlag(flags, name) }}
	positional := r.read()
	line.positional = interp.SliceOf(positional[min(len(line.named.lineage())-1, len(positional)):]...)
	return line
}

func isTrue(v interp.Value) bool {
	usual, _ := interp.DefaultOf(v)
	truth, _ := interp.TruthOf(usual)
	return truth
}

// cobraExecute runs one command's hooks and action on the caller's goroutine. An error skips the rest, apart from the finalizers.
func cobraExecute(c *call) interp.Value {
	if interp.StructOf(c.recv) == nil {
		return c.results()
	}
	line := c.cobraParse(cobraTree(c.recv, nil))
	cmd := c.pickCommand(line)
	if cmd == nil {
		return c.results()
	}
	root, chosen := interp.StateOf[cobraCommand](c.recv), interp.StateOf[cobraCommand](cmd.value)
	if ctx, _ := c.contextArg(); ctx != nil {
		root.ctx = ctx
	} else if root.ctx == nil {
		root.ctx = c.newContext(nil, c.Site)
	}
	if chosen.ctx == nil {
		chosen.ctx = root.ctx
	}
	if chosen.flags == nil {
		chosen.flags = newFlagSet()
	}
	set := interp.StateOf[flagSet](chosen.flags)
	set.add(cmd.parent.visibleFlags()...)
	set.positional = line.positional

	registered := func(name string) []commandHook {
		fns, _ := interp.Elements(c.singleton(cobra).Get(name))
		return c.hooksOf(fns)
	}
	hooks := append(registered("OnInitialize"), c.hooksOf(c.cobraHooks(cmd), cmd.value, line.positional)...)
	return c.withError(c.inTurnThen(hooks, func() []commandHook { return registered("OnFinalize") }))
}

// cobraHooks returns what runs for a command. Of the persistent hooks that is the nearest, or with EnableTraverseRunHooks, all.
func (c *call) cobraHooks(cmd *command) []interp.Value {
	all := isTrue(c.Global(cobra+".EnableTraverseRunHooks", interp.BoolType).Value)
	upwards := func(name string) []interp.Value {
		var hooks []interp.Value
		for _, outer := range slices.Backward(cmd.lineage()) {
			if hook := firstField(interp.StructOf(outer.value), name+"E", name); hook != nil && (all || hooks == nil) {
				hooks = append(hooks, hook)
			}
		}
		return hooks
	}
	before, s := upwards("PersistentPreRun"), interp.StructOf(cmd.value)
	slices.Reverse(before)
	return slices.Concat(before, []interp.Value{firstField(s, "PreRunE", "PreRun"), cmd.action, firstField(s, "PostRunE", "PostRun")}, upwards("PersistentPostRun"))
}
