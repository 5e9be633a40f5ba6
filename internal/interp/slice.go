package interp

import "github.com/gracelint/gracelint/internal/ir"

const (
	// MaxSliceLength is the length past which a slice is left open.
	MaxSliceLength = 4096
	// Longer slices are left unknown when they are made, since they hold only data.
	maxMadeLength = 256
)

// A Slice is a slice or an array. If it is open, unknown elements follow the known ones.
type Slice struct {
	Cells []*Cell
	Open  bool

	array bool
	// backing holds Cells and then the room that it is sure to have. It is nil if there is none.
	backing []*Cell
	// roomy is true if it may have more room than that, as the runtime rounds sizes up.
	roomy bool
	// appended is the first element that an append has put past that room.
	appended *Cell
}

// SliceOf returns a slice with no room to spare.
func SliceOf(values ...Value) *Slice {
	l := &Slice{Cells: make([]*Cell, len(values))}
	for i, v := range values {
		l.Cells[i] = &Cell{Value: v}
	}
	return l
}

// Elements returns the known elements of a slice, and whether there may be more.
func Elements(v Value) (values []Value, open bool) {
	switch x := Unwrap(v).(type) {
	case nil:
		return nil, false
	case *Slice:
		for _, c := range x.Cells {
			values = append(values, c.Value)
		}
		return values, x.Open
	}
	return nil, true
}

func makeSlice(elem *ir.Type, length, room int64) *Slice {
	backing := make([]*Cell, room)
	for i := range backing {
		backing[i] = &Cell{Value: Zero(elem)}
	}
	return &Slice{Cells: backing[:length:length], backing: backing}
}

// madeSlice returns make([]elem, length, room).
func madeSlice(elem *ir.Type, length int64, room Value) *Slice {
	n, known := Unwrap(room).(Scalar)
	if known && n.Int <= maxMadeLength {
		return makeSlice(elem, length, max(n.Int, length))
	}
	l := makeSlice(elem, length, length)
	l.roomy = true
	return l
}

func (l *Slice) all() []*Cell {
	if len(l.backing) < len(l.Cells) {
		return l.Cells
	}
	return l.backing
}

func capacity(v Value) Value {
	switch x := Unwrap(v).(type) {
	case nil:
		return Int(0)
	case *Slice:
		if !x.Open && !x.roomy {
			return Int(len(x.all()))
		}
	case *Chan:
		if x.Cap != MaxSliceLength {
			return Int(x.Cap)
		}
	}
	return NewUnknown(IntType)
}

// copyCells returns that many new variables, the first of which hold copies of cells.
func (m *Machine) copyCells(cells []*Cell, count int) []*Cell {
	m.Charge(count / 4)
	copied := make([]*Cell, count)
	for i := range copied {
		copied[i] = &Cell{}
		if i < len(cells) {
			copied[i].Value = m.copyValue(cells[i].Value)
		}
	}
	return copied
}

// Append returns append(to, more...). With spread, more is one slice.
func (g *Goroutine) Append(to Value, more []Value, spread bool) Value {
	base, ok := Unwrap(to).(*Slice)
	if !ok {
		base = &Slice{Open: Unwrap(to) != nil}
	}
	open := base.Open
	if spread && len(more) == 1 {
		values, alsoOpen := Elements(more[0])
		more, open = make([]Value, len(values)), open || alsoOpen
		for i, v := range values {
			more[i] = g.copyValue(v)
		}
	}
	if len(more) == 0 && !open {
		return to
	}
	have := len(base.Cells)
	if have+len(more) > MaxSliceLength {
		more, open = more[:max(MaxSliceLength-have, 0)], true
	}
	g.Spend(1 + len(more))
	need := have + len(more)
	result := &Slice{Open: open, backing: base.all(), roomy: base.roomy}
	if need > len(result.backing) {
		g.grow(base, result, need)
	}
	result.Cells = result.backing[:need:need]
	for i, v := range more {
		g.Store(result.Cells[have+i], v)
	}
	return result
}

// grow gives result a new array. The runtime at least doubles a small one.
func (g *Goroutine) grow(base, result *Slice, need int) {
	room := need
	if old := len(base.all()); old < maxMadeLength {
		room = max(need, 2*old)
	} else {
		room += old / 4
	}
	result.backing, result.roomy = g.copyCells(base.Cells, room), true
	for _, spare := range result.backing[need:] {
		spare.Value = &Unknown{Type: NoType, IsZero: true}
	}
	if base.roomy && base.appended != nil {
		// Whether this append writes over the last one depends on room that is not known.
		base.appended.Value = NewUnknown(NoType)
	}
	base.appended = result.backing[len(base.Cells)]
}

func (g *Goroutine) copyElements(args []Value) Value {
	to, ok := Unwrap(args[0]).(*Slice)
	if !ok || len(args) < 2 {
		return NewUnknown(IntType)
	}
	from, open := Elements(args[1])
	for i, c := range to.Cells {
		if i < len(from) {
			g.Store(c, g.CopyOf(from[i]))
		} else if open {
			g.Store(c, NewUnknown(NoType))
		}
	}
	if open || to.Open {
		return NewUnknown(IntType)
	}
	return Int(min(len(from), len(to.Cells)))
}

func (g *Goroutine) slice(e *ir.SliceOf) Value {
	v := Unwrap(g.place(e.X).Value)
	if p, ok := v.(*Cell); ok {
		v = Unwrap(p.Value)
	}
	bound := func(e ir.Expr, otherwise Value) (int, bool) {
		if e != nil {
			otherwise = g.eval(e)
		}
		n, known := Unwrap(otherwise).(Scalar)
		return int(n.Int), known
	}
	from, okFrom := bound(e.Low, Int(0))
	to, okTo := bound(e.High, length(v))
	within := func(n int) bool { return okFrom && okTo && 0 <= from && from <= to && to <= n }
	switch x := v.(type) {
	case nil:
		return nil
	case Scalar:
		if within(len(x.Text)) {
			x.Text = x.Text[from:to]
			return x
		}
	case *Slice:
		all := x.all()
		if limit, known := bound(e.Max, Int(len(all))); within(len(all)) && (!x.Open || to <= len(x.Cells)) {
			if !known || limit < to || limit > len(all) {
				limit = to
			}
			return &Slice{Cells: all[from:to:to], backing: all[from:limit], roomy: x.roomy && e.Max == nil || !known}
		}
		return &Slice{Cells: x.Cells[min(max(from, 0), len(x.Cells)):], Open: true}
	case *Unknown:
		if x.Type.Kind == ir.Array {
			// What is written through the slice cannot be told from the array.
			x.Body, x.parts = nil, nil
		}
		return x.Part("[:]", e.Type)
	}
	return NewUnknown(e.Type)
}
