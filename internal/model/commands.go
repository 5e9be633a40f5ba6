package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/reach"
)

// A command is a node of a command-line program, whichever library parses it.
type command struct {
	names []string
	// value is the library's value for it, and action the function that runs it, or nil.
	value    interp.Value
	action   interp.Value
	parent   *command
	children []*command
}

// Commands are not nested deeper than this.
const maxCommandDepth = 6

// lineage returns the commands from the root down to cmd.
func (cmd *command) lineage() []*command {
	var chain []*command
	for ; cmd != nil; cmd = cmd.parent {
		chain = append(chain, cmd)
	}
	slices.Reverse(chain)
	return chain
}

func (cmd *command) all() []*command {
	commands := []*command{cmd}
	for _, child := range cmd.children {
		commands = append(commands, child.all()...)
	}
	return commands
}

// pickCommand returns the command that the arguments name. With none, each that can serve or subscribe is a fork.
func (c *call) pickCommand(root *command) *command {
	named := root
	for _, arg := range c.Scenario.Launch.Args {
		if i := slices.IndexFunc(named.children, func(child *command) bool { return slices.Contains(child.names, arg.Text) }); i >= 0 {
			named = named.children[i]
		}
	}
	if named != root && named.action != nil || c.Scenario.DefaultsFirst && c.Potential(root.action).Has(reach.Starts) {
		return named
	}
	runnable := slices.DeleteFunc(named.all(), func(cmd *command) bool { return cmd.action == nil })
	starting := slices.DeleteFunc(slices.Clone(runnable), func(cmd *command) bool { return !c.Potential(cmd.action).Has(reach.Starts) })
	if len(starting) == 0 {
		// The server may be behind a function value that only a run can follow.
		starting = runnable
	}
	if len(starting) == 0 {
		return nil
	}
	rank := func(cmd *command) int {
		rank := c.oracle.Score(c.Goroutine.Goroutine, c.Potential(cmd.action)&reach.Starts)
		if slices.ContainsFunc(cmd.names, func(name string) bool { return strings.HasPrefix(name, "serve") || name == "start" || name == "run" }) {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(starting, func(a, b *command) int { return rank(b) - rank(a) })
	return starting[c.oracle.Choose(c.Pos, len(starting), true)]
}

// firstField returns the first of the fields that is set.
func firstField(s *interp.Struct, names ...string) interp.Value {
	for _, name := range names {
		if v := s.Get(name); v != nil {
			return v
		}
	}
	return nil
}
