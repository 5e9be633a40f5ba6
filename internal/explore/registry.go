package explore

import (
	"slices"
	"strconv"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/reach"
)

// lookup guesses which entry a key that is not known finds, and returns -1 for none.
func (g *goroutine) lookup(t *interp.Map, key interp.Value) int {
	i := g.guessEntry(t, key)
	if i >= 0 {
		return i
	}
	// The entry that was meant may have been a step of the shutdown.
	g.Spend(len(t.Keys))
	if g.Signalled && (g.Potential(t).Has(model.Acting) || holdsChannel(t)) {
		g.Now.Guessed, g.Uncertain = true, true
	}
	return -1
}

func holdsChannel(v interp.Value) (holds bool) {
	interp.Search(v, func(v interp.Value) bool {
		_, holds = v.(*interp.Chan)
		return holds
	})
	return holds
}

// guessEntry picks from a registry or a table of commands, looked up by an unknown key, an entry that can serve.
// Each such entry is a program of its own. It returns -1 for none.
func (g *goroutine) guessEntry(t *interp.Map, key interp.Value) int {
	if g.Signalled {
		return -1
	}
	var serving []int
	for i, c := range t.Cells {
		if g.LeadsToServer(c.Value) {
			serving = append(serving, i)
		}
	}
	usual := -1
	if fallback, ok := interp.DefaultOf(key); ok && interp.IsUnknown(key) {
		usual, _ = g.Find(t, fallback)
	}
	if len(serving) == 0 || g.scenario.DefaultsFirst && usual >= 0 {
		return usual
	}
	slices.SortStableFunc(serving, func(a, b int) int { return interp.Preferring(a == usual, b == usual) })
	f := g.Frame()
	if unknown, _ := interp.Unwrap(key).(*interp.Unknown); unknown != nil && unknown.FromCommandLine && g.restOf(f).Has(reach.Serves) {
		// The function goes on to commands that are not in the table.
		serving = append(serving, -1)
	}
	i := serving[g.fork(f.Func.Pos, len(serving), true)]
	if i >= 0 {
		interp.Assume(interp.Equal(t.Keys[i], key), true)
		name, _ := interp.DefaultText(t.Keys[i])
		g.Note(f.Func.Pos, "guesses the entry "+strconv.Quote(name)+", since it can serve")
	}
	return i
}

// restOf returns what the call f may still do after its current statement.
func (g *goroutine) restOf(f *interp.Frame) reach.Effects {
	var effects reach.Effects
	for _, c := range f.Cursors {
		effects |= g.EffectsOfAll(f, c.List[c.Next:])
	}
	return effects
}
