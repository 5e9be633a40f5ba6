package manifests

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// MaxPeriod is what a longer grace period or sleep counts as, so that sums do not overflow.
const MaxPeriod = 10 * 365 * 24 * time.Hour

// A reader reads a set of objects that are deployed together.
type reader struct {
	variant Variant
	report  finding.Report
	// stores holds the ConfigMaps and Secrets.
	stores map[storeKey][]*store
	// spent is what all the environments have cost so far, in bytes.
	spent int
}

// A pod is a workload with what Services select it by.
type pod struct {
	*Workload
	object, labels, annotations *yamltree.Node
	// ports holds the ports entry of each container.
	ports map[*Container][]*yamltree.Node
	// probed holds the ports that each container's probes connect to.
	probed map[*Container][]string
}

// Workloads reads the workloads among objects that are deployed together. The
// report has no findings: Check makes them, for all variants at once.
func Workloads(objects []*yamltree.Node, variant Variant) ([]*Workload, finding.Report) {
	r := &reader{variant: variant, stores: indexStores(objects)}
	var pods []*pod
	var workloads []*Workload
	for _, object := range objects {
		if k, ok := kindOf(object); ok {
			if p := r.pod(object, k); p != nil {
				pods, workloads = append(pods, p), append(workloads, p.Workload)
			}
		}
	}
	r.routeTraffic(objects, pods)
	r.findGaps(objects, pods)
	findMeshes(objects, pods)
	return workloads, r.report
}

func (r *reader) pod(object *yamltree.Node, k kind) *pod {
	template := object.Get(k.template...)
	spec := template.Field("spec")
	containers := spec.Value.Get("containers").Elements()
	if len(containers) == 0 {
		return nil
	}
	name := object.Get("metadata").Field("name")
	if name.Value == nil {
		name = object.Get("metadata").Field("generateName")
	}
	w := &Workload{
		Platform:  k.platform,
		Kind:      k.name,
		Name:      name.Value.Str(),
		Namespace: object.Str("metadata", "namespace"),
		Pos:       cmp.Or(name.At.Position, spec.At.Position),
		Variant:   r.variant,
		Recreate:  object.Str("spec", "strategy", "type") == "Recreate",
		Spec:      spec,
	}
	w.DeclaredName = w.Name
	if w.Platform == Knative && isCloudRun(object) {
		w.Platform = CloudRun
	}
	// OpenShift fills in a DeploymentConfig's images from its triggers.
	hasImage := func(c *yamltree.Node) bool { return c.Get("image") != nil }
	if r.variant.Source == SourcePlain && k.name != "DeploymentConfig" && !slices.ContainsFunc(containers, hasImage) {
		r.skip(w.Pos, w.String()+" names no image, so it is taken for a patch", "list it in a kustomization, or give it an image")
		return nil
	}
	restart := spec.Value.Str("restartPolicy")
	runOnce := k.runOnce || restart == "Never" || restart == "OnFailure" ||
		strings.Contains(object.Str("metadata", "annotations", "helm.sh/hook"), "test")

	p := &pod{
		Workload: w, object: object, labels: template.Get("metadata", "labels"), annotations: annotations(template),
		ports: map[*Container][]*yamltree.Node{}, probed: map[*Container][]string{},
	}
	written := map[*yamltree.Node]*Container{}
	inits := spec.Value.Get("initContainers").Elements()
	for i, node := range slices.Concat(inits, containers) {
		if !node.Is(yamltree.Map) {
			continue
		}
		c := r.container(w, node)
		c.Sidecar = i < len(inits) && node.Str("restartPolicy") == "Always"
		c.RunOnce = runOnce || i < len(inits) && !c.Sidecar
		c.Restarts = !c.RunOnce
		w.Containers = append(w.Containers, c)
		p.ports[c], p.probed[c], written[node] = node.Get("ports").Elements(), probedPorts(node), c
	}
	p.dropForeignHookPaths()
	w.Grace = r.grace(w)
	if !runOnce {
		findMisplaced(w, object, k, written)
	}
	return p
}

// String names the workload as a message does.
func (w *Workload) String() string { return strings.TrimSpace(w.Kind + " " + w.Name) }

func (r *reader) grace(w *Workload) Grace {
	f, usual := w.Spec.Value.Field(w.Platform.GraceField()), Grace{Period: w.Platform.DefaultGrace(), Pos: w.Pos}
	if timeout := w.Spec.Value.Field(Knative.GraceField()); w.Platform == CloudRun && timeout.Value.IsSet() {
		usual.Overlooked = finding.Related{Pos: SetAt(timeout), Message: "on Cloud Run, " + timeout.Key + " limits a request, and not the shutdown"}
	}
	if !f.Value.IsSet() || w.Platform == CloudRun {
		return usual
	}
	pos := SetAt(f)
	period, ok := r.seconds(f)
	switch {
	case !ok:
		return Grace{State: GraceUnknown, Pos: pos}
	case period < 0:
		// The API server raises it (pkg/apis/core/v1/defaults.go).
		period = time.Second
	case period == 0 && w.Platform == Knative:
		// Knative takes 0 for unset (pkg/apis/serving/v1/revision_defaults.go).
		period = w.Platform.DefaultGrace()
	}
	return Grace{State: GraceSet, Period: period, Pos: pos}
}

// SetAt returns the line to edit for a field: its key, unless the value is set on another line.
func SetAt(f yamltree.Field) finding.Position {
	if f.Value.At.File == f.At.File && f.Value.At.Line == f.At.Line {
		return f.At.Position
	}
	return f.Value.At.Position
}

// seconds decodes an integer field as Kubernetes does, and reports one that it cannot.
func (r *reader) seconds(f yamltree.Field) (time.Duration, bool) {
	var n int64
	if f.Value.Is(yamltree.Number) && yaml.Unmarshal([]byte(f.Value.Text), &n) == nil {
		return time.Duration(min(max(n, -1), int64(MaxPeriod/time.Second))) * time.Second, true
	}
	if text := f.Value.Text; f.Value.Unknown || f.Value.Is(yamltree.String) && text != "" && !strings.ContainsAny(text[:1], "0123456789+-.") {
		r.skip(SetAt(f), f.Key+" is a placeholder", "fill it in, and pipe the result to `gracelint -`")
	} else {
		r.refuse(SetAt(f), f.Key+" must be a whole number of seconds, with no quotes and no unit, that fits 64 bits")
	}
	return 0, false
}

// isCloudRun tells Cloud Run's Service from Knative's, whose apiVersion and kind it has.
func isCloudRun(service *yamltree.Node) bool {
	isOwn := func(f yamltree.Field) bool { return strings.HasPrefix(f.Key, "run.googleapis.com/") }
	for _, object := range []*yamltree.Node{service, service.Get("spec", "template")} {
		if slices.ContainsFunc(annotations(object).Entries(), isOwn) || object.Get("metadata", "labels", "cloud.googleapis.com/location") != nil {
			return true
		}
	}
	return false
}

func (r *reader) skip(pos finding.Position, reason, remedy string) {
	r.report.Skipped = append(r.report.Skipped, finding.Skip{Pos: pos, Reason: reason, Remedy: remedy})
}

// refuse reports a value that Kubernetes fails to decode.
func (r *reader) refuse(pos finding.Position, why string) {
	r.report.Errors = append(r.report.Errors, finding.Error{Pos: pos, Message: fmt.Sprintf("Kubernetes refuses this manifest: %s", why)})
}

// sameNamespace takes an absent namespace for any, since it is given when the object is applied.
func sameNamespace(a, b string) bool {
	return a == b || a == "" || b == "" || HasPlaceholder(a) || HasPlaceholder(b)
}

// nearness says how likely two plain files are to be applied together: the more
// folders they share, the more so. Objects of one rendering are all equally near.
func (r *reader) nearness(a, b string) int {
	if r.variant.Source != SourcePlain {
		return 0
	}
	dirA, dirB := path.Dir(a)+"/", path.Dir(b)+"/"
	shared := 0
	for i := 0; i < min(len(dirA), len(dirB)) && dirA[i] == dirB[i]; i++ {
		if dirA[i] == '/' {
			shared += 2
		}
	}
	if dirA == dirB {
		shared++
	}
	return shared
}

// nearest returns those of items that have the highest score.
func nearest[T any](items []T, score func(T) int) []T {
	var best []T
	top := -1
	for _, item := range items {
		if s := score(item); s > top {
			best, top = append(best[:0], item), s
		} else if s == top {
			best = append(best, item)
		}
	}
	return best
}
