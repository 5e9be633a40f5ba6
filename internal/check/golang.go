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
)

// goCode is what is known of the repository's Go.
type goCode struct {
	targets  []*target
	programs []*program
	// libraries is the report on the packages that no program reaches.
	libraries finding.Report
}

// A target is a loaded module or workspace.
type target struct {
	packages []goPackage
	problems []load.Problem
	codebase *gocheck.Codebase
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
	code   *gocheck.Program
	report finding.Report
}

func (r *run) checkGo(ctx context.Context) {
	loader := load.New(load.Config{Root: r.fsys.Dir(), FS: r.fsys, Tags: r.Tags})
	plan := slices.DeleteFunc(loader.Plan(r.Tree.Files, r.Tree.NamedGoFiles()), r.isUnwanted)
	r.code.targets = make([]*target, len(plan))
	for i := range plan {
		r.code.targets[i] = &target{}
	}
	inParallel(ctx, len(plan), func(i int) { r.load(ctx, loader, plan[i], r.code.targets[i]) })

	var codebases []*gocheck.Codebase
	for _, t := range r.code.targets {
		if t.codebase != nil {
			codebases = append(codebases, t.codebase)
			r.code.programs = append(r.code.programs, r.programsOf(t)...)
		}
	}
	inParallel(ctx, len(r.code.programs), func(i int) { r.checkProgram(ctx, r.code.programs[i], gocheck.Options{}) })
	r.code.libraries = gocheck.CheckLibraries(ctx, codebases)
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

// load fills in t. A failure is one of its problems, so that it counts only if the target was asked about.
func (r *run) load(ctx context.Context, loader *load.Loader, planned load.Target, t *target) {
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
		problems, err := loader.Load(ctx, planned, visit)
		if err != nil {
			return err
		}
		t.problems = append(t.problems, problems...)
		slices.SortFunc(t.packages, func(a, b goPackage) int { return cmp.Compare(a.importPath, b.importPath) })
		lowered := make([]*gocheck.Package, len(t.packages))
		for i, p := range t.packages {
			lowered[i] = p.lowered
		}
		deps, err := loader.Dependencies(ctx, planned)
		if err != nil {
			return err
		}
		t.codebase = gocheck.NewCodebase(lowered, deps, r.Config.Libraries)
		return nil
	})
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
	kept.lowered = gocheck.Lower(gocheck.Source{
		Fset: p.Fset, Files: p.Files, Types: p.Types, Info: p.Info,
		FileName: func(name string) string { return name },
	})
	return kept
}

func (r *run) programsOf(t *target) []*program {
	modules := map[string]string{}
	for _, p := range t.packages {
		modules[p.dir] = p.module
	}
	var programs []*program
	for _, code := range t.codebase.Programs() {
		dir := path.Dir(code.Pos.File)
		p := &link.Program{Dir: dir, ImportPath: code.ImportPath, Module: modules[dir], Pos: code.Pos, Code: code}
		if p.Module != "" {
			p.ModuleDir, _ = r.nearest(dir, "go.mod")
		}
		programs = append(programs, &program{Program: p, code: code})
	}
	return programs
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
