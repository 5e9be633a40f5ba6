package model

import (
	"go/token"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A group is a sync.WaitGroup, or one of the groups of a library.
type group struct {
	count int64
	// empty is closed when the count comes down to nothing.
	empty *interp.Chan
	// left is the merged time of those that have left it.
	left interp.Time
	// used is true once it has had a member, and lost if its count is not to be trusted.
	used, lost bool
	// working is true if a member may have been at work when the signal came.
	working bool
	// err is its first error, and ctx what that cancels.
	err interp.Value
	ctx *contextValue
}

func (gr *group) loseCount() {
	gr.lost = true
	if gr.empty != nil {
		gr.empty.Foreign = true
	}
}

func (gr *group) add(n int64) {
	if gr.count <= 0 {
		gr.count, gr.empty = 0, &interp.Chan{Foreign: gr.lost}
	}
	gr.count += n
	gr.used = true
}

func (g *Goroutine) leave(gr *group) {
	gr.working = gr.working || g.Signalled && g.Early && !g.serves && g.workLoop != nil
	gr.left = gr.left.Merge(g.Now)
	if gr.count--; gr.count == 0 {
		g.CloseAt(gr.empty, gr.left)
	}
}

// wait joins the group. Members that are at work, or that only requests start, take a time that is not known.
func (c *call) wait(gr *group) {
	if gr.count > 0 {
		c.joining = true
		c.Await(&interp.Wait{Pos: c.Pos, Cases: interp.Receiving(gr.empty), Name: c.Text})
		c.joining = false
	}
	c.Now = c.Now.Merge(gr.left)
	if c.Signalled && c.Scenario.Request != timeline.Brief && (gr.working || !gr.used) {
		s := c.Begin(c.Site, shutdown.Unknown, false)
		t, ended := c.ChannelTimer(interp.Endless, ir.Site{}, interp.Span{Unknown: true})
		t.Early = false
		c.Join(c.Pos, ended)
		c.End(s)
	}
}

// goIn starts fn as a member of the group.
func (c *call) goIn(gr *group, fn interp.Value, args ...interp.Value) {
	gr.add(1)
	site := c.Site
	c.spawn(site, func(g *Goroutine) {
		if err := interp.Last(g.Apply(fn, args...)); gr.err == nil && interp.IsError(err) {
			gr.err = err
			if gr.ctx != nil {
				g.cancelWith(gr.ctx, site, err)
			}
		}
		g.leave(gr)
	}, fn)
}

// A mutex is a channel with room for one. A reader waits for a writer, and holds up nobody.
type mutex struct {
	held *interp.Chan
	// marks are the steps of those that have held it.
	marks []*interp.Step
}

type once struct {
	started bool
	done    *interp.Chan
	results interp.Value
}

type conditionVariable struct {
	signalled *interp.Chan
	// job is that of the last to signal it, which has left its work to whoever waits.
	job *job
}

func init() {
	register("sync", models{
		"WaitGroup.Add": func(c *call) interp.Value {
			gr := interp.StateOf[group](c.recv)
			n, known := interp.Unwrap(c.arg(0)).(interp.Scalar)
			switch {
			case !known:
				// Too many is the safe side: the wait is then released once nothing else can run.
				gr.add(interp.MaxSliceLength)
				gr.loseCount()
			case n.Int < 0:
				gr.count += n.Int + 1
				c.leave(gr)
			default:
				gr.add(n.Int)
			}
			return nil
		},
		"WaitGroup.Done": func(c *call) interp.Value {
			c.leave(interp.StateOf[group](c.recv))
			return nil
		},
		"WaitGroup.Go":   groupGo,
		"WaitGroup.Wait": waitGroupWait,

		"Mutex.Lock": lock, "Mutex.Unlock": unlock, "RWMutex.Lock": lock, "RWMutex.Unlock": unlock,
		"RWMutex.RLock": func(c *call) interp.Value {
			if held := interp.StateOf[mutex](c.recv).held; held != nil && len(held.Buffer) > 0 {
				lock(c)
				unlock(c)
			}
			return nil
		},
		"RWMutex.RUnlock": nothing,

		"Once.Do":  func(c *call) interp.Value { return c.doOnce(interp.StateOf[once](c.recv), c.arg(0)) },
		"OnceFunc": onceFunc, "OnceValue": onceFunc, "OnceValues": onceFunc,

		// A condition's waiter tests again when it wakes, so it can be woken as a parked loop is.
		"Cond.Wait": func(c *call) interp.Value {
			locker := interp.StructOf(c.recv).Get("L")
			c.CallMethod(locker, "Unlock", c.Pos)
			state := interp.StateOf[conditionVariable](c.recv)
			if state.signalled == nil || state.signalled.Closed {
				state.signalled = &interp.Chan{Foreign: true}
			}
			c.Receive(state.signalled, interp.NoType, c.Pos)
			if state.job != nil {
				c.takeJob(state.job, nil)
			}
			c.CallMethod(locker, "Lock", c.Pos)
			return nil
		},
		"Cond.Signal": wakeCondition, "Cond.Broadcast": wakeCondition,
		"NewCond": func(c *call) interp.Value {
			s := &interp.Struct{Type: interp.StructType("sync.Cond")}
			s.Set("L", c.arg(0))
			return &interp.Cell{Value: s}
		},

		"Map.Store": func(c *call) interp.Value {
			entry, _ := c.mapEntry(c.arg(0), true)
			c.Store(entry, c.arg(1))
			return nil
		},
		"Map.Load": func(c *call) interp.Value {
			entry, found := c.mapEntry(c.arg(0), false)
			return interp.Tuple{c.Load(entry), found}
		},
		"Map.LoadOrStore": func(c *call) interp.Value {
			t := interp.StateOf[interp.Map](c.recv)
			if i, _ := c.Find(t, c.arg(0)); i >= 0 {
				return interp.Tuple{c.Load(t.Cells[i]), interp.Bool(true)}
			}
			entry, _ := c.mapEntry(c.arg(0), true)
			c.Store(entry, c.arg(1))
			return interp.Tuple{c.arg(1), interp.WithDefault(interp.BoolType, interp.Bool(false))}
		},
		"Map.Delete": func(c *call) interp.Value {
			c.Delete(interp.StateOf[interp.Map](c.recv), c.arg(0))
			return nil
		},
		"Map.Range": func(c *call) interp.Value {
			t := interp.StateOf[interp.Map](c.recv)
			cells := slices.Clone(t.Cells)
			for i, key := range slices.Clone(t.Keys) {
				c.Apply(c.arg(0), key, cells[i].Value)
			}
			return nil
		},
	})
	byPackage["sync/atomic"] = atomics
	byPackage["go.uber.org/atomic"] = atomics
}

func nothing(*call) interp.Value { return nil }

func (c *call) mapEntry(key interp.Value, add bool) (*interp.Cell, interp.Value) {
	t := interp.StateOf[interp.Map](c.recv)
	t.Open = true
	return c.Entry(t, key, interp.AnyType, add)
}

func groupGo(c *call) interp.Value {
	c.goIn(interp.StateOf[group](c.recv), c.arg(0))
	return c.shaped(interp.Bool(true))
}

func waitGroupWait(c *call) interp.Value {
	c.wait(interp.StateOf[group](c.recv))
	return c.results()
}

func lock(c *call) interp.Value {
	m := interp.StateOf[mutex](c.recv)
	if m.held == nil {
		// It is foreign so that a lock that a guess left held cannot pass for a hang.
		m.held = &interp.Chan{Cap: 1, Foreign: true}
	}
	if !c.Offer(m.held, nil, interp.Time{}) {
		c.Send(m.held, nil, c.Pos)
	}
	c.learnFrom(m.marks)
	return nil
}

func unlock(c *call) interp.Value {
	m := interp.StateOf[mutex](c.recv)
	m.marks = c.Now.Steps
	if held := m.held; held != nil && len(held.Buffer) > 0 {
		if w, i := held.Waiter(true); w != nil {
			c.Complete(w, i, nil, true, c.Now)
		} else {
			held.Buffer = nil
		}
	}
	return nil
}

func (c *call) doOnce(o *once, fn interp.Value) interp.Value {
	if o.started {
		c.Join(c.Pos, o.done)
		return o.results
	}
	o.started, o.done = true, &interp.Chan{}
	defer func() { c.Close(o.done) }()
	o.results = c.Apply(fn)
	return o.results
}

func onceFunc(c *call) interp.Value {
	o, fn := &once{}, c.arg(0)
	results := &interp.Cell{}
	return &interp.Native{Holds: []interp.Value{fn, results}, Run: native(func(c *call) interp.Value {
		results.Value = c.doOnce(o, fn)
		return results.Value
	})}
}

func wakeCondition(c *call) interp.Value {
	state := interp.StateOf[conditionVariable](c.recv)
	if state.job = nil; c.busy && c.AtJob() {
		state.job = c.job
	}
	c.Close(state.signalled)
	return nil
}

// atomics models both the functions, such as StoreInt32, and the types' methods.
func atomics(c *call, name string) (interp.Value, bool) {
	args, t := c.args, c.resultType(0)
	var target *interp.Cell
	switch typeName, method, isMethod := strings.Cut(name, "."); {
	case isMethod:
		name = method
		if t == interp.NoType || strings.HasPrefix(name, "C") {
			t = c.paramType(0)
		}
		if typeName == "Pointer" {
			t = interp.AnyType
		}
		target = c.FieldOf(&interp.Cell{Value: c.recv}, "v", t)
	case strings.HasPrefix(name, "New"):
		s := &interp.Struct{Type: t.Elem}
		s.Set("v", c.arg(0))
		return &interp.Cell{Value: s}, t.Elem != nil
	case len(args) > 0:
		target, args = interp.Deref(args[0], interp.IntType), args[1:]
	default:
		return nil, false
	}
	c.BlindOps++
	old := c.Load(target)
	c.learnFrom(c.atomicMarks[target])
	if c.Signalled {
		c.atomicMarks[target] = c.Now.Steps
	}
	operand := slices.Concat(args, []interp.Value{interp.Int(1)})
	switch op := func(prefixes ...string) bool {
		return strings.HasPrefix(name, prefixes[0]) || strings.HasPrefix(name, prefixes[len(prefixes)-1])
	}; {
	case op("Load"):
		return old, true
	case op("Store", "Swap"):
		c.Store(target, operand[0])
		return old, true
	case op("Add", "Inc"):
		c.Store(target, interp.Binary(token.ADD, old, operand[0]))
	case op("Sub", "Dec"):
		c.Store(target, interp.Binary(token.SUB, old, operand[0]))
	case op("CompareAndSwap", "CAS") && len(args) == 2:
		if same, known := interp.TruthOf(interp.Equal(old, args[0])); known && !same {
			return interp.Bool(false), true
		}
		c.Store(target, args[1])
		return interp.Bool(true), true
	default:
		c.Store(target, interp.NewUnknown(&ir.Type{Kind: t.Kind}))
	}
	return target.Value, true
}
