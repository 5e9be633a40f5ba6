package check

import (
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ignore"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/report"
	"github.com/gracelint/gracelint/internal/service"
	"github.com/gracelint/gracelint/internal/verdict"
)

// A selection is the part of a run that the patterns ask about, less what is excluded.
type selection struct {
	*run
	// programs has the folders of the selected programs, and errors theirs, in whichever of their packages they lie.
	programs map[string]bool
	errors   map[finding.Error]bool
	// linkTargets are the files that a selected symbolic link stands for.
	linkTargets map[string]bool
	// goDirs are the folders with a selected Go file, and folders all those with any selected file below them.
	goDirs, folders map[string]bool
	// partial is true if the patterns leave out a file that is not excluded.
	partial bool
}

func (r *run) newSelection() *selection {
	s := &selection{
		run:      r,
		programs: map[string]bool{}, errors: map[finding.Error]bool{},
		linkTargets: map[string]bool{}, goDirs: map[string]bool{}, folders: map[string]bool{},
	}
	for _, name := range r.Tree.Files {
		if !s.has(name) {
			s.partial = s.partial || !r.Config.Excludes(name)
			continue
		}
		if target := r.original(name); target != name {
			s.linkTargets[target] = true
		}
		if path.Ext(name) == ".go" {
			s.goDirs[path.Dir(name)] = true
		}
		for dir := path.Dir(name); !s.folders[dir]; dir = path.Dir(dir) {
			s.folders[dir] = true
		}
	}
	for _, p := range r.code.programs {
		if !s.has(p.Pos.File) {
			continue
		}
		s.programs[p.Dir] = true
		for _, e := range p.report.Errors {
			s.errors[e] = true
		}
	}
	return s
}

// has reports whether a file is selected.
func (s *selection) has(name string) bool {
	if s.Stdin != nil {
		return name == manifests.StandardInput
	}
	return name != "" && !s.inDependency(name) && (s.Tree.Selects(name, s.Config.Excludes) || s.linkTargets[name] && !s.Config.Excludes(name))
}

// covers is has, and for a run over the whole repository also takes in what lies in none of its files.
func (s *selection) covers(name string) bool {
	return s.has(name) || !s.partial && s.Stdin == nil && (name == "" || s.inDependency(name))
}

// inDependency reports whether a file is no part of the repository, which may have a folder named std.
func (r *run) inDependency(name string) bool {
	if !(finding.Position{File: name}).InDependency() {
		return false
	}
	_, listed := slices.BinarySearch(r.Tree.Files, name)
	return !listed
}

// admits reports whether something in a file may be shown for the sake of another file that is selected.
func (s *selection) admits(name string) bool {
	return s.has(name) || s.Tree.Ships(name) && !s.Config.Excludes(name)
}

func (s *selection) mayEdit(name string) bool {
	return s.Stdin == nil && s.has(s.fsys.Real(name))
}

func (s *selection) hasFinding(f finding.Finding) bool {
	selected := slices.ContainsFunc(f.Programs, func(dir string) bool { return s.programs[dir] })
	return s.admits(f.Pos.File) && (selected || slices.ContainsFunc(ignore.Files(f), s.has))
}

func (s *selection) hasService(svc *service.Service) bool {
	files := []string{svc.Pos.File, svc.Dockerfile}
	if svc.Workload != nil {
		files = append(files, svc.Workload.Grace.Pos.File, svc.Workload.Variant.Root)
	}
	if svc.Program != nil {
		files = append(files, svc.Program.Pos.File)
	}
	return s.admits(svc.Pos.File) && slices.ContainsFunc(files, s.has)
}

// problems returns the errors and skips that bear on the selection. An error that
// lies outside it fails nothing, but is listed as skipped if the answer may suffer from it.
func (s *selection) problems(whole finding.Report, services []verdict.Service) finding.Report {
	linked, unlinked := map[string]bool{}, false
	for _, svc := range services {
		if svc.Program != nil {
			linked[svc.Program.Dir] = true
		}
		unlinked = unlinked || svc.Program == nil
	}
	damaged := map[finding.Error][]string{}
	for _, t := range s.code.targets {
		for _, problem := range t.problems {
			damaged[problem.Error] = append(damaged[problem.Error], problem.Dirs...)
			// Code that did not load at all may hold the program of any service that has none.
			if t.codebase == nil && unlinked {
				linked[problem.Dirs[0]] = true
			}
		}
	}
	lost := map[finding.Skip]bool{}
	for _, p := range s.code.programs {
		for _, skip := range p.report.Skipped {
			lost[skip] = lost[skip] || linked[p.Dir] || s.has(p.Pos.File)
		}
	}

	var kept finding.Report
	for _, e := range whole.Errors {
		name := e.Pos.File
		counts, bears := name == "" || s.has(name) || s.errors[e] && s.admits(name), s.errors[e] || s.sharesSource(name)
		if dirs := damaged[e]; len(dirs) > 0 {
			selected := slices.ContainsFunc(dirs, func(dir string) bool { return s.goDirs[dir] })
			counts = selected && (s.has(name) || !s.Config.Excludes(name))
			bears = selected || slices.ContainsFunc(dirs, func(dir string) bool { return linked[dir] })
		}
		// What the clock cut off may have had a finding that is asked about, and a slow machine must not pass it.
		if e.IsOutOfTime() && !s.Config.Excludes(name) {
			counts = counts || bears || len(damaged[e]) == 0
		}
		if counts {
			kept.Errors = append(kept.Errors, e)
		} else if bears {
			kept.Skipped = append(kept.Skipped, finding.Skip{
				Pos: e.Pos, Reason: e.Message, Remedy: "fix that: what was asked about depends on it",
			})
		}
	}
	for _, skip := range whole.Skipped {
		if name := skip.Pos.File; name == "" || s.has(name) || lost[skip] && s.admits(name) || s.sharesSource(name) {
			kept.Skipped = append(kept.Skipped, skip)
		}
	}
	return kept
}

// sharesSource reports whether a file is part of a chart or kustomization that has a selected file.
// Those render as a whole, so a fault anywhere in one keeps all of it from being checked.
func (s *selection) sharesSource(name string) bool {
	if !s.admits(name) || path.Ext(name) == ".go" {
		return false
	}
	if strings.HasPrefix(strings.ToLower(path.Base(name)), "kustomization") {
		return s.folders[path.Dir(name)]
	}
	chart, ok := s.nearest(name, "Chart.yaml")
	return ok && s.folders[chart]
}

func (s *selection) count(services []verdict.Service) report.Checked {
	var checked report.Checked
	packages := map[string]bool{}
	for _, t := range s.code.targets {
		for _, p := range t.packages {
			if slices.ContainsFunc(p.files, s.has) {
				packages[p.dir] = true
			}
		}
	}
	checked.Packages = len(packages)
	for _, p := range s.code.programs {
		if s.has(p.Pos.File) {
			checked.Programs++
		}
	}
	for _, name := range s.joined.Dockerfiles {
		if s.has(name) {
			checked.Images++
		}
	}

	// A workload counts once, however many containers and variants it has.
	type workload struct {
		pos  finding.Position
		name string
	}
	workloads, linked := map[workload]bool{}, map[workload]bool{}
	for _, svc := range services {
		if svc.Workload == nil {
			continue
		}
		w := workload{svc.Workload.Pos, svc.Workload.DeclaredName}
		workloads[w] = true
		if svc.Program != nil {
			linked[w] = true
		}
	}
	checked.Workloads, checked.Linked = len(workloads), len(linked)
	return checked
}
