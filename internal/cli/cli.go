// Package cli is the command line: flags in, reports and an exit status out.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/gracelint/gracelint/internal/crash"
	"github.com/gracelint/gracelint/internal/escape"
)

// The exit statuses other than 0.
const (
	statusFindings   = 1
	statusIncomplete = 2
	// statusSignal is added to the number of the signal that stopped the run, as shells do.
	statusSignal = 128
)

// Env is the process that the command runs in.
type Env struct {
	// Dir is the working folder.
	Dir            string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Version is the release; if it is empty, the Go toolchain's record is used.
	Version string
}

// Main runs the command in this process and returns its exit status.
func Main(version string) int {
	paceCollector()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	stoppedBy := make(chan syscall.Signal, 1)
	go func() {
		stoppedBy <- (<-signals).(syscall.Signal)
		// A second signal ends the process at once, should a write to a pipe hold it up.
		signal.Stop(signals)
		cancel()
	}()

	status := Run(ctx, Env{Dir: ".", Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Version: version}, os.Args[1:])
	select {
	case number := <-stoppedBy:
		return statusSignal + int(number)
	default:
		return status
	}
}

// Run runs the command and returns its exit status. It returns promptly once ctx ends.
func Run(ctx context.Context, env Env, args []string) int {
	if env.Version == "" {
		env.Version = builtVersion()
	}
	c := &command{Env: env}
	root := c.root()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	if err := crash.Catch("running the command", func() error { return root.ExecuteContext(ctx) }); err != nil {
		if errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
		_, _ = fmt.Fprintf(env.Stderr, "gracelint: %s\n", escape.Text(err.Error())) // there is nowhere else to say it
		return statusIncomplete
	}
	return c.status
}

func builtVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// IsVetCall reports whether the arguments are those with which "go vet" calls its tool.
func IsVetCall(args []string) bool {
	return slices.Equal(args, []string{"-V=full"}) || slices.Equal(args, []string{"-flags"}) ||
		len(args) > 0 && filepath.Base(args[len(args)-1]) == "vet.cfg"
}

// cleanupTime is how long work that was interrupted gets to end its child processes.
const cleanupTime = 500 * time.Millisecond

// interruptible runs work, but abandons it shortly after ctx ends, since a read
// from a pipe or a template's loop cannot be told to stop. So work must write no file.
func interruptible(ctx context.Context, work func() error) error {
	var err error
	done := make(chan struct{})
	go func() {
		err = crash.Catch("running the command", work)
		close(done)
	}()
	select {
	case <-done:
		return cmp.Or(ctx.Err(), err)
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(cleanupTime):
	}
	return ctx.Err()
}
