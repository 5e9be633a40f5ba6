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
}

func init() {
	flagsOf := func(c *call) interp.Value {
		cmd := interp.StateOf[cobraCommand](c.recv)
		if cmd.flags == nil {
			cmd.flags = c.results()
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
		"OnInitialize": func(c *call) interp.Value {
			hooks := c.singleton(cobra)
			hooks.Set("initializers", c.Append(hooks.Get("initializers"), c.args, false))
			return nil
		},
	})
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

func cobraTree(v interp.Value, parent *command) *command {
	s := interp.StructOf(v)
	use, _ := interp.DefaultText(s.Get("Use"))
	aliases, _ := interp.Elements(s.Get("Aliases"))
	name, _, _ := strings.Cut(use, " ")
	cmd := &command{names: append(texts(aliases), name), value: v, action: firstField(s, "RunE", "Run"), parent: parent}
	for _, child := range interp.StateOf[cobraCommand](v).children {
		if !slices.ContainsFunc(cmd.lineage(), func(outer *command) bool { return interp.StructOf(outer.value) == interp.StructOf(child) }) && len(cmd.lineage()) < maxCommandDepth {
			cmd.children = append(cmd.children, cobraTree(child, cmd))
		}
	}
	return cmd
}

// cobraExecute runs one command's hooks and action on the caller's goroutine. An error skips the rest.
func cobraExecute(c *call) interp.Value {
	cmd := c.pickCommand(cobraTree(c.recv, nil))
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
	initializers, _ := interp.Elements(c.singleton(cobra).Get("initializers"))
	for _, fn := range initializers {
		c.Apply(fn)
	}
	persistent := func(name string) interp.Value {
		for _, outer := range slices.Backward(cmd.lineage()) {
			if hook := firstField(interp.StructOf(outer.value), name+"E", name); hook != nil {
				return hook
			}
		}
		return nil
	}
	s := interp.StructOf(cmd.value)
	hooks := []interp.Value{persistent("PersistentPreRun"), firstField(s, "PreRunE", "PreRun"), cmd.action, firstField(s, "PostRunE", "PostRun"), persistent("PersistentPostRun")}
	return c.withError(c.inTurn(hooks, cmd.value, commandLine()))
}

// inTurn calls each function that is not nil until one fails, and returns that error.
func (g *Goroutine) inTurn(fns []interp.Value, args ...interp.Value) interp.Value {
	owed := g.owed
	defer func() { g.owed = owed }()
	for i, fn := range fns {
		if interp.Unwrap(fn) == nil {
			continue
		}
		g.owed = owed | g.Potential(interp.SliceOf(fns[i+1:]...))
		results := g.Apply(fn, args...)
		if err := interp.Last(results); interp.IsError(err) {
			return err
		}
		if ctx, ok := interp.Unwrap(interp.First(results)).(*contextValue); ok {
			// A hook of urfave/cli v3 returns the context for those after it.
			args[0] = ctx
		}
	}
	return nil
}
