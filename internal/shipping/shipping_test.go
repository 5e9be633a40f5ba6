package shipping

import (
	"slices"
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

func layoutOf(files string, named ...string) *Layout {
	return NewLayout(slices.Sorted(strings.FieldsSeq(files)), []string{"."}, named)
}

func TestFolders(t *testing.T) {
	const auxiliary = `examples/a/main.go _examples/a.go Samples/a.go test/e2e/a.yaml hack/a.yaml dev/a.yaml demo/a.go internal/testutil/a.go
		cmd/mock-payments/a.go cmd/fakeserver/a.go cmd/loadtest/a.go integration-tests/a.go integration/a.go benchmarks/a.go local-dev/a.yaml
		charts/snapshots/a.yaml examples/overlays/prod/kustomization.yaml test/kustomize/dev/kustomization.yaml config/samples/a.yaml
		Dockerfile.dev build/e2e.Dockerfile tools/a/main.go operations/rollout-tests/a.yaml deployments/local/compose.yaml deploy/minikube/a.yaml`
	const shipped = `main.go cmd/latest/a.go cmd/contest/a.go cmd/devices/a.go cmd/test-results/a.go cmd/dev-portal/a.go cmd/attestation/a.go
		services/docs/a.go services/integration/a.go contrib/a.yaml staging/a.yaml rootfs/usr/local/bin/run.sh Dockerfile.prod deploy/dev.yaml
		overlays/dev/kustomization.yaml envs/e2e/a.yaml k8s/test/a.yaml k8s/prod/a.yaml zarf/dev/api/kustomization.yaml zarf/base/a.yaml
		deploy/test/kustomization.yaml config/dev/values.yaml cmd/mockingbird/a.go cmd/mockups/a.go cmd/hackernews/a.go cmd/demographics/a.go`
	l := layoutOf(auxiliary + " " + shipped)
	for names, want := range map[string]bool{auxiliary: true, shipped: false} {
		for name := range strings.FieldsSeq(names) {
			if l.IsAuxiliary(name) != want {
				t.Errorf("IsAuxiliary(%s) is %v", name, !want)
			}
		}
	}
}

func TestPatternKeepsWhatItNames(t *testing.T) {
	l := layoutOf("", "examples", "hack/a/Dockerfile.dev", "cmd")
	for name, want := range map[string]bool{
		"examples/a/main.go": false, "hack/a/Dockerfile.dev": false, "examples/a/test/main.go": false, "cmd/mock/main.go": true, "hack/b.yaml": true,
	} {
		if l.IsAuxiliary(name) != want {
			t.Errorf("IsAuxiliary(%s) is %v", name, !want)
		}
	}
}

func TestWorkloads(t *testing.T) {
	l := layoutOf("test/values.yaml env/prod.yaml")
	tests := []struct {
		file    string
		variant manifests.Variant
		want    bool
	}{
		{"examples/base/a.yaml", manifests.Variant{Source: manifests.SourceKustomize, Root: "deploy"}, false},
		{"base/a.yaml", manifests.Variant{Source: manifests.SourceKustomize, Root: "test/e2e"}, true},
		{"chart/templates/a.yaml", manifests.Variant{Source: manifests.SourceHelm, Root: "chart", Name: "values-dev.yaml"}, false},
		{"chart/templates/a.yaml", manifests.Variant{Source: manifests.SourceHelm, Root: "chart", Name: "env/prod.yaml + test/values.yaml"}, true},
		{"examples/templates/a.yaml", manifests.Variant{Source: manifests.SourceHelm, Root: "examples", Name: "env/prod.yaml"}, false},
		{"chart/templates/a.yaml", manifests.Variant{Source: manifests.SourceHelm, Root: "chart", Release: "examples/flux.yaml"}, true},
		{"compose.yaml", manifests.Variant{Source: manifests.SourceCompose, Root: "compose.yaml", Name: "compose.prod.yaml"}, false},
		{"compose.yaml", manifests.Variant{Source: manifests.SourceCompose, Root: "compose.yaml", Name: "compose.test.yaml"}, true},
	}
	for _, tt := range tests {
		if got := l.IsAuxiliaryWorkload(&manifests.Workload{Pos: finding.Position{File: tt.file}, Variant: tt.variant}); got != tt.want {
			t.Errorf("%s in %v: got %v", tt.file, tt.variant, got)
		}
	}
}

func TestLower(t *testing.T) {
	ships := layoutOf("").Ships([]string{"examples/a/Dockerfile"}, []Use{
		{"examples/a/Dockerfile", "examples/a"}, {"Dockerfile", "examples/b"}, {"examples/c/Dockerfile", "examples/c"},
	})
	inTest := finding.Occurrence{Workload: finding.Position{File: "test/a.yaml"}, Unshipped: true, Severity: finding.SeverityError}
	tests := []struct {
		name string
		f    finding.Finding
		want bool
	}{
		{"deployed through its image", finding.Finding{Programs: []string{"examples/a"}}, false},
		{"built by a shipped image", finding.Finding{Programs: []string{"examples/b"}}, false},
		{"built by its own image", finding.Finding{Programs: []string{"examples/c"}}, true},
		{"a helper that only examples reach", finding.Finding{Pos: finding.Position{File: "lib/a.go"}, Programs: []string{"examples/c"}}, true},
		{"a mock that a service reaches", finding.Finding{Pos: finding.Position{File: "mock/a.go"}, Programs: []string{"cmd/api"}}, false},
		{"only in a test's container", finding.Finding{Programs: []string{"cmd/api"}, Occurrences: []finding.Occurrence{inTest}}, true},
		{"in a shipped image that a test runs", finding.Finding{Occurrences: []finding.Occurrence{inTest, {Dockerfile: "Dockerfile"}}}, false},
	}
	for _, tt := range tests {
		tt.f.Severity = finding.SeverityError
		if got := ships.Lower(&tt.f); got != tt.want || got != (tt.f.Severity == finding.SeverityNote) {
			t.Errorf("%s: lowered is %v, to %v", tt.name, got, tt.f.Severity)
		}
	}
}
