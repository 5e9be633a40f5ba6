package service

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// judgeProxies reports each proxy that stops before a service that needs it.
func (v *merger) judgeProxies(pods [][]*Service, m *fixer) {
	byWorkload := map[*manifests.Workload][]*Service{}
	for _, pod := range pods {
		if len(pod) > 0 {
			byWorkload[pod[0].Workload] = pod
		}
	}
	for _, pod := range pods {
		for _, s := range served(pod) {
			beside := pod
			if s.Workload.Platform != manifests.Kubernetes {
				beside = nil
				for _, w := range s.Workload.Beside {
					beside = append(beside, byWorkload[w]...)
				}
			}
			for _, p := range proxiesAmong(beside, s.Workload.Mesh) {
				f := s.sidecarStopsFirst(p)
				if f != nil && p.kind != nil && s.Workload.Platform == manifests.Kubernetes {
					f.Fix = m.makeNative(p.container)
				}
				v.add(s, f)
			}
		}
	}
}

// served returns the containers that a pod is there for: those with a program, or else
// the first one and those behind a Service. The others are helpers, such as log shippers.
func served(pod []*Service) []*Service {
	own := slices.DeleteFunc(slices.Clone(pod), func(s *Service) bool {
		mesh := s.Workload.Mesh
		return s.isSidecar() || s.proxyKind() != nil || s.isDatabase() || s.Program == nil && s.servesOnlyMetrics() || mesh != nil && mesh.Container == s.Container
	})
	linked := slices.ContainsFunc(own, func(s *Service) bool { return s.Program != nil })
	var chosen []*Service
	for i, s := range own {
		if s.Program != nil || !linked && (i == 0 || len(s.traffic()) > 0) {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

func proxiesAmong(containers []*Service, mesh *manifests.Mesh) []proxy {
	var proxies []proxy
	for _, s := range containers {
		if p, ok := s.asProxy(); ok && (mesh == nil || mesh.Container != s.Container) {
			proxies = append(proxies, p)
		}
	}
	if mesh != nil {
		if p, ok := meshProxy(mesh, containers); ok {
			proxies = append(proxies, p)
		}
	}
	return proxies
}

// prelude is the known time that passes before the container's grace period starts.
func (s *Service) prelude() (total time.Duration) {
	for _, step := range s.Container.Preludes {
		total += step.Duration
	}
	return total
}

func (s *Service) sidecarStopsFirst(p proxy) *finding.Finding {
	needs := s.Budget.Total
	grace, limited := s.Grace()
	if limited {
		needs = min(needs, grace.Period)
	}
	// Nomad's tasks each wait out a shutdown_delay of their own.
	if p.container != nil {
		ahead := s.prelude() - p.container.prelude()
		needs, p.serves = needs+max(ahead, 0), p.serves+max(-ahead, 0)
	}
	severity := finding.SeverityWarning
	switch goneAtSignal := p.serves <= s.Before.Total && (!limited || p.serves < grace.Period); {
	case p.serves < needs:
	case goneAtSignal && s.Shutdown.Handled && s.Budget.AtLeast && !s.Before.AtLeast:
		// However long the drain is, it has no proxy.
	case p.serves == 0 && s.Program == nil && p.kind != nil:
		severity = finding.SeverityNote // Nothing is known of the service, but any drain is too long.
	default:
		return nil
	}
	mayLast := p.lingers > 0 && p.serves+p.lingers >= needs
	if mayLast || p.mesh != nil && !p.mesh.Ordinary.IsValid() {
		severity = finding.SeverityNote
	}

	when, takes := "as soon as the shutdown starts", "is still shutting down"
	if p.serves > 0 {
		when = "after " + budget.Format(p.serves)
	}
	if needs > p.serves {
		takes = "can take " + budget.Format(needs) + " to shut down"
	}
	f := &finding.Finding{
		Rule: finding.SidecarStopsFirst, Severity: severity, Pos: p.place(s.Workload), Subject: s.Workload.Kind + " " + s.Workload.DeclaredName + " " + p.name,
		Message: fmt.Sprintf("%s stops serving %s, but %s needs it and %s", p.name, when, s.noun(), takes),
		Help:    p.remedy(s.Workload.Platform, needs), Excess: max(needs-p.serves, 0),
		Related: slices.Concat(p.settings, s.Budget.Terms()),
	}
	if mayLast {
		f.Message = fmt.Sprintf("%s exits %s if no connection is open then, but %s needs it and %s", p.name, when, s.noun(), takes)
	}
	if p.mesh != nil && !p.mesh.Ordinary.IsValid() {
		f.Message = "unless the cluster injects it as a native sidecar, " + f.Message
	}
	if p.mesh != nil && p.mesh.Ordinary.IsValid() && p.mesh.Ordinary != f.Pos {
		f.Related = append(f.Related, finding.Related{Pos: p.mesh.Ordinary, Message: "the proxy is no native sidecar"})
	}
	if s.Program != nil {
		f.Related = append(f.Related, s.programRelated())
	}
	return f
}

// place returns the line to edit. One in a file of the whole mesh or namespace would stand for many pods.
func (p proxy) place(w *manifests.Workload) finding.Position {
	if p.container != nil {
		return p.container.Pos
	}
	if at := cmp.Or(p.mesh.Ordinary, p.mesh.Injected); at.File == w.Pos.File && at.Line > w.Pos.Line {
		return at
	}
	return w.Pos
}

func (p proxy) remedy(platform manifests.Platform, needs time.Duration) string {
	const native = "move it to initContainers with restartPolicy: Always, so that it stops last (Kubernetes 1.29 and later)"
	seconds := int64((needs + time.Second - 1) / time.Second)
	switch {
	case platform == manifests.ECS:
		return fmt.Sprintf(`give the service "dependsOn": [{"containerName": %q, "condition": "START"}], so that ECS stops the proxy after it`, p.container.Name)
	case platform == manifests.Nomad:
		return `give the proxy's task lifecycle { hook = "prestart", sidecar = true }, so that Nomad stops it last`
	case p.mesh != nil && p.mesh.Name == "Istio":
		return fmt.Sprintf(`annotate the pod with sidecar.istio.io/nativeSidecar: "true", or set terminationDrainDuration: %ds in proxy.istio.io/config`, seconds)
	case p.mesh != nil:
		return fmt.Sprintf(`annotate the pod with config.linkerd.io/proxy-enable-native-sidecar: "true", or config.alpha.linkerd.io/proxy-wait-before-exit-seconds: "%d"`, seconds)
	case p.kind.minFlag != "" && needs > p.serves:
		return fmt.Sprintf("%s, or pass it --%s=%ds", native, p.kind.minFlag, seconds)
	}
	return native
}
