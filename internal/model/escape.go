package model

import (
	"go/token"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// An escape is a value that was handed to code that is not followed. What that loses is
// worked out later, since a struct is often handed over before it is filled.
type escape struct {
	v interp.Value
	// as is the type that the code sees it as.
	as     *ir.Type
	site   ir.Site
	reason string
	// handler is true if it only runs on a request.
	handler bool
	// registers is true if the call's name says that it only adds something to a server.
	registers bool
	// starts is true if it says that it may run one.
	starts bool
}

// handOver gives the call's arguments to code that cannot be followed.
func (c *call) handOver() {
	for i, arg := range c.args {
		if _, isScalar := interp.Unwrap(arg).(interp.Scalar); isScalar || interp.Unwrap(arg) == nil {
			continue
		}
		as := c.paramType(i)
		c.escapes = append(c.escapes, escape{
			v: arg, as: as, site: c.Site, reason: "it is handed to " + c.Text + ", whose code is not followed",
			handler:   isHandlerType(as) || isRequestHandler(arg) || strings.HasPrefix(c.Callee, "net/rpc."),
			registers: c.isNamed(registerWords), starts: c.isNamed(lastingWords),
		})
		c.exposed = append(c.exposed, arg)
		c.overwrite(arg, as)
		c.hideRoutes(arg)
		c.fillFlags(arg)
		if fn, ok := interp.Unwrap(arg).(*interp.Closure); ok {
			c.forgetAssigned(fn)
			if len(fn.Func.Sig.Results) > 0 && c.Program.Builds(fn.Func) {
				c.noteUnseen("a function that makes a server is handed to " + c.Text + ", and is not seen to be called")
			}
		}
	}
}

// forgetAssigned makes unknown the variables that a function sets, since it may be called at any time.
func (m *Process) forgetAssigned(c *interp.Closure) {
	if len(c.Bindings) == 0 {
		return
	}
	ir.Inspect(c.Func.Body, func(n ir.Node) bool {
		m.Charge(1)
		if assign, ok := n.(*ir.Assign); ok {
			for _, left := range assign.Left {
				local, ok := left.(*ir.Local)
				if !ok {
					continue
				}
				if i := slices.Index(c.Func.Free, local.Slot); i >= 0 && interp.IsZero(interp.Unwrap(c.Bindings[i].Value)) {
					c.Bindings[i].Value = interp.NewUnknown(interp.NoType)
				}
			}
		}
		_, isExpr := n.(ir.Expr)
		return !isExpr
	})
}

// ApplyEscapes marks what has been lost: by new escapes, or with again, by all.
func (m *Process) ApplyEscapes(again bool) {
	if again {
		m.escapesSeen = 0
	}
	if m.escapesSeen == len(m.escapes) {
		return
	}
	l := m.newEscapeWalker()
	l.seen = visits.get()
	defer visits.put(l.seen)
	for i := range m.escapes[m.escapesSeen:] {
		e := &m.escapes[m.escapesSeen+i]
		l.direct(e.v, e.as, e)
	}
	m.escapesSeen = len(m.escapes)
}

// An escapeWalker walks what has escaped, once for each value and new effect.
type escapeWalker struct {
	*Process
	// seen has the effects that each value has been walked with.
	seen    map[visit]reach.Effects
	globals map[visit]reach.Effects
	entered int
	// work is the stack of the deep walks that are under way, and push adds to it.
	work []interp.Value
	push func(interp.Value)
}

type visit struct {
	v       interp.Value
	handler bool
}

// handed stands among the effects of a visit for one by [escapeWalker.direct].
const handed reach.Effects = 1 << 31

var visits mapPool[visit, reach.Effects]

func (m *Process) newEscapeWalker() *escapeWalker {
	l := &escapeWalker{Process: m, seen: map[visit]reach.Effects{}, globals: map[visit]reach.Effects{}}
	l.push = func(v interp.Value) {
		switch inner := interp.Unwrap(v); inner.(type) {
		case nil, interp.Scalar:
		default:
			l.work = append(l.work, inner)
		}
	}
	return l
}

func (l *escapeWalker) enter(v interp.Value, effects reach.Effects, e *escape) bool {
	switch v.(type) {
	case nil, interp.Scalar:
		return false
	case interp.Tuple:
		return true
	}
	key := visit{v, e.handler}
	had := l.seen[key]
	if effects&^had == 0 || l.Exhausted != "" {
		return false
	}
	l.seen[key] = had | effects
	if l.entered++; l.entered%4 == 0 {
		l.Charge(1)
	}
	return true
}

// Acting are the effects by which code that escaped can take part in a shutdown.
const Acting = reach.Drains | reach.Stops | reach.Closes | reach.Wakes | reach.Cancels

// direct loses what foreign code has in its hands. Of the user's own values, it loses only what their code could act on.
func (l *escapeWalker) direct(v interp.Value, as *ir.Type, e *escape) {
	if t := interp.TypeOf(v); t != nil && l.typeOf(t.Named()) != nil {
		l.code(v, l.effectsInHandsOf(e, t, as), e)
		if len(as.Methods) > 0 {
			return
		}
	}
	v = interp.Unwrap(v)
	if !l.enter(v, handed, e) {
		return
	}
	switch x := v.(type) {
	case *interp.Closure, *interp.External, *interp.Native:
		l.code(v, l.Potential(v), e)
	case *interp.Chan:
		// A context's channel can only be received from, which takes nothing from it.
		if x.Source == nil {
			loseChan(x, e)
			x.Lost = true
		}
	case *interp.Unknown:
		if x.Body != nil {
			l.direct(x.Body, as, e)
		}
	case *interp.Struct:
		if len(as.Methods) == 0 && l.mayStop(as, e) || slices.ContainsFunc(as.Methods, stops) {
			effects := Acting
			if e.registers {
				effects &^= reach.Drains | reach.Stops
			}
			l.mark(x, effects, e)
		}
		for _, f := range x.Fields {
			if f.Name[0] >= 'A' && f.Name[0] <= 'Z' && len(as.Methods) == 0 {
				l.direct(f.Cell.Value, interp.AnyType, e)
			}
		}
	case *interp.Cell:
		l.direct(x.Value, as, e)
	case *interp.Slice, *interp.Map:
		interp.Referents(x, func(inner interp.Value) { l.direct(inner, interp.AnyType, e) })
	}
}

// effectsInHandsOf returns what the code that has got a value of type t may do through its methods. It calls
// only those that it names, and a decoder names none. Those of its own module are part of what the table says of it.
func (l *escapeWalker) effectsInHandsOf(e *escape, t, as *ir.Type) reach.Effects {
	d := l.Program.DependencyOf(e.site.Callee)
	if d == nil {
		return l.methodEffects(t, as.Methods)
	}
	if owner := l.Program.DependencyOf(t.Named()); owner != nil && owner.Module == d.Module && !d.Readable {
		return 0
	}
	var effects reach.Effects
	for _, method := range l.typeOf(t.Named()).Methods {
		if !token.IsExported(method.Name) || len(as.Methods) > 0 && !slices.Contains(as.Methods, method.Name) {
			continue
		}
		more := l.methodEffects(t, []string{method.Name}) & (Acting | reach.Starts | reach.Exits) &^ effects
		if more != 0 && (len(as.Methods) > 0 && !d.Readable || l.Program.MayCall(d, l.Program.PackageOf(t.Named()), method.Name)) {
			effects |= more
		}
	}
	return effects
}

// mayStop reports whether the code that has got a value as a type with no methods may stop or close it.
func (l *escapeWalker) mayStop(as *ir.Type, e *escape) bool {
	d := l.Program.DependencyOf(e.site.Callee)
	return d == nil || as.Kind != ir.Interface || slices.ContainsFunc(stopWords, func(method string) bool { return l.Program.MayCall(d, "", method) })
}

// code loses what a function or a value with methods could act on, given its effects.
func (l *escapeWalker) code(v interp.Value, effects reach.Effects, e *escape) {
	if !e.handler && effects.Has(reach.Serves) && (!l.Serving() || l.DistanceToServer(v) < reach.Far) {
		l.Lose(e.site.Pos, "code that serves is not followed, as "+e.reason)
	}
	if !e.handler && effects.Has(reach.Exits|reach.Subscribes) {
		l.Uncertain = true
		l.maySubscribe = l.maySubscribe || effects.Has(reach.Subscribes)
	}
	if effects &= Acting; effects == 0 {
		return
	}
	l.deep(v, effects, e)
	if _, isOwn := interp.Unwrap(v).(*interp.Closure); isOwn || interp.TypeOf(v) != nil {
		if key := (visit{nil, e.handler}); effects&^l.globals[key] != 0 {
			l.globals[key] |= effects
			l.deep(interp.Tuple(l.globalValues()), effects&^reach.Cancels, e)
		}
	}
}

// deep loses everything below root that code with those effects could act on.
func (l *escapeWalker) deep(root interp.Value, effects reach.Effects, e *escape) {
	if effects == 0 {
		return
	}
	below := len(l.work)
	for l.push(root); len(l.work) > below; {
		v := l.work[len(l.work)-1]
		l.work = l.work[:len(l.work)-1]
		if !l.enter(v, effects, e) {
			continue
		}
		switch x := v.(type) {
		case interp.Tuple:
			for _, item := range x {
				l.push(item)
			}
		case *interp.Struct:
			l.mark(x, effects, e)
		case *interp.Chan:
			if effects.Has(reach.Wakes) && x.Source == nil && len(x.Timers) == 0 {
				loseChan(x, e)
			}
		case *interp.Native:
			if x.Closes != nil && effects.Has(reach.Cancels) {
				loseChan(x.Closes, e)
			}
		case *interp.Closure, *interp.External:
			// Code that calls a function value may call this one.
			if more := l.Potential(x) & Acting; effects.Has(reach.Cancels) && more&^effects != 0 && !e.handler {
				l.deep(x, effects|more, e)
			}
		}
		interp.Referents(v, l.push)
	}
}

// mark loses the state that a model keeps for s.
func (l *escapeWalker) mark(s *interp.Struct, effects reach.Effects, e *escape) {
	if kind := l.Program.Table.ServerType(s.Type.Name); kind != nil && effects.Has(reach.Drains|reach.Stops) {
		for _, server := range serversOf(s, kind) {
			server.loseTo(e)
			if !server.listed && !server.inner && e.starts && !slices.Contains(l.handedOver, server) {
				l.handedOver = append(l.handedOver, server)
			}
		}
	}
	switch state := s.State.(type) {
	case *server:
		if effects.Has(reach.Drains | reach.Stops) {
			state.loseTo(e)
		}
	case *resource:
		state.Lost = state.Lost || effects.Has(reach.Closes) && !e.handler
	case *group:
		if effects.Has(reach.Wakes) {
			state.loseCount()
		}
	}
	if s.Type.Name == "sync.WaitGroup" && s.State == nil && effects.Has(reach.Wakes) {
		interp.StateOf[group](s).loseCount()
	}
}

func loseChan(c *interp.Chan, e *escape) {
	chanStateOf(c).byRequest = e.handler && (chanStateOf(c).byRequest || !c.Foreign)
	c.Foreign = true
}
