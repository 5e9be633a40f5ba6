package rehearse

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
)

const fx = "go.uber.org/fx"

var (
	fxStartLimit = known.Limit{Default: 15 * time.Second, Settings: []string{"StartTimeout"}}
	fxStopLimit  = known.Limit{Default: 15 * time.Second, Settings: []string{"StopTimeout"}}
)

// An fxApp is an fx.App, and also its Lifecycle and its Shutdowner.
type fxApp struct {
	container
	// limits are its timeout options.
	limits []value
	hooks  []fxHook
	// started counts the hooks whose OnStart has run.
	started  int
	shutdown channel
}

type fxHook struct {
	onStart, onStop value
	site            Site
}

func init() {
	calls := models{
		"New": fxNew, "App.Run": fxRun, "App.Start": fxStart, "App.Stop": fxStop,
		"App.Done": fxDone, "App.Wait": fxDone, "App.Err": nothing,
		"App.StopTimeout":  func(c *call) value { return fxTimeout(c, fxStopLimit) },
		"App.StartTimeout": func(c *call) value { return fxTimeout(c, fxStartLimit) },
		"Lifecycle.Append": func(c *call) value {
			app, hook := stateOf[fxApp](c.recv), structOf(c.arg(0))
			app.hooks = append(app.hooks, fxHook{hook.get("OnStart"), hook.get("OnStop"), c.Site})
			return nil
		},
		"Shutdowner.Shutdown": func(c *call) value {
			c.close(&stateOf[fxApp](c.recv).shutdown)
			return nil
		},
		"StartHook":     func(c *call) value { return hookValue(c.arg(0), nil) },
		"StopHook":      func(c *call) value { return hookValue(nil, c.arg(0)) },
		"StartStopHook": func(c *call) value { return hookValue(c.arg(0), c.arg(1)) },
	}
	for _, option := range []string{
		"Provide", "Invoke", "Supply", "Options", "Module", "Populate", "Decorate", "Replace", "WithLogger",
		"Annotate", "As", "ParamTags", "ResultTags", "OnStart", "OnStop",
	} {
		calls[option] = func(c *call) value {
			return &unknown{typ: c.resultType(0), from: c.Callee, holds: c.args, argTypes: c.argTypes}
		}
	}
	register(fx, calls)
}

func hookValue(onStart, onStop value) value {
	s := &structure{typ: structType(fx + ".Hook")}
	s.set("OnStart", onStart)
	s.set("OnStop", onStop)
	return s
}

func fxNew(c *call) value {
	result := c.results()
	app := stateOf[fxApp](result)
	// The lifecycle's methods are found by its type, which is not the app's.
	for _, name := range []string{"Lifecycle", "Shutdowner"} {
		face := newUnknown(&ir.Type{Kind: ir.Interface, Name: fx + "." + name})
		face.structure().state = app
		app.supply(face.typ, face)
	}
	var invoked []value
	c.applyFxOptions(app, c.args, &invoked, 0)
	owed := c.owed
	defer func() { c.owed = owed }()
	for i, fn := range invoked {
		c.owed = owed | c.potential(listOf(invoked[i+1:]...))
		c.inject(app, fn)
	}
	return result
}

// applyFxOptions gathers constructors, and the functions to invoke: a module's before those around it.
func (c *call) applyFxOptions(app *fxApp, options []value, invoked *[]value, depth int) {
	var own []value
	for _, v := range options {
		option, ok := plain(v).(*unknown)
		if !ok || depth > maxNesting {
			continue
		}
		c.spend(1)
		switch reach.BareName(option.from) {
		case "Provide":
			for _, constructor := range option.holds {
				app.provide(c.program, constructor)
			}
		case "Supply":
			for i, supplied := range option.holds {
				if t := typeOf(supplied); t != nil {
					app.supply(t, plain(supplied))
				} else if i < len(option.argTypes) {
					app.supply(option.argTypes[i], supplied)
				}
			}
		case "Invoke":
			own = append(own, option.holds...)
		case "Populate":
			own = append(own, c.populator(app, option))
		case "Options":
			c.applyFxOptions(app, option.holds, &own, depth+1)
		case "Module":
			c.applyFxOptions(app, option.holds, invoked, depth+1)
		case "StopTimeout", "StartTimeout":
			app.limits = append(app.limits, option)
		}
	}
	*invoked = append(*invoked, own...)
}

func (c *call) populator(app *fxApp, option *unknown) value {
	return &native{run: func(c *call) value {
		for i, target := range option.holds {
			if i < len(option.argTypes) && option.argTypes[i].Elem != nil {
				deref(target, noType).v = c.resolve(app, need{typ: option.argTypes[i].Elem})
			}
		}
		return nil
	}}
}

func fxTimeout(c *call, limit known.Limit) value {
	if setting, ok := findSetting(tuple(stateOf[fxApp](c.recv).limits), limit.Settings); ok {
		return setting
	}
	return integer(limit.Default)
}

func fxDone(c *call) value {
	app := stateOf[fxApp](c.recv)
	signals := c.subscribeFixed(shutdown.SIGINT, shutdown.SIGTERM)
	c.spawn(c.Site, func(g *goroutine) {
		g.join(c.Pos, &app.shutdown)
		g.offer(signals, signalValue(shutdown.SIGTERM), g.now)
	})
	return signals
}

func fxStart(c *call) value { return c.startHooks(stateOf[fxApp](c.recv), c.contextOf(c.arg(0))) }

func fxStop(c *call) value { return c.stopHooks(stateOf[fxApp](c.recv), c.contextOf(c.arg(0))) }

func fxRun(c *call) value {
	app := stateOf[fxApp](c.recv)
	starting := c.limitedBy(fxStartLimit, tuple(app.limits), c.Site)
	if starting == nil {
		starting = c.newContext(nil, c.Site)
	}
	owed := c.owed
	c.owed |= reach.Subscribes
	c.startHooks(app, starting)
	c.owed = owed
	c.receive(fxDone(c), noType, c.Pos)
	stopping := c.limitedBy(fxStopLimit, tuple(app.limits), c.Site)
	if stopping == nil {
		stopping = c.newContext(nil, c.Site)
	}
	if c.stopHooks(app, stopping) != nil {
		c.exit(c.Site, nil, false)
	}
	return nil
}

func (c *call) startHooks(app *fxApp, ctx *contextValue) value {
	for ; app.started < len(app.hooks); app.started++ {
		hook := app.hooks[app.started]
		c.roots = append(c.roots, hook.onStop)
		if hook.onStart != nil {
			c.apply(hook.onStart, ctx)
		}
	}
	return nil
}

// stopHooks runs the hooks last to first. It stops waiting for them, and skips the rest, when ctx is done.
func (c *call) stopHooks(app *fxApp, ctx *contextValue) value {
	hooks := slices.Clone(app.hooks[:app.started])
	app.started = 0
	done := &channel{room: 1}
	c.spawn(c.Site, func(g *goroutine) {
		var failure value
		for _, hook := range slices.Backward(hooks) {
			if hook.onStop == nil || g.isDone(ctx) && g.scenario.Request != Brief {
				continue
			}
			if err := last(g.apply(hook.onStop, ctx)); isError(err) {
				failure = &errorValue{}
			}
		}
		g.send(done, failure, c.Pos)
	})
	w := &wait{pos: c.Pos, ops: receiving(done, ctx.done)}
	if c.isDone(ctx) && c.scenario.Request == Brief {
		w.ops = w.ops[:1]
	}
	if c.await(w); w.chosen == 1 {
		return ctx.err()
	}
	return w.received
}
