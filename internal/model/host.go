package model

import (
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

// A host answers the interpreter for a process.
type host struct{ m *Process }

func (h host) Func(name string) *ir.Func     { return h.m.codeOf(name) }
func (h host) Type(name string) *ir.TypeDecl { return h.m.typeOf(name) }
func (h host) Knows(name string) bool        { return h.m.knows(name) }

func (host) InitGlobal(g *interp.Goroutine, name string, t *ir.Type, variable *interp.Cell) {
	Of(g).initVariable(name, t, variable)
}

func (host) LacksMethod(g *interp.Goroutine, v interp.Value, dynamic *ir.Type, methods []string) bool {
	return Of(g).lacksStopMethod(v, dynamic, methods)
}

func (host) Call(g *interp.Goroutine, fn interp.Value, args []interp.Value, site *ir.Call) interp.Value {
	c := Of(g).newCall(args, site)
	external, isExternal := fn.(*interp.External)
	unknown, isUnknown := fn.(*interp.Unknown)
	switch {
	case isExternal:
		c.bind(external, site)
	case isUnknown:
		c.recv = unknown
		c.wantSourceOf(unknown)
	}
	if results, ok := c.observe(); ok {
		return results
	}
	if isExternal {
		return c.run()
	}
	return c.opaque()
}

func (host) Skip(g *interp.Goroutine, fn *ir.Func) interp.Value {
	return Of(g).newCall(nil, &ir.Call{Ref: ir.Ref{Sig: fn.Sig}}).results()
}

func (host) Panicked(g *interp.Goroutine, site ir.Site, args []interp.Value) {
	Of(g).exit(site, args, false)
}

func (h host) Made(g *interp.Goroutine, s *interp.Struct) {
	if kind := h.m.Program.Table.Literal(s.Type.Name); kind != nil {
		Of(g).openAs(kind, s, s, g.SiteAt(s.Made, ir.BareName(s.Type.Name)))
	}
}

func (host) Compared(g *interp.Goroutine, x, y, same interp.Value) { Of(g).noteErrorTest(x, y, same) }

// native makes a function value of a model.
func native(m model) func(*interp.Goroutine, []interp.Value, *ir.Call) interp.Value {
	return func(g *interp.Goroutine, args []interp.Value, site *ir.Call) interp.Value {
		return m(Of(g).newCall(args, site))
	}
}
