//go:build unix

package load

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestPipesAndLinks(t *testing.T) {
	dir := unpack(t, `
-- outside/secret.go --
password: hunter2
-- repo/go.mod --
module app
-- repo/main.go --
package main

import _ "app/away"
-- repo/lib/real.txt --
package lib
`)
	repo := filepath.Join(dir, "repo")
	must(t, syscall.Mkfifo(filepath.Join(repo, "pipe.go"), 0o600))
	must(t, syscall.Mkfifo(filepath.Join(repo, "go.sum"), 0o600))
	for name, to := range map[string]string{"away": "../outside", "loop.go": "loop.go", "out.go": "../outside/secret.go", "lib/lib.go": "real.txt"} {
		must(t, os.Symlink(to, filepath.Join(repo, name)))
	}
	expect(t, repo, `app
app/lib
loop.go:0: cannot read the Go file: too many levels of symbolic links [.]
main.go:3:8: package app/away has no Go files; ...
out.go:0: cannot read the Go file: path escapes from parent [.]
pipe.go:0: cannot read the Go file: not a regular file [.]
`)
}

func TestCancelLeavesNoChild(t *testing.T) {
	// This go starts a child, which holds a pipe open for as long as it lives.
	bin := t.TempDir()
	pipe := filepath.Join(bin, "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	must(t, os.WriteFile(filepath.Join(bin, "go"), []byte("#!/bin/sh\nsleep 3600 >'"+pipe+"' &\nwait\n"), 0o700))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))

	dir := unpack(t, "-- a.go --\npackage a\n")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() {
		_, err := loadFolder(ctx, dir, nil)
		result <- err
	}()
	child, err := os.Open(pipe)
	must(t, err)
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	_, err = io.ReadAll(child)
	must(t, errors.Join(err, child.Close()))
}

func TestModuleOutsideDoesNotLeadIntoGit(t *testing.T) {
	dir := unpack(t, `
-- repo/go.mod --
module app

require example.com/lib v0.0.0

replace example.com/lib => ../lib
-- repo/app.go --
package app

import "example.com/lib"

var _ = lib.Name
-- repo/.git/config --
package lib
-- lib/go.mod --
module example.com/lib
`)
	must(t, os.Symlink("../repo/.git/config", filepath.Join(dir, "lib", "lib.go")))
	expect(t, filepath.Join(dir, "repo"), "app\napp.go:3:8: example.com/lib@v0.0.0/lib.go: cannot read the Go file: it leads into .git [.]\n")
}
