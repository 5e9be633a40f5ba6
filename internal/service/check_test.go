package service_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/service"
	st "github.com/gracelint/gracelint/internal/service/servicetest"
	"github.com/gracelint/gracelint/internal/shutdown"
)

const base = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: api
          image: api
          lifecycle:
            preStop:
              exec:
                command: ["sleep", "5"]
`

// overlays returns a base, and an overlay for each value of the variable WAIT.
func overlays(waits ...string) string {
	repo := file("base/api.yaml", base) + file("base/kustomization.yaml", "resources: [api.yaml]")
	for i, wait := range waits {
		repo += file(fmt.Sprintf("env%d/kustomization.yaml", i), "resources: [../base]\npatches: [{path: wait.yaml}]") +
			file(fmt.Sprintf("env%d/wait.yaml", i), st.Deployment("api", "env: [{name: WAIT, value: "+wait+"}]"))
	}
	return repo
}

func TestASharedFaultIsReportedOnce(t *testing.T) {
	result := st.Check(t, st.Input(t, st.Files(program("alpine", "drain 1s WAIT")+overlays("40s", "10s", "50s"))))
	if len(result.Findings) != 1 {
		t.Fatalf("got %s", summary(result))
	}
	f := result.Findings[0]
	if want := "shutdown can take 55s, but container api is killed after 30s (in env0 and env2)"; f.Message != want || f.Pos.String() != "base/api.yaml:8" {
		t.Errorf("got %s: %s", f.Pos, f.Message)
	}
	var terms []string
	for _, r := range f.Related {
		terms = append(terms, strings.TrimSpace(r.Takes+" "+r.Pos.String()))
	}
	if want := []string{"5s base/api.yaml:15", "50s main.go:1", "env2/wait.yaml:2", "main.go:1"}; !slices.Equal(terms, want) {
		t.Errorf("related %q, want %q", terms, want)
	}
}

func applyFixes(files fstest.MapFS, findings []finding.Finding) {
	edits := map[finding.Edit]bool{}
	for _, f := range findings {
		if f.Fix != nil {
			for _, edit := range f.Fix.Edits {
				edits[edit] = true
			}
		}
	}
	for _, edit := range slices.SortedFunc(maps.Keys(edits), func(a, b finding.Edit) int { return cmp.Compare(b.Start, a.Start) }) {
		data := files[edit.File].Data
		files[edit.File] = &fstest.MapFile{Data: slices.Concat(data[:edit.Start], []byte(edit.Text), data[edit.End:])}
	}
}

func TestFixes(t *testing.T) {
	plain := func(old, replacement string) string {
		return file("base/api.yaml", strings.Replace(base, old, replacement, 1))
	}
	for name, test := range map[string]struct {
		repo  string
		holds []string
		left  string
	}{
		"raised for the slowest overlay": {repo: program("alpine", "drain 1s WAIT") + overlays("22s", "50s", "1s"), holds: []string{"Seconds: 60"}},
		"added":                          {repo: program("alpine", "drain 28s") + plain("      terminationGracePeriodSeconds: 30\n", ""), holds: []string{"Seconds: 38"}},
		"raised from 0":                  {repo: plain("30", "0"), holds: []string{"Seconds: 30"}},
		"the kubelet sleeps":             {repo: program("scratch", "drain 5s") + plain("", ""), holds: []string{"seconds: 5", "Seconds: 30"}},
		"and gets room in every overlay": {repo: program("scratch", "drain 1s WAIT") + overlays("1s", "24s"), holds: []string{"seconds: 5", "Seconds: 34"}},
		"both faults at once":            {repo: program("scratch", "drain 40s") + plain("", ""), holds: []string{"seconds: 5", "Seconds: 50"}},
		"a hook that does more stays": {
			repo: program("scratch", "drain 5s") + plain(`"sleep", "5"`, `"sh", "-c", "touch /x; sleep 5"`), holds: []string{"touch"}, left: "error prestop-cannot-run",
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := st.Files(test.repo)
			applyFixes(files, st.Check(t, st.Input(t, files)).Findings)
			text := string(files["base/api.yaml"].Data)
			if slices.ContainsFunc(test.holds, func(want string) bool { return !strings.Contains(text, want) }) {
				t.Errorf("want %q in\n%s", test.holds, text)
			}
			if left := summary(st.Check(t, st.Input(t, files))); left != test.left {
				t.Errorf("left %q, want %q", left, test.left)
			}
		})
	}
}

func TestRoomFitsTheTightestGracePeriod(t *testing.T) {
	in := st.Input(t, st.Files(program("alpine", "sleep 3s", "wait srv.Shutdown")+file("tool/main.go", "tool")+
		file("deploy.yaml", st.Deployment("a", sleep(5), grace(60))+st.Deployment("b", sleep(5)))))
	for margin, want := range map[budget.Margin]time.Duration{{}: 17 * time.Second, budget.FixedMargin(time.Minute): 0} {
		in.Margin = margin
		room := st.Check(t, in).Room
		if got, ok := room[in.Programs[0]]; !ok || got != want || len(room) != 1 {
			t.Errorf("room %v, want %v for the deployed program alone", room, want)
		}
	}
}

func TestStopSignals(t *testing.T) {
	in := st.Input(t, st.Files(program("alpine", "signals 2")+file("other/main.go", "drain 1s")+
		file("compose.yaml", "services: {a: {build: ., stop_signal: SIGINT}, b: {build: .}}")))
	signals := st.Check(t, in).StopSignals
	if !slices.Equal(signals[in.Programs[0]], []shutdown.Signal{shutdown.SIGINT, shutdown.SIGTERM}) || len(signals) != 1 {
		t.Errorf("got %v", signals)
	}
}

// The program itself shares the runs of launches that are alike.
func TestOnlyDeployedProgramsAreRun(t *testing.T) {
	in := st.Input(t, st.Files(program("alpine", "drain 1s")+file("idle/main.go", "drain 1s")+
		file("d.yaml", st.Deployment("a", "image: api")+st.Deployment("c", "image: api, args: [-v]"))))
	st.Check(t, in)
	for _, p := range in.Programs {
		if got, want := p.Code.(*st.Script).Runs.Load(), map[string]int64{".": 2}[p.Dir]; got != want {
			t.Errorf("%s was run %d times, want %d", p, got, want)
		}
	}
}

func TestAFailedRunIsAnError(t *testing.T) {
	for _, script := range []string{"fails", "panics"} {
		result := st.Check(t, st.Input(t, st.Files(program("alpine", script)+deploy(sleep(40)))))
		if len(result.Errors) != 1 || result.Errors[0].Pos.File != "main.go" || summary(result) != "error grace-too-short" {
			t.Errorf("%s: errors %v, findings %q", script, result.Errors, summary(result))
		}
	}
}

func TestCheckEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := service.Check(ctx, st.Input(t, st.Files(program("alpine")+deploy("image: api")))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkCheck links and judges a repository with a program, a Dockerfile and a workload for each service.
func BenchmarkCheck(b *testing.B) {
	for _, n := range []int{100, 1000} {
		var repo strings.Builder
		for i := range n {
			name := fmt.Sprint("s", i)
			repo.WriteString(file("cmd/"+name+"/main.go", "drain 40s") + file("cmd/"+name+"/Dockerfile", st.Dockerfile("./cmd/"+name, "alpine")) +
				file("deploy/"+name+".yaml", st.Deployment(name, "image: r.io/shop-"+name)+st.Service(name)))
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			in := st.Input(b, st.Files(repo.String()))
			// A MapFS walks all its files to find that one is missing.
			dir := b.TempDir()
			if err := os.CopyFS(dir, in.FS); err != nil {
				b.Fatal(err)
			}
			in.FS = os.DirFS(dir)
			b.ReportAllocs()
			for b.Loop() {
				if found := len(st.Check(b, in).Findings); found != 2*n {
					b.Fatalf("%d findings", found)
				}
			}
		})
	}
}
