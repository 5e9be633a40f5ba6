package compose_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/compose"
	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

func read(t *testing.T, repo fixture.Repo) manifests.Reading {
	t.Helper()
	return compose.Read(t.Context(), repo.FS(t), slices.DeleteFunc(repo.Names(), func(name string) bool {
		file, err := yamltree.ReadFile(repo, name)
		return err != nil || !compose.MayBe(file) && !compose.IsEnvFile(name)
	}))
}

func web(lines string) string {
	return "-- compose.yaml --\nservices:\n  web:\n    image: shop/web\n" + lines
}

func texts(c *manifests.Command) []string {
	if c == nil {
		return nil
	}
	words := []string{}
	for _, w := range c.Words {
		words = append(words, w.Text)
	}
	return words
}

// Compose's own loader, on a real folder, is the oracle.
func TestAgreesWithComposesLoader(t *testing.T) {
	repo := fixture.New(`-- .env --
GRACE=1m30s
TAG=2
-- compose.yaml --
include: [worker/compose.yaml]
x-common: &common
  stop_signal: SIGINT
  init: true
services:
  web:
    stop_signal: SIGQUIT
    <<: *common
    extends: {file: lib/common.yaml, service: go}
    image: shop/web:${TAG:-1}
    stop_grace_period: ${GRACE:?needed}
    command: sh -c "echo $$HOME | tee 'a b'" && dropped
    environment: [A=list, TAG, "EMPTY="]
    env_file: [a.env, {path: absent.env, required: false}]
  admin:
    extends: web
    entrypoint: []
    environment: {A: 1}
  plain:
    build: {dockerfile: plain.Dockerfile}
    command: [serve]
    entrypoint: /init
    stop_grace_period: 5s
    environment: {GONE: x}
-- compose.override.yaml --
services:
  web:
    build: {target: dev, args: [B=2]}
    environment: {C: "${ABSENT:-default}"}
    stop_signal:
  plain:
    entrypoint: ""
    stop_grace_period: !reset
    environment: !override {KEPT: y}
-- a.env --
A=weak
export QUOTED="two
lines $TAG"
DERIVED=${A}-x # comment
-- lib/common.yaml --
services:
  go:
    build: {context: ../src, dockerfile: build/Dockerfile, args: {A: "1"}}
    env_file: lib.env
-- lib/lib.env --
LIB=1
-- worker/.env --
TAG=inner
OWN=3s
-- worker/compose.yaml --
services:
  worker:
    build: .
    image: worker:$TAG
    stop_grace_period: $OWN
`)
	dir := t.TempDir()
	if err := os.CopyFS(dir, repo); err != nil {
		t.Fatal(err)
	}
	project, err := loader.LoadWithContext(t.Context(), types.ConfigDetails{
		WorkingDir: dir, Environment: types.Mapping{"GRACE": "1m30s", "TAG": "2"},
		ConfigFiles: types.ToConfigFiles([]string{filepath.Join(dir, "compose.yaml"), filepath.Join(dir, "compose.override.yaml")}),
	}, func(o *loader.Options) { o.SetProjectName("shop", true); o.SkipValidation = true })
	if err != nil {
		t.Fatal(err)
	}
	reading := read(t, repo)
	fixture.Says(t, reading.Report)
	fixture.Equal(t, "services", len(reading.Workloads), len(project.Services))
	for _, w := range reading.Workloads {
		c, want := w.Containers[0], project.Services[w.Name]
		grace := 10 * time.Second
		if want.StopGracePeriod != nil {
			grace = time.Duration(*want.StopGracePeriod)
		}
		fixture.Equal(t, w.Name,
			fmt.Sprintf("%s %s %s %t %#v %#v", c.Image.Text, w.Grace.Period, c.StopSignal.Text, c.Init, texts(c.Entrypoint), texts(c.Args)),
			fmt.Sprintf("%s %s %s %t %#v %#v", want.Image, grace, want.StopSignal, want.Init != nil, []string(want.Entrypoint), []string(want.Command)))
		fixture.Equal(t, w.Name+" env", settings(c.Env), fmt.Sprint(want.Environment.ToMapping().Values()))
		fixture.Equal(t, w.Name+" build",
			fmt.Sprint(filepath.Join(dir, c.Build.Context), filepath.Join(dir, c.Build.Dockerfile), c.Build.Target, settings(c.Build.Args)),
			fmt.Sprint(want.Build.Context, filepath.Join(want.Build.Context, want.Build.Dockerfile), want.Build.Target, fmt.Sprint(want.Build.Args.ToMapping().Values())))
	}
}

func settings(words map[string]manifests.Word) string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(words)) {
		list = append(list, name+"="+words[name].Text)
	}
	return fmt.Sprint(list)
}

func TestGraceIsTracedToTheLineThatSetsIt(t *testing.T) {
	for _, tc := range []struct {
		files, want string
		period      time.Duration
		fixable     bool
	}{
		{web(""), "compose.yaml: web:", 10 * time.Second, true},
		{web("    stop_grace_period: '500ms'\n"), "compose.yaml: stop_grace_period: '500ms'", 0, true},
		{web("    stop_grace_period: 1d\n"), "compose.yaml: stop_grace_period: 1d", 24 * time.Hour, true},
		{web("    stop_grace_period: ${G:-3s}\n"), "compose.yaml: stop_grace_period: ${G:-3s}", 3 * time.Second, false},
		{web("    stop_grace_period: ${G:-3s}\n-- .env --\n\ufeff#\r\nG=4s\r\n"), ".env: G=4s", 4 * time.Second, false},
		{web("    stop_grace_period: 1s\n-- docker-compose.override.yml --\nservices: {web: {stop_grace_period: 2s}}\n"),
			"docker-compose.override.yml: stop_grace_period: 2s}}", 2 * time.Second, true},
		{web("    extends: {file: base.yml, service: b}\n-- base.yml --\nservices:\n  b:\n    image: x\n    stop_grace_period: 5s\n"),
			"base.yml: stop_grace_period: 5s", 5 * time.Second, true},
	} {
		repo := fixture.New(tc.files)
		reading := read(t, repo)
		fixture.Says(t, reading.Report)
		fixture.Equal(t, "workloads", len(reading.Workloads), 1)
		w := reading.Workloads[0]
		fixture.Equal(t, "place", repo.At(w.Grace.Pos), tc.want)
		fixture.Equal(t, tc.want, w.Grace.Period, tc.period)
		fix := w.SetGrace(time.Minute)
		if fixture.Equal(t, tc.want+": fixable", fix != nil, tc.fixable); fix != nil {
			repo.Apply(t, fix)
			fixture.Equal(t, "period after the fix", read(t, repo).Workloads[0].Grace.Period, time.Minute)
		}
	}
}

func TestWhichFilesMakeAProject(t *testing.T) {
	reading := read(t, fixture.New(web(`    depends_on: {migrate: {condition: service_completed_successfully}}
  migrate: {image: shop/web}
-- compose.prod.yaml --
services: {web: {stop_grace_period: 1m}}
-- contrib/basic.yml --
services: {alone: {image: x}}
-- .woodpecker.yml --
services: {db: {image: x}}
steps: []
-- config.yaml --
services: {api: {image: x, replicas: 2}}
-- broken.yaml --
services: [
`)))
	fixture.Says(t, reading.Report)
	got := ""
	for _, w := range reading.Workloads {
		got += fmt.Sprintf("%s[%s] %s %t; ", w.Name, w.Variant.Name, w.Grace.Period, w.Containers[0].RunOnce)
	}
	fixture.Equal(t, "workloads", got,
		"web[compose.prod.yaml] 1m0s false; migrate[compose.prod.yaml] 10s true; web[compose.yaml] 10s false; migrate[compose.yaml] 10s true; alone[] 10s false; ")
}

func TestUnsetVariablesAreUnknown(t *testing.T) {
	t.Setenv("GRACE", "1s")
	reading := read(t, fixture.New(web("    stop_grace_period: ${GRACE}\n    environment: [GRACE]\n    env_file: absent.env\n    command: run $GRACE\n")))
	fixture.Says(t, reading.Report, "skip compose.yaml:4: stop_grace_period is a variable with no value")
	w := reading.Workloads[0]
	c := w.Containers[0]
	fixture.Equal(t, "grace", w.Grace.State, manifests.GraceUnknown)
	fixture.Equal(t, "unknown", fmt.Sprint(c.Env["GRACE"].Unknown, c.EnvIncomplete, c.Args.Words[0].Unknown, c.Args.Words[1].Unknown), "true true false true")
}

func TestWhatCannotBeReadIsSaid(t *testing.T) {
	for _, tc := range []struct {
		files, want string
		workloads   int
	}{
		{web("    stop_grace_period: 30\n"), "error compose.yaml:4: Compose refuses this file: stop_grace_period must be a duration", 1},
		{web("    stop_grace_period: '30'\n"), "must be a duration", 1},
		{web("    stop_grace_period: 99999999999999999999h\n"), "must be a duration", 1},
		{web("    stop_grace_periode: 30s\n"), `error compose.yaml:4: Compose refuses this file: a service has no key "stop_grace_periode"`, 1},
		{web("  networks: [a]\n"), "error compose.yaml:4: Compose refuses this file: service networks must be a mapping", 1},
		{web("    command: sh -c 'open\n"), "does not pair up", 1},
		{web("    image: again\n"), `error compose.yaml:4: invalid YAML: key "image" is defined twice`, 0},
		{web("{% if x %}\n"), "skip compose.yaml: this Compose file is another tool's template", 0},
		{web(fixture.AliasBomb()), "with its aliases expanded", 0},
		{web("  loop: {extends: loop}\n"), "service loop extends itself", 1},
		{web("  other: {extends: absent}\n"), `has no service "absent"`, 1},
		{web("  other: {image: x, extends: {file: ../up.yaml, service: x}}\n"), "remote or outside the repository", 1},
		{web("include: [oci://example.invalid/x, absent.yaml]\n"), "absent.yaml is not in the repository", 1},
		{web("  b: {extends: {file: comon.yaml, service: b}}\n"), "error compose.yaml:4: Compose refuses this file: comon.yaml is not in the repository", 1},
		{web("  b: {extends: {file: own.yaml, service: b}}\n-- .gitignore --\nown.yaml\n"), "skip compose.yaml:4: own.yaml is not in the repository", 1},
		{web("-- .env --\nCOMPOSE_FILE=compose.yaml:prod.yml\n"), "error .env:1: Compose refuses this file: prod.yml is not in the repository", 1},
		{"-- compose.yaml --\nServices: {web: {image: x}}\n", `error compose.yaml:1: Compose refuses this file: a Compose file has no key "Services"`, 0},
		{"-- docker-compose.yml --\nweb: {image: x}\n", "skip docker-compose.yml:1: this file has the first format", 0},
		{web("include: [compose.yaml]\n"), "error compose.yaml:4: Compose refuses this file: compose.yaml includes itself", 1},
		{web("include: [b/compose.yaml]\n-- b/compose.yaml --\ninclude: [../compose.yaml]\n"), "includes itself", 2},
		{web("-- .env --\nA=xx\n" + strings.Repeat("A=$A$A\n", 64)), "expands past the limit", 1},
		{web("    command: " + strings.Repeat("${A:-", 5000) + "\n"), "more variables than the limit", 1},
	} {
		reading := read(t, fixture.New(tc.files))
		fixture.Says(t, reading.Report, tc.want)
		fixture.Equal(t, tc.want+": workloads", len(reading.Workloads), tc.workloads)
	}
}

func TestComposeFileInEnvNamesTheProject(t *testing.T) {
	for _, env := range []string{"COMPOSE_FILE=compose.yaml:deploy/prod.yaml", "COMPOSE_PATH_SEPARATOR=,\nCOMPOSE_FILE='./compose.yaml,deploy/prod.yaml'"} {
		repo := fixture.New(web("-- deploy/prod.yaml --\nservices: {web: {image: y, stop_grace_period: $G, volumes: [./conf:/conf]}}\n-- .env --\nG=1m\n" + env + "\n"))
		reading := read(t, repo)
		fixture.Says(t, reading.Report)
		got := ""
		for _, w := range reading.Workloads {
			got += fmt.Sprintln(w.Variant.Name, w.Grace.Period, w.Containers[0].Mounts[0].Source)
		}
		fixture.Equal(t, env, got, "prod.yaml 1m0s conf\n")
	}
}
