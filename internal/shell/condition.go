package shell

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// A doubt says how well an answer is known.
type doubt int

const (
	certain   doubt = iota
	unlessSet       // it holds unless somebody sets a variable
	guessed
)

// An answer is the likelier result of a condition.
type answer struct {
	yes   bool
	doubt doubt
}

// A question is a condition that is in doubt. The same text gets the same answer throughout a run.
type question struct {
	text  string
	doubt doubt
}

func doubtOf(words ...Word) doubt {
	d := certain
	for _, w := range words {
		if w.Unknown {
			return guessed
		}
		if w.assumed {
			d = unlessSet
		}
	}
	return d
}

func (a answer) not() answer { return answer{!a.yes, a.doubt} }

func (a answer) and(b answer) answer {
	if a == (answer{}) || b == (answer{}) { // one of them is certainly false
		return answer{}
	}
	return answer{a.yes && b.yes, max(a.doubt, b.doubt)}
}

func (a answer) or(b answer) answer { return a.not().and(b.not()).not() }

// decide settles a condition for this run.
func (r *run) decide(text string, a answer) bool {
	if a.doubt == certain {
		return a.yes
	}
	q := question{text, a.doubt}
	r.asked = append(r.asked, q)
	return a.yes != r.reversed[q] != r.contrary
}

// test evaluates the arguments of test or [.
func (r *run) test(at place, args []Word) answer {
	if len(args) > 3 && r.spend(at, len(args)) {
		for _, op := range []string{"-o", "-a"} {
			for i := 1; i < len(args)-1; i++ {
				if args[i].Text != op {
					continue
				}
				x, y := r.test(at, args[:i]), r.test(at, args[i+1:])
				if op == "-o" {
					return x.or(y)
				}
				return x.and(y)
			}
		}
	}
	switch {
	case len(args) == 0:
		return answer{}
	case len(args) == 1:
		return r.unary("-n", args[0])
	case args[0].Text == "!" && len(args) <= 4:
		return r.test(at, args[1:]).not()
	case len(args) == 2:
		return r.unary(args[0].Text, args[1])
	case len(args) == 3:
		return compare(args[0], args[1].Text, args[2])
	}
	return answer{doubt: guessed}
}

func (r *run) unary(op string, w Word) answer {
	switch op {
	case "-n":
		return answer{w.Text != "", doubtOf(w)}
	case "-z":
		return answer{w.Text == "", doubtOf(w)}
	case "-e", "-f", "-x", "-r", "-s":
		if !w.Unknown && w.Text != "" && r.System.Exists(Resolve(r.dir, w.Text)) {
			return answer{yes: true}
		}
	}
	// A program that a script asks about is likely there; a marker or a setting is not.
	return answer{op == "-x", guessed}
}

func integer(w Word) (int, bool) {
	n, err := strconv.ParseInt(w.Text, 10, 32)
	return int(n), err == nil && !w.Unknown
}

func compare(x Word, op string, y Word) answer {
	d := doubtOf(x, y)
	switch op {
	case "=", "==":
		return answer{x.Text == y.Text, d}
	case "!=":
		return answer{x.Text != y.Text, d}
	}
	a, okX := integer(x)
	b, okY := integer(y)
	results := map[string]bool{"-eq": a == b, "-ne": a != b, "-lt": a < b, "-le": a <= b, "-gt": a > b, "-ge": a >= b}
	if yes, ok := results[op]; ok && okX && okY {
		return answer{yes, d}
	}
	return answer{op == "-ne", guessed}
}

// match compares a word with a pattern of case or [[.
func (r *run) match(at place, w Word, pat *syntax.Word) answer {
	p := r.value(at, pat, matching)
	switch {
	case p.Text == "*":
		return answer{yes: true}
	case !pattern.HasMeta(p.Text, 0):
		return answer{w.Text == dropBackslashes(p.Text, false), doubtOf(w, p)}
	}
	if re := r.compile(at, p.Text); re != nil && r.spend(at, len(w.Text)) {
		return answer{!w.Unknown && re.MatchString(w.Text), doubtOf(w, p)}
	}
	return answer{doubt: guessed}
}

func (r *run) matchRegexp(at place, w, expr Word) answer {
	if len(expr.Text) > maxPattern || strings.Contains(expr.Text, "{") || !r.spend(at, len(expr.Text)+len(w.Text)) {
		return answer{doubt: guessed}
	}
	re, err := regexp.CompilePOSIX(expr.Text)
	if err != nil || w.Unknown {
		return answer{doubt: guessed}
	}
	r.set("BASH_REMATCH", unknown())
	return answer{re.MatchString(w.Text), doubtOf(w, expr)}
}

// extendedTest evaluates what is between [[ and ]].
func (r *run) extendedTest(at place, expr syntax.TestExpr) answer {
	if !r.enter(at) {
		return answer{}
	}
	defer r.leave()
	switch expr := expr.(type) {
	case *syntax.Word:
		return r.unary("-n", r.value(at, expr, joining))
	case *syntax.ParenTest:
		return r.extendedTest(at, expr.X)
	case *syntax.UnaryTest:
		if expr.Op == syntax.TsNot {
			return r.extendedTest(at, expr.X).not()
		}
		if w, ok := expr.X.(*syntax.Word); ok {
			return r.unary(expr.Op.String(), r.value(at, w, joining))
		}
	case *syntax.BinaryTest:
		x, okX := expr.X.(*syntax.Word)
		y, okY := expr.Y.(*syntax.Word)
		switch {
		case expr.Op == syntax.AndTest:
			return r.extendedTest(at, expr.X).and(r.extendedTest(at, expr.Y))
		case expr.Op == syntax.OrTest:
			return r.extendedTest(at, expr.X).or(r.extendedTest(at, expr.Y))
		case !okX || !okY:
		case expr.Op == syntax.TsMatch || expr.Op == syntax.TsMatchShort:
			return r.match(at, r.value(at, x, joining), y)
		case expr.Op == syntax.TsReMatch:
			return r.matchRegexp(at, r.value(at, x, joining), r.value(at, y, matching))
		case expr.Op == syntax.TsNoMatch:
			return r.match(at, r.value(at, x, joining), y).not()
		default:
			return compare(r.value(at, x, joining), expr.Op.String(), r.value(at, y, joining))
		}
	}
	return answer{doubt: guessed}
}

// arithmetic evaluates the sums and comparisons with which scripts count.
func (r *run) arithmetic(at place, expr syntax.ArithmExpr) Word {
	if !r.enter(at) {
		return unknown()
	}
	defer r.leave()
	switch expr := expr.(type) {
	case *syntax.Word:
		w := r.value(at, expr, joining)
		if syntax.ValidName(w.Text) {
			values, isSet := r.lookup(w.Text)
			if !isSet || len(values) == 0 {
				return Word{Text: "0", assumed: true}
			}
			return values[0]
		}
		return w
	case *syntax.ParenArithm:
		return r.arithmetic(at, expr.X)
	case *syntax.UnaryArithm:
		if expr.Op == syntax.Inc || expr.Op == syntax.Dec {
			r.forget(expr.X)
		}
	case *syntax.BinaryArithm:
		x, y := r.arithmetic(at, expr.X), r.arithmetic(at, expr.Y)
		a, okX := integer(x)
		b, okY := integer(y)
		if n, ok := calculate(a, expr.Op, b); ok && okX && okY {
			return Word{Text: strconv.Itoa(n), assumed: x.assumed || y.assumed}
		} else if !ok && strings.HasSuffix(expr.Op.String(), "=") {
			r.forget(expr.X)
		}
	}
	return unknown()
}

// forget makes the variable that an expression changes unknown.
func (r *run) forget(target syntax.ArithmExpr) {
	if w, ok := target.(*syntax.Word); ok && syntax.ValidName(w.Lit()) {
		r.set(w.Lit(), unknown())
	}
}

func calculate(a int, op syntax.BinAritOperator, b int) (int, bool) {
	switch op {
	case syntax.Add:
		return a + b, true
	case syntax.Sub:
		return a - b, true
	case syntax.Mul:
		return a * b, true
	case syntax.Quo:
		if b != 0 {
			return a / b, true
		}
	}
	yes, ok := map[syntax.BinAritOperator]bool{
		syntax.Eql: a == b, syntax.Neq: a != b, syntax.Lss: a < b, syntax.Leq: a <= b, syntax.Gtr: a > b, syntax.Geq: a >= b,
	}[op]
	if yes {
		return 1, ok
	}
	return 0, ok
}
