package gocheck

import (
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// calls are a program's uses of libraries.
type calls struct {
	all, reachable []timeline.Call
	// uses are the reachable ones again, with their code.
	uses []reach.Use
}

func callsIn(code *reach.Program) calls {
	roots := []*ir.Func{code.Main()}
	for _, pkg := range code.Packages {
		roots = append(roots, pkg.Init)
	}
	var uses []reach.Use
	for _, fn := range code.Reachable(roots...) {
		uses = append(uses, code.UsesIn(fn)...)
	}
	return calls{callsOf(code.AllUses()), callsOf(uses), uses}
}

// callsOf describes the uses of libraries to the rules.
func callsOf(uses []reach.Use) []timeline.Call {
	calls := make([]timeline.Call, len(uses))
	for i, use := range uses {
		calls[i] = timeline.Call{
			Site:  timeline.Site{Pos: use.Ref.Pos, Text: use.Ref.Text, In: use.In.Name},
			Entry: use.Entry, Called: use.Call != nil, Deferred: use.Deferred,
			InHandler:  slices.ContainsFunc(use.Around, reach.IsHandler),
			Background: use.Call != nil && takesBackground(use.Call),
			Signals:    signalsOf(use),
		}
	}
	return calls
}

// signalsOf returns the signals that a subscription names as constants.
func signalsOf(use reach.Use) []shutdown.Signal {
	if use.Call == nil || use.Entry.Role != known.Notify {
		return nil
	}
	var signals []shutdown.Signal
	for _, arg := range use.Call.Args {
		if boxed, ok := arg.(*ir.Box); ok && boxed.Type.Name == "syscall.Signal" {
			if number, ok := boxed.X.(*ir.Const); ok {
				signals = append(signals, shutdown.Signal(number.Int))
			}
		} else if global, ok := arg.(*ir.Global); ok && global.Name == "os.Kill" {
			signals = append(signals, shutdown.SIGKILL)
		}
	}
	return signals
}

func takesBackground(call *ir.Call) bool {
	if len(call.Args) == 0 {
		return false
	}
	inner, ok := call.Args[0].(*ir.Call)
	if !ok {
		return false
	}
	fn, ok := inner.Fun.(*ir.FuncRef)
	return ok && (fn.Name == "context.Background" || fn.Name == "context.TODO")
}
