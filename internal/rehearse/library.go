package rehearse

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
)

// A call is a call of code that is not the user's.
type call struct {
	*goroutine
	Site
	entry known.Call
	sig   *ir.Signature
	recv  value
	// args have a spread slice's elements in its place. They are open if it may have more.
	args []value
	open bool
	// argTypes are their static types, where the callee takes any.
	argTypes []*ir.Type
}

// A model does what a library's function does, as far as a shutdown is concerned.
type model func(c *call) value

// models are named as the table names calls, without major versions.
type models map[string]model

// A family models a whole package, and reports false for a call that it leaves alone.
type family func(c *call, name string) (value, bool)

// The registries are filled by each model's file, on start-up.
var (
	byName           = models{}
	byPackage        = map[string]family{}
	libraryVariables = map[string]func(*machine) value{}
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
			m = func(c *call) value {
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

// knows reports whether a call of that name does something that the rehearsal follows.
func (m *machine) knows(name string) bool {
	role := m.program.Table.Lookup(name).Role
	return role != known.NoRole && role != known.Harmless || modelFor(name) != nil
}

func (g *goroutine) newCall(args []value, site *ir.Call) *call {
	c := &call{goroutine: g, args: args, sig: &ir.Signature{Results: []*ir.Type{noType}}}
	c.Site = Site{Pos: g.site.Pos, In: g.frame().fn.Name}
	if site == nil {
		return c
	}
	c.Pos, c.Text, c.sig, c.argTypes = site.Pos, site.Text, site.Sig, site.ArgTypes
	if n := len(args) - 1; site.Spread && n >= 0 {
		var rest []value
		rest, c.open = elements(args[n])
		c.args = append(slices.Clip(args[:n]), rest...)
	}
	return c
}

// bind aims the call at f. A function value is reported where it was named, since that line says whose it is.
func (c *call) bind(f *libraryFunc, site *ir.Call) {
	c.Callee, c.recv, c.entry = f.name, f.recv, c.program.Table.Lookup(f.name)
	if f.ref == nil {
		return
	}
	c.Pos, c.Text = f.ref.Pos, f.ref.Text
	c.Direct = f.direct && site != nil && site.Pos == f.ref.Pos
	if f.ref.Sig != nil && site == nil {
		c.sig = f.ref.Sig
	}
}

func (c *call) run() value {
	if c.entry.Role != known.NoRole && c.entry.Role != known.Harmless {
		c.Ran[c.Pos] = true
	}
	if m := modelFor(c.Callee); m != nil {
		return m(c)
	}
	return c.byTable()
}

// byTable does what the table says of the call.
func (c *call) byTable() value {
	switch c.entry.Role {
	case known.Serve:
		return c.serve()
	case known.Drain:
		return c.drain()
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
		c.panic(c.Site, c.args)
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
		c.wrote = c.wrote || len(c.loops()) > 0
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
func (c *call) arg(i int) value {
	if i >= 0 && i < len(c.args) {
		return c.args[i]
	}
	return newUnknown(noType)
}

// from returns the arguments from i on.
func (c *call) from(i int) []value { return c.args[min(i, len(c.args)):] }

func (c *call) name() string { return reach.BareName(c.Callee) }

// paramType returns the type of the parameter that takes argument i.
func (c *call) paramType(i int) *ir.Type {
	params := c.sig.Params
	if last := len(params) - 1; c.sig.Variadic && i >= last && params[last].Elem != nil {
		return params[last].Elem
	}
	if i < len(params) {
		return params[i]
	}
	return noType
}

// resultType returns the type of result i.
func (c *call) resultType(i int) *ir.Type {
	if i < len(c.sig.Results) {
		return c.sig.Results[i]
	}
	return noType
}

// contextArg returns the call's context and its index, or nil and -1.
func (c *call) contextArg() (*contextValue, int) {
	for i, arg := range c.args {
		_, isContext := plain(arg).(*contextValue)
		if u, ok := plain(arg).(*unknown); isContext || c.paramType(i).IsContext() || ok && u.typ.IsContext() {
			return c.contextOf(arg), i
		}
	}
	return nil, -1
}

// failed reports whether an error is not nil. An unknown one is taken to be.
func (g *goroutine) failed(err value) bool {
	isNil := equal(err, nil)
	g.noteErrorTest(err, nil, isNil)
	truth, known := truthOf(isNil)
	return known && !truth
}

// callBack calls the functions that the call is given, and returns what the first does.
func (c *call) callBack() value {
	i := slices.IndexFunc(c.args, isFunc)
	if i < 0 {
		return c.opaque()
	}
	var args []value
	if ctx, _ := c.contextArg(); ctx != nil {
		args = []value{ctx}
	}
	return c.shaped(c.apply(c.args[i], args...))
}

// shaped returns results if there are as many as the call has, and else unknown ones.
func (c *call) shaped(results value) value {
	count := 1
	if t, ok := results.(tuple); ok {
		count = len(t)
	}
	if count == len(c.sig.Results) {
		return results
	}
	return c.results()
}

// withError returns the call's results, with err as its error if it has one.
func (c *call) withError(err value) value {
	results := c.results()
	if t, ok := results.(tuple); ok && len(t) > 0 && c.resultType(len(t)-1).Kind != ir.Bool {
		t[len(t)-1] = err
	} else if u, ok := results.(*unknown); ok && !u.typ.IsError() && u.typ.Kind != ir.Invalid {
		u.failure = err
	} else if len(c.sig.Results) == 1 {
		return err
	}
	return results
}
