package gocheck

import (
	"fmt"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/rehearse"
	"github.com/gracelint/gracelint/internal/shutdown"
)

var missingSigterm = rule{name: finding.MissingSigterm, needs: fragment, check: func(t *trial) []finding.Finding {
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
	return []finding.Finding{f}
}}

// lacksSigterm returns the subscription that SIGTERM should be added to, or nil.
func (t *trial) lacksSigterm() *rehearse.Subscription {
	if t.scope == variant || t.takesStop(t.Timeline) || t.sigtermElsewhere() {
		return nil
	}
	if t.Handler != nil {
		return t.Handler
	}
	i := slices.IndexFunc(t.Subscriptions, func(s *rehearse.Subscription) bool { return s.Stops() })
	if i < 0 {
		return nil
	}
	return t.Subscriptions[i]
}

// takesStop reports whether the timeline has, or may have, a subscription to the signal that stops its container.
func (in *inquiry) takesStop(t *rehearse.Timeline) bool {
	return slices.ContainsFunc(t.Subscriptions, func(s *rehearse.Subscription) bool {
		return s.Open || s.Asks(shutdown.SIGTERM) || slices.ContainsFunc(in.opts.StopSignals, func(sig shutdown.Signal) bool {
			return sig != shutdown.SIGKILL && s.Asks(sig)
		})
	})
}

// sigtermElsewhere reports whether code that the trial did not run may ask for SIGTERM.
// Another command's subscription does nothing for one that serves.
func (t *trial) sigtermElsewhere() bool {
	if t.isLibrary() {
		return false
	}
	alone := t.Serves() && t.scope == whole
	return slices.ContainsFunc(t.trials, func(other *trial) bool {
		return t.takesStop(other.Timeline) && (!alone || other.scope == fragment)
	}) || !alone && slices.ContainsFunc(t.reachable, func(use reach.Use) bool {
		return use.Entry.Role != known.Notify && reach.EffectsOf(use.Entry).Has(reach.NamesSigterm)
	})
}
