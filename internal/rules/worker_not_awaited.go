package rules

import (
	"fmt"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var workerNotAwaited = rule{name: finding.WorkerNotAwaited, needs: timeline.Whole, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, w := range t.abandonedWorkers() {
		work, before := "a write", exitWords(t.Exit)
		if w.Consumes {
			work = "a message"
		}
		end := t.Exit.Site
		if w.ClosedUnder != nil {
			end = w.ClosedUnder.Close.Site
			before = fmt.Sprintf("%s closes its %s", end.Text, noun(w.ClosedUnder))
		}
		f := at(w.Go, finding.SeverityWarning,
			fmt.Sprintf("nothing waits for this goroutine before %s, so it can be cut off in the middle of %s", before, work),
			"wait for it first, with a sync.WaitGroup or an errgroup")
		if w.Given >= time.Second && w.ClosedUnder == nil && !w.Consumes {
			f.Severity, f.Message = finding.SeverityNote, fmt.Sprintf("this goroutine is given %v to finish, and nothing waits for it before %s", w.Given, before)
		}
		relate(&f, w.Loop, "it works in this loop until the shutdown")
		relate(&f, end.Pos, "this does not wait for it")
		findings = append(findings, f)
	}
	for _, task := range t.lostTasks() {
		if !isOwed(task) && task.Origin != timeline.FromConnection {
			findings = append(findings, t.abandonedJob(task))
		}
	}
	return findings
}}

// abandonedJob reports a message or a scheduled job that is cut off.
func (t *path) abandonedJob(task timeline.Task) finding.Finding {
	f := at(task.Start, finding.SeverityWarning, "", "wait for it first, with a sync.WaitGroup or an errgroup")
	before := t.cutBy(task)
	switch {
	case task.Loss == timeline.Dropped:
		f = at(task.Stop, finding.SeverityWarning,
			task.Stop.Text+" drops the messages that the subscription has received and not yet handled, and they are not delivered again", drainSubscription)
		relate(&f, task.Start.Pos, "the subscription is made here")
		return f
	case task.HandedOn && task.Origin != timeline.FromSchedule && task.Origin != timeline.FromTick:
		f.Message = "nothing waits for the goroutine that a message is handed to before " + before + ", so it can be cut off before the message is acknowledged"
		relate(&f, task.Source, "the messages come from here")
	case task.Origin == timeline.FromCallback:
		f.Message, f.Help = fmt.Sprintf("nothing waits for the callback of %s before %s, so it can be cut off in the middle of a message", task.Start.Text, before), drainSubscription
	case task.Origin == timeline.FromMessage:
		f.Message = "nothing waits for this goroutine before " + before + ", so it can be cut off in the middle of a message"
		relate(&f, task.Source, "the messages come from here")
	case task.Origin == timeline.FromSchedule && !task.HandedOn:
		f.Message = fmt.Sprintf("nothing waits for a running job of %s before %s, so it can be cut off in the middle of its work", task.Start.Text, before)
		f.Help = "stop the scheduler and wait for its jobs, with a deadline: <-scheduler.Stop().Done()"
	default:
		f.Message = "nothing waits for the job that is started here before " + before + ", so it can be cut off in the middle of its work"
	}
	relate(&f, task.Write.Pos, "it may be about to do this")
	relate(&f, task.Stop.Pos, task.Stop.Text+" does not wait for it")
	relate(&f, t.Exit.Pos, "the process ends here")
	return f
}

const drainSubscription = "call Drain on the connection, and wait for its ClosedHandler"

// abandonedWorkers returns those that the shutdown ran to its end without waiting for.
func (t *path) abandonedWorkers() []*timeline.Worker {
	// A wait that was cut short, or released on a guess, may have been the join.
	if t.Outcome != timeline.Exited || !t.Exit.InMain && t.Exit.Blames != nil && t.exitCutsDrain() || t.Exit.Guessed {
		return nil
	}
	var abandoned []*timeline.Worker
	for _, w := range t.Workers {
		if w.CutOff || w.ClosedUnder != nil {
			abandoned = append(abandoned, w)
		}
	}
	return abandoned
}
