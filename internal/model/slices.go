package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
)

// Lists and maps of hooks are reversed, joined and sorted.
func init() {
	register("slices", models{
		"Backward": func(c *call) interp.Value { return iterator(c.arg(0), slices.Backward[[]interp.Value], true) },
		"All":      func(c *call) interp.Value { return iterator(c.arg(0), slices.All[[]interp.Value], true) },
		"Values":   func(c *call) interp.Value { return iterator(c.arg(0), slices.All[[]interp.Value], false) },
		"Clone":    func(c *call) interp.Value { return c.Append(nil, c.args, true) },
		"Reverse": func(c *call) interp.Value {
			if l, ok := interp.Unwrap(c.arg(0)).(*interp.Slice); ok {
				values, _ := interp.Elements(l)
				for i, v := range slices.Backward(values) {
					l.Cells[len(values)-1-i].Value = v
				}
			}
			return nil
		},
		"Concat": func(c *call) interp.Value {
			var all interp.Value
			for _, part := range c.args {
				all = c.Append(all, []interp.Value{part}, true)
			}
			return all
		},
		"Contains": func(c *call) interp.Value {
			values, open := interp.Elements(c.arg(0))
			found := interp.Bool(false)
			for _, v := range values {
				found = interp.Or(found, interp.Equal(v, c.arg(1)))
			}
			if open {
				return interp.Or(found, interp.NewUnknown(interp.BoolType))
			}
			return found
		},
		"SortFunc": sortByFunc, "SortStableFunc": sortByFunc, "Sort": sortByValue,
	})
	register("maps", models{"Copy": copyEntries})
	register("sort", models{"Slice": sortByIndex, "SliceStable": sortByIndex, "Sort": sortByMethods, "Stable": sortByMethods, "Ints": sortByValue, "Strings": sortByValue})
}

func iterator[S ~func(func(int, interp.Value) bool)](over interp.Value, order func([]interp.Value) S, withIndex bool) interp.Value {
	values, open := interp.Elements(over)
	if open && len(values) == 0 {
		return interp.NewUnknown(interp.FuncType)
	}
	return &interp.Native{Holds: values, Run: native(func(c *call) interp.Value {
		for i, v := range order(values) {
			args := []interp.Value{v}
			if withIndex {
				args = []interp.Value{interp.Int(i), v}
			}
			if more, _ := interp.TruthOf(c.Apply(c.arg(0), args...)); !more {
				break
			}
		}
		return nil
	})}
}

// Hooks are often sorted by priority, and their order is what a shutdown is about.
const maxSorted = 32

// sortList sorts by insertion, which is stable and needs only neighbours compared.
func sortList(v interp.Value, before func(l *interp.Slice, i, j int) interp.Value) interp.Value {
	l, ok := interp.Unwrap(v).(*interp.Slice)
	if !ok || len(l.Cells) > maxSorted {
		return nil
	}
	for i := range l.Cells {
		for j := i; j > 0; j-- {
			if truth, _ := interp.TruthOf(before(l, j, j-1)); !truth {
				break
			}
			l.Cells[j].Value, l.Cells[j-1].Value = l.Cells[j-1].Value, l.Cells[j].Value
		}
	}
	return nil
}

func sortByValue(c *call) interp.Value {
	return sortList(c.arg(0), func(l *interp.Slice, i, j int) interp.Value { return interp.Less(l.Cells[i].Value, l.Cells[j].Value) })
}

func sortByIndex(c *call) interp.Value {
	return sortList(c.arg(0), func(_ *interp.Slice, i, j int) interp.Value { return c.Apply(c.arg(1), interp.Int(i), interp.Int(j)) })
}

func sortByFunc(c *call) interp.Value {
	return sortList(c.arg(0), func(l *interp.Slice, i, j int) interp.Value {
		return interp.Less(c.Apply(c.arg(1), l.Cells[i].Value, l.Cells[j].Value), interp.Int(0))
	})
}

func sortByMethods(c *call) interp.Value {
	subject, reversed := c.arg(0), false
	if u, ok := interp.Unwrap(subject).(*interp.Unknown); ok && u.Callee == "sort.Reverse" && len(u.Args) > 0 {
		subject, reversed = u.Args[0], true
	}
	return sortList(subject, func(_ *interp.Slice, i, j int) interp.Value {
		if reversed {
			i, j = j, i
		}
		before, _ := c.CallMethod(subject, "Less", c.Pos, interp.Int(i), interp.Int(j))
		return before
	})
}

func copyEntries(c *call) interp.Value {
	to, ok := interp.Unwrap(c.arg(0)).(*interp.Map)
	if !ok {
		return c.opaque()
	}
	from, known := interp.Unwrap(c.arg(1)).(*interp.Map)
	if !known {
		to.Open = to.Open || interp.Unwrap(c.arg(1)) != nil
		return nil
	}
	to.Open = to.Open || from.Open
	for i, key := range from.Keys {
		entry, _ := c.Goroutine.Entry(to, key, interp.AnyType, true)
		c.Store(entry, c.Load(from.Cells[i]))
	}
	return nil
}
