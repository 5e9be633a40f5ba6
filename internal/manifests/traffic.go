package manifests

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A label is indexed twice: for the folder of its pod, and with no folder.
type label struct{ key, value, dir string }

var (
	// sideName matches a port whose name ends in a word for metrics, profiles or health, or has no other word.
	sideName = regexp.MustCompile(`(?:^|-)(?:metrics?|pprof|expvar|debug|profiling|prom|exporter|healthz?|healthcheck|probes?)(?:-?(?:port|https?|tcp|\d+))?$|` +
		`^(?:(?:https?|tcp)-)?(?:prometheus|monitoring|telemetry)(?:-(?:port|https?))?$`)
	sideService = regexp.MustCompile(`.-metrics(?:-service|-svc)?$`)
)

// routeTraffic gives each container the Services that send traffic to it.
func (r *reader) routeTraffic(objects []*yamltree.Node, pods []*pod) {
	labelled := map[label][]*pod{}
	for _, p := range pods {
		if p.Platform != Kubernetes {
			continue
		}
		for _, f := range p.labels.Entries() {
			for _, dir := range []string{"", path.Dir(p.Pos.File)} {
				l := label{f.Key, f.Value.Str(), dir}
				labelled[l] = append(labelled[l], p)
			}
		}
	}
	balancers := r.directBalancers(objects)
	for _, object := range objects {
		selector := object.Get("spec").Field("selector")
		if !isCore(object, "Service") || len(selector.Value.Entries()) == 0 || object.Str("spec", "type") == "ExternalName" {
			continue
		}
		// Such a Service lists a pod whatever its probe says and until it is gone, so no hook or probe helps (podToEndpoint).
		if object.Get("spec", "publishNotReadyAddresses").IsTrue() {
			continue
		}
		name, ports := object.Str("metadata", "name"), object.Get("spec", "ports").Elements()
		if len(ports) == 0 { // A headless Service gives out the pod's address, for any port.
			ports = []*yamltree.Node{nil}
		}
		selected := r.selected(object, labelled)
		service := Service{
			Name: name, Pos: selector.At.Position, Balancer: balancers[object], headless: object.Str("spec", "clusterIP") == "None",
			Shared: slices.ContainsFunc(selected, func(p *pod) bool { return p.Name != selected[0].Name }),
		}
		for _, p := range selected {
			for _, port := range ports {
				if c := p.listener(port); c != nil {
					service.Port, service.Side = port.Str("port"), sideService.MatchString(name) || p.isSide(c, port)
					c.Services = append(c.Services, service)
				}
			}
		}
	}
	for _, p := range pods {
		for _, c := range p.Containers {
			c.Services = r.rank(c.Services, p)
		}
	}
}

// isSide reports whether a Service's port, or the container's that it leads to, is named for metrics, profiles or health.
func (p *pod) isSide(c *Container, port *yamltree.Node) bool {
	target := cmp.Or(port.Str("targetPort"), port.Str("port"))
	if sideName.MatchString(port.Str("name")) || sideName.MatchString(target) {
		return true
	}
	// One number may be declared under several names, and a headless Service with no port reaches them all.
	reached := slices.DeleteFunc(slices.Clone(p.ports[c]), func(declared *yamltree.Node) bool {
		return port != nil && declared.Str("containerPort") != target
	})
	return len(reached) > 0 && !slices.ContainsFunc(reached, func(declared *yamltree.Node) bool { return !sideName.MatchString(declared.Str("name")) })
}

// rank returns each Service once. A message names the first, which is the likeliest to bring the pod its requests.
func (r *reader) rank(services []Service, p *pod) []Service {
	if slices.ContainsFunc(services, func(s Service) bool { return !s.Side }) {
		services = slices.DeleteFunc(services, func(s Service) bool { return s.Side })
	}
	score := func(s Service) int {
		points := 4 * r.nearness(s.Pos.File, p.Pos.File)
		if !s.headless {
			points += 2
		}
		if strings.HasPrefix(s.Name, p.Name) {
			points++
		}
		return points
	}
	slices.SortFunc(services, func(a, b Service) int {
		return cmp.Or(cmp.Compare(score(b), score(a)), cmp.Compare(a.Name, b.Name), a.Pos.Compare(b.Pos))
	})
	seen := map[string]bool{}
	return slices.DeleteFunc(services, func(s Service) bool {
		repeated := seen[s.Name]
		seen[s.Name] = true
		return repeated
	})
}

// selected returns the pods that a Service selects. Plain folders often reuse
// labels, so there it takes only the pods nearest to its own file.
func (r *reader) selected(service *yamltree.Node, labelled map[label][]*pod) []*pod {
	selector, namespace := service.Get("spec", "selector").Fields, service.Str("metadata", "namespace")
	matching := func(dir string) []*pod {
		var fewest []*pod
		for i, f := range selector {
			if pods := labelled[label{f.Key, f.Value.Str(), dir}]; i == 0 || len(pods) < len(fewest) {
				fewest = pods
			}
		}
		return slices.DeleteFunc(slices.Clone(fewest), func(p *pod) bool {
			return !sameNamespace(namespace, p.Namespace) || slices.ContainsFunc(selector, func(f yamltree.Field) bool {
				value := p.labels.Get(f.Key)
				return value == nil || value.Str() != f.Value.Str()
			})
		})
	}
	if r.variant.Source == SourcePlain {
		if beside := matching(path.Dir(service.At.File)); len(beside) > 0 {
			return beside
		}
	}
	return nearest(matching(""), func(p *pod) int { return r.nearness(service.At.File, p.Pos.File) })
}

// listener returns the container behind a Service's port, or nil if that is not known.
func (p *pod) listener(port *yamltree.Node) *Container {
	target := port.Get("targetPort")
	if !target.IsScalar() {
		target = port.Get("port")
	}
	var main, silent, probed []*Container
	for _, c := range p.Containers {
		if c.RunOnce {
			continue
		}
		if p.declares(c, target.Str()) {
			return c
		}
		if slices.Contains(p.probed[c], target.Str()) {
			probed = append(probed, c)
		}
		if !c.Sidecar {
			main = append(main, c)
			if len(p.ports[c]) == 0 {
				silent = append(silent, c)
			}
		}
	}
	// A name must be declared. A number need not be, so it goes to the only container that can be meant.
	switch {
	case target.Is(yamltree.String) && !HasPlaceholder(target.Str()):
		return nil
	case len(main) == 1:
		return main[0]
	case len(probed) == 1:
		return probed[0]
	case len(silent) == 1:
		return silent[0]
	}
	return nil
}

// probedPorts returns the ports that a container's probes connect to.
func probedPorts(container *yamltree.Node) []string {
	var ports []string
	for _, probe := range []string{"readinessProbe", "livenessProbe", "startupProbe"} {
		for _, handler := range container.Get(probe).Entries() {
			if port := handler.Value.Str("port"); port != "" {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// meshPorts are those on which Istio's and Linkerd's injected proxies take orders.
var meshPorts = []string{"15000", "15020", "15021", "4191"}

// dropForeignHookPaths forgets the path of each httpGet hook that another container answers.
func (p *pod) dropForeignHookPaths() {
	for _, c := range p.Containers {
		if c.PreStop == nil || c.PreStop.port == "" || p.declares(c, c.PreStop.port) {
			continue
		}
		port := c.PreStop.port
		if slices.Contains(meshPorts, port) || slices.ContainsFunc(p.Containers, func(other *Container) bool { return p.declares(other, port) }) {
			c.PreStop.Path = Word{}
		}
	}
}

// declares reports whether a container lists a port, by name or number.
func (p *pod) declares(c *Container, port string) bool {
	return port != "" && slices.ContainsFunc(p.ports[c], func(declared *yamltree.Node) bool {
		return declared.Str("name") == port || declared.Str("containerPort") == port
	})
}
