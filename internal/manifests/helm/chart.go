package helm

import (
	"fmt"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// sleepActionSince is the first minor version of Kubernetes that has PodLifecycleSleepAction on by default.
const sleepActionSince = 30

// admitsNoSleepAction reports whether a chart's kubeVersion admits a cluster that has no preStop.sleep.
func admitsNoSleepAction(constraint string) bool {
	const lastPatch = 20
	for minor := sleepActionSince - 1; minor >= 0 && constraint != ""; minor-- {
		for patch := range lastPatch + 1 {
			if chartutil.IsCompatibleRange(constraint, fmt.Sprintf("1.%d.%d", minor, patch)) {
				return true
			}
		}
	}
	return false
}

// describe adds to charts, for each template of b and its subcharts, the chart that holds it.
func (b *bundle) describe(parent manifests.Chart, charts map[*yamltree.File]*manifests.Chart) {
	own := &manifests.Chart{NoSleepAction: parent.NoSleepAction || admitsNoSleepAction(b.metadata.Str("kubeVersion"))}
	if b.folder.packed == nil {
		own.Dir = b.folder.dir
	}
	for _, file := range b.templates {
		charts[file] = own
	}
	for _, sub := range b.subs {
		sub.describe(*own, charts)
	}
}

// podSpecs returns the values in an object that may be the spec of a pod.
func podSpecs(n *yamltree.Node) []*yamltree.Node {
	var specs []*yamltree.Node
	for _, key := range []string{"spec", "template", "jobTemplate"} {
		if inner := n.Get(key); inner != nil {
			specs = append(append(specs, inner), podSpecs(inner)...)
		}
	}
	return specs
}
