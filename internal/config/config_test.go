package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/repo"
)

// load reads text as the configuration at name, in a repository whose own path holds glob syntax.
func load(t *testing.T, name, text string) (*Config, error) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "dépôt [1]")
	files := fstest.MapFS{
		name: {Data: []byte(text)}, "build/api.Dockerfile": {}, "cmd/api/main.go": {}, "charts/shop/Chart.yaml": {}, "env/prod.yaml": {},
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	fsys, err := repo.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = fsys.Close() }()
	return Load(fsys, fsys.Path(name), name)
}

func version1(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/version1.yml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestVersion1(t *testing.T) {
	want := &Config{
		Rules:  map[Rule]Level{"no-readiness-probe": Off, "grace-margin": Level(finding.SeverityError)},
		Margin: new(Duration(5 * time.Second)),
		Ignore: []Ignore{{Rule: "no-drain-delay", Reason: "the mesh drains first"}},
		Links:  []Link{{Image: "registry.example.com/shop/api", Dockerfile: "build/api.Dockerfile", Program: "cmd/api"}},
		Helm:   []Chart{{Chart: "charts/shop", Values: []File{"env/prod.yaml"}}},
		Libraries: []known.Library{{
			Name:      "platform",
			Packages:  []string{"example.com/platform/..."},
			Servers:   []known.Server{{Type: "Server", Serve: []string{"Run"}, Drain: []string{"Drain"}, Stop: []string{"Kill"}, ErrServerClosed: true}},
			Resources: []known.Resource{{Noun: "producer", Open: []string{"NewProducer"}, Close: []string{"Close"}, Loses: known.LosesData}},
			Exits:     []string{"Die"},
		}},
	}
	text := version1(t)
	for name, saved := range map[string]string{
		"clean":        text,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"markers":      "---\n" + text + "---\n",
	} {
		got, err := load(t, ".gracelint.yml", saved)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Config{}, Link{}), cmpopts.IgnoreTypes(Glob(""), []Glob{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestApply(t *testing.T) {
	c, err := load(t, ".gracelint.yml", version1(t))
	if err != nil {
		t.Fatal(err)
	}
	at := func(rule finding.Rule, file string, severity finding.Severity) finding.Finding {
		return finding.Finding{Rule: rule, Pos: finding.Position{File: file}, Severity: severity}
	}
	got := c.Apply([]finding.Finding{
		at(finding.NoReadinessProbe, "a.yaml", finding.SeverityNote),
		at(finding.NoDrainDelay, "deploy/mesh/a.yaml", finding.SeverityWarning),
		at(finding.NoDrainDelay, "deploy/a.yaml", finding.SeverityWarning),
		at(finding.GraceMargin, "deploy/mesh/a.yaml", finding.SeverityWarning),
	})
	want := []finding.Finding{
		at(finding.NoDrainDelay, "deploy/a.yaml", finding.SeverityWarning),
		at(finding.GraceMargin, "deploy/mesh/a.yaml", finding.SeverityError),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	c, err := load(t, "ci/lint.yml", "exclude: [../examples/, ./old, '**/*.json']\nlinks: [{image: api, program: ../cmd/api}]")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"examples": true, "examples/a/b.yaml": true, "ci/old/Dockerfile": true, "ci/a/b.json": true,
		"examples2/a.yaml": false, "old/Dockerfile": false, "b.json": false,
	} {
		if got := c.Excludes(name); got != want {
			t.Errorf("Excludes(%q) = %v, want %v", name, got, want)
		}
	}
	if link := c.Links[0]; link.Program != "cmd/api" || link.Pos().String() != "ci/lint.yml:2" {
		t.Errorf("link = %+v", link)
	}
}

func TestEmptyIsValid(t *testing.T) {
	for _, text := range []string{"", "# nothing yet\n", "---\n", "rules:\nexclude:\n"} {
		if _, err := load(t, "c.yml", text); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// mistakes are refused by the schema too, unless only the command can tell.
var mistakes = []struct {
	text, want  string
	commandOnly bool
}{
	{text: "exclude: []\nexcludes: []", want: `c.yml:2:1: unknown key "excludes"; did you mean "exclude"?`},
	{text: "links: [{image: a, Dockerfile: b}]", want: `unknown key "Dockerfile"; did you mean "dockerfile"?`},
	{text: "libraries: [{packages: [a], servers: [{serves: [Run]}]}]", want: `did you mean "serve"?`},
	{text: "rules: {shellform: off}", want: `c.yml:1:9: unknown rule "shellform"; did you mean "shell-form"?`},
	{text: "rules: {shell-form: warn}", want: `unknown level "warn"; did you mean "warning"?`},
	{text: "rules: {shell-form: }", want: "shell-form is empty"},
	{text: "rules: [shell-form]", want: "rules takes keys with values"},
	{text: "margin: 5", want: "a duration with its unit"},
	{text: "margin: -5s", want: "a duration with its unit"},
	{text: "exclude: examples", want: "exclude takes a list"},
	{text: "ignore: [{rule: shell-form, path: a}]", want: `needs the key "reason"`},
	{text: "links: [{image: a}]", want: "at least two of"},
	{text: "helm: [{values: [env/prod.yaml]}]", want: `needs the key "chart"`},
	{text: "libraries: [{exits: [Die]}]", want: "needs packages"},
	{text: "libraries: [{packages: [a], side: maybe}]", want: "write true or false"},
	{text: "libraries: [{packages: [a], resources: [{open: [A], close: [B], loses: all}]}]", want: `loses is "all"`},
	{text: "- a", want: "the configuration takes keys with values"},
	{text: "margin: 99999999999999h", want: "a duration with its unit", commandOnly: true},
	{text: "margin: 1s\nmargin: 2s", want: "given twice", commandOnly: true},
	{text: "margin: 1s\n---\nmargin: 2s", want: "more after the first", commandOnly: true},
	{text: "margin: [", want: "c.yml: yaml: line 1", commandOnly: true},
	{text: "exclude: ['a[']", want: "no valid glob", commandOnly: true},
	{text: "exclude: ['" + strings.Repeat("{a,b}", 40) + "']", want: "limit of 6", commandOnly: true},
	{text: "links: [{image: a, program: cmd/apx}]", want: "c.yml:1:29: cmd/apx: ", commandOnly: true},
	{text: "links: [{image: a, program: cmd/api/main.go}]", want: "name its folder", commandOnly: true},
	{text: "helm: [{chart: charts/shop, values: [../secret.yaml]}]", want: "outside the repository", commandOnly: true},
	{text: strings.Repeat("#", MaxSize+1), want: "limit of 1 MiB", commandOnly: true},
	{
		text: "libraries: [&a {packages: [" + strings.Repeat("p,", 999) + "p]}" + strings.Repeat(",*a", 1000) + "]",
		want: "limit of 100000", commandOnly: true,
	},
}

func TestMistakes(t *testing.T) {
	for _, m := range mistakes {
		if _, err := load(t, "c.yml", m.text); err == nil || !strings.Contains(err.Error(), m.want) {
			t.Errorf("%.60q: got %v, want %q in the error", m.text, err, m.want)
		}
	}
}
