package model

import (
	"go/token"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A resource is a timeline.Resource while the program runs.
type resource struct {
	timeline.Resource
	// settings is what it was built from.
	settings interp.Value
	// closed is closed when it is, which ends its consumers' receives.
	closed  interp.Chan
	flushed bool
	// settled is true if the shutdown has closed its channels, so that no message is left in it.
	settled bool
	// brief is true if it was opened for one message or request.
	brief bool
}

const otel = "go.opentelemetry.io/otel"

func init() {
	// A global provider is only stored, but a program may get it back to shut it down.
	for pkg, providers := range map[string][]string{
		otel: {"TracerProvider", "MeterProvider", "LoggerProvider"}, otel + "/log/global": {"LoggerProvider"},
	} {
		for _, name := range providers {
			register(pkg, models{
				"Set" + name: func(c *call) interp.Value {
					c.singleton(otel).Set(name, c.arg(0))
					return nil
				},
				"Get" + name: func(c *call) interp.Value {
					if provider := c.singleton(otel).Get(name); provider != nil {
						return provider
					}
					return c.results()
				},
			})
		}
	}
}

func (g *Goroutine) openAs(kind *known.Resource, s *interp.Struct, settings interp.Value, site ir.Site) {
	r := &resource{Resource: timeline.Resource{Kind: kind, Open: site}}
	r.settings, r.brief = settings, g.Signalled || g.inJob
	s.State = r
	g.resources = append(g.resources, r)
}

func (c *call) openResource() interp.Value {
	results := c.results()
	if isBufferedWriter(c.entry.Resource) && !isFile(c.arg(0)) {
		return results
	}
	s := interp.StructOf(interp.First(results))
	if s == nil {
		return results
	}
	// A pool that is built on another, as gorm's on a sql.DB, is that pool.
	if inner := interp.StateBehind[resource](interp.Tuple(c.args)); inner != nil && inner.Kind.Noun == c.entry.Resource.Noun {
		s.State = inner
	} else {
		c.openAs(c.entry.Resource, s, interp.First(results), c.Site)
	}
	return results
}

func isBufferedWriter(kind *known.Resource) bool { return slices.Contains(kind.Close, "Writer.Flush") }

func isFile(v interp.Value) bool {
	u, ok := interp.Unwrap(v).(*interp.Unknown)
	return ok && (u.Callee == "os.Create" || u.Callee == "os.OpenFile")
}

func (c *call) closeResource() interp.Value {
	r := interp.StateBehind[resource](c.recv)
	if r == nil {
		// A resource of unknown origin may be another name for one that is open.
		for _, other := range c.resources {
			other.Lost = other.Lost || c.Signalled && other.Kind == c.entry.Resource && interp.IsUnknown(c.recv)
		}
		ctx, _ := c.contextArg()
		c.waitOut(c.Site, ctx)
		return c.results()
	}
	if c.entry.Role == known.Flush {
		r.flushed = r.flushed || c.Signalled && r.Closed == 0
		if ctx, _ := c.contextArg(); c.Signalled && r.Closed == 0 && c.job == nil && !c.inJob && c.expiry(ctx) == nil {
			defer func() { r.Flushed = c.moment() }()
		}
		c.Busy(tick, c.Pos)
		c.flushTime()
		return c.results()
	}
	if r.Closed != 0 && !isBufferedWriter(r.Kind) {
		return c.withError(interp.Success())
	}
	ctx, arg := c.contextArg()
	r.Close, r.Closed = timeline.ContextUse{Site: c.Site, Arg: arg, Expired: c.expiry(ctx)}, c.moment()
	c.closeUnderWorkers(r)
	c.endDeliveries(r, c.entry.Role == known.AsyncClose)
	if c.entry.Role == known.AsyncClose {
		c.spawn(c.Site, func(g *Goroutine) { g.finishClosing(r) })
		return c.results()
	}
	c.Close(&r.closed)
	c.awaitCallbacks(r, false)
	steps := len(c.StepLog)
	c.waitOut(c.Site, ctx)
	if r.Kind.Telemetry && c.Scenario.Request != timeline.Brief && ctx != nil && ctx.end == nil && ctx.deadline() == nil {
		c.TakeUnknownTime(c.Site)
	}
	if len(c.StepLog) == steps {
		c.End(c.Begin(c.Site, shutdown.Instant, true))
	}
	c.Busy(tick, c.Pos)
	r.Finished = c.Signalled
	c.callClosedHandler(r)
	return c.results()
}

// flushTime counts a Flush that takes its own timeout, as a duration or in milliseconds, or a context.
func (c *call) flushTime() {
	ctx, _ := c.contextArg()
	if c.paramType(0).IsDuration() {
		ctx = c.withTimeout(nil, c.spanOf(c.arg(0)), c.Site)
	} else if c.paramType(0).Kind == ir.Int {
		ctx = c.withTimeout(nil, c.spanOf(interp.Binary(token.MUL, c.arg(0), interp.Int(time.Millisecond))), c.Site)
	}
	c.waitOut(c.Site, ctx)
}

// finishClosing is the background part of an asynchronous close.
func (g *Goroutine) finishClosing(r *resource) {
	if limit := r.Kind.Limit; g.Scenario.Request != timeline.Brief && limit.Default > 0 {
		g.waitOut(r.Close.Site, g.limitedBy(limit, r.settings, r.Close.Site))
	}
	g.awaitCallbacks(r, true)
	g.Busy(jobTime, r.Close.Pos)
	r.Finished = true
	g.Close(&r.closed)
	g.callClosedHandler(r)
}

func (g *Goroutine) callClosedHandler(r *resource) {
	if r.Kind.ClosedHandler == "" {
		return
	}
	if handler, ok := findSetting(r.settings, []string{r.Kind.ClosedHandler}); ok {
		g.spawn(r.Close.Site, func(g *Goroutine) { g.Apply(handler) }, handler)
	} else if u, ok := interp.Unwrap(r.settings).(*interp.Unknown); ok {
		// It was set by a method, whose arguments the connection holds.
		for _, handler := range slices.DeleteFunc(slices.Clone(u.Args), func(v interp.Value) bool { return !isFunc(v) }) {
			g.escapes = append(g.escapes, escape{v: handler, as: interp.FuncType, site: r.Open, handler: true})
		}
	}
}

// noteLasting marks the resources that are open as the signal comes.
func (m *Process) noteLasting() {
	if len(m.resources) == 0 {
		return
	}
	roots := slices.Concat(m.globalValues(), m.exposed, m.handlers())
	for _, g := range m.Goroutines {
		if !g.Done {
			roots = append(roots, g.variables()...)
		}
	}
	held := reachable(roots)
	for _, r := range m.resources {
		r.Lasts = !r.brief && r.Closed == 0 && (held[r] || !isBufferedWriter(r.Kind))
	}
}

func (m *Process) concludeResource(r *resource, shared map[interp.State]bool) {
	r.Shared = r.Kind.Telemetry || shared[r] && !r.Kind.Consumer
	r.Loses = r.Kind.Loses
	if _, given := findSetting(r.settings, r.Kind.LosesWith); r.settled || !given && len(r.Kind.LosesWith) > 0 {
		r.Loses = known.LosesNothing
	}
	if len(r.Kind.Flush) > 0 && !r.flushed && !r.Kind.FlushSuffices {
		r.Unflushed = len(r.Kind.Buffers) == 0 || m.Program.Uses(known.Buffer, r.Kind)
	}
	if isBufferedWriter(r.Kind) && m.Program.FlushesAsItWrites() {
		r.Lasts = false
	}
}

// assignResources finds the resources that belong to some servers and not to others.
func (m *Process) assignResources() {
	if len(m.servers) < 2 || len(m.resources) == 0 {
		return
	}
	global := reachable(m.globalValues())
	uses := map[*server]map[interp.State]bool{}
	for _, s := range m.servers {
		if table, _ := routesOf(m.handlerOf(s)); table != nil && !table.hidden {
			handlers := []interp.Value{m.handlerOf(s)}
			for _, mw := range table.middleware {
				handlers = append(handlers, mw.handler)
			}
			for _, r := range table.list {
				handlers = append(handlers, r.handlers...)
			}
			uses[s] = reachable(handlers)
		}
	}
	for _, r := range m.resources {
		if global[r] || r.Kind.Telemetry || !slices.ContainsFunc(m.servers, func(s *server) bool { return uses[s][r] }) {
			continue
		}
		for _, s := range m.servers {
			if uses[s] != nil && !uses[s][r] {
				r.NotFor = append(r.NotFor, &s.Server)
			}
		}
	}
}
