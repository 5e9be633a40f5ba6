package model

import "github.com/gracelint/gracelint/internal/interp"

// These tell the models what the program does with goroutines and channels.

func (h host) Started(g *interp.Goroutine) {
	own := &Goroutine{Goroutine: g, Machine: g.Machine, Process: h.m}
	if parent := Of(g.Parent); parent != nil {
		own.inheritSwitch(parent)
		own.Consumes = parent.Consumes && parent.inJob
	}
	g.State = own
	h.m.Goroutines = append(h.m.Goroutines, own)
}

func (host) Waiting(g *interp.Goroutine, cases []interp.Case) { Of(g).watch(cases) }

func (h host) Sending(g *interp.Goroutine, c *interp.Chan, v interp.Value) {
	if Of(g).inJob && h.m.holdsMessage(v) {
		chanStateOf(c).carriesMessages = true
	}
}

func (host) Received(g *interp.Goroutine, c *interp.Chan, ok bool) {
	switch own := Of(g); {
	case ok && c.State != nil && chanStateOf(c).carriesMessages:
		own.Consumes, own.inJob = true, true
	case !ok && c.ClosedLate:
		own.noticeStop()
	}
}
