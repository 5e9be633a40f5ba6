package helm

import "github.com/gracelint/gracelint/internal/manifests/yamltree"

// A source is a value that a run's output may come from.
type source struct {
	node *yamltree.Node
	// parsed is set in place of node for a run that parses the output of a template.
	parsed *run
	// intact is true if no action on the way could have changed it.
	intact bool
}

// maxTraced bounds how many runs and values are followed back from one action.
const maxTraced = 256

// sources returns the values that reach a run, the nearest first.
func (r *run) sources() []source {
	type step struct {
		run    *run
		intact bool
	}
	var found []source
	queue := []step{{r, true}}
	for i := 0; i < len(queue) && i < maxTraced && len(found) < maxTraced; i++ {
		from := queue[i].run
		intact := queue[i].intact && from.site.effect == passes
		if from.site.parses && len(from.included) > 0 {
			found = append(found, source{parsed: from})
		}
		for _, node := range from.values {
			if !from.site.isRange {
				found = append(found, source{node: node, intact: intact})
				continue
			}
			for _, item := range node.Items[:min(len(node.Items), maxTraced)] {
				found = append(found, source{node: item, intact: intact})
			}
			for _, f := range node.Fields[:min(len(node.Fields), maxTraced)] {
				found = append(found, source{node: f.Value, intact: intact})
			}
		}
		for _, input := range from.inputs {
			queue = append(queue, step{input, intact})
		}
	}
	return found
}
