package manifests

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

const albTargetType = "alb.ingress.kubernetes.io/target-type"

// directBalancers returns, for each Service that has one, the mark of a load balancer that sends straight to its pods.
func (r *reader) directBalancers(objects []*yamltree.Node) map[*yamltree.Node]finding.Related {
	marks, services := map[*yamltree.Node]finding.Related{}, map[string][]*yamltree.Node{}
	for _, object := range objects {
		if isCore(object, "Service") {
			name := object.Str("metadata", "name")
			services[name], marks[object] = append(services[name], object), ownBalancer(object)
		}
	}
	for _, object := range objects {
		var names []string
		var targetType yamltree.Field
		switch kind := object.Str("kind"); {
		case !IsContext(object):
		case kind == "Ingress":
			names, targetType = backends(object), annotations(object).Field(albTargetType)
		case kind == "TargetGroupBinding":
			names, targetType = []string{object.Str("spec", "serviceRef", "name")}, object.Get("spec").Field("targetType")
		}
		for _, name := range names {
			for _, service := range r.closest(object, services[name]) {
				chosen := targetType
				// A Service's own annotation beats its Ingress's.
				if own := annotations(service).Field(albTargetType); own.Value != nil && object.Str("kind") == "Ingress" {
					chosen = own
				}
				if chosen.Value.Str() == "ip" && !marks[service].Pos.IsValid() {
					marks[service] = finding.Related{Pos: SetAt(chosen), Message: "an AWS load balancer"}
				}
			}
		}
	}
	return marks
}

func annotations(object *yamltree.Node) *yamltree.Node { return object.Get("metadata", "annotations") }

// ownBalancer reads the marks that need no other object.
func ownBalancer(service *yamltree.Node) finding.Related {
	const prefix = "service.beta.kubernetes.io/aws-load-balancer-"
	for _, mark := range [][2]string{{prefix + "nlb-target-type", "ip"}, {prefix + "type", "nlb-ip"}} {
		if f := annotations(service).Field(mark[0]); f.Value.Str() == mark[1] {
			return finding.Related{Pos: SetAt(f), Message: "an AWS load balancer"}
		}
	}
	var groups struct {
		Ingress      bool                       `json:"ingress"`
		ExposedPorts map[string]json.RawMessage `json:"exposed_ports"`
	}
	f := annotations(service).Field("cloud.google.com/neg")
	if json.Unmarshal([]byte(f.Value.Str()), &groups) == nil && (groups.Ingress || len(groups.ExposedPorts) > 0) {
		return finding.Related{Pos: SetAt(f), Message: "a Google Cloud load balancer"}
	}
	return finding.Related{}
}

var forwardsTo = regexp.MustCompile(`(?i)"serviceName"\s*:\s*"([^"]+)"`)

// backends returns the names of the Services that an Ingress sends to, also through an ALB's actions.
func backends(ingress *yamltree.Node) []string {
	spec := ingress.Get("spec")
	all := []*yamltree.Node{spec.Get("defaultBackend"), spec.Get("backend")}
	for _, rule := range spec.Get("rules").Elements() {
		for _, route := range rule.Get("http", "paths").Elements() {
			all = append(all, route.Get("backend"))
		}
	}
	var names []string
	for _, backend := range all {
		names = append(names, backend.Str("service", "name")+backend.Str("serviceName"))
	}
	for _, f := range annotations(ingress).Entries() {
		if strings.HasPrefix(f.Key, "alb.ingress.kubernetes.io/actions.") {
			for _, match := range forwardsTo.FindAllStringSubmatch(f.Value.Str(), -1) {
				names = append(names, match[1])
			}
		}
	}
	return names
}
