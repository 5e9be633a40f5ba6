package model

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// An endpoint is one thing that a client can ask a server for.
type endpoint struct {
	server *server
	// via holds the route that it takes at each router, and last the innermost of those.
	via  map[*routes]route
	last *routes
	path string
	// handler is what answers it. For gRPC that is the service, and method the one to call.
	handler interp.Value
	method  *ir.Func
	// work is what the handler and the middleware before it may do.
	work reach.Work
	side bool
	// direct is true if its request goes straight to the handler, as the way there is not known.
	direct bool
}

const unknownPath = "?"

// Limits of the search for endpoints.
const (
	// maxWrapped is how many values are looked at for the router inside a handler, and maxWrapping how deep handlers wrap each other.
	maxWrapped  = 256
	maxWrapping = 8
)

// endpoints lists those of the servers that are open, in the order of their routes.
func (m *Process) endpoints() []*endpoint {
	var found []*endpoint
	for _, s := range m.servers {
		if !s.Started() || s.Kind == nil || s.StoppedEarly && s.ended.Closed && len(s.drains) == 0 {
			continue
		}
		root := endpoint{server: s, handler: m.handlerOf(s), side: m.isSide(s)}
		if isGRPC(root.handler) {
			found = append(found, m.methodsOf(root)...)
		} else {
			found = append(found, m.endpointsBehind(root, map[*routes]bool{})...)
		}
	}
	return found
}

func (m *Process) endpointsBehind(e endpoint, seen map[*routes]bool) []*endpoint {
	e.work |= m.workOf(e.handler, maxWrapping)
	table := m.routerBehind(e.handler, seen)
	if table == nil && e.last == nil {
		return append([]*endpoint{&e}, m.endpointsWithin(e)...)
	}
	if table == nil {
		return []*endpoint{&e}
	}
	seen[table] = true
	if e.path == unknownPath {
		e.path = ""
	}
	var found []*endpoint
	for _, r := range table.list {
		inner := e
		if inner.handler, _ = r.split(); inner.handler == nil {
			continue
		}
		inner.via, inner.last = map[*routes]route{table: r}, table
		maps.Copy(inner.via, e.via)
		// A sub-router sees the whole path, or what is left of it.
		if own, known := urlPath(r.path); !known {
			inner.path = unknownPath
		} else if inner.path = own; !strings.HasPrefix(own, e.path) {
			inner.path = path.Join(e.path, own)
		}
		isSide, _ := classify(interp.String(inner.path))
		inner.side = e.side || isSide || m.madeBySideLibrary(inner.handler)
		for _, mw := range table.before(r) {
			inner.work |= m.workOf(mw, maxWrapping)
		}
		found = append(found, m.endpointsBehind(inner, seen)...)
	}
	return found
}

// This many values of a router whose own code is run are searched for handlers.
const maxRouterValues = 20_000

// endpointsWithin finds the program's handlers in the tables and trees of a router whose own code is run, and that so has no routes here.
func (m *Process) endpointsWithin(root endpoint) []*endpoint {
	if fn := m.codeOfHandler(root.handler); fn == nil || !fn.Pos.InDependency() && !m.Program.WorkOf(fn).Has(reach.Forwards|reach.CallsValues) {
		return nil
	}
	type item struct {
		v       interp.Value
		inTable bool
	}
	var found []*endpoint
	queue, met := []item{{v: root.handler}}, map[interp.Value]bool{}
	for i := 0; i < len(queue) && i < maxRouterValues; i++ {
		v, inTable := interp.Unwrap(queue[i].v), queue[i].inTable
		switch x := v.(type) {
		case nil, interp.Scalar, interp.Tuple, *interp.Unknown, *contextValue:
			continue
		case *interp.Slice, *interp.Map:
			inTable = true
		case *interp.Struct:
			if x.State != nil {
				continue
			}
			inTable = inTable || x.Made.InDependency()
		}
		if met[v] {
			continue
		}
		met[v] = true
		if fn, ok := v.(*interp.Closure); ok && inTable && !fn.Func.Pos.InDependency() {
			if takesRequest(fn.Func.Sig) {
				found = append(found, &endpoint{server: root.server, handler: fn, path: unknownPath, work: m.workOf(fn, maxWrapping), side: root.side, direct: true})
			}
			continue
		}
		interp.Referents(v, func(next interp.Value) { queue = append(queue, item{next, inTable}) })
	}
	m.Charge(len(met) / 16)
	return found
}

// takesRequest reports whether a function has the shape of net/http's handlers, or of a framework's.
func takesRequest(sig *ir.Signature) bool {
	if len(sig.Params) == 1 {
		t := sig.Params[0]
		return !t.IsContext() && (strings.HasSuffix(t.Named(), ".Context") || strings.HasSuffix(t.Named(), ".Ctx"))
	}
	return len(sig.Params) > 1 && sig.Params[0].Name == responseType.Name && sig.Params[1].Named() == requestType.Named()
}

// routerBehind returns the nearest router that handler is, or passes requests on to, and that has not been seen.
func (m *Process) routerBehind(handler interp.Value, seen map[*routes]bool) *routes {
	queue, met := []interp.Value{handler}, map[interp.Value]bool{}
	for i := 0; i < len(queue) && i < maxWrapped; i++ {
		v := interp.Unwrap(queue[i])
		switch v.(type) {
		case nil, interp.Scalar, interp.Tuple, *contextValue:
			continue
		}
		if met[v] {
			continue
		}
		met[v] = true
		if table := tableOf(v); table != nil {
			if !seen[table] {
				return table
			}
			continue
		}
		fn := m.codeOfHandler(queue[i])
		if s := interp.StructOf(v); fn != nil && !m.Program.WorkOf(fn).Has(reach.Forwards) || s != nil && s.State != nil {
			continue
		}
		interp.Referents(v, func(next interp.Value) { queue = append(queue, next) })
	}
	return nil
}

// tableOf returns the routes of the router that v is, or nil.
func tableOf(v interp.Value) *routes {
	if router, _ := routerOf(v); router != nil {
		table, _ := router.Extra.(*routes)
		return table
	}
	return nil
}

// codeOfHandler returns the function that v is, or its own ServeHTTP method, or nil.
func (m *Process) codeOfHandler(v interp.Value) *ir.Func {
	if t := interp.TypeOf(v); t != nil {
		if method, ok := m.typeOf(t.Named()).Method("ServeHTTP"); ok {
			return m.codeOf(method.Func)
		}
	}
	if fn, ok := interp.Unwrap(v).(*interp.Closure); ok {
		return fn.Func
	}
	return nil
}

// workOf returns what a handler or a function may do, with those that it wraps.
func (m *Process) workOf(v interp.Value, depth int) reach.Work {
	if depth == 0 {
		return 0
	}
	fn := m.codeOfHandler(v)
	if fn == nil {
		switch x := interp.Unwrap(v).(type) {
		case *interp.Unknown:
			return m.workOf(m.wrappedBy(x), depth-1)
		case *interp.External:
			return m.workOf(x.Recv, depth-1)
		}
		return 0
	}
	work := m.Program.WorkOf(fn)
	if work.Has(reach.Forwards | reach.CallsValues) {
		for _, inner := range m.heldBy(v) {
			if m.codeOfHandler(inner) != fn {
				work |= m.workOf(inner, depth/2)
			}
		}
	}
	return work
}

// heldBy returns the variables of a function and the fields of its receiver, or the fields of a struct.
func (m *Process) heldBy(v interp.Value) []interp.Value {
	var held []interp.Value
	holder := v
	if fn, ok := interp.Unwrap(v).(*interp.Closure); ok {
		holder = interp.First(interp.Tuple(fn.Receiver))
		for _, c := range fn.Bindings {
			held = append(held, c.Value)
		}
	}
	if s := interp.StructOf(holder); s != nil {
		for _, f := range s.Fields {
			held = append(held, f.Cell.Value)
		}
	}
	m.Charge(len(held) / 8)
	return held
}

// wrappedBy returns the handler that a library has wrapped in u, or nil.
func (m *Process) wrappedBy(u *interp.Unknown) interp.Value {
	if tableOf(u) != nil {
		return nil
	}
	for _, arg := range slices.Backward(u.Args) {
		inner, _ := interp.Unwrap(arg).(*interp.Unknown)
		if m.codeOfHandler(arg) != nil || inner != nil && inner != u && (isHandlerType(inner.Type) || tableOf(inner) != nil) || inner == nil && tableOf(arg) != nil {
			return arg
		}
	}
	return nil
}

// place returns where the code that answers e is declared.
func (m *Process) place(e *endpoint) finding.Position {
	fn := e.method
	for v, depth := e.handler, 0; fn == nil && depth < maxWrapping; depth++ {
		fn = m.codeOfHandler(v)
		if u, ok := interp.Unwrap(v).(*interp.Unknown); ok {
			v = m.wrappedBy(u)
		}
	}
	if fn == nil {
		return e.server.Serve.Pos
	}
	return cmp.Or(fn.Pos, e.server.Serve.Pos)
}
