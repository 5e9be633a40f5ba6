package cli

import (
	"bytes"
	"context"

	"github.com/gracelint/gracelint/internal/check"
	"github.com/gracelint/gracelint/internal/explain"
	"github.com/gracelint/gracelint/internal/report"
)

var explainFormats = []report.Format{report.Text, report.Markdown, report.JSON}

func (c *command) explain(ctx context.Context, patterns []string) error {
	s, err := c.open(patterns, explainFormats)
	if err != nil {
		return err
	}
	defer s.close()

	s.options.Undeployed = true
	var result *check.Result
	if err := s.analyze(ctx, func() (err error) {
		result, err = check.Run(ctx, s.fsys, s.options)
		return err
	}); err != nil {
		return err
	}

	run := s.newReport(result)
	if err := s.write(ctx, func(format report.Format, color bool) ([]byte, error) {
		draw := explain.Text
		switch format {
		case report.JSON:
			return run.Render(format)
		case report.Markdown:
			draw = explain.Markdown
		}
		var out bytes.Buffer
		err := draw(&out, result.Services, explain.Options{Path: s.shown, Color: color})
		return out.Bytes(), err
	}); err != nil {
		return err
	}
	return s.conclude(ctx, run, false)
}
