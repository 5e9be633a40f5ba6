package rehearse

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// A value is what an expression gives. Go's nil stands for the program's.
type value interface{ isValue() }

// A scalar is a boolean, a number or a string.
type scalar struct {
	kind ir.Kind
	n    int64
	f    float64
	s    string
	origin
}

// An origin says where a scalar was set, so that a step can name the line that decides its length.
type origin struct {
	at *finding.Position
	// setting marks a flag's or a variable's value, which outranks a constant in a sum.
	setting bool
}

// A cell is a variable. As a value, it is a pointer to that variable.
type cell struct {
	v value
	// changed is true if it was assigned after the signal.
	changed bool
}

// A structure is a struct. Its fields come into being when they are first used.
type structure struct {
	typ    *ir.Type
	fields []field
	// rest, if set, supplies the fields that were never assigned; else they are zero.
	rest *unknown
	made finding.Position
	// state is what a model keeps for it: a server, a group, a set of flags.
	state  modelState
	routes *routes
}

type field struct {
	name string
	cell *cell
}

// A modelState is the hidden part of a library's value.
type modelState any

// A list is a slice or an array. If it is open, unknown elements follow the known ones.
type list struct {
	cells []*cell
	open  bool
}

// A table is a map, in order of insertion. If it is open, it may have more keys.
type table struct {
	keys  []value
	cells []*cell
	open  bool
}

// A boxed value is in an interface, and could not tell its type by itself.
type boxed struct {
	typ *ir.Type
	v   value
}

// A tuple holds the results of a call that has several.
type tuple []value

// A closure is a function of the user's, with its variables or its receiver.
type closure struct {
	fn       *ir.Func
	free     []*cell
	receiver []value
}

// A libraryFunc is a function or a bound method whose code is not the user's.
type libraryFunc struct {
	ref  *ir.Ref
	name string
	recv value
	// direct is true if the receiver's static type is the library's own.
	direct bool
	// unbound is the method's name, for a method expression.
	unbound string
}

// A native is a function that a model returns, such as a context's cancel.
type native struct {
	run func(c *call) value
	// cancels is the context that it cancels, if it does.
	cancels *contextValue
	holds   []value
}

// An errorValue is an error that a library made.
type errorValue struct {
	// name is set for a sentinel, which is equal to every error of that name.
	name  string
	typ   *ir.Type
	wraps []value
	// server is the one whose serve call returned this error, or one that it was made from.
	server *Server
}

func (scalar) isValue()        {}
func (*cell) isValue()         {}
func (*structure) isValue()    {}
func (*list) isValue()         {}
func (*table) isValue()        {}
func (boxed) isValue()         {}
func (tuple) isValue()         {}
func (*closure) isValue()      {}
func (*libraryFunc) isValue()  {}
func (*native) isValue()       {}
func (*errorValue) isValue()   {}
func (*unknown) isValue()      {}
func (*channel) isValue()      {}
func (*contextValue) isValue() {}

var (
	noType       = &ir.Type{}
	boolType     = &ir.Type{Kind: ir.Bool}
	intType      = &ir.Type{Kind: ir.Int}
	floatType    = &ir.Type{Kind: ir.Float}
	stringType   = &ir.Type{Kind: ir.String}
	funcType     = &ir.Type{Kind: ir.Function}
	anyType      = &ir.Type{Kind: ir.Interface}
	errorType    = &ir.Type{Kind: ir.Interface, Name: "error"}
	durationType = &ir.Type{Kind: ir.Int, Name: "time.Duration"}
	signalType   = &ir.Type{Kind: ir.Int, Name: "syscall.Signal"}
)

func pointerTo(t *ir.Type) *ir.Type { return &ir.Type{Kind: ir.Pointer, Elem: t} }

func structType(name string) *ir.Type { return &ir.Type{Kind: ir.Struct, Name: name} }

// These are made once, as each comparison would else allocate its answer.
var yes, no value = scalar{kind: ir.Bool, n: 1}, scalar{kind: ir.Bool}

func boolean(b bool) value {
	if b {
		return yes
	}
	return no
}

func integer[T ~int | ~int64](n T) scalar { return scalar{kind: ir.Int, n: int64(n)} }

func text(s string) scalar { return scalar{kind: ir.String, s: s} }

func listOf(values ...value) *list {
	l := &list{cells: make([]*cell, len(values))}
	for i, v := range values {
		l.cells[i] = &cell{v: v}
	}
	return l
}

// Longer slices are left unknown, since nothing about a shutdown is in them.
const maxMadeLength = 256

func zero(t *ir.Type) value {
	switch {
	case t.IsScalar():
		return scalar{kind: t.Kind}
	case t.Kind == ir.Struct:
		return &structure{typ: t}
	case t.Kind == ir.Array && t.Elem != nil && t.Elem.Kind != ir.Array && t.Len <= maxMadeLength:
		return zeroList(t.Elem, t.Len)
	case t.Kind == ir.Array, t.Kind == ir.Invalid:
		return &unknown{typ: t, isZero: t.Parameter > 0}
	}
	return nil
}

func zeroList(elem *ir.Type, length int64) *list {
	l := &list{}
	for range length {
		l.cells = append(l.cells, &cell{v: zero(elem)})
	}
	return l
}

func isZero(v value) bool {
	s, ok := v.(scalar)
	return v == nil || ok && s.n == 0 && s.f == 0 && s.s == ""
}

// plain returns v without its box, and as what it has been found to be.
func plain(v value) value {
	for {
		switch x := v.(type) {
		case boxed:
			v = x.v
		case *unknown:
			if !x.settled {
				return v
			}
			v = x.is
		default:
			return v
		}
	}
}

// lookup returns the field if it has been used, else nil.
func (s *structure) lookup(name string) *cell {
	for _, f := range s.fields {
		if f.name == name {
			return f.cell
		}
	}
	return nil
}

func (s *structure) field(name string, t *ir.Type) *cell {
	c := s.lookup(name)
	if c == nil {
		c = &cell{}
		if s.rest != nil {
			c.v = s.rest.part(name, t)
		} else {
			c.v = zero(t)
		}
		s.fields = append(s.fields, field{name, c})
	}
	return c
}

// get returns a field that the program has set, else nil.
func (s *structure) get(name string) value {
	if s == nil {
		return nil
	}
	if c := s.lookup(name); c != nil {
		return plain(c.v)
	}
	return nil
}

func (s *structure) set(name string, v value) { s.field(name, anyType).v = v }

// Pointers to pointers are followed this far, so that a cycle of them ends.
const maxIndirections = 4

// structOf returns the struct that v is or points to, or nil.
func structOf(v value) *structure {
	for range maxIndirections {
		switch x := plain(v).(type) {
		case *structure:
			return x
		case *unknown:
			return x.structure()
		case *cell:
			v = x.v
		default:
			return nil
		}
	}
	return nil
}

// stateOf returns the state that a model keeps for v, and makes it if need be.
func stateOf[T any](v value) *T {
	s := structOf(v)
	if s == nil {
		return new(T)
	}
	state, ok := s.state.(*T)
	if !ok {
		state = new(T)
		s.state = state
	}
	return state
}

// stateBehind returns the nearest state of that kind among what v was built from, or nil.
func stateBehind[T any](v value) *T {
	var found *T
	search(v, func(v value) bool {
		if s, ok := v.(*structure); ok {
			found, _ = s.state.(*T)
		}
		return found != nil
	})
	return found
}

// elements returns the known elements of a slice, and whether there may be more.
func elements(v value) (values []value, open bool) {
	switch x := plain(v).(type) {
	case nil:
		return nil, false
	case *list:
		for _, c := range x.cells {
			values = append(values, c.v)
		}
		return values, x.open
	}
	return nil, true
}

// copyOf gives structs their value semantics.
func (m *machine) copyOf(v value) value {
	s, ok := v.(*structure)
	if !ok {
		return v
	}
	m.spend(1 + len(s.fields)/8)
	copied := *s
	copied.fields = slices.Clone(s.fields)
	for i, f := range copied.fields {
		copied.fields[i].cell = &cell{v: m.copyOf(f.cell.v), changed: f.cell.changed}
	}
	return &copied
}

// typeOf returns v's dynamic type, or nil if that is not known.
func typeOf(v value) *ir.Type {
	switch x := v.(type) {
	case boxed:
		return x.typ
	case *structure:
		return x.typ
	case *cell:
		if t := typeOf(x.v); t != nil && t.Kind == ir.Struct {
			return pointerTo(t)
		}
	case *errorValue:
		return x.typ
	case *unknown:
		if x.settled {
			return typeOf(x.is)
		}
		if x.typ.Kind != ir.Interface && x.typ.Kind != ir.Invalid {
			return x.typ
		}
	}
	return nil
}
