package link

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/link/recipe"
)

// A reference is an image's name taken apart. It need not be valid: any part
// may hold a placeholder, and the rest still serves for a link.
type reference struct {
	// repository is all before the tag, without Docker Hub's implied prefixes.
	repository string
	tag        string
	// name is the last part of the repository, and empty if it cannot be read.
	name string
	// owners are the parts before it, the registry among them.
	owners []string
	// variable is the name of the one variable that the repository is, as in ${IMG}.
	variable string
}

// owner returns the part before the name, unless that is only a registry or cannot be read.
func (r reference) owner() string {
	if len(r.owners) == 0 {
		return ""
	}
	owner := r.owners[len(r.owners)-1]
	if strings.Contains(owner, recipe.Placeholder) || len(r.owners) == 1 && (strings.ContainsAny(owner, ".:") || owner == "localhost") {
		return ""
	}
	return owner
}

// mayBe reports whether r, whose registry a build fills in, is the same image as other.
func (r reference) mayBe(other reference) bool {
	i := strings.LastIndex(r.repository, recipe.Placeholder)
	return i >= 0 && r.owner() != "" && strings.HasSuffix("/"+other.repository, r.repository[i+len(recipe.Placeholder):])
}

func parseReference(text string) reference {
	var ref reference
	if match := wholeVariable.FindStringSubmatch(strings.TrimSpace(text)); match != nil {
		ref.variable = match[1]
	}
	text, _, _ = strings.Cut(strings.ToLower(strings.TrimSpace(text)), "@")
	text = variable.ReplaceAllLiteralString(text, recipe.Placeholder)
	if colon := strings.LastIndex(text, ":"); colon > strings.LastIndex(text, "/") {
		text, ref.tag = text[:colon], text[colon+1:]
	}
	for _, implied := range []string{"index.docker.io/", "docker.io/", "library/"} {
		text = strings.TrimPrefix(text, implied)
	}
	// In ${REGISTRY}api the variable ends in a slash.
	if rest, ok := strings.CutPrefix(text, recipe.Placeholder); ok && wholeName.MatchString(rest) {
		text = recipe.Placeholder + "/" + rest
	}
	parts := strings.Split(text, "/")
	ref.repository, ref.owners = text, parts[:len(parts)-1]
	if name := parts[len(parts)-1]; !strings.Contains(name, recipe.Placeholder) {
		ref.name = name
	}
	return ref
}

var (
	variable  = regexp.MustCompile(`\$\{[^}]*\}|\$\([^)]*\)|\$\w+|\{\{.*?\}\}|<[^>]*>`)
	wholeName = regexp.MustCompile(`^[a-z][\w.-]*$`)
)

// fold drops what differs between a folder's name and an image's: case and separators.
func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

var separators = strings.NewReplacer("-", "", "_", "", ".", "")

func words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) })
}

func set(list string) map[string]bool {
	members := map[string]bool{}
	for member := range strings.FieldsSeq(list) {
		members[member] = true
	}
	return members
}

// thirdParty reports whether the image is a well-known one that others build.
// The makers of such images run gracelint too, and to them it is their own.
func (l *Linker) thirdParty(ref reference) bool {
	if len(ref.owners) == 0 || ref.owners[len(ref.owners)-1] == "library" {
		return wellKnownImages[ref.name] && !l.programs.owners[fold(ref.name)]
	}
	isVendor := func(owner string) bool { return wellKnownVendors[owner] }
	isOurs := func(owner string) bool { return l.programs.owners[fold(owner)] }
	return slices.ContainsFunc(ref.owners, isVendor) && !slices.ContainsFunc(ref.owners, isOurs) && !l.programs.publishes(ref)
}

// foreign reports whether the image is a third party's, a copy of one in another registry, or named after
// an owner that is not the project, as products are on Docker Hub. Only its name or a statement links it.
func (l *Linker) foreign(ref reference) bool {
	name := fold(ref.name)
	product := len(ref.owners) == 1 && fold(ref.owners[0]) == name && !l.programs.owners[name] && len(l.programs.byModuleName[name]) == 0
	return product || l.thirdParty(ref) || wellKnownImages[ref.name]
}

// commonNames are those that any project may give an image or a binary.
var commonNames = set("server app application main service cmd bin binary run daemon manager controller")

// tooCommon reports whether an image's name says nothing of whose it is, and no part before it does.
func (l *Linker) tooCommon(ref reference) bool {
	isModule := len(l.programs.byModuleName[fold(ref.name)]) > 0 && (ref.owner() == "" || l.programs.owners[fold(ref.owner())])
	return commonNames[fold(ref.name)] && !isModule && !slices.ContainsFunc(ref.owners, func(owner string) bool { return l.prefixes[fold(owner)] })
}

//nolint:misspell // These are the names of products.
var wellKnownImages = set(`
	adminer alertmanager alpine amazonlinux busybox caddy cassandra centos clickhouse clickhouse-server
	cloud-sql-proxy cloudsql-proxy cockroach consul couchbase couchdb curl debian docker eclipse-mosquitto
	eclipse-temurin elasticsearch envoy etcd fedora fluent-bit fluentd ghost golang grafana haproxy httpd influxdb
	jaeger jenkins kafka keycloak kibana kong kube-rbac-proxy kubectl localstack logstash loki mailhog mailpit mariadb
	memcached minio mongo mongo-express mongodb mysql nats nats-streaming neo4j nginx nginx-unprivileged node
	node-exporter oauth2-proxy openjdk opensearch opentelemetry-collector opentelemetry-collector-contrib pause
	pgadmin4 pgbouncer php phpmyadmin postgis postgres postgresql prometheus python rabbitmq redis redis-stack
	redpanda registry ruby solr sonarqube telegraf tempo tomcat traefik ubuntu valkey varnish vault wordpress
	zipkin zookeeper`)

var wellKnownVendors = set(`
	amazon apache argoproj aws-observability axllent bitnami bitnamilegacy bitnamisecure brancz calico cilium
	clickhouse cloud-sql-connectors cloudflare cloudsql-docker cockroachdb confluentinc coredns coreos cr.fluentbit.io
	cr.l5d.io curlimages daprio datadog dexidp docker.elastic.co docker.redpanda.com dpage edoburu envoyproxy
	etcd-development fluent fluxcd getsentry google-containers google_containers grafana hashicorp hasura istio
	istio-release jaegertracing jetstack k8s.gcr.io keycloak kiali knative-releases kubebuilder linkerd linkerd-io
	localstack mailhog mcr.microsoft.com minio natsio nginx nginxinc oauth2-proxy obsidiandynamics oliver006
	open-telemetry openpolicyagent opensearchproject openzipkin oryd otel percona pgvector portainer postgis prom
	prometheus prometheus-operator prometheuscommunity provectuslabs redis redislabs redpandadata registry.k8s.io
	scylladb selenium swaggerapi temporalio timberio timescale traefik valkey victoriametrics wiremock wurstmeister`)
