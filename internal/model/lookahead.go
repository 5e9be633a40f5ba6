package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// EffectsOf returns what code of the current function may do, with the function values that it would call as they are now.
func (g *Goroutine) EffectsOf(n ir.Node) reach.Effects { return g.effectsIn(g.Frame(), n) }

func (m *Process) effectsIn(f *interp.Frame, n ir.Node) reach.Effects {
	summary := m.Program.Summarize(n)
	effects := summary.Effects
	for _, callee := range summary.Values {
		effects |= m.Potential(m.peek(f, callee))
	}
	for _, ref := range summary.Methods {
		if t := interp.TypeOf(m.peek(f, ref.X)); t != nil {
			effects |= m.methodEffects(t, []string{ref.Name})
		}
	}
	return effects
}

// EffectsOfAll returns what statements of f's function may do.
func (m *Process) EffectsOfAll(f *interp.Frame, list []ir.Stmt) reach.Effects {
	var effects reach.Effects
	m.Charge(len(list) / 32)
	for _, s := range list {
		effects |= m.effectsIn(f, s)
	}
	return effects
}

// Ahead returns what g may still do once its current statement is over, deferred calls included.
func (g *Goroutine) Ahead() reach.Effects {
	var effects reach.Effects
	for _, f := range g.Frames {
		for _, c := range f.Cursors {
			effects |= g.EffectsOfAll(f, c.List[c.Next:])
		}
		for _, d := range f.Deferred {
			effects |= g.Potential(d.Func)
		}
	}
	return effects | g.owed
}

// peek reads a variable or a field without running anything. It returns nil for all else.
func (m *Process) peek(f *interp.Frame, e ir.Expr) interp.Value {
	var c *interp.Cell
	switch e := e.(type) {
	case *ir.Local:
		if e.Slot < len(f.Slots) {
			c = f.Slots[e.Slot]
		}
	case *ir.Global:
		c = m.Globals[e.Name]
	case *ir.FieldRef:
		return interp.StructOf(m.peek(f, e.X)).Get(e.Name)
	case *ir.Index:
		return m.peek(f, e.X)
	}
	if c == nil {
		return nil
	}
	return c.Value
}

// Functions are looked for this deep inside a value.
const potentialDepth = 4

// Potential returns what may be done by calling v, or the functions and methods that it holds.
func (m *Process) Potential(v interp.Value) reach.Effects {
	return m.potentialWithin(v, potentialDepth)
}

func (m *Process) potentialWithin(v interp.Value, depth int) reach.Effects {
	var effects reach.Effects
	if m.looks++; m.looks%4 == 0 {
		m.Charge(1)
	}
	if t := interp.TypeOf(v); t != nil && depth == potentialDepth {
		effects = m.methodEffects(t, nil)
	}
	switch x := interp.Unwrap(v).(type) {
	case *interp.Closure:
		effects |= m.Program.Effects(x.Func)
		for _, c := range x.Bindings {
			if isFunc(c.Value) && depth > 0 {
				effects |= m.potentialWithin(c.Value, depth-1)
			}
		}
	case *interp.External:
		effects |= reach.EffectsOf(m.Program.Table.Lookup(x.Name))
		if m.Program.DependencyOf(x.Name).Capable() {
			if fn, _ := m.Program.Source(x.Name); fn != nil {
				effects |= m.Program.Effects(fn)
			}
		}
	case *interp.Native:
		effects |= reach.Cancels
	case *interp.Cell, *interp.Struct, *interp.Slice, *interp.Map:
		if depth > 0 && m.Exhausted == "" {
			interp.Referents(x, func(inner interp.Value) { effects |= m.potentialWithin(inner, depth-1) })
		}
	}
	return effects
}

// methodEffects returns what the exported methods of the user's type t may do. If only is not empty, it names those that count.
func (m *Process) methodEffects(t *ir.Type, only []string) reach.Effects {
	decl := m.typeOf(t.Named())
	if decl == nil {
		return 0
	}
	var effects reach.Effects
	for _, method := range decl.Methods {
		if len(only) > 0 && !slices.Contains(only, method.Name) {
			continue
		}
		if fn := m.codeOf(method.Func); fn == nil {
			effects |= reach.EffectsOf(m.Program.Entry(&ir.MethodRef{On: t, Selection: method}))
		} else if fn.Exported || len(only) > 0 {
			effects |= m.Program.Effects(fn)
		}
	}
	return effects
}

func isFunc(v interp.Value) bool {
	switch interp.Unwrap(v).(type) {
	case *interp.Closure, *interp.External, *interp.Native:
		return true
	}
	return false
}

// LeadsToServer reports whether v can serve or subscribe, or is or holds a function that makes a value which can.
func (m *Process) LeadsToServer(v interp.Value) bool {
	if m.Potential(v).Has(reach.Starts) {
		return true
	}
	builds, looked := false, 0
	interp.Search(v, func(v interp.Value) bool {
		if fn, ok := v.(*interp.Closure); ok {
			builds = m.Program.Builds(fn.Func)
		}
		looked++
		return builds || looked > 32
	})
	return builds
}

// Holds reports whether one of g's own variables is c.
func (g *Goroutine) Holds(c *interp.Chan) bool {
	found := false
	interp.Search(interp.Tuple(g.variables()), func(v interp.Value) bool {
		found = v == interp.Value(c)
		return found
	})
	return found
}

// DistanceToServer returns how many calls lie between v, or what it holds or makes, and one that serves.
func (m *Process) DistanceToServer(v interp.Value) int {
	least, looked := reach.Far, 0
	interp.Search(v, func(v interp.Value) bool {
		if fn, ok := v.(*interp.Closure); ok {
			least = min(least, m.Program.MakerDistance(fn.Func))
		} else if t := interp.TypeOf(v); t != nil && looked == 0 {
			least = min(least, m.Program.TypeDistance(t))
		}
		looked++
		return least == 0 || looked > 8
	})
	return least
}

// IsServing reports whether g is blocked in a call that serves or consumes.
func (g *Goroutine) IsServing() bool { return g.atWork() }

// HoldsFunction reports whether g can get at a function value, which may be one that cancels or stops something.
func (g *Goroutine) HoldsFunction() bool {
	const enough = 500
	found, looked := false, 0
	interp.Search(interp.Tuple(slices.Concat(g.Frame().Values(), g.globalValues())), func(v interp.Value) bool {
		looked++
		found = isFunc(v) || looked > enough
		return found
	})
	return found
}

// mayAct reports whether what is left of g, with its current statement and the loops around that, could stop, wake or end anything.
func (g *Goroutine) mayAct() bool {
	effects := g.Ahead()
	for _, f := range g.Frames {
		for _, c := range f.Cursors {
			switch {
			case c.Loop != nil:
				effects |= g.EffectsOfAll(f, c.List)
			case c.Next > 0 && f == g.Frame():
				effects |= g.EffectsOfAll(f, c.List[c.Next-1:c.Next])
			case c.Next > 0 && isSend(c.List[c.Next-1]):
				// The result of the call that it is in will be sent.
				effects |= reach.Wakes
			}
		}
	}
	if effects.Has(reach.Cancels) && !g.HoldsFunction() {
		effects &^= reach.Cancels
	}
	return g == g.Main || effects.Has(Acting|reach.Exits)
}

func isSend(s ir.Stmt) bool {
	_, ok := s.(*ir.Send)
	return ok
}
