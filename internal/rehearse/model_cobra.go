package rehearse

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
)

const cobra = "github.com/spf13/cobra"

// A cobraCommand is the hidden part of a cobra.Command.
type cobraCommand struct {
	parent   value
	children []value
	ctx      value
	flags    value
}

func init() {
	flagsOf := func(c *call) value {
		cmd := stateOf[cobraCommand](c.recv)
		if cmd.flags == nil {
			cmd.flags = c.results()
		}
		return cmd.flags
	}
	register(cobra, models{
		"Command.AddCommand": func(c *call) value {
			cmd := stateOf[cobraCommand](c.recv)
			cmd.children = append(cmd.children, c.args...)
			for _, child := range c.args {
				stateOf[cobraCommand](child).parent = c.recv
			}
			return nil
		},
		"Command.Execute": cobraExecute, "Command.ExecuteC": cobraExecute,
		"Command.ExecuteContext": cobraExecute, "Command.ExecuteContextC": cobraExecute,
		"Command.Flags": flagsOf, "Command.PersistentFlags": flagsOf, "Command.LocalFlags": flagsOf,
		"Command.SetContext": func(c *call) value {
			stateOf[cobraCommand](c.recv).ctx = c.arg(0)
			return nil
		},
		"Command.Context": func(c *call) value {
			if ctx := stateOf[cobraCommand](c.recv).ctx; ctx != nil {
				return ctx
			}
			return c.results()
		},
		"OnInitialize": func(c *call) value {
			hooks := c.singleton(cobra)
			hooks.set("initializers", c.append(hooks.get("initializers"), c.args, false))
			return nil
		},
	})
	register("k8s.io/component-base/cli", models{
		"RunNoErrOutput": func(c *call) value {
			c.recv = c.arg(0)
			return cobraExecute(c)
		},
		"Run": func(c *call) value {
			c.recv, c.sig = c.arg(0), &ir.Signature{Results: []*ir.Type{errorType}}
			if isError(cobraExecute(c)) {
				return integer(1)
			}
			return integer(0)
		},
	})
	byName["github.com/charmbracelet/fang.Execute"] = func(c *call) value {
		c.recv = c.arg(1)
		return cobraExecute(c)
	}
}

func cobraTree(v value, parent *command) *command {
	s := structOf(v)
	use, _ := usualText(s.get("Use"))
	aliases, _ := elements(s.get("Aliases"))
	name, _, _ := strings.Cut(use, " ")
	cmd := &command{names: append(texts(aliases), name), value: v, action: firstField(s, "RunE", "Run"), parent: parent}
	for _, child := range stateOf[cobraCommand](v).children {
		if !slices.ContainsFunc(cmd.lineage(), func(outer *command) bool { return structOf(outer.value) == structOf(child) }) && len(cmd.lineage()) < maxCommandDepth {
			cmd.children = append(cmd.children, cobraTree(child, cmd))
		}
	}
	return cmd
}

// cobraExecute runs one command's hooks and action on the caller's goroutine. An error skips the rest.
func cobraExecute(c *call) value {
	cmd := c.pickCommand(cobraTree(c.recv, nil))
	if cmd == nil {
		return c.results()
	}
	root, chosen := stateOf[cobraCommand](c.recv), stateOf[cobraCommand](cmd.value)
	if ctx, _ := c.contextArg(); ctx != nil {
		root.ctx = ctx
	} else if root.ctx == nil {
		root.ctx = c.newContext(nil, c.Site)
	}
	if chosen.ctx == nil {
		chosen.ctx = root.ctx
	}
	initializers, _ := elements(c.singleton(cobra).get("initializers"))
	for _, fn := range initializers {
		c.apply(fn)
	}
	persistent := func(name string) value {
		for _, outer := range slices.Backward(cmd.lineage()) {
			if hook := firstField(structOf(outer.value), name+"E", name); hook != nil {
				return hook
			}
		}
		return nil
	}
	s := structOf(cmd.value)
	hooks := []value{persistent("PersistentPreRun"), firstField(s, "PreRunE", "PreRun"), cmd.action, firstField(s, "PostRunE", "PostRun"), persistent("PersistentPostRun")}
	return c.withError(c.inTurn(hooks, cmd.value, commandLine()))
}

// inTurn calls each function that is not nil until one fails, and returns that error.
func (g *goroutine) inTurn(fns []value, args ...value) value {
	owed := g.owed
	defer func() { g.owed = owed }()
	for i, fn := range fns {
		if plain(fn) == nil {
			continue
		}
		g.owed = owed | g.potential(listOf(fns[i+1:]...))
		results := g.apply(fn, args...)
		if err := last(results); isError(err) {
			return err
		}
		if ctx, ok := plain(first(results)).(*contextValue); ok {
			// A hook of urfave/cli v3 returns the context for those after it.
			args[0] = ctx
		}
	}
	return nil
}
