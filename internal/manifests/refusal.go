package manifests

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

var (
	coreVersions = []string{"v1"}
	appsVersions = []string{"apps/v1", "apps/v1beta2", "apps/v1beta1", "extensions/v1beta1"}

	// apiVersions holds those that some cluster serves each kind in, the current one first.
	apiVersions = map[string][]string{
		"Pod": coreVersions, "PodTemplate": coreVersions, "ReplicationController": coreVersions,
		"ConfigMap": coreVersions, "Service": {"v1", "serving.knative.dev/v1", "serving.knative.dev/v1beta1", "serving.knative.dev/v1alpha1"},
		"Deployment": appsVersions, "StatefulSet": appsVersions, "DaemonSet": appsVersions, "ReplicaSet": appsVersions,
		"Job": {"batch/v1"}, "CronJob": {"batch/v1", "batch/v1beta1", "batch/v2alpha1"},
		"Rollout": {"argoproj.io/v1alpha1"}, "DeploymentConfig": {"apps.openshift.io/v1", "v1"},
		"Application": {"argoproj.io/v1alpha1"}, "ApplicationSet": {"argoproj.io/v1alpha1"},
		"HelmRelease": {"helm.toolkit.fluxcd.io/v2", "helm.toolkit.fluxcd.io/v2beta2", "helm.toolkit.fluxcd.io/v2beta1"},
	}
)

// Refusals reports the objects of a document that are meant as a workload, a Service, a ConfigMap
// or a release, and whose kind or apiVersion no cluster has. They would else pass unread.
func Refusals(root *yamltree.Node) finding.Report {
	var report finding.Report
	if strings.HasSuffix(root.Str("kind"), "List") {
		for _, item := range root.Get("items").Elements() {
			report.Add(Refusals(item))
		}
		return report
	}
	field, why := typeFault(root)
	at := cmp.Or(field.At.Position, root.Field("kind").At.Position)
	switch {
	case why == "":
	case field.Value.Is(yamltree.Null) || field.Value != nil && field.Value.Unknown || HasPlaceholder(field.Value.Str()):
		report.Skipped = []finding.Skip{{
			Pos: at, Reason: "the object's " + field.Key + " is not filled in", Remedy: "fill it in, and pipe the result to `gracelint -`",
		}}
	default:
		report.Errors = []finding.Error{{Pos: at, Message: "Kubernetes refuses this manifest: " + why}}
	}
	return report
}

// typeFault returns what is wrong with an object's kind or apiVersion, and the field if the object has it.
func typeFault(object *yamltree.Node) (yamltree.Field, string) {
	written, version := object.Str("kind"), object.Str("apiVersion")
	for name, versions := range apiVersions {
		if !strings.EqualFold(name, written) {
			continue
		}
		group := groupOf(object)
		ownGroup := slices.ContainsFunc(versions, func(v string) bool { return strings.HasPrefix(v, strings.ToLower(group)+"/") })
		// The group of a custom resource has a dot, and any kind may be in it.
		custom := strings.Contains(strings.TrimSuffix(group, ".k8s.io"), ".") && !ownGroup
		switch served := slices.Contains(versions, version); {
		case served && name != written:
			return object.Field("kind"), "its kind must be written " + name
		case !served && !custom && hasShapeOf(name, object):
			return object.Field("apiVersion"), fmt.Sprintf("the apiVersion of a %s is %s", name, versions[0])
		}
		return yamltree.Field{}, ""
	}
	if version == appsVersions[0] && written != "" && hasShapeOf("Deployment", object) {
		return object.Field("kind"), version + " has no such kind"
	}
	return yamltree.Field{}, ""
}

// hasShapeOf tells an object of Kubernetes from another tool's file that has a kind of the same name.
func hasShapeOf(name string, object *yamltree.Node) bool {
	if name == "ConfigMap" {
		return object.Get("metadata") != nil && object.Get("data") != nil
	}
	if name == "Service" && object.Get("spec", "selector") != nil && object.Get("spec", "ports") != nil {
		return true
	}
	return slices.ContainsFunc(kinds, func(k kind) bool {
		return k.name == name && object.Get(k.template...).Get("spec", "containers") != nil
	})
}
