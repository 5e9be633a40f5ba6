package interp

import (
	"cmp"
	"go/token"
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
)

// MaxTextLength is the length past which a string is left unknown, so that a loop cannot double one for ever.
const MaxTextLength = 4096

// Not returns !v.
func Not(v Value) Value {
	if truth, known := TruthOf(v); known {
		return Bool(!truth)
	}
	u, ok := Unwrap(v).(*Unknown)
	if !ok {
		return NewUnknown(BoolType)
	}
	return u.ask(question{op: "!"}, func() *Unknown {
		result := &Unknown{Type: BoolType, Firm: u.Firm, Assumed: u.Assumed, IsSentinelTest: u.IsSentinelTest, learn: func(truth bool) { Assume(u, !truth) }}
		if truth, known := TruthOf(u.Default); known {
			result.Default, result.HasDefault = Bool(!truth), true
		}
		u.onAnswer(func(truth bool) { Assume(result, !truth) })
		return result
	})
}

// Or returns x || y. Both have been evaluated.
func Or(x, y Value) Value {
	for _, pair := range [][2]Value{{x, y}, {y, x}} {
		if truth, known := TruthOf(pair[0]); known && truth {
			return pair[0]
		} else if known {
			return pair[1]
		}
	}
	a, okA := Unwrap(x).(*Unknown)
	b, okB := Unwrap(y).(*Unknown)
	if !okA || !okB {
		return NewUnknown(BoolType)
	}
	usualA, hasA := TruthOf(a.Default)
	usualB, hasB := TruthOf(b.Default)
	result := &Unknown{
		Type:            BoolType,
		Firm:            a.Firm && (usualA || b.Firm) || b.Firm && usualB,
		Assumed:         a.Assumed || b.Assumed,
		IsSentinelTest:  a.IsSentinelTest || b.IsSentinelTest,
		Setting:         cmp.Or(a.Setting, b.Setting),
		FromCommandLine: a.FromCommandLine || b.FromCommandLine,
	}
	if usualA || usualB || hasA && hasB {
		result.Default, result.HasDefault = Bool(usualA || usualB), true
	}
	result.learn = func(truth bool) {
		switch {
		case !truth:
			Assume(a, false)
			Assume(b, false)
		case usualB && b.Firm, a.Firm && !usualA:
			Assume(b, true)
		case usualA && a.Firm, b.Firm && !usualB:
			Assume(a, true)
		default:
			// Which of them holds is left to a later guess.
			a.onAnswer(func(truth bool) { assumeIf(!truth, b) })
			b.onAnswer(func(truth bool) { assumeIf(!truth, a) })
		}
	}
	return result
}

func assumeIf(follows bool, v Value) {
	if follows {
		Assume(v, true)
	}
}

func and(x, y Value) Value { return Not(Or(Not(x), Not(y))) }

// Equal returns x == y.
func Equal(x, y Value) Value {
	if x == nil && isBoxed(y) || y == nil && isBoxed(x) {
		// An interface that holds a nil is not nil.
		return Bool(false)
	}
	if a, ok := x.(Iface); ok {
		if b, ok := y.(Iface); ok && a.Type.Key() != b.Type.Key() {
			return Bool(false)
		}
	}
	x, y = Unwrap(x), Unwrap(y)
	if u, ok := y.(*Unknown); ok && (u.IsZero || !IsUnknown(x)) {
		return equalUnknown(u, x)
	}
	if u, ok := x.(*Unknown); ok {
		return equalUnknown(u, y)
	}
	switch a := x.(type) {
	case Scalar:
		b, ok := y.(Scalar)
		return Bool(ok && CompareScalars(a, b) == 0)
	case *Error:
		b, ok := y.(*Error)
		return Bool(ok && (a == b || a.Name != "" && a.Name == b.Name))
	case *Struct:
		return equalStructs(a, y)
	case *Slice:
		if a.array {
			return NewUnknown(BoolType)
		}
	case Tuple:
		return NewUnknown(BoolType)
	}
	return Bool(x == y)
}

// isBoxed reports whether v is a true interface value that could not tell its type by itself.
func isBoxed(v Value) bool {
	boxed, ok := v.(Iface)
	return ok && !boxed.Type.IsArgument
}

func isGeneric(v Value) bool {
	boxed, ok := v.(Iface)
	return ok && boxed.Type.IsArgument
}

func equalStructs(a *Struct, y Value) Value {
	b, ok := y.(*Struct)
	switch {
	case !ok || a.Type.Key() != b.Type.Key():
		return Bool(false)
	case a.Rest != b.Rest, a.State != nil, b.State != nil:
		return NewUnknown(BoolType)
	}
	same := Bool(true)
	for _, f := range slices.Concat(a.Fields, b.Fields) {
		x, y := a.Lookup(f.Name), b.Lookup(f.Name)
		_, nested := Unwrap(f.Cell.Value).(*Struct)
		switch {
		case nested, a.Rest != nil:
			// To go deeper could take for ever, as a struct may hold the same one twice.
			same = and(same, NewUnknown(BoolType))
		case x == nil || y == nil:
			same = and(same, equalsZero(f.Cell.Value))
		default:
			same = and(same, Equal(x.Value, y.Value))
		}
	}
	return same
}

// equalsZero reports whether v is the zero value of its type.
func equalsZero(v Value) Value {
	switch x := Unwrap(v).(type) {
	case *Struct:
		return equalStructs(x, Zero(x.Type))
	case *Unknown:
		if x.IsZero {
			return Bool(true)
		}
		return equalUnknown(x, nil)
	}
	return Bool(IsZero(Unwrap(v)))
}

func equalUnknown(u *Unknown, other Value) Value {
	if other == Value(u) {
		return Bool(true)
	}
	if u.IsZero {
		return equalsZero(other)
	}
	if IsZero(other) && u.Body != nil && u.Body.State != nil {
		// What the host keeps a state for exists.
		return Bool(false)
	}
	key := other
	if IsZero(other) {
		key = nil
	}
	return u.ask(question{"==", key}, func() *Unknown {
		result := &Unknown{Type: BoolType, Firm: u.Firm}
		_, result.IsSentinelTest = other.(*Error)
		otherUsual, otherHas := DefaultOf(other)
		switch {
		case u.HasDefault && otherHas:
			result.Default, result.HasDefault = Equal(u.Default, otherUsual), true
		case IsZero(other) && u.Type.Kind != ir.Invalid && !u.Type.IsError():
			// What has no default is taken to be there, so that no fallback stands in for it.
			result.Default, result.HasDefault, result.Assumed = Bool(false), true, true
		}
		result.learn = func(same bool) {
			wasUsual, _ := TruthOf(result.Default)
			switch {
			case u.settled:
			case same && !IsUnknown(other):
				u.is, u.settled = other, true
			case !same && wasUsual:
				u.Default, u.HasDefault, u.Firm = nil, false, false
			}
		}
		return result
	})
}

// CompareScalars orders two scalars of one kind.
func CompareScalars(a, b Scalar) int {
	if a.Kind == ir.Float || b.Kind == ir.Float {
		return cmp.Compare(a.AsFloat(), b.AsFloat())
	}
	return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(a.Text, b.Text))
}

// AsFloat returns a number of either kind as a float.
func (s Scalar) AsFloat() float64 { return s.Float + float64(s.Int) }

// Less returns x < y. Unknown numbers are taken not to be negative, so that
// n > 0 and n != 0 are one question.
func Less(x, y Value) Value {
	x, y = Unwrap(x), Unwrap(y)
	if IsZero(x) && IsUnknown(y) {
		return Not(Equal(y, x))
	}
	if one, ok := y.(Scalar); ok && one.Int == 1 && IsUnknown(x) {
		return Equal(x, Int(0))
	}
	return remember("<", x, y, func() Value {
		return Lift(BoolType, func(s ...Scalar) Value { return Bool(CompareScalars(s[0], s[1]) < 0) }, x, y)
	})
}

// remember makes the same operation on the same unknown give the same unknown.
func remember(op string, x, y Value, compute func() Value) Value {
	u, ok := x.(*Unknown)
	if !ok {
		if u, ok = y.(*Unknown); !ok {
			return compute()
		}
		op, y = "reversed "+op, x
	}
	return u.ask(question{op, y}, func() *Unknown {
		result, ok := compute().(*Unknown)
		if !ok {
			return NewUnknown(NoType)
		}
		return result
	})
}

// Binary returns x op y, for any operator but && and ||.
func Binary(op token.Token, x, y Value) Value {
	switch op {
	case token.EQL:
		return Equal(x, y)
	case token.NEQ:
		return Not(Equal(x, y))
	case token.LSS:
		return Less(x, y)
	case token.GTR:
		return Less(y, x)
	case token.LEQ:
		return Not(Less(y, x))
	case token.GEQ:
		return Not(Less(x, y))
	}
	x, y = Unwrap(x), Unwrap(y)
	t := IntType
	if u, ok := x.(*Unknown); ok {
		t = u.Type
	} else if u, ok := y.(*Unknown); ok {
		t = u.Type
	}
	return remember(op.String(), x, y, func() Value {
		return Lift(t, func(s ...Scalar) Value { return arithmetic(op, s[0], s[1]) }, x, y)
	})
}

// Once returns the result of a pure operation. If that is unknown, it is the same unknown each time that the
// operation gets the same operands, so that a key which is made twice finds its entry.
func Once(op string, operands []Value, result Value) Value {
	first := slices.IndexFunc(operands, IsUnknown)
	fresh, isUnknown := result.(*Unknown)
	if first < 0 || !isUnknown {
		return result
	}
	step, _ := Unwrap(operands[first]).(*Unknown)
	for _, operand := range operands {
		step = step.ask(question{op, Unwrap(operand)}, func() *Unknown { return NewUnknown(NoType) })
	}
	return step.ask(question{op: op + " gives"}, func() *Unknown { return fresh })
}
