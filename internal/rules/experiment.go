package rules

import (
	"slices"

	"github.com/gracelint/gracelint/internal/timeline"
)

// A Busy run is repeated this often without the requests that stop the program.
const maxSpoilers = 3

// experiment returns what an experiment shows, or an empty timeline unless it is worth running.
// It only is where the shutdown is otherwise sound: while a drain is missing, that is the fault to fix.
func (t *path) experiment(kind timeline.ExperimentKind, worthIt bool) *timeline.Timeline {
	if !worthIt || t.experiments == nil || t.Scope < timeline.Whole || !t.drainsSoundly() {
		return &timeline.Timeline{}
	}
	if t.experiments[kind] == nil {
		experiment := timeline.Experiment{Kind: kind}
		for range 1 + maxSpoilers {
			result := t.again(func(c *timeline.Conditions) { c.Experiment = experiment }).Timeline
			if t.experiments[kind] = result; len(result.Spoilers) == 0 {
				break
			}
			experiment.Avoid = slices.Concat(experiment.Avoid, result.Spoilers)
		}
		if t.experiments[kind].Outcome == timeline.GaveUp && !t.IsLibrary() {
			t.skip(t.Main, "work and streams that outlast the drain are not checked, as the program's handlers take too many steps")
		}
	}
	return t.experiments[kind]
}

// drainsSoundly reports whether the program exits after the signal, and only once its servers have drained.
func (t *path) drainsSoundly() bool {
	return t.Outcome == timeline.Exited && !t.exitCutsDrain() && len(t.serversWith(undrained))+len(t.serversWith(stopped)) == 0
}

// busy returns the run with work in hand, if that took the same way to its exit.
func (t *path) busy() *timeline.Timeline {
	busy := t.experiment(timeline.Busy, t.HasWork)
	if busy.Outcome != timeline.Exited || busy.Exit.Pos != t.Exit.Pos {
		return &timeline.Timeline{}
	}
	if busy.Exit.Guessed {
		// A wait that was cut short, or released on a guess, may have been the one for them.
		sure := *busy
		sure.LostTasks = nil
		return &sure
	}
	return busy
}

func (t *path) streaming() *timeline.Timeline { return t.experiment(timeline.Streaming, t.HasStreams) }

// lostTasks returns those that no other finding accounts for, one for each place that starts any.
func (t *path) lostTasks() []timeline.Task {
	var tasks []timeline.Task
	for _, task := range t.busy().LostTasks {
		told := slices.ContainsFunc(tasks, func(other timeline.Task) bool { return other.Start == task.Start }) ||
			slices.ContainsFunc(t.abandonedWorkers(), func(w *timeline.Worker) bool {
				return w.Go.Pos == task.Start.Pos || w.Consumes && task.Origin == timeline.FromMessage
			})
		if !told && (task.Origin != timeline.FromCallback || !t.leavesConsumerOpen(task)) {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// leavesConsumerOpen reports whether a callback is only cut off because its connection is not closed, or not to the end.
func (t *path) leavesConsumerOpen(task timeline.Task) bool {
	return !task.HandedOn && slices.ContainsFunc(t.Resources, func(r *timeline.Resource) bool {
		return r.Lasts && r.Kind.ClosedHandler != "" && !r.Finished && r.Flushed == 0 && (!task.Stop.Pos.IsValid() || task.Stop.Pos == r.Close.Pos)
	})
}

// cutBy says what ends a task, as the subject and verb of a sentence.
func (t *path) cutBy(task timeline.Task) string {
	if r := task.ClosedUnder; r != nil {
		return r.Close.Text + " closes its " + noun(r)
	}
	return exitWords(t.Exit)
}
