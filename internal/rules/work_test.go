package rules_test

import (
	"slices"
	"testing"

	"github.com/gracelint/gracelint/internal/timeline"
)

// busy makes a change to the run with work in hand alone.
func busy(change func(run)) func(run) {
	return func(r run) {
		if r.is(timeline.Busy) {
			change(r)
		}
	}
}

func loses(task timeline.Task) func(run) {
	task.Start, task.Write = call(25, "send"), call(26, "db.Exec")
	return busy(func(r run) { r.LostTasks = []timeline.Task{task, task} })
}

func both(first, second func(run)) func(run) {
	return func(r run) {
		first(r)
		second(r)
	}
}

func TestLostTasks(t *testing.T) {
	fromRequest := loses(timeline.Task{HandedOn: true})
	check(t, []example{
		{"of a request", fromRequest, want("warning task-not-awaited 25")},
		{"left in a queue", loses(timeline.Task{Loss: timeline.LeftQueued, Queue: line(24)}), want("warning task-not-awaited 25")},
		{"of a message that is settled", loses(timeline.Task{Origin: timeline.FromMessage, HandedOn: true, Settled: true}), want("warning task-not-awaited 25")},
		{"of one that will come again", loses(timeline.Task{Origin: timeline.FromMessage, HandedOn: true}), want("warning worker-not-awaited 25")},
		{"of a scheduler", loses(timeline.Task{Origin: timeline.FromSchedule}), want("warning worker-not-awaited 25")},
		{"of a subscription", loses(timeline.Task{Origin: timeline.FromCallback, Loss: timeline.Dropped, Stop: call(45, "sub.Unsubscribe")}), want("warning worker-not-awaited 45")},
		{"of a connection", loses(timeline.Task{Origin: timeline.FromConnection, Server: &timeline.Server{Serve: call(24, "ln.Accept")}}), want("error exit-without-shutdown 24")},
		{"with an exit that rests on a guess", both(fromRequest, func(r run) { r.Exit.Guessed = true }), nil},
		{"with another exit than the program's own", both(fromRequest, busy(func(r run) { r.Exit.Pos = line(27) })), nil},
		{"with no drain", both(fromRequest, func(r run) { r.server.Drains = nil }), want("error exit-without-shutdown 60")},
		{"of a worker that is reported already", both(fromRequest, func(r run) {
			r.Workers = []*timeline.Worker{{Go: call(25, "send"), CutOff: true}}
		}), want("warning worker-not-awaited 25")},
		{"beside a route that stops the program", both(fromRequest, busy(func(r run) {
			if !slices.Contains(r.conditions.Experiment.Avoid, 7) {
				r.neverExits(timeline.EndedEarly)
				r.Spoilers = []int{7}
			}
		})), want("warning task-not-awaited 25")},
	})
}

func TestCancelledWork(t *testing.T) {
	write := func(n int) timeline.ContextUse {
		return timeline.ContextUse{Site: call(n, "db.ExecContext"), Expired: cancelled()}
	}
	jobs := func(jobs ...timeline.CanceledJob) func(run) { return busy(func(r run) { r.CanceledJobs = jobs }) }
	requests := func(requests ...timeline.CanceledRequest) func(run) {
		return busy(func(r run) { r.CanceledRequests = requests })
	}
	swapped := requests(timeline.CanceledRequest{ContextUse: write(26), Handler: line(25)})
	check(t, []example{
		{"two writes of one job", jobs(timeline.CanceledJob{ContextUse: write(26)}, timeline.CanceledJob{ContextUse: write(27)}), want("warning work-canceled 26")},
		{"a job that comes again", jobs(timeline.CanceledJob{ContextUse: write(26), Redelivered: true}), want("note work-canceled 26")},
		{"an acknowledgement", func(r run) { r.CanceledAcks = []timeline.ContextUse{write(26)} }, want("warning ack-context-canceled 26")},
		{"a request", swapped, want("warning requests-canceled 26")},
		{"a stream", both(swapped, func(r run) { r.StreamHandlers = append(r.StreamHandlers, line(25)) }), nil},
		{"two writes with one field", requests(
			timeline.CanceledRequest{ContextUse: write(26), ByWrite: true}, timeline.CanceledRequest{ContextUse: write(27), ByWrite: true},
		), want("warning requests-canceled 26")},
	})
}

func TestClosedChannels(t *testing.T) {
	lateAck := busy(func(r run) { r.LateAcks = []timeline.LateAck{{Ack: call(26, "d.Ack"), Close: call(35, "ch.Close")}} })
	check(t, []example{
		{"a queue", busy(func(r run) {
			r.ClosedQueues = []timeline.ClosedQueue{{Close: call(35, "close"), Server: r.server}}
		}), want("error close-before-drain 35")},
		{"a broker's", lateAck, want("error close-before-drain 35")},
		{"a broker's, with no wait for the consumer either", both(lateAck, loses(timeline.Task{Origin: timeline.FromMessage})), want("warning worker-not-awaited 25")},
	})
}

func TestStreams(t *testing.T) {
	open := func(stream timeline.Stream) func(run) {
		return func(r run) {
			if stream.Server = r.server; r.is(timeline.Streaming) {
				r.OpenStreams = []timeline.Stream{stream}
			}
		}
	}
	check(t, []example{
		{"open", open(timeline.Stream{Wait: call(26, "")}), want("warning stream-not-ended 26")},
		{"hijacked", open(timeline.Stream{Hijack: call(26, "upgrader.Upgrade")}), want("note stream-not-ended 26")},
	})
}

func TestChildren(t *testing.T) {
	runs := func(child timeline.Child) func(run) {
		child.Command, child.Start = call(25, "exec.Command"), call(26, "cmd.Start")
		return func(r run) { r.Children = []*timeline.Child{&child} }
	}
	check(t, []example{
		{"not told", runs(timeline.Child{}), want("error signal-not-forwarded 25")},
		{"not awaited", runs(timeline.Child{Told: line(45)}), want("error signal-not-forwarded 25")},
		{"given a sleep", runs(timeline.Child{Told: line(45), Ended: true}), want("warning signal-not-forwarded 25")},
		{"killed", runs(timeline.Child{Killed: call(45, "cmd.Process.Kill"), Ended: true, Awaited: true}), want("error signal-not-forwarded 45")},
		{"told and awaited", runs(timeline.Child{Told: line(45), Ended: true, Watched: true, Awaited: true}), nil},
		{"in other hands", runs(timeline.Child{Lost: true}), nil},
		{"with no handler", both(runs(timeline.Child{Name: "nginx"}), func(r run) {
			r.neverExits(timeline.Unhandled)
			r.Handler, r.Subscriptions, r.Servers = nil, nil, nil
		}), want("error signal-not-forwarded 25")},
	})
}
