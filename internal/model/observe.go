package model

import (
	"iter"
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A goroutine is followed through this many calls and guesses for one request or job.
const maxJobSteps = 4000

// observe sees every call that has no code, before any model does. It reports true if it has answered the call.
func (c *call) observe() (interp.Value, bool) {
	if kind := known.SchedulerCallOf(c.Callee); kind != known.NotScheduler {
		return c.schedule(kind), true
	}
	activity := known.ActivityOf(c.Callee)
	if c.job != nil {
		if results, ok := c.atJob(activity); ok {
			return results, true
		}
	}
	if results, ok := c.useConnection(activity); ok {
		return results, true
	}
	if c.busy || c.Signalled {
		c.noteStopCall(activity)
		c.noteStore(activity)
	}
	if len(c.children) > 0 {
		c.watchChildren()
	}
	if c.job != nil && c.isBesideThePoint() {
		return c.opaque(), true
	}
	return nil, false
}

// atJob answers the calls that go otherwise for a request or a job.
func (c *call) atJob(activity known.Activity) (interp.Value, bool) {
	c.CountJobStep()
	r := c.job.request
	switch {
	case c.Callee == "time.Sleep" && c.skipsSleep():
		c.BlindOps++
		return nil, true
	case activity == known.Rejects:
		requeues, known := interp.TruthOf(c.arg(len(c.args) - 1))
		c.job.settled = c.job.settled || known && !requeues
	case c.job.receiver != nil && c.job.receiver.session != nil:
		return c.inSession(c.job.receiver)
	case r == nil:
	case c.entry.Role == known.Exit && c.Goroutine == r.goroutine:
		// That a handler may exit is a finding of its own.
		panic(&interp.Unwinding{})
	default:
		r.note(c, activity)
		return c.serveRequest(r)
	}
	return nil, false
}

// CountJobStep follows a call or a guess for a job. It gives up on a request that takes too long to follow, as if its goroutine had ended.
func (g *Goroutine) CountJobStep() {
	if g.AtJob() && g != g.Main && g.Scenario.Experiment.Kind == timeline.Busy {
		// What is guessed about a job casts no doubt on whether the exit waits for it.
		g.Now.Guessed, g.Now.AtLeast = false, false
	}
	if g.jobSteps++; g.jobSteps == maxJobSteps && g.isRequest() {
		panic(&interp.Unwinding{})
	}
}

// isBesideThePoint reports whether a job's call leads into a dependency that is not worth reading for it.
func (c *call) isBesideThePoint() bool {
	if c.sawShutdown || c.Goroutine == c.Main || c.entry.Role != known.NoRole || modelFor(c.Callee) != nil || slices.ContainsFunc(c.args, isFunc) {
		return false
	}
	d := c.Program.DependencyOf(c.Callee)
	return d != nil && !d.Plain && !c.reads[d] && !c.isInside(d)
}

// A chain of calls is followed back this far.
const maxChain = 12

// receiversOf gives the unknown that v is, the one whose method or field that came from, and so on.
func receiversOf(v interp.Value) iter.Seq[*interp.Unknown] {
	return func(yield func(*interp.Unknown) bool) {
		for range maxChain {
			u, ok := interp.Unwrap(v).(*interp.Unknown)
			if !ok || !yield(u) {
				return
			}
			v = u.Receiver
		}
	}
}
