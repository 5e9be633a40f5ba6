package rehearse

// A probe is a run of the readiness handler during the program's delay.
type probe struct{ flipped bool }

// observe notes that g has read something, which the shutdown may have changed.
func (g *goroutine) observe(changed bool) {
	if changed && g.probe != nil {
		g.probe.flipped = true
	}
}

// probeReadiness calls the readiness handler once, while the program waits with its listeners open.
func (m *machine) probeReadiness() bool {
	want, _ := urlPath(text(m.scenario.Launch.ReadinessPath))
	if m.probed || m.scenario.Launch.ReadinessPath == "" {
		return false
	}
	m.probed = true
	for _, s := range m.Servers {
		table, direct := routesOf(m.handlerOf(s))
		if table == nil || !direct || len(table.middleware) > 0 || s.Closed.IsValid() {
			continue
		}
		for _, r := range table.list {
			if path, known := urlPath(r.path); !known || path != want || len(r.handlers) != 1 {
				continue
			}
			if handler, ok := plain(r.handlers[0]).(*closure); ok {
				m.start(Site{Pos: handler.fn.Pos}, stamp{}, func(g *goroutine) {
					g.probe = &probe{}
					if g.apply(handler); !g.probe.flipped && g.guesses == 0 {
						m.StaleReadiness = handler.fn.Pos
					}
				})
				return true
			}
		}
	}
	return false
}
