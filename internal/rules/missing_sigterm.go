package rules

import (
	"fmt"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

var missingSigterm = rule{name: finding.MissingSigterm, needs: timeline.Fragment, check: func(t *path) []finding.Finding {
	s := t.lacksSigterm()
	if s == nil {
		return nil
	}
	severity, loss := finding.SeverityWarning, "its clean-up is skipped"
	if t.Serves() {
		severity, loss = finding.SeverityError, "the work in flight is lost"
	}
	asked := nameSignals(s.Signals, func(shutdown.Signal) bool { return true })
	f := at(s.Site, severity,
		fmt.Sprintf("%s asks for %s but not for SIGTERM, so a container stop kills the process at once and %s", s.Text, asked, loss),
		"add syscall.SIGTERM to the signals")
	f.Request = fixRequest(s.Site, finding.FixAddSigterm, s.FirstSignal)
	if s.Via.Pos.IsValid() && s.ListedAt.IsValid() && !s.ListedAt.InDependency() {
		f.Pos, f.Request = s.ListedAt, finding.FixRequest{Kind: finding.FixAddSigterm, Pos: s.ListedAt}
	}
	return []finding.Finding{f}
}}

// lacksSigterm returns the subscription that SIGTERM should be added to, or nil.
func (t *path) lacksSigterm() *timeline.Subscription {
	if t.Scope == timeline.Variant || t.takesStop(t.Timeline) || t.sigtermElsewhere() {
		return nil
	}
	if t.Handler != nil {
		return t.Handler
	}
	i := slices.IndexFunc(t.Subscriptions, func(s *timeline.Subscription) bool { return s.Stops() })
	if i < 0 {
		return nil
	}
	return t.Subscriptions[i]
}

// takesStop reports whether the timeline has, or may have, a subscription to the signal that stops its container.
func (in *checker) takesStop(t *timeline.Timeline) bool {
	neverSigterm := !slices.Contains(in.StopSignals, shutdown.SIGTERM)
	return slices.ContainsFunc(t.Subscriptions, func(s *timeline.Subscription) bool {
		return s.Open || s.Asks(shutdown.SIGTERM) || neverSigterm && slices.ContainsFunc(in.StopSignals, func(sig shutdown.Signal) bool {
			return sig != shutdown.SIGKILL && s.Asks(sig)
		})
	})
}

// sigtermElsewhere reports whether code that the path did not run may ask for SIGTERM.
// Another command's subscription does nothing for one that serves.
func (t *path) sigtermElsewhere() bool {
	if t.IsLibrary() {
		return false
	}
	alone := t.Serves() && t.Scope == timeline.Whole
	return slices.ContainsFunc(t.Paths, func(other *timeline.Path) bool {
		return t.takesStop(other.Timeline) && (!alone || other.Scope == timeline.Fragment)
	}) || !alone && slices.ContainsFunc(t.Reachable, func(use timeline.Call) bool {
		return use.Entry.TakesSigterm()
	})
}
