package sources_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/internal/fixture"
	"github.com/gracelint/gracelint/internal/manifests/sources"
	"github.com/gracelint/gracelint/internal/repo"
)

// readersOf returns, for each way to name a file, a repository that would show the word in it.
func readersOf(name string) []string {
	pod := mounting("configMap: {name: conf}", "mountPath: /etc")
	chart := "-- Chart.yaml --\n" + metadata + "-- templates/a.yaml --\n"
	kustomization := "-- web.yaml --\n" + pod + "-- kustomization.yaml --\nresources: [web.yaml]\n"
	service := "-- compose.yaml --\nservices:\n  web:\n    image: web\n"
	all := []string{
		chart + `{{ fail (.Files.Get "NAME") }}`,
		chart + "{{ fail (toJson .Values) }}\n-- app.yaml --\n" + application("  source: {path: ., helm: {valueFiles: [NAME]}}\n"),
		kustomization + "configMapGenerator: [{name: conf, files: [app=NAME]}]",
		service + "    volumes: [./NAME:/etc/app]",
		service + "    configs: [{source: c, target: /etc/app}]\nconfigs: {c: {file: NAME}}",
		service + "include: [NAME]",
		service + "    extends: {file: NAME, service: web}",
		service + "    env_file: NAME",
		"-- kustomization.yaml --\nresources: [NAME]",
	}
	for i := range all {
		all[i] = strings.ReplaceAll(all[i], "NAME", name) + "\n"
	}
	return all
}

func TestNoPathLeadsToAForbiddenFile(t *testing.T) {
	const word = "hunter2"
	text := "services: {web: {image: " + word + ", command: " + word + "}}\n" + fixture.Deployment(word, fixture.Container)
	for name, shows := range map[string]bool{
		"open.txt": true, ".git/config": false, "../outside": false, "ignored.txt": false, "to-git": false, "to-outside": false, "to-ignored": false,
	} {
		for _, files := range readersOf(name) {
			content := text
			if strings.Contains(files, "env_file") {
				content = "A=" + word
			}
			top := t.TempDir()
			tree := fixture.New(files, "-- .gitignore --\nignored.txt\n")
			for _, file := range []string{"open.txt", ".git/config", "ignored.txt"} {
				tree.Put(file, content)
			}
			must(t, os.CopyFS(filepath.Join(top, "repo"), tree))
			must(t, os.WriteFile(filepath.Join(top, "outside"), []byte(content), 0o600))
			for link, target := range map[string]string{"to-git": ".git/config", "to-outside": "../outside", "to-ignored": "ignored.txt"} {
				if err := os.Symlink(target, filepath.Join(top, "repo", link)); err != nil {
					t.Skip("no symbolic links here:", err)
				}
				tree.Put(link, "")
			}
			fixture.Equal(t, files, strings.Contains(everythingRead(t, filepath.Join(top, "repo"), tree.Names()), word), shows)
		}
	}
}

// everythingRead returns the messages, and what the workloads hold. Forbidden files are listed too, which must not matter.
func everythingRead(t *testing.T, dir string, files []string) string {
	t.Helper()
	fsys, err := repo.Open(dir)
	must(t, err)
	defer func() { _ = fsys.Close() }()
	result, err := sources.Read(t.Context(), sources.Input{FS: fsys, Files: files})
	must(t, err)
	said := fixture.Said(result.Report)
	for _, w := range result.Workloads {
		c := w.Containers[0]
		file, _, _ := manifests.ReadMounted(fsys, c.Mounts, "/etc/app")
		said += fmt.Sprint(w.Name, c.Image, c.Args, c.Env, file.Text)
	}
	return said
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
