package rehearse

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
)

// Past these, a call is not followed.
const (
	maxCallDepth = 200
	maxRecursion = 12
	// maxCalls is for each function that can do nothing about a shutdown, and maxLateCalls the same once a run has grown long.
	maxCalls     = 3000
	maxLateCalls = 32
	longRun      = MaxSteps / 20
)

// A frame is a running call of one of the user's functions.
type frame struct {
	fn *ir.Func
	// site is the call, unless a model made it.
	site     *ir.Call
	slots    []*cell
	results  []*cell
	cursors  []*cursor
	deferred []deferred
	// passingOver is true from a failure that is forgiven to the end of its block.
	passingOver bool
}

type deferred struct {
	fn   value
	args []value
	run  func()
}

// An unwinding is a panic of the program's, or a runtime.Goexit if site is nil.
type unwinding struct {
	site *Site
	args []value
}

func (g *goroutine) frame() *frame { return g.frames[len(g.frames)-1] }

func (g *goroutine) call(e *ir.Call) value {
	fn := g.eval(e.Fun)
	served := g.servedOut
	args := g.evalAll(e.Args)
	if g.servedOut != served {
		// As in log.Fatal(srv.Serve(l)): the call gets the result, whatever that is.
		g.passing = g.servedOut
		defer func() { g.passing = nil }()
	}
	return g.invoke(fn, args, e)
}

// apply calls fn for a model.
func (g *goroutine) apply(fn value, args ...value) value { return g.invoke(fn, args, nil) }

// invoke calls fn. The site is nil where a model makes the call.
func (g *goroutine) invoke(fn value, args []value, site *ir.Call) value {
	if f, ok := plain(fn).(*closure); ok {
		return g.enter(f, args, site)
	}
	c := g.newCall(args, site)
	switch f := plain(fn).(type) {
	case *native:
		return f.run(c)
	case *libraryFunc:
		if f.unbound != "" && len(args) > 0 {
			ref := f.ref
			if site != nil {
				ref = &site.Ref
			}
			return g.invoke(g.dispatch(ref, args[0], f.unbound, []string{f.name}), args[1:], site)
		}
		c.bind(f, site)
		return c.run()
	case *unknown:
		c.Callee, c.recv = "", f
		if g.signalled && f.from == "" {
			g.now.guessed, g.hedged = true, true
		}
	}
	return c.opaque()
}

// enter runs one of the user's functions.
func (g *goroutine) enter(c *closure, args []value, site *ir.Call) value {
	fn := c.fn
	g.calls[fn]++
	often := g.calls[fn] > maxCalls || g.calls[fn] > maxLateCalls && g.spent > longRun
	if g.tooDeep(fn) || often && g.program.Effects(fn) == 0 {
		g.hedged = g.hedged || g.program.Effects(fn) != 0
		if g.program.Effects(fn).Has(reach.Starts | reach.Drains) {
			g.lose(fn.Pos, "calls of this function are not followed past the limit of 12 within one another, or 200 deep in all")
		}
		return g.newCall(nil, &ir.Call{Ref: ir.Ref{Sig: fn.Sig}}).results()
	}
	f := newFrame(c, args, site != nil && site.Spread)
	f.site = site
	g.spend(1 + len(f.slots)/32)
	depth, guesses, testing := len(g.frames), g.guesses, g.testing
	g.frames = append(g.frames, f)
	defer func() { g.frames, g.testing = g.frames[:depth], testing }()

	unwound := g.protect(func() { g.block(fn.Body, nil) })
	for len(f.deferred) > 0 {
		last := f.deferred[len(f.deferred)-1]
		f.deferred = f.deferred[:len(f.deferred)-1]
		outer := g.unwinding
		g.unwinding = unwound
		if unwound = g.protect(last.run); unwound == nil {
			unwound = g.unwinding
		}
		g.unwinding = outer
	}
	if unwound != nil {
		panic(unwound)
	}
	return g.resultsOf(f, g.guesses != guesses)
}

func (g *goroutine) tooDeep(fn *ir.Func) bool {
	if len(g.frames) < maxRecursion {
		return false
	}
	active := 0
	for _, f := range g.frames {
		if f.fn == fn {
			active++
		}
	}
	return active >= maxRecursion || len(g.frames) >= maxCallDepth
}

func newFrame(c *closure, args []value, spread bool) *frame {
	fn := c.fn
	f := &frame{fn: fn, slots: make([]*cell, fn.Slots)}
	params := fn.Sig.Params
	if fn.Receiver != nil {
		params = append([]*ir.Type{fn.Receiver}, params...)
	}
	args = slices.Concat(c.receiver, args)
	if last := len(params) - 1; fn.Sig.Variadic && !spread && len(args) >= last {
		var rest value
		if len(args) > last {
			rest = listOf(args[last:]...)
		}
		args = append(args[:last], rest)
	}
	for i, t := range params {
		f.slots[i] = &cell{}
		if i < len(args) {
			f.slots[i].v = args[i]
		} else {
			f.slots[i].v = newUnknown(t)
		}
	}
	for i, t := range fn.Sig.Results {
		f.slots[len(params)+i] = &cell{v: zero(t)}
		f.results = append(f.results, f.slots[len(params)+i])
	}
	for i, slot := range fn.Free {
		f.slots[slot] = c.free[i]
	}
	return f
}

// resultsOf collects a call's results. If a helper such as getenv(name, fallback)
// got to one by a guess, that result is only a default, and later guesses may overrule it.
func (g *goroutine) resultsOf(f *frame, guessed bool) value {
	results := make(tuple, len(f.results))
	soft := guessed && g.program.Effects(f.fn)&^reach.Exits == 0
	for i, c := range f.results {
		results[i] = c.v
		if s, ok := plain(c.v).(scalar); ok && soft && f.fn.Sig.Results[i].IsScalar() {
			results[i] = usually(f.fn.Sig.Results[i], s)
		}
	}
	return results.value()
}

// value returns a call's results as an expression gives them.
func (t tuple) value() value {
	if len(t) == 1 {
		return t[0]
	}
	return t
}

// first and last return one of a call's results.
func first(results value) value {
	if t, ok := results.(tuple); ok {
		return append(t, nil)[0]
	}
	return results
}

func last(results value) value {
	if t, ok := results.(tuple); ok {
		return append(tuple{nil}, t...)[len(t)]
	}
	return results
}

// protect runs f, and returns the program's panic if f ends in one.
func (g *goroutine) protect(f func()) (unwound *unwinding) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *unwinding:
			unwound = r
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

func (g *goroutine) panic(site Site, args []value) {
	if !g.forgives(site.Pos) {
		panic(&unwinding{&site, args})
	}
}

func (g *goroutine) recover() value {
	if g.unwinding == nil || g.unwinding.site == nil {
		return nil
	}
	args := g.unwinding.args
	g.unwinding = nil
	if len(args) == 1 && plain(args[0]) != nil && !isUnknown(args[0]) {
		return args[0]
	}
	return &errorValue{}
}

// ownFunc returns the user's code for a name, unless the table describes it.
func (m *machine) ownFunc(name string) *ir.Func {
	fn := m.program.Func(name)
	if role := m.program.Table.Lookup(name).Role; fn == nil || role != known.NoRole && role != known.Harmless {
		return nil
	}
	return fn
}

func (g *goroutine) function(ref *ir.Ref, name, method string) value {
	if fn := g.ownFunc(name); fn != nil {
		return &closure{fn: fn}
	}
	return &libraryFunc{ref: ref, name: name, unbound: method, direct: true}
}

func (g *goroutine) method(e *ir.MethodRef) value {
	bound := g.bindMethod(&e.Ref, g.place(e.X), e.On, e.Selection)
	if f, ok := bound.(*libraryFunc); ok && e.Dynamic && isUnknown(f.recv) && !g.knows(f.name) {
		// The receiver came through code that could not be followed, such as a
		// container of dependencies. If only one type fits, that is the one.
		switch candidates := g.program.Implementations(e); {
		case len(candidates) == 1 && g.program.Effects(candidates[0]).Has(reach.Starts|reach.Drains):
			return &closure{fn: candidates[0], receiver: []value{narrowed(f.recv, candidates[0].Receiver)}}
		case len(candidates) > 0 && g.signalled:
			g.now.guessed, g.hedged = true, true
		}
	}
	return bound
}

// bindMethod finds the method sel of the variable c, whose type is on.
func (g *goroutine) bindMethod(ref *ir.Ref, c *cell, on *ir.Type, sel ir.Selection) value {
	walk := func(depth int) (*cell, *ir.Type) {
		c, t := c, on
		for _, f := range sel.Path[:depth] {
			c, t = g.fieldOf(c, f.Name, f.Type), f.Type
		}
		return c, t
	}
	if fn := g.ownFunc(sel.Func); fn != nil && !sel.Dynamic {
		c, t := walk(len(sel.Path))
		var recv value
		switch has, wants := t.Kind == ir.Pointer, fn.Receiver.Kind == ir.Pointer; {
		case has == wants:
			recv = g.load(c)
		case wants:
			recv = c
		default:
			recv = g.load(deref(c.v, fn.Receiver))
		}
		return &closure{fn: fn, receiver: []value{recv}}
	}
	names, depths := g.program.Names(on, sel)
	if sel.Dynamic && (depths[0] == len(sel.Path) || !g.knows(names[0])) {
		c, _ := walk(len(sel.Path))
		return g.dispatch(ref, g.load(c), sel.Name, names)
	}
	i := max(slices.IndexFunc(names, g.knows), 0)
	c, t := walk(depths[i])
	recv := c.v
	if t.Kind == ir.Struct && !isUnknown(recv) {
		recv = c
	}
	return &libraryFunc{ref: ref, name: names[i], recv: recv, direct: depths[i] == 0}
}

// dispatch finds a method by the dynamic type of v. Static are its names by the interface.
func (g *goroutine) dispatch(ref *ir.Ref, v value, name string, static []string) value {
	t := typeOf(v)
	if u, ok := plain(v).(*unknown); ok && t == nil && u.typ.Kind != ir.Invalid {
		t = u.typ
	}
	if _, ok := plain(v).(*contextValue); ok {
		static = []string{"context.Context." + name}
	}
	if t != nil && !g.program.IsForeign(t) {
		if sel, ok := g.program.Method(t.Named(), name); ok && g.dispatches < maxRecursion {
			// A struct can embed an interface that holds the struct itself.
			g.dispatches++
			defer func() { g.dispatches-- }()
			return g.bindMethod(ref, &cell{v: plain(v)}, t, sel)
		}
	} else if t != nil {
		static = append([]string{t.Named() + "." + name}, static...)
	} else if u, ok := plain(v).(*unknown); ok {
		// Its package did not load, so the type goes by its constructor's name.
		static = append(static, strings.Replace(u.from, ".New", ".", 1)+"."+name)
	}
	chosen := static[max(slices.IndexFunc(static, g.knows), 0)]
	if chosen == "" {
		chosen = name
	}
	return &libraryFunc{ref: ref, name: chosen, recv: v}
}

// callMethod calls a method of v for a model, and reports whether v is known to have it.
func (g *goroutine) callMethod(v value, name string, pos finding.Position, args ...value) (value, bool) {
	t := typeOf(v)
	if t == nil {
		return nil, false
	}
	if _, own := g.program.Method(t.Named(), name); !own && !g.knows(t.Named()+"."+name) {
		return nil, false
	}
	ref := &ir.Ref{Pos: pos, Text: reach.BareName(t.Named()) + "." + name, Sig: &ir.Signature{Results: []*ir.Type{errorType}}}
	return g.apply(g.dispatch(ref, v, name, []string{name}), args...), true
}
