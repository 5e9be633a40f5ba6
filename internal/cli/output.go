package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/report"
)

// An output is one --format.
type output struct {
	format report.Format
	// file is empty for standard output.
	file string
}

// parseOutputs reads the --format flags. Text goes to standard output if nothing else does.
func (f *flags) parseOutputs(allowed []report.Format) ([]output, error) {
	var all []output
	for _, flag := range f.formats {
		name, file, toFile := strings.Cut(flag, "=")
		o := output{report.Format(name), file}
		if file == "-" {
			o.file = ""
		}
		taken := slices.ContainsFunc(all, func(other output) bool { return other.file == o.file })
		switch {
		case !slices.Contains(allowed, o.format):
			return nil, config.Unknown("format", name, allowed)
		case toFile && file == "":
			return nil, fmt.Errorf("--format %s names no file", flag)
		case o.file == "" && o.format != report.Text && f.diff:
			return nil, fmt.Errorf("--diff takes standard output; write --format %s=FILE", name)
		case taken && o.file == "":
			return nil, fmt.Errorf("only one format can go to standard output; write --format %s=FILE", name)
		case taken:
			return nil, fmt.Errorf("two formats go to %s", file)
		}
		all = append(all, o)
	}
	if !slices.ContainsFunc(all, func(o output) bool { return o.file == "" }) {
		all = append(all, output{format: report.Text})
	}
	return all, nil
}

// write renders each output and sends it to its file or stream. One that fails does not hold up the others.
func (s *session) write(ctx context.Context, render func(format report.Format, color bool) ([]byte, error)) error {
	stream := s.Stdout
	if s.diff {
		stream = s.Stderr
	}
	var failed []string
	for _, o := range s.outputs {
		data, err := render(o.format, s.color.value == "always" || o.file == "" && s.wantsColor(stream))
		if err == nil && o.file == "" {
			err = send(ctx, stream, data)
		} else if err == nil {
			err = s.writeFile(ctx, o.file, data)
		}
		if err != nil {
			failed = append(failed, err.Error())
		}
	}
	if ctx.Err() != nil || len(failed) == 0 {
		return ctx.Err()
	}
	return errors.New(strings.Join(failed, "; "))
}

// showsText reports whether the text format goes to a stream.
func (s *session) showsText() bool { return slices.Contains(s.outputs, output{format: report.Text}) }

// send writes to a stream, which may be a pipe that nobody reads.
func send(ctx context.Context, stream io.Writer, data []byte) error {
	return interruptible(ctx, func() error {
		_, err := stream.Write(data)
		return err
	})
}

// writeFile replaces a file that the user named. An interrupt comes before that or after it.
func (s *session) writeFile(ctx context.Context, name string, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.fsys.WithIgnored().WriteFile(s.abs(name), data); err != nil {
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}

func (f *flags) wantsColor(stream io.Writer) bool {
	_, isTerminal := terminal(stream)
	return f.color.value == "always" || f.color.value == "auto" && isTerminal && os.Getenv("NO_COLOR") == ""
}

// terminal returns the descriptor of a stream, if it is a terminal that knows escape sequences.
func terminal(stream io.Writer) (int, bool) {
	file, ok := stream.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}
