package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// Limits of the requests that one run puts through a program.
const (
	maxEndpoints    = 96
	maxRequestSteps = interp.MaxSteps / 8
	// maxQueued is how often a request is repeated so that its queue has more items than workers.
	maxQueued = 40
)

// leavesWork is what makes an endpoint worth a request in a Busy run.
const leavesWork = reach.Stores | reach.Spawns | reach.Queues | reach.Buffers | reach.SwapsContext

// MakeBusy gives everything in the program a piece of work: its loops, consumers, schedulers, listeners and routes.
// It reports false if that has stopped the program, and then names the cause among the timeline's Spoilers.
func (m *Process) MakeBusy() bool {
	m.passLongTime()
	m.busy = true
	before, avoid := m.vitality(), m.Scenario.Experiment.Avoid
	survives := func(cause int) bool {
		if m.Settle(); !m.Running() || m.vitality() < before {
			m.Spoilers = []int{cause}
		}
		return m.Spoilers == nil
	}
	if !slices.Contains(avoid, timeline.Background) {
		m.startBackgroundWork()
		if !survives(timeline.Background) {
			return false
		}
	}
	limit := m.Spent + maxRequestSteps
	for i, e := range m.endpointsWith(leavesWork) {
		if slices.Contains(avoid, i) || m.Spent > limit {
			continue
		}
		if e.work.Has(reach.Spawns | reach.Queues) {
			m.fillQueues(e)
		}
		var buffers []*buffer
		if e.work.Has(reach.Buffers) && !slices.Contains(avoid, timeline.Background) {
			buffers = m.findBuffers(e)
		}
		r := m.put(e, true)
		for _, b := range buffers {
			b.filler = r
		}
		if !survives(i) {
			return false
		}
	}
	if !slices.Contains(avoid, timeline.Background) {
		m.feedIdleWorkers()
	}
	return survives(timeline.Background)
}

// endpointsWith returns the main endpoints that may do some of that work, those that leave it to others first.
func (m *Process) endpointsWith(work reach.Work) []*endpoint {
	found := slices.DeleteFunc(m.endpoints(), func(e *endpoint) bool { return e.side || !e.work.Has(work) })
	slices.SortStableFunc(found, func(a, b *endpoint) int {
		return interp.Preferring(a.work.Has(reach.Spawns|reach.Queues), b.work.Has(reach.Spawns|reach.Queues))
	})
	return found[:min(len(found), maxEndpoints)]
}

// vitality counts the servers that are open and the subscriptions that still wait for a signal.
func (m *Process) vitality() int {
	count := 0
	for _, s := range m.servers {
		if !s.ended.Closed {
			count++
		}
	}
	for _, s := range m.subscriptions {
		if !s.ended && !s.Received && (s.channel == nil || !s.channel.Closed) {
			count++
		}
	}
	return count
}

// fillQueues has requests answered until one leaves no idle worker to take up its item.
func (m *Process) fillQueues(e *endpoint) {
	for range maxQueued {
		before := len(m.holds)
		r := m.put(e, false)
		m.Settle()
		m.fireDelayedTasks()
		if !r.answered || !m.hasIdleQueue(before) {
			return
		}
	}
}

// fireDelayedTasks runs the functions that requests have left to time.AfterFunc.
func (m *Process) fireDelayedTasks() {
	for _, t := range m.delayed {
		if !t.Stopped {
			m.FireTimer(t)
		}
	}
	m.delayed = nil
	m.Settle()
}

// startBackgroundWork starts a lap of each loop that works, a job of each scheduler, a message and a connection.
func (m *Process) startBackgroundWork() {
	for _, g := range slices.Clone(m.Goroutines) {
		if w := g.Waiting; w != nil && !w.Internal && !g.Consumes && g.loopWork().Has(reach.Stores|reach.Queues) {
			g.startLap(w)
		}
	}
	m.runScheduledJobs()
	m.CloseAt(&m.arrivals, interp.Time{})
	for range maxQueued {
		before := len(m.holds)
		m.deliverJobs()
		if m.Settle(); !m.hasIdleQueue(before) {
			return
		}
	}
}

// hasIdleQueue reports whether one of the holds from that index on is for an item that has left its queue empty.
func (m *Process) hasIdleQueue(from int) bool {
	return slices.ContainsFunc(m.holds[from:], func(h *hold) bool {
		return h.queue != nil && h.queue.Cap > 0 && len(h.queue.Buffer) == 0 && h.job.isOwed()
	})
}

// loopWork returns what the function of g's outermost endless loop may do, with the functions that it has been given.
func (g *Goroutine) loopWork() reach.Work {
	loops := g.endlessLoops()
	if len(loops) == 0 && g.Waiting != nil && g.Waiting.Parked != nil {
		loops = append(loops, g.Waiting.Parked)
	}
	if len(loops) == 0 {
		return 0
	}
	outer, frame := loops[len(loops)-1], g.Frame()
	for _, f := range g.Frames {
		if slices.ContainsFunc(f.Cursors, func(c *interp.Cursor) bool { return c.Loop == outer }) {
			frame = f
		}
	}
	work := g.Program.WorkIn(outer.Body)
	if work.Has(reach.CallsValues) {
		for _, c := range frame.Slots {
			if c != nil && isFunc(c.Value) {
				work |= g.workOf(c.Value, maxWrapping)
			}
		}
	}
	if frame.Func.Body != nil && g != g.Main {
		work |= g.Program.WorkOf(frame.Func)
	}
	return work
}

// startLap ends the wait between two laps of g's loop, if it is one for time to pass.
func (g *Goroutine) startLap(w *interp.Wait) {
	lap := &job{origin: timeline.FromTick, source: w.Pos}
	if w.Parked != nil {
		w.Parked.Parked--
		g.takeJob(lap, nil)
		g.Complete(w, -1, nil, false, interp.Time{})
		return
	}
	for _, op := range w.Cases {
		if t := ownTimer(op); t != nil && (op.Body == nil || g.Program.Ending(op.Body.List) < reach.Returns) {
			g.takeJob(lap, nil)
			g.FireTimer(t)
			return
		}
	}
}

// ownTimer returns the sleep, the timer or the ticker that a case waits for, or nil.
func ownTimer(op interp.Case) *interp.Timer {
	if c := op.Chan; c != nil && c.Source == nil && len(c.Timers) == 1 && !c.Timers[0].Stopped && c.Timers[0].Kind >= interp.Sleeping {
		return c.Timers[0]
	}
	return nil
}

// feedIdleWorkers gives an item to each worker whose queue nothing has been seen to fill.
func (m *Process) feedIdleWorkers() {
	for _, g := range slices.Clone(m.Goroutines) {
		w := g.Waiting
		if w == nil || w.Internal || g.Consumes || g.job != nil && !g.isTicking() || !g.loopWork().Has(reach.Stores) {
			continue
		}
		for _, op := range w.Cases {
			c := op.Chan
			if c == nil || op.Sends || !c.Made.IsValid() || !isItemType(op.Type) || len(chanStateOf(c).jobs) > 0 || op.Body != nil && m.Program.Ending(op.Body.List) >= reach.Returns {
				continue
			}
			chanStateOf(c).jobs = []*job{{origin: timeline.FromQueue, source: c.Made}}
			m.Offer(c, interp.NewUnknown(op.Type), interp.Time{})
			break
		}
	}
}

// resumeRequests lets the requests in flight go on to their handlers, halfway through the drain of s.
func (c *call) resumeRequests(s *server) {
	m := c.Process
	t := c.NewTimer(interp.Work, ir.Site{}, interp.Span{Length: requestTime / 2})
	t.Channels = []*interp.Chan{&s.draining}
	t.Fire = func(at interp.Time) { m.CloseAt(&s.draining, at) }
}
