package rehearse

import (
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// An unknown is a value that the rehearsal cannot work out. It has identity:
// a question about it is guessed once, and keeps its answer.
type unknown struct {
	typ *ir.Type
	// is holds the value once a guess has settled it.
	is      value
	settled bool
	// usual is its value if nothing is configured: a flag's default, or nil for an error.
	usual    value
	hasUsual bool
	// firm marks the presumption that a call succeeds, which outranks every guess.
	firm bool
	// assumed marks a condition whose usual answer is no default, but only what is taken on trust.
	assumed bool
	// isZero marks the zero value of a type that is not known.
	isZero bool
	// isSentinelTest marks the comparison of an error with a particular one.
	isSentinelTest bool
	// fromCommandLine marks what derives from the program's positional arguments.
	fromCommandLine bool
	// learn passes the answer to a condition on to what it was made from.
	learn     func(bool)
	questions map[question]*unknown

	// from, parent and holds are the call that returned it: name, receiver and arguments.
	from   string
	parent value
	holds  []value
	// argTypes are the static types of holds, where a container of dependencies needs them.
	argTypes []*ir.Type
	// failure is the error that the call kept for a later Err or Result.
	failure value
	// ends is Exit or Panic for a logger's chain that ends so.
	ends known.Role
	// prefix is the path of a group of routes.
	prefix value

	body    *structure
	parts   map[string]*unknown
	pointee *cell
	channel *channel
	context *contextValue
}

// A question is an operation on an unknown, and its other operand.
type question struct {
	op    string
	other value
}

func newUnknown(t *ir.Type) *unknown { return &unknown{typ: t} }

// usually returns an unknown that is v unless something is configured.
func usually(t *ir.Type, v value) *unknown {
	u := newUnknown(t)
	u.usual, u.hasUsual = usualOf(v)
	return u
}

// success is the error of a call that is presumed to have worked.
func success() *unknown { return &unknown{typ: errorType, hasUsual: true, firm: true} }

// usualOf returns v if it is known, or else its default.
func usualOf(v value) (value, bool) {
	if u, ok := plain(v).(*unknown); ok {
		return u.usual, u.hasUsual
	}
	return plain(v), true
}

// usualText returns the string that v is, or usually is.
func usualText(v value) (string, bool) {
	usual, _ := usualOf(v)
	s, ok := usual.(scalar)
	return s.s, ok && s.kind == ir.String
}

// usualNumber returns the integer that v is, or usually is.
func usualNumber(v value) (scalar, bool) {
	usual, _ := usualOf(v)
	s, ok := usual.(scalar)
	return s, ok && s.kind == ir.Int
}

func isUnknown(v value) bool {
	_, ok := plain(v).(*unknown)
	return ok
}

// truthOf returns a known boolean.
func truthOf(v value) (truth, known bool) {
	s, ok := plain(v).(scalar)
	return s.n != 0, ok
}

// assume settles a condition.
func assume(v value, truth bool) {
	u, ok := plain(v).(*unknown)
	if !ok {
		return
	}
	u.is, u.settled = boolean(truth), true
	if u.learn != nil {
		u.learn(truth)
	}
}

// onAnswer has f called once the condition u is settled.
func (u *unknown) onAnswer(f func(truth bool)) {
	before := u.learn
	u.learn = func(truth bool) {
		f(truth)
		if before != nil {
			before(truth)
		}
	}
}

// ask returns the one unknown that stands for the answer to q, made by build the first time.
func (u *unknown) ask(q question, build func() *unknown) *unknown {
	if s, ok := q.other.(scalar); ok {
		s.origin = origin{}
		q.other = s
	}
	if _, ok := q.other.(tuple); ok {
		return build()
	}
	answer := u.questions[q]
	if answer == nil {
		answer = build()
		answer.fromCommandLine = answer.fromCommandLine || u.fromCommandLine
		if u.questions == nil {
			u.questions = map[question]*unknown{}
		}
		u.questions[q] = answer
	}
	return answer
}

// part returns a field, or the stand-in for an element, as it was before the program touched it.
func (u *unknown) part(name string, t *ir.Type) *unknown {
	p := u.parts[name]
	if p == nil {
		p = &unknown{typ: t, parent: u, fromCommandLine: u.fromCommandLine, failure: u.failure}
		if t.IsError() {
			p.hasUsual, p.firm = true, true
		}
		if u.parts == nil {
			u.parts = map[string]*unknown{}
		}
		u.parts[name] = p
	}
	return p
}

// structure returns the struct that u is or points to.
func (u *unknown) structure() *structure {
	if u.body == nil {
		t := u.typ
		if t.Kind == ir.Pointer && t.Elem != nil {
			t = t.Elem
		}
		u.body = &structure{typ: t, rest: u}
	}
	return u.body
}

// target returns the variable that u points to.
func (u *unknown) target(t *ir.Type) *cell {
	if u.pointee == nil {
		u.pointee = &cell{v: u.part("*", t)}
		if t.Kind == ir.Struct {
			u.pointee.v = u.structure()
		}
	}
	return u.pointee
}

// lift applies f to scalars. If some are unknown, so is the result, and its
// default is f of their defaults. F returns nil for a result that it cannot give.
func lift(t *ir.Type, f func(...scalar) value, operands ...value) value {
	scalars := make([]scalar, len(operands))
	known, usable, fromCommandLine := true, true, false
	var from origin
	for i, operand := range operands {
		if u, ok := plain(operand).(*unknown); ok {
			known = false
			fromCommandLine = fromCommandLine || u.fromCommandLine
		}
		usual, _ := usualOf(operand)
		s, ok := usual.(scalar)
		usable = usable && ok
		scalars[i] = s
		if from.at == nil || s.setting && !from.setting {
			from = s.origin
		}
	}
	var v value
	if usable {
		v = f(scalars...)
	}
	if s, ok := v.(scalar); ok {
		s.origin = from
		v = s
	}
	if v != nil && known {
		return v
	}
	return &unknown{typ: t, usual: v, hasUsual: v != nil, fromCommandLine: fromCommandLine}
}

// findSetting returns the value of a field or option of one of those names
// among what v was built from: Config{Name: x}, or WithName(x).
func findSetting(v value, names []string) (setting value, found bool) {
	search(v, func(v value) bool {
		for _, name := range names {
			switch x := v.(type) {
			case *structure:
				if c := x.lookup(name); c != nil && !isZero(plain(c.v)) {
					setting, found = c.v, true
				}
			case *unknown:
				if len(x.from) > len(name) && x.from[len(x.from)-len(name)-1:] == "."+name {
					setting, found = x, true
					if len(x.holds) > 0 {
						setting = x.holds[0]
					}
				}
			}
		}
		return found
	})
	if c, ok := plain(setting).(*cell); ok {
		setting = c.v
	}
	return setting, found
}

// Searches through what a value was built from stop after this many values.
const maxSearched = 2000

// search visits v and what it was built from, nearest first, until match returns true.
// It does not enter functions.
func search(v value, match func(value) bool) {
	queue := []value{v}
	seen := map[value]bool{}
	for i := 0; i < len(queue) && i < maxSearched; i++ {
		v := plain(queue[i])
		if t, ok := v.(tuple); ok {
			queue = append(queue, t...)
			continue
		}
		if v == nil || seen[v] {
			continue
		}
		seen[v] = true
		if match(v) {
			return
		}
		if _, isFunc := v.(*closure); !isFunc {
			referents(v, func(next value) { queue = append(queue, next) })
		}
	}
}

// referents calls visit for each value that v refers to.
func referents(v value, visit func(value)) {
	cells := func(cells []*cell) {
		for _, c := range cells {
			if c != nil {
				visit(c)
			}
		}
	}
	values := func(values []value) {
		for _, v := range values {
			visit(v)
		}
	}
	switch x := v.(type) {
	case *cell:
		visit(x.v)
	case *structure:
		for _, f := range x.fields {
			visit(f.cell.v)
		}
	case *list:
		cells(x.cells)
	case *table:
		values(x.keys)
		cells(x.cells)
	case *closure:
		cells(x.free)
		values(x.receiver)
	case *libraryFunc:
		visit(x.recv)
	case *native:
		values(x.holds)
	case *contextValue:
		if x.parent != nil {
			visit(x.parent)
		}
		visit(x.value)
	case *unknown:
		if x.body != nil {
			visit(x.body)
		}
		visit(x.parent)
		values(x.holds)
	}
}
