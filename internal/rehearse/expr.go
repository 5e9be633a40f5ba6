package rehearse

import (
	"go/token"
	"slices"
	"strconv"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

func (g *goroutine) eval(e ir.Expr) value {
	switch e := e.(type) {
	case *ir.Const:
		return scalar{kind: e.Kind, n: e.Int, f: e.Float, s: e.Text, origin: origin{at: &e.Pos}}
	case *ir.Zero:
		return g.frame().zero(e.Type)
	case *ir.Local, *ir.Global, *ir.FieldRef, *ir.Deref:
		return g.load(g.place(e))
	case *ir.Index:
		c, found := g.index(e, false)
		if e.CommaOk {
			return tuple{g.load(c), found}
		}
		return g.load(c)
	case *ir.Call:
		return g.call(e)
	case *ir.Builtin:
		return g.builtin(e, g.evalAll(e.Args))
	case *ir.FuncRef:
		return g.function(&e.Ref, e.Name, e.Method)
	case *ir.MethodRef:
		return g.method(e)
	case *ir.Closure:
		c := &closure{fn: e.Func}
		for _, slot := range e.Captures {
			c.free = append(c.free, g.slot(slot))
		}
		return c
	case *ir.Addr:
		return g.place(e.X)
	case *ir.Not:
		return not(g.eval(e.X))
	case *ir.Binary:
		return g.binary(e)
	case *ir.Recv:
		v, ok := g.receive(g.eval(e.X), e.Type, e.Pos)
		if e.CommaOk {
			return tuple{v, boolean(ok)}
		}
		return v
	case *ir.Convert:
		return convert(g.eval(e.X), e.Type)
	case *ir.Box:
		return boxed{e.Type, g.eval(e.X)}
	case *ir.Assert:
		return g.assert(e)
	case *ir.SliceOf:
		return g.slice(e)
	case *ir.StructLit:
		return g.structLiteral(e)
	case *ir.ListLit:
		return listOf(g.evalAll(e.Values)...)
	case *ir.MapLit:
		t := &table{keys: g.evalAll(e.Keys)}
		t.cells = listOf(g.evalAll(e.Values)...).cells
		return t
	case *ir.Opaque:
		return &unknown{typ: e.Type, holds: g.evalAll(e.Parts)}
	}
	return newUnknown(noType)
}

// evalAll evaluates a list, which may be one call with several results.
func (g *goroutine) evalAll(list []ir.Expr) []value {
	values := make([]value, 0, len(list))
	for _, e := range list {
		v := g.eval(e)
		if t, ok := v.(tuple); ok {
			values = append(values, t...)
		} else {
			values = append(values, v)
		}
	}
	g.spend(len(values) / 8)
	return values
}

func (g *goroutine) slot(slot int) *cell {
	slots := g.frame().slots
	if slots[slot] == nil {
		slots[slot] = &cell{v: newUnknown(noType)}
	}
	return slots[slot]
}

// place returns the variable that e names, or a new one that holds e's value.
func (g *goroutine) place(e ir.Expr) *cell {
	switch e := e.(type) {
	case *ir.Local:
		if e.Fresh {
			g.frame().slots[e.Slot] = &cell{}
		}
		return g.slot(e.Slot)
	case *ir.Global:
		return g.global(e.Name, e.Type)
	case *ir.FieldRef:
		return g.fieldOf(g.place(e.X), e.Name, e.Type)
	case *ir.Deref:
		return deref(g.eval(e.X), e.Type)
	case *ir.Index:
		c, _ := g.index(e, false)
		return c
	case *ir.Blank:
		return &cell{}
	}
	return &cell{v: g.eval(e)}
}

// A nil pointer is more often the rehearsal's mistake than the program's, so it leads to unknowns, not to a panic.
func (g *goroutine) fieldOf(c *cell, name string, t *ir.Type) *cell {
	g.observe(c.changed)
	if s := structOf(c.v); s != nil {
		return s.field(name, t)
	}
	return &cell{v: newUnknown(t)}
}

func deref(pointer value, t *ir.Type) *cell {
	switch p := plain(pointer).(type) {
	case *cell:
		return p
	case *unknown:
		return p.target(t)
	}
	return &cell{v: newUnknown(t)}
}

func (g *goroutine) load(c *cell) value {
	g.observe(c.changed)
	return g.copyOf(c.v)
}

func (g *goroutine) store(c *cell, v value) {
	if old, ok := c.v.(*structure); ok {
		if s, ok := v.(*structure); ok && s != old && s.typ == old.typ {
			g.keepFields(old, s)
		}
	}
	c.v, c.changed = v, g.signalled
}

// keepFields has s use the variables of the struct that it overwrites, since pointers to them may be about.
func (g *goroutine) keepFields(old, s *structure) {
	for i, f := range s.fields {
		if c := old.lookup(f.name); c != nil && old.rest == nil && s.rest == nil {
			g.store(c, f.cell.v)
			s.fields[i].cell = c
		}
	}
}

func (m *machine) global(name string, t *ir.Type) *cell {
	c := m.globals[name]
	if c == nil {
		c = &cell{v: m.initialValue(name, t)}
		m.globals[name] = c
		m.globalOrder = append(m.globalOrder, c)
	}
	return c
}

func (m *machine) initialValue(name string, t *ir.Type) value {
	switch {
	case m.own[name[:len(name)-len(reach.BareName(name))-1]]:
		return zero(t)
	case libraryVariables[name] != nil:
		return libraryVariables[name](m)
	case t.IsError():
		return &errorValue{name: name}
	case t.Kind == ir.Function:
		return &libraryFunc{name: name}
	}
	return &unknown{typ: t, from: name}
}

// index returns an element's variable and whether the key was there. For an assignment, it adds the key.
func (g *goroutine) index(e *ir.Index, add bool) (*cell, value) {
	container := plain(g.place(e.X).v)
	if p, ok := container.(*cell); ok {
		container = plain(p.v)
	}
	key := g.eval(e.Key)
	switch x := container.(type) {
	case nil:
		if _, isIndex := usualNumber(key); !isIndex {
			return &cell{v: zero(e.Type)}, boolean(false)
		}
	case *list:
		if i, ok := plain(key).(scalar); ok && i.n >= 0 && i.n < int64(len(x.cells)) {
			return x.cells[i.n], boolean(true)
		}
		if isUnknown(key) && len(x.cells) == 1 {
			return x.cells[0], boolean(true)
		}
	case *table:
		return g.entry(x, key, e.Type, add)
	case *unknown:
		name := "[]"
		if s, ok := plain(key).(scalar); ok {
			name = "[" + s.s + strconv.FormatInt(s.n, 10) + "]"
		}
		return x.structure().field(name, e.Type), x.part(name+" found", boolType)
	}
	return &cell{v: newUnknown(e.Type)}, newUnknown(boolType)
}

func (g *goroutine) find(t *table, key value) (index int, unsure bool) {
	g.spend(len(t.keys) / 4)
	for i, k := range t.keys {
		if isUnknown(k) && isUnknown(key) && plain(k) != plain(key) {
			// To ask about each pair of unknowns would fill the memory.
			unsure = true
			continue
		}
		same, known := truthOf(equal(k, key))
		if same {
			return i, false
		}
		unsure = unsure || !known
	}
	return -1, unsure || t.open
}

func (g *goroutine) entry(t *table, key value, elem *ir.Type, add bool) (*cell, value) {
	i, unsure := g.find(t, key)
	if i < 0 && unsure && !add {
		i = g.guessEntry(t, key)
	}
	switch {
	case i >= 0:
		return t.cells[i], boolean(true)
	case add:
		t.keys, t.cells = append(t.keys, key), append(t.cells, &cell{})
		return t.cells[len(t.cells)-1], boolean(true)
	case unsure:
		// The entry that was meant may have been a step of the shutdown.
		g.spend(len(t.keys))
		if g.signalled && (g.potential(t).Has(acting) || holdsChannel(t)) {
			g.now.guessed, g.hedged = true, true
		}
		found := newUnknown(boolType)
		if !t.open && !slices.ContainsFunc(t.keys, func(k value) bool { return !isUnknown(k) }) {
			// Keys that were each made anew are taken to differ.
			found.usual, found.hasUsual, found.assumed = boolean(false), true, true
		}
		return &cell{v: newUnknown(elem)}, found
	}
	return &cell{v: zero(elem)}, boolean(false)
}

func holdsChannel(v value) (holds bool) {
	search(v, func(v value) bool {
		_, holds = v.(*channel)
		return holds
	})
	return holds
}

func (g *goroutine) slice(e *ir.SliceOf) value {
	v := plain(g.eval(e.X))
	if p, ok := v.(*cell); ok {
		v = plain(p.v)
	}
	var low, high value = integer(0), length(v)
	if e.Low != nil {
		low = g.eval(e.Low)
	}
	if e.High != nil {
		high = g.eval(e.High)
	}
	from, okFrom := plain(low).(scalar)
	to, okTo := plain(high).(scalar)
	within := func(n int) bool { return okFrom && okTo && 0 <= from.n && from.n <= to.n && to.n <= int64(n) }
	switch x := v.(type) {
	case nil:
		return nil
	case scalar:
		if within(len(x.s)) {
			return text(x.s[from.n:to.n])
		}
	case *list:
		if within(len(x.cells)) {
			return &list{cells: slices.Clip(x.cells[from.n:to.n])}
		}
		return &list{cells: x.cells[min(max(from.n, 0), int64(len(x.cells))):], open: true}
	case *unknown:
		return x.part("[:]", e.Type)
	}
	return newUnknown(e.Type)
}

func (g *goroutine) binary(e *ir.Binary) value {
	x := g.eval(e.X)
	if e.Op != token.LAND && e.Op != token.LOR {
		y := g.eval(e.Y)
		result := binary(e.Op, x, y)
		if e.Op == token.EQL || e.Op == token.NEQ {
			g.noteErrorTest(x, y, equal(x, y))
		}
		return result
	}
	decisive := e.Op == token.LOR
	left := x
	if u, ok := plain(x).(*unknown); ok && u.firm {
		left = u.usual
	}
	if truth, known := truthOf(left); known && truth == decisive {
		return x
	}
	if decisive {
		return or(x, g.eval(e.Y))
	}
	return and(x, g.eval(e.Y))
}

func (g *goroutine) structLiteral(e *ir.StructLit) value {
	s := &structure{typ: e.Type, made: e.Pos}
	for i, name := range e.Names {
		s.fields = append(s.fields, field{name, &cell{v: g.eval(e.Values[i])}})
	}
	if kind := g.program.Table.Literal(e.Type.Name); kind != nil {
		g.openAs(kind, s, s, Site{Pos: e.Pos, Text: reach.BareName(e.Type.Name), In: g.frame().fn.Name})
	}
	return s
}

func (g *goroutine) assert(e *ir.Assert) value {
	v := g.eval(e.X)
	matches := g.hasType(v, e.Type)
	result := narrowed(v, e.Type)
	if truth, known := truthOf(matches); known && !truth && e.CommaOk {
		result = zero(e.Type)
	}
	if e.CommaOk {
		return tuple{result, matches}
	}
	return result
}

// narrowed returns v as a value of type t, which it is taken to have.
func narrowed(v value, t *ir.Type) value {
	if t.Kind == ir.Interface || t.Kind == ir.Invalid {
		return v
	}
	if u, ok := plain(v).(*unknown); ok && typeOf(u) == nil && !u.firm {
		u.typ = t
	}
	return plain(v)
}

// hasType reports whether v's dynamic type is, or implements, t.
func (g *goroutine) hasType(v value, t *ir.Type) value {
	dynamic := typeOf(v)
	switch x := plain(v).(type) {
	case nil:
		if dynamic == nil {
			return boolean(false)
		}
	case *unknown:
		if x.firm {
			return &unknown{typ: boolType, usual: boolean(false), hasUsual: true, firm: true}
		}
		if dynamic == nil || dynamic.Named() == "" {
			return x.part("is "+t.Key(), boolType)
		}
	case scalar:
		if dynamic == nil {
			return boolean(t.Name == "" && t.Kind == x.kind || t.Kind == ir.Interface && len(t.Methods) == 0)
		}
	case *errorValue:
		if dynamic == nil {
			return boolean(t.IsError())
		}
	case *closure, *libraryFunc, *native:
		if dynamic == nil && t.Kind != ir.Function {
			return boolean(false)
		}
	}
	switch {
	case dynamic == nil || t.Kind == ir.Invalid:
		return newUnknown(boolType)
	case t.Kind != ir.Interface:
		return boolean(dynamic.Key() == t.Key())
	case !g.program.IsForeign(dynamic):
		return boolean(g.program.Implements(dynamic.Named(), t.Methods))
	case !slices.ContainsFunc(t.Methods, func(name string) bool { return !g.knows(dynamic.Named() + "." + name) }):
		return boolean(true)
	case g.lacksStopMethod(v, dynamic, t.Methods):
		return boolean(false)
	}
	return newUnknown(boolType)
}

// lacksStopMethod reports whether v is a server or a resource, all of whose ways to stop are in the table, and methods name another.
func (g *goroutine) lacksStopMethod(v value, dynamic *ir.Type, methods []string) bool {
	s := structOf(v)
	if s == nil {
		return false
	}
	if _, isResource := s.state.(*Resource); !isResource && g.program.Table.ServerType(dynamic.Named()) == nil {
		return false
	}
	return slices.ContainsFunc(methods, func(name string) bool {
		return stopMethods.MatchString(name) && !g.knows(dynamic.Named()+"."+name)
	})
}
