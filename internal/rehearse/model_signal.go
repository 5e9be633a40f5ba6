package rehearse

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
)

var signalNames = map[shutdown.Signal]string{
	shutdown.SIGHUP: "hangup", shutdown.SIGINT: "interrupt", shutdown.SIGQUIT: "quit", shutdown.SIGKILL: "killed", shutdown.SIGTERM: "terminated",
}

// ownPid stands for the result of os.Getpid.
const ownPid = 1

func init() {
	libraryVariables["os.Interrupt"] = func(*machine) value { return signalValue(shutdown.SIGINT) }
	libraryVariables["os.Kill"] = func(*machine) value { return signalValue(shutdown.SIGKILL) }
	register("os/signal", models{
		"Notify": func(c *call) value {
			c.relay(c.subscribe(1), channelOf(c.arg(0)))
			return nil
		},
		"NotifyContext": notifyContext,
		"Ignore": func(c *call) value {
			c.unsubscribe()
			c.subscribe(0).Ignores = true
			return nil
		},
		"Reset": func(c *call) value {
			c.unsubscribe()
			return nil
		},
		"Stop": func(c *call) value {
			for _, s := range c.Subscriptions {
				s.ended = s.ended || s.channel != nil && s.channel == channelOf(c.arg(0))
			}
			return nil
		},
	})
	pid := func(*call) value { return integer(ownPid) }
	register("os", models{
		"Getpid": pid,
		"Process.Signal": func(c *call) value {
			if process, ok := plain(c.recv).(*unknown); ok && process.from == "os.FindProcess" && len(process.holds) > 0 {
				c.raise(process.holds[0], c.arg(0))
			}
			return c.results()
		},
	})
	register("syscall", models{
		"Getpid": pid,
		"Kill": func(c *call) value {
			c.raise(c.arg(0), c.arg(1))
			return c.results()
		},
		"Signal.String": func(c *call) value {
			return lift(stringType, func(s ...scalar) value { return text(signalNames[shutdown.Signal(s[0].n)]) }, c.recv)
		},
	})
}

func signalValue(sig shutdown.Signal) value { return boxed{signalType, integer(sig)} }

// Stops reports whether the subscription is, or may be, for a signal that asks a program to stop.
func (s *Subscription) Stops() bool {
	if s.Ignores {
		return s.Asks(shutdown.SIGTERM)
	}
	return s.Open || s.Asks(shutdown.SIGTERM) || s.Asks(shutdown.SIGINT) || s.Asks(shutdown.SIGKILL)
}

// subscribe records a subscription to the signals that start at argument first.
func (c *call) subscribe(first int) *Subscription {
	s := c.subscribeTo(c.from(first), c.open)
	s.FirstSignal = first
	return s
}

func (c *call) subscribeTo(signals []value, open bool) *Subscription {
	s := &Subscription{Site: c.Site, Open: open, All: len(signals) == 0 && !open, deliver: func(shutdown.Signal) {}}
	for _, sig := range signals {
		if n, ok := plain(sig).(scalar); ok && n.kind == ir.Int {
			s.Signals = append(s.Signals, shutdown.Signal(n.n))
		} else {
			s.Open = true
		}
	}
	if c.probe == nil {
		c.Subscriptions = append(c.Subscriptions, s)
	}
	return s
}

// subscribeFixed records a library's own subscription, and returns a channel that gets the signal.
func (c *call) subscribeFixed(signals ...shutdown.Signal) *channel {
	values := make([]value, len(signals))
	for i, sig := range signals {
		values[i] = signalValue(sig)
	}
	s, ready := c.subscribeTo(values, false), &channel{room: 1}
	s.Direct = false
	c.relay(s, ready)
	return ready
}

func (m *machine) relay(s *Subscription, to *channel) {
	if to == nil {
		return
	}
	s.channel = to
	if to.room == 0 {
		s.Unbuffered = to.made
	}
	before := to.onReceive
	to.onReceive = func(g *goroutine) {
		s.Received = true
		if before != nil {
			before(g)
		}
	}
	// The signal is taken to come while the program waits for it; an unbuffered channel is a finding of its own.
	s.deliver = func(sig shutdown.Signal) {
		if !m.offer(to, signalValue(sig), stamp{}) && len(to.buffer) == 0 {
			to.buffer = append(to.buffer, item{v: signalValue(sig)})
		}
	}
}

func (m *machine) cancelOn(s *Subscription, ctx *contextValue) {
	s.channel = ctx.done
	s.deliver = func(shutdown.Signal) {
		s.Received = true
		m.cancel(ctx, &ContextEnd{Cause: ByStop, Made: ctx.made, At: s.Pos}, stamp{})
	}
}

func notifyContext(c *call) value {
	s, ctx := c.subscribe(1), c.newContext(c.contextOf(c.arg(0)), c.Site)
	c.cancelOn(s, ctx)
	return tuple{ctx, &native{cancels: ctx, run: func(c *call) value {
		s.ended = true
		c.cancelFrom(ctx, c.Site)
		return nil
	}}}
}

// signalSource is a library's call that returns a context, or its Done channel, for SIGINT and SIGTERM.
func (c *call) signalSource() value {
	parent, _ := c.contextArg()
	ctx := c.newContext(parent, c.Site)
	s := c.subscribeTo([]value{signalValue(shutdown.SIGINT), signalValue(shutdown.SIGTERM)}, false)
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
	for _, s := range c.Subscriptions {
		s.ended = s.ended || len(c.args) == 0 || slices.ContainsFunc(c.args, func(sig value) bool {
			n, _ := plain(sig).(scalar)
			return shutdown.Signal(n.n) == shutdown.SIGTERM && s.Asks(shutdown.SIGTERM)
		})
	}
}

func (m *machine) isSubscribed(c *channel) bool {
	for {
		if slices.ContainsFunc(m.Subscriptions, func(s *Subscription) bool { return s.channel == c }) {
			return true
		}
		if c.context == nil || !c.context.inherits() {
			return false
		}
		c = c.context.parent.done
	}
}

func (m *machine) subscribers(sig shutdown.Signal) []*Subscription {
	var found []*Subscription
	for _, s := range m.Subscriptions {
		if !s.ended && (s.Asks(sig) || s.Open && sig == shutdown.SIGTERM) {
			found = append(found, s)
		}
	}
	return found
}

// sendSignal sends the first of the scenario's signals that the program would notice, if there is one.
func (m *machine) sendSignal() {
	signals := m.scenario.Signals
	if len(signals) == 0 {
		// A program that lacks only SIGTERM is judged as if it had it.
		signals = []shutdown.Signal{shutdown.SIGTERM, shutdown.SIGINT, shutdown.SIGKILL}
	}
	for _, sig := range signals {
		subscribers := m.subscribers(sig)
		if sig != signals[0] {
			subscribers = slices.DeleteFunc(subscribers, func(s *Subscription) bool { return s.Ignores })
		}
		if len(subscribers) == 0 {
			continue
		}
		m.applyEscapes(true)
		m.passLongTime()
		m.noteLasting()
		m.formCrews()
		m.signalled, m.Signal, m.Handler = true, sig, subscribers[len(subscribers)-1]
		m.deliverMessages()
		for _, s := range subscribers {
			s.deliver(sig)
		}
		return
	}
}

// passLongTime lets every timer run out that nobody is waiting for: a service runs for long before it is stopped.
func (m *machine) passLongTime() {
	for _, t := range m.timers {
		if !t.stopped && !t.live() && t.kind == timeout {
			m.fireTimer(t)
		}
	}
}

// raise is a signal that the program sends to itself, which ends it unless that is subscribed to.
func (c *call) raise(pid, signal value) {
	target, _ := plain(pid).(scalar)
	n, known := plain(signal).(scalar)
	if !c.signalled || target.kind != ir.Int || target.n != ownPid || !known {
		return
	}
	sig := shutdown.Signal(n.n)
	subscribers := c.subscribers(sig)
	if sig == shutdown.SIGKILL || len(subscribers) == 0 && signalNames[sig] != "" {
		c.exit(c.Site, nil, false)
	}
	for _, s := range subscribers {
		s.deliver(sig)
	}
}
