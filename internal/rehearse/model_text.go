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
		"Atoi": parser(intType, parseInt), "ParseInt": parseInBase(strconv.ParseInt), "ParseUint": parseInBase(strconv.ParseUint),
		"ParseFloat": parser(floatType, parseFloat), "ParseBool": parser(boolType, parseBool),
		"Itoa": formatInt, "FormatInt": formatInt,
	})
	register("strings", models{
		"ToUpper": textFunc(strings.ToUpper), "ToLower": textFunc(strings.ToLower), "TrimSpace": textFunc(strings.TrimSpace),
		"TrimPrefix": textFunc2(strings.TrimPrefix), "TrimSuffix": textFunc2(strings.TrimSuffix),
		"Trim": textFunc2(strings.Trim), "TrimLeft": textFunc2(strings.TrimLeft), "TrimRight": textFunc2(strings.TrimRight),
		"HasPrefix": textTest(strings.HasPrefix), "HasSuffix": textTest(strings.HasSuffix),
		"Contains": textTest(strings.Contains), "EqualFold": textTest(strings.EqualFold),
		"Cut": func(c *call) value {
			parts, ok := split(c.arg(0), c.arg(1), 2)
			if !ok {
				return c.results()
			}
			return tuple{parts[0], append(parts, text(""))[1], boolean(len(parts) == 2)}
		},
		"Split": splitText, "SplitN": splitText,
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
	register("fmt", models{"Sprintf": format, "Sscanf": scan})
	register("cmp", models{"Or": firstSet, "Compare": pure(intType, 2, func(s ...scalar) value { return integer(compareScalars(s[0], s[1])) })})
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

// split is strings.SplitN, where the text and the separator are known.
func split(subject, separator value, n int) (parts []value, ok bool) {
	s, knownText := plain(subject).(scalar)
	sep, knownSeparator := plain(separator).(scalar)
	if !knownText || !knownSeparator || sep.s == "" || n == 0 {
		return nil, false
	}
	for _, part := range strings.SplitN(s.s, sep.s, n) {
		parts = append(parts, scalar{kind: ir.String, s: part, origin: s.origin})
	}
	return parts, true
}

func splitText(c *call) value {
	n, known := integer(-1), true
	if len(c.args) > 2 {
		n, known = plain(c.args[2]).(scalar)
	}
	if parts, ok := split(c.arg(0), c.arg(1), int(n.n)); ok && known {
		c.spend(len(parts) / 16)
		return listOf(parts...)
	}
	return c.results()
}

var formatInt = pure(stringType, 1, func(s ...scalar) value {
	if len(s) > 1 && s[1].n != 10 {
		return nil
	}
	return text(strconv.FormatInt(s[0].n, 10))
})

// format is fmt.Sprintf. A named type may print itself in its own way.
func format(c *call) value {
	for i, arg := range c.args {
		switch t := typeOf(arg); {
		case t == nil || t.Name == "":
		case t.IsDuration():
			c.args[i] = lift(stringType, func(s ...scalar) value { return text(time.Duration(s[0].n).String()) }, arg)
		default:
			return c.results()
		}
	}
	return pure(stringType, 1, sprintf)(c)
}

// scan is fmt.Sscanf. It follows a lone number, which is how settings are read with it.
func scan(c *call) value {
	if verb, _ := usualText(c.arg(1)); verb == "%d" && len(c.args) == 3 {
		results := parsed(intType, parseInt, c.arg(0))
		if _, valid := usualOf(first(results)); valid && !isError(last(results)) {
			c.store(deref(c.args[2], intType), first(results))
			return tuple{integer(1), last(results)}
		}
		if _, hasText := usualText(c.arg(0)); hasText {
			return tuple{integer(0), last(results)}
		}
	}
	for _, target := range c.from(2) {
		c.overwrite(target, anyType)
	}
	return c.results()
}

// sprintf follows only plain verbs: a width could make a huge string.
func sprintf(s ...scalar) value {
	layout := s[0].s
	if strings.Count(layout, "%") != strings.Count(layout, "%s")+strings.Count(layout, "%d")+strings.Count(layout, "%v") {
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
	return limited(fmt.Sprintf(layout, args...))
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

func parseInBase[N int64 | uint64](f func(s string, base, bits int) (N, error)) model {
	return func(c *call) value {
		base, known := usualNumber(c.arg(1))
		if !known {
			return c.results()
		}
		return parsed(intType, func(s string) value {
			if n, err := f(s, int(base.n), 63); err == nil {
				return integer(int64(n))
			}
			return nil
		}, c.arg(0))
	}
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
