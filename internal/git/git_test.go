package git

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

const ignoreFile = "\ufeff.env\r\n!deploy\napi\n/top.yaml\nout/\nlogs/**\n!logs/keep.log\n**/tmp/*.yaml\n{a,b}\n\\#notes\ntrailing  \n[!a]x\n"

var files = []string{
	".env", "deploy/.env", "deploy/top.yaml", "top.yaml", "cmd/api/main.go", "cmd/api/scratch.go", "cmd/api/gone.go", "out/a/b", "x/out",
	"logs/a.log", "logs/keep.log", "p/q/tmp/a.yaml", "p/tmp/r/a.yaml", "{a,b}", "a", "#notes", "trailing", "ax", "bx",
	"sub/.env", "sub/inner/own.txt", "mine.txt", "users.txt",
}

// newTree writes the files, and returns a function that runs git among them with a home folder of its own.
func newTree(t *testing.T) (dir string, git func(commands string) string) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	top := t.TempDir()
	tree := fstest.MapFS{
		"work/.gitignore": {Data: []byte(ignoreFile)}, "work/sub/.gitignore": {Data: []byte("!.env\n/inner\n")},
		"home/.gitconfig": {Data: []byte("[user]\nname = CI\nemail = ci@example.com\n[core]\nexcludesfile = ~/ignore\n")},
		"home/ignore":     {Data: []byte("users.txt\n")},
	}
	for _, name := range files {
		tree["work/"+name] = &fstest.MapFile{}
	}
	// Enough for the bitmap of a split index to have a run.
	for i := range 150 {
		tree[fmt.Sprint("work/b/", i)] = &fstest.MapFile{}
	}
	if err := os.CopyFS(top, tree); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME"} {
		t.Setenv(name, filepath.Join(top, "home"))
	}
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(top, "home", ".gitconfig"))
	dir = filepath.Join(top, "work")
	return dir, func(commands string) string {
		t.Helper()
		var output []byte
		for command := range strings.SplitSeq(commands, ";") {
			cmd := exec.CommandContext(t.Context(), "git", strings.Fields(command)...)
			cmd.Dir = dir
			var err error
			if output, err = cmd.Output(); err != nil {
				t.Fatalf("git %s: %v", command, err)
			}
		}
		return string(output)
	}
}

func ignoredIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	ignores := NewIgnores(dir, os.DirFS(dir))
	if err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(name, ".git/") && ignores.Has(name, false) {
			names = append(names, name)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	slices.Sort(names)
	return names
}

func TestAgreesWithGit(t *testing.T) {
	const add = "add -A; add -f cmd/api/main.go cmd/api/gone.go"
	for name, commands := range map[string]string{
		"no index":       "init",
		"version 2":      "init;" + add,
		"version 3":      "init;" + add + "; add -f -N bx",
		"version 4":      "init;" + add + "; update-index --index-version 4",
		"split":          "init;" + add + "; update-index --split-index; rm --cached cmd/api/gone.go; add -f bx",
		"SHA-256":        "init --object-format=sha256;" + add,
		"SHA-256, split": "init --object-format=sha256;" + add + "; update-index --split-index --index-version 4",
		"kept apart":     "init --separate-git-dir ../store;" + add,
	} {
		t.Run(name, func(t *testing.T) {
			dir, git := newTree(t)
			exclude := join(dir, git(commands+"; rev-parse --git-path info/exclude"))
			if err := os.WriteFile(exclude, []byte("mine.txt"), 0o644); err != nil {
				t.Fatal(err)
			}
			want := strings.Fields(git("ls-files --others --ignored --exclude-standard"))
			if diff := cmp.Diff(want, ignoredIn(t, dir)); diff != "" {
				t.Errorf("(-git +ours):\n%s", diff)
			}
		})
	}
}

func TestNestedCheckoutHasItsOwnRules(t *testing.T) {
	dir, git := newTree(t)
	git("init; -C cmd init; -C sub init; -C sub add -f inner; -C sub commit -m first; -C sub worktree add ../linked")
	ignored := ignoredIn(t, dir)
	for _, name := range []string{"cmd/api/main.go", "sub/inner/own.txt", "linked/inner/own.txt"} {
		if slices.Contains(ignored, name) {
			t.Errorf("%s is ignored", name)
		}
	}
}

func FuzzIndex(f *testing.F) {
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x01" + strings.Repeat("\x00", 63) + "a\x00link\x00\x00\x00\x20" + strings.Repeat("\x01", 52)))
	f.Add([]byte(ignoreFile))
	f.Fuzz(func(t *testing.T, data []byte) {
		if names, _ := parseIndex(data, 20); len(names) > len(data)/62 {
			t.Errorf("%d names in %d bytes", len(names), len(data))
		}
		if bits := parseBitmap(data, 100); len(bits) != 100 {
			t.Errorf("%d bits", len(bits))
		}
		excludes(parsePatterns("a", data), "a/b/c", false)
	})
}
