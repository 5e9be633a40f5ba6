package analyzers

import (
	"context"
	"slices"
	"time"

	"golang.org/x/tools/go/analysis"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/crash"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
	"github.com/gracelint/gracelint/internal/gofix"
	"github.com/gracelint/gracelint/internal/ignore"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A checker holds what the passes of one set of analyzers share.
type checker struct {
	settings Settings
	// wholeModules says that one process sees all packages, so each module is loaded once.
	wholeModules bool
	repositories cache[*repository]
}

// check returns all that there is to say when the driver comes to a package.
func (c *checker) check(pass *analysis.Pass, u *unit) diagnostics {
	// The driver itself reports code that does not compile.
	if u == nil || len(pass.TypeErrors) > 0 {
		return nil
	}
	var report finding.Report
	err := u.err
	if err == nil {
		err = crash.Catch("checking "+pass.Pkg.Path(), func() (err error) {
			report, err = c.judge(context.Background(), u, pass)
			return err
		})
	}
	if err != nil {
		report.Errors = append(report.Errors, finding.Error{Message: err.Error()})
	}
	if c.settings.HideSkips {
		report.Skipped = nil
	}
	return (&reporter{pass: pass, unit: u}).diagnose(report)
}

// judge returns the report on a program, or on a package that no program imports.
func (c *checker) judge(ctx context.Context, u *unit, pass *analysis.Pass) (report finding.Report, err error) {
	target, wanted, err := c.targetOf(ctx, u, pass.Pkg.Name() == "main", pass.Pkg.Path() == commandLineArguments)
	if err != nil {
		return report, err
	}
	room := gofix.Unlinked
	if wanted {
		code, err := c.load(ctx, u.repository, target)
		if err != nil {
			return report, err
		}
		if report, room, err = c.judgeCode(ctx, code, u.dir); err != nil {
			return report, err
		}
	}
	report.Findings = slices.DeleteFunc(u.applyIgnores(report.Findings), func(f finding.Finding) bool {
		return f.Severity == finding.SeverityNote && !c.settings.Notes || !c.settings.reports(string(f.Rule))
	})
	u.addFixes(report.Findings, room)
	return report, nil
}

// judgeCode also returns the time that fixes may add to the shutdown.
func (c *checker) judgeCode(ctx context.Context, code *code, dir string) (report finding.Report, room time.Duration, err error) {
	room = gofix.Unlinked
	// A package may have no file for Linux.
	if pkg := code.byDir[dir]; pkg != nil {
		if program := code.Program(pkg); program != nil {
			report, room, err = c.judgeProgram(ctx, program)
		} else if pkg.Name != "main" {
			report = code.CheckLibrary(ctx, pkg)
		}
	}
	for _, problem := range code.result.Problems {
		if slices.Contains(problem.Dirs, dir) {
			report.Errors = append(report.Errors, problem.Error)
		}
	}
	report.Errors = append(report.Errors, code.deps.Failures(code.result)...)
	return report, room, err
}

func (c *checker) judgeProgram(ctx context.Context, program *gocheck.Program) (report finding.Report, room time.Duration, err error) {
	s := c.settings
	if report = program.Check(ctx, gocheck.Options{}).Report; s.Grace == 0 {
		return report, gofix.Unlinked, nil
	}
	summary, err := program.Shutdown(ctx, shutdown.Launch{})
	if err != nil {
		return report, gofix.Unlinked, err
	}
	grace := budget.Grace{Period: s.Grace}
	if s.Margin != nil {
		grace.Margin = budget.FixedMargin(*s.Margin)
	}
	if f, ok := budget.CheckProgram(summary, s.PreStop, grace); ok {
		report.Findings = append(report.Findings, f)
	}
	return report, grace.Margin.Room(s.PreStop+summary.Total, s.Grace), nil
}

// applyIgnores takes out the findings that a comment silences, and adds those about the package's own comments.
func (u *unit) applyIgnores(findings []finding.Finding) []finding.Finding {
	var names []string
	for name, file := range u.files {
		if ignore.MayHave(file) {
			names = append(names, name)
		}
	}
	for _, f := range findings {
		names = append(names, ignore.Files(f)...)
	}
	slices.Sort(names)
	var directives []ignore.Directive
	for _, name := range slices.Compact(names) {
		if text, err := u.fsys.ReadFile(name); err == nil { // a dependency's file has no say
			directives = append(directives, ignore.Parse(name, text)...)
		}
	}
	return slices.DeleteFunc(ignore.Apply(findings, directives, nil), func(f finding.Finding) bool {
		return f.Rule == finding.BadIgnore && u.files[f.Pos.File] == nil
	})
}

// addFixes shares the room that the grace period leaves among the fixes that add a wait.
func (u *unit) addFixes(findings []finding.Finding, room time.Duration) {
	waits := 0
	for _, f := range findings {
		if f.Request.Kind.AddsWait() {
			waits++
		}
	}
	if room != gofix.Unlinked {
		room /= time.Duration(max(waits, 1))
	}
	fixer := gofix.New(u.fsys)
	for i, f := range findings {
		if f.Request.Kind != 0 {
			// The other programs that may call an imported package are out of sight.
			f.Request.Shared = u.files[f.Request.Pos.File] == nil
			findings[i].Fix = fixer.Fix(f.Request, room)
		}
	}
}
