package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/gracelint/gracelint/internal/check"
	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/discover"
	"github.com/gracelint/gracelint/internal/explain"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/repo"
	"github.com/gracelint/gracelint/internal/report"
	"github.com/gracelint/gracelint/internal/verdict"
)

// A session is a command with its repository open.
type session struct {
	*command
	// wd is the working folder, with symbolic links resolved.
	wd       string
	place    *discover.Place
	fsys     *repo.FS
	patterns []string
	piped    bool
	outputs  []output
	options  check.Options
	// holdsSkips is true under a baseline that lists the accepted skips, so that any other fails the run.
	holdsSkips bool
}

// open finds the repository. The caller closes the session.
func (c *command) open(patterns []string, formats []report.Format) (s *session, err error) {
	if err := c.validate(patterns); err != nil {
		return nil, err
	}
	s = &session{command: c, patterns: patterns, piped: slices.Contains(patterns, "-")}
	if s.piped {
		patterns = nil
	}
	if s.outputs, err = c.parseOutputs(formats); err != nil {
		return nil, err
	}
	if s.wd, err = repo.RealPath(c.Dir); err != nil {
		return nil, err
	}
	if s.place, err = discover.Locate(s.wd, patterns); err != nil {
		return nil, err
	}
	if s.fsys, err = repo.Open(s.place.Root, s.place.Parts...); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *session) close() { _ = s.fsys.Close() } // nothing is written through it

// analyze reads the session's input and runs work, which must write nothing.
func (s *session) analyze(ctx context.Context, work func() error) error {
	if s.piped {
		if err := interruptible(ctx, s.readStdin); err != nil {
			return err
		}
	}
	var p progress
	defer p.showOn(s.Stderr)()
	s.options.Begin = p.begin
	s.options.Tags = strings.Fields(strings.Join(s.tags, " "))
	return interruptible(ctx, func() (err error) {
		if s.options.Config, err = s.readConfig(); err != nil {
			return err
		}
		end := p.begin("listing files")
		if s.options.Tree, err = s.place.List(ctx, s.fsys); err != nil {
			return err
		}
		end()
		if err := s.mistakenCommand(); err != nil {
			return err
		}
		return work()
	})
}

// mistakenCommand returns the error for a first pattern that matches nothing, and was meant as a command.
func (s *session) mistakenCommand() error {
	if len(s.patterns) == 0 || len(s.options.Tree.Unmatched) == 0 {
		return nil
	}
	word := s.patterns[0]
	if _, err := os.Lstat(s.abs(word)); err == nil || strings.ContainsAny(word, "./") {
		return nil
	}
	if slices.Contains([]string{"run", "check", "lint", "scan"}, word) {
		return fmt.Errorf(`unknown command %q; checking needs none, as in "gracelint ./..."`, word)
	}
	if _, near := config.Nearest(word, s.subcommands); near {
		return config.Unknown("command", word, s.subcommands)
	}
	return nil
}

func (s *session) readStdin() (err error) {
	const example = `"helm template ./chart | gracelint -"`
	if file, ok := s.Stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return errors.New("the pattern - reads manifests from a pipe, as in " + example)
	}
	if s.options.Stdin, err = repo.ReadAll(s.Stdin); err != nil {
		return fmt.Errorf("%s: %w", manifests.StandardInput, err)
	}
	// That is what a renderer that failed leaves, and the pipe hides its status.
	if len(bytes.TrimSpace(s.options.Stdin)) == 0 {
		return errors.New("standard input is empty; pipe manifests in, as in " + example)
	}
	return nil
}

func (s *session) readConfig() (*config.Config, error) {
	file, err := s.configPath()
	if err != nil {
		return nil, err
	}
	cfg := &config.Config{}
	if file != "" {
		s.options.ConfigFile, _ = s.fsys.Name(file)
		if cfg, err = config.Load(s.fsys.WithIgnored(), file, s.relative(file)); err != nil {
			return nil, err
		}
	}
	for _, rule := range s.disable {
		if err := cfg.Disable(strings.TrimSpace(rule)); err != nil {
			return nil, fmt.Errorf("--disable: %w", err)
		}
	}
	return cfg, nil
}

// configPath returns the file that --config names, or else the nearest one that git does not ignore.
func (s *session) configPath() (string, error) {
	if s.configFile != "" {
		return s.abs(s.configFile), nil
	}
	for dir := s.place.Start; ; {
		file, err := config.Find(dir)
		name, inside := s.fsys.Name(file)
		if err != nil || file == "" || !inside || !repo.Ignored(s.fsys, name) {
			return file, err
		}
		if dir = filepath.Dir(filepath.Dir(file)); dir == filepath.Dir(file) {
			return "", nil
		}
	}
}

// abs returns the absolute path of a file that the user named.
func (s *session) abs(name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.wd, name)
	}
	// The way into the repository may lead through a link, as on macOS. Links within it are the FS's to judge.
	if _, inside := s.fsys.Name(name); !inside {
		if dir, err := repo.RealPath(filepath.Dir(name)); err == nil {
			return filepath.Join(dir, filepath.Base(name))
		}
	}
	return filepath.Clean(name)
}

// inDir returns the path of a file that the user named, before a repository is open.
func (c *command) inDir(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

// relative returns an absolute path as it is shown: from the working folder, with forward slashes.
func (s *session) relative(abs string) string {
	if rel, err := filepath.Rel(s.wd, abs); err == nil {
		return filepath.ToSlash(rel)
	}
	return filepath.ToSlash(abs)
}

// shown returns a name in the repository as it is shown.
func (s *session) shown(name string) string {
	if name == manifests.StandardInput {
		return name
	}
	if (finding.Position{File: name}).InDependency() {
		if _, err := s.fsys.Stat(name); err != nil {
			return name
		}
	}
	return s.relative(s.fsys.Path(name))
}

// rooted returns a name in the file system as a path from the repository that the command is run in.
func (s *session) rooted(name string) string {
	if rel, err := filepath.Rel(s.place.Home, s.fsys.Path(name)); err == nil {
		return filepath.ToSlash(rel)
	}
	return name
}

// newReport returns the report of a result.
func (s *session) newReport(result *check.Result) report.Run {
	o := explain.Options{Path: s.shown}
	containers := slices.DeleteFunc(slices.Clone(result.Services), func(svc verdict.Service) bool { return svc.Container == nil })
	return report.Run{
		Report:   result.Report,
		Services: explain.Records(containers, o),
		Programs: explain.ProgramRecords(result.Programs, o),
		Unknown:  explain.CountUnknown(subjectOf(result)),
		Checked:  result.Checked,
		Version:  s.Version,
		FS:       s.fsys,
		Path:     s.shown,
		Rooted:   s.rooted,
	}
}

// conclude sets the status of a run that is incomplete. If the report has not
// shown why, it says so on standard error, where a CI log has it.
func (s *session) conclude(ctx context.Context, run report.Run, shown bool) error {
	skips := len(run.NewSkips())
	skipsFail := skips > 0 && (s.strict || s.holdsSkips)
	if len(run.Errors) == 0 && !skipsFail {
		return nil
	}
	s.status = statusIncomplete
	var why []byte
	if run.Color = s.wantsColor(s.Stderr); !shown {
		why = run.ErrorLines()
	}
	switch {
	case !skipsFail:
	case s.holdsSkips:
		if !shown {
			why = append(why, run.SkipLines()...)
		}
		why = fmt.Appendf(why, "gracelint: %d skipped that the baseline does not hold; make it checkable, or accept it with --write-baseline\n", skips)
	default:
		why = fmt.Appendf(why, "gracelint: --strict fails the run: %d skipped\n", skips)
	}
	return send(ctx, s.Stderr, why)
}
