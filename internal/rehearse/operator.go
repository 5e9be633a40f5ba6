package rehearse

import (
	"cmp"
	"go/token"
	"math"
	"math/big"
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
)

// Longer strings are left unknown, so that a loop cannot double one for ever.
const maxTextLength = 4096

func not(v value) value {
	if truth, known := truthOf(v); known {
		return boolean(!truth)
	}
	u, ok := plain(v).(*unknown)
	if !ok {
		return newUnknown(boolType)
	}
	return u.ask(question{op: "!"}, func() *unknown {
		result := &unknown{typ: boolType, firm: u.firm, assumed: u.assumed, isSentinelTest: u.isSentinelTest, learn: func(truth bool) { assume(u, !truth) }}
		if truth, known := truthOf(u.usual); known {
			result.usual, result.hasUsual = boolean(!truth), true
		}
		u.onAnswer(func(truth bool) { assume(result, !truth) })
		return result
	})
}

// or returns x || y. Both have been evaluated.
func or(x, y value) value {
	for _, pair := range [][2]value{{x, y}, {y, x}} {
		if truth, known := truthOf(pair[0]); known && truth {
			return pair[0]
		} else if known {
			return pair[1]
		}
	}
	a, okA := plain(x).(*unknown)
	b, okB := plain(y).(*unknown)
	if !okA || !okB {
		return newUnknown(boolType)
	}
	usualA, hasA := truthOf(a.usual)
	usualB, hasB := truthOf(b.usual)
	result := &unknown{
		typ:             boolType,
		firm:            a.firm && (usualA || b.firm) || b.firm && usualB,
		assumed:         a.assumed || b.assumed,
		isSentinelTest:  a.isSentinelTest || b.isSentinelTest,
		fromCommandLine: a.fromCommandLine || b.fromCommandLine,
	}
	if usualA || usualB || hasA && hasB {
		result.usual, result.hasUsual = boolean(usualA || usualB), true
	}
	result.learn = func(truth bool) {
		switch {
		case !truth:
			assume(a, false)
			assume(b, false)
		case usualB && !usualA, a.firm && !usualA:
			assume(b, true)
		case usualA:
			assume(a, true)
		default:
			// Which of them holds is left to a later guess.
			a.onAnswer(func(truth bool) { assumeIf(!truth, b) })
			b.onAnswer(func(truth bool) { assumeIf(!truth, a) })
		}
	}
	return result
}

func assumeIf(follows bool, v value) {
	if follows {
		assume(v, true)
	}
}

func and(x, y value) value { return not(or(not(x), not(y))) }

// equal returns x == y.
func equal(x, y value) value {
	if a, ok := x.(boxed); ok {
		if b, ok := y.(boxed); ok && a.typ.Key() != b.typ.Key() {
			return boolean(false)
		}
	}
	x, y = plain(x), plain(y)
	if u, ok := y.(*unknown); ok && (u.isZero || !isUnknown(x)) {
		return equalUnknown(u, x)
	}
	if u, ok := x.(*unknown); ok {
		return equalUnknown(u, y)
	}
	switch a := x.(type) {
	case scalar:
		b, ok := y.(scalar)
		return boolean(ok && compareScalars(a, b) == 0)
	case *errorValue:
		b, ok := y.(*errorValue)
		return boolean(ok && (a == b || a.name != "" && a.name == b.name))
	case *structure:
		return equalStructs(a, y)
	case tuple:
		return newUnknown(boolType)
	}
	return boolean(x == y)
}

func equalStructs(a *structure, y value) value {
	b, ok := y.(*structure)
	switch {
	case !ok || a.typ.Key() != b.typ.Key():
		return boolean(false)
	case a.rest != b.rest, a.state != nil, b.state != nil:
		return newUnknown(boolType)
	}
	same := boolean(true)
	for _, f := range slices.Concat(a.fields, b.fields) {
		x, y := a.lookup(f.name), b.lookup(f.name)
		_, nested := plain(f.cell.v).(*structure)
		switch {
		case nested, a.rest != nil:
			// To go deeper could take for ever, as a struct may hold the same one twice.
			same = and(same, newUnknown(boolType))
		case x == nil || y == nil:
			same = and(same, equalsZero(f.cell.v))
		default:
			same = and(same, equal(x.v, y.v))
		}
	}
	return same
}

// equalsZero reports whether v is the zero value of its type.
func equalsZero(v value) value {
	switch x := plain(v).(type) {
	case *structure:
		return equalStructs(x, zero(x.typ))
	case *unknown:
		if x.isZero {
			return boolean(true)
		}
		return equalUnknown(x, nil)
	}
	return boolean(isZero(plain(v)))
}

func equalUnknown(u *unknown, other value) value {
	if other == value(u) {
		return boolean(true)
	}
	if u.isZero {
		return equalsZero(other)
	}
	if isZero(other) && u.body != nil && u.body.state != nil {
		// A server or a resource that a model knows of exists.
		return boolean(false)
	}
	key := other
	if isZero(other) {
		key = nil
	}
	return u.ask(question{"==", key}, func() *unknown {
		result := &unknown{typ: boolType, firm: u.firm}
		_, result.isSentinelTest = other.(*errorValue)
		otherUsual, otherHas := usualOf(other)
		switch {
		case u.hasUsual && otherHas:
			result.usual, result.hasUsual = equal(u.usual, otherUsual), true
		case isZero(other) && u.typ.Kind != ir.Invalid && !u.typ.IsError():
			// What has no default is taken to be there, so that no fallback stands in for it.
			result.usual, result.hasUsual, result.assumed = boolean(false), true, true
		}
		result.learn = func(same bool) {
			wasUsual, _ := truthOf(result.usual)
			switch {
			case u.settled:
			case same && !isUnknown(other):
				u.is, u.settled = other, true
			case !same && wasUsual:
				u.usual, u.hasUsual, u.firm = nil, false, false
			}
		}
		return result
	})
}

func compareScalars(a, b scalar) int {
	if a.kind == ir.Float || b.kind == ir.Float {
		return cmp.Compare(a.float(), b.float())
	}
	return cmp.Or(cmp.Compare(a.n, b.n), cmp.Compare(a.s, b.s))
}

func (s scalar) float() float64 { return s.f + float64(s.n) }

// less returns x < y. Unknown numbers are taken not to be negative, so that
// n > 0 and n != 0 are one question.
func less(x, y value) value {
	x, y = plain(x), plain(y)
	if isZero(x) && isUnknown(y) {
		return not(equal(y, x))
	}
	if one, ok := y.(scalar); ok && one.n == 1 && isUnknown(x) {
		return equal(x, integer(0))
	}
	return remember("<", x, y, func() value {
		return lift(boolType, func(s ...scalar) value { return boolean(compareScalars(s[0], s[1]) < 0) }, x, y)
	})
}

// remember makes the same operation on the same unknown give the same unknown.
func remember(op string, x, y value, compute func() value) value {
	u, ok := x.(*unknown)
	if !ok {
		if u, ok = y.(*unknown); !ok {
			return compute()
		}
		op, y = "reversed "+op, x
	}
	return u.ask(question{op, y}, func() *unknown {
		result, ok := compute().(*unknown)
		if !ok {
			return newUnknown(noType)
		}
		return result
	})
}

func binary(op token.Token, x, y value) value {
	switch op {
	case token.EQL:
		return equal(x, y)
	case token.NEQ:
		return not(equal(x, y))
	case token.LSS:
		return less(x, y)
	case token.GTR:
		return less(y, x)
	case token.LEQ:
		return not(less(y, x))
	case token.GEQ:
		return not(less(x, y))
	}
	x, y = plain(x), plain(y)
	t := intType
	if u, ok := x.(*unknown); ok {
		t = u.typ
	} else if u, ok := y.(*unknown); ok {
		t = u.typ
	}
	return remember(op.String(), x, y, func() value {
		return lift(t, func(s ...scalar) value { return arithmetic(op, s[0], s[1]) }, x, y)
	})
}

// arithmetic returns nil where the result overflows or is undefined.
func arithmetic(op token.Token, a, b scalar) value {
	switch {
	case a.kind == ir.String && len(a.s)+len(b.s) <= maxTextLength:
		return text(a.s + b.s)
	case a.kind == ir.Float || b.kind == ir.Float:
		return floatArithmetic(op, a.float(), b.float())
	case a.kind != ir.Int:
		return nil
	}
	x, y := big.NewInt(a.n), big.NewInt(b.n)
	switch shiftable := b.n >= 0 && b.n < 64; {
	case op == token.ADD:
		x.Add(x, y)
	case op == token.SUB:
		x.Sub(x, y)
	case op == token.MUL:
		x.Mul(x, y)
	case op == token.QUO && b.n != 0:
		x.Quo(x, y)
	case op == token.REM && b.n != 0:
		x.Rem(x, y)
	case op == token.AND:
		x.And(x, y)
	case op == token.OR:
		x.Or(x, y)
	case op == token.XOR:
		x.Xor(x, y)
	case op == token.AND_NOT:
		x.AndNot(x, y)
	case op == token.SHL && shiftable:
		x.Lsh(x, uint(b.n))
	case op == token.SHR && shiftable:
		x.Rsh(x, uint(b.n))
	default:
		return nil
	}
	if !x.IsInt64() {
		return nil
	}
	return integer(x.Int64())
}

func floatArithmetic(op token.Token, a, b float64) value {
	switch op {
	case token.ADD:
		a += b
	case token.SUB:
		a -= b
	case token.MUL:
		a *= b
	case token.QUO:
		a /= b
	default:
		return nil
	}
	if math.IsNaN(a) || math.IsInf(a, 0) {
		return nil
	}
	return scalar{kind: ir.Float, f: a}
}

// convert returns T(v).
func convert(v value, t *ir.Type) value {
	v = plain(v)
	switch x := v.(type) {
	case *structure:
		x.typ = t
		return x
	case scalar:
		if x.kind == t.Kind || t.Kind == ir.Invalid {
			return x
		}
	case *unknown:
		if !t.IsScalar() || x.typ.Kind == t.Kind {
			return x
		}
	default:
		if !t.IsScalar() {
			return v
		}
	}
	return remember("as "+t.Key(), v, nil, func() value {
		return lift(t, func(s ...scalar) value {
			switch from := s[0]; {
			case from.kind == t.Kind:
				return from
			case from.kind == ir.Int && t.Kind == ir.Float:
				return scalar{kind: ir.Float, f: from.float()}
			case from.kind == ir.Float && t.Kind == ir.Int && math.Abs(from.f) < math.MaxInt64:
				return integer(int64(from.f))
			}
			return nil
		}, v)
	})
}
