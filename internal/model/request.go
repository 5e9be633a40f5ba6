package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A request is put through an endpoint, on a goroutine of its own.
type request struct {
	*endpoint
	goroutine *Goroutine
	// at is its handler's declaration.
	at finding.Position
	// values are what its handlers are given, by type.
	values map[string]*interp.Unknown
	// ctx is its context, base the one that it came with, and swaps the calls that gave it another.
	ctx, base *contextValue
	swaps     []swap
	// next runs the rest of a chain of middleware, for a router whose handlers call Next.
	next func()
	// inFlight is true if it stops before its handler until the drain is under way, and arrived once it has got that far.
	inFlight, arrived bool
	// answered is true if its handler returned before the drain was over.
	answered bool
	done     interp.Chan

	streaming
}

type swap struct {
	use timeline.ContextUse
	ctx *contextValue
}

var requestType = interp.PointerTo(interp.StructType("net/http.Request"))

// put starts a request.
func (m *Process) put(e *endpoint, inFlight bool) *request {
	r := &request{endpoint: e, at: m.place(e), values: map[string]*interp.Unknown{}, inFlight: inFlight}
	r.goroutine = m.start(ir.Site{Pos: r.at, Text: "a request", In: e.server.Serve.In}, interp.Time{}, func(g *Goroutine) {
		r.base = g.newContext(e.server.base, g.Site)
		r.ctx, g.Amend = r.base, g.presumeValid
		// A server recovers from a handler's panic.
		failed := g.Protect(func() { g.answer(r) })
		r.answered = failed == nil && !e.server.idle.Closed
		g.Close(&r.done)
	})
	r.goroutine.takeJob(&job{origin: timeline.FromRequest, source: r.at, request: r}, nil)
	return r
}

// presumeValid takes back a refusal that rests on guesses about the request, as when a helper has found no user for its token.
func (g *Goroutine) presumeValid(fn *ir.Func, results interp.Tuple) {
	if g.Program.WorkOf(fn).Has(reach.Blocks|reach.Forwards) || g.Scenario.Experiment.Kind == timeline.PreStop {
		return
	}
	// During the drain, an error may be the program's way to turn work down.
	if last := len(results) - 1; last >= 0 && interp.IsError(results[last]) {
		if g.job.request.inFlight && g.Signalled {
			return
		}
		results[last] = interp.Success()
	}
	for i, t := range fn.Sig.Results {
		if v := interp.Unwrap(results[i]); !t.IsError() && interp.IsZero(v) && (t.Kind != ir.Bool || !g.Signalled || !g.job.request.inFlight) {
			results[i] = interp.NewUnknown(t)
		}
	}
}

func (g *Goroutine) answer(r *request) {
	if r.method != nil {
		g.callMethod(r)
		return
	}
	if r.last == nil && !r.direct {
		g.arrive(r)
	}
	if !r.direct {
		g.pass(g.handlerOf(r.server), maxWrapping)
	}
	if !r.arrived {
		// A middleware has turned it away, or is not followed.
		g.arrive(r)
		g.pass(r.handler, maxWrapping)
	}
}

// arrive is the moment before the request's own handler runs.
func (g *Goroutine) arrive(r *request) {
	if r.arrived = true; r.inFlight {
		g.Join(r.at, &r.server.draining)
	}
}

// pass hands g's request to a handler of any kind.
func (g *Goroutine) pass(handler interp.Value, depth int) {
	r := g.job.request
	if table := tableOf(handler); table != nil {
		if way, ok := r.via[table]; ok && !r.arrived {
			g.runChain(table.before(way), func() {
				if table == r.last {
					g.arrive(r)
				}
				inner, _ := way.split()
				g.pass(inner, depth)
			})
		}
		return
	}
	if depth == 0 {
		return
	}
	g.checkContext(r)
	if t := interp.TypeOf(handler); t != nil && g.typeOf(t.Named()) != nil {
		if _, ok := g.CallMethod(handler, "ServeHTTP", r.at, r.value(responseType), r.value(requestType)); ok {
			return
		}
	}
	switch h := interp.Unwrap(handler).(type) {
	case *interp.Closure:
		g.Apply(h, r.arguments(h.Func.Sig)...)
	case *interp.Native:
		g.Apply(h)
	case *interp.External:
		g.pass(h.Recv, depth-1)
	case *interp.Unknown:
		g.limitRequest(h)
		g.pass(g.wrappedBy(h), depth-1)
	}
}

var responseType = &ir.Type{Kind: ir.Interface, Name: "net/http.ResponseWriter", Methods: []string{"Header", "Write", "WriteHeader"}}

// runChain runs middleware around end. One takes the next handler and returns a handler, or else is a handler that may call Next.
func (g *Goroutine) runChain(chain []interp.Value, end func()) {
	if len(chain) == 0 {
		end()
		return
	}
	r, ran := g.job.request, false
	rest := func() {
		if !ran {
			ran = true
			g.runChain(chain[1:], end)
		}
	}
	switch mw := interp.Unwrap(chain[0]).(type) {
	case *interp.Unknown:
		g.limitRequest(mw)
	case *interp.Closure:
		switch {
		case !g.workOf(mw, maxWrapping).Has(reach.SwapsContext | reach.Spawns | reach.Queues):
		case wrapsHandler(mw):
			g.pass(g.Apply(mw, g.continuation(rest)), maxWrapping)
		default:
			r.next = rest
			g.pass(mw, maxWrapping)
		}
	}
	rest()
}

// continuation returns a handler that runs rest, if g is the one that calls it.
func (g *Goroutine) continuation(rest func()) interp.Value {
	return &interp.Native{Run: native(func(c *call) interp.Value {
		if c.Goroutine == g {
			rest()
		}
		return c.results()
	})}
}

// limitRequest gives the request a deadline if a library's handler or middleware is one for timeouts.
func (g *Goroutine) limitRequest(u *interp.Unknown) {
	if !strings.Contains(strings.ToLower(u.Callee), "timeout") {
		return
	}
	length := interp.Span{Unknown: true}
	if i := slices.IndexFunc(u.Args, func(v interp.Value) bool { _, ok := interp.DefaultInt(v); return ok }); i >= 0 {
		length = g.spanOf(u.Args[i])
	}
	g.job.request.ctx = g.withTimeout(g.job.request.ctx, length, g.Site)
}

func (r *request) value(t *ir.Type) *interp.Unknown {
	if r.values[t.Key()] == nil {
		r.values[t.Key()] = interp.NewUnknown(t)
	}
	return r.values[t.Key()]
}

func (r *request) arguments(sig *ir.Signature) []interp.Value {
	args := make([]interp.Value, len(sig.Params))
	for i, t := range sig.Params {
		if args[i] = r.value(t); t.IsContext() {
			args[i] = r.ctx
		}
	}
	return args
}

// owns reports whether v is, or comes from, what the request's handlers were given.
func (r *request) owns(v interp.Value) bool {
	for u := range receiversOf(v) {
		if r.values[u.Type.Key()] == u {
			return true
		}
	}
	return false
}

// serveRequest answers the calls by which a handler gets at its request, or passes it on.
func (c *call) serveRequest(r *request) (interp.Value, bool) {
	ctx, arg := c.contextArg()
	switch name := c.name(); {
	case name == "ServeHTTP" && c.recv != nil:
		c.pass(c.recv, maxWrapping)
	case !r.owns(c.recv):
		return nil, false
	case name == "Next" && r.next != nil && c.Goroutine == r.goroutine:
		r.next()
	case len(c.args) == 0 && c.resultType(0).IsContext():
		return r.ctx, true
	case len(c.args) == 0 && (name == "Done" || name == "CloseNotify"):
		return r.ctx.done, true
	case ctx != nil && slices.Contains([]string{"WithContext", "Clone", "SetUserContext", "SetContext"}, name):
		r.swapContext(ctx, c.Site, arg)
	default:
		return c.streamCall(r)
	}
	return c.results(), true
}

func (r *request) swapContext(ctx *contextValue, site ir.Site, arg int) {
	if ctx != r.ctx {
		r.ctx, r.swaps = ctx, append(r.swaps, swap{timeline.ContextUse{Site: site, Arg: arg}, ctx})
	}
}

// isDraining reports whether r is in flight, and its server waiting for it.
func (r *request) isDraining() bool {
	return r.inFlight && r.arrived && r.server.draining.Closed && !r.server.idle.Closed
}

// checkContext notes a request in flight that goes to a handler with a context which the shutdown has ended.
func (g *Goroutine) checkContext(r *request) {
	if !r.isDraining() || g.endedByShutdown(r.ctx) == nil || g.isDone(r.base) {
		return
	}
	for _, s := range r.swaps {
		if s.use.Expired = g.endedByShutdown(s.ctx); s.use.Expired != nil {
			g.CanceledRequests = append(g.CanceledRequests, timeline.CanceledRequest{ContextUse: s.use, Handler: r.at, Server: &r.server.Server})
			return
		}
	}
}

// checkWrite notes a write of a request in flight with another context than its own, which the shutdown has ended.
func (g *Goroutine) checkWrite(r *request, use timeline.ContextUse, ctx *contextValue) {
	if use.Expired = g.endedByShutdown(ctx); use.Expired != nil && r.isDraining() && !g.isDone(r.ctx) {
		g.CanceledRequests = append(g.CanceledRequests, timeline.CanceledRequest{ContextUse: use, ByWrite: true, Handler: r.at, Server: &r.server.Server})
	}
}

// endedByShutdown says how ctx has ended, if the signal or the shutdown has cancelled it.
func (g *Goroutine) endedByShutdown(ctx *contextValue) *timeline.ContextEnd {
	if end := g.expiry(ctx); end != nil && end.Cause == timeline.ByStop {
		return end
	}
	return nil
}
