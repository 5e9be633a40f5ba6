package sources_test

import (
	"testing"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
	"github.com/gracelint/gracelint/internal/manifests/sources"
)

func onlyContainer(t *testing.T, repo fixture.Repo) *manifests.Container {
	t.Helper()
	result, err := sources.Read(t.Context(), sources.Input{FS: repo, Files: repo.Names()})
	if fixture.Says(t, result.Report); err != nil || len(result.Workloads) != 1 {
		t.Fatalf("got %d workloads and %v, want 1", len(result.Workloads), err)
	}
	return result.Workloads[0].Containers[0]
}

func mounting(volume, mount string) string {
	return fixture.Deployment("web", "volumes: [{name: v, "+volume+"}]\n"+fixture.Container+"    volumeMounts: [{name: v, "+mount+"}]")
}

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf}\ndata:\n"

func TestFilesOfAConfigMap(t *testing.T) {
	const text = "a: 1 @conf.yaml:6; b: 2 @conf.yaml:7"
	for _, tc := range []struct{ volume, mount, path, want string }{
		{"configMap: {name: conf}", "mountPath: /etc/", "/etc/app.yaml", text},
		{"configMap: {name: conf}", "mountPath: /etc", "/etc/quoted", "a @conf.yaml:8; b @conf.yaml:8"},
		{"configMap: {name: conf}", "mountPath: /etc", "/etc/other", "absent"},
		{"configMap: {name: conf}", "mountPath: /etc", "/etc/blob", "unknown"},
		{"configMap: {name: conf}", "mountPath: /etc", "/etcetera", "image"},
		{"configMap: {name: conf}", "mountPath: /etc/c.yaml, subPath: app.yaml", "/etc/c.yaml", text},
		{"configMap: {name: conf}", "mountPath: /etc/c.yaml, subPath: app.yaml", "/etc/quoted", "image"},
		{"configMap: {name: conf}", "mountPath: /etc, subPathExpr: $(A)", "/etc/app.yaml", "unknown"},
		{"configMap: {name: conf, items: [{key: app.yaml, path: d/c.yaml}]}", "mountPath: /etc", "/etc/d/c.yaml", text},
		{"configMap: {name: conf, items: [{key: app.yaml, path: d/c.yaml}]}", "mountPath: /etc", "/etc/app.yaml", "absent"},
		{"configMap: {name: conf, items: [{key: app.yaml, path: d/c.yaml}]}", "mountPath: /etc, subPath: d", "/etc/c.yaml", text},
		{"projected: {sources: [{secret: {name: s}}, {configMap: {name: conf}}]}", "mountPath: /etc", "/etc/app.yaml", text},
		{"projected: {sources: [{secret: {name: s}}, {configMap: {name: conf}}]}", "mountPath: /etc", "/etc/other", "unknown"},
		{"configMap: {name: elsewhere}", "mountPath: /etc", "/etc/app.yaml", "unknown"},
		{"secret: {secretName: conf}", "mountPath: /etc", "/etc/app.yaml", "unknown"},
		{"emptyDir: {}", "mountPath: /etc", "/etc/app.yaml", "unknown"},
	} {
		repo := fixture.New("-- web.yaml --\n" + mounting(tc.volume, tc.mount) + "-- conf.yaml --\n" + configMap +
			"  app.yaml: |\n    a: 1\n    b: 2\n  quoted: \"a\\nb\"\nbinaryData: {blob: eA==}\n")
		fixture.Equal(t, tc.volume+", "+tc.mount, repo.Mounted(t, onlyContainer(t, repo), tc.path), tc.want)
	}
}

func TestFilesOfAGenerator(t *testing.T) {
	repo := fixture.New("-- web.yaml --\n" + mounting("configMap: {name: conf}", "mountPath: /etc") +
		"-- kustomization.yaml --\nresources: [web.yaml]\nconfigMapGenerator: [{name: conf, files: [app.toml=conf/prod.toml]}]\n" +
		"-- conf/prod.toml --\n[http]\ndrain = \"5s\"\n")
	fixture.Equal(t, "file", repo.Mounted(t, onlyContainer(t, repo), "/etc/app.toml"), `[http] @conf/prod.toml:1; drain = "5s" @conf/prod.toml:2`)
}

func TestFilesOfAChart(t *testing.T) {
	for data, want := range map[string]string{
		"app: |\n    http:\n      drain: {{ .Values.config.http.drain }}": "http: @templates/conf.yaml:6; drain: 5s @values.yaml:3",
		"app: |\n    {{- toYaml .Values.config | nindent 4 }}":            "grpc: @templates/conf.yaml:6; drain: 5s @values.yaml:5; http: @templates/conf.yaml:6; drain: 5s @values.yaml:3",
		"app: |\n    {{- toToml .Values.config.http | nindent 4 }}":       `drain = "5s" @values.yaml:3`,
		"app: |\n    {{- .Values.text | nindent 4 }}":                     "a @values.yaml:7; b @values.yaml:8",
		"app: {{ .Values.text | quote }}":                                 "a @values.yaml:7; b @values.yaml:8",
		"{{- toYaml (dict \"app\" .Values.text) | nindent 2 }}":           "a @values.yaml:7; b @values.yaml:8",
		"app: |\n    {{- .Files.Get \"conf/app\" | nindent 4 }}":          "x @conf/app:1; y @conf/app:2",
		"{{- (.Files.Glob \"conf/*\").AsConfig | nindent 2 }}":            "x @conf/app:1; y @conf/app:2",
		"app: |\n    {{- tpl (.Files.Get \"conf/t\") . | nindent 4 }}":    "z @conf/t:1; drain=5s @values.yaml:5",
	} {
		repo := fixture.New("-- Chart.yaml --\napiVersion: v2\nname: shop\nversion: 1.0.0\n" +
			"-- values.yaml --\nconfig:\n  http:\n    drain: 5s\n  grpc:\n    drain: 5s\ntext: |\n  a\n  b\n" +
			"-- conf/app --\nx\ny\n-- conf/t --\nz\ndrain={{ .Values.config.grpc.drain }}\n" +
			"-- templates/web.yaml --\n" + mounting("configMap: {name: conf}", "mountPath: /etc") +
			"-- templates/conf.yaml --\n" + configMap + "  " + data + "\n")
		fixture.Equal(t, data, repo.Mounted(t, onlyContainer(t, repo), "/etc/app"), want)
	}
}

func TestFilesOfCompose(t *testing.T) {
	repo := fixture.New(`-- compose.yaml --
configs:
  inline:
    content: |
      drain=${DRAIN:-5s}
  file: {file: conf/app.toml}
  outer: {external: true}
services:
  web:
    image: shop/web
    volumes: [./conf:/conf:ro, "$PWD/conf/app.toml:/app.toml", data:/data, ./made:/made]
    configs: [inline, outer, {source: file, target: /etc/app.toml}]
    secrets: [key]
-- conf/app.toml --
drain = 5
-- .gitignore --
conf/local.toml
`)
	const bound = "drain = 5 @conf/app.toml:1"
	c := onlyContainer(t, repo)
	for name, want := range map[string]string{
		"/conf/app.toml": bound, "/app.toml": bound, "/etc/app.toml": bound, "/inline": "drain=5s @compose.yaml:4",
		"/conf/other.toml": "absent", "/conf/local.toml": "unknown", "/made/a": "unknown", "/data/a": "unknown",
		"/outer": "unknown", "/run/secrets/key": "unknown", "/etc/other": "image",
	} {
		fixture.Equal(t, name, repo.Mounted(t, c, name), want)
	}
}
