package load

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/goproxytest"
	"golang.org/x/tools/txtar"
)

// isolate gives the go command an empty module cache, and testdata/proxy as
// its only source of modules.
func isolate(t *testing.T) {
	t.Helper()
	proxy := goproxytest.NewTestServer(t, filepath.Join("testdata", "proxy"), "")
	for name, value := range map[string]string{
		"GOPROXY": proxy.URL, "GOSUMDB": "off", "GOPRIVATE": "", "GONOPROXY": "none", "GOWORK": "",
		"GOMODCACHE": t.TempDir(), "GOFLAGS": "-modcacherw",
	} {
		t.Setenv(name, value)
	}
}

// eachArchive runs test on each archive in a folder of testdata, unpacked.
func eachArchive(t *testing.T, folder string, test func(t *testing.T, dir string)) {
	names, err := filepath.Glob(filepath.Join("testdata", folder, "*.txtar"))
	if err != nil || len(names) == 0 {
		t.Fatalf("no archives in %s: %v", folder, err)
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			isolate(t)
			text, err := os.ReadFile(name)
			must(t, err)
			test(t, unpack(t, string(text)))
		})
	}
}

func unpack(t testing.TB, archive string) string {
	t.Helper()
	files, err := txtar.FS(txtar.Parse([]byte(archive)))
	must(t, err)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.CopyFS(dir, files))
	return dir
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func goIn(t *testing.T, dir string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, out)
	}
}

// A collector keeps the packages that are visited.
type collector struct {
	mu  sync.Mutex
	all []*Package
}

func (c *collector) add(p *Package) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all = append(c.all, p)
}

func (c *collector) sorted() []*Package {
	slices.SortStableFunc(c.all, func(a, b *Package) int { return strings.Compare(a.ImportPath, b.ImportPath) })
	return c.all
}

// loadFolder loads every package below dir, which it takes for the root of a repository.
func loadFolder(ctx context.Context, dir string, visit func(*Package)) (all []Problem, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	files, err := listFiles(root.FS())
	if err != nil {
		return nil, err
	}
	l := New(Config{Root: dir, FS: root.FS()})
	for _, target := range l.Plan(ctx, files, nil) {
		result, err := l.Load(ctx, target, visit)
		if err != nil {
			return nil, err
		}
		all = append(all, result.Problems...)
	}
	return all, nil
}

func loadAll(t *testing.T, dir string) ([]*Package, []Problem) {
	t.Helper()
	var got collector
	problems, err := loadFolder(t.Context(), dir, got.add)
	must(t, err)
	return got.sorted(), problems
}

// contents returns the text of each file below dir.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(text)
		return err
	}))
	return files
}

func listFiles(fsys fs.FS) (files []string, err error) {
	err = fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name)
		}
		return err
	})
	return files, err
}
