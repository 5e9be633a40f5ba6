package interp

import (
	"go/token"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// LapsUsual bounds a loop whose limit is a setting with a default.
const LapsUsual = 16

// A Loop is one execution of a for statement.
type Loop struct {
	Body *ir.Block
	Pos  finding.Position
	// Counted is true if it has a counter or ranges over a collection, and Tested if it has a condition.
	Counted, Tested bool
	Laps            int
	// Idle counts the laps since it was last parked, and Parked how often that was.
	Idle, Parked int
	// Spinning is true if its last lap did not block.
	Spinning        bool
	Waits, BlindOps int
	// began is when it was entered.
	began Time
	// cut is true in a last lap that stands for all the rest, and written holds what that assigns.
	cut     bool
	written []*Cell
}

func (g *Goroutine) newLoop(body *ir.Block, pos finding.Position) *Loop {
	return &Loop{Body: body, Pos: pos, Waits: g.Waits, BlindOps: g.BlindOps, began: g.Now}
}

// runLap runs the body once, and reports whether the loop is over, and how.
func (g *Goroutine) runLap(l *Loop, label string) (result flow, over bool) {
	result = g.block(l.Body, l)
	if result.op == 0 || result.op == token.CONTINUE && (result.label == "" || result.label == label) {
		return flow{}, !g.endLap(l)
	}
	if g.written == &l.written {
		g.written = nil
	}
	return broken(result, label), true
}

// endLap ends a lap, and reports whether there may be another.
func (g *Goroutine) endLap(l *Loop) bool {
	g.Spend(1)
	l.Laps++
	l.Idle++
	l.Spinning = g.Waits == l.Waits
	if l.cut {
		g.forgetLaps(l)
		return false
	}
	return g.oracle.GoesRound(g, l)
}

// CutShort makes the next lap the loop's last. Whatever the laps that are left out could change is then unknown.
func (g *Goroutine) CutShort(l *Loop) {
	if l.cut = true; g.written == nil {
		g.written = &l.written
	}
}

func (g *Goroutine) forgetLaps(l *Loop) {
	if g.written == &l.written {
		g.written = nil
	}
	ir.Inspect(l.Body, func(n ir.Node) bool {
		if assign, ok := n.(*ir.Assign); ok {
			for _, left := range assign.Left {
				l.written = append(l.written, g.PeekPlace(left))
				g.forgetElements(left)
			}
		}
		_, isExpr := n.(ir.Expr)
		return !isExpr
	})
	forget(l.written)
	if g.Now.At > l.began.At {
		g.TakeUnknownTime(ir.Site{Pos: l.Pos, Text: "a long loop"})
	}
}

// forgetElements allows for the elements that the laps which are left out would have assigned, if place is one.
func (g *Goroutine) forgetElements(place ir.Expr) {
	index, ok := place.(*ir.Index)
	if !ok || g.PeekPlace(index.X) == nil {
		return
	}
	switch x := Unwrap(g.PeekPlace(index.X).Value).(type) {
	case *Map:
		x.Open = true
	case *Slice:
		forget(x.Cells)
	}
}

// forget makes the numbers and texts in the variables unknown, and their slices open.
func forget(cells []*Cell) {
	for _, c := range cells {
		if c == nil {
			continue
		}
		switch x := Unwrap(c.Value).(type) {
		case Scalar:
			c.Value = NewUnknown(&ir.Type{Kind: x.Kind})
		case *Unknown:
			if x.Type.IsScalar() {
				c.Value = NewUnknown(x.Type)
			}
		case *Slice:
			c.Value = &Slice{Cells: x.Cells, Open: true}
		}
	}
}

func (g *Goroutine) forLoop(s *ir.For) flow {
	l := g.newLoop(s.Body, s.Pos)
	l.Tested = s.Cond != nil
	l.Counted = l.Tested && s.Post != nil
	for g.goesOn(l, s.Cond) {
		laps := l.Laps
		if result, over := g.runLap(l, s.Label); over {
			if s.Cond == nil && l.Laps > laps {
				// The oracle has ended it, in place of whatever return it holds.
				g.giveUnknownResults()
			}
			return result
		}
		for _, slot := range s.Vars {
			g.Frame().Slots[slot] = &Cell{Value: g.slot(slot).Value}
		}
		if s.Post != nil {
			g.stmt(s.Post)
		}
	}
	return flow{}
}

// goesOn tests a loop's condition.
func (g *Goroutine) goesOn(l *Loop, cond ir.Expr) bool {
	if cond == nil {
		return true
	}
	g.Testing = l
	v := g.eval(cond)
	g.Testing = nil
	u, ok := Unwrap(v).(*Unknown)
	if !ok {
		truth, _ := TruthOf(v)
		return truth
	}
	g.BlindOps++
	return g.oracle.Repeats(g, l, u)
}

func (g *Goroutine) ranges(s *ir.Range) flow {
	l := g.newLoop(s.Body, s.Pos)
	l.Counted = s.Over != ir.Chan
	var result flow
	over := false
	yield := func(values ...Value) bool {
		for i, place := range []ir.Expr{s.Key, s.Value} {
			if place != nil {
				g.assign([]ir.Expr{place}, values[min(i, len(values)):])
			}
		}
		result, over = g.runLap(l, s.Label)
		return !over
	}
	subject := g.eval(s.X)
	switch s.Over {
	case ir.Chan:
		for more := true; more; {
			g.Testing = l
			v, ok := g.Receive(subject, s.KeyType, s.Pos)
			g.Testing = nil
			more = ok && yield(v)
		}
	case ir.Int:
		n, known := DefaultInt(subject)
		if IsUnknown(subject) {
			n.Int = min(n.Int, LapsUsual)
			if !known || n.Int == 0 && !g.oracle.KeepsDefaults() {
				n.Int = 1
			}
		}
		for i := int64(0); i < n.Int && yield(Int(i)); i++ {
			continue
		}
	case ir.Function:
		g.iterate(s, subject, func(values []Value) bool { return !over && yield(values...) })
	default:
		g.rangeCollection(s, subject, yield)
	}
	return result
}

// iterate runs a range over a function. The body belongs to the frame of the loop, not to the iterator's.
func (g *Goroutine) iterate(s *ir.Range, iterator Value, yield func([]Value) bool) {
	if IsUnknown(iterator) {
		yield([]Value{NewUnknown(s.KeyType), NewUnknown(s.ValueType)})
		return
	}
	owner := g.Frame()
	g.Apply(iterator, &Native{Run: func(caller *Goroutine, args []Value, _ *ir.Call) Value {
		depth := len(caller.Frames)
		caller.Frames = append(caller.Frames, owner)
		defer func() { caller.Frames = caller.Frames[:depth] }()
		return Bool(caller == g && yield(args))
	}})
}

func (g *Goroutine) rangeCollection(s *ir.Range, subject Value, yield func(...Value) bool) {
	var keys []Value
	var cells []*Cell
	subject = Unwrap(subject)
	if p, ok := subject.(*Cell); ok {
		subject = Unwrap(p.Value)
	}
	switch x := subject.(type) {
	case nil:
		return
	case Scalar:
		for i, r := range x.Text {
			if !yield(Int(i), Int(int(r))) {
				break
			}
		}
		return
	case *Slice:
		cells = x.Cells
		if len(cells) == 0 && !x.Open {
			return
		}
	case *Map:
		keys, cells = slices.Clone(x.Keys), slices.Clone(x.Cells)
		if len(cells) == 0 && !x.Open {
			return
		}
	case *Unknown:
		// What the program has stored in it under keys of its own comes out again.
		for _, f := range x.Struct().Fields {
			if !IsUnknown(f.Cell.Value) {
				keys, cells = append(keys, NewUnknown(s.KeyType)), append(cells, f.Cell)
			}
		}
		if empty, _ := TruthOf(Equal(x, nil)); empty || len(cells) == 0 && x.HasDefault && x.Default == nil && g.oracle.KeepsDefaults() {
			return
		}
		if len(cells) == 0 {
			yield(x.Part("key", s.KeyType), x.Part("[]", s.ValueType))
			return
		}
	}
	if len(cells) == 0 {
		yield(NewUnknown(s.KeyType), NewUnknown(s.ValueType))
	}
	for i, c := range cells {
		var key Value = Int(i)
		if keys != nil {
			key = keys[i]
		}
		if !yield(key, g.Load(c)) {
			return
		}
	}
}

// Loops returns the loops that g is in, innermost first.
func (g *Goroutine) Loops() []*Loop {
	var loops []*Loop
	if g.Testing != nil {
		loops = append(loops, g.Testing)
	}
	for _, f := range slices.Backward(g.Frames) {
		for _, c := range slices.Backward(f.Cursors) {
			if c.Loop != nil {
				loops = append(loops, c.Loop)
			}
		}
	}
	return loops
}

// counting reports whether g is in a timed loop that will end by its counter.
func (g *Goroutine) counting() bool {
	loops := g.Loops()
	return g.timing && len(loops) > 0 && loops[0].Counted
}

// forgetPolls takes back the time of a loop that has polled as often as is followed. Its timer is
// then no delay and no bound: the loop is waiting for something of unknown length.
func (g *Goroutine) forgetPolls(t *Timer) bool {
	loops := g.Loops()
	if g.Fired[t.Pos] < MaxPolls || len(loops) == 0 {
		return false
	}
	g.Now = loops[0].began
	g.TakeUnknownTime(ir.Site{Pos: loops[0].Pos, Text: "a loop that polls"})
	return true
}
