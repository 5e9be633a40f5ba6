package load

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/mod/module"
)

// ErrNoGo means that there is Go code to check, and no go command.
var ErrNoGo = errors.New("checking Go code needs the go command, which is not on PATH; install Go from https://go.dev/dl/")

// maxDownloads is how many modules are downloaded at once.
const maxDownloads = 8

// knownGo is the newest language version that go/types in this binary knows.
var knownGo = build.Default.ReleaseTags[len(build.Default.ReleaseTags)-1]

// goCommand runs the go command, never inside the repository.
type goCommand struct {
	once sync.Once
	env  *goEnv
	err  error

	downloadTime time.Duration
	connections  semaphore
	downloads    memo[module.Version, error]
}

func (c *goCommand) environment(ctx context.Context) (*goEnv, error) {
	c.once.Do(func() {
		var out []byte
		out, c.err = runGo(ctx, string(filepath.Separator), nil, "env", "-json", "GOROOT", "GOMODCACHE", "GOVERSION", "GOFLAGS", "GOEXPERIMENT", "GOWORK")
		if c.err == nil {
			c.err = json.Unmarshal(out, &c.env)
		}
		if c.err == nil {
			c.err = c.env.checkFlags()
		}
	})
	return c.env, c.err
}

// download fetches a module into the module cache, and has it verified
// against sum, its line in go.sum, in an empty module of its own.
func (c *goCommand) download(ctx context.Context, m module.Version, sum string) error {
	return c.downloads.get(m, func() error {
		if err := module.Check(m.Path, m.Version); err != nil {
			return err
		}
		out, err := c.inScratch(ctx, map[string][]byte{"go.mod": []byte("module scratch\n"), "go.sum": []byte(sum)}, "mod", "download", "-json", m.String())
		var result struct{ Error string }
		if json.Unmarshal(out, &result) == nil && result.Error != "" {
			return errors.New(firstLine(strings.TrimPrefix(result.Error, m.String()+": ")))
		}
		return err
	})
}

// inScratch runs a go command that may use the network, in a new folder with some files.
func (c *goCommand) inScratch(ctx context.Context, files map[string][]byte, args ...string) ([]byte, error) {
	c.connections.acquire()
	defer c.connections.release()
	ctx, cancel := context.WithTimeoutCause(ctx, c.downloadTime, fmt.Errorf("%w of %v", errTooSlow, c.downloadTime))
	defer cancel()

	dir, err := os.MkdirTemp("", "gracelint-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for name, text := range files {
		name = filepath.Join(dir, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, text, 0o600)); err != nil {
			return nil, err
		}
	}
	return runGo(ctx, dir, []string{"GOWORK=off"}, args...)
}

func runGo(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	program, err := exec.LookPath("go")
	if err != nil {
		return nil, ErrNoGo
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append(append(cmd.Environ(), env...), "GOTOOLCHAIN=local", "GO111MODULE=on")
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	cancelWithChildren(cmd)
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return out, fmt.Errorf("go %s: %s", args[0], cmp.Or(firstLine(stderr.String()), err.Error()))
	}
	return out, nil
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimRight(line, ":\r")
}
