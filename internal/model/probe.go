package model

import (
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

// ProbeReadiness calls the readiness handler once, while the program waits with its listeners open.
func (m *Process) ProbeReadiness() bool {
	want, _ := urlPath(interp.String(m.Scenario.Launch.ReadinessPath))
	if m.probed || m.Scenario.Launch.ReadinessPath == "" {
		return false
	}
	m.probed = true
	for _, s := range m.servers {
		table, direct := routesOf(m.handlerOf(s))
		if table == nil || !direct || len(table.middleware) > 0 || s.Closed.IsValid() {
			continue
		}
		for _, r := range table.list {
			if path, known := urlPath(r.path); !known || path != want || len(r.handlers) != 1 {
				continue
			}
			if handler, ok := interp.Unwrap(r.handlers[0]).(*interp.Closure); ok {
				m.start(ir.Site{Pos: handler.Func.Pos}, interp.Time{}, func(g *Goroutine) {
					g.Probe = &interp.Probe{}
					if g.Apply(handler); !g.Probe.SawChange && g.Guesses == 0 {
						m.StaleReadiness = handler.Func.Pos
					}
				})
				return true
			}
		}
	}
	return false
}
