package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/load"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// builds holds the programs of one target, as each go build makes them.
type builds struct {
	*run
	ctx      context.Context
	defaults *target
	programs []*program

	mu       sync.Mutex
	variants map[variantKey]*variant
}

// A variantKey names a build, and how much it changes about the programs of its variant.
type variantKey struct {
	build  string
	effect load.Effect
}

// A variant is a target that was loaded again, for all the programs that one build changes alike.
type variant struct {
	once sync.Once
	*target
	mains map[string]*gocheck.Program // by folder
	// deployed has the folders of the programs that an image builds this way.
	deployed map[string]bool
}

// findPrograms lists the default build's programs, and those that need tags.
func (b *builds) findPrograms() {
	t := b.defaults
	if t.codebase == nil {
		return
	}
	mains := mainsOf(t)
	for _, main := range t.loaded.TaggedMains {
		b.programs = append(b.programs, &program{Program: &link.Program{Dir: main.Dir}, builds: b, needs: main.Build})
	}
	for dir, code := range mains {
		b.programs = append(b.programs, &program{Program: &link.Program{Dir: dir}, builds: b, code: code})
	}
	slices.SortFunc(b.programs, func(p, q *program) int { return cmp.Compare(p.Dir, q.Dir) })
	for _, p := range b.programs {
		from := t
		if p.code == nil {
			v := b.variant(p.needs, load.ChangesPackages)
			if from, p.code = v.target, v.mains[p.Dir]; p.code == nil {
				continue
			}
		}
		i, _ := slices.BinarySearchFunc(from.packages, p.code.ImportPath, func(p goPackage, path string) int { return cmp.Compare(p.importPath, path) })
		p.ImportPath, p.Module, p.Pos, p.Code = p.code.ImportPath, from.packages[i].module, p.code.Pos, p
		if p.Module != "" {
			p.ModuleDir, _ = b.nearest(p.Dir, "go.mod")
		}
	}
	b.programs = slices.DeleteFunc(b.programs, func(p *program) bool { return p.code == nil })
	slices.SortStableFunc(b.programs, func(p, q *program) int { return cmp.Compare(p.ImportPath, q.ImportPath) })
}

func mainsOf(t *target) map[string]*gocheck.Program {
	mains := map[string]*gocheck.Program{}
	if t.codebase != nil {
		for _, code := range t.codebase.Programs() {
			mains[path.Dir(code.Pos.File)] = code
		}
	}
	return mains
}

// variant loads the programs on which a build has an effect, once.
func (b *builds) variant(build load.Build, effect load.Effect) *variant {
	b.mu.Lock()
	key := variantKey{build.String(), effect}
	v := b.variants[key]
	if v == nil {
		v = &variant{deployed: map[string]bool{}}
		b.variants[key] = v
	}
	b.mu.Unlock()

	v.once.Do(func() {
		planned := load.Target{File: b.defaults.planned.File, Build: build}
		for _, p := range b.programs {
			if b.defaults.loaded.EffectOf(build, p.Dir) == effect {
				planned.Dirs = append(planned.Dirs, p.Dir)
			}
		}
		if v.target = (&target{planned: planned, packages: b.defaults.packages}); effect == load.ChangesPackages && len(planned.Dirs) > 0 {
			v.target = b.load(b.ctx, planned)
		} else if err := b.addDependencies(b.ctx, v.target); err != nil {
			v.problems = []load.Problem{{Error: finding.Error{Message: err.Error()}, Dirs: planned.Dirs}}
		}
		v.mains = mainsOf(v.target)
	})
	return v
}

// built returns the program as an image's go build makes it. That is p.code where the build
// takes the same files, or has no such program: it may get tags from where they are not seen.
// Builds that take the same tags give the same pointer. It is safe for concurrent use.
func (p *program) built(image shutdown.Build) *gocheck.Program {
	b, build := p.builds, load.Build{Tags: image.Tags, NoCgo: image.NoCgo}
	effect := b.defaults.loaded.EffectOf(build, p.Dir)
	if effect == load.NoEffect {
		return p.code
	}
	v := b.variant(build, effect)
	if v.mains[p.Dir] == nil && v.codebase != nil {
		return p.code
	}
	b.deploy(v, p)
	return cmp.Or(v.mains[p.Dir], p.code)
}

func (b *builds) deploy(v *variant, p *program) {
	b.mu.Lock()
	defer b.mu.Unlock()
	v.deployed[p.Dir] = true
}

// RunsChild reports whether the program can start another.
func (p *program) RunsChild() bool { return p.code.RunsChild() }

// Shutdown implements [link.Code].
func (p *program) Shutdown(ctx context.Context, launch shutdown.Launch) (shutdown.Summary, error) {
	return p.built(launch.Build).Shutdown(ctx, launch)
}

// sorted returns the variants in a fixed order.
func (b *builds) sorted() (variants []*variant) {
	for _, key := range slices.SortedFunc(maps.Keys(b.variants), func(a, b variantKey) int {
		return cmp.Or(cmp.Compare(a.build, b.build), cmp.Compare(a.effect, b.effect))
	}) {
		variants = append(variants, b.variants[key])
	}
	return variants
}

// unbuilt returns the programs that need tags, and that nothing is known to build.
func (b *builds) unbuilt(linked map[*link.Program]bool) (programs []*program) {
	variants := b.sorted()
	for _, p := range b.programs {
		switch {
		case p.needs.String() == "" || slices.ContainsFunc(variants, func(v *variant) bool { return v.deployed[p.Dir] }):
		case linked[p.Program]:
			b.deploy(b.variant(p.needs, load.ChangesPackages), p)
		default:
			programs = append(programs, p)
		}
	}
	return programs
}

// taggedSkip says that a program was left out for its tags, unless it is known not to serve.
func (p *program) taggedSkip() (finding.Skip, bool) {
	v := p.builds.variant(p.needs, load.ChangesPackages)
	broken := slices.ContainsFunc(v.problems, func(problem load.Problem) bool { return slices.Contains(problem.Dirs, p.Dir) })
	skip := finding.Skip{
		Pos:    p.Pos,
		Reason: fmt.Sprintf("the program %s is built only with %s, so it was not checked", p, p.needs),
		Remedy: "build it that way in a Dockerfile, or exclude it",
	}
	if !p.needs.NoCgo {
		skip.Remedy = fmt.Sprintf("check it with --tags %s, or exclude it", strings.Join(p.needs.Tags, ","))
	}
	return skip, p.Serves || broken || len(p.report.Errors)+len(p.report.Skipped) > 0
}

// codebases returns the default codebase, and those that hold a deployed program with other packages.
func (b *builds) codebases() (codebases []*gocheck.Codebase) {
	if b.defaults.codebase != nil {
		codebases = append(codebases, b.defaults.codebase)
	}
	for _, v := range b.sorted() {
		if v.loaded != nil && v.codebase != nil && len(v.deployed) > 0 {
			codebases = append(codebases, v.codebase)
		}
	}
	return codebases
}

// settleProblems makes the target's problems those of the code as it is built.
func (b *builds) settleProblems() {
	t := b.defaults
	var added []load.Problem
	// rebuilt has the folders whose default build is not what ships.
	rebuilt, programs := map[string]bool{}, map[string]bool{}
	for _, v := range b.sorted() {
		if len(v.deployed) == 0 {
			continue
		}
		added = append(added, v.failures(cmp.Or(v.loaded, t.loaded))...)
		for _, problem := range v.problems {
			if slices.ContainsFunc(problem.Dirs, func(dir string) bool { return v.deployed[dir] }) {
				if !slices.ContainsFunc(t.problems, func(known load.Problem) bool { return known.Error == problem.Error }) {
					problem.Message = fmt.Sprintf("built with %s: %s", v.planned.Build, problem.Message)
				}
				added = append(added, problem)
			}
		}
		if v.loaded != nil {
			maps.Copy(programs, v.deployed)
			for _, p := range v.packages {
				rebuilt[p.dir] = true
			}
			t.packages = append(t.packages, v.packages...)
		}
	}
	for _, p := range b.programs {
		rebuilt[p.Dir] = programs[p.Dir]
	}
	t.problems = slices.DeleteFunc(t.problems, func(problem load.Problem) bool {
		return !slices.ContainsFunc(problem.Dirs, func(dir string) bool { return !rebuilt[dir] })
	})
	t.problems = slices.Concat(t.problems, added, t.failures(t.loaded))
}

// failures returns the problems that reading dependencies has added to those of loading.
func (t *target) failures(loaded *load.Result) (problems []load.Problem) {
	if t.deps != nil {
		for _, failure := range t.deps.Failures(loaded) {
			problems = append(problems, load.Problem{Error: failure, Dirs: t.planned.Dirs})
		}
	}
	return problems
}
