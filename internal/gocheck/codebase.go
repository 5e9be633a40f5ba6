// Package gocheck checks Go programs: it has each main package run on paper, and puts the rules to the timelines that result.
package gocheck

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/explore"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/inputs"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/lower"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/rules"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

type (
	// A Source is one type-checked package, which may have type errors.
	Source = lower.Source
	// A Package is the code of one package, with no syntax or types left in it.
	Package = ir.Package
	// A Library describes a team's own server, logger or pool, in the terms of the built-in table.
	Library = known.Library
)

// Lower prepares a package for a [Codebase]. It is safe for concurrent use.
func Lower(src Source) *Package { return lower.Package(src) }

// A Codebase is the user's packages of one module or workspace.
type Codebase struct {
	packages []*Package
	byPath   map[string]*Package
	table    *known.Table
	deps     ir.Dependencies
	// serverBinaries holds, by name, whether a main package serves.
	serverBinaries sync.Map
}

// NewCodebase gathers packages, in any order. With nil deps, no dependency is read.
func NewCodebase(pkgs []*Package, deps ir.Dependencies, libs []Library) *Codebase {
	c := &Codebase{packages: slices.Clone(pkgs), byPath: map[string]*Package{}, table: known.NewTable(libs), deps: deps}
	slices.SortFunc(c.packages, func(a, b *Package) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Dir, b.Dir)) })
	for _, pkg := range c.packages {
		c.byPath[pkg.Path] = pkg
	}
	return c
}

func (c *Codebase) gather(root *Package) *reach.Program {
	program := c.gatherAlone(root)
	program.IsServerBinary = c.isServerBinary
	return program
}

// A Program is a main package with all that it imports. It is safe for concurrent use.
type Program struct {
	ImportPath, Dir string
	// Pos is that of func main.
	Pos finding.Position

	code func() *reach.Program
	// calls are those of libraries that its code makes.
	calls func() calls

	checked sync.Map // stop signals → Result
	// precedents has what the first launch of each key has taught.
	precedents sync.Map
	launches   shared[*launched]
	explored   shared[judged]
	causes     shared[inputs.Setting]
}

// Programs returns the main packages, in order of their import paths.
func (c *Codebase) Programs() []*Program {
	var programs []*Program
	for _, pkg := range c.packages {
		if p := c.Program(pkg); p != nil {
			programs = append(programs, p)
		}
	}
	return programs
}

// Program returns nil unless pkg has a func main.
func (c *Codebase) Program(pkg *Package) *Program {
	i := slices.IndexFunc(pkg.Funcs, func(fn *ir.Func) bool { return fn.Name == pkg.Path+".main" })
	if pkg.Name != "main" || i < 0 {
		return nil
	}
	p := &Program{ImportPath: pkg.Path, Dir: pkg.Dir, Pos: pkg.Funcs[i].Pos, code: sync.OnceValue(func() *reach.Program { return c.gather(pkg) })}
	p.calls = sync.OnceValue(func() calls { return callsIn(p.code()) })
	return p
}

// Options say what is known of a program from outside its source.
type Options struct {
	// StopSignals are those that its images and containers stop it with, where that is not SIGTERM.
	StopSignals []shutdown.Signal
}

// A Result is what the rules have to say about a program.
type Result struct {
	finding.Report
	// Serves is true if it runs a server that is no side server, or consumes messages.
	Serves bool

	commands []*command
	harmless harmless
}

// Check runs the Go rules on the program as it is with nothing given. If ctx is done first, the result holds an error.
func (p *Program) Check(ctx context.Context, opts Options) Result {
	key := fmt.Sprint(opts.StopSignals)
	if result, ok := p.checked.Load(key); ok {
		return result.(Result)
	}
	s := p.newSurvey(ctx, opts.StopSignals)
	s.runAll(explore.Scenario{})
	s.runUnreached(p.calls().uses)
	result := Result{Report: s.judge(p.Pos), Serves: slices.ContainsFunc(s.Paths, func(path *timeline.Path) bool { return path.Serves() })}
	if s.err == nil {
		result.commands, result.harmless = s.commands(result.Report), s.harmless
		p.checked.Store(key, result)
	}
	return result
}

// CheckLibraries judges the packages that no main package of any codebase imports.
func CheckLibraries(ctx context.Context, codebases []*Codebase) finding.Report {
	// A module behind a replace is in several codebases, so packages go by their folder.
	reached := map[string]bool{}
	for _, c := range codebases {
		seen := map[*Package]bool{}
		for _, pkg := range c.packages {
			if pkg.Name == "main" {
				c.visit(pkg, seen)
			}
		}
		for pkg := range seen {
			reached[pkg.Dir] = true
		}
	}
	var report finding.Report
	for _, c := range codebases {
		for _, pkg := range c.packages {
			if !reached[pkg.Dir] {
				reached[pkg.Dir] = true
				report.Add(c.CheckLibrary(ctx, pkg))
			}
		}
	}
	report.Findings = rules.Distinct(report.Findings)
	return report
}

func (c *Codebase) visit(pkg *Package, seen map[*Package]bool) {
	if pkg != nil && !seen[pkg] {
		seen[pkg] = true
		for _, path := range pkg.Imports {
			c.visit(c.byPath[path], seen)
		}
	}
}

// CheckLibrary judges a package by itself.
func (c *Codebase) CheckLibrary(ctx context.Context, pkg *Package) finding.Report {
	s := newSurvey(ctx, c.gather(pkg))
	s.runLibrary(!slices.Contains(strings.Split(pkg.Path, "/"), "internal"))
	return s.judge(finding.Position{File: pkg.Dir})
}

// Rules returns the rules about Go code.
func Rules() []finding.Rule { return rules.Names() }
