package load

import (
	"go/build"
	"slices"
	"sync"
)

// A Result is what is left of a target once its packages have been visited.
type Result struct {
	// Problems has each cause once, sorted.
	Problems []Problem
	// TaggedMains are in the order of their import paths.
	TaggedMains []TaggedMain

	loader   *Loader
	env      *goEnv
	platform *build.Context
	byDir    map[string]*remnant
	// reported has the message of each cause behind Problems.
	reported map[string]bool

	mu      sync.Mutex
	effects map[effectKey]Effect
}

// A remnant is what is needed of a package to tell whether a build changes it.
type remnant struct {
	dir         folder
	conditional []string
	// used are the files that the user's packages depend on. If all is set, any file may be one.
	used    map[string]bool
	all     bool
	imports []*remnant
}

type effectKey struct {
	*remnant
	build string
}

// An Effect says how much of a program a build changes.
type Effect int

// The effects, from the least.
const (
	// NoEffect means that it takes the same files.
	NoEffect Effect = iota
	// ChangesDependencies means that the user's packages stay as they are.
	ChangesDependencies
	// ChangesPackages means that they have to be loaded again.
	ChangesPackages
)

func (g *graph) result() *Result {
	r := &Result{
		Problems: g.problems(), reported: map[string]bool{},
		loader: g.Loader, env: g.env, platform: g.platform, byDir: map[string]*remnant{}, effects: map[effectKey]Effect{},
	}
	remnants := map[*node]*remnant{}
	for _, n := range g.nodes {
		if n.module == nil {
			continue // the standard library does the same under any tags
		}
		left := &remnant{dir: n.dir, conditional: n.conditional, used: map[string]bool{}, all: n.own}
		for d := range n.kept {
			left.used[d.file.name] = true
		}
		for name := range n.wanted {
			left.all = left.all || n.outline.declarations[name] == nil
		}
		for _, e := range n.imports {
			if imported := remnants[e.to]; imported != nil {
				left.imports = append(left.imports, imported)
			}
		}
		if remnants[n] = left; n.own {
			r.byDir[n.dir.path] = left
		}
	}
	for _, n := range g.own {
		for c := range n.causes {
			r.reported[c.Message] = true
		}
		if n.module != nil && (n.types == nil || n.name == "main" && n.types.Scope().Lookup("main") == nil) {
			if main, ok := g.taggedMain(n); ok {
				r.TaggedMains = append(r.TaggedMains, main)
			}
		}
	}
	return r
}

// standardTags choose between files of the standard library that do the same.
var standardTags = []string{"netgo", "netcgo", "osusergo", "timetzdata", "nethttpomithttp2", "purego"}

// EffectOf says what a build changes about the package in a folder, and all that it imports.
func (r *Result) EffectOf(b Build, dir string) Effect {
	root := r.byDir[dir]
	if root == nil || b.String() == "" {
		return NoEffect
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	platform, name := r.loader.platformOf(r.env, b), b.String()
	var visit func(*remnant) Effect
	visit = func(p *remnant) Effect {
		effect, ok := r.effects[effectKey{p, name}]
		if ok {
			return effect
		}
		for _, file := range r.loader.differing(p.dir, p.conditional, r.platform, platform) {
			if effect = max(effect, ChangesDependencies); p.all || p.used[file] {
				effect = ChangesPackages
			}
		}
		for _, imported := range p.imports {
			effect = max(effect, visit(imported))
		}
		r.effects[effectKey{p, name}] = effect
		return effect
	}
	// Any other tag may be meant for a package that only a dependency's bodies import.
	if slices.ContainsFunc(b.Tags, func(tag string) bool {
		return !slices.Contains(standardTags, tag) && !slices.Contains(r.platform.BuildTags, tag)
	}) {
		return max(visit(root), ChangesDependencies)
	}
	return visit(root)
}
