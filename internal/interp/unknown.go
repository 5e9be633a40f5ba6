package interp

import (
	"cmp"

	"github.com/gracelint/gracelint/internal/ir"
)

// An Unknown is a value that the run cannot work out. It has identity:
// a question about it is guessed once, and keeps its answer.
type Unknown struct {
	Type *ir.Type
	// is holds the value once a guess has settled it.
	is      Value
	settled bool
	// Default is its value if nothing is configured: a flag's default, or nil for an error.
	Default    Value
	HasDefault bool
	// Firm marks the presumption that a call succeeds, which outranks every guess.
	Firm bool
	// Assumed marks a condition whose usual answer is no default, but only what is taken on trust.
	Assumed bool
	// IsZero marks the zero value of a type that is not known.
	IsZero bool
	// IsSentinelTest marks the comparison of an error with a particular one.
	IsSentinelTest bool
	// FromCommandLine marks what derives from the program's positional arguments.
	FromCommandLine bool
	// Setting names the flag or the variable that it derives from.
	Setting string
	// learn passes the answer to a condition on to what it was made from.
	learn     func(bool)
	questions map[question]*Unknown

	// Callee, Receiver and Args are those of the call that returned it.
	Callee   string
	Receiver Value
	Args     []Value
	// ArgTypes are the static types of Args, where the callee goes by type.
	ArgTypes []*ir.Type
	// Failure is the error that the call kept for a later Err or Result.
	Failure Value
	State   State

	Body    *Struct
	parts   map[string]*Unknown
	pointee *Cell
	channel *Chan
}

// A question is an operation on an unknown, and its other operand.
type question struct {
	op    string
	other Value
}

// NewUnknown returns a value of type t that nothing is known of.
func NewUnknown(t *ir.Type) *Unknown { return &Unknown{Type: t} }

// WithDefault returns an unknown that is v unless something is configured.
func WithDefault(t *ir.Type, v Value) *Unknown {
	u := NewUnknown(t)
	if from, ok := Unwrap(v).(*Unknown); ok {
		u.Setting = from.Setting
	}
	u.Default, u.HasDefault = DefaultOf(v)
	return u
}

// Success is the error of a call that is presumed to have worked.
func Success() *Unknown { return &Unknown{Type: ErrorType, HasDefault: true, Firm: true} }

// DefaultOf returns v if it is known, or else its default.
func DefaultOf(v Value) (Value, bool) {
	if u, ok := Unwrap(v).(*Unknown); ok {
		return u.Default, u.HasDefault
	}
	return Unwrap(v), true
}

// DefaultText returns the string that v is, or usually is.
func DefaultText(v Value) (string, bool) {
	usual, _ := DefaultOf(v)
	s, ok := usual.(Scalar)
	return s.Text, ok && s.Kind == ir.String
}

// DefaultInt returns the integer that v is, or usually is.
func DefaultInt(v Value) (Scalar, bool) {
	usual, _ := DefaultOf(v)
	s, ok := usual.(Scalar)
	return s, ok && s.Kind == ir.Int
}

// IsUnknown reports whether v is an unknown that no guess has settled.
func IsUnknown(v Value) bool {
	_, ok := Unwrap(v).(*Unknown)
	return ok
}

// TruthOf returns a known boolean.
func TruthOf(v Value) (truth, known bool) {
	s, ok := Unwrap(v).(Scalar)
	return s.Int != 0, ok
}

// Assume settles a condition.
func Assume(v Value, truth bool) {
	u, ok := Unwrap(v).(*Unknown)
	if !ok {
		return
	}
	u.is, u.settled = Bool(truth), true
	if u.learn != nil {
		u.learn(truth)
	}
}

// onAnswer has f called once the condition u is settled.
func (u *Unknown) onAnswer(f func(truth bool)) {
	before := u.learn
	u.learn = func(truth bool) {
		f(truth)
		if before != nil {
			before(truth)
		}
	}
}

// ask returns the one unknown that stands for the answer to q, made by build the first time.
func (u *Unknown) ask(q question, build func() *Unknown) *Unknown {
	if s, ok := q.other.(Scalar); ok {
		s.Origin = Origin{}
		q.other = s
	}
	if _, ok := q.other.(Tuple); ok {
		return build()
	}
	answer := u.questions[q]
	if answer == nil {
		answer = build()
		answer.FromCommandLine = answer.FromCommandLine || u.FromCommandLine
		answer.Setting = cmp.Or(answer.Setting, u.Setting)
		if u.questions == nil {
			u.questions = map[question]*Unknown{}
		}
		u.questions[q] = answer
	}
	return answer
}

// Part returns a field, or the stand-in for an element, as it was before the program touched it.
func (u *Unknown) Part(name string, t *ir.Type) *Unknown {
	p := u.parts[name]
	if p == nil {
		p = &Unknown{Type: t, Receiver: u, FromCommandLine: u.FromCommandLine, Failure: u.Failure}
		if t.IsError() {
			p.HasDefault, p.Firm = true, true
		}
		if u.parts == nil {
			u.parts = map[string]*Unknown{}
		}
		u.parts[name] = p
	}
	return p
}

// Struct returns the struct that u is or points to.
func (u *Unknown) Struct() *Struct {
	if u.Body == nil {
		t := u.Type
		if t.Kind == ir.Pointer && t.Elem != nil {
			t = t.Elem
		}
		u.Body = &Struct{Type: t, Rest: u}
	}
	return u.Body
}

// target returns the variable that u points to.
func (u *Unknown) target(t *ir.Type) *Cell {
	if u.pointee == nil {
		u.pointee = &Cell{Value: u.Part("*", t)}
		if t.Kind == ir.Struct {
			u.pointee.Value = u.Struct()
		}
	}
	return u.pointee
}

// Lift applies f to scalars. If some are unknown, so is the result, and its
// default is f of their defaults. F returns nil for a result that it cannot give.
func Lift(t *ir.Type, f func(...Scalar) Value, operands ...Value) Value {
	scalars := make([]Scalar, len(operands))
	known, usable, fromCommandLine := true, true, false
	var from Origin
	var setting string
	for i, operand := range operands {
		if u, ok := Unwrap(operand).(*Unknown); ok {
			known, setting = false, cmp.Or(setting, u.Setting)
			fromCommandLine = fromCommandLine || u.FromCommandLine
		}
		usual, _ := DefaultOf(operand)
		s, ok := usual.(Scalar)
		usable = usable && ok
		scalars[i] = s
		if from.At == nil || s.Setting && !from.Setting {
			from = s.Origin
		}
	}
	var v Value
	if usable {
		v = f(scalars...)
	}
	if s, ok := v.(Scalar); ok {
		s.Origin = from
		v = s
	}
	if v != nil && known {
		return v
	}
	return &Unknown{Type: t, Default: v, HasDefault: v != nil, FromCommandLine: fromCommandLine, Setting: setting}
}

// Searches through what a value was built from stop after this many values.
const maxSearched = 2000

// Search visits v and what it was built from, nearest first, until match returns true.
// It does not enter functions.
func Search(v Value, match func(Value) bool) {
	queue := []Value{v}
	seen := map[Value]bool{}
	for i := 0; i < len(queue) && i < maxSearched; i++ {
		v := Unwrap(queue[i])
		if t, ok := v.(Tuple); ok {
			queue = append(queue, t...)
			continue
		}
		if v == nil || seen[v] {
			continue
		}
		seen[v] = true
		if match(v) {
			return
		}
		if _, isFunc := v.(*Closure); !isFunc {
			Referents(v, func(next Value) {
				if len(queue) < maxSearched {
					queue = append(queue, next)
				}
			})
		}
	}
}

// Referents calls visit for each value that v refers to.
func Referents(v Value, visit func(Value)) {
	cells := func(cells []*Cell) {
		for _, c := range cells {
			if c != nil {
				visit(c)
			}
		}
	}
	values := func(values []Value) {
		for _, v := range values {
			visit(v)
		}
	}
	switch x := v.(type) {
	case *Cell:
		visit(x.Value)
	case *Struct:
		for _, f := range x.Fields {
			visit(f.Cell.Value)
		}
	case *Slice:
		cells(x.Cells)
	case *Map:
		values(x.Keys)
		cells(x.Cells)
	case *Closure:
		cells(x.Bindings)
		values(x.Receiver)
	case *External:
		visit(x.Recv)
	case *Native:
		values(x.Holds)
	case HostValue:
		x.Referents(visit)
	case *Unknown:
		if x.Body != nil {
			visit(x.Body)
		}
		visit(x.Receiver)
		values(x.Args)
	}
}
