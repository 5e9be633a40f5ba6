package reach

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// Work is a set of things that code may do for a request or a job, itself or through what it calls.
type Work uint16

// The kinds of work.
const (
	// Stores writes to a pool, a producer, a file or another service.
	Stores Work = 1 << iota
	Spawns
	// Queues sends on a channel, or signals a condition.
	Queues
	// Buffers appends to a slice under a lock.
	Buffers
	// Blocks waits on a channel, a timer or a connection.
	Blocks
	// Flushes sends a part of a response.
	Flushes
	SwapsContext
	// Forwards calls the next handler, and CallsValues a function value. The latter is not passed on to callers.
	Forwards
	CallsValues
	// RunsChild starts a process, or replaces this one.
	RunsChild
)

// Has reports whether w includes any of some.
func (w Work) Has(some Work) bool { return w&some != 0 }

var activityWork = map[known.Activity]Work{
	known.Stores: Stores, known.Fetches: Stores, known.Invokes: Stores, known.OpensFile: Stores, known.Queries: Stores,
	known.Hijacks: Blocks, known.Flushes: Blocks | Flushes, known.SwapsContext: SwapsContext, known.Forwards: Forwards,
	known.Spawns: Spawns, known.RunsChild: RunsChild,
}

// workIndex is what a program knows of the work in its code.
type workIndex struct {
	// IsServerBinary reports whether a main package of that name, in the same repository, serves. It may be nil.
	IsServerBinary func(name string) bool

	funcWork map[*ir.Func]Work
	nodeWork map[ir.Node]Work
}

// WorkOf returns what a call of fn may do.
func (p *Program) WorkOf(fn *ir.Func) Work { return p.WorkIn(fn.Body) }

// WorkIn returns what a statement or an expression may do.
func (p *Program) WorkIn(n ir.Node) Work {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.nodeWork == nil {
		p.funcWork, p.nodeWork = map[*ir.Func]Work{}, map[ir.Node]Work{}
	}
	work, ok := p.nodeWork[n]
	if !ok {
		work = p.ownWork(n)
		for _, callee := range p.scan(n).callees {
			work |= p.settleWork(callee) &^ CallsValues
		}
		p.nodeWork[n] = work
	}
	return work
}

// settleWork works out the work of fn and of all that it leads to, by passing it from callees to callers until none is new.
func (p *Program) settleWork(fn *ir.Func) Work {
	if work, ok := p.funcWork[fn]; ok {
		return work
	}
	fresh := p.closure([]*ir.Func{fn}, func(f *ir.Func) bool {
		_, settled := p.funcWork[f]
		return !settled && !f.Pos.InDependency()
	})
	for _, f := range fresh {
		p.funcWork[f] = p.ownWork(f.Body)
	}
	for changed := true; changed; {
		changed = false
		for _, f := range slices.Backward(fresh) {
			work := p.funcWork[f]
			for _, callee := range p.body(f).callees {
				work |= p.funcWork[callee]
			}
			changed = changed || work != p.funcWork[f]
			p.funcWork[f] = work
		}
	}
	return p.funcWork[fn]
}

func (p *Program) ownWork(root ir.Node) Work {
	var work Work
	locks, appends := false, false
	ir.Inspect(root, func(n ir.Node) bool {
		switch n := n.(type) {
		case *ir.Builtin:
			appends = appends || n.Name == "append"
		case *ir.FuncRef:
			work |= p.refWork(n, n.Name)
		case *ir.MethodRef:
			work |= p.refWork(n, n.Func)
			if n.Dynamic && methodEffects[n.Name].Has(Writes) {
				work |= Stores
			}
			if n.Dynamic && n.Name == "Recv" {
				work |= Blocks
			}
			if n.Dynamic && n.Name == "Flush" {
				work |= Blocks | Flushes
			}
			locks = locks || n.Name == "Lock"
			if n.Func == "sync.Cond.Signal" || n.Func == "sync.Cond.Broadcast" {
				work |= Queues
			}
			if n.Name == "ServeHTTP" {
				work |= Forwards
			}
		case *ir.Call:
			switch n.Fun.(type) {
			case *ir.Local, *ir.FieldRef:
				work |= CallsValues
				if len(n.Sig.Params) == 2 && n.Sig.Params[0].IsContext() && n.Sig.Params[1].Kind == ir.Interface {
					// So an interceptor calls its handler.
					work |= SwapsContext
				}
			}
		case *ir.Go:
			work |= Spawns
		case *ir.Send:
			work |= Queues
		case *ir.Recv:
			work |= Blocks
		case *ir.Range:
			if n.Over == ir.Chan {
				work |= Blocks
			}
		case *ir.Select:
			if n.Default == nil {
				work |= Blocks
			}
			if slices.ContainsFunc(n.Clauses, func(c *ir.Clause) bool { return c.Value != nil }) {
				work |= Queues
			}
		}
		return true
	})
	if locks && appends {
		work |= Buffers
	}
	return work
}

func (p *Program) refWork(ref ir.Expr, name string) Work {
	switch effects := EffectsOf(p.Entry(ref)); {
	case effects.Has(Writes):
		return Stores
	case effects.Has(Waits):
		return Blocks
	case name == "os.File.Write" || name == "os.File.WriteString":
		return Stores
	}
	return activityWork[known.ActivityOf(name)]
}
