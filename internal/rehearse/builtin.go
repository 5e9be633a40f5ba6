package rehearse

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
)

// A slice that grows past this is left open.
const maxListLength = 4096

func (g *goroutine) builtin(e *ir.Builtin, args []value) value {
	if e.Name == "recover" {
		return g.recover()
	}
	if e.Name == "make" {
		return makeValue(e, args)
	}
	if len(args) == 0 {
		return newUnknown(e.Type)
	}
	switch e.Name {
	case "len":
		return length(args[0])
	case "append":
		return g.append(args[0], args[1:], e.Spread)
	case "close":
		g.close(channelOf(args[0]))
	case "panic":
		g.panic(Site{Pos: e.Pos, Text: "panic", In: g.frame().fn.Name}, args)
	case "copy":
		g.copyElements(args)
	case "delete":
		if t, ok := plain(args[0]).(*table); ok && len(args) == 2 {
			g.delete(t, args[1])
		}
	case "clear":
		clearElements(args[0])
	case "min", "max":
		pick := slices.MinFunc[[]scalar]
		if e.Name == "max" {
			pick = slices.MaxFunc[[]scalar]
		}
		return lift(e.Type, func(s ...scalar) value { return pick(s, compareScalars) }, args...)
	}
	return newUnknown(e.Type)
}

func makeValue(e *ir.Builtin, args []value) value {
	var size value = integer(0)
	if len(args) > 0 {
		size = args[0]
	}
	n, known := plain(size).(scalar)
	switch e.Type.Kind {
	case ir.Map:
		return &table{}
	case ir.Chan:
		if !known {
			n.n = maxListLength
		}
		return &channel{room: n.n, made: e.Pos}
	case ir.Slice:
		if known && n.n <= maxMadeLength {
			return zeroList(e.Type.Elem, n.n)
		}
	}
	return newUnknown(e.Type)
}

func length(v value) value {
	switch x := plain(v).(type) {
	case nil:
		return integer(0)
	case scalar:
		return integer(len(x.s))
	case *list:
		if !x.open {
			return integer(len(x.cells))
		}
		return usually(intType, integer(max(len(x.cells), 1)))
	case *table:
		if !x.open {
			return integer(len(x.keys))
		}
	case *channel:
		return integer(len(x.buffer))
	case *unknown:
		return x.ask(question{op: "len"}, func() *unknown {
			n := newUnknown(intType)
			if x.hasUsual {
				n = usually(intType, length(x.usual))
			}
			// len(s) == 0 and s == "" are one question.
			if empty, ok := equal(x, nil).(*unknown); ok {
				n.questions = map[question]*unknown{{op: "=="}: empty}
			}
			return n
		})
	}
	return newUnknown(intType)
}

func (g *goroutine) append(to value, more []value, spread bool) value {
	values, open := elements(to)
	if spread && len(more) == 1 {
		var alsoOpen bool
		more, alsoOpen = elements(more[0])
		open = open || alsoOpen
	}
	values = append(values, more...)
	if len(values) == 0 && !open {
		return to
	}
	if len(values) > maxListLength {
		values, open = values[:maxListLength], true
	}
	g.spend(len(values))
	result := listOf(values...)
	result.open = open
	return result
}

func (g *goroutine) copyElements(args []value) {
	to, ok := plain(args[0]).(*list)
	if !ok || len(args) < 2 {
		return
	}
	from, open := elements(args[1])
	for i, c := range to.cells {
		if i < len(from) {
			c.v = g.copyOf(from[i])
		} else if open {
			c.v = newUnknown(noType)
		}
	}
}

func (g *goroutine) delete(t *table, key value) {
	if i, _ := g.find(t, key); i >= 0 {
		t.keys, t.cells = slices.Delete(t.keys, i, i+1), slices.Delete(t.cells, i, i+1)
	}
}

func clearElements(v value) {
	switch x := plain(v).(type) {
	case *table:
		*x = table{}
	case *list:
		for _, c := range x.cells {
			c.v = &unknown{typ: noType, isZero: true}
		}
	}
}
