package helm

import (
	"slices"
	"sort"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// Included text is indented and trimmed on its way out. So output is matched with
// its source by ink: the bytes that are not white space.

func isInk(b byte) bool { return b != ' ' && b != '\n' && b != '\t' && b != '\r' }

func ink(text string) string {
	out := make([]byte, 0, len(text))
	for i := range len(text) {
		if isInk(text[i]) {
			out = append(out, text[i])
		}
	}
	return string(out)
}

// inkOffsets returns the offset of each byte of ink.
func inkOffsets(text string) []int32 {
	var offsets []int32
	for i := range len(text) {
		if isInk(text[i]) {
			offsets = append(offsets, int32(i))
		}
	}
	return offsets
}

func printed(pieces []piece) string {
	var text strings.Builder
	for _, p := range pieces {
		text.WriteString(strings.ReplaceAll(p.text, noValue, ""))
	}
	return text.String()
}

// A span is the ink from start up to the next span, all from one site.
type span struct {
	start int
	piece piece
	// outer is the action that included the piece, or nil.
	outer *span
}

// A locator takes the places in one template's output back to the templates and values.
type locator struct {
	text    string
	offsets []int32
	spans   []span
	// textOffsets caches inkOffsets for each piece of text.
	textOffsets map[*site][]int32
	usage       *usage
}

// usage says what else depends on each value, across a whole rendering.
type usage struct {
	effects map[*yamltree.Node]effect
	// keys holds the one key that a value is printed under.
	keys   map[*yamltree.Node]string
	parsed map[*run]*yamltree.Node
	// elsewhere holds the values that are printed in an object that is no workload, or inside a string.
	elsewhere map[*yamltree.Node]bool
	// files holds the files that .Files gives, by their ink.
	files map[string]*yamltree.File
}

func newLocator(text string, pieces []piece, u *usage) *locator {
	l := &locator{text: text, offsets: inkOffsets(text), textOffsets: map[*site][]int32{}, usage: u}
	l.lay(pieces, 0, nil)
	return l
}

// lay appends the spans of pieces, which start at the given ink.
func (l *locator) lay(pieces []piece, start int, outer *span) {
	for _, p := range pieces {
		own := ink(strings.ReplaceAll(p.text, noValue, ""))
		if own == "" {
			continue
		}
		s := span{start: start, piece: p, outer: outer}
		if p.site.file == nil {
			// A string that tpl renders has no lines of its own.
			s.piece, s.outer = outer.piece, outer.outer
		}
		if file := l.usage.files[own]; file != nil && p.run != nil && len(p.run.included) == 0 && len(p.run.values) == 0 {
			// The action prints a file of the chart as it is.
			action := s
			s.piece, s.outer = piece{text: p.text, site: &site{file: file, text: file.Text}}, &action
		}
		l.spans = append(l.spans, s)
		if p.run != nil && p.site.effect == passes && len(p.run.included) > 0 {
			inner := ink(printed(p.run.included))
			if at := strings.Index(own, inner); at >= 0 && inner != "" {
				l.lay(p.run.included, start+at, &s)
				l.spans = append(l.spans, span{start: start + at + len(inner), piece: s.piece, outer: s.outer})
			}
		}
		start += len(own)
	}
}

// inkAt returns the index of the first ink at or after an offset in the output.
func (l *locator) inkAt(offset int) int {
	i, _ := slices.BinarySearch(l.offsets, int32(offset))
	return min(i, len(l.offsets)-1)
}

// spanIndex returns the index of the innermost span that holds some ink.
func (l *locator) spanIndex(at int) int {
	return sort.Search(len(l.spans), func(i int) bool { return l.spans[i].start > at }) - 1
}

func (l *locator) spanAt(p yamltree.Place) span { return l.spans[l.spanIndex(l.inkAt(p.Offset))] }

// place returns the place in a template that printed p.
func (l *locator) place(p yamltree.Place) yamltree.Place {
	s := l.spanAt(p)
	from := s.piece.site
	if s.piece.run != nil {
		return from.place()
	}
	if l.textOffsets[from] == nil {
		l.textOffsets[from] = inkOffsets(from.text)
	}
	offsets := l.textOffsets[from]
	return from.file.Place(from.offset + int(offsets[min(l.inkAt(p.Offset)-s.start, len(offsets)-1)]))
}

// sourcesAt returns the mappings and lists that the action which prints p could have copied.
func (l *locator) sourcesAt(p yamltree.Place) []source {
	r := l.spanAt(p).piece.run
	if r == nil {
		return nil
	}
	found := r.sources()
	for i, s := range found {
		if s.parsed != nil {
			found[i].node = l.usage.parse(s.parsed)
		}
	}
	return slices.DeleteFunc(found, func(s source) bool { return s.node == nil })
}

// parse locates the output of a template that a run has read back with fromYaml.
func (u *usage) parse(r *run) *yamltree.Node {
	if tree, done := u.parsed[r]; done {
		return tree
	}
	u.parsed[r] = nil
	text := printed(r.included)
	file, err := yamltree.NewFile("", []byte(text))
	if err != nil || r.included[0].site.file == nil {
		return nil
	}
	if docs, err := file.Parse(yamltree.Kubectl); err == nil && len(docs) == 1 {
		l := newLocator(text, r.included, u)
		l.survey(docs[0], "")
		u.parsed[r] = l.locate(docs[0], docs[0].At)
	}
	return u.parsed[r]
}

// scalarSources returns the values that reach the actions which print a scalar.
func (l *locator) scalarSources(n *yamltree.Node) []source {
	var found []source
	for _, r := range l.runsBetween(l.inkOf(n)) {
		found = append(found, r.sources()...)
	}
	return found
}

// inkOf returns the ink of a scalar, without its quotes or the header of its block.
func (l *locator) inkOf(n *yamltree.Node) (start, end int) {
	start = l.inkAt(n.Line(0).Offset)
	if n.Lines == nil && strings.ContainsAny(l.text[l.offsets[start]:][:1], `"'`) {
		start++
	}
	return start, start + len(ink(n.Text))
}

// spansBetween returns those that hold some of the ink from start up to end.
func (l *locator) spansBetween(start, end int) []span {
	var found []span
	for i := l.spanIndex(start); i < len(l.spans) && l.spans[i].start < end; i++ {
		if empty := i+1 < len(l.spans) && l.spans[i+1].start == l.spans[i].start; !empty {
			found = append(found, l.spans[i])
		}
	}
	return found
}

// runsBetween returns the actions that print some of the ink from start up to end.
func (l *locator) runsBetween(start, end int) []*run {
	var found []*run
	for _, s := range l.spansBetween(start, end) {
		if s.piece.run != nil {
			found = append(found, s.piece.run)
		}
	}
	return found
}

// noteElsewhere notes the values that the actions which start in some ink print.
func (l *locator) noteElsewhere(start, end int, scalarsToo bool) {
	for _, s := range l.spansBetween(start, end) {
		if r := s.piece.run; r != nil && s.start >= start && !r.site.hashes && (scalarsToo || r.site.dumps) {
			for _, from := range r.sources() {
				if from.node.IsScalar() && scalarsToo || !from.node.IsScalar() && r.site.dumps {
					l.usage.elsewhere[from.node] = true
				}
			}
		}
	}
}

// survey notes the values that are printed as part of a scalar, or under more than one key.
func (l *locator) survey(n *yamltree.Node, key string) {
	for _, f := range n.Fields {
		l.survey(f.Value, f.Key)
	}
	for _, item := range n.Items {
		l.survey(item, key)
	}
	if !n.IsScalar() {
		return
	}
	_, end := l.inkOf(n)
	l.noteElsewhere(l.inkAt(n.At.Offset), end, false)
	for _, s := range l.scalarSources(n) {
		if !s.node.IsScalar() || !strings.Contains(n.Text, s.node.Text) {
			continue
		}
		if other, used := l.usage.keys[s.node]; used && other != key || s.node.Text != n.Text {
			l.usage.effects[s.node] = max(l.usage.effects[s.node], changes)
		}
		l.usage.keys[s.node] = key
	}
}

// locate returns a rendered value with the places that set it. The value is under the key at parent.
func (l *locator) locate(n *yamltree.Node, parent yamltree.Place) *yamltree.Node {
	out := *n
	out.At, out.Fields, out.Items = l.place(n.At), nil, nil
	if n.IsScalar() {
		out.At, out.Lines = l.scalarPlace(n, out.At), l.lines(n)
		if l.isUnknown(n) {
			out.Kind, out.Unknown = yamltree.String, true
		}
	}
	for _, f := range n.Fields {
		located, layered := l.field(f, parent)
		out.Fields, out.Layered = append(out.Fields, located), out.Layered || layered
	}
	if len(out.Fields) > 0 && !strings.HasPrefix(l.text[n.At.Offset:], "{") {
		out.At = out.Fields[0].At
	}
	for i := range n.Items {
		out.Items = append(out.Items, l.item(n, i, parent))
	}
	if n.Kind == yamltree.List && len(out.Items) > 0 && l.spanAt(n.At).piece.run != nil {
		out.At = out.Items[0].At.ReadOnly()
	}
	return &out
}

// scalarPlace returns the place of the value that a scalar is a copy of, or else inTemplate.
// A value that feeds a computation is not the line to edit: changing it moves the result too.
func (l *locator) scalarPlace(n *yamltree.Node, inTemplate yamltree.Place) yamltree.Place {
	var copied *yamltree.Node
	sure := true
	for _, s := range l.scalarSources(n) {
		switch {
		case !s.intact || !s.node.IsScalar() || s.node.Text != n.Text:
		case copied == nil:
			copied = s.node
		case copied != s.node:
			sure = false
		}
	}
	switch {
	case copied == nil || l.usage.effects[copied] == computes:
		return inTemplate
	case !sure || l.usage.effects[copied] == changes:
		return copied.At.ReadOnly()
	}
	return copied.At
}

// field locates an entry, which toYaml may have copied from a mapping of the values.
func (l *locator) field(f yamltree.Field, parent yamltree.Place) (located yamltree.Field, layered bool) {
	var from yamltree.Field
	for _, s := range l.sourcesAt(f.At) {
		candidate := s.node.Field(f.Key)
		if candidate.Value != nil && (from.Value == nil || !from.Value.Equal(f.Value) && candidate.Value.Equal(f.Value)) {
			from, layered = candidate, s.node.Layered
		}
	}
	if from.Value != nil {
		from.Value = l.graft(f.Value, from.Value)
		return from, layered
	}
	return yamltree.Field{Key: f.Key, At: l.place(f.At), Inset: f.Inset, Via: l.via(f.At, parent), Value: l.locate(f.Value, f.At)}, false
}

// item locates an item, which toYaml may have copied from a list of the values.
func (l *locator) item(list *yamltree.Node, i int, parent yamltree.Place) *yamltree.Node {
	item := list.Items[i]
	name := item.Str("name")
	for _, s := range l.sourcesAt(item.At) {
		items := s.node.Items
		if len(items) == len(list.Items) && (name == "" || items[i].Str("name") == name) {
			return l.graft(item, items[i])
		}
		// The template adds items of its own, so the index says nothing.
		for _, candidate := range items[:min(len(items), maxTraced)] {
			if candidate.Equal(item) || name != "" && candidate.Str("name") == name {
				return l.graft(item, candidate)
			}
		}
	}
	return l.locate(item, parent)
}

func (l *locator) graft(rendered, written *yamltree.Node) *yamltree.Node {
	out := yamltree.Graft(rendered, written, written.At).Rewrite(func(_ string, n *yamltree.Node) {
		n.Unknown = n.Unknown || n.Lines == nil && strings.Contains(n.Text, placeholder)
	})
	if l.usage.effects[written] != passes {
		out.At = out.At.ReadOnly()
	}
	return out
}

// via returns the outermost action that includes the key at p, and not the key at parent.
func (l *locator) via(p, parent yamltree.Place) *finding.Position {
	var via *finding.Position
	for s := l.spanAt(p).outer; s != nil && s.start > l.inkAt(parent.Offset); s = s.outer {
		via = new(s.piece.site.place().Position)
	}
	return via
}
