package rehearse

import (
	"go/token"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A group is a sync.WaitGroup, or one of the groups of a library.
type group struct {
	count int64
	// empty is closed when the count comes down to nothing.
	empty *channel
	// left is the merged time of those that have left it.
	left stamp
	// used is true once it has had a member, and lost if its count is not to be trusted.
	used, lost bool
	// working is true if a member may have been at work when the signal came.
	working bool
	// err is its first error, and ctx what that cancels.
	err value
	ctx *contextValue
}

func (gr *group) loseCount() {
	gr.lost = true
	if gr.empty != nil {
		gr.empty.foreign = true
	}
}

func (gr *group) add(n int64) {
	if gr.count <= 0 {
		gr.count, gr.empty = 0, &channel{foreign: gr.lost}
	}
	gr.count += n
	gr.used = true
}

func (g *goroutine) leave(gr *group) {
	gr.working = gr.working || g.signalled && g.early && !g.serves && g.workLoop != nil
	gr.left = gr.left.merge(g.now)
	if gr.count--; gr.count == 0 {
		g.closeAt(gr.empty, gr.left)
	}
}

// wait joins the group. Members that are at work, or that only requests start, take a time that is not known.
func (c *call) wait(gr *group) {
	if gr.count > 0 {
		c.joining = true
		c.await(&wait{pos: c.Pos, ops: receiving(gr.empty), name: c.Text})
		c.joining = false
	}
	c.now = c.now.merge(gr.left)
	if c.signalled && c.scenario.Request != Brief && (gr.working || !gr.used) {
		s := c.begin(c.Site, shutdown.Unknown, false)
		t, ended := c.channelTimer(endless, Site{}, span{unknown: true})
		t.early = false
		c.join(c.Pos, ended)
		c.end(s)
	}
}

// goIn starts fn as a member of the group.
func (c *call) goIn(gr *group, fn value, args ...value) {
	gr.add(1)
	site := c.Site
	c.spawn(site, func(g *goroutine) {
		if err := last(g.apply(fn, args...)); gr.err == nil && isError(err) {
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
	held *channel
	// badges are the steps of those that have held it.
	badges []*step
}

type once struct {
	started bool
	done    *channel
	results value
}

type conditionVariable struct{ signalled *channel }

func init() {
	register("sync", models{
		"WaitGroup.Add": func(c *call) value {
			gr := stateOf[group](c.recv)
			n, known := plain(c.arg(0)).(scalar)
			switch {
			case !known:
				// Too many is the safe side: the wait is then released once nothing else can run.
				gr.add(maxListLength)
				gr.loseCount()
			case n.n < 0:
				gr.count += n.n + 1
				c.leave(gr)
			default:
				gr.add(n.n)
			}
			return nil
		},
		"WaitGroup.Done": func(c *call) value {
			c.leave(stateOf[group](c.recv))
			return nil
		},
		"WaitGroup.Go":   groupGo,
		"WaitGroup.Wait": waitGroupWait,

		"Mutex.Lock": lock, "Mutex.Unlock": unlock, "RWMutex.Lock": lock, "RWMutex.Unlock": unlock,
		"RWMutex.RLock": func(c *call) value {
			if held := stateOf[mutex](c.recv).held; held != nil && len(held.buffer) > 0 {
				lock(c)
				unlock(c)
			}
			return nil
		},
		"RWMutex.RUnlock": nothing,

		"Once.Do":  func(c *call) value { return c.doOnce(stateOf[once](c.recv), c.arg(0)) },
		"OnceFunc": onceFunc, "OnceValue": onceFunc, "OnceValues": onceFunc,

		// A condition's waiter tests again when it wakes, so it can be woken as a parked loop is.
		"Cond.Wait": func(c *call) value {
			locker := structOf(c.recv).get("L")
			c.callMethod(locker, "Unlock", c.Pos)
			state := stateOf[conditionVariable](c.recv)
			if state.signalled == nil || state.signalled.closed {
				state.signalled = &channel{foreign: true}
			}
			c.receive(state.signalled, noType, c.Pos)
			c.callMethod(locker, "Lock", c.Pos)
			return nil
		},
		"Cond.Signal": wakeCondition, "Cond.Broadcast": wakeCondition,
		"NewCond": func(c *call) value {
			s := &structure{typ: structType("sync.Cond")}
			s.set("L", c.arg(0))
			return &cell{v: s}
		},

		"Map.Store": func(c *call) value {
			entry, _ := c.mapEntry(c.arg(0), true)
			c.store(entry, c.arg(1))
			return nil
		},
		"Map.Load": func(c *call) value {
			entry, found := c.mapEntry(c.arg(0), false)
			return tuple{c.load(entry), found}
		},
		"Map.Delete": func(c *call) value {
			c.delete(stateOf[table](c.recv), c.arg(0))
			return nil
		},
		"Map.Range": func(c *call) value {
			t := stateOf[table](c.recv)
			cells := slices.Clone(t.cells)
			for i, key := range slices.Clone(t.keys) {
				c.apply(c.arg(0), key, cells[i].v)
			}
			return nil
		},
	})
	byPackage["sync/atomic"] = atomics
	byPackage["go.uber.org/atomic"] = atomics
}

func nothing(*call) value { return nil }

func (c *call) mapEntry(key value, add bool) (*cell, value) {
	t := stateOf[table](c.recv)
	t.open = true
	return c.goroutine.entry(t, key, anyType, add)
}

func groupGo(c *call) value {
	c.goIn(stateOf[group](c.recv), c.arg(0))
	return c.shaped(boolean(true))
}

func waitGroupWait(c *call) value {
	c.wait(stateOf[group](c.recv))
	return c.results()
}

func lock(c *call) value {
	m := stateOf[mutex](c.recv)
	if m.held == nil {
		// It is foreign so that a lock that a guess left held cannot pass for a hang.
		m.held = &channel{room: 1, foreign: true}
	}
	if !c.offer(m.held, nil, stamp{}) {
		c.send(m.held, nil, c.Pos)
	}
	c.learnFrom(m.badges)
	return nil
}

func unlock(c *call) value {
	m := stateOf[mutex](c.recv)
	m.badges = c.now.steps
	if held := m.held; held != nil && len(held.buffer) > 0 {
		if w, i := held.waiter(true); w != nil {
			c.complete(w, i, nil, true, c.now)
		} else {
			held.buffer = nil
		}
	}
	return nil
}

func (c *call) doOnce(o *once, fn value) value {
	if o.started {
		c.join(c.Pos, o.done)
		return o.results
	}
	o.started, o.done = true, &channel{}
	defer func() { c.close(o.done) }()
	o.results = c.apply(fn)
	return o.results
}

func onceFunc(c *call) value {
	o, fn := &once{}, c.arg(0)
	results := &cell{}
	return &native{holds: []value{fn, results}, run: func(c *call) value {
		results.v = c.doOnce(o, fn)
		return results.v
	}}
}

func wakeCondition(c *call) value {
	c.close(stateOf[conditionVariable](c.recv).signalled)
	return nil
}

// atomics models both the functions, such as StoreInt32, and the types' methods.
func atomics(c *call, name string) (value, bool) {
	args, t := c.args, c.resultType(0)
	var target *cell
	switch typeName, method, isMethod := strings.Cut(name, "."); {
	case isMethod:
		name = method
		if t == noType || strings.HasPrefix(name, "C") {
			t = c.paramType(0)
		}
		if typeName == "Pointer" {
			t = anyType
		}
		target = c.fieldOf(&cell{v: c.recv}, "v", t)
	case strings.HasPrefix(name, "New"):
		s := &structure{typ: t.Elem}
		s.set("v", c.arg(0))
		return &cell{v: s}, t.Elem != nil
	case len(args) > 0:
		target, args = deref(args[0], intType), args[1:]
	default:
		return nil, false
	}
	c.blind++
	old := c.load(target)
	c.learnFrom(c.badges[target])
	if c.signalled {
		c.badges[target] = c.now.steps
	}
	operand := slices.Concat(args, []value{integer(1)})
	switch op := func(prefixes ...string) bool {
		return strings.HasPrefix(name, prefixes[0]) || strings.HasPrefix(name, prefixes[len(prefixes)-1])
	}; {
	case op("Load"):
		return old, true
	case op("Store", "Swap"):
		c.store(target, operand[0])
		return old, true
	case op("Add", "Inc"):
		c.store(target, binary(token.ADD, old, operand[0]))
	case op("Sub", "Dec"):
		c.store(target, binary(token.SUB, old, operand[0]))
	case op("CompareAndSwap", "CAS") && len(args) == 2:
		if same, known := truthOf(equal(old, args[0])); known && !same {
			return boolean(false), true
		}
		c.store(target, args[1])
		return boolean(true), true
	default:
		c.store(target, newUnknown(&ir.Type{Kind: t.Kind}))
	}
	return target.v, true
}
