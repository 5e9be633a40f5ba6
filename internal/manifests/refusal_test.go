package manifests_test

import (
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
)

func TestMistypedKindOrAPIVersion(t *testing.T) {
	deployment := func(old, text string) string { return strings.Replace(web(fixture.Container), old, text, 1) }
	const wrongVersion = "error web.yaml:1: Kubernetes refuses this manifest: the apiVersion of a Deployment is apps/v1"
	for text, want := range map[string]string{
		deployment("apps/v1", "v1"):                                      wrongVersion,
		deployment("apps/v1", "app/v1"):                                  wrongVersion,
		deployment("apps/v1", "Apps/v1"):                                 wrongVersion,
		deployment("apps/v1", "apps/v2"):                                 wrongVersion,
		deployment("apps/v1", "apps.k8s.io/v1"):                          wrongVersion,
		deployment("apiVersion", "apiversion"):                           strings.Replace(wrongVersion, ":1:", ":2:", 1),
		deployment("apps/v1", "${API}"):                                  "skip web.yaml:1: the object's apiVersion is not filled in",
		deployment("apps/v1", "apps.kruise.io/v1beta1"):                  "",
		strings.Replace(fixture.Service("web"), "Service", "service", 1): "error web.yaml:2: Kubernetes refuses this manifest: its kind must be written Service",
		strings.Replace(fixture.Service("web"), "v1", "apps/v1", 1):      "error web.yaml:1: Kubernetes refuses this manifest: the apiVersion of a Service is v1",
		"apiVersion: v2\nkind: Service\nname: another tool's\n":          "",
	} {
		_, report := read(text)
		fixture.Equal(t, text, fixture.Said(report), want)
	}
}
