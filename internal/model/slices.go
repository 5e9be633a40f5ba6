package model

import "github.com/gracelint/gracelint/internal/interp"

// A search is one question and not a guess for each element, and the real sorts use reflection.
func init() {
	register("slices", models{
		"Contains": contains,
		"SortFunc": sortByFunc, "SortStableFunc": sortByFunc, "Sort": sortByValue,
	})
	register("sort", models{"Slice": sortByIndex, "SliceStable": sortByIndex, "Sort": sortByMethods, "Stable": sortByMethods, "Ints": sortByValue, "Strings": sortByValue})
}

func contains(c *call) interp.Value {
	values, open := interp.Elements(c.arg(0))
	found, allUnknown := interp.Bool(false), interp.IsUnknown(c.arg(1))
	for _, v := range values {
		found, allUnknown = interp.Or(found, interp.Equal(v, c.arg(1))), allUnknown && interp.IsUnknown(v)
	}
	if open {
		found = interp.Or(found, interp.NewUnknown(interp.BoolType))
	}
	if u, ok := found.(*interp.Unknown); ok && allUnknown && !u.HasDefault {
		// Such a list mostly holds exceptions, and an item that is filtered out would hide the code that uses it.
		return &interp.Unknown{Type: interp.BoolType, Default: interp.Bool(false), HasDefault: true, Assumed: true}
	}
	return found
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
