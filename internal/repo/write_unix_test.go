//go:build unix

package repo

import (
	"os"
	"syscall"
	"testing"
)

func TestWriteFileKeepsLinksAndOwner(t *testing.T) {
	fsys, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fsys.Close() })
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	first, second, foreign := fsys.Path("first"), fsys.Path("second"), fsys.Path("foreign")
	must(os.WriteFile(first, []byte("old"), 0o640))
	must(os.Link(first, second))
	for _, text := range []string{"a longer text", "short", ""} {
		must(fsys.WriteFile(first, []byte(text)))
		if data, err := os.ReadFile(second); err != nil || string(data) != text {
			t.Errorf("the file's other name holds %q, want %q: %v", data, text, err)
		}
	}

	must(os.WriteFile(foreign, []byte("old"), 0o640))
	if err := os.Chown(foreign, 1234, 2345); err != nil {
		t.Skip("only root can give a file away")
	}
	must(fsys.WriteFile(foreign, []byte("new")))
	info, err := os.Stat(foreign)
	must(err)
	if stat := info.Sys().(*syscall.Stat_t); stat.Uid != 1234 || stat.Gid != 2345 || info.Mode() != 0o640 {
		t.Errorf("the file now has owner %d, group %d and mode %v", stat.Uid, stat.Gid, info.Mode())
	}
}
