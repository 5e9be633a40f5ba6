package rules

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var unbufferedSignal = rule{name: finding.UnbufferedSignal, needs: timeline.Fragment, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	told := map[finding.Position]bool{}
	for _, s := range t.Subscriptions {
		if !s.Unbuffered.IsValid() || told[s.Unbuffered] {
			continue
		}
		told[s.Unbuffered] = true
		f := at(s.Site, finding.SeverityWarning,
			s.Text+" is given an unbuffered channel, so a signal is dropped if it comes while nothing is receiving",
			"make the channel with room for one: make(chan os.Signal, 1)")
		relate(&f, s.Unbuffered, "the channel is made here")
		f.Request = finding.FixRequest{Kind: finding.FixBufferChannel, Pos: s.Unbuffered, Callee: "make"}
		findings = append(findings, f)
	}
	return findings
}}
