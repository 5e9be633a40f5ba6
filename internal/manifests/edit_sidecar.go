package manifests

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/chartfix"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// An item is an entry of a block list, as the lines from first to last of a file.
type item struct {
	file        *yamltree.File
	first, last int
	// dash is the indent of its dash.
	dash int
}

var (
	itemStart   = regexp.MustCompile(`^( *)- +$`)
	blockKey    = regexp.MustCompile(`^ *\w+: *(?:#.*)?$`)
	anchorInUse = regexp.MustCompile(`(?m)(?:^|[:-] +)[&*]\w`)
)

// itemOf finds the lines of an entry, with the comments right above it.
func itemOf(entry *yamltree.Node, chart *chartfix.Chart) (item, bool) {
	file := entry.At.Editable()
	if file == nil {
		return item{}, false
	}
	start := itemStart.FindStringSubmatch(file.Line(entry.At.Line)[:entry.At.Column-1])
	if start == nil || !entry.At.Spells(entry.Fields[0].Key) {
		return item{}, false
	}
	it, ok := item{file: file, first: entry.At.Line, last: file.BlockEnd(entry.At.Line, entry.At.Column-1), dash: len(start[1])}, true
	if chart != nil {
		it.first, it.last, ok = chart.Item(entry.At)
	}
	for strings.HasPrefix(file.Line(it.first-1), start[1]+"#") {
		it.first--
	}
	return it, ok
}

// lines returns the item's text, moved right by shift spaces, or left if that is negative.
func (it item) lines(shift int) []string {
	var lines []string
	for n := it.first; n <= it.last; n++ {
		line := it.file.Line(n)
		if indent := yamltree.Indent(line); line != "" {
			line = strings.Repeat(" ", max(indent+shift, 0)) + line[indent:]
		}
		lines = append(lines, line)
	}
	return lines
}

// MakeNative returns the fix that makes an ordinary container a native sidecar: the
// last init container, with restartPolicy Always. It is nil where no edit is sure.
func (e *Editor) MakeNative(w *Workload, c *Container) *finding.Fix {
	entry, containers := w.written(c), w.Spec.Value.Field("containers")
	index := slices.Index(containers.Value.Elements(), entry)
	// Native sidecars came a release before preStop.sleep, so the same test errs on the safe side.
	if index < 0 || len(containers.Value.Items) == 1 || entry.Get("restartPolicy") != nil || !w.HasSleepAction() {
		return nil
	}
	// A patch finds a container by its list and its name or index, and would then miss.
	if slices.ContainsFunc(containers.Value.Items[index:], func(n *yamltree.Node) bool { return isPatched(w, n) }) {
		return nil
	}
	chart, ok := e.template(w, entry.At)
	moved, found := itemOf(entry, chart)
	if !ok || !found || containers.At.File != entry.At.File || !blockKey.MatchString(moved.file.Line(containers.At.Line)) {
		return nil
	}
	lines := func(shift int) []string {
		policy := strings.Repeat(" ", entry.At.Column-1+shift) + "restartPolicy: Always"
		at := entry.At.Line - moved.first + 1
		if !entry.Fields[0].Value.IsScalar() || entry.Fields[0].Value.At.Line > entry.At.Line && chart == nil {
			at = moved.last - moved.first + 1
		}
		return slices.Insert(moved.lines(shift), at, policy)
	}
	if anchorInUse.MatchString(strings.Join(lines(0), "\n")) || chart != nil && !entry.Fields[0].Value.IsScalar() {
		return nil
	}
	title, remove := "Make "+c.Name+" a native sidecar", moved.file.ReplaceLines(moved.first, moved.last)
	inBranch := func(line int) bool { return chart == nil || chart.SameBranch(entry.At.File, line, moved.first) }

	inits := w.Spec.Value.Get("initContainers")
	if inits == nil {
		key := strings.Repeat(" ", containers.At.Column-1) + "initContainers:"
		absent := chart == nil || chart.IsTemplate(w.Spec.Value.At.File) && !chart.Has(w.Spec.Value.At, "initContainers")
		return newFix(title, absent && inBranch(containers.At.Line), remove, moved.file.InsertAbove(containers.At.Line, append([]string{key}, lines(0)...)...))
	}
	if len(inits.Items) == 0 || inits.Items[len(inits.Items)-1].At.File != entry.At.File {
		return nil
	}
	last, found := itemOf(inits.Items[len(inits.Items)-1], chart)
	// Shifted lines of a template would disagree with their nindent.
	if !found || !inBranch(last.last+1) || chart != nil && last.dash != moved.dash {
		return nil
	}
	return newFix(title, true, remove, moved.file.InsertBelow(last.last, lines(last.dash-moved.dash)...))
}

// isPatched reports whether an overlay has set something in a container, apart from its image.
func isPatched(w *Workload, entry *yamltree.Node) bool {
	patched := entry.Layered
	entry.Rewrite(func(key string, n *yamltree.Node) {
		patched = patched || key != "image" && n.At.File != entry.At.File
	})
	return patched && w.Variant.Source == SourceKustomize
}
