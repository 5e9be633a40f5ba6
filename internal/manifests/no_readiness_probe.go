package manifests

import (
	"fmt"

	"github.com/gracelint/gracelint/internal/finding"
)

func missingReadinessProbes(w *Workload) []finding.Finding {
	var findings []finding.Finding
	for _, c := range w.Containers {
		if len(c.Services) == 0 || c.Readiness != nil {
			continue
		}
		service := c.Services[0]
		findings = append(findings, finding.Finding{
			Rule: finding.NoReadinessProbe, Severity: finding.SeverityNote, Pos: c.Pos,
			Message: fmt.Sprintf("container %s has no readiness probe, so in a rollout Service %s sends it requests before it can serve them",
				c.Name, service.Name),
			Help:    "add a readinessProbe that passes once the server listens",
			Related: []finding.Related{{Pos: service.Pos, Message: "Service " + service.Name + " selects the pod"}},
			Subject: w.Kind + " " + w.DeclaredName + " " + c.Name,
		})
	}
	return findings
}
