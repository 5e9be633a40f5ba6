package model

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// workState is what a process has had to do with requests, messages and workers.
type workState struct {
	receivers    []*receiver
	workerGroups []*workerGroup
	// atomicMarks are the steps of those that have used each atomic variable.
	atomicMarks map[*interp.Cell][]*interp.Step
	acks        []earlyAck
	probed      bool

	children   []*child
	schedulers []*scheduler
	// marks are the steps that stand for a worker, a write or a child, which whatever has waited for it learns of.
	marks map[*interp.Step]bool

	// busy is true once a Busy run has begun to hand out work. It closes arrivals to that end.
	busy     bool
	arrivals interp.Chan
	holds    []*hold
	queues   []*interp.Chan
	buffers  []*buffer
	// flushedOtherwise is true if the shutdown has made a write of its own after the drain, which may be a buffer's.
	flushedOtherwise bool
	// delayed are the timers of functions that jobs have put off.
	delayed []*interp.Timer

	streams []*request
	// stoppedOthers is true once the shutdown has stopped something of a library's that is not followed.
	stoppedOthers bool
	sleepers      []*sleeper
	preStop       *request
}

func newWorkState() workState {
	return workState{atomicMarks: map[*interp.Cell][]*interp.Step{}, marks: map[*interp.Step]bool{}}
}

// working is what a goroutine has had to do with messages and writes.
type working struct {
	// Consumes is true if it takes messages, and inJob while it has one in hand.
	Consumes, inJob bool
	// wrote is true if it has written to a pool in a loop, or acknowledged a message.
	wrote bool
	// messages counts those that it was given before the signal and after.
	messages [2]int
	// watched are the channels that it has looked at in workLoop.
	watched  []*interp.Chan
	workLoop *interp.Loop
	// noticed is true once it has seen the stop, and finished what it had in hand.
	noticed   bool
	noticedAt time.Duration
	// workers is set if it was writing or acknowledging in a loop when the signal came.
	workers *workerGroup
	// blocker is what the call that it is blocked in waits for, and cases are those of its latest wait.
	blocker timeline.Blocker
	cases   []interp.Case
	// inbox is where a Busy run hands it a message.
	inbox *interp.Chan
	// raced is true once the shutdown has won a select against its queue, and accepted once it has had a connection.
	raced, accepted bool

	jobState
}

// A workerGroup is the goroutines that one statement has started to work in one loop.
type workerGroup struct {
	timeline.Worker
	members []*Goroutine
	// mark is in their times from the signal on, and so in that of whatever has waited for them.
	mark *interp.Step
}

// A goroutine remembers this many of the channels that it watches.
const maxWatched = 16

// watch notes the channels that a loop looks at, any of which may turn out to be its signal to stop.
func (g *Goroutine) watch(ops []interp.Case) {
	if g.job != nil && g.job.request != nil && slices.ContainsFunc(ops, func(op interp.Case) bool { return op.Chan.IsForeign() && op.Chan.Source != nil }) {
		g.job.request.unsure = true
	}
	if g.Signalled || len(g.watched) >= maxWatched {
		return
	}
	loops := g.endlessLoops()
	if len(loops) == 0 {
		return
	}
	for _, op := range ops {
		if c := op.Chan; c != nil && !op.Sends && !slices.Contains(g.watched, c) && (c.Source != nil || op.Body != nil || g.Testing != nil) {
			g.watched, g.workLoop = append(g.watched, c), loops[len(loops)-1]
		}
	}
}

// findWorkers finds the goroutines that may be in the middle of a write or a message as the signal comes.
func (m *Process) findWorkers() {
	groups := map[[2]finding.Position]*workerGroup{}
	for _, g := range m.Goroutines {
		if g.Done || g == m.Main || g.serves || g.workLoop == nil || !slices.Contains(g.Loops(), g.workLoop) {
			continue
		}
		if !g.wrote && !m.Program.Summarize(g.workLoop.Body).Effects.Has(reach.Writes|reach.Acks) {
			continue
		}
		key := [2]finding.Position{g.Site.Pos, g.workLoop.Pos}
		if groups[key] == nil {
			groups[key] = g.newWorkerGroup()
			m.workerGroups = append(m.workerGroups, groups[key])
		}
		g.workers = groups[key]
		g.workers.members = append(g.workers.members, g)
		g.Now = g.Now.With(g.workers.mark)
	}
}

func (g *Goroutine) newWorkerGroup() *workerGroup {
	c := &workerGroup{Worker: timeline.Worker{Go: g.Site, Loop: g.workLoop.Pos, Consumes: g.Consumes}, mark: &interp.Step{}}
	g.marks[c.mark] = true
	// The line to edit starts the outermost goroutine that waits for the workers, if nothing waits for that.
	for parent := Of(g.Parent); parent != nil && parent != g.Main && parent.joining && !parent.serves; parent = Of(parent.Parent) {
		c.Go = parent.Site
	}
	if len(g.resources) == 0 {
		return c
	}
	mine, global := reachable(g.variables()), reachable(g.globalValues())
	for _, r := range g.resources {
		if !r.Kind.Telemetry && (mine[r] || global[r]) {
			c.Uses = append(c.Uses, &r.Resource)
		}
	}
	return c
}

// isStopped reports whether g is one of a group of workers, and watches something that the stop has ended.
func (g *Goroutine) isStopped() bool {
	return g.workers != nil && slices.ContainsFunc(g.watched, func(c *interp.Chan) bool { return c.ClosedLate && !chanStateOf(c).isDeliveries })
}

// noticeStop lets a worker finish the job that it had in hand when the stop came.
func (g *Goroutine) noticeStop() {
	g.sawShutdown = !g.isRequest()
	if !g.noticed && g.isStopped() {
		g.noticed, g.noticedAt = true, g.Now.At
		g.finishJob(g.workLoop.Pos)
	}
}

// finishJob lets a message or a write take its time. For the budget it is as stuck as the request, so that a timer that bounds it counts.
func (g *Goroutine) finishJob(pos finding.Position) {
	if !g.Scenario.Repaired || g.Scenario.Request != timeline.Stuck {
		g.Busy(jobTime, pos)
		return
	}
	_, over := g.ChannelTimer(interp.Endless, ir.Site{Pos: pos}, interp.Span{Unknown: true})
	g.Join(pos, over)
}

// awaitedBy reports whether the group has left its loop, and g has waited for that. A job that happened to end sooner does not count.
func (c *workerGroup) awaitedBy(g *Goroutine, now interp.Time) bool {
	atWork := slices.ContainsFunc(c.members, func(member *Goroutine) bool {
		return member != g && !member.Done && slices.Contains(member.Loops(), member.workLoop)
	})
	return !atWork && follows(now, c.mark)
}

// follows reports whether a goroutine with that time has waited for what mark stands for, or has too long a past to tell.
func follows(now interp.Time, mark *interp.Step) bool {
	return slices.Contains(now.Steps, mark) || len(now.Steps) >= interp.MaxTimeSteps
}

func (g *Goroutine) closeUnderWorkers(r *resource) {
	for _, c := range g.workerGroups {
		if c != g.workers && c.ClosedUnder == nil && slices.Contains(c.Uses, &r.Resource) && !c.awaitedBy(g, g.Now) {
			c.ClosedUnder = &r.Resource
		}
	}
}

func (m *Process) concludeWorkers() {
	for _, c := range m.workerGroups {
		if slices.ContainsFunc(c.members, (*Goroutine).isStopped) {
			c.CutOff = m.Outcome == timeline.Exited && !c.awaitedBy(nil, m.ending.now)
			if c.CutOff && c.members[0].noticed {
				c.Given = m.ending.After - c.members[0].noticedAt
			}
			m.Workers = append(m.Workers, &c.Worker)
		}
	}
}

// learnFrom passes on whom the writer of a shared variable had waited for, without its time.
func (g *Goroutine) learnFrom(marks []*interp.Step) {
	for _, mark := range marks {
		if g.marks[mark] {
			g.Now = g.Now.With(mark)
		}
	}
}
