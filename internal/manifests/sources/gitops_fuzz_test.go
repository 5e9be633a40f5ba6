package sources_test

import (
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// fullReleases use every field that is read.
var fullReleases = []string{
	helmRelease(", valuesFiles: [env/prod.yaml], valuesFile: env/prod.yaml, ignoreMissingValuesFiles: true", `  releaseName: a
  values: {pod: {grace: 5}}
  postRenderers: [{kustomize: {}}]
  valuesFrom: [{kind: ConfigMap, name: c, valuesKey: k}, {kind: Secret, name: s, targetPath: "a[1].b"}]
`),
	application(`  sources:
  - path: charts/api
    helm: {valueFiles: [$own/env/*.yaml], values: "pod: {}", parameters: [{name: pod.grace, value: "5"}], fileParameters: [{name: f}]}
  - {ref: own, path: env, kustomize: {patches: [], components: [a]}}
`),
	`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
spec:
  goTemplate: true
  generators: [{list: {elements: [{a: {b: 1}}], template: {spec: {project: ""}}}}, {git: {}}]
  template:
    metadata: {name: "{{ .a.b }}"}
    spec: {source: {path: charts/api, helm: {valuesObject: {pod: {grace: "{{ if .a }}{{ .a.b | default 5 }}{{ end }}"}}}}}
`,
	"apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: {path: env, patches: [{patch: a}], components: [b]}\n",
}

func readsWithoutCrash(t *testing.T, release string) {
	t.Helper()
	repo := fixture.New(releasedChart, "-- cm.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: 'a: 1'}}\n")
	repo.Put("release.yaml", release)
	if said := fixture.Said(read(t, repo).Report); strings.Contains(said, "internal error") {
		t.Errorf("%s\n%s", release, said)
	}
}

func TestEachFieldOfAReleaseMayHaveAnyType(t *testing.T) {
	wrong := []yamltree.Node{{}, {Kind: yamltree.List, Items: []*yamltree.Node{{}}}, {Kind: yamltree.Map}, {Kind: yamltree.String, Text: "../${A}"}}
	for _, release := range fullReleases {
		file, err := yamltree.NewFile("release.yaml", []byte(release))
		must(t, err)
		docs, err := file.Parse(yamltree.Kubectl)
		must(t, err)
		for target, count := 0, 1; target < count; target++ {
			for _, value := range wrong {
				count = 0
				data, err := docs[0].Rewrite(func(_ string, n *yamltree.Node) {
					if count == target {
						*n = value
					}
					count++
				}).Encode()
				must(t, err)
				readsWithoutCrash(t, string(data))
			}
		}
	}
}

func FuzzRelease(f *testing.F) {
	for _, release := range fullReleases {
		f.Add(release)
	}
	f.Fuzz(readsWithoutCrash)
}
