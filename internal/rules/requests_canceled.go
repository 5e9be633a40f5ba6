package rules

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var requestsCanceled = rule{name: finding.RequestsCanceled, needs: timeline.Variant, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, s := range t.MainServers() {
		if s.Canceled == nil || s.Canceled.Cause != timeline.ByStop {
			continue
		}
		f := at(timeline.Site{Pos: s.BaseContext, Text: "BaseContext", In: s.Serve.In}, finding.SeverityWarning,
			"BaseContext returns a context that the stop cancels, so every request in flight is cancelled as the drain starts",
			"return context.WithoutCancel(ctx), or a context that is only cancelled after the drain")
		relate(&f, s.Canceled.At, "the context is cancelled here")
		f.Request = finding.FixRequest{Kind: finding.FixDetachResult, Pos: s.BaseContext}
		findings = append(findings, f)
	}
	return findings
}}
