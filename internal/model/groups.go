package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

const oklogRun = "github.com/oklog/run"

// A runGroup is an oklog/run Group.
type runGroup struct{ actors []actor }

type actor struct {
	execute, interrupt interp.Value
	site               ir.Site
}

func init() {
	register("golang.org/x/sync/errgroup", models{
		"WithContext": func(c *call) interp.Value {
			ctx := c.newContext(c.contextOf(c.arg(0)), c.Site)
			return interp.Tuple{&interp.Cell{Value: &interp.Struct{Type: interp.StructType("golang.org/x/sync/errgroup.Group"), State: &group{ctx: ctx}}}, ctx}
		},
		"Group.Go": groupGo, "Group.TryGo": groupGo, "Group.SetLimit": nothing,
		"Group.Wait": errorGroupWait,
	})
	register("github.com/sourcegraph/conc", models{
		"WaitGroup.Go": groupGo, "WaitGroup.Wait": waitGroupWait, "WaitGroup.WaitAndRecover": waitGroupWait,
	})
	byPackage["github.com/sourcegraph/conc/pool"] = concPool
	register(oklogRun, models{
		"Group.Add": func(c *call) interp.Value {
			gr := interp.StateOf[runGroup](c.recv)
			gr.actors = append(gr.actors, actor{c.arg(0), c.arg(1), c.Site})
			return nil
		},
		"Group.Run":      runGroupRun,
		"SignalHandler":  runSignalHandler,
		"ContextHandler": func(c *call) interp.Value { return c.runActor(nil) },
	})
	// The package that oklog/run was split from.
	for _, name := range []string{"Group.Add", "Group.Run"} {
		byName["github.com/oklog/oklog/pkg/group."+name] = byName[oklogRun+"."+name]
	}
}

func errorGroupWait(c *call) interp.Value {
	gr := interp.StateOf[group](c.recv)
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

func concPool(c *call, name string) (interp.Value, bool) {
	if strings.HasPrefix(name, "New") {
		return c.results(), true
	}
	p := interp.StateOf[pool](c.recv)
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
func runGroupRun(c *call) interp.Value {
	actors := slices.Clone(interp.StateOf[runGroup](c.recv).actors)
	if len(actors) == 0 {
		return nil
	}
	results, interrupted := &interp.Chan{Cap: int64(len(actors))}, &interp.Chan{}
	owed := c.owed
	defer func() { c.owed = owed }()
	for _, a := range actors {
		c.Roots = append(c.Roots, a.interrupt)
		c.owed |= c.Potential(a.interrupt)
		c.spawn(a.site, func(g *Goroutine) { g.Send(results, g.act(a, interrupted), a.site.Pos) }, a.execute)
	}
	err, _ := c.Receive(results, interp.ErrorType, c.Pos)
	c.Close(interrupted)
	for _, a := range actors {
		c.Apply(a.interrupt, err)
	}
	for range actors[1:] {
		c.Receive(results, interp.ErrorType, c.Pos)
	}
	return err
}

// act runs an actor. One that came from code with no model lasts until it is interrupted, and may be the one that takes the signal.
func (g *Goroutine) act(a actor, interrupted *interp.Chan) interp.Value {
	if !interp.IsUnknown(a.execute) {
		return g.Apply(a.execute)
	}
	g.maySubscribe = true
	g.Join(a.site.Pos, interrupted)
	return interp.Success()
}

func runSignalHandler(c *call) interp.Value {
	signals := &interp.Chan{Cap: 1}
	c.relay(c.subscribe(1), signals)
	return c.runActor(signals)
}

// runActor returns an actor that ends on a signal, if there is a channel for one, or with its context.
func (c *call) runActor(signals *interp.Chan) interp.Value {
	ctx := c.newContext(c.contextOf(c.arg(0)), c.Site)
	site := c.Site
	return interp.Tuple{
		&interp.Native{Run: native(func(c *call) interp.Value {
			w := &interp.Wait{Pos: site.Pos, Cases: interp.Receiving(signals, ctx.done)}
			if c.Await(w); w.Chosen == 0 {
				return &interp.Error{Type: &ir.Type{Kind: ir.Struct, Name: oklogRun + ".SignalError"}, Wraps: []interp.Value{&interp.Error{Name: oklogRun + ".ErrSignal"}}}
			}
			return ctx.err()
		})},
		&interp.Native{Closes: ctx.done, Run: native(func(c *call) interp.Value {
			c.cancelFrom(ctx, site)
			return nil
		})},
	}
}
