package service

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// A proxyKind is a proxy that a service's connections pass through, and that takes no new ones after its signal.
type proxyKind struct {
	name string
	// names are those of its images and binaries.
	names []string
	// minFlag keeps it serving after the signal. Under maxFlag it then stays, but only while a connection is open.
	minFlag, maxFlag string
	// envPrefix starts the variable that stands for a flag.
	envPrefix string
}

var proxyKinds = []proxyKind{
	{"the Cloud SQL proxy", []string{"cloud-sql-proxy"}, "min-sigterm-delay", "max-sigterm-delay", "CSQL_PROXY_"},
	{"the Cloud SQL proxy", []string{"gce-proxy", "cloud_sql_proxy", "cloudsql-proxy"}, "", "term_timeout", ""},
	{"the AlloyDB proxy", []string{"alloydb-auth-proxy"}, "min-sigterm-delay", "max-sigterm-delay", "ALLOYDB_PROXY_"},
	{name: "PgBouncer", names: []string{"pgbouncer", "crunchy-pgbouncer", "docker-pgbouncer"}},
	{name: "Envoy", names: []string{"envoy", "envoy-alpine", "envoy-contrib", "envoy-contrib-distroless", "envoy-debug", "envoy-dev", "envoy-distroless"}},
}

// A proxy is how one of those, or a mesh's, stops.
type proxy struct {
	name string
	kind *proxyKind
	mesh *manifests.Mesh
	// container is nil for a proxy that is only injected.
	container *Service
	// serves counts from the start of the stop. It may stay for lingers more, if a connection is open all that time.
	serves, lingers time.Duration
	// settings are the places that give those times.
	settings []finding.Related
}

// commandWords returns the container's own command, with a shell's script split up.
func (s *Service) commandWords() []manifests.Word {
	var words []manifests.Word
	for _, command := range []*manifests.Command{s.Container.Entrypoint, s.Container.Args} {
		if command == nil {
			continue
		}
		for _, word := range command.Words {
			for text := range strings.FieldsSeq(word.Text) {
				words = append(words, manifests.Word{Text: strings.Trim(text, `"';`), Unknown: word.Unknown, Pos: word.Pos})
			}
		}
	}
	return words
}

// proxyKind returns nil unless the container is another project's proxy.
func (s *Service) proxyKind() *proxyKind {
	if s.Program != nil {
		return nil
	}
	names := []string{s.imageName()}
	if words := s.commandWords(); s.Container.Entrypoint != nil && len(words) > 0 {
		names = slices.Insert(names, 0, path.Base(words[0].Text))
	} else if s.Container.Image.Unknown {
		names = append(names, s.Container.Name) // It counts only where nothing else says what runs.
	}
	for _, name := range names {
		if i := slices.IndexFunc(proxyKinds, func(kind proxyKind) bool { return slices.Contains(kind.names, name) }); i >= 0 {
			return &proxyKinds[i]
		}
	}
	return nil
}

// asProxy reports false unless the container is a proxy, and it is known when that stops.
func (s *Service) asProxy() (proxy, bool) {
	kind := s.proxyKind()
	if kind == nil || s.isSidecar() {
		return proxy{}, false
	}
	p := proxy{name: kind.name, kind: kind}
	least, ok1 := p.flag(s, kind.minFlag)
	most, ok2 := p.flag(s, kind.maxFlag)
	p.serves, p.lingers = least, most
	// A shell in front may hold the signal back, on purpose or not.
	traps := slices.ContainsFunc(s.commandWords(), func(word manifests.Word) bool { return word.Text == "trap" })
	// Its configuration file takes every flag.
	hasFile := least == 0 && kind.minFlag != "" &&
		slices.ContainsFunc(s.commandWords(), func(word manifests.Word) bool { return strings.HasPrefix(word.Text, "--config-file") })
	return p, p.runsAs(s) && ok1 && ok2 && !traps && !hasFile && s.Launch.Delivery != dockerfile.Dropped
}

// meshProxy is asProxy for the proxy that a mesh gives a pod.
func meshProxy(mesh *manifests.Mesh, pod []*Service) (proxy, bool) {
	p := proxy{name: mesh.Name + "'s proxy", mesh: mesh, serves: mesh.Serves}
	if mesh.UntilIdle {
		p.lingers = manifests.MaxPeriod
	}
	if mesh.SetAt.IsValid() {
		p.settings = []finding.Related{{Pos: mesh.SetAt, Message: "this keeps the proxy serving"}}
	}
	i := slices.IndexFunc(pod, func(s *Service) bool { return s.Container == mesh.Container })
	return p, i < 0 || p.runsAs(pod[i])
}

// runsAs adds what comes before a container's signal, and reports whether that is known.
func (p *proxy) runsAs(s *Service) bool {
	p.container, p.serves, p.settings = s, p.serves+s.hook.waits.Total, slices.Concat(s.hook.waits.Terms(), p.settings)
	return !s.hook.waits.AtLeast && !s.Container.HookMisplaced
}

// flag returns the duration that a flag or its variable gives, 0 if neither is set, and false if it cannot be read.
func (p *proxy) flag(s *Service, name string) (time.Duration, bool) {
	if name == "" {
		return 0, true
	}
	var value manifests.Word
	if p.kind.envPrefix != "" {
		value = s.Container.Env[p.kind.envPrefix+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))]
	}
	words := s.commandWords()
	for i, word := range words {
		flag, text, joined := strings.Cut(strings.TrimLeft(word.Text, "-"), "=")
		if flag == name && joined {
			value = manifests.Word{Text: text, Pos: word.Pos}
		} else if flag == name && i+1 < len(words) {
			value = words[i+1]
		}
	}
	if value.Text == "" && !value.Unknown {
		return 0, true
	}
	p.settings = append(p.settings, finding.Related{Pos: value.Pos, Message: "the proxy's " + name})
	d, err := time.ParseDuration(value.Text)
	return min(max(d, 0), manifests.MaxPeriod), err == nil
}
