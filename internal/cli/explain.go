package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/check"
	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/explain"
	"github.com/gracelint/gracelint/internal/report"
)

var explainFormats = []report.Format{report.Text, report.Markdown, report.JSON}

// A drawing writes services in one format.
type drawing func(io.Writer, explain.Subject, explain.Options) error

// services is the command of that name.
func (c *command) services(ctx context.Context, patterns []string) error {
	s, result, err := c.survey(ctx, patterns)
	if err != nil {
		return err
	}
	defer s.close()
	return s.draw(ctx, result, s.newReport(result), explain.Table, explain.MarkdownTable)
}

// explain is the command of that name. A word is a service's name if there is such a service, and else a pattern.
func (c *command) explain(ctx context.Context, args []string) error {
	names := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !c.mayBeName(arg) })
	for {
		patterns := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return slices.Contains(names, arg) })
		s, result, err := c.survey(ctx, patterns)
		if err != nil {
			return err
		}
		known := subjectOf(result).Names()
		unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(known, name) })
		if len(unknown) == 0 {
			err = s.explainNamed(ctx, result, names)
		} else if i := slices.IndexFunc(unknown, func(name string) bool { return !s.isPattern(name) }); i >= 0 {
			err = noSuchService(unknown[i], known)
		}
		s.close()
		if err != nil || len(unknown) == 0 {
			return err
		}
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(unknown, name) })
	}
}

// mayBeName reports whether an argument is not plainly a pattern.
func (c *command) mayBeName(arg string) bool {
	if arg == "" || arg == "-" || strings.Contains(arg, "...") || strings.HasPrefix(arg, ".") {
		return false
	}
	info, err := os.Stat(c.inDir(arg))
	return err != nil || info.IsDir() && !strings.ContainsAny(arg, `/\`)
}

// isPattern reports whether a word names a folder or a package.
func (s *session) isPattern(word string) bool {
	_, err := os.Lstat(s.abs(word))
	return !s.piped && (err == nil || s.options.Tree.HasPackages(s.fsys, word))
}

func noSuchService(name string, known []string) error {
	hint := `"gracelint services" lists them`
	if near, ok := config.Nearest(name, known); ok {
		hint = fmt.Sprintf("did you mean %q? %s", near, hint)
	}
	return fmt.Errorf("no service, file, folder or package is named %q; %s", name, hint)
}

func (s *session) explainNamed(ctx context.Context, result *check.Result, names []string) error {
	if len(names) > 0 {
		named := subjectOf(result).Named(names...)
		result.Services, result.Programs, result.Tools, result.Skipped = named.Services, named.Programs, named.Tools, named.Skipped
	}
	run := s.newReport(result)
	run.Services = explain.Records(result.Services, explain.Options{Path: s.shown})
	return s.draw(ctx, result, run, explain.Text, explain.Markdown)
}

// survey checks the repository for a command that does not gate. The caller closes the session.
func (c *command) survey(ctx context.Context, patterns []string) (*session, *check.Result, error) {
	s, err := c.open(patterns, explainFormats)
	if err != nil {
		return nil, nil, err
	}
	s.options.Trace = c.trace
	var result *check.Result
	if err := s.analyze(ctx, func() (err error) {
		result, err = check.Run(ctx, s.fsys, s.options)
		return err
	}); err != nil {
		s.close()
		return nil, nil, err
	}
	return s, result, nil
}

// draw writes the outputs of such a command, and sets its status.
func (s *session) draw(ctx context.Context, result *check.Result, run report.Run, text, markdown drawing) error {
	if err := s.write(ctx, func(format report.Format, color bool) ([]byte, error) {
		draw := text
		switch format {
		case report.JSON:
			return run.Render(format)
		case report.Markdown:
			draw = markdown
		}
		var out bytes.Buffer
		err := draw(&out, subjectOf(result), explain.Options{Path: s.shown, Color: color})
		return out.Bytes(), err
	}); err != nil {
		return err
	}
	return s.conclude(ctx, run, false)
}

func subjectOf(result *check.Result) explain.Subject {
	return explain.Subject{Services: result.Services, Programs: result.Programs, Tools: result.Tools, Skipped: result.Skipped}
}
