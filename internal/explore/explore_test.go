package explore_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/explore"
	"github.com/gracelint/gracelint/internal/fixture"
)

// prelude has what the programs below share. Each call of serve is a server of its own, on the caller's line.
const prelude = `
-- prelude.go --
package main

import (
	"context"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

var handler = http.FileServer(http.Dir("."))

func wait() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
}

func drain(srv *http.Server, seconds time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), seconds*time.Second)
	defer cancel()
	srv.Shutdown(ctx)
}

func serve(seconds time.Duration) {
	srv := &http.Server{Handler: handler}
	go srv.ListenAndServe()
	wait()
	drain(srv, seconds)
}
`

// budgets explores a program, and returns the different lengths of its shutdowns in seconds, and where it lost track.
func budgets(t *testing.T, source string) (seconds []int, lost []string) {
	t.Helper()
	program := fixture.Program(t, source+prelude)
	paths, err := explore.All(t.Context(), program, explore.Scenario{})
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		for _, skip := range path.Skips() {
			lost = append(lost, skip.Reason)
		}
		if !path.Serves() {
			continue
		}
		summary, err := explore.Slowest(t.Context(), program, path)
		if err != nil {
			t.Fatal(err)
		}
		seconds = append(seconds, int(summary.Total.Round(time.Second)/time.Second))
	}
	slices.Sort(seconds)
	return slices.Compact(seconds), lost
}

// Each way to a server drains for its own number of seconds, so the budgets tell which ways were taken.
func TestEveryWayToAServerIsTaken(t *testing.T) {
	for _, tt := range []struct {
		name string
		want []int
		code string
	}{
		{"commands in a table and in a switch", []int{1, 2, 3}, `
import "os"

var commands = map[string]func(){"a": func() { serve(1) }, "version": func() {}, "b": func() { serve(2) }}

func main() {
	if run, ok := commands[os.Args[1]]; ok {
		run()
		return
	}
	switch os.Args[1] {
	case "c":
		serve(3)
	}
}`},
		{"a registry that init fills", []int{4, 5}, `
import "os"

type app interface{ Run() }
type (
	web  struct{}
	rpc  struct{}
	idle struct{}
)

func (web) Run()  { serve(4) }
func (rpc) Run()  { serve(5) }
func (idle) Run() {}

var apps = map[string]func() app{}

func init() {
	apps["idle"] = func() app { return idle{} }
	apps["web"] = func() app { return web{} }
	apps["rpc"] = func() app { return rpc{} }
}

func main() { apps[os.Getenv("APP")]().Run() }`},
		{"a factory that picks the server by a setting", []int{6, 7}, `
import "os"

type server interface{ Run() }
type (
	plain  struct{}
	secure struct{}
)

func (plain) Run()  { serve(6) }
func (secure) Run() { serve(7) }

func main() {
	var servers []server
	name, _ := os.Hostname()
	switch name {
	case "plain":
		servers = append(servers, plain{})
	case "secure":
		servers = append(servers, secure{})
	}
	for _, s := range servers {
		s.Run()
	}
}`},
		{"a parser that decides the listeners", []int{8}, `
import (
	"os"
	"strings"
)

func parse(text string) (listeners []string) {
	for _, line := range strings.Split(text, ";") {
		if strings.HasPrefix(line, "listen") {
			listeners = append(listeners, line)
		}
	}
	return listeners
}

func main() {
	text, _ := os.Hostname()
	for range parse(text) {
		serve(8)
	}
}`},
		{"a check of start-up that a guess fails", []int{9}, `
import (
	"errors"
	"log"
	"os"
)

func main() {
	var peers int
	if name, _ := os.Hostname(); name == "seed" {
		peers++
	}
	if err := check(peers); err != nil {
		log.Fatal(err)
	}
	serve(9)
}

func check(peers int) error {
	if peers == 0 {
		return errors.New("no peers")
	}
	return nil
}`},
		{"a server that waits for a first update, beside another", []int{10}, `
import (
	"net/http"
	"os"
)

func main() {
	admin := &http.Server{Handler: handler}
	go admin.ListenAndServe()
	first := make(chan bool)
	go func() {
		if name, _ := os.Hostname(); name == "ready" {
			close(first)
		}
	}()
	<-first
	serve(10)
	drain(admin, 0)
}`},
		{"the longest of a select's ready cases", []int{12}, `
import "net/http"

func main() {
	srv := &http.Server{Handler: handler}
	go srv.ListenAndServe()
	wait()
	quick, slow := make(chan bool), make(chan bool)
	close(quick)
	close(slow)
	select {
	case <-quick:
		drain(srv, 1)
	case <-slow:
		drain(srv, 12)
	}
}`},
		{"commands that a library's tree keeps", []int{14}, `
import (
	"os"

	"example.com/kit"
)

type command interface{ Run() }
type server struct{}

func (server) Run() { serve(14) }

func main() {
	tree := kit.NewTree()
	tree.Insert("serve", func() command { return server{} })
	if factory, ok := tree.Get(os.Args[1]); ok {
		factory.(func() command)().Run()
	}
}
-- ../kit/kit.go --
package kit

type Tree struct{ entries map[string]any }

func NewTree() *Tree                       { return &Tree{map[string]any{}} }
func (t *Tree) Insert(key string, v any)   { t.entries[key] = v }
func (t *Tree) Get(key string) (any, bool) { v, ok := t.entries[key]; return v, ok }`},
		{"a getter and a wait that are called late in a long run", []int{15}, `
import "net/http"

type state struct{ done chan bool }

func (s *state) await() { s.receive() }

func (s *state) receive() { <-s.done }

func main() {
	s := &state{make(chan bool, 1)}
	for range 200 {
		s.done <- true
		s.await()
		for range 16 {
			for range 16 {
				_ = len(s.done) + len(s.done)
			}
		}
	}
	srv := &http.Server{Handler: handler}
	go srv.ListenAndServe()
	go func() { wait(); drain(srv, 15); s.done <- true }()
	s.await()
}`},
		{"a start-up that fills large tables", []int{13}, `
import "sync"

func main() {
	for range 3 {
		locks := map[int]*sync.Mutex{}
		for i := 0; i < 16384; i++ {
			locks[i] = &sync.Mutex{}
		}
	}
	serve(13)
}`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			if got, lost := budgets(t, "package main\n"+tt.code); !slices.Equal(got, tt.want) || len(lost) > 0 {
				t.Errorf("budgets %v, want %v; lost: %q", got, tt.want, lost)
			}
		})
	}
}

func TestCommandsPastTheLimitAreListed(t *testing.T) {
	var cases strings.Builder
	for i := range 60 {
		fmt.Fprintf(&cases, "case \"c%d\": serve(%d)\n", i, i+1)
	}
	got, lost := budgets(t, "package main\nimport \"os\"\nfunc main() { switch os.Args[1] {\n"+cases.String()+"} }")
	if len(got) < 48 || len(got) == 60 || len(lost) != 1 || !strings.Contains(lost[0], "48 commands") {
		t.Errorf("%d budgets, and lost: %q; want the limit of 48 commands named", len(got), lost)
	}
}

func TestTraceGivesEachGuessItsReason(t *testing.T) {
	program := fixture.Program(t, `package main

import "os"

func main() {
	if name, _ := os.Hostname(); name == "web" {
		serve(1)
	}
}`+prelude)
	var scenario explore.Scenario
	scenario.Launch.Trace = true
	path, err := explore.Follow(t.Context(), program, scenario)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, line := range path.Trace {
		lines = append(lines, fmt.Sprintf("%s:%d %s", line.Pos.File, line.Pos.Line, line.Text))
	}
	for _, want := range []string{
		"main.go:6 guesses that the condition is true, since that serves or shuts down the most",
		"prelude.go:26 enters svc.serve",
		"prelude.go:17 waits here",
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("the trace lacks %q:\n%s", want, strings.Join(lines, "\n"))
		}
	}
}
