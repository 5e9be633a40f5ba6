package interp

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// A Value is what an expression gives. Go's nil stands for the program's.
type Value interface{ isValue() }

// A Scalar is a boolean, a number or a string.
type Scalar struct {
	Kind  ir.Kind
	Int   int64
	Float float64
	Text  string
	Origin
}

// An Origin says where a scalar was set, so that a step can name the line that decides its length.
type Origin struct {
	At *finding.Position
	// Setting marks a flag's or a variable's value, which outranks a constant in a sum.
	Setting bool
}

// A Cell is a variable. As a value, it is a pointer to that variable.
type Cell struct {
	Value Value
	// changed is true if it was assigned after the clock started.
	changed bool
}

// A Struct is a struct. Its fields come into being when they are first used.
type Struct struct {
	Type   *ir.Type
	Fields []Field
	// Rest, if set, supplies the fields that were never assigned; else they are zero.
	Rest *Unknown
	Made finding.Position
	// State and Extra are what the host keeps with it. A copy shares them.
	State, Extra State
}

// A Field is a field of a struct, as a variable.
type Field struct {
	Name string
	Cell *Cell
}

// A State is a host's own data about a value. The interpreter only carries it.
type State any

// An Iface value is in an interface, and could not tell its type by itself.
type Iface struct {
	Type  *ir.Type
	Value Value
}

// A Tuple holds the results of a call that has several.
type Tuple []Value

// A Closure is a function that has code, with its variables or its receiver.
type Closure struct {
	Func     *ir.Func
	Bindings []*Cell
	Receiver []Value
}

// An External is a function or a bound method that the host answers.
type External struct {
	Ref  *ir.Ref
	Name string
	Recv Value
	// Direct is true if the receiver's static type is the library's own.
	Direct bool
	// unbound is the method's name, for a method expression.
	unbound string
}

// A Native is a function value that the host implements.
type Native struct {
	Run func(g *Goroutine, args []Value, site *ir.Call) Value
	// Closes is the channel that it closes, if it does.
	Closes *Chan
	Holds  []Value
}

// An Error is an error that the host made.
type Error struct {
	// Name is set for a sentinel, which is equal to every error of that name.
	Name  string
	Type  *ir.Type
	Wraps []Value
	State State
}

// A HostValue is a value of a type that the host defines. It embeds HostType.
type HostValue interface {
	Value
	// TypeName is the interface that its methods are named after.
	TypeName() string
	Referents(visit func(Value))
}

// HostType lets a host's type be a value.
type HostType struct{}

func (Scalar) isValue()    {}
func (*Cell) isValue()     {}
func (*Struct) isValue()   {}
func (*Slice) isValue()    {}
func (*Map) isValue()      {}
func (Iface) isValue()     {}
func (Tuple) isValue()     {}
func (*Closure) isValue()  {}
func (*External) isValue() {}
func (*Native) isValue()   {}
func (*Error) isValue()    {}
func (*Unknown) isValue()  {}
func (*Chan) isValue()     {}
func (HostType) isValue()  {}

// Types for the values that a host makes. NoType is for one whose type is not known.
var (
	NoType     = &ir.Type{}
	BoolType   = &ir.Type{Kind: ir.Bool}
	IntType    = &ir.Type{Kind: ir.Int}
	FloatType  = &ir.Type{Kind: ir.Float}
	StringType = &ir.Type{Kind: ir.String}
	FuncType   = &ir.Type{Kind: ir.Function}
	AnyType    = &ir.Type{Kind: ir.Interface}
	ErrorType  = &ir.Type{Kind: ir.Interface, Name: "error"}
)

// PointerTo returns the type *t.
func PointerTo(t *ir.Type) *ir.Type { return &ir.Type{Kind: ir.Pointer, Elem: t} }

// StructType returns the struct type of that full name.
func StructType(name string) *ir.Type { return &ir.Type{Kind: ir.Struct, Name: name} }

// These are made once, as each comparison would else allocate its answer.
var yes, no Value = Scalar{Kind: ir.Bool, Int: 1}, Scalar{Kind: ir.Bool}

// Bool returns a boolean as a value.
func Bool(b bool) Value {
	if b {
		return yes
	}
	return no
}

// Int returns an integer as a value.
func Int[T ~int | ~int64](n T) Scalar { return Scalar{Kind: ir.Int, Int: int64(n)} }

// String returns a string as a value.
func String(s string) Scalar { return Scalar{Kind: ir.String, Text: s} }

// Zero returns the zero value of t.
func Zero(t *ir.Type) Value {
	switch {
	case t.IsScalar():
		return Scalar{Kind: t.Kind}
	case t.Kind == ir.Struct:
		return &Struct{Type: t}
	case t.Kind == ir.Array && t.Elem != nil && t.Elem.Kind != ir.Array && t.Len <= maxMadeLength:
		array := makeSlice(t.Elem, t.Len, t.Len)
		array.array = true
		return array
	case t.Kind == ir.Array, t.Kind == ir.Invalid:
		return &Unknown{Type: t, IsZero: t.Parameter > 0}
	}
	return nil
}

// IsZero reports whether v is nil or a scalar's zero.
func IsZero(v Value) bool {
	s, ok := v.(Scalar)
	return v == nil || ok && s.Int == 0 && s.Float == 0 && s.Text == ""
}

// Unwrap returns v without its box, and as what it has been found to be.
func Unwrap(v Value) Value {
	for {
		switch x := v.(type) {
		case Iface:
			v = x.Value
		case *Unknown:
			if !x.settled {
				return v
			}
			v = x.is
		default:
			return v
		}
	}
}

// Lookup returns the field if it has been used, else nil.
func (s *Struct) Lookup(name string) *Cell {
	for _, f := range s.Fields {
		if f.Name == name {
			return f.Cell
		}
	}
	return nil
}

// Field returns the field of that name and type, and makes it if need be.
func (s *Struct) Field(name string, t *ir.Type) *Cell {
	c := s.Lookup(name)
	if c == nil {
		c = &Cell{}
		if s.Rest != nil {
			c.Value = s.Rest.Part(name, t)
		} else {
			c.Value = Zero(t)
		}
		s.Fields = append(s.Fields, Field{name, c})
	}
	return c
}

// Get returns a field that the program has set, else nil.
func (s *Struct) Get(name string) Value {
	if s == nil {
		return nil
	}
	if c := s.Lookup(name); c != nil {
		return Unwrap(c.Value)
	}
	return nil
}

// Set assigns to a field.
func (s *Struct) Set(name string, v Value) { s.Field(name, AnyType).Value = v }

// MaxIndirections is how far pointers to pointers are followed, so that a cycle of them ends.
const MaxIndirections = 4

// StructOf returns the struct that v is or points to, or nil.
func StructOf(v Value) *Struct {
	for range MaxIndirections {
		switch x := Unwrap(v).(type) {
		case *Struct:
			return x
		case *Unknown:
			return x.Struct()
		case *Cell:
			v = x.Value
		default:
			return nil
		}
	}
	return nil
}

// StateOf returns the state that the host keeps for v, and makes it if need be.
func StateOf[T any](v Value) *T {
	s := StructOf(v)
	if s == nil {
		return new(T)
	}
	state, ok := s.State.(*T)
	if !ok {
		state = new(T)
		s.State = state
	}
	return state
}

// StateBehind returns the nearest state of that kind among what v was built from, or nil.
func StateBehind[T any](v Value) *T {
	var found *T
	Search(v, func(v Value) bool {
		if s, ok := v.(*Struct); ok {
			found, _ = s.State.(*T)
		}
		return found != nil
	})
	return found
}

// copyValue gives structs and arrays their value semantics.
func (m *Machine) copyValue(v Value) Value {
	switch x := v.(type) {
	case *Struct:
		return m.copyStruct(x)
	case *Slice:
		if x.array {
			return &Slice{Cells: m.copyCells(x.Cells, len(x.Cells)), array: true}
		}
	case *Unknown:
		if x.Type.Kind == ir.Array && !x.settled {
			return &Unknown{Type: x.Type, IsZero: x.IsZero, Args: x.Args, Body: m.copyStruct(x.Struct())}
		}
	}
	return v
}

func (m *Machine) copyStruct(s *Struct) *Struct {
	m.Charge(1 + len(s.Fields)/8)
	copied := *s
	copied.Fields = slices.Clone(s.Fields)
	for i, f := range copied.Fields {
		copied.Fields[i].Cell = &Cell{Value: m.copyValue(f.Cell.Value), changed: f.Cell.changed}
	}
	return &copied
}

// TypeOf returns v's dynamic type, or nil if that is not known.
func TypeOf(v Value) *ir.Type {
	switch x := v.(type) {
	case Iface:
		return x.Type
	case *Struct:
		return x.Type
	case *Cell:
		if t := TypeOf(x.Value); t != nil && t.Kind == ir.Struct {
			return PointerTo(t)
		}
	case *Error:
		return x.Type
	case *Unknown:
		if x.settled {
			return TypeOf(x.is)
		}
		if x.Type.Kind != ir.Interface && x.Type.Kind != ir.Invalid {
			return x.Type
		}
	}
	return nil
}

// IsError reports whether v is an error that is known not to be nil.
func IsError(v Value) bool {
	if boxed, ok := v.(Iface); ok && boxed.Value == nil && boxed.Type.Elem != nil {
		return boxed.Type.Elem.HasError
	}
	switch x := Unwrap(v).(type) {
	case *Error:
		return true
	case *Struct:
		return x.Type.HasError
	case *Cell:
		s, ok := x.Value.(*Struct)
		return ok && s.Type.HasError
	}
	return false
}

// Preferring orders what is true before what is false.
func Preferring(a, b bool) int {
	if a == b {
		return 0
	}
	if a {
		return -1
	}
	return 1
}
