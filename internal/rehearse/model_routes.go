package rehearse

import (
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
)

// routes are what is registered on one router. Routers are told by how they
// are used, so that net/http, gin, echo, fiber, chi and gorilla need one model.
type routes struct {
	list []route
	// hidden is true if code that was not followed may have added some.
	hidden     bool
	middleware []value
}

type route struct {
	path     value
	handlers []value
}

var (
	addsRoute  = regexp.MustCompile(`^((?i:get|post|put|patch|delete|head|options|connect|trace)|Any|All|Add|Match|Method|MethodFunc|Handle|HandleFunc|Handler|HandlerFunc|HandlePath|Mount|Static.*|File|NoRoute|NotFound)$`)
	makesGroup = regexp.MustCompile(`^(Group|Route|With|Use|Pre|Path|PathPrefix|Subrouter|Methods|Name|Host|NewRoute|StrictSlash)$`)

	sideWord    = regexp.MustCompile(`^_*(metrics|health(y|z|[-_]?check)?|ready[z]?|readiness|live[z]?|liveness|alive|startup[z]?|pprof|debug|prometheus)$`)
	neutralWord = regexp.MustCompile(`^(|-|_|api|v\d+|internal|actuator|probes?|ping|status|version)$`)
	// A path that ends in one of these is where an application is mounted.
	mountWord = regexp.MustCompile(`^(api|v\d+|internal)$`)
)

const defaultMux = "net/http.ServeMux"

func init() {
	libraryVariables["net/http.DefaultServeMux"] = func(m *machine) value { return &cell{v: m.singleton(defaultMux)} }
	onDefault := func(c *call) value {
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
func routerOf(v value) (router *structure, prefix value) {
	prefix = text("")
	if u, ok := plain(v).(*unknown); ok {
		if u.prefix != nil {
			prefix = u.prefix
		}
		for parent := structOf(u.parent); parent != nil && u != nil; parent = structOf(u.parent) {
			if u.prefix == nil && packageOf(u.typ) != packageOf(parent.typ) && !strings.HasSuffix(u.from, ".Handler") {
				break
			}
			v = u.parent
			if u, ok = plain(v).(*unknown); !ok {
				break
			}
		}
	}
	return structOf(v), prefix
}

func (s *structure) routeTable() *routes {
	if s.routes == nil {
		s.routes = &routes{}
	}
	return s.routes
}

func (c *call) isHandler(i int) bool {
	t := c.paramType(i)
	return isFunc(c.args[i]) || t.Kind == ir.Function || strings.HasSuffix(t.Name, "Handler") || c.madeBySideLibrary(c.args[i])
}

// registerRoute follows the call if it adds a route, middleware or a group to a router.
func (c *call) registerRoute() (value, bool) {
	isRoute, isGroup := addsRoute.MatchString(c.name()), makesGroup.MatchString(c.name())
	if c.recv == nil || !isRoute && !isGroup || c.entry.Role != known.NoRole {
		return nil, false
	}
	router, path := routerOf(c.recv)
	var handlers []value
	named := false
	for i, arg := range c.args {
		word, isText := usualText(arg)
		if c.isHandler(i) {
			handlers = append(handlers, arg)
		} else if isText && strings.Contains(word, "/") || !isText && c.paramType(i).Kind == ir.String {
			path, named = binary(token.ADD, path, arg), true
		}
	}
	chained, _ := plain(c.recv).(*unknown)
	isRouter := router != nil && (router.routes != nil || chained != nil && chained.prefix != nil || routerName.MatchString(router.typ.Name))
	if router == nil || !isRouter && (!named || len(handlers) == 0) {
		return nil, false
	}
	table := router.routeTable()
	group := &unknown{typ: c.resultType(0), from: c.Callee, parent: c.recv, prefix: path}
	for _, h := range handlers {
		switch fn, _ := plain(h).(*closure); {
		case isGroup && fn != nil && len(fn.fn.Sig.Params) == 1 && strings.HasSuffix(fn.fn.Sig.Params[0].Name, ".Router"):
			c.apply(fn, group)
			continue
		case isGroup && c.madeBySideLibrary(h):
			table.list = append(table.list, route{path, []value{h}})
		case isGroup:
			table.middleware = append(table.middleware, h)
		}
		c.exposed = append(c.exposed, h)
		c.escapes = append(c.escapes, escape{v: h, as: handlerType, site: c.Site, handler: true})
	}
	if isRoute && (named || len(handlers) > 0) {
		table.list = append(table.list, route{path, handlers})
	}
	if len(c.sig.Results) == 1 && !group.typ.IsError() {
		return group, true
	}
	return c.results(), true
}

var (
	routerName  = regexp.MustCompile(`\.(\w*Mux|Router\w*|Engine|Echo|App)$`)
	handlerType = &ir.Type{Kind: ir.Interface, Methods: []string{"ServeHTTP"}}
)

// registerService follows what the call adds to a gRPC server. Only the health service is a side route.
func (c *call) registerService() {
	for _, v := range append([]value{c.recv}, c.args...) {
		if t := typeOf(v); t == nil || t.Named() != "google.golang.org/grpc.Server" {
			continue
		}
		switch table := structOf(v).routeTable(); {
		case c.name() == "RegisterHealthServer":
			table.list = append(table.list, route{path: text("/health")})
		case c.name() == "RegisterService" || c.entry.Role == known.NoRole:
			table.hidden = true
		}
	}
}

// hideRoutes notes that the call may add routes to a router that it is given. One that did not resolve may only be mounting it.
func (c *call) hideRoutes(arg value) {
	onlyAdds := c.sig.Unresolved && addsRoute.MatchString(reach.BareName(c.Text))
	if t := typeOf(arg); t != nil && !onlyAdds && routerName.MatchString(t.Named()) && c.program.IsForeign(t) {
		if router, _ := routerOf(arg); router != nil {
			router.routeTable().hidden = true
		}
	}
}

// madeBySideLibrary reports whether v comes from a library of side handlers, perhaps through adapters.
func (m *machine) madeBySideLibrary(v value) bool {
	for range maxIndirections {
		switch x := plain(v).(type) {
		case *libraryFunc:
			if m.program.Table.IsSide(x.name) {
				return true
			}
			v = x.recv
		case *unknown:
			if m.program.Table.IsSide(x.from) {
				return true
			}
			if len(x.holds) == 0 {
				return false
			}
			v = x.holds[0]
		}
	}
	return false
}

func (m *machine) handlerOf(s *Server) value {
	if h := s.value.get("Handler"); h != nil && (s.handler == nil || !isUnknown(h)) {
		return h
	}
	if plain(s.handler) == nil && s.Kind != nil && s.Kind.ErrServerClosed {
		return m.singleton(defaultMux)
	}
	return s.handler
}

func (m *machine) handlers() []value {
	var all []value
	for _, s := range m.Servers {
		all = append(all, m.handlerOf(s))
	}
	return all
}

// routesOf returns the routes behind a handler, looking through middleware that holds one router, or nil.
func routesOf(handler value) (table *routes, direct bool) {
	for depth := range maxIndirections {
		if router, _ := routerOf(handler); router != nil && router.routes != nil {
			return router.routes, depth == 0
		}
		var inner []value
		referents(plain(handler), func(v value) {
			if c, ok := v.(*cell); ok && isFunc(c.v) {
				v = c.v
			}
			if s := structOf(v); isFunc(v) || s != nil && (s.routes != nil || s.typ.Name == "net/http.Handler") {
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

// isSide reports whether every route of s is seen, and is one for metrics, profiles or health.
func (m *machine) isSide(s *Server) bool {
	handler := m.handlerOf(s)
	table, _ := routesOf(handler)
	side := m.madeBySideLibrary(handler)
	if structOf(handler) == m.singleton(defaultMux) {
		side = m.program.Imports("net/http/pprof") || m.program.Imports("expvar")
	}
	if table == nil {
		return side
	}
	for _, r := range table.list {
		isSide, isNeutral := classify(r.path)
		if isSide || len(r.handlers) > 0 && m.madeBySideLibrary(r.handlers[len(r.handlers)-1]) {
			side = true
		} else if !isNeutral {
			return false
		}
	}
	return side && !table.hidden
}

// urlPath returns a route's path without the method that a ServeMux pattern may start with.
func urlPath(pattern value) (string, bool) {
	path, known := usualText(pattern)
	return strings.ToLower(strings.Trim(path[strings.LastIndexByte(path, ' ')+1:], "/")), known
}

// classify says whether a path is a side route's, or one that may keep those company, such as /version.
func classify(pattern value) (side, neutral bool) {
	path, known := urlPath(pattern)
	if !known || path == "" {
		return false, false
	}
	words := strings.Split(path, "/")
	i := slices.IndexFunc(words, func(word string) bool { return !neutralWord.MatchString(word) })
	neutral = i < 0 && !mountWord.MatchString(words[len(words)-1])
	return i >= 0 && sideWord.MatchString(words[i]) && (i == len(words)-1 || !strings.ContainsAny(path, ":{") || words[i] == "debug"), neutral
}
