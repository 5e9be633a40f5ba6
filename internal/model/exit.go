package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// An exit is an end of the process.
type exit struct {
	timeline.Exit
	now interp.Time
	// step is how far the run had come.
	step int
}

// exit ends the process, unless the failure is passed over.
func (g *Goroutine) exit(site ir.Site, args []interp.Value, returned bool) {
	site = g.outsideWrappers(site)
	if succeeds := returned || len(args) == 1 && interp.IsZero(interp.Unwrap(args[0])); !succeeds && g.oracle.SkipsFailure(g.Goroutine, site.Pos) {
		return
	}
	if g.Scenario.Repaired {
		g.letDrainsEnd(site.Pos)
	}
	if g.Probe != nil {
		g.Await(&interp.Wait{Pos: site.Pos})
	}
	if g.Signalled && g != g.Main && mayBePremature(g.WokenBy, g.Scenario.Request) {
		// A watchdog, or a goroutine that was woken on a guess, only gets its way if nothing else does.
		g.Await(&interp.Wait{Pos: site.Pos, Exiting: true})
	}
	e := &exit{now: g.Now, step: g.Spent, Exit: timeline.Exit{
		Site: site, InMain: g == g.Main, Returned: returned, Woke: g.Woke,
		After: g.Now.At, AtLeast: g.Now.AtLeast, Slept: g.Now.Slept, Guessed: g.Now.Guessed,
	}}
	if s := g.blamed(args, returned); s != nil {
		e.Blames = &s.Server
	}
	g.exits = append(g.exits, e)
	g.Done = true
	for {
		g.Suspend()
	}
}

// outsideWrappers returns the call of the user's own Fatal that has led to site, or else site.
func (g *Goroutine) outsideWrappers(site ir.Site) ir.Site {
	for i := len(g.Frames) - 1; i > 0 && g.Frames[i].Site != nil && g.isExitWrapper(i); i-- {
		call := g.Frames[i].Site
		site = ir.Site{Pos: call.Pos, Text: call.Text, Callee: g.Frames[i].Func.Name, In: g.Frames[i-1].Func.Name}
	}
	return site
}

// isExitWrapper reports whether the function of frame i is a helper such as fatal(err), which is given the reason and never returns.
func (g *Goroutine) isExitWrapper(i int) bool {
	fn := g.Frames[i].Func
	isReason := func(t *ir.Type) bool {
		if t.Kind == ir.Slice && t.Elem != nil {
			t = t.Elem
		}
		return t.IsError() || t.Kind == ir.String || t.Kind == ir.Interface && len(t.Methods) == 0
	}
	if fn.Body == nil || len(fn.Sig.Results) > 0 || !slices.ContainsFunc(fn.Sig.Params, isReason) {
		return false
	}
	plain := !slices.ContainsFunc(fn.Sig.Params, func(t *ir.Type) bool { return t.IsContext() || t.Kind == ir.Chan }) &&
		!g.Program.Effects(fn).Has(reach.Starts|reach.Drains|reach.Stops) && g.Program.Ending(fn.Body.List) == reach.Fails && len(fn.Body.List) <= maxWrapperLength
	return plain || reach.IsFatalName(ir.BareName(fn.Name), fn.Sig)
}

// Such a helper only logs, flushes and exits.
const maxWrapperLength = 4
