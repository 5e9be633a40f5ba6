package reach

import "github.com/gracelint/gracelint/internal/ir"

// Far is the distance of code that serves only through many calls, or not at all.
const Far = 5

// Distance returns how many calls lie between fn and one that serves. In a large program nearly everything
// may lead to a server, by way of some interface, and this tells what does so for a purpose.
func (p *Program) Distance(fn *ir.Func) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen, level := map[*ir.Func]bool{fn: true}, []*ir.Func{fn}
	for distance := range Far {
		var next []*ir.Func
		for _, f := range level {
			if p.body(f).Effects.Has(Serves) {
				return distance
			}
			for _, callee := range p.body(f).callees {
				if !seen[callee] && p.transitive(callee).Has(Serves) {
					seen[callee], next = true, append(next, callee)
				}
			}
		}
		level = next
	}
	return Far
}

// TypeDistance returns the least distance of a type's methods.
func (p *Program) TypeDistance(t *ir.Type) int {
	least := Far
	if decl := p.types[t.Named()]; decl != nil {
		for _, method := range decl.Methods {
			if fn := p.funcs[method.Func]; fn != nil && p.Effects(fn).Has(Serves) {
				least = min(least, p.Distance(fn))
			}
		}
	}
	return least
}

// MakerDistance returns the least distance of fn, and of the types that it makes.
func (p *Program) MakerDistance(fn *ir.Func) int {
	least := p.Distance(fn)
	ir.Inspect(fn.Body, func(n ir.Node) bool {
		if literal, ok := n.(*ir.StructLit); ok {
			least = min(least, p.TypeDistance(literal.Type))
		} else if call, ok := n.(*ir.Call); ok && len(call.Sig.Results) > 0 {
			least = min(least, p.TypeDistance(call.Sig.Results[0]))
		}
		return least > 0
	})
	return least
}
