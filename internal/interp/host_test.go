package interp_test

import (
	"context"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/fixture"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// A world is the least host and oracle that the interpreter runs with. It knows three calls, and takes the first arm.
type world struct {
	code *reach.Program
	// branches counts the guesses, and panics holds the places of the panics that nothing recovered.
	branches int
	panics   []finding.Position
	// ready is the case that a select takes, of those that are ready.
	ready int
}

// An outcome is how a call has ended.
type outcome struct {
	exhausted string
	result    interp.Value
	returned  bool
	at        interp.Time
}

// run initialises the package and calls body, with the clock running, until nothing more can happen.
func (w *world) run(ctx context.Context, body func(*interp.Goroutine) interp.Value) outcome {
	m := interp.New(ctx, w, w)
	m.StartClock()
	var o outcome
	m.Start(ir.Site{}, interp.Time{}, func(g *interp.Goroutine) {
		g.Apply(&interp.Closure{Func: w.code.Root.Init})
		o.result = body(g)
		o.returned, o.at = true, g.Now
	})
	for m.Settle(); !o.returned && m.Exhausted == ""; m.Settle() {
		timer := m.FirstTimer(func(*interp.Timer) bool { return true })
		if timer == nil {
			break
		}
		m.FireTimer(timer)
	}
	o.exhausted = m.Exhausted
	m.Halt()
	return o
}

// call runs a function of the package with unknown arguments.
func (w *world) call(t *testing.T, name string) outcome {
	return w.run(t.Context(), func(g *interp.Goroutine) interp.Value {
		return g.Apply(&interp.Closure{Func: w.code.Func(fixture.Module + "." + name)})
	})
}

func (w *world) Func(name string) *ir.Func     { return w.code.Func(name) }
func (w *world) Type(name string) *ir.TypeDecl { return w.code.Type(name) }
func (*world) Knows(string) bool               { return false }

func (*world) InitGlobal(_ *interp.Goroutine, _ string, t *ir.Type, variable *interp.Cell) {
	variable.Value = interp.Zero(t)
}

func (*world) Call(g *interp.Goroutine, fn interp.Value, args []interp.Value, site *ir.Call) interp.Value {
	switch external, _ := fn.(*interp.External); {
	case external == nil:
	case external.Name == "errors.New":
		return &interp.Error{}
	case external.Name == "runtime.Goexit":
		panic(&interp.Unwinding{})
	case external.Name == "time.After":
		length, known := interp.DefaultInt(args[0])
		_, c := g.ChannelTimer(interp.Sleeping, g.SiteAt(site.Pos, site.Text), interp.Span{Length: time.Duration(length.Int), Unknown: !known})
		return c
	}
	return interp.NewUnknown(interp.NoType)
}

func (*world) Skip(*interp.Goroutine, *ir.Func) interp.Value { return interp.NewUnknown(interp.NoType) }

func (w *world) Panicked(_ *interp.Goroutine, site ir.Site, _ []interp.Value) {
	w.panics = append(w.panics, site.Pos)
}

func (*world) LacksMethod(*interp.Goroutine, interp.Value, *ir.Type, []string) bool { return false }
func (*world) Started(*interp.Goroutine)                                            {}
func (*world) Made(*interp.Goroutine, *interp.Struct)                               {}
func (*world) Compared(_ *interp.Goroutine, _, _, _ interp.Value)                   {}
func (*world) Waiting(*interp.Goroutine, []interp.Case)                             {}
func (*world) Sending(*interp.Goroutine, *interp.Chan, interp.Value)                {}
func (*world) Received(*interp.Goroutine, *interp.Chan, bool)                       {}

func (w *world) Branch(_ *interp.Goroutine, _ []interp.Arm, open []int, _ finding.Position) int {
	w.branches++
	return open[0]
}

func (w *world) Select(finding.Position, int) int { return w.ready }

func (*world) GoesRound(g *interp.Goroutine, l *interp.Loop) bool {
	if l.Counted && l.Laps == 100 {
		g.CutShort(l)
	}
	return true
}

func (*world) Enters(g *interp.Goroutine, _ *ir.Func) bool {
	return len(g.Frames) < interp.MaxRecursion
}
func (*world) Lookup(*interp.Goroutine, *interp.Map, interp.Value) int       { return -1 }
func (*world) Implementation(*interp.Goroutine, *ir.MethodRef) *ir.Func      { return nil }
func (*world) Repeats(*interp.Goroutine, *interp.Loop, *interp.Unknown) bool { return false }
func (*world) KeepsDefaults() bool                                           { return false }
func (*world) OnlyComputes(*ir.Func) bool                                    { return false }
func (*world) SkipsFailure(*interp.Goroutine, finding.Position) bool         { return false }
