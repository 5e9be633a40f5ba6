package model

import "github.com/gracelint/gracelint/internal/interp"

// These tell the models what the program does with goroutines and channels.

func (h host) Started(g *interp.Goroutine) {
	own := &Goroutine{Goroutine: g, Machine: g.Machine, Process: h.m}
	if parent := Of(g.Parent); parent != nil {
		own.inheritSwitch(parent)
		own.Consumes = parent.Consumes && parent.inJob
		own.inheritJob(parent)
	}
	g.State = own
	h.m.Goroutines = append(h.m.Goroutines, own)
}

func (h host) Waiting(g *interp.Goroutine, cases []interp.Case) {
	own := Of(g)
	own.watch(cases)
	if h.m.busy {
		own.cases = cases
		own.preferShutdown(cases)
	}
}

func (h host) Sending(g *interp.Goroutine, c *interp.Chan, v interp.Value) {
	if Of(g).inJob && h.m.holdsMessage(v) {
		chanStateOf(c).carriesMessages = true
	}
	if h.m.busy || Of(g).job != nil {
		Of(g).enqueue(c, v)
	}
}

func (h host) Received(g *interp.Goroutine, c *interp.Chan, ok bool) {
	own := Of(g)
	if ok && h.m.busy {
		own.dequeue(c)
		own.sawShutdown = own.sawShutdown || h.m.Signalled && h.m.IsSubscribed(c)
	}
	switch {
	case ok && c.State != nil && chanStateOf(c).carriesMessages:
		own.Consumes, own.inJob = true, true
	case !ok && c.ClosedLate:
		own.noticeStop()
	}
}
