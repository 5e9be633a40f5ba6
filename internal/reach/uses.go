package reach

import (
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
	// In is the declared function around it, and Inner the innermost one.
	In, Inner *ir.Func
	Deferred  bool
}

// UsesIn lists the uses in fn and its function literals, harmless calls apart.
func (p *Program) UsesIn(fn *ir.Func) []Use {
	var uses []Use
	calls, deferred := map[ir.Expr]*ir.Call{}, map[ir.Expr]bool{}
	var scan func(inner *ir.Func)
	scan = func(inner *ir.Func) {
		add := func(e ir.Expr, ref *ir.Ref) {
			if entry := p.Entry(e); entry.Role != known.NoRole && entry.Role != known.Harmless {
				uses = append(uses, Use{Entry: entry, Ref: ref, Call: calls[e], In: fn, Inner: inner, Deferred: deferred[calls[e]]})
			}
		}
		ir.Inspect(inner.Body, func(n ir.Node) bool {
			switch n := n.(type) {
			case *ir.Defer:
				deferred[n.Call] = true
			case *ir.Call:
				calls[n.Fun] = n
			case *ir.FuncRef:
				add(n, &n.Ref)
			case *ir.MethodRef:
				add(n, &n.Ref)
			case *ir.Closure:
				scan(n.Func)
				return false
			}
			return true
		})
	}
	scan(fn)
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
		ir.Inspect(use.Inner.Body, func(n ir.Node) bool {
			if call, ok := n.(*ir.Call); ok {
				name := BareName(call.Text)
				writes = writes || strings.HasPrefix(name, "Write") || strings.HasPrefix(name, "Fprint") || name == "Encode" || name == "Copy"
			}
			_, isLiteral := n.(*ir.Closure)
			return !writes && !isLiteral
		})
	}
	return writes
}
