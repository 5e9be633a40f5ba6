package rehearse

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// effectsOf returns what code of the current function may do, with the function values that it would call as they are now.
func (g *goroutine) effectsOf(n ir.Node) reach.Effects { return g.effectsIn(g.frame(), n) }

func (m *machine) effectsIn(f *frame, n ir.Node) reach.Effects {
	summary := m.program.Summarize(n)
	effects := summary.Effects
	for _, callee := range summary.Values {
		effects |= m.potential(m.peek(f, callee))
	}
	return effects
}

func (m *machine) effectsOfAll(f *frame, list []ir.Stmt) reach.Effects {
	var effects reach.Effects
	m.spend(len(list) / 32)
	for _, s := range list {
		effects |= m.effectsIn(f, s)
	}
	return effects
}

// ahead returns what g may still do once its current statement is over, deferred calls included.
func (g *goroutine) ahead() reach.Effects {
	var effects reach.Effects
	for _, f := range g.frames {
		for _, c := range f.cursors {
			effects |= g.effectsOfAll(f, c.list[c.next:])
		}
		for _, d := range f.deferred {
			effects |= g.potential(d.fn)
		}
	}
	return effects | g.owed
}

// peek reads a variable or a field without running anything. It returns nil for all else.
func (m *machine) peek(f *frame, e ir.Expr) value {
	var c *cell
	switch e := e.(type) {
	case *ir.Local:
		if e.Slot < len(f.slots) {
			c = f.slots[e.Slot]
		}
	case *ir.Global:
		c = m.globals[e.Name]
	case *ir.FieldRef:
		return structOf(m.peek(f, e.X)).get(e.Name)
	case *ir.Index:
		return m.peek(f, e.X)
	}
	if c == nil {
		return nil
	}
	return c.v
}

// Functions are looked for this deep inside a value.
const potentialDepth = 4

// potential returns what may be done by calling v, or the functions and methods that it holds.
func (m *machine) potential(v value) reach.Effects { return m.potentialWithin(v, potentialDepth) }

func (m *machine) potentialWithin(v value, depth int) reach.Effects {
	var effects reach.Effects
	if m.looks++; m.looks%4 == 0 {
		m.spend(1)
	}
	if t := typeOf(v); t != nil && depth == potentialDepth {
		effects = m.methodEffects(t, nil)
	}
	switch x := plain(v).(type) {
	case *closure:
		effects |= m.program.Effects(x.fn)
		for _, c := range x.free {
			if isFunc(c.v) && depth > 0 {
				effects |= m.potentialWithin(c.v, depth-1)
			}
		}
	case *libraryFunc:
		effects |= reach.EffectsOf(m.program.Table.Lookup(x.name))
	case *native:
		effects |= reach.Cancels
	case *cell, *structure, *list, *table:
		if depth > 0 && m.exhausted == "" {
			referents(x, func(inner value) { effects |= m.potentialWithin(inner, depth-1) })
		}
	}
	return effects
}

// methodEffects returns what the exported methods of the user's type t may do. If only is not empty, it names those that count.
func (m *machine) methodEffects(t *ir.Type, only []string) reach.Effects {
	decl := m.program.Type(t.Named())
	if decl == nil {
		return 0
	}
	var effects reach.Effects
	for _, method := range decl.Methods {
		if len(only) > 0 && !slices.Contains(only, method.Name) {
			continue
		}
		if fn := m.program.Func(method.Func); fn == nil {
			effects |= reach.EffectsOf(m.program.Entry(&ir.MethodRef{On: t, Selection: method}))
		} else if fn.Exported {
			effects |= m.program.Effects(fn)
		}
	}
	return effects
}

func isFunc(v value) bool {
	switch plain(v).(type) {
	case *closure, *libraryFunc, *native:
		return true
	}
	return false
}
