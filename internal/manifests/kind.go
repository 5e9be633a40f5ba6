package manifests

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A kind is a sort of object that holds a pod template.
type kind struct {
	name   string
	groups []string
	// template is the path to the mapping that holds the pod's metadata and spec.
	template []string
	runOnce  bool
	platform Platform
}

var (
	specTemplate = []string{"spec", "template"}
	appsGroups   = []string{"apps", "extensions"}
	coreGroup    = []string{""}
)

var kinds = []kind{
	{name: "Pod", groups: coreGroup},
	{name: "PodTemplate", groups: coreGroup, template: []string{"template"}},
	{name: "ReplicationController", groups: coreGroup, template: specTemplate},
	{name: "Deployment", groups: appsGroups, template: specTemplate},
	{name: "StatefulSet", groups: appsGroups, template: specTemplate},
	{name: "DaemonSet", groups: appsGroups, template: specTemplate},
	{name: "ReplicaSet", groups: appsGroups, template: specTemplate},
	{name: "Job", groups: []string{"batch"}, template: specTemplate, runOnce: true},
	{name: "CronJob", groups: []string{"batch"}, template: []string{"spec", "jobTemplate", "spec", "template"}, runOnce: true},
	{name: "Rollout", groups: []string{"argoproj.io"}, template: specTemplate},
	{name: "DeploymentConfig", groups: []string{"apps.openshift.io", ""}, template: specTemplate},
	{name: "Service", groups: []string{"serving.knative.dev"}, template: specTemplate, platform: Knative},
	{name: "WorkerPool", groups: []string{"run.googleapis.com"}, template: specTemplate, platform: CloudRun},
}

func workloadKindNames() []string {
	var names []string
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

// Matters reports whether objects of a kind can bear on shutdown, or be meant to.
func Matters(name string) bool {
	return name == "ConfigMap" || name == "Secret" || IsContextKind(name) || releaseKinds[name] != "" ||
		slices.ContainsFunc(kinds, func(k kind) bool { return strings.EqualFold(k.name, name) })
}

// releaseKinds are those of Flux and Argo CD that say what is deployed, each with its group.
var releaseKinds = map[string]string{
	"HelmRelease": "helm.toolkit.fluxcd.io", "HelmChart": "source.toolkit.fluxcd.io", "Kustomization": "kustomize.toolkit.fluxcd.io",
	"Application": "argoproj.io", "ApplicationSet": "argoproj.io",
}

// IsRelease reports whether an object has Flux or Argo CD deploy something.
func IsRelease(object *yamltree.Node) bool {
	group := releaseKinds[object.Str("kind")]
	return group != "" && group == groupOf(object) || object.Str("kind") == "HelmRelease" && groupOf(object) == FirstFluxGroup
}

// FirstFluxGroup is the group of the HelmRelease of Flux 1.
const FirstFluxGroup = "helm.fluxcd.io"

// MayInstallChart reports whether an object is a HelmRelease, an Application or an ApplicationSet.
func MayInstallChart(object *yamltree.Node) bool {
	return IsRelease(object) && installerKind.MatchString("kind: "+object.Str("kind"))
}

var installerKind = regexp.MustCompile(`(?m)^\s*(?:- )?kind: *["']?(?:HelmRelease|Application|ApplicationSet)\b`)

// MentionsInstaller is MayInstallChart for the text of a template.
func MentionsInstaller(text string) bool {
	return (strings.Contains(text, "argoproj.io/") || strings.Contains(text, "helm.toolkit.fluxcd.io/")) && installerKind.MatchString(text)
}

// IsWorkload reports whether an object holds a pod template.
func IsWorkload(object *yamltree.Node) bool {
	_, ok := kindOf(object)
	return ok
}

// LacksSelector reports whether an object is a workload that needs a selector, and has none.
func LacksSelector(object *yamltree.Node) bool {
	return IsWorkload(object) && groupOf(object) == "apps" && object.Get("spec", "selector") == nil
}

func kindOf(object *yamltree.Node) (kind, bool) {
	name, group := object.Str("kind"), groupOf(object)
	for _, k := range kinds {
		if k.name == name && slices.Contains(k.groups, group) {
			return k, true
		}
	}
	return kind{}, false
}

func groupOf(object *yamltree.Node) string {
	if group, _, ok := strings.Cut(object.Str("apiVersion"), "/"); ok {
		return group
	}
	return ""
}

func isCore(object *yamltree.Node, kind string) bool {
	return object.Str("kind") == kind && groupOf(object) == ""
}
