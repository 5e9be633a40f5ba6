package model

import (
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A scheduler runs jobs at set times, each in a goroutine. Its own code works from the calendar, which no run has.
type scheduler struct {
	jobs      []scheduled
	started   bool
	running   group
	stopped   interp.Chan
	stoppedBy ir.Site
}

type scheduled struct {
	site ir.Site
	fn   interp.Value
}

// schedule does what a scheduler's call does.
func (c *call) schedule(kind known.SchedulerCall) interp.Value {
	if kind == known.DescribesJob {
		return c.results()
	}
	// A job may be described by a chain of calls, each of which returns the scheduler.
	root := c.recv
	for u := range receiversOf(c.recv) {
		if t := interp.TypeOf(c.recv); t != nil && u.Type.Named() == t.Named() {
			root = u
		}
	}
	s := interp.StateOf[scheduler](root)
	switch kind {
	case known.AddsJob:
		if fn := c.jobIn(c.args, 1); fn != nil {
			s.jobs = append(s.jobs, scheduled{c.Site, fn})
			c.exposed = append(c.exposed, fn)
			c.escapes = append(c.escapes, escape{v: fn, as: interp.FuncType, site: c.Site, handler: true})
		}
	case known.StartsJobs, known.RunsJobs:
		if !s.started {
			s.started, c.schedulers = true, append(c.schedulers, s)
		}
		if kind == known.RunsJobs {
			c.Join(c.Pos, &s.stopped)
		}
	case known.AwaitsJobs:
		c.Close(&s.stopped)
		c.wait(&s.running)
	case known.StopsJobs:
		c.Close(&s.stopped)
		if s.stoppedBy = c.Site; c.resultType(0).IsContext() {
			idle := c.newContext(nil, c.Site)
			c.spawn(c.Site, func(g *Goroutine) {
				(&call{Goroutine: g, Site: c.Site}).wait(&s.running)
				g.cancelFrom(idle, c.Site)
			})
			return idle
		}
	}
	return c.results()
}

// jobIn returns the function among args, or among those of the calls that made them, or else a Run method.
func (m *Process) jobIn(args []interp.Value, depth int) interp.Value {
	for _, arg := range args {
		if u, ok := interp.Unwrap(arg).(*interp.Unknown); ok && depth > 0 {
			if fn := m.jobIn(u.Args, depth-1); fn != nil {
				return fn
			}
		} else if t := interp.TypeOf(arg); isFunc(arg) || t != nil && m.typeOf(t.Named()) != nil && m.typeOf(t.Named()).Implements([]string{"Run"}) {
			return methodOrFunc(arg, "Run")
		}
	}
	return nil
}

// runScheduledJobs starts each job once.
func (m *Process) runScheduledJobs() {
	for _, s := range m.schedulers {
		for _, entry := range s.jobs {
			s.running.add(1)
			m.start(entry.site, interp.Time{}, func(g *Goroutine) {
				g.Apply(entry.fn)
				g.leave(&s.running)
			}).takeJob(&job{origin: timeline.FromSchedule, source: entry.site.Pos, scheduler: s}, nil)
		}
	}
}
