package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/baseline"
	"github.com/gracelint/gracelint/internal/check"
	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/fix"
	"github.com/gracelint/gracelint/internal/repo"
	"github.com/gracelint/gracelint/internal/report"
)

// check is the root command.
func (c *command) check(ctx context.Context, patterns []string) error {
	s, err := c.open(patterns, report.Formats())
	if err != nil {
		return err
	}
	defer s.close()

	var (
		accepted baseline.Baseline
		plan     fix.Plan[*check.Result]
	)
	if err := s.analyze(ctx, func() (err error) {
		if err := s.mayWriteBaseline(); err != nil {
			return err
		}
		if accepted, err = s.readBaseline(); err == nil {
			plan, err = s.plan(ctx, accepted)
		}
		return err
	}); err != nil {
		return err
	}

	result, err := s.carryOut(ctx, plan)
	if err != nil {
		return err
	}
	if s.writeBaseline != "" {
		if accepted, err = s.saveBaseline(ctx, result.Findings); err != nil {
			return err
		}
	}
	run := s.newReport(result)
	run.Fixed = len(plan.Before.Findings) - len(result.Findings)
	run.Findings, run.Stale = accepted.Filter(result.Findings)
	run.Accepted = len(result.Findings) - len(run.Findings)
	run.Stale = slices.DeleteFunc(run.Stale, func(e baseline.Entry) bool { return !result.Covers(e.File, e.Rule) })

	if err := s.write(ctx, func(format report.Format, color bool) ([]byte, error) {
		run.Color = color
		return run.Render(format)
	}); err != nil {
		return err
	}
	if slices.ContainsFunc(run.Findings, s.fails) {
		s.status = statusFindings
	}
	return s.conclude(ctx, run, s.showsText())
}

// plan checks the repository and, if fixes are wanted, works out which to apply.
func (s *session) plan(ctx context.Context, accepted baseline.Baseline) (fix.Plan[*check.Result], error) {
	return fix.Make(ctx, s.fsys, func(ctx context.Context, fsys *repo.FS) (*check.Result, fix.Verdict, error) {
		result, err := check.Run(ctx, fsys, s.options)
		if err != nil || !s.fix && !s.diff {
			return result, fix.Verdict{}, err
		}
		fresh, _ := accepted.Filter(result.Findings)
		return result, fix.Verdict{Reported: fresh, Whole: result.Whole}, nil
	})
}

// carryOut prints or writes the plan's changes, and returns the check of the files as they then are.
func (s *session) carryOut(ctx context.Context, plan fix.Plan[*check.Result]) (*check.Result, error) {
	if s.diff {
		return plan.Before, s.printDiff(ctx, plan.Changes)
	}
	if !s.fix {
		return plan.Before, nil
	}
	// The changes were checked together, so an interrupt does not come between them.
	for i, change := range plan.Changes {
		if err := change.Write(s.fsys); err != nil {
			return nil, fmt.Errorf("cannot fix %s: %w (%d of %d files were changed)", s.shown(change.File), err, i, len(plan.Changes))
		}
	}
	for i := range plan.After.Findings {
		plan.After.Findings[i].Fix = nil
	}
	return plan.After, nil
}

func (s *session) printDiff(ctx context.Context, changes []fix.Change) error {
	var diff strings.Builder
	for _, change := range changes {
		diff.WriteString(change.Diff(s.shown(change.File)))
	}
	// A pipe gets the very bytes, so that the patch applies. A terminal must not obey them.
	if _, ok := terminal(s.Stdout); ok {
		return send(ctx, s.Stdout, []byte(escape.Lines(diff.String())))
	}
	return send(ctx, s.Stdout, []byte(diff.String()))
}

func (s *session) readBaseline() (baseline.Baseline, error) {
	if s.baseline == "" {
		return nil, nil
	}
	data, err := s.fsys.WithIgnored().ReadPath(s.abs(s.baseline))
	if errors.Is(err, fs.ErrNotExist) {
		if s.writeBaseline != "" {
			return nil, nil
		}
		return nil, fmt.Errorf("there is no baseline %s; write one with --write-baseline %[1]s", s.baseline)
	}
	var accepted baseline.Baseline
	if err == nil {
		accepted, err = baseline.Parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.baseline, err)
	}
	return accepted, nil
}

// mayWriteBaseline keeps "--write-baseline deploy.yaml", meant as a pattern, from destroying that file.
func (s *session) mayWriteBaseline() error {
	if s.writeBaseline == "" {
		return nil
	}
	file := s.abs(s.writeBaseline)
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if data, err := s.fsys.WithIgnored().ReadPath(file); err == nil && !baseline.Resembles(data) {
		return fmt.Errorf("--write-baseline would replace %s, which is no baseline; name another file, or remove it first", s.writeBaseline)
	}
	return nil
}

func (s *session) saveBaseline(ctx context.Context, findings []finding.Finding) (baseline.Baseline, error) {
	accepted := baseline.New(findings)
	data, err := accepted.Bytes()
	if err != nil {
		return nil, err
	}
	return accepted, s.writeFile(ctx, s.writeBaseline, data)
}
