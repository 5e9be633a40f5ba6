package model

import (
	"go/token"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// routes are what is registered on one router. Routers are told by how they
// are used, so that net/http, gin, echo, fiber, chi and gorilla need one model.
type routes struct {
	list []route
	// hidden is true if code that was not followed may have added some.
	hidden     bool
	middleware []middleware
	// services are what answers a gRPC server's calls.
	services []interp.Value
}

// A middleware runs before the routes of a group, or with no group, before all.
type middleware struct {
	handler interp.Value
	group   *interp.Unknown
}

type route struct {
	path     interp.Value
	handlers []interp.Value
	// on is the router or the group that it was added to.
	on interp.Value
}

// split returns the route's own handler, or nil, and the middleware that it was given with that.
func (r route) split() (interp.Value, []interp.Value) {
	for i, h := range slices.Backward(r.handlers) {
		fn, _ := interp.Unwrap(h).(*interp.Closure)
		if u, _ := interp.Unwrap(h).(*interp.Unknown); (fn == nil || !wrapsHandler(fn)) && (u == nil || !strings.Contains(u.Type.Name, "Middleware")) {
			return h, slices.Concat(r.handlers[:i], r.handlers[i+1:])
		}
	}
	return nil, nil
}

// wrapsHandler reports whether fn makes a handler from the next one.
func wrapsHandler(fn *interp.Closure) bool {
	sig := fn.Func.Sig
	return len(sig.Params) == 1 && len(sig.Results) == 1 && (isHandlerType(sig.Results[0]) || sig.Results[0].Kind == ir.Function)
}

// before returns the middleware that a request for r goes through.
func (t *routes) before(r route) []interp.Value {
	var chain []interp.Value
	groups := slices.Collect(receiversOf(r.on))
	for _, mw := range t.middleware {
		if mw.group == nil || slices.Contains(groups, mw.group) {
			chain = append(chain, mw.handler)
		}
	}
	_, own := r.split()
	return append(chain, own...)
}

var (
	addsRoute  = newNamePattern(`^((?i:get|post|put|patch|delete|head|options|connect|trace)|Any|All|Add|Match|Method|MethodFunc|Handle|HandleFunc|Handler|HandlerFunc|HandlePath|Mount|Static.*|File|NoRoute|NotFound)$`)
	makesGroup = newNamePattern(`^(Group|Route|With|Use|Pre|Path|PathPrefix|Subrouter|Methods|Name|Host|NewRoute|StrictSlash)$`)
)

const defaultMux = "net/http.ServeMux"

func init() {
	libraryVariables["net/http.DefaultServeMux"] = func(m *Process) interp.Value { return &interp.Cell{Value: m.singleton(defaultMux)} }
	onDefault := func(c *call) interp.Value {
		c.recv = c.singleton(defaultMux)
		return c.opaque()
	}
	register("net/http", models{"Handle": onDefault, "HandleFunc": onDefault})
}

func packageOf(t *ir.Type) string {
	name := known.Unversioned(t.Named())
	return name[:max(strings.LastIndexByte(name, '.'), 0)]
}

// routerOf returns the router that v is, or is a group or the handler of, and the group's prefix.
func routerOf(v interp.Value) (router *interp.Struct, prefix interp.Value) {
	prefix = interp.String("")
	if u, ok := interp.Unwrap(v).(*interp.Unknown); ok {
		if unknownStateOf(u).prefix != nil {
			prefix = unknownStateOf(u).prefix
		}
		for parent := interp.StructOf(u.Receiver); parent != nil && u != nil; parent = interp.StructOf(u.Receiver) {
			if unknownStateOf(u).prefix == nil && packageOf(u.Type) != packageOf(parent.Type) && !strings.HasSuffix(u.Callee, ".Handler") {
				break
			}
			v = u.Receiver
			if u, ok = interp.Unwrap(v).(*interp.Unknown); !ok {
				break
			}
		}
	}
	return interp.StructOf(v), prefix
}

func routeTable(s *interp.Struct) *routes { return attached[routes](&s.Extra) }

func (c *call) isHandler(i int) bool {
	t := c.paramType(i)
	return isFunc(c.args[i]) || t.Kind == ir.Function || strings.HasSuffix(t.Name, "Handler") || c.madeBySideLibrary(c.args[i])
}

// registerRoute follows the call if it adds a route, middleware or a group to a router.
func (c *call) registerRoute() (interp.Value, bool) {
	isRoute, isGroup := addsRoute.MatchString(c.name()), makesGroup.MatchString(c.name())
	if c.recv == nil || !isRoute && !isGroup || c.entry.Role != known.NoRole {
		return nil, false
	}
	router, path := routerOf(c.recv)
	var handlers []interp.Value
	named := false
	for i, arg := range c.args {
		word, isText := interp.DefaultText(arg)
		if c.isHandler(i) {
			handlers = append(handlers, arg)
		} else if isText && strings.Contains(word, "/") || !isText && c.paramType(i).Kind == ir.String {
			path, named = interp.Binary(token.ADD, path, arg), true
		}
	}
	chained, _ := interp.Unwrap(c.recv).(*interp.Unknown)
	isRouter := router != nil && (router.Extra != nil || chained != nil && unknownStateOf(chained).prefix != nil || routerName.MatchString(router.Type.Name))
	if router == nil || !isRouter && (!named || len(handlers) == 0) {
		return nil, false
	}
	table := routeTable(router)
	group := &interp.Unknown{Type: c.resultType(0), Callee: c.Callee, Receiver: c.recv, State: &unknownState{prefix: path}}
	for _, h := range handlers {
		switch fn, _ := interp.Unwrap(h).(*interp.Closure); {
		case isGroup && fn != nil && len(fn.Func.Sig.Params) == 1 && strings.HasSuffix(fn.Func.Sig.Params[0].Name, ".Router"):
			c.Apply(fn, group)
			continue
		case isGroup && c.madeBySideLibrary(h):
			table.list = append(table.list, route{path, []interp.Value{h}, c.recv})
		case c.name() != "Use" && c.name() != "Pre" && isGroup:
			table.middleware = append(table.middleware, middleware{h, group})
		case isGroup && chained != nil && unknownStateOf(chained).prefix != nil:
			table.middleware = append(table.middleware, middleware{h, chained})
		case isGroup:
			table.middleware = append(table.middleware, middleware{h, nil})
		}
		c.exposed = append(c.exposed, h)
		c.escapes = append(c.escapes, escape{v: h, as: handlerType, site: c.Site, handler: true})
	}
	if isRoute && (named || len(handlers) > 0) {
		table.list = append(table.list, route{path, handlers, c.recv})
	}
	if len(c.sig.Results) == 1 && !group.Type.IsError() {
		return group, true
	}
	return c.results(), true
}

var (
	routerName  = newNamePattern(`\.(\w*Mux|Router\w*|Engine|Echo|App)$`)
	handlerType = &ir.Type{Kind: ir.Interface, Methods: []string{"ServeHTTP"}}
)

// hideRoutes notes that the call may add routes to a router that it is given. One that did not resolve may only be mounting it.
func (c *call) hideRoutes(arg interp.Value) {
	onlyAdds := c.sig.Unresolved && addsRoute.MatchString(ir.BareName(c.Text))
	if t := interp.TypeOf(arg); t != nil && !onlyAdds && routerName.MatchString(t.Named()) && c.Program.IsForeign(t) {
		if router, _ := routerOf(arg); router != nil {
			routeTable(router).hidden = true
		}
	}
}

func (m *Process) handlerOf(s *server) interp.Value {
	if h := s.value.Get("Handler"); h != nil && (s.handler == nil || !interp.IsUnknown(h)) {
		return h
	}
	if interp.Unwrap(s.handler) == nil && s.Kind != nil && s.Kind.ErrServerClosed {
		return m.singleton(defaultMux)
	}
	return s.handler
}

func (m *Process) handlers() []interp.Value {
	var all []interp.Value
	for _, s := range m.servers {
		all = append(all, m.handlerOf(s))
	}
	return all
}

// routesOf returns the routes behind a handler, looking through middleware that holds one router, or nil.
func routesOf(handler interp.Value) (table *routes, direct bool) {
	for depth := range interp.MaxIndirections {
		if router, _ := routerOf(handler); router != nil && router.Extra != nil {
			return routeTable(router), depth == 0
		}
		var inner []interp.Value
		interp.Referents(interp.Unwrap(handler), func(v interp.Value) {
			if c, ok := v.(*interp.Cell); ok && isFunc(c.Value) {
				v = c.Value
			}
			if s := interp.StructOf(v); isFunc(v) || s != nil && (s.Extra != nil || s.Type.Name == "net/http.Handler") {
				inner = append(inner, v)
			}
		})
		if len(inner) != 1 {
			break
		}
		handler = inner[0]
	}
	return nil, false
}
