package rehearse

import (
	"go/token"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/shutdown"
)

type resourceState struct {
	// settings is what it was built from.
	settings value
	// closed is closed when it is, which ends its consumers' receives.
	closed  channel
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
				"Set" + name: func(c *call) value {
					c.singleton(otel).set(name, c.arg(0))
					return nil
				},
				"Get" + name: func(c *call) value {
					if provider := c.singleton(otel).get(name); provider != nil {
						return provider
					}
					return c.results()
				},
			})
		}
	}
}

func (g *goroutine) openAs(kind *known.Resource, s *structure, settings value, site Site) {
	r := &Resource{Kind: kind, Open: site}
	r.settings, r.brief = settings, g.signalled || g.inJob
	s.state = r
	g.Resources = append(g.Resources, r)
}

func (c *call) openResource() value {
	results := c.results()
	if isBufferedWriter(c.entry.Resource) && !isFile(c.arg(0)) {
		return results
	}
	s := structOf(first(results))
	if s == nil {
		return results
	}
	// A pool that is built on another, as gorm's on a sql.DB, is that pool.
	if inner := stateBehind[Resource](tuple(c.args)); inner != nil && inner.Kind.Noun == c.entry.Resource.Noun {
		s.state = inner
	} else {
		c.openAs(c.entry.Resource, s, first(results), c.Site)
	}
	return results
}

func isBufferedWriter(kind *known.Resource) bool { return slices.Contains(kind.Close, "Writer.Flush") }

func isFile(v value) bool {
	u, ok := plain(v).(*unknown)
	return ok && (u.from == "os.Create" || u.from == "os.OpenFile")
}

func (c *call) closeResource() value {
	r := stateBehind[Resource](c.recv)
	if r == nil {
		// A resource of unknown origin may be another name for one that is open.
		for _, other := range c.Resources {
			other.Lost = other.Lost || c.signalled && other.Kind == c.entry.Resource && isUnknown(c.recv)
		}
		ctx, _ := c.contextArg()
		c.waitOut(c.Site, ctx)
		return c.results()
	}
	if c.entry.Role == known.Flush {
		r.flushed = r.flushed || c.signalled && r.Closed == 0
		c.busy(tick, c.Pos)
		c.flushTime()
		return c.results()
	}
	if r.Closed != 0 && !isBufferedWriter(r.Kind) {
		return c.withError(success())
	}
	ctx, arg := c.contextArg()
	r.Close, r.Closed = ContextUse{Site: c.Site, Arg: arg, Expired: c.expiry(ctx)}, c.moment()
	c.closeUnderWorkers(r)
	c.endDeliveries(r)
	if c.entry.Role == known.AsyncClose {
		c.spawn(c.Site, func(g *goroutine) { g.finishClosing(r) })
		return c.results()
	}
	c.close(&r.closed)
	steps := len(c.steps)
	c.waitOut(c.Site, ctx)
	if r.Kind.Telemetry && c.scenario.Request != Brief && ctx != nil && ctx.end == nil && ctx.deadline() == nil {
		c.takeUnknownTime(c.Site)
	}
	if len(c.steps) == steps {
		c.end(c.begin(c.Site, shutdown.Instant, true))
	}
	c.busy(tick, c.Pos)
	r.Finished = c.signalled
	c.callClosedHandler(r)
	return c.results()
}

// flushTime counts a Flush that takes its own timeout, in milliseconds, or a context.
func (c *call) flushTime() {
	ctx, _ := c.contextArg()
	if c.paramType(0).Kind == ir.Int {
		ctx = c.withTimeout(nil, c.spanOf(binary(token.MUL, c.arg(0), integer(time.Millisecond))), c.Site)
	}
	c.waitOut(c.Site, ctx)
}

// finishClosing is the background part of an asynchronous close.
func (g *goroutine) finishClosing(r *Resource) {
	if limit := r.Kind.Limit; g.scenario.Request != Brief && limit.Default > 0 {
		g.waitOut(r.Close.Site, g.limitedBy(limit, r.settings, r.Close.Site))
	}
	g.busy(jobTime, r.Close.Pos)
	r.Finished = true
	g.close(&r.closed)
	g.callClosedHandler(r)
}

func (g *goroutine) callClosedHandler(r *Resource) {
	if r.Kind.ClosedHandler == "" {
		return
	}
	if handler, ok := findSetting(r.settings, []string{r.Kind.ClosedHandler}); ok {
		g.spawn(r.Close.Site, func(g *goroutine) { g.apply(handler) }, handler)
	} else if u, ok := plain(r.settings).(*unknown); ok {
		// It was set by a method, whose arguments the connection holds.
		for _, handler := range slices.DeleteFunc(slices.Clone(u.holds), func(v value) bool { return !isFunc(v) }) {
			g.escapes = append(g.escapes, escape{v: handler, as: funcType, site: r.Open, handler: true})
		}
	}
}

// noteLasting marks the resources that are open as the signal comes.
func (m *machine) noteLasting() {
	roots := slices.Concat(m.globalValues(), m.exposed, m.handlers())
	for _, g := range m.goroutines {
		if !g.done {
			roots = append(roots, g.variables()...)
		}
	}
	held := reachable(roots)
	for _, r := range m.Resources {
		r.Lasts = !r.brief && r.Closed == 0 && (held[r] || !isBufferedWriter(r.Kind))
	}
}

func (m *machine) concludeResource(r *Resource, shared map[modelState]bool) {
	r.Shared = r.Kind.Telemetry || shared[r] && !r.Kind.Consumer
	r.Loses = r.Kind.Loses
	if _, given := findSetting(r.settings, r.Kind.LosesWith); r.settled || !given && len(r.Kind.LosesWith) > 0 {
		r.Loses = known.LosesNothing
	}
	if len(r.Kind.Flush) > 0 && !r.flushed {
		r.Unflushed = len(r.Kind.Buffers) == 0 || m.program.Uses(known.Buffer, r.Kind)
	}
	if isBufferedWriter(r.Kind) && m.program.FlushesAsItWrites() {
		r.Lasts = false
	}
}

// assignResources finds the resources that belong to some servers and not to others.
func (m *machine) assignResources() {
	if len(m.Servers) < 2 {
		return
	}
	global := reachable(m.globalValues())
	uses := map[*Server]map[modelState]bool{}
	for _, s := range m.Servers {
		if table, _ := routesOf(m.handlerOf(s)); table != nil && !table.hidden {
			handlers := slices.Concat([]value{m.handlerOf(s)}, table.middleware)
			for _, r := range table.list {
				handlers = append(handlers, r.handlers...)
			}
			uses[s] = reachable(handlers)
		}
	}
	for _, r := range m.Resources {
		if global[r] || r.Kind.Telemetry || !slices.ContainsFunc(m.Servers, func(s *Server) bool { return uses[s][r] }) {
			continue
		}
		r.NotFor = slices.DeleteFunc(slices.Clone(m.Servers), func(s *Server) bool { return uses[s] == nil || uses[s][r] })
	}
}
