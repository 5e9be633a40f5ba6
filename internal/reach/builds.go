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
func (p *Program) Builds(fn *ir.Func) bool { return p.buildsAt(fn.Body, maxBuildDepth) }

// BuildsIn is the same for a block that may call such a function.
func (p *Program) BuildsIn(block *ir.Block) bool { return p.buildsAt(block, maxBuildDepth+1) }

func (p *Program) buildsAt(block *ir.Block, depth int) bool {
	type question struct {
		block *ir.Block
		depth int
	}
	answer, ok := p.builds.Load(question{block, depth})
	if !ok {
		answer = p.buildsWithin(block, depth)
		p.builds.Store(question{block, depth}, answer)
	}
	return answer == true
}

func (p *Program) buildsWithin(block *ir.Block, depth int) bool {
	found := false
	ir.Inspect(block, func(n ir.Node) bool {
		switch n := n.(type) {
		case *ir.StructLit:
			decl := p.types[n.Type.Name]
			if decl == nil && p.DependencyOf(n.Type.Name).Capable() {
				decl = p.SourceType(n.Type.Name)
			}
			found = found || p.Table.ServerType(n.Type.Name) != nil || decl != nil && slices.ContainsFunc(decl.Methods, p.starts)
		case *ir.Call:
			found = found || len(n.Sig.Results) > 0 && p.Table.ServerType(n.Sig.Results[0].Named()) != nil
		case *ir.FuncRef:
			if helper := cmp.Or(p.funcs[n.Name], p.callee(n.Name, finding.Position{})); helper != nil && depth > 0 && len(helper.Sig.Results) > 0 {
				found = found || p.buildsAt(helper.Body, depth-1)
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
