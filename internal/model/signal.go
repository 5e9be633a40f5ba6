package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

var signalNames = map[shutdown.Signal]string{
	shutdown.SIGHUP: "hangup", shutdown.SIGINT: "interrupt", shutdown.SIGQUIT: "quit", shutdown.SIGKILL: "killed", shutdown.SIGTERM: "terminated",
}

// ownPid stands for the result of os.Getpid.
const ownPid = 1

// A subscription is a timeline.Subscription while the program runs.
type subscription struct {
	timeline.Subscription
	ended   bool
	channel *interp.Chan
	deliver func(shutdown.Signal)
	// idle is true if nothing that has received the signal could go on to end the process.
	idle bool
}

func init() {
	libraryVariables["os.Interrupt"] = func(*Process) interp.Value { return signalValue(shutdown.SIGINT) }
	libraryVariables["os.Kill"] = func(*Process) interp.Value { return signalValue(shutdown.SIGKILL) }
	register("os/signal", models{
		"Notify": func(c *call) interp.Value {
			c.relay(c.subscribe(1), interp.ChannelOf(c.arg(0)))
			return nil
		},
		"NotifyContext": notifyContext,
		"Ignore": func(c *call) interp.Value {
			c.unsubscribe()
			c.subscribe(0).Ignores = true
			return nil
		},
		"Reset": func(c *call) interp.Value {
			c.unsubscribe()
			return nil
		},
		"Stop": func(c *call) interp.Value {
			for _, s := range c.subscriptions {
				s.ended = s.ended || s.channel != nil && s.channel == interp.ChannelOf(c.arg(0))
			}
			return nil
		},
	})
	pid := func(*call) interp.Value { return interp.Int(ownPid) }
	register("os", models{
		"Getpid": pid,
		"Process.Signal": func(c *call) interp.Value {
			if process, ok := interp.Unwrap(c.recv).(*interp.Unknown); ok && process.Callee == "os.FindProcess" && len(process.Args) > 0 {
				c.raise(process.Args[0], c.arg(0))
			}
			return c.results()
		},
	})
	register("syscall", models{
		"Getpid": pid,
		"Kill": func(c *call) interp.Value {
			c.raise(c.arg(0), c.arg(1))
			return c.results()
		},
		"Signal.String": func(c *call) interp.Value {
			return interp.Lift(interp.StringType, func(s ...interp.Scalar) interp.Value { return interp.String(signalNames[shutdown.Signal(s[0].Int)]) }, c.recv)
		},
	})
}

func signalValue(sig shutdown.Signal) interp.Value {
	return interp.Iface{Type: signalType, Value: interp.Int(sig)}
}

// subscribe records a subscription to the signals that start at argument first.
func (c *call) subscribe(first int) *subscription {
	s := c.subscribeTo(c.from(first), c.open)
	s.FirstSignal = first
	return s
}

func (c *call) subscribeTo(signals []interp.Value, open bool) *subscription {
	s := &subscription{Subscription: timeline.Subscription{Site: c.Site, Open: open, All: len(signals) == 0 && !open}, deliver: func(shutdown.Signal) {}}
	for _, sig := range signals {
		if n, ok := interp.Unwrap(sig).(interp.Scalar); ok && n.Kind == ir.Int {
			s.Signals = append(s.Signals, shutdown.Signal(n.Int))
			if n.At != nil && !s.ListedAt.IsValid() {
				s.ListedAt = *n.At
			}
		} else {
			s.Open = true
		}
	}
	if c.Probe == nil {
		c.subscriptions = append(c.subscriptions, s)
	}
	return s
}

// subscribeFixed records a library's own subscription, and returns a channel that gets the signal.
func (c *call) subscribeFixed(signals ...shutdown.Signal) *interp.Chan {
	values := make([]interp.Value, len(signals))
	for i, sig := range signals {
		values[i] = signalValue(sig)
	}
	s, ready := c.subscribeTo(values, false), &interp.Chan{Cap: 1}
	s.Direct = false
	c.relay(s, ready)
	return ready
}

func (m *Process) relay(s *subscription, to *interp.Chan) {
	if to == nil {
		return
	}
	s.channel = to
	if to.Cap == 0 {
		s.Unbuffered = to.Made
	}
	before := to.OnReceive
	to.OnReceive = func(g *interp.Goroutine) {
		s.idle, Of(g).heard = (s.idle || !s.Received) && !Of(g).mayAct(), s
		s.Received = true
		if before != nil {
			before(g)
		}
	}
	// The signal is taken to come while the program waits for it; an unbuffered channel is a finding of its own.
	s.deliver = func(sig shutdown.Signal) {
		if w, i := m.otherReceiver(to); w != nil {
			m.Complete(w, i, signalValue(sig), true, interp.Time{})
		} else if !m.Offer(to, signalValue(sig), interp.Time{}) && len(to.Buffer) == 0 {
			to.Buffer = append(to.Buffer, interp.Item{Value: signalValue(sig)})
		}
	}
}

// otherReceiver notes where goroutines wait on a signal's channel. In a Racing run it returns the wait that gets the signal, and its case.
func (m *Process) otherReceiver(c *interp.Chan) (*interp.Wait, int) {
	first, _ := c.Waiter(false)
	if first == nil || len(m.Receivers) > 1 {
		return nil, 0
	}
	m.Receivers = []finding.Position{first.Pos}
	for _, g := range m.Goroutines {
		w := g.Waiting
		if w == nil || slices.Contains(m.Receivers, w.Pos) {
			continue
		}
		if i := slices.IndexFunc(w.Cases, func(op interp.Case) bool { return op.Chan == c && !op.Sends }); i >= 0 {
			m.Receivers = append(m.Receivers, w.Pos)
			if race := m.Scenario.Experiment; race.Kind == timeline.Racing && race.Receiver == len(m.Receivers)-1 {
				return w, i
			}
		}
	}
	return nil, 0
}

func (m *Process) cancelOn(s *subscription, ctx *contextValue) {
	s.channel = ctx.done
	s.deliver = func(shutdown.Signal) {
		s.Received = true
		m.cancel(ctx, &timeline.ContextEnd{Cause: timeline.ByStop, Made: ctx.made, At: s.Pos}, interp.Time{})
	}
}

func notifyContext(c *call) interp.Value {
	s, ctx := c.subscribe(1), c.newContext(c.contextOf(c.arg(0)), c.Site)
	c.cancelOn(s, ctx)
	return interp.Tuple{ctx, &interp.Native{Closes: ctx.done, Run: native(func(c *call) interp.Value {
		s.ended = true
		c.cancelFrom(ctx, c.Site)
		return nil
	})}}
}

// signalSource is a library's call that returns a context, or its Done channel, for SIGINT and SIGTERM.
func (c *call) signalSource() interp.Value {
	parent, _ := c.contextArg()
	ctx := c.newContext(parent, c.Site)
	s := c.subscribeTo([]interp.Value{signalValue(shutdown.SIGINT), signalValue(shutdown.SIGTERM)}, false)
	s.Direct = false
	c.cancelOn(s, ctx)
	switch {
	case c.resultType(0).Kind == ir.Chan:
		return ctx.done
	case len(c.sig.Results) == 2:
		return c.cancellable(ctx)
	}
	return ctx
}

// unsubscribe takes the call's signals, or all, out of every subscription.
func (c *call) unsubscribe() {
	for _, s := range c.subscriptions {
		s.ended = s.ended || len(c.args) == 0 || slices.ContainsFunc(c.args, func(sig interp.Value) bool {
			n, _ := interp.Unwrap(sig).(interp.Scalar)
			return shutdown.Signal(n.Int) == shutdown.SIGTERM && s.Asks(shutdown.SIGTERM)
		})
	}
}

// IsSubscribed reports whether a signal is sent on c, or closes it.
func (m *Process) IsSubscribed(c *interp.Chan) bool {
	for {
		if slices.ContainsFunc(m.subscriptions, func(s *subscription) bool { return s.channel == c }) {
			return true
		}
		ctx := closingContext(c)
		if ctx == nil || !ctx.inherits() {
			return false
		}
		c = ctx.parent.done
	}
}

func (m *Process) subscribers(sig shutdown.Signal) []*subscription {
	var found []*subscription
	for _, s := range m.subscriptions {
		if !s.ended && (s.Asks(sig) || s.Open && sig == shutdown.SIGTERM) {
			found = append(found, s)
		}
	}
	return found
}

// SendSignal sends the first of the scenario's signals that the program would notice, if there is one.
func (m *Process) SendSignal() {
	signals := m.Scenario.Signals
	if len(signals) == 0 {
		// A program that lacks only SIGTERM is judged as if it had it.
		signals = []shutdown.Signal{shutdown.SIGTERM, shutdown.SIGINT, shutdown.SIGKILL}
	}
	for _, sig := range signals {
		subscribers := m.subscribers(sig)
		if sig != signals[0] {
			subscribers = slices.DeleteFunc(subscribers, func(s *subscription) bool { return s.Ignores })
		}
		if len(subscribers) == 0 {
			continue
		}
		m.ApplyEscapes(true)
		if !m.busy {
			m.passLongTime()
			m.findWorkers()
		}
		m.noteLasting()
		m.noteWaiters()
		m.startShutdown()
		if m.Scenario.Experiment.Kind == timeline.Streaming {
			m.openStreams()
		}
		m.Signal, m.handler = sig, subscribers[len(subscribers)-1]
		m.deliverMessages()
		for _, s := range subscribers {
			s.deliver(sig)
		}
		return
	}
}

// passLongTime lets every timer run out that nobody is waiting for: a service runs for long before it is stopped.
func (m *Process) passLongTime() {
	for _, t := range m.Timers {
		if !t.Stopped && !t.Live() && t.Kind == interp.Timeout {
			m.FireTimer(t)
		}
	}
}

// raise is a signal that the program sends to itself, which ends it unless that is subscribed to.
func (c *call) raise(pid, signal interp.Value) {
	target, _ := interp.Unwrap(pid).(interp.Scalar)
	n, known := interp.Unwrap(signal).(interp.Scalar)
	if !c.Signalled || target.Kind != ir.Int || target.Int != ownPid || !known {
		return
	}
	sig := shutdown.Signal(n.Int)
	subscribers := c.subscribers(sig)
	if sig == shutdown.SIGKILL || len(subscribers) == 0 && signalNames[sig] != "" {
		c.exit(c.Site, nil, false)
	}
	for _, s := range subscribers {
		s.deliver(sig)
	}
}

var signalType = &ir.Type{Kind: ir.Int, Name: "syscall.Signal"}
