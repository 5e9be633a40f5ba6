package model

import (
	"cmp"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// sources says which dependencies a run reads. A package is read as a whole from the first call that matters on.
type sources struct {
	// reading are those whose code is run, in order, and passed those that had a call which was not followed.
	reading       []*reach.Dependency
	reads, passed map[*reach.Dependency]bool
	// stale is true if a package is read that had been passed, so that values of its own are unknown.
	stale bool
	// initialised holds the initialisers that have run.
	initialised map[*ir.Func]bool
	// callers holds the user's first call that led into each file of a dependency.
	callers map[string]finding.Position
	// unseen is the first call that may hold the program's server, and was not followed to one.
	unseen *timeline.Loss
}

func newSources() sources {
	return sources{
		reads: map[*reach.Dependency]bool{}, passed: map[*reach.Dependency]bool{},
		initialised: map[*ir.Func]bool{}, callers: map[string]finding.Position{},
	}
}

// Reading returns the dependencies that the run has read, and whether it must be repeated with them read from its start.
func (m *Process) Reading() (read []*reach.Dependency, again bool) { return m.reading, m.stale }

// codeOf returns the code to run for a name, or nil if the table or a model describes it, or its package is not read.
func (m *Process) codeOf(name string) *ir.Func {
	if fn := m.Program.Func(name); fn != nil {
		if role := m.Program.Table.Lookup(name).Role; role != known.NoRole && role != known.Harmless {
			return nil
		}
		return fn
	}
	if len(m.reads) == 0 || !m.reads[m.Program.DependencyOf(name)] || m.Program.Table.Lookup(name).Role != known.NoRole || modelFor(name) != nil {
		return nil
	}
	fn, _ := m.Program.Source(name) // with no code, readSource gets the call and says why
	return fn
}

// typeOf returns the declaration of a type of the user's or of a package that is read.
func (m *Process) typeOf(name string) *ir.TypeDecl {
	if decl := m.Program.Type(name); decl != nil || len(m.reads) == 0 || !m.reads[m.Program.DependencyOf(name)] {
		return decl
	}
	return m.Program.SourceType(name)
}

func (g *Goroutine) initDependencies() {
	for _, d := range g.Scenario.Read {
		g.reads[d] = true
	}
	for _, d := range slices.Concat(g.Scenario.Read, g.Program.Subscribing()) {
		g.read(d)
	}
}

// read has d's code run from now on.
func (g *Goroutine) read(d *reach.Dependency) {
	if slices.Contains(g.reading, d) {
		return
	}
	g.Note(finding.Position{}, "reads the source of "+d.Path)
	g.reading, g.reads[d], g.stale = append(g.reading, d), true, g.stale || g.passed[d] || g.Signalled && len(g.Program.Inits(d)) > 0
	for _, pkg := range append([]*reach.Dependency{d}, g.Program.Plugins(d)...) {
		for _, fn := range g.Program.Inits(pkg) {
			g.initialise(fn)
		}
	}
}

// initialise runs an initialiser once. Its panic rests on values that are not known, and ends nothing.
func (g *Goroutine) initialise(fn *ir.Func) {
	if !g.initialised[fn] {
		g.initialised[fn] = true
		g.Protect(func() { g.Apply(&interp.Closure{Func: fn}) })
	}
}

// isInside reports whether g is running d's own code.
func (g *Goroutine) isInside(d *reach.Dependency) bool {
	return d != nil && g.Program.DependencyOf(g.Frame().Func.Name) == d
}

// initVariable gives a package's variable its first value.
func (g *Goroutine) initVariable(name string, t *ir.Type, variable *interp.Cell) {
	d := g.Program.DependencyOf(name)
	switch {
	case g.Program.Owns(name):
		variable.Value = g.ownVariable(name, t)
	case libraryVariables[name] != nil:
		variable.Value = libraryVariables[name](g.Process)
	case t.IsError():
		variable.Value = &interp.Error{Name: name}
	case g.reads[d] || g.isInside(d) && (d.Readable || d.Plain):
		variable.Value = interp.Zero(t)
		if fn, err := g.Program.SourceVar(name); err != nil {
			variable.Value = interp.NewUnknown(t)
		} else if fn != nil {
			g.initialise(fn)
		}
		g.passed[d] = g.passed[d] || !g.reads[d]
	case t.Kind == ir.Function:
		variable.Value, g.passed[d] = &interp.External{Name: name}, true
	default:
		variable.Value, g.passed[d] = &interp.Unknown{Type: t, Callee: name}, true
	}
}

// readSource runs the callee's own code if the call matters to a shutdown, and reports whether it has.
func (c *call) readSource() (interp.Value, bool) {
	d := c.Program.DependencyOf(c.Callee)
	if u, ok := interp.Unwrap(c.recv).(*interp.Unknown); ok && c.entry.Role == known.NoRole {
		c.wantSourceOf(u)
	}
	if d == nil {
		return nil, false
	}
	extent := c.extentToRead(d)
	if extent == readNothing {
		c.passed[d] = !d.Plain
		return nil, false
	}
	fn, err := c.Program.Source(c.Callee)
	if err != nil {
		c.loseSource(err)
		return nil, false
	}
	if extent == readPackage {
		c.read(d)
	}
	callee := c.closureOf(fn)
	if callee == nil {
		return nil, false
	}
	return c.Invoke(callee, c.given, c.written), true
}

// closureOf binds the call's receiver to fn. With no fn, the method is promoted or an interface's.
func (c *call) closureOf(fn *ir.Func) interp.Value {
	switch {
	case fn == nil && c.recv == nil:
		return nil
	case fn == nil:
		bound, _ := c.Dispatch(&ir.Ref{Pos: c.Pos, Text: c.Text, Sig: c.sig}, c.recv, c.name(), []string{c.Callee}).(*interp.Closure)
		if bound == nil {
			return nil
		}
		return bound
	case fn.Receiver == nil || c.recv == nil && len(c.given) > len(fn.Sig.Params):
		return &interp.Closure{Func: fn}
	}
	recv := interp.Unwrap(c.recv)
	pointer, isPointer := recv.(*interp.Cell)
	switch wants := fn.Receiver.Kind == ir.Pointer; {
	case isPointer && !wants:
		recv = c.Load(pointer)
	case !isPointer && wants && recv != nil && !interp.IsUnknown(recv):
		recv = &interp.Cell{Value: recv}
	}
	return &interp.Closure{Func: fn, Receiver: []interp.Value{recv}}
}

// wantSourceOf reads the package that made u, if the call shows that u's code matters.
func (c *call) wantSourceOf(u *interp.Unknown) {
	d := c.Program.DependencyOf(u.Callee)
	if !readable(d) || c.reads[d] || u.Type.Kind != ir.Interface && u.Type.Kind != ir.Function || c.Program.Table.Lookup(u.Callee).Role != known.NoRole {
		return
	}
	if c.handsOverLifecycle() || u.Type.Kind == ir.Function && c.configuresReadValue() {
		c.read(d)
	}
}

// configuresReadValue reports whether the call is that of an option, on a struct of a package that is read.
func (c *call) configuresReadValue() bool {
	s := interp.StructOf(c.arg(0))
	return len(c.args) == 1 && s != nil && c.Via.Pos.IsValid() && c.reads[c.Program.DependencyOf(s.Type.Name)]
}

// loseSource is a call that matters, into a module that cannot be had.
func (c *call) loseSource(err error) {
	c.Lose(c.Pos, c.Text+" is not followed: "+err.Error())
	c.maySubscribe, c.Uncertain = true, true
	c.TakeUnknownTime(c.Site)
}

// Entering notes that g is about to run fn.
func (g *Goroutine) Entering(fn *ir.Func) {
	if _, seen := g.callers[fn.Pos.File]; !seen {
		var caller finding.Position
		if fn.Pos.InDependency() {
			caller = g.Caller().Pos
		}
		g.callers[fn.Pos.File] = caller
	}
}

// UsersLine returns pos, or if that lies in a dependency, the user's call that leads there.
func (m *Process) UsersLine(pos finding.Position) finding.Position {
	if !pos.InDependency() {
		return pos
	}
	return cmp.Or(m.callers[pos.File], m.EntryPoint.Pos)
}

// hasBetterWay reports whether the dependency that makes this call could have been told to do better:
// to give a drain a deadline, or to drain where it stops.
func (c *call) hasBetterWay() bool {
	better := func(name string) bool {
		if c.entry.Role == known.Stop {
			return c.Program.Table.Lookup(name).Role == known.Drain
		}
		return name == "context.WithTimeout" || name == "context.WithDeadline"
	}
	if c.entry.Role != known.Stop && c.entry.Role != known.Drain {
		return false
	}
	ctx, _ := c.contextArg()
	found := ctx != nil && ctx.made.Pos.IsValid() && !ctx.made.Pos.InDependency() && !ctx.detached
	for _, f := range c.Frames {
		if f.Func.Body != nil && f.Func.Pos.InDependency() && (ctx != nil || c.entry.Role == known.Stop) {
			ir.Inspect(f.Func.Body, func(n ir.Node) bool {
				switch n := n.(type) {
				case *ir.FuncRef:
					found = found || better(n.Name)
				case *ir.MethodRef:
					found = found || better(n.Func)
				}
				return !found
			})
		}
	}
	return found
}
