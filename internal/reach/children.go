package reach

import (
	"cmp"
	"path"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// LifetimeOf judges a command by the base name of its binary and its arguments.
func (p *Program) LifetimeOf(name string, args []string) known.Lifetime {
	lifetime := known.LifetimeOf(name, args)
	if lifetime != known.Brief && name != "" && p.IsServerBinary != nil && p.IsServerBinary(name) {
		return known.KnownServer
	}
	return lifetime
}

// runsServer reports whether a call describes a command that is known to serve.
func (p *Program) runsServer(call *ir.Call) bool {
	if fn, ok := call.Fun.(*ir.FuncRef); !ok || fn.Name != "os/exec.Command" && fn.Name != "os/exec.CommandContext" {
		return false
	}
	var words []string
	for _, arg := range call.Args[min(max(len(call.Sig.Params)-2, 0), len(call.Args)):] {
		word, _ := arg.(*ir.Const)
		words = append(words, cmp.Or(word, &ir.Const{}).Text)
	}
	words = known.CommandWords(words)
	return len(words) > 0 && words[0] != "" && p.LifetimeOf(path.Base(words[0]), words[1:]) == known.KnownServer
}
