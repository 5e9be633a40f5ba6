package rehearse

import (
	"go/token"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// A flow is how a statement ends: with a break, continue, goto or return, or, as the zero value, normally.
type flow struct {
	op    token.Token
	label string
}

// A cursor is a block that is being run.
type cursor struct {
	list []ir.Stmt
	next int
	// loop is set if the block is a loop's body.
	loop *loop
}

func (g *goroutine) block(b *ir.Block, l *loop) flow {
	f := g.frame()
	c := &cursor{list: b.List, loop: l}
	f.cursors = append(f.cursors, c)
	defer func() { f.cursors = f.cursors[:len(f.cursors)-1] }()
	var jumps *loop
	for c.next < len(c.list) {
		c.next++
		result := g.stmt(c.list[c.next-1])
		if f.passingOver {
			f.passingOver = false
			if len(f.cursors) == 1 {
				g.giveUnknownResults()
			}
			return flow{}
		}
		if result.op == token.GOTO {
			target := slices.IndexFunc(c.list, func(s ir.Stmt) bool {
				label, ok := s.(*ir.Label)
				return ok && label.Name == result.label
			})
			if target >= 0 && target < c.next {
				if jumps == nil {
					jumps = g.newLoop(b, f.fn.Pos)
				}
				g.lap(jumps)
			}
			if target >= 0 {
				c.next = target
				continue
			}
		}
		if result.op != 0 {
			return result
		}
	}
	return flow{}
}

func (g *goroutine) stmt(s ir.Stmt) flow {
	g.spend(1)
	switch s := s.(type) {
	case *ir.Block:
		return g.block(s, nil)
	case *ir.Do:
		g.eval(s.X)
	case *ir.Assign:
		g.assign(s.Left, g.evalAll(s.Right))
	case *ir.If:
		arms := []arm{{cond: g.eval(s.Cond), body: s.Then}, {body: s.Else}}
		return g.block(arms[g.decide(arms, s.Pos)].body, nil)
	case *ir.Switch:
		return broken(g.switches(s), s.Label)
	case *ir.Select:
		return broken(g.selects(s), s.Label)
	case *ir.For:
		return g.loop(s)
	case *ir.Range:
		return g.ranges(s)
	case *ir.Return:
		values := g.evalAll(s.Values)
		if s.ReturnsError && len(values) > 0 && isError(values[len(values)-1]) && g.forgives(s.Pos) {
			break
		}
		for i, result := range g.frame().results {
			if i < len(values) {
				result.v = values[i]
			}
		}
		return flow{op: token.RETURN}
	case *ir.Branch:
		return flow{s.Op, s.Label}
	case *ir.Go:
		fn, args := g.eval(s.Call.Fun), g.evalAll(s.Call.Args)
		if g.generations(s.Pos) >= maxGenerations {
			g.hedged = true
			break
		}
		g.spawn(Site{Pos: s.Pos, Text: s.Call.Text, In: g.frame().fn.Name}, func(g *goroutine) { g.invoke(fn, args, s.Call) }, fn, tuple(args))
	case *ir.Defer:
		g.postpone(s.Call)
	case *ir.Send:
		g.send(channelOf(g.eval(s.Chan)), g.eval(s.Value), s.Pos)
	}
	return flow{}
}

// A goroutine that starts its own successor is followed this often.
const maxGenerations = 3

// generations counts the goroutines, of g and those that led to it, that were started at pos.
func (g *goroutine) generations(pos finding.Position) int {
	count := 0
	for ; g != nil; g = g.parent {
		if g.site.Pos == pos {
			count++
		}
	}
	return count
}

// broken ends a break that aims at the statement with that label.
func broken(f flow, label string) flow {
	if f.op == token.BREAK && (f.label == "" || f.label == label) {
		return flow{}
	}
	return f
}

func (g *goroutine) assign(places []ir.Expr, values []value) {
	cells := make([]*cell, len(places))
	for i, place := range places {
		if index, ok := place.(*ir.Index); ok {
			cells[i], _ = g.index(index, true)
		} else {
			cells[i] = g.place(place)
		}
	}
	for i, c := range cells {
		if i < len(values) {
			g.store(c, values[i])
		} else {
			g.store(c, newUnknown(noType))
		}
		if local, ok := places[i].(*ir.Local); ok && local.Fresh {
			c.changed = false
		}
	}
}

func (g *goroutine) switches(s *ir.Switch) flow {
	tag := g.eval(s.Tag)
	arms := make([]arm, 0, len(s.Cases))
	for _, c := range s.Cases[:len(s.Cases)-1] {
		cond := g.matches(tag, c)
		if truth, known := truthOf(cond); known && truth {
			break
		}
		arms = append(arms, arm{cond: cond, body: c.Body})
	}
	arms = append(arms, arm{body: s.Cases[len(arms)].Body})
	for i := g.decide(arms, s.Pos); ; {
		c := s.Cases[i]
		if c.Bind != nil {
			bound := tag
			if len(c.Types) == 1 {
				bound = narrowed(tag, c.Types[0])
			}
			g.place(c.Bind).v = bound
		}
		if result := g.block(c.Body, nil); result.op != 0 || c.Next < 0 {
			return result
		}
		i = c.Next
	}
}

func (g *goroutine) matches(tag value, c *ir.Case) value {
	cond := boolean(false)
	for _, e := range c.Values {
		v := g.eval(e)
		if s, ok := plain(tag).(scalar); !ok || s.kind != ir.Bool || s.n == 0 {
			same := equal(tag, v)
			g.noteErrorTest(tag, v, same)
			v = same
		}
		cond = or(cond, v)
		if truth, _ := truthOf(cond); truth {
			break
		}
	}
	for _, t := range c.Types {
		cond = or(cond, g.hasType(tag, t))
	}
	return cond
}

func (g *goroutine) selects(s *ir.Select) flow {
	w := &wait{pos: s.Pos, polls: s.Default != nil}
	for _, clause := range s.Clauses {
		op := operation{channel: channelOf(g.eval(clause.Chan)), typ: clause.Type, body: clause.Body}
		if clause.Value != nil {
			op.sends, op.value = true, g.eval(clause.Value)
		}
		w.ops = append(w.ops, op)
	}
	g.await(w)
	if w.chosen < 0 {
		return g.block(s.Default, nil)
	}
	clause := s.Clauses[w.chosen]
	g.assign(clause.Left, []value{w.received, boolean(w.ok)})
	return g.block(clause.Body, nil)
}

func (g *goroutine) postpone(e ir.Expr) {
	f := g.frame()
	switch e := e.(type) {
	case *ir.Call:
		fn, args := g.eval(e.Fun), g.evalAll(e.Args)
		f.deferred = append(f.deferred, deferred{fn, args, func() { g.invoke(fn, args, e) }})
	case *ir.Builtin:
		args := g.evalAll(e.Args)
		f.deferred = append(f.deferred, deferred{nil, args, func() { g.builtin(e, args) }})
	}
}

// giveUnknownResults makes the current function succeed with results that nothing is known of.
func (g *goroutine) giveUnknownResults() {
	f := g.frame()
	for i, t := range f.fn.Sig.Results {
		if f.results[i].v = newUnknown(t); t.IsError() {
			f.results[i].v = success()
		}
	}
}
