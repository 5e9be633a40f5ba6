// Package servicetest makes repositories for the tests of linking, the
// deployment rules and explain. Their Go programs are scripted, not analysed.
package servicetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/manifests/sources"
	"github.com/gracelint/gracelint/internal/platforms"
	"github.com/gracelint/gracelint/internal/service"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// File returns one file of a txtar archive.
func File(name, text string) string {
	return "-- " + name + " --\n" + strings.TrimSuffix(text, "\n") + "\n"
}

// Files unpacks a txtar archive.
func Files(archive string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data, Mode: 0o755}
	}
	return files
}

// Input reads a repository. Each main.go is a program that follows a [Script].
// With no go.mod, the module is example.com/acme/shop.
func Input(t testing.TB, files fstest.MapFS) service.Input {
	t.Helper()
	in := service.Input{FS: files, Files: slices.Sorted(maps.Keys(files))}
	for _, name := range in.Files {
		if dockerfile.IsName(path.Base(name)) {
			in.Dockerfiles = append(in.Dockerfiles, name)
		} else if path.Base(name) == "main.go" {
			in.Programs = append(in.Programs, program(files, name))
		}
	}
	read, err := sources.Read(t.Context(), sources.Input{FS: files, Files: in.Files})
	if err != nil || len(read.Errors) > 0 {
		t.Fatalf("reading the manifests: %v %v", err, read.Errors)
	}
	more, err := platforms.Read(t.Context(), platforms.Input{FS: files, Files: in.Files})
	if err != nil || len(more.Errors) > 0 {
		t.Fatalf("reading the platforms' files: %v %v", err, more.Errors)
	}
	in.Workloads = slices.Concat(read.Workloads, more.Workloads)
	return in
}

// Check runs service.Check, which must not fail.
func Check(t testing.TB, in service.Input) service.Result {
	t.Helper()
	result, err := service.Check(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func program(files fstest.MapFS, name string) *link.Program {
	script := &Script{file: name, lines: strings.Split(string(files[name].Data), "\n")}
	p := &link.Program{
		Dir: path.Dir(name), Module: "example.com/acme/shop", Pos: finding.Position{File: name, Line: 1, Column: 1},
		Serves: !slices.Contains(script.lines, "tool"), Code: script,
	}
	for p.ModuleDir = p.Dir; p.ModuleDir != "." && files[p.ModuleDir+"/go.mod"] == nil; {
		p.ModuleDir = path.Dir(p.ModuleDir)
	}
	if mod := files[path.Join(p.ModuleDir, "go.mod")]; mod != nil {
		p.Module = strings.Fields(string(mod.Data))[1]
	}
	p.ImportPath = path.Join(p.Module, strings.TrimPrefix(p.Dir, p.ModuleDir))
	return p
}

// A Script is a program written as the steps of its shutdown, one a line:
//
//	sleep 3s             waits before the listener closes
//	drain 25s [NAME]     takes at most that, or what the variable or the flag -NAME= says
//	beside 10s           a drain in parallel with the step before
//	library 30s          a drain bounded by a library's default
//	wait NAME            waits for an unknown time
//	close NAME           takes no time
//	handler /PATH 15s    answers a request for that path after so long
//
// Other lines say what it is: tool (serves nothing), alone (starts no program), consumer (has no listener), exporter (serves only metrics),
// signals N..., swallows N, stale (its readiness never flips), lost, fails, panics.
type Script struct {
	// Runs counts the calls of Shutdown.
	Runs atomic.Int64

	file  string
	lines []string
}

// RunsChild is true unless the script has the line alone.
func (s *Script) RunsChild() bool { return !slices.Contains(s.lines, "alone") }

// Shutdown follows the script.
func (s *Script) Shutdown(_ context.Context, launch shutdown.Launch) (shutdown.Summary, error) {
	s.Runs.Add(1)
	c := shutdown.Summary{Serves: true, Listens: true, Signals: []shutdown.Signal{shutdown.SIGINT, shutdown.SIGTERM}}
	var swallowed []shutdown.Signal
	for i, line := range s.lines {
		verb, rest, _ := strings.Cut(line, " ")
		pos := finding.Position{File: s.file, Line: i + 1, Column: 1}
		switch verb {
		case "tool":
			c.Serves, c.Listens = false, false
		case "consumer":
			c.Listens = false
		case "exporter":
			c.Serves, c.Listens, c.HasSideServer = false, false, true
		case "signals":
			c.Signals, c.SubscribedAt = signals(rest), pos
		case "swallows":
			swallowed = signals(rest)
		case "stale":
			c.StaleReadiness = pos
		case "lost":
			c.Lost = append(c.Lost, finding.Skip{Pos: pos, Reason: "the server is handed to an unknown library"})
		case "handler":
			route, length, _ := strings.Cut(rest, " ")
			if launch.PreStopPath.Text == route {
				var handler shutdown.Summary
				addStep(&handler, "sleep", length, pos, launch)
				c.PreStop, c.PreStopServed = handler.Steps, true
			}
		case "fails":
			return c, errors.New("out of fuel")
		case "panics":
			panic("a bug")
		case "sleep", "drain", "beside", "library", "wait", "close":
			addStep(&c, verb, rest, pos, launch)
		}
	}
	if c.Handled = slices.Contains(c.Signals, launch.Signal) && !slices.Contains(swallowed, launch.Signal); !c.Handled {
		c.Steps, c.Total = nil, 0
	}
	return c, nil
}

func signals(list string) []shutdown.Signal {
	var all []shutdown.Signal
	for number := range strings.FieldsSeq(list) {
		var signal shutdown.Signal
		if _, err := fmt.Sscan(number, &signal); err == nil {
			all = append(all, signal)
		}
	}
	return all
}

func addStep(c *shutdown.Summary, verb, rest string, pos finding.Position, launch shutdown.Launch) {
	length, name, _ := strings.Cut(rest, " ")
	step := shutdown.Step{Name: "srv.Shutdown", Pos: pos, Start: c.Total, Length: shutdown.AtMost, LibraryDefault: verb == "library"}
	if setting, ok := launch.Env[name]; ok {
		length, step.SetAt = setting.Text, setting.Pos
	}
	for _, arg := range launch.Args {
		if value, ok := strings.CutPrefix(arg.Text, "-"+name+"="); ok {
			length, step.SetAt = value, arg.Pos
		}
	}
	var err error
	if step.Duration, err = time.ParseDuration(length); err != nil {
		step.Length = shutdown.Unknown
	}
	switch verb {
	case "sleep":
		if err == nil {
			step.Length = shutdown.Exact
		}
		step.Name, c.Delays = "time.Sleep", !c.ListenerClosedAt.IsValid()
		if c.Delays {
			c.Delay, c.DelayUnknown = step.Start+step.Duration, err != nil
		}
	case "beside":
		step.Name, step.Start = "admin.Shutdown", c.Steps[len(c.Steps)-1].Start
	case "wait":
		step.Name = rest
	case "close":
		step.Name, step.Length = rest, shutdown.Instant
	default:
		c.ListenerClosedAt = pos
	}
	c.Steps, c.Total = append(c.Steps, step), max(c.Total, step.Start+step.Duration)
	c.AtLeast = c.AtLeast || step.Length == shutdown.Unknown
}

// Deployment returns a Deployment on one line of YAML. The fields of its
// container and of its pod are in flow style: "image: api, args: [-v]".
func Deployment(name, container string, pod ...string) string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {template: {metadata: {labels: {app: %[1]s}}, spec: {%s}}}}\n",
		name, strings.Join(append(pod, fmt.Sprintf("containers: [{name: %s, %s}]", name, container)), ", "))
}

// Service returns a Service that selects the Deployment of the same name.
func Service(name string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {selector: {app: %[1]s}, ports: [{port: 80}]}}\n", name)
}

// Dockerfile returns one that builds a package and starts it as /app on a base image.
func Dockerfile(pkg, base string) string {
	return fmt.Sprintf("FROM golang AS build\nWORKDIR /src\nCOPY . .\nRUN go build -o /out/app %s\nFROM %s\nCOPY --from=build /out/app /app\nENTRYPOINT [\"/app\"]\n", pkg, base)
}
