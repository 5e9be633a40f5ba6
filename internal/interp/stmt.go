package interp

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

// A Cursor is a block that is being run.
type Cursor struct {
	Block *ir.Block
	List  []ir.Stmt
	Next  int
	// Loop is set if the block is a loop's body.
	Loop *Loop
}

func (g *Goroutine) block(b *ir.Block, l *Loop) flow {
	f := g.Frame()
	c := &Cursor{Block: b, List: b.List, Loop: l}
	f.Cursors = append(f.Cursors, c)
	defer func() { f.Cursors = f.Cursors[:len(f.Cursors)-1] }()
	var jumps *Loop
	for c.Next < len(c.List) {
		c.Next++
		result := g.stmt(c.List[c.Next-1])
		if f.Skipping {
			f.Skipping = false
			if len(f.Cursors) == 1 {
				g.giveUnknownResults()
			}
			return flow{}
		}
		if result.op == token.GOTO {
			target := slices.IndexFunc(c.List, func(s ir.Stmt) bool {
				label, ok := s.(*ir.Label)
				return ok && label.Name == result.label
			})
			if target >= 0 && target < c.Next {
				if jumps == nil {
					jumps = g.newLoop(b, f.Func.Pos)
				}
				g.endLap(jumps)
			}
			if target >= 0 {
				c.Next = target
				continue
			}
		}
		if result.op != 0 {
			return result
		}
	}
	return flow{}
}

func (g *Goroutine) stmt(s ir.Stmt) flow {
	g.Spend(1)
	switch s := s.(type) {
	case *ir.Block:
		return g.block(s, nil)
	case *ir.Do:
		g.eval(s.X)
	case *ir.Assign:
		g.assign(s.Left, g.evalAll(s.Right))
	case *ir.If:
		arms := []Arm{{Cond: g.eval(s.Cond), Body: s.Then}, {Body: s.Else}}
		return g.block(arms[g.decide(arms, s.Pos)].Body, nil)
	case *ir.Switch:
		return broken(g.switches(s), s.Label)
	case *ir.Select:
		return broken(g.selects(s), s.Label)
	case *ir.For:
		return g.forLoop(s)
	case *ir.Range:
		return g.ranges(s)
	case *ir.Return:
		values := g.evalAll(s.Values)
		if s.ReturnsError && len(values) > 0 && IsError(values[len(values)-1]) && g.oracle.SkipsFailure(g, s.Pos) {
			break
		}
		for i, result := range g.Frame().results {
			if i < len(values) {
				result.Value = values[i]
			}
		}
		return flow{op: token.RETURN}
	case *ir.Branch:
		return flow{s.Op, s.Label}
	case *ir.Go:
		fn, args := g.eval(s.Call.Fun), g.evalAll(s.Call.Args)
		if g.generations(s.Pos) >= maxGenerations {
			g.Uncertain = true
			break
		}
		g.Spawn(g.SiteAt(s.Pos, s.Call.Text), func(g *Goroutine) { g.Invoke(fn, args, s.Call) }, fn, Tuple(args))
	case *ir.Defer:
		g.postpone(s.Call)
	case *ir.Send:
		g.Send(ChannelOf(g.eval(s.Chan)), g.eval(s.Value), s.Pos)
	}
	return flow{}
}

// A goroutine that starts its own successor is followed this often.
const maxGenerations = 3

// generations counts the goroutines, of g and those that led to it, that were started at pos.
func (g *Goroutine) generations(pos finding.Position) int {
	count := 0
	for ; g != nil; g = g.Parent {
		if g.Site.Pos == pos {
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

func (g *Goroutine) assign(places []ir.Expr, values []Value) {
	cells := make([]*Cell, len(places))
	for i, place := range places {
		if index, ok := place.(*ir.Index); ok {
			cells[i], _ = g.index(index, true)
		} else {
			cells[i] = g.place(place)
		}
	}
	for i, c := range cells {
		if i < len(values) {
			g.Store(c, values[i])
		} else {
			g.Store(c, NewUnknown(NoType))
		}
		if local, ok := places[i].(*ir.Local); ok && local.Fresh {
			c.changed = false
		}
	}
}

func (g *Goroutine) switches(s *ir.Switch) flow {
	tag := g.eval(s.Tag)
	arms := make([]Arm, 0, len(s.Cases))
	for _, c := range s.Cases[:len(s.Cases)-1] {
		cond := g.matches(tag, c)
		if truth, known := TruthOf(cond); known && truth {
			break
		}
		arms = append(arms, Arm{Cond: cond, Body: c.Body})
	}
	arms = append(arms, Arm{Body: s.Cases[len(arms)].Body})
	for i := g.decide(arms, s.Pos); ; {
		c := s.Cases[i]
		if c.Bind != nil {
			bound := tag
			if len(c.Types) == 1 {
				bound = narrowed(tag, c.Types[0])
			}
			g.place(c.Bind).Value = bound
		}
		if result := g.block(c.Body, nil); result.op != 0 || c.Next < 0 {
			return result
		}
		i = c.Next
	}
}

func (g *Goroutine) matches(tag Value, c *ir.Case) Value {
	cond := Bool(false)
	for _, e := range c.Values {
		v := g.eval(e)
		if s, ok := Unwrap(tag).(Scalar); !ok || s.Kind != ir.Bool || s.Int == 0 {
			same := Equal(tag, v)
			g.host.Compared(g, tag, v, same)
			v = same
		}
		cond = Or(cond, v)
		if truth, _ := TruthOf(cond); truth {
			break
		}
	}
	for _, t := range c.Types {
		cond = Or(cond, g.HasType(tag, t))
	}
	return cond
}

func (g *Goroutine) selects(s *ir.Select) flow {
	w := &Wait{Pos: s.Pos, polls: s.Default != nil}
	for _, clause := range s.Clauses {
		op := Case{Chan: ChannelOf(g.eval(clause.Chan)), Type: clause.Type, Body: clause.Body}
		if clause.Value != nil {
			op.Sends, op.value = true, g.eval(clause.Value)
		}
		w.Cases = append(w.Cases, op)
	}
	g.Await(w)
	if w.Chosen < 0 {
		return g.block(s.Default, nil)
	}
	clause := s.Clauses[w.Chosen]
	g.assign(clause.Left, []Value{w.Received, Bool(w.ok)})
	return g.block(clause.Body, nil)
}

func (g *Goroutine) postpone(e ir.Expr) {
	f := g.Frame()
	switch e := e.(type) {
	case *ir.Call:
		fn, args := g.eval(e.Fun), g.evalAll(e.Args)
		f.Deferred = append(f.Deferred, Deferred{fn, args, func() { g.Invoke(fn, args, e) }})
	case *ir.Builtin:
		args := g.evalAll(e.Args)
		f.Deferred = append(f.Deferred, Deferred{nil, args, func() { g.builtin(e, args) }})
	}
}

// giveUnknownResults makes the current function succeed with results that nothing is known of.
func (g *Goroutine) giveUnknownResults() {
	f := g.Frame()
	for i, t := range f.Func.Sig.Results {
		if f.results[i].Value = NewUnknown(t); t.IsError() {
			f.results[i].Value = Success()
		}
	}
}
