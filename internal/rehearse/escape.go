package rehearse

import (
	"regexp"
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// An escape is a value that was handed to code with no model. What that loses is
// worked out later, since a struct is often handed over before it is filled.
type escape struct {
	v value
	// as is the type that the code sees it as.
	as     *ir.Type
	site   Site
	reason string
	// handler is true if it only runs on a request.
	handler bool
	// registers is true if the call's name says that it only adds something to a server.
	registers bool
	// starts is true if it says that it may run one.
	starts bool
}

var registers = regexp.MustCompile(`^(Register|Use|Mount|Attach|Install|Initialize|Add(Route|Handler)|Bind|Configure|Wrap|Instrument)`)

// handOver gives the call's arguments to code that cannot be followed.
func (c *call) handOver() {
	for i, arg := range c.args {
		if _, isScalar := plain(arg).(scalar); isScalar || plain(arg) == nil {
			continue
		}
		as := c.paramType(i)
		c.escapes = append(c.escapes, escape{
			v: arg, as: as, site: c.Site, reason: "it is handed to " + c.Text + ", which has no model",
			registers: registers.MatchString(reach.BareName(c.Text)), starts: mayBlock.MatchString(reach.BareName(c.Text)),
		})
		c.exposed = append(c.exposed, arg)
		c.overwrite(arg, as)
		c.hideRoutes(arg)
		c.fillFlags(arg)
		if fn, ok := plain(arg).(*closure); ok {
			c.forgetAssigned(fn)
		}
	}
}

// forgetAssigned makes unknown the variables that a function sets, since it may be called at any time.
func (m *machine) forgetAssigned(c *closure) {
	if len(c.free) == 0 {
		return
	}
	ir.Inspect(c.fn.Body, func(n ir.Node) bool {
		m.spend(1)
		if assign, ok := n.(*ir.Assign); ok {
			for _, left := range assign.Left {
				local, ok := left.(*ir.Local)
				if !ok {
					continue
				}
				if i := slices.Index(c.fn.Free, local.Slot); i >= 0 && isZero(plain(c.free[i].v)) {
					c.free[i].v = newUnknown(noType)
				}
			}
		}
		_, isExpr := n.(ir.Expr)
		return !isExpr
	})
}

// applyEscapes marks what has been lost: by new escapes, or with again, by all.
func (m *machine) applyEscapes(again bool) {
	if again {
		m.escapesSeen = 0
	}
	l := m.newLoser()
	for i := range m.escapes[m.escapesSeen:] {
		e := &m.escapes[m.escapesSeen+i]
		l.direct(e.v, e.as, e)
	}
	m.escapesSeen = len(m.escapes)
}

// A loser walks what has escaped, once for each value and set of effects.
type loser struct {
	*machine
	seen    map[visit]bool
	globals map[visit]bool
}

type visit struct {
	v       value
	effects reach.Effects
	handler bool
}

func (m *machine) newLoser() *loser {
	return &loser{m, map[visit]bool{}, map[visit]bool{}}
}

func (l *loser) enter(v value, effects reach.Effects, e *escape) bool {
	switch v.(type) {
	case nil, scalar:
		return false
	case tuple:
		return true
	}
	key := visit{v, effects, e.handler}
	if l.seen[key] || l.exhausted != "" {
		return false
	}
	l.seen[key] = true
	if len(l.seen)%4 == 0 {
		l.spend(1)
	}
	return true
}

// acting are the effects by which code that escaped can take part in a shutdown.
const acting = reach.Drains | reach.Stops | reach.Closes | reach.Wakes | reach.Cancels

// direct loses what foreign code has in its hands. Of the user's own values, it loses only what their code could act on.
func (l *loser) direct(v value, as *ir.Type, e *escape) {
	if t := typeOf(v); t != nil && l.program.Type(t.Named()) != nil {
		l.code(v, l.methodEffects(t, as.Methods), e)
		if len(as.Methods) > 0 {
			return
		}
	}
	v = plain(v)
	if !l.enter(v, 0, e) {
		return
	}
	switch x := v.(type) {
	case *closure, *libraryFunc, *native:
		l.code(v, l.potential(v), e)
	case *channel:
		// A context's channel can only be received from, which takes nothing from it.
		if x.context == nil {
			x.loseTo(e)
			x.lost = true
		}
	case *unknown:
		if x.body != nil {
			l.direct(x.body, as, e)
		}
	case *structure:
		if len(as.Methods) == 0 || slices.ContainsFunc(as.Methods, stopMethods.MatchString) {
			effects := acting
			if e.registers {
				effects &^= reach.Drains | reach.Stops
			}
			l.mark(x, effects, e)
		}
		for _, f := range x.fields {
			if f.name[0] >= 'A' && f.name[0] <= 'Z' && len(as.Methods) == 0 {
				l.direct(f.cell.v, anyType, e)
			}
		}
	case *cell:
		l.direct(x.v, as, e)
	case *list, *table:
		referents(x, func(inner value) { l.direct(inner, anyType, e) })
	}
}

var stopMethods = regexp.MustCompile(`^(Shutdown|Close|GracefulStop|Stop|Flush|Drain|Disconnect|Done|Wait)`)

// code loses what a function or a value with methods could act on, given its effects.
func (l *loser) code(v value, effects reach.Effects, e *escape) {
	if !e.handler && effects.Has(reach.Serves) {
		l.lose(e.site.Pos, "code that serves is not followed, as "+e.reason)
	}
	if !e.handler && effects.Has(reach.Exits|reach.Subscribes) {
		l.hedged = true
		l.maySubscribe = l.maySubscribe || effects.Has(reach.Subscribes)
	}
	if effects &= acting; effects == 0 {
		return
	}
	l.deep(v, effects, e)
	if _, isOwn := plain(v).(*closure); isOwn || typeOf(v) != nil {
		if key := (visit{nil, effects, e.handler}); !l.globals[key] {
			l.globals[key] = true
			l.deep(tuple(l.globalValues()), effects&^reach.Cancels, e)
		}
	}
}

// deep loses everything below root that code with those effects could act on.
func (l *loser) deep(root value, effects reach.Effects, e *escape) {
	for work := []value{root}; len(work) > 0 && effects != 0; {
		v := plain(work[len(work)-1])
		work = work[:len(work)-1]
		if !l.enter(v, effects, e) {
			continue
		}
		switch x := v.(type) {
		case tuple:
			work = append(work, x...)
		case *structure:
			l.mark(x, effects, e)
		case *channel:
			if effects.Has(reach.Wakes) && x.context == nil && len(x.timers) == 0 {
				x.loseTo(e)
			}
		case *native:
			if x.cancels != nil && effects.Has(reach.Cancels) {
				x.cancels.done.loseTo(e)
			}
		case *closure, *libraryFunc:
			// Code that calls a function value may call this one.
			if more := l.potential(x) & acting; effects.Has(reach.Cancels) && more&^effects != 0 && !e.handler {
				l.deep(x, effects|more, e)
			}
		}
		referents(v, func(next value) { work = append(work, next) })
	}
}

// mark loses the state that a model keeps for s.
func (l *loser) mark(s *structure, effects reach.Effects, e *escape) {
	if kind := l.program.Table.ServerType(s.typ.Name); kind != nil && effects.Has(reach.Drains|reach.Stops) {
		for _, server := range serversOf(s, kind) {
			server.loseTo(e)
			if !server.listed && !server.inner && e.starts && !slices.Contains(l.handedOver, server) {
				l.handedOver = append(l.handedOver, server)
			}
		}
	}
	switch state := s.state.(type) {
	case *Server:
		if effects.Has(reach.Drains | reach.Stops) {
			state.loseTo(e)
		}
	case *Resource:
		state.Lost = state.Lost || effects.Has(reach.Closes) && !e.handler
	case *group:
		if effects.Has(reach.Wakes) {
			state.loseCount()
		}
	}
	if s.typ.Name == "sync.WaitGroup" && s.state == nil && effects.Has(reach.Wakes) {
		stateOf[group](s).loseCount()
	}
}

func (c *channel) loseTo(e *escape) {
	c.byRequest = e.handler && (c.byRequest || !c.foreign)
	c.foreign = true
}
