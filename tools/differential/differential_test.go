package differential

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"
	"golang.org/x/tools/txtar"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/repo"
)

var folders = flag.String("folders", os.Getenv("GRACELINT_FOLDERS"), "a `glob` of the folders to render, in place of the project's cases")

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("nothing is fetched")
}

func TestReadersAgreeWithTheEngines(t *testing.T) {
	// Kustomize would fetch a URL, and run git.
	http.DefaultTransport = offline{}
	t.Setenv("PATH", "")
	log.SetOutput(io.Discard)
	logrus.SetOutput(io.Discard)

	pattern := *folders
	if pattern == "" {
		pattern = filepath.Join(unpackCases(t), "*")
	}
	dirs, err := filepath.Glob(pattern)
	if err != nil || len(dirs) == 0 {
		t.Fatalf("%s matches no folder: %v", pattern, err)
	}
	counts := map[string]int{}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			f := open(t, dir)
			for _, r := range slices.Concat(f.charts(t), f.overlays(t), f.composeProjects(t)) {
				counts[r.tool+": "+r.compare(t)]++
			}
		})
	}
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%4d %s", counts[outcome], outcome)
	}
}

var renderedFile = regexp.MustCompile(`(?m)^-- .*(?:Chart|kustomization|compose).*\.ya?ml --$`)

// unpackCases writes out the cases that have something to render, and returns the folder that holds them.
func unpackCases(t *testing.T) string {
	t.Helper()
	top := t.TempDir()
	names, err := filepath.Glob("../../testdata/cases/*/*.txtar")
	check(t, err)
	for _, name := range names {
		data, err := os.ReadFile(name)
		if check(t, err); !renderedFile.Match(data) {
			continue
		}
		files, err := txtar.FS(txtar.Parse(data))
		check(t, err)
		check(t, os.CopyFS(filepath.Join(top, filepath.Base(filepath.Dir(name))+"-"+strings.TrimSuffix(filepath.Base(name), ".txtar")), files))
	}
	return top
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A folder is a repository.
type folder struct {
	*repo.FS
	// files is sorted.
	files []string
}

func open(t *testing.T, dir string) folder {
	t.Helper()
	fsys, err := repo.Open(dir)
	check(t, err)
	t.Cleanup(func() { _ = fsys.Close() })
	f := folder{FS: fsys}
	check(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if slices.Contains([]string{".git", "node_modules", "vendor"}, path.Base(name)) && entry.IsDir() {
			return fs.SkipDir
		}
		if info, err := fsys.Stat(name); err == nil && !info.IsDir() {
			f.files = append(f.files, name)
		}
		return err
	}))
	slices.Sort(f.files)
	return f
}

// A rendering is one variant of a chart, an overlay or a Compose project, as gracelint and as its engine see it.
type rendering struct {
	tool, name   string
	ours, theirs facts
	report       finding.Report
	// refusal is the engine's error.
	refusal error
}

// facts holds what is known of some workloads, by the name of each field.
type facts map[string]string

// unknown is the value of a fact that gracelint does not claim to know, or that differs from run to run.
const unknown = "(unknown)"

var (
	// missingValue matches the engines' errors for what is given at the time of a deployment.
	missingValue = regexp.MustCompile(`execution error at|required variable|env file .* not found|invalid spec: .*empty section|invalid hostPort|invalid proto|(?i:no port specified)`)
	// fixedClock is the year of gracelint's clock.
	fixedClock = regexp.MustCompile(`\b2030`)
)

// dropRandom leaves out what differs in a second run of the engine. Where that is a name, ours has a fixed word.
func (r rendering) dropRandom(again facts) {
	for key, value := range r.theirs {
		if other, named := again[key]; !named {
			delete(r.theirs, key)
			maps.DeleteFunc(r.ours, func(key, _ string) bool { return again[key] == "" && strings.Contains(key, "generated") })
		} else if other != value {
			r.theirs[key] = unknown
		}
	}
}

// compare fails the test where the two differ, and says how they compared.
func (r rendering) compare(t *testing.T) string {
	t.Helper()
	refused := slices.ContainsFunc(r.report.Errors, func(e finding.Error) bool { return !strings.HasPrefix(e.Message, "Kubernetes refuses") })
	switch {
	case r.refusal != nil && refused:
		return "both refuse it"
	case r.refusal != nil && missingValue.MatchString(r.refusal.Error()):
		t.Logf("%s: the engine wants a value: %.200s", r.name, r.refusal)
		return "the engine wants a value"
	case r.refusal != nil && len(r.ours) == 0 && strings.HasSuffix(r.refusal.Error(), "kustomization.yaml is empty"):
		return "empty, which Flux lets pass"
	case r.refusal == nil && !refused && len(r.ours) == 0 && len(r.theirs) > 0 && len(r.report.Skipped) > 0:
		t.Logf("%s: skipped whole: %s", r.name, r.report.Skipped[0].Reason)
		return "skipped whole"
	case r.refusal != nil && len(r.report.Skipped) > 0:
		t.Logf("%s: skipped (%s), and the engine refuses it: %.200s", r.name, r.report.Skipped[0].Reason, r.refusal)
		return "skipped, and the engine refuses it"
	case r.refusal != nil:
		t.Errorf("%s: only the engine refuses it: %.400s", r.name, r.refusal)
		return "different"
	case refused:
		t.Errorf("%s: only gracelint refuses it: %v", r.name, r.report.Errors)
		return "different"
	}
	all := maps.Clone(r.theirs)
	maps.Copy(all, r.ours)
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if ours, theirs := r.ours[key], r.theirs[key]; ours != theirs && ours != unknown && theirs != unknown {
			lines = append(lines, fmt.Sprintf("%s: %.100q, and the engine has %.100q", key, ours, theirs))
		}
	}
	switch {
	case len(lines) == 0:
		return "equal"
	case slices.ContainsFunc(lines, fixedClock.MatchString):
		t.Logf("%s: it prints the time: %s", r.name, lines[0])
		return "it prints the time"
	}
	t.Errorf("%s: %d differences; skipped: %v\n%s", r.name, len(lines), r.report.Skipped, strings.Join(lines[:min(len(lines), 8)], "\n"))
	return "different"
}

func text(w manifests.Word) string {
	if w.Unknown {
		return unknown
	}
	return w.Text
}

func (f facts) addWords(key string, words []manifests.Word) {
	if slices.ContainsFunc(words, func(w manifests.Word) bool { return w.Unknown }) {
		f[key] = unknown
		return
	}
	var texts []string
	for _, w := range words {
		texts = append(texts, w.Text)
	}
	f[key] = fmt.Sprintf("%q", texts)
}

// describe returns the facts of workloads that bear on shutdown.
func describe(workloads []*manifests.Workload) facts {
	f := facts{}
	for _, w := range workloads {
		name := path.Join(w.Namespace, w.Kind, w.Name)
		if f[name+" grace"] = w.Grace.Period.String(); w.Grace.State == manifests.GraceUnknown {
			f[name+" grace"] = unknown
		}
		f[name+" replicas and strategy"] = fmt.Sprint(w.Recreate, w.Gap != nil)
		for _, c := range w.Containers {
			f.addContainer(name+"/"+c.Name, c, w.Platform)
		}
	}
	return f
}

func (f facts) addContainer(name string, c *manifests.Container, platform manifests.Platform) {
	f[name+" image"], f[name+" stop signal"] = text(c.Image), text(c.StopSignal)
	for key, command := range map[string]*manifests.Command{" entrypoint": c.Entrypoint, " arguments": c.Args} {
		if command != nil {
			f.addWords(name+key, command.Words)
		}
	}
	for key, value := range c.Env {
		f[name+" $"+key] = text(value)
	}
	if platform == manifests.Compose {
		f[name+" init"] = fmt.Sprint(c.Init)
		return
	}
	f[name+" role"] = fmt.Sprint(c.Sidecar, c.RunOnce, c.Readiness != nil, len(c.Services), c.EnvIncomplete, c.WorkingDir)
	if hook := c.PreStop; hook != nil {
		f[name+" hook"] = fmt.Sprint(hook.Kind, hook.Sleep)
		f.addWords(name+" hook's command", hook.Command)
	}
	for _, mount := range c.Mounts {
		if f[name+" "+mount.Path] = unknown; mount.File != nil {
			f[name+" "+mount.Path] = mount.File.Text
		}
	}
}
