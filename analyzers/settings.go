package analyzers

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
	"github.com/gracelint/gracelint/internal/known"
)

// Settings configure the analyzers. The zero value has every rule, with skips and without notes.
type Settings struct {
	// Rules names those to report; empty means all. Disable takes some away.
	Rules, Disable []string
	Notes          bool
	// HideSkips leaves out the reports of what could not be followed.
	HideSkips bool
	Libraries []Library
	// Grace, if it is set, is the grace period that each program's budget is held against, after PreStop.
	Grace, PreStop time.Duration
	// Margin replaces the time that a shutdown should leave to spare.
	Margin *time.Duration
}

// Rules returns the names of the rules that the analyzers can report.
func Rules() []string {
	var names []string
	for _, rule := range append(gocheck.Rules(), finding.GraceTooShort, finding.GraceMargin, finding.BadIgnore) {
		names = append(names, string(rule))
	}
	return names
}

func (s Settings) reports(rule string) bool {
	return (len(s.Rules) == 0 || slices.Contains(s.Rules, rule)) && !slices.Contains(s.Disable, rule)
}

// A Library describes a team's own server, logger or pool. Its fields are
// the keys of an entry under "libraries" in docs/configuration.md.
type Library struct {
	Name      string     `json:"name,omitempty"`
	Packages  []string   `json:"packages"`
	Servers   []Server   `json:"servers,omitempty"`
	Resources []Resource `json:"resources,omitempty"`
	Exits     []string   `json:"exits,omitempty"`
	Panics    []string   `json:"panics,omitempty"`
	Signals   []string   `json:"signals,omitempty"`
	Receives  []string   `json:"receives,omitempty"`
	Acks      []string   `json:"acks,omitempty"`
	Writes    []string   `json:"writes,omitempty"`
	CallsBack []string   `json:"callsBack,omitempty"`
	Harmless  []string   `json:"harmless,omitempty"`
	Side      bool       `json:"side,omitempty"`
}

// A Server is a type of a [Library] that serves requests.
type Server struct {
	Type            string   `json:"type,omitempty"`
	Serve           []string `json:"serve"`
	Drain           []string `json:"drain,omitempty"`
	Stop            []string `json:"stop,omitempty"`
	ErrServerClosed bool     `json:"errServerClosed,omitempty"`
	ServeWaits      bool     `json:"serveWaits,omitempty"`
}

// A Resource is a pool, client, producer or consumer of a [Library].
type Resource struct {
	Noun  string   `json:"noun,omitempty"`
	Open  []string `json:"open"`
	Close []string `json:"close"`
	Flush []string `json:"flush,omitempty"`
	Loses string   `json:"loses,omitempty"`
}

// Validate reports the first thing wrong with l.
func (l Library) Validate() error { return l.entry().Validate() }

func (l Library) entry() known.Library {
	entry := known.Library{
		Name: l.Name, Packages: l.Packages, Exits: l.Exits, Panics: l.Panics, Signals: l.Signals, Receives: l.Receives,
		Acks: l.Acks, Writes: l.Writes, CallsBack: l.CallsBack, Harmless: l.Harmless, Side: l.Side,
	}
	for _, s := range l.Servers {
		entry.Servers = append(entry.Servers, known.Server{
			Type: s.Type, Serve: s.Serve, Drain: s.Drain, Stop: s.Stop, ErrServerClosed: s.ErrServerClosed, ServeWaits: s.ServeWaits,
		})
	}
	for _, r := range l.Resources {
		entry.Resources = append(entry.Resources, known.Resource{Noun: r.Noun, Open: r.Open, Close: r.Close, Flush: r.Flush, Loses: known.Loss(r.Loses)})
	}
	return entry
}
