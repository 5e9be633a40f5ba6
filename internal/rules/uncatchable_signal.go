package rules

import (
	"fmt"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

var uncatchableSignal = rule{name: finding.UncatchableSignal, needs: timeline.Fragment, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, s := range t.Subscriptions {
		names := nameSignals(s.Signals, func(sig shutdown.Signal) bool { return sig == shutdown.SIGKILL || sig == shutdown.SIGSTOP })
		if names == "" {
			continue
		}
		f := at(s.Site, finding.SeverityNote,
			fmt.Sprintf("%s asks for %s, which no process can catch", s.Text, names),
			"remove it; the signal that asks a container to stop is SIGTERM")
		f.Request = fixRequest(s.Site, finding.FixDropUncatchable, s.FirstSignal)
		if t.lacksSigterm() == s {
			f.Request = fixRequest(s.Site, finding.FixAddSigterm, s.FirstSignal)
		}
		findings = append(findings, f)
	}
	return findings
}}
