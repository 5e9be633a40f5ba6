package reach

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// Effects is a set of things that code may do, itself or through what it calls.
type Effects uint32

// The effects.
const (
	// Serves starts a server or a consumer.
	Serves Effects = 1 << iota
	Subscribes
	// NamesSigterm mentions the signal.
	NamesSigterm
	Drains
	// Stops cuts a server off.
	Stops
	Opens
	Closes
	Waits
	Acks
	Writes
	Exits
	// Wakes sends on a channel, closes one, or releases a group.
	Wakes
	// Cancels calls a function value that may cancel a context.
	Cancels
)

// entangled marks code that receives from a channel or calls a function value. It is passed on to callers as the effects are.
const entangled Effects = 1 << 31

// routing marks code that gives a handler to a router. It is passed on in the same way.
const routing Effects = 1 << 30

const marks = entangled | routing

// Starts are the effects that a run is looking for before the signal.
const Starts = Serves | Subscribes

// Has reports whether e includes any of some.
func (e Effects) Has(some Effects) bool { return e&some != 0 }

var roleEffects = map[known.Role]Effects{
	known.Serve: Serves, known.Drain: Drains, known.Stop: Stops,
	known.Open: Opens, known.Close: Closes, known.AsyncClose: Closes, known.Flush: Closes, known.Buffer: Writes,
	known.Exit: Exits, known.ExitChain: Exits, known.Signal: Subscribes, known.Notify: Subscribes, known.Wait: Waits,
	known.Receive: Serves, known.Poll: Serves, known.Deliver: Serves, known.Subscribe: Serves, known.Session: Serves | Acks,
	known.Ack: Acks, known.Write: Writes, known.OwnerRun: Serves, known.OwnerStart: Serves, known.OwnerStop: Drains,
}

// An interface of the user's may stand for a library's server or pool.
var methodEffects = map[string]Effects{
	"ListenAndServe": Serves, "ListenAndServeTLS": Serves, "Serve": Serves,
	"Shutdown": Drains, "GracefulStop": Drains, "Exec": Writes, "ExecContext": Writes,
	"FetchMessage": Serves, "CommitMessages": Acks, "WriteMessages": Writes,
}

// EffectsOf returns the effects of one entry of the table.
func EffectsOf(entry known.Call) Effects {
	if entry.Role == known.OwnerRun && len(entry.Owner.Signals) > 0 {
		return Serves | Subscribes | NamesSigterm
	}
	if entry.Role == known.Signal {
		return Subscribes | NamesSigterm
	}
	return roleEffects[entry.Role]
}

// A Summary is what a piece of code may do.
type Summary struct {
	Effects Effects
	// AddsRoutes is true if it gives a handler to a router.
	AddsRoutes bool
	// Values are the function values that it calls. Only a run knows what those do.
	Values []ir.Expr
	// Methods are those that it calls through an interface that is not the user's. The same holds for them.
	Methods []*ir.MethodRef
}

// A body is what a piece of code does by itself.
type body struct {
	Summary
	callees []*ir.Func
	loops   bool
}

// Effects returns what a call of fn may do. That includes what its function literals may.
func (p *Program) Effects(fn *ir.Func) Effects {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.transitive(fn) &^ marks
}

// MayBeSkipped reports whether a run that has grown long loses only values if it leaves fn out, and gains something by that.
func (p *Program) MayBeSkipped(fn *ir.Func) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.transitive(fn) == 0 && (p.body(fn).loops || len(p.body(fn).callees) > 0)
}

// Summarize returns what a statement or an expression may do.
func (p *Program) Summarize(n ir.Node) Summary {
	p.mu.Lock()
	defer p.mu.Unlock()
	summary, ok := p.blocks[n]
	if !ok {
		b := p.scan(n)
		summary = b.Summary
		for _, callee := range b.callees {
			summary.Effects |= p.transitive(callee)
		}
		summary.AddsRoutes = summary.Effects.Has(routing)
		summary.Effects &^= marks
		p.blocks[n] = summary
	}
	return summary
}

// Reachable returns the user's functions that roots may lead to, and roots themselves.
func (p *Program) Reachable(roots ...*ir.Func) []*ir.Func {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closure(roots, func(fn *ir.Func) bool { return !fn.Pos.InDependency() })
}

func (p *Program) closure(roots []*ir.Func, follow func(*ir.Func) bool) []*ir.Func {
	found := slices.Clone(roots)
	seen := map[*ir.Func]bool{}
	for _, fn := range roots {
		seen[fn] = true
	}
	for i := 0; i < len(found); i++ {
		for _, callee := range p.body(found[i]).callees {
			if !seen[callee] && follow(callee) {
				seen[callee] = true
				found = append(found, callee)
			}
		}
	}
	return found
}

// transitive settles fn and all that it leads to, by passing effects from callees to callers until none is new.
func (p *Program) transitive(fn *ir.Func) Effects {
	if effects, ok := p.effects[fn]; ok {
		return effects
	}
	fresh := p.closure([]*ir.Func{fn}, func(f *ir.Func) bool {
		_, settled := p.effects[f]
		return !settled
	})
	callers := map[*ir.Func][]*ir.Func{}
	for _, f := range fresh {
		b := p.body(f)
		p.effects[f] |= b.Effects
		for _, callee := range b.callees {
			callers[callee] = append(callers[callee], f)
			p.effects[f] |= p.effects[callee]
		}
	}
	for work := fresh; len(work) > 0; {
		f := work[len(work)-1]
		work = work[:len(work)-1]
		for _, caller := range callers[f] {
			if merged := p.effects[caller] | p.effects[f]; merged != p.effects[caller] {
				p.effects[caller] = merged
				work = append(work, caller)
			}
		}
	}
	return p.effects[fn]
}

func (p *Program) body(fn *ir.Func) *body {
	b := p.bodies[fn]
	if b == nil {
		b = p.scan(fn.Body)
		p.bodies[fn] = b
	}
	return b
}

func (p *Program) scan(root ir.Node) *body {
	b := &body{}
	ir.Inspect(root, func(n ir.Node) bool {
		switch n := n.(type) {
		case *ir.FuncRef:
			p.scanName(b, n, n.Name, n.Pos)
		case *ir.MethodRef:
			p.scanMethod(b, n)
		case *ir.Global:
			b.Effects |= EffectsOf(p.Entry(n))
		case *ir.Call:
			p.scanCall(b, n)
		case *ir.StructLit:
			if p.Table.Literal(n.Type.Name) != nil {
				b.Effects |= Opens
			}
		case *ir.Box:
			if c, ok := n.X.(*ir.Const); ok && n.Type.Name == "syscall.Signal" && c.Int == int64(shutdown.SIGTERM) {
				b.Effects |= NamesSigterm
			}
		case *ir.Recv:
			b.Effects |= entangled
		case *ir.Range:
			if b.loops = true; n.Over == ir.Chan {
				b.Effects |= entangled
			}
		case *ir.For:
			b.loops = true
			if acceptsInLoop(n) {
				b.Effects |= Serves
			}
		case *ir.Send:
			b.Effects |= Wakes
		case *ir.Select:
			b.Effects |= entangled
			if slices.ContainsFunc(n.Clauses, func(c *ir.Clause) bool { return c.Value != nil }) {
				b.Effects |= Wakes
			}
		case *ir.Builtin:
			if n.Name == "close" {
				b.Effects |= Wakes
			}
		}
		return true
	})
	return b
}

func (p *Program) scanName(b *body, ref ir.Expr, name string, pos finding.Position) {
	entry, fn := p.Entry(ref), p.funcs[name]
	if fn == nil && entry.Role == known.NoRole {
		fn = p.callee(name, pos)
	}
	if fn != nil && (entry.Role == known.NoRole || entry.Role == known.Harmless) {
		b.callees = append(b.callees, fn)
	} else {
		b.Effects |= EffectsOf(entry)
	}
}

func (p *Program) scanMethod(b *body, ref *ir.MethodRef) {
	p.scanName(b, ref, ref.Func, ref.Pos)
	switch ref.Func {
	case "sync.WaitGroup.Done", "sync.Cond.Signal", "sync.Cond.Broadcast":
		b.Effects |= Wakes
	}
	if !ref.Dynamic {
		return
	}
	if p.IsForeign(ref.On) {
		b.Methods = append(b.Methods, ref)
		if ref.Pos.InDependency() && !p.IsStandard(ref.On.Named()) {
			// A library calls the user's code through its own interface.
			b.callees = append(b.callees, p.implementations(ref, ref.On)...)
		}
		return
	}
	implementations := p.Implementations(ref)
	b.callees = append(b.callees, implementations...)
	if len(implementations) == 0 {
		b.Effects |= methodEffects[ref.Name]
	}
}

func (p *Program) scanCall(b *body, call *ir.Call) {
	switch call.Fun.(type) {
	case *ir.FuncRef, *ir.MethodRef, *ir.Closure:
		if LooksFatal(call) {
			b.Effects |= Exits
		}
		if ref, ok := call.Fun.(*ir.MethodRef); ok && !p.Owns(ref.Func) && slices.ContainsFunc(call.Sig.Params, isHandlerType) {
			b.Effects |= routing
		}
		if p.runsServer(call) {
			b.Effects |= Serves
		}
	default:
		b.Values, b.Effects = append(b.Values, call.Fun), b.Effects|entangled
		sig := call.Sig
		if len(sig.Results) == 0 && (len(sig.Params) == 0 || len(sig.Params) == 1 && sig.Params[0].IsError()) {
			b.Effects |= Cancels
		}
	}
}

// LooksFatal reports whether a call has the shape of a logger's Fatal.
func LooksFatal(call *ir.Call) bool { return IsFatalName(ir.BareName(call.Text), call.Sig) }

// IsFatalName reports whether a function of that name and signature is taken to exit where its code cannot be seen.
func IsFatalName(name string, sig *ir.Signature) bool {
	return strings.HasPrefix(name, "Fatal") && !strings.Contains(name, "If") && !strings.Contains(name, "On") && len(sig.Results) == 0
}
