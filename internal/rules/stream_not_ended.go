package rules

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var streamNotEnded = rule{name: finding.StreamNotEnded, needs: timeline.Whole, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, stream := range t.streaming().OpenStreams {
		drain := stream.Server.Drains[0]
		f := at(stream.Wait, finding.SeverityWarning,
			"this handler runs until its client leaves, and nothing ends it at the shutdown, so one open stream holds "+drain.Text+" for as long as that waits, and is then cut",
			"have it also select on a channel or a context that ends before the drain, or as it starts with RegisterOnShutdown")
		if stream.Hijack.Pos.IsValid() {
			f = at(stream.Hijack, finding.SeverityNote,
				stream.Hijack.Text+" takes the connection from the server, and "+drain.Text+" neither waits for it nor tells it, so it ends with no goodbye",
				"keep track of these connections, and close them at the shutdown, as from RegisterOnShutdown")
		}
		relate(&f, stream.Handler, "the handler starts here")
		relate(&f, drain.Pos, "the server is drained here")
		findings = append(findings, f)
	}
	return findings
}}
