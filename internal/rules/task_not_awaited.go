package rules

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var taskNotAwaited = rule{name: finding.TaskNotAwaited, needs: timeline.Whole, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, task := range t.lostTasks() {
		if !isOwed(task) {
			continue
		}
		asker, loss := "a request", "work that the client was told had succeeded is lost"
		if task.Origin != timeline.FromRequest {
			asker, loss = "a message", "work for a message that will not come again is lost"
		}
		f := at(task.Start, finding.SeverityWarning, "", "count it in a sync.WaitGroup, and wait for that after the drain and before closing what it uses")
		switch {
		case task.Loss == timeline.LeftQueued:
			f.Message = "this worker can stop with items still in its queue, so " + loss
			f.Help = "close the queue after the drain, let the worker range over what is left, and wait for it"
		case task.Loss == timeline.LeftBatched:
			f.Message = "this worker can stop with a batch that it has not written, so " + loss
			f.Help = "stop the worker after the drain, have it write its batch on the way out, and wait for it"
		case task.Queue.IsValid():
			f.Message = "nothing waits for this worker to empty its queue before " + t.cutBy(task) + ", so " + loss
			f.Help = "close the queue after the drain, and wait for the worker before closing what it uses"
		default:
			f.Message = asker + " leaves " + task.Write.Text + " to this goroutine, and nothing waits for it before " + t.cutBy(task) + ", so " + loss
		}
		relate(&f, task.Source, "the work comes from here")
		relate(&f, task.Queue, "it goes through this queue")
		relate(&f, task.Write.Pos, "it is written here")
		relate(&f, t.Exit.Pos, "the process ends here")
		findings = append(findings, f)
	}
	return findings
}}

// isOwed reports whether a task was handed on by a handler or a consumer whose caller takes it for done.
func isOwed(task timeline.Task) bool {
	fromBroker := task.Origin == timeline.FromMessage || task.Origin == timeline.FromCallback
	return task.Origin == timeline.FromRequest || fromBroker && task.HandedOn && task.Settled
}
