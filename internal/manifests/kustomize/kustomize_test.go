package kustomize_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
	"github.com/gracelint/gracelint/internal/manifests/kustomize"
)

const grace = "terminationGracePeriodSeconds"

var base = "-- base/kustomization.yaml --\nresources: [web.yaml]\n-- base/web.yaml --\n" + fixture.Deployment("web", grace+`: 45
containers:
  - name: proxy
    image: proxy
  - name: app
    image: shop/app:1
    envFrom: [{configMapRef: {name: conf}}]
    lifecycle:
      preStop:
        exec:
          command: [sleep, "5"]`) + "---\n" + fixture.Service("web")

// overlay returns a repository whose prod overlay builds on base, and has the given lines and files.
func overlay(rest string) fixture.Repo {
	return fixture.New(base, "-- prod/kustomization.yaml --\nresources: [../base]\n"+rest)
}

func noneExcluded(string) bool { return false }

func build(t *testing.T, repo fixture.Repo) manifests.Reading {
	t.Helper()
	var all manifests.Reading
	found := kustomize.Find(t.Context(), repo.FS(t), repo.Names())
	for _, dir := range found.Overlays(noneExcluded) {
		all.Add(found.Read(t.Context(), dir))
	}
	manifests.LockOverridden(all.Workloads)
	return all
}

func only(t *testing.T, repo fixture.Repo) *manifests.Workload {
	t.Helper()
	reading := build(t, repo)
	fixture.Says(t, reading.Report)
	if len(reading.Workloads) != 1 {
		t.Fatalf("got %d workloads, want 1", len(reading.Workloads))
	}
	return reading.Workloads[0]
}

func app(w *manifests.Workload) *manifests.Container {
	if w.Containers[0].Name == "app" {
		return w.Containers[0]
	}
	return w.Containers[1]
}

func strategic(podSpec string) string {
	return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {" + podSpec + "}}}}\n"
}

func TestGraceIsTracedToTheLineThatSetsIt(t *testing.T) {
	const op = "- op: replace\n  path: /spec/template/spec/" + grace + "\n  value: 10\n"
	patch := "-- prod/p.yaml --\n" + strategic(grace+": 10")
	const inPatch = "prod/p.yaml: " + grace + ": 10}}}}"
	for name, tc := range map[string]struct {
		rest, want string
		fixable    bool
	}{
		"no patch":   {"namePrefix: a-\ncommonLabels: {env: prod}\n", "base/web.yaml: " + grace + ": 45", true},
		"strategic":  {"patches: [{path: p.yaml}]\n" + patch, inPatch, true},
		"deprecated": {"patchesStrategicMerge: [p.yaml]\n" + patch, inPatch, true},
		"bare path":  {"patches: [p.yaml]\n" + patch, inPatch, true},
		"last wins":  {"patches: [{path: q.yaml}, {path: p.yaml}]\n" + patch + "-- prod/q.yaml --\n" + strategic(grace+": 10"), inPatch, true},
		"not its target": {"patches: [{path: p.yaml, target: {labelSelector: a=b}}]\n-- prod/p.yaml --\n" + strategic(grace+": 45"),
			"base/web.yaml: " + grace + ": 45", true},
		"JSON":   {"namePrefix: a-\npatchesJson6902: [{path: p.yaml, target: {name: a-web, kind: Deployment}}]\n-- prod/p.yaml --\n" + op, "prod/p.yaml: value: 10", true},
		"inline": {"patches:\n- target: {kind: Deployment}\n  patch: |-\n    " + strings.ReplaceAll(op, "\n", "\n    ") + "\n", "prod/kustomization.yaml: value: 10", true},
		"quoted": {"patches:\n- target: {kind: Deployment}\n  patch: " + fmt.Sprintf("%q\n", op), "prod/kustomization.yaml: " + fmt.Sprintf("%q", op), false},
		"component": {"components: [../fast]\n-- fast/kustomization.yaml --\nkind: Component\npatches: [{path: p.yaml}]\n-- fast/p.yaml --\n" + strategic(grace+": 10"),
			"fast/p.yaml: " + grace + ": 10}}}}", true},
		"transformer": {"transformers: [t.yaml]\n-- prod/t.yaml --\n{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, path: p.yaml}\n" + patch, inPatch, true},
		"replacement": {"replacements:\n- sourceValue: '10'\n  targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec." + grace + "]}]\n",
			"prod/kustomization.yaml: sourceValue: '10'", false},
		"removed": {"patches: [{path: p.yaml}]\n-- prod/p.yaml --\n" + strategic(grace+": null"), "base/web.yaml: name: web", false},
	} {
		t.Run(name, func(t *testing.T) {
			repo := overlay(tc.rest)
			w := only(t, repo)
			fixture.Equal(t, "place", repo.At(w.Grace.Pos), tc.want)
			fixture.Equal(t, "declared name and variant", w.DeclaredName+" "+w.Variant.Name, "web prod")
			fix := w.SetGrace(time.Minute)
			if fixture.Equal(t, "fixable", fix != nil, tc.fixable); fix != nil {
				repo.Apply(t, fix)
				fixture.Equal(t, "period after the fix", only(t, repo).Grace.Period, time.Minute)
			}
		})
	}
}

func TestPatchesOfContainers(t *testing.T) {
	// The strategic patch moves app to the front, where the JSON patch finds it.
	repo := overlay(`images: [{name: shop/app, newName: registry/app, newTag: "2"}]
patches:
- path: p.yaml
- target: {kind: Deployment}
  patch: |
    - {op: replace, path: /spec/template/spec/containers/0/lifecycle/preStop/exec/command/1, value: "60"}
-- staging/kustomization.yaml --
resources: [../base]
-- prod/p.yaml --
` + strategic("containers: [{name: app, args: [serve]}]"))
	workloads := build(t, repo).Workloads
	c := app(workloads[0])
	fixture.Equal(t, "container", repo.At(c.Pos), "base/web.yaml: name: app")
	fixture.Equal(t, "image", c.DeclaredImage+" "+c.Image.Text, "shop/app:1 registry/app:2")
	fixture.Equal(t, "args", repo.At(c.Args.Words[0].Pos), "prod/p.yaml: serve]}]}}}}")
	fixture.Equal(t, "the hook's length", repo.At(c.PreStop.Command[1].Pos), `prod/kustomization.yaml: "60"}`)
	fixture.Equal(t, "a fix of the base's hook, which prod patches", app(workloads[1]).PreStop.UseSleepAction(time.Second), nil)
}

func TestGenerators(t *testing.T) {
	repo := fixture.New(base, `-- base/kustomization.yaml --
resources: [web.yaml]
configMapGenerator: [{name: conf, literals: [A="1s", B=1s], files: [D=d.txt]}]
secretGenerator: [{name: keys, literals: [KEY=hunter2], envs: [absent.env]}]
-- base/d.txt --
`+"\u0080\x7f"+`
-- prod/kustomization.yaml --
resources: [../base]
namePrefix: prod-
configMapGenerator: [{name: conf, behavior: merge, envs: [prod.env]}]
replacements:
- source: {kind: Secret, name: keys, fieldPath: data.KEY}
  targets: [{select: {kind: ConfigMap}, fieldPaths: [data.C], options: {create: true}}]
-- prod/prod.env --
# comment
B=2s
`)
	c := app(only(t, repo))
	fixture.Equal(t, "A", c.Env["A"].Text+" "+c.Env["A"].Pos.String(), "1s base/kustomization.yaml:2")
	fixture.Equal(t, "B", c.Env["B"].Text+" "+c.Env["B"].Pos.String(), "2s prod/prod.env:2")
	fixture.Equal(t, "C is unknown", c.Env["C"].Unknown && !strings.Contains(c.Env["C"].Text, "hunter2"), true)
	fixture.Equal(t, "incomplete", c.EnvIncomplete, false)

	delete(repo.MapFS, "prod/prod.env")
	repo.Put(".gitignore", "prod/prod.env")
	reading := build(t, repo)
	fixture.Says(t, reading.Report, "skip prod/kustomization.yaml:3: prod/prod.env is not in the repository")
	fixture.Equal(t, "incomplete without the file", app(reading.Workloads[0]).EnvIncomplete, true)
}

func TestWhatCannotBeBuiltIsSaid(t *testing.T) {
	elsewhere := "-- prod/p.yaml --\n" + strings.Replace(strategic(grace+": 1"), "web", "elsewhere", 1)
	var copies, fan strings.Builder
	for i := range 40 {
		fmt.Fprintf(&copies, "- {op: copy, from: /spec, path: /spec/x%d}\n", i)
	}
	for i := range 20 {
		fmt.Fprintf(&fan, "-- c%d/kustomization.yaml --\nkind: Component\ncomponents: [../c%[2]d, ../c%[2]d]\n", i, i+1)
	}
	for _, tc := range []struct {
		rest, want string
		workloads  int
	}{
		{"bases: ['https://token@example.invalid/a//b?ref=v1']\npatches: [{path: p.yaml}]\nconfigMapGenerator: [{name: x, behavior: merge}]\n" + elsewhere,
			"skip prod/kustomization.yaml:2: https://example.invalid/a//b is remote", 1},
		{"bases: [../../up, absent.yaml]\n", "../../up is outside the repository", 1},
		{"helmCharts: [{name: x}]\n", "by running helm", 1},
		{"generators: [g.yaml]\n-- prod/g.yaml --\n{apiVersion: viaduct.ai/v1, kind: ksops}\n", "the plugin ksops is not run", 1},
		{"bases: [t.yaml]\n-- prod/t.yaml --\n{{ if x }}\na: b\n", "skip prod/t.yaml: this file is another tool's template", 1},
		{"bases: [bomb.yaml]\n-- prod/bomb.yaml --\n" + fixture.AliasBomb(), "skip prod/bomb.yaml:1: with its aliases expanded", 1},
		{"bases: [twice.yaml]\n-- prod/twice.yaml --\na: 1\na: 2\n", `error prod/twice.yaml:2: invalid YAML: key "a" is defined twice`, 1},
		{"patches: [{path: absent.yaml}]\n", "prod/absent.yaml is not in the repository", 0},
		{"components: [git@example.invalid:a/b]\n", "is remote", 0},
		{"patches: [{path: p.yaml}]\n" + elsewhere, "error prod/kustomization.yaml:1: Kustomize cannot build the overlay: no resource matches strategic merge patch", 0},
		{"resource: []\n", `error prod/kustomization.yaml:1: invalid kustomization: unknown field "resource"`, 0},
		{"bases: [.]\n", "error prod/kustomization.yaml:1: the kustomization includes itself", 0},
		{"-- base/kustomization.yaml --\nresources: [web.yaml, ../prod]\n", "the kustomization includes itself", 0},
		{"patches: [{path: p.yaml, target: {kind: Deployment}}]\n-- prod/p.yaml --\n" + copies.String(), "could grow past the limit", 0},
		{"replacements:\n" + strings.Repeat("- {source: {kind: Deployment, fieldPath: spec}, targets: [{select: {}, fieldPaths: [spec.x]}]}\n", 40), "could grow past the limit", 0},
		{"components: [../c0]\n" + fan.String() + "-- c20/kustomization.yaml --\nkind: Component\n", "more kustomizations than the limit", 0},
	} {
		reading := build(t, overlay(tc.rest))
		fixture.Says(t, reading.Report, tc.want)
		fixture.Equal(t, tc.want+": workloads", len(reading.Workloads), tc.workloads)
	}
}

func TestFluxKustomizationIsNone(t *testing.T) {
	repo := fixture.New("-- kustomization.yaml --\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: {path: ./apps}\n")
	fixture.Equal(t, "overlays", len(kustomize.Find(t.Context(), repo, repo.Names()).Overlays(noneExcluded)), 0)
}

// A large overlay is built in shards, which must not show.
func TestLargeOverlay(t *testing.T) {
	const count = 45
	var all strings.Builder
	for i := range count {
		name := fmt.Sprint("app", i)
		all.WriteString(fixture.Deployment(name, fixture.Container+"    envFrom: [{configMapRef: {name: conf}}]") + "---\n" + fixture.Service(name) + "---\n")
	}
	for _, target := range []string{"app7", "a-app7"} {
		repo := overlay("patches: [{path: p.yaml}]\n-- prod/p.yaml --\n" + strings.Replace(strategic(grace+": 7"), "web", target, 1))
		repo.Put("base/kustomization.yaml", "resources: [web.yaml]\nnamePrefix: a-\nconfigMapGenerator: [{name: conf, literals: [A=1]}]\n")
		repo.Put("base/web.yaml", all.String())
		reading := build(t, repo)
		fixture.Says(t, reading.Report)
		fixture.Equal(t, "workloads", len(reading.Workloads), count)
		for _, w := range reading.Workloads {
			c := w.Containers[0]
			fixture.Equal(t, w.Name, fmt.Sprint(w.Grace.State == manifests.GraceSet, len(c.Services), c.Env["A"].Text), fmt.Sprint(w.Name == "a-app7", 1, "1"))
		}
	}
}

func TestWhichKustomizationsAreJudged(t *testing.T) {
	// Each folder builds on the one before it.
	for chain, want := range map[string]string{
		"base overlays/prod overlays/prod-canary":         "overlays/prod overlays/prod-canary",
		"base overlays/eu overlays/eu-large":              "overlays/eu overlays/eu-large",
		"k8s/app k8s/production k8s/staging":              "k8s/production k8s/staging",
		"deploy deploy/canary":                            "deploy deploy/canary",
		"base overlays/canary":                            "overlays/canary",
		"base/core base/meshed overlays/prod":             "overlays/prod",
		"base overlays/common overlays/eu":                "overlays/eu",
		"base overlays/prod-base overlays/prod-eu":        "overlays/prod-eu",
		"base overlays/meshed overlays/prod":              "overlays/prod",
		"apps/base/web apps/prod/web apps/prod":           "apps/prod",
		"config/manager config/default":                   "config/default",
		"base overlays/prod/base overlays/prod/eu-west-1": "overlays/prod/eu-west-1",
	} {
		repo, below := fixture.New(), ""
		for dir := range strings.FieldsSeq(chain) {
			repo.Put(dir+"/kustomization.yaml", "resources: ["+below+"]")
			if below != "" {
				repo.Put(dir+"/kustomization.yaml", "resources: ["+strings.Repeat("../", strings.Count(dir, "/")+1)+below+"]")
			}
			below = dir
		}
		fixture.Equal(t, chain, strings.Join(kustomize.Find(t.Context(), repo, repo.Names()).Overlays(noneExcluded), " "), want)
	}
}

func TestWhatKustomizeOrKubernetesRefusesIsAnError(t *testing.T) {
	other := func(old, text string) string {
		return "bases: [o.yaml]\n-- prod/o.yaml --\n" + strings.Replace(fixture.Deployment("other", fixture.Container), old, text, 1)
	}
	patch := func(old, text string) string {
		return "patches: [{path: p.yaml}]\n-- prod/p.yaml --\n" + strings.Replace(strategic(grace+": 1"), old, text, 1)
	}
	for rest, want := range map[string]string{
		"bases: [../bsae]\n":                                                        "error prod/kustomization.yaml:2: Kustomize cannot build the overlay: bsae is not in the repository",
		"bases: [../empty]\n-- empty/a.txt --\n":                                    "error prod/kustomization.yaml:2: Kustomize cannot build the overlay: empty has no kustomization",
		"bases: [../e]\n-- e/kustomization.yaml --\nresources:\n":                   "error prod/kustomization.yaml:2: Kustomize cannot build the overlay: e/kustomization.yaml is empty",
		"patchesStrategicMerge: [p.yml]\n":                                          "error prod/kustomization.yaml:2",
		"components: [../c]\n":                                                      "error prod/kustomization.yaml:2",
		"kind: kustomization\n":                                                     "error prod/kustomization.yaml:1: invalid kustomization: kind should be",
		"apiVersion: kustomize.config.k8s/v1beta1\n":                                "error prod/kustomization.yaml:1: invalid kustomization: apiVersion for",
		"-- prod/kustomization.yml --\n":                                            "error prod/kustomization.yaml:1: Kustomize refuses a folder with two",
		other("Deployment", "deployment"):                                           "error prod/o.yaml:2: Kubernetes refuses this manifest: its kind must be written Deployment",
		other("Deployment", "Deploymnet"):                                           "error prod/o.yaml:2: Kubernetes refuses this manifest: apps/v1 has no such kind",
		other("apps/v1", "app/v1"):                                                  "error prod/o.yaml:1: Kubernetes refuses this manifest: the apiVersion of a Deployment is apps/v1",
		other("kind", "Kind"):                                                       "error prod/o.yaml:1: Kustomize cannot build the overlay: this object has no kind",
		patch("Deployment", "deployment"):                                           "error prod/kustomization.yaml:1: Kustomize cannot build the overlay: no resource matches",
		patch("apps/v1", "v1"):                                                      "error prod/kustomization.yaml:1: Kustomize cannot build the overlay: no resource matches",
		patch("Deployment", "Deploymnet"):                                           "error prod/p.yaml:1",
		"bases: [s.yaml]\n-- .gitignore --\nprod/s.yaml\n":                          "skip prod/kustomization.yaml:2",
		"bases: [../up/base]\n-- .gitmodules --\n[submodule \"up\"]\n\tpath = up\n": "skip prod/kustomization.yaml:2",
	} {
		fixture.Says(t, build(t, overlay(rest)).Report, want)
	}
}

func TestJSONPatchesRunBeforeImagesAndReplacements(t *testing.T) {
	const steps = `images: [{name: shop/other, newTag: "2"}]
patchesJson6902:
- target: {kind: Deployment, name: web}
  patch: '[{op: add, path: /metadata/labels, value: {wait: "50"}}, {op: replace, path: /spec/template/spec/containers/1/image, value: shop/other}]'
replacements:
- source: {kind: Deployment, fieldPath: metadata.labels.wait}
  targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.` + grace + "]}]\n"
	for _, rest := range []string{steps, "components: [../c]\n-- c/kustomization.yaml --\nkind: Component\n" + steps} {
		w := only(t, overlay(rest))
		fixture.Equal(t, "image and period", fmt.Sprint(app(w).Image.Text, " ", w.Grace.Period), "shop/other:2 50s")
	}
}

func TestVars(t *testing.T) {
	repo := overlay(`namePrefix: a-
configMapGenerator: [{name: conf, literals: [drain=45s]}]
secretGenerator: [{name: keys, literals: [k=hunter2]}]
vars:
- {name: DRAIN, objref: {kind: ConfigMap, name: conf}, fieldref: {fieldPath: data.drain}}
- {name: HOST, objref: {kind: Service, name: web}}
- {name: PORT, objref: {kind: Service, name: web}, fieldref: {fieldpath: "spec.ports[0].port"}}
- {name: KEY, objref: {kind: Secret, name: keys}, fieldref: {fieldpath: data.k}}
patches: [{path: p.yaml}]
-- prod/p.yaml --
` + strategic("containers: [{name: app, args: [$(DRAIN), '$(HOST):$(PORT)', $(KEY)], workingDir: $(HOST)}]"))
	c := app(only(t, repo))
	words := c.Args.Words
	fixture.Equal(t, "words", fmt.Sprintln(words[0].Text, words[1].Text, words[2].Unknown, c.WorkingDir), "45s a-web:80 true $(HOST)\n")
	fixture.Equal(t, "place", repo.At(words[0].Pos), "prod/kustomization.yaml: drain=45s]}]")
}

func TestNoFixForAFieldThatAnyOverlayCopies(t *testing.T) {
	for fieldPath, fixable := range map[string]bool{"spec.template.spec." + grace: false, "spec.template.spec.containers.[name=app].image": true} {
		repo := overlay("-- staging/kustomization.yaml --\nresources: [../base]\nreplacements:\n" +
			"- source: {kind: Deployment, name: web, fieldPath: '" + fieldPath + "'}\n  targets: [{select: {kind: Route}, fieldPaths: [spec.timeout]}]\n")
		for _, w := range build(t, repo).Workloads {
			fixture.Equal(t, fieldPath+" in "+w.Variant.Name, w.SetGrace(time.Minute) != nil, fixable)
		}
	}
}

func TestExcludedOverlayHidesNoOther(t *testing.T) {
	repo := fixture.New(base, "-- main/kustomization.yaml --\nresources: [../base]\n-- next/kustomization.yaml --\nresources: [../main]\n")
	found := kustomize.Find(t.Context(), repo, repo.Names())
	for excluded, want := range map[string]string{"none": "next", "next": "main next", "main": "next"} {
		got := found.Overlays(func(name string) bool { return strings.HasPrefix(name, excluded+"/") })
		fixture.Equal(t, excluded, strings.Join(got, " "), want)
	}
}

func TestRemovedKeysAreGone(t *testing.T) {
	c := app(only(t, overlay(`configMapGenerator: [{name: conf, literals: [A=1, B=2]}]
patches:
- target: {kind: Service}
  patch: '[{op: add, path: /spec/selector/old, value: x}, {op: remove, path: /spec/selector/old}]'
- target: {kind: Deployment}
  patch: '[{op: add, path: /spec/template/spec/containers/1/ports, value: [{containerPort: 80}]}]'
- target: {kind: ConfigMap}
  patch: '[{op: remove, path: /data/A}]'
`)))
	fixture.Equal(t, "Services and variables", fmt.Sprint(len(c.Services), len(c.Env)), "1 1")
}

func TestRunningOutOfTimeIsAnError(t *testing.T) {
	repo := overlay("")
	ctx, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	reading := kustomize.Find(t.Context(), repo, repo.Names()).Read(ctx, "prod")
	fixture.Says(t, reading.Report, "error prod/kustomization.yaml:1: building the overlay takes longer than the limit")
}
