package shell

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// A variable holds one value, the elements of an array, or none once it is unset.
type variable struct {
	values   []Word
	exported bool
}

func number(n int) Word { return Word{Text: strconv.Itoa(n)} }

// lookup returns the values of a variable or special parameter, and whether it is set.
func (r *run) lookup(name string) ([]Word, bool) {
	if v, ok := r.variables[name]; ok {
		return v.values, v.values != nil
	}
	switch name {
	case "@", "*":
		return r.args, len(r.args) > 0
	case "#":
		return []Word{number(len(r.args))}, true
	case "?":
		return []Word{{Text: strconv.Itoa(r.status), assumed: r.statusAssumed}}, true
	case "!":
		if ids := r.jobIDs(); len(ids) > 0 {
			return ids[len(ids)-1:], true
		}
		return nil, false
	case "0":
		return []Word{r.Name}, true
	case "BASH_SOURCE":
		return []Word{r.file}, true
	case "PWD":
		return []Word{{Text: r.dir}}, true
	}
	if n, err := strconv.Atoi(name); err == nil {
		if n < 1 || n > len(r.args) {
			return nil, false
		}
		return r.args[n-1 : n], true
	}
	if w, ok := r.Env[name]; ok {
		return []Word{w}, true
	}
	switch name {
	case "$", "-", "HOME", "HOSTNAME", "UID", "EUID", "PPID", "RANDOM", "SECONDS", "FUNCNAME", "OPTIND", "OPTARG", "BASH_VERSION":
		return []Word{{Text: "${" + name + "}", Unknown: true}}, true
	}
	return []Word{{assumed: true}}, false
}

func (r *run) set(name string, values ...Word) {
	v, ok := r.variables[name]
	if !ok {
		_, v.exported = r.Env[name]
	}
	if !slices.Equal(v.values, values) {
		r.changes++
	}
	v.values, v.exported = values, v.exported || r.exportAll
	r.variables[name] = v
	if v.exported {
		r.exports = nil
	}
}

func (r *run) export(name string) {
	if v, ok := r.variables[name]; ok {
		v.exported = true
		r.variables[name], r.exports = v, nil
	}
}

// exported returns what the script has exported. Commands share the map until it changes.
func (r *run) exported(at place) map[string]Word {
	if r.exports == nil && r.spend(at, len(r.variables)) {
		r.exports = map[string]Word{}
		for name, v := range r.variables {
			if v.exported && len(v.values) > 0 {
				r.exports[name] = r.settled(v.values[0])
			}
		}
	}
	return r.exports
}

// settled returns w as another program gets it.
func (r *run) settled(w Word) Word {
	if isVanished(w) {
		w.Text = unknownText
	}
	w.Unknown = w.Unknown || w.assumed && r.envIncomplete
	return w
}

func (r *run) assign(at place, a *syntax.Assign) {
	if a.Name == nil || a.Naked {
		return
	}
	name := a.Name.Value
	old, isSet := r.lookup(name)
	if !a.Append || !isSet {
		old = nil
	}
	switch {
	case a.Index != nil:
		r.set(name, unknown())
	case a.Array != nil:
		values := append([]Word{}, old...)
		for _, element := range a.Array.Elems {
			values = append(values, present(r.expand(at, element.Value, splitting))...)
		}
		r.spend(at, len(values))
		r.set(name, values...)
	default:
		w := r.value(at, a.Value, joining)
		if len(old) > 0 {
			w.Text, w.Unknown = old[0].Text+w.Text, old[0].Unknown || w.Unknown
			r.spend(at, len(w.Text)/64)
		}
		r.set(name, w)
	}
}

// declare runs export, local and their kin.
func (r *run) declare(at place, d *syntax.DeclClause) {
	exports := d.Variant.Value == "export"
	for _, a := range d.Args {
		var name string
		var value []Word
		if a.Name != nil {
			name = a.Name.Value
		} else { // an option, or "NAME=value" in quotes
			w := r.value(at, a.Value, joining)
			var assigns bool
			if name, w.Text, assigns = strings.Cut(w.Text, "="); assigns {
				value = []Word{w}
			}
			if !syntax.ValidName(name) {
				exports = exports || name == "-x"
				r.envIncomplete = r.envIncomplete || w.Unknown
				continue
			}
		}
		if _, saved := r.shadowed[name]; d.Variant.Value == "local" && r.shadowed != nil && !saved {
			old, _ := r.lookup(name)
			r.shadowed[name] = old
		}
		if r.assign(at, a); value != nil {
			r.set(name, value...)
		}
		if exports {
			r.export(name)
		}
	}
}

// withAssignments returns the exports of a command that starts with NAME=value.
func (r *run) withAssignments(at place, assigns []*syntax.Assign) map[string]Word {
	exports := r.exported(at)
	if len(assigns) == 0 || !r.spend(at, len(exports)) {
		return exports
	}
	exports = maps.Clone(exports)
	for _, a := range assigns {
		if a.Name != nil {
			exports[a.Name.Value] = r.settled(r.value(at, a.Value, joining))
		}
	}
	return exports
}

// parameter expands ${...}, and says whether its values stay separate in quotes.
func (r *run) parameter(at place, p *syntax.ParamExp) (values []Word, separate bool) {
	if p.Param == nil || p.Names != 0 {
		return []Word{unknown()}, false
	}
	name := p.Param.Value
	values, isSet := r.lookup(name)
	index := ""
	if w, ok := p.Index.(*syntax.Word); ok {
		index = w.Lit()
	}
	all := name == "@" || name == "*" || index == "@" || index == "*"
	separate = name == "@" || index == "@"
	switch {
	case p.Excl && len(values) == 1 && !values[0].Unknown && !all:
		values, isSet = r.lookup(values[0].Text)
	case p.Excl, p.Index != nil && !all && index != "0":
		return []Word{unknown()}, false
	case all && !isSet:
		values = nil
	case !all && len(values) > 1:
		values = values[:1]
	}
	var first Word
	if len(values) > 0 {
		first = values[0]
	}
	switch {
	case p.Length && !first.Unknown:
		n := len(first.Text)
		if all {
			n = len(values)
		}
		return []Word{{Text: strconv.Itoa(n), assumed: first.assumed}}, false
	case p.Length:
		return []Word{unknown()}, false
	case p.Slice != nil:
		return r.slice(at, p, values, all), separate
	case p.Repl != nil && first.Text != "":
		return []Word{unknown()}, false
	case p.Exp == nil:
		return values, separate
	}
	empty := !isSet || first.Text == "" && !first.Unknown
	switch op := p.Exp.Op; op {
	case syntax.DefaultUnset, syntax.AssignUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnsetOrNull:
		if !empty || isSet && (op == syntax.DefaultUnset || op == syntax.AssignUnset) {
			return values, separate
		}
		w := r.value(at, p.Exp.Word, joining)
		w.assumed = w.assumed || first.assumed
		if op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull {
			r.set(name, w)
		}
		return []Word{w}, false
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		if !isSet || empty && op == syntax.AlternateUnsetOrNull {
			return []Word{{assumed: first.assumed}}, false
		}
		return present(r.expand(at, p.Exp.Word, splitting)), true
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		if empty { // whoever starts the container has to set it
			return []Word{{Text: "${" + name + "}", Unknown: true}}, false
		}
		return values, separate
	default:
		return []Word{r.transform(at, first, p.Exp)}, false
	}
}

// slice expands ${name:offset:length}.
func (r *run) slice(at place, p *syntax.ParamExp, values []Word, all bool) []Word {
	from, length, ok := 0, MaxSize, true
	if p.Slice.Offset != nil {
		from, ok = integer(r.arithmetic(at, p.Slice.Offset))
	}
	if p.Slice.Length != nil && ok {
		length, ok = integer(r.arithmetic(at, p.Slice.Length))
	}
	if !ok || from < 0 || length < 0 {
		return []Word{unknown()}
	}
	if all {
		if p.Index == nil {
			values = append([]Word{r.Name}, values...)
		}
		values = values[min(from, len(values)):]
		return values[:min(length, len(values))]
	}
	if len(values) == 0 || values[0].Unknown {
		return values
	}
	w := values[0]
	w.Text = w.Text[min(from, len(w.Text)):]
	w.Text = w.Text[:min(length, len(w.Text))]
	return []Word{w}
}

// transform expands ${name#pattern}, ${name%pattern} and changes of letter case.
func (r *run) transform(at place, w Word, exp *syntax.Expansion) Word {
	const longest = 512 // each cut is matched anew
	pat := r.value(at, exp.Word, matching)
	re := r.compile(at, pat.Text)
	if w.Unknown || pat.Unknown || re == nil || len(w.Text) > longest || !r.spend(at, len(w.Text)*(1+len(pat.Text)/8)) {
		return unknown()
	}
	text := w.Text
	for n := range len(text) + 1 {
		if exp.Op == syntax.RemLargePrefix || exp.Op == syntax.RemLargeSuffix {
			n = len(text) - n
		}
		switch exp.Op {
		case syntax.RemSmallPrefix, syntax.RemLargePrefix:
			if re.MatchString(text[:n]) {
				w.Text = text[n:]
				return w
			}
		case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
			if re.MatchString(text[len(text)-n:]) {
				w.Text = text[:len(text)-n]
				return w
			}
		case syntax.LowerAll:
			w.Text = strings.ToLower(text)
			return w
		case syntax.UpperAll:
			w.Text = strings.ToUpper(text)
			return w
		default:
			return unknown()
		}
	}
	return w
}

// compile returns what matches a shell pattern, or nil.
func (r *run) compile(at place, pat string) *regexp.Regexp {
	if len(pat) > maxPattern || !r.spend(at, 20+len(pat)) {
		return nil
	}
	expr, err := pattern.Regexp(pat, pattern.EntireString)
	if err != nil {
		return nil
	}
	re, _ := regexp.Compile(expr) // nil is the answer for a bad one
	return re
}
