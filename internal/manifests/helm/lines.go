package helm

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// lines returns the place that gives each line of a string, such as a file in a ConfigMap.
func (l *locator) lines(n *yamltree.Node) []yamltree.Place {
	if !strings.Contains(strings.TrimSuffix(n.Text, "\n"), "\n") && n.Lines == nil {
		return nil
	}
	if file := l.usage.files[ink(n.Text)]; file != nil && strings.Count(file.Text, "\n") == strings.Count(n.Text, "\n") {
		return file.Scalar().Lines
	}
	var places []yamltree.Place
	written := map[*run]*writtenLines{}
	for line := range strings.Lines(n.Text) {
		at := n.Line(len(places))
		place, start := l.place(at), l.inkAt(at.Offset)
		for _, r := range l.runsBetween(start, start+len(ink(line))) {
			if written[r] == nil {
				written[r] = newWrittenLines(r.sources())
			}
			if found, ok := written[r].find(line); ok {
				place = found
				break
			}
		}
		places = append(places, place.ReadOnly())
	}
	return places
}

// writtenLines holds what one action may have printed from the values.
type writtenLines struct {
	// whole holds the places of each line of a long string, and of each "key value" in a mapping, in the order printed.
	whole map[string][]yamltree.Place
	// scalars are those that may be a part of a line.
	scalars []*yamltree.Node
	left    int
}

func newWrittenLines(sources []source) *writtenLines {
	// This bounds the work for an action that is given all of the values.
	const mostValues = 5000
	w := &writtenLines{whole: map[string][]yamltree.Place{}, left: mostValues}
	for _, s := range sources {
		if s.node.IsScalar() && s.node.Text != "" {
			w.scalars = append(w.scalars, s.node)
		}
		w.add("", s.node)
	}
	return w
}

func (w *writtenLines) add(key string, n *yamltree.Node) {
	if w.left--; n == nil || w.left < 0 {
		return
	}
	// toYaml and its kin sort the keys.
	for _, f := range slices.SortedFunc(slices.Values(n.Fields), func(a, b yamltree.Field) int { return cmp.Compare(a.Key, b.Key) }) {
		w.add(f.Key, f.Value)
	}
	for _, item := range n.Items {
		w.add("", item)
	}
	i := 0
	for line := range strings.Lines(n.Text) {
		if n.Lines == nil {
			line = key + line
		}
		w.whole[gist(line)] = append(w.whole[gist(line)], n.Line(i))
		i++
	}
}

var punctuation = regexp.MustCompile(`^\s*- |[\s:=,"']`)

// gist returns a line without what YAML, JSON and TOML spell differently.
func gist(line string) string { return punctuation.ReplaceAllString(line, "") }

func (w *writtenLines) find(line string) (yamltree.Place, bool) {
	key := gist(line)
	if places := w.whole[key]; len(places) > 0 {
		if len(places) > 1 {
			w.whole[key] = places[1:]
		}
		return places[0], true
	}
	for _, n := range w.scalars {
		if strings.Contains(line, n.Text) {
			return n.At, true
		}
	}
	return yamltree.Place{}, false
}
