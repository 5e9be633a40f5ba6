package analyzers

import (
	"fmt"

	"github.com/gracelint/gracelint/finding"
)

var shutdownNotAwaited = rule{
	name: finding.ShutdownNotAwaited, needs: variant, hides: []finding.Rule{finding.ExitWithoutShutdown},
	check: func(t *trial) []finding.Finding {
		var findings []finding.Finding
		for _, s := range t.serversWith(unawaited) {
			d := s.Drains[0]
			f := at(d.Site, finding.SeverityError,
				fmt.Sprintf("%s while %s is still draining in another goroutine, so the requests in flight are lost", exitWords(t.Exit), d.Text),
				"wait for that goroutine before the process ends, through a channel or a group")
			if s.Kind != nil && !s.Kind.ServeWaits {
				relate(&f, s.Serve.Pos, s.Serve.Text+" returns as soon as the drain starts")
			}
			relate(&f, t.Exit.Pos, "the process ends here")
			findings = append(findings, f)
		}
		return findings
	},
}
