package service

import (
	"fmt"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

func (s *Service) noReadinessProbe() *finding.Finding {
	services := s.traffic()
	if len(services) == 0 || s.Container.Readiness != nil {
		return nil
	}
	return &finding.Finding{
		Rule: finding.NoReadinessProbe, Severity: finding.SeverityNote, Pos: s.Container.Pos, Subject: s.subject(),
		Message: fmt.Sprintf("container %s has no readiness probe, so in a rollout Service %s sends it requests before it can serve them",
			s.Container.Name, services[0].Name),
		Help:    "add a readinessProbe that passes once the server listens",
		Related: []finding.Related{selects(services[0])},
	}
}

// rolloutGap reports a strategy that can leave a Service with no ready pod.
func (s *Service) rolloutGap() *finding.Finding {
	w, services := s.Workload, s.traffic()
	i := slices.IndexFunc(services, func(service manifests.Service) bool { return !service.Shared })
	if w.Gap == nil || i < 0 {
		return nil
	}
	what := "every pod"
	if w.Gap.Replicas == 1 {
		what = "the only pod"
	}
	f := &finding.Finding{
		Rule: finding.RolloutGap, Severity: finding.SeverityNote, Pos: w.Gap.Pos, Subject: w.Kind + " " + w.DeclaredName,
		Message: fmt.Sprintf("a rollout can stop %s of %s %s before a new one is ready, so Service %s has nowhere to send requests",
			what, w.Kind, w.DeclaredName, services[i].Name),
		Help:    "set maxUnavailable to 0 and maxSurge to 1 or more, or run more replicas than may be unavailable",
		Related: []finding.Related{selects(services[i])},
	}
	if w.Recreate {
		f.Message = fmt.Sprintf("Recreate stops %s of %s %s before it starts a new one, so Service %s has nowhere to send requests",
			what, w.Kind, w.DeclaredName, services[i].Name)
		f.Help = "use the RollingUpdate strategy, unless two versions must not run at once"
	} else if w.Gap.Count.Pos.IsValid() {
		f.Related = append(f.Related, w.Gap.Count)
	}
	return f
}

// readinessNotFlipped reports a program that waits before it drains, and says meanwhile that it is ready.
func (s *Service) readinessNotFlipped() *finding.Finding {
	probe, handler := s.Container.Readiness, s.Shutdown.StaleReadiness
	if probe == nil || len(s.Container.Services) > 0 && len(s.traffic()) == 0 || !s.Shutdown.Handled || !s.Shutdown.Delays || !handler.IsValid() {
		return nil
	}
	return &finding.Finding{
		Rule: finding.ReadinessNotFlipped, Severity: finding.SeverityNote, Pos: handler, Subject: probe.Path,
		Message: fmt.Sprintf("%s still answers that it is ready while the program waits to drain, so a balancer with its own health checks keeps sending traffic", probe.Path),
		Help:    "set a flag when the signal comes, and have this handler answer 503 once it is set",
		Related: []finding.Related{{Pos: probe.Pos, Message: "the readiness probe asks for " + probe.Path}, s.programRelated()},
	}
}
