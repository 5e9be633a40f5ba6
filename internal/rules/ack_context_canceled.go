package rules

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var ackContextCanceled = rule{name: finding.AckContextCanceled, needs: timeline.Variant, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, ack := range t.CanceledAcks {
		f := at(ack.Site, finding.SeverityWarning,
			ack.Text+" is given a context that the shutdown cancels, so the message in hand is finished but not acknowledged, and is delivered again",
			"use context.WithTimeout(context.WithoutCancel(ctx), …) for the acknowledgement")
		relate(&f, ack.Expired.At, "the context is cancelled here")
		f.Request = detachRequest(ack)
		findings = append(findings, f)
	}
	return findings
}}
