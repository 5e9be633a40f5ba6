package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

func isGRPC(v interp.Value) bool {
	t := interp.TypeOf(v)
	return t != nil && t.Named() == "google.golang.org/grpc.Server"
}

// registerService follows what the call adds to a gRPC server. Only the health service is a side route.
func (c *call) registerService() {
	for _, v := range append([]interp.Value{c.recv}, c.args...) {
		if !isGRPC(v) {
			continue
		}
		switch table := routeTable(interp.StructOf(v)); {
		case c.name() == "RegisterHealthServer":
			table.list = append(table.list, route{path: interp.String("/health")})
		case c.name() == "RegisterService" || c.entry.Role == known.NoRole:
			table.hidden = true
			if strings.HasPrefix(c.name(), "Register") && len(c.args) == 2 {
				table.services = append(table.services, c.args[1])
			}
		}
	}
}

// methodsOf returns an endpoint for each method of the program's own that a gRPC server's services answer with.
func (m *Process) methodsOf(root endpoint) []*endpoint {
	var found []*endpoint
	for _, service := range routeTable(interp.StructOf(root.handler)).services {
		t := interp.TypeOf(service)
		if t == nil || m.typeOf(t.Named()) == nil {
			continue
		}
		for _, method := range m.typeOf(t.Named()).Methods {
			fn := m.codeOf(method.Func)
			if fn == nil || !fn.Exported || strings.Contains(fn.Name, ".Unimplemented") || !isUnary(fn.Sig) && streamOf(fn.Sig) == nil {
				continue
			}
			e := root
			e.handler, e.method, e.path, e.work = service, fn, unknownPath, m.Program.WorkOf(fn)
			e.side = root.side || method.Name == "Watch" && strings.HasSuffix(fn.Sig.Params[0].Named(), ".HealthCheckRequest")
			for _, interceptor := range interceptorsOf(&e) {
				e.work |= m.workOf(interceptor, maxWrapping)
			}
			found = append(found, &e)
		}
	}
	return found
}

func isUnary(sig *ir.Signature) bool {
	return len(sig.Params) == 2 && sig.Params[0].IsContext() && sig.Params[1].Kind == ir.Pointer &&
		len(sig.Results) == 2 && sig.Results[0].Kind == ir.Pointer && sig.Results[1].IsError()
}

// streamOf returns the type of a streaming method's stream, or nil.
func streamOf(sig *ir.Signature) *ir.Type {
	if n := len(sig.Params); n > 0 && len(sig.Results) == 1 && slices.Contains(sig.Params[n-1].Methods, "SendMsg") {
		return sig.Params[n-1]
	}
	return nil
}

// interceptorsOf returns the program's own interceptors for e's kind of method, from the options of its server.
func interceptorsOf(e *endpoint) []interp.Value {
	kind := "UnaryInterceptor"
	if streamOf(e.method.Sig) != nil {
		kind = "StreamInterceptor"
	}
	var found []interp.Value
	if made := e.server.value.Rest; made != nil {
		for _, arg := range made.Args {
			if option, ok := interp.Unwrap(arg).(*interp.Unknown); ok && strings.HasSuffix(option.Callee, kind) {
				found = append(found, option.Args...)
			}
		}
	}
	return slices.DeleteFunc(found, func(v interp.Value) bool {
		fn, ok := interp.Unwrap(v).(*interp.Closure)
		return !ok || len(fn.Func.Sig.Params) != 4
	})
}

// callMethod puts a request through the interceptors to its method.
func (g *Goroutine) callMethod(r *request) {
	streamType := streamOf(r.method.Sig)
	var stream interp.Value
	if streamType != nil {
		stream, r.flushed = r.value(streamType), true
	}
	var run func(chain []interp.Value)
	run = func(chain []interp.Value) {
		if len(chain) == 0 {
			g.arrive(r)
			g.checkContext(r)
			args := r.arguments(r.method.Sig)
			if stream != nil {
				args[len(args)-1] = stream
			}
			g.CallMethod(r.handler, ir.BareName(r.method.Name), r.at, args...)
			return
		}
		ran := false
		next := &interp.Native{Run: native(func(c *call) interp.Value {
			if ran || c.Goroutine != g {
				return c.results()
			}
			if ran = true; stream != nil {
				stream = c.arg(1)
			} else {
				r.swapContext(c.contextOf(c.arg(0)), c.Site, 0)
			}
			run(chain[1:])
			return c.results()
		})}
		interceptor, _ := interp.Unwrap(chain[0]).(*interp.Closure)
		args := r.arguments(interceptor.Func.Sig)
		if args[3] = next; stream != nil {
			args[1] = stream
		}
		if g.Apply(interceptor, args...); !ran {
			ran = true
			run(chain[1:])
		}
	}
	run(interceptorsOf(r.endpoint))
}
