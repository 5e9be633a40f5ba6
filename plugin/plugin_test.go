package plugin

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/golangci/plugin-module-register/register"
	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/tools/go/analysis"

	"github.com/gracelint/gracelint/analyzers"
)

// build makes the plugin as golangci-lint does.
func build(t *testing.T, text string) (register.LinterPlugin, error) {
	t.Helper()
	var raw any
	if err := yaml.Unmarshal([]byte(text), &raw); err != nil {
		t.Fatal(err)
	}
	newPlugin, err := register.GetPlugin("gracelint")
	if err != nil {
		t.Fatal(err)
	}
	return newPlugin(raw)
}

func TestSettings(t *testing.T) {
	for text, want := range map[string]analyzers.Settings{
		"": {},
		"{rules: [missing-sigterm], disable: [shell-form], notes: true, skips: false}": {
			Rules: []string{"missing-sigterm"}, Disable: []string{"shell-form"}, Notes: true, HideSkips: true,
		},
		"{grace-period: 1m30s, pre-stop: 5, margin: 0}": {Grace: 90 * time.Second, PreStop: 5 * time.Second, Margin: new(time.Duration(0))},
		// golangci-lint hands keys over in lower case.
		"{libraries: [{packages: [a], callsback: [Do]}]}": {Libraries: []analyzers.Library{{Packages: []string{"a"}, CallsBack: []string{"Do"}}}},
	} {
		p, err := build(t, text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if diff := cmp.Diff(want, p.(plugin).settings); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
		passes, err := p.BuildAnalyzers()
		if err != nil || len(passes) != 1 || passes[0].Name != "gracelint" || analysis.Validate(passes) != nil {
			t.Errorf("%s: got analyzers %v, %v", text, passes, err)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for text, want := range map[string]string{
		"grace: 30s":                    `unknown field "grace"`,
		"disable: [missing-sigtrem]":    `no rule is named "missing-sigtrem"`,
		"rules: [shell-form]":           "only the gracelint command runs it",
		"rules: [grace-too-short]":      "needs grace-period",
		"pre-stop: 5s":                  "need grace-period",
		"grace-period: 0":               "leave it out",
		"grace-period: soon":            `"soon" is not a length of time`,
		"grace-period: -5":              "-5 is not a length of time",
		"grace-period: 99999999999":     "is not a length of time",
		"libraries: [{exits: [Fatal]}]": "libraries: a library needs packages",
	} {
		if _, err := build(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

// Helm alone would add hundreds of packages to each user's golangci-lint.
func TestLinksNoRenderer(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"helm.sh/", "sigs.k8s.io/kustomize/", "github.com/compose-spec/", "github.com/moby/buildkit/"} {
		if strings.Contains(string(out), heavy) {
			t.Errorf("the plugin imports %s", heavy)
		}
	}
}
