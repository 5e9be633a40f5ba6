package interp

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
)

// A Map is a map, in order of insertion. If it is open, it may have more keys.
type Map struct {
	Keys  []Value
	Cells []*Cell
	Open  bool

	// plain gives the index of each of the first keys, for as long as those are all scalars.
	plain map[Scalar]int
}

// A map with fewer keys is searched one by one.
const minIndexed = 16

// findPlain looks a scalar up among the indexed keys. If it is not there, next is the first key that is left to compare.
func (t *Map) findPlain(key Value) (index, next int) {
	s, ok := key.(Scalar)
	if !ok || s.Kind == ir.Float || len(t.Keys) < minIndexed {
		return -1, 0
	}
	if t.plain == nil {
		t.plain = map[Scalar]int{}
	}
	for _, k := range t.Keys[len(t.plain):] {
		k, ok := k.(Scalar)
		k.Origin = Origin{}
		if _, twice := t.plain[k]; !ok || twice || k.Kind == ir.Float {
			break
		}
		t.plain[k] = len(t.plain)
	}
	s.Origin = Origin{}
	if i, found := t.plain[s]; found {
		return i, 0
	}
	return -1, len(t.plain)
}

// Find returns the index of a key in a map, or -1. Unsure is true if an unknown may be that key.
func (g *Goroutine) Find(t *Map, key Value) (index int, unsure bool) {
	index, next := t.findPlain(key)
	if index >= 0 {
		return index, false
	}
	g.Spend((len(t.Keys) - next) / 4)
	for i, k := range t.Keys[next:] {
		if IsUnknown(k) && IsUnknown(key) && Unwrap(k) != Unwrap(key) {
			// To ask about each pair of unknowns would fill the memory.
			unsure = true
			continue
		}
		if isBoxed(k) != isBoxed(key) && !IsUnknown(k) && !IsUnknown(key) && !isGeneric(k) && !isGeneric(key) {
			continue
		}
		same, known := TruthOf(Equal(k, key))
		if same {
			return next + i, false
		}
		unsure = unsure || !known
	}
	return -1, unsure || t.Open
}

// Entry returns the variable of t[key], and whether the key is there. With add, it adds the key.
func (g *Goroutine) Entry(t *Map, key Value, elem *ir.Type, add bool) (*Cell, Value) {
	if usual, ok := DefaultOf(key); ok && IsUnknown(key) && !IsZero(usual) && g.oracle.KeepsDefaults() {
		key = usual
	}
	i, unsure := g.Find(t, key)
	if i < 0 && unsure && !add {
		i = g.oracle.Lookup(g, t, key)
	}
	switch {
	case i >= 0:
		return t.Cells[i], Bool(true)
	case add:
		t.Keys, t.Cells = append(t.Keys, key), append(t.Cells, &Cell{})
		return t.Cells[len(t.Cells)-1], Bool(true)
	case unsure:
		found := NewUnknown(BoolType)
		if !t.Open && !slices.ContainsFunc(t.Keys, func(k Value) bool { return !IsUnknown(k) }) {
			// Keys that were each made anew are taken to differ.
			found.Default, found.HasDefault, found.Assumed = Bool(false), true, true
		}
		return &Cell{Value: NewUnknown(elem)}, found
	}
	return &Cell{Value: Zero(elem)}, Bool(false)
}

// Delete removes a key that is known to be in the map.
func (g *Goroutine) Delete(t *Map, key Value) {
	if i, _ := g.Find(t, key); i >= 0 {
		t.Keys, t.Cells, t.plain = slices.Delete(t.Keys, i, i+1), slices.Delete(t.Cells, i, i+1), nil
	}
}
