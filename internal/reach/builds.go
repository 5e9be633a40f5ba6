package reach

import (
	"cmp"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// A constructor's helpers are looked into this deep.
const maxBuildDepth = 2

// Builds reports whether fn makes a value with a method that serves or subscribes.
func (p *Program) Builds(fn *ir.Func) bool {
	answer, ok := p.builds.Load(fn)
	if !ok {
		answer = p.buildsWithin(fn, maxBuildDepth)
		p.builds.Store(fn, answer)
	}
	return answer == true
}

func (p *Program) buildsWithin(fn *ir.Func, depth int) bool {
	found := false
	ir.Inspect(fn.Body, func(n ir.Node) bool {
		switch n := n.(type) {
		case *ir.StructLit:
			decl := p.types[n.Type.Name]
			if decl == nil && p.DependencyOf(n.Type.Name).Capable() {
				decl = p.SourceType(n.Type.Name)
			}
			found = found || decl != nil && slices.ContainsFunc(decl.Methods, p.starts)
		case *ir.FuncRef:
			if helper := cmp.Or(p.funcs[n.Name], p.callee(n.Name, finding.Position{})); helper != nil && depth > 0 && len(helper.Sig.Results) > 0 {
				found = found || p.buildsWithin(helper, depth-1)
			}
		}
		return !found
	})
	return found
}

func (p *Program) starts(method ir.Selection) bool {
	if fn := cmp.Or(p.funcs[method.Func], p.callee(method.Func, finding.Position{})); fn != nil {
		return p.Effects(fn).Has(Starts)
	}
	return EffectsOf(p.Table.Lookup(method.Func)).Has(Starts)
}
