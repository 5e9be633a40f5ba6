package model_test

import (
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/fixture"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A plainOracle has no cleverness: a call succeeds, a setting has its default, and any other condition is false.
type plainOracle struct{}

func (plainOracle) Branch(_ *interp.Goroutine, arms []interp.Arm, open []int, _ finding.Position) int {
	for _, i := range open[:len(open)-1] {
		usual, _ := interp.DefaultOf(arms[i].Cond)
		if truth, _ := interp.TruthOf(usual); truth {
			return i
		}
	}
	return open[len(open)-1]
}

func (plainOracle) Enters(g *interp.Goroutine, fn *ir.Func) bool {
	model.Of(g).Entering(fn)
	return len(g.Frames) < interp.MaxCallDepth
}

func (plainOracle) Select(finding.Position, int) int                              { return 0 }
func (plainOracle) Lookup(*interp.Goroutine, *interp.Map, interp.Value) int       { return -1 }
func (plainOracle) Implementation(*interp.Goroutine, *ir.MethodRef) *ir.Func      { return nil }
func (plainOracle) Repeats(*interp.Goroutine, *interp.Loop, *interp.Unknown) bool { return false }
func (plainOracle) GoesRound(_ *interp.Goroutine, l *interp.Loop) bool            { return l.Laps < 100 }
func (plainOracle) KeepsDefaults() bool                                           { return true }
func (plainOracle) OnlyComputes(*ir.Func) bool                                    { return false }
func (plainOracle) SkipsFailure(*interp.Goroutine, finding.Position) bool         { return false }
func (plainOracle) Blocks(*interp.Goroutine, finding.Position) bool               { return false }
func (plainOracle) Choose(finding.Position, int, bool) int                        { return 0 }
func (plainOracle) Score(*interp.Goroutine, reach.Effects) int                    { return 0 }
func (plainOracle) SkippedFailure() bool                                          { return false }

// shutDown starts a program, sends it the signal, and fires its timers in the order in which they are due.
func shutDown(t *testing.T, program *reach.Program, scenario model.Scenario) *timeline.Timeline {
	t.Helper()
	p := model.Start(t.Context(), program, scenario, plainOracle{})
	defer p.Halt()
	if p.Advance() {
		p.SendSignal()
	}
	for p.Signalled && p.Advance() {
		timer := p.FirstTimer(func(t *interp.Timer) bool { return t.Kind != interp.Endless })
		if timer == nil {
			break
		}
		p.FireTimer(timer)
	}
	if read, again := p.Reading(); again {
		scenario.Read = read
		return shutDown(t, program, scenario)
	}
	return p.Conclude()
}

const drains = `package main

import (
	"context"
	"database/sql"
	"net/http"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	db, _ := sql.Open("postgres", "")
	defer db.Close()
	srv := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { db.Ping() })}
	go srv.ListenAndServe()
	<-ctx.Done()
	time.Sleep(2 * time.Second)
	limit, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	srv.Shutdown(limit)
}
`

func TestTimelineOfADrain(t *testing.T) {
	program := fixture.Program(t, drains)
	for request, want := range map[timeline.Request]time.Duration{timeline.Brief: 2 * time.Second, timeline.Stuck: 12 * time.Second} {
		got := shutDown(t, program, model.Scenario{Conditions: timeline.Conditions{Request: request}})
		if got.Outcome != timeline.Exited || got.Signal != shutdown.SIGTERM || len(got.Servers) != 1 || len(got.Servers[0].Drains) != 1 || len(got.Resources) != 1 {
			t.Fatalf("got %+v, want an exit on SIGTERM, after one drain and one close", got)
		}
		server, drain := got.Servers[0], got.Servers[0].Drains[0]
		if got.Exit.After != want || server.Delay.Length != 2*time.Second {
			t.Errorf("the listener closes after %v and the exit comes after %v, want 2s and %v", server.Delay.Length, got.Exit.After, want)
		}
		if drain.Finished != (request == timeline.Brief) || !drain.Awaited || got.Resources[0].Closed < drain.Started {
			t.Errorf("drain %+v, resource %+v", drain, got.Resources[0])
		}
	}
}

func TestSignalThatNothingTakes(t *testing.T) {
	got := shutDown(t, fixture.Program(t, `package main

import "net/http"

func main() { http.ListenAndServe(":80", http.FileServer(http.Dir("."))) }
`), model.Scenario{})
	if got.Outcome != timeline.Unhandled || got.Doubtful || !got.Serves() {
		t.Errorf("got %+v, want a server that surely has no handler for the signal", got)
	}
}

const usesKit = `package main

import (
	"net/http"
	"time"

	"example.com/kit"
	"example.com/kit/text"
)

func main() {
	text.Banner()
	kit.New(kit.Timeout(7 * time.Second)).Run(&http.Server{Handler: http.FileServer(http.Dir("."))})
}
-- ../kit/text/text.go --
package text

func Banner() { select {} }
-- ../kit/kit.go --
package kit

import (
	"context"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

var signals []os.Signal

func init() { signals = append(signals, syscall.SIGTERM) }

type App struct{ timeout time.Duration }

func Timeout(d time.Duration) func(*App) { return func(a *App) { a.timeout = d } }

func New(options ...func(*App)) *App {
	a := &App{timeout: time.Minute}
	for _, option := range options {
		option(a)
	}
	return a
}

func (a *App) Run(srv *http.Server) {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, signals...)
	go srv.ListenAndServe()
	<-stop
	ctx, cancel := context.WithTimeout(context.Background(), a.timeout)
	defer cancel()
	srv.Shutdown(ctx)
}
`

// Banner would block for ever if it were read.
func TestOnlyTheDependencyThatMattersIsRead(t *testing.T) {
	got := shutDown(t, fixture.Program(t, usesKit), model.Scenario{Conditions: timeline.Conditions{Request: timeline.Stuck}})
	if got.Outcome != timeline.Exited || got.Exit.After != 7*time.Second || got.Exit.AtLeast {
		t.Fatalf("outcome %v, exit %+v, want an exit after 7s", got.Outcome, got.Exit)
	}
	drain := got.Servers[0].Drains[0]
	if !drain.Pos.InDependency() || drain.Via.Pos.File != "main.go" || drain.Via.Pos.Line != 13 {
		t.Errorf("the drain is at %v by way of %v, want the kit's line by way of main.go:13", drain.Pos, drain.Via.Pos)
	}
}
