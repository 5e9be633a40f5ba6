package analyzers

import (
	"fmt"

	"github.com/gracelint/gracelint/finding"
	"github.com/gracelint/gracelint/internal/course"
)

var uncatchableSignal = rule{name: finding.UncatchableSignal, needs: fragment, check: func(t *trial) []finding.Finding {
	var findings []finding.Finding
	for _, s := range t.Subscriptions {
		names := nameSignals(s.Signals, func(sig course.Signal) bool { return sig == course.SIGKILL || sig == course.SIGSTOP })
		if names == "" {
			continue
		}
		f := at(s.Site, finding.SeverityNote,
			fmt.Sprintf("%s asks for %s, which no process can catch", s.Text, names),
			"remove it; the signal that asks a container to stop is SIGTERM")
		f.Mend = mend(s.Site, finding.MendDropUncatchable, s.FirstSignal)
		if t.lacksSigterm() == s {
			f.Mend = mend(s.Site, finding.MendAddSigterm, s.FirstSignal)
		}
		findings = append(findings, f)
	}
	return findings
}}
