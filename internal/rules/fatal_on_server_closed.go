package rules

import (
	"fmt"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var fatalOnServerClosed = rule{
	name: finding.FatalOnServerClosed, needs: timeline.Variant, hides: []finding.Rule{finding.ExitWithoutShutdown},
	check: func(t *path) []finding.Finding {
		if len(t.serversWith(cutByServeError)) == 0 && !t.sideServerCutsWork() {
			return nil
		}
		var findings []finding.Finding
		// Servers that are drained together fail together, and each has a line to edit.
		for _, exit := range t.Exits {
			s := exit.Blames
			if s == nil || len(s.Drains) == 0 {
				continue
			}
			result, help := "returns", "exit only if the error is not nil, and wait for the shutdown to end"
			if s.Kind.ErrServerClosed {
				result, help = "returns http.ErrServerClosed", "exit only if !errors.Is(err, http.ErrServerClosed), and wait for the drain to end"
			}
			f := at(s.Serve, finding.SeverityError,
				fmt.Sprintf("%s %s on a normal stop, and %s then ends the process before the drain is over", s.Serve.Text, result, exit.Text), help)
			relate(&f, s.Drains[0].Pos, "the drain starts here")
			relate(&f, exit.Pos, "the process ends here")
			if s.Kind.ErrServerClosed && !exit.InMain {
				f.Request = fixRequest(s.Serve, finding.FixSkipServerClosed, 0)
			} else if exit.InMain && !s.Drains[0].InMain && !s.Kind.ServeWaits {
				f.Request = fixRequest(s.Drains[0].Site, finding.FixAwaitDrain, 0)
			}
			findings = append(findings, t.about(s, f))
		}
		return findings
	},
}
