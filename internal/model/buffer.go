package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A buffer is a slice that requests append to and a loop writes out. It is known by that: the loop's laps
// store nothing, until a request has been answered.
type buffer struct {
	writer *Goroutine
	write  ir.Site
	// filler is the request in flight that adds to it during the drain, and written is true if the write has come after that.
	filler  *request
	written bool
}

// findBuffers returns those that a request for e is the first to fill.
func (m *Process) findBuffers(e *endpoint) []*buffer {
	idle := m.lapIdleLoops(m.Goroutines)
	if len(idle) == 0 {
		return nil
	}
	m.put(e, false)
	m.Settle()
	m.lapIdleLoops(idle)
	var found []*buffer
	for _, g := range idle {
		if g.job != nil && len(g.job.steps) > 0 && g.isTicking() {
			found = append(found, &buffer{writer: g, write: g.job.steps[0].site})
		}
	}
	m.buffers = append(m.buffers, found...)
	return found
}

// lapIdleLoops gives one more lap to those of the goroutines whose last lap stored nothing, and returns those for which that still holds.
func (m *Process) lapIdleLoops(goroutines []*Goroutine) []*Goroutine {
	storesNothing := func(g *Goroutine) bool {
		return g.job != nil && g.isTicking() && len(g.job.steps) == 0 && g.Waiting != nil && !g.Waiting.Internal && g.loopWork().Has(reach.Stores)
	}
	others := func(g *Goroutine) bool { return !storesNothing(g) }
	idle := slices.DeleteFunc(slices.Clone(goroutines), others)
	for _, g := range idle {
		if g.Waiting != nil {
			g.startLap(g.Waiting)
		}
	}
	m.Settle()
	return slices.DeleteFunc(idle, others)
}

// noteWritten follows a write at pos, which empties the buffers that it is for.
func (m *Process) noteWritten(pos finding.Position) {
	for _, b := range m.buffers {
		b.written = b.written || b.write.Pos == pos && b.filler != nil && b.filler.answered
	}
}

func (m *Process) concludeBuffers() {
	for _, b := range m.buffers {
		if b.filler.answered && !b.written && !m.flushedOtherwise {
			m.LostTasks = append(m.LostTasks, timeline.Task{Loss: timeline.LeftBatched, Start: b.writer.Site, Source: b.filler.at, Write: b.write})
		}
	}
}
