package rules_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/rules"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

func line(n int) finding.Position { return finding.Position{File: "main.go", Line: n, Column: 1} }

func call(n int, text string) timeline.Site {
	return timeline.Site{Pos: line(n), Text: text, Callee: text, In: "main.main", Direct: true}
}

// The lines of the service that every test starts from.
const (
	subscribes = 10
	opens      = 20
	serves     = 30
	drains     = 40
	closes     = 50
	exits      = 60
)

var httpServer = &known.Server{Type: "Server", Drain: []string{"Shutdown"}, Stop: []string{"Close"}, ErrServerClosed: true}

// A run is the timeline of a service, with its parts at hand.
type run struct {
	*timeline.Timeline
	conditions timeline.Conditions
	server     *timeline.Server
	drain      *timeline.Drain
	pool       *timeline.Resource
}

// sound returns a service that subscribes, drains, closes its pool and returns from main.
func sound(conditions timeline.Conditions) run {
	handler := &timeline.Subscription{Site: call(subscribes, "signal.Notify"), Signals: []shutdown.Signal{shutdown.SIGTERM}, Received: true}
	drain := &timeline.Drain{ContextUse: timeline.ContextUse{Site: call(drains, "srv.Shutdown")}, Started: 1, Ended: 2, Finished: true, InMain: true, Awaited: true}
	server := &timeline.Server{Kind: httpServer, Serve: call(serves, "srv.ListenAndServe"), Ended: true, Drains: []*timeline.Drain{drain}}
	pool := &timeline.Resource{
		Kind: &known.Resource{Noun: "pool", Close: []string{"DB.Close"}}, Open: call(opens, "sql.Open"),
		Close: timeline.ContextUse{Site: call(closes, "db.Close")}, Closed: 3, Finished: true, Lasts: true, Shared: true,
	}
	exit := &timeline.Exit{Site: call(exits, "main"), InMain: true, Returned: true}
	return run{conditions: conditions, server: server, drain: drain, pool: pool, Timeline: &timeline.Timeline{
		Outcome: timeline.Exited, Signal: shutdown.SIGTERM, Handler: handler, Subscriptions: []*timeline.Subscription{handler},
		Servers: []*timeline.Server{server}, Resources: []*timeline.Resource{pool}, Exit: exit, Exits: []*timeline.Exit{exit},
		Leads: timeline.Leads{HasWork: true, HasStreams: true, MayOversleep: true},
	}}
}

func (r run) is(kind timeline.ExperimentKind) bool { return r.conditions.Experiment.Kind == kind }

func (r run) neverExits(outcome timeline.Outcome) {
	r.Outcome, r.Exit, r.Exits, r.server.Drains, r.pool.Closed = outcome, nil, nil, nil, 0
}

// exitsOnServeError has the serve call's error end the process as the drain starts.
func (r run) exitsOnServeError() {
	*r.Exit = timeline.Exit{Site: call(31, "log.Fatal"), Blames: r.server}
	r.drain.Finished, r.drain.Awaited = false, false
}

// judge puts the rules to the sound service as change leaves it, under whatever conditions they ask for.
func judge(change func(run)) []finding.Finding {
	under := func(conditions timeline.Conditions) *timeline.Timeline {
		r := sound(conditions)
		change(r)
		return r.Timeline
	}
	path := &timeline.Path{Timeline: under(timeline.Conditions{}), Scope: timeline.Whole, Under: under}
	return rules.Check(&timeline.Program{Main: line(1), Paths: []*timeline.Path{path}}).Findings
}

// An example is a change to the sound service, and the findings that it must bring, each as "severity rule line".
type example struct {
	name   string
	change func(run)
	want   []string
}

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			var got []string
			for _, f := range judge(e.change) {
				got = append(got, fmt.Sprint(f.Severity, " ", f.Rule, " ", f.Pos.Line))
				if f.Help == "" || strings.HasPrefix(f.Message, " ") || strings.Contains(f.Message, "  ") {
					t.Errorf("a name or the help is missing: %q, %q", f.Message, f.Help)
				}
			}
			if diff := cmp.Diff(e.want, got); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
		})
	}
}

func want(findings ...string) []string { return findings }

func cancelled() *timeline.ContextEnd {
	return &timeline.ContextEnd{Cause: timeline.ByStop, At: line(subscribes)}
}

func TestEveryRuleIsListed(t *testing.T) {
	if names := rules.Names(); !slices.Equal(names, finding.Rules()[:len(names)]) {
		t.Errorf("the rules %v are not the first of the manual's %v", names, finding.Rules())
	}
}

func TestSignals(t *testing.T) {
	check(t, []example{
		{"sound", func(run) {}, nil},
		{"only SIGINT", func(r run) { r.Handler.Signals = []shutdown.Signal{shutdown.SIGINT} }, want("error missing-sigterm 10")},
		{"SIGKILL too", func(r run) { r.Handler.Signals = append(r.Handler.Signals, shutdown.SIGKILL) }, want("note uncatchable-signal 10")},
		{"no room in the channel", func(r run) { r.Handler.Unbuffered = line(9) }, want("warning unbuffered-signal 10")},
		{"every signal", func(r run) { r.Handler.Signals, r.Handler.All = nil, true }, want("warning any-signal-stops 10")},
		{"no handler", func(r run) {
			r.neverExits(timeline.Unhandled)
			r.Handler, r.Subscriptions = nil, nil
		}, want("warning no-signal-handler 30")},
		{"no exit", func(r run) { r.neverExits(timeline.Hung) }, want("error signal-swallowed 10")},
		{"no exit that was seen", func(r run) {
			r.neverExits(timeline.Hung)
			r.Doubtful = true
		}, nil},
		{"another receiver keeps the signal", func(r run) {
			if r.Receivers = []finding.Position{line(11), line(12)}; r.is(timeline.Racing) {
				r.neverExits(timeline.Hung)
			}
		}, want("error signal-swallowed 10")},
		{"each receiver shuts down", func(r run) { r.Receivers = []finding.Position{line(11), line(12)} }, nil},
	})
}

func TestDrains(t *testing.T) {
	check(t, []example{
		{"none", func(r run) { r.server.Drains = nil }, want("error exit-without-shutdown 60")},
		{"a sleep in its place", func(r run) { r.server.Drains, r.Exit.Slept = nil, true }, want("warning exit-without-shutdown 60")},
		{"a stop in its place", func(r run) {
			stop := call(drains, "srv.Close")
			r.server.Drains, r.server.Stop = nil, &stop
		}, want("warning abrupt-stop 40")},
		{"no deadline", func(r run) { r.drain.Unbounded = r.conditions.Request == timeline.Stuck }, want("warning shutdown-no-deadline 40")},
		{"a cancelled context", func(r run) { r.drain.Expired = cancelled() }, want("error shutdown-context-expired 40")},
		{"not awaited", func(r run) { r.drain.InMain, r.drain.Finished, r.drain.Awaited = false, false, false }, want("error shutdown-not-awaited 40")},
		{"cut by the serve call's error", run.exitsOnServeError, want("error fatal-on-server-closed 30")},
		{"a cancelled base context", func(r run) {
			r.server.BaseContext, r.server.BaseField, r.server.Canceled = line(29), "BaseContext", cancelled()
		}, want("warning requests-canceled 29")},
		{"the same for streams alone", func(r run) {
			r.server.BaseContext, r.server.BaseField, r.server.Canceled = line(29), "BaseContext", cancelled()
			r.server.OnlyStreams = r.is(timeline.Streaming)
		}, nil},
	})
}

func TestResources(t *testing.T) {
	buffered := func(r run, flushed timeline.Moment) {
		r.pool.Closed, r.pool.Finished, r.pool.Loses = 0, false, known.LosesData
		r.pool.Kind.FlushSuffices, r.pool.Flushed = true, flushed
	}
	check(t, []example{
		{"closed during the drain", func(r run) { r.pool.Closed = 1 }, want("error close-before-drain 50")},
		{"the same, out of the requests' reach", func(r run) { r.pool.Closed, r.pool.Shared = 1, false }, nil},
		{"a pool left open", func(r run) { r.pool.Closed, r.pool.Finished = 0, false }, want("note resource-not-closed 20")},
		{"a buffer left open", func(r run) { buffered(r, 0) }, want("warning resource-not-closed 20")},
		{"flushed before the drain", func(r run) { buffered(r, 1) }, want("warning resource-not-closed 20")},
		{"flushed after the drain", func(r run) { buffered(r, 3) }, nil},
	})
}

func TestSideServers(t *testing.T) {
	check(t, []example{
		{"not drained", func(r run) { r.server.Side, r.server.Drains = true, nil }, nil},
		{"no deadline", func(r run) { r.server.Side, r.drain.Unbounded = true, true }, want("note shutdown-no-deadline 40")},
		{"closes its pool first", func(r run) { r.server.Side, r.pool.Closed = true, 1 }, want("note close-before-drain 50")},
		{"cuts only itself", func(r run) {
			r.server.Side = true
			r.exitsOnServeError()
		}, want("note fatal-on-server-closed 30")},
		{"cuts a worker", func(r run) {
			r.server.Side, r.Workers = true, []*timeline.Worker{{Go: call(25, "relay"), CutOff: true}}
			r.exitsOnServeError()
		}, want("error fatal-on-server-closed 30")},
		{"lacks SIGTERM", func(r run) {
			r.server.Side, r.Handler.Signals = true, []shutdown.Signal{shutdown.SIGINT}
		}, want("error missing-sigterm 10")},
	})
}

func TestMessageNamesTheSetting(t *testing.T) {
	got := judge(func(r run) { r.server.Drains, r.server.Setting = nil, "-webhook-listen" })
	if len(got) != 1 || got[0].Severity != finding.SeverityError || !strings.Contains(got[0].Message, "-webhook-listen") {
		t.Errorf("got %+v, want one error that names the flag", got)
	}
}

func TestLongWaits(t *testing.T) {
	waits := func(on timeline.Blocker, exitWhenWoken time.Duration) func(run) {
		return func(r run) {
			if r.is(timeline.Waking) {
				r.Exit.After, r.Unaware = exitWhenWoken, []timeline.Unaware{{Wait: call(25, "wait"), On: on, Length: time.Minute, Alone: true}}
			} else {
				r.Exit.After, r.Exit.Slept, r.Exit.Guessed = 20*time.Second, true, true
			}
		}
	}
	check(t, []example{
		{"a sleep", waits(timeline.OnTimer, 0), want("warning stop-ignored 25")},
		{"an accept", waits(timeline.OnAccept, 0), want("warning stop-ignored 25")},
		{"a receive", waits(timeline.OnReceive, 0), want("warning stop-ignored 25")},
		{"a receive that the exit is no later for", waits(timeline.OnReceive, 20*time.Second), nil},
	})
}
