package model

import (
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

// These carry the names of variables, the paths of routes and the values of settings.
func init() {
	register("strconv", models{
		"Atoi": parser(interp.IntType, parseInt), "ParseInt": parseInBase(strconv.ParseInt), "ParseUint": parseInBase(strconv.ParseUint),
		"ParseFloat": parser(interp.FloatType, parseFloat), "ParseBool": parser(interp.BoolType, parseBool),
		"Itoa": formatInt, "FormatInt": formatInt,
	})
	register("strings", models{
		"ToUpper": textFunc(strings.ToUpper), "ToLower": textFunc(strings.ToLower), "TrimSpace": textFunc(strings.TrimSpace),
		"TrimPrefix": textFunc2(strings.TrimPrefix), "TrimSuffix": textFunc2(strings.TrimSuffix),
		"Trim": textFunc2(strings.Trim), "TrimLeft": textFunc2(strings.TrimLeft), "TrimRight": textFunc2(strings.TrimRight),
		"HasPrefix": textTest(strings.HasPrefix), "HasSuffix": textTest(strings.HasSuffix),
		"Contains": textTest(strings.Contains), "EqualFold": textTest(strings.EqualFold),
		"ContainsAny": textTest(strings.ContainsAny), "Index": textCount(strings.Index), "LastIndex": textCount(strings.LastIndex), "Count": textCount(strings.Count),
		"ContainsRune": pure(interp.BoolType, 2, func(s ...interp.Scalar) interp.Value {
			return interp.Bool(strings.ContainsRune(s[0].Text, rune(s[1].Int)))
		}),
		"Join": joinText,
		"Cut": func(c *call) interp.Value {
			parts, ok := split(c.asRun(c.arg(0)), c.arg(1), 2)
			if !ok {
				return c.results()
			}
			return interp.Tuple{parts[0], append(parts, interp.String(""))[1], interp.Bool(len(parts) == 2)}
		},
		"Split": splitText, "SplitN": splitText,
		"ReplaceAll": pure(interp.StringType, 3, replace), "Replace": pure(interp.StringType, 4, replace),
		"NewReplacer": registration, "Replacer.Replace": replaceAll,
	})
	register("net", models{"JoinHostPort": textFunc2(net.JoinHostPort)})
	register("bytes", models{"TrimSpace": textFunc(strings.TrimSpace), "Trim": textFunc2(strings.Trim)})
	register("strconv", models{"Unquote": parser(interp.StringType, func(s string) interp.Value {
		if text, err := strconv.Unquote(s); err == nil {
			return interp.String(text)
		}
		return nil
	})})
	register("fmt", models{"Sprintf": format, "Sscanf": scan})
	register("cmp", models{"Or": firstSet, "Compare": pure(interp.IntType, 2, func(s ...interp.Scalar) interp.Value { return interp.Int(interp.CompareScalars(s[0], s[1])) })})
}

var joinPath = pure(interp.StringType, 1, func(s ...interp.Scalar) interp.Value {
	parts := make([]string, len(s))
	for i, part := range s {
		parts[i] = part.Text
	}
	return limited(path.Join(parts...))
})

// replace is strings.Replace.
func replace(s ...interp.Scalar) interp.Value {
	if len(s[0].Text)*max(len(s[2].Text), 1) > interp.MaxTextLength<<6 {
		return nil
	}
	n := -1
	if len(s) > 3 {
		n = int(s[3].Int)
	}
	return limited(strings.Replace(s[0].Text, s[1].Text, s[2].Text, n))
}

// replacerOf returns the strings.Replacer that v is, or nil if that is not known.
func replacerOf(v interp.Value) *strings.Replacer {
	u, ok := interp.Unwrap(v).(*interp.Unknown)
	if !ok || u.Callee != "strings.NewReplacer" || len(u.Args)%2 != 0 || slices.ContainsFunc(u.Args, interp.IsUnknown) {
		return nil
	}
	return strings.NewReplacer(texts(u.Args)...)
}

func replaceAll(c *call) interp.Value {
	replacer := replacerOf(c.recv)
	if text, _ := interp.DefaultText(c.arg(0)); replacer == nil || len(text) > interp.MaxTextLength {
		return c.results()
	}
	return pure(interp.StringType, 1, func(s ...interp.Scalar) interp.Value { return limited(replacer.Replace(s[0].Text)) })(c)
}

// pure models a function of at least n scalars.
func pure(t *ir.Type, n int, f func(...interp.Scalar) interp.Value) model {
	return func(c *call) interp.Value {
		if len(c.args) < n || c.open {
			return c.results()
		}
		return interp.Lift(t, f, c.args...)
	}
}

func limited(s string) interp.Value {
	if len(s) > interp.MaxTextLength {
		return nil
	}
	return interp.String(s)
}

func textFunc(f func(string) string) model {
	return pure(interp.StringType, 1, func(s ...interp.Scalar) interp.Value { return interp.String(f(s[0].Text)) })
}

func textCount(f func(string, string) int) model {
	return pure(interp.IntType, 2, func(s ...interp.Scalar) interp.Value { return interp.Int(f(s[0].Text, s[1].Text)) })
}

func joinText(c *call) interp.Value {
	parts, open := interp.Elements(c.arg(0))
	if open {
		return c.results()
	}
	return interp.Lift(interp.StringType, func(s ...interp.Scalar) interp.Value {
		texts := make([]string, len(parts))
		for i := range texts {
			texts[i] = s[i].Text
		}
		return limited(strings.Join(texts, s[len(parts)].Text))
	}, append(parts, c.arg(1))...)
}

func textFunc2(f func(string, string) string) model {
	return pure(interp.StringType, 2, func(s ...interp.Scalar) interp.Value { return limited(f(s[0].Text, s[1].Text)) })
}

func textTest(f func(string, string) bool) model {
	return pure(interp.BoolType, 2, func(s ...interp.Scalar) interp.Value { return interp.Bool(f(s[0].Text, s[1].Text)) })
}

// asRun returns a setting's default in a run that keeps to defaults, and else v.
func (m *Process) asRun(v interp.Value) interp.Value {
	if usual, known := interp.DefaultOf(v); known && m.Scenario.DefaultsFirst {
		return usual
	}
	return v
}

// split is strings.SplitN, where the text and the separator are known.
func split(subject, separator interp.Value, n int) (parts []interp.Value, ok bool) {
	s, knownText := interp.Unwrap(subject).(interp.Scalar)
	sep, knownSeparator := interp.Unwrap(separator).(interp.Scalar)
	if !knownText || !knownSeparator || sep.Text == "" || n == 0 {
		return nil, false
	}
	for _, part := range strings.SplitN(s.Text, sep.Text, n) {
		parts = append(parts, interp.Scalar{Kind: ir.String, Text: part, Origin: s.Origin})
	}
	return parts, true
}

func splitText(c *call) interp.Value {
	n, known := interp.Int(-1), true
	if len(c.args) > 2 {
		n, known = interp.Unwrap(c.args[2]).(interp.Scalar)
	}
	if parts, ok := split(c.asRun(c.arg(0)), c.arg(1), int(n.Int)); ok && known {
		c.Spend(len(parts) / 16)
		return interp.SliceOf(parts...)
	}
	return c.results()
}

var formatInt = pure(interp.StringType, 1, func(s ...interp.Scalar) interp.Value {
	if len(s) > 1 && s[1].Int != 10 {
		return nil
	}
	return interp.String(strconv.FormatInt(s[0].Int, 10))
})

// format is fmt.Sprintf. A named type may print itself in its own way.
func format(c *call) interp.Value {
	for i, arg := range c.args {
		switch t := interp.TypeOf(arg); {
		case t == nil || t.Name == "":
		case t.IsDuration():
			c.args[i] = interp.Lift(interp.StringType, func(s ...interp.Scalar) interp.Value { return interp.String(time.Duration(s[0].Int).String()) }, arg)
		default:
			return c.results()
		}
	}
	return interp.Once("Sprintf", c.args, pure(interp.StringType, 1, sprintf)(c))
}

// scan is fmt.Sscanf. It follows a lone number, which is how settings are read with it.
func scan(c *call) interp.Value {
	if verb, _ := interp.DefaultText(c.arg(1)); verb == "%d" && len(c.args) == 3 {
		results := parsed(interp.IntType, parseInt, c.arg(0))
		if _, valid := interp.DefaultOf(interp.First(results)); valid && !interp.IsError(interp.Last(results)) {
			c.Store(interp.Deref(c.args[2], interp.IntType), interp.First(results))
			return interp.Tuple{interp.Int(1), interp.Last(results)}
		}
		if _, hasText := interp.DefaultText(c.arg(0)); hasText {
			return interp.Tuple{interp.Int(0), interp.Last(results)}
		}
	}
	for _, target := range c.from(2) {
		c.overwrite(target, interp.AnyType)
	}
	return c.results()
}

// sprintf follows only plain verbs: a width could make a huge string.
func sprintf(s ...interp.Scalar) interp.Value {
	layout := s[0].Text
	if strings.Count(layout, "%") != strings.Count(layout, "%s")+strings.Count(layout, "%d")+strings.Count(layout, "%v") {
		return nil
	}
	var args []any
	for _, arg := range s[1:] {
		switch arg.Kind {
		case ir.String:
			args = append(args, arg.Text)
		case ir.Int:
			args = append(args, arg.Int)
		default:
			return nil
		}
	}
	return limited(fmt.Sprintf(layout, args...))
}

func firstSet(c *call) interp.Value {
	for i, arg := range c.args {
		if usual, known := interp.DefaultOf(arg); !known || !interp.IsZero(usual) {
			if slices.ContainsFunc(c.args[:i], interp.IsUnknown) {
				return interp.WithDefault(c.resultType(0), arg)
			}
			return arg
		}
	}
	return c.arg(0)
}

// A parse function returns nil for text that is not valid.
type parse func(string) interp.Value

func parseDuration(s string) interp.Value {
	if d, err := time.ParseDuration(s); err == nil {
		return interp.Int(d)
	}
	return nil
}

func parseInt(s string) interp.Value {
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return interp.Int(n)
	}
	return nil
}

func parseInBase[N int64 | uint64](f func(s string, base, bits int) (N, error)) model {
	return func(c *call) interp.Value {
		base, known := interp.DefaultInt(c.arg(1))
		if !known {
			return c.results()
		}
		return parsed(interp.IntType, func(s string) interp.Value {
			if n, err := f(s, int(base.Int), 63); err == nil {
				return interp.Int(int64(n))
			}
			return nil
		}, c.arg(0))
	}
}

func parseFloat(s string) interp.Value {
	if f, err := strconv.ParseFloat(s, 64); err == nil {
		return interp.Scalar{Kind: ir.Float, Float: f}
	}
	return nil
}

func parseBool(s string) interp.Value {
	if b, err := strconv.ParseBool(s); err == nil {
		return interp.Bool(b)
	}
	return nil
}

func parser(t *ir.Type, f parse) model {
	return func(c *call) interp.Value { return parsed(t, f, c.arg(0)) }
}

// parsed returns a parser's value and error. Text that is usually empty usually fails.
func parsed(t *ir.Type, f parse, input interp.Value) interp.Value {
	v := interp.Lift(t, func(s ...interp.Scalar) interp.Value { return f(s[0].Text) }, input)
	if _, hasText := interp.DefaultText(input); !hasText {
		return interp.Tuple{v, interp.Success()}
	}
	_, valid := interp.DefaultOf(v)
	switch {
	case valid && interp.IsUnknown(input):
		return interp.Tuple{v, interp.Success()}
	case valid:
		return interp.Tuple{v, nil}
	case interp.IsUnknown(input):
		return interp.Tuple{v, interp.WithDefault(interp.ErrorType, &interp.Error{})}
	}
	return interp.Tuple{interp.Zero(t), &interp.Error{}}
}
