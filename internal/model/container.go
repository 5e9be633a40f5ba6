package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// useAsContainer follows a function that leads to a server through a library's tree or cache, which is not read:
// a method that takes a name and a value of any type keeps it, and one that takes a name and returns any type finds it.
func (c *call) useAsContainer(container *interp.Unknown) (interp.Value, bool) {
	if container == nil || len(c.args) == 0 || c.paramType(0).Kind != ir.String || c.entry.Role != known.NoRole {
		return nil, false
	}
	isAny := func(t *ir.Type) bool { return t.Kind == ir.Interface && len(t.Methods) == 0 }
	state := unknownStateOf(container)
	switch {
	case len(c.args) == 2 && isAny(c.paramType(1)) && isFunc(c.arg(1)) && (state.entries != nil || c.LeadsToServer(c.arg(1))):
		if state.entries == nil {
			state.entries = &interp.Map{Open: true}
		}
		entry, _ := c.Entry(state.entries, c.arg(0), interp.AnyType, true)
		entry.Value = c.arg(1)
		c.noteUnseen("a function that leads to a server is kept by " + c.Text + ", and is not seen to be called")
		return c.results(), true
	case len(c.args) == 1 && slices.ContainsFunc(c.sig.Results, isAny) && state.entries != nil:
		entry, found := c.Entry(state.entries, c.arg(0), interp.AnyType, false)
		results := make(interp.Tuple, len(c.sig.Results))
		for i, t := range c.sig.Results {
			switch {
			case isAny(t):
				results[i] = entry.Value
			case t.Kind == ir.Bool:
				results[i] = found
			case t.Kind == ir.String:
				results[i] = c.arg(0)
			default:
				results[i] = interp.Zero(t)
			}
		}
		return results.Result(), true
	}
	return nil, false
}
