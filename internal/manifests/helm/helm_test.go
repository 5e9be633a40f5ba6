package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
)

const (
	metadata = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"
	grace    = "terminationGracePeriodSeconds: "
)

// chartWith returns a chart at the root whose one Deployment has the given pod spec.
func chartWith(podSpec string, archives ...string) fixture.Repo {
	return fixture.New(append([]string{
		"-- Chart.yaml --\n" + metadata + "-- templates/web.yaml --\n" + fixture.Deployment("web", podSpec),
	}, archives...)...)
}

func render(t *testing.T, repo fixture.Repo, configured ...[]string) manifests.Reading {
	t.Helper()
	var installs []Install
	for _, files := range configured {
		installs = append(installs, InstallWith(files...))
	}
	return Find(repo.FS(t), repo.Names()).Read(t.Context(), ".", installs)
}

func first(t *testing.T, repo fixture.Repo) *manifests.Workload {
	t.Helper()
	reading := render(t, repo)
	fixture.Says(t, reading.Report)
	if len(reading.Workloads) == 0 {
		t.Fatal("no workload")
	}
	return reading.Workloads[0]
}

func TestGraceIsTracedToTheLineThatSetsIt(t *testing.T) {
	const rest = `
-- values.yaml --
decoy: 20
pod:
  grace: 20
extra:
  terminationGracePeriodSeconds: 20
inline: "{{ .Values.pod.grace }}"
apps:
  - wait: 20
-- templates/_helpers.tpl --
{{- define "pass" }}{{ .value | default 5 }}{{ end }}
{{- define "fixed" -}}
terminationGracePeriodSeconds: 20 # in a helper
{{- end }}
{{- define "pod" -}}
terminationGracePeriodSeconds: {{ .Values.pod.grace }}
priority: 1
{{- end }}
`
	const inValues = "values.yaml: 20"
	for _, tc := range []struct {
		spec, want string
		line       int
		fixable    bool
	}{
		{grace + "{{ .Values.pod.grace }}", inValues, 3, true},
		{grace + "{{ (.Values.pod).grace | default 30 | int }}", inValues, 3, true},
		{grace + `{{ index .Values "pod" "grace" }}`, inValues, 3, true},
		{grace + `{{ dig "grace" "5" .Values.pod }}`, inValues, 3, true},
		{"{{ with .Values.pod.grace }}" + grace + "{{ . }}{{ end }}", inValues, 3, true},
		{"{{ $pod := .Values.pod }}{{ $g := $pod.grace }}" + grace + "{{ $g }}", inValues, 3, true},
		{"{{ $pod := mergeOverwrite (dict) (deepCopy .Values.pod) }}" + grace + "{{ $pod.grace }}", inValues, 3, true},
		{"{{ range .Values.apps }}" + grace + "{{ .wait }}{{ end }}", inValues, 8, true},
		{grace + `{{ include "pass" (dict "value" .Values.pod.grace) }}`, inValues, 3, true},
		{grace + `{{ template "pass" (dict "value" .Values.pod.grace) }}`, inValues, 3, true},
		{"{{ toYaml .Values.extra }}", "values.yaml: " + grace + "20", 5, true},
		{`{{- include "pod" . | fromYaml | toYaml | nindent 6 }}`, inValues, 3, true},
		{`{{- include "fixed" . | nindent 6 }}`, "templates/_helpers.tpl: " + grace + "20 # in a helper", 3, true},
		{"{{- /* gone */}}\n{{- if false }}\nx: y\n{{- end }}\n" + grace + "20", "templates/web.yaml: " + grace + "20", 15, true},
		{grace + "{{ tpl .Values.inline . }}", "templates/web.yaml: " + grace + "{{ tpl .Values.inline . }}", 11, false},
		{grace + "{{ .Values.absent | default 20 }}", "templates/web.yaml: " + grace + "{{ .Values.absent | default 20 }}", 11, false},
		{grace + "{{ max .Values.pod.grace 5 }}", "templates/web.yaml: " + grace + "{{ max .Values.pod.grace 5 }}", 11, false},
		{grace + "{{ .Values.pod.grace }}\nhostname: t{{ .Values.pod.grace }}", inValues, 3, false},
		{grace + "{{ .Values.pod.grace }}\npriority: {{ sub .Values.pod.grace 5 }}", "templates/web.yaml: " + grace + "{{ .Values.pod.grace }}", 11, false},
	} {
		t.Run(tc.spec, func(t *testing.T) {
			repo := chartWith(tc.spec+"\n"+fixture.Container, rest)
			w := first(t, repo)
			fixture.Equal(t, "period", w.Grace.Period, 20*time.Second)
			fixture.Equal(t, "place", fmt.Sprint(w.Grace.Pos.Line, " ", repo.At(w.Grace.Pos)), fmt.Sprint(tc.line, " ", tc.want))
			fix := w.SetGrace(45 * time.Second)
			if fixture.Equal(t, "fixable", fix != nil, tc.fixable); fix != nil {
				repo.Apply(t, fix)
				fixture.Equal(t, "period after the fix", first(t, repo).Grace.Period, 45*time.Second)
			}
		})
	}
}

func TestWordsAreTraced(t *testing.T) {
	repo := chartWith(fixture.Container+`    command: [{{ .Values.shell | quote }}, "-c {{ .Values.shell }}"]
    args:
      - first
      {{- toYaml .Values.args | nindent 12 }}
    env:
      {{- range $name, $value := .Values.env }}
      - name: {{ $name }}
        value: "{{ $value }}"
      {{- end }}`, "-- values.yaml --\nshell: sh\nargs: [second, third]\nenv: {A: 1s, B: 2s}\n")
	c := first(t, repo).Containers[0]
	for want, word := range map[string]manifests.Word{
		"values.yaml: sh": c.Entrypoint.Words[0], `templates/web.yaml: "-c {{ .Values.shell }}"]`: c.Entrypoint.Words[1],
		"templates/web.yaml: first": c.Args.Words[0], "values.yaml: third]": c.Args.Words[2], "values.yaml: 2s}": c.Env["B"],
	} {
		fixture.Equal(t, word.Text, repo.At(word.Pos), want)
	}
}

func TestAddGrace(t *testing.T) {
	repo := chartWith("{{- if true }}\n" + fixture.Container + "{{- end }}")
	repo.Apply(t, first(t, repo).SetGrace(time.Minute))
	fixture.Equal(t, "period", first(t, repo).Grace.Period, time.Minute)

	repo = chartWith("{{- with .Values.grace }}\n" + grace + "{{ . }}\n{{- end }}\n" + fixture.Container)
	fixture.Equal(t, "a fix that would meet the chart's own period", first(t, repo).SetGrace(time.Minute), nil)
}

func TestMisplacedByIndentationIsAtTheInclude(t *testing.T) {
	repo := chartWith(fixture.Container+`    {{- include "hook" . | nindent 6 }}`,
		"-- templates/_hook.tpl --\n{{ define \"hook\" -}}\nlifecycle: {preStop: {}}\n{{- end }}\n")
	f := manifests.Check([]*manifests.Workload{first(t, repo)})[0]
	fixture.Equal(t, "place", repo.At(f.Pos), `templates/web.yaml: {{- include "hook" . | nindent 6 }}`)
	fixture.Equal(t, "related", repo.At(f.Related[0].Pos), "templates/_hook.tpl: lifecycle: {preStop: {}}")
}

func TestVariants(t *testing.T) {
	repo := chartWith(grace+`{{ required "give a grace" .Values.grace }}`+"\n"+fixture.Container,
		"-- values-prod.yaml --\ngrace: 15\n-- env/a.yaml --\ngrace: 1\n-- env/b.yaml --\ngrace: 2\n")
	fixture.Says(t, render(t, repo).Report, "skip templates/web.yaml:11: web.yaml does not render: give a grace (with values.yaml)")

	reading := render(t, repo, []string{"env/a.yaml", "env/b.yaml"})
	fixture.Says(t, reading.Report)
	got := ""
	for _, w := range reading.Workloads {
		got += fmt.Sprintf("%s is %s; ", w.Variant.Name, repo.At(w.Grace.Pos))
	}
	fixture.Equal(t, "variants", got, "values-prod.yaml is values-prod.yaml: 15; env/a.yaml + env/b.yaml is env/b.yaml: 2; ")
}

func pack(t *testing.T, repo fixture.Repo) string {
	t.Helper()
	var out bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	if err != nil {
		t.Fatal(err)
	}
	w := tar.NewWriter(zipped)
	for _, name := range repo.Names() {
		err = errors.Join(err, w.WriteHeader(&tar.Header{Name: "chart/" + name, Size: int64(len(repo.MapFS[name].Data))}))
		_, writeErr := w.Write(repo.MapFS[name].Data)
		err = errors.Join(err, writeErr)
	}
	if err := errors.Join(err, w.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestSubcharts(t *testing.T) {
	sub := chartWith(grace+"{{ .Values.grace | default .Values.global.grace }}\n"+fixture.Container,
		"-- Chart.yaml --\napiVersion: v2\nname: sub\nversion: 1.0.0\n-- values.yaml --\ngrace: 11\n")
	for layout, own := range map[string]string{
		"charts/sub/": "charts/sub/values.yaml: 11", "lib/": "lib/values.yaml: 11", "../": "",
		"packed": "Chart.yaml: {name: sub, version: 1.0.0, alias: d, condition: d.enabled}",
	} {
		repo := fixture.New("-- Chart.yaml --\n" + metadata + `dependencies:
  - {name: sub, version: 1.0.0, alias: a, repository: "file://` + layout + `"}
  - {name: sub, version: 1.0.0, alias: b}
  - {name: sub, version: 1.0.0, alias: c}
  - {name: sub, version: 1.0.0, alias: d, condition: d.enabled}
-- values.yaml --
b: {grace: 22}
c: {grace: 0}
global: {grace: 33}
d: {enabled: false}
`)
		switch layout {
		case "../":
			fixture.Says(t, render(t, repo).Report, "skip Chart.yaml:5: the chart's dependency sub is not in the repository")
			continue
		case "packed":
			repo.Put("charts/sub-1.0.0.tgz", pack(t, sub))
		default:
			for _, name := range sub.Names() {
				repo.Put(layout+name, sub.Text(name))
			}
		}
		reading := render(t, repo)
		fixture.Says(t, reading.Report)
		got := ""
		for _, w := range reading.Workloads {
			got += repo.At(w.Grace.Pos) + "; "
		}
		fixture.Equal(t, layout, got, own+"; values.yaml: 22}; values.yaml: 33}; ")
	}
}

func TestOneBadTemplateHidesNoOther(t *testing.T) {
	const double = `{{ $x := "xx" }}{{ range until 64 }}{{ $x = %s }}{{ end }}`
	const graph = `{{ $x := list }}{{ range until 64 }}{{ $x = list $x $x }}{{ end }}`
	const cycle = `{{ $x := dict }}{{ $_ := set $x "x" $x }}`
	for text, want := range map[string]string{
		"a\n{{ if }}":                                         "error templates/bad.yaml:2: invalid template: missing value for if",
		"\n{{ .Values.a.b }}":                                 "skip templates/bad.yaml:2: bad.yaml does not render: nil pointer",
		`{{ include "absent" . }}`:                            `error templates/bad.yaml:1: Helm refuses the chart: no template "absent"`,
		`{{ range .Values.secret }}{{end}}`:                   "can't iterate over a value",
		"apiVersion: v1\nkind: [":                             "error templates/bad.yaml:2: the template's output cannot be read",
		"kind: x\n{{ .Values.a }}: [":                         "skip templates/bad.yaml:2: the template's output cannot be read",
		"{{ toyaml . }}{{ other }}":                           `error templates/bad.yaml:1: Helm refuses the chart: function "other" not defined`,
		`{{ tpl "{{ toyaml . }}" . }}`:                        `error templates/bad.yaml:1: Helm refuses the chart: function "toyaml" not defined`,
		"{{ indent .Values }}":                                "error templates/bad.yaml:1: Helm refuses the chart: wrong number of args",
		`{{ include (print "x" .Values.a) . }}`:               "skip templates/bad.yaml:1: bad.yaml does not render: no template",
		`{{ if .Values.secret }}{{ fail "not so" }}{{ end }}`: "skip templates/bad.yaml:1: bad.yaml does not render: not so",
		strings.Replace(fixture.Deployment("b", fixture.Container), "apps/v1", "v1", 1): "error templates/bad.yaml:1: Kubernetes refuses",
		strings.Replace(fixture.Deployment("b", fixture.Container), "Depl", "depl", 1):  "error templates/bad.yaml:2: Kubernetes refuses",
		`{{ _end }}`: `function "_end" not defined`,

		`{{ define "r" }}{{ include "r" . }}{{ end }}{{ include "r" . }}`:   "deeper than the limit of 100",
		`{{ define "r" }}{{ template "r" . }}{{ end }}{{ template "r" . }}`: "deeper than the limit of 100",
		`{{ tpl .Values.self . }}`:                                                "deeper than the limit of 100",
		`{{ tpl "{{ repeat 999999999999 .Values.secret }}" . }}`:                  "limit of 1000000 steps",
		`{{ range 999999999999 }}{{ end }}`:                                       "limit of 1000000 steps",
		`{{ until 999999999999 }}`:                                                "limit of 1000000 steps",
		`{{ untilStep 0 9223372036854775807 9223372036854775806 }}`:               "limit of 1000000 steps",
		`{{ seq 999999999999 }}`:                                                  "limit of 1000000 steps",
		`{{ indent 999999999999 "x" }}`:                                           "limit of 1000000 steps",
		`{{ printf "%999999d" (until 9999) }}`:                                    "limit of 1000000 steps",
		`{{ $x := repeat 99999 "x" }}{{ replace "x" $x $x }}`:                     "limit of 1000000 steps",
		`{{ $x := repeat 99999 "x" }}{{ regexReplaceAll "" $x $x }}`:              "limit of 1000000 steps",
		`{{ until 99999 | uniq }}`:                                                "limit of 1000000 steps",
		fmt.Sprintf(double, "print $x $x"):                                        "limit of",
		strings.Replace(fmt.Sprintf(double, "concat $x $x"), `"xx"`, "list 1", 1): "limit of",
		graph + "{{ $x | toYaml }}":                                               "larger than the limit",
		cycle + "{{ $x }}":                                                        "contains itself",
		cycle + "{{ eq $x $x }}":                                                  "contains itself",
		cycle + "{{ deepCopy $x }}":                                               "contains itself",
		`{{ fromYaml .Values.bomb }}`:                                             "with its aliases expanded",
		strings.Repeat("{{ if 1 }}", 600) + strings.Repeat("{{ end }}", 600):      "nest deeper than the limit",
		strings.Repeat("{{ if 1 }}", 60_000):                                      "more actions than the limit",
	} {
		repo := chartWith(fixture.Container, fmt.Sprintf("-- values.yaml --\nsecret: hunter2\nself: '{{ tpl .Values.self . }}'\nbomb: %q\n", fixture.AliasBomb()))
		repo.Put("templates/bad.yaml", text)
		repo.Put("templates/a.yaml", fixture.Deployment("a", fixture.Container))
		reading := render(t, repo)
		if said := fixture.Said(reading.Report); !strings.Contains(said, want) || strings.Contains(said, "hunter2") || len(reading.Workloads) != 2 {
			t.Errorf("%.80s: got %d workloads and %q, want 2 and %q", text, len(reading.Workloads), said, want)
		}
	}
}

func TestChartsThatDoNotLoad(t *testing.T) {
	zeros := fixture.New("-- Chart.yaml --\n" + metadata)
	zeros.Put("zeros", strings.Repeat("\x00", MaxChartSize))
	for _, tc := range []struct{ name, text, want string }{
		{"values.yaml", fixture.AliasBomb(), "skip values.yaml:1: with its aliases expanded"},
		{"values.yaml", "a: [", "error values.yaml:1: invalid YAML"},
		{"values.yaml", "a: {{ b }}", "values.yaml is another tool's template"},
		{"Chart.yaml", "name: shop\nversion: ${VERSION}", "skip Chart.yaml: Helm does not load the chart"},
		{"Chart.yaml", metadata + `dependencies: [{name: other, repository: "file://."}]`, "depends on itself"},
		{"charts/junk.tgz", "junk", "error charts/junk.tgz: invalid packed chart"},
		{"charts/bomb.tgz", pack(t, zeros), "with charts/bomb.tgz unpacked, the chart is larger than the limit of 64 MiB"},
		{"templates/env.yaml", "\n{{ env \"HOME\" }}", `error templates/env.yaml:2: Helm refuses the chart: function "env" not defined`},
		{"Chart.yaml", "apiVersion: v2\nname: shop", "error Chart.yaml: Helm does not load the chart"},
		{"Chart.yaml", strings.Replace(metadata, "v2", "apps/v1", 1), "error Chart.yaml:1: Helm refuses the chart: its apiVersion"},
	} {
		repo := chartWith(fixture.Container)
		repo.Put(tc.name, tc.text)
		fixture.Says(t, render(t, repo).Report, tc.want)
	}
}

func TestRenderingIsRepeatable(t *testing.T) {
	repo := chartWith(fixture.Container + `    args:
      - {{ list (randAlphaNum 8) uuidv4 (genCA "ca" 1).Cert (now | date "15:04:05.000000") (randInt 0 99) | join " " | quote }}
      - {{ keys (dict "a" 1 "b" 1 "c" 1 "d" 1 "e" 1) | join "" }}
      - "{{ $x := dict }}{{ $_ := merge $x (dict "x" $x) (dict "x" $x) }}{{ toJson $x | len }}"`)
	words := first(t, repo).Containers[0].Args.Words
	fixture.Equal(t, "chance", words[0].Text, "generated generated generated 00:00:00.000000 0")
	fixture.Equal(t, "keys", words[1].Text, "abcde")
}

func TestCancelEndsALoop(t *testing.T) {
	repo := chartWith("{{ range 999999999999 }}{{ end }}")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	tracer := newTracer(ctx, &program{}, nil)
	defer func() {
		fixture.Equal(t, "why it stopped", recover(), any(context.Canceled))
		fixture.Says(t, Find(repo, repo.Names()).Read(ctx, ".", nil).Report)
	}()
	for range MaxSteps / 100 {
		tracer.lap()
	}
}

// The traced rendering must print what Helm does.
func TestInstrumentationKeepsTheOutput(t *testing.T) {
	repo := fixture.New("-- Chart.yaml --\n" + metadata + `-- values.yaml --
list: [1, two, {three: 3.5}]
text: "{{ .Release.Name }} {{- include \"name\" . }}"
-- files/a.txt --
file
-- templates/_helpers.tpl --
{{ define "name" }} {{ .Chart.Name | upper }}{{ end }}
{{ define "empty" }} {{ end }}
-- templates/all.yaml --
{ {{- .Values.absent }} {{ .Capabilities.KubeVersion }} {{ .Values.list }} {{ semver "1.2.3" }} {{ 'a' }} {{ 1e3 }} {{ "\"}}" }}
{{ range $i, $v := .Values.list }}{{ if eq $i 0 }}{{ continue }}{{ else if kindIs "map" $v }}{{ $v.three }}{{ break }}{{ else }}{{ $v }}{{ end }}{{ else }}none{{ end }}
{{ with .Values.absent }}a{{ else with .Values.text }}{{ tpl . $ }}{{ end }}
{{ $x := 1 }}{{ if true }}{{ $x = add $x 1 }}{{ end }}{{ $x }} {{ ($y := 3) | add 1 }} {{ (dict "a" (dict "b" 1)).a.b }}
{{ template "name" . }}[{{ include "empty" . }}]{{ block "b" .Values }}{{ len .list }}{{ end }} {{ .Files.Get "files/a.txt" | trim }}
{{ .Values.list | toYaml }} {{ "a: 1" | fromYaml | toJson }} {{ and .Values.absent .Values.absent.deeper }} {{ ne .Values.absent nil }}
{{ printf "%03d %s" 7 "x" }} {{ mustMerge (dict "a" 1) (dict "a" 2 "b" 2) }} {{ default "d" .Values.absent }} {{ quote .Values.absent }}
`)
	l := &chartLoader{repo: Find(repo, repo.Names()), program: newProgram()}
	b, err := l.loadAll(l.folder("."), nil)
	if err != nil {
		t.Fatal(err)
	}
	r, tracer := renderer{loader: l, bundle: b}, newTracer(t.Context(), l.program, map[*site]bool{})
	c, values, err := r.prepare(variant{}, givenValues{}, tracer)
	if err != nil {
		t.Fatal(err)
	}
	fixture.Says(t, r.execute(c, values, tracer))

	var files []*archive.BufferedFile
	for _, name := range repo.Names() {
		files = append(files, &archive.BufferedFile{Name: name, Data: repo.MapFS[name].Data})
	}
	plain, err := loader.LoadFiles(files)
	if err != nil {
		t.Fatal(err)
	}
	want, err := engine.Engine{}.RenderWithContext(t.Context(), plain, values)
	if err != nil {
		t.Fatal(err)
	}
	fixture.Equal(t, "output", printed(tracer.outputs[0].pieces), want["shop/templates/all.yaml"])
}

func TestTemplateThatNeedsAMissingDependency(t *testing.T) {
	const dependency = "dependencies: [{name: db, alias: store, version: 1.0.0, repository: oci://r.example/charts}]\n"
	for action, want := range map[string]string{
		`{{ .Values.store.service.port }}`:           "dependency build, dependency build",
		`{{ (index .Values "store").service.port }}`: "dependency build, dependency build",
		`{{ template "db.port" . }}`:                 "dependency build",
		`{{ include "db.port" . }}`:                  "dependency build",
		`{{ .Values.own.port }}`:                     "dependency build, values",
	} {
		var remedies []string
		for _, skip := range render(t, chartWith(grace+action+"\n"+fixture.Container, "-- Chart.yaml --\n"+metadata+dependency+"-- values.yaml --\nstore: {a: 1}\n")).Skipped {
			if skip.Remedy == giveValues {
				remedies = append(remedies, "values")
			} else if strings.Contains(skip.Remedy, "helm dependency build .") {
				remedies = append(remedies, "dependency build")
			}
		}
		fixture.Equal(t, action, strings.Join(remedies, ", "), want)
	}
}

func TestKubeVersionSaysWhetherTheSleepActionExists(t *testing.T) {
	for constraint, want := range map[string]bool{
		"": false, ">=1.30.0-0": false, "^1.31": false, ">=1.29.5": true, ">=1.19.0-0": true, "1.28.3": true, "<1.24 || >1.31": true,
	} {
		repo := chartWith(fixture.Container, "-- Chart.yaml --\n"+metadata+"kubeVersion: '"+constraint+"'\n")
		got := first(t, repo).Chart
		fixture.Equal(t, "folder", got.Dir, ".")
		fixture.Equal(t, constraint, got.NoSleepAction, want)
	}
}
