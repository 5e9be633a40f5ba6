package rules

import (
	"fmt"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

var uncatchableSignal = rule{name: finding.UncatchableSignal, needs: timeline.Fragment, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, s := range t.Subscriptions {
		if !slices.ContainsFunc(s.Signals, isUncatchable) {
			continue
		}
		f := uncatchable(s.Site, s.Signals)
		f.Request = fixRequest(s.Site, finding.FixDropUncatchable, s.FirstSignal)
		if t.lacksSigterm() == s {
			f.Request = fixRequest(s.Site, finding.FixAddSigterm, s.FirstSignal)
		}
		findings = append(findings, f)
	}
	return findings
}}

func isUncatchable(sig shutdown.Signal) bool {
	return sig == shutdown.SIGKILL || sig == shutdown.SIGSTOP
}

func uncatchable(site timeline.Site, signals []shutdown.Signal) finding.Finding {
	return at(site, finding.SeverityNote,
		fmt.Sprintf("%s asks for %s, which no process can catch", site.Text, nameSignals(signals, isUncatchable)),
		"remove it; the signal that asks a container to stop is SIGTERM")
}
