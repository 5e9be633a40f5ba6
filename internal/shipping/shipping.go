// Package shipping tells what a repository ships from what it keeps for examples,
// tests, benchmarks, mocks and local development, which is called auxiliary here.
// A fault in that loses nobody's requests, so it is only a note.
package shipping

import (
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// A Layout judges files by where they lie. It is not safe for concurrent use.
type Layout struct {
	// files is sorted.
	files []string
	// named has the files and folders that the user asked about.
	named map[string]bool
	// tops are the roots of repositories.
	tops []string
	// withEnvironments has the folders with one like "prod" in them, and withVariant those with a kustomization or values file.
	withEnvironments, withVariant map[string]bool
	kinds                         map[string]kind
}

// NewLayout returns the layout of a repository's files, whose roots are tops. named are those that a pattern names.
func NewLayout(files, tops, named []string) *Layout {
	l := &Layout{
		files: files, named: map[string]bool{}, tops: tops,
		withEnvironments: map[string]bool{}, withVariant: map[string]bool{}, kinds: map[string]kind{},
	}
	for _, name := range named {
		l.named[name] = true
	}
	seen := map[string]bool{".": true}
	for _, file := range files {
		// The packages beside a Go package named base are no environments.
		if path.Ext(file) == ".go" {
			continue
		}
		if strings.Contains(strings.ToLower(file), "values") || strings.Contains(strings.ToLower(file), "kustomization") {
			l.withVariant[path.Dir(file)] = l.withVariant[path.Dir(file)] || variantFile.MatchString(plain(path.Base(file)))
		}
		for dir := path.Dir(file); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			if environmentSibling.MatchString(plain(path.Base(dir))) {
				l.withEnvironments[path.Dir(dir)] = true
			}
		}
	}
	return l
}

// IsAuxiliary reports whether a file's folder, or a Dockerfile's own name, says that it does not ship.
func (l *Layout) IsAuxiliary(file string) bool {
	if dockerfile.IsName(file) {
		return l.isAuxiliaryByName(file)
	}
	return !l.named[file] && l.isAuxiliaryFolder(path.Dir(file))
}

func (l *Layout) isAuxiliaryByName(file string) bool {
	k := l.kindOf(path.Dir(file))
	return !l.named[file] && (k == auxiliary || k == shipped && auxiliaryFile.MatchString(plain(path.Base(file))))
}

func (l *Layout) isAuxiliaryFolder(dir string) bool { return l.kindOf(dir) == auxiliary }

// A kind is what a folder's path says of it.
type kind int

const (
	shipped kind = iota
	auxiliary
	// asked is an auxiliary folder that a pattern names, or lies in such a one. Its findings keep their severity.
	asked
)

func (l *Layout) kindOf(dir string) kind {
	if dir == path.Dir(dir) || slices.Contains(l.tops, dir) {
		return shipped
	}
	k, known := l.kinds[dir]
	if known {
		return k
	}
	parent, name := path.Dir(dir), plain(path.Base(dir))
	marked := auxiliaryName.MatchString(name) && !plainWord.MatchString(name) ||
		slices.Contains(l.tops, parent) && topAuxiliaryName.MatchString(name) ||
		name == "local" && deploymentName.MatchString(plain(path.Base(parent)))
	if k = l.kindOf(parent); k == shipped && marked && !l.isEnvironment(dir) {
		k = auxiliary
	}
	if k == auxiliary && l.named[dir] {
		k = asked
	}
	l.kinds[dir] = k
	return k
}

// isEnvironment reports whether a folder such as "dev" is a place that people deploy to.
func (l *Layout) isEnvironment(dir string) bool {
	parent, name := path.Dir(dir), plain(path.Base(dir))
	switch {
	case environmentsName.MatchString(plain(path.Base(parent))):
		return !strings.HasPrefix(name, "example") && !strings.HasPrefix(name, "sample")
	case !environmentName.MatchString(name):
		return false
	case slices.Contains(l.tops, parent) && !l.withVariant[dir]:
		// At the top, test/ holds tests even beside a folder named staging.
		return false
	}
	return l.withEnvironments[parent] ||
		l.withVariant[dir] && name != "e2e" && (strings.HasPrefix(name, "dev") && !slices.Contains(l.tops, parent) || deploymentName.MatchString(plain(path.Base(parent))))
}

// IsAuxiliaryWorkload judges a workload by what is applied to deploy it: a shipped overlay may build on a base that lies anywhere.
func (l *Layout) IsAuxiliaryWorkload(w *manifests.Workload) bool {
	switch v := w.Variant; {
	case l.named[w.Pos.File] && v.Source != manifests.SourceKustomize:
		return false
	case v.Source == manifests.SourceCompose:
		return l.isAuxiliaryByName(v.Root) || v.Name != "" && l.isAuxiliaryByName(path.Join(path.Dir(v.Root), v.Name))
	case v.Release != "":
		return l.IsAuxiliary(v.Release)
	case v.Source == manifests.SourceHelm:
		// A chart ships if it lies with what ships, or if values from there deploy it.
		values := slices.DeleteFunc(strings.Split(v.Name, " + "), func(file string) bool { return !l.isListed(file) })
		if len(values) > 0 {
			return slices.ContainsFunc(values, l.IsAuxiliary)
		}
		return l.isAuxiliaryFolder(v.Root)
	case v.Root != "":
		return l.isAuxiliaryFolder(v.Root)
	}
	return l.IsAuxiliary(w.Pos.File)
}

// isListed reports whether a name is that of a file in a folder of the repository, and not one from a chart's own folder.
func (l *Layout) isListed(name string) bool {
	_, found := slices.BinarySearch(l.files, name)
	return found && path.Dir(name) != "."
}

// A Set is what ships: all that is not auxiliary, and what that builds or deploys.
type Set struct {
	layout *Layout
	// used has the Dockerfiles, scripts and programs' folders that something shipped needs.
	used map[string]bool
	// bases has the workloads in a shipped folder that are seen only through auxiliary overlays.
	bases map[finding.Position]bool
}

// A Use says that a Dockerfile, script or release file builds or runs another, or the program in a folder.
type Use struct{ By, Of string }

// Ships returns what ships, given the Dockerfiles and programs' folders that shipped workloads run.
func (l *Layout) Ships(deployed []string, uses []Use) *Set {
	s := &Set{layout: l, used: map[string]bool{}, bases: map[finding.Position]bool{}}
	needs := map[string][]string{}
	queue := slices.Clone(deployed)
	for _, use := range uses {
		if needs[use.By] = append(needs[use.By], use.Of); !l.IsAuxiliary(use.By) {
			queue = append(queue, use.Of)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !s.used[name] {
			s.used[name] = true
			queue = append(queue, needs[name]...)
		}
	}
	return s
}

// AddBases makes a Kustomize base ship if only examples or tests build on it: its users write overlays of their own.
func (s *Set) AddBases(workloads []*manifests.Workload) {
	for _, w := range workloads {
		if w.Variant.Source == manifests.SourceKustomize && !s.layout.IsAuxiliary(w.Pos.File) {
			s.bases[w.Pos] = true
		}
	}
	for _, w := range workloads {
		if !w.Unshipped {
			delete(s.bases, w.Pos)
		}
	}
}

// isOfBase reports whether a finding is in such a base, and rests on nothing that an overlay has added.
func (s *Set) isOfBase(f *finding.Finding) bool {
	return slices.ContainsFunc(f.Occurrences, func(o finding.Occurrence) bool { return s.bases[o.Workload] }) && s.hasFile(f.Pos.File) &&
		!slices.ContainsFunc(f.Related, func(r finding.Related) bool { return !r.Pos.InDependency() && !s.hasFile(r.Pos.File) })
}

func (s *Set) hasFile(name string) bool { return s.used[name] || !s.layout.IsAuxiliary(name) }

// HasProgram reports whether the main package in a folder ships.
func (s *Set) HasProgram(dir string) bool { return s.used[dir] || !s.layout.isAuxiliaryFolder(dir) }

func (s *Set) hasOccurrence(o finding.Occurrence) bool {
	switch {
	case o.Workload.IsValid():
		return !o.Unshipped
	case o.Dockerfile != "":
		return s.hasFile(o.Dockerfile)
	}
	return s.HasProgram(o.Program)
}

// Lower makes a note of a finding, or of those of its occurrences, that nothing shipped has. It reports whether the finding was lowered.
func (s *Set) Lower(f *finding.Finding) bool {
	var ships bool
	switch {
	case s.layout.named[f.Pos.File] || s.isOfBase(f):
		return false
	case len(f.Occurrences) > 0:
		ships = slices.ContainsFunc(f.Occurrences, s.hasOccurrence)
	case len(f.Programs) > 0:
		ships = slices.ContainsFunc(f.Programs, s.HasProgram)
	default:
		ships = s.hasFile(f.Pos.File)
	}
	// The fault of a shipped image is as bad in every container that runs it.
	if slices.ContainsFunc(f.Occurrences, func(o finding.Occurrence) bool { return !o.Workload.IsValid() && s.hasOccurrence(o) }) {
		return false
	}
	f.Occurrences = slices.Clone(f.Occurrences)
	for i, o := range f.Occurrences {
		if !s.hasOccurrence(o) {
			f.Occurrences[i].Severity = finding.SeverityNote
		}
	}
	if ships || f.Severity == finding.SeverityNote {
		return false
	}
	f.Severity = finding.SeverityNote
	return true
}
