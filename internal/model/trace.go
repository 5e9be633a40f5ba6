package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A trace stops after this many lines.
const maxTraceLines = 20_000

// Tracing reports whether the launch asks for a trace.
func (m *Process) Tracing() bool { return m.Scenario.Launch.Trace }

// Note adds what g does at pos to the trace, if there is one.
func (g *Goroutine) Note(pos finding.Position, text string) {
	if g.Tracing() {
		g.note(shutdown.TraceLine{Pos: pos, Goroutine: slices.Index(g.Goroutines, g) + 1, Depth: len(g.Frames) - 1, Text: text})
	}
}

func (m *Process) note(line shutdown.TraceLine) {
	switch {
	case !m.Tracing() || len(m.Trace) > maxTraceLines:
	case len(m.Trace) == maxTraceLines:
		m.Trace = append(m.Trace, shutdown.TraceLine{Goroutine: 1, Text: "the trace stops here, after 20,000 lines"})
	default:
		m.Trace = append(m.Trace, line)
	}
}

// noteCall traces a call that serves, subscribes, drains, closes or exits.
func (c *call) noteCall() {
	if c.Tracing() {
		c.Note(c.Pos, "calls "+c.Callee)
	}
}

// NoteWaits traces where each goroutine is blocked.
func (m *Process) NoteWaits() {
	for _, g := range m.Goroutines {
		if g.Waiting != nil && !g.Done {
			g.Note(g.Waiting.Pos, "waits here")
		}
	}
}
