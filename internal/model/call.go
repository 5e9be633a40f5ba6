package model

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// A call is a call of code that is not the user's.
type call struct {
	*Goroutine
	ir.Site
	entry known.Call
	sig   *ir.Signature
	recv  interp.Value
	// args have a spread slice's elements in its place. They are open if it may have more.
	args []interp.Value
	open bool
	// argTypes are their static types, where the callee takes any.
	argTypes []*ir.Type
	// written is the call, unless a model made it, and given its arguments before a slice was spread.
	written *ir.Call
	given   []interp.Value
}

// A model does what a library's function does, as far as a shutdown is concerned.
type model func(c *call) interp.Value

// models are named as the table names calls, without major versions.
type models map[string]model

// A family models a whole package, and reports false for a call that it leaves alone.
type family func(c *call, name string) (interp.Value, bool)

// The registries are filled by each model's file, on start-up.
var (
	byName           = models{}
	byPackage        = map[string]family{}
	libraryVariables = map[string]func(*Process) interp.Value{}
)

// register adds the models of one package.
func register(pkg string, calls models) {
	for name, m := range calls {
		byName[known.Unversioned(pkg)+"."+name] = m
		modelled[pkg] = append(modelled[pkg], name)
	}
}

var modelled = map[string][]string{}

// Modelled returns the calls that are modelled in code, by import path, so that a test can resolve them.
func Modelled() map[string][]string { return maps.Clone(modelled) }

var modelCache sync.Map // full name → model

// modelFor returns the model of a full name, or nil.
func modelFor(name string) model {
	if cached, ok := modelCache.Load(name); ok {
		m, _ := cached.(model)
		return m
	}
	plainName := known.Unversioned(name)
	m := byName[plainName]
	for pkg, f := range byPackage {
		if rest, ok := strings.CutPrefix(plainName, pkg+"."); ok && m == nil {
			m = func(c *call) interp.Value {
				if v, ok := f(c, rest); ok {
					return v
				}
				return c.opaque()
			}
		}
	}
	modelCache.Store(name, m)
	return m
}

// modelledPackages holds the unversioned paths of the packages that have a model in code.
var modelledPackages = sync.OnceValue(func() map[string]bool {
	paths := map[string]bool{}
	for path := range modelled {
		paths[known.Unversioned(path)] = true
	}
	for path := range byPackage {
		paths[path] = true
	}
	return paths
})

// knows reports whether a call of that name does something that the run follows.
func (m *Process) knows(name string) bool {
	role := m.Program.Table.Lookup(name).Role
	return role != known.NoRole && role != known.Harmless || modelFor(name) != nil
}

var unknownSignature = &ir.Signature{Results: []*ir.Type{interp.NoType}}

func (g *Goroutine) newCall(args []interp.Value, site *ir.Call) *call {
	c := &call{Goroutine: g, args: args, written: site, given: args, sig: unknownSignature}
	if site == nil {
		c.Site = ir.Site{Pos: g.Site.Pos, In: g.Frame().Func.Name, Via: g.Site.Via}
		return c
	}
	c.Site, c.sig, c.argTypes = g.SiteAt(site.Pos, site.Text), site.Sig, site.ArgTypes
	if n := len(args) - 1; site.Spread && n >= 0 {
		var rest []interp.Value
		rest, c.open = interp.Elements(args[n])
		c.args = append(slices.Clip(args[:n]), rest...)
	}
	return c
}

// bind aims the call at f. A function value is reported where it was named, since that line says whose it is.
func (c *call) bind(f *interp.External, site *ir.Call) {
	if f.Ref != nil && f.Ref.Pos != c.Pos {
		c.Site = c.SiteAt(f.Ref.Pos, f.Ref.Text)
	}
	c.Callee, c.recv, c.entry = f.Name, f.Recv, c.Program.Table.Lookup(f.Name)
	if f.Ref == nil {
		return
	}
	if own := !c.Via.Pos.IsValid(); own && f.Direct {
		c.Direct = site != nil && site.Pos == f.Ref.Pos
		c.ByValue = !c.Direct
	}
	if f.Ref.Sig != nil && site == nil {
		c.sig = f.Ref.Sig
	}
}

func (c *call) run() interp.Value {
	if c.entry.Role != known.NoRole && c.entry.Role != known.Harmless {
		c.Ran[c.Pos] = true
		c.noteCall()
		c.Optional = c.Via.Pos.IsValid() && c.hasBetterWay()
	}
	if m := modelFor(c.Callee); m != nil {
		return m(c)
	}
	if results, ok := c.readSource(); ok {
		return results
	}
	return c.byTable()
}

// byTable does what the table says of the call.
func (c *call) byTable() interp.Value {
	switch c.entry.Role {
	case known.Serve:
		return c.serve()
	case known.Drain:
		return c.drainServers()
	case known.Stop:
		return c.stopServers()
	case known.Open:
		return c.openResource()
	case known.Close, known.AsyncClose, known.Flush:
		return c.closeResource()
	case known.Exit:
		c.exitByLogger()
	case known.ExitOnError:
		if c.failed(c.arg(0)) {
			c.exit(c.Site, c.args, false)
		}
	case known.Panic:
		c.Panic(c.Site, c.args)
	case known.Signal:
		return c.signalSource()
	case known.Receive, known.Poll, known.Session:
		return c.receiveMessage()
	case known.Deliver, known.Subscribe:
		return c.subscribeToMessages()
	case known.Cancel:
		c.cancelDeliveries()
	case known.Ack:
		c.acknowledge()
	case known.Write, known.Buffer:
		c.wrote = c.wrote || len(c.Loops()) > 0
	case known.CallBack:
		return c.callBack()
	case known.OwnerRun, known.OwnerStart, known.OwnerStop, known.OwnerAdd:
		return c.owner()
	case known.Load:
		return c.loadSettings()
	}
	return c.opaque()
}

// arg returns an argument, or an unknown if there are too few.
func (c *call) arg(i int) interp.Value {
	if i >= 0 && i < len(c.args) {
		return c.args[i]
	}
	return interp.NewUnknown(interp.NoType)
}

// from returns the arguments from i on.
func (c *call) from(i int) []interp.Value { return c.args[min(i, len(c.args)):] }

func (c *call) name() string { return ir.BareName(c.Callee) }

// paramType returns the type of the parameter that takes argument i.
func (c *call) paramType(i int) *ir.Type {
	params := c.sig.Params
	if last := len(params) - 1; c.sig.Variadic && i >= last && params[last].Elem != nil {
		return params[last].Elem
	}
	if i < len(params) {
		return params[i]
	}
	return interp.NoType
}

// resultType returns the type of result i.
func (c *call) resultType(i int) *ir.Type {
	if i < len(c.sig.Results) {
		return c.sig.Results[i]
	}
	return interp.NoType
}

// contextArg returns the call's context and its index, or nil and -1.
func (c *call) contextArg() (*contextValue, int) {
	for i, arg := range c.args {
		_, isContext := interp.Unwrap(arg).(*contextValue)
		if u, ok := interp.Unwrap(arg).(*interp.Unknown); isContext || c.paramType(i).IsContext() || ok && u.Type.IsContext() {
			return c.contextOf(arg), i
		}
	}
	return nil, -1
}

// failed reports whether an error is not nil. An unknown one is taken to be.
func (g *Goroutine) failed(err interp.Value) bool {
	isNil := interp.Equal(err, nil)
	g.noteErrorTest(err, nil, isNil)
	truth, known := interp.TruthOf(isNil)
	return known && !truth
}

// callBack calls the functions that the call is given, and returns what the first does.
func (c *call) callBack() interp.Value {
	i := slices.IndexFunc(c.args, isFunc)
	if i < 0 {
		return c.opaque()
	}
	var args []interp.Value
	if ctx, _ := c.contextArg(); ctx != nil {
		args = []interp.Value{ctx}
	}
	return c.shaped(c.Apply(c.args[i], args...))
}

// shaped returns results if there are as many as the call has, and else unknown ones.
func (c *call) shaped(results interp.Value) interp.Value {
	count := 1
	if t, ok := results.(interp.Tuple); ok {
		count = len(t)
	}
	if count == len(c.sig.Results) {
		return results
	}
	return c.results()
}

// withError returns the call's results, with err as its error if it has one.
func (c *call) withError(err interp.Value) interp.Value {
	results := c.results()
	if t, ok := results.(interp.Tuple); ok && len(t) > 0 && c.resultType(len(t)-1).Kind != ir.Bool {
		t[len(t)-1] = err
	} else if u, ok := results.(*interp.Unknown); ok && !u.Type.IsError() && u.Type.Kind != ir.Invalid {
		u.Failure = err
	} else if len(c.sig.Results) == 1 {
		return err
	}
	return results
}

// lacksStopMethod reports whether v is a server or a resource, all of whose ways to stop are in the table, and methods name another.
func (g *Goroutine) lacksStopMethod(v interp.Value, dynamic *ir.Type, methods []string) bool {
	s := interp.StructOf(v)
	if s == nil {
		return false
	}
	if _, isResource := s.State.(*resource); !isResource && g.Program.Table.ServerType(dynamic.Named()) == nil {
		return false
	}
	return slices.ContainsFunc(methods, func(name string) bool {
		return stops(name) && !g.knows(dynamic.Named()+"."+name)
	})
}
