package rehearse

import (
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/ir"
)

// These carry the names of variables, the paths of routes and the values of settings.
func init() {
	register("strconv", models{
		"Atoi": parser(intType, parseInt), "ParseInt": parser(intType, parseInt), "ParseUint": parser(intType, parseInt),
		"ParseFloat": parser(floatType, parseFloat), "ParseBool": parser(boolType, parseBool),
		"Itoa": formatInt, "FormatInt": formatInt,
	})
	register("strings", models{
		"ToUpper": textFunc(strings.ToUpper), "ToLower": textFunc(strings.ToLower), "TrimSpace": textFunc(strings.TrimSpace),
		"TrimPrefix": textFunc2(strings.TrimPrefix), "TrimSuffix": textFunc2(strings.TrimSuffix),
		"Trim": textFunc2(strings.Trim), "TrimLeft": textFunc2(strings.TrimLeft), "TrimRight": textFunc2(strings.TrimRight),
		"HasPrefix": textTest(strings.HasPrefix), "HasSuffix": textTest(strings.HasSuffix),
		"Contains": textTest(strings.Contains), "EqualFold": textTest(strings.EqualFold),
		"ReplaceAll": pure(stringType, 3, func(s ...scalar) value { return limited(strings.ReplaceAll(s[0].s, s[1].s, s[2].s)) }),
	})
	register("net", models{"JoinHostPort": textFunc2(net.JoinHostPort)})
	register("path", models{"Join": pure(stringType, 1, func(s ...scalar) value {
		parts := make([]string, len(s))
		for i, part := range s {
			parts[i] = part.s
		}
		return limited(path.Join(parts...))
	})})
	register("fmt", models{"Sprintf": pure(stringType, 1, sprintf)})
	register("cmp", models{"Or": firstSet})
	register("slices", models{
		"Backward": func(c *call) value { return iterator(c.arg(0), slices.Backward[[]value], true) },
		"All":      func(c *call) value { return iterator(c.arg(0), slices.All[[]value], true) },
		"Values":   func(c *call) value { return iterator(c.arg(0), slices.All[[]value], false) },
		"Clone":    func(c *call) value { return c.append(nil, c.args, true) },
		"Reverse": func(c *call) value {
			if l, ok := plain(c.arg(0)).(*list); ok {
				values, _ := elements(l)
				for i, v := range slices.Backward(values) {
					l.cells[len(values)-1-i].v = v
				}
			}
			return nil
		},
		"Concat": func(c *call) value {
			var all value
			for _, part := range c.args {
				all = c.append(all, []value{part}, true)
			}
			return all
		},
		"Contains": func(c *call) value {
			values, open := elements(c.arg(0))
			var found value = boolean(false)
			for _, v := range values {
				found = or(found, equal(v, c.arg(1)))
			}
			if open {
				return or(found, newUnknown(boolType))
			}
			return found
		},
		"SortFunc": sortByFunc, "SortStableFunc": sortByFunc,
	})
	register("sort", models{"Slice": sortByIndex, "SliceStable": sortByIndex})
}

// pure models a function of at least n scalars.
func pure(t *ir.Type, n int, f func(...scalar) value) model {
	return func(c *call) value {
		if len(c.args) < n || c.open {
			return c.results()
		}
		return lift(t, f, c.args...)
	}
}

func limited(s string) value {
	if len(s) > maxTextLength {
		return nil
	}
	return text(s)
}

func textFunc(f func(string) string) model {
	return pure(stringType, 1, func(s ...scalar) value { return text(f(s[0].s)) })
}

func textFunc2(f func(string, string) string) model {
	return pure(stringType, 2, func(s ...scalar) value { return limited(f(s[0].s, s[1].s)) })
}

func textTest(f func(string, string) bool) model {
	return pure(boolType, 2, func(s ...scalar) value { return boolean(f(s[0].s, s[1].s)) })
}

var formatInt = pure(stringType, 1, func(s ...scalar) value { return text(strconv.FormatInt(s[0].n, 10)) })

// sprintf follows only plain verbs: a width could make a huge string.
func sprintf(s ...scalar) value {
	format := s[0].s
	if strings.Count(format, "%") != strings.Count(format, "%s")+strings.Count(format, "%d")+strings.Count(format, "%v") {
		return nil
	}
	var args []any
	for _, arg := range s[1:] {
		switch arg.kind {
		case ir.String:
			args = append(args, arg.s)
		case ir.Int:
			args = append(args, arg.n)
		default:
			return nil
		}
	}
	return limited(fmt.Sprintf(format, args...))
}

func firstSet(c *call) value {
	for i, arg := range c.args {
		if usual, known := usualOf(arg); !known || !isZero(usual) {
			if slices.ContainsFunc(c.args[:i], isUnknown) {
				return usually(c.resultType(0), arg)
			}
			return arg
		}
	}
	return c.arg(0)
}

// A parse function returns nil for text that is not valid.
type parse func(string) value

func parseDuration(s string) value {
	if d, err := time.ParseDuration(s); err == nil {
		return integer(d)
	}
	return nil
}

func parseInt(s string) value {
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return integer(n)
	}
	return nil
}

func parseFloat(s string) value {
	if f, err := strconv.ParseFloat(s, 64); err == nil {
		return scalar{kind: ir.Float, f: f}
	}
	return nil
}

func parseBool(s string) value {
	if b, err := strconv.ParseBool(s); err == nil {
		return boolean(b)
	}
	return nil
}

func parser(t *ir.Type, f parse) model {
	return func(c *call) value { return parsed(t, f, c.arg(0)) }
}

// parsed returns a parser's value and error. Text that is usually empty usually fails.
func parsed(t *ir.Type, f parse, input value) value {
	v := lift(t, func(s ...scalar) value { return f(s[0].s) }, input)
	if _, hasText := usualText(input); !hasText {
		return tuple{v, success()}
	}
	_, valid := usualOf(v)
	switch {
	case valid && isUnknown(input):
		return tuple{v, success()}
	case valid:
		return tuple{v, nil}
	case isUnknown(input):
		return tuple{v, usually(errorType, &errorValue{})}
	}
	return tuple{zero(t), &errorValue{}}
}

func iterator[S ~func(func(int, value) bool)](over value, order func([]value) S, withIndex bool) value {
	values, open := elements(over)
	if open && len(values) == 0 {
		return newUnknown(funcType)
	}
	return &native{holds: values, run: func(c *call) value {
		for i, v := range order(values) {
			args := []value{v}
			if withIndex {
				args = []value{integer(i), v}
			}
			if more, _ := truthOf(c.apply(c.arg(0), args...)); !more {
				break
			}
		}
		return nil
	}}
}

// Hooks are often sorted by priority, and their order is what a shutdown is about.
const maxSorted = 32

// sortList sorts by insertion, which is stable and needs only neighbours compared.
func sortList(v value, before func(l *list, i, j int) value) value {
	l, ok := plain(v).(*list)
	if !ok || len(l.cells) > maxSorted {
		return nil
	}
	for i := range l.cells {
		for j := i; j > 0; j-- {
			if truth, _ := truthOf(before(l, j, j-1)); !truth {
				break
			}
			l.cells[j].v, l.cells[j-1].v = l.cells[j-1].v, l.cells[j].v
		}
	}
	return nil
}

func sortByIndex(c *call) value {
	return sortList(c.arg(0), func(_ *list, i, j int) value { return c.apply(c.arg(1), integer(i), integer(j)) })
}

func sortByFunc(c *call) value {
	return sortList(c.arg(0), func(l *list, i, j int) value {
		return less(c.apply(c.arg(1), l.cells[i].v, l.cells[j].v), integer(0))
	})
}
