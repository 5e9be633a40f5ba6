//go:build unix

// Bench measures gracelint beside an earlier commit of itself, go vet, staticcheck,
// kube-linter and golangci-lint, and prints a Markdown table. docs/performance.md has the method.
//
// Usage:
//
//	go run -C tools/bench . [flags] [folder ...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// A row measures one kind of work.
type row struct {
	name string
	// ofFolder says that the row takes each folder; others generate their input.
	ofFolder bool
	measure  func(b *bench, folder string) ([]comparison, error)
}

var rows = []row{
	{"base", true, (*bench).base},
	{"cold", true, (*bench).cold},
	{"warm", true, (*bench).warm},
	{"edit", true, (*bench).edit},
	{"alone", true, (*bench).alone},
	{"plugin", true, (*bench).plugin},
	{"scale", false, (*bench).scale},
	{"manifests", false, (*bench).manifests},
}

// A bench is one run of the benchmark.
type bench struct {
	ctx context.Context
	// bin holds the programs, and scratch everything else.
	bin, scratch string
	// commit is the one that the row "base" compares with.
	commit     string
	runs, size int
	// byCPU says that ratios are of CPU time, which other work on the machine changes far less than wall time.
	byCPU    bool
	progress io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	b := &bench{ctx: ctx, progress: stderr}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	list := flags.String("rows", strings.Join(names, ","), "the rows to measure")
	flags.IntVar(&b.runs, "runs", 5, "how often each command runs; a cold one runs once")
	flags.IntVar(&b.size, "size", 50, "how many programs, packages, workloads or overlays the smaller generated input has")
	flags.StringVar(&b.commit, "base", "HEAD", "the `commit` that the row base compares with")
	flags.BoolVar(&b.byCPU, "cpu", false, "compare CPU time and not wall time, as on a busy machine")
	flags.StringVar(&b.bin, "bin", "", "a `folder` that keeps the programs from run to run (default: a temporary one)")
	if err := flags.Parse(args); err != nil {
		return err
	}
	chosen := strings.Split(*list, ",")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return fmt.Errorf("no row is named %q; there are %s", name, strings.Join(names, ", "))
		}
	}
	if b.runs < 1 || b.size < 1 {
		return errors.New("-runs and -size must be at least 1")
	}
	for _, folder := range flags.Args() {
		if info, err := os.Stat(folder); err != nil || !info.IsDir() || !filepath.IsAbs(folder) {
			return fmt.Errorf("%s is not the absolute path of a folder", folder)
		}
	}

	if b.scratch, err = os.MkdirTemp("", "gracelint-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	if b.bin == "" {
		b.bin = filepath.Join(b.scratch, "bin")
	}
	if b.bin, err = filepath.Abs(b.bin); err != nil {
		return err
	}
	clock := "wall"
	if b.byCPU {
		clock = "CPU"
	}
	if _, err := fmt.Fprintf(stdout, "%s, %s/%s, %d cores. Ratios are of %s time.\n\n%s",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), clock, tableHead); err != nil {
		return err
	}
	for _, r := range rows {
		if slices.Contains(chosen, r.name) {
			if err := b.print(stdout, r, flags.Args()); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	return nil
}

// print measures a row and prints it at once, since the next may take minutes.
func (b *bench) print(w io.Writer, r row, folders []string) error {
	if !r.ofFolder {
		folders = []string{""}
	}
	for _, folder := range folders {
		comparisons, err := r.measure(b, folder)
		if err != nil {
			return err
		}
		for _, c := range comparisons {
			c.byCPU = b.byCPU
			if _, err := io.WriteString(w, c.String()); err != nil {
				return err
			}
		}
	}
	return nil
}
