// Package fix applies the findings' fixes. It tries them in memory and checks
// again, so that only those which are seen to work ever reach the disk.
package fix

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/repo"
)

// A Verdict is the outcome of one check.
type Verdict struct {
	// Reported are the findings whose fixes may be applied.
	Reported []finding.Finding
	// Whole is all that was found, also outside the patterns: no fix may add to it.
	Whole finding.Report
}

// A Check checks a view of the repository. What it returns beside its verdict is the caller's own.
type Check[R any] func(context.Context, *repo.FS) (R, Verdict, error)

// A Plan is a set of changed files that has been checked.
type Plan[R any] struct {
	// Before and After are the checks of the files as they are, and with the changes.
	// Each fix that After still offers was tried, and does not work.
	Before, After R
	// Changes are sorted by file.
	Changes []Change
}

// A Change is a file's old and new contents.
type Change struct {
	File          string
	Before, After []byte
}

type planner[R any] struct {
	check Check[R]
	// fsys has the changes so far, which files holds too; result and verdict are the check of it.
	fsys    *repo.FS
	files   map[string][]byte
	result  R
	verdict Verdict
}

// Make applies fixes to a view of fsys until none is left that works, so that a second run would change nothing.
func Make[R any](ctx context.Context, fsys *repo.FS, check Check[R]) (Plan[R], error) {
	before, verdict, err := check(ctx, fsys)
	if err != nil {
		return Plan[R]{}, err
	}
	p := planner[R]{check: check, fsys: fsys, files: map[string][]byte{}, result: before, verdict: verdict}
	// Each step leaves fewer findings, so this ends.
	for progress := true; progress; {
		if progress, err = p.step(ctx, withFix(p.verdict.Reported)); err != nil {
			return Plan[R]{}, err
		}
	}
	plan := Plan[R]{Before: before, After: p.result}
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		old, err := fsys.ReadFile(name)
		if err != nil {
			return Plan[R]{}, err
		}
		plan.Changes = append(plan.Changes, Change{File: name, Before: old, After: p.files[name]})
	}
	return plan, nil
}

func withFix(findings []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Fix == nil })
}

// step keeps the fixes of as large a share of the findings as works, halving it
// until one does, and reports whether any did.
func (p *planner[R]) step(ctx context.Context, findings []finding.Finding) (bool, error) {
	if len(findings) == 0 {
		return false, nil
	}
	if ok, err := p.try(ctx, findings); ok || err != nil || len(findings) == 1 {
		return ok, err
	}
	half := len(findings) / 2
	if ok, err := p.step(ctx, findings[:half]); ok || err != nil {
		return ok, err
	}
	return p.step(ctx, findings[half:])
}

// try keeps those of the findings' fixes that do not conflict, if the check then bears them out.
func (p *planner[R]) try(ctx context.Context, findings []finding.Finding) (bool, error) {
	edits := editSet{}
	applied := slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return !edits.add(p.fsys, f.Fix) })
	files, err := edits.apply(p.fsys)
	if err != nil {
		return false, err
	}
	view := p.fsys.With(files)
	result, verdict, err := p.check(ctx, view)
	if err != nil || !mended(p.verdict.Whole, verdict.Whole, applied) {
		return false, err
	}
	p.fsys, p.result, p.verdict = view, result, verdict
	maps.Copy(p.files, files)
	return true, nil
}

// mended reports whether the applied findings are gone, with nothing new in their place.
// A finding that has only turned into an error, or a loss of track, is not gone.
func mended(before, after finding.Report, applied []finding.Finding) bool {
	// Lines move and subjects may be reworded, so count by rule and file.
	type kind struct {
		rule finding.Rule
		file string
	}
	allowed := map[kind]int{}
	for _, f := range before.Findings {
		allowed[kind{f.Rule, f.Pos.File}]++
	}
	for _, f := range slices.Concat(applied, after.Findings) {
		k := kind{f.Rule, f.Pos.File}
		if allowed[k]--; allowed[k] < 0 {
			return false
		}
	}
	return len(after.Errors) <= len(before.Errors) && len(after.Skipped) <= len(before.Skipped)
}

// Write replaces the file all at once, unless someone else has changed it meanwhile.
func (c Change) Write(fsys *repo.FS) error {
	now, err := fsys.ReadFile(c.File)
	if err != nil {
		return repo.Cause(err)
	}
	if !bytes.Equal(now, c.Before) {
		return errors.New("it changed while gracelint was running")
	}
	return fsys.WriteFile(fsys.Path(c.File), c.After)
}

// Diff returns the change as a unified diff that calls the file name.
func (c Change) Diff(name string) string {
	label := func(side string) string {
		// patch and git take a name with a space up to a tab, and any odder one in C's quotes.
		switch {
		case strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }):
			return fmt.Sprintf("%q", side+name)
		case strings.Contains(name, " "):
			return side + name + "\t"
		}
		return side + name
	}
	return udiff.Unified(label("a/"), label("b/"), string(c.Before), string(c.After))
}
