package analyzers

import (
	"context"
	"fmt"
	"go/ast"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/go/analysis"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
	"github.com/gracelint/gracelint/internal/gofix"
	"github.com/gracelint/gracelint/internal/ignore"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A codeFact holds a package's code and that of all the user's packages below
// it, since vet hands on package facts from direct imports only.
type codeFact struct{ Packages []packed }

type packed struct {
	Path string
	Code []byte
	// Matters is true if it names a subscription, a drain or an exit.
	Matters    bool
	Directives []ignore.Directive
	// Reported are the findings that it has had by itself, so that a program does not repeat them.
	Reported []reported
}

type reported struct {
	Rule finding.Rule
	Pos  finding.Position
}

func (*codeFact) AFact() {}

func (f *codeFact) String() string { return fmt.Sprintf("code of %d packages", len(f.Packages)) }

// isOwn reports whether the package is the user's. Module.Main is false under vet, but only a dependency has a version.
func isOwn(pass *analysis.Pass) bool {
	if pass.Module == nil || pass.Module.Path == "" {
		return pass.Pkg.Path() == "command-line-arguments"
	}
	return pass.Module.Version == "" && pass.Module.Path != "std" && pass.Module.Path != "cmd" && !strings.HasSuffix(pass.Pkg.Path(), ".test")
}

// rehearsePackage returns the findings of a program, or of a package by itself.
func rehearsePackage(pass *analysis.Pass, settings Settings) (findings []finding.Finding, err error) {
	files := slices.DeleteFunc(slices.Clone(pass.Files), func(f *ast.File) bool {
		return strings.HasSuffix(pass.Fset.File(f.FileStart).Name(), "_test.go")
	})
	if !isOwn(pass) || len(files) == 0 {
		return nil, nil
	}
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("internal error in %s: %v", pass.Pkg.Path(), r)
		}
	}()
	pkg := gocheck.Lower(gocheck.Source{Fset: pass.Fset, Files: files, Types: pass.Pkg, Info: pass.TypesInfo})
	self := packed{Path: pkg.Path, Matters: gocheck.Matters(pkg, settings.Libraries)}
	for _, f := range files {
		name := pass.Fset.File(f.FileStart).Name()
		content, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		self.Directives = append(self.Directives, ignore.Parse(name, content)...)
	}
	below := importedCode(pass)
	if pkg.Name == "main" || self.Matters || slices.ContainsFunc(below, func(p packed) bool { return p.Matters }) {
		if findings, err = judgePackage(pkg, below, settings); err != nil {
			return nil, err
		}
	}
	findings = ignore.Apply(slices.DeleteFunc(findings, func(f finding.Finding) bool { return toldBelow(f, below) }), self.Directives, nil)
	for _, f := range findings {
		self.Reported = append(self.Reported, reported{f.Rule, f.Pos})
	}
	if pkg.Name != "main" {
		if self.Code, err = ir.Encode(pkg); err != nil {
			return nil, err
		}
		pass.ExportPackageFact(&codeFact{Packages: append(below, self)})
	}
	return findings, nil
}

func importedCode(pass *analysis.Pass) []packed {
	var all []packed
	for _, imported := range pass.Pkg.Imports() {
		var fact codeFact
		if pass.ImportPackageFact(imported, &fact) {
			all = append(all, fact.Packages...)
		}
	}
	slices.SortStableFunc(all, func(a, b packed) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(all, func(a, b packed) bool { return a.Path == b.Path })
}

// toldBelow reports whether an imported package has reported f, or has a comment that silences it.
func toldBelow(f finding.Finding, below []packed) bool {
	return slices.ContainsFunc(below, func(p packed) bool {
		return slices.Contains(p.Reported, reported{f.Rule, f.Pos}) || slices.ContainsFunc(p.Directives, func(d ignore.Directive) bool { return d.Silences(f) })
	})
}

func judgePackage(pkg *ir.Package, below []packed, settings Settings) ([]finding.Finding, error) {
	pkgs := []*ir.Package{pkg}
	for _, p := range below {
		decoded, err := ir.Decode(p.Code)
		if err != nil {
			return nil, fmt.Errorf("reading the code of %s: %w", p.Path, err)
		}
		pkgs = append(pkgs, decoded)
	}
	ctx, codebase := context.Background(), gocheck.NewCodebase(pkgs, nil, settings.Libraries)
	var findings []finding.Finding
	room := gofix.Unlinked
	if program := codebase.Program(pkg); program == nil {
		findings = codebase.CheckLibrary(ctx, pkg).Findings
	} else if findings = program.Check(ctx, gocheck.Options{}).Findings; settings.Grace > 0 {
		c, err := program.Shutdown(ctx, shutdown.Launch{})
		if err != nil {
			return nil, err
		}
		grace := budget.Grace{Period: settings.Grace}
		if settings.Margin != nil {
			grace.Margin = budget.FixedMargin(*settings.Margin)
		}
		if f, ok := budget.CheckProgram(c, settings.PreStop, grace); ok {
			findings = append(findings, f)
		}
		room = grace.Margin.Room(settings.PreStop+c.Total, settings.Grace)
	}
	findings = slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.SeverityNote && !settings.Notes })
	addFixes(findings, room)
	return findings, nil
}

// addFixes shares the room that the grace period leaves among the fixes that add a wait.
func addFixes(findings []finding.Finding, room time.Duration) {
	waits := 0
	for _, f := range findings {
		if f.Request.Kind.AddsWait() {
			waits++
		}
	}
	if room != gofix.Unlinked {
		room /= time.Duration(max(waits, 1))
	}
	for i, f := range findings {
		if f.Request.Kind != 0 {
			findings[i].Fix = gofix.FixOnDisk(f.Request, room)
		}
	}
}
