package rehearse

import (
	"go/token"
	"time"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
)

func init() {
	register("os/exec", models{"Cmd.Wait": awaitChild})
	register("time", models{
		"Sleep": func(c *call) value {
			c.sleep(c.Site, c.spanOf(c.arg(0)))
			return nil
		},
		"After": func(c *call) value {
			_, ready := c.channelTimer(timeout, c.Site, c.spanOf(c.arg(0)))
			return ready
		},
		"Tick": func(c *call) value {
			_, ready := c.channelTimer(ticking, c.Site, c.spanOf(c.arg(0)))
			return ready
		},
		"NewTimer":     func(c *call) value { return c.timerValue(c.channelTimer(timeout, c.Site, c.spanOf(c.arg(0)))) },
		"NewTicker":    func(c *call) value { return c.timerValue(c.channelTimer(ticking, c.Site, c.spanOf(c.arg(0)))) },
		"AfterFunc":    timeAfterFunc,
		"Timer.Stop":   stopTimer,
		"Ticker.Stop":  stopTimer,
		"Timer.Reset":  resetTimer,
		"Ticker.Reset": resetTimer,

		"Now": func(c *call) value {
			if !c.signalled {
				return startUpInstant(integer(0))
			}
			return instant(integer(c.now.at))
		},
		"Time.Add": func(c *call) value {
			if early := sinceStartUp(c.recv); early != nil {
				return startUpInstant(binary(token.ADD, early, c.arg(0)))
			}
			return instant(binary(token.ADD, sinceSignal(c.recv), c.arg(0)))
		},
		"Time.Sub":    func(c *call) value { return binary(token.SUB, sinceSignal(c.recv), sinceSignal(c.arg(0))) },
		"Time.Before": func(c *call) value { return less(sinceSignal(c.recv), sinceSignal(c.arg(0))) },
		"Time.After":  func(c *call) value { return less(sinceSignal(c.arg(0)), sinceSignal(c.recv)) },
		"Since":       func(c *call) value { return binary(token.SUB, integer(c.now.at), sinceSignal(c.arg(0))) },
		"Until":       func(c *call) value { return c.until(c.arg(0)) },

		"ParseDuration": func(c *call) value { return parsed(durationType, parseDuration, c.arg(0)) },
		"Duration.String": func(c *call) value {
			return lift(stringType, func(s ...scalar) value { return text(time.Duration(s[0].n).String()) }, c.recv)
		},
		"Duration.Seconds": func(c *call) value {
			return binary(token.QUO, convert(c.recv, floatType), scalar{kind: ir.Float, f: float64(time.Second)})
		},
		"Duration.Milliseconds": func(c *call) value { return binary(token.QUO, c.recv, integer(time.Millisecond)) },
	})
}

func (g *goroutine) sleep(site Site, length span) {
	if !length.unknown && length.length == 0 {
		return
	}
	_, ready := g.channelTimer(sleeping, site, length)
	g.receive(ready, noType, site.Pos)
}

// awaitChild is exec.Cmd.Wait. A child that is watched from a goroutine outlasts whatever else start-up can do.
func awaitChild(c *call) value {
	if !c.signalled && c.goroutine != c.main {
		c.sleep(c.Site, span{length: time.Hour, unknown: true})
	}
	return c.opaque()
}

// instant returns a time.Time that lies that long after the signal.
func instant(sinceSignal value) value {
	s := &structure{typ: structType("time.Time")}
	s.set("sinceSignal", sinceSignal)
	return s
}

// startUpInstant returns a time.Time that lies that long after some moment of start-up.
func startUpInstant(length value) value {
	t := newUnknown(structType("time.Time"))
	t.structure().set("sinceStartUp", length)
	return t
}

func sinceStartUp(t value) value { return structOf(t).get("sinceStartUp") }

func sinceSignal(t value) value {
	if at := structOf(t).get("sinceSignal"); at != nil {
		return at
	}
	return newUnknown(durationType)
}

func (g *goroutine) until(t value) value {
	return binary(token.SUB, sinceSignal(t), integer(g.now.at))
}

func (c *call) timerValue(t *timer, ready *channel) value {
	s := &structure{typ: structType("time.Timer"), state: t}
	if t.kind == ticking {
		s.typ = structType("time.Ticker")
	}
	if ready != nil {
		s.set("C", ready)
	}
	return &cell{v: s}
}

func timerOf(v value) *timer {
	if s := structOf(v); s != nil {
		t, _ := s.state.(*timer)
		return t
	}
	return nil
}

func stopTimer(c *call) value {
	t := timerOf(c.recv)
	if t == nil {
		return c.results()
	}
	// Since Go 1.23 a timer that nobody has received from can still be stopped.
	active := !t.stopped
	for _, ready := range t.channels {
		active, ready.buffer = active || len(ready.buffer) > 0, nil
	}
	t.stopped = true
	return c.shaped(boolean(active))
}

func resetTimer(c *call) value {
	active := stopTimer(c)
	if t := timerOf(c.recv); t != nil {
		t.Pos = c.Pos
		c.arm(t, c.spanOf(c.arg(0)))
	}
	return active
}

func timeAfterFunc(c *call) value {
	t, fn := c.newTimer(timeout, c.Site, c.spanOf(c.arg(0))), c.arg(1)
	t.starts = true
	t.fire = func(at stamp) {
		g := c.start(t.Site, at, func(g *goroutine) {
			s := g.begin(t.Site, shutdown.AtMost, false)
			s.Start = max(at.at-t.length, 0)
			t.describe(s)
			g.end(s)
			g.apply(fn)
		})
		g.roots, g.wokenBy = []value{fn}, t.waker()
	}
	return c.timerValue(t, nil)
}
