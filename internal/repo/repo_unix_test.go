//go:build unix

package repo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// setUp returns a repository with awkward files in it, and a file beside it.
func setUp(t *testing.T) (fsys *FS, outside string) {
	t.Helper()
	top := t.TempDir()
	dir, outside := filepath.Join(top, "repo"), filepath.Join(top, "secret")
	in := func(name string) string { return filepath.Join(dir, name) }
	err := errors.Join(
		os.Mkdir(dir, 0o755),
		os.WriteFile(outside, []byte("secret"), 0o644),
		os.WriteFile(in("plain"), []byte("plain"), 0o644),
		os.WriteFile(in("huge"), nil, 0o644),
		os.Truncate(in("huge"), MaxFileSize+1),
		syscall.Mkfifo(in("pipe"), 0o644),
		os.Symlink("plain", in("alias")),
		os.Symlink("../secret", in("out")),
		os.Symlink(outside, in("absolute")),
		os.Symlink("..", in("up")),
		os.Symlink("loop", in("loop")),
	)
	if err == nil {
		fsys, err = Open(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fsys.Close() })
	return fsys, outside
}

func TestReadRefuses(t *testing.T) {
	fsys, outside := setUp(t)
	for name, want := range map[string]error{
		"huge": ErrTooLarge, "pipe": ErrNotRegular, "none": fs.ErrNotExist, "../secret": fs.ErrInvalid,
		"out": nil, "absolute": nil, "up/secret": nil, "loop": nil,
	} {
		_, err := fsys.ReadFile(name)
		if err == nil || want != nil && !errors.Is(err, want) || strings.Contains(err.Error(), filepath.Dir(outside)) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	if _, err := fsys.ReadPath(fsys.Path("out")); err == nil {
		t.Error("ReadPath followed a link out of the repository")
	}
}

func TestWith(t *testing.T) {
	fsys, _ := setUp(t)
	view := fsys.With(map[string][]byte{"plain": []byte("changed")})
	for _, name := range []string{"plain", "alias"} {
		data, _ := view.ReadFile(name)
		if info, err := view.Stat(name); err != nil || string(data) != "changed" || info.Size() != int64(len(data)) {
			t.Errorf("the view has %q in %s: %v", data, name, err)
		}
	}
	if data, _ := fsys.ReadFile("alias"); string(data) != "plain" {
		t.Errorf("the disk has %q", data)
	}
}

func TestWriteFile(t *testing.T) {
	fsys, outside := setUp(t)
	for _, name := range []string{"out", "up/secret", "pipe", "none/report"} {
		if err := fsys.WriteFile(fsys.Path(name), []byte("report")); err == nil {
			t.Errorf("%s was written", name)
		}
	}
	if data, _ := fsys.ReadPath(outside); string(data) != "secret" {
		t.Errorf("the file outside holds %q", data)
	}
	if err := fsys.WriteFile(fsys.Path("new"), []byte("report")); err != nil {
		t.Fatal(err)
	}
	if info, err := fsys.Stat("new"); err != nil || info.Mode() != 0o644 {
		t.Errorf("a new file is %v, %v", info, err)
	}
}
