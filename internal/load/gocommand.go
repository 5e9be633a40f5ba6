package load

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/build"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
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

	connections semaphore
	downloads   memo[module.Version, error]
}

// goEnv holds the go command's settings.
type goEnv struct {
	GOROOT, GOMODCACHE, GOVERSION, GOFLAGS string
}

func (c *goCommand) environment(ctx context.Context) (*goEnv, error) {
	c.once.Do(func() {
		var out []byte
		if out, c.err = runGo(ctx, string(filepath.Separator), "env", "-json", "GOROOT", "GOMODCACHE", "GOVERSION", "GOFLAGS"); c.err == nil {
			c.err = json.Unmarshal(out, &c.env)
		}
	})
	return c.env, c.err
}

var languageVersion = regexp.MustCompile(`go1\.\d+`)

// language returns the go command's language version, such as "go1.26".
func (e *goEnv) language() string {
	return cmp.Or(languageVersion.FindString(e.GOVERSION), knownGo)
}

// suiting returns the settings for code in a language version. Where the go on
// PATH is too old, the go command would switch to a toolchain in the module
// cache. That one's standard library is then read; nothing of it is run.
func (e *goEnv) suiting(language string) *goEnv {
	if version.Compare(language, e.language()) <= 0 {
		return e
	}
	dir := filepath.Join(e.GOMODCACHE, "golang.org")
	entries, _ := os.ReadDir(dir) // there may be none
	for _, entry := range entries {
		name, ok := strings.CutPrefix(entry.Name(), "toolchain@v0.0.1-")
		if ok && version.Compare(languageVersion.FindString(name), language) >= 0 {
			switched := *e
			switched.GOROOT, switched.GOVERSION = filepath.Join(dir, entry.Name()), name
			return &switched
		}
	}
	return e
}

// flag returns the value that GOFLAGS gives to a flag.
func (e *goEnv) flag(name string) (value string) {
	for field := range strings.FieldsSeq(e.GOFLAGS) {
		if v, ok := strings.CutPrefix(strings.TrimLeft(field, "-"), name+"="); ok {
			value = v
		}
	}
	return value
}

// buildContext chooses files the same way on every machine: a container runs
// Linux, and whether a C compiler is at hand says nothing about the program.
func (e *goEnv) buildContext(tags []string) *build.Context {
	if len(tags) == 0 {
		tags = strings.Split(e.flag("tags"), ",")
	}
	platform := &build.Context{
		GOOS: "linux", GOARCH: "amd64", Compiler: "gc", CgoEnabled: true,
		BuildTags: tags, ToolTags: []string{"amd64.v1"},
	}
	for _, tag := range build.Default.ToolTags {
		if strings.HasPrefix(tag, "goexperiment.") {
			platform.ToolTags = append(platform.ToolTags, tag)
		}
	}
	for minor := 1; version.Compare("go1."+strconv.Itoa(minor), e.language()) <= 0; minor++ {
		platform.ReleaseTags = append(platform.ReleaseTags, "go1."+strconv.Itoa(minor))
	}
	return platform
}

// cached returns a module's folder in the module cache, and whether it is
// there, whole. The layout is that of https://go.dev/ref/mod#module-cache.
func (e *goEnv) cached(m module.Version) (dir folder, ok bool) {
	name, nameErr := module.EscapePath(m.Path)
	release, releaseErr := module.EscapeVersion(m.Version)
	if nameErr != nil || releaseErr != nil {
		return folder{}, false
	}
	root := filepath.Join(e.GOMODCACHE, name+"@"+release)
	_, absent := os.Stat(root)
	_, whole := os.Stat(filepath.Join(e.GOMODCACHE, "cache", "download", name, "@v", release+".partial"))
	return diskFolder(root), absent == nil && whole != nil
}

// download fetches a module into the module cache, and has it verified
// against sum, its line in go.sum, in an empty module of its own.
func (c *goCommand) download(ctx context.Context, m module.Version, sum string) error {
	return c.downloads.get(m, func() error {
		if err := module.Check(m.Path, m.Version); err != nil {
			return err
		}
		c.connections.acquire()
		defer c.connections.release()
		ctx, cancel := context.WithTimeoutCause(ctx, MaxDownloadTime, fmt.Errorf("it took longer than the limit of %v", MaxDownloadTime))
		defer cancel()

		dir, err := os.MkdirTemp("", "gracelint-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if err := errors.Join(
			os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module scratch\n"), 0o600),
			os.WriteFile(filepath.Join(dir, "go.sum"), []byte(sum), 0o600),
		); err != nil {
			return err
		}
		out, err := runGo(ctx, dir, "mod", "download", "-json", m.String())
		var result struct{ Error string }
		if json.Unmarshal(out, &result) == nil && result.Error != "" {
			return errors.New(firstLine(strings.TrimPrefix(result.Error, m.String()+": ")))
		}
		return err
	})
}

func runGo(ctx context.Context, dir string, args ...string) ([]byte, error) {
	program, err := exec.LookPath("go")
	if err != nil {
		return nil, ErrNoGo
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOTOOLCHAIN=local", "GOWORK=off", "GO111MODULE=on")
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
