package rehearse

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
)

const oklogRun = "github.com/oklog/run"

// A runGroup is an oklog/run Group.
type runGroup struct{ actors []actor }

type actor struct {
	execute, interrupt value
	site               Site
}

func init() {
	register("golang.org/x/sync/errgroup", models{
		"WithContext": func(c *call) value {
			ctx := c.newContext(c.contextOf(c.arg(0)), c.Site)
			return tuple{&cell{v: &structure{typ: structType("golang.org/x/sync/errgroup.Group"), state: &group{ctx: ctx}}}, ctx}
		},
		"Group.Go": groupGo, "Group.TryGo": groupGo, "Group.SetLimit": nothing,
		"Group.Wait": errorGroupWait,
	})
	register("github.com/sourcegraph/conc", models{
		"WaitGroup.Go": groupGo, "WaitGroup.Wait": waitGroupWait, "WaitGroup.WaitAndRecover": waitGroupWait,
	})
	byPackage["github.com/sourcegraph/conc/pool"] = concPool
	register(oklogRun, models{
		"Group.Add": func(c *call) value {
			gr := stateOf[runGroup](c.recv)
			gr.actors = append(gr.actors, actor{c.arg(0), c.arg(1), c.Site})
			return nil
		},
		"Group.Run":      runGroupRun,
		"SignalHandler":  runSignalHandler,
		"ContextHandler": func(c *call) value { return c.runActor(nil) },
	})
	// The package that oklog/run was split from.
	for _, name := range []string{"Group.Add", "Group.Run"} {
		byName["github.com/oklog/oklog/pkg/group."+name] = byName[oklogRun+"."+name]
	}
}

func errorGroupWait(c *call) value {
	gr := stateOf[group](c.recv)
	c.wait(gr)
	if gr.ctx != nil {
		c.cancelFrom(gr.ctx, c.Site)
	}
	return c.withError(gr.err)
}

// A pool is a conc pool in any of its forms.
type pool struct {
	group
	context *contextValue
}

func concPool(c *call, name string) (value, bool) {
	if strings.HasPrefix(name, "New") {
		return c.results(), true
	}
	p := stateOf[pool](c.recv)
	switch method := c.name(); {
	case method == "Go" && p.context != nil:
		c.goIn(&p.group, c.arg(0), p.context)
	case method == "Go":
		c.goIn(&p.group, c.arg(0))
	case method == "Wait":
		c.wait(&p.group)
		if p.context != nil {
			c.cancelFrom(p.context, c.Site)
		}
		return c.withError(p.err), true
	case strings.HasPrefix(method, "With"):
		if method == "WithContext" {
			p.context = c.newContext(c.contextOf(c.arg(0)), c.Site)
		}
		if method == "WithCancelOnError" || method == "WithFailFast" {
			p.ctx = p.context
		}
		return c.recv, true
	}
	return nil, true
}

// runGroupRun follows Group.Run: the first actor to return interrupts them all, in order, and its error is the result.
func runGroupRun(c *call) value {
	actors := slices.Clone(stateOf[runGroup](c.recv).actors)
	if len(actors) == 0 {
		return nil
	}
	results, interrupted := &channel{room: int64(len(actors))}, &channel{}
	owed := c.owed
	defer func() { c.owed = owed }()
	for _, a := range actors {
		c.roots = append(c.roots, a.interrupt)
		c.owed |= c.potential(a.interrupt)
		c.spawn(a.site, func(g *goroutine) { g.send(results, g.act(a, interrupted), a.site.Pos) }, a.execute)
	}
	err, _ := c.receive(results, errorType, c.Pos)
	c.close(interrupted)
	for _, a := range actors {
		c.apply(a.interrupt, err)
	}
	for range actors[1:] {
		c.receive(results, errorType, c.Pos)
	}
	return err
}

// act runs an actor. One that came from code with no model lasts until it is interrupted, and may be the one that takes the signal.
func (g *goroutine) act(a actor, interrupted *channel) value {
	if !isUnknown(a.execute) {
		return g.apply(a.execute)
	}
	g.maySubscribe = true
	g.join(a.site.Pos, interrupted)
	return success()
}

func runSignalHandler(c *call) value {
	signals := &channel{room: 1}
	c.relay(c.subscribe(1), signals)
	return c.runActor(signals)
}

// runActor returns an actor that ends on a signal, if there is a channel for one, or with its context.
func (c *call) runActor(signals *channel) value {
	ctx := c.newContext(c.contextOf(c.arg(0)), c.Site)
	site := c.Site
	return tuple{
		&native{run: func(c *call) value {
			w := &wait{pos: site.Pos, ops: receiving(signals, ctx.done)}
			if c.await(w); w.chosen == 0 {
				return &errorValue{typ: &ir.Type{Kind: ir.Struct, Name: oklogRun + ".SignalError"}, wraps: []value{&errorValue{name: oklogRun + ".ErrSignal"}}}
			}
			return ctx.err()
		}},
		&native{cancels: ctx, run: func(c *call) value {
			c.cancelFrom(ctx, site)
			return nil
		}},
	}
}
