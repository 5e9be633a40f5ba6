package sources_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
	"github.com/gracelint/gracelint/internal/manifests/sources"
)

var releasedChart = "-- charts/api/Chart.yaml --\n" + metadata + "-- charts/api/values.yaml --\npod: {grace: 40}\n-- env/prod.yaml --\npod: {grace: 41}\n" +
	"-- charts/api/templates/api.yaml --\n" +
	fixture.Deployment("{{ .Release.Namespace }}-{{ .Release.Name }}", "terminationGracePeriodSeconds: {{ (.Values.pod).grace | default 7 | int }}\n"+fixture.Container)

// released says what each release of releasedChart gives: its name, its grace period and the place of that. Then come skips and errors.
func released(t *testing.T, files string) string {
	t.Helper()
	result := read(t, fixture.New(releasedChart, files))
	var lines []string
	for _, w := range result.Workloads {
		if strings.Contains(w.Variant.Name, " in ") {
			period := w.Grace.Period.String()
			if w.Grace.State == manifests.GraceUnknown {
				period = "unknown"
			}
			lines = append(lines, fmt.Sprintln(w.Name, period, w.Grace.Pos))
		}
	}
	return strings.Join(lines, "") + fixture.Said(result.Report)
}

func helmRelease(chart, rest string) string {
	return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: api, namespace: shop}\nspec:\n" +
		"  chart: {spec: {chart: ./charts/api, sourceRef: {kind: GitRepository, name: own}" + chart + "}}\n" + rest
}

func TestHelmRelease(t *testing.T) {
	const (
		settings = "-- cm.yaml --\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  one: '44'\n  values.yaml: |\n    pod:\n      grace: 42\n"
		inline   = "  values: {pod: {grace: 43}}\n"
	)
	for _, tc := range []struct{ chart, rest, want string }{
		{"", "", "shop-api 40s charts/api/values.yaml:1\n"},
		{"", inline + "  targetNamespace: eu\n", "eu-eu-api 43s hr.yaml:6\n"},
		{", valuesFiles: [charts/api/values.yaml, ./env/prod.yaml]", "  releaseName: x\n", "shop-x 41s env/prod.yaml:1\n"},
		{", valuesFiles: [env/other.yaml]", "-- env/other.yaml --\na: 1\n", "shop-api 7s charts/api/templates/api.yaml:11\n"},
		{", valuesFiles: [env/absent.yaml], ignoreMissingValuesFiles: true", "", "shop-api 40s charts/api/values.yaml:1\n"},
		{", valuesFiles: [env/absent.yaml]", "", "error hr.yaml:5: the release cannot be installed: env/absent.yaml cannot be read"},
		{"", "  valuesFrom: [{kind: ConfigMap, name: c}]\n" + settings, "shop-api 42s cm.yaml:8\n"},
		{"", "  valuesFrom: [{kind: ConfigMap, name: c}]\n" + inline + settings, "shop-api 43s hr.yaml:7\n"},
		{"", "  valuesFrom: [{kind: ConfigMap, name: c, valuesKey: one, targetPath: pod.grace}]\n" + inline + settings, "shop-api 44s cm.yaml:5\n"},
		{"", "  valuesFrom: [{kind: ConfigMap, name: c, valuesKey: two}]\n" + settings, "error hr.yaml:6: the release cannot be installed: the ConfigMap has no key two"},
		{"", "  valuesFrom: [{kind: ConfigMap, name: c}]\n" + settings + "    a: b: c\n", "error cm.yaml:9: invalid YAML"},
		{"", "  valuesFrom: [{kind: ConfigMap, name: absent, optional: true}]\n", "shop-api 40s charts/api/values.yaml:1\n"},
		{"", "  valuesFrom: [{kind: Secret, name: s}]\n", "shop-api unknown charts/api/values.yaml:1\nskip hr.yaml:6: the values of a Secret are not read"},
		{"", "  valuesFrom: [{kind: Secret, name: s}]\n" + inline, "shop-api 43s hr.yaml:7\nskip hr.yaml:6"},
		{"", "  valuesFrom: [{kind: Secret, name: s, targetPath: password}]\n", "shop-api 40s charts/api/values.yaml:1\n"},
		{"", "  values: {pod: {grace: '${GRACE}'}}\n", "skip hr.yaml:6: api.yaml does not render: this value is not in the repository"},
		{"", "  valuesFrom: {kind: ConfigMap}\n", "shop-api 40s charts/api/values.yaml:1\nerror hr.yaml:6: Kubernetes refuses this manifest: valuesFrom must be a list"},
		{"", "---\n{apiVersion: helm.fluxcd.io/v1, kind: HelmRelease}\n", "shop-api 40s charts/api/values.yaml:1\nskip hr.yaml:7: a HelmRelease of Flux 1 is not read"},
		{"", "  values: [a]\n", "error hr.yaml:6: the release cannot be installed: its values must be a mapping"},
		{"", "  postRenderers: [{kustomize: {patches: [{patch: 'lifecycle: {}'}]}}]\n", "skip hr.yaml:6: the release's postRenderers are not applied"},
		{"", "  chartRef: {kind: OCIRepository, name: api}\n", "skip hr.yaml:6: the chart of this release is not in the repository"},
		{", sourceRef: {kind: HelmRepository}", "", "skip hr.yaml:5: the chart of this release is not in the repository"},
	} {
		got := released(t, "-- hr.yaml --\n"+helmRelease(tc.chart, tc.rest))
		if !strings.HasPrefix(got, tc.want) || strings.HasSuffix(tc.want, "\n") && got != tc.want {
			t.Errorf("%s%s:\n got %s\nwant %s", tc.chart, tc.rest, got, tc.want)
		}
	}
}

func TestHelmReleaseInOverlays(t *testing.T) {
	got := released(t, "-- base/kustomization.yaml --\nresources: [hr.yaml]\n-- base/hr.yaml --\n"+helmRelease("", "  valuesFrom: [{kind: ConfigMap, name: c, optional: true}]\n")+`-- prod/kustomization.yaml --
resources: [../base]
patches: [{path: p.yaml}]
-- prod/p.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: api, namespace: shop}
spec: {values: {pod: {grace: 45}}}
-- staging/kustomization.yaml --
resources: [../base]
namespace: shop
configMapGenerator: [{name: c, files: [values.yaml=own.yaml]}]
configurations: [config.yaml]
-- staging/config.yaml --
nameReference: [{kind: ConfigMap, fieldSpecs: [{path: spec/valuesFrom/name, kind: HelmRelease}]}]
-- staging/own.yaml --
pod:
  grace: 46
`)
	fixture.Equal(t, "releases", got, "shop-api 45s prod/p.yaml:4\nshop-api 46s staging/own.yaml:2\n")
}

func application(spec string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: api}\nspec:\n  destination: {namespace: shop}\n" + spec
}

func TestApplication(t *testing.T) {
	source := func(helm string) string { return "  source:\n    path: charts/api\n    helm:\n" + helm }
	const text = "      values: |\n        pod:\n          grace: 42\n"
	for spec, want := range map[string]string{
		source("      releaseName: x\n"):                                                                                                      "shop-x 40s charts/api/values.yaml:1\n",
		source("      valueFiles: [../../env/prod.yaml]\n"):                                                                                   "shop-api 41s env/prod.yaml:1\n",
		source("      valueFiles: [/env/*.yaml]\n"):                                                                                           "shop-api 41s env/prod.yaml:1\n",
		source("      valueFiles: [absent.yaml]\n"):                                                                                           "error app.yaml:9: the release cannot be installed: charts/api/absent.yaml cannot be read",
		source("      valueFiles: [absent.yaml]\n      ignoreMissingValueFiles: true\n"):                                                      "shop-api 40s charts/api/values.yaml:1\n",
		source("      valueFiles: ['https://example.invalid/v']\n"):                                                                           "shop-api unknown charts/api/values.yaml:1\nskip app.yaml:9",
		source("      valueFiles: [/env/prod.yaml]\n" + text):                                                                                 "shop-api 42s app.yaml:12\n",
		source(text + "      valuesObject: {a: 1}\n"):                                                                                         "shop-api 40s charts/api/values.yaml:1\n",
		source(text + "      parameters: [{name: pod.grace, value: '43'}, {name: 'a[0]', value: 'b,c'}]\n"):                                   "shop-api 43s app.yaml:12\n",
		source(text + "        a: b: c\n"):                                                                                                    "error app.yaml:12: invalid YAML",
		"  sources:\n  - {path: charts/api, helm: {valueFiles: [$own/env/prod.yaml]}}\n  - {ref: own}\n":                                      "shop-api 41s env/prod.yaml:1\n",
		source("      releaseName: x\n") + "-- charts/api/.argocd-source-api.yaml --\nhelm: {parameters: [{name: pod.grace, value: '48'}]}\n": "shop-x 48s charts/api/.argocd-source-api.yaml:1\n",
		source("      releaseName: x\n") + "-- charts/api/.argocd-source.yaml --\na: b: c\n":                                                  "error charts/api/.argocd-source.yaml:1: invalid YAML",
		"  source: {path: env, helm: {}}\n":                                                                                                   "skip app.yaml:6: the chart of this release is not in the repository",
		"  source: {path: env, kustomize: {patches: [{patch: 'args: []'}]}}\n":                                                                "skip app.yaml:6: these patches are not applied",
		"  source:\n    path: {{ folder }}/api\n":                                                                                             "skip app.yaml:1: this manifest is another tool's template",
		"  source: {chart: api}\n":                                                                                                            "skip app.yaml:6: the chart of this release is not in the repository",
		"  source: {path: elsewhere}\n":                                                                                                       "skip app.yaml:6: the folder elsewhere that this Application deploys is not in the repository",
	} {
		got := released(t, "-- app.yaml --\n"+application(spec))
		if !strings.HasPrefix(got, want) || strings.HasSuffix(want, "\n") && got != want {
			t.Errorf("%s:\n got %s\nwant %s", spec, got, want)
		}
	}
}

const applicationSet = `-- set.yaml --
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: api}
spec:
  generators:
    - list:
        elements:
          - {env: dev, values: {grace: "11"}}
          - {env: prod, values: {grace: "12"}}
    - clusters: {}
  template:
    metadata: {name: "api-{{env}}"}
    spec:
      source:
        path: charts/api
        helm:
          values: |
            pod:
              grace: {{ values.grace }}
`

func TestApplicationSet(t *testing.T) {
	const want = "default-api-dev 11s set.yaml:8\ndefault-api-prod 12s set.yaml:9\n" +
		"skip set.yaml:10: only the list generator of an ApplicationSet is expanded, and this one is clusters"
	goTemplate := strings.NewReplacer("{{env", "{{.env", "{{ values", "{{ .values").Replace(applicationSet) + "  goTemplate: true\n"
	head, _, _ := strings.Cut(applicationSet, "values: |")
	parameters := head + "parameters: [{name: pod.grace, value: '{{values.grace}}'}]\n"
	for _, files := range []string{applicationSet, goTemplate, parameters} {
		fixture.Equal(t, files, released(t, files), want)
	}
	for action, want := range map[string]string{
		`{{- if eq .env "dev" }} 21{{ else }} 22{{ end }}`:  "default-api-dev 21s set.yaml:17\ndefault-api-prod 22s set.yaml:17\n",
		`{{ .wait | default .values.grace | lower }}`:       "default-api-dev 11s set.yaml:17\ndefault-api-prod 12s set.yaml:17\n",
		`{{ range 999999999999 }}{{ end }}`:                 "default-api-dev unknown",
		`{{ .env` + strings.Repeat(" | quote", 100) + ` }}`: "skip",
	} {
		got := released(t, strings.Replace(goTemplate, "{{ .values.grace }}", action, 1))
		fixture.Equal(t, action+": "+got, strings.HasPrefix(got, want), true)
	}
	computed := released(t, strings.Replace(goTemplate, ".values.grace", "add .values.grace 1", 1))
	fixture.Equal(t, computed, strings.Contains(computed, "default-api") || !strings.Contains(computed, "does not render"), false)
}

func TestChartThatPrintsApplications(t *testing.T) {
	got := released(t, "-- apps/Chart.yaml --\n"+metadata+"-- apps/values.yaml --\nwait: 47\n-- apps/values-eu.yaml --\nregion: eu\n-- apps/templates/api.yaml --\n"+
		application("  source: {path: charts/api, helm: {valuesObject: {pod: {grace: {{ .Values.wait }} }}}}\n"))
	fixture.Equal(t, "releases", got, "shop-api 47s apps/values.yaml:1\n")
}

func TestBaseThatIsDeployedIsJudged(t *testing.T) {
	result := read(t, fixture.New("-- base/kustomization.yaml --\nresources: [web.yaml]\n-- base/web.yaml --\n"+served("web")+
		"-- prod/kustomization.yaml --\nresources: [../base]\n-- app.yaml --\n"+application("  source: {path: base}\n")))
	fixture.Equal(t, "workloads", len(result.Workloads), 2)
}

func TestMistypedReleaseIsAnError(t *testing.T) {
	for old, text := range map[string]string{"kind: HelmRelease": "kind: helmRelease", "spec:\n": "spec:\n\t"} {
		got := released(t, "-- hr.yaml --\n"+strings.Replace(helmRelease("", ""), old, text, 1))
		fixture.Equal(t, text+": "+got, strings.HasPrefix(got, "error hr.yaml:"), true)
	}
}

func TestPatchesOfAFluxKustomizationAreASkip(t *testing.T) {
	const start = "-- c/p.yaml --\nlifecycle: {}\n-- ks.yaml --\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec:\n  path: ./env\n"
	for rest, want := range map[string]string{
		"  patches: [{patch: '[{op: add, path: /spec/values/pod, value: {}}]'}]\n": "skip ks.yaml:5: these patches are not applied, and may change how pods stop",
		"  patches: [{patch: '[{op: add, path: /spec/interval, value: 1m}]'}]\n":   "",
		"  components: [../c]\n": "skip ks.yaml:5: this component is not applied, and may change how pods stop",
	} {
		fixture.Equal(t, rest, released(t, start+rest), want)
	}
}

func TestExcludedFilesAddNoVariant(t *testing.T) {
	repo := fixture.New(releasedChart, "-- charts/api/values-old.yaml --\n-- old.yaml --\n"+helmRelease("", "")+"-- new.yaml --\n"+helmRelease("", ""))
	result, err := sources.Read(t.Context(), sources.Input{FS: repo, Files: repo.Names(), Excluded: func(name string) bool { return strings.Contains(name, "old") }})
	if err != nil {
		t.Fatal(err)
	}
	got := ""
	for _, w := range result.Workloads {
		got += w.Variant.Name + "; "
	}
	fixture.Equal(t, "variants", got, "values.yaml; HelmRelease api in new.yaml; ")
}

func TestNoFixForValuesThatTwoChartsAreGiven(t *testing.T) {
	for chart, fixable := range map[string]bool{"charts/api": true, "charts/other": false} {
		repo := fixture.New(releasedChart, "-- charts/other/Chart.yaml --\n"+metadata,
			"-- a.yaml --\n"+application("  source: {path: charts/api, helm: {valueFiles: [/env/prod.yaml]}}\n"),
			"-- b.yaml --\n"+application("  source: {path: "+chart+", helm: {valueFiles: [/env/prod.yaml]}}\n"))
		fixture.Equal(t, chart, read(t, repo).Workloads[1].SetGrace(time.Minute) != nil, fixable)
	}
}

func TestNoFixForAValueThatAParentChartUses(t *testing.T) {
	for value, fixable := range map[string]bool{".Values.shop.pod.grace": false, ".Values.timeout": true} {
		repo := fixture.New(releasedChart, "-- parent/Chart.yaml --\n"+strings.Replace(metadata, "shop", "parent", 1)+
			"dependencies: [{name: shop, version: 1.0.0, repository: 'file://../charts/api'}]\n"+
			"-- parent/templates/route.yaml --\napiVersion: example.com/v1\nkind: Route\ntimeout: {{ "+value+" }}\n")
		workloads := read(t, repo).Workloads
		fixture.Equal(t, "workloads", len(workloads), 2)
		fixture.Equal(t, value, workloads[0].SetGrace(time.Minute) != nil, fixable)
	}
}

func TestReleaseOnStandardInputIsASkip(t *testing.T) {
	result, err := sources.Read(t.Context(), sources.Input{Stdin: strings.NewReader(helmRelease("", ""))})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Says(t, result.Report, "skip <stdin>:1: what this HelmRelease deploys is not rendered")
}
