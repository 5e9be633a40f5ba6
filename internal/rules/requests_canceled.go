package rules

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var requestsCanceled = rule{name: finding.RequestsCanceled, needs: timeline.Variant, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, s := range t.MainServers() {
		if s.Canceled == nil || s.Canceled.Cause != timeline.ByStop || t.hasOnlyStreams(s) {
			continue
		}
		f := at(timeline.Site{Pos: s.BaseContext, Text: s.BaseField, In: s.Serve.In}, finding.SeverityWarning,
			s.BaseField+" returns a context that the shutdown cancels, so every request in flight is cancelled as the drain starts",
			"return context.WithoutCancel(ctx), or a context that is only cancelled after the drain")
		relate(&f, s.Canceled.At, "the context is cancelled here")
		f.Request = finding.FixRequest{Kind: finding.FixDetachResult, Pos: s.BaseContext}
		findings = append(findings, t.about(s, f))
	}
	// A context that is kept in a field serves many writes, and is one fault.
	told := map[finding.Position]bool{}
	for _, r := range t.busy().CanceledRequests {
		if r.ByWrite && told[r.Expired.At] || !r.ByWrite && slices.Contains(t.streaming().StreamHandlers, r.Handler) {
			continue
		}
		f := at(r.Site, finding.SeverityWarning,
			r.Text+" gives requests a context that the shutdown cancels, so those in flight are cancelled as the drain starts",
			"build on the request's own context, and end only the streams at the shutdown")
		if r.ByWrite {
			told[r.Expired.At] = true
			f.Message = r.Text + " writes for a request with a context that the shutdown cancels, so the requests in flight fail as the drain starts"
			f.Help = "pass the request's own context down to it"
		}
		relate(&f, r.Handler, "this handler is still running")
		relate(&f, r.Expired.At, "the context is cancelled here")
		findings = append(findings, f)
	}
	return findings
}}

// hasOnlyStreams reports whether each route of s is a stream, which a cancelled context is the way to end.
func (t *path) hasOnlyStreams(s *timeline.Server) bool {
	if !t.HasStreams {
		return false
	}
	streaming := t.again(func(c *timeline.Conditions) { c.Experiment = timeline.Experiment{Kind: timeline.Streaming} })
	return slices.ContainsFunc(streaming.Servers, func(other *timeline.Server) bool { return other.BaseContext == s.BaseContext && other.OnlyStreams })
}
