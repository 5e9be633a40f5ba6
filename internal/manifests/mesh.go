package manifests

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A Mesh is the proxy that a service mesh gives a pod, unless that is known to be a native sidecar.
type Mesh struct {
	// Name is "Istio" or "Linkerd".
	Name string
	// Injected is what asks for the proxy. It is not valid if the manifest lists the proxy itself.
	Injected finding.Position
	// Container is the proxy's entry in the manifest, or nil.
	Container *Container
	// Ordinary is what shows that the proxy is no native sidecar. It is not valid if the cluster decides.
	Ordinary finding.Position
	// Serves is how long the proxy takes new connections after its signal, and SetAt the setting for that, if there is one.
	Serves time.Duration
	SetAt  finding.Position
	// UntilIdle is true if it then stays while a connection is open.
	UntilIdle bool
}

// istioDrain is the default of both terminationDrainDuration and MINIMUM_DRAIN_DURATION.
const istioDrain = 5 * time.Second

// meshSettings are what the objects say of all pods.
type meshSettings struct {
	namespaces map[string][]*yamltree.Node
	// proxyConfig is Istio's defaultConfig, and native its ENABLE_NATIVE_SIDECARS.
	proxyConfig, native *yamltree.Node
}

func findMeshes(objects []*yamltree.Node, pods []*pod) {
	settings := meshSettings{namespaces: map[string][]*yamltree.Node{}}
	for _, object := range objects {
		switch name := object.Str("metadata", "name"); {
		case isCore(object, "Namespace"):
			settings.namespaces[name] = append(settings.namespaces[name], object)
		case isCore(object, "ConfigMap") && strings.HasPrefix(name, "istio"):
			settings.proxyConfig = cmp.Or(embedded(object.Get("data", "mesh")).Get("defaultConfig"), settings.proxyConfig)
		case object.Str("kind") == "IstioOperator":
			spec := object.Get("spec")
			settings.proxyConfig = cmp.Or(spec.Get("meshConfig", "defaultConfig"), spec.Get("values", "meshConfig", "defaultConfig"), settings.proxyConfig)
			settings.native = cmp.Or(spec.Get("values", "pilot", "env", "ENABLE_NATIVE_SIDECARS"), settings.native)
			for _, variable := range spec.Get("components", "pilot", "k8s", "env").Elements() {
				if variable.Str("name") == "ENABLE_NATIVE_SIDECARS" {
					settings.native = variable.Get("value")
				}
			}
		}
	}
	for _, p := range pods {
		if p.Platform != Kubernetes {
			continue
		}
		var namespace *yamltree.Node
		if same := settings.namespaces[p.Namespace]; len(same) > 0 {
			namespace = same[0].Get("metadata")
		}
		p.Mesh = cmp.Or(settings.istio(p, namespace), linkerd(p, namespace))
	}
}

// embedded returns the YAML in a string, or nil.
func embedded(n *yamltree.Node) *yamltree.Node {
	if !n.Is(yamltree.String) {
		return nil
	}
	if documents, err := n.Embedded(yamltree.Kubectl); err == nil && len(documents) > 0 {
		return documents[0]
	}
	return nil
}

// newMesh returns nil if the pod gets no proxy, or a native one.
func newMesh(p *pod, name, container string, injected, native *yamltree.Node) *Mesh {
	m := &Mesh{Name: name}
	if i := slices.IndexFunc(p.Containers, func(c *Container) bool { return c.Name == container }); i >= 0 {
		m.Container = p.Containers[i]
	}
	switch c := m.Container; {
	case c != nil && (c.Sidecar || c.RunOnce):
		return nil
	case c != nil && c.Image.Text != "" && c.Image.Text != "auto": // An entry with no image of its own only adds to the injected one.
		m.Ordinary = c.Pos
		return m
	case injected == nil || native.IsTrue() || p.Spec.Value.Get("hostNetwork").IsTrue():
		return nil
	case strings.EqualFold(native.Str(), "false"):
		m.Ordinary = native.At.Position
	}
	m.Injected = injected.At.Position
	return m
}

// istio follows injectRequired in pkg/kube/inject, the webhook's selectors, and terminate in pkg/envoy/agent.go.
func (s meshSettings) istio(p *pod, namespace *yamltree.Node) *Mesh {
	const inject = "sidecar.istio.io/inject"
	own, wide := cmp.Or(p.labels.Get(inject), p.annotations.Get(inject)), namespace.Get("labels", "istio-injection")
	injected := cmp.Or(own, wide, namespace.Get("labels", "istio.io/rev"), p.labels.Get("istio.io/rev"))
	if own != nil && !own.IsTrue() || wide != nil && wide.Str() != "enabled" {
		injected = nil
	}
	m := newMesh(p, "Istio", "istio-proxy", injected, cmp.Or(p.annotations.Get("sidecar.istio.io/nativeSidecar"), s.native))
	if m == nil {
		return nil
	}
	config := embedded(p.annotations.Get("proxy.istio.io/config"))
	setting := func(path ...string) *yamltree.Node { return cmp.Or(config.Get(path...), s.proxyConfig.Get(path...)) }
	length := setting("terminationDrainDuration")
	if m.UntilIdle = setting("proxyMetadata", "EXIT_ON_ZERO_ACTIVE_CONNECTIONS").IsTrue(); m.UntilIdle {
		length = setting("proxyMetadata", "MINIMUM_DRAIN_DURATION")
	}
	m.Serves = istioDrain
	return m.serving(length, "")
}

func linkerd(p *pod, namespace *yamltree.Node) *Mesh {
	setting := func(keys ...string) *yamltree.Node {
		for _, from := range []*yamltree.Node{p.annotations, namespace.Get("annotations")} {
			for _, key := range keys {
				if value := from.Get(key); value != nil {
					return value
				}
			}
		}
		return nil
	}
	injected := setting("linkerd.io/inject")
	if injected.Str() != "enabled" && injected.Str() != "ingress" {
		injected = nil
	}
	const native = "linkerd.io/proxy-enable-native-sidecar"
	m := newMesh(p, "Linkerd", "linkerd-proxy", injected, setting("config."+native, "config.beta."+native, "config.alpha."+native))
	// A proxy that the manifest lists has that wait as its hook.
	if m == nil || !m.Injected.IsValid() {
		return m
	}
	return m.serving(setting("config.alpha.linkerd.io/proxy-wait-before-exit-seconds"), "s")
}

// serving applies the setting for how long the proxy serves, if there is one. It returns nil if that cannot be read.
func (m *Mesh) serving(length *yamltree.Node, unit string) *Mesh {
	if !length.IsSet() {
		return m
	}
	d, err := time.ParseDuration(length.Str() + unit)
	if err != nil {
		return nil
	}
	m.Serves, m.SetAt = min(max(d, 0), MaxPeriod), length.At.Position
	return m
}
