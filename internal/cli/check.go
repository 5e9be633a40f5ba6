package cli

import (
	"context"
	"fmt"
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
	outcome, err := s.applyBaseline(ctx, accepted, result)
	if err != nil {
		return err
	}
	s.holdsSkips = accepted.HoldsSkips()
	run := s.newReport(result)
	run.Fixed = max(len(plan.Before.Findings)-len(result.Findings), 0)
	run.Findings, run.Stale = outcome.Fresh.Findings, outcome.Stale
	for i, why := range outcome.Outgrown {
		run.Findings[i].Help = strings.TrimPrefix(run.Findings[i].Help+"; "+why, "; ")
	}
	if s.pruneBaseline != "" {
		run.Pruned, run.Stale = len(run.Stale.Findings)+len(run.Stale.Skipped), baseline.Baseline{}
	}
	run.Accepted = len(result.Findings) - len(run.Findings)
	run.AcceptedSkips = map[finding.Skip]bool{}
	for _, skip := range result.Skipped {
		run.AcceptedSkips[skip] = true
	}
	for _, skip := range outcome.Fresh.Skipped {
		delete(run.AcceptedSkips, skip)
	}
	run.Notes = s.notes || s.fails(finding.Finding{Severity: finding.SeverityNote})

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
		fresh := s.compare(accepted, result, fsys).Fresh.Findings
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
