package budget

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Grace is a grace period, with the words that a finding uses for it.
type Grace struct {
	Period time.Duration
	Margin Margin
	// Victim is what gets killed; "the pod" by default.
	Victim string
	// Field is the setting to raise; "the grace period" by default.
	Field string
	// Unitless is true if Field takes a bare number of seconds.
	Unitless bool
	// Default is true if Field is not set, so that Period is the platform's own.
	Default bool
	Limit   Limit
}

// A Limit is the longest grace period that a platform grants. The zero value is none.
type Limit struct {
	Max time.Duration
	// SetBy is the platform, or the setting that holds the limit.
	SetBy string
	// Reached is true if the limit decides the period, whatever the deployment asks for.
	Reached bool
}

// Rule returns the rule that a total breaks, or "" if it fits.
func (g Grace) Rule(total time.Duration) finding.Rule {
	switch {
	case total >= g.Period:
		return finding.GraceTooShort
	case total > 0 && g.Period-total < g.Margin.Of(g.Period):
		return finding.GraceMargin
	}
	return ""
}

// CheckProgram judges a program where no manifest is at hand, only a preStop
// time and a grace period. The finding sits on the program's longest wait.
func CheckProgram(c shutdown.Summary, preStop time.Duration, g Grace) (finding.Finding, bool) {
	var b Budget
	if preStop > 0 {
		b = b.Then(shutdown.Step{Name: "preStop", Duration: preStop})
	}
	f, found := Judge(b.ThenProgram(c), g)
	if !found || !c.Handled {
		return finding.Finding{}, false
	}
	f.Pos = c.SubscribedAt
	if step, ok := longest(c.Steps); ok && step.Pos.IsValid() {
		f.Pos, f.Subject = step.Pos, step.Name
	}
	return f, true
}

// Judge returns the grace-too-short or grace-margin finding of a budget, if it
// has one. The caller gives it a position and a subject. Its related locations
// are the budget's terms; a term that is written nowhere has no position.
func Judge(b Budget, g Grace) (finding.Finding, bool) {
	rule := g.Rule(b.Total)
	if rule == "" {
		return finding.Finding{}, false
	}
	f := finding.Finding{Rule: rule, Message: g.message(b), Help: g.help(b), Related: b.Terms()}
	if rule == finding.GraceTooShort {
		f.Severity, f.Excess = finding.SeverityError, b.Total-g.Period
	} else {
		f.Severity, f.Excess = finding.SeverityWarning, b.Total+g.Margin.Of(g.Period)-g.Period
	}
	if g.Rule(b.chosen()) != rule {
		f.Severity = finding.SeverityNote
	}
	return f, true
}

func (g Grace) message(b Budget) string {
	victim := cmp.Or(g.Victim, "the pod")
	takes, period := Format(b.Total), Format(g.Period)
	if b.AtLeast {
		takes += " or more"
	}
	if g.Limit.Reached {
		period += " (the most that " + g.Limit.SetBy + " allows)"
	} else if g.Default {
		period = "the default " + period
	}
	switch {
	case g.Period == 0:
		return fmt.Sprintf("the grace period is 0, so %s gets no time to shut down", victim)
	case b.Total >= g.Period:
		return fmt.Sprintf("shutdown can take %s, but %s is killed after %s", takes, victim, period)
	}
	return fmt.Sprintf("shutdown can take %s and %s is killed after %s, which leaves %s of the %s margin",
		takes, victim, period, Format(g.Period-b.Total), Format(g.Margin.Of(g.Period)))
}

func (g Grace) help(b Budget) string {
	field := cmp.Or(g.Field, "the grace period")
	if b.Total == 0 {
		return fmt.Sprintf("raise %s to the time that the shutdown needs", field)
	}
	verb, value := "raise", g.value(g.Margin.Needed(b.Total))
	if g.Default {
		verb = "set"
	}
	raise, shorten := fmt.Sprintf("%s %s to %s", verb, field, value), g.shorten(b)
	if most := g.Limit.Max; most > 0 && g.Margin.Needed(b.Total) > most {
		shorten = cmp.Or(shorten, "shorten the waits")
		if g.Period >= most {
			return fmt.Sprintf("%s: %s allows no more than %s", shorten, g.Limit.SetBy, Format(most))
		}
		g.Period = most
		return fmt.Sprintf("%s %s to %s, the most that %s allows, and %s", verb, field, g.value(most), g.Limit.SetBy, cmp.Or(g.shorten(b), shorten))
	}
	if shorten == "" {
		return raise
	}
	return raise + ", or " + shorten
}

// value writes a period as Field takes it.
func (g Grace) value(d time.Duration) string {
	if g.Unitless {
		return strings.TrimSuffix(Format(d), "s")
	}
	return Format(d)
}

// shorten says how to make a budget fit, or returns "" if no time would be left for it.
func (g Grace) shorten(b Budget) string {
	over := -g.Margin.Room(b.Total, g.Period)
	step, ok := longest(b.Steps)
	if left := (step.Duration - over).Truncate(time.Second); ok && left > 0 && b.runsAlone(step) {
		return fmt.Sprintf("let %s wait %s at most", step.Name, Format(left))
	}
	if left := (b.Total - over).Truncate(time.Second); left > 0 {
		return fmt.Sprintf("shorten the waits to %s in all", Format(left))
	}
	return ""
}

func longest(steps []shutdown.Step) (shutdown.Step, bool) {
	if len(steps) == 0 {
		return shutdown.Step{}, false
	}
	step := slices.MaxFunc(steps, func(a, b shutdown.Step) int { return cmp.Compare(a.Duration, b.Duration) })
	return step, step.Duration > 0
}

// runsAlone reports whether no other wait overlaps step, so that shortening it shortens the whole.
func (b Budget) runsAlone(step shutdown.Step) bool {
	overlapping := 0
	for _, other := range b.Steps {
		if other.Duration > 0 && other.Start < step.Start+step.Duration && step.Start < other.Start+other.Duration {
			overlapping++
		}
	}
	return overlapping == 1
}

// Terms returns the steps that take time, each followed by the place that sets
// its length if that is on another line.
func (b Budget) Terms() []finding.Related {
	var (
		terms []finding.Related
		until time.Duration
	)
	for _, step := range b.Steps {
		if step.Length == shutdown.Instant || step.Length != shutdown.Unknown && step.Duration == 0 {
			continue
		}
		term := finding.Related{Pos: step.Pos, Message: step.Name, Takes: Format(step.Duration)}
		switch step.Length {
		case shutdown.AtMost:
			term.Message += ", at most"
		case shutdown.Unknown:
			term.Message += ", of unknown length"
			term.Takes = "?"
		}
		if step.LibraryDefault {
			term.Message += ", by the library's default"
		}
		if step.Start < until {
			term.Message += ", in parallel"
		}
		until = max(until, step.Start+step.Duration)
		terms = append(terms, term)
		if at := step.SetAt; at.IsValid() && (at.File != step.Pos.File || at.Line != step.Pos.Line) {
			terms = append(terms, finding.Related{Pos: at, Message: "its length is set here"})
		}
	}
	return terms
}
