package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gracelint/gracelint/internal/baseline"
	"github.com/gracelint/gracelint/internal/check"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/repo"
)

// readUserFile reads a file that a flag names, as UTF-8. Git may ignore it.
func (s *session) readUserFile(name string) ([]byte, error) {
	data, err := s.fsys.WithIgnored().ReadPath(s.abs(name))
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data, err
}

func (s *session) readBaseline() (baseline.Baseline, error) {
	name := cmp.Or(s.baseline, s.pruneBaseline)
	if name == "" {
		return baseline.Baseline{}, nil
	}
	data, err := s.readUserFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		if s.writeBaseline != "" {
			return baseline.Baseline{}, nil
		}
		return baseline.Baseline{}, fmt.Errorf("there is no baseline %s; write one with --write-baseline %[1]s", name)
	}
	var accepted baseline.Baseline
	if err == nil {
		accepted, err = baseline.Parse(data)
	}
	if err != nil {
		return accepted, fmt.Errorf("%s: %w", name, err)
	}
	return accepted, nil
}

// mayWriteBaseline keeps "--write-baseline deploy.yaml", meant as a pattern, from destroying that file.
func (s *session) mayWriteBaseline() error {
	if s.writeBaseline == "" {
		return nil
	}
	if info, err := os.Lstat(s.abs(s.writeBaseline)); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if data, err := s.readUserFile(s.writeBaseline); err == nil && !baseline.Resembles(data) {
		return fmt.Errorf("--write-baseline would replace %s, which is no baseline; name another file, or remove it first", s.writeBaseline)
	}
	return nil
}

// applyBaseline holds a result against the baseline, once that is written or pruned if a flag asks for it.
func (s *session) applyBaseline(ctx context.Context, accepted baseline.Baseline, result *check.Result) (baseline.Outcome, error) {
	if s.writeBaseline != "" {
		accepted = baseline.New(result.Report, s.baselineFiles(s.fsys))
		if err := s.saveBaseline(ctx, s.writeBaseline, accepted); err != nil {
			return baseline.Outcome{}, err
		}
	}
	outcome := s.compare(accepted, result, s.fsys)
	if s.pruneBaseline == "" {
		return outcome, nil
	}
	return outcome, s.saveBaseline(ctx, s.pruneBaseline, outcome.Pruned)
}

func (s *session) compare(accepted baseline.Baseline, result *check.Result, fsys *repo.FS) baseline.Outcome {
	if accepted.Version == 0 {
		return baseline.Outcome{Fresh: result.Report}
	}
	return accepted.Compare(result.Report, s.baselineFiles(fsys), func(file string, rule finding.Rule) bool {
		// The skips that a baseline holds did not hide its findings when it was written.
		return result.Selects(file) && !s.options.Config.IsOff(rule) && (accepted.HoldsSkips() || result.Complete(rule))
	})
}

func (s *session) baselineFiles(fsys *repo.FS) *baseline.Repository {
	home, _ := s.fsys.Name(s.place.Home)
	return baseline.NewRepository(fsys, cmp.Or(home, "."))
}

func (s *session) saveBaseline(ctx context.Context, name string, b baseline.Baseline) error {
	data, err := b.Bytes()
	if err != nil {
		return err
	}
	if info, err := os.Lstat(s.abs(name)); err == nil && info.Mode().IsRegular() {
		if old, _ := s.readUserFile(name); bytes.Contains(old, []byte("\r\n")) {
			data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
		}
	}
	return s.writeFile(ctx, name, data)
}
