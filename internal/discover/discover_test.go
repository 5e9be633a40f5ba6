package discover

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/google/go-cmp/cmp"

	"github.com/gracelint/gracelint/internal/git"
	"github.com/gracelint/gracelint/internal/repo"
)

// makeTree writes files, each given as "name" or "name=contents".
func makeTree(t *testing.T, files ...string) string {
	t.Helper()
	dir, err := repo.RealPath(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	fsys := fstest.MapFS{}
	for _, file := range files {
		name, text, _ := strings.Cut(file, "=")
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, fsys); err != nil {
		t.Fatal(err)
	}
	return dir
}

func list(t *testing.T, wd string, args ...string) *Tree {
	t.Helper()
	place, err := Locate(wd, args)
	if err != nil {
		t.Fatal(err)
	}
	fsys, err := repo.Open(place.Root, place.Parts...)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = fsys.Close() }()
	tree, err := place.List(t.Context(), fsys)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// selected returns the selected files that can hold findings. All below examples is excluded.
func selected(tree *Tree) string {
	excluded := func(name string) bool { return strings.HasPrefix(name, "examples") }
	return strings.Join(slices.DeleteFunc(slices.Clone(tree.Files), func(name string) bool {
		return !isCheckedKind(name) || strings.HasSuffix(name, ".mod") || !tree.Selects(name, excluded)
	}), " ")
}

func TestPatterns(t *testing.T) {
	root := makeTree(t, ".git/HEAD", ".gitignore=\ufeffout/\r\n*.local.yaml\r\n", "README.md",
		"go.mod=module example.com/shop", "cmd/api/main.go", "cmd/api/Dockerfile", "cmd/apiary/main.go",
		"tools/go.mod=module example.com/tools", "tools/main.go",
		"deploy/a.yaml", "deploy/a.local.yaml", "deploy/prod/b.yaml", "deploy/prod/.gitignore=!*.local.yaml", "deploy/prod/b.local.yaml",
		"out/gen.yaml", "testdata/x/main.go", "testdata/y/main.go", "vendor/a/a.go", "services/vendor/Dockerfile",
		".devcontainer/Dockerfile", ".docker/Dockerfile", "_old/main.go", "examples/Dockerfile")
	const deploy = "deploy/a.yaml deploy/prod/b.local.yaml deploy/prod/b.yaml"
	tests := []struct{ wd, args, want string }{
		{".", "", ".docker/Dockerfile cmd/api/Dockerfile cmd/api/main.go cmd/apiary/main.go " + deploy + " services/vendor/Dockerfile tools/main.go"},
		{"deploy", "", deploy},
		{".", "deploy/", deploy},
		{"tools", "../deploy/...", deploy},
		{".", "./cmd/api deploy/a.yaml", "cmd/api/Dockerfile cmd/api/main.go deploy/a.yaml"},
		{".", "./cmd/api...", "cmd/api/Dockerfile cmd/api/main.go cmd/apiary/main.go"},
		{".", "./.../prod", "deploy/prod/b.local.yaml deploy/prod/b.yaml"},
		{"deploy", "example.com/shop/cmd/apiary example.com/tools/...", "cmd/apiary/main.go tools/main.go"},
		{".", "testdata/x/... out _old deploy/a.local.yaml", "_old/main.go deploy/a.local.yaml out/gen.yaml testdata/x/main.go"},
		{".", "examples/...", "examples/Dockerfile"},
		{"..", filepath.Join(root, "tools", "..."), "tools/main.go"},
	}
	for _, tt := range tests {
		tree := list(t, filepath.Join(root, tt.wd), strings.Fields(tt.args)...)
		if got := selected(tree); got != tt.want || len(tree.Unmatched) > 0 {
			t.Errorf("in %s, %q selects\n%s\nwant\n%s\nunmatched: %v", tt.wd, tt.args, got, tt.want, tree.Unmatched)
		}
		if !slices.Contains(tree.Files, "cmd/api/main.go") {
			t.Errorf("in %s, %q leaves out the rest of the repository", tt.wd, tt.args)
		}
	}

	for _, pattern := range []string{"nowhere/...", "README.md", "example.com/shop/none", "net/http", "./cmd/z...", ""} {
		if tree := list(t, root, pattern, "deploy"); len(tree.Unmatched) != 1 || selected(tree) != deploy {
			t.Errorf("%q: unmatched %v, selected %s", pattern, tree.Unmatched, selected(tree))
		}
	}
	got := list(t, root, "testdata/x", "tools/main.go", "cmd").NamedGoFiles()
	if diff := cmp.Diff([]string{"testdata/x/main.go", "tools/main.go"}, got); diff != "" {
		t.Errorf("named Go files (-want +got):\n%s", diff)
	}
}

func TestTrackedFilesAreNotIgnored(t *testing.T) {
	var tracked bytes.Buffer
	if err := index.NewEncoder(&tracked).Encode(&index.Index{Version: 2, Entries: []*index.Entry{{Name: "cmd/api/main.go"}}}); err != nil {
		t.Fatal(err)
	}
	root := makeTree(t, ".git/index="+tracked.String(), ".git/info/exclude=mine.yaml", ".gitignore=api",
		"cmd/api/main.go", "cmd/api/scratch.go", "mine.yaml")
	if got := selected(list(t, root)); got != "cmd/api/main.go" {
		t.Errorf("selected %q", got)
	}
}

func TestRootWithoutGit(t *testing.T) {
	root := makeTree(t, "api/go.mod", "api/cmd/main.go", "deploy/api.yaml", "other/.git/HEAD", "other/main.go")
	tests := []struct{ wd, pattern, want string }{
		{".", "api/...", "api/cmd/main.go api/go.mod deploy/api.yaml"},
		{"api/cmd", ".", "cmd/main.go go.mod"},
		{".", "other/...", "main.go"},
	}
	for _, tt := range tests {
		if got := strings.Join(list(t, filepath.Join(root, tt.wd), tt.pattern).Files, " "); got != tt.want {
			t.Errorf("in %s, %s reads %s, want %s", tt.wd, tt.pattern, got, tt.want)
		}
	}
}

func TestHomeFolderIsNoRepository(t *testing.T) {
	home := makeTree(t, "Dockerfile", "main.go", "Downloads/chart/values.yaml")
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	if got := strings.Join(list(t, home, "Dockerfile").Files, " "); got != "Dockerfile main.go" {
		t.Errorf("read %s", got)
	}
}

func TestLimits(t *testing.T) {
	root := makeTree(t, strings.Repeat("d/", MaxDepth+1)+"a.yaml", ".gitignore="+strings.Repeat("b.yaml\n", git.MaxPatterns+1), "b.yaml")
	tree := list(t, root)
	if got := selected(tree); got != "b.yaml" || len(tree.Skipped) != 2 {
		t.Fatalf("selected %q, skipped %v", got, tree.Skipped)
	}
	for _, skip := range tree.Skipped {
		if !strings.Contains(skip.Reason, "limit of") {
			t.Errorf("%q names no limit", skip.Reason)
		}
	}
}

func TestTwoRepositories(t *testing.T) {
	top := makeTree(t, "code/.git/HEAD", "code/cmd/main.go", "code/deploy/a.yaml", "charts/.git/HEAD", "charts/api/Chart.yaml",
		"charts/common/Chart.yaml", "plain/b.yaml", "unrelated/c.yaml", "secret.yaml")
	tree := list(t, filepath.Join(top, "code"), "./cmd/...", "../charts/api", "../plain")
	want := "charts/api/Chart.yaml charts/common/Chart.yaml code/cmd/main.go code/deploy/a.yaml plain/b.yaml"
	if got := strings.Join(tree.Files, " "); got != want {
		t.Errorf("read %s, want %s", got, want)
	}
	if got, want := selected(tree), "charts/api/Chart.yaml code/cmd/main.go plain/b.yaml"; got != want {
		t.Errorf("selected %s, want %s", got, want)
	}
}
