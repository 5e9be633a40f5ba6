package helm

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// A chart may demand a value with required or fail. It then gets a placeholder, and is
// rendered again, so that all its templates see it. Whatever a placeholder reaches is
// unknown, and a workload whose shutdown fields it reaches is skipped.

const placeholder = manifests.Placeholder

// shutdownText matches text that may set how a pod stops, or whether there is one.
var shutdownText = regexp.MustCompile(`(?i)grace|shutdown|drain|lifecycle|preStop|stopSignal|containers:|^seconds$`)

// reminder matches a value that only asks to be replaced.
var reminder = regexp.MustCompile(`(?i)(?:change|replace|fill|set)[-_ ]?(?:me|it|this)\b|^(?:todo|placeholder|required|x{3,}|<.*>)$`)

const maxReminderSize = 64

// A demand is a value that the chart needs, and that the repository does not hold.
type demand struct {
	at      finding.Position
	message string
}

// A slot is a key in a mapping of the values. Mappings are numbered alike in each rendering.
type slot struct {
	table int
	key   string
}

// An emptySlot is one that an action read, and found unset.
type emptySlot struct {
	slot
	// fillable is true if the action read just this, and a string can stand for it.
	fillable bool
}

// A demandedSlot is one that the chart needs. If it is not filled, it still reads as unset.
type demandedSlot struct {
	*demand
	filled bool
}

// needs is what lasts from one rendering of a variant to the next.
type needs struct {
	demanded map[slot]demandedSlot
	// parents lists, in order, the slots that got a mapping to hold a required value.
	parents []slot
}

// placeholders is the tracer's record of demands.
type placeholders struct {
	*needs
	tables  []map[string]any
	numbers map[uintptr]int
	// latest stands for a placeholder whose slot is lost, as in a copy.
	latest *demand
	// refusal is the message of a call to fail that no placeholder answers.
	refusal string
}

// dependence says how a run depends on placeholders.
type dependence struct {
	demand *demand
	// derived is true if even whether its value is true is not known.
	derived bool
	empty   []emptySlot
	// causes are the conditions that it ran under, if it sets a variable, and what gave the text of a template that it included.
	causes []*run
}

// fill numbers the mappings of the values, and puts placeholders in the slots that were demanded so far.
func (t *tracer) fill(values any, found *needs) {
	t.needs, t.numbers = found, map[uintptr]int{}
	if t.callers["required"] != nil || t.callers["fail"] != nil {
		t.number(values)
	}
	for _, s := range t.parents {
		t.addParent(s)
	}
	for _, s := range slices.SortedFunc(maps.Keys(t.demanded), func(a, b slot) int { return cmp.Or(a.table-b.table, cmp.Compare(a.key, b.key)) }) {
		if t.latest = t.demanded[s].demand; t.demanded[s].filled {
			t.tables[s.table][s.key] = placeholder
		}
	}
}

func (t *tracer) addParent(s slot) map[string]any {
	table := map[string]any{}
	t.tables[s.table][s.key] = table
	t.number(table)
	return table
}

func (t *tracer) number(value any) {
	if table, ok := asTable(value); ok && table != nil {
		t.numbers[address(table)] = len(t.tables)
		t.tables = append(t.tables, table)
		for _, key := range slices.Sorted(maps.Keys(table)) {
			t.number(table[key])
		}
	}
	list, _ := value.([]any) // Any other value has no items.
	for _, item := range list {
		t.number(item)
	}
}

// findDependence notes the placeholders that a run reads, and the slots that it finds empty.
func (t *tracer) findDependence(r *run, roots []any) {
	for _, node := range r.values {
		if node.Unknown {
			t.latest = &demand{at: node.At.Position, message: "this value is not in the repository"}
			r.demand, r.derived = t.latest, true
		}
	}
	for _, read := range r.site.reads {
		if len(t.tables) > 0 {
			t.follow(r, roots[read.root], read.path)
		}
	}
	for _, input := range r.inputs {
		r.demand, r.derived = cmp.Or(r.demand, input.demand), r.derived || input.derived
	}
	if guessed := t.guessed(r.site); guessed != nil && len(r.site.declares) > 0 {
		r.demand, r.derived = guessed, true
	}
	r.derived = r.demand != nil && (r.derived || r.site.tests)
	t.current.demand = cmp.Or(t.current.demand, r.demand)
}

func (t *tracer) follow(r *run, value any, path []string) {
	for i, key := range path {
		table, ok := asTable(value)
		if !ok {
			return
		}
		value = table[key]
		number, inValues := t.numbers[address(table)]
		if !inValues {
			continue
		}
		if d, ok := t.demanded[slot{number, key}]; ok {
			r.demand, r.derived = d.demand, r.derived || !d.filled
			return
		}
		if value == nil && r.site.requires && i < len(path)-1 {
			t.parents = append(t.parents, slot{number, key})
			value = t.addParent(slot{number, key})
			continue
		}
		v := reflect.ValueOf(value)
		if value == nil || v.Kind() == reflect.String && v.Len() < maxReminderSize && reminder.MatchString(v.String()) || v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0 && i == len(path)-1 {
			r.empty = append(r.empty, emptySlot{slot{number, key}, i == len(path)-1 && (value == nil || v.Kind() == reflect.String)})
			return
		}
	}
	if text, ok := value.(string); ok && strings.Contains(text, placeholder) {
		r.demand = cmp.Or(r.demand, t.latest)
	}
}

// conditions returns the runs of the innermost if, with and range actions around a site.
func (f *frame) conditions(s *site) []*run {
	const most = 4
	var runs []*run
	for g := s.guard; g != nil && len(runs) < most; g = g.guard {
		runs = append(runs, f.dots[g])
	}
	return runs
}

// emptySlots returns those that a run read, or that reached it, perhaps through its causes. Where some can be filled, it returns only these.
func (r *run) emptySlots(withCauses bool) []emptySlot {
	var found []emptySlot
	queue := []*run{r}
	for i := 0; i < len(queue) && i < maxTraced; i++ {
		if found, queue = append(found, queue[i].empty...), append(queue, queue[i].inputs...); withCauses {
			queue = append(queue, queue[i].causes...)
		}
	}
	if slices.ContainsFunc(found, func(s emptySlot) bool { return s.fillable }) {
		return slices.DeleteFunc(found, func(s emptySlot) bool { return !s.fillable })
	}
	return found
}

func (t *tracer) demand(message string, slots []emptySlot) *demand {
	d := &demand{at: t.position(), message: oneLine(message)}
	for _, s := range slots {
		if t.demanded[s.slot] = (demandedSlot{d, s.fillable}); s.fillable {
			t.tables[s.table][s.key] = placeholder
		}
	}
	t.latest, t.current.demand = d, cmp.Or(t.current.demand, d)
	return d
}

// required is Helm's function of that name, but gives a placeholder for what is missing.
func (t *tracer) required(message string, value any) any {
	if text, isText := value.(string); value != nil && (!isText || text != "") {
		return value
	}
	r := t.top().running
	r.demand, r.derived = t.demand(message, r.emptySlots(false)), r.derived || r.site.tests
	return placeholder
}

// fail is Helm's function of that name, but goes on where the condition around it asks for a missing value.
func (t *tracer) fail(message string) (string, error) {
	for _, f := range slices.Backward(t.stack) {
		if f.running.site.guard == nil {
			continue
		}
		condition := f.dots[f.running.site.guard]
		if condition.demand != nil {
			return "", nil
		}
		// A chart may gather its complaints first, and fail if there are any.
		for _, withCauses := range []bool{false, true} {
			if slots := condition.emptySlots(withCauses); len(slots) > 0 {
				t.demand(message, slots)
				return "", nil
			}
		}
		break
	}
	t.refusal = oneLine(message)
	return "", errors.New(message)
}

// guessed returns the placeholder that decides whether a site of the running frame is reached, or nil.
func (t *tracer) guessed(s *site) *demand {
	if t.latest == nil {
		return nil
	}
	f := t.top()
	for g := s.guard; g != nil; g = g.guard {
		if condition := f.dots[g]; condition.derived {
			return condition.demand
		}
	}
	return f.guessed
}

// decide gives its value to an if, a with or a range that depends on a placeholder.
func (t *tracer) decide(value reflect.Value) reflect.Value {
	f := t.top()
	r := f.running
	if r.site.isRange && value.IsValid() {
		if _, isText := reflect.TypeAssert[string](value); isText {
			value, r.derived = reflect.ValueOf([]any{}), true
		}
	}
	if !r.derived {
		return value
	}
	f.demand = cmp.Or(f.demand, r.demand)
	for _, name := range r.site.assigns {
		f.variables[name] = r
	}
	if shutdownText.MatchString(r.site.key) || t.mentionsShutdown(r.site.branch.String(), map[string]bool{}) {
		t.current.undecided = cmp.Or(t.current.undecided, r.demand)
	}
	return value
}

var inclusion = regexp.MustCompile(`(?:include|template) "([^"]*)"`)

// mentionsShutdown reports whether the source of a template, or a definition that it includes, has shutdownText.
func (t *tracer) mentionsShutdown(text string, seen map[string]bool) bool {
	t.spend(len(text) / parsedBytesPerStep)
	if shutdownText.MatchString(text) {
		return true
	}
	for _, m := range inclusion.FindAllStringSubmatch(text, -1) {
		if body := t.bodies[m[1]]; body != nil && !seen[m[1]] {
			if seen[m[1]] = true; t.mentionsShutdown(body.String(), seen) {
				return true
			}
		}
	}
	return false
}
