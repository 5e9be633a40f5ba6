package manifests

import (
	"slices"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// contextKinds are the kinds that are no workloads, and say how one is scaled, reached or meshed. Each has its groups.
var contextKinds = map[string][]string{
	"Namespace":               {""},
	"Ingress":                 {"networking.k8s.io", "extensions"},
	"TargetGroupBinding":      {"elbv2.k8s.aws", "eks.amazonaws.com"},
	"HorizontalPodAutoscaler": {"autoscaling"},
	"ScaledObject":            {"keda.sh"},
	"IstioOperator":           {"install.istio.io"},
}

// IsContext reports whether an object says how a workload is scaled, reached or meshed.
func IsContext(object *yamltree.Node) bool {
	return slices.Contains(contextKinds[object.Str("kind")], groupOf(object))
}

// IsContextKind reports whether objects of a kind may do so.
func IsContextKind(name string) bool { return contextKinds[name] != nil }
