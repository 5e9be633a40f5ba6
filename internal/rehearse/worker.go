package rehearse

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/reach"
)

// working is what a goroutine has had to do with messages and writes.
type working struct {
	// consumes is true if it takes messages, and inJob while it has one in hand.
	consumes, inJob bool
	// wrote is true if it has written to a pool in a loop, or acknowledged a message.
	wrote bool
	// messages counts those that it was given before the signal and after.
	messages [2]int
	// watched are the channels that it has looked at in workLoop.
	watched  []*channel
	workLoop *loop
	// noticed is true once it has seen the stop, and finished what it had in hand.
	noticed bool
	// crew is set if it was writing or acknowledging in a loop when the signal came.
	crew *crew
}

// A crew is the goroutines that one statement has started to work in one loop.
type crew struct {
	Worker
	members []*goroutine
	// badge is in their stamps from the signal on, and so in that of whatever has waited for them.
	badge *step
}

// A goroutine remembers this many of the channels that it watches.
const maxWatched = 16

// watch notes the channels that a loop looks at, any of which may turn out to be its signal to stop.
func (g *goroutine) watch(ops []operation) {
	if g.signalled || len(g.watched) >= maxWatched {
		return
	}
	loops := slices.DeleteFunc(g.loops(), func(l *loop) bool { return l.counted })
	if len(loops) == 0 {
		return
	}
	for _, op := range ops {
		if c := op.channel; c != nil && !op.sends && !slices.Contains(g.watched, c) && (c.context != nil || op.body != nil || g.testing != nil) {
			g.watched, g.workLoop = append(g.watched, c), loops[len(loops)-1]
		}
	}
}

// formCrews finds the goroutines that may be in the middle of a write or a message as the signal comes.
func (m *machine) formCrews() {
	crews := map[[2]finding.Position]*crew{}
	for _, g := range m.goroutines {
		if g.done || g == m.main || g.serves || g.workLoop == nil || !slices.Contains(g.loops(), g.workLoop) {
			continue
		}
		if !g.wrote && !m.program.Summarize(g.workLoop.body).Effects.Has(reach.Writes|reach.Acks) {
			continue
		}
		key := [2]finding.Position{g.site.Pos, g.workLoop.pos}
		if crews[key] == nil {
			crews[key] = g.newCrew()
			m.crews = append(m.crews, crews[key])
		}
		g.crew = crews[key]
		g.crew.members = append(g.crew.members, g)
		g.now = g.now.with(g.crew.badge)
	}
}

func (g *goroutine) newCrew() *crew {
	c := &crew{Worker: Worker{Go: g.site, Loop: g.workLoop.pos, Consumes: g.consumes}, badge: &step{}}
	// The line to edit starts the outermost goroutine that waits for the workers, if nothing waits for that.
	for parent := g.parent; parent != nil && parent != g.main && parent.joining && !parent.serves; parent = parent.parent {
		c.Go = parent.site
	}
	mine, global := reachable(g.variables()), reachable(g.globalValues())
	for _, r := range g.Resources {
		if !r.Kind.Telemetry && (mine[r] || global[r]) {
			c.Uses = append(c.Uses, r)
		}
	}
	return c
}

// isStopped reports whether g is one of a crew, and watches something that the stop has ended.
func (g *goroutine) isStopped() bool {
	return g.crew != nil && slices.ContainsFunc(g.watched, func(c *channel) bool { return c.closedLate && !c.isDeliveries })
}

// noticeStop lets a worker finish the job that it had in hand when the stop came.
func (g *goroutine) noticeStop() {
	if !g.noticed && g.isStopped() {
		g.noticed = true
		g.finishJob(g.workLoop.pos)
	}
}

// finishJob lets a message or a write take its time. For the budget it is as stuck as the request, so that a timer that bounds it counts.
func (g *goroutine) finishJob(pos finding.Position) {
	if !g.scenario.Mended || g.scenario.Request != Stuck {
		g.busy(jobTime, pos)
		return
	}
	_, over := g.channelTimer(endless, Site{Pos: pos}, span{unknown: true})
	g.join(pos, over)
}

// awaitedBy reports whether the crew has left its loop, and g has waited for that. A job that happened to end sooner does not count.
func (c *crew) awaitedBy(g *goroutine, now stamp) bool {
	atWork := slices.ContainsFunc(c.members, func(member *goroutine) bool {
		return member != g && !member.done && slices.Contains(member.loops(), member.workLoop)
	})
	return !atWork && (slices.Contains(now.steps, c.badge) || len(now.steps) >= maxStampSteps)
}

func (g *goroutine) closeUnderWorkers(r *Resource) {
	for _, c := range g.crews {
		if c != g.crew && c.ClosedUnder == nil && slices.Contains(c.Uses, r) && !c.awaitedBy(g, g.now) {
			c.ClosedUnder = r
		}
	}
}

func (m *machine) concludeWorkers() {
	for _, c := range m.crews {
		if slices.ContainsFunc(c.members, (*goroutine).isStopped) {
			c.CutOff = m.Outcome == Exited && !c.awaitedBy(nil, m.Exit.stamp)
			m.Workers = append(m.Workers, &c.Worker)
		}
	}
}

// learnFrom passes on whom the writer of a shared variable had waited for, without its time.
func (g *goroutine) learnFrom(badges []*step) {
	for _, c := range g.crews {
		if slices.Contains(badges, c.badge) {
			g.now = g.now.with(c.badge)
		}
	}
}
