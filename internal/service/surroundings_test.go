package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	st "github.com/gracelint/gracelint/internal/service/servicetest"
)

const probed = ", readinessProbe: {tcpSocket: {port: 80}}"

// object returns a Kubernetes object on one line.
func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", apiVersion, kind, metadata, rest)
}

func expect(t *testing.T, tests map[string]struct{ repo, want string }) {
	t.Helper()
	for name, test := range tests {
		result := st.Check(t, st.Input(t, st.Files(test.repo)))
		if got := summary(result); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		for _, f := range result.Findings {
			if f.Pos.Line == 0 || f.Help == "" || f.Subject == "" || strings.Contains(f.Message, "  ") {
				t.Errorf("%s: incomplete finding %+v", name, f)
			}
		}
	}
}

func TestDrainDelay(t *testing.T) {
	const (
		short     = "warning drain-delay-too-short"
		ipTargets = "annotations: {alb.ingress.kubernetes.io/target-type: ip}"
		backend   = "spec: {rules: [{http: {paths: [{backend: {service: {name: api}}}]}}]}"
	)
	drains := program("alpine", "drain 5s")
	annotated := func(container, annotation string) string {
		return strings.Replace(expose(container), "Service, metadata: {", "Service, metadata: {annotations: {"+annotation+"}, ", 1)
	}
	ingress := func(metadata, spec string) string { return object("networking.k8s.io/v1", "Ingress", metadata, spec) }
	binding := func(spec string) string {
		return object("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", "", "spec: {serviceRef: {name: api}"+spec+"}")
	}
	expect(t, map[string]struct{ repo, want string }{
		"a millisecond":           {program("alpine", "sleep 1ms", "drain 5s") + expose("image: api"), short},
		"a second":                {program("alpine", "sleep 1s", "drain 5s") + expose("image: api"), ""},
		"hook and program add up": {program("alpine", "sleep 500ms", "drain 5s") + expose(exec("sleep, '0.5'")), ""},
		"an unknown wait":         {program("alpine", "sleep a-while", "drain 5s") + expose(exec("sleep, '0.5'")), ""},
		"no source":               {expose(exec("sleep, '0.5'")), "note drain-delay-too-short"},
		"no Service":              {drains + deploy(exec("sleep, '0.5'")), ""},

		"an Ingress":                      {drains + expose(sleep(9)) + ingress(ipTargets, backend), short},
		"ten seconds":                     {drains + expose(sleep(10)) + ingress(ipTargets, backend), ""},
		"no delay at all is another rule": {drains + expose("image: api") + ingress(ipTargets, backend), "warning no-drain-delay"},
		"an Ingress for another Service":  {drains + expose(sleep(5)) + ingress(ipTargets, "spec: {defaultBackend: {service: {name: web}}}"), ""},
		"an ALB's action": {drains + expose(sleep(5)) +
			ingress(`annotations: {alb.ingress.kubernetes.io/target-type: ip, alb.ingress.kubernetes.io/actions.a: '{"serviceName": "api"}'}`, "spec: {}"), short},
		"the Service beats its Ingress": {drains + annotated(sleep(5), "alb.ingress.kubernetes.io/target-type: instance") + ingress(ipTargets, backend), ""},
		"the older NLB mark":            {drains + annotated(sleep(5), "service.beta.kubernetes.io/aws-load-balancer-type: nlb-ip"), short},
		"endpoint groups":               {drains + annotated(sleep(5), `cloud.google.com/neg: '{"ingress": true}'`), short},
		"standalone endpoint groups":    {drains + annotated(sleep(5), `cloud.google.com/neg: '{"exposed_ports": {"80": {}}}'`), short},
		"endpoint groups turned off":    {drains + annotated(sleep(5), `cloud.google.com/neg: '{"ingress": false}'`), ""},
		"a binding":                     {drains + expose(sleep(5)) + binding(", targetType: ip"), short},
		"a binding with no type":        {drains + expose(sleep(5)) + binding(""), ""},
	})

	in := st.Input(t, st.Files(drains+expose(sleep(12))))
	in.DrainDelay = 15 * time.Second
	if findings := st.Check(t, in).Findings; len(findings) != 1 || findings[0].Excess != 3*time.Second {
		t.Errorf("12s under a drainDelay of 15s: got %+v", findings)
	}
}

func TestTrafficThatDoesNotMatter(t *testing.T) {
	const both = "note no-drain-delay, note no-readiness-probe"
	behind := func(container, port string) string {
		return file("deploy.yaml", st.Deployment("api", container)+strings.Replace(st.Service("api"), "{port: 80}", port, 1))
	}
	expect(t, map[string]struct{ repo, want string }{
		"another project's server":         {behind("image: vendor/web", "{port: 80}"), both},
		"a database":                       {behind("image: bitnami/postgresql:16", "{port: 80}"), ""},
		"a tool for a database":            {behind("image: vendor/redis-commander", "{port: 80}"), both},
		"a database's port":                {behind("image: vendor/store", "{port: 5432}"), ""},
		"an exporter":                      {behind("image: prom/node-exporter", "{port: 9100}"), ""},
		"the container's port is metrics":  {behind("image: vendor/web, ports: [{name: metrics, containerPort: 90}]", "{port: 80, targetPort: 90}"), ""},
		"metrics beside requests":          {behind("image: vendor/web", "{name: metrics, port: 90}, {port: 80}"), both},
		"the program serves only metrics":  {program("alpine", "consumer", "drain 1s") + behind("image: api", "{port: 80}"), ""},
		"an exporter with no handler":      {program("alpine", "exporter", "signals") + behind("image: api", "{port: 80}"), ""},
		"ports for metrics and debugging":  {behind("image: vendor/web", "{name: web-metrics, port: 90}, {name: metrics-debug, port: 91}"), ""},
		"an API for metrics":               {behind("image: vendor/web", "{name: metrics-api, port: 90}"), both},
		"a program on the port of a cache": {program("alpine", "drain 1s") + behind("image: api", "{port: 6379}"), "note no-readiness-probe, warning no-drain-delay"},
	})
}

func TestRolloutGap(t *testing.T) {
	const gap = "note rollout-gap"
	with := func(spec string) string {
		return strings.Replace(expose(sleep(5)), "spec: {template", "spec: {"+spec+", template", 1)
	}
	rolling := func(replicas, surge, unavailable any) string {
		return with(fmt.Sprintf("replicas: %v, strategy: {rollingUpdate: {maxSurge: %v, maxUnavailable: %v}}", replicas, surge, unavailable))
	}
	scaler := func(name, least string) string {
		return object("autoscaling/v2", "HorizontalPodAutoscaler", "", "spec: {scaleTargetRef: {kind: Deployment, name: "+name+"}"+least+"}")
	}
	const recreate = "strategy: {type: Recreate}"
	expect(t, map[string]struct{ repo, want string }{
		"the default":                 {with("replicas: 1"), ""},
		"one of one":                  {rolling(1, 1, 1), gap},
		"no surge":                    {rolling(1, 0, "null"), gap},
		"75% of two":                  {rolling(2, 0, "75%"), ""},
		"all of three":                {rolling(3, "25%", "100%"), gap},
		"no pod":                      {rolling(0, 1, 1), ""},
		"an unknown count":            {rolling(`"${N}"`, 1, 1), ""},
		"all of an unknown count":     {rolling(`"${N}"`, 1, "100%"), gap},
		"an autoscaler's default":     {rolling(3, 1, 1) + scaler("api", ""), gap},
		"an autoscaler keeps two":     {rolling(1, 1, 1) + scaler("api", ", minReplicas: 2"), ""},
		"another workload's scaler":   {rolling(1, 1, 1) + scaler("web", ", minReplicas: 2"), gap},
		"KEDA keeps two":              {rolling(1, 1, 1) + object("keda.sh/v1alpha1", "ScaledObject", "", "spec: {scaleTargetRef: {name: api}, minReplicaCount: 2}"), ""},
		"Recreate":                    {with(recreate), gap},
		"Recreate with no Service":    {strings.Replace(deploy("image: api"), "spec: {template", "spec: {"+recreate+", template", 1), ""},
		"Recreate for a database":     {strings.Replace(with(recreate), "image: api", "image: mysql", 1), ""},
		"a canary shares the Service": {with(recreate) + strings.Replace(st.Deployment("api", sleep(5)+probed), "{name: api}", "{name: canary}", 1), ""},
	})
}

func TestSidecarStopsFirst(t *testing.T) {
	const (
		warning = "warning sidecar-stops-first"
		note    = "note sidecar-stops-first"
		sql     = "image: gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.18.0"
	)
	drains := program("alpine", "drain 20s")
	pod := func(proxy string) string { return deploy("image: api}, {name: proxy, "+proxy, grace(60)) }
	meshed := func(labels, annotations string) string {
		text := strings.Replace(deploy("image: api"), "{name: api}", "{name: api, namespace: shop}", 1)
		return strings.Replace(text, "labels: {app: api}", "labels: {"+labels+"}, annotations: {"+annotations+"}", 1)
	}
	const (
		istio    = `sidecar.istio.io/inject: "true"`
		ordinary = `sidecar.istio.io/nativeSidecar: "false"`
		linkerd  = "linkerd.io/inject: enabled"
	)
	namespace := func(metadata string) string { return object("v1", "Namespace", "name: shop, "+metadata, "spec: {}") }
	operator := func(spec string) string {
		return object("install.istio.io/v1alpha1", "IstioOperator", "", "spec: {"+spec+"}")
	}
	nomad := func(proxy string) string {
		task := "task %q {\ndriver = \"docker\"\nkill_timeout = \"30s\"\nconfig { image = %[1]q }\n%s\n}\n"
		return file("a.nomad", "job \"a\" {\ngroup \"a\" {\n"+fmt.Sprintf(task, "api", "")+fmt.Sprintf(task, "pgbouncer", proxy)+"}\n}")
	}
	expect(t, map[string]struct{ repo, want string }{
		"at once":                 {drains + pod(sql), warning},
		"a short minimum":         {drains + pod(sql+", args: [--min-sigterm-delay, 19s]"), warning},
		"a long minimum":          {drains + pod(sql+", env: [{name: CSQL_PROXY_MIN_SIGTERM_DELAY, value: 20s}]"), ""},
		"hook and minimum add up": {drains + pod(sql+", args: [--min-sigterm-delay=10s], lifecycle: {preStop: {sleep: {seconds: 10}}}"), ""},
		"a long maximum":          {drains + pod(sql+", args: [--max-sigterm-delay=30s]"), note},
		"a short maximum":         {drains + pod(sql+", args: [--max-sigterm-delay=5s]"), warning},
		"version 1":               {drains + pod("image: mirror/sql, command: [/cloud_sql_proxy, -term_timeout=30s]"), note},
		"version 1 in a mirror":   {drains + pod("image: mirror/cloud-sql-proxy, command: [/cloud_sql_proxy, -term_timeout=30s]"), note},
		"a file of settings":      {drains + pod(sql+", args: [--config-file, /etc/proxy.toml]"), ""},
		"an unknown delay":        {drains + pod(sql+`, args: ["--min-sigterm-delay=${D}"]`), ""},
		"an unknown hook":         {drains + pod("image: envoyproxy/envoy, lifecycle: {preStop: {httpGet: {path: /wait, port: 9}}}"), ""},
		"no proxy":                {drains + pod("image: fluent/fluent-bit"), ""},
		"a drain with no limit":   {program("alpine", "wait srv.Shutdown") + pod("image: edoburu/pgbouncer"), warning},
		"nothing to finish":       {program("alpine", "close db") + pod(sql), ""},
		"no source":               {pod(sql), note},
		"a proxy by itself":       {deploy("image: edoburu/pgbouncer}, {name: stats, image: prom/pgbouncer-exporter"), ""},

		"Istio":                      {drains + meshed(istio, ""), note},
		"Istio, not native":          {drains + meshed(istio, ordinary), warning},
		"Istio, native":              {drains + meshed(istio, `sidecar.istio.io/nativeSidecar: "true"`), ""},
		"Istio drains long enough":   {drains + meshed(istio, ordinary+`, proxy.istio.io/config: "terminationDrainDuration: 25s"`), ""},
		"Istio stays until idle":     {drains + meshed(istio, ordinary+`, proxy.istio.io/config: "proxyMetadata: {EXIT_ON_ZERO_ACTIVE_CONNECTIONS: 'true'}"`), note},
		"Istio by the namespace":     {drains + meshed("", "") + namespace("labels: {istio-injection: enabled}"), note},
		"the pod opts out":           {drains + meshed(`sidecar.istio.io/inject: "false"`, "") + namespace("labels: {istio.io/rev: stable}"), ""},
		"the mesh's own drain":       {drains + meshed(istio, "") + operator("meshConfig: {defaultConfig: {terminationDrainDuration: 30s}}"), ""},
		"the mesh is not native":     {drains + meshed(istio, "") + operator(`values: {pilot: {env: {ENABLE_NATIVE_SIDECARS: "false"}}}`), warning},
		"Istio's proxy, written out": {drains + deploy("image: api}, {name: istio-proxy, image: istio/proxyv2"), warning},
		"Linkerd":                    {drains + meshed("", "") + namespace("annotations: {"+linkerd+"}"), note},
		"Linkerd, not native":        {drains + meshed("", linkerd+`, config.beta.linkerd.io/proxy-enable-native-sidecar: "false"`), warning},
		"Linkerd waits":              {drains + meshed("", linkerd+`, config.alpha.linkerd.io/proxy-wait-before-exit-seconds: "20"`), ""},

		"Nomad":            {drains + nomad(""), warning},
		"a Nomad sidecar":  {drains + nomad("lifecycle { sidecar = true }"), ""},
		"a shutdown_delay": {drains + nomad(`shutdown_delay = "20s"`), ""},
	})
}

func TestGraceOnEachPlatform(t *testing.T) {
	compose := file("compose.yaml", "services: {api: {build: .}}")
	cloudRun := func(metadata string) string {
		return file("run.yaml", object("serving.knative.dev/v1", "Service", "name: api, "+metadata, "spec: {template: {spec: {containers: [{image: api}]}}}"))
	}
	nomad := file("a.nomad", "job \"a\" {\ntask \"api\" {\ndriver = \"docker\"\nkill_timeout = \"2m\"\nconfig { image = \"api\" }\n}\n}")
	expect(t, map[string]struct{ repo, want string }{
		"Compose beside Kubernetes":        {program("alpine", "drain 15s") + compose + deploy("image: api"), "note grace-too-short"},
		"Compose beside another's service": {program("alpine", "drain 15s") + compose + deploy("image: postgres"), "warning grace-too-short"},
		"Compose's default margin":         {program("alpine", "drain 9s") + compose, "note grace-margin"},
		"Cloud Run":                        {program("alpine", "drain 15s") + cloudRun("labels: {cloud.googleapis.com/location: europe-west1}"), "error grace-too-short"},
		"a worker pool":                    {program("alpine", "drain 15s") + file("run.yaml", object("run.googleapis.com/v1", "WorkerPool", "name: api", "spec: {template: {spec: {containers: [{image: api}]}}}")), "error grace-too-short"},
		"Knative":                          {program("alpine", "drain 15s") + cloudRun("namespace: shop"), ""},
		"Nomad's cap may have been raised": {program("alpine", "drain 45s") + nomad, "warning grace-too-short"},
		"systemd with no limit":            {file("cmd/api/main.go", "drain 2h") + file("a.service", "[Service]\nExecStart=/bin/api\nTimeoutStopSec=0"), ""},
		"Fly.io's default signal":          {program("alpine", "signals 15") + file("fly.toml", `app = "a"`), "error stop-signal-mismatch"},
	})
}

func TestHookThatRequestsTheProgram(t *testing.T) {
	code := program("alpine", "handler /stop 15s", "drain 5s")
	for container, want := range map[string]string{
		hook("httpGet: {path: /stop, port: 80}"):                 "20",
		hook("httpGet: {path: /other, port: 80}"):                "5+",
		hook("httpGet: {path: /stop, port: 80, host: 10.0.0.1}"): "5+",
		hook("httpGet: {path: /stop, port: 15020}"):              "5+",
		exec(`sh, -c, "sleep 2; wget -qO- localhost:80/stop"`):   "22",
		exec(`sh, -c, "curl localhost/stop; /app flush"`):        "20+",
	} {
		if got := budgets(st.Check(t, st.Input(t, st.Files(code+deploy(container))))); got != want {
			t.Errorf("%s: got %s, want %s", container, got, want)
		}
	}
}

func TestUnknownParts(t *testing.T) {
	for repo, want := range map[string]string{
		program("alpine", "drain 5s") + deploy(sleep(5)):                        "",
		program("alpine", "drain 5s", "wait wg.Wait") + deploy("image: api"):    "main.go:2: wg.Wait takes an unknown time",
		program("alpine", "drain 5s") + deploy(exec("/app, flush")):             "deploy.yaml:2: preStop command takes an unknown time",
		program("alpine", "drain 5s") + deploy("image: api", grace(`"${G}"`)):   "deploy.yaml:2: the value of terminationGracePeriodSeconds is not known",
		program("alpine", "drain 5s", "lost") + deploy("image: api"):            "main.go:2: the server is handed to an unknown library",
		program("alpine", "signals") + deploy("image: api"):                     "main.go:1: shop was not seen to shut down on SIGTERM",
		program("alpine", "handler /a ?") + deploy(hook("httpGet: {path: /a}")): "main.go:1: time.Sleep in the preStop handler takes an unknown time",
	} {
		var got []string
		for _, part := range st.Check(t, st.Input(t, st.Files(repo))).Services[0].UnknownParts() {
			got = append(got, part.Pos.String()+": "+part.Reason)
		}
		if strings.Join(got, "\n") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
