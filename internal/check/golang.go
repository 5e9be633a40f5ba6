package check

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
	"github.com/gracelint/gracelint/internal/ignore"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/load"
	"github.com/gracelint/gracelint/internal/service"
)

// goCode is what is known of the repository's Go.
type goCode struct {
	targets  []*target
	programs []*program
	// libraries is the report on the packages that no program reaches.
	libraries finding.Report

	loader *load.Loader
	builds []*builds
}

// A target is a loaded module or workspace.
type target struct {
	packages []goPackage
	problems []load.Problem
	codebase *gocheck.Codebase

	planned load.Target
	// loaded and deps are nil if codebase is.
	loaded *load.Result
	deps   *load.Dependencies
}

// A goPackage is what is kept of a package once its syntax is gone.
type goPackage struct {
	importPath, dir, module string
	files                   []string
	// commented are the files that may hold an ignore comment.
	commented []string
	lowered   *gocheck.Package
}

// A program is a main package and the Go rules' report on it.
type program struct {
	*link.Program
	// code is the program as go build makes it with no flags, or else with the tags that it needs.
	code   *gocheck.Program
	report finding.Report

	builds *builds
	// needs is the least build that has the program, if the default one does not.
	needs load.Build
}

func (r *run) checkGo(ctx context.Context) {
	r.code.loader = load.New(load.Config{Root: r.fsys.Dir(), FS: r.fsys, Tags: r.Tags})
	plan := slices.DeleteFunc(r.code.loader.Plan(ctx, r.Tree.Files, r.Tree.NamedGoFiles()), r.isUnwanted)
	r.code.targets, r.code.builds = make([]*target, len(plan)), make([]*builds, len(plan))
	for i := range plan {
		r.code.targets[i] = &target{}
		r.code.builds[i] = &builds{run: r, ctx: ctx, defaults: r.code.targets[i], variants: map[variantKey]*variant{}}
	}
	inParallel(ctx, len(plan), func(i int) {
		*r.code.targets[i] = *r.load(ctx, plan[i])
		r.code.builds[i].findPrograms()
	})
	r.code.loader.Trim()
	for _, b := range r.code.builds {
		r.code.programs = append(r.code.programs, b.programs...)
	}
	inParallel(ctx, len(r.code.programs), func(i int) { r.checkProgram(ctx, r.code.programs[i], gocheck.Options{}) })
	var codebases []*gocheck.Codebase
	for _, b := range r.code.builds {
		codebases = append(codebases, b.codebases()...)
	}
	r.code.libraries = gocheck.CheckLibraries(ctx, codebases)
}

// finishGo settles what had to wait until it was known how each program is built and run.
func (r *run) finishGo(ctx context.Context) {
	var codebases []*gocheck.Codebase
	var skipped []finding.Skip
	linked := map[*link.Program]bool{}
	for _, s := range r.joined.Services {
		linked[s.Program] = true
	}
	unbuilt := map[*link.Program]bool{}
	for _, b := range r.code.builds {
		for _, p := range b.unbuilt(linked) {
			unbuilt[p.Program] = true
			if skip, ok := p.taggedSkip(); ok {
				skipped = append(skipped, skip)
			}
		}
		codebases = append(codebases, b.codebases()...)
	}
	r.code.programs = slices.DeleteFunc(r.code.programs, func(p *program) bool { return unbuilt[p.Program] })
	r.joined.Undeployed = slices.DeleteFunc(r.joined.Undeployed, func(s *service.Service) bool { return unbuilt[s.Program] })
	r.code.libraries = gocheck.CheckLibraries(ctx, codebases)
	r.code.libraries.Skipped = append(r.code.libraries.Skipped, skipped...)
	for _, b := range r.code.builds {
		b.settleProblems()
	}
}

// isUnwanted reports whether a module is excluded as a whole, and nothing asks
// for it by name. Leaving it unloaded saves downloading all that it depends on.
func (r *run) isUnwanted(module load.Target) bool {
	return path.Dir(module.File) != "." && r.Config.Excludes(module.File) &&
		!slices.ContainsFunc(r.Config.Links, func(l config.Link) bool { return slices.Contains(module.Dirs, string(l.Program)) }) &&
		!slices.ContainsFunc(r.Tree.Files, func(name string) bool {
			return strings.HasPrefix(name, path.Dir(module.File)+"/") && r.Tree.Selects(name, r.Config.Excludes)
		})
}

// load returns a target. A failure is one of its problems, so that it counts only if the target was asked about.
func (r *run) load(ctx context.Context, planned load.Target) *target {
	t := &target{planned: planned}
	name := cmp.Or(planned.File, planned.Dirs[0])
	var mu sync.Mutex
	attempt := func(task, file string, work func() error) {
		if err := r.attempt(task, work); err != nil {
			mu.Lock()
			defer mu.Unlock()
			t.problems = append(t.problems, load.Problem{
				Error: finding.Error{Pos: finding.Position{File: file}, Message: err.Error()}, Dirs: planned.Dirs,
			})
		}
	}
	visit := func(p *load.Package) {
		attempt("reading "+p.ImportPath, p.Dir, func() error {
			kept := keep(p)
			mu.Lock()
			defer mu.Unlock()
			t.packages = append(t.packages, kept)
			return nil
		})
	}
	attempt("loading "+name, name, func() error {
		loaded, err := r.code.loader.Load(ctx, planned, visit)
		if err != nil {
			return err
		}
		t.loaded, t.problems = loaded, append(t.problems, loaded.Problems...)
		slices.SortFunc(t.packages, func(a, b goPackage) int { return cmp.Compare(a.importPath, b.importPath) })
		return r.addDependencies(ctx, t)
	})
	return t
}

// addDependencies makes a codebase of a target's packages.
func (r *run) addDependencies(ctx context.Context, t *target) (err error) {
	if t.deps, err = r.code.loader.Dependencies(ctx, t.planned); err != nil {
		return err
	}
	lowered := make([]*gocheck.Package, len(t.packages))
	for i, p := range t.packages {
		lowered[i] = p.lowered
	}
	t.codebase = gocheck.NewCodebase(lowered, t.deps, r.Config.Libraries)
	return nil
}

func keep(p *load.Package) goPackage {
	kept := goPackage{importPath: p.ImportPath, dir: p.Dir, module: p.Module}
	for _, file := range p.Files {
		name := p.Fset.File(file.FileStart).Name()
		kept.files = append(kept.files, name)
		if ignore.MayHave(file) {
			kept.commented = append(kept.commented, name)
		}
	}
	kept.lowered = gocheck.Lower(p.Source())
	return kept
}

// nearest returns dir or the nearest folder above it that has a file of that name.
func (r *run) nearest(dir, name string) (string, bool) {
	for ; ; dir = path.Dir(dir) {
		if _, err := r.fsys.Stat(path.Join(dir, name)); err == nil {
			return dir, true
		}
		if dir == path.Dir(dir) {
			return "", false
		}
	}
}
