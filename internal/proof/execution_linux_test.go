package proof

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/sys/signal"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/rulebook"
)

// A pair is a page's bad example, and one without its fault.
type pair struct {
	page rulebook.Page
	// name is that of the sound example: "good" or "fixed".
	name       string
	bad, sound example
}

// TestByExecution puts each page's bad example on trial beside the good one,
// and beside what its fix makes of it.
func TestByExecution(t *testing.T) {
	var pairs []pair
	for _, p := range rulebook.Pages() {
		if _, hasTrial := trials[p.Rule]; hasTrial != p.Proved {
			t.Fatalf("%s: has a trial: %t; its page says that it is proved: %t", p.Rule, hasTrial, p.Proved)
		}
		if !p.Proved {
			continue
		}
		bad, good := examplesOf(p)
		pairs = append(pairs, pair{p, "good", bad, good})
		if p.Fixable {
			pairs = append(pairs, pair{p, "fixed", bad, fixedExample(t, p, bad)})
		}
	}
	program := link(t, pairs)
	noContainers := whyNoContainers()

	// Files come first: a script cannot be run while another child holds it open for writing.
	launches := make([][2]launch, len(pairs))
	for i, p := range pairs {
		launches[i] = [2]launch{program.install(t, p.bad), program.install(t, p.sound)}
	}
	// The trials mostly wait, so all run at once, whatever -parallel says.
	var running sync.WaitGroup
	running.Go(func() { t.Run("examples", tryExampleServices) })
	for i, p := range pairs {
		running.Go(func() {
			t.Run(string(p.page.Rule)+"/"+p.name, func(t *testing.T) {
				if p.page.Group == rulebook.Image && noContainers != "" {
					t.Skip(noContainers)
				}
				trial := trials[p.page.Rule]
				bad, sound := launches[i][0], launches[i][1]
				bad.env = append(bad.env, "CIRCUMSTANCE="+trial.circumstance)
				sound.env = append(sound.env, "CIRCUMSTANCE="+trial.circumstance)
				trial.run(start(t, "bad", bad), start(t, p.name, sound))
			})
		})
	}
	running.Wait()
}

// fixedExample returns a page's bad example after --fix.
func fixedExample(t *testing.T, p rulebook.Page, bad example) example {
	t.Helper()
	if p.Rule == finding.ShutdownNoDeadline {
		// The trial waits for the deadline, which the fix fits to this grace period.
		pod := "terminationGracePeriodSeconds: 7\ncontainers: [{name: api, image: example.com/api}]\n"
		bad = bad.with([]rulebook.Snippet{{Language: "yaml", Text: pod}})
	}
	fixed, works := bad.fixed(t)
	if !works {
		t.Fatalf("%s: --fix does not work on the bad example", p.Rule)
	}
	return fixed
}

// tryExampleServices tries the programs in the examples folder, with no shell in the way.
func tryExampleServices(t *testing.T) {
	var services []*service
	for _, name := range []string{"faulty", "fixed"} {
		binary := build(t, filepath.Join(examplesDir, name))
		services = append(services, start(t, name, launch{args: []string{binary}, stopSignal: syscall.SIGTERM}))
	}
	failsRequest(services[0], services[1])
}

// A program is one binary that runs any of several main files.
type program struct {
	binary string
	mains  []string
}

func link(t *testing.T, pairs []pair) program {
	t.Helper()
	dispatch, err := os.ReadFile("testdata/dispatch.go")
	if err != nil {
		t.Fatal(err)
	}
	var p program
	all := example{"go.mod": goMod, "helpers.go": pairs[0].bad["helpers.go"], "dispatch.go": string(dispatch)}
	for _, pair := range pairs {
		for _, e := range []example{pair.bad, pair.sound} {
			if e["helpers.go"] != all["helpers.go"] {
				t.Fatalf("%s: the fix changed the helpers, which all examples share", pair.page.Rule)
			}
			if slices.Contains(p.mains, e["main.go"]) {
				continue
			}
			n := len(p.mains)
			p.mains = append(p.mains, e["main.go"])
			all[fmt.Sprintf("main%d.go", n)] = strings.Replace(e["main.go"], "func main()",
				fmt.Sprintf("func init() { examples[\"%d\"] = main%[1]d }\n\nfunc main%[1]d()", n), 1)
		}
	}
	p.binary = build(t, all.write(t))
	return p
}

func build(t *testing.T, dir string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "server")
	cmd := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, ".")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return binary
}

// install lays an example out as its image would have it, and returns how it is started.
func (p program) install(t *testing.T, e example) launch {
	t.Helper()
	l := launch{
		dir:        e.write(t),
		args:       []string{"./server"},
		env:        []string{fmt.Sprintf("EXAMPLE=%d", slices.Index(p.mains, e["main.go"]))},
		stopSignal: syscall.SIGTERM,
	}
	if err := os.Symlink(p.binary, filepath.Join(l.dir, "server")); err != nil {
		t.Fatal(err)
	}
	if dockerfile, ok := e["Dockerfile"]; ok {
		if err := l.follow(dockerfile); err != nil {
			t.Fatal(err)
		}
	}
	return l
}

// follow takes the command and the stop signal from a Dockerfile with one stage.
// It asks BuildKit and not package dockerfile, whose reading is what is on trial.
func (l *launch) follow(dockerfile string) error {
	parsed, err := parser.Parse(strings.NewReader(dockerfile))
	if err != nil {
		return err
	}
	stages, _, err := instructions.Parse(parsed.AST, nil)
	if err != nil {
		return err
	}
	words := func(c instructions.ShellDependantCmdLine) []string {
		if c.PrependShell {
			return []string{"/bin/sh", "-c", strings.Join(c.CmdLine, " ")}
		}
		return c.CmdLine
	}
	var entrypoint, cmd []string
	for _, command := range stages[0].Commands {
		switch command := command.(type) {
		case *instructions.EntrypointCommand:
			entrypoint = words(command.ShellDependantCmdLine)
		case *instructions.CmdCommand:
			cmd = words(command.ShellDependantCmdLine)
		case *instructions.StopSignalCommand:
			if l.stopSignal, err = signal.ParseSignal(command.Signal); err != nil {
				return err
			}
		}
	}
	l.args, l.asPID1 = slices.Concat(entrypoint, cmd), true
	return nil
}

// whyNoContainers says why this machine cannot stand in for the examples' Debian image, or returns "".
func whyNoContainers() string {
	cmd := exec.Command("/bin/sh", "-c", `/bin/sh -c 'echo $$'`)
	cmd.SysProcAttr = newNamespace()
	pid, err := cmd.Output()
	switch {
	case err != nil:
		return fmt.Sprintf("cannot start a process in new user and PID namespaces: %v", err)
	case string(pid) == "1\n":
		return "this /bin/sh execs a lone command by itself, which Debian's does not"
	}
	return ""
}
