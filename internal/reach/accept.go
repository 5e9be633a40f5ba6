package reach

import (
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
)

// acceptsInLoop reports whether a loop of the user's takes connections from a listener, as a server does.
// One that returns its connection only retries.
func acceptsInLoop(loop *ir.For) bool {
	return loop.Post == nil && !loop.Pos.InDependency() && Accepts(loop.Body)
}

// Accepts reports whether a loop's body takes a connection from a listener, and goes on to the next.
// One that returns its connection only retries, and one that may end with a client's answer waits for that client.
func Accepts(body *ir.Block) bool {
	accepts, returns := false, false
	ir.Inspect(body, func(n ir.Node) bool {
		switch n := n.(type) {
		case *ir.MethodRef:
			accepts = accepts || strings.HasPrefix(n.Func, "net.") && strings.HasPrefix(n.Name, "Accept")
		case *ir.Return:
			returns = returns || len(n.Values) > 1
		case *ir.For, *ir.Closure:
			return false
		}
		return true
	})
	return accepts && !returns && !endsByAnswer(body)
}

// endsByAnswer reports whether a loop that starts no goroutine may leave after a call that follows its Accept.
func endsByAnswer(body *ir.Block) bool {
	accepted, handled, leaves := false, false, false
	for _, s := range body.List {
		switch s := s.(type) {
		case *ir.Go:
			return false
		case *ir.Assign:
			for _, right := range s.Right {
				if call, ok := right.(*ir.Call); ok {
					handled, accepted = accepted, accepted || strings.HasPrefix(ir.BareName(call.Text), "Accept")
				}
			}
		case *ir.If:
			leaves = leaves || handled && CanLeave(s.Then)
		}
	}
	return leaves
}
