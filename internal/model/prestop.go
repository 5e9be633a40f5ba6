package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// RequestPreStop starts the clock and the request of the preStop hook, if a handler of the program's own has its path.
func (m *Process) RequestPreStop() {
	path, _, _ := strings.Cut(m.Scenario.Launch.PreStopPath.Text, "?")
	want, _ := urlPath(interp.String(path))
	all := slices.DeleteFunc(m.endpoints(), func(e *endpoint) bool { return e.method != nil || e.direct || m.place(e) == e.server.Serve.Pos })
	i := slices.IndexFunc(all, func(e *endpoint) bool { return e.path == want && e.last != nil })
	if i < 0 && len(all) == 1 && all[0].last == nil && len(m.servers) == 1 && !m.place(all[0]).InDependency() {
		// The server's only handler tells the paths apart by itself.
		i = 0
	}
	if i < 0 {
		return
	}
	m.passLongTime()
	m.startShutdown()
	m.preStop = m.put(all[i], false)
	url := &interp.Struct{Type: interp.StructType("net/url.URL"), Rest: interp.NewUnknown(interp.NoType)}
	url.Set("Path", interp.String("/"+strings.TrimPrefix(path, "/")))
	m.preStop.value(requestType).Struct().Set("URL", &interp.Cell{Value: url})
}

// PreStopAnswered reports whether the hook's request is over.
func (m *Process) PreStopAnswered() bool { return m.preStop != nil && m.preStop.done.Closed }

// concludePreStop keeps the waits that the hook's answer came after.
func (m *Process) concludePreStop() {
	if !m.PreStopAnswered() || m.preStop.goroutine.jobSteps >= maxJobSteps {
		return
	}
	now := m.preStop.goroutine.Now
	m.PreStopServed = true
	for _, s := range m.StepLog {
		if !slices.Contains(now.Steps, s) {
			continue
		}
		step := *s
		step.Start, step.Duration = s.Start.Round(interp.RealTime), s.Duration.Round(interp.RealTime)
		if i := slices.IndexFunc(m.PreStop, func(other shutdown.Step) bool { return continues(other, &step) }); i >= 0 {
			m.PreStop[i].Duration += step.Duration
		} else {
			m.PreStop = append(m.PreStop, step.Step)
		}
	}
	if now.AtLeast && !slices.ContainsFunc(m.PreStop, func(s shutdown.Step) bool { return s.Length == shutdown.Unknown }) {
		m.PreStop = append(m.PreStop, shutdown.Step{Name: "a wait", Pos: m.preStop.at, Start: now.At.Round(interp.RealTime), Length: shutdown.Unknown})
	}
}
