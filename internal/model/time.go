package model

import (
	"go/token"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
)

func init() {
	register("time", models{
		"Sleep": func(c *call) interp.Value {
			c.sleep(c.Site, c.spanOf(c.arg(0)))
			return nil
		},
		"After": func(c *call) interp.Value {
			_, ready := c.ChannelTimer(interp.Timeout, c.Site, c.spanOf(c.arg(0)))
			return ready
		},
		"Tick": func(c *call) interp.Value {
			_, ready := c.ChannelTimer(interp.Ticking, c.Site, c.spanOf(c.arg(0)))
			return ready
		},
		"NewTimer": func(c *call) interp.Value {
			return c.timerValue(c.ChannelTimer(interp.Timeout, c.Site, c.spanOf(c.arg(0))))
		},
		"NewTicker": func(c *call) interp.Value {
			return c.timerValue(c.ChannelTimer(interp.Ticking, c.Site, c.spanOf(c.arg(0))))
		},
		"AfterFunc":    timeAfterFunc,
		"Timer.Stop":   stopTimer,
		"Ticker.Stop":  stopTimer,
		"Timer.Reset":  resetTimer,
		"Ticker.Reset": resetTimer,

		"Now": func(c *call) interp.Value {
			if !c.Signalled {
				return startUpInstant(interp.Int(0))
			}
			return instant(interp.Int(c.Now.At))
		},
		"Time.Add": func(c *call) interp.Value {
			if early := sinceStartUp(c.recv); early != nil {
				return startUpInstant(interp.Binary(token.ADD, early, c.arg(0)))
			}
			return instant(interp.Binary(token.ADD, sinceSignal(c.recv), c.arg(0)))
		},
		"Time.Sub": func(c *call) interp.Value {
			return interp.Binary(token.SUB, sinceSignal(c.recv), sinceSignal(c.arg(0)))
		},
		"Time.Before": func(c *call) interp.Value { return interp.Less(sinceSignal(c.recv), sinceSignal(c.arg(0))) },
		"Time.After":  func(c *call) interp.Value { return interp.Less(sinceSignal(c.arg(0)), sinceSignal(c.recv)) },
		"Since": func(c *call) interp.Value {
			return interp.Binary(token.SUB, interp.Int(c.Now.At), sinceSignal(c.arg(0)))
		},
		"Until": func(c *call) interp.Value { return c.until(c.arg(0)) },

		"ParseDuration": func(c *call) interp.Value { return parsed(durationType, parseDuration, c.arg(0)) },
		"Duration.String": func(c *call) interp.Value {
			return interp.Lift(interp.StringType, func(s ...interp.Scalar) interp.Value { return interp.String(time.Duration(s[0].Int).String()) }, c.recv)
		},
		"Duration.Seconds": func(c *call) interp.Value {
			return interp.Binary(token.QUO, interp.Convert(c.recv, interp.FloatType), interp.Scalar{Kind: ir.Float, Float: float64(time.Second)})
		},
		"Duration.Milliseconds": func(c *call) interp.Value { return interp.Binary(token.QUO, c.recv, interp.Int(time.Millisecond)) },
	})
}

func (g *Goroutine) sleep(site ir.Site, length interp.Span) {
	if !length.Unknown && length.Length == 0 {
		return
	}
	_, ready := g.ChannelTimer(interp.Sleeping, site, length)
	g.Receive(ready, interp.NoType, site.Pos)
}

// instant returns a time.Time that lies that long after the signal.
func instant(sinceSignal interp.Value) interp.Value {
	s := &interp.Struct{Type: interp.StructType("time.Time")}
	s.Set("sinceSignal", sinceSignal)
	return s
}

// startUpInstant returns a time.Time that lies that long after some moment of start-up.
func startUpInstant(length interp.Value) interp.Value {
	t := interp.NewUnknown(interp.StructType("time.Time"))
	t.Struct().Set("sinceStartUp", length)
	return t
}

func sinceStartUp(t interp.Value) interp.Value { return interp.StructOf(t).Get("sinceStartUp") }

func sinceSignal(t interp.Value) interp.Value {
	if at := interp.StructOf(t).Get("sinceSignal"); at != nil {
		return at
	}
	return interp.NewUnknown(durationType)
}

func (g *Goroutine) until(t interp.Value) interp.Value {
	return interp.Binary(token.SUB, sinceSignal(t), interp.Int(g.Now.At))
}

func (c *call) timerValue(t *interp.Timer, ready *interp.Chan) interp.Value {
	s := &interp.Struct{Type: interp.StructType("time.Timer"), State: t}
	if t.Kind == interp.Ticking {
		s.Type = interp.StructType("time.Ticker")
	}
	if ready != nil {
		s.Set("C", ready)
	}
	return &interp.Cell{Value: s}
}

func timerOf(v interp.Value) *interp.Timer {
	if s := interp.StructOf(v); s != nil {
		t, _ := s.State.(*interp.Timer)
		return t
	}
	return nil
}

func stopTimer(c *call) interp.Value {
	t := timerOf(c.recv)
	if t == nil {
		return c.results()
	}
	// Since Go 1.23 a timer that nobody has received from can still be stopped.
	active := !t.Stopped
	for _, ready := range t.Channels {
		active, ready.Buffer = active || len(ready.Buffer) > 0, nil
	}
	t.Stopped = true
	return c.shaped(interp.Bool(active))
}

func resetTimer(c *call) interp.Value {
	active := stopTimer(c)
	if t := timerOf(c.recv); t != nil {
		t.Pos = c.Pos
		c.Arm(t, c.spanOf(c.arg(0)))
	}
	return active
}

func timeAfterFunc(c *call) interp.Value {
	t, fn := c.NewTimer(interp.Timeout, c.Site, c.spanOf(c.arg(0))), c.arg(1)
	t.Starts = true
	var putOff *job
	if c.AtJob() && c.busy && !c.Signalled && c.job.request != nil {
		putOff, c.delayed = c.job, append(c.delayed, t)
	}
	t.Fire = func(at interp.Time) {
		g := c.start(t.Site, at, func(g *Goroutine) {
			s := g.Begin(t.Site, shutdown.AtMost, false)
			s.Start = max(at.At-t.Length, 0)
			t.Describe(s)
			g.End(s)
			g.Apply(fn)
		})
		g.Roots, g.WokenBy = []interp.Value{fn}, t.Waker()
		g.job = putOff
	}
	return c.timerValue(t, nil)
}

var durationType = &ir.Type{Kind: ir.Int, Name: "time.Duration"}

func (m *Process) spanOf(v interp.Value) interp.Span {
	n, ok := interp.DefaultInt(v)
	s := interp.Span{Length: min(max(time.Duration(n.Int), 0), interp.LongestWait), Unknown: !ok, Certain: ok && !interp.IsUnknown(v)}
	if n.At != nil {
		s.SetAt = *n.At
	}
	if u, isUnknown := interp.Unwrap(v).(*interp.Unknown); ok && isUnknown && n.Int == 0 && strings.HasPrefix(u.Setting, "-") {
		// A flag states its default, where a variable or a field that is left at zero may be one that must be given.
		s.Certain = true
	}
	// Any other setting whose default is nothing is there to be given.
	s.Unknown = s.Unknown || !s.Certain && n.Int <= 0 && !m.Scenario.DefaultsFirst
	return s
}
