package model

import (
	"regexp"
	"sync"

	"github.com/gracelint/gracelint/internal/interp"
)

// A mapPool keeps large maps from one walk over a program's values to the next, as growing one takes longer than the walk.
type mapPool[K comparable, V any] struct{ sync.Pool }

func (p *mapPool[K, V]) get() map[K]V {
	if m, ok := p.Get().(map[K]V); ok {
		return m
	}
	return map[K]V{}
}

func (p *mapPool[K, V]) put(m map[K]V) {
	clear(m)
	p.Put(m)
}

// A namePattern remembers its answers, since every run asks about the same names of calls.
type namePattern struct {
	pattern *regexp.Regexp
	answers sync.Map
}

func newNamePattern(expr string) *namePattern { return &namePattern{pattern: regexp.MustCompile(expr)} }

// MatchString reports whether name has a match.
func (p *namePattern) MatchString(name string) bool {
	answer, ok := p.answers.Load(name)
	if !ok {
		answer, _ = p.answers.LoadOrStore(name, p.pattern.MatchString(name))
	}
	matches, _ := answer.(bool)
	return matches
}

// Free lets go of all but the timeline of a process that has been halted. The timeline
// points into the models' own structs, and would keep every value of the run alive.
func (m *Process) Free() {
	for _, s := range m.servers {
		for _, d := range s.drains {
			*d = drain{Drain: d.Drain}
		}
		*s = server{Server: s.Server}
	}
	for _, r := range m.resources {
		*r = resource{Resource: r.Resource}
	}
	for _, s := range m.subscriptions {
		*s = subscription{Subscription: s.Subscription}
	}
	for _, e := range m.exits {
		*e = exit{Exit: e.Exit}
	}
	for _, g := range m.Goroutines {
		*g.Goroutine = interp.Goroutine{}
	}
	*m.Machine = interp.Machine{}
	*m = Process{}
}
