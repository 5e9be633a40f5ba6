package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var closeBeforeDrain = rule{name: finding.CloseBeforeDrain, needs: timeline.Variant, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, r := range t.Resources {
		d := t.drainAfter(r)
		if d == nil {
			continue
		}
		loss := "the requests in flight that still need it fail"
		if r.Kind.Telemetry {
			loss = "what the requests in flight record is lost"
		}
		f := at(r.Close.Site, finding.SeverityError,
			fmt.Sprintf("%s closes the %s before %s has finished, so %s", r.Close.Text, noun(r), d.Text, loss),
			"close it after the drain has returned; deferred calls run last to first, and RegisterOnShutdown hooks run as the drain starts")
		relate(&f, r.Open.Pos, "it is opened here")
		relate(&f, d.Pos, "the server is drained here")
		if f.Request = fixRequest(r.Close.Site, finding.FixMoveAfter, 0); f.Request.Kind != 0 {
			f.Request.After = d.Pos
		}
		findings = append(findings, f)
	}
	return findings
}}

// drainAfter returns a drain that was not over when r, which requests can use, was closed.
func (t *path) drainAfter(r *timeline.Resource) *timeline.Drain {
	if !r.Lasts || !r.Shared || r.Closed == 0 {
		return nil
	}
	for _, s := range t.MainServers() {
		i := slices.IndexFunc(s.Drains, func(d *timeline.Drain) bool { return d.Finished })
		if i >= 0 && s.Drains[i].Ended > r.Closed && (!s.Side || !r.Kind.Telemetry) && !slices.Contains(r.NotFor, s) {
			return s.Drains[i]
		}
	}
	return nil
}

func noun(r *timeline.Resource) string { return cmp.Or(r.Kind.Noun, "client") }
