package rehearse

import "slices"

// Lists and maps of hooks are reversed, joined and sorted.
func init() {
	register("slices", models{
		"Backward": func(c *call) value { return iterator(c.arg(0), slices.Backward[[]value], true) },
		"All":      func(c *call) value { return iterator(c.arg(0), slices.All[[]value], true) },
		"Values":   func(c *call) value { return iterator(c.arg(0), slices.All[[]value], false) },
		"Clone":    func(c *call) value { return c.append(nil, c.args, true) },
		"Reverse": func(c *call) value {
			if l, ok := plain(c.arg(0)).(*list); ok {
				values, _ := elements(l)
				for i, v := range slices.Backward(values) {
					l.cells[len(values)-1-i].v = v
				}
			}
			return nil
		},
		"Concat": func(c *call) value {
			var all value
			for _, part := range c.args {
				all = c.append(all, []value{part}, true)
			}
			return all
		},
		"Contains": func(c *call) value {
			values, open := elements(c.arg(0))
			found := boolean(false)
			for _, v := range values {
				found = or(found, equal(v, c.arg(1)))
			}
			if open {
				return or(found, newUnknown(boolType))
			}
			return found
		},
		"SortFunc": sortByFunc, "SortStableFunc": sortByFunc, "Sort": sortByValue,
	})
	register("maps", models{"Copy": copyEntries})
	register("sort", models{"Slice": sortByIndex, "SliceStable": sortByIndex, "Sort": sortByMethods, "Stable": sortByMethods, "Ints": sortByValue, "Strings": sortByValue})
}

func iterator[S ~func(func(int, value) bool)](over value, order func([]value) S, withIndex bool) value {
	values, open := elements(over)
	if open && len(values) == 0 {
		return newUnknown(funcType)
	}
	return &native{holds: values, run: func(c *call) value {
		for i, v := range order(values) {
			args := []value{v}
			if withIndex {
				args = []value{integer(i), v}
			}
			if more, _ := truthOf(c.apply(c.arg(0), args...)); !more {
				break
			}
		}
		return nil
	}}
}

// Hooks are often sorted by priority, and their order is what a shutdown is about.
const maxSorted = 32

// sortList sorts by insertion, which is stable and needs only neighbours compared.
func sortList(v value, before func(l *list, i, j int) value) value {
	l, ok := plain(v).(*list)
	if !ok || len(l.cells) > maxSorted {
		return nil
	}
	for i := range l.cells {
		for j := i; j > 0; j-- {
			if truth, _ := truthOf(before(l, j, j-1)); !truth {
				break
			}
			l.cells[j].v, l.cells[j-1].v = l.cells[j-1].v, l.cells[j].v
		}
	}
	return nil
}

func sortByValue(c *call) value {
	return sortList(c.arg(0), func(l *list, i, j int) value { return less(l.cells[i].v, l.cells[j].v) })
}

func sortByIndex(c *call) value {
	return sortList(c.arg(0), func(_ *list, i, j int) value { return c.apply(c.arg(1), integer(i), integer(j)) })
}

func sortByFunc(c *call) value {
	return sortList(c.arg(0), func(l *list, i, j int) value {
		return less(c.apply(c.arg(1), l.cells[i].v, l.cells[j].v), integer(0))
	})
}

func sortByMethods(c *call) value {
	subject, reversed := c.arg(0), false
	if u, ok := plain(subject).(*unknown); ok && u.from == "sort.Reverse" && len(u.holds) > 0 {
		subject, reversed = u.holds[0], true
	}
	return sortList(subject, func(_ *list, i, j int) value {
		if reversed {
			i, j = j, i
		}
		before, _ := c.callMethod(subject, "Less", c.Pos, integer(i), integer(j))
		return before
	})
}

func copyEntries(c *call) value {
	to, ok := plain(c.arg(0)).(*table)
	if !ok {
		return c.opaque()
	}
	from, known := plain(c.arg(1)).(*table)
	if !known {
		to.open = to.open || plain(c.arg(1)) != nil
		return nil
	}
	to.open = to.open || from.open
	for i, key := range from.keys {
		entry, _ := c.goroutine.entry(to, key, anyType, true)
		c.store(entry, c.load(from.cells[i]))
	}
	return nil
}
