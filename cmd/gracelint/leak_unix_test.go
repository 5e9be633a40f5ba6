//go:build unix

package main

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// TestNoFileLeaks makes each kind of file that is read a symbolic link, to git's
// own settings or out of the repository. No output may hold the target's text.
func TestNoFileLeaks(t *testing.T) {
	t.Parallel()
	const marker = "made-up-marker"
	type files = map[string]string
	program := files{"go.mod": goMod, "main.go": faultyProgram}
	helm := files{"Chart.yaml": chart, "templates/web.yaml": faultyManifest + `{{ fail (.Files.Get "files/a.txt") }}`}
	overlay := files{"kustomization.yaml": "resources: [web.yaml]\npatches: [{path: patch.yaml}]\nconfigMapGenerator: [{name: a, envs: [a.env]}]\n", "web.yaml": faultyManifest}
	compose := files{"compose.yaml": "services: {a: {image: a, env_file: a.env}}\n"}
	for name, beside := range map[string]files{
		"go.mod": program, "go.sum": program, "go.work": program, "other.go": program, "vendor/modules.txt": program,
		"Chart.yaml": helm, "values.yaml": helm, "values-prod.yaml": helm, "templates/_a.tpl": helm, "files/a.txt": helm, ".helmignore": helm,
		"kustomization.yaml": overlay, "patch.yaml": overlay, "a.env": overlay,
		"compose.yaml": compose, ".env": compose,
		"Dockerfile": nil, "run.sh": {"Dockerfile": scriptImage}, "Makefile": {"Dockerfile": faultyDockerfile},
		"web.yaml": nil, "fly.toml": nil, "web.nomad": nil, "web.service": nil, "task.json": nil, "main.tf": nil,
		".gracelint.yml": nil, "baseline.json": nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Most parsers choke on this, and quote it.
			text := marker + " " + marker + "\n[http]\n\textraheader = " + marker + "\n"
			all := files{"outside": text, "repo/.git/config": text, "repo/baseline.json": `{"version": 2}`}
			for file, text := range beside {
				all["repo/"+file] = text
			}
			top := newRepository(t, all)
			link := filepath.Join(top, "repo", name)
			must(t, os.MkdirAll(filepath.Dir(link), 0o755))
			for _, target := range []string{"repo/.git/config", "outside"} {
				relative, err := filepath.Rel(filepath.Dir(link), filepath.Join(top, target))
				must(t, err)
				must(t, os.RemoveAll(link))
				must(t, os.Symlink(relative, link))
				if run := gracelint(t, filepath.Join(top, "repo"), "--notes", "--baseline", "baseline.json"); strings.Contains(run.stdout+run.stderr, marker) {
					t.Errorf("the text of %s is printed:\n%s%s", target, run.stdout, run.stderr)
				}
			}
		})
	}
}

// TestIgnoredFilesChangeNothing adds a developer's own files, each of which would change the report.
func TestIgnoredFilesChangeNothing(t *testing.T) {
	t.Parallel()
	local := map[string]string{
		"go.work":                    "go 1.24\n\nuse ../elsewhere\n",
		"debug.go":                   "package main\n\nimport \"os\"\n\nfunc init() { os.Exit(0) }\n",
		"scratch/main.go":            faultyProgram,
		".env":                       "GRACE=0s\n",
		"compose.override.yaml":      "services: {web: {stop_signal: SIGKILL}}\n",
		"Dockerfile.mine":            faultyDockerfile,
		"rendered.yaml":              faultyManifest,
		"chart/values-mine.yaml":     "grace: 1\n",
		"chart/templates/extra.yaml": "{{ broken",
		"fly.toml":                   "broken = [",
		".gracelint.yml":             "rules: {missing-sigterm: off}\n",
	}
	files := map[string]string{
		".git/HEAD": "", ".gitignore": "scratch/\n", "go.mod": goMod, "main.go": faultyProgram, "Dockerfile": faultyDockerfile,
		"compose.yaml":     "services: {web: {build: ., stop_grace_period: '${GRACE:-20s}'}}\n",
		"chart/Chart.yaml": chart, "chart/values.yaml": "grace: 30\n",
		"chart/templates/web.yaml": strings.Replace(faultyManifest, "Seconds: 20", "Seconds: {{ .Values.grace }}", 1),
	}
	for name := range local {
		files[".gitignore"] += "/" + name + "\n"
	}
	clean := gracelint(t, newRepository(t, files), "--format=json")
	maps.Copy(files, local)
	used := gracelint(t, newRepository(t, files), "--format=json")
	if diff := cmp.Diff(clean.stdout+clean.stderr, used.stdout+used.stderr); diff != "" || clean.status != 1 {
		t.Errorf("status %d; (-a clean checkout +a used one):\n%s", clean.status, diff)
	}
}
