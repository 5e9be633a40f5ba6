package manifests

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// StandardInput is the file name of positions in manifests that were piped in.
const StandardInput = "<stdin>"

// A Source is the way in which a workload is written.
type Source int

// The sources.
const (
	SourcePlain Source = iota
	SourceHelm
	SourceKustomize
	SourceCompose
)

// A Variant is one way to render a source: an overlay, a chart with a values
// file, or a Compose file with an override. Plain YAML has the zero Variant.
type Variant struct {
	Source Source
	// Root is the folder of the chart or overlay, or the first Compose file.
	Root string
	// Name is what a message calls the variant: the overlay's folder, the values
	// files, or the override. It is empty where there is nothing to tell apart.
	Name string
	// Release is the file that has Flux or Argo CD install the chart, or empty.
	Release string
}

// A Chart is what a fix must know of the chart or subchart that it edits.
type Chart struct {
	// Dir is its folder, or empty if it is packed.
	Dir string
	// NoSleepAction is true if its kubeVersion, or a parent's, admits a cluster that has no preStop.sleep.
	NoSleepAction bool
}

// A Reading is what one source holds.
type Reading struct {
	finding.Report
	Workloads []*Workload
	// Files lists the files that took part, and whose ignore comments count.
	Files []string
	// Releases holds the sets of objects in which Flux or Argo CD is told to deploy something.
	Releases []ObjectSet
}

// An ObjectSet is the objects that are applied together.
type ObjectSet struct {
	Objects []*yamltree.Node
	Variant Variant
}

// ReadObjects reads the workloads and releases among objects that are applied together.
func ReadObjects(objects []*yamltree.Node, variant Variant) Reading {
	var reading Reading
	reading.Workloads, reading.Report = Workloads(objects, variant)
	if slices.ContainsFunc(objects, IsRelease) {
		reading.Releases = []ObjectSet{{objects, variant}}
	}
	return reading
}

// Add appends all that other holds.
func (r *Reading) Add(other Reading) {
	r.Report.Add(other.Report)
	r.Workloads = append(r.Workloads, other.Workloads...)
	r.Releases = append(r.Releases, other.Releases...)
	r.Files = append(r.Files, other.Files...)
}

// maxNamedVariants keeps a message on one line.
const maxNamedVariants = 3

// HoldsFor returns the words that end the message of a fault that these variants
// share, such as " (in overlays/prod)". It is empty if none of them has a name.
func HoldsFor(variants ...Variant) string {
	var names []string
	for _, v := range variants {
		// What a Compose file has by itself needs none of the files that go on top of it.
		if v.Source == SourceCompose && v.Name == path.Base(v.Root) && len(variants) > 1 {
			return ""
		}
		if v.Name != "" {
			names = append(names, v.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if more := len(names) - maxNamedVariants; more > 0 {
		names = append(names[:maxNamedVariants], fmt.Sprintf("%d more", more))
	}
	// "With a and b" would say that both files are needed.
	lead, last := " (with ", " or "
	if variants[0].Source == SourceKustomize {
		lead, last = " (in ", " and "
	}
	list := names[len(names)-1]
	if len(names) > 1 {
		list = strings.Join(names[:len(names)-1], ", ") + last + list
	}
	return lead + list + ")"
}
