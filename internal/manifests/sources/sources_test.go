package sources_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
	"github.com/gracelint/gracelint/internal/manifests/sources"
)

const metadata = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"

func read(tb testing.TB, repo fixture.Repo) sources.Result {
	tb.Helper()
	result, err := sources.Read(tb.Context(), sources.Input{FS: repo, Files: repo.Names()})
	if err != nil {
		tb.Fatal(err)
	}
	return result
}

// served returns a Deployment that has one finding, and its Service.
func served(name string) string {
	return fixture.Deployment(name, strings.Replace(fixture.Container, "name: app", "prestop: {}\n    name: app", 1)) + "---\n" + fixture.Service(name)
}

func TestEachFileHasOneReader(t *testing.T) {
	repo := fixture.New(
		"-- chart/Chart.yaml --\n"+metadata+"-- chart/values-prod.yaml --\n-- chart/templates/web.yaml --\n"+served("helm"),
		"-- base/kustomization.yaml --\nresources: [web.yaml]\n-- base/web.yaml --\n"+served("overlaid"),
		"-- base/unlisted-patch.yaml --\n"+strings.Replace(served("patch"), "  selector: {matchLabels: {app: patch}}\n", "", 1),
		"-- a/kustomization.yaml --\nresources: [../base]\nnamePrefix: a-\n-- b/kustomization.yml --\nresources: [../base]\n",
		"-- k8s/web.YML --\n"+served("plain")+"-- k8s/web.txt --\n"+served("text"),
		"-- compose.yaml --\nservices: {composed: {image: x}}\n-- package.json --\n{\n",
	)
	result := read(t, repo)
	fixture.Says(t, result.Report)
	var names, findings []string
	for _, w := range result.Workloads {
		names = append(names, w.Name)
	}
	fixture.Equal(t, "workloads", strings.Join(names, " "), "helm helm a-overlaid overlaid plain composed")
	for _, f := range result.Findings {
		_, holds, _ := strings.Cut(f.Message, "(")
		findings = append(findings, f.Pos.String()+" "+holds)
	}
	fixture.Equal(t, "findings", strings.Join(findings, "; "),
		"base/web.yaml:12 in a and b); chart/templates/web.yaml:12 with values-prod.yaml or values.yaml); k8s/web.YML:12 ")
	fixture.Equal(t, "a template took part", slices.Contains(result.Files, "chart/templates/web.yaml"), true)
}

func TestPlainFoldersKeepToThemselves(t *testing.T) {
	deployment := fixture.Deployment("web", fixture.Container+"    envFrom: [{configMapRef: {name: conf}}]")
	const conf = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf}\ndata: {A: %s}\n"
	result := read(t, fixture.New(
		"-- a/web.yaml --\n"+deployment+"-- a/config/conf.yaml --\n"+fmt.Sprintf(conf, "a")+"-- a/net/service.yaml --\n"+fixture.Service("web"),
		"-- b/web.yaml --\n"+deployment+"-- b/conf.yaml --\n"+fmt.Sprintf(conf, "b"),
		"-- c/web.yaml --\n"+deployment,
	))
	got := ""
	for _, w := range result.Workloads {
		c := w.Containers[0]
		got += fmt.Sprintf("%q %d %t; ", c.Env["A"].Text, len(c.Services), c.EnvIncomplete)
	}
	fixture.Equal(t, "containers", got, `"a" 1 false; "b" 0 false; "" 0 true; `)
}

func TestStandardInput(t *testing.T) {
	repo := fixture.New("-- web.yaml --\n" + served("unread"))
	result, err := sources.Read(t.Context(), sources.Input{FS: repo, Files: repo.Names(), Stdin: strings.NewReader(served("web") + "---\nError: [\n")})
	if err != nil {
		t.Fatal(err)
	}
	fixture.Says(t, result.Report, "error <stdin>:23: invalid YAML")
	fixture.Equal(t, "workloads", len(result.Workloads), 1)
	fixture.Equal(t, "place", result.Findings[0].Pos, finding.Position{File: manifests.StandardInput, Line: 12, Column: 11})
	fixture.Equal(t, "fix", result.Workloads[0].SetGrace(time.Minute), nil)
}

func TestJunkIsNamed(t *testing.T) {
	result := read(t, fixture.New("-- junk.yaml --\n\x00\xff\n-- web.yaml --\n"+served("web")))
	fixture.Says(t, result.Report, "skip junk.yaml: the file is not text")
	fixture.Equal(t, "findings", len(result.Findings), 1)
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	repo := fixture.New("-- web.yaml --\n" + served("web"))
	_, err := sources.Read(ctx, sources.Input{FS: repo, Files: repo.Names()})
	fixture.Equal(t, "canceled", errors.Is(err, context.Canceled), true)
}

func TestNothingLeavesAndNothingRuns(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	bin := t.TempDir()
	marker := filepath.Join(bin, "ran")
	for _, name := range []string{"git", "helm", "docker", "plugin"} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n: > '"+marker+"'\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)

	function := `metadata: {name: f, annotations: {config.kubernetes.io/function: "exec: {path: '` + filepath.ToSlash(bin) + `/plugin'}"}}`
	repo := fixture.New(`-- chart/Chart.yaml --
`+metadata+`dependencies: [{name: db, version: 1.0.0, repository: URL}]
-- chart/values.schema.json --
{"$ref": "URL/schema.json"}
-- chart/templates/web.yaml --
# {{ lookup "v1" "Pod" "" "" }} {{ getHostByName "localhost" }} {{ .Files.Get "x" }}
`+served("helm")+`-- compose.yaml --
include: [URL/compose.yaml, URL/repo.git]
services:
  a: {extends: {file: URL/base.yaml, service: a}}
  b: {build: URL/repo.git, env_file: URL/env}
`, "-- web.yaml --\n"+served("web"))
	for i, lines := range []string{
		"bases: [URL/a.yaml, 'URL/org/repo//base?ref=v1', 'git::URL/org/repo', 'file://" + filepath.ToSlash(bin) + "']",
		"components: [URL/org/repo]", "crds: [URL/crd.yaml]", "configurations: [URL/c.yaml]", "openapi: {path: URL/schema.json}",
		"patches: [{path: URL/p.yaml}]", "PATCHES: [{PATH: URL/p.yaml}]", "patchesStrategicMerge: [URL/p.yaml]",
		"patchesJson6902: [{path: URL/p.yaml, target: {name: web}}]", "replacements: [{path: URL/r.yaml}]",
		"replacements: [{Path: URL/r.yaml, targets: [{select: {}}]}]",
		"configMapGenerator: [{name: c, files: [k=URL/f], envs: [URL/e]}]", "secretGenerator: [{name: s, files: [URL/f]}]",
		"generators: [URL/g.yaml]", "transformers: [URL/t.yaml]", "validators: [URL/v.yaml]", "helmCharts: [{name: c, repo: URL}]",
		"transformers:\n- |\n  {apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: URL/p.yaml}",
		"transformers:\n- |\n  {apiVersion: builtin, kind: ValueAddTransformer, metadata: {name: p}, targetFilePath: URL/p.yaml}",
		"generators:\n- |\n  {apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: p}, files: [URL/f]}",
		"generators:\n- |\n  {apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: p}, name: c, repo: URL}",
		"transformers:\n- |\n  {apiVersion: example.com/v1, kind: F, " + function + "}",
		"transformers:\n- |\n  {apiVersion: builtin, kind: LabelTransformer, " + function + "}",
	} {
		repo.Put(fmt.Sprintf("k%d/kustomization.yaml", i), "resources: [../web.yaml]\n"+lines+"\n")
	}
	for _, name := range repo.Names() {
		repo.Put(name, strings.ReplaceAll(repo.Text(name), "URL", server.URL))
	}

	result := read(t, repo)
	fixture.Says(t, result.Report, "skip k0/kustomization.yaml:2: "+server.URL+"/a.yaml is remote", "dependency db", "skip compose.yaml:1")
	fixture.Equal(t, "the chart is still checked", result.Workloads[0].Name, "helm")
	fixture.Equal(t, "requests", requests.Load(), 0)
	_, err := os.Stat(marker)
	fixture.Equal(t, "no program ran", errors.Is(err, os.ErrNotExist), true)
}

func TestLibrariesStayQuiet(t *testing.T) {
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	defer logrus.SetOutput(logrus.StandardLogger().Out)
	log.SetOutput(&logged)
	logrus.SetOutput(&logged)
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer func(old *os.File) { os.Stderr = old }(os.Stderr)
	os.Stderr = stderr

	result := read(t, fixture.New(
		"-- chart/Chart.yaml --\n"+metadata+"-- chart/requirements.yaml --\n-- chart/values.yaml --\na: {b: 1}\n-- chart/values-x.yaml --\na: 1\n",
		"-- base/kustomization.yaml --\nresources: [web.yaml]\n-- base/web.yaml --\n"+served("web"),
		"-- k/kustomization.yaml --\nbases: [../base]\ncommonLabels: {a: b}\nvars: [{name: V, objref: {kind: Service, name: web}}]\n",
		"-- compose.yaml --\nservices: {a: {image: '${A:-x}$A'}}\n",
	))
	fixture.Says(t, result.Report)
	if err := stderr.Close(); err != nil {
		t.Fatal(err)
	}
	written, err := os.ReadFile(stderr.Name())
	if err != nil {
		t.Fatal(err)
	}
	fixture.Equal(t, "printed", logged.String()+string(written), "")
	fixture.Equal[any](t, "the logger afterwards", log.Writer(), &logged)
}

func TestNoSecretIsShown(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nstringData: {A: hunter2}\n"
	result := read(t, fixture.New(
		"-- nameless/kustomization.yaml --\nresources: [s.yaml]\n-- nameless/s.yaml --\n"+secret,
		"-- patched/kustomization.yaml --\npatches: [{path: s.yaml}]\n-- patched/s.yaml --\n"+secret+"metadata: {name: absent}\n",
		"-- literal/kustomization.yaml --\nsecretGenerator: [{name: s, literals: [hunter2 x]}]\n",
		"-- broken.yaml --\n"+strings.Replace(secret, "hunter2", "*hunter2", 1),
	))
	if said := fixture.Said(result.Report); said == "" || strings.Contains(said, "hunter2") {
		t.Errorf("got %q, want errors with no secret in them", said)
	}
}

func TestTheNearestServiceIsNamed(t *testing.T) {
	result := read(t, fixture.New("-- a/service.yaml --\n"+fixture.Service("web"), "-- b/web.yaml --\n"+served("web")))
	fixture.Equal(t, "the Service's file", result.Workloads[0].Containers[0].Services[0].Pos.File, "b/web.yaml")
}

func TestOrderOfDocumentsChangesNothing(t *testing.T) {
	docs := []string{
		fixture.Deployment("web", fixture.Container+"    envFrom: [{configMapRef: {name: conf}}]\n    args: [$(A)]"),
		fixture.Deployment("admin", fixture.Container+"    prestop: {}"),
		fixture.Service("web"), fixture.Service("admin"), strings.Replace(fixture.Service("web"), "name: web", "name: also", 1),
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf}\ndata: {A: 5s}\n",
		"# nothing\n",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, layout := range []string{
		"-- all.yaml --\n", "-- kustomization.yaml --\nresources: [all.yaml]\nnamePrefix: a-\n-- all.yaml --\n",
		"-- Chart.yaml --\n" + metadata + "-- templates/all.yaml --\n",
	} {
		want := ""
		for round := range 10 {
			random.Shuffle(len(docs), func(i, j int) { docs[i], docs[j] = docs[j], docs[i] })
			repo := fixture.New(layout + strings.Join(docs, "---\n"))
			result := read(t, repo)
			var lines []string
			for _, f := range result.Findings {
				lines = append(lines, repo.At(f.Pos)+f.Message+f.Subject)
			}
			for _, w := range result.Workloads {
				c := w.Containers[0]
				lines = append(lines, fmt.Sprint(w, w.Grace.Period, repo.At(w.Grace.Pos), c.Env["A"].Text, len(c.Services)))
			}
			slices.Sort(lines)
			if round == 0 {
				want = strings.Join(lines, "\n")
				fixture.Equal(t, "findings and workloads", len(lines), 3)
			}
			fixture.Equal(t, layout, strings.Join(lines, "\n"), want)
		}
	}
}

// FuzzRead reads a repository, given as a txtar archive. Nothing may crash, and every edit must lie in its file.
func FuzzRead(f *testing.F) {
	hooked := fixture.Deployment("web", "terminationGracePeriodSeconds: 5\n"+fixture.Container+
		"    env: [{name: A, value: $(B)}]\n    lifecycle: {preStop: {exec: {command: [sleep, '5']}}}\n    prestop: &a {<<: {b: 1}}")
	f.Add("-- a.yaml --\n" + hooked + "---\n" + fixture.Service("web"))
	f.Add(`-- a.json --` + "\n" + `{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"image": "a\/b"}]}}`)
	f.Add("-- kustomization.yaml --\nresources: [a.yaml]\nconfigMapGenerator: [{name: c, literals: [A=1]}]\npatches:\n- target: {kind: Deployment}\n  patch: |\n" +
		"    - {op: move, from: /spec/template/spec/containers/0/env, path: /spec/x}\n-- a.yaml --\n" + hooked)
	f.Add("-- Chart.yaml --\n" + metadata + "-- values.yaml --\na: {b: [5]}\n-- templates/_a.tpl --\n{{ define \"x\" }}{{ range .b }}{{ . }}{{ end }}{{ end }}\n" +
		"-- templates/a.yaml --\n" + strings.Replace(hooked, "Seconds: 5", `Seconds: {{ include "x" .Values.a }}`+"\n      {{- toYaml .Values | nindent 6 }}", 1))
	f.Add("-- compose.yaml --\ninclude: [b.yml]\nservices:\n  a: {extends: {file: b.yml, service: b}, command: sh -c \"$A\", env_file: .env, stop_grace_period: 1s}\n" +
		"-- b.yml --\nservices: {b: {build: {args: [A]}, volumes: [a:/b]}}\n-- .env --\nA=${B:-1}\n")
	f.Add(releasedChart + applicationSet)
	f.Add(releasedChart + "-- a.yaml --\n" + helmRelease(", valuesFiles: [env/prod.yaml]", "  valuesFrom: [{kind: Secret, name: s, targetPath: 'a[1].b'}]\n"))
	f.Fuzz(func(t *testing.T, archive string) {
		repo := fixture.New(archive)
		result := read(t, repo)
		if said := fixture.Said(result.Report); strings.Contains(said, "internal error") || strings.Contains(said, "runtime error") && !strings.Contains(said, "Kustomize") {
			t.Fatal(said)
		}
		var fixes []*finding.Fix
		for _, f := range result.Findings {
			fixes = append(fixes, f.Fix)
		}
		for _, w := range result.Workloads {
			fixes = append(fixes, w.SetGrace(time.Minute))
			for _, c := range w.Containers {
				if c.PreStop != nil {
					fixes = append(fixes, c.PreStop.UseSleepAction(time.Second))
				}
			}
		}
		for _, fix := range slices.DeleteFunc(fixes, func(fix *finding.Fix) bool { return fix == nil }) {
			for _, e := range fix.Edits {
				if e.Start < 0 || e.Start > e.End || e.End > len(repo.Text(e.File)) {
					t.Fatalf("%+v lies outside its file", e)
				}
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, layout := range []string{"plain", "chart", "overlay", "overlays", "compose"} {
		for _, count := range []int{100, 1000} {
			repo := fixture.New()
			var all strings.Builder
			for i := range count {
				name := fmt.Sprint("app", i)
				switch layout {
				case "plain":
					repo.Put(name+".yaml", served(name))
				case "chart":
					repo.Put("Chart.yaml", metadata)
					repo.Put("templates/"+name+".yaml", served(`{{ "`+name+`" }}`))
				case "overlay":
					all.WriteString(served(name) + "---\n")
					repo.Put("kustomization.yaml", "resources: [all.yaml]\nnamePrefix: a-\n")
				case "overlays":
					repo.Put("base/web.yaml", served("web"))
					repo.Put("base/kustomization.yaml", "resources: [web.yaml]\n")
					repo.Put(name+"/kustomization.yaml", "resources: [../base]\nnamePrefix: a-\n")
				case "compose":
					all.WriteString("  " + name + ": {image: x}\n")
				}
			}
			if layout == "compose" {
				repo.Put("compose.yaml", "services:\n"+all.String())
			} else {
				repo.Put("all.yaml", all.String())
			}
			b.Run(fmt.Sprintf("%s/%d", layout, count), func(b *testing.B) {
				for b.Loop() {
					if got := len(read(b, repo).Workloads); got != count {
						b.Fatalf("got %d workloads", got)
					}
				}
			})
		}
	}
}
