package explore

import (
	"cmp"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// How often the timers and foreign waits of one place may wake one goroutine.
const (
	// startUpRetries is for main before the signal; other goroutines get one.
	startUpRetries = 8
	// promptWakes happen in the ordinary course of a shutdown, and lastWakes when nothing else can.
	promptWakes = 2
	lastWakes   = 4
)

// release ends a wait as foreign code might. A foreign channel gives one value, and is then closed.
func (m *run) release(w *interp.Wait, i int) {
	g := w.Goroutine
	g.Count(&g.Released, w.Pos)
	at := interp.Time{AtLeast: m.Signalled, Guessed: m.Signalled && w.Parked == nil}
	if m.Signalled && w.Parked == nil {
		s := g.Begin(ir.Site{Pos: w.Pos, Text: cmp.Or(w.Name, "a wait for other code")}, shutdown.Unknown, false)
		s.Open = false
		at.Steps = []*interp.Step{s}
	}
	if i < 0 {
		m.Complete(w, i, nil, false, at)
	} else if op := w.Cases[i]; op.Chan.Source != nil {
		m.CancelForeign(op.Chan, w.Pos, at)
	} else if op.Chan.Releases++; op.Sends || op.Chan.Releases == 1 {
		v := interp.NewUnknown(cmp.Or(op.Type, interp.NoType))
		m.Complete(w, i, v, true, at)
	} else {
		m.CloseAt(op.Chan, at)
	}
	if w.Parked == nil {
		g.WokenBy = interp.ByGuess
	}
}
