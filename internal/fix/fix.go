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

// A state is the repository with some fixes applied, and its check.
type state[R any] struct {
	fsys *repo.FS
	// files holds the contents of each changed file.
	files  map[string][]byte
	result R
	Verdict
}

type planner[R any] struct {
	check Check[R]
	state[R]
}

// Make applies fixes to a view of fsys until none is left that works, so that a second run would change nothing.
func Make[R any](ctx context.Context, fsys *repo.FS, check Check[R]) (Plan[R], error) {
	before, verdict, err := check(ctx, fsys)
	if err != nil {
		return Plan[R]{}, err
	}
	p := planner[R]{check, state[R]{fsys: fsys, files: map[string][]byte{}, result: before, Verdict: verdict}}
	// Each step leaves fewer findings, or fewer programs with no shutdown, so this ends.
	for progress := true; progress; {
		if progress, err = p.step(ctx, withFix(p.Reported)); err != nil {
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

// maxFollowUps is how long a chain of findings may be, in which each is uncovered by the fix of the one before.
const maxFollowUps = 3

// step keeps the fixes of as many of the findings as work together, and reports whether any did.
// One check clears or blames them all, so that the number of checks does not grow with the findings.
func (p *planner[R]) step(ctx context.Context, findings []finding.Finding) (bool, error) {
	if len(findings) == 0 {
		return false, nil
	}
	next, applied, waiting, err := p.apply(ctx, p.state, findings)
	if err != nil {
		return false, err
	}
	problems := compare(p.Whole, next.Whole, applied)
	// A program that gets its drain may then turn out to need a preStop hook.
	for range maxFollowUps {
		uncovered := fixableAmong(problems, next.Reported, applied)
		if len(uncovered) == 0 {
			break
		}
		if next, _, _, err = p.apply(ctx, next, uncovered); err != nil {
			return false, err
		}
		problems = compare(p.Whole, next.Whole, applied)
	}
	if len(problems) == 0 {
		p.state = next
		return true, nil
	}
	cleared, doubtful := blame(problems, applied)
	if ok, err := p.step(ctx, append(cleared, waiting...)); ok || err != nil {
		return ok, err
	}
	return p.step(ctx, doubtful)
}

// apply checks from with the findings' fixes. Those that conflict with an earlier one are left waiting.
func (p *planner[R]) apply(ctx context.Context, from state[R], findings []finding.Finding) (next state[R], applied, waiting []finding.Finding, err error) {
	edits := editSet{}
	for _, f := range findings {
		if edits.add(from.fsys, f.Fix) {
			applied = append(applied, f)
		} else {
			waiting = append(waiting, f)
		}
	}
	files, err := edits.apply(from.fsys)
	if err != nil {
		return next, nil, nil, err
	}
	next.fsys, next.files = from.fsys.With(files), maps.Clone(from.files)
	maps.Copy(next.files, files)
	next.result, next.Verdict, err = p.check(ctx, next.fsys)
	return next, applied, waiting, err
}

// Write replaces the file, unless someone else has changed it meanwhile.
func (c Change) Write(fsys *repo.FS) error {
	now, err := fsys.ReadFile(c.File)
	if err != nil {
		return repo.Cause(err)
	}
	if bytes.Equal(now, c.After) {
		return nil // It is a hard link to a file that has been written.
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
