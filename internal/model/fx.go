package model

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

const fx = "go.uber.org/fx"

var (
	fxStartLimit = known.Limit{Default: 15 * time.Second, Settings: []string{"StartTimeout"}}
	fxStopLimit  = known.Limit{Default: 15 * time.Second, Settings: []string{"StopTimeout"}}
)

// A fxApp is an fx.App, and also its Lifecycle and its Shutdowner.
type fxApp struct {
	container
	// limits are its timeout options.
	limits []interp.Value
	hooks  []fxHook
	// started counts the hooks whose OnStart has run.
	started  int
	shutdown interp.Chan
}

type fxHook struct {
	onStart, onStop interp.Value
	site            ir.Site
}

func init() {
	calls := models{
		"New": fxNew, "App.Run": fxRun, "App.Start": fxStart, "App.Stop": fxStop,
		"App.Done": fxDone, "App.Wait": fxDone, "App.Err": nothing,
		"App.StopTimeout":  func(c *call) interp.Value { return fxTimeout(c, fxStopLimit) },
		"App.StartTimeout": func(c *call) interp.Value { return fxTimeout(c, fxStartLimit) },
		"Lifecycle.Append": func(c *call) interp.Value {
			app, hook := interp.StateOf[fxApp](c.recv), interp.StructOf(c.arg(0))
			app.hooks = append(app.hooks, fxHook{hook.Get("OnStart"), hook.Get("OnStop"), c.Site})
			return nil
		},
		"Shutdowner.Shutdown": func(c *call) interp.Value {
			c.Close(&interp.StateOf[fxApp](c.recv).shutdown)
			return nil
		},
		"StartHook":     func(c *call) interp.Value { return hookValue(c.arg(0), nil) },
		"StopHook":      func(c *call) interp.Value { return hookValue(nil, c.arg(0)) },
		"StartStopHook": func(c *call) interp.Value { return hookValue(c.arg(0), c.arg(1)) },
	}
	for _, option := range []string{
		"Provide", "Invoke", "Supply", "Options", "Module", "Populate", "Decorate", "Replace", "WithLogger",
		"Annotate", "As", "ParamTags", "ResultTags", "OnStart", "OnStop",
	} {
		calls[option] = func(c *call) interp.Value {
			return &interp.Unknown{Type: c.resultType(0), Callee: c.Callee, Args: c.args, ArgTypes: c.argTypes}
		}
	}
	register(fx, calls)
}

func hookValue(onStart, onStop interp.Value) interp.Value {
	s := &interp.Struct{Type: interp.StructType(fx + ".Hook")}
	s.Set("OnStart", onStart)
	s.Set("OnStop", onStop)
	return s
}

func fxNew(c *call) interp.Value {
	result := c.results()
	app := interp.StateOf[fxApp](result)
	// The lifecycle's methods are found by its type, which is not the app's.
	for _, name := range []string{"Lifecycle", "Shutdowner"} {
		face := interp.NewUnknown(&ir.Type{Kind: ir.Interface, Name: fx + "." + name})
		face.Struct().State = app
		app.supply(face.Type, face)
	}
	var invoked []invocation
	app.scope = &fxScope{}
	c.applyFxOptions(app, app.scope, c.args, &invoked, 0)
	fns := make([]interp.Value, len(invoked))
	for i, inv := range invoked {
		fns[i] = inv.fn
	}
	owed := c.owed
	defer func() { c.owed = owed }()
	for i, inv := range invoked {
		c.owed = owed | c.Potential(interp.SliceOf(fns[i+1:]...))
		c.injectIn(app, inv.scope, inv.fn)
	}
	return result
}

// An invocation is a function that fx.Invoke names, with its module.
type invocation struct {
	fn    interp.Value
	scope *fxScope
}

// applyFxOptions gathers constructors, and the functions to invoke: a module's before those around it.
func (c *call) applyFxOptions(app *fxApp, scope *fxScope, options []interp.Value, invoked *[]invocation, depth int) {
	var own []invocation
	for _, v := range options {
		option, ok := interp.Unwrap(v).(*interp.Unknown)
		if !ok || depth > maxNesting {
			continue
		}
		c.Spend(1)
		name, to := ir.BareName(option.Callee), &app.container
		if name == "Decorate" || name == "Replace" {
			to = &scope.decorators
		}
		switch name {
		case "Provide", "Decorate":
			for _, constructor := range option.Args {
				to.provide(c.Program, constructor, scope)
			}
		case "Supply", "Replace":
			for i, supplied := range option.Args {
				if t := interp.TypeOf(supplied); t != nil {
					to.supply(t, interp.Unwrap(supplied))
				} else if i < len(option.ArgTypes) {
					to.supply(option.ArgTypes[i], supplied)
				}
			}
		case "Invoke":
			for _, fn := range option.Args {
				own = append(own, invocation{fn, scope})
			}
		case "Populate":
			own = append(own, invocation{c.populator(app, option), scope})
		case "Options":
			c.applyFxOptions(app, scope, option.Args, &own, depth+1)
		case "Module":
			c.applyFxOptions(app, &fxScope{outer: scope}, option.Args, invoked, depth+1)
		case "StopTimeout", "StartTimeout":
			app.limits = append(app.limits, option)
		}
	}
	*invoked = append(*invoked, own...)
}

func (c *call) populator(app *fxApp, option *interp.Unknown) interp.Value {
	return &interp.Native{Run: native(func(c *call) interp.Value {
		for i, target := range option.Args {
			if i < len(option.ArgTypes) && option.ArgTypes[i].Elem != nil {
				interp.Deref(target, interp.NoType).Value = c.resolve(app, need{typ: option.ArgTypes[i].Elem})
			}
		}
		return nil
	})}
}

func fxTimeout(c *call, limit known.Limit) interp.Value {
	if setting, ok := findSetting(interp.Tuple(interp.StateOf[fxApp](c.recv).limits), limit.Settings); ok {
		return setting
	}
	return interp.Int(limit.Default)
}

func fxDone(c *call) interp.Value {
	app := interp.StateOf[fxApp](c.recv)
	signals := c.subscribeFixed(shutdown.SIGINT, shutdown.SIGTERM)
	c.spawn(c.Site, func(g *Goroutine) {
		g.Join(c.Pos, &app.shutdown)
		g.Offer(signals, signalValue(shutdown.SIGTERM), g.Now)
	})
	return signals
}

func fxStart(c *call) interp.Value {
	return c.startHooks(interp.StateOf[fxApp](c.recv), c.contextOf(c.arg(0)))
}

func fxStop(c *call) interp.Value {
	return c.stopHooks(interp.StateOf[fxApp](c.recv), c.contextOf(c.arg(0)))
}

func fxRun(c *call) interp.Value {
	app := interp.StateOf[fxApp](c.recv)
	starting := c.limitedBy(fxStartLimit, interp.Tuple(app.limits), c.Site)
	if starting == nil {
		starting = c.newContext(nil, c.Site)
	}
	owed := c.owed
	c.owed |= reach.Subscribes
	c.startHooks(app, starting)
	c.owed = owed
	c.Receive(fxDone(c), interp.NoType, c.Pos)
	stopping := c.limitedBy(fxStopLimit, interp.Tuple(app.limits), c.Site)
	if stopping == nil {
		stopping = c.newContext(nil, c.Site)
	}
	if c.stopHooks(app, stopping) != nil {
		c.exit(c.Site, nil, false)
	}
	return nil
}

func (c *call) startHooks(app *fxApp, ctx *contextValue) interp.Value {
	for ; app.started < len(app.hooks); app.started++ {
		hook := app.hooks[app.started]
		c.Roots = append(c.Roots, hook.onStop)
		if hook.onStart != nil {
			c.Apply(hook.onStart, ctx)
		}
	}
	return nil
}

// stopHooks runs the hooks last to first. It stops waiting for them, and skips the rest, when ctx is done.
func (c *call) stopHooks(app *fxApp, ctx *contextValue) interp.Value {
	hooks := slices.Clone(app.hooks[:app.started])
	app.started = 0
	done := &interp.Chan{Cap: 1}
	c.spawn(c.Site, func(g *Goroutine) {
		var failure interp.Value
		for _, hook := range slices.Backward(hooks) {
			if hook.onStop == nil || g.isDone(ctx) && g.Scenario.Request != timeline.Brief {
				continue
			}
			if err := interp.Last(g.Apply(hook.onStop, ctx)); interp.IsError(err) {
				failure = &interp.Error{}
			}
		}
		g.Send(done, failure, c.Pos)
	})
	w := &interp.Wait{Pos: c.Pos, Cases: interp.Receiving(done, ctx.done)}
	if c.isDone(ctx) && c.Scenario.Request == timeline.Brief {
		w.Cases = w.Cases[:1]
	}
	if c.Await(w); w.Chosen == 1 {
		return ctx.err()
	}
	return w.Received
}
