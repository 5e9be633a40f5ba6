package reach

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// A Use is a place where the user's code names a call that is in the table.
type Use struct {
	Entry known.Call
	Ref   *ir.Ref
	// Call is nil where the function is only taken as a value.
	Call *ir.Call
	// In is the declared function around it. Around starts with In, and goes on with the literals that it lies in.
	In       *ir.Func
	Around   []*ir.Func
	Deferred bool
}

// UsesIn lists the uses in fn and its function literals, harmless calls apart.
func (p *Program) UsesIn(fn *ir.Func) []Use {
	var uses []Use
	// The walk comes to a call right after its defer, and to the callee right after the call.
	var latest *ir.Call
	var deferred ir.Expr
	var scan func(around []*ir.Func)
	scan = func(around []*ir.Func) {
		add := func(e ir.Expr, ref *ir.Ref) {
			if entry := p.Entry(e); entry.Role != known.NoRole && entry.Role != known.Harmless {
				use := Use{Entry: entry, Ref: ref, In: fn, Around: around}
				if latest != nil && latest.Fun == e {
					use.Call, use.Deferred = latest, latest == deferred
				}
				uses = append(uses, use)
			}
		}
		ir.Inspect(around[len(around)-1].Body, func(n ir.Node) bool {
			switch n := n.(type) {
			case *ir.Defer:
				deferred = n.Call
			case *ir.Call:
				latest = n
			case *ir.FuncRef:
				add(n, &n.Ref)
			case *ir.MethodRef:
				add(n, &n.Ref)
			case *ir.Closure:
				scan(append(slices.Clip(around), n.Func))
				return false
			}
			return true
		})
	}
	scan([]*ir.Func{fn})
	return uses
}

// AllUses lists the uses in the whole program.
func (p *Program) AllUses() []Use {
	p.usesOnce.Do(func() {
		for _, pkg := range p.Packages {
			p.uses = append(p.uses, p.UsesIn(pkg.Init)...)
			for _, fn := range pkg.Funcs {
				p.uses = append(p.uses, p.UsesIn(fn)...)
			}
		}
	})
	return p.uses
}

// Uses reports whether the program has a call of that role on that kind of resource.
func (p *Program) Uses(role known.Role, kind *known.Resource) bool {
	for _, use := range p.AllUses() {
		if use.Entry.Role == role && use.Entry.Resource == kind {
			return true
		}
	}
	return false
}

// FlushesAsItWrites reports whether some function both writes and, without putting it off, flushes a buffered writer.
func (p *Program) FlushesAsItWrites() bool {
	writes := false
	for _, use := range p.AllUses() {
		if use.Entry.Role != known.Close || use.Entry.Pattern != "Writer.Flush" || use.Deferred {
			continue
		}
		// A literal of one statement only hands the flush to a helper.
		around := use.Around
		for len(around) > 1 && len(around[len(around)-1].Body.List) == 1 {
			around = around[:len(around)-1]
		}
		ir.Inspect(around[len(around)-1].Body, func(n ir.Node) bool {
			if call, ok := n.(*ir.Call); ok {
				name := ir.BareName(call.Text)
				writes = writes || strings.HasPrefix(name, "Write") || strings.HasPrefix(name, "Fprint") || name == "Encode" || name == "Copy"
			}
			switch n := n.(type) {
			case *ir.Defer, *ir.Go:
				return false
			case *ir.Closure:
				return len(n.Func.Body.List) == 1
			}
			return !writes
		})
	}
	return writes
}

// MayStart reports whether main may lead to a server or a subscription, or any of the user's code names one.
func (p *Program) MayStart() bool {
	p.startsOnce.Do(func() {
		p.mayServe = p.Main() == nil || p.Effects(p.Main()).Has(Starts) || len(p.Subscribing()) > 0 ||
			slices.ContainsFunc(p.AllUses(), func(use Use) bool { return EffectsOf(use.Entry).Has(Starts) })
	})
	return p.mayServe
}
