package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A job is a request, a message, a connection or a tick, wherever it is worked on. Only experiments have any.
type job struct {
	origin timeline.Origin
	source finding.Position
	// owner is the goroutine that took it.
	owner *Goroutine
	// One of these is set for a request, a connection, a message that was delivered, or a scheduler's job.
	request   *request
	server    *server
	receiver  *receiver
	scheduler *scheduler
	// settled is true once its message will not come again.
	settled bool
	// steps are the writes that it has made, each place once. A transaction is one.
	steps []jobStep
	// changes is true if one of them cannot just be made again.
	changes bool
}

type jobStep struct {
	site          ir.Site
	inTransaction bool
}

// jobState is what a goroutine knows of the job that it works on.
type jobState struct {
	job *job
	// queue is the channel that the job came through, and batched is true until something has been stored since.
	queue   *interp.Chan
	batched bool
	// jobLoops is how many endless loops it was in when it took the job.
	jobLoops, jobSteps int
	// sawShutdown is true once it has learnt of the shutdown, until it takes another job.
	sawShutdown bool
	// stored counts its writes by the calls that led to them.
	stored map[string]int
}

// A hold is a write in the making. It lasts until nothing else can happen, so that whatever does not wait for it goes first.
type hold struct {
	timeline.ContextUse
	by       *Goroutine
	job      *job
	queue    *interp.Chan
	resource *resource
	// lastFlush is true if its goroutine had seen the shutdown, and halfway if its job had stored something else.
	lastFlush, halfway bool
	gate               interp.Chan
	// mark is in the time of whatever has waited for it.
	mark *interp.Step
	// answered and closedUnder are as they were when it ended.
	answered    bool
	closedUnder *resource
}

// Limits of one run's holds, in all and for one write of one goroutine.
const (
	maxHolds   = 200
	maxRepeats = 3
)

// AtJob reports whether g is working on a request or a job of an experiment's.
func (g *Goroutine) AtJob() bool {
	return g.job != nil && !g.sawShutdown && (g != g.Main || !g.Signalled)
}

// takeJob has g work on j, which has come through queue if that is not nil. A handler keeps to its request.
func (g *Goroutine) takeJob(j *job, queue *interp.Chan) {
	if g.isRequest() {
		return
	}
	if j.owner == nil {
		j.owner = g
	}
	g.job, g.queue, g.jobLoops, g.jobSteps, g.sawShutdown = j, queue, len(g.endlessLoops()), 0, false
}

// isRequest reports whether g is the goroutine that answers a request.
func (g *Goroutine) isRequest() bool {
	return g.job != nil && g.job.request != nil && g.job.request.goroutine == g
}

// inheritJob has a new goroutine work on its parent's job.
func (g *Goroutine) inheritJob(parent *Goroutine) {
	if parent.AtJob() {
		g.job, g.queue = parent.job, parent.queue
	} else {
		g.sawShutdown = g.Signalled
	}
}

// endlessLoops returns the loops that g is in and that have no counter, innermost first.
func (g *Goroutine) endlessLoops() []*interp.Loop {
	return slices.DeleteFunc(g.Loops(), func(l *interp.Loop) bool { return l.Counted })
}

// skipsSleep reports whether a sleep only stands for a part of g's job, and so is not waited out.
func (g *Goroutine) skipsSleep() bool {
	return g.AtJob() && g.Scenario.Experiment.Kind != timeline.PreStop && len(g.endlessLoops()) <= g.jobLoops && !g.isTicking() && (!g.Signalled || g.jobLoops == 0)
}

// isTicking reports whether g's job is a lap of its own loop.
func (g *Goroutine) isTicking() bool { return g.job.origin == timeline.FromTick && g.job.owner == g }

// noteStore holds the call if it is a write that the shutdown could cut short.
func (c *call) noteStore(activity known.Activity) {
	if !c.stores(activity) || c.onlyCounts() {
		return
	}
	ctx, arg := c.storeContext()
	use, j := timeline.ContextUse{Site: c.Site, Arg: arg}, c.job
	switch {
	case !c.busy:
		c.HasWork = c.HasWork || c.endedByShutdown(ctx) != nil
		return
	case c.isRequest():
		c.checkWrite(j.request, use, ctx)
		return
	}
	h := &hold{ContextUse: use, resource: interp.StateBehind[resource](c.recv)}
	before := c.countStore()
	c.batched = false
	c.noteWritten(c.Pos)
	switch {
	case c.sawShutdown || c.Signalled && c.Goroutine == c.Main && j == nil:
		c.flushedOtherwise = c.flushedOtherwise || !slices.ContainsFunc(c.buffers, func(b *buffer) bool { return b.write.Pos == c.Pos || !b.filler.answered })
		// A write that it made before the signal too is one more lap, and no flush.
		if h.lastFlush = true; before > 0 || j == nil && c.endedByShutdown(ctx) == nil {
			return
		}
	case j == nil || before >= maxRepeats:
		return
	default:
		h.halfway = j.addStep(c) && j.changes
		if c.queue != nil && !chanStateOf(c.queue).write.Pos.IsValid() {
			chanStateOf(c.queue).write, chanStateOf(c.queue).worker = c.Site, c.Goroutine
		}
		if j.origin == timeline.FromTick && !h.halfway && (c.isTicking() || c.queue != nil) {
			return
		}
	}
	c.hold(h)
	h.Expired = c.endedByShutdown(ctx)
	if h.Expired != nil && h.Expired.Derived == nil && ctx.deadline() != nil {
		// To detach this context would take its deadline away.
		h.Direct = false
	}
}

// countStore returns how often the goroutine has made this call before, by the same way.
func (c *call) countStore() int {
	var way strings.Builder
	for _, f := range c.Frames {
		if f.Site != nil {
			way.WriteString(f.Site.Pos.String())
		}
	}
	way.WriteString(c.Pos.String())
	if c.stored == nil {
		c.stored = map[string]int{}
	}
	c.stored[way.String()]++
	return c.stored[way.String()] - 1
}

// addStep records a write, and reports whether the job has made another before it.
func (j *job) addStep(c *call) bool {
	step := jobStep{site: c.Site, inTransaction: c.inTransaction()}
	same := func(other jobStep) bool { return other.site.Pos == c.Pos || other.inTransaction && step.inTransaction }
	if !slices.ContainsFunc(j.steps, same) {
		j.steps = append(j.steps, step)
	}
	j.changes = j.changes || !c.isRepeatable()
	return !same(j.steps[0])
}

// hold blocks g until FinishWrite gets to h.
func (g *Goroutine) hold(h *hold) {
	if len(g.holds) >= maxHolds {
		return
	}
	h.by, h.job, h.queue, h.mark = g, g.job, g.queue, &interp.Step{}
	g.holds, g.marks[h.mark] = append(g.holds, h), true
	g.Join(h.Pos, &h.gate)
	g.Now = g.Now.With(h.mark)
}

// FinishWrite lets the oldest write in the making end, and reports whether there was any.
func (m *Process) FinishWrite() bool {
	i := slices.IndexFunc(m.holds, func(h *hold) bool { return !h.gate.Closed })
	if i >= 0 {
		m.holds[i].end()
		m.CloseAt(&m.holds[i].gate, interp.Time{})
	}
	return i >= 0
}

func (h *hold) end() {
	h.answered = h.job.isAnswered()
	if h.resource != nil && h.resource.Closed != 0 && h.resource.Lasts {
		h.closedUnder = h.resource
	}
}

// isAnswered reports whether whoever asked for the job is no longer waiting for it.
func (j *job) isAnswered() bool { return j == nil || j.request == nil || j.request.answered }

// acknowledgeJob follows the acknowledgement of the goroutine's message.
func (c *call) acknowledgeJob(ctx *contextValue) {
	j := c.job
	if len(j.steps) == 0 && !c.mayStore() {
		// The work on this message is not seen, but it takes time all the same.
		c.hold(&hold{ContextUse: timeline.ContextUse{Site: c.Site, Arg: -1}})
	}
	switch {
	case j.receiver != nil && j.receiver.closedBy.Pos.IsValid():
		c.LateAcks = append(c.LateAcks, timeline.LateAck{Ack: c.Site, Close: j.receiver.closedBy})
	case ctx == nil || !c.isDone(ctx):
		j.settled = true
	}
}

func (g *Goroutine) mayStore() bool {
	return slices.ContainsFunc(g.Frames, func(f *interp.Frame) bool { return f.Func.Body != nil && g.Program.WorkOf(f.Func).Has(reach.Stores) })
}

// concludeJobs says what became of each write that was held, and of what was left in queues.
func (m *Process) concludeJobs() {
	if m.Outcome != timeline.Exited {
		return
	}
	for _, h := range m.holds {
		if !h.gate.Closed {
			h.end()
		}
		// A wait of unknown length may have been one for this write.
		awaited := h.gate.Closed && (h.by == m.Main || m.ending.AtLeast || follows(m.ending.now, h.mark))
		switch {
		case !h.answered:
		case awaited && h.closedUnder == nil:
			m.concludeCanceled(h)
		case h.job != nil && h.by != m.Main:
			task := h.job.task(h.by, h.queue)
			if task.Write = h.Site; h.closedUnder != nil {
				task.ClosedUnder = &h.closedUnder.Resource
			}
			m.loseTask(h.job, h.by, task)
		}
	}
	m.concludeQueues()
	m.concludeBuffers()
	m.concludeCallbacks()
}

func (m *Process) concludeCanceled(h *hold) {
	j := h.job
	if h.Expired == nil || !h.lastFlush && !h.halfway && (j.origin == timeline.FromTick || j.origin == timeline.FromSchedule) {
		return
	}
	m.CanceledJobs = append(m.CanceledJobs, timeline.CanceledJob{
		ContextUse: h.ContextUse, Worker: h.by.Site, LastFlush: h.lastFlush, Redelivered: j != nil && j.origin == timeline.FromMessage && !j.settled,
	})
}

// task describes the part of j that g has in hand.
func (j *job) task(g *Goroutine, queue *interp.Chan) timeline.Task {
	task := timeline.Task{Origin: j.origin, Start: g.starter(), Source: j.source, Settled: j.settled, HandedOn: g != j.owner}
	if queue != nil {
		task.Queue = queue.Made
	}
	switch {
	case j.server != nil:
		task.Server = &j.server.Server
	case j.scheduler != nil:
		task.Stop = j.scheduler.stoppedBy
	case j.receiver != nil:
		task.Stop = j.receiver.stoppedBy
	}
	return task
}

// starter returns the statement that started g, or else the outermost goroutine of its job that is still there to wait for it.
func (g *Goroutine) starter() ir.Site {
	for parent := Of(g.Parent); parent != nil && parent.job == g.job && g.job != nil && parent != g.job.owner && parent.joining; parent = Of(parent.Parent) {
		g = parent
	}
	return g.Site
}

// loseTask records a task, unless nobody counts on its job.
func (m *Process) loseTask(j *job, g *Goroutine, task timeline.Task) {
	// A lap of a loop is a worker's, unless the loop starts a goroutine for it and ends at the shutdown.
	lap := j.origin == timeline.FromTick && (g == j.owner || task.Queue.IsValid() || !j.owner.sawShutdown)
	if !lap && j.origin != timeline.FromQueue {
		m.LostTasks = append(m.LostTasks, task)
	}
}
