package helm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
)

func TestValuesFilesInEverySpelling(t *testing.T) {
	repo := chartWith(fixture.Container, "-- cm-values.yaml --\napiVersion: v1\nkind: ConfigMap\nmetadata: {}\n-- values-secret.yaml --\nsops: {}\n")
	const want = "Values-EU.yml env/eu/values.yaml prod-values.yaml prod.values.yaml values.prod.yaml values/eu/prod.yaml values/prod.yaml values_prod.yaml"
	for name := range strings.FieldsSeq(want + " values.schema.yaml hack/redis-values.yaml ci/a-values.yaml env/other.yaml values/notes.md") {
		repo.Put(name, "a: 1\n")
	}
	var names []string
	for _, w := range render(t, repo).Workloads {
		names = append(names, w.Variant.Name)
	}
	fixture.Equal(t, "variants", strings.Join(names, " "), "values.yaml "+want)
}

func TestVariantsThatAreNotRenderedAreNamed(t *testing.T) {
	repo := chartWith(fixture.Container, "-- values-prod.yaml --\n")
	for _, name := range []string{"a", "b", "c"} {
		repo.Put("templates/"+name+".yaml", "{{ until 999999999999 }}")
	}
	fixture.Says(t, render(t, repo).Report, "skip Chart.yaml: the chart is not rendered again, since its templates run into a limit (with values-prod.yaml)")

	repo = chartWith(fixture.Container, "-- .gitignore --\nlocal.yaml\n")
	fixture.Says(t, render(t, repo, []string{"local.yaml"}, []string{"typo.yaml"}).Report, "skip Chart.yaml: Helm does not load the chart: local.yaml is not", "error typo.yaml")
}

func TestRunningOutOfTimeIsAnError(t *testing.T) {
	repo := chartWith("{{ range 1000 }}{{ end }}")
	l := &chartLoader{repo: Find(repo, repo.Names()), program: newProgram()}
	b, err := l.loadAll(l.folder("."), nil)
	if err != nil {
		t.Fatal(err)
	}
	r, tracer := renderer{loader: l, bundle: b}, newTracer(t.Context(), l.program, map[*site]bool{})
	tracer.deadline = time.Time{}
	c, values, err := r.prepare(variant{}, givenValues{}, tracer)
	if err != nil {
		t.Fatal(err)
	}
	report := r.execute(c, values, tracer)
	fixture.Says(t, report, "rendering takes longer than the limit of 30 seconds")
	fixture.Equal(t, "errors and skips", fmt.Sprint(len(report.Errors), len(report.Skipped)), "1 0")
}

func TestDatesIgnoreTheMachine(t *testing.T) {
	for action, want := range map[string]string{
		`date "2006" 1700000000`:                        "2023",
		`dateInZone "2006 15 MST" .Values.none "Local"`: "2030 00 UTC",
		`date_in_zone "15" 0 "Asia/Tokyo"`:              "09",
		`htmlDate .Values.none`:                         "2030-01-01",
		`toDate "2006" "2029" | ago`:                    "8760h0m0s",
		`toDate "2006" "2020" | durationRound`:          "10y",
	} {
		fixture.Equal(t, action, first(t, chartWith(fixture.Container+"    workingDir: '{{ "+action+" }}'")).Containers[0].WorkingDir, want)
	}
}

func TestNoFixForAValueThatSomethingElseUses(t *testing.T) {
	const object = "apiVersion: example.com/v1\nkind: Route\nspec:\n"
	off := func(text string) string { return "{{ if .Values.off }}" + object + text + "{{ end }}" }
	for other, fixable := range map[string]bool{
		object + "  timeout: {{ .Values.pod.wait }}":                                              false,
		object + "  {{- toYaml .Values.pod | nindent 2 }}":                                        false,
		object + "  slow: {{ if gt (int .Values.pod.wait) 25 }}a{{ end }}":                        false,
		object + "  x: {{ tpl .Values.idle . }}":                                                  false,
		off("  timeout: {{ .Values.pod.wait }}"):                                                  false,
		off(`  timeout: {{ index .Values "pod" "wait" }}s`):                                       false,
		off("  {{ with .Values.pod }}timeout: {{ .wait }}{{ end }}"):                              false,
		off("  {{ toJson .Values }}"):                                                             false,
		off(grace + "{{ add .Values.pod.wait 5 }}"):                                               false,
		"{{ $w := .Values.pod.wait }}" + off("  timeout: {{ $w }}"):                               false,
		"{{ range .Values }}{{ if not 1 }}{{ .wait }}{{ end }}{{ break }}{{ end }}":               false,
		`{{ define "x" }}timeout: {{ .wait }}{{ end }}`:                                           false,
		fixture.Deployment("b", fixture.Container+"    args: [{{ toJson .Values.pod | quote }}]"): false,

		off("  timeout: {{ .Values.wait }} {{ with .Values.other }}{{ .wait }}{{ end }}"): true,
		off(grace + "{{ .Values.pod.wait }}"):                                             true,
		off("  {{ if .Values.pod.wait }}a: b{{ end }}"):                                   true,
		object + "  sum: {{ toYaml .Values | sha256sum }}":                                true,
		fixture.Deployment("b", grace+"{{ .Values.pod.wait }}\n"+fixture.Container):       true,
	} {
		repo := chartWith(grace+"{{ .Values.pod.wait }}\n"+fixture.Container,
			"-- values.yaml --\npod: {wait: 20}\nidle: '{{ if .Values.off }}{{ .Values.pod.wait }}{{ end }}'\n-- templates/NOTES.txt --\n{{ .Values.pod.wait }}\n")
		repo.Put("templates/z.yaml", other)
		fixture.Equal(t, other, first(t, repo).SetGrace(time.Minute) != nil, fixable)
	}
}

func TestDemandedValuesGetPlaceholders(t *testing.T) {
	const (
		needHost  = `{{ if not .Values.host }}{{ fail "give one" }}{{ end }}`
		needHosts = `{{ if empty .Values.hosts }}{{ fail "give one" }}{{ end }}`
		host      = `(required "give one" .Values.host)`
		gathered  = `{{ define "check" }}{{ if not .Values.host }}give one{{ end }}{{ end }}{{ with include "check" . }}{{ fail . }}{{ end }}`
		skipped   = "web.yaml does not render: give one"
	)
	arg := func(text string) string { return fixture.Container + "    args:\n    - " + text }
	for _, tc := range []struct{ other, spec, want string }{
		{"", arg("--host={{ " + host + " }}"), "?--host=__UNKNOWN__"},
		{"", arg("{{ " + host + " | int }}"), "?0"},
		{"", arg("{{ " + host + " | b64enc | trunc 2 }}"), "?X1"},
		{"", arg(`{{ required "give one" (.Values.db).url | quote }}`), "?__UNKNOWN__"},
		{needHost, arg("{{ .Values.host | upper | trunc 1 }}"), "?_"},
		{needHost, arg("{{ .Values.port | quote }}"), "80"},
		{needHost, "{{ if .Values.host }}" + arg("known") + "{{ end }}", "known"},
		{needHost, arg(`{{ if eq .Values.host "a" }}x{{ else }}z{{ end }}`), "?z"},
		{needHosts, arg("first{{ range .Values.hosts }}\n    - {{ . }}{{ end }}"), "first"},
		{"", arg("first{{ range " + host + " }}\n    - {{ . }}{{ end }}"), "first"},
		{`{{ if not (has .Values.mode (list "a" "b")) }}{{ fail "a or b" }}{{ end }}`, arg("known"), "known"},
		{"", arg(`{{ required "give one" .Values.db.main.url }}`), "?__UNKNOWN__"},
		{`{{ if eq .Values.key "changeme" }}{{ fail "give one" }}{{ end }}`, arg("{{ .Values.key }}"), "?__UNKNOWN__"},
		{`{{ $m := list }}{{ if not .Values.host }}{{ $m = append $m "give one" }}{{ end }}{{ if $m }}{{ fail (first $m) }}{{ end }}`, arg("{{ .Values.host }}"), "?__UNKNOWN__"},
		{gathered, arg("{{ .Values.host }}"), "?__UNKNOWN__"},

		{gathered, grace + "{{ .Values.host }}\n" + arg("x"), skipped},
		{`{{ $_ := required "first" .Values.pod.a }}{{ $_ := required "give one" .Values.pod.b }}`, grace + "{{ .Values.pod.b }}\n" + arg("x"), skipped},
		{"", `{{ if gt (int .Values.port) 1 }}{{ fail "give one" }}{{ end }}` + arg("x"), skipped},
		{"", grace + "{{ " + host + " | int }}\n" + arg("x"), skipped},
		{needHost, grace + "{{ .Values.host }}\n" + arg("x"), skipped},
		{needHost, "{{ with .Values.host }}" + grace + "{{ . }}{{ end }}\n" + arg("x"), skipped},
		{`{{ $_ := ` + host + ` }}`, grace + "{{ .Values.host | default 5 | int }}\n" + arg("x"), skipped},
		{`{{ if not .Values.zero }}{{ fail "give one" }}{{ end }}`, grace + "{{ .Values.zero }}\n" + arg("x"), skipped},
		{needHost, `{{ if eq .Values.host "a" }}` + grace + "90{{ end }}\n" + arg("x"), skipped},
		{needHost, `{{ $g := 5 }}{{ if eq .Values.host "a" }}{{ $g = 90 }}{{ end }}` + grace + "{{ $g }}\n" + arg("x"), skipped},
		{needHost + `{{ define "n" }}{{ if eq .Values.host "a" }}90{{ else }}5{{ end }}{{ end }}`, grace + `{{ include "n" . }}` + "\n" + arg("x"), skipped},
		{"", arg("x\n    lifecycle: {preStop: {exec: {command: [sh, -c, 'sleep {{ " + host + " }}']}}}"), skipped},
		{"", arg("--drain={{ " + host + " }}"), "a setting of the shutdown has no value: give one?--drain=__UNKNOWN__"},
	} {
		repo := chartWith(tc.spec, "-- values.yaml --\nhost: ''\nport: 80\nzero: 0\nhosts: []\nkey: changeme\n")
		// The engine runs this one last.
		repo.Put("templates/a.yaml", tc.other)
		reading := render(t, repo)
		got := fixture.Said(reading.Report)
		if _, reason, ok := strings.Cut(got, ": "); ok {
			got = reason
		}
		for _, w := range reading.Workloads {
			if word := w.Containers[0].Args.Words[0]; word.Unknown {
				got += "?" + word.Text
			} else {
				got += word.Text
			}
		}
		fixture.Equal(t, tc.other+tc.spec, got, tc.want)
	}
}

func TestVariantsPastTheLimitAreASkip(t *testing.T) {
	repo := fixture.New("-- Chart.yaml --\n" + metadata)
	reading := render(t, repo, slices.Repeat([][]string{{"Chart.yaml"}}, MaxVariants)...)
	fixture.Says(t, reading.Report, "skip Chart.yaml: the chart has more variants than the limit of 1000")
}
