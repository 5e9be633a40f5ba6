//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// TestSignalStopsItCleanly stops a run that waits for a child process which would never end.
func TestSignalStopsItCleanly(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			// This go command, and the child that it starts, hold a pipe open for as long as they live.
			bin := newRepository(t, map[string]string{"go": "#!/bin/sh\nexec 3>\"$0.alive\"\nsleep 1000 &\necho started >&3\nwait\n"})
			must(t, syscall.Mkfifo(filepath.Join(bin, "go.alive"), 0o600))
			dir := newRepository(t, map[string]string{"go.mod": goMod, "main.go": faultyProgram, "Dockerfile": faultyDockerfile})
			before := snapshot(t, dir)

			var output strings.Builder
			cmd := exec.CommandContext(t.Context(), "gracelint", "--fix", "--write-baseline", "baseline.json", "--format", "sarif=report.sarif")
			cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
			cmd.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
			must(t, cmd.Start())
			alive, err := os.Open(filepath.Join(bin, "go.alive"))
			must(t, err)
			_, err = alive.Read(make([]byte, 1))
			must(t, err)

			must(t, cmd.Process.Signal(signal))
			_ = cmd.Wait() // its status is checked below
			if got, want := cmd.ProcessState.ExitCode(), 128+int(signal); got != want || output.String() != "gracelint: interrupted\n" {
				t.Errorf("status %d, want %d; output:\n%s", got, want, &output)
			}
			_, err = io.ReadAll(alive) // it ends once no child is left
			must(t, err)
			must(t, alive.Close())
			if diff := cmp.Diff(before, snapshot(t, dir)); diff != "" {
				t.Errorf("files changed:\n%s", diff)
			}
		})
	}
}
