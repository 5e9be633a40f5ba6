//go:build unix

package main

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A program is built from a package of one of the project's modules. With no module, it has been built.
type program struct{ name, module, pkg string }

var (
	gracelint   = program{"gracelint", "../..", "./cmd/gracelint"}
	golangci    = program{"custom-gcl", "../golangci", "."}
	staticcheck = program{"staticcheck", ".", "honnef.co/go/tools/cmd/staticcheck"}
	kubeLinter  = program{"kube-linter", ".", "golang.stackrox.io/kube-linter/cmd/kube-linter"}
	goCommand   = program{name: "go"}
)

// build returns the path of a program that is up to date.
func (b *bench) build(p program) (string, error) {
	if p == goCommand {
		return p.name, nil
	}
	path := filepath.Join(b.bin, p.name)
	if p.module == "" {
		return path, nil
	}
	return path, b.goIn(p.module, "build", "-o", path, p.pkg)
}

// earlier returns gracelint as it was at a commit. It is built once for each folder of programs.
func (b *bench) earlier(commit string) (program, error) {
	git := func(args ...string) ([]byte, error) {
		out, err := exec.CommandContext(b.ctx, "git", append([]string{"-C", gracelint.module}, args...)...).Output()
		if err != nil {
			return nil, fmt.Errorf("git %s of the commit %s: %w", args[0], commit, err)
		}
		return out, nil
	}
	out, err := git("rev-parse", "--verify", "--short=7", "--end-of-options", commit+"^{commit}")
	if err != nil {
		return program{}, err
	}
	hash := strings.TrimSpace(string(out))
	built := program{name: "gracelint-" + hash}
	if _, err := os.Stat(filepath.Join(b.bin, built.name)); err == nil {
		return built, nil
	}
	if out, err = git("archive", "--format=zip", hash); err != nil {
		return program{}, err
	}
	files, err := zip.NewReader(bytes.NewReader(out), int64(len(out)))
	if err != nil {
		return program{}, err
	}
	source := program{built.name, filepath.Join(b.scratch, hash), gracelint.pkg}
	if err := os.CopyFS(source.module, files); err != nil {
		return program{}, err
	}
	_, err = b.build(source)
	return built, err
}

func (b *bench) goIn(dir string, args ...string) error {
	cmd := exec.CommandContext(b.ctx, "go", args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v in %s: %w\n%s", cmd.Args, dir, err, out)
	}
	return nil
}

// A command is what is measured.
type command struct {
	label   string
	program program
	args    []string
	dir     string
	// prepare, if there is one, runs before each run. It returns variables to set.
	prepare func() ([]string, error)
}

// A result is what a command took.
type result struct {
	label     string
	wall, cpu time.Duration
	// peak is the resident size of the largest process, in bytes.
	peak   int64
	status int
}

// compare runs the commands in turn, again and again, so that other load on
// the machine falls on all alike. The first warmUps rounds do not count.
func (b *bench) compare(warmUps, rounds int, commands ...command) ([]result, error) {
	paths := make([]string, len(commands))
	for i, c := range commands {
		var err error
		if paths[i], err = b.build(c.program); err != nil {
			return nil, err
		}
	}
	samples := make([][]result, len(commands))
	for round := range warmUps + rounds {
		for i, c := range commands {
			if round == 0 {
				_, _ = fmt.Fprintf(b.progress, "running %s in %s\n", c.label, c.dir)
			}
			sample, err := b.once(paths[i], c)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.label, err)
			}
			samples[i] = append(samples[i], sample)
		}
	}
	results := make([]result, len(commands))
	for i := range results {
		results[i] = summarize(samples[i][warmUps:])
	}
	return results, nil
}

func (b *bench) once(path string, c command) (result, error) {
	cmd := exec.CommandContext(b.ctx, path, c.args...)
	cmd.Dir = c.dir
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if c.prepare != nil {
		env, err := c.prepare()
		if err != nil {
			return result{}, err
		}
		cmd.Env = append(cmd.Environ(), env...)
	}
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)
	// A linter that has findings exits with a status, which the table shows.
	state := cmd.ProcessState
	if b.ctx.Err() != nil || state == nil || !state.Exited() {
		return result{}, cmp.Or(b.ctx.Err(), err)
	}
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return result{c.label, wall, state.UserTime() + state.SystemTime(), peak, state.ExitCode()}, nil
}

// summarize returns the median times, and the highest peak and status.
func summarize(samples []result) result {
	sum := result{label: samples[0].label}
	var walls, cpus []time.Duration
	for _, s := range samples {
		walls, cpus = append(walls, s.wall), append(cpus, s.cpu)
		sum.peak, sum.status = max(sum.peak, s.peak), max(sum.status, s.status)
	}
	slices.Sort(walls)
	slices.Sort(cpus)
	sum.wall, sum.cpu = walls[len(walls)/2], cpus[len(cpus)/2]
	return sum
}
