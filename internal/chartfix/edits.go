package chartfix

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A Setting is what to write in a chart.
type Setting struct {
	// Assignment has the path in the manifest, from the mapping that is edited, and the comment for a new value.
	yamltree.Assignment
	// Seconds is the number in Value, for a template that prints all but that.
	Seconds string
	// Name is what to call a new value. Owner, a workload or a container, goes before it if it is taken.
	Name, Owner string
}

// Extract returns an action for a line of a template, and the edits that add the value which it prints.
func (c *Chart) Extract(at yamltree.Place, s Setting) (action string, edits []finding.Edit) {
	t := c.templates[at.File]
	path := c.newValue(t, t.workloadStart(at.Line), s.Name, s.Owner)
	if path == nil {
		return "", nil
	}
	return "{{ " + t.reference(at.Line, path) + " }}", c.put(yamltree.Assignment{Path: path, Value: s.Seconds, Comment: s.Comment})
}

// workloadStart returns the line from which the next image is that of the container, or the pod, that a line is in.
func (t *template) workloadStart(line int) int {
	for above := line; above > 0 && !strings.HasPrefix(t.Line(above), "---"); above-- {
		if name, _ := t.key(above); name == "containers" {
			return above
		}
	}
	return line
}

// SetPrinted returns the edits that give a number to the value which the action on a line prints, or nil.
func (c *Chart) SetPrinted(at yamltree.Place, seconds string) []finding.Edit {
	t := c.templates[at.File]
	actions := t.actionsIn(at.Line, at.Line)
	if len(actions) != 1 || !actions[0].copies() {
		return nil
	}
	a := actions[0]
	return c.switchOn(a, a.parent, yamltree.Assignment{Path: a.value(), Value: seconds})
}

// SecondsForCommand returns the edit that turns a command which prints a value, a
// whole number, into a field "seconds" that prints it. The command's key is at the place.
func (c *Chart) SecondsForCommand(at yamltree.Place, seconds string) (finding.Edit, bool) {
	t, last := c.templates[at.File], at.Line
	if t == nil || at.Editable() == nil {
		return finding.Edit{}, false
	}
	for yamltree.Indent(t.Line(last+1)) >= at.Column-1 && strings.HasPrefix(strings.TrimSpace(t.Line(last+1)), "- ") {
		last++
	}
	actions, indent := t.actionsIn(at.Line, last), strings.Repeat(" ", at.Column-1)
	if len(actions) != 1 || !actions[0].copies() || !strings.HasPrefix(t.Line(at.Line), indent+"command:") {
		return finding.Edit{}, false
	}
	a := actions[0]
	if a.value() == nil || c.values.Str(a.value()...) != seconds || strings.Contains(a.pipeline, "default") {
		return finding.Edit{}, false
	}
	return t.ReplaceLines(at.Line, last, indent+"seconds: {{ "+operand.FindString(a.pipeline)+" }}"), true
}

// Has reports whether the template has a key in the mapping at a place, even in a branch that is off.
func (c *Chart) Has(mapping yamltree.Place, key string) bool {
	return c.templates[mapping.File].find(mapping, key) > 0
}

// find returns the line of a key of a mapping, or 0.
func (t *template) find(mapping yamltree.Place, key string) int {
	first := mapping.Line
	// The mapping starts with the first key that was printed. Others may come before it.
	for !strings.HasPrefix(strings.TrimSpace(t.Line(first)), "- ") && first > 1 &&
		(t.printsNoText(first-1) || yamltree.Indent(t.Line(first-1)) >= mapping.Column-1) {
		first--
	}
	for _, line := range t.keyLines(first, mapping.Column-1) {
		if name, _ := t.key(line); name == key {
			return line
		}
	}
	return 0
}

var wholeList = regexp.MustCompile(`^\s*(?:command:\s*)?\{\{[^{}]*\}\}\s*$`)

// Fill returns the edits that set the value which the template has for a setting, and which is
// empty or switched off. The setting's first key is one that the mapping [Chart.Has].
func (c *Chart) Fill(mapping yamltree.Place, s Setting) []finding.Edit {
	t := c.templates[mapping.File]
	first := t.find(mapping, s.Path[0])
	for _, a := range t.actionsIn(first, t.end(first, mapping.Column)) {
		keys, value := t.keysAbove(first, a.line), a.value()
		if a.keyword != "" || value == nil {
			continue
		}
		var e yamltree.Assignment
		switch {
		case hasPrefix(s.Path, keys) && (len(keys) < len(s.Path) || s.Value != s.Seconds && wholeList.MatchString(t.Line(a.line))):
			e = yamltree.Assignment{Path: slices.Concat(value, s.Path[len(keys):]), Value: s.Value}
		case hasPrefix(keys, s.Path[:min(len(s.Path), 2)]) && a.copies():
			e = yamltree.Assignment{Path: value, Value: s.Seconds}
		default:
			continue
		}
		return c.switchOn(a, t.blocks[mapping.Line], e)
	}
	return nil
}

// switchOn returns the edits that set the value which an action prints, and turn on
// the flags that guard it within a block. It is nil if anything else reads one of them.
func (c *Chart) switchOn(a, within *action, e yamltree.Assignment) []finding.Edit {
	printed := a.value()
	if printed == nil {
		return nil
	}
	own, flags := []*action{a}, [][]string{}
	for guard := a.parent; guard != nil; guard = guard.parent {
		own = append(own, guard)
		if guard == within {
			break
		}
		if flag := guard.subject(); flag != nil && c.values.Get(flag...).Is(yamltree.Bool) && !c.values.Get(flag...).IsTrue() {
			flags = append(flags, flag)
		}
	}
	edits := c.put(e)
	if edits == nil || c.isRead(printed, own) {
		return nil
	}
	// A longer wait that was only switched off is the chart's own choice.
	if has, wants := number(c.values.Str(e.Path...)), number(e.Value); len(flags) > 0 && has >= wants && wants > 0 {
		edits = nil
	}
	for _, flag := range flags {
		on := c.put(yamltree.Assignment{Path: flag, Value: "true"})
		if on == nil || c.isRead(flag, own) {
			return nil
		}
		edits = append(edits, on...)
	}
	return edits
}

func number(text string) int {
	n, _ := strconv.Atoi(text) // 0 stands for anything else
	return n
}

// Add returns the edits that add a setting's first key to a mapping, printed from a new value.
func (c *Chart) Add(mapping yamltree.Place, s Setting) []finding.Edit {
	t, indent := c.templates[mapping.File], mapping.Column-1
	// The place above a key that is always printed is the only one known to be in the mapping.
	above := 0
	for _, line := range t.keyLines(mapping.Line, indent) {
		if t.blocks[line] == t.blocks[mapping.Line] && yamltree.Indent(t.Line(line)) == indent {
			above = line
		}
	}
	path := c.newValue(t, t.workloadStart(mapping.Line), s.Name, s.Owner)
	if above == 0 || path == nil || mapping.Editable() == nil || c.helperHas(s.Path[0], t) {
		return nil
	}
	edits := c.put(yamltree.Assignment{Path: slices.Concat(path, s.Path[1:]), Value: s.Value, Comment: s.Comment})
	if edits == nil {
		return nil
	}
	for strings.HasPrefix(strings.TrimSpace(t.Line(above-1)), "#") {
		above--
	}
	spaces := strings.Repeat(" ", indent)
	return append(edits, t.InsertAbove(above,
		spaces+"{{- with "+t.reference(above, path)+" }}",
		spaces+s.Path[0]+":",
		spaces+fmt.Sprintf("  {{- toYaml . | nindent %d }}", indent+2),
		spaces+"{{- end }}"))
}

// helperHas reports whether a file of helpers other than t can print a key, which t could then end up with twice.
func (c *Chart) helperHas(key string, t *template) bool {
	return slices.ContainsFunc(c.helpers, func(helper *template) bool { return helper != t && strings.Contains(helper.Text, key+":") })
}

// Item returns the lines of the list item that starts on a line, with an if
// that holds nothing else. It fails if they would not make sense elsewhere.
func (c *Chart) Item(at yamltree.Place) (first, last int, ok bool) {
	t := c.templates[at.File]
	first, last = at.Line, t.end(at.Line, at.Column-1)
	block := t.blocks[first]
	for last > first && (yamltree.IsBlank(t.Line(last)) || t.blocks[last+1] != block || t.blocks[last] != block && !t.blocks[last].opensFrom(first)) {
		last--
	}
	if block != nil && block.keyword == "if" && block.line == first-1 && t.printsNoText(first-1) && t.blocks[last+2] == block.parent {
		first, last = first-1, last+1
	}
	return first, last, t.blocks[first] == t.blocks[last+1]
}

func (a *action) opensFrom(line int) bool { return a != nil && a.line >= line }

// SameBranch reports whether two lines of a template are always printed together.
func (c *Chart) SameBranch(file string, a, b int) bool {
	return c.templates[file].blocks[a] == c.templates[file].blocks[b]
}
