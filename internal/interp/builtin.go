package interp

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
)

func (g *Goroutine) builtin(e *ir.Builtin, args []Value) Value {
	if e.Name == "recover" {
		return g.recover()
	}
	if e.Name == "make" {
		return makeValue(e, args)
	}
	if len(args) == 0 {
		return NewUnknown(e.Type)
	}
	switch e.Name {
	case "len":
		return length(args[0])
	case "cap":
		return capacity(args[0])
	case "append":
		return g.Append(args[0], args[1:], e.Spread)
	case "close":
		if c := ChannelOf(args[0]); c != nil && !c.Closed {
			c.ClosedBy = g.SiteAt(e.Pos, "close")
			g.Close(c)
		}
	case "panic":
		g.Panic(g.SiteAt(e.Pos, "panic"), args)
	case "copy":
		return g.copyElements(args)
	case "delete":
		if t, ok := Unwrap(args[0]).(*Map); ok && len(args) == 2 {
			g.Delete(t, args[1])
		}
	case "clear":
		clearElements(args[0])
	case "min", "max":
		pick := slices.MinFunc[[]Scalar]
		if e.Name == "max" {
			pick = slices.MaxFunc[[]Scalar]
		}
		return Lift(e.Type, func(s ...Scalar) Value { return pick(s, CompareScalars) }, args...)
	}
	return NewUnknown(e.Type)
}

func makeValue(e *ir.Builtin, args []Value) Value {
	var size Value = Int(0)
	if len(args) > 0 {
		size = args[0]
	}
	n, known := Unwrap(size).(Scalar)
	switch e.Type.Kind {
	case ir.Map:
		return &Map{}
	case ir.Chan:
		if !known {
			n.Int = MaxSliceLength
		}
		return &Chan{Cap: n.Int, Made: e.Pos}
	case ir.Slice:
		if known && len(args) > 0 && n.Int <= maxMadeLength {
			return madeSlice(e.Type.Elem, max(n.Int, 0), args[len(args)-1])
		}
	}
	return NewUnknown(e.Type)
}

func length(v Value) Value {
	switch x := Unwrap(v).(type) {
	case nil:
		return Int(0)
	case Scalar:
		return Int(len(x.Text))
	case *Slice:
		if !x.Open {
			return Int(len(x.Cells))
		}
		return WithDefault(IntType, Int(max(len(x.Cells), 1)))
	case *Map:
		if !x.Open {
			return Int(len(x.Keys))
		}
	case *Chan:
		return Int(len(x.Buffer))
	case *Unknown:
		return x.ask(question{op: "len"}, func() *Unknown {
			n := NewUnknown(IntType)
			if x.HasDefault {
				n = WithDefault(IntType, length(x.Default))
			}
			// len(s) == 0 and s == "" are one question.
			if empty, ok := Equal(x, nil).(*Unknown); ok {
				n.questions = map[question]*Unknown{{op: "=="}: empty}
			}
			return n
		})
	}
	return NewUnknown(IntType)
}

func clearElements(v Value) {
	switch x := Unwrap(v).(type) {
	case *Map:
		*x = Map{}
	case *Slice:
		for _, c := range x.Cells {
			if s, ok := c.Value.(Scalar); ok {
				c.Value = Scalar{Kind: s.Kind}
			} else {
				c.Value = &Unknown{Type: NoType, IsZero: true}
			}
		}
	}
}
