package reach

import (
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
)

// workIndex is what a program knows of the work in its code.
type workIndex struct {
	// IsServerBinary reports whether a main package of that name, in the same repository, serves. It may be nil.
	IsServerBinary func(name string) bool
}

// acceptsInLoop reports whether a loop takes connections from a listener and starts goroutines, as a server does.
func acceptsInLoop(loop *ir.For) bool {
	accepts, spawns := false, false
	ir.Inspect(loop.Body, func(n ir.Node) bool {
		switch n := n.(type) {
		case *ir.MethodRef:
			accepts = accepts || strings.HasPrefix(n.Func, "net.") && strings.HasPrefix(n.Name, "Accept")
			spawns = spawns || n.Name == "Go"
		case *ir.Go:
			spawns = true
		case *ir.For, *ir.Closure:
			return false
		}
		return true
	})
	return accepts && spawns
}
