package reach

import (
	"cmp"
	"go/token"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// An Ending is how a list of statements must end.
type Ending int

// The endings.
const (
	// FallsThrough goes on to the next statement, on some path.
	FallsThrough Ending = iota
	Continues
	// Breaks leaves a loop, a switch or a select, or jumps.
	Breaks
	// Returns returns nothing, or no error.
	Returns
	// Fails exits, panics or returns a new error.
	Fails
)

// Helpers that only exit are found through this many calls.
const maxExitDepth = 4

// Ending returns how the statements must end. They are the rest of a block.
func (p *Program) Ending(list []ir.Stmt) Ending {
	if len(list) == 0 {
		return FallsThrough
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	ending, ok := p.endings[list[0]]
	if !ok {
		ending = p.ending(list, 0)
		p.endings[list[0]] = ending
	}
	return ending
}

func (p *Program) ending(list []ir.Stmt, depth int) Ending {
	mayLeave := false
	for i, s := range list {
		switch ending := p.stmtEnding(s, depth); {
		case ending == Fails && mayLeave:
			return Returns
		case ending != FallsThrough:
			return ending
		}
		mayLeave = mayLeave || i+1 < len(list) && p.maySucceed(s, depth)
	}
	return FallsThrough
}

func (p *Program) stmtEnding(s ir.Stmt, depth int) Ending {
	switch s := s.(type) {
	case *ir.Return:
		if p.returnsNewError(s, depth) {
			return Fails
		}
		return Returns
	case *ir.Branch:
		if s.Op == token.CONTINUE {
			return Continues
		}
		return Breaks
	case *ir.If:
		return min(p.ending(s.Then.List, depth), p.ending(s.Else.List, depth))
	case *ir.Do:
		if p.mustExit(s.X, depth) {
			return Fails
		}
	}
	return FallsThrough
}

// maySucceed reports whether s holds a return that is no failure.
func (p *Program) maySucceed(s ir.Stmt, depth int) bool {
	found := false
	ir.Inspect(s, func(n ir.Node) bool {
		if ret, ok := n.(*ir.Return); ok && !p.returnsNewError(ret, depth) {
			found = true
		}
		_, isExpr := n.(ir.Expr)
		return !found && !isExpr
	})
	return found
}

func (p *Program) mustExit(e ir.Expr, depth int) bool {
	switch e := e.(type) {
	case *ir.Builtin:
		return e.Name == "panic"
	case *ir.Call:
		if role := p.Entry(e.Fun).Role; role == known.Exit || role == known.Panic || role == known.ExitChain {
			return true
		}
		var fn *ir.Func
		switch fun := e.Fun.(type) {
		case *ir.FuncRef:
			fn = p.funcs[fun.Name]
		case *ir.MethodRef:
			fn = p.funcs[fun.Func]
			if chained, ok := fun.X.(*ir.Call); ok && fn == nil && p.mustExit(chained, depth) {
				return true
			}
		}
		if fn == nil {
			return LooksFatal(e)
		}
		return depth < maxExitDepth && len(fn.Sig.Results) == 0 && p.ending(fn.Body.List, depth+1) == Fails
	}
	return false
}

var errorMakers = []string{"New", "Errorf", "Error", "Wrap", "Wrapf", "WithMessage", "WithMessagef", "WithStack", "Exit"}

func makesError(call *ir.Call) bool {
	return len(call.Sig.Results) == 1 && slices.Contains(errorMakers, ir.BareName(call.Text))
}

// KeepsNewError reports whether a block ends by putting a new error in a variable, or adding one to a list of errors.
func KeepsNewError(block *ir.Block) bool {
	assign, ok := block.List[len(block.List)-1].(*ir.Assign)
	if !ok || len(assign.Right) != 1 {
		return false
	}
	switch kept := assign.Right[0].(type) {
	case *ir.Call:
		return makesError(kept) && kept.Sig.Results[0].IsError()
	case *ir.Builtin:
		return kept.Name == "append" && !kept.Spread && kept.Type.Elem != nil && kept.Type.Elem.IsError()
	}
	return false
}

// onlyFails reports whether a call is that of a function whose code returns nothing but new errors.
func (p *Program) onlyFails(call *ir.Call, depth int) bool {
	ref, ok := call.Fun.(*ir.FuncRef)
	if !ok || len(call.Sig.Results) != 1 || depth >= maxExitDepth {
		return false
	}
	fn := cmp.Or(p.funcs[ref.Name], p.callee(ref.Name, ref.Pos))
	return fn != nil && len(fn.Body.List) == 1 && p.ending(fn.Body.List, depth+1) == Fails
}

func (p *Program) returnsNewError(ret *ir.Return, depth int) bool {
	if !ret.ReturnsError || len(ret.Values) == 0 {
		return false
	}
	switch last := ret.Values[len(ret.Values)-1].(type) {
	case *ir.Call:
		return makesError(last) || p.onlyFails(last, depth)
	case *ir.Global:
		return strings.HasPrefix(strings.ToLower(ir.BareName(last.Name)), "err")
	case *ir.Addr, *ir.StructLit:
		return true
	case *ir.Box:
		return !last.IfNil
	case *ir.Local:
		// "return nil, err" fails; "return v, err" hands on what it got.
		_, isZero := ret.Values[0].(*ir.Zero)
		return isZero
	}
	return false
}

// CanLeave reports whether a loop's body holds any way out of the loop.
func CanLeave(body *ir.Block) bool {
	found := false
	ir.Inspect(body, func(n ir.Node) bool {
		switch n := n.(type) {
		case *ir.Return:
			found = true
		case *ir.Branch:
			found = found || n.Op != token.CONTINUE
		case *ir.Closure:
			return false
		}
		return !found
	})
	return found
}
