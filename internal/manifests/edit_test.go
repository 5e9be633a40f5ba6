package manifests_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
)

// checkFix applies a fix to text. If old is empty there must be none; else it must turn old into mended, and change nothing else.
func checkFix(t *testing.T, text string, fix *finding.Fix, old, mended string) {
	t.Helper()
	if old == "" || fix == nil {
		fixture.Equal(t, "there is a fix for\n"+text, fix != nil, old != "")
		return
	}
	repo := fixture.New()
	repo.Put("web.yaml", text)
	repo.Apply(t, fix)
	fixture.Equal(t, "the mended file", repo.Text("web.yaml"), strings.Replace(text, old, mended, 1))
}

func TestSetGrace(t *testing.T) {
	const key = "terminationGracePeriodSeconds"
	const pod = "apiVersion: v1\nkind: Pod\n"
	for _, tc := range []struct{ text, old, mended string }{
		{web(key + ": 10 # short\n" + fixture.Container), "10 #", "39 #"},
		{web(fixture.Container), "    spec:\n", "    spec:\n      " + key + ": 39\n"},
		{"\ufeff" + strings.ReplaceAll(pod+"spec: # pod\n    containers: [{image: x}]\n", "\n", "\r\n"), "# pod\r\n", "# pod\r\n    " + key + ": 39\r\n"},
		{pod + "spec: {containers: [{image: x}]}\n", "{containers", "{" + key + ": 39, containers"},
		{`{"apiVersion": "v1", "kind": "Pod", "spec": {` + "\n\t" + `"containers": [{"image": "x"}]}}`, "\t", "\t\"" + key + "\": 39,\n\t"},
		{web("activeDeadlineSeconds: &n 10\n" + key + ": *n\n" + fixture.Container), "", ""},
		{web(key + ":\n" + fixture.Container), "", ""},
		{pod + "spec: &pod\n  containers: [{image: x}]\n", "", ""},
	} {
		checkFix(t, tc.text, only(t, tc.text).SetGrace(38500*time.Millisecond), tc.old, tc.mended)
	}
}

func TestUseSleepAction(t *testing.T) {
	const start = "    lifecycle:\n      preStop:\n        "
	for _, tc := range []struct{ hook, mended string }{
		{"exec:\n          command: [\"sleep\", '5'] # wait", "sleep:\n          seconds: 5 # wait"},
		{"exec:\n          command:\n          - sh\n          - -c\n          - sleep 5", "sleep:\n          seconds: 5"},
		{`{"exec": {"command": [ "sleep", "5", ]}}`, `{"sleep": {"seconds": 5}}`},
		{"exec:\n          command:\n          - sleep # why\n          - '5'", ""},
		{"exec:\n          command: &nap [sleep, '5']", ""},
	} {
		text := web(fixture.Container + start + tc.hook)
		old := strings.ReplaceAll(tc.hook, "\n", "\n      ")
		if tc.mended == "" {
			old = ""
		}
		fix := only(t, text).Containers[0].PreStop.UseSleepAction(5 * time.Second)
		checkFix(t, text, fix, old, strings.ReplaceAll(tc.mended, "\n", "\n      "))
	}
}

func TestMisplacedField(t *testing.T) {
	const grace = "terminationGracePeriodSeconds"
	const hook = "{sleep: {seconds: 5}}"
	knative := "apiVersion: serving.knative.dev/v1\nkind: Service\nspec: {template: {spec: {containers: [{image: x, lifecycle: {}}]}}}\n"
	for _, tc := range []struct{ text, message, old, mended string }{
		{web(fixture.Container + "    " + grace + ": 60"), "directly on container app",
			"      containers:\n        - name: app\n          image: shop/app:1\n          " + grace + ": 60\n",
			"      " + grace + ": 60\n      containers:\n        - name: app\n          image: shop/app:1\n"},
		{web(fixture.Container + "    " + grace + ": 5"), "directly on container app", "", ""},
		{web(fixture.Container) + "  " + grace + ": 60 # long\n", "under spec:", "", ""},
		{web(fixture.Container) + grace + ": 1\n", "at the top of a Deployment", "", ""},
		{web("TerminationGracePeriodSeconds: 60\n" + fixture.Container), "not TerminationGracePeriodSeconds", "Termination", "termination"},
		{web(fixture.Container + "    lifecycle: {prestop: " + hook + "}"), "reads preStop, not prestop", "prestop", "preStop"},
		{web(fixture.Container + "    lifecycle: {pre_stop: {sleep: {seconds: 40}}}"), "not pre_stop", "", ""},
		{web(fixture.Container + "    lifeCycle: {preStop: " + hook + "}"), "reads lifecycle, not lifeCycle", "lifeCycle", "lifecycle"},
		{web(fixture.Container + "    preStop: " + hook), "read preStop directly on container app", "", ""},
		{web(fixture.Container + "lifecycle: {preStop: " + hook + "}"), "read lifecycle under spec.template.spec", "", ""},
		{web(fixture.Container + "    resources: {lifecycle: {}}"), "under spec.template.spec.containers.resources", "", ""},
		{knative, "Knative does not allow lifecycle", "", ""},
	} {
		workloads, report := read(tc.text)
		if len(report.Findings) != 1 || !strings.Contains(report.Findings[0].Message, tc.message) {
			t.Errorf("got %v, want one finding with %q", report.Findings, tc.message)
			continue
		}
		w := workloads[0]
		fixture.Equal(t, tc.message+": marked", w.Grace.Misplaced != w.Containers[0].HookMisplaced, true)
		checkFix(t, tc.text, report.Findings[0].Fix, tc.old, tc.mended)
	}
}

func TestMisplacedFieldStaysSilent(t *testing.T) {
	for _, text := range []string{
		web(fixture.Container + "    livenessProbe: {terminationGracePeriodSeconds: 5}\n    startupProbe: {terminationGracePeriodSeconds: 5}"),
		web("nodeSelector: {lifecycle: spot}\n" + fixture.Container),
		strings.ReplaceAll(web(fixture.Container), "{app: web}", "{lifecycle: production}"),
		web("initContainers: [{name: p, image: x, restartPolicy: Always, lifecycle: {preStop: {sleep: {seconds: 1}}}}]\n" + fixture.Container),
		web("restartPolicy: Never\n" + fixture.Container + "    preStop: {}"),
	} {
		if _, report := read(text); len(report.Findings) > 0 {
			t.Errorf("got %v for\n%s", report.Findings, text)
		}
	}
}
