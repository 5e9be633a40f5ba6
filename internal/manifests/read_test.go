package manifests_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
)

func read(docs ...string) ([]*manifests.Workload, finding.Report) {
	return manifests.Read("web.yaml", []byte(strings.Join(docs, "---\n")))
}

// only reads documents that hold one workload and nothing broken.
func only(t *testing.T, docs ...string) *manifests.Workload {
	t.Helper()
	workloads, report := read(docs...)
	fixture.Says(t, report)
	if len(workloads) != 1 {
		t.Fatalf("got %d workloads, want 1", len(workloads))
	}
	return workloads[0]
}

func web(podSpec string) string { return fixture.Deployment("web", podSpec) }

func show(w manifests.Word) string {
	if w.Unknown {
		return "?" + w.Text
	}
	return w.Text
}

func TestKinds(t *testing.T) {
	const spec = "spec: {containers: [{image: x}]}"
	const template = "spec: {template: {" + spec + "}}"
	for _, tc := range []struct{ apiVersion, kind, body, want string }{
		{"v1", "Pod", spec, "30s service"},
		{"v1", "Pod", "spec: {restartPolicy: Never, containers: [{image: x}]}", "30s once"},
		{"v1", "Pod", "metadata: {annotations: {helm.sh/hook: test}}\n" + spec, "30s once"},
		{"v1", "PodTemplate", "template: {" + spec + "}", "30s service"},
		{"v1", "ReplicationController", template, "30s service"},
		{"apps/v1", "StatefulSet", template, "30s service"},
		{"apps/v1", "DaemonSet", template, "30s service"},
		{"apps/v1", "ReplicaSet", template, "30s service"},
		{"extensions/v1beta1", "Deployment", template, "30s service"},
		{"batch/v1", "Job", template, "30s once"},
		{"batch/v1", "CronJob", "spec: {jobTemplate: {" + template + "}}", "30s once"},
		{"argoproj.io/v1alpha1", "Rollout", template, "30s service"},
		{"argoproj.io/v1alpha1", "Rollout", "spec: {workloadRef: {kind: Deployment, name: web}}", ""},
		{"apps.openshift.io/v1", "DeploymentConfig", "spec: {template: {spec: {containers: [{name: x}]}}}", "30s service"},
		{"serving.knative.dev/v1", "Service", template, "5m0s service"},
		{"serving.knative.dev/v1", "Service", "spec: {template: {spec: {timeoutSeconds: 20, containers: [{image: x}]}}}", "20s service"},
		{"v1", "List", "items: [{apiVersion: v1, kind: Pod, " + spec + "}]", "30s service"},
		{"example.com/v1", "Deployment", template, ""},
	} {
		workloads, report := read(fmt.Sprintf("apiVersion: %s\nkind: %s\n%s\n", tc.apiVersion, tc.kind, tc.body))
		fixture.Says(t, report)
		got := ""
		for _, w := range workloads {
			got += w.Grace.Period.String() + map[bool]string{false: " service", true: " once"}[w.Containers[0].RunOnce]
		}
		fixture.Equal(t, tc.kind+" "+tc.body, got, tc.want)
	}
}

func TestGraceIsDecodedAsKubernetesDoes(t *testing.T) {
	const key = "terminationGracePeriodSeconds: "
	for written, want := range map[string]time.Duration{
		key + "030": 24, key + "0x1e": 30, key + "45.0": 45, key + "3e1": 30, key + "1_0": 10, key + "-5": 1, key + "0": 0, key + "null": 30,
		key + "9000000000000000000":                       manifests.MaxPeriod / time.Second,
		key + "1\n" + key + "2":                           2,
		"<<: {" + key + "1}\n" + key + "2":                2,
		key + "2\n<<: {" + key + "1}":                     1,
		"<<: [{" + key + "3}, {" + key + "4}]":            3,
		"activeDeadlineSeconds: &n 7\n" + key + "*n # ok": 7,
	} {
		fixture.Equal(t, written, only(t, web(written+"\n"+fixture.Container)).Grace.Period, want*time.Second)
	}
	for value, want := range map[string]string{
		`"30"`: "error", "30s": "error", "1.5": "error", "1:30": "error", "yes": "error", "99999999999999999999": "error", ".inf": "error",
		"${GRACE}": "skip", "GRACE_HERE": "skip", `"{{ grace }}"`: "skip",
	} {
		workloads, report := read(web(key + value + "\n" + fixture.Container))
		fixture.Says(t, report, want+" web.yaml:11")
		fixture.Equal(t, value, workloads[0].Grace.State, manifests.GraceUnknown)
	}
}

func TestSidecarsAndStrategy(t *testing.T) {
	deployment := strings.Replace(web(`initContainers:
  - {name: migrate, image: x}
  - {name: proxy, image: x, restartPolicy: Always}
`+fixture.Container), "  template:", "  strategy: {type: Recreate}\n  template:", 1)
	w := only(t, deployment)
	got := fmt.Sprint(w.Recreate)
	for _, c := range w.Containers {
		got += fmt.Sprintf(" %s:%t:%t", c.Name, c.RunOnce, c.Sidecar)
	}
	fixture.Equal(t, "containers", got, "true migrate:true:false proxy:false:true app:false:false")

	rollout := "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nspec: {workloadRef: {kind: Deployment, name: web}}\n"
	fixture.Equal(t, "Recreate under a Rollout", only(t, deployment, rollout).Recreate, false)
}

func TestHooks(t *testing.T) {
	for written, want := range map[string]manifests.HookKind{
		"{exec: {command: [sleep, $(WAIT)]}}":        manifests.HookExec,
		"{sleep: {seconds: 5}, exec: null}":          manifests.HookSleep,
		"{httpGet: {port: 80}}":                      manifests.HookHTTPGet,
		"{tcpSocket: {port: 80}}":                    manifests.HookTCPSocket,
		"{sleep: {seconds: 5}, httpGet: {port: 80}}": manifests.HookUnknown,
		"{exec: {}}": manifests.HookUnknown,
	} {
		h := only(t, web(fixture.Container+"    env: [{name: WAIT, value: '5'}]\n    lifecycle: {preStop: "+written+"}")).Containers[0].PreStop
		fixture.Equal(t, written, h.Kind, want)
		if want == manifests.HookExec {
			fixture.Equal(t, "a hook is not expanded", h.Command[1].Text, "$(WAIT)")
		}
	}
}

func TestEnvironment(t *testing.T) {
	c := only(t,
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf}\ndata: {A: one, B: $(A), KEY: weak}\n",
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf, namespace: other}\ndata: {A: wrong}\n",
		"apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\nstringData: {KEY: hunter2}\n",
		web(fixture.Container+`    command: []
    args: ["$(A)", "$$(A)", "$(NONE)", "${A}", "-k=$(KEY)", "$(LATER)"]
    envFrom:
      - configMapRef: {name: conf}
      - {configMapRef: {name: conf}, prefix: P_}
      - secretRef: {name: keys}
      - configMapRef: {name: absent, optional: true}
    env:
      - {name: EARLY, value: "$(A) $(LATER)"}
      - {name: LATER, value: first}
      - {name: LATER, value: last}
      - {name: A, valueFrom: {configMapKeyRef: {name: conf, key: absent, optional: true}}}
      - {name: REF, valueFrom: {configMapKeyRef: {name: conf, key: A}}}
      - {name: NEEDED, valueFrom: {configMapKeyRef: {name: absent, key: A}}}
      - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: FILLED, value: "${TIMEOUT}"}`),
	).Containers[0]
	var env, args []string
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		env = append(env, name+"="+show(c.Env[name]))
	}
	for _, word := range c.Args.Words {
		args = append(args, show(word))
	}
	fixture.Equal(t, "env", strings.Join(env, ","),
		"A=one,B=$(A),EARLY=one $(LATER),FILLED=?${TIMEOUT},KEY=?,LATER=last,NEEDED=?,POD=?,P_A=one,P_B=$(A),P_KEY=weak,REF=one")
	fixture.Equal(t, "args", strings.Join(args, " "), "one $(A) $(NONE) ${A} ?-k=$(KEY) last")
	fixture.Equal(t, "an empty command", c.Entrypoint, nil)
	fixture.Equal(t, "incomplete", c.EnvIncomplete, false)
	fixture.Equal(t, "where REF is set", c.Env["REF"].Pos.Line, 4)

	c = only(t, web(fixture.Container+"    envFrom: [{secretRef: {name: elsewhere}}]\n    args: [$(TOKEN), $(date)]")).Containers[0]
	fixture.Equal(t, "with a missing Secret", fmt.Sprint(c.EnvIncomplete, " ", show(c.Args.Words[0]), " ", show(c.Args.Words[1])), "true ?$(TOKEN) $(date)")
}

func TestBareScalarsAreRefused(t *testing.T) {
	for _, line := range []string{"env: [{name: A, value: 8080}]", "env: [{name: A, value: off}]", "command: [sleep, 5]", "args: serve"} {
		_, report := read(web(fixture.Container + "    " + line))
		fixture.Says(t, report, "error web.yaml:14: Kubernetes refuses")
	}
}

func TestTraffic(t *testing.T) {
	const two = `containers:
  - {name: app, image: x, ports: [{name: http, containerPort: 8080}]}
  - {name: proxy, image: x, ports: [{containerPort: 80}]}`
	for _, tc := range []struct{ pod, service, want string }{
		{two, "{selector: {app: web}, ports: [{port: 80, targetPort: http}]}", "app"},
		{two, "{selector: {app: web}, ports: [{port: 80}]}", "proxy"},
		{two, "{selector: {app: web}, ports: [{port: 80}, {port: 1, targetPort: 8080}]}", "appproxy"},
		{two, "{selector: {app: web}, ports: [{port: 9}]}", ""},
		{two + "\n  - {name: quiet, image: x}", "{selector: {app: web}, ports: [{port: 9}]}", "quiet"},
		{fixture.Container, "{selector: {app: web}, ports: [{port: 9}]}", "app"},
		{fixture.Container, "{selector: {app: web}, ports: [{port: 9, targetPort: grpc}]}", ""},
		{fixture.Container, "{selector: {app: web, tier: front}, ports: [{port: 9}]}", ""},
		{fixture.Container, "{selector: {app: web}, clusterIP: None}", "app"},
		{fixture.Container, "{selector: {app: web}, clusterIP: None, publishNotReadyAddresses: true}", ""},
		{fixture.Container + "  - {name: probed, image: x, livenessProbe: {tcpSocket: {port: 9}}}", "{selector: {app: web}, ports: [{port: 9}]}", "probed"},
		{fixture.Container, "{selector: {}, ports: [{port: 9}]}", ""},
		{fixture.Container, "{type: ExternalName, selector: {app: web}, ports: [{port: 9}]}", ""},
	} {
		workloads, _ := read(web(tc.pod), "apiVersion: v1\nkind: Service\nspec: "+tc.service+"\n")
		got := ""
		for _, c := range workloads[0].Containers {
			if len(c.Services) > 0 {
				got += c.Name
			}
		}
		fixture.Equal(t, tc.service, got, tc.want)
	}

	inA := strings.Replace(web(fixture.Container), "  name: web", "  name: web\n  namespace: a", 1)
	inB := strings.Replace(fixture.Service("web"), "{name: web}", "{name: web, namespace: b}", 1)
	fixture.Equal(t, "Services of another namespace", len(only(t, inA, inB).Containers[0].Services), 0)

	probed := only(t, web(fixture.Container+"    readinessProbe: {grpc: {port: 80}}"), fixture.Service("web"))
	fixture.Equal(t, "a gRPC probe is one", probed.Containers[0].Readiness != nil, true)
}

func TestTheLikeliestServiceComesFirst(t *testing.T) {
	service := func(name, fields string) string {
		return "apiVersion: v1\nkind: Service\nmetadata: {name: " + name + "}\nspec: {selector: {app: web}, ports: [{port: 80}]" + fields + "}\n"
	}
	got := ""
	for _, s := range only(t, web(fixture.Container), service("a-peers", ", clusterIP: None"), service("all", ""), service("web", "")).Containers[0].Services {
		got += s.Name + " "
	}
	fixture.Equal(t, "Services", got, "web all a-peers ")
}

func TestScriptsOfConfigMaps(t *testing.T) {
	const scripts = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: s}\ndata: {up.sh: app, stop: '#!/bin/sh', app.conf: x}\n"
	for _, tc := range []struct{ mount, volume, want string }{
		{"mountPath: /s", "configMap: {name: s}", "/s= /s/app.conf= /s/stop=#!/bin/sh /s/up.sh=app "},
		{"mountPath: /run, subPath: up.sh", "configMap: {name: s}", "/run=app "},
		{"mountPath: /s", "configMap: {name: s, items: [{key: up.sh, path: bin/go}]}", "/s= /s/bin/go=app "},
		{"mountPath: /s", "configMap: {name: other}", "/s= "},
		{"mountPath: /s", "secret: {secretName: s}", "/s= "},
	} {
		pod := "volumes: [{name: v, " + tc.volume + "}]\n" + fixture.Container + "    volumeMounts: [{name: v, " + tc.mount + "}]"
		got := ""
		for _, mount := range only(t, web(pod), scripts).Containers[0].Mounts {
			got += mount.Path + "=" + mount.Script.Text + " "
		}
		fixture.Equal(t, tc.mount+", "+tc.volume, got, tc.want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := "# café\n---\n" + web("serviceAccountName: é\nterminationGracePeriodSeconds:\t25\t# tabs\n"+fixture.Container) + "--- # end\n"
	encode := func(order unicode.Endianness) string {
		out, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	for name, saved := range map[string]string{
		"clean": text, "CRLF and BOM": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "directive": "%YAML 1.1\n" + text[len("# café\n"):],
		"UTF-16LE": encode(unicode.LittleEndian), "UTF-16BE": encode(unicode.BigEndian),
	} {
		want := manifests.Grace{State: manifests.GraceSet, Period: 25 * time.Second, Pos: finding.Position{File: "web.yaml", Line: 14, Column: 7}}
		w := only(t, saved)
		fixture.Equal(t, name, w.Grace, want)
		fixture.Equal(t, name+" can be edited", w.SetGrace(time.Minute) != nil, !strings.HasPrefix(name, "UTF-16"))
	}
}

func TestJSONObjectsInARow(t *testing.T) {
	const pod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"\ud83d\ude00é\/"},"spec":{"containers":[{"image":"x"}]}}`
	workloads, report := read(pod + "\n" + pod)
	fixture.Says(t, report)
	fixture.Equal(t, "the second image", workloads[1].Containers[0].Image.Pos, finding.Position{File: "web.yaml", Line: 2, Column: strings.Index(pod, `"x"`) + 1})
}

func TestWhatIsNotAManifest(t *testing.T) {
	whole := web(fixture.Container)
	for _, tc := range []struct{ name, text, want string }{
		{"unrelated and broken", "steps: [\n", ""},
		{"Jinja", web("{% if x %}\n" + fixture.Container + "{% endif %}"), "skip web.yaml:11: this manifest is another tool's template"},
		{"a bare placeholder", web(fixture.Container + "    workingDir: {{ dir }}"), "another tool's template"},
		{"envsubst", web("${EXTRA}\n" + fixture.Container), "another tool's template"},
		{"ytt", web("terminationGracePeriodSeconds: #@ data.values.grace\n" + fixture.Container), "another tool's template"},
		{"OpenShift", "apiVersion: v1\nkind: Template\nobjects: [{kind: Pod, spec: {containers: []}}]\n", "another tool's template"},
		{"a patch", web("containers: [{name: app}]"), "taken for a patch"},
		{"broken beside a placeholder", whole + "x: ${A}\ny: [\n", "error web.yaml:15: invalid YAML"},
		{"tabs", whole + "\tx: 1\n", "error web.yaml:"},
		{"an anchor of another document", "a: &a 1\n---\n" + whole + "x: *a\n", "an alias names no anchor"},
		{"an anchor in itself", whole + "x: &a [*a]\n", "contains itself"},
		{"junk", whole + "\x00\xff\xfe", "error web.yaml:1: invalid YAML"},
		{"an alias bomb", whole + fixture.AliasBomb(), "skip web.yaml:1: with its aliases expanded"},
		{"deep nesting", whole + "x: " + strings.Repeat("[", 20000), "skip web.yaml:1: values nest deeper"},
		{"a huge document", whole + "x: " + strings.Repeat("x", 5<<20), "limit of 4 MiB"},
		{"many values", whole + "x: [" + strings.Repeat("1,", 1<<20) + "]", "more values than the limit"},
		{"a huge file", strings.Repeat(" ", 33<<20), "limit of 32 MiB"},
	} {
		workloads, report := read(tc.text)
		fixture.Equal(t, tc.name+": workloads", len(workloads), 0)
		if said := fixture.Said(report); !strings.Contains(said, tc.want) || tc.want == "" && said != "" {
			t.Errorf("%s: got %q, want %q", tc.name, said, tc.want)
		}
	}
}

func TestTemplateTextInAStringIsNoTemplate(t *testing.T) {
	only(t, web(fixture.Container+"    args:\n      - |\n        {% if x %}\n        #@ y\n      - \"a\n        {{ if b }}\""))
}

func TestBrokenDocumentHidesNoOther(t *testing.T) {
	workloads, report := read("apiVersion: v1\nkind: Service\nspec: [\n", web(fixture.Container))
	fixture.Says(t, report, "error web.yaml:")
	fixture.Equal(t, "workloads", len(workloads), 1)
}

func TestVariableThatDoubles(t *testing.T) {
	env := "    env:\n      - {name: A, value: xx}\n" + strings.Repeat("      - {name: A, value: $(A)$(A)}\n", 64)
	workloads, report := read(web(fixture.Container + env))
	fixture.Says(t, report, "expands past the limit of 128 KiB")
	fixture.Equal(t, "unknown", workloads[0].Containers[0].Env["A"].Unknown, true)
}
