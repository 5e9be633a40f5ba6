package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/service"
	st "github.com/gracelint/gracelint/internal/service/servicetest"
)

var file = st.File

// program returns a repository's program and Dockerfile, which Skaffold ties to the image api.
func program(base string, script ...string) string {
	return file("main.go", strings.Join(script, "\n")) + file("Dockerfile", st.Dockerfile(".", base)) +
		file("skaffold.yaml", "build: {artifacts: [{image: api}]}")
}

func deploy(container string, pod ...string) string {
	return file("deploy.yaml", st.Deployment("api", container, pod...))
}

func expose(container string) string {
	return file("deploy.yaml", st.Deployment("api", container+", readinessProbe: {tcpSocket: {port: 80}}")+st.Service("api"))
}

func hook(handler string) string { return "image: api, lifecycle: {preStop: {" + handler + "}}" }
func sleep(seconds int) string   { return hook(fmt.Sprintf("sleep: {seconds: %d}", seconds)) }
func exec(command string) string { return hook("exec: {command: [" + command + "]}") }
func grace(seconds any) string   { return fmt.Sprint("terminationGracePeriodSeconds: ", seconds) }

func sidecar(fields string) string {
	return "initContainers: [{name: proxy, image: envoyproxy/envoy, restartPolicy: Always, " + fields + "}]"
}

func summary(result service.Result) string {
	var all []string
	for _, f := range result.Findings {
		all = append(all, fmt.Sprint(f.Severity, " ", f.Rule))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func budgets(result service.Result) string {
	var all []string
	for _, s := range result.Services {
		text := fmt.Sprint(s.Budget.Total.Seconds())
		if s.Budget.AtLeast {
			text += "+"
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

func TestRules(t *testing.T) {
	const (
		over     = "error grace-too-short"
		likely   = "warning grace-too-short"
		noDelay  = "warning no-drain-delay"
		noHook   = "error prestop-cannot-run"
		mismatch = "error stop-signal-mismatch"
		probe    = ", readinessProbe: {httpGet: {path: /ready, port: 80}}"
		timeout  = "env: [{name: SHUTDOWN_TIMEOUT, value: 20s}]"
	)
	alpine := func(script ...string) string { return program("alpine", script...) }
	stopsWith := func(signal string, script ...string) string {
		return strings.Replace(alpine(script...), "ENTRYPOINT", "STOPSIGNAL "+signal+"\nENTRYPOINT", 1)
	}
	flavours := func(second string) string {
		return file("main.go", "drain 1s") + file("a/Dockerfile", st.Dockerfile(".", "scratch")) + file("b/Dockerfile", st.Dockerfile(".", second))
	}
	compose := func(fields string) string { return file("compose.yaml", "services: {api: {"+fields+"}}") }
	for _, test := range []struct{ name, repo, want, budgets string }{
		{"hook and program add up", alpine("sleep 3s", "drain 25s") + deploy(sleep(5)), over, "33"},
		{"inside the margin", alpine("drain 22s") + deploy(sleep(5)), "warning grace-margin", "27"},
		{"an unknown step leaves a lower bound", alpine("drain 30s", "wait wg.Wait") + deploy("image: api"), over, "30+"},
		{"an unknown step alone", alpine("wait srv.Shutdown") + deploy("image: api", grace(1)), "", "0+"},
		{"linked by name", file("main.go", "drain 40s") + deploy("image: shop"), likely, "40"},
		{"linked by elimination", file("main.go", "drain 55s") + deploy("image: myapp:latest"), likely, "55"},
		{"the hook alone is sure, however the program is linked", file("main.go", "drain 5s") + deploy(sleep(30)), over, "35"},
		{"a library's default", alpine("library 30s") + deploy("image: api", grace(10)), "note grace-too-short", "30"},
		{"a library's default in the margin", alpine("library 27s") + deploy("image: api"), "note grace-margin", "27"},
		{"a grace period of 0", deploy("image: api", grace(0)), over, "0+"},
		{"a placeholder is not the default", deploy(sleep(50), grace(`"${GRACE}"`)), "", "50+"},
		{"a misplaced grace period has its own finding", deploy(sleep(50) + ", " + grace(60)), "", "50+"},
		{"arguments reach the program", alpine("drain 5s wait") + deploy("image: api, args: [-wait=45s]"), over, "45"},
		{"arguments with no Dockerfile", file("main.go", "drain 5s wait") + deploy("image: shop, args: [-wait=45s]"), likely, "45"},
		{"the image's variable", strings.Replace(alpine("drain 5s WAIT"), "ENTRY", "ENV WAIT=45s\nENTRY", 1) + deploy("image: api"), over, "45"},
		{"a program that lacks only SIGTERM", alpine("signals 2", "drain 40s") + expose("image: api"), over + ", " + noDelay, "40"},
		{"a program with no handler", alpine("signals", "drain 40s") + expose("image: api"), "", "0+"},
		{"a program that swallows SIGTERM", alpine("swallows 15", "drain 40s") + expose("image: api"), "", "0+"},
		{"a variable stands in", deploy(sleep(10) + ", " + timeout), likely, "30"},
		{"but not for a linked program", alpine("drain 5s") + deploy(sleep(10)+", "+timeout), "", "15"},
		{"sleeps in a shell", deploy(exec(`sh, -c, "sleep 20; echo; sleep 0.25m"`)), over, "35+"},
		{"a sleep in a script", file("stop.sh", "#!/bin/sh\nsleep 40") + strings.Replace(alpine("drain 1s"), "ENTRY", "COPY stop.sh /\nENTRY", 1) + deploy(exec("/stop.sh")), over, "41"},
		{"Compose's default", alpine("drain 15s") + compose("build: ."), likely, "15"},
		{"Compose's own period", alpine("drain 15s") + compose("build: ., stop_grace_period: 15s"), over, "15"},
		{"Knative", alpine("drain 60s") + file("k.yaml", "{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: api}, spec: {template: {spec: {timeoutSeconds: 45, containers: [{image: api}]}}}}"), over, "60+"},
		{"an idle container", deploy("image: busybox, command: [sleep, infinity]", grace(0)), "", ""},

		{"a sidecar waits for the main container", alpine("drain 15s") + deploy("image: api", sidecar(timeout)), likely, "35 15"},
		{"but its hook does not", alpine("drain 15s") + deploy("image: api", sidecar("lifecycle: {preStop: {sleep: {seconds: 20}}}")), "", "20+ 15"},
		{"a sidecar does not repeat the main container's finding", alpine("drain 40s") + deploy("image: api", sidecar("args: []")), over, "40+ 40"},

		{"no delay", alpine("drain 5s") + expose("image: api"), noDelay, "5"},
		{"no delay, and only metrics are served", alpine("drain 5s") + strings.Replace(expose("image: api"), "[{port: 80}", "[{name: metrics, port: 80}", 1), "", "5"},
		{"a hook's script in a ConfigMap", file("deploy.yaml", st.Deployment("api", exec("sh, /hooks/stop.sh")+", volumeMounts: [{name: v, mountPath: /hooks}]",
			"volumes: [{name: v, configMap: {name: hooks}}]")+"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: hooks}, data: {stop.sh: sleep 40}}"), over, "40+"},
		{"a script that Compose binds", file("dev/up.sh", "#!/bin/sh\napp") + compose("image: alpine, command: /src/up.sh, volumes: [data:/data, './dev:/src:ro']"), "error script-no-exec", "0+"},
		{"a volume with a folder's name", file("dev/up.sh", "#!/bin/sh\napp") + compose("image: alpine, command: /src/up.sh, volumes: [dev:/src]"), "", "0+"},
		{"no delay, and no source", expose("image: api"), "note no-drain-delay", "0+"},
		{"a hook that does not wait", alpine("drain 5s") + expose(exec("touch, /tmp/stop")), noDelay, "5"},
		{"a sleep of 0", alpine("drain 5s") + expose(sleep(0)), noDelay, "5"},
		{"the program delays", alpine("sleep 5s", "drain 5s") + expose("image: api"), "", "10"},
		{"an httpGet hook", alpine("drain 5s") + expose(hook("httpGet: {path: /, port: 80}")), "", "5+"},
		{"an unreadable hook", alpine("drain 5s") + expose(exec("/app, drain")), "", "5+"},
		{"a misplaced hook", alpine("drain 5s") + expose("image: api, preStop: {sleep: {seconds: 5}}"), "", "5"},
		{"Recreate", alpine("drain 5s") + strings.Replace(expose("image: api"), "template:", "strategy: {type: Recreate}, template:", 1), "note rollout-gap", "5"},
		{"a consumer behind a Service for its metrics", alpine("consumer", "drain 5s") + expose("image: api"), "", "5"},
		{"lost before the listener closed", alpine("lost") + expose("image: api"), "", "0+"},

		{"no sleep in scratch", program("scratch", "drain 5s") + expose(exec("sleep, '50'")), noHook, "5"},
		{"no shell on ko's base", file("main.go", "drain 5s") + deploy(strings.Replace(exec("sh, -c, sleep 5"), "api", "ko://example.com/acme/shop", 1)), noHook, "5"},
		{"the program as its own hook", program("scratch", "drain 5s") + expose(exec("/app, sleep")), "", "5+"},
		{"in every Dockerfile that it may be", flavours("scratch") + deploy(strings.Replace(exec("sleep, '5'"), "api", "shop", 1)), noHook, "1"},
		{"but not in one of them", flavours("alpine") + deploy(strings.Replace(exec("sleep, '5'"), "api", "shop", 1)), "", "6"},
		{"tcpSocket", expose(hook("tcpSocket: {port: 80}")), noHook, "0+"},

		{"a signal that is not handled", stopsWith("SIGQUIT", "drain 5s"), mismatch, ""},
		{"a signal that only reloads", stopsWith("SIGHUP", "signals 1 15", "swallows 1"), mismatch, ""},
		{"once for an image and its containers", stopsWith("3", "drain 50s") + expose("image: api"), mismatch, "0+"},
		{"Compose's signal", alpine("drain 5s") + compose("build: ., stop_signal: SIGUSR1"), mismatch, "0+"},
		{"SIGKILL comes once", stopsWith("KILL", "drain 5s") + deploy("image: api"), mismatch, "0+"},
		{"a signal that is handled", stopsWith("SIGINT", "signals 2", "drain 5s"), "", ""},
		{"a program with no handler at all", stopsWith("SIGQUIT", "signals"), "", ""},
		{"a signal that may have been missed", stopsWith("SIGQUIT", "lost"), "", ""},

		{"readiness stays", alpine("stale", "sleep 5s") + deploy("image: api"+probe), "note readiness-not-flipped", "5"},
		{"readiness with no wait", alpine("stale", "drain 5s") + deploy("image: api"+probe), "", "5"},
	} {
		t.Run(test.name, func(t *testing.T) {
			result := st.Check(t, st.Input(t, st.Files(test.repo)))
			if summary(result) != test.want || budgets(result) != test.budgets {
				t.Errorf("got %q with budgets %q, want %q with %q", summary(result), budgets(result), test.want, test.budgets)
			}
			for _, f := range result.Findings {
				if !f.Pos.IsValid() || f.Help == "" || f.Subject == "" {
					t.Errorf("incomplete finding %+v", f)
				}
			}
		})
	}
}

func TestImagesAreJudgedAsTheyStart(t *testing.T) {
	image := file("api/Dockerfile", "FROM debian AS dev\nCMD [\"sh\", \"-c\", \"exec /api\"]\nFROM debian\nCOPY api /api\nEXPOSE 80\nCMD /api | tee log")
	job := func(fields string) string {
		return file("job.yaml", "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {containers: [{name: j, image: api"+fields+"}]}}}}")
	}
	for name, test := range map[string]struct{ rest, want string }{
		"alone":                  {"", "error shell-form"},
		"in two containers":      {file("d.yaml", st.Deployment("a", "image: api")+st.Deployment("b", "image: api")), "error shell-form"},
		"overridden":             {deploy("image: api, command: [/api]"), ""},
		"another target is used": {file("compose.yaml", "services: {api: {build: {context: api, target: dev}}}"), "error shell-form"},
		"only a job runs it":     {job(""), ""},
		"a job overrides it":     {job(", args: [/migrate]"), "error shell-form"},
	} {
		if got := summary(st.Check(t, st.Input(t, st.Files(image+test.rest)))); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestHookThatStopsTheService(t *testing.T) {
	const stays = `, command: [dash, -c, "setup && api serve"]`
	for name, test := range map[string]struct{ container, want string }{
		"it only waits":         {exec("sleep, '5'") + stays, "error shell-wrapper"},
		"it signals the shell":  {exec("kill, '1'") + stays, "error shell-wrapper"},
		"it signals by name":    {exec("pkill, api") + stays, ""},
		"it calls a program":    {exec("api, drain") + stays, "warning shell-wrapper"},
		"it calls an endpoint":  {hook("httpGet: {path: /quit, port: 80}") + stays, "warning shell-wrapper"},
		"an init ends the pod":  {exec("pkill, api") + `, command: [tini, --, dash, -c, "api serve"]`, "error shell-wrapper"},
		"it starts a shell too": {exec(`sh, -c, "sh -c 'pkill api'"`) + stays, ""},
	} {
		if got := summary(st.Check(t, st.Input(t, st.Files(deploy(test.container))))); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
