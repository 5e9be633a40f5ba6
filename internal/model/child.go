package model

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A child is a process that the program starts.
type child struct {
	timeline.Child
	lifetime known.Lifetime
	// ctx is CommandContext's.
	ctx *contextValue
	// starter is nil unless it may still be running when the signal comes.
	starter *Goroutine
	ended   interp.Chan
	// mark is in the time of whatever has waited for its end.
	mark *interp.Step
}

// A child takes longer to stop than any drain of its parent's.
const childTime = 25 * requestTime

func init() {
	register("os/exec", models{
		"Command": describeChild, "CommandContext": describeChild,
		"Cmd.Start": func(c *call) interp.Value {
			c.startChild()
			return c.opaque()
		},
		"Cmd.Run": func(c *call) interp.Value {
			c.startChild()
			return awaitChild(c)
		},
		"Cmd.Wait": awaitChild,
	})
	register("os", models{"Process.Wait": awaitChild})
}

func describeChild(c *call) interp.Value {
	results := c.opaque()
	ch := interp.StateOf[child](results)
	args := c.args
	if c.name() == "CommandContext" {
		ch.ctx, args = c.contextOf(c.arg(0)), c.from(1)
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i], _ = interp.DefaultText(arg)
	}
	words = known.CommandWords(words)
	if ch.Command = c.Site; len(words) > 0 && words[0] != "" {
		ch.Name = path.Base(words[0])
	}
	ch.lifetime = c.Program.LifetimeOf(ch.Name, words[min(len(words), 1):])
	return results
}

// childOf returns the child whose command or process v is, or nil.
func childOf(v interp.Value) *child {
	for u := range receiversOf(v) {
		if u.Body != nil {
			if ch, ok := u.Body.State.(*child); ok {
				return ch
			}
		}
	}
	return nil
}

// startChild lists the child, unless it is one for a request, a job or a moment.
func (c *call) startChild() {
	ch := childOf(c.recv)
	switch {
	case ch == nil, c.Signalled, c.job != nil, c.inJob, c.Scenario.Entry != nil, ch.lifetime == known.Brief, ch.ctx != nil && ch.ctx.deadline() != nil:
		return
	case ch.lifetime == known.UnknownLifetime && len(c.endlessLoops()) > 0 && !c.Scenario.Launch.KeepsRunning:
		return
	}
	ch.Start, ch.starter, ch.mark = c.Site, c.Goroutine, &interp.Step{}
	c.children, c.marks[ch.mark] = append(c.children, ch), true
	if ch.ctx == nil {
		return
	}
	command := interp.StructOf(c.recv)
	c.spawn(c.Site, func(g *Goroutine) {
		if g.Join(c.Pos, &ch.ended, ch.ctx.done) == 0 {
			return
		}
		// By default CommandContext kills the child. With a nil Cancel it does nothing.
		if cancel := command.Lookup("Cancel"); cancel == nil {
			g.killChild(ch, ch.Command, true)
		} else if interp.Unwrap(cancel.Value) != nil {
			g.Apply(cancel.Value)
		}
		if delay := command.Get("WaitDelay"); !interp.IsZero(delay) {
			_, over := g.ChannelTimer(interp.Timeout, ir.Site{Pos: c.Pos, Text: "WaitDelay"}, g.spanOf(delay))
			w := &interp.Wait{Pos: c.Pos, Cases: interp.Receiving(&ch.ended, over)}
			if g.Await(w); w.Chosen == 1 {
				g.killChild(ch, ch.Command, true)
			}
		}
	})
}

// awaitChild is a call that returns when the child has ended.
func awaitChild(c *call) interp.Value {
	ch := childOf(c.recv)
	if ch == nil || ch.starter == nil {
		c.outlastStartUp(nil)
		return c.opaque()
	}
	ch.Watched = true
	if !c.Signalled && !c.lasts(ch) {
		ch.starter = nil
		c.Close(&ch.ended)
		return c.opaque()
	}
	c.inServe = true
	c.Await(&interp.Wait{Pos: c.Pos, Cases: interp.Receiving(&ch.ended), Name: c.Text})
	c.inServe = false
	if ch.Killed.Pos.IsValid() {
		return c.withError(&interp.Error{})
	}
	if c.Signalled && c.Scenario.Request != timeline.Brief && c.Now.AtLeast {
		c.TakeUnknownTime(c.Site)
	}
	return c.results()
}

// lasts reports whether a child that the call waits for during start-up runs until it is stopped.
func (c *call) lasts(ch *child) bool {
	switch {
	case ch.ended.Closed || c.Ahead().Has(reach.Starts):
		// The program has more to start, so this is a step of its start-up.
		return false
	case ch.lifetime >= known.LikelyServer:
		return true
	case ch.starter == c.Goroutine:
		c.RanChild = c.Scenario.Launch.KeepsRunning
		if c.RanChild && c.oracle.Blocks(c.Goroutine.Goroutine, c.Pos) {
			return true
		}
		if c.name() == "Wait" {
			c.outlastStartUp(nil)
		}
		return false
	}
	// It is left running if start-up has got to its end without it.
	c.outlastStartUp(&ch.ended)
	return c.Signalled || !c.Main.Ahead().Has(reach.Starts) && (c.Serving() || c.Scenario.Launch.KeepsRunning)
}

// outlastStartUp has a goroutine that watches a child wait until start-up can do nothing else, or until ended is closed.
func (c *call) outlastStartUp(ended *interp.Chan) {
	if !c.Signalled && c.Goroutine != c.Main {
		_, later := c.ChannelTimer(interp.Sleeping, c.Site, interp.Span{Length: time.Hour, Unknown: true})
		c.Await(&interp.Wait{Pos: c.Pos, Cases: interp.Receiving(later, ended)})
	}
}

// watchChildren follows a call that signals a child, or hands one to code that is not followed.
func (c *call) watchChildren() {
	targets, sig := c.children, c.arg(len(c.args)-1)
	switch {
	case c.Callee == "os.Process.Signal" || c.Callee == "os.Process.Kill":
		if ch := childOf(c.recv); ch != nil {
			targets = []*child{ch}
		} else if found, ok := interp.Unwrap(c.recv).(*interp.Unknown); ok && len(found.Args) > 0 && isOwnPid(found.Args[0]) {
			return
		}
		if c.name() == "Kill" {
			sig = signalValue(shutdown.SIGKILL)
		}
	case c.Callee == "syscall.Kill" || strings.HasSuffix(c.Callee, "/unix.Kill"):
		// A pid does not say whose it is.
		if isOwnPid(c.arg(0)) {
			return
		}
	default:
		if c.Signalled && c.mayAskChildToStop() {
			for _, ch := range c.children {
				ch.ended.Foreign = true
			}
		}
		for _, arg := range c.args {
			if ch := childOf(arg); ch != nil && c.entry.Role == known.NoRole && (!c.Program.IsStandard(c.Callee) || c.Callee == "syscall.Wait4") {
				ch.Lost, ch.ended.Foreign = true, true
			}
		}
		return
	}
	for _, ch := range targets {
		c.signalChild(ch, sig)
	}
}

// mayAskChildToStop reports whether the call may end a child with no signal: through its pipe, another command or a request.
func (c *call) mayAskChildToStop() bool {
	for u := range c.streams() {
		if u.Callee == "os/exec.Cmd.StdinPipe" {
			return true
		}
	}
	activity := known.ActivityOf(c.Callee)
	return activity == known.RunsChild || activity == known.Fetches || activity == known.Stores || strings.HasPrefix(c.Callee, "net/http.") && c.name() == "Get"
}

func isOwnPid(pid interp.Value) bool {
	n, ok := interp.Unwrap(pid).(interp.Scalar)
	return ok && n.Int == ownPid
}

func (c *call) signalChild(ch *child, signal interp.Value) {
	n, known := interp.Unwrap(signal).(interp.Scalar)
	sig := shutdown.Signal(n.Int)
	if c.heard != nil {
		c.heard.idle = false
	}
	switch {
	case ch.ended.Closed, known && !slices.Contains([]shutdown.Signal{shutdown.SIGTERM, shutdown.SIGINT, shutdown.SIGQUIT, shutdown.SIGKILL, c.Signal}, sig), known && sig == shutdown.SIGURG:
	case !c.Signalled:
		ch.starter = nil
		c.Close(&ch.ended)
	case sig == shutdown.SIGKILL:
		c.killChild(ch, c.Site, false)
	case !ch.Told.IsValid():
		ch.Told = c.Pos
		kind, length := interp.Work, interp.Span{Length: childTime}
		if c.Scenario.Request != timeline.Brief {
			kind, length = interp.Endless, interp.Span{Unknown: true}
		}
		m, t := c.Process, c.NewTimer(kind, ir.Site{}, length)
		t.Starts = true
		t.Fire = func(at interp.Time) { m.CloseAt(&ch.ended, at.With(ch.mark)) }
	}
}

func (g *Goroutine) killChild(ch *child, site ir.Site, byContext bool) {
	if !ch.ended.Closed {
		ch.Killed, ch.ByContext = site, byContext
		g.Close(&ch.ended)
	}
}

// concludeChildren keeps the children that are long-lived by their own name, or by the place that they have.
func (m *Process) concludeChildren() {
	for _, ch := range m.children {
		if ch.starter == nil || ch.ended.Closed && !ch.ended.ClosedLate {
			continue
		}
		expected := ch.lifetime == known.LikelyServer && m.Signal == shutdown.SIGTERM
		if ch.lifetime == known.KnownServer || expected || m.Scenario.Launch.KeepsRunning || m.Serving() {
			ch.Ended, ch.Awaited = ch.ended.Closed, m.ending != nil && follows(m.ending.now, ch.mark)
			m.Children = append(m.Children, &ch.Child)
		}
	}
}
