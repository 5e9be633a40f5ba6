package interp

import (
	"go/token"
	"slices"
	"strconv"

	"github.com/gracelint/gracelint/internal/ir"
)

func (g *Goroutine) eval(e ir.Expr) Value {
	switch e := e.(type) {
	case *ir.Const:
		return Scalar{Kind: e.Kind, Int: e.Int, Float: e.Float, Text: e.Text, Origin: Origin{At: &e.Pos}}
	case *ir.Zero:
		return g.Frame().zero(e.Type)
	case *ir.Local, *ir.FieldRef, *ir.Deref:
		return g.Load(g.place(e))
	case *ir.Global:
		v := g.Load(g.place(e))
		// A variable that stands for a constant, and whose declaration was not read, is written where it is named.
		if boxed, ok := v.(Iface); ok {
			if s, ok := boxed.Value.(Scalar); ok && s.At == nil && e.Pos.IsValid() {
				s.At = &e.Pos
				return Iface{Type: boxed.Type, Value: s}
			}
		}
		return v
	case *ir.Index:
		c, found := g.index(e, false)
		if e.CommaOk {
			return Tuple{g.Load(c), found}
		}
		return g.Load(c)
	case *ir.Call:
		return g.call(e)
	case *ir.Builtin:
		return g.builtin(e, g.evalAll(e.Args))
	case *ir.FuncRef:
		return g.function(&e.Ref, e.Name, e.Method)
	case *ir.MethodRef:
		return g.method(e)
	case *ir.Closure:
		c := &Closure{Func: e.Func}
		for _, slot := range e.Captures {
			c.Bindings = append(c.Bindings, g.slot(slot))
		}
		return c
	case *ir.Addr:
		return g.place(e.X)
	case *ir.Not:
		return Not(g.eval(e.X))
	case *ir.Binary:
		return g.binary(e)
	case *ir.Recv:
		v, ok := g.Receive(g.eval(e.X), e.Type, e.Pos)
		if e.CommaOk {
			return Tuple{v, Bool(ok)}
		}
		return v
	case *ir.Convert:
		return wrap(Convert(g.eval(e.X), e.Type), e.Type)
	case *ir.Box:
		v := g.eval(e.X)
		if e.IfNil && v != nil {
			return v
		}
		return Iface{Type: e.Type, Value: v}
	case *ir.Assert:
		return g.assert(e)
	case *ir.SliceOf:
		return g.slice(e)
	case *ir.StructLit:
		return g.structLiteral(e)
	case *ir.ListLit:
		l := SliceOf(g.evalAll(e.Values)...)
		l.array = e.Array
		return l
	case *ir.MapLit:
		t := &Map{Keys: g.evalAll(e.Keys)}
		t.Cells = SliceOf(g.evalAll(e.Values)...).Cells
		return t
	case *ir.Opaque:
		return &Unknown{Type: e.Type, Args: g.evalAll(e.Parts)}
	}
	return NewUnknown(NoType)
}

// evalAll evaluates a list, which may be one call with several results.
func (g *Goroutine) evalAll(list []ir.Expr) []Value {
	values := make([]Value, 0, len(list))
	for _, e := range list {
		v := g.eval(e)
		if t, ok := v.(Tuple); ok {
			values = append(values, t...)
		} else {
			values = append(values, v)
		}
	}
	g.Spend(len(values) / 8)
	return values
}

func (g *Goroutine) slot(slot int) *Cell {
	slots := g.Frame().Slots
	if slots[slot] == nil {
		slots[slot] = &Cell{Value: NewUnknown(NoType)}
	}
	return slots[slot]
}

// place returns the variable that e names, or a new one that holds e's value.
func (g *Goroutine) place(e ir.Expr) *Cell {
	switch e := e.(type) {
	case *ir.Local:
		if e.Fresh {
			g.Frame().Slots[e.Slot] = &Cell{}
		}
		return g.slot(e.Slot)
	case *ir.Global:
		return g.Global(e.Name, e.Type)
	case *ir.FieldRef:
		return g.FieldOf(g.place(e.X), e.Name, e.Type)
	case *ir.Deref:
		return Deref(g.eval(e.X), e.Type)
	case *ir.Index:
		c, _ := g.index(e, false)
		return c
	case *ir.Blank:
		return &Cell{}
	}
	return &Cell{Value: g.eval(e)}
}

// FieldOf returns a field of the struct that c holds or points to. A nil pointer is more
// often the run's mistake than the program's, so it leads to an unknown and not to a panic.
func (g *Goroutine) FieldOf(c *Cell, name string, t *ir.Type) *Cell {
	g.Observe(c.changed)
	if s := StructOf(c.Value); s != nil {
		return s.Field(name, t)
	}
	return &Cell{Value: NewUnknown(t)}
}

// Deref returns the variable of type t that pointer points to.
func Deref(pointer Value, t *ir.Type) *Cell {
	switch p := Unwrap(pointer).(type) {
	case *Cell:
		return p
	case *Unknown:
		return p.target(t)
	}
	return &Cell{Value: NewUnknown(t)}
}

// Load returns a copy of a variable's value.
func (g *Goroutine) Load(c *Cell) Value {
	g.Observe(c.changed)
	return g.CopyOf(c.Value)
}

// Store assigns v to a variable.
func (g *Goroutine) Store(c *Cell, v Value) {
	if old, ok := c.Value.(*Struct); ok {
		if s, ok := v.(*Struct); ok && s != old && s.Type == old.Type {
			g.keepFields(old, s)
		}
	}
	if old, ok := c.Value.(*Slice); ok && old.array {
		// Slices of the array and pointers into it stay valid.
		if l, ok := v.(*Slice); ok && l != old && len(l.Cells) == len(old.Cells) {
			for i, element := range l.Cells {
				g.Store(old.Cells[i], element.Value)
			}
			v = old
		}
	}
	if g.written != nil {
		*g.written = append(*g.written, c)
	}
	c.Value, c.changed = v, g.timing
}

// keepFields has s use the variables of the struct that it overwrites, since pointers to them may be about.
func (g *Goroutine) keepFields(old, s *Struct) {
	for i, f := range s.Fields {
		if c := old.Lookup(f.Name); c != nil && old.Rest == nil && s.Rest == nil {
			g.Store(c, f.Cell.Value)
			s.Fields[i].Cell = c
		}
	}
}

// Global returns a package's variable, which comes into being when it is first used.
func (g *Goroutine) Global(name string, t *ir.Type) *Cell {
	c := g.Globals[name]
	if c == nil {
		c = &Cell{}
		g.Globals[name] = c
		g.GlobalOrder = append(g.GlobalOrder, c)
		g.host.InitGlobal(g, name, t, c)
	}
	return c
}

// index returns an element's variable and whether the key was there. For an assignment, it adds the key.
func (g *Goroutine) index(e *ir.Index, add bool) (*Cell, Value) {
	container := Unwrap(g.place(e.X).Value)
	if p, ok := container.(*Cell); ok {
		container = Unwrap(p.Value)
	}
	key := g.eval(e.Key)
	switch x := container.(type) {
	case nil:
		if _, isIndex := DefaultInt(key); !isIndex || e.OfMap {
			return &Cell{Value: Zero(e.Type)}, Bool(false)
		}
	case *Slice:
		if i, ok := Unwrap(key).(Scalar); ok && i.Int >= 0 && i.Int < int64(len(x.Cells)) {
			return x.Cells[i.Int], Bool(true)
		}
		if IsUnknown(key) && len(x.Cells) == 1 {
			return x.Cells[0], Bool(true)
		}
		if add && IsUnknown(key) {
			forget(x.Cells)
		}
	case Scalar:
		if i, ok := Unwrap(key).(Scalar); ok && i.Int >= 0 && i.Int < int64(len(x.Text)) {
			return &Cell{Value: Int(int(x.Text[i.Int]))}, Bool(true)
		}
	case *Map:
		return g.Entry(x, key, e.Type, add)
	case *Unknown:
		name := "[]"
		if s, ok := Unwrap(key).(Scalar); ok {
			name = "[" + s.Text + strconv.FormatInt(s.Int, 10) + "]"
		}
		return x.Struct().Field(name, e.Type), x.Part(name+" found", BoolType)
	}
	return &Cell{Value: NewUnknown(e.Type)}, NewUnknown(BoolType)
}

func (g *Goroutine) binary(e *ir.Binary) Value {
	x := g.eval(e.X)
	if e.Op != token.LAND && e.Op != token.LOR {
		y := g.eval(e.Y)
		result := Binary(e.Op, x, y)
		if u, ok := result.(*Unknown); ok && u.Type.Kind != ir.Bool {
			// To remember an operation on an unknown costs several steps' worth of memory.
			g.Charge(3)
		}
		if e.Op == token.EQL || e.Op == token.NEQ {
			g.host.Compared(g, x, y, Equal(x, y))
		}
		return wrap(result, e.Type)
	}
	decisive := e.Op == token.LOR
	left := x
	if u, ok := Unwrap(x).(*Unknown); ok && u.Firm {
		left = u.Default
	}
	if truth, known := TruthOf(left); known && truth == decisive {
		return x
	}
	if decisive {
		return Or(x, g.eval(e.Y))
	}
	return and(x, g.eval(e.Y))
}

func (g *Goroutine) structLiteral(e *ir.StructLit) Value {
	s := &Struct{Type: e.Type, Made: e.Pos}
	for i, name := range e.Names {
		s.Fields = append(s.Fields, Field{name, &Cell{Value: g.eval(e.Values[i])}})
	}
	g.host.Made(g, s)
	return s
}

func (g *Goroutine) assert(e *ir.Assert) Value {
	v := g.eval(e.X)
	matches := g.HasType(v, e.Type)
	result := narrowed(v, e.Type)
	if truth, known := TruthOf(matches); known && !truth && e.CommaOk {
		result = Zero(e.Type)
	} else if known && !truth && e.Type.Kind == ir.Interface && Unwrap(v) != nil {
		// The program would panic, so it is more likely that a guess has picked the wrong value.
		result = NewUnknown(e.Type)
	}
	if e.CommaOk {
		return Tuple{result, matches}
	}
	return result
}

// narrowed returns v as a value of type t, which it is taken to have.
func narrowed(v Value, t *ir.Type) Value {
	if t.Kind == ir.Interface || t.Kind == ir.Invalid {
		return v
	}
	if u, ok := Unwrap(v).(*Unknown); ok && TypeOf(u) == nil && !u.Firm {
		u.Type = t
	}
	return Unwrap(v)
}

// HasType reports whether v's dynamic type is, or implements, t.
func (g *Goroutine) HasType(v Value, t *ir.Type) Value {
	dynamic := TypeOf(v)
	switch x := Unwrap(v).(type) {
	case nil:
		if dynamic == nil {
			return Bool(false)
		}
	case *Unknown:
		if x.Firm {
			return &Unknown{Type: BoolType, Default: Bool(false), HasDefault: true, Firm: true}
		}
		if dynamic == nil || dynamic.Named() == "" {
			return x.Part("is "+t.Key(), BoolType)
		}
	case Scalar:
		if dynamic == nil {
			return Bool(t.Name == "" && t.Basic == "" && t.Kind == x.Kind || t.Kind == ir.Interface && len(t.Methods) == 0)
		}
	case *Error:
		if dynamic == nil {
			return Bool(t.IsError())
		}
	case *Map, *Slice, *Chan:
		if dynamic == nil && len(t.Methods) > 0 {
			return Bool(false)
		}
	case *Closure, *External, *Native:
		if dynamic == nil && t.Kind != ir.Function {
			return Bool(false)
		}
	}
	switch {
	case dynamic == nil || t.Kind == ir.Invalid:
		return NewUnknown(BoolType)
	case t.Kind != ir.Interface:
		return Bool(dynamic.Key() == t.Key())
	case !g.IsForeignType(dynamic):
		decl := g.host.Type(dynamic.Named())
		return Bool(decl.Implements(t.Methods) && (dynamic.Name == "" || !decl.LacksAsValue(t.Methods)))
	case !slices.ContainsFunc(t.Methods, func(name string) bool { return !g.host.Knows(dynamic.Named() + "." + name) }):
		return Bool(true)
	case g.host.LacksMethod(g, v, dynamic, t.Methods):
		return Bool(false)
	}
	return NewUnknown(BoolType)
}

// PeekPlace returns the variable that e names, or nil if that takes running something.
func (g *Goroutine) PeekPlace(e ir.Expr) *Cell {
	var outer *Cell
	switch e := e.(type) {
	case *ir.Local:
		if !e.Fresh {
			return g.Frame().Slots[e.Slot]
		}
	case *ir.Global:
		return g.Global(e.Name, e.Type)
	case *ir.FieldRef:
		if outer = g.PeekPlace(e.X); outer != nil && StructOf(outer.Value) != nil {
			return StructOf(outer.Value).Field(e.Name, e.Type)
		}
	case *ir.Deref:
		if outer = g.PeekPlace(e.X); outer != nil {
			target, _ := Unwrap(outer.Value).(*Cell)
			return target
		}
	}
	return nil
}
