package check

import (
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/repo"
	"github.com/gracelint/gracelint/internal/shipping"
)

const whyOnlyANote = "it is only a note, since it is in an example, a test or a development setup that nothing shipped builds or deploys"

// markUnshipped marks the workloads that are for examples, tests or local development.
func (r *run) markUnshipped() {
	r.layout = shipping.NewLayout(r.Tree.Files, repo.Roots(r.fsys), r.Tree.Named())
	for _, w := range r.manifests.Workloads {
		w.Unshipped = r.layout.IsAuxiliaryWorkload(w)
	}
}

// setSeverities makes notes of the findings in what does not ship, and then applies
// the configuration, which has the last word.
func (r *run) setSeverities(findings []finding.Finding) []finding.Finding {
	ships := r.whatShips()
	for i := range findings {
		f := &findings[i]
		level, configured := r.Config.Rules[config.Rule(f.Rule)]
		if configured {
			f.Occurrences = slices.Clone(f.Occurrences)
			for j := range f.Occurrences {
				f.Occurrences[j].Severity = finding.Severity(level)
			}
		} else if ships.Lower(f) {
			if f.Help != "" {
				f.Help += "; "
			}
			f.Help += whyOnlyANote
		}
	}
	return r.Config.Apply(findings)
}

func (r *run) whatShips() *shipping.Set {
	var deployed []string
	for _, s := range r.joined.Services {
		if s.Workload.Unshipped {
			continue
		}
		if s.Dockerfile != "" {
			deployed = append(deployed, s.Dockerfile)
		}
		if s.Program != nil {
			deployed = append(deployed, s.Program.Dir)
		}
	}
	var uses []shipping.Use
	for _, use := range r.joined.Uses {
		// A Makefile or a workflow builds the images of tests and examples too, so it proves nothing.
		_, isDockerfile := slices.BinarySearch(r.joined.Dockerfiles, use.By)
		if !isDockerfile && !strings.Contains(path.Base(use.By), "goreleaser") {
			continue
		}
		if path.Ext(use.Uses) == ".go" {
			use.Uses = path.Dir(use.Uses)
		}
		uses = append(uses, shipping.Use{By: use.By, Of: use.Uses})
	}
	ships := r.layout.Ships(deployed, uses)
	ships.AddBases(r.manifests.Workloads)
	return ships
}
