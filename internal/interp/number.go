package interp

import (
	"go/token"
	"math"
	"math/big"

	"github.com/gracelint/gracelint/internal/ir"
)

// arithmetic returns nil where the result overflows or is undefined.
func arithmetic(op token.Token, a, b Scalar) Value {
	switch {
	case a.Kind == ir.String && len(a.Text)+len(b.Text) <= MaxTextLength:
		return String(a.Text + b.Text)
	case a.Kind == ir.Float || b.Kind == ir.Float:
		return floatArithmetic(op, a.AsFloat(), b.AsFloat())
	case a.Kind != ir.Int:
		return nil
	}
	x, y := big.NewInt(a.Int), big.NewInt(b.Int)
	switch shiftable := b.Int >= 0 && b.Int < 64; {
	case op == token.ADD:
		x.Add(x, y)
	case op == token.SUB:
		x.Sub(x, y)
	case op == token.MUL:
		x.Mul(x, y)
	case op == token.QUO && b.Int != 0:
		x.Quo(x, y)
	case op == token.REM && b.Int != 0:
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
		x.Lsh(x, uint(b.Int))
	case op == token.SHR && shiftable:
		x.Rsh(x, uint(b.Int))
	default:
		return nil
	}
	if !x.IsInt64() {
		return nil
	}
	return Int(x.Int64())
}

func floatArithmetic(op token.Token, a, b float64) Value {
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
	return Scalar{Kind: ir.Float, Float: a}
}

// Convert returns T(v).
func Convert(v Value, t *ir.Type) Value {
	v = Unwrap(v)
	switch x := v.(type) {
	case *Struct:
		x.Type = t
		return x
	case Scalar:
		if x.Kind == t.Kind || t.Kind == ir.Invalid {
			return x
		}
		if x.Kind == ir.String && t.Kind == ir.Slice {
			return &Unknown{Type: t, Callee: "[]byte", Args: []Value{x}}
		}
	case *Unknown:
		if t.Kind == ir.String && x.Type.Kind == ir.Slice && x.Callee == "[]byte" && x.Body == nil && x.parts == nil {
			return x.Args[0]
		}
		if !t.IsScalar() || x.Type.Kind == t.Kind {
			return x
		}
	default:
		if !t.IsScalar() {
			return v
		}
	}
	return remember("as "+t.Key(), v, nil, func() Value {
		return Lift(t, func(s ...Scalar) Value {
			switch from := s[0]; {
			case from.Kind == t.Kind:
				return from
			case from.Kind == ir.Int && t.Kind == ir.Float:
				return Scalar{Kind: ir.Float, Float: from.AsFloat()}
			case from.Kind == ir.Float && t.Kind == ir.Int && math.Abs(from.Float) < math.MaxInt64:
				return Int(int64(from.Float))
			}
			return nil
		}, v)
	})
}

// wrap returns a number as a value of type t holds it.
func wrap(v Value, t *ir.Type) Value {
	if t == nil || t.Basic == "" || t.Basic == "int64" {
		return v
	}
	n, ok := DefaultOf(v)
	before, isNumber := n.(Scalar)
	if !ok || !isNumber {
		return v
	}
	if after, fits := narrow(before, t.Basic); fits && after == before {
		return v
	}
	return Lift(t, func(s ...Scalar) Value {
		if after, fits := narrow(s[0], t.Basic); fits {
			return after
		}
		return nil
	}, v)
}

// narrow converts n to a basic type, and reports whether a Scalar can hold the result.
func narrow(n Scalar, basic string) (Scalar, bool) {
	switch basic {
	case "int8":
		n.Int = int64(int8(n.Int))
	case "int16":
		n.Int = int64(int16(n.Int))
	case "int32":
		n.Int = int64(int32(n.Int))
	case "uint8":
		n.Int = int64(uint8(n.Int))
	case "uint16":
		n.Int = int64(uint16(n.Int))
	case "uint32":
		n.Int = int64(uint32(n.Int))
	case "float32":
		n.Float = float64(float32(n.Float))
	default:
		return n, n.Int >= 0
	}
	return n, true
}
