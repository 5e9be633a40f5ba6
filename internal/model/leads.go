package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// findLeads notes which experiments may show something.
func (m *Process) findLeads() {
	if m.Outcome != timeline.Exited || m.Scenario.Request != timeline.Brief || m.Scenario.Repaired {
		return
	}
	for _, consumer := range m.Consumers {
		m.addPart(consumer.Pos)
	}
	m.HasWork = m.HasWork || len(m.Consumers) > 0 || len(m.schedulers) > 0 || slices.ContainsFunc(m.servers, func(s *server) bool { return s.Accepts })
	for _, e := range m.endpoints() {
		m.addPart(m.place(e))
		m.HasWork = m.HasWork || !e.side && e.work.Has(leavesWork)
		m.HasStreams = m.HasStreams || !e.side && e.work.Has(reach.Blocks)
	}
}

// noteWaiters records, as the signal comes, which goroutines work in loops, and which may not see it.
func (m *Process) noteWaiters() {
	kind := m.Scenario.Experiment.Kind
	if kind != 0 && kind != timeline.Waking || m.Scenario.Request != timeline.Brief {
		return
	}
	for _, g := range m.Goroutines {
		if g.Waiting != nil && !g.Done {
			m.HasWork = m.HasWork || g.loopWork().Has(reach.Stores)
			m.addPart(g.Site.Pos)
			g.noteSleeper()
		}
	}
}

func (m *Process) addPart(pos finding.Position) {
	if !slices.Contains(m.Parts, pos) {
		m.Parts = append(m.Parts, pos)
	}
}
