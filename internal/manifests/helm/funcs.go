package helm

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

var (
	// helmsOwn are the functions of Sprig that Helm removes or replaces.
	helmsOwn = nameSet("env expandenv getHostByName fail toJson mustToJson fromJson")
	// constant functions neither look into their arguments nor build much.
	constant = nameSet("list tuple get set unset hasKey default empty coalesce all any ternary dig first mustFirst last mustLast " +
		"typeOf typeIs typeIsLike kindOf kindIs")
	// shallow functions copy lists or mappings, and do not look into their items.
	shallow = nameSet("append mustAppend prepend mustPrepend concat rest mustRest initial mustInitial reverse mustReverse " +
		"compact mustCompact keys values pick omit pluck")
	// random functions are slow, or differ from run to run. Their results bear on no rule.
	random = nameSet("randAlphaNum randAlpha randAscii randNumeric randBytes uuidv4 shuffle bcrypt htpasswd derivePassword " +
		"encryptAES genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey buildCustomCert")
)

// guardedFuncs returns Sprig's functions and the printing built-ins, made to give
// the same result on every run and to pay for their work before they do it.
func (m *meter) guardedFuncs() template.FuncMap {
	funcs := sprig.TxtFuncMap()
	maps.Copy(funcs, template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	pinChance(funcs)
	pinClock(funcs)
	for _, name := range []string{"merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"} {
		funcs[name] = m.mergeApart(reflect.ValueOf(funcs[name]))
	}
	for name, fn := range funcs {
		switch {
		case helmsOwn[name] || constant[name]:
			delete(funcs, name)
		case random[name]:
			funcs[name] = standIn(reflect.TypeOf(fn))
		default:
			funcs[name] = m.metered(name, reflect.ValueOf(fn))
		}
	}
	return funcs
}

// pinChance fixes what is left to chance, and the order of keys.
func pinChance(funcs template.FuncMap) {
	funcs["randInt"] = func(least, _ int) int { return least }
	funcs["keys"] = func(tables ...map[string]any) []string {
		keys := []string{}
		for _, table := range tables {
			keys = append(keys, slices.Sorted(maps.Keys(table))...)
		}
		return keys
	}
	funcs["values"] = func(table map[string]any) []any {
		values := []any{}
		for _, key := range slices.Sorted(maps.Keys(table)) {
			values = append(values, table[key])
		}
		return values
	}
}

// standIn returns a function of the given type whose strings are all one fixed word.
func standIn(fn reflect.Type) any {
	const word = "generated"
	return reflect.MakeFunc(fn, func([]reflect.Value) []reflect.Value {
		results := make([]reflect.Value, fn.NumOut())
		for i := range results {
			results[i] = reflect.New(fn.Out(i)).Elem()
		}
		if first := results[0]; first.Kind() == reflect.String {
			first.SetString(word)
		} else {
			for _, field := range first.Fields() {
				field.SetString(word)
			}
		}
		return results
	}).Interface()
}

// wrap returns a function of fn's type that runs around, which is to call fn.
func wrap(fn reflect.Value, around func(args arguments, call func() []reflect.Value) []reflect.Value) any {
	call, variadic := fn.Call, fn.Type().IsVariadic()
	if variadic {
		call = fn.CallSlice
	}
	return reflect.MakeFunc(fn.Type(), func(in []reflect.Value) []reflect.Value {
		var args arguments
		for i, arg := range in {
			if !variadic || i < len(in)-1 {
				args = append(args, arg.Interface())
				continue
			}
			for j := range arg.Len() {
				args = append(args, arg.Index(j).Interface())
			}
		}
		return around(args, func() []reflect.Value { return call(in) })
	}).Interface()
}

func (m *meter) metered(name string, fn reflect.Value) any {
	return wrap(fn, func(args arguments, call func() []reflect.Value) []reflect.Value {
		weight := 0
		for i, arg := range args {
			switch {
			case name == "dict" && i%2 == 1:
			case shallow[name]:
				m.spendEstimate(valueBytes / 2 * args.length(i))
			default:
				weight += m.weigh(arg)
			}
		}
		m.spendEstimate(growth(name, args, float64(weight)))
		out := call()
		if out[0].Kind() == reflect.String {
			m.spendBytes(out[0].Len())
		}
		return out
	})
}

// arguments are those of one call, with the variadic ones spread out.
type arguments []any

func (a arguments) text(i int) string {
	s, _ := a[i].(string) // The function's signature makes it one.
	return s
}

func (a arguments) number(i int) float64 {
	n, _ := a[i].(int) // The function's signature makes it one.
	return math.Abs(float64(n))
}

func (a arguments) length(i int) float64 {
	if v := reflect.ValueOf(a[i]); v.Kind() == reflect.String || v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return float64(v.Len())
	}
	return 0
}

// width matches the width and precision of a formatting verb.
var width = regexp.MustCompile(`%[^a-zA-Z%]*`)

// growth bounds, in bytes, the work of the functions that can do far more than their arguments weigh.
func growth(name string, a arguments, weight float64) float64 {
	switch name {
	case "repeat":
		return a.number(0) * a.length(1)
	case "indent", "nindent":
		return a.number(0) * float64(1+strings.Count(a.text(1), "\n"))
	case "until":
		return valueBytes * a.number(0)
	case "untilStep":
		// Near the end of the integers its counter wraps round, and it never stops.
		return valueBytes*(a.number(0)+a.number(1))/max(a.number(2), 1) + (a.number(1)+a.number(2))/(1<<32)
	case "seq":
		span := 0.0
		for i := range a {
			span += a.number(i)
		}
		return valueBytes * span
	case "replace":
		return float64(strings.Count(a.text(2), a.text(0))) * a.length(1)
	case "join":
		return a.length(0) * a.length(1)
	case "wrapWith":
		return a.length(1) * a.length(2)
	case "split", "splitn", "splitList":
		return 2 * valueBytes * float64(strings.Count(a.text(len(a)-1), a.text(0)))
	case "uniq", "mustUniq", "without", "mustWithout":
		return weight * max(a.length(0), float64(len(a))) / 8
	case "mustFromJson":
		return valueBytes * weight
	case "printf":
		return printfGrowth(a.text(0), weight)
	}
	if strings.Contains(strings.ToLower(name), "regex") && len(a) > 1 {
		work := (valueBytes + a.length(0)) * (valueBytes + a.length(1))
		if strings.Contains(name, "Replace") {
			work += (1 + a.length(1)) * a.length(2)
		}
		return work
	}
	return 0
}

func printfGrowth(format string, weight float64) float64 {
	// fmt takes no width above a million.
	const widest = 1e6
	total := 0.0
	for _, verb := range width.FindAllString(format, -1) {
		if strings.Contains(verb, "[") {
			total += weight
		}
		padding := widest * float64(strings.Count(verb, "*"))
		for digits := range strings.FieldsFuncSeq(verb, func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.ParseFloat(digits, 64) // Out of range gives +Inf.
			padding += min(n, widest)
		}
		// A width pads each item of a list.
		total += padding * weight / valueBytes
	}
	return total
}

// mergeApart wraps a merge function so that it copies a source that shares a mapping
// with the target or with itself. Merging such a source can recurse for ever.
func (m *meter) mergeApart(merge reflect.Value) func(map[string]any, ...map[string]any) (any, error) {
	return func(target map[string]any, sources ...map[string]any) (any, error) {
		seen := map[uintptr]bool{}
		repeats(target, seen)
		args := []reflect.Value{reflect.ValueOf(target)}
		for _, source := range sources {
			if repeats(source, seen) {
				source = cloneTables(source)
			}
			args = append(args, reflect.ValueOf(source))
		}
		m.spend(len(seen))
		out := merge.Call(args)
		if len(out) > 1 {
			if err, ok := reflect.TypeAssert[error](out[1]); ok {
				return nil, err
			}
		}
		return out[0].Interface(), nil
	}
}

// repeats adds the mappings in table to seen, and reports whether one was there already.
func repeats(table map[string]any, seen map[uintptr]bool) bool {
	found := table != nil && seen[address(table)]
	seen[address(table)] = true
	for _, value := range table {
		if inner, ok := asTable(value); ok && repeats(inner, seen) {
			found = true
		}
	}
	return found
}

func cloneTables(table map[string]any) map[string]any {
	clone := maps.Clone(table)
	for key, value := range clone {
		if inner, ok := asTable(value); ok {
			clone[key] = reflect.ValueOf(cloneTables(inner)).Convert(reflect.TypeOf(value)).Interface()
		}
	}
	return clone
}
