package service

import (
	"fmt"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// noDrainDelay reports a listener that closes while traffic is still sent to
// it: the kubelet does not wait until proxies have dropped the pod's endpoint.
func (s *Service) noDrainDelay() *finding.Finding {
	c := s.Container
	if len(c.Services) == 0 || s.Workload.Recreate || s.Workload.Platform != manifests.Kubernetes {
		return nil
	}
	// A hook that is misplaced or fails has its own finding, and one that cannot be read may wait.
	if c.HookMisplaced || s.hook.fails || s.Before.Total > 0 || s.Before.AtLeast {
		return nil
	}
	service := c.Services[0]
	f := &finding.Finding{
		Rule: finding.NoDrainDelay, Severity: finding.SeverityNote, Pos: c.Pos, Subject: s.subject(),
		Message: fmt.Sprintf("Service %s still sends traffic to %s as it stops, and no preStop hook waits for that to end", service.Name, s.noun()),
		Help:    "unless the program waits by itself, add lifecycle: {preStop: {sleep: {seconds: 5}}}",
		Related: []finding.Related{{Pos: service.Pos, Message: "Service " + service.Name + " selects the pod"}},
	}
	if s.Program == nil {
		return f
	}
	// Where the analysis lost track, it may have missed a wait, unless it saw the listener close.
	unsure := len(s.Shutdown.Lost) > 0 && !s.Shutdown.ListenerClosedAt.IsValid()
	if !s.Shutdown.Handled || !s.Shutdown.Listens || s.Shutdown.Delays || unsure {
		return nil
	}
	if !service.Side {
		f.Severity = finding.SeverityWarning
	}
	f.Message = fmt.Sprintf("%s closes its listener as soon as it is told to stop, while Service %s still sends it traffic", s.noun(), service.Name)
	f.Help = "add lifecycle: {preStop: {sleep: {seconds: 5}}}, or wait in the program before the drain, and leave room for that in the grace period"
	if s.Shutdown.ListenerClosedAt.IsValid() {
		f.Related = append(f.Related, finding.Related{Pos: s.Shutdown.ListenerClosedAt, Message: "the listener closes"})
	}
	f.Related = append(f.Related, s.programRelated())
	return f
}

// readinessNotFlipped reports a program that waits before it drains, and says meanwhile that it is ready.
func (s *Service) readinessNotFlipped() *finding.Finding {
	probe, handler := s.Container.Readiness, s.Shutdown.StaleReadiness
	if probe == nil || !s.Shutdown.Handled || !s.Shutdown.Delays || !handler.IsValid() {
		return nil
	}
	return &finding.Finding{
		Rule: finding.ReadinessNotFlipped, Severity: finding.SeverityNote, Pos: handler, Subject: probe.Path,
		Message: fmt.Sprintf("%s still answers that it is ready while the program waits to drain, so a balancer with its own health checks keeps sending traffic", probe.Path),
		Help:    "set a flag when the signal comes, and have this handler answer 503 once it is set",
		Related: []finding.Related{{Pos: probe.Pos, Message: "the readiness probe asks for " + probe.Path}, s.programRelated()},
	}
}
