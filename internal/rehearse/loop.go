package rehearse

import (
	"go/token"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// A loop that has not ended after this many laps is parked. How many depends on what a lap does.
const (
	// lapsBlind is for a lap that only polls, or calls what cannot be followed.
	lapsBlind = 3
	// lapsTested is for the same with a condition, which may be counting something down.
	lapsTested = 32
	// lapsWaiting is for a lap that blocks.
	lapsWaiting = 100
	// lapsKnown is for a lap that only computes, and for all laps of a loop with a counter.
	lapsKnown = 2048
	// lapsUsual bounds a loop whose limit is a setting with a default.
	lapsUsual = 16
)

// A loop is one execution of a for statement.
type loop struct {
	body *ir.Block
	pos  finding.Position
	// counted is true if it has a counter or ranges over a collection; tested if it has a condition.
	counted, tested bool
	laps            int
	// idle counts the laps since it was last parked, and parked how often that was.
	idle, parked int
	// spinning is true if its last lap did not block.
	spinning     bool
	waits, blind int
	// began is when it was entered.
	began stamp
}

func (g *goroutine) newLoop(body *ir.Block, pos finding.Position) *loop {
	return &loop{body: body, pos: pos, waits: g.waits, blind: g.blind, began: g.now}
}

// runLap runs the body once, and reports whether the loop is over, and how.
func (g *goroutine) runLap(l *loop, label string) (result flow, over bool) {
	result = g.block(l.body, l)
	if result.op == 0 || result.op == token.CONTINUE && (result.label == "" || result.label == label) {
		return flow{}, !g.lap(l)
	}
	return broken(result, label), true
}

// lap ends a lap, and reports whether there may be another.
func (g *goroutine) lap(l *loop) bool {
	g.spend(1)
	l.laps++
	l.idle++
	l.spinning = g.waits == l.waits
	limit := lapsKnown
	switch {
	case l.counted:
		g.lapsRun[l.body]++
		if g.lapsRun[l.body] > lapsKnown && l.laps > lapsUsual {
			g.hedged = true
			return false
		}
		return true
	case !l.spinning:
		limit = lapsWaiting
	case g.blind != l.blind && l.tested:
		limit = lapsTested
	case g.blind != l.blind:
		limit = lapsBlind
	}
	if l.idle >= limit && l.tested && l.spinning && !g.signalled && g.ahead().Has(reach.Serves) {
		// It works through data that is not known, and must end for the server to start.
		return false
	}
	if l.idle >= limit {
		g.park(l)
		l.idle = max(limit-lapsBlind, 0)
	}
	l.waits, l.blind = g.waits, g.blind
	return true
}

// park sets a loop aside until the signal may have changed its mind.
func (g *goroutine) park(l *loop) {
	l.parked++
	g.await(&wait{pos: l.pos, parked: l, opaque: l.tested || reach.CanLeave(l.body)})
}

func (g *goroutine) loop(s *ir.For) flow {
	l := g.newLoop(s.Body, s.Pos)
	l.tested = s.Cond != nil
	l.counted = l.tested && s.Post != nil
	for g.goesOn(l, s.Cond) {
		if result, over := g.runLap(l, s.Label); over {
			return result
		}
		for _, slot := range s.Vars {
			g.frame().slots[slot] = &cell{v: g.slot(slot).v}
		}
		if s.Post != nil {
			g.stmt(s.Post)
		}
	}
	return flow{}
}

// goesOn tests a loop's condition. An unknown one goes once round.
func (g *goroutine) goesOn(l *loop, cond ir.Expr) bool {
	if cond == nil {
		return true
	}
	g.testing = l
	v := g.eval(cond)
	g.testing = nil
	u, ok := plain(v).(*unknown)
	if !ok {
		truth, _ := truthOf(v)
		return truth
	}
	g.blind++
	usual, hasUsual := truthOf(u.usual)
	hasUsual = hasUsual && !u.assumed
	switch {
	case u.firm && !usual:
		return false
	case l.laps == 0:
		return usual || !hasUsual || !g.scenario.DefaultsFirst
	case l.counted && hasUsual:
		return usual && l.laps < lapsUsual
	case g.signalled:
		g.now.atLeast = g.now.atLeast || !l.spinning
	case !l.counted && g.holds(l.pos):
		g.park(l)
	}
	return false
}

func (g *goroutine) ranges(s *ir.Range) flow {
	l := g.newLoop(s.Body, s.Pos)
	l.counted = s.Over != ir.Chan
	var result flow
	over := false
	yield := func(values ...value) bool {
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
			g.testing = l
			v, ok := g.receive(subject, s.KeyType, s.Pos)
			g.testing = nil
			more = ok && yield(v)
		}
	case ir.Int:
		n, known := usualNumber(subject)
		if isUnknown(subject) {
			n.n = min(n.n, lapsUsual)
			if !known || n.n == 0 && !g.scenario.DefaultsFirst {
				n.n = 1
			}
		}
		for i := int64(0); i < n.n && yield(integer(i)); i++ {
			continue
		}
	case ir.Function:
		g.iterate(s, subject, func(values []value) bool { return !over && yield(values...) })
	default:
		g.rangeCollection(s, subject, yield)
	}
	return result
}

// iterate runs a range over a function. The body belongs to the frame of the loop, not to the iterator's.
func (g *goroutine) iterate(s *ir.Range, iterator value, yield func([]value) bool) {
	if isUnknown(iterator) {
		yield([]value{newUnknown(s.KeyType), newUnknown(s.ValueType)})
		return
	}
	owner := g.frame()
	g.apply(iterator, &native{run: func(c *call) value {
		depth := len(c.frames)
		c.frames = append(c.frames, owner)
		defer func() { c.frames = c.frames[:depth] }()
		return boolean(c.goroutine == g && yield(c.args))
	}})
}

func (g *goroutine) rangeCollection(s *ir.Range, subject value, yield func(...value) bool) {
	var keys []value
	var cells []*cell
	subject = plain(subject)
	if p, ok := subject.(*cell); ok {
		subject = plain(p.v)
	}
	switch x := subject.(type) {
	case nil:
		return
	case scalar:
		for i, r := range x.s {
			if !yield(integer(i), integer(int(r))) {
				break
			}
		}
		return
	case *list:
		cells = x.cells
		if len(cells) == 0 && !x.open {
			return
		}
	case *table:
		keys, cells = slices.Clone(x.keys), slices.Clone(x.cells)
		if len(cells) == 0 && !x.open {
			return
		}
	case *unknown:
		// What the program has stored in it under keys of its own comes out again.
		for _, f := range x.structure().fields {
			if !isUnknown(f.cell.v) {
				keys, cells = append(keys, newUnknown(s.KeyType)), append(cells, f.cell)
			}
		}
		if empty, _ := truthOf(equal(x, nil)); empty || len(cells) == 0 && x.hasUsual && x.usual == nil && g.scenario.DefaultsFirst {
			return
		}
		if len(cells) == 0 {
			yield(x.part("key", s.KeyType), x.part("[]", s.ValueType))
			return
		}
	}
	if len(cells) == 0 {
		yield(newUnknown(s.KeyType), newUnknown(s.ValueType))
	}
	for i, c := range cells {
		var key value = integer(i)
		if keys != nil {
			key = keys[i]
		}
		if !yield(key, g.load(c)) {
			return
		}
	}
}

// loops returns the loops that g is in, innermost first.
func (g *goroutine) loops() []*loop {
	var loops []*loop
	if g.testing != nil {
		loops = append(loops, g.testing)
	}
	for _, f := range slices.Backward(g.frames) {
		for _, c := range slices.Backward(f.cursors) {
			if c.loop != nil {
				loops = append(loops, c.loop)
			}
		}
	}
	return loops
}

// counting reports whether g is in a loop of the shutdown that will end by its counter.
func (g *goroutine) counting() bool {
	loops := g.loops()
	return g.signalled && len(loops) > 0 && loops[0].counted
}

// forgetPolls takes back the time of a loop that has polled as often as is followed. Its timer is
// then no delay and no bound: the loop is waiting for something of unknown length.
func (g *goroutine) forgetPolls(t *timer) bool {
	loops := g.loops()
	if g.fired[t.Pos] < shutdownPolls || len(loops) == 0 {
		return false
	}
	g.now = loops[0].began
	g.takeUnknownTime(Site{Pos: loops[0].pos, Text: "a loop that polls"})
	return true
}
