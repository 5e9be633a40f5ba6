package interp

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// Past these, a call is not followed.
const (
	MaxCallDepth = 200
	MaxRecursion = 12
)

// A Frame is a running call of a function that has code.
type Frame struct {
	Func *ir.Func
	// Site is the call, unless the host made it.
	Site     *ir.Call
	Slots    []*Cell
	results  []*Cell
	Cursors  []*Cursor
	Deferred []Deferred
	// Skipping is true from a failure that is forgiven to the end of its block.
	Skipping bool
}

// A Deferred is a call that a defer statement has put off.
type Deferred struct {
	Func Value
	Args []Value
	run  func()
}

// An Unwinding is a panic of the program's, or a runtime.Goexit if Site is nil.
type Unwinding struct {
	Site *ir.Site
	Args []Value
}

// Values returns the call's variables.
func (f *Frame) Values() []Value {
	var values []Value
	for _, c := range f.Slots {
		if c != nil {
			values = append(values, c)
		}
	}
	return values
}

// Frame returns the call that g is in.
func (g *Goroutine) Frame() *Frame { return g.Frames[len(g.Frames)-1] }

func (g *Goroutine) call(e *ir.Call) Value {
	fn := g.eval(e.Fun)
	before := g.Returned
	args := g.evalAll(e.Args)
	if g.Returned != before {
		g.Passing = g.Returned
		defer func() { g.Passing = nil }()
	}
	return g.Invoke(fn, args, e)
}

// Apply calls fn for the host.
func (g *Goroutine) Apply(fn Value, args ...Value) Value { return g.Invoke(fn, args, nil) }

// Invoke calls fn. The site is nil where the host makes the call.
func (g *Goroutine) Invoke(fn Value, args []Value, site *ir.Call) Value {
	if f, ok := Unwrap(fn).(*Closure); ok {
		return g.enter(f, args, site)
	}
	switch f := Unwrap(fn).(type) {
	case *Native:
		return f.Run(g, args, site)
	case *External:
		if f.unbound != "" && len(args) > 0 {
			ref := f.Ref
			if site != nil {
				ref = &site.Ref
			}
			return g.Invoke(g.Dispatch(ref, args[0], f.unbound, []string{f.Name}), args[1:], site)
		}
	case *Unknown:
		if g.timing && f.Callee == "" {
			g.Now.Guessed, g.Uncertain = true, true
		}
	}
	return g.host.Call(g, Unwrap(fn), args, site)
}

// enter runs a function that has code.
func (g *Goroutine) enter(c *Closure, args []Value, site *ir.Call) Value {
	fn := c.Func
	if !g.oracle.Enters(g, fn) {
		return g.host.Skip(g, fn)
	}
	f := newFrame(c, args, site != nil && site.Spread)
	f.Site = site
	g.Spend(1 + len(f.Slots)/32)
	depth, guesses, testing := len(g.Frames), g.Guesses, g.Testing
	g.Frames = append(g.Frames, f)
	defer func() { g.Frames, g.Testing = g.Frames[:depth], testing }()

	unwound := g.Protect(func() { g.block(fn.Body, nil) })
	for len(f.Deferred) > 0 {
		last := f.Deferred[len(f.Deferred)-1]
		f.Deferred = f.Deferred[:len(f.Deferred)-1]
		outer := g.unwinding
		g.unwinding = unwound
		if unwound = g.Protect(last.run); unwound == nil {
			unwound = g.unwinding
		}
		g.unwinding = outer
	}
	if unwound != nil {
		panic(unwound)
	}
	return g.resultsOf(f, g.Guesses != guesses)
}

func newFrame(c *Closure, args []Value, spread bool) *Frame {
	fn := c.Func
	f := &Frame{Func: fn, Slots: make([]*Cell, fn.Slots)}
	params := fn.Sig.Params
	if fn.Receiver != nil {
		params = append([]*ir.Type{fn.Receiver}, params...)
	}
	args = slices.Concat(c.Receiver, args)
	if last := len(params) - 1; fn.Sig.Variadic && !spread && len(args) >= last {
		var rest Value
		if len(args) > last {
			rest = SliceOf(args[last:]...)
		}
		args = append(args[:last], rest)
	}
	for i, t := range params {
		f.Slots[i] = &Cell{}
		if i < len(args) {
			f.Slots[i].Value = args[i]
		} else {
			f.Slots[i].Value = NewUnknown(t)
		}
	}
	for i, t := range fn.Sig.Results {
		f.Slots[len(params)+i] = &Cell{Value: Zero(t)}
		f.results = append(f.results, f.Slots[len(params)+i])
	}
	for i, slot := range fn.Free {
		f.Slots[slot] = c.Bindings[i]
	}
	return f
}

// Result returns a call's results as an expression gives them.
func (t Tuple) Result() Value {
	if len(t) == 1 {
		return t[0]
	}
	return t
}

// First returns the first of a call's results.
func First(results Value) Value {
	if t, ok := results.(Tuple); ok {
		return append(t, nil)[0]
	}
	return results
}

// Last returns the last of a call's results.
func Last(results Value) Value {
	if t, ok := results.(Tuple); ok {
		return append(Tuple{nil}, t...)[len(t)]
	}
	return results
}

// Protect runs f, and returns the program's panic if f ends in one.
func (g *Goroutine) Protect(f func()) (unwound *Unwinding) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Unwinding:
			unwound = r
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

// Panic unwinds g, unless the oracle passes over the failure.
func (g *Goroutine) Panic(site ir.Site, args []Value) {
	if !g.oracle.SkipsFailure(g, site.Pos) {
		panic(&Unwinding{&site, args})
	}
}

func (g *Goroutine) recover() Value {
	if g.unwinding == nil || g.unwinding.Site == nil {
		return nil
	}
	args := g.unwinding.Args
	g.unwinding = nil
	if len(args) == 1 && Unwrap(args[0]) != nil && !IsUnknown(args[0]) {
		return args[0]
	}
	return &Error{}
}

func (g *Goroutine) function(ref *ir.Ref, name, method string) Value {
	if fn := g.host.Func(name); fn != nil {
		return &Closure{Func: fn}
	}
	return &External{Ref: ref, Name: name, unbound: method, Direct: true}
}

func (g *Goroutine) method(e *ir.MethodRef) Value {
	bound := g.BindMethod(&e.Ref, g.place(e.X), e.On, e.Selection)
	if f, ok := bound.(*External); ok && e.Dynamic && IsUnknown(f.Recv) && !g.host.Knows(f.Name) {
		if fn := g.oracle.Implementation(g, e); fn != nil {
			return &Closure{Func: fn, Receiver: []Value{narrowed(f.Recv, fn.Receiver)}}
		}
	}
	return bound
}

// BindMethod finds the method sel of the variable c, whose type is on.
func (g *Goroutine) BindMethod(ref *ir.Ref, c *Cell, on *ir.Type, sel ir.Selection) Value {
	walk := func(depth int) (*Cell, *ir.Type) {
		c, t := c, on
		for _, f := range sel.Path[:depth] {
			c, t = g.FieldOf(c, f.Name, f.Type), f.Type
		}
		return c, t
	}
	if fn := g.host.Func(sel.Func); fn != nil && !sel.Dynamic {
		c, t := walk(len(sel.Path))
		var recv Value
		switch has, wants := t.Kind == ir.Pointer, fn.Receiver.Kind == ir.Pointer; {
		case has == wants:
			recv = g.Load(c)
		case wants:
			recv = c
		default:
			recv = g.Load(Deref(c.Value, fn.Receiver))
		}
		return &Closure{Func: fn, Receiver: []Value{recv}}
	}
	names, depths := sel.Names(on, g.IsForeignType)
	if sel.Dynamic && (depths[0] == len(sel.Path) || !g.host.Knows(names[0])) {
		c, _ := walk(len(sel.Path))
		return g.Dispatch(ref, g.Load(c), sel.Name, names)
	}
	i := max(slices.IndexFunc(names, g.host.Knows), 0)
	c, t := walk(depths[i])
	recv := c.Value
	if t.Kind == ir.Struct && !IsUnknown(recv) {
		recv = c
	}
	return &External{Ref: ref, Name: names[i], Recv: recv, Direct: depths[i] == 0}
}

// Dispatch finds a method by the dynamic type of v. Static are its names by the interface.
func (g *Goroutine) Dispatch(ref *ir.Ref, v Value, name string, static []string) Value {
	t := TypeOf(v)
	if u, ok := Unwrap(v).(*Unknown); ok && t == nil && u.Type.Kind != ir.Invalid {
		t = u.Type
	}
	if h, ok := Unwrap(v).(HostValue); ok {
		static = []string{h.TypeName() + "." + name}
	}
	if t != nil && !g.IsForeignType(t) {
		if sel, ok := g.host.Type(t.Named()).Method(name); ok && g.Dispatches < MaxRecursion {
			// A struct can embed an interface that holds the struct itself.
			g.Dispatches++
			defer func() { g.Dispatches-- }()
			return g.BindMethod(ref, &Cell{Value: Unwrap(v)}, t, sel)
		}
	} else if t != nil {
		static = append([]string{t.Named() + "." + name}, static...)
	} else if u, ok := Unwrap(v).(*Unknown); ok {
		// Its package did not load, so the type goes by its constructor's name.
		static = append(static, strings.Replace(u.Callee, ".New", ".", 1)+"."+name)
	}
	chosen := static[max(slices.IndexFunc(static, g.host.Knows), 0)]
	if chosen == "" {
		chosen = name
	}
	return &External{Ref: ref, Name: chosen, Recv: v}
}

// CallMethod calls a method of v for the host, and reports whether v is known to have it.
func (g *Goroutine) CallMethod(v Value, name string, pos finding.Position, args ...Value) (Value, bool) {
	t := TypeOf(v)
	if t == nil {
		return nil, false
	}
	if _, own := g.host.Type(t.Named()).Method(name); !own && !g.host.Knows(t.Named()+"."+name) {
		return nil, false
	}
	ref := &ir.Ref{Pos: pos, Text: ir.BareName(t.Named()) + "." + name, Sig: &ir.Signature{Results: []*ir.Type{ErrorType}}}
	return g.Apply(g.Dispatch(ref, v, name, []string{name}), args...), true
}

// IsForeignType reports whether t, or what it points to, is a named type whose code is not run.
func (m *Machine) IsForeignType(t *ir.Type) bool {
	name := t.Named()
	return strings.Contains(name, ".") && m.host.Type(name) == nil
}

// SiteAt returns the site of a call that g makes at pos.
func (g *Goroutine) SiteAt(pos finding.Position, text string) ir.Site {
	site := ir.Site{Pos: pos, Text: text, In: g.Frame().Func.Name}
	if pos.InDependency() {
		site.Via = g.Caller()
		site.Text = site.Via.Text + "'s " + text
	}
	return site
}

// Caller returns the latest call outside the dependencies that has led g to where it is.
func (g *Goroutine) Caller() ir.Caller {
	for i := len(g.Frames) - 1; i > 0; i-- {
		if call := g.Frames[i].Site; call != nil && !call.Pos.InDependency() {
			return ir.Caller{Pos: call.Pos, Text: call.Text, In: g.Frames[i-1].Func.Name}
		}
	}
	if g.Site.Via.Pos.IsValid() {
		return g.Site.Via
	}
	return ir.Caller{Pos: g.Site.Pos, Text: g.Site.Text, In: g.Site.In}
}
