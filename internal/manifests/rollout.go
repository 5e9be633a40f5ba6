package manifests

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A Gap is a strategy under which a rollout can leave a workload with no ready pod.
type Gap struct {
	// Pos is the field of the strategy that allows it.
	Pos finding.Position
	// Replicas is the least number of pods, or 0 if it is not known.
	Replicas int
	// Count is what sets that number. Its Pos is not valid for the default.
	Count finding.Related
}

// A target is how an autoscaler or an Argo Rollout refers to a workload.
type target struct{ kind, name string }

// findGaps judges the strategy of each workload whose own controller rolls it out.
func (r *reader) findGaps(objects []*yamltree.Node, pods []*pod) {
	scalers, handedOver := map[target][]*yamltree.Node{}, map[target]bool{}
	for _, object := range objects {
		if ref := object.Get("spec", "scaleTargetRef"); ref != nil && IsContext(object) {
			t := target{cmp.Or(ref.Str("kind"), "Deployment"), ref.Str("name")}
			scalers[t] = append(scalers[t], object)
		} else if ref := object.Get("spec", "workloadRef"); ref != nil && object.Str("kind") == "Rollout" {
			handedOver[target{ref.Str("kind"), ref.Str("name")}] = true
		}
	}
	for _, p := range pods {
		if t := (target{p.Kind, p.Name}); handedOver[t] {
			p.Recreate = false
		} else if p.Kind == "Deployment" || p.Kind == "DeploymentConfig" {
			p.Gap = gapOf(p, r.closest(p.object, scalers[t]))
		}
	}
}

func gapOf(p *pod, scalers []*yamltree.Node) *Gap {
	strategy := p.object.Get("spec", "strategy")
	count, what := p.object.Get("spec").Field("replicas"), "the number of pods"
	var gap Gap
	if len(scalers) > 0 {
		spec := scalers[0].Get("spec")
		count, what = spec.Field("minReplicas"), "the autoscaler's least number of pods"
		if count.Value == nil {
			count = spec.Field("minReplicaCount")
		}
		gap.Count = finding.Related{Pos: spec.Field("scaleTargetRef").At.Position, Message: "the autoscaler can go down to one pod"}
	}
	if gap.Replicas = 1; count.Value.IsSet() {
		n, err := strconv.ParseUint(count.Value.Text, 10, 31)
		if err == nil && n == 0 && len(scalers) == 0 {
			return nil
		}
		// An autoscaler that goes down to no pod does so only while there is no traffic.
		if gap.Replicas = max(int(n), 1); err != nil {
			gap.Replicas = 0
		}
		gap.Count = finding.Related{Pos: SetAt(count), Message: what}
	}
	if p.Recreate {
		gap.Pos = SetAt(strategy.Field("type"))
		return &gap
	}
	rolling := cmp.Or(strategy.Get("rollingUpdate"), strategy.Get("rollingParams"))
	surgeField, unavailableField := rolling.Field("maxSurge"), rolling.Field("maxUnavailable")
	replicas := gap.Replicas
	if replicas == 0 && unavailableField.Value.Str() == "100%" {
		replicas = 1 // Any number gives the same answer.
	}
	// This follows ResolveFenceposts in pkg/controller/deployment/util.
	surge, ok1 := share(surgeField.Value, replicas, 99)
	unavailable, ok2 := share(unavailableField.Value, replicas, 0)
	switch {
	case !ok1 || !ok2 || replicas == 0:
	case unavailable >= replicas:
		gap.Pos = SetAt(unavailableField)
		return &gap
	case surge == 0 && replicas == 1:
		gap.Pos = SetAt(surgeField)
		return &gap
	}
	return nil
}

// share returns a number of pods that is written as such, or as a percentage, by default 25%.
// It rounds up by hundredths.
func share(n *yamltree.Node, replicas, hundredths int) (int, bool) {
	text := "25%"
	if n.IsSet() {
		text = n.Text
	}
	text, isPercentage := strings.CutSuffix(text, "%")
	number, err := strconv.ParseUint(text, 10, 31)
	if isPercentage {
		return (int(number)*replicas + hundredths) / 100, err == nil
	}
	return int(number), err == nil
}

// closest returns those of the candidates that an object is likeliest to be deployed with.
func (r *reader) closest(object *yamltree.Node, candidates []*yamltree.Node) []*yamltree.Node {
	var reachable []*yamltree.Node
	for _, candidate := range candidates {
		if sameNamespace(object.Str("metadata", "namespace"), candidate.Str("metadata", "namespace")) {
			reachable = append(reachable, candidate)
		}
	}
	return nearest(reachable, func(candidate *yamltree.Node) int { return r.nearness(object.At.File, candidate.At.File) })
}
