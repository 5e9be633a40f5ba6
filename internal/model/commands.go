package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A command is a node of a command-line program, whichever library parses it.
type command struct {
	names []string
	// value is the library's value for it, and action the function that runs it, or nil.
	value    interp.Value
	action   interp.Value
	parent   *command
	children []*command
	// about is its help text.
	about string
	// isDefault is true if it runs when its parent is given no command.
	isDefault bool
	// flags are its own. If define is set, that makes them when they are first needed.
	flags  []*flag
	define func() []*flag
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

func (cmd *command) child(name string) *command {
	if i := slices.IndexFunc(cmd.children, func(child *command) bool { return name != "" && slices.Contains(child.names, name) }); i >= 0 {
		return cmd.children[i]
	}
	return nil
}

// visibleFlags returns the command's flags, and then those of the commands above it.
func (cmd *command) visibleFlags() []*flag {
	if cmd == nil {
		return nil
	}
	inherited := cmd.parent.visibleFlags()
	if define := cmd.define; define != nil {
		cmd.define = nil
		cmd.flags = define()
	}
	return slices.Concat(cmd.flags, inherited)
}

// path returns the names of the commands that lead to cmd, with spaces between them.
func (cmd *command) path() string {
	var names []string
	for _, outer := range cmd.lineage()[1:] {
		names = append(names, outer.names[0])
	}
	return strings.Join(names, " ")
}

// A parsedLine is what a command line has been found to ask for.
type parsedLine struct {
	// named is the last command that it names, or the root.
	named      *command
	positional interp.Value
	known      bool
}

// parseLine follows the arguments down the commands, and gives each flag to the nearest command so far that has it.
func (c *call) parseLine(root *command, args interp.Value, s syntax, give func(*flag, interp.Value)) parsedLine {
	words, known := c.wordsOf(args)
	if !known {
		return parsedLine{named: root, positional: c.commandLine()}
	}
	line := parsedLine{named: root, known: true}
	r := lineReader{syntax: s, rest: words, give: give}
	r.find = func(name string) *flag { return findFlag(line.named.defaultCommand().visibleFlags(), name) }
	r.child = func(word string, enter bool) bool {
		child := line.named.child(word)
		if child != nil && enter {
			line.named = child
		}
		return child != nil
	}
	line.positional = interp.SliceOf(r.read()...)
	line.named = line.named.defaultCommand()
	return line
}

func (cmd *command) defaultCommand() *command {
	if i := slices.IndexFunc(cmd.children, func(child *command) bool { return child.isDefault }); i >= 0 {
		return cmd.children[i].defaultCommand()
	}
	return cmd
}

// pickCommand returns the command that runs, or nil if none can.
func (c *call) pickCommand(line parsedLine) *command {
	cmd := c.chooseCommand(line.named)
	if cmd != nil {
		c.noteCommand(cmd)
	}
	return cmd
}

func (m *Process) noteCommand(cmd *command) {
	m.Command.About = cmd.about
	for _, outer := range cmd.lineage()[1:] {
		m.Command.Words = append(m.Command.Words, outer.names)
	}
}

// chooseCommand returns the command that the arguments name. With none, each that can serve or subscribe is a fork.
func (c *call) chooseCommand(named *command) *command {
	if named.parent != nil && named.action != nil || c.Scenario.DefaultsFirst && c.Potential(named.action).Has(reach.Starts) {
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
	if len(starting) > manyCommands {
		kept := c.withoutClients(starting)
		if left := len(starting) - len(kept); left > 0 {
			c.Unjudged = timeline.Loss{Pos: c.UsersLine(c.Pos), Reason: fmt.Sprintf("%d commands that only lead to a server through many calls are taken for clients, and not judged unless a container runs them", left)}
		}
		starting = kept
	}
	rank := func(cmd *command) int {
		rank := c.oracle.Score(c.Goroutine.Goroutine, c.Potential(cmd.action)&reach.Starts)
		if len(starting) > 1 && c.DistanceToServer(cmd.action) < reach.Far {
			rank++
		}
		if cmd.isNamedForServing() {
			rank += 2
		}
		return rank
	}
	ranks := map[*command]int{}
	for _, cmd := range starting {
		ranks[cmd] = rank(cmd)
	}
	slices.SortStableFunc(starting, func(a, b *command) int { return ranks[b] - ranks[a] })
	return starting[c.oracle.Choose(c.Pos, len(starting), true)]
}

func (cmd *command) isNamedForServing() bool {
	return slices.ContainsFunc(cmd.names, func(name string) bool { return strings.HasPrefix(name, "serve") || name == "start" || name == "run" })
}

// A program with more commands than this that may serve is for the most part a client.
const manyCommands = 24

// withoutClients drops the commands that only get to a server through many calls, as those do that share a helper
// which may open a port for a login or a tunnel. One that a container names is run all the same.
func (c *call) withoutClients(commands []*command) []*command {
	kept := slices.DeleteFunc(slices.Clone(commands), func(cmd *command) bool {
		action, ok := interp.Unwrap(cmd.action).(*interp.Closure)
		return ok && c.Program.Distance(action.Func) == reach.Far && (!cmd.isNamedForServing() || len(cmd.lineage()) > 2)
	})
	if len(kept) == 0 {
		return commands
	}
	return kept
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

// textField returns the first of the fields that is set, as text.
func textField(s *interp.Struct, names ...string) string {
	text, _ := interp.DefaultText(firstField(s, names...))
	return text
}

// A commandHook is a function that a library runs for a command, and the call of it. The function may be nil.
type commandHook struct {
	fn  interp.Value
	run func() interp.Value
}

// hooksOf returns hooks that all get the same arguments.
func (g *Goroutine) hooksOf(fns []interp.Value, args ...interp.Value) []commandHook {
	hooks := make([]commandHook, len(fns))
	for i, fn := range fns {
		hooks[i] = commandHook{fn, func() interp.Value { return g.Apply(fn, args...) }}
	}
	return hooks
}

func (g *Goroutine) potentialOf(hooks []commandHook) reach.Effects {
	fns := make([]interp.Value, len(hooks))
	for i, hook := range hooks {
		fns[i] = hook.fn
	}
	return g.Potential(interp.SliceOf(fns...))
}

// inTurn runs hooks until one fails, and returns that error.
func (g *Goroutine) inTurn(hooks []commandHook) interp.Value {
	owed := g.owed
	defer func() { g.owed = owed }()
	for i, hook := range hooks {
		if interp.Unwrap(hook.fn) == nil {
			continue
		}
		g.owed = owed | g.potentialOf(hooks[i+1:])
		if err := interp.Last(hook.run()); interp.IsError(err) {
			return err
		}
	}
	return nil
}

// inTurnThen is inTurn, followed by hooks that run even after an error.
func (g *Goroutine) inTurnThen(hooks []commandHook, finally func() []commandHook) interp.Value {
	owed := g.owed
	g.owed |= g.potentialOf(finally())
	err := g.inTurn(hooks)
	g.owed = owed
	g.inTurn(finally())
	return err
}
