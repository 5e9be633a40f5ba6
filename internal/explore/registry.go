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
		if _, isScalar := interp.Unwrap(t.Cells[i].Value).(interp.Scalar); !isScalar {
			interp.Assume(interp.Equal(t.Keys[i], key), true)
		}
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

// A choice is an entry that a call has guessed from a map.
type choice struct {
	from *interp.Map
	in   *interp.Frame
}

// guessEntry picks from a registry or a table of commands, looked up by an unknown key, an entry that can serve.
// Each such entry is a program of its own. It returns -1 for none.
func (g *goroutine) guessEntry(t *interp.Map, key interp.Value) int {
	if g.Signalled {
		return -1
	}
	usual := -1
	if fallback, ok := interp.DefaultOf(key); ok && interp.IsUnknown(key) {
		usual, _ = g.Find(t, fallback)
	}
	// What an entry looks up as it is set up is a part of it, and not another program.
	inside := slices.ContainsFunc(g.chosen, func(c choice) bool { return c.from == t && c.in != g.Frame() && slices.Contains(g.Frames, c.in) })
	if inside || g.scenario.DefaultsFirst && usual >= 0 {
		return usual
	}
	unknown, _ := interp.Unwrap(key).(*interp.Unknown)
	command := unknown != nil && unknown.FromCommandLine
	serving := g.servingEntries(t, command)
	if len(serving) == 0 {
		return usual
	}
	slices.SortStableFunc(serving, func(a, b int) int { return interp.Preferring(a == usual, b == usual) })
	f := g.Frame()
	if command && g.restOf(f).Has(reach.Serves) {
		// The function goes on to commands that are not in the table.
		serving = append(serving, -1)
	}
	i := serving[g.fork(f.Func.Pos, len(serving), true)]
	if i >= 0 {
		g.chosen = append(g.chosen, choice{t, f})
		name, _ := interp.DefaultText(t.Keys[i])
		g.Note(f.Func.Pos, "guesses the entry "+strconv.Quote(name)+", since it can serve")
	}
	return i
}

// servingEntries lists the entries that can serve, the most direct first. Those that only may, through many calls,
// are left out if there are better ones. If they are no functions, -1 comes before them: the map may be a cache.
func (g *goroutine) servingEntries(t *interp.Map, commands bool) []int {
	var serving []int
	distance := map[int]int{}
	for i, c := range t.Cells {
		if distance[i] = g.distanceOf(c); distance[i] <= reach.Far {
			serving = append(serving, i)
		}
	}
	if commands || len(serving) == 0 {
		return serving
	}
	slices.SortStableFunc(serving, func(a, b int) int { return distance[a] - distance[b] })
	if distance[serving[0]] < reach.Far {
		return slices.DeleteFunc(serving, func(i int) bool { return distance[i] == reach.Far && !isClosure(t.Cells[i].Value) })
	}
	if !isClosure(t.Cells[serving[0]].Value) && g.restOf(g.Frame()).Has(reach.Serves) {
		return slices.Insert(serving, 0, -1)
	}
	return serving
}

// restOf returns what the call f may still do after its current statement.
func (g *goroutine) restOf(f *interp.Frame) reach.Effects {
	var effects reach.Effects
	for _, c := range f.Cursors {
		effects |= g.EffectsOfAll(f, c.List[c.Next:])
	}
	return effects
}

func isClosure(v interp.Value) bool {
	_, ok := interp.Unwrap(v).(*interp.Closure)
	return ok
}

// distanceOf returns an entry's distance to a server, which is more than reach.Far if it leads to none.
func (g *goroutine) distanceOf(entry *interp.Cell) int {
	distance, ok := g.distances[entry]
	if !ok {
		if distance = reach.Far + 1; g.LeadsToServer(entry.Value) {
			distance = g.DistanceToServer(entry.Value)
		}
		g.distances[entry] = distance
	}
	return distance
}
