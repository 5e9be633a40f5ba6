package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A run is one execution of an action.
type run struct {
	site *site
	// values are the nodes of the values files that it read.
	values []*yamltree.Node
	// inputs are the runs that set the dot or the variables that it read otherwise.
	inputs []*run
	// included is the output of the last template that it called.
	included []piece
	dependence
}

// A piece is some output, from a site's text or from a run.
type piece struct {
	text string
	site *site
	run  *run
	// demand is set if the text, or that it is printed, depends on a placeholder.
	demand *demand
}

// A frame is one execution of a template or a definition.
type frame struct {
	scope  *site
	caller *run
	// running is the action that has been entered and not yet left.
	running *run
	pieces  []piece
	// variables and dots hold the latest run that set each.
	variables map[string]*run
	dots      map[*site]*run
	// guessed is set if a placeholder decides that the frame runs, and demand if one shapes its output.
	guessed, demand *demand
	// causes are the conditions and actions that its output comes of.
	causes []*run
}

// A tracer follows one rendering: it counts the work, and records where each piece of output comes from.
type tracer struct {
	*program
	meter
	// origins maps each mapping of the values, by its address, to where it is written.
	origins map[uintptr]*yamltree.Node
	// keep holds those mappings, so that no other gets one of their addresses.
	keep []map[string]any
	// effects holds the most that any action did to each value.
	effects map[*yamltree.Node]effect
	stack   []*frame
	outputs []output
	// finished counts the templates that the engine has run, or failed on. It runs them in a fixed order.
	finished, seen int
	// failed holds the templates that now print nothing.
	failed map[*site]bool
	// inline caches the strings that tpl renders.
	inline map[string]string
	// values is the tree of where the values are written.
	values *yamltree.Node
	// ran holds the actions that were entered.
	ran map[*site]bool
	// current is what is known so far of the template that the engine runs.
	current output
	placeholders
}

type output struct {
	template *site
	pieces   []piece
	// blank is true if an action printed nothing, as for a missing value.
	blank bool
	// demand is the first placeholder that it read, and undecided one that may add or take away a shutdown field.
	demand, undecided *demand
}

func newTracer(ctx context.Context, p *program, failed map[*site]bool) *tracer {
	own := *p
	own.sites, own.callers, own.bodies = slices.Clip(p.sites), maps.Clone(p.callers), maps.Clone(p.bodies)
	return &tracer{
		program: &own, meter: meter{ctx: ctx, deadline: time.Now().Add(MaxRenderTime)}, failed: failed,
		placeholders: placeholders{needs: &needs{}},
		origins:      map[uintptr]*yamltree.Node{}, effects: map[*yamltree.Node]effect{}, inline: map[string]string{},
		ran: map[*site]bool{},
	}
}

func (t *tracer) funcs() template.FuncMap {
	funcs := t.guardedFuncs()
	funcs["_begin"], funcs["_end"], funcs["_text"], funcs["_lap"] = t.begin, t.end, t.text, t.lap
	funcs["_enter"], funcs["_leave"], funcs["_print"], funcs["_called"] = t.enter, t.leave, t.print, t.called
	funcs["_weigh"], funcs["_source"], funcs["_tpl"] = t.weighArgument, t.checkSource, t.tpl
	funcs["required"], funcs["fail"] = t.required, t.fail
	for _, name := range []string{"deepCopy", "mustDeepCopy", "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite"} {
		funcs[name] = t.keepOrigins(reflect.ValueOf(funcs[name]), strings.Contains(name, "Overwrite"))
	}
	return funcs
}

// keepOrigins wraps a function that copies or merges mappings, so that its result knows where they are written.
func (t *tracer) keepOrigins(fn reflect.Value, lastWins bool) any {
	return wrap(fn, func(args arguments, call func() []reflect.Value) []reflect.Value {
		var origin *yamltree.Node
		for _, arg := range args {
			table, _ := asTable(arg) // Any other value has no origin.
			if written := t.origins[address(table)]; lastWins {
				origin = yamltree.Merge(origin, written, nil)
			} else {
				origin = yamltree.Merge(written, origin, nil)
			}
		}
		out := call()
		if origin != nil {
			t.index(out[0].Interface(), origin)
		}
		return out
	})
}

func (t *tracer) top() *frame { return t.stack[len(t.stack)-1] }

func (t *tracer) begin(id int) bool {
	f := &frame{scope: t.sites[id]}
	if len(t.stack) == 0 {
		if t.seen++; t.seen <= t.finished {
			return false
		}
		t.finished++
		t.current = output{template: f.scope}
		// The notes are no manifest, though their definitions serve every template.
		if f.scope.notes {
			return false
		}
	} else {
		f.caller = t.top().running
		f.guessed = t.guessed(f.caller.site)
	}
	if t.failed[f.scope] {
		return false
	}
	if len(t.stack) >= MaxIncludeDepth {
		t.stop(pastLimit("templates include one another deeper than the limit of %d", MaxIncludeDepth))
	}
	t.spend(1)
	t.stack = append(t.stack, f)
	return true
}

func (t *tracer) end() string {
	f := t.top()
	t.stack = t.stack[:len(t.stack)-1]
	if f.caller != nil {
		f.caller.causes = append(f.caller.causes, f.causes...)
		if f.caller.included = f.pieces; f.demand != nil {
			f.caller.demand, f.caller.derived = f.demand, true
		}
	} else {
		t.current.pieces = f.pieces
		t.outputs = append(t.outputs, t.current)
	}
	return ""
}

func (t *tracer) emit(p piece) string {
	t.spendBytes(printCost * len(p.text))
	if p.demand = t.guessed(p.site); p.run != nil && p.run.demand != nil {
		p.demand = p.run.demand
	}
	t.top().demand = cmp.Or(t.top().demand, p.demand)
	if f := t.top(); f.caller != nil && len(t.tables) > 0 && len(f.causes) < maxReads && strings.TrimSpace(p.text) != "" {
		if f.causes = append(f.causes, f.conditions(p.site)...); p.run != nil {
			f.causes = append(f.causes, p.run)
		}
	}
	if p.text != "" {
		t.top().pieces = append(t.top().pieces, p)
	}
	return p.text
}

func (t *tracer) text(id int) string {
	return t.emit(piece{text: t.sites[id].text, site: t.sites[id]})
}

func (t *tracer) lap() string {
	t.spend(1)
	return ""
}

func (t *tracer) enter(id int, roots ...any) string {
	s, f := t.sites[id], t.top()
	r := &run{site: s}
	f.running, t.ran[s] = r, true
	t.spend(s.cost)
	for _, read := range s.reads {
		if node, inValues := t.resolve(roots[read.root], read.path); node != nil {
			r.values = append(r.values, node)
		} else if input := f.binding(s, s.roots[read.root]); !inValues && input != nil {
			r.inputs = append(r.inputs, input)
		}
	}
	t.findDependence(r, roots)
	if s.effect == computes {
		t.mark(r, computes)
	} else if s.compares || s.effect == changes && len(s.declares) > 0 {
		t.mark(r, changes)
	}
	return ""
}

// binding returns the run that gave the dot or a variable its value.
func (f *frame) binding(s *site, root string) *run {
	switch {
	case root == "." && s.dot != nil:
		return f.dots[s.dot]
	case root == "." || root == "$":
		return f.caller
	}
	return f.variables[root]
}

// resolve follows a path of fields, and returns where the value at its end is
// written. It reports whether the path leads into the values at all.
func (t *tracer) resolve(value any, path []string) (node *yamltree.Node, inValues bool) {
	for i := 0; ; i++ {
		table, isTable := asTable(value)
		if origin, ok := t.origins[address(table)]; isTable && ok {
			node, inValues = origin, true
		}
		if i == len(path) {
			return node, inValues
		}
		if !isTable {
			return nil, inValues
		}
		if path[i] == "YAML" {
			// This method of Helm's prints the whole table.
			t.weigh(table)
		}
		t.spendBytes(len(node.Entries()))
		value, node = table[path[i]], node.Get(path[i])
	}
}

func asTable(value any) (map[string]any, bool) {
	switch v := value.(type) {
	case map[string]any:
		return v, true
	case common.Values:
		return v, true
	}
	return nil, false
}

func address(table map[string]any) uintptr { return reflect.ValueOf(table).Pointer() }

// index notes where each mapping in the values is written.
func (t *tracer) index(value any, origin *yamltree.Node) {
	if table, ok := asTable(value); ok && table != nil {
		t.origins[address(table)] = origin
		t.keep = append(t.keep, table)
		for _, f := range origin.Entries() {
			t.index(table[f.Key], f.Value)
		}
	}
	if list, ok := value.([]any); ok && len(list) == len(origin.Elements()) {
		for i, item := range list {
			t.index(item, origin.Items[i])
		}
	}
}

// leave ends an action that prints nothing, and passes its value on.
func (t *tracer) leave(id int, value reflect.Value) reflect.Value {
	s, f := t.sites[id], t.top()
	if !s.parses {
		f.running.included = nil
	}
	if f.dots == nil {
		f.dots, f.variables = map[*site]*run{}, map[string]*run{}
	}
	f.dots[s] = f.running
	for _, name := range s.declares {
		f.variables[name] = f.running
	}
	if len(s.declares) > 0 && len(t.tables) > 0 {
		f.running.causes = append(f.running.causes, f.conditions(s)...)
	}
	if s.branch != nil && f.running.demand != nil {
		return t.decide(value)
	}
	return value
}

// noValue is what text/template prints for a missing value, and Helm then removes.
const noValue = "<no value>"

func (t *tracer) print(id int, value reflect.Value) string {
	r := t.top().running
	if r.site.effect == changes && !r.site.hashes {
		t.mark(r, changes)
	}
	text := t.format(value)
	blank := text == noValue || strings.TrimSpace(text) == ""
	if blank && r.demand != nil && shutdownText.MatchString(r.site.key) {
		text = placeholder
	}
	t.current.blank = t.current.blank || blank || strings.TrimSpace(text) == "null"
	return t.emit(piece{text: text, site: t.sites[id], run: r})
}

// format prints a value as text/template does.
func (t *tracer) format(v reflect.Value) string {
	for v.Kind() == reflect.Pointer && !v.IsNil() {
		v = v.Elem()
	}
	if !v.IsValid() {
		return noValue
	}
	if v.CanAddr() {
		if s, ok := reflect.TypeAssert[fmt.Stringer](v.Addr()); ok {
			return s.String()
		}
	}
	if v.Kind() != reflect.String {
		t.weigh(v.Interface())
	}
	return fmt.Sprint(v.Interface())
}

// called ends a template action, whose output has been printed already.
func (t *tracer) called(id int) string {
	r := t.top().running
	var text strings.Builder
	for _, p := range r.included {
		t.spendBytes(len(p.text))
		text.WriteString(p.text)
	}
	t.emit(piece{text: text.String(), site: t.sites[id], run: r})
	return ""
}

// tpl instruments a string that tpl is about to render.
func (t *tracer) tpl(text string) (string, error) {
	// Helm copies every definition for each call.
	t.spend(20 + t.definitions/16 + len(text)/parsedBytesPerStep)
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if _, ok := t.inline[text]; !ok {
		// A file of the chart has lines of its own.
		file := t.files[ink(text)]
		if file != nil && file.Text != text {
			file = nil
		}
		code, err := t.instrument(file, text)
		if err != nil {
			return "", fmt.Errorf("in a string that tpl renders: %w", err)
		}
		t.inline[text] = code
	}
	return t.inline[text], nil
}

// mark notes that a run does more to its values than pass them on.
func (t *tracer) mark(r *run, e effect) {
	found := r.sources()
	t.spend(len(found) / 16)
	for _, s := range found {
		if s.node != nil {
			t.effects[s.node] = max(t.effects[s.node], e)
		}
	}
}
