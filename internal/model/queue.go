package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// queueState is what a channel has had to do with jobs.
type queueState struct {
	// jobs are those whose items were sent on it.
	jobs []*job
	// write is the first thing that a worker has stored for an item of it.
	write  ir.Site
	worker *Goroutine
	// marks are the steps of those that have received from it, which a sender learns: a channel may be a semaphore.
	marks []*interp.Step
}

// enqueue follows an attempt to send v on c.
func (g *Goroutine) enqueue(c *interp.Chan, v interp.Value) {
	state := chanStateOf(c)
	g.learnFrom(state.marks)
	if !g.AtJob() {
		return
	}
	if r := g.job.request; c.ClosedLate && c.ClosedBy.Pos.IsValid() && g.isRequest() && r.isDraining() && !g.recovers() {
		g.ClosedQueues = append(g.ClosedQueues, timeline.ClosedQueue{Close: c.ClosedBy, Sender: g.Frame().Func.Pos, Handler: r.at, Server: &r.server.Server})
	}
	if !isItem(v) || c.Closed {
		return
	}
	if len(state.jobs) == 0 {
		g.queues = append(g.queues, c)
	}
	state.jobs = append(state.jobs, g.job)
	if r := g.job.request; r != nil {
		r.handsOn = true
	}
}

// recovers reports whether the function that g is in has deferred a recover.
func (g *Goroutine) recovers() bool {
	return slices.ContainsFunc(g.Frame().Deferred, func(d interp.Deferred) bool {
		fn, ok := interp.Unwrap(d.Func).(*interp.Closure)
		return ok && callsBuiltin(fn.Func.Body, "recover")
	})
}

func callsBuiltin(body *ir.Block, name string) bool {
	found := false
	ir.Inspect(body, func(n ir.Node) bool {
		call, ok := n.(*ir.Builtin)
		found = found || ok && call.Name == name
		return !found
	})
	return found
}

// isItem tells a piece of work from a mere nudge or an outcome.
func isItem(v interp.Value) bool {
	switch x := interp.Unwrap(v).(type) {
	case nil, *interp.Error:
		return false
	case interp.Scalar:
		return x.Kind != ir.Bool
	case *interp.Struct:
		return isItemType(x.Type)
	case *interp.Unknown:
		return x.Type.Kind == ir.Invalid || isItemType(x.Type)
	}
	return true
}

func isItemType(t *ir.Type) bool {
	empty := t.Kind == ir.Struct && t.Name == "" && len(t.Fields) == 0
	return !empty && t.Kind != ir.Bool && t.Kind != ir.Invalid && !t.IsError() && t.Name != "os.Signal" && t.Name != "time.Time"
}

// dequeue has g, which has received from c, work on the job of that item.
func (g *Goroutine) dequeue(c *interp.Chan) {
	state := chanStateOf(c)
	state.marks = interp.Time{Steps: state.marks}.Merge(g.Now).Steps
	if len(state.jobs) == 0 || len(g.endlessLoops()) == 0 || g.isRequest() {
		return
	}
	g.takeJob(state.jobs[max(len(state.jobs)-len(c.Buffer)-1, 0)], c)
	body := g.endlessLoops()[0].Body
	if i := slices.IndexFunc(g.cases, func(op interp.Case) bool { return op.Chan == c && op.Body != nil }); i >= 0 {
		body = g.cases[i].Body
	}
	g.batched = callsBuiltin(body, "append") && g.Program.WorkOf(g.Frame().Func).Has(reach.Stores)
}

// preferShutdown has a worker's select take the shutdown where an item is ready too, as Go's may. It does so once.
func (g *Goroutine) preferShutdown(cases []interp.Case) {
	if g.raced || !slices.ContainsFunc(cases, func(op interp.Case) bool { return op.Chan != nil && op.Chan.ClosedLate && len(op.Chan.Buffer) == 0 }) {
		return
	}
	for i, op := range cases {
		if op.Chan != nil && !op.Sends && len(op.Chan.Buffer) > 0 && len(chanStateOf(op.Chan).jobs) > 0 {
			cases[i].Chan, g.raced = nil, true
		}
	}
}

// concludeQueues finds the items that were accepted, and left in a queue or a batch.
func (m *Process) concludeQueues() {
	for _, c := range m.queues {
		state := chanStateOf(c)
		left := state.jobs[max(len(state.jobs)-len(c.Buffer), 0):]
		if i := slices.IndexFunc(left, (*job).isOwed); i >= 0 && state.worker != nil {
			task := left[i].task(state.worker, c)
			task.Loss, task.Write = timeline.LeftQueued, state.write
			m.LostTasks = append(m.LostTasks, task)
		}
	}
	for _, g := range m.Goroutines {
		if g.batched && g.job != nil && g.job.isOwed() && g != m.Main {
			task := g.job.task(g, g.queue)
			task.Loss = timeline.LeftBatched
			m.LostTasks = append(m.LostTasks, task)
		}
	}
}

// isOwed reports whether somebody has been told that j is done, and will not ask again.
func (j *job) isOwed() bool {
	return j.request != nil && j.request.answered || j.request == nil && j.settled
}
